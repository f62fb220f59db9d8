//! A kernel and a disk for a toy language, and a call's loop over them, to test the planner without R.
//!
//! A step is a list of statements, parted by `;`:
//!
//! | Statement | Does |
//! |---|---|
//! | `x = a b 3` | Binds `x` to the sum. An unbound name counts as 0 |
//! | `x ? a` | The same, but only if the sum is odd |
//! | `x += a` | Adds to `x` in place, which spoils the value that its writer had kept |
//! | `x rm` | Unbinds `x` |
//! | `_ set 3` | Changes a setting, which is added to every later sum |
//! | `_ fail a` | Fails if the sum is odd |
//! | `f save a`, `f append a` | Writes the sum to the file `f`, or adds it to that |
//!
//! In a sum, `@f` reads a file, `count` is the number of names, and `all` is the sum of their values.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::record::Reason;
use super::{
    Answer, Disk, Ending, Finished, History, Interpreter, KernelId, Next, Outline, Planner, Stamp,
    StepSource,
};
use crate::kernel::tracking::{LostValue, Observation, RecordId, Tracking};

/// Every sum that a step worked out.
type Printed = Vec<u8>;

/// Each file's content, and how many writes the disk had seen when it was last written.
#[derive(Clone, Debug, Default)]
pub(super) struct Files(HashMap<PathBuf, (u8, u64)>, u64);

impl Files {
    pub fn write(&mut self, name: &str, content: u8) {
        self.1 += 1;
        self.0.insert(name.into(), (content, self.1));
    }

    fn read(&self, name: &str) -> u8 {
        self.0.get(Path::new(name)).map_or(0, |(content, _)| *content)
    }
}

impl Disk for Files {
    fn stamp(&self, path: &Path) -> Stamp {
        let stamp = |&(_, digest): &(u8, u64)| Stamp::File { digest, changed_at: None };
        self.0.get(path).map_or(Stamp::Missing, stamp)
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }
}

#[derive(Debug, Default)]
pub(super) struct State {
    values: BTreeMap<String, u8>,
    setting: u8,
}

/// What a step did, apart from its observation.
#[derive(Debug, Default)]
pub(super) struct Execution {
    pub printed: Printed,
    pub has_failed: bool,
    seen: Observation,
    changed_in_place: Vec<String>,
}

impl State {
    pub fn execute(&mut self, code: &str, files: &mut Files) -> Execution {
        let mut run = Execution::default();
        for statement in code.split(';') {
            let words: Vec<_> = statement.split_whitespace().collect();
            let [name, action, terms @ ..] = words.as_slice() else { panic!("{statement}") };
            let own = (*action == "+=").then_some(name);
            let sum = (terms.iter().chain(own)).fold(self.setting, |sum, term| {
                sum.wrapping_add(self.term(term, files, &mut run.seen))
            });
            run.printed.push(sum);
            let (name, seen) = (name.to_string(), &mut run.seen);
            match *action {
                "?" | "fail" if sum % 2 == 0 => {}
                "=" | "?" | "+=" => {
                    run.changed_in_place.extend(own.map(|name| name.to_string()));
                    self.values.insert(name.clone(), sum);
                    seen.removes.retain(|other| *other != name);
                    seen.writes.push(name);
                }
                "rm" => {
                    self.values.remove(&name);
                    seen.writes.retain(|other| *other != name);
                    seen.removes.push(name);
                }
                "set" => (self.setting, seen.changes_settings) = (sum, true),
                "save" => {
                    files.write(&name, sum);
                    seen.files_written.push(name.into());
                }
                "append" => {
                    files.write(&name, files.read(&name).wrapping_add(sum));
                    seen.files_appended.push(name.into());
                }
                "fail" => return Execution { has_failed: true, ..run },
                _ => panic!("{statement}"),
            }
        }
        run
    }

    fn term(&self, term: &str, files: &Files, seen: &mut Observation) -> u8 {
        if let Some(file) = term.strip_prefix('@') {
            seen.files_read.push(file.into());
            return files.read(file);
        }
        seen.lists_names |= term == "count";
        seen.reads_everything |= term == "all";
        match term {
            "count" => self.values.len() as u8,
            "all" => self.values.values().fold(0, |sum, value| sum.wrapping_add(*value)),
            _ => term.parse().unwrap_or_else(|_| {
                seen.reads.push(term.to_owned());
                self.values.get(term).copied().unwrap_or(0)
            }),
        }
    }
}

#[derive(Debug, Default)]
struct Kept {
    values: HashMap<String, Option<u8>>,
    setting: Option<u8>,
    lost: HashSet<String>,
}

