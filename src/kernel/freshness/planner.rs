//! Leads one call down a document, and names each step that has to run on the way.
//!
//! It is asked again after each step, since only running a step shows whether it writes the same
//! values as before, or other names.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::{Disk, FileRead, FileWrite};
use super::finished::{Answer, Finished};
use super::history::History;
use super::outline::Outline;
use super::record::{Effects, Ending, Interpreter, KernelId, Reason, Record, Watched};
use super::view::View;
use crate::kernel::tracking::{RecordId, Tracking};

/// How often a step may run on the way to one target. Only a file that something else keeps
/// changing can call for more, and then no number would be enough.
const MOST_RUNS: u8 = 8;
/// How often a step's result may be thrown away because of a file that it has turned out to read.
const MOST_VOID_RUNS: u8 = 3;

#[derive(Debug, PartialEq, Eq)]
pub(in crate::kernel) enum Next {
    /// A step above the target has to run first.
    CatchUp { position: usize, reason: Reason, is_forced: bool, failed_before: bool },
    /// All above the target is current.
    Target { is_forced: bool },
    /// So is the target, which ended in this way.
    Reuse(Ending),
}

#[derive(Debug)]
pub(in crate::kernel) struct Planner {
    outline: Arc<Outline>,
    view: View,
    /// Of the history, when the view was last known to agree with it.
    revision: Option<u64>,
    /// False in the user's own session, where only what a call names may run.
    may_run_unasked: bool,
    /// The steps that have to run again to remake a value or a file.
    remaking: BTreeMap<usize, Reason>,
    is_remaking_files: bool,
    has_given_up: bool,
    ran: HashSet<usize>,
    target: usize,
    runs_for_target: HashMap<usize, u8>,
}

impl Planner {
    pub fn new(outline: Arc<Outline>) -> Self {
        Self {
            view: View::new(Arc::clone(&outline)),
            outline,
            revision: None,
            may_run_unasked: true,
            remaking: BTreeMap::new(),
            is_remaking_files: false,
            has_given_up: false,
            ran: HashSet::new(),
            target: 0,
            runs_for_target: HashMap::new(),
        }
    }

    pub fn set_may_run_unasked(&mut self, may_run_unasked: bool) {
        self.may_run_unasked = may_run_unasked;
    }

    /// Whether the step at this position has run in this call.
    fn has_run(&self, position: usize) -> bool {
        self.ran.contains(&position)
    }

    /// Whether the step that [`Self::next`] has named at this position has been recorded.
    pub fn has_passed(&self, position: usize) -> bool {
        self.view.position() > position
    }

    /// Whether a step has run so often that it was left as it is, current or not.
    pub fn has_given_up(&self) -> bool {
        self.has_given_up
    }

    /// Whether the answer of [`Self::next`] still stands.
    pub fn agrees_with(&self, history: &History) -> bool {
        self.revision == Some(history.revision)
    }

    /// What to do next on the way to `target`. With `may_reuse`, a current target need not run.
    pub fn next(
        &mut self,
        history: &mut History,
        target: usize,
        may_reuse: bool,
        disk: &dyn Disk,
    ) -> Next {
        history.follow(&self.outline);
        if self.revision.replace(history.revision) != Some(history.revision) {
            self.view.go_up_to(0);
            self.runs_for_target.clear();
        }
        if std::mem::replace(&mut self.target, target) != target {
            self.runs_for_target.clear();
            self.is_remaking_files = false;
        }
        self.view.go_up_to(target);
        loop {
            let position = self.view.position();
            let record = history.records.get(position).cloned().flatten();
            let is_target = position == target;
            let reason = match is_target && !may_reuse {
                true => None,
                false => self.reason_to_run(record.as_deref(), history, disk),
            };
            if reason.is_none() && !is_target {
                self.view.pass(record);
                continue;
            }
            if let Some(record) = record.as_ref().filter(|_| may_reuse && reason.is_none()) {
                return Next::Reuse(record.ending);
            }
            if let Some(first) = self.find_steps_to_remake(record.as_deref(), history, disk) {
                self.view.go_up_to(first);
                continue;
            }
            // A chunk that was forced stays so, until its options say something new.
            let options = self.outline.steps.get(position).map(|step| step.inputs.options);
            let is_forced = (record.as_ref())
                .is_some_and(|it| it.was_forced && Some(it.inputs.options) == options);
            let Some(reason) = reason.filter(|_| !is_target) else {
                return Next::Target { is_forced: is_forced && may_reuse };
            };
            let failed_before = record.is_some_and(|it| it.ending == Ending::Failed);
            return Next::CatchUp { position, reason, is_forced, failed_before };
        }
    }

