//! `rmd-editor compare`: how a user learns what a new knitr release changed.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::json;

use super::{documents, in_workspace, print};
use crate::oracle::{Reading, ask_knitr};
use crate::process;
use crate::store::Store;
use crate::tools::Failure;

#[derive(Args)]
pub(super) struct Compare {
    /// Files, and folders to search. Their code is not run
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// Also write knitr's reading beside each document, as NAME.knitr.json
    #[arg(long)]
    record: bool,
}

impl Compare {
    pub fn run(self, json: bool) -> Result<ExitCode, Failure> {
        let rscript = process::find("Rscript").ok_or_else(|| {
            Failure::new("Rscript was not found. Install R, and in it rmarkdown.")
        })?;
        let (store, mut paths, mut ours, mut skipped) =
            (Store::default(), Vec::new(), Vec::new(), Vec::new());
        for path in documents(self.paths)? {
            match store
                .locate(&std::path::absolute(&path)?)
                .and_then(|location| store.open(&location))
            {
                Ok(document) => {
                    ours.push(Reading::of(&document));
                    paths.push(path);
                }
                Err(error) => skipped.push(error.to_string()),
            }
        }
        in_workspace(store, |_| async move {
            let mut found = Vec::new();
            for ((path, ours), knitr) in
                paths.iter().zip(&ours).zip(ask_knitr(&rscript, &paths).await?)
            {
                found.extend(
                    ours.disagreements(&knitr)
                        .into_iter()
                        .map(|line| format!("{}: {line}", path.display())),
                );
                if self.record {
                    std::fs::write(
                        path.with_added_extension("knitr.json"),
                        serde_json::to_string_pretty(&knitr)? + "\n",
                    )?;
                }
            }
            let summary =
                format!("Documents compared: {}. Disagreements: {}.", paths.len(), found.len());
            let lines = skipped
                .iter()
                .map(|why| format!("Skipped {why}"))
                .chain(found.iter().cloned())
                .chain([summary]);
            print(&match json {
                true => json!({ "files": paths.len(), "skipped": skipped, "disagreements": found })
                    .to_string(),
                false => lines.collect::<Vec<_>>().join("\n"),
            })?;
            Ok(ExitCode::from(u8::from(!found.is_empty())))
        })
    }
}
