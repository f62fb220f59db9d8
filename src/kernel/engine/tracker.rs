//! Has the Python program in `tracker/` restore the kernel before a step, and report on it after.

use serde::Serialize;
use serde_json::json;

use crate::kernel::error::KernelError;
use crate::kernel::events::{EventSender, Output};
use crate::kernel::host::TICK;
use crate::kernel::jupyter::{Client, Shown};
use crate::kernel::step_runner::{Interrupt, PendingRequest, StepRunner};
use crate::kernel::tasks::BoxFuture;
use crate::kernel::tracking::{Tracked, Tracking};

const ANSWER_TYPE: &str = "application/vnd.rmd-editor.tracked+json";
/// Each comes after those that it imports.
const MODULES: [(&str, &str); 15] = [
    ("origins", include_str!("tracker/origins.py")),
    ("mentions", include_str!("tracker/mentions.py")),
    ("states", include_str!("tracker/states.py")),
    ("classes", include_str!("tracker/classes.py")),
    ("survey", include_str!("tracker/survey.py")),
    ("changes", include_str!("tracker/changes.py")),
    ("settings", include_str!("tracker/settings.py")),
    ("libraries", include_str!("tracker/libraries.py")),
    ("files", include_str!("tracker/files.py")),
    ("hooks", include_str!("tracker/hooks.py")),
    ("namespace", include_str!("tracker/namespace.py")),
    ("records", include_str!("tracker/records.py")),
    ("reach", include_str!("tracker/reach.py")),
    ("step", include_str!("tracker/step.py")),
    ("session", include_str!("tracker/session.py")),
];

/// A method of `Session` in `session.py`, and its arguments.
#[derive(Debug, Serialize)]
#[serde(tag = "call", content = "with", rename_all = "snake_case")]
pub(super) enum Call<'a> {
    Begin { tracking: &'a Tracking, code: &'a str },
    End { has_failed: bool },
}

#[derive(Debug, Default)]
pub(super) struct Tracker {
    is_loaded: bool,
    /// The answer to the latest call.
    pub answer: Option<Tracked>,
}

impl Tracker {
    /// A kernel that cannot run the program, as one that is not ipykernel, gives no answer.
    pub async fn call(
        &mut self,
        call: &Call<'_>,
        client: &mut Client,
        runner: &mut StepRunner<'_>,
    ) -> Result<(), KernelError> {
        // This relies on JSON's strings and arrays being Python's too.
        let (program, call) = (json!(include_str!("tracker/__init__.py")), json!(call).to_string());
        let load = match self.is_loaded {
            true => String::new(),
            false => format!(
                "(lambda names: __import__('builtins').exec({program}, names) or names['load']({}))({{}})\n",
                json!(MODULES)
            ),
        };
        let code = format!(
            "{load}__import__('IPython').get_ipython().rmd_editor_session.call({})",
            json!(call)
        );
        self.answer = None;
        client.execute(&code, Shown::Nothing).await?;
        runner.follow(&mut PendingCall { tracker: self, client }).await?;
        if !self.is_loaded {
            tracing::warn!(ending = ?client.take_ending(), "could not track Python's state");
        }
        Ok(())
    }
}

struct PendingCall<'a> {
    tracker: &'a mut Tracker,
    client: &'a mut Client,
}

impl PendingRequest for PendingCall<'_> {
    /// What is printed meanwhile is dropped: it comes from old values as they are freed.
    fn advance<'a>(&'a mut self, _: &'a EventSender) -> BoxFuture<'a, Result<bool, KernelError>> {
        Box::pin(async {
            for output in self.client.receive(TICK).await? {
                if let Output::Display(bundle) = output
                    && let Some(text) = bundle[ANSWER_TYPE].as_str()
                {
                    self.tracker.is_loaded = true;
                    self.tracker.answer = serde_json::from_str(text).unwrap_or_default();
                }
            }
            Ok(self.client.is_done())
        })
    }

    fn is_running(&self) -> bool {
        self.client.is_running()
    }

    fn after_interrupt(&mut self, interrupt: Interrupt) -> BoxFuture<'_, Result<(), KernelError>> {
        self.client.after_interrupt(interrupt)
    }
}