    fn may_run_again(&self, position: usize) -> bool {
        self.runs_for_target.get(&position).is_none_or(|runs| *runs < MOST_RUNS)
    }

    fn reason_to_run(
        &self,
        record: Option<&Record>,
        history: &History,
        disk: &dyn Disk,
    ) -> Option<Reason> {
        let position = self.view.position();
        let is_unwatched = record.is_some_and(|it| matches!(it.effects, Effects::Unwatched(_)));
        let is_off_limits = position != self.target && (is_unwatched || !self.may_run_unasked);
        if is_off_limits || !self.may_run_again(position) {
            return None;
        }
        let Some(record) = record else {
            let is_needed =
                self.outline.steps.get(position)?.runs_unasked || self.has_run(position);
            return is_needed.then_some(Reason::NeededBelow);
        };
        let is_in_doubt = record.watched().is_some_and(|it| it.reads_unknown_files)
            && !matches!(record.ending, Ending::Failed | Ending::Interrupted)
            && !self.has_run(position);
        (self.view.staleness(record, history, disk))
            .or_else(|| self.remaking.get(&position).cloned())
            .or(is_in_doubt.then_some(Reason::UnknownFiles))
    }

    /// Marks the steps that must remake a value or a file before the step in view can run, and
    /// returns the first of them.
    fn find_steps_to_remake(
        &mut self,
        record: Option<&Record>,
        history: &History,
        disk: &dyn Disk,
    ) -> Option<usize> {
        let mut needs = Vec::new();
        for (id, name) in history.lost.iter().flat_map(|(id, it)| it.iter().map(move |it| (id, it)))
        {
            let changes =
                [Interpreter::R, Interpreter::Python].map(|it| self.view.last_change(it, name));
            let visible = changes.into_iter().flatten().filter(|change| change.record == *id);
            needs.extend(visible.map(|change| (change.position, Reason::ValueLost(name.clone()))));
        }
        if let Some(watched) = record.and_then(Record::watched) {
            let mut paths: Vec<&PathBuf> = watched.files_read.iter().map(|it| &it.path).collect();
            // A step that adds to a file would spoil it for a later reader by adding twice.
            let added_to =
                watched.files_written.iter().filter(|it| !it.is_whole).map(|it| &it.path);
            paths.extend(
                added_to.filter(|it| self.is_remaking_files && self.is_read_below(it, history)),
            );
            if watched.reads_unknown_files {
                paths.extend(self.view.made_files());
            }
            for path in paths {
                let wanted = self.view.lineage(path);
                if wanted.is_some() && history.files.lineage(path, disk) != wanted {
                    let need = |position| (position, Reason::FileOverwritten(path.clone()));
                    needs.extend(self.view.makers(path).map(need));
                }
            }
        }
        needs.retain(|(position, _)| {
            let record = history.records.get(*position).and_then(Option::as_ref);
            self.may_run_unasked
                && self.may_run_again(*position)
                && record.is_some_and(|it| it.ending != Ending::Interrupted)
        });
        let first = needs.iter().map(|(position, _)| *position).min();
        self.is_remaking_files |=
            needs.iter().any(|(_, it)| matches!(it, Reason::FileOverwritten(_)));
        self.remaking.extend(needs);
        first
    }

    /// A step that remakes one file may overwrite another. Mending that on the same way down keeps
    /// two files from spoiling each other in turn.
    fn mark_later_writers(&mut self, just_run: &Record, history: &History) {
        let written = just_run.watched().into_iter().flat_map(|it| &it.files_written);
        let mut needs = Vec::new();
        for FileWrite { path, .. } in written.filter(|it| self.is_read_below(&it.path, history)) {
            for (at, record) in self.records_below(history).filter(|(at, _)| *at < self.target) {
                let mut writes = record.watched().into_iter().flat_map(|it| &it.files_written);
                if record.ending != Ending::Interrupted && writes.any(|it| it.path == *path) {
                    needs.push((at, Reason::FileOverwritten(path.clone())));
                }
            }
        }
        self.remaking.extend(needs);
    }

