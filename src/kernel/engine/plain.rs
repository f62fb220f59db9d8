//! Runs a step as plain code in its language's Jupyter kernel, as Quarto's Jupyter engine does.

use super::growing_file::GrowingFile;
use super::python::Helper;
use super::tracker::{Call, Tracker};
use crate::kernel::error::KernelError;
use crate::kernel::events::EventSender;
use crate::kernel::host::{Host, TICK};
use crate::kernel::jupyter::{Client, Ending, Shown};
use crate::kernel::language::Language;
use crate::kernel::options::StepRequest;
use crate::kernel::outcome::{CodeError, Outcome};
use crate::kernel::step_runner::{Interrupt, PendingRequest, StepRunner};
use crate::kernel::tasks::BoxFuture;
use crate::kernel::tracking::Tracked;
use crate::project::Variables;

const NO_RETICULATE: &str = "\n(This ran in a Jupyter kernel, which lacks reticulate's `r`. \
    A document with an R chunk, even an empty one, runs through knitr and has it.)";

#[derive(Debug)]
pub(in crate::kernel) struct PlainEngine {
    pub(super) client: Client,
    is_python: bool,
    log: Option<GrowingFile>,
    tracker: Tracker,
    /// As we last saw them. None in the user's kernel, whose variables we leave alone.
    figure_variables: Option<Variables>,
}

impl PlainEngine {
    pub(super) async fn start(host: &dyn Host, mut client: Client) -> Result<Self, KernelError> {
        let (is_python, log) = (*host.language() == Language::Python, host.log_file());
        if is_python {
            let log = log.as_ref().map(|path| path.to_string_lossy().into_owned());
            let set_up = Helper::SetUp { is_attached: host.is_attached(), log };
            client.execute(&set_up.code(), Shown::Nothing).await?;
            client.discard_until_done().await?;
            // A Python kernel that is not ipykernel cannot run the helpers, but can run chunks.
            if let Ending::Failed(error) = client.take_ending() {
                tracing::warn!(kernel = host.name(), error.message, "could not set up IPython");
            }
        }
        let figure_variables = (!host.is_attached()).then(Variables::new);
        Ok(Self {
            client,
            is_python,
            log: log.map(GrowingFile::new),
            tracker: Tracker::default(),
            figure_variables,
        })
    }

    pub(super) fn take_tracked(&mut self) -> Option<Tracked> {
        self.tracker.answer.take()
    }

