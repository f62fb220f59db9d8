//! Who may read a file. No well-kept safe crate copies an access list from handle to handle.

#![allow(unsafe_code)]

use std::fs::{File, FileTimes, Metadata};
use std::io;
use std::os::windows::fs::FileTimesExt;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, OwnedHandle};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    GetSecurityInfo, SE_FILE_OBJECT, SetSecurityInfo,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetSecurityDescriptorControl, PROTECTED_DACL_SECURITY_INFORMATION,
    SE_DACL_PROTECTED, UNPROTECTED_DACL_SECURITY_INFORMATION,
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

fn copy_access_list(old: &File, new: &OwnedHandle) {
    let (mut list, mut descriptor, mut control, mut revision) = (null_mut(), null_mut(), 0, 0);
    // SAFETY: both handles are open. The list points into the descriptor, which Windows allocates
    // if the first call succeeds, and which is freed after its last use.
    unsafe {
        let error = GetSecurityInfo(
            old.as_raw_handle(),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION,
            null_mut(),
            null_mut(),
            &mut list,
            null_mut(),
            &mut descriptor,
        );
        if error != 0 {
            return;
        }
        GetSecurityDescriptorControl(descriptor, &mut control, &mut revision);
        // A protected list takes no entries from the folder's.
        let inheritance = match control & SE_DACL_PROTECTED {
            0 => UNPROTECTED_DACL_SECURITY_INFORMATION,
            _ => PROTECTED_DACL_SECURITY_INFORMATION,
        };
        SetSecurityInfo(
            new.as_raw_handle(),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION | inheritance,
            null_mut(),
            null_mut(),
            list,
            null(),
        );
        LocalFree(descriptor);
    }
}
