//! Follows one step until it ends, is stopped, or its kernel dies.
//!
//! An interrupt is only sent while our own code is running: an earlier one would be lost, or would
//! hit the code of the kernel's owner. A step counts as interrupted only if the kernel confirms it.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::error::KernelError;
use super::events::EventSender;
use super::host::{Host, exit_of};
use super::outcome::Outcome;
use super::tasks::BoxFuture;

/// How long interrupted code has to stop.
const GRACE: Duration = Duration::from_secs(5);
/// An interrupt can be swallowed, so it is repeated. This leaves the code time to clear up.
const REPEAT: Duration = Duration::from_secs(1);
/// The first interrupt waits this long, in case the message that the step has ended is on its way.
const MESSAGE_DELAY: Duration = Duration::from_millis(20);

/// The least time that a kernel has to report on a step that has ended.
const REPORT_LIMIT: Duration = Duration::from_secs(30);

/// The request that an engine has sent to its kernel, and that is not over yet.
pub(super) trait PendingRequest: Send {
    /// Passes on what the kernel says within one `TICK`. Returns whether the request is over.
    fn advance<'a>(
        &'a mut self,
        events: &'a EventSender,
    ) -> BoxFuture<'a, Result<bool, KernelError>>;

    /// Whether the kernel is running it now.
    fn is_running(&self) -> bool;

    /// Does all that can stop it short of an interrupt. Returns true if it was taken back before
    /// the kernel saw it.
    fn withdraw(&mut self) -> Result<bool, KernelError> {
        Ok(false)
    }

    /// Called after each interrupt, to send any Jupyter messages that go with it.
    fn after_interrupt(&mut self, interrupt: Interrupt) -> BoxFuture<'_, Result<(), KernelError>>;
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Interrupt {
    /// The host could not deliver it, so it must go as a message.
    pub needs_message: bool,
    pub is_repeat: bool,
}

#[derive(Debug)]
pub(super) struct StepRunner<'a> {
    host: &'a dyn Host,
    timeout: Duration,
    stop: &'a CancellationToken,
    pub events: &'a EventSender,
    began: Instant,
    /// When we first wanted the step to stop.
    stopping_since: Option<Instant>,
    interrupted_at: Option<Instant>,
}

impl<'a> StepRunner<'a> {
    /// The step's time runs from now.
    pub fn new(
        host: &'a dyn Host,
        timeout: Duration,
        stop: &'a CancellationToken,
        events: &'a EventSender,
    ) -> Self {
        let began = Instant::now();
        Self { host, timeout, stop, events, began, stopping_since: None, interrupted_at: None }
    }

    /// For asking the kernel what the step did. Stopping the step must not stop that too, since a
    /// kernel that has not answered must be restarted.
    pub fn for_report(&self) -> Self {
        static NEVER: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
        Self::new(self.host, self.timeout.max(REPORT_LIMIT), &NEVER, self.events)
    }

    /// Waits for the kernel to be free, but not for so long that the step would start late.
    pub async fn wait_for_kernel<T>(
        &self,
        free: impl Future<Output = Result<T, KernelError>>,
    ) -> Result<T, KernelError> {
        tokio::select! {
            biased;
            () = self.stop.cancelled() => Err(KernelError::StoppedWaiting),
            result = free => result,
            reason = exit_of(self.host) => Err(KernelError::Died(reason)),
            () = tokio::time::sleep(self.timeout.max(REPEAT)) => Err(self.never_started()),
        }
    }

    /// Returns once the request is over.
    pub async fn follow(&mut self, request: &mut dyn PendingRequest) -> Result<(), KernelError> {
        let host = self.host;
        let following = async {
            while !request.advance(self.events).await? {
                if self.stop.is_cancelled() || self.began.elapsed() >= self.timeout {
                    self.press_to_stop(request).await?;
                }
                // A flood of output must not hold up other calls.
                tokio::task::yield_now().await;
            }
            Ok(())
        };
        tokio::select! {
            biased;
            followed = following => followed,
            reason = exit_of(host) => Err(KernelError::Died(reason)),
        }
    }

    async fn press_to_stop(&mut self, request: &mut dyn PendingRequest) -> Result<(), KernelError> {
        if request.withdraw()? {
            return Err(self.never_started());
        }
        let waited = self.stopping_since.get_or_insert_with(Instant::now).elapsed();
        if waited > GRACE {
            let (timeout, is_attached) = (self.exceeded_timeout(), self.host.is_attached());
            return Err(KernelError::StillBusy { timeout, is_attached });
        }
        let is_due = self.interrupted_at.is_none_or(|at| at.elapsed() >= REPEAT);
        if is_due && waited >= MESSAGE_DELAY && request.is_running() {
            let is_repeat = self.interrupted_at.replace(Instant::now()).is_some();
            interrupt(self.host, request, is_repeat).await?;
        }
        Ok(())
    }

    pub fn has_sent_interrupt(&self) -> bool {
        self.interrupted_at.is_some()
    }

    /// The error for a step that the kernel says was interrupted. If we did not ask for that, the
    /// user pressed Ctrl-C in their own session.
    pub fn interrupted(&self) -> KernelError {
        self.exceeded_timeout().map_or(KernelError::Interrupted, KernelError::TimedOut)
    }

    /// The result of a step that the kernel says has ended by itself.
    ///
    /// After an interrupt that is no success: `system()` returns as if all were well when the
    /// interrupt has killed its command.
    pub fn ended(&self, outcome: Outcome) -> Result<Outcome, KernelError> {
        let error = match outcome {
            outcome if !self.has_sent_interrupt() => return Ok(outcome),
            Outcome::Failed(error) => Some(error.message),
            _ => None,
        };
        Err(KernelError::OutlastedInterrupt { timeout: self.exceeded_timeout(), error })
    }

    fn exceeded_timeout(&self) -> Option<Duration> {
        (self.stopping_since.is_some() && !self.stop.is_cancelled()).then_some(self.timeout)
    }

    fn never_started(&self) -> KernelError {
        match self.stop.is_cancelled() {
            true => KernelError::StoppedWaiting,
            false => KernelError::Occupied { is_attached: self.host.is_attached() },
        }
    }
}

/// Follows a request that has outlasted its call, and discards its output. It is interrupted each
/// time that `wants_interrupt` is set.
pub(super) async fn follow_abandoned(
    host: &dyn Host,
    request: &mut dyn PendingRequest,
    wants_interrupt: &AtomicBool,
) -> Result<(), KernelError> {
    let events = EventSender::discarding();
    while !request.advance(&events).await? {
        if request.is_running() && wants_interrupt.swap(false, Ordering::Relaxed) {
            interrupt(host, request, true).await?;
        }
        tokio::task::yield_now().await;
    }
    Ok(())
}

async fn interrupt(
    host: &dyn Host,
    request: &mut dyn PendingRequest,
    is_repeat: bool,
) -> Result<(), KernelError> {
    let needs_message = !host.interrupt().await;
    request.after_interrupt(Interrupt { needs_message, is_repeat }).await
}