    pub(super) async fn run_step(
        &mut self,
        request: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Outcome, KernelError> {
        if let Some(log) = &mut self.log {
            log.clear().await?;
        }
        let error = self.run_tracked(request, runner).await;
        // What child processes print, and the last words before a crash, are only in the log.
        if let Some(log) = &mut self.log {
            log.forward_all(runner.events).await?;
        }
        let Some(mut error) = error? else { return Ok(Outcome::Ran) };
        if !error.is_of_document && request.plan.settings.tolerates_errors(request.step) {
            runner.events.lines(error.message).await;
            return Ok(Outcome::Ran);
        }
        if request.plan.settings.is_rmarkdown()
            && error.message == "NameError: name 'r' is not defined"
        {
            error.message += NO_RETICULATE;
        }
        Ok(Outcome::Failed(error))
    }

    async fn run_tracked(
        &mut self,
        request: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Option<CodeError>, KernelError> {
        let Some(tracking) = request.tracking.filter(|_| self.is_python) else {
            return self.run_with_params(request, runner).await;
        };
        let begin = Call::Begin { tracking, code: &request.step.text() };
        self.tracker.call(&begin, &mut self.client, runner).await?;
        if let Some(Tracked::NeedsRestart(_)) = self.tracker.answer {
            return Ok(None);
        }
        let result = match runner.has_sent_interrupt() {
            true => Err(runner.interrupted()),
            false => self.run_with_params(request, runner).await,
        };
        // A kernel that has died or is still busy cannot answer.
        if self.client.is_done() {
            let end = Call::End { has_failed: !matches!(result, Ok(None)) };
            self.tracker.call(&end, &mut self.client, &mut runner.for_report()).await?;
        }
        result
    }

    /// Quarto assigns the params straight after the chunk tagged `parameters`.
    async fn run_with_params(
        &mut self,
        request: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Option<CodeError>, KernelError> {
        let StepRequest { plan, step, params, .. } = request;
        let Some(chunk) = plan.parameters_chunk().filter(|_| self.is_python && !params.is_empty())
        else {
            return self.run_code(request, runner).await;
        };
        if request.resets_params {
            let names = params.keys().map(String::as_str).collect();
            let check = Helper::CheckParams { code: &chunk.text(), names };
            if let Some(error) = self.call_for_params(&check, runner).await? {
                return Ok(Some(CodeError { chunk: chunk.chunk_number(), ..error }));
            }
        }
        // A batch that starts further down will not come to the chunk, unless that is kept current.
        let assign = Helper::SetParams { params };
        if request.resets_params
            && request.tracking.is_none()
            && plan.is_above(chunk, step)
            && let Some(error) = self.call_for_params(&assign, runner).await?
        {
            return Ok(Some(error));
        }
        let error = self.run_code(request, runner).await?;
        match std::ptr::eq(chunk, *step) {
            true => Ok(self.call_for_params(&assign, runner).await?.or(error)),
            false => Ok(error),
        }
    }

    async fn call_for_params(
        &mut self,
        helper: &Helper<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Option<CodeError>, KernelError> {
        Ok(self.execute(&helper.code(), Shown::Nothing, runner).await?.map(params_error))
    }

    async fn run_code(
        &mut self,
        StepRequest { plan, step, .. }: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Option<CodeError>, KernelError> {
        // An edit of the header must reach these variables without costing the kernel its objects.
        let variables = plan.settings.figure_variables();
        let has_changed = self.figure_variables.as_ref().is_some_and(|known| *known != variables);
        let helpers = [
            has_changed.then_some(Helper::SetVariables { variables: &variables }),
            plan.settings.figure_size(step).map(Helper::SizeNextFigures),
        ];
        let is_python = self.is_python;
        for helper in helpers.iter().flatten().filter(|_| is_python) {
            if let Some(error) = self.execute(&helper.code(), Shown::Nothing, runner).await? {
                let warning = format!("Warning: the figure size cannot be set: {}", error.message);
                runner.events.lines(warning).await;
            }
        }
        self.figure_variables = self.figure_variables.take().map(|_| variables);
        // IPython drops blank lines at the top, and counts its lines from there.
        let code = step.text();
        let blank_lines = code.lines().take_while(|line| line.trim().is_empty()).count();
        let hides_warnings = plan.settings.hides_warnings(step);
        let shown = if hides_warnings { Shown::AllButWarnings } else { Shown::All };
        let error = self.execute(&code, shown, runner).await?;
        Ok(error.map(|error| CodeError { line: error.line.map(|it| it + blank_lines), ..error }))
    }

    /// Returns the error that the code raised, if any.
    async fn execute(
        &mut self,
        code: &str,
        shown: Shown,
        runner: &mut StepRunner<'_>,
    ) -> Result<Option<CodeError>, KernelError> {
        self.client.execute(code, shown).await?;
        runner.follow(&mut self.client).await?;
        let outcome = match self.client.take_ending() {
            Ending::Interrupted(_) | Ending::Dropped if runner.has_sent_interrupt() => {
                return Err(runner.interrupted());
            }
            Ending::Completed => Outcome::Ran,
            Ending::Failed(error) | Ending::Interrupted(error) => Outcome::Failed(error),
            Ending::Dropped => return Err(KernelError::Dropped),
        };
        Ok(if let Outcome::Failed(error) = runner.ended(outcome)? { Some(error) } else { None })
    }
}

/// Without its params no later step may run. The helper's own lines and calls are left out.
fn params_error(error: CodeError) -> CodeError {
    CodeError { is_of_document: true, ..CodeError::new(error.message) }
}

impl PendingRequest for Client {
    fn advance<'a>(
        &'a mut self,
        events: &'a EventSender,
    ) -> BoxFuture<'a, Result<bool, KernelError>> {
        Box::pin(async {
            for output in self.receive(TICK).await? {
                events.output(output).await;
            }
            Ok(self.is_done())
        })
    }

    fn is_running(&self) -> bool {
        self.is_executing()
    }

    fn after_interrupt(&mut self, interrupt: Interrupt) -> BoxFuture<'_, Result<(), KernelError>> {
        Box::pin(async move {
            if interrupt.needs_message {
                self.request_interrupt().await?;
            }
            if interrupt.is_repeat {
                self.check_for_lost_request().await?;
            }
            Ok(())
        })
    }
}
