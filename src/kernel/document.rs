//! One document's kernels, and the queue of calls that want them.
//!
//! Restarting, interrupting and shutting down never wait in that queue: each takes effect before
//! its first `await`.

use std::sync::{Arc, Mutex, Weak};

use serde_json::{Map, Value};

use super::error::KernelError;
use super::freshness::History;
use super::host::StartedKernel;
use super::instance::Kernel;
use super::language::Language;
use super::launch::{LaunchContext, choose_spec};
use super::outcome::ExitReason;
use super::plan::{ExecutionPlan, Routing, Step};
use super::queue::Queue;
use super::route::{self, KernelKey};
use super::tasks::off_thread;
use crate::process::Scratch;
use crate::store::lock;

#[derive(Debug, Default)]
pub(crate) struct DocumentKernels {
    /// A run needs a turn here for each step.
    pub(super) steps: Queue,
    /// A batch keeps its turn here to its end, so that another's restart cannot cut into it.
    pub(super) batches: Queue,
    /// It outlasts a kernel that crashes or is evicted, but not one that the caller ends.
    pub(super) history: Mutex<History>,
    /// The params that a run has given. They hold until others are given, or until a shutdown.
    pub(super) params: Mutex<Map<String, Value>>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    own: Vec<OwnKernel>,
    /// While there is one, it runs every step and we have no kernels of our own.
    attached: Option<Arc<Kernel>>,
    /// The R kernel that ran all the steps while the document had R. If the R is edited out, the
    /// caller must be told that the objects have stayed behind in it.
    last_knitr_kernel: Weak<Kernel>,
    shutdown_count: u64,
}

#[derive(Clone, Debug)]
struct OwnKernel {
    key: KernelKey,
    /// What it was started from.
    context: Arc<LaunchContext>,
    kernel: Arc<Kernel>,
}

/// One kernel as `get_kernel_state` shows it.
#[derive(Debug)]
pub(crate) struct KernelStatus {
    pub name: String,
    pub is_attached: bool,
    pub is_busy: bool,
    pub exit_reason: Option<ExitReason>,
}

/// What [`DocumentKernels::shut_down`] found.
#[derive(Debug)]
pub(crate) enum Shutdown {
    NoKernel,
    Ended,
    /// From the session of this name.
    Detached(String),
}

#[derive(Debug)]
pub(crate) struct Attachment {
    pub name: String,
    pub has_ended_own_kernels: bool,
}

/// The kernel for a step.
pub(super) struct ChosenKernel {
    pub kernel: Arc<Kernel>,
    pub predecessor: Option<Predecessor>,
    /// Why knitr is running the step instead of its language's own kernel, if it is.
    pub fallback_cause: Option<KernelError>,
}

/// What became of the kernel that a new one replaces.
pub(super) enum Predecessor {
    Died(ExitReason),
    /// The project has changed in this way, so a render would start the interpreter differently.
    Outdated(String),
}

impl DocumentKernels {
    fn kernels(&self) -> Vec<Arc<Kernel>> {
        let state = lock(&self.state);
        state.own.iter().map(|own| &own.kernel).chain(&state.attached).cloned().collect()
    }

    pub async fn status(&self) -> Vec<KernelStatus> {
        let mut all = Vec::new();
        for kernel in self.kernels() {
            all.push(KernelStatus {
                name: kernel.name().to_owned(),
                is_attached: kernel.host.is_attached(),
                is_busy: kernel.is_busy(),
                exit_reason: kernel.host.exit_reason().await,
            });
        }
        all
    }

    pub fn default_language(&self, plan: &ExecutionPlan) -> Language {
        let attached = lock(&self.state).attached.clone();
        route::default_language(plan, attached.as_ref().map(|kernel| kernel.host.language()))
    }

    /// Returns whether any code was running.
    pub async fn interrupt(&self) -> Result<bool, KernelError> {
        let mut was_running = self.steps.stop_first();
        for kernel in self.kernels() {
            was_running |= kernel.interrupt_abandoned_code();
        }
        if was_running {
            return Ok(true);
        }
        let exit_reasons: Option<Vec<_>> =
            self.status().await.into_iter().map(|status| status.exit_reason).collect();
        match exit_reasons {
            Some(mut all_dead) => {
                Err(all_dead.pop().map_or(KernelError::NotStarted, KernelError::Dead))
            }
            None => Ok(false),
        }
    }

    pub async fn restart(&self) -> Result<(), KernelError> {
        let (ending, fresh) = {
            let mut state = lock(&self.state);
            state.require_own()?;
            let copy = |old: &OwnKernel| {
                Ok(OwnKernel { kernel: Kernel::new(old.kernel.host.fresh_copy()?), ..old.clone() })
            };
            let fresh = state.own.iter().map(copy).collect::<Result<Vec<_>, KernelError>>()?;
            let ending = state.release_all(ExitReason::Restarted);
            state.own.clone_from(&fresh);
            lock(&self.history).clear();
            (ending, fresh)
        };
        if fresh.is_empty() {
            return Err(KernelError::NotStarted);
        }
        ending.await;
        for OwnKernel { kernel, .. } in fresh {
            if let Err(mut error) = kernel.start().await {
                self.forget(&kernel);
                if let KernelError::FailedToStart { is_restart, .. } = &mut error {
                    *is_restart = true;
                }
                return Err(error);
            }
        }
        Ok(())
    }

