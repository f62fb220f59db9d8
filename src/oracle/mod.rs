//! Real knitr's reading of documents, to hold ours against.
//!
//! An edit's read-back shares our parser's mistakes; knitr does not. `corpus/` records its answers
//! so that tests need no R, and `rmd-editor compare` asks it afresh.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};
use tokio::io::AsyncWriteExt;

use crate::knitr::{Document, Value};
use crate::process::{self, Group, Scratch};
use crate::syntax::excerpt;
use crate::syntax::lines::normalised;
use crate::syntax::r;

/// The key of an object that stands for unevaluated code.
const CODE: &str = "R code";

/// What a document says, or why it cannot be read.
#[derive(Debug, Deserialize, Serialize)]
pub struct Reading {
    header: Result<Json, String>,
    body: Result<Body, String>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Body {
    chunks: Vec<Json>,
    inline: Vec<String>,
}

/// Asks the knitr of an `Rscript` about each document, in one process.
pub async fn ask_knitr(rscript: &Path, documents: &[PathBuf]) -> io::Result<Vec<Reading>> {
    let scratch = Scratch::default();
    let folder = scratch.folder("knitr-")?;
    let script = folder.path().join("read.R");
    std::fs::write(&script, include_str!("read.R"))?;
    let (_group, mut child) =
        Group::spawn(process::command(rscript).arg(script).stdin(Stdio::piped()))?;
    let (request, input) = (serde_json::to_vec(documents)?, child.stdin.take());
    let send = async { input.ok_or(io::ErrorKind::BrokenPipe)?.write_all(&request).await };
    // If R fails before it reads, its own message says more than the broken pipe.
    let output = tokio::join!(send, child.wait_with_output()).1?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!(
            "R failed; it needs the rmarkdown package. {}",
            message.trim()
        )));
    }
    let lines = String::from_utf8_lossy(&output.stdout);
    let parse = |line| {
        serde_json::from_str(line).unwrap_or_else(|error| Reading {
            header: Ok(Json::Null),
            body: Err(error.to_string()),
        })
    };
    Ok(lines.lines().map(parse).collect())
}

impl Reading {
    /// Our own reading.
    pub fn of(document: &Document) -> Self {
        let header = match document.front_matter().map(|header| header.value()) {
            Some(Err(error)) => Err(error.to_string()),
            Some(Ok(value @ (Value::Map(_) | Value::List(_)))) => Ok(to_json(value)),
            _ => Ok(json!([])),
        };
        let body = match document.stops().first() {
            Some(stop) => Err(stop.reason.to_string()),
            None => Ok(Body::of(document.as_knitted())),
        };
        Self { header, body }
    }

    /// Whether knitr's parser accepts the document.
    pub fn is_accepted(&self) -> bool {
        self.body.is_ok()
    }

    /// A line for each thing that we read otherwise than knitr does. Two refusals agree.
    pub fn disagreements(&self, knitr: &Self) -> Vec<String> {
        let (ours, theirs) = (self.facts(), knitr.facts());
        let verdict = |reading: &Self| {
            reading.body.as_ref().map_or_else(
                |why| format!("a refusal ({})", excerpt(why, 0, 200)),
                |_| "chunks".to_owned(),
            )
        };
        if self.is_accepted() != knitr.is_accepted() {
            return vec![
                format!("knitr gives {}; we give {}", verdict(knitr), verdict(self))
                    .replace('\n', " "),
            ];
        }
        let show = |value: Option<&Json>| {
            excerpt(&value.map_or("nothing".to_owned(), Json::to_string), 0, 300)
        };
        let names = theirs.keys().chain(ours.keys().filter(|name| !theirs.contains_key(*name)));
        let differing = names.filter(|name| ours.get(*name) != theirs.get(*name));
        differing
            .map(|name| {
                format!(
                    "{name}: knitr reads {}; we read {}",
                    show(theirs.get(name)),
                    show(ours.get(name))
                )
            })
            .collect()
    }

    fn facts(&self) -> Map<String, Json> {
        let mut facts = Map::new();
        match self.header.as_ref().map(comparable) {
            Ok(Json::Object(keys)) => facts
                .extend(keys.into_iter().map(|(key, value)| (format!("header key {key}"), value))),
            Ok(_) => {}
            Err(_) => facts.extend([("header".to_owned(), "invalid YAML".into())]),
        }
        let Ok(body) = &self.body else { return facts };
        for (number, chunk) in (1..).zip(&body.chunks) {
            facts.extend(
                ["language", "label", "code"]
                    .map(|part| (format!("chunk {number} {part}"), chunk[part].clone())),
            );
            let options = chunk["options"]
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null());
            facts.extend(
                options.map(|(key, value)| {
                    (format!("chunk {number} option {key}"), comparable(value))
                }),
            );
        }
        facts.extend(
            (1..)
                .zip(&body.inline)
                .map(|(number, code)| (format!("inline code {number}"), code.as_str().into())),
        );
        facts
    }
}

impl Body {
    fn of(document: &Document) -> Self {
        let mut unnamed = 1..;
        let chunks = document.chunks().map(|placed| {
            let chunk = placed.chunk;
            let options = chunk.options().all().iter().filter(|it| !matches!(it.name(), "engine" | "indent"));
            json!({
                "language": chunk.language(),
                "label": chunk.label().map_or_else(|| format!("unnamed-chunk-{}", unnamed.next().unwrap_or(0)), str::to_owned),
                "options": options.map(|it| (it.name().to_owned(), to_json(&it.winner().value))).collect::<Map<_, _>>(),
                "code": chunk.code_lines().collect::<Vec<_>>(),
            })
        });
        // Quarto's `{r} x` is not in knitr's own pattern.
        let inline = document
            .inline_code(0..document.text().len())
            .filter(|it| document.text()[it.range.clone()].starts_with("`r"));
        Self {
            chunks: chunks.collect(),
            inline: inline.map(|it| normalised(it.code.text).into_owned()).collect(),
        }
    }
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Null => Json::Null,
        Value::Missing(_) => json!({ CODE: "NA" }),
        Value::Bool(value) => json!(value),
        Value::Number(number, _) if number.is_infinite() => {
            json!({ CODE: number.to_string().replace('i', "I") })
        }
        Value::Number(number, _) => json!(number),
        Value::Text(text) => json!(text),
        Value::Code(code) => json!({ CODE: code }),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(pairs) => {
            pairs.iter().map(|pair| (pair.name.clone(), to_json(&pair.value))).collect()
        }
    }
}

/// Evens out what R cannot tell apart, and the layout of code, which it does not keep.
fn comparable(value: &Json) -> Json {
    match value {
        Json::Number(number) => {
            json!({ CODE: r::format_number(number.as_f64().unwrap_or_default()) })
        }
        Json::Array(items) if items.len() == 1 => comparable(&items[0]),
        Json::Array(items) => items.iter().map(comparable).collect(),
        Json::Object(fields) => match fields.get(CODE).and_then(Json::as_str) {
            Some(code) => {
                json!({ CODE: r::deparse_label(code).replace(';', "").replace("\\(", "function(") })
            }
            None => fields.iter().map(|(key, value)| (key.clone(), comparable(value))).collect(),
        },
        other => other.clone(),
    }
}
