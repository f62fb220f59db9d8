//! Progress for a render, which also comes while one chunk runs long or the render waits its turn.

use std::sync::Mutex;
use std::time::Duration;

use crate::process::Limits;
use crate::render::{Job, Listener, RenderStep};
use crate::store::lock;
use crate::tools::{Call, Progress};

/// Clients give up on a call that stays silent.
const HEARTBEAT: Duration = Duration::from_secs(2);

pub(super) struct Reporter<'a> {
    call: &'a Call,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    step: Option<RenderStep>,
    /// MCP demands that progress increases, so each repeat counts as one more thing done and to do.
    repeats: usize,
}

impl<'a> Reporter<'a> {
    pub fn new(call: &'a Call) -> Self {
        Self { call, state: Mutex::default() }
    }

    /// A job that reports its steps here, and is cancelled with the call.
    pub fn job(&self, limits: Limits) -> Job<'_> {
        let call = self.call;
        Job { scratch: &call.workspace().scratch, limits, cancel: &call.cancel, listener: self }
    }

    /// Repeats the latest report until `work` ends.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::select! {
            // The work is polled first, so that it joins its queue at once.
            biased;
            result = work => result,
            never = self.beat() => match never {},
        }
    }

    async fn beat(&self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let mut state = lock(&self.state);
            state.repeats += 1;
            self.report(&state);
        }
    }

    fn report(&self, State { step, repeats }: &State) {
        self.call.report(match step {
            Some(step) => Progress {
                done: step.done + 1 + repeats,
                total: Some(step.total.saturating_add(1 + repeats)),
                message: step.name.clone(),
            },
            None => Progress {
                done: *repeats,
                total: None,
                message: "Waiting for the renderer".to_owned(),
            },
        });
    }
}

impl Listener for Reporter<'_> {
    fn hear(&self, step: RenderStep) {
        let mut state = lock(&self.state);
        state.step = Some(step);
        self.report(&state);
    }
}
