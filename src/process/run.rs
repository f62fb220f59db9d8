//! Running a program to its end. However that comes, none of its descendants is left running.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use super::{Capped, Group};

/// How long to go on reading once the tree is killed, should something else hold a pipe open.
const DRAIN: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub time: Duration,
    /// For each stream.
    pub output_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    Cancelled,
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
    }
}

/// Runs a [`super::command`], showing `watch` its standard error as it comes.
pub(crate) async fn run(
    command: &mut Command,
    limits: Limits,
    cancel: &CancellationToken,
    watch: impl FnMut(&[u8]),
) -> io::Result<Finished> {
    let (group, mut child) = Group::spawn(command)?;
    let [mut stdout, mut stderr] = [limits.output_bytes; 2].map(Capped::new);
    let (out, err) = (child.stdout.take(), child.stderr.take());
    let drained = CancellationToken::new();
    let reading = async {
        tokio::join!(read(out, &mut stdout, |_| ()), read(err, &mut stderr, watch));
        drained.cancel();
    };
    let waiting = async {
        let ending = tokio::select! {
            biased;
            status = child.wait() => Ending::Exited(status?),
            () = cancel.cancelled() => Ending::Cancelled,
            () = tokio::time::sleep(limits.time) => Ending::TimedOut(limits.time),
        };
        // Finding and killing the descendants blocks.
        tokio::task::spawn_blocking(move || drop(group)).await?;
        let _ = tokio::time::timeout(DRAIN, drained.cancelled()).await;
        io::Result::Ok(ending)
    };
    let ending = tokio::select! {
        ending = waiting => ending?,
        never = async { reading.await; std::future::pending().await } => never,
    };
    Ok(Finished { ending, stdout: stdout.text(), stderr: stderr.text() })
}

async fn read(
    pipe: Option<impl AsyncRead + Unpin>,
    kept: &mut Capped,
    mut watch: impl FnMut(&[u8]),
) {
    let (Some(mut pipe), mut block) = (pipe, vec![0; 16 << 10]) else { return };
    while let Ok(count @ 1..) = pipe.read(&mut block).await {
        kept.push(&block[..count]);
        watch(&block[..count]);
    }
}
