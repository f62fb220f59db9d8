//! The files that belong with a document.
//!
//! Labels must be unique, and code references resolve, within a *circle* of files that are knitted
//! together. Cross-references resolve over the whole family. What is worked out about a family is
//! shared by all its members, so checking a whole book takes time in proportion to its size.

mod circle;
mod relatives;
mod search;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use circle::{Circle, Knitted};
pub(super) use search::FamilyMemos;

use self::relatives::Relatives;
use super::context::DocumentContext;
use super::files::Member;
use super::settings_file::SettingsError;
use super::survey::Survey;
use crate::knitr::{Document, Include};

/// A document, the files that it pulls in or is pulled into, and the rest of its book.
#[derive(Clone, Debug)]
pub struct Family {
    /// The number of the document itself among the [members](Self::members).
    pub own: usize,
    /// The document's own settings and engine.
    pub context: DocumentContext,
    /// The files that do not exist, each with the member that names it: the document itself, or one
    /// that it pulls in.
    pub missing: Vec<(usize, Include)>,
    /// The broken settings files, which may have hidden some of the family.
    pub settings_errors: Vec<SettingsError>,
    relatives: Arc<Relatives>,
}

impl Survey<'_> {
    /// The family of a document at an identified path. `document` need not be saved yet.
    pub fn family(&self, path: &Path, document: &Arc<Document>) -> Family {
        let context = self.context(path, document);
        let (relatives, own) = search::relatives_of(&context.member, self);
        let missing = relatives.missing_for(own);
        Family { own, settings_errors: self.settings_errors(&context), context, missing, relatives }
    }
}

impl Family {
    /// A document that is taken to have no relatives, and to name no file that is missing.
    pub fn alone(path: PathBuf, document: Arc<Document>) -> Self {
        Self { missing: Vec::new(), ..Survey::of_nothing().family(&path, &document) }
    }

    /// The document itself.
    pub fn document(&self) -> &Arc<Document> {
        &self.context.member.document
    }

    /// All files of the family.
    pub fn members(&self) -> &[Member] {
        &self.relatives.members
    }

    /// The documents that belong to the family and cannot be read.
    pub fn unreadable(&self) -> &[PathBuf] {
        &self.relatives.unreadable
    }

    /// The circles that a member is in.
    pub fn circles_of(&self, member: usize) -> impl Iterator<Item = &Circle> + Clone {
        self.relatives.circles_of(member)
    }

    /// The members that are knitted together with this one, itself included, each once.
    pub fn knitted_with(&self, member: usize) -> Vec<usize> {
        let parts = self.circles_of(member).flat_map(|circle| &circle.parts);
        let mut members: Vec<_> = parts.map(|it| it.member).chain([member]).collect();
        members.sort_unstable();
        members.dedup();
        members
    }

    /// Whether a chunk of any member has this label.
    pub fn has_label(&self, label: &str) -> bool {
        self.relatives.labels().contains(label)
    }

    /// Whether any member may define this name by other means than a chunk's label.
    pub fn has_anchor(&self, name: &str) -> bool {
        self.relatives.anchors().contains(name)
    }

    /// Whether something holds for any member. The answer is kept under the question's name.
    pub fn any_member(&self, question: &'static str, holds: impl Fn(&Document) -> bool) -> bool {
        let ask = || self.members().iter().any(|member| holds(&member.document));
        self.relatives.answers.get(question, ask)
    }
}
