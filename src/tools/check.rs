//! Checking a document, and findings as replies show them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::outline::{one_line, write_list};
use super::spec::{Reply, Tool};
use super::{Call, Effect, Failure, Group};
use crate::check::{self, Finding, Severity};
use crate::knitr::Document;
use crate::syntax::LineIndex;

const LISTED: usize = 200;

/// Find, without running anything, what would stop a render (error) or silently spoil its output
/// (warning), each with its fix.
#[derive(Deserialize, JsonSchema)]
pub(super) struct CheckDocument {
    file_path: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Findings {
    findings: Vec<FindingRow>,
    /// Findings past those listed
    more: usize,
}

/// A finding and its place
#[derive(Debug, Serialize, JsonSchema)]
pub struct FindingRow {
    /// Of the file, from 1
    line: usize,
    /// -1 for the YAML header
    cell: i64,
    /// error or warning
    severity: &'static str,
    code: &'static str,
    message: String,
    fix: String,
}

impl FindingRow {
    /// Gives each finding its line and cell.
    pub fn all(document: &Document, findings: &[Finding]) -> Vec<Self> {
        let lines = std::cell::LazyCell::new(|| LineIndex::new(document.text()));
        let row = |finding: &Finding| {
            let related =
                finding.related.map(|offset| format!(" (see line {})", lines.line(offset) + 1));
            Self {
                line: lines.line(finding.range.start) + 1,
                cell: document.cell_at(finding.range.start).map_or(-1, |index| index as i64),
                severity: finding.code.severity().as_str(),
                code: finding.code.as_str(),
                message: one_line(&finding.message) + &related.unwrap_or_default(),
                fix: finding.fix.clone(),
            }
        };
        findings.iter().map(row).collect()
    }
}

impl Tool for CheckDocument {
    const NAME: &str = "check_document";
    const GROUP: Group = Group::Read;
    const EFFECT: Effect = Effect::Reads;
    type Reply = Findings;

    async fn run(self, call: &Call) -> Result<Findings, Failure> {
        let opened = call.open(&self.file_path)?;
        let family = opened.survey.family(&opened.location.path, &opened.document);
        let mut findings = check::family(&family);
        let more = findings.len().saturating_sub(LISTED);
        if more > 0 {
            findings.sort_by_key(|finding| finding.code.severity() != Severity::Error);
        }
        Ok(Findings {
            findings: FindingRow::all(&opened.document, &findings[..findings.len() - more]),
            more,
        })
    }
}

impl Reply for Findings {}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_list(f, &self.findings, "No problems found.")?;
        if self.more > 0 { write!(f, "\n{} more findings.", self.more) } else { Ok(()) }
    }
}

impl fmt::Display for FindingRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, cell, severity, code, message, fix } = self;
        let place = if *cell < 0 { "frontmatter".to_owned() } else { format!("cell {cell}") };
        write!(f, "line {line}, {place}: {severity} [{code}] {message}. {fix}")
    }
}
