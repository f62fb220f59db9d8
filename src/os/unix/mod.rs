//! Linux and macOS.

mod heap;
mod locale;
mod programs;

use std::env;
use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

pub(crate) use heap::share_one_heap;
pub(crate) use locale::use_utf8_locale;
pub(crate) use programs::{PROGRAM_SUBFOLDERS, PROGRAM_SUFFIXES, usual_folders};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};
use tokio::signal::unix::{SignalKind, signal};
use xattr::FileExt;

use super::cleanup::clean_up;

/// Gives a new file the owner, extended attributes (where ACLs live) and mode of the one that it
/// replaces. Only root may give a file away, and not every file system has attributes.
pub(crate) fn copy_access(old: &File, metadata: &Metadata, new: &File) -> io::Result<()> {
    let _ = fchown(new, Some(metadata.uid()), Some(metadata.gid()))
        .or_else(|_| fchown(new, None, Some(metadata.gid())));
    for name in old.list_xattr().into_iter().flatten() {
        if let Ok(Some(value)) = old.get_xattr(&name) {
            let _ = new.set_xattr(&name, &value);
        }
    }
    new.set_permissions(metadata.permissions())
}

/// There is no separate lock file: the document itself is locked, and can be replaced while open.
pub(crate) fn lock_file_of(_document: &Path) -> io::Result<Option<PathBuf>> {
    Ok(None)
}

/// The permissions of a new document, before the umask is applied.
pub(crate) fn new_file_permissions() -> Option<Permissions> {
    Some(Permissions::from_mode(0o666))
}

/// Makes a rename in the folder durable.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// Resolves when the process is asked to end.
pub(crate) async fn termination() {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()];
    let [Ok(mut interrupt), Ok(mut terminate), Ok(mut hangup)] = kinds.map(signal) else {
        return std::future::pending().await;
    };
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
        _ = hangup.recv() => {}
    }
}

/// Whether standard output is a pipe or a socket that has lost its reader.
pub(crate) fn is_output_closed() -> bool {
    let output = io::stdout();
    let mut watched = [PollFd::new(&output, PollFlags::OUT)];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

/// The permissions of a folder that only its owner may enter.
pub(crate) fn private_folder_permissions() -> Option<Permissions> {
    Some(Permissions::from_mode(0o700))
}

/// A shell that runs a script when this is dropped or the server is killed. Either closes the pipe
/// that the shell is reading.
#[derive(Debug)]
pub(crate) struct Watchdog {
    pid: Pid,
    shell: Option<Child>,
}

impl Watchdog {
    fn new(script: &str, argument: &std::ffi::OsStr) -> io::Result<Self> {
        let script =
            format!("trap '' INT TERM HUP; PATH=/usr/bin:/bin:$PATH; read -r orderly; {script}");
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", &script, "rmd-editor-watchdog"])
            .arg(argument)
            .process_group(0)
            .current_dir("/");
        let shell =
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { pid: Pid::from_child(&shell), shell: Some(shell) })
    }

    /// Removes a folder. After a crash it first lets the processes that write there be killed.
    pub fn removing(folder: &Path) -> io::Result<Self> {
        Self::new(r#"[ -n "$orderly" ] || sleep 1; rm -rf -- "$1""#, folder.as_os_str())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let Some(mut shell) = self.shell.take() else { return };
        let _ = shell.stdin.take().map(|mut pipe| io::Write::write_all(&mut pipe, b"yes\n"));
        clean_up(move || drop(shell.wait()));
    }
}

/// A process and its descendants, all of which are killed when this is dropped or the server dies.
///
/// The watchdog leads their process group, so no unrelated process can be given the group's id. On
/// Linux it also finds those that left the group, as Jupyter kernels do, by a variable
/// that they inherit.
#[derive(Debug)]
pub(crate) struct Group(Watchdog);

impl Group {
    pub fn spawn(
        command: &mut tokio::process::Command,
    ) -> io::Result<(Self, tokio::process::Child)> {
        const KILL: &str = r#"for _ in 1 2 3; do
            marked=$(grep -lsz "^$1=" /proc/[0-9]*/environ | cut -d/ -f3)
            [ -n "$marked" ] || break
            kill -KILL $marked
        done; kill -KILL 0"#;
        let mark = format!("RMD_EDITOR_TREE_{:016X}", getrandom::u64().map_err(io::Error::other)?);
        let watchdog = Watchdog::new(KILL, mark.as_ref())?;
        let child = command.env(mark, "1").process_group(watchdog.pid.as_raw_pid()).spawn()?;
        Ok((Self(watchdog), child))
    }

    /// What Ctrl-C does in a terminal.
    pub fn interrupt(&self) -> io::Result<()> {
        Ok(kill_process_group(self.0.pid, Signal::INT)?)
    }
}

/// Lets the child outlive this process, and spares it this one's Ctrl-C.
pub(crate) fn detach(command: &mut Command) {
    command.process_group(0);
}

/// The longest folder name that leaves room for a socket's in the 104 bytes that macOS allows.
pub(crate) const SOCKET_FOLDER_BYTES: Option<usize> = Some(95);

pub(crate) async fn is_listening(socket: &Path) -> bool {
    tokio::net::UnixStream::connect(socket).await.is_ok()
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).recursive(true).create(path)
}

/// Whether this is a folder, not a link to one, that only this user can enter.
pub(crate) fn is_private(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|it| {
        it.is_dir() && it.uid() == rustix::process::geteuid().as_raw() && it.mode() & 0o077 == 0
    })
}

pub(crate) fn is_this_host(name: &str) -> bool {
    // A Mac changes its name with the network.
    cfg!(target_os = "macos") || rustix::system::uname().nodename().to_bytes() == name.as_bytes()
}

fn process_id(pid: u32) -> io::Result<Pid> {
    i32::try_from(pid).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput.into())
}

/// Whether this user has such a process, which has not exited.
pub(crate) fn is_alive(pid: u32) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    process_id(pid).is_ok_and(|pid| test_kill_process(pid).is_ok()) && !status.contains("State:\tZ")
}

/// Interrupts one process, and not its children.
pub(crate) fn interrupt(pid: u32) -> io::Result<()> {
    Ok(kill_process(process_id(pid)?, Signal::INT)?)
}

pub(crate) fn jupyter_user_folder() -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        return Some(env::home_dir()?.join("Library/Jupyter"));
    }
    let data = env::var_os("XDG_DATA_HOME").filter(|it| !it.is_empty()).map(PathBuf::from);
    Some(data.or_else(|| Some(env::home_dir()?.join(".local/share")))?.join("jupyter"))
}

pub(crate) fn jupyter_system_folders() -> Vec<PathBuf> {
    vec!["/usr/local/share/jupyter".into(), "/usr/share/jupyter".into()]
}
