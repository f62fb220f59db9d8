//! Progress that keeps coming while one step runs long, since clients give up on a silent call.

use std::convert::Infallible;
use std::sync::Mutex;
use std::time::Duration;

use super::call::{Call, Progress};
use crate::store::lock;

const REPEAT_EVERY: Duration = Duration::from_secs(2);

/// Reports each step of a call as it starts, and repeats the latest report every few seconds.
pub(super) struct Heartbeat<'a> {
    call: &'a Call,
    state: Mutex<HeartbeatState>,
}

#[derive(Default)]
struct HeartbeatState {
    steps_reached: usize,
    step_count: Option<usize>,
    message: String,
    /// MCP requires progress to grow, so each repeat adds one to both the count and the total.
    repeats: usize,
}

impl<'a> Heartbeat<'a> {
    /// `waiting_message` is what is repeated until the first step starts.
    pub fn new(call: &'a Call, waiting_message: &str) -> Self {
        let state = HeartbeatState { message: waiting_message.to_owned(), ..Default::default() };
        Self { call, state: Mutex::new(state) }
    }

    /// Reports the start of a step, which counts from 1.
    pub fn reach(&self, steps_reached: usize, step_count: Option<usize>, message: String) {
        let mut state = lock(&self.state);
        *state = HeartbeatState { steps_reached, step_count, message, repeats: state.repeats };
        self.report(&state);
    }

    /// Repeats the latest report until `work` ends.
    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        tokio::select! {
            // The work is polled first, so that it joins its queue at once.
            biased;
            result = work => result,
            never = self.repeat() => match never {},
        }
    }

    async fn repeat(&self) -> Infallible {
        loop {
            tokio::time::sleep(REPEAT_EVERY).await;
            let mut state = lock(&self.state);
            state.repeats += 1;
            self.report(&state);
        }
    }

    fn report(&self, state: &HeartbeatState) {
        self.call.report(Progress {
            done: state.steps_reached + state.repeats,
            total: state.step_count.map(|count| count.saturating_add(state.repeats)),
            message: state.message.clone(),
        });
    }
}
