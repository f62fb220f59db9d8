//! The temporary projects of a workspace: making, finding and inspecting them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use super::paths;
use super::snapshot::{Snapshot, write_with};
use crate::knitr::Dialect;
use crate::process::{Finished, Limits};
use crate::render::background::in_background;
use crate::render::error::RenderError;
use crate::render::job::{OUTPUT_BYTES, RenderJob};
use crate::render::pattern::pattern;
use crate::render::settings::{self, Settings};
use crate::render::turns::RenderQueues;
use crate::render::{defaults, diagnosis, inert, quarto};
use crate::store::lock;
use crate::syntax::BOM;

/// The temporary projects of a workspace, and the queues of all its renders.
#[derive(Debug, Default)]
pub(crate) struct Projects {
    folders: Mutex<HashMap<String, TempDir>>,
    pub(in crate::render) queues: RenderQueues,
}

/// What the `QUARTO_MCP_*` variables allow.
pub(crate) struct ProjectLimits;

impl ProjectLimits {
    pub fn process() -> Limits {
        let output_bytes = Self::variable("MAX_OUTPUT_BYTES", OUTPUT_BYTES as u64);
        Limits {
            time: Duration::from_millis(Self::variable("RENDER_TIMEOUT_MS", 120_000)),
            output_bytes: output_bytes.try_into().unwrap_or(usize::MAX),
        }
    }

    pub(super) fn budget() -> u64 {
        Self::variable("MAX_PROJECT_BYTES", 256 << 20)
    }

    fn variable(name: &str, default: u64) -> u64 {
        let name = format!("QUARTO_MCP_{name}");
        let Some(text) = env::var(&name).ok().filter(|it| !it.is_empty()) else { return default };
        text.trim().parse().ok().filter(|&number| number > 0).unwrap_or_else(|| {
            tracing::warn!("{name} is not a positive whole number, so it counts as {default}");
            default
        })
    }
}

/// What a new project is made from.
pub(crate) struct NewProject {
    pub kind: String,
    /// Takes the place of the starter's `_quarto.yml`.
    pub config: Option<Settings>,
    pub defaults: Settings,
    /// Each file's path and text.
    pub files: Vec<(String, String)>,
}

impl Projects {
    /// Returns the project's id and folder.
    pub async fn create(
        &self,
        NewProject { kind, config, mut defaults, files }: NewProject,
        job: RenderJob<'_>,
    ) -> Result<(String, PathBuf), RenderError> {
        if !pattern!("^[A-Za-z0-9][A-Za-z0-9-]*$").is_match(&kind) {
            return Err(RenderError::ProjectType(kind));
        }
        let checked = files.into_iter().map(|(path, text)| Ok((paths::new_file(&path)?, text)));
        let files = checked.collect::<Result<Vec<_>, RenderError>>()?;
        let budget = ProjectLimits::budget();
        if files.iter().map(|(_, text)| text.len() as u64).sum::<u64>() > budget {
            return Err(RenderError::OverBudget(budget));
        }

        // Quarto would join a folder's authors to the project's.
        let names_author = |(path, text): &(PathBuf, String)| {
            path.file_stem().is_some_and(|stem| stem == "_metadata")
                && settings::parse(text).is_ok_and(|own| defaults::has_author(&own))
        };
        if files.iter().any(names_author) {
            defaults::remove_authors(&mut defaults);
        }

        let (folder, temporary) = (job.scratch.folder("project-")?, job.scratch.folder("create-")?);
        let root = folder.path().to_owned();
        let mut command = quarto::command(&root)?;
        command.args(["create", "project", &kind, ".", "--no-open", "--no-prompt"]);
        // The variable limits renders; a short one must not make projects impossible to create.
        let time = job.limits.time.max(Duration::from_secs(120));
        let job = RenderJob { limits: Limits { time, ..job.limits }, ..job };
        require_success("create", &job.run(&mut command, temporary.path()).await?)?;
        let folder = in_background(move || {
            configure(folder.path(), kind, config, defaults)?;
            for (path, text) in files {
                // Quarto misses a header behind a byte order mark.
                let unmarked = text.strip_prefix(BOM).filter(|_| Dialect::of_path(&path).is_some());
                write_with(&folder.path().join(&path), |path| {
                    fs::write(path, unmarked.unwrap_or(&text))
                })?;
            }
            Snapshot::read(folder.path()).fits(budget).map(|()| folder)
        });
        let folder = folder.await?;
        let id = format!("{:016x}", getrandom::u64().map_err(std::io::Error::other)?);
        let mut folders = lock(&self.folders);
        folders.retain(|_, folder| folder.path().is_dir());
        folders.insert(id.clone(), folder);
        Ok((id, root))
    }

