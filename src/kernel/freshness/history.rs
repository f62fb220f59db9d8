//! All that is remembered of what has run in one document's kernels.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::files::Ledger;
use super::identity::{Origin, origins};
use super::outline::{Outline, StepSource};
use super::record::{Effects, Ending, KernelId, Reason, Record};
use crate::kernel::tracking::{Observation, RecordId, Tracking};

#[derive(Debug, Default)]
pub(in crate::kernel) struct History {
    /// The version of the document that was followed last.
    pub(super) outline: Arc<Outline>,
    /// One for each of its steps. None for a step that has never been run.
    pub(super) records: Vec<Option<Arc<Record>>>,
    /// Steps that have left the document. Their objects last until a step next runs in its place.
    pub(super) deleted: Vec<(StepSource, Arc<Record>)>,
    /// The runs of code outside the document's order, oldest first.
    pub(super) asides: Vec<Arc<Record>>,
    /// Only the kernels that are alive.
    pub(super) kernels: HashMap<KernelId, Holdings>,
    /// The names whose values a record's kernel can no longer restore.
    pub(super) lost: BTreeMap<RecordId, BTreeSet<String>>,
    pub(super) files: Ledger,
    /// Grows at each change, so that a planner notices what another call has done.
    pub(super) revision: u64,
    last_id: u32,
}

/// What we know of the effects that one kernel keeps.
#[derive(Debug, Default)]
pub(super) struct Holdings {
    /// The records that make up its present state, in order.
    pub applied: Vec<RecordId>,
    /// Those that it has yet to be told to forget.
    pub unwanted: Vec<RecordId>,
    /// It has run a step without saying what that did, so no restore can be trusted.
    pub is_in_doubt: bool,
    /// It is never rewound.
    pub is_unwatched: bool,
}

impl History {
    /// Forgets that anything has run.
    pub fn clear(&mut self) {
        *self = Self { revision: self.revision + 1, last_id: self.last_id, ..Self::default() };
    }

    /// Whether a kernel that is alive has run anything.
    pub fn has_results(&self) -> bool {
        !self.kernels.is_empty()
    }

    /// Moves each record to the place that its step has in another version of the document.
    pub fn follow(&mut self, outline: &Arc<Outline>) {
        if Arc::ptr_eq(&self.outline, outline) {
            return;
        }
        let records = self.records_for(outline);
        let kept: HashSet<_> = records.iter().flatten().map(|record| record.id).collect();
        self.deleted.retain(|(_, record)| !kept.contains(&record.id));
        for (step, record) in self.outline.steps.iter().zip(&self.records) {
            let left = record.as_ref().filter(|record| !kept.contains(&record.id));
            self.deleted.extend(left.map(|record| (step.clone(), Arc::clone(record))));
        }
        (self.outline, self.records) = (Arc::clone(outline), records);
        self.revision += 1;

        let watched = self.records.iter().flatten().filter_map(|record| record.watched());
        let written: HashSet<_> =
            watched.flat_map(|it| &it.files_written).map(|it| it.path.as_path()).collect();
        self.files.keep_only(|path| written.contains(path));
    }

    /// The record of each step of some version of the document.
    pub(super) fn records_for(&self, outline: &Arc<Outline>) -> Vec<Option<Arc<Record>>> {
        if Arc::ptr_eq(&self.outline, outline) {
            return self.records.clone();
        }
        let placed = self.outline.steps.iter().zip(self.records.iter().map(Option::as_ref));
        let deleted = self.deleted.iter().map(|(step, record)| (step, Some(record)));
        let (old, records): (Vec<_>, Vec<_>) = placed.chain(deleted).unzip();
        let record = |origin| match origin {
            Origin::New => None,
            Origin::Same(at) => records[at].cloned(),
            Origin::SplitFrom(at) => records[at].map(|whole| match whole.effects {
                Effects::Unwatched(_) => Arc::clone(whole),
                _ => Arc::new(Record::owed(whole.inputs, Reason::Edited)),
            }),
        };
        origins(&old, self.records.len(), &outline.steps).into_iter().map(record).collect()
    }

