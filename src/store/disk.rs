//! Reading a file, and the lock that makes `rmd-editor` processes take turns with it.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek};
use std::path::Path;
use std::time::{Duration, Instant};

use same_file::Handle;

use super::Problem;
use crate::knitr::TooLarge;
use crate::limits::DOCUMENT_BYTES;
use crate::os;
use crate::syntax::LineIndex;

const LOCK_PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn open(path: &Path) -> Result<File, Problem> {
    // Opening a named pipe would wait for ever.
    let metadata = fs::metadata(path).map_err(Problem::reading)?;
    if !metadata.is_file() {
        return Err(Problem::NotAFile);
    }
    File::open(path).map_err(Problem::reading)
}

pub(super) fn read_bytes(file: &mut File) -> Result<Vec<u8>, Problem> {
    let size = usize::try_from(file.metadata().map_err(Problem::Read)?.len());
    let size = size.ok().filter(|&size| size <= DOCUMENT_BYTES).ok_or(TooLarge::Bytes)?;
    let mut bytes = Vec::with_capacity(size + 1);
    file.rewind()
        .and_then(|()| file.take(DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(Problem::Read)?;
    Ok(bytes)
}

pub(super) fn read_text(file: &mut File) -> Result<String, Problem> {
    let not_text = |bytes: &[u8]| {
        Problem::NotUtf8(LineIndex::new(&String::from_utf8_lossy(bytes)).line(usize::MAX) + 1)
    };
    let text = String::from_utf8(read_bytes(file)?)
        .map_err(|it| not_text(&it.as_bytes()[..it.utf8_error().valid_up_to()]))?;
    // UTF-16 without its mark is valid UTF-8, with a NUL for every other byte.
    match memchr::memchr(0, text.as_bytes()) {
        Some(at) => Err(not_text(&text.as_bytes()[..at])),
        None => Ok(text),
    }
}

/// Whether the file has exactly these bytes. Comparing in blocks needs no second copy.
pub(super) fn holds(file: &mut File, mut bytes: &[u8]) -> Result<bool, Problem> {
    let mut block = vec![0; (bytes.len() + 1).min(64 << 10)];
    loop {
        let count = file.read(&mut block).map_err(Problem::Read)?;
        match bytes.strip_prefix(&block[..count]) {
            Some(rest) if count > 0 => bytes = rest,
            rest => return Ok(rest.is_some_and(<[u8]>::is_empty)),
        }
    }
}

/// While this lives, no other `rmd-editor` process or thread saves the file.
pub(super) struct FileLock {
    _held: Handle,
}

impl FileLock {
    pub fn acquire(path: &Path) -> Result<Self, Problem> {
        let separate = os::lock_file_of(path).map_err(Problem::Write)?;
        let (start, mut pause) = (Instant::now(), Duration::from_micros(100));
        while start.elapsed() < LOCK_PATIENCE {
            let file = match &separate {
                Some(lock_file) => {
                    let mut options = File::options();
                    options.create(true).truncate(false).write(true);
                    options.open(lock_file).map_err(Problem::Write)?
                }
                None => open(path)?,
            };
            // A file system without locks still has the check for changes before the rename.
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                std::thread::sleep(pause);
                pause = (2 * pause).min(Duration::from_millis(2));
                continue;
            }
            let held = Handle::from_file(file).map_err(Problem::Read)?;
            // The last holder may have put a new file in the place of the one that we locked.
            if separate.is_some() || Handle::from_path(path).is_ok_and(|now| now == held) {
                return Ok(Self { _held: held });
            }
        }
        Err(Problem::Busy)
    }
}
