//! Starting, interrupting and watching processes. No safe crate wraps the calls that this needs.

#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;

use windows_sys::Wdk::Storage::FileSystem::{
    FILE_PIPE_CLOSING_STATE, FILE_PIPE_LOCAL_INFORMATION, FilePipeLocalInformation,
    NtQueryInformationFile,
};
use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::System::IO::IO_STATUS_BLOCK;
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW, CreateEventW, DETACHED_PROCESS, OpenProcess,
    PROCESS_SYNCHRONIZE, SetEvent, WaitForSingleObject,
};

/// A process and its descendants, all of which are killed when this is dropped or the server dies.
#[derive(Debug)]
pub(crate) struct Group {
    _job: win32job::Job,
    /// Windows cannot send Ctrl-C to one child alone, so a Jupyter kernel waits for this instead.
    interrupt_event: OwnedHandle,
}

impl Group {
    pub fn spawn(
        command: &mut tokio::process::Command,
    ) -> io::Result<(Self, tokio::process::Child)> {
        let job = win32job::Job::create_with_limit_info(
            win32job::ExtendedLimitInfo::new().limit_kill_on_job_close(),
        )?;
        let interrupt_event = inheritable_event()?;
        let child = command
            .env("JPY_INTERRUPT_EVENT", interrupt_event.as_raw_handle().addr().to_string())
            .creation_flags(CREATE_NO_WINDOW)
            .kill_on_drop(true)
            .spawn()?;
        child.raw_handle().map(|handle| job.assign_process(handle as isize)).transpose()?;
        Ok((Self { _job: job, interrupt_event }, child))
    }

    /// Interrupts a kernel that waits for the event, as ipykernel does, and fails for any other.
    pub fn interrupt(&self) -> io::Result<()> {
        // SAFETY: the handle is an open event.
        if unsafe { SetEvent(self.interrupt_event.as_raw_handle()) } == 0 {
            return Err(io::Error::last_os_error());
        }
        // The event resets as it wakes a thread, so it is still set only if none was waiting.
        match is_signalled(&self.interrupt_event) {
            true => Err(io::ErrorKind::Unsupported.into()),
            false => Ok(()),
        }
    }
}

/// Lets the child outlive this process, and spares it this one's Ctrl-C.
pub(crate) fn detach(command: &mut std::process::Command) {
    command.creation_flags(DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP);
}

/// An event that resets itself, and that a child knows by the same handle.
fn inheritable_event() -> io::Result<OwnedHandle> {
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: std::ptr::null_mut(),
        bInheritHandle: 1,
    };
    // SAFETY: the attributes outlive the call, which returns null or a handle that nobody owns.
    let event =
        unsafe { HandleOrNull::from_raw_handle(CreateEventW(&attributes, 0, 0, std::ptr::null())) };
    event.try_into().map_err(|_| io::Error::last_os_error())
}

/// Whether an event is set, or a process has exited.
fn is_signalled(handle: &OwnedHandle) -> bool {
    // SAFETY: the handle is open.
    unsafe { WaitForSingleObject(handle.as_raw_handle(), 0) != WAIT_TIMEOUT }
}

/// Whether this user has such a process, which has not exited.
pub(crate) fn is_alive(pid: u32) -> bool {
    // SAFETY: the call takes any id, and returns null or a handle that nobody owns.
    let process =
        unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_SYNCHRONIZE, 0, pid)) };
    OwnedHandle::try_from(process).is_ok_and(|process| !is_signalled(&process))
}

/// A process that we did not start shares no event with us.
pub(crate) fn interrupt(_pid: u32) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Whether standard output is a pipe that has lost its reader. It waits for a write in progress.
pub(crate) fn is_output_closed() -> bool {
    let (mut status, mut pipe) =
        (IO_STATUS_BLOCK::default(), FILE_PIPE_LOCAL_INFORMATION::default());
    // SAFETY: the buffer has the type and size that this class of information asks for. For a
    // handle that is no pipe, the call fails and leaves the buffer as it is.
    unsafe {
        NtQueryInformationFile(
            io::stdout().as_raw_handle(),
            &mut status,
            (&raw mut pipe).cast(),
            size_of_val(&pipe) as u32,
            FilePipeLocalInformation,
        );
    }
    pipe.NamedPipeState == FILE_PIPE_CLOSING_STATE
}