    /// Ends our kernels so that a batch starts in new ones.
    pub(super) async fn end_for_restart(&self) -> Result<(), KernelError> {
        let ending = {
            let mut state = lock(&self.state);
            state.require_own()?;
            lock(&self.history).clear();
            state.release_all(ExitReason::Restarted)
        };
        ending.await;
        Ok(())
    }

    /// Ends our kernels, or detaches the user's. The calls that are waiting fail. The future waits
    /// for the processes to be gone.
    pub fn shut_down(&self) -> impl Future<Output = Shutdown> + Send + use<> {
        let mut state = lock(&self.state);
        state.shutdown_count += 1;
        lock(&self.history).clear();
        lock(&self.params).clear();
        let found = match &state.attached {
            Some(kernel) => {
                self.steps.stop_first();
                Shutdown::Detached(kernel.name().to_owned())
            }
            None if state.own.is_empty() => Shutdown::NoKernel,
            None => Shutdown::Ended,
        };
        let ending = state.release_all(ExitReason::ShutDown);
        async {
            ending.await;
            found
        }
    }

    /// Waits for a turn, and then puts the user's session in the place of all other kernels.
    /// `target` is a console's process id or a connection file.
    pub async fn attach(
        &self,
        target: Option<&str>,
        scratch: &Scratch,
    ) -> Result<Attachment, KernelError> {
        let ticket = self.steps.join(None);
        ticket.turn().await;
        let kernel = Kernel::attach(target, scratch).await?;
        let mut state = lock(&self.state);
        let attachment = Attachment {
            name: kernel.name().to_owned(),
            has_ended_own_kernels: !state.own.is_empty(),
        };
        drop(state.release_all(ExitReason::Replaced));
        state.attached = Some(kernel);
        lock(&self.history).clear();
        Ok(attachment)
    }

    pub(super) fn shutdown_count(&self) -> u64 {
        lock(&self.state).shutdown_count
    }

    pub(super) fn holds(&self, kernel: &Arc<Kernel>) -> bool {
        self.kernels().iter().any(|other| Arc::ptr_eq(other, kernel))
    }

    pub(super) fn forget(&self, kernel: &Arc<Kernel>) {
        let mut state = lock(&self.state);
        state.own.retain(|other| !Arc::ptr_eq(&other.kernel, kernel));
        state.attached.take_if(|other| Arc::ptr_eq(other, kernel));
    }

    /// Tells the history of the kernels that have died, or have been ended or evicted.
    pub(super) async fn notice_lost_kernels(&self) {
        let mut dead = Vec::new();
        for kernel in self.kernels() {
            dead.extend(kernel.host.exit_reason().await.map(|_| kernel.id));
        }
        let mut alive: Vec<_> = self.kernels().iter().map(|kernel| kernel.id).collect();
        alive.retain(|id| !dead.contains(id));
        lock(&self.history).keep_only(&alive);
    }

    pub(super) fn is_attached(&self) -> bool {
        lock(&self.state).attached.is_some()
    }

    pub(super) fn has_calls(&self) -> bool {
        !self.steps.is_empty() || !self.batches.is_empty()
    }

    /// Whether it has a kernel, or a call that is about to start one.
    pub(super) fn is_in_use(&self) -> bool {
        self.has_calls() || !self.kernels().is_empty()
    }

    /// Our own kernels that are neither running code nor awaited by a call.
    pub(super) fn idle_kernels(&self) -> Vec<Arc<Kernel>> {
        let mut kernels = if self.has_calls() { Vec::new() } else { self.kernels() };
        kernels.retain(|kernel| !kernel.host.is_attached() && !kernel.is_busy());
        kernels
    }

    /// Whether every step goes through knitr, whichever kernels are installed.
    pub(super) fn uses_knitr(&self, plan: &ExecutionPlan) -> bool {
        lock(&self.state).attached.as_ref().map_or(plan.uses_knitr(), |kernel| kernel.uses_knitr())
    }

    /// The kernel for a step. A new one has not been started yet.
    pub(super) async fn choose(
        &self,
        plan: &ExecutionPlan,
        step: &Step,
        scratch: &Scratch,
    ) -> Result<ChosenKernel, KernelError> {
        let attached = lock(&self.state).attached.clone();
        if let Some(kernel) = attached {
            if kernel.host.exit_reason().await.is_some() {
                self.forget(&kernel);
                return Err(KernelError::AttachmentLost(kernel.name().to_owned()));
            }
            if !kernel.uses_knitr() && *kernel.host.language() != step.language.lowercased() {
                let (wanted, has) = (step.language.clone(), kernel.host.language().clone());
                return Err(KernelError::OtherLanguage { wanted, has });
            }
            return Ok(ChosenKernel { kernel, predecessor: None, fallback_cause: None });
        }
        let key = KernelKey::of(plan, step);
        let missing = match self.own_kernel(&key, plan, scratch).await {
            Err(error) if error.is_missing_kernel() => error,
            chosen => return chosen,
        };
        if plan.routing == Routing::Julia && key.language == Language::Julia {
            return Err(KernelError::NoKernelForJuliaEngine);
        }
        let Some(key) = key.knitr_fallback(plan, step) else { return Err(missing) };
        match self.own_kernel(&key, plan, scratch).await {
            Err(error) if error.is_missing_kernel() => Err(missing),
            chosen => Ok(ChosenKernel { fallback_cause: Some(missing), ..chosen? }),
        }
    }

