//! An R console that the user has offered.
//!
//! Each offer is a folder under the user's home, which only that user can enter. The home folder is
//! the one place that the console and the server are sure to agree on, since MCP clients strip most
//! variables from the server's environment. Each attached document gets a mailbox inside the offer.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::interface::{Host, Link, RProcess};
use crate::kernel::error::{KernelError, StartFailure};
use crate::kernel::language::Language;
use crate::kernel::outcome::ExitReason;
use crate::kernel::tasks::{BoxFuture, DropOffThread};
use crate::os::{self, PrivateFolder};

#[derive(Debug)]
pub(in crate::kernel) struct Console {
    name: String,
    pid: u32,
    mailbox: PathBuf,
    _mailbox_guard: DropOffThread<PrivateFolder>,
}

#[derive(Debug)]
struct OfferedConsole {
    process: RProcess,
    folder: PathBuf,
}

impl Console {
    /// Opens a mailbox in the console with this process id, or else in the only one on offer.
    pub fn open(pid: Option<u32>) -> Result<Self, KernelError> {
        let offers = offered_consoles()?;
        let only = offers.first().filter(|_| offers.len() == 1 && pid.is_none());
        if let Some(offer) = offers.iter().find(|it| Some(it.process.pid) == pid).or(only) {
            let mailbox = PrivateFolder::new(&offer.folder)?;
            return Ok(Self {
                name: format!("R console {}", offer.process.pid),
                pid: offer.process.pid,
                mailbox: mailbox.path().to_owned(),
                _mailbox_guard: DropOffThread::new(mailbox),
            });
        }
        let problem = match pid {
            _ if offers.is_empty() => return Err(KernelError::NoConsole),
            Some(pid) => format!("No R console with the process id {pid} is on offer."),
            None => "Several R consoles are on offer.".to_owned(),
        };
        let line = |it: &OfferedConsole| format!("{}  in {}", it.process.pid, it.process.folder);
        Err(KernelError::WhichConsole { problem, offers: offers.iter().map(line).collect() })
    }
}

impl Host for Console {
    fn name(&self) -> &str {
        &self.name
    }

    fn language(&self) -> &Language {
        &Language::R
    }

    fn is_attached(&self) -> bool {
        true
    }

    fn connect(&self) -> BoxFuture<'_, Result<Link, StartFailure>> {
        Box::pin(async { Ok(Link::Mailbox(self.mailbox.clone())) })
    }

    fn exit_reason(&self) -> BoxFuture<'_, Option<ExitReason>> {
        Box::pin(async {
            match os::is_alive(self.pid) {
                true => (!self.mailbox.exists()).then_some(ExitReason::WithdrawnByUser),
                false => Some(ExitReason::ProcessExited(None)),
            }
        })
    }

    fn interrupt(&self) -> BoxFuture<'_, bool> {
        Box::pin(async { os::interrupt(self.pid).is_ok() })
    }

    fn shared_folder(&self) -> Option<&Path> {
        Some(&self.mailbox)
    }

    fn log_file(&self) -> Option<PathBuf> {
        Some(self.mailbox.join("output"))
    }
}

fn offered_consoles() -> Result<Vec<OfferedConsole>, KernelError> {
    let top = offers_folder()?;
    if top.symlink_metadata().is_err() {
        return Ok(Vec::new());
    }
    require_private(&top)?;
    let read = |folder: &Path| {
        serde_json::from_slice::<RProcess>(&fs::read(folder.join("process.json")).ok()?).ok()
    };
    let mut offers = Vec::new();
    for folder in top.read_dir()?.flatten().map(|entry| entry.path()) {
        // Another machine may share this home folder.
        let process = read(&folder).filter(|it| it.is_on_this_machine() && os::is_private(&folder));
        match process {
            Some(process) if os::is_alive(process.pid) => {
                offers.push(OfferedConsole { process, folder });
            }
            // A console that was killed could not remove its offer.
            Some(_) => drop(fs::remove_dir_all(folder)),
            None => {}
        }
    }
    offers.sort_by_key(|offer| offer.process.pid);
    Ok(offers)
}

/// Makes the folder in which consoles offer themselves, and returns it.
pub(in crate::kernel) fn prepare_mailboxes() -> Result<PathBuf, KernelError> {
    let top = offers_folder()?;
    if top.symlink_metadata().is_err() {
        os::create_private_folder(&top)?;
    }
    require_private(&top).map(|()| top)
}

fn offers_folder() -> io::Result<PathBuf> {
    let home = std::env::home_dir().filter(|home| home.is_absolute());
    Ok(home.ok_or(io::Error::other("this user has no home folder"))?.join(".rmd-editor-consoles"))
}

fn require_private(folder: &Path) -> Result<(), KernelError> {
    os::is_private(folder).then_some(()).ok_or_else(|| KernelError::NotPrivate(folder.to_owned()))
}
