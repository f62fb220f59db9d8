//! All code that differs between operating systems. Both halves offer the same functions.

mod cleanup;
mod file_marks;
mod private_folder;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use cleanup::wait_for_cleanup;
pub(crate) use file_marks::file_marks;
pub(crate) use private_folder::{PrivateFolder, private_folder_builder};
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;