    /// The live kernel with this key, or else a new one. This is where a new host is chosen.
    async fn own_kernel(
        &self,
        key: &KernelKey,
        plan: &ExecutionPlan,
        scratch: &Scratch,
    ) -> Result<ChosenKernel, KernelError> {
        let shutdown_count = self.shutdown_count();
        let context = Arc::new(plan.launch_context(&key.language));
        let (old, mut predecessor) = (lock(&self.state).find(key), None);
        if let Some(old) = &old {
            // A header that cannot be read may give the same context once it is mended.
            let change = context.change_since(&old.context).filter(|_| !plan.has_broken_header());
            let exit_reason = old.kernel.host.exit_reason().await;
            predecessor = exit_reason.map(Predecessor::Died).or(change.map(Predecessor::Outdated));
            if predecessor.is_none() {
                let kernel = Arc::clone(&old.kernel);
                return Ok(ChosenKernel { kernel, predecessor, fallback_cause: None });
            }
        }
        let (for_host, scratch) = (LaunchContext::clone(&context), scratch.clone());
        let choosing = off_thread(move || {
            let spec = choose_spec(&for_host)?;
            let (name, language) = (spec.name.clone(), spec.language.clone());
            StartedKernel::new(spec, for_host, &scratch)
                .map_err(|error| KernelError::failed_start(&name, &language, &error.to_string()))
        });
        let host = choosing.await?;
        // The old kernel goes only now, so that its objects outlast a project that is half set up.
        if let Some(old) = old {
            self.forget(&old.kernel);
            drop(old.kernel.release(ExitReason::Replaced));
        }
        let mut state = lock(&self.state);
        if state.shutdown_count != shutdown_count {
            return Err(KernelError::ShutDown);
        }
        // A restart may have put a kernel there meanwhile.
        let OwnKernel { kernel, .. } = state.find(key).unwrap_or_else(|| {
            let own = OwnKernel { key: key.clone(), context, kernel: Kernel::new(Box::new(host)) };
            state.own.push(own.clone());
            own
        });
        Ok(ChosenKernel { kernel, predecessor, fallback_cause: None })
    }

    /// Ends the kernels that an edit has made obsolete, now that `kernel` is ready to take over.
    /// Returns what to tell the caller if the document's objects have stayed behind in another.
    pub(super) fn switch_to(&self, plan: &ExecutionPlan, kernel: &Arc<Kernel>) -> Option<String> {
        let mut state = lock(&self.state);
        let obsolete = state.own.extract_if(.., |own| own.key.is_obsolete(plan));
        let obsolete: Vec<_> = obsolete.map(|own| own.kernel).collect();
        obsolete.iter().for_each(|old| drop(old.release(ExitReason::Replaced)));
        let mut left_for_r = None;
        if plan.uses_knitr() {
            state.last_knitr_kernel = Arc::downgrade(kernel);
        } else if !kernel.uses_knitr() {
            let last = std::mem::take(&mut state.last_knitr_kernel).upgrade();
            left_for_r = last.filter(|_| !kernel.host.is_attached());
        }
        let names = obsolete.iter().map(|old| old.name()).collect::<Vec<_>>().join(" and ");
        let (cause, old, fate) = if obsolete.is_empty() {
            ("The document no longer has R", left_for_r.as_ref()?.name(), "is now only for R code")
        } else if plan.uses_knitr() && obsolete.iter().any(|old| !old.uses_knitr()) {
            ("The document now has R", names.as_str(), "was shut down")
        } else {
            ("The header's `jupyter:` has changed", names.as_str(), "was shut down")
        };
        Some(format!(
            "{cause}, so this runs in another kernel ({}), without the objects of the earlier one ({old}), which {fate}.",
            kernel.name()
        ))
    }
}

impl State {
    fn find(&self, key: &KernelKey) -> Option<OwnKernel> {
        self.own.iter().find(|own| own.key == *key).cloned()
    }

    fn require_own(&self) -> Result<(), KernelError> {
        match &self.attached {
            Some(attached) => Err(KernelError::Attached(attached.name().to_owned())),
            None => Ok(()),
        }
    }

    /// Takes effect at once. The future waits for the processes to be gone.
    fn release_all(&mut self, reason: ExitReason) -> impl Future<Output = ()> + Send + use<> {
        let kernels = self.own.drain(..).map(|own| own.kernel).chain(self.attached.take());
        let endings: Vec<_> = kernels.map(|kernel| kernel.release(reason.clone())).collect();
        async {
            for ending in endings {
                ending.await;
            }
        }
    }
}
