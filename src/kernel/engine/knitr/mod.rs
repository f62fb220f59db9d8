//! Runs a step through knitr, in an R kernel or an R console.
//!
//! This is our half of the exchange; the R files beside it are the other, starting at `serve.R`.
//! It needs no disk in common with R. Where the host has one, R's text comes through the host's
//! log, and R can be told to stop by a file.

mod channel;
mod messages;
mod program;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::{fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use self::channel::{Channel, Incoming};
use self::messages::{Batch, Document, Event, Reply, Request, RequestedCode, Status};
pub(in crate::kernel) use self::program::console_program;
use super::growing_file::GrowingFile;
use crate::kernel::error::{KernelError, StartFailure};
use crate::kernel::events::{EventSender, Output};
use crate::kernel::host::Host;
use crate::kernel::jupyter::{Client, Ending, Shown, random_name};
use crate::kernel::options::StepRequest;
use crate::kernel::outcome::Outcome;
use crate::kernel::plan::{Code, ExecutionPlan};
use crate::kernel::step_runner::{Interrupt, PendingRequest, StepRunner};
use crate::kernel::tasks::{BoxFuture, off_thread_if_large};
use crate::kernel::tracking::Tracked;

#[derive(Debug)]
pub(in crate::kernel) struct KnitrEngine {
    channel: Channel,
    session: String,
    is_attached: bool,
    log: Option<GrowingFile>,
    stop_file: Option<PathBuf>,
    /// The document that we sent last, and the latest plan that it was found to describe.
    sent: Option<(Weak<ExecutionPlan>, Arc<Document>)>,
    stage: Stage,
    tracked: Option<Tracked>,
}

/// How far R has come with the latest request.
#[derive(Debug)]
enum Stage {
    Posted,
    Started,
    Finished(Reply),
}

impl KnitrEngine {
    fn new(host: &dyn Host, channel: Channel) -> io::Result<Self> {
        Ok(Self {
            channel,
            session: random_name()?,
            is_attached: host.is_attached(),
            log: host.log_file().map(GrowingFile::new),
            stop_file: host.shared_folder().map(|folder| folder.join("stop")),
            sent: None,
            stage: Stage::Posted,
            tracked: None,
        })
    }

    /// The user has run our R code in the console already.
    pub(super) fn in_console(host: &dyn Host, mailbox: &Path) -> io::Result<Self> {
        Self::new(host, Channel::to_console(mailbox))
    }

    pub(super) async fn in_kernel(
        host: &dyn Host,
        mut client: Client,
    ) -> Result<Self, StartFailure> {
        client.execute(&program::kernel_program(host.is_attached()), Shown::All).await?;
        let mut channel = Channel::to_kernel(client);
        while channel.client().is_some_and(|client| !client.is_done()) {
            for incoming in channel.receive().await? {
                if let Incoming::Event(Event::Ready(process)) = incoming {
                    host.note_r_process(process);
                }
            }
        }
        match channel.client().map(Client::take_ending) {
            Some(Ending::Completed) => Ok(Self::new(host, channel)?),
            Some(Ending::Failed(error)) => Err(error.message.into()),
            _ => Err("R dropped the code that sets it up".into()),
        }
    }

    /// None in a console.
    pub(super) fn client(&mut self) -> Option<&mut Client> {
        self.channel.client()
    }

    pub(super) fn take_tracked(&mut self) -> Option<Tracked> {
        self.tracked.take()
    }

    pub(super) async fn run_step(
        &mut self,
        request: &StepRequest<'_>,
        runner: &mut StepRunner<'_>,
    ) -> Result<Outcome, KernelError> {
        let followed = match self.post(request).await {
            Ok(()) => runner.follow(self).await,
            Err(error) => Err(error),
        };
        if matches!(self.stage, Stage::Posted) {
            // R may not have read the document that came with the request.
            self.sent = None;
        }
        self.forward_log(runner.events).await?;
        followed?;
        let Stage::Finished(reply) = std::mem::replace(&mut self.stage, Stage::Posted) else {
            return match self.channel.client().map(Client::take_ending) {
                Some(Ending::Failed(error)) => runner.ended(Outcome::Failed(error)),
                _ if runner.has_sent_interrupt() => Err(runner.interrupted()),
                _ => Err(KernelError::Dropped),
            };
        };
        if let Some(value) = reply.value {
            runner.events.lines(value).await;
        }
        runner.ended(match reply.status {
            Status::Ran => Outcome::Ran,
            Status::EndedRun => Outcome::EndedRun,
            Status::Skipped => Outcome::Skipped,
            Status::Failed => Outcome::Failed(reply.error.unwrap_or_default()),
            Status::Interrupted => return Err(runner.interrupted()),
        })
    }

