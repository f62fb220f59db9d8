//! `rmd-editor run --watch`: brings a document's results up to date at each save.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use serde_json::{Map, Value};

use super::call::{call_showing_progress, report};
use super::{in_workspace, print_failure};
use crate::store::Store;
use crate::tools::{self, Failure, Session};

const INTERVAL: Duration = Duration::from_millis(100);

/// The size and time of each file; none for one that is missing.
type Stamps = Vec<Option<(u64, SystemTime)>>;

/// Runs until it is interrupted. `arguments` are those of `execute_all_cells`.
pub(super) fn watch(
    file: PathBuf,
    arguments: Map<String, Value>,
    json: bool,
) -> Result<ExitCode, Failure> {
    Store::default().locate(&file)?;
    let tool = tools::find("execute_all_cells").ok_or_else(|| Failure::new("Nothing can run."))?;
    in_workspace(Store::default(), |workspace| async move {
        let session = Session::new(&workspace);
        loop {
            let sources = sources_of(&file, &workspace.store);
            let mut before = stamps(&sources);
            let output = call_showing_progress(tool, arguments.clone(), &session, json).await;
            if let Err(failure) = report(output) {
                print_failure(&failure, json);
            }
            // An editor may save in several writes, so the files must first hold still.
            let mut has_changed = false;
            loop {
                tokio::time::sleep(INTERVAL).await;
                let now = stamps(&sources);
                match std::mem::replace(&mut before, now) != before {
                    true => has_changed = true,
                    false if has_changed && file.exists() => break,
                    false => {}
                }
            }
        }
    })
}

/// The document, the files that it pulls in, and its project's settings.
fn sources_of(file: &Path, store: &Store) -> Vec<PathBuf> {
    let mut sources = vec![file.to_owned()];
    let Ok(location) = store.locate(file) else { return sources };
    let Ok(document) = store.open(&location) else { return sources };
    let survey = store.survey_for_running();
    let family = survey.family(&location.path, &document);
    let members = family.knitted_with(family.own).into_iter().map(|it| &family.members()[it]);
    for member in members {
        let includes = member.document.includes().into_iter();
        sources
            .extend(includes.filter_map(|it| family.context.resolve(&it, &member.path, &survey)));
    }
    sources.extend(survey.project_of(&location.path).settings_files.iter().cloned());
    sources
}

fn stamps(paths: &[PathBuf]) -> Stamps {
    let stamp = |path: &PathBuf| {
        let metadata = path.metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    };
    paths.iter().map(stamp).collect()
}
