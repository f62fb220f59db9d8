//! Runs a step as plain code in its language's Jupyter kernel, as Quarto's Jupyter engine does.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::growing_file::GrowingFile;
use super::python::Helper;
use crate::kernel::error::KernelError;
use crate::kernel::events::EventSender;
use crate::kernel::host::{Host, TICK};
use crate::kernel::jupyter::{Client, Ending, Shown};
use crate::kernel::language::Language;
use crate::kernel::options::StepRequest;
use crate::kernel::outcome::{CodeError, Outcome};
use crate::kernel::step_runner::{Interrupt, PendingRequest, StepRunner};
use crate::kernel::tasks::BoxFuture;
use crate::project::Variables;

const NO_RETICULATE: &str = "\n(This ran in a Jupyter kernel, which lacks reticulate's `r`. \
    A document with an R chunk, even an empty one, runs through knitr and has it.)";

#[derive(Debug)]
pub(in crate::kernel) struct PlainEngine {
    pub(super) client: Client,
    is_python: bool,
    log: Option<GrowingFile>,
    given: Option<Arc<GivenParams>>,
    /// As we last saw them. None in the user's kernel, whose variables we leave alone.
    figure_variables: Option<Variables>,
}

/// The params of the latest batch. They hold until the `parameters` chunk is edited.
#[derive(Debug)]
struct GivenParams {
    values: Map<String, Value>,
    chunk_code: String,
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
            given: None,
            figure_variables,
        })
    }

    pub(super) async fn run_step(
        &mut self,
        request: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Outcome, KernelError> {
        if let Some(log) = &mut self.log {
            log.clear().await?;
        }
        let error = self.run_with_params(request, runner).await;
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

    /// Quarto assigns the params straight after the chunk tagged `parameters`.
    async fn run_with_params(
        &mut self,
        request: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Option<CodeError>, KernelError> {
        if request.resets_params
            && let Some(error) = self.reset_params(request, runner).await?
        {
            return Ok(Some(error));
        }
        let error = self.run_code(request, runner).await?;
        let is_parameters_chunk =
            request.plan.parameters_chunk().is_some_and(|it| std::ptr::eq(it, request.step));
        let given = self.given.clone().filter(|_| is_parameters_chunk);
        match given.filter(|given| given.chunk_code == request.step.text()) {
            Some(given) => Ok(self.assign(&given, runner).await?.or(error)),
            None => Ok(error),
        }
    }

    async fn reset_params(
        &mut self,
        StepRequest { plan, step, options, .. }: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Option<CodeError>, KernelError> {
        self.given = None;
        let values = options.batch.as_ref().map(|batch| &batch.params).filter(|it| !it.is_empty());
        let Some((values, chunk)) = values.zip(plan.parameters_chunk()) else { return Ok(None) };
        let given = Arc::new(GivenParams { values: values.clone(), chunk_code: chunk.text() });
        let names = values.keys().map(String::as_str).collect();
        let check = Helper::CheckParams { code: &given.chunk_code, names };
        if let Some(error) = self.execute(&check.code(), Shown::Nothing, runner).await? {
            let chunk = chunk.chunk_number();
            return Ok(Some(CodeError { chunk, ..params_error(error) }));
        }
        self.given = Some(Arc::clone(&given));
        // A batch that starts further down will not come to the chunk.
        if plan.is_above(chunk, step) { self.assign(&given, runner).await } else { Ok(None) }
    }

    async fn assign(
        &mut self,
        given: &GivenParams,
        runner: &mut StepRunner<'_>,
    ) -> Result<Option<CodeError>, KernelError> {
        let code = Helper::SetParams { params: &given.values }.code();
        Ok(self.execute(&code, Shown::Nothing, runner).await?.map(params_error))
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
