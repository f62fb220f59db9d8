//! What the records above a step have left for it, and whether its own record saw the same.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::Disk;
use super::history::History;
use super::outline::{Outline, Version, version_of};
use super::record::{Effects, Ending, Interpreter, KernelId, Reason, Record, Totals, Watched};
use crate::kernel::tracking::RecordId;

/// One step's change to a name or a file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    pub position: usize,
    pub record: RecordId,
    /// None if a name was unbound, or a file was changed that no step above had made.
    pub version: Option<Version>,
    /// It does not build on the change before it.
    pub is_whole: bool,
}

/// The steps above are a stack, and so are the changes to each name and file. That makes a move by
/// one step, up or down, cost only as much as that step wrote.
#[derive(Debug)]
pub(super) struct View {
    outline: Arc<Outline>,
    /// Each step's record, and the totals before it.
    above: Vec<(Option<Arc<Record>>, [Totals; 2])>,
    /// These two are indexed by [`Interpreter`].
    names: [HashMap<String, Vec<Change>>; 2],
    totals: [Totals; 2],
    files: HashMap<PathBuf, Vec<Change>>,
}

impl View {
    /// The view from the first step.
    pub fn new(outline: Arc<Outline>) -> Self {
        let mut totals = [Totals::default(); 2];
        totals[Interpreter::R as usize].values =
            outline.given_names.get(Outline::PARAMS).copied().unwrap_or_default();
        Self {
            outline,
            above: Vec::new(),
            names: Default::default(),
            totals,
            files: HashMap::new(),
        }
    }

    /// That of the step whose view this is.
    pub fn position(&self) -> usize {
        self.above.len()
    }

    /// Moves down past a step, which has this record.
    pub fn pass(&mut self, record: Option<Arc<Record>>) {
        let (position, before) = (self.position(), self.totals);
        if let Some((id, watched)) = record.as_ref().and_then(|it| Some((it.id, it.watched()?))) {
            let change = |version, is_whole| Change { position, record: id, version, is_whole };
            let at = watched.interpreter as usize;
            let totals = &mut self.totals[at];
            for (name, version) in &watched.writes {
                let changes = self.names[at].entry(name.clone()).or_default();
                for version in [changes.last().and_then(|it| it.version), *version].iter().flatten()
                {
                    totals.names ^= version_of(name);
                    totals.values ^= version_of((name, version));
                }
                changes.push(change(*version, true));
            }
            if let Some(settings) = watched.settings {
                totals.settings = version_of((totals.settings, settings));
            }
            // An interrupted step is not run again to mend a file, so the file counts as it is.
            let can_mend = record.as_ref().is_some_and(|it| it.ending != Ending::Interrupted);
            for write in &watched.files_written {
                let changes = self.files.entry(write.path.clone()).or_default();
                let lineage = write.lineage(changes.last().and_then(|it| it.version), id);
                changes.push(change(lineage.filter(|_| can_mend), write.is_whole));
            }
        }
        self.above.push((record, before));
    }

    pub fn go_up_to(&mut self, position: usize) {
        while self.position() > position
            && let Some((record, totals)) = self.above.pop()
        {
            self.totals = totals;
            let Some(watched) = record.as_ref().and_then(|it| it.watched()) else { continue };
            for (name, _) in &watched.writes {
                self.names[watched.interpreter as usize].get_mut(name).and_then(Vec::pop);
            }
            for write in &watched.files_written {
                self.files.get_mut(&write.path).and_then(Vec::pop);
            }
        }
    }

    /// The records above whose effects this kernel keeps.
    pub fn records_in(&self, kernel: KernelId) -> Vec<RecordId> {
        let records = self.above.iter().filter_map(|(record, _)| record.as_ref());
        records
            .filter(|it| it.watched().is_some_and(|it| it.kernel == kernel))
            .map(|it| it.id)
            .collect()
    }

    pub fn totals(&self, interpreter: Interpreter) -> Totals {
        self.totals[interpreter as usize]
    }

    pub fn last_change(&self, interpreter: Interpreter, name: &str) -> Option<&Change> {
        self.names[interpreter as usize].get(name)?.last()
    }

    pub fn version(&self, interpreter: Interpreter, name: &str) -> Option<Version> {
        match (self.last_change(interpreter, name), interpreter) {
            (Some(change), _) => change.version,
            (None, Interpreter::R) => self.outline.given_names.get(name).copied(),
            (None, Interpreter::Python) => None,
        }
    }

    /// The lineage that a file ought to have. None for an outside file.
    pub fn lineage(&self, path: &Path) -> Option<Version> {
        self.files.get(path)?.last()?.version
    }

    /// The steps that make a file what it is here, last first.
    pub fn makers(&self, path: &Path) -> impl Iterator<Item = usize> {
        let changes = self.files.get(path).map_or(&[][..], Vec::as_slice);
        let first = changes.iter().rposition(|change| change.is_whole).unwrap_or(0);
        changes[first..].iter().rev().map(|change| change.position)
    }

    pub fn made_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys().filter(|path| self.lineage(path).is_some())
    }

    /// Why the record of the step at this position no longer holds, if it does not.
    pub fn staleness(&self, record: &Record, history: &History, disk: &dyn Disk) -> Option<Reason> {
        let now = self.outline.steps.get(self.position())?;
        let difference = record.difference_from(&now.inputs);
        let watched = match &record.effects {
            Effects::Watched(watched) if difference.is_none() => watched,
            Effects::Owed(reason) => return difference.or(Some(reason.clone())),
            _ => return difference,
        };
        match record.ending {
            _ if !history.is_gone(record) => self.changed_input(watched, disk),
            Ending::Interrupted => None,
            Ending::Failed if !watched.leaves_anything() => self.changed_input(watched, disk),
            _ => Some(Reason::KernelReplaced),
        }
    }

    fn changed_input(&self, watched: &Watched, disk: &dyn Disk) -> Option<Reason> {
        let (interpreter, then) = (watched.interpreter, watched.saw);
        let now = self.totals(interpreter);
        let mut reads = watched.reads.iter();
        if let Some((name, _)) = reads.find(|(name, seen)| self.version(interpreter, name) != *seen)
        {
            return Some(Reason::Changed(name.clone()));
        }
        let changed_file = watched.files_read.iter().find(|read| match self.lineage(&read.path) {
            Some(lineage) => read.lineage != Some(lineage),
            None => read.stamp != Some(disk.stamp(&read.path)),
        });
        match changed_file {
            Some(read) => Some(Reason::FileChanged(read.path.clone())),
            None if then.settings != now.settings => Some(Reason::SettingsChanged),
            None if watched.lists_names && then.names != now.names => Some(Reason::NamesChanged),
            None if watched.reads_everything && then.values != now.values => {
                Some(Reason::AnyValueChanged)
            }
            None => None,
        }
    }
}
