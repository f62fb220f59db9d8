//! What one call's child processes run under: limits, cancellation, progress and a private
//! temporary folder.

use std::path::Path;

use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::error::RenderError;
use super::progress::{StepCounter, StepListener};
use crate::process::{self, Finished, Limits, Scratch};
use crate::syntax::lines::normalised;

/// How much of each of a renderer's streams is kept by default.
pub(crate) const OUTPUT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct RenderJob<'a> {
    pub scratch: &'a Scratch,
    pub limits: Limits,
    pub cancel: &'a CancellationToken,
    pub listener: &'a dyn StepListener,
}

impl RenderJob<'_> {
    /// A killed renderer cannot remove its temporary files, so they go in a folder of the caller's.
    pub(super) async fn run(
        &self,
        command: &mut Command,
        temporary: &Path,
    ) -> Result<Finished, RenderError> {
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, temporary))).env("NO_COLOR", "1");
        let mut steps = StepCounter::default();
        let watch = |bytes: &[u8]| steps.read(bytes, &|step| self.listener.step_started(step));
        let finished = process::run(command, self.limits, self.cancel, watch).await?;
        // Quarto starts its progress lines with a carriage return.
        Ok(Finished { stderr: normalised(&finished.stderr).into_owned(), ..finished })
    }
}
