//! What a tool is, and the untyped face that it shows to adapters.

use std::fmt::Display;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Call, Failure, schema};

/// In seconds. A longer time means the same, and would overflow the clock.
pub(super) const FOR_EVER: f64 = 1e9;

/// The sets of tools that `serve --tools` chooses among.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Group {
    /// Listing, reading, searching and checking
    Read,
    /// Everything that writes a document
    Edit,
    /// Running code in kernels
    Run,
    /// render_document
    Render,
    /// The quarto_* project tools
    Quarto,
}

/// What a tool may do, which becomes its MCP annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It changes nothing.
    Reads,
    /// It changes something, but nothing is lost by it.
    Adds,
    /// It may overwrite or remove something.
    Destroys,
    /// It runs the user's code, which can do anything anywhere.
    RunsCode,
}

/// A request. Its first doc comment is the tool's description.
pub(super) trait Tool: DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    const GROUP: Group;
    const EFFECT: Effect;
    /// Whether it takes `background`. Such a tool has a `timeout` too.
    const MAY_BE_A_JOB: bool = false;
    type Reply: Reply;

    /// All that happens before the first wait may block, and happens in the order in which the
    /// calls on the document arrived.
    fn run(self, call: &Call) -> impl Future<Output = Result<Self::Reply, Failure>> + Send;
}

/// A result. Its text and its JSON must each be complete, since clients show only one of them.
pub(super) trait Reply: Display + Serialize + JsonSchema + Send {
    /// Several clients drop images that come beside structured content.
    const MAY_HAVE_IMAGES: bool = false;

    fn take_images(&mut self) -> Vec<Image> {
        Vec::new()
    }

    /// Whether the call failed in spite of having something to show.
    fn is_error(&self) -> bool {
        false
    }
}

/// A picture in a reply.
#[derive(Clone, Debug)]
pub struct Image {
    /// Such as `image/png`.
    pub mime_type: String,
    /// The bytes in Base64.
    pub base64: String,
}

/// What a call gives back.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// For a model or a person.
    pub text: String,
    /// For a program, if it was asked for.
    pub json: Option<Value>,
    /// Plots.
    pub images: Vec<Image>,
    /// Whether the call failed.
    pub is_error: bool,
}

impl Output {
    pub(super) fn of(mut reply: impl Reply, wants_json: bool) -> Result<Self, Failure> {
        let json = wants_json.then(|| serde_json::to_value(&reply)).transpose()?;
        Ok(Self {
            text: reply.to_string(),
            json,
            images: reply.take_images(),
            is_error: reply.is_error(),
        })
    }

    fn of_new_job(number: u64, wants_json: bool) -> Self {
        let text = format!("job {number}\nwait_for_job gives its reply.");
        Self { text, json: wants_json.then(|| json!({ "job": number })), ..Self::default() }
    }
}

impl From<Failure> for Output {
    fn from(failure: Failure) -> Self {
        Self { text: failure.to_string(), is_error: true, ..Self::default() }
    }
}

type Running = Pin<Box<dyn Future<Output = Result<Output, Failure>> + Send>>;

/// A tool, whatever its types.
#[derive(Debug)]
pub struct ToolSpec {
    /// What clients call it.
    pub name: &'static str,
    /// The set that it belongs to.
    pub group: Group,
    /// What it may do.
    pub effect: Effect,
    /// Whether its replies can hold images.
    pub may_have_images: bool,
    input_schema: fn() -> Map<String, Value>,
    output_schema: fn() -> Map<String, Value>,
    run: fn(Value, Call, bool) -> Running,
}

impl ToolSpec {
    pub(super) const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            group: T::GROUP,
            effect: T::EFFECT,
            may_have_images: T::Reply::MAY_HAVE_IMAGES,
            input_schema: input_schema::<T>,
            output_schema: output_schema::<T>,
            run: |arguments, call, wants_json| Box::pin(run::<T>(arguments, call, wants_json)),
        }
    }

    /// The tool's description and the flat JSON Schema of its arguments.
    pub fn describe(&self) -> (String, Map<String, Value>) {
        let mut schema = (self.input_schema)();
        let description = schema.shift_remove("description");
        (description.as_ref().and_then(Value::as_str).unwrap_or_default().to_owned(), schema)
    }

    /// The flat JSON Schema of its structured reply.
    pub fn output_schema(&self) -> Map<String, Value> {
        (self.output_schema)()
    }

    /// Calls the tool. A failure is an output too.
    pub async fn call(
        &self,
        arguments: Map<String, Value>,
        call: &Call,
        wants_json: bool,
    ) -> Output {
        let output = match schema::conform(self.name, self.input_schema, arguments) {
            Ok(arguments) => self.run_in_turn(arguments, call, wants_json).await,
            Err(failure) => Err(failure),
        };
        call.settle().await;
        let output = output.unwrap_or_else(Output::from);
        tracing::info!(tool = self.name, failed = output.is_error, "called");
        output
    }

    async fn run_in_turn(
        &self,
        mut arguments: Map<String, Value>,
        call: &Call,
        wants_json: bool,
    ) -> Result<Output, Failure> {
        let (jobs, mut own_call, mut job) = (&call.workspace().jobs, call.clone(), None);
        let document = arguments.get("file_path").and_then(Value::as_str);
        let document = document.map(|file_path| own_call.identify_document(file_path));
        if arguments.shift_remove("background") == Some(Value::Bool(true)) {
            arguments.entry("timeout").or_insert(FOR_EVER.into());
            job = Some(jobs.detach(self.name, &mut own_call)?);
        }
        let mut running = (self.run)(arguments.into(), own_call, wants_json);
        let turn = call.workspace().turns.wait(document).await;
        let start = move || {
            // Whatever the tool then waits for gets a real waker at the next poll, below.
            let polled = running.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            drop(turn);
            (polled, running)
        };
        match call.workspace().scheduler.run(start).await {
            Some((Poll::Ready(output), _)) => output,
            Some((Poll::Pending, running)) => match job {
                Some(job) => Ok(Output::of_new_job(jobs.start(job, running), wants_json)),
                None => running.await,
            },
            None => Err(Failure::new(format!("{} was cut short inside the server.", self.name))),
        }
    }
}

fn input_schema<T: Tool>() -> Map<String, Value> {
    let mut schema = schema::of_request::<T>();
    if T::MAY_BE_A_JOB {
        let description = "Reply at once with a job for wait_for_job; no default timeout";
        schema["properties"]["background"] =
            json!({ "description": description, "type": "boolean" });
    }
    schema
}

fn output_schema<T: Tool>() -> Map<String, Value> {
    let mut schema = schema::of_reply::<T::Reply>();
    if T::MAY_BE_A_JOB {
        let description = "With background, the only field";
        schema["properties"]["job"] = json!({ "description": description, "type": "integer" });
        schema.shift_remove("required");
    }
    schema
}

async fn run<T: Tool>(arguments: Value, call: Call, wants_json: bool) -> Result<Output, Failure> {
    let request: T = serde_json::from_value(arguments)
        .map_err(|error| Failure::new(format!("Bad arguments for {}: {error}.", T::NAME)))?;
    Output::of(request.run(&call).await?, wants_json)
}
