//! The files, beside the journal, through which a renderer tells what it is doing.

use std::collections::HashSet;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::render::quarto;
use crate::render::text::read_lossy;
use crate::render::turns::open_lock_file;

const RENDERER_INPUT: &str = "renderer.lock";

/// How long a killed renderer may take to die. The limit is for a process that escaped the kill.
const DYING: Duration = Duration::from_secs(10);

pub(super) struct RenderRecords {
    folder: PathBuf,
}

impl RenderRecords {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub fn claims(&self) -> PathBuf {
        self.folder.join("claims")
    }

    pub fn renderer_log(&self) -> PathBuf {
        self.folder.join("renderer.log")
    }

    /// An empty standard input for the renderer. It is locked for as long as the renderer or one of
    /// its children has it open, which tells any process when they have stopped writing.
    pub fn renderer_input(&self) -> io::Result<File> {
        let file = open_lock_file(&self.folder.join(RENDERER_INPUT))?;
        file.lock().map(|()| file)
    }

    pub fn wait_for_renderer(&self) {
        let Ok(input) = File::open(self.folder.join(RENDERER_INPUT)) else { return };
        let deadline = Instant::now() + DYING;
        while matches!(input.try_lock_shared(), Err(TryLockError::WouldBlock))
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// The documents that Quarto has announced, a line each, relative to the project.
    pub fn started_list(&self) -> PathBuf {
        self.folder.join("started.txt")
    }

    /// The extensions of the files that pandoc has begun to write, with `pdf` for those to be typeset.
    pub fn written_extensions(&self) -> HashSet<String> {
        let log = read_lossy(&self.renderer_log()).unwrap_or_default();
        let names = quarto::pandoc_outputs(&log);
        names.filter_map(|name| Some(name.extension()?.to_str()?.to_lowercase())).collect()
    }

    /// Whether the log holds only what pandoc might write, in a process that cannot be watched.
    pub fn is_guess(&self) -> bool {
        read_lossy(&self.renderer_log()).is_ok_and(|log| log.lines().next() == Some("guess"))
    }
}
