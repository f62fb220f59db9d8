//! Operations on a whole file: creating it, and undoing its last edit.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::saved::Saved;
use super::spec::Tool;
use super::{Call, Effect, Failure, Group};
use crate::edit::{self, Alignment, Edited, NewDocument};
use crate::knitr::Document;
use crate::store::{Problem, StoreError, Undone};

/// Create an .Rmd or .qmd file with a valid YAML header, in an existing folder.
#[derive(Deserialize, JsonSchema)]
pub(super) struct CreateRmd {
    file_path: String,
    #[serde(default)]
    title: String,
    #[serde(default)]
    author: String,
    /// Default: html_document, or html in a .qmd
    output_format: Option<String>,
    #[serde(default)]
    overwrite: bool,
    /// A whole draft, chunks included
    #[serde(default)]
    body: String,
}

impl Tool for CreateRmd {
    const NAME: &str = "create_rmd";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let location = call.store().locate_new(Path::new(&self.file_path))?;
        let new = NewDocument {
            title: &self.title,
            author: &self.author,
            format: self.output_format.as_deref(),
            body: &self.body,
        };
        let Edited { document, focus, origins, .. } = edit::create(&new, location.dialect)?;
        let (document, nothing) =
            (Arc::new(document), Arc::new(Document::parse("", location.dialect)?));
        match (location.path.exists(), self.overwrite) {
            (false, _) => call.store().create(&location, &document)?,
            (true, false) => {
                return Err(StoreError { path: location.path, problem: Problem::Exists }.into());
            }
            (true, true) => {
                let (transaction, old) = call.store().begin_overwriting(&location)?;
                call.opened(location.clone(), old).require_all_seen()?;
                transaction.commit(call.session.id, &[(&location.path, &document)])?;
            }
        }
        call.session.views.forget(&location.path);
        let mut opened = call.opened(location, nothing);
        let problems = opened.introduced(&document, &origins);
        Ok(opened.saved(document, &focus, &origins, &problems))
    }
}

/// Take back your last edit of a document, in all files that it changed. Up to 20 deep.
#[derive(Deserialize, JsonSchema)]
pub(super) struct UndoEdit {
    file_path: String,
}

impl Tool for UndoEdit {
    const NAME: &str = "undo_edit";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let location = call.store().locate(Path::new(&self.file_path))?;
        let (mut reply, mut notes) =
            (Saved::default(), vec!["The last edit was undone.".to_owned()]);
        for Undone { location: file, discarded: old, restored: new } in
            call.store().undo(call.session.id, &location)?
        {
            let origins = Alignment::between(old.fingerprints(), new.fingerprints()).cell_origins();
            let changed = (0..origins.len()).filter(|&index| origins[index].is_none());
            let is_named = file == location;
            notes.extend((!is_named).then(|| format!("Also restored: {}", file.path.display())));
            let mut opened = call.opened(file, old);
            match is_named {
                true => reply = opened.saved(new, &changed.collect::<Vec<_>>(), &origins, &[]),
                false => opened.advance(new, &origins),
            }
        }
        Ok(reply.noting(notes))
    }
}
