//! A kernel that we start on this machine. It ends, with all its children, when it is released or
//! dropped, or when the server dies.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use tokio::process::Child;

use super::interface::{Host, Link};
use crate::kernel::error::StartFailure;
use crate::kernel::jupyter::{ConnectionFile, ZmqTransport};
use crate::kernel::language::Language;
use crate::kernel::launch::{self, KernelSpec, LaunchContext};
use crate::kernel::outcome::ExitReason;
use crate::kernel::tasks::{BoxFuture, DropOffThread, off_thread};
use crate::os::{self, PrivateFolder};
use crate::process::{Group, Scratch};
use crate::store::lock;

const LOG: &str = "output";

#[derive(Debug)]
pub(in crate::kernel) struct StartedKernel {
    spec: KernelSpec,
    context: LaunchContext,
    scratch: Scratch,
    folder: PathBuf,
    state: Arc<Mutex<State>>,
    /// Dropping these kills the process and then removes its folder, which takes a while.
    _resources: DropOffThread<(Arc<Mutex<State>>, TempDir)>,
}

#[derive(Debug)]
enum State {
    NotSpawned,
    Running(Box<Process>),
    Ended(ExitReason),
}

#[derive(Debug)]
struct Process {
    group: Group,
    child: Child,
    connection: ConnectionFile,
    _socket_folder: Option<PrivateFolder>,
}

impl StartedKernel {
    /// The process is only spawned by the first [`Host::connect`].
    pub fn new(spec: KernelSpec, context: LaunchContext, scratch: &Scratch) -> io::Result<Self> {
        let (folder, state) = (scratch.folder("k")?, Arc::new(Mutex::new(State::NotSpawned)));
        Ok(Self {
            spec,
            context,
            scratch: scratch.clone(),
            folder: folder.path().to_owned(),
            _resources: DropOffThread::new((Arc::clone(&state), folder)),
            state,
        })
    }
}

impl Host for StartedKernel {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn language(&self) -> &Language {
        &self.spec.language
    }

    fn program(&self) -> Option<&str> {
        self.spec.program()
    }

    fn is_attached(&self) -> bool {
        false
    }

    fn connect(&self) -> BoxFuture<'_, Result<Link, StartFailure>> {
        let (spec, context) = (self.spec.clone(), self.context.clone());
        let (state, folder) = (Arc::clone(&self.state), self.folder.clone());
        let spawning = off_thread(move || {
            let mut state = lock(&state);
            let process = match &*state {
                State::NotSpawned => Process::spawn(&spec, &context, &folder)?,
                State::Running(process) => return Ok(process.connection.clone()),
                State::Ended(reason) => return Err(io::Error::other(reason.to_string())),
            };
            let connection = process.connection.clone();
            *state = State::Running(Box::new(process));
            Ok(connection)
        });
        Box::pin(async {
            Ok(Link::Jupyter(Box::new(ZmqTransport::connect(&spawning.await?).await?)))
        })
    }

    fn exit_reason(&self) -> BoxFuture<'_, Option<ExitReason>> {
        let status = match &mut *lock(&self.state) {
            State::NotSpawned => None,
            State::Running(process) => process.child.try_wait().ok().flatten(),
            State::Ended(reason) => return Box::pin(std::future::ready(Some(reason.clone()))),
        };
        let reason = status.map(|status| ExitReason::ProcessExited(Some(status)));
        // The kernel's children must not outlive it.
        drop(reason.clone().map(|reason| self.release(reason)));
        Box::pin(std::future::ready(reason))
    }

    fn interrupt(&self) -> BoxFuture<'_, bool> {
        let is_sent = self.spec.accepts_signals()
            && matches!(&*lock(&self.state), State::Running(it) if it.group.interrupt().is_ok());
        Box::pin(std::future::ready(is_sent))
    }

    fn release(&self, reason: ExitReason) -> BoxFuture<'static, ()> {
        let mut state = lock(&self.state);
        if let State::Ended(_) = *state {
            return Box::pin(async {});
        }
        let process = std::mem::replace(&mut *state, State::Ended(reason));
        Box::pin(off_thread(move || drop(process)))
    }

    fn fresh_copy(&self) -> io::Result<Box<dyn Host>> {
        Ok(Box::new(Self::new(self.spec.clone(), self.context.clone(), &self.scratch)?))
    }

    fn shared_folder(&self) -> Option<&Path> {
        Some(&self.folder)
    }

    fn log_file(&self) -> Option<PathBuf> {
        Some(self.folder.join(LOG))
    }
}

impl Process {
    /// All the kernel's own files go in `folder`.
    fn spawn(spec: &KernelSpec, context: &LaunchContext, folder: &Path) -> io::Result<Self> {
        let is_too_long =
            os::SOCKET_FOLDER_BYTES.is_some_and(|most| folder.as_os_str().len() > most);
        let socket_folder =
            is_too_long.then(|| PrivateFolder::new(Path::new("/tmp"))).transpose()?;
        let connection =
            ConnectionFile::new(socket_folder.as_ref().map_or(folder, PrivateFolder::path))?;
        let file = folder.join("connection.json");
        fs::write(&file, serde_json::to_vec(&connection)?)?;

        let mut command = launch::command(spec, &file, context)?;
        // A killed kernel cannot remove its temporary files, so they go in a folder that we remove.
        let temporary = folder.join("tmp");
        fs::create_dir_all(&temporary)?;
        let log = File::options().create(true).append(true).open(folder.join(LOG))?;
        command.env("TMPDIR", temporary).stdout(log.try_clone()?).stderr(log);
        let (group, child) = Group::spawn(&mut command).map_err(|error| {
            let program = command.as_std().get_program().display();
            io::Error::other(format!("cannot run {program}: {error}"))
        })?;
        Ok(Self { group, child, connection, _socket_folder: socket_folder })
    }
}
