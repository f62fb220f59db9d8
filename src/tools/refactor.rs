//! Edits that find their own places: by text, by heading, by reference.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::saved::Saved;
use super::spec::Tool;
use super::view::Target;
use super::{Call, Effect, Failure, Group};
use crate::edit::{self, Edited, Renamed};
use crate::project::Member;
use crate::store::{Location, Problem, StoreError};

/// Replace exact text inside cells: the shortest way to a small change. old_text must occur once,
/// in the document or in the cell named, unless replace_all is set.
#[derive(Deserialize, JsonSchema)]
pub(super) struct EditText {
    file_path: String,
    old_text: String,
    new_text: String,
    #[serde(flatten)]
    target: Target,
    #[serde(default)]
    replace_all: bool,
}

impl Tool for EditText {
    const NAME: &str = "edit_text";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        call.edit(&self.file_path, |it| {
            it.spell_out(&self.old_text);
            Ok(edit::replace_text(
                &it.document,
                it.optional_target(&self.target)?,
                &self.old_text,
                &self.new_text,
                self.replace_all,
            )?)
        })
    }
}

/// Move a heading with all that is under it.
#[derive(Deserialize, JsonSchema)]
pub(super) struct MoveSection {
    file_path: String,
    /// Its text
    heading: String,
    /// Another heading; absent: to the end
    before: Option<String>,
}

impl Tool for MoveSection {
    const NAME: &str = "move_section";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Adds;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let before = self.before.as_deref().filter(|name| !name.is_empty());
        call.edit(&self.file_path, |it| {
            Ok(edit::move_section(&it.document, &self.heading, before)?)
        })
    }
}

/// Relabel a chunk and rewrite every reference to it, also in child documents and the rest of its
/// book.
#[derive(Deserialize, JsonSchema)]
pub(super) struct RenameChunk {
    file_path: String,
    #[serde(flatten)]
    target: Target,
    new_label: String,
}

impl Tool for RenameChunk {
    const NAME: &str = "rename_chunk";
    const GROUP: Group = Group::Edit;
    const EFFECT: Effect = Effect::Destroys;
    type Reply = Saved;

    async fn run(self, call: &Call) -> Result<Saved, Failure> {
        let (store, location) = (call.store(), call.locate(&self.file_path)?);
        let locate = |member: &Member| Location {
            path: member.path.clone(),
            dialect: member.document.dialect(),
        };
        let mut family = store.survey().family(&location.path, &store.open(&location)?);
        let transaction = store.begin(family.members().iter().map(locate))?;
        let is_locked = |member: &Member| {
            transaction.document(&member.path).is_some_and(|it| it.text() == member.document.text())
        };
        // Another process may have saved a file between its first reading and its locking.
        if !family.members().iter().all(is_locked) {
            family = store.survey().family(&location.path, &store.open(&location)?);
            if let Some(Member { path, .. }) = family.members().iter().find(|it| !is_locked(it)) {
                return Err(
                    StoreError { path: path.clone(), problem: Problem::ChangedMeanwhile }.into()
                );
            }
        }
        let mut opened = call.opened(location, Arc::clone(family.document())).guarded();
        let renamed = edit::rename_chunk(&family, opened.target(&self.target)?, &self.new_label)?;

        let (mut files, mut notes) = (Vec::new(), Vec::new());
        for Renamed { member, edited: Edited { document, focus, origins, .. }, references } in
            renamed
        {
            let member = &family.members()[member];
            notes.extend(
                (references > 0)
                    .then(|| format!("References rewritten in {}: {references}.", member.name())),
            );
            files.push((member, Arc::new(document), focus, origins));
        }
        transaction.commit(
            call.session.id,
            &files.iter().map(|(member, new, ..)| (&*member.path, new)).collect::<Vec<_>>(),
        )?;
        let (_, new, focus, origins) = files.remove(0);
        for (member, new, _, origins) in files {
            call.opened(locate(member), Arc::clone(&member.document)).advance(new, &origins);
        }
        Ok(opened.saved(new, &focus, &origins, &[]).noting(notes))
    }
}
