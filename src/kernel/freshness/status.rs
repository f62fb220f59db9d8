//! Says of each step whether its result still holds, without running anything.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::files::Disk;
use super::history::History;
use super::outline::Outline;
use super::record::{Effects, Ending, Reason, Record, Watched};
use super::view::View;

/// Of a step that has been run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::kernel) struct Status {
    pub ending: Ending,
    pub duration: Duration,
    pub staleness: Option<Reason>,
    /// False in a kernel that is never rewound, where only an edit makes a step stale.
    pub is_watched: bool,
    pub reads_unknown_files: bool,
}

impl Status {
    pub fn is_current(&self) -> bool {
        self.staleness.is_none() && !matches!(self.ending, Ending::Failed | Ending::Interrupted)
    }
}

/// The positions of the steps that are stale in this outline, and were not in the history's own.
pub(in crate::kernel) fn newly_stale(
    history: &History,
    outline: &Arc<Outline>,
    disk: &dyn Disk,
) -> Vec<usize> {
    let stale_records = |outline| {
        let statuses = survey(history, outline, disk).into_iter().zip(history.records_for(outline));
        let stale = |(at, (status, record)): (usize, (Option<Status>, Option<Arc<Record>>))| {
            status?.staleness.and(Some((at, record?.id)))
        };
        statuses.enumerate().filter_map(stale)
    };
    let before: HashSet<_> = stale_records(&history.outline).map(|(_, id)| id).collect();
    stale_records(outline).filter(|(_, id)| !before.contains(id)).map(|(at, _)| at).collect()
}

/// None for a step that has never been run. A step that builds on a stale one counts as stale too,
/// although it will be spared if that one turns out to give the same values again.
pub(in crate::kernel) fn survey(
    history: &History,
    outline: &Arc<Outline>,
    disk: &dyn Disk,
) -> Vec<Option<Status>> {
    let mut survey = Survey {
        view: View::new(Arc::clone(outline)),
        statuses: Vec::new(),
        has_stale_settings: [false; 2],
        has_stale_values: [false; 2],
    };
    for record in history.records_for(outline) {
        let status = record.as_ref().map(|record| {
            let watched = record.watched();
            let staleness = survey.view.staleness(record, history, disk).or_else(|| {
                let is_beyond_change =
                    history.is_gone(record) && record.ending == Ending::Interrupted;
                survey.stale_input(watched.filter(|_| !is_beyond_change)?)
            });
            if let Some(watched) = watched.filter(|_| staleness.is_some()) {
                survey.has_stale_settings[watched.interpreter as usize] |=
                    watched.settings.is_some();
                survey.has_stale_values[watched.interpreter as usize] |= !watched.writes.is_empty();
            }
            Status {
                ending: record.ending,
                duration: record.duration,
                staleness,
                is_watched: !matches!(record.effects, Effects::Unwatched(_)),
                reads_unknown_files: watched.is_some_and(|it| it.reads_unknown_files),
            }
        });
        survey.statuses.push(status);
        survey.view.pass(record);
    }
    survey.statuses
}

struct Survey {
    view: View,
    statuses: Vec<Option<Status>>,
    /// These two are indexed by the interpreter.
    has_stale_settings: [bool; 2],
    has_stale_values: [bool; 2],
}

impl Survey {
    fn stale_input(&self, watched: &Watched) -> Option<Reason> {
        let is_stale =
            |at: usize| self.statuses[at].as_ref().is_some_and(|it| it.staleness.is_some());
        let of_name = watched.reads.iter().find_map(|(name, _)| {
            let writer = self.view.last_change(watched.interpreter, name)?.position;
            is_stale(writer).then(|| format!("`{name}`"))
        });
        let of_file = || {
            let read =
                watched.files_read.iter().find(|it| self.view.makers(&it.path).any(is_stale))?;
            Some(read.path.file_name()?.to_string_lossy().into_owned())
        };
        let at = watched.interpreter as usize;
        let input = of_name
            .or_else(of_file)
            .or_else(|| self.has_stale_settings[at].then(|| "packages or settings".to_owned()))
            .or_else(|| {
                (watched.reads_everything && self.has_stale_values[at])
                    .then(|| "objects".to_owned())
            });
        input.map(Reason::Follows)
    }
}