    /// Quarto's JSON, as it wrote it.
    pub async fn inspect(
        &self,
        id: &str,
        input: Option<&str>,
        job: RenderJob<'_>,
    ) -> Result<String, RenderError> {
        let root = self.root(id)?;
        let _turn = self.queues.turn(&root, job.cancel).await?;
        let input = paths::resolved(&root, input.unwrap_or("."))?;
        let (snapshot, folder, document) =
            (Snapshot::take(&root).await?, root.clone(), input.clone());
        snapshot.is_closed()?;
        let variables = in_background(move || {
            let paths: Vec<_> = snapshot.paths().collect();
            inert::refuse_code(&folder, &document, &paths)?;
            inert::variables(&folder, &paths)
        })
        .await?;
        let temporary = job.scratch.folder("inspect-")?;
        // Standard output is capped, and half of a JSON text is of no use.
        let (answer, nothing) =
            (temporary.path().join("inspect.json"), temporary.path().join("none"));
        let mut command = quarto::command(&root)?;
        command.arg("inspect").arg(input).arg(&answer);
        // Quarto starts R to read an R script, which must not run the project's `.Rprofile`.
        command.env("R_PROFILE_USER", &nothing).env("R_ENVIRON_USER", &nothing);
        command.env("PYTHONSAFEPATH", "1");
        inert::mask_variables(&mut command, &variables);
        require_success("inspect", &job.run(&mut command, temporary.path()).await?)?;
        in_background(move || {
            let _removed_afterwards = temporary;
            fs::read_to_string(&answer).map_err(RenderError::at(&answer))
        })
        .await
    }

    pub(super) fn root(&self, id: &str) -> Result<PathBuf, RenderError> {
        let root = lock(&self.folders).get(id).map(|folder| folder.path().to_owned());
        root.filter(|it| it.is_dir()).ok_or_else(|| RenderError::NoProject(id.to_owned()))
    }
}

fn require_success(action: &'static str, finished: &Finished) -> Result<(), RenderError> {
    match finished.succeeded() {
        true => Ok(()),
        false => Err(RenderError::Quarto { action, message: diagnosis::message(finished) }),
    }
}

/// Writes `_quarto.yml`, which unlike `_metadata.yml` reaches subfolders and is merged by us.
fn configure(
    root: &Path,
    kind: String,
    config: Option<Settings>,
    defaults: Settings,
) -> Result<(), RenderError> {
    let path = root.join("_quarto.yml");
    let mut starter = settings::read(&path, "Check the installation with `quarto check`.")?;
    // For a type that it does not know, Quarto silently makes a default project.
    if kind != "default"
        && starter.get("project").and_then(|it| it.get("type")).is_none_or(Value::is_null)
    {
        return Err(RenderError::ProjectType(kind));
    }
    if config.is_none() && defaults.is_empty() {
        return Ok(());
    }
    // A starter's author is a placeholder, not the project's own.
    if defaults::has_author(&defaults) {
        defaults::remove_authors(&mut starter);
    }
    let mut own = config.unwrap_or(starter);
    defaults::merge_under(&mut own, defaults);
    fs::write(&path, settings::to_yaml(&own)?).map_err(RenderError::at(&path))
}