    /// Takes note of the kernels that have gone.
    ///
    /// Their steps still count as having been run, if we can run them again in a new kernel.
    pub fn keep_only(&mut self, alive: &[KernelId]) {
        let count = self.kernels.len();
        self.kernels.retain(|id, _| alive.contains(id));
        if self.kernels.len() == count {
            return;
        }
        for record in &mut self.records {
            record
                .take_if(|it| matches!(it.effects, Effects::Unwatched(id) if !alive.contains(&id)));
        }
        self.asides.retain(|it| it.watched().is_some_and(|it| alive.contains(&it.kernel)));
        let is_held = |it: &&Arc<Record>| it.watched().is_some_and(|it| alive.contains(&it.kernel));
        let held = self.records.iter().flatten().chain(&self.asides).filter(is_held);
        let held: HashSet<_> = held.map(|record| record.id).collect();
        self.lost.retain(|id, _| held.contains(id));
        self.revision += 1;
    }

    /// Whether only a new kernel can give a step the right surroundings.
    pub fn is_in_doubt(&self, kernel: KernelId) -> bool {
        self.kernels.get(&kernel).is_some_and(|holdings| holdings.is_in_doubt)
    }

    /// Takes note of a step that a kernel was asked to watch, and has not reported on.
    pub(super) fn note_silence(&mut self, kernel: KernelId, ending: Ending) -> Effects {
        let holdings = self.kernels.entry(kernel).or_default();
        // Not every Python kernel can run our helpers. One that cannot is silent from the start.
        if holdings.applied.is_empty() && ending != Ending::Interrupted {
            holdings.is_unwatched = true;
            return Effects::Unwatched(kernel);
        }
        holdings.is_in_doubt = true;
        match ending {
            Ending::Failed | Ending::Interrupted => Effects::None,
            _ => Effects::Owed(Reason::KernelReplaced),
        }
    }

    /// Whether a record's effects went with its kernel.
    pub(super) fn is_gone(&self, record: &Record) -> bool {
        record.watched().is_some_and(|it| !self.kernels.contains_key(&it.kernel))
    }

    pub(super) fn is_lost(&self, record: RecordId, name: &str) -> bool {
        self.lost.get(&record).is_some_and(|names| names.contains(name))
    }

    pub(super) fn next_id(&mut self) -> RecordId {
        self.last_id += 1;
        RecordId(self.last_id)
    }

    /// Forgets each aside of which later runs have replaced every object.
    pub(super) fn drop_overridden_asides(&mut self) {
        for aside in self.asides.clone() {
            let Some(own) = aside.watched().filter(|it| it.settings.is_none()) else { continue };
            let mut names: HashSet<_> = own.writes.iter().map(|(name, _)| name).collect();
            let later =
                self.records.iter().flatten().chain(&self.asides).filter(|it| it.id > aside.id);
            for other in later.filter_map(|it| it.watched()).filter(|it| it.kernel == own.kernel) {
                other.writes.iter().for_each(|(name, _)| _ = names.remove(name));
            }
            if names.is_empty() {
                self.asides.retain(|other| other.id != aside.id);
                self.discard(&aside);
            }
        }
    }

    /// Has a record's kernel drop its effects, at that kernel's next step.
    pub(super) fn discard(&mut self, record: &Record) {
        self.lost.remove(&record.id);
        if let Some(holdings) = record.watched().and_then(|it| self.kernels.get_mut(&it.kernel)) {
            holdings.unwanted.push(record.id);
        }
    }

    pub(super) fn tracking(
        &mut self,
        kernel: KernelId,
        restore: Vec<RecordId>,
        budget_bytes: u64,
    ) -> Tracking {
        let mut forget = self.kernels.entry(kernel).or_default().unwanted.clone();
        forget.retain(|id| !restore.contains(id));
        Tracking { record: self.next_id(), restore, replaces: None, forget, budget_bytes }
    }

    /// Takes note of the state that a kernel is in after a step that it has watched.
    pub(super) fn note_step(&mut self, kernel: KernelId, sent: &Tracking, seen: &Observation) {
        let holdings = self.kernels.entry(kernel).or_default();
        holdings.applied = sent.restore.iter().copied().chain([sent.record]).collect();
        holdings.unwanted.retain(|id| !sent.forget.contains(id) && sent.replaces != Some(*id));
        for lost in seen.lost.iter().filter(|lost| sent.replaces != Some(lost.record)) {
            self.lost.entry(lost.record).or_default().insert(lost.name.clone());
        }
        self.revision += 1;
    }
}