    async fn post(&mut self, request: &StepRequest<'_>) -> Result<(), KernelError> {
        let StepRequest { plan, step, options, params, resets_params, tracking } = *request;
        self.stage = Stage::Posted;
        self.tracked = None;
        if let Some(log) = &mut self.log {
            log.clear().await?;
        }
        if let Some(file) = self.stop_file.as_ref().filter(|file| file.exists()) {
            fs::remove_file(file)?;
        }
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let request = Request {
            session: self.session.clone(),
            path: text(plan.path()),
            document: self.changed_document(plan).await,
            code: match &step.code {
                Code::Chunk { number, .. } => RequestedCode::Chunk { number: *number },
                Code::Inline(code) => RequestedCode::Inline { code: code.clone() },
                Code::Loose(code) => {
                    RequestedCode::Loose { code: code.clone(), language: step.language.to_string() }
                }
            },
            is_forced: options.is_forced,
            is_attached: self.is_attached,
            batch: Some(Batch {
                is_strict: options.batch.as_ref().is_some_and(|batch| batch.is_strict),
                resets_params,
                params: (!params.is_empty()).then(|| json!(params).to_string()),
            }),
            tracking: tracking.cloned(),
            output_file: self.log.as_ref().map(|log| text(&log.path)),
            stop_file: self.stop_file.as_deref().map(text),
        };
        let bytes = if request.document.is_some() { plan.text().len() } else { 0 };
        let request = off_thread_if_large(bytes, move || serde_json::to_string(&request)).await;
        self.channel.post(request.map_err(io::Error::from)?).await
    }

    /// The document, unless R has it already.
    async fn changed_document(&mut self, plan: &Arc<ExecutionPlan>) -> Option<Document> {
        let plan_now = Arc::downgrade(plan);
        if self.sent.as_ref().is_some_and(|(plan_then, _)| plan_then.ptr_eq(&plan_now)) {
            return None;
        }
        let (plan, old) = (Arc::clone(plan), self.sent.take().map(|(_, document)| document));
        let describing = off_thread_if_large(plan.text().len(), move || {
            let new = Document::of(&plan);
            ((old.as_deref() != Some(&new)).then(|| new.clone()), new)
        });
        let (changed, new) = describing.await;
        self.sent = Some((plan_now, Arc::new(new)));
        changed
    }

    async fn forward_log(&mut self, events: &EventSender) -> io::Result<()> {
        match &mut self.log {
            Some(log) => log.forward_all(events).await,
            None => Ok(()),
        }
    }

    async fn take_in(&mut self, event: Event, events: &EventSender) -> Result<(), KernelError> {
        match event {
            Event::Ready(_) => {}
            Event::Started => self.stage = Stage::Started,
            Event::Finished(mut reply) => {
                self.tracked = reply.tracked.take().map(|tracked| *tracked);
                self.stage = Stage::Finished(reply);
            }
            Event::Text { base64 } => {
                let text = BASE64_STANDARD.decode(base64).map_err(io::Error::other);
                events.output(Output::Text(text.map_err(KernelError::Transport)?)).await;
            }
            Event::Figure { path, base64 } => {
                // Figures follow all of their step's text.
                self.forward_log(events).await?;
                let mime_type = mime_guess::from_path(&path).first_raw().map(str::to_owned);
                let figure = match mime_type.zip(base64) {
                    Some((mime_type, base64)) => Output::Figure { mime_type, base64 },
                    None => Output::Lines(format!("[figure: {}]", path.display())),
                };
                events.output(figure).await;
            }
        }
        Ok(())
    }
}

impl PendingRequest for KnitrEngine {
    fn advance<'a>(
        &'a mut self,
        events: &'a EventSender,
    ) -> BoxFuture<'a, Result<bool, KernelError>> {
        Box::pin(async {
            if let Some(log) = &mut self.log {
                log.forward_block(events).await?;
            }
            for incoming in self.channel.receive().await? {
                match incoming {
                    Incoming::Event(event) => self.take_in(event, events).await?,
                    Incoming::Output(output) => events.output(output).await,
                }
            }
            let has_reply = matches!(self.stage, Stage::Finished(_));
            Ok(has_reply || self.channel.client().is_some_and(|client| client.is_done()))
        })
    }

    fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Started)
    }

    fn withdraw(&mut self) -> Result<bool, KernelError> {
        if self.channel.withdraw() {
            return Ok(true);
        }
        // The folder goes when the user withdraws a console, which the host then reports.
        match self.stop_file.as_ref().map(|file| fs::write(file, "")) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(false),
        }
    }

    fn after_interrupt(&mut self, interrupt: Interrupt) -> BoxFuture<'_, Result<(), KernelError>> {
        Box::pin(async move {
            match self.channel.client().filter(|_| interrupt.needs_message) {
                Some(client) => client.request_interrupt().await,
                None => Ok(()),
            }
        })
    }
}