/// A document's history, its kernel and its files.
#[derive(Debug, Default)]
pub(super) struct Simulation {
    pub history: History,
    pub files: Files,
    /// The kernel keeps no value that is neither visible nor new.
    pub is_short_of_memory: bool,
    kernel: u64,
    kept: HashMap<RecordId, Kept>,
}

/// Each step's label is its first word, up to a colon.
pub(super) fn outline(steps: &[impl AsRef<str>]) -> Arc<Outline> {
    let step = |text: &str| {
        let (label, code) = text.split_once(':').unwrap();
        StepSource::chunk(Some(label), (), code.to_owned())
    };
    Arc::new(Outline::new(steps.iter().map(|text| step(text.as_ref())).collect(), ()))
}

impl Simulation {
    pub fn crash(&mut self) {
        self.kernel += 1;
        self.kept.clear();
        self.history.keep_only(&[]);
    }

    pub fn kept_records(&self) -> usize {
        self.kept.len()
    }

    /// Returns what each target printed if it ran, and the steps that ran unasked.
    pub fn call(
        &mut self,
        outline: &Arc<Outline>,
        targets: impl IntoIterator<Item = usize>,
        may_reuse: bool,
    ) -> (Vec<Option<Printed>>, Vec<(usize, Reason)>) {
        let mut planner = Planner::new(Arc::clone(outline));
        let (mut printed, mut caught_up) = (Vec::new(), Vec::new());
        for target in targets {
            let result = loop {
                let position = match planner.next(&mut self.history, target, may_reuse, &self.files)
                {
                    Next::Reuse(_) => break None,
                    Next::Target { .. } => target,
                    Next::CatchUp { position, reason, .. } => {
                        caught_up.push((position, reason));
                        position
                    }
                };
                let kernel = KernelId(self.kernel);
                let sent = planner.begin(&mut self.history, kernel, 0, &self.files).unwrap();
                let (sums, finished) = self.run(&outline.steps[position].code, sent);
                if !planner.finish(&mut self.history, &finished, &self.files) && position == target
                {
                    break Some(sums);
                }
            };
            printed.push(result);
        }
        (printed, caught_up)
    }

    pub fn aside(&mut self, code: &str) -> Printed {
        let sent = self.history.begin_aside(KernelId(self.kernel), 0).unwrap();
        let (printed, finished) = self.run(code, sent);
        self.history.finish_aside(&finished.answer, finished.ending);
        printed
    }

    fn run(&mut self, code: &str, sent: Tracking) -> (Printed, Finished) {
        sent.forget.iter().for_each(|id| _ = self.kept.remove(id));
        let (mut state, mut writers) = (State::default(), HashMap::new());
        for id in &sent.restore {
            let kept = &self.kept[id];
            state.setting = kept.setting.unwrap_or(state.setting);
            for (name, value) in &kept.values {
                writers.insert(name.clone(), *id);
                match value.filter(|_| !kept.lost.contains(name)) {
                    Some(value) => state.values.insert(name.clone(), value),
                    None => state.values.remove(name),
                };
            }
        }
        let Execution { printed, has_failed, mut seen, changed_in_place } =
            state.execute(code, &mut self.files);

        let names = seen.writes.iter().chain(&seen.removes);
        let values = names.map(|name| (name.clone(), state.values.get(name).copied())).collect();
        let setting = seen.changes_settings.then_some(state.setting);
        let new = Kept { values, setting, lost: HashSet::new() };
        if let Some(old) = sent.replaces.map(|id| self.kept.remove(&id).unwrap()) {
            let is_same = |name: &&String| {
                !old.lost.contains(*name) && old.values.get(*name) == new.values.get(*name)
            };
            seen.unchanged = seen.writes.iter().filter(is_same).cloned().collect();
            seen.settings_unchanged = old.setting == new.setting;
        }
        if self.is_short_of_memory || !changed_in_place.is_empty() {
            for (id, kept) in &mut self.kept {
                for (name, _) in kept.values.iter().filter(|(_, value)| value.is_some()) {
                    let is_lost = match writers.get(name) == Some(id) {
                        true => changed_in_place.contains(name) && new.values.contains_key(name),
                        false => self.is_short_of_memory,
                    };
                    if is_lost && kept.lost.insert(name.clone()) {
                        seen.lost.push(LostValue { record: *id, name: name.clone() });
                    }
                }
            }
        }
        self.kept.insert(sent.record, new);
        let (kernel, interpreter) = (KernelId(self.kernel), Interpreter::R);
        let answer = Answer::Observed { kernel, interpreter, sent, seen: Box::new(seen) };
        let ending = if has_failed { Ending::Failed } else { Ending::Ran };
        (printed, Finished { answer, ..Finished::without_kernel(ending) })
    }
}
