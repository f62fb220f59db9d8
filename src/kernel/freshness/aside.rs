//! Code that runs outside the document's order: `execute_code`, and a chunk that runs alone.
//!
//! An *aside* sees the objects as they are: those of every step, and of earlier asides. No step
//! that runs in its place ever sees an aside's effects.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use super::files::Disk;
use super::finished::{Answer, Finished};
use super::history::History;
use super::outline::{Inputs, Outline};
use super::record::{Effects, Ending, Interpreter, KernelId, Reason, Record, Watched};
use super::status::survey;
use crate::kernel::tracking::{Observation, Tracking};

/// Why an object that an aside looked for is not what a fresh run would have given it.
#[derive(Debug, PartialEq, Eq)]
pub(in crate::kernel) enum Caveat {
    /// It comes from the stale step at this position.
    Stale(usize, Reason),
    /// What the step at this position made of it is no longer held.
    Missing(usize),
    Deleted,
}

#[derive(Clone, Copy)]
struct Layer<'a> {
    is_aside: bool,
    record: &'a Record,
    watched: &'a Watched,
}

impl History {
    /// Every record in the order of restoring: deleted steps, the document's, and then the asides.
    /// An aside goes further up only to give way to a step that has since written the same name.
    fn as_they_are(&self) -> Vec<Layer<'_>> {
        let deleted = self.deleted.iter().map(|(_, record)| ((0, 0), false, record));
        let steps = self.records.iter().enumerate();
        let steps = steps.filter_map(|(at, it)| Some(((at, 2), false, it.as_ref()?)));
        let mut all: Vec<_> = deleted.chain(steps).collect();
        let (mut asides, mut place) = (Vec::new(), self.records.len());
        for aside in self.asides.iter().rev() {
            let Some(own) = aside.watched() else { continue };
            let names: HashSet<_> = own.writes.iter().map(|(name, _)| name).collect();
            let overrides = |record: &Arc<Record>| {
                let later =
                    record.watched().filter(|it| record.id > aside.id && it.kernel == own.kernel);
                later.is_some_and(|it| it.writes.iter().any(|(name, _)| names.contains(name)))
            };
            let mut above = self.records[..place].iter();
            place = above.position(|it| it.as_ref().is_some_and(overrides)).unwrap_or(place);
            asides.push(((place, 1), true, aside));
        }
        all.extend(asides.into_iter().rev());
        all.sort_by_key(|(order, ..)| *order);
        let layers = all.into_iter();
        layers
            .filter_map(|(_, is_aside, record)| {
                Some(Layer { is_aside, record, watched: record.watched()? })
            })
            .collect()
    }

    /// What to send with an aside. None if the kernel is not to be touched before it.
    pub fn begin_aside(&mut self, kernel: KernelId, budget_bytes: u64) -> Option<Tracking> {
        if self.kernels.get(&kernel).is_some_and(|it| it.is_in_doubt || it.is_unwatched) {
            return None;
        }
        let held = self.as_they_are().into_iter().filter(|it| it.watched.kernel == kernel);
        let restore = held.map(|layer| layer.record.id).collect();
        Some(self.tracking(kernel, restore, budget_bytes))
    }

    /// What to send with an aside if the kernel cannot restore what [`Self::begin_aside`] asks for.
    pub fn begin_aside_in_place(&mut self, kernel: KernelId, budget_bytes: u64) -> Tracking {
        let restore = self.kernels.entry(kernel).or_default().applied.clone();
        self.tracking(kernel, restore, budget_bytes)
    }

    pub fn finish_aside(&mut self, answer: &Answer, ending: Ending) {
        match answer {
            Answer::Observed { kernel, interpreter, sent, seen } => {
                self.note_step(*kernel, sent, seen);
                let watched = Watched::new((*kernel, *interpreter), sent.record, seen, None);
                self.asides.push(Arc::new(Record {
                    id: sent.record,
                    inputs: Inputs::default(),
                    ending,
                    duration: Duration::ZERO,
                    was_forced: true,
                    effects: Effects::Watched(watched),
                }));
                self.drop_overridden_asides();
            }
            Answer::Missing(kernel) => _ = self.note_silence(*kernel, ending),
            Answer::Unwatched(_) | Answer::NoKernel => {}
        }
    }

    /// Makes a step count as having been run, though only as an aside.
    pub fn note_run_alone(&mut self, outline: &Arc<Outline>, position: usize, run: &Finished) {
        self.follow(outline);
        let Some(step) = outline.steps.get(position) else { return };
        let owed = Record { duration: run.duration, ..Record::owed(step.inputs, Reason::RanAlone) };
        let has_result =
            |it: &Arc<Record>| !matches!(it.ending, Ending::Failed | Ending::Interrupted);
        let record = match run.answer {
            Answer::Unwatched(kernel) if !self.is_in_doubt(kernel) => {
                self.kernels.entry(kernel).or_default();
                Record { id: self.next_id(), effects: Effects::Unwatched(kernel), ..owed }
            }
            _ if self.records[position].as_ref().is_some_and(has_result) => return,
            _ => Record { was_forced: run.was_forced, ..owed },
        };
        if let Some(previous) = self.records[position].replace(Arc::new(record)) {
            self.discard(&previous);
        }
        self.revision += 1;
    }

    /// The last record to have written each name, in the order of [`Self::as_they_are`].
    fn writers(&self, interpreter: Interpreter) -> HashMap<&String, Layer<'_>> {
        let own = self.as_they_are().into_iter().filter(|it| it.watched.interpreter == interpreter);
        own.flat_map(|layer| layer.watched.writes.iter().map(move |(name, _)| (name, layer)))
            .collect()
    }

    /// What is amiss with the objects that an aside has read. Ask before it is recorded.
    pub fn caveats(
        &self,
        outline: &Arc<Outline>,
        answer: &Answer,
        disk: &dyn Disk,
    ) -> Vec<(String, Caveat)> {
        let Answer::Observed { interpreter, sent, seen, .. } = answer else { return Vec::new() };
        let writers = self.writers(*interpreter);
        let mut names = names_read(seen, &writers);
        names.retain(|name| !writers[name].is_aside);
        if names.is_empty() {
            return Vec::new();
        }
        let (records, statuses) = (self.records_for(outline), survey(self, outline, disk));
        let positions: HashMap<_, _> =
            records.iter().enumerate().filter_map(|(at, it)| Some((it.as_ref()?.id, at))).collect();
        let caveat = |name: &String| {
            let record = writers[name].record;
            let is_held = sent.restore.contains(&record.id) && !self.is_lost(record.id, name);
            match positions.get(&record.id) {
                None => is_held.then_some(Caveat::Deleted),
                Some(&at) if !is_held => Some(Caveat::Missing(at)),
                Some(&at) => Some(Caveat::Stale(at, statuses[at].clone()?.staleness?)),
            }
        };
        names.into_iter().filter_map(|name| Some((name.clone(), caveat(name)?))).collect()
    }

    /// The names that a step has read in its place, and for which an aside has another value.
    pub fn hidden_by_order(&self, answer: &Answer) -> Vec<String> {
        let Answer::Observed { interpreter, seen, .. } = answer else { return Vec::new() };
        if self.asides.is_empty() {
            return Vec::new();
        }
        let writers = self.writers(*interpreter);
        let names = names_read(seen, &writers).into_iter();
        names.filter(|name| writers[name].is_aside).cloned().collect()
    }
}

/// Those of the written names that a step may have read, sorted, without the hidden state.
fn names_read<'a, T>(seen: &Observation, writers: &HashMap<&'a String, T>) -> Vec<&'a String> {
    let mut names: Vec<_> = match seen.reads_everything {
        true => writers.keys().copied().collect(),
        false => seen.reads.iter().filter_map(|it| Some(*writers.get_key_value(it)?.0)).collect(),
    };
    names.retain(|name| !name.starts_with('<') && !name.ends_with("()") && *name != ".Random.seed");
    names.sort();
    names.dedup();
    names
}
