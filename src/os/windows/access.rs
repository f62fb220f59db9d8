//! Who may read a file. No well-kept safe crate copies an access list from handle to handle.

#![allow(unsafe_code)]

use std::fs::{File, FileTimes, Metadata};
use std::io;
use std::os::windows::fs::FileTimesExt;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};

use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, SetKernelObjectSecurity,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, READ_CONTROL, ReOpenFile, WRITE_DAC,
};

/// Gives a new file the access list, creation time and attributes of the one that it replaces. Not
/// every file system has the first two, and a network share may not let its users set them.
pub(crate) fn copy_access(old: &File, metadata: &Metadata, new: &File) -> io::Result<()> {
    let _ = metadata.created().and_then(|time| new.set_times(FileTimes::new().set_created(time)));
    if let Some(new) = reopen_to_change_access(new) {
        copy_access_list(old, &new);
    }
    new.set_permissions(metadata.permissions())
}

fn reopen_to_change_access(file: &File) -> Option<OwnedHandle> {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the file is open, and the call returns an invalid handle or one that nobody owns.
    let handle = unsafe {
        let handle = ReOpenFile(file.as_raw_handle(), READ_CONTROL | WRITE_DAC, sharing, 0);
        HandleOrInvalid::from_raw_handle(handle)
    };
    handle.try_into().ok()
}

/// These calls copy the list as it is, whereas `SetSecurityInfo` would add the folder's entries.
fn copy_access_list(old: &File, new: &OwnedHandle) {
    // A list takes at most 64 KiB, after a short header.
    let mut buffer = vec![0_u64; 8200];
    let (size, mut needed) = (size_of_val(buffer.as_slice()) as u32, 0);
    let (descriptor, part) = (buffer.as_mut_ptr().cast(), DACL_SECURITY_INFORMATION);
    // SAFETY: both handles are open, and the buffer is aligned and has the stated size. The second
    // call reads it only if the first has filled it.
    unsafe {
        if GetKernelObjectSecurity(old.as_raw_handle(), part, descriptor, size, &mut needed) != 0 {
            SetKernelObjectSecurity(new.as_raw_handle(), part, descriptor);
        }
    }
}
