//! What a client has seen of a document, and the guards that rest on it.
//!
//! People edit these files while an agent works, so two things are tracked for each client. An
//! index must still name the cell that the client saw there. And a line that changed outside must
//! not be discarded before a reply has shown it.

mod guard;
mod knowledge;
mod opened;
mod unseen;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

pub(super) use opened::{Opened, Target};
pub(super) use unseen::Extent;

use self::knowledge::View;
use crate::knitr::Document;
use crate::store::{Recent, lock};

/// How much text all views together keep beyond the latest. A view that has given up its text
/// still notices a change, and then shows the whole cell instead of a diff.
const RETAINED_BYTES: usize = 4 << 20;

/// One client's views.
#[derive(Debug, Default)]
pub(super) struct Views(Mutex<HashMap<PathBuf, Arc<Mutex<View>>>>);

impl Views {
    /// A client's first call on a document takes it as it finds it.
    fn of(&self, path: &Path, document: &Arc<Document>) -> Arc<Mutex<View>> {
        let known = lock(&self.0).get(path).cloned();
        known.unwrap_or_else(|| {
            let view = Arc::new(Mutex::new(View::new(document)));
            Arc::clone(lock(&self.0).entry(path.to_owned()).or_insert(view))
        })
    }

    /// Starts afresh from a document that the client has written as a whole.
    pub fn forget(&self, path: &Path) {
        lock(&self.0).remove(path);
    }
}

/// The views, of all clients, that still keep their text.
#[derive(Debug)]
pub(super) struct RetainedViews(Mutex<Recent<usize, Weak<Mutex<View>>>>);

impl Default for RetainedViews {
    fn default() -> Self {
        Self(Mutex::new(Recent::new(RETAINED_BYTES)))
    }
}

impl RetainedViews {
    fn note_use(&self, view: &Arc<Mutex<View>>) {
        let bytes = lock(view).retained_bytes();
        let evicted = lock(&self.0).insert(Arc::as_ptr(view).addr(), Arc::downgrade(view), bytes);
        for view in evicted.iter().filter_map(Weak::upgrade) {
            lock(&view).release_text();
        }
    }
}