    /// Those after the step in view, down to the target's.
    fn records_below<'a>(&self, history: &'a History) -> impl Iterator<Item = (usize, &'a Record)> {
        let records = history.records.iter().enumerate().take(self.target + 1);
        records.skip(self.view.position() + 1).filter_map(|(at, it)| Some((at, it.as_deref()?)))
    }

    fn is_read_below(&self, path: &Path, history: &History) -> bool {
        let mut below = self.records_below(history).filter_map(|(_, record)| record.watched());
        below.any(|it| it.reads_unknown_files || it.files_read.iter().any(|it| it.path == path))
    }

    /// What to send with the step that [`Self::next`] has named. None if the kernel cannot watch.
    pub fn begin(
        &self,
        history: &mut History,
        kernel: KernelId,
        budget_bytes: u64,
        disk: &dyn Disk,
    ) -> Option<Tracking> {
        if history.kernels.get(&kernel).is_some_and(|holdings| holdings.is_unwatched) {
            return None;
        }
        history.files.drop_outside_changes(disk);
        for (_, record) in std::mem::take(&mut history.deleted) {
            history.discard(&record);
        }
        let previous = history.records.get(self.view.position()).and_then(Option::as_ref);
        let replaces = previous
            .filter(|it| it.watched().is_some_and(|it| it.kernel == kernel))
            .map(|it| it.id);
        let tracking = history.tracking(kernel, self.view.records_in(kernel), budget_bytes);
        Some(Tracking { replaces, ..tracking })
    }

    /// Records the step that [`Self::next`] has named. Returns true if it has turned out to read a
    /// file that the steps above must first remake, so that its result does not count.
    pub fn finish(&mut self, history: &mut History, finished: &Finished, disk: &dyn Disk) -> bool {
        let agreed = self.agrees_with(history);
        history.follow(&self.outline);
        let position = self.view.position();
        let Some(step) = self.outline.steps.get(position) else { return false };
        let previous = history.records[position].take();
        previous.iter().for_each(|previous| history.discard(previous));
        let (id, effects) = self.effects_of(finished, previous.as_deref(), history, disk);
        let Finished { ending, duration, was_forced, .. } = *finished;
        let record = Record { id, inputs: step.inputs, ending, duration, was_forced, effects };

        self.ran.insert(position);
        self.remaking.remove(&position);
        let runs = *self.runs_for_target.entry(position).and_modify(|it| *it += 1).or_insert(1);
        let mut files_read = record.watched().into_iter().flat_map(|it| &it.files_read);
        let is_unmade = |read: &FileRead| {
            self.view.lineage(&read.path).is_some_and(|it| Some(it) != read.lineage)
        };
        let has_read_amiss = ending != Ending::Interrupted && files_read.any(is_unmade);
        let is_void = has_read_amiss && runs <= MOST_VOID_RUNS;
        self.has_given_up |= has_read_amiss && !is_void || runs >= MOST_RUNS;

        if self.is_remaking_files {
            self.mark_later_writers(&record, history);
        }
        let record = Arc::new(record);
        history.records[position] = Some(Arc::clone(&record));
        history.drop_overridden_asides();
        history.revision += 1;
        self.revision = agreed.then_some(history.revision);
        if !is_void {
            self.view.pass(Some(record));
        }
        is_void
    }

    /// Records a step that the kernel refused for a fault of the whole document, such as an unknown
    /// param. Its code has not been tried, but its previous effects may have been forgotten.
    pub fn refuse(&mut self, history: &mut History, answer: &Answer) {
        history.follow(&self.outline);
        let Answer::Observed { kernel, sent, seen, .. } = answer else { return };
        history.note_step(*kernel, sent, seen);
        history.kernels.entry(*kernel).or_default().unwanted.push(sent.record);
        let Some(slot) = history.records.get_mut(self.view.position()) else { return };
        let Some(previous) = slot.take_if(|it| Some(it.id) == sent.replaces) else { return };
        let effects = match previous.ending {
            Ending::Interrupted => Effects::None,
            _ => Effects::Owed(Reason::Refused),
        };
        *slot = Some(Arc::new(Record { effects, ..Record::clone(&previous) }));
        history.lost.remove(&previous.id);
    }

    fn effects_of(
        &self,
        finished: &Finished,
        previous: Option<&Record>,
        history: &mut History,
        disk: &dyn Disk,
    ) -> (RecordId, Effects) {
        let effects = match &finished.answer {
            Answer::Observed { kernel, interpreter, sent, seen } => {
                history.note_step(*kernel, sent, seen);
                let replaced = previous.filter(|it| Some(it.id) == sent.replaces);
                let replaced = replaced.and_then(Record::watched);
                let read = |name: &String| (name.clone(), self.view.version(*interpreter, name));
                let (files_read, files_written) =
                    history.files.enter(sent.record, seen, finished.started, disk);
                let watched = Watched {
                    saw: self.view.totals(*interpreter),
                    reads: seen.reads.iter().map(read).collect(),
                    files_read,
                    files_written,
                    ..Watched::new((*kernel, *interpreter), sent.record, seen, replaced)
                };
                return (sent.record, Effects::Watched(watched));
            }
            Answer::Missing(kernel) => history.note_silence(*kernel, finished.ending),
            Answer::Unwatched(kernel) => {
                history.kernels.entry(*kernel).or_default();
                Effects::Unwatched(*kernel)
            }
            Answer::NoKernel => Effects::None,
        };
        (history.next_id(), effects)
    }
}
