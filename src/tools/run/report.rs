//! What a run gives back: the steps' output within one budget, and their errors within another.

use std::{fmt, io};

use anstream::adapter::strip_str;
use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Serialize;

use super::transcript::{TEXT_CHARS, Transcript};
use crate::kernel::{Code, CodeError, ExecutionPlan, KernelError, Outcome, Step};
use crate::syntax::excerpt;
use crate::tools::Image;
use crate::tools::outline::one_line;
use crate::tools::spec::Reply;

/// Less of a step's output than this is not worth showing.
const LEAST_SHARE: usize = 300;
/// For all the errors of a reply. Only a message with data pasted into it comes near this.
const ERROR_CHARS: usize = 36_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Ok,
    Skipped,
    Error,
}

/// Every row has every field, so that R can make a data frame of them.
#[derive(Serialize, JsonSchema)]
pub(super) struct Row {
    /// -1 for the YAML header and for loose code
    index: i64,
    label: String,
    /// Of the file, from 1: that of the error, or else where the code starts
    line: usize,
    is_inline: bool,
    status: Status,
    output: String,
    /// With its place and calls
    error: String,
    #[serde(skip)]
    heading: String,
    #[serde(skip)]
    is_cut: bool,
    /// False for a step that ran because it was stale.
    #[serde(skip)]
    is_named: bool,
}

impl Row {
    pub fn heading(step: &Step) -> String {
        match (&step.code, &step.location) {
            (Code::Inline(code), Some(place)) => {
                format!("{place}, inline `{}`", excerpt(&one_line(code.trim()), 0, 60))
            }
            (_, Some(place)) => place.to_string(),
            (_, None) => "code".to_owned(),
        }
    }

    pub fn new(
        plan: &ExecutionPlan,
        step: &Step,
        outcome: Result<Outcome, KernelError>,
        (mut output, left_out): (String, usize),
    ) -> Self {
        let mut place = step.location.clone();
        let (status, error) = match outcome {
            Ok(Outcome::Ran) => (Status::Ok, None),
            Ok(Outcome::EndedRun) => {
                output += "[knit_exit() ends the document here]";
                (Status::Ok, None)
            }
            Ok(Outcome::Skipped) => (Status::Skipped, None),
            Ok(Outcome::Failed(error)) => {
                place = match error.is_of_document {
                    true => error.chunk.and_then(|number| plan.chunk(number)?.location.clone()),
                    false => step.location_of(error.line),
                };
                (Status::Error, Some(error))
            }
            Err(error) => (Status::Error, Some(CodeError::new(error.to_string()))),
        };
        let describe = |error: CodeError| {
            let mut text = error.message.trim_end().to_owned();
            text.extend(error.within.map(|within| format!("\n  in {within}")));
            match &place {
                Some(place) => text += &format!("\n  at {place}"),
                None => {
                    text.extend(error.line.map(|line| format!("\n  at line {line} of the code")))
                }
            }
            let (count, mut calls) = (error.calls.len(), error.calls);
            if count > 7 {
                calls.splice(4..count - 2, [format!("({} more)", count - 6)]);
            }
            if count > 1 {
                text += &format!("\nCalls: {}", calls.join(" -> "));
            }
            strip_str(&text).to_string()
        };
        let error = error.map(describe).unwrap_or_default();
        let place = place.unwrap_or_default();
        Self {
            index: place.cell.map_or(-1, |cell| cell as i64),
            label: place.label.unwrap_or_default(),
            line: place.line,
            is_inline: matches!(step.code, Code::Inline(_)),
            status,
            output: output.trim_end().trim_start_matches('\n').to_owned(),
            error,
            heading: Self::heading(step),
            is_cut: left_out > 0,
            is_named: true,
        }
    }

    /// A step that the call did not name has a row only if it failed.
    pub fn of_failed_catch_up(
        plan: &ExecutionPlan,
        step: &Step,
        outcome: Result<Outcome, KernelError>,
    ) -> Option<Self> {
        let row = Self::new(plan, step, outcome, (String::new(), 0));
        (row.status == Status::Error).then_some(Self { is_named: false, ..row })
    }

    /// The notices that came with a skipped step, such as that its kernel is a new one.
    fn remarks(&self) -> String {
        self.output.lines().map(|line| format!("\n{line}")).collect()
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status {
            Status::Skipped => writeln!(f, "--- {}: skipped{}", self.heading, self.remarks()),
            Status::Ok if self.is_inline => writeln!(f, "--- {}: {}", self.heading, self.output),
            _ if self.output.is_empty() => Ok(()),
            _ => writeln!(f, "--- {}\n{}", self.heading, self.output),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct NewKernel {
    pub name: String,
    /// Its interpreter
    pub program: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Report {
    /// The kernels that ran their first code in this call
    new_kernels: Vec<NewKernel>,
    /// On the chunks that ran first, are stale or were not run
    notes: Vec<String>,
    steps: Vec<Row>,
    /// How many steps came after the one that ended the run
    not_reached: usize,
    /// The file with all of the output, if any is left out here
    #[serde(skip_serializing_if = "Option::is_none")]
    output_file: Option<String>,
    #[serde(skip)]
    text: String,
    #[serde(skip)]
    images: Vec<Image>,
}

impl Report {
    /// `not_reached` is none for a call that runs one step.
    pub fn new(
        mut steps: Vec<Row>,
        not_reached: Option<usize>,
        new_kernels: Vec<NewKernel>,
        mut transcript: Transcript,
    ) -> io::Result<Self> {
        let mut is_cut = steps.iter().any(|row| row.is_cut);
        is_cut |= share_out(steps.iter_mut().map(|row| &mut row.output).collect(), TEXT_CHARS);
        if steps.iter().map(|row| row.error.chars().count()).sum::<usize>() > ERROR_CHARS {
            transcript.begin_step("--- errors".to_owned());
            let mut errors = steps.iter().filter(|row| !row.error.is_empty());
            errors.try_for_each(|row| transcript.write_line(&row.error))?;
            share_out(steps.iter_mut().map(|row| &mut row.error).collect(), ERROR_CHARS);
            is_cut = true;
        }
        let errors = steps.iter().filter(|row| !row.error.is_empty());
        let mut errors: String = errors.map(|row| format!("{}\n", row.error)).collect();
        let named: Vec<_> = steps.iter().filter(|row| row.is_named).collect();
        let mut text = match (not_reached, named.as_slice()) {
            (None, [row]) if row.status == Status::Skipped => format!(
                "Skipped {}: a render does not evaluate this chunk. force=true runs it.{}\n",
                row.heading,
                row.remarks()
            ),
            (None, [row]) if !row.output.is_empty() => format!("{}\n", row.output),
            (None, [row]) if row.status == Status::Ok => "Ran, with no output.\n".to_owned(),
            (None, _) => String::new(),
            (Some(_), rows) => rows.iter().map(|row| row.to_string()).collect(),
        };
        // Headings come on top of the shares, and very many steps exceed the budget with the least.
        is_cut |= cut(&mut text, TEXT_CHARS + TEXT_CHARS / 10);
        is_cut |= cut(&mut errors, ERROR_CHARS + ERROR_CHARS / 10);
        let output_file =
            is_cut.then(|| transcript.save()).transpose()?.map(|it| it.display().to_string());
        text.extend(output_file.iter().map(|file| format!("All of the output is in {file}\n")));
        text += &errors;
        text.extend(not_reached.map(|not_reached| summary(&steps, not_reached)));
        text.truncate(text.trim_end().len());
        let images = transcript.into_plots().into_iter();
        let images = images.map(|it| Image {
            mime_type: it.mime_type.to_owned(),
            base64: BASE64_STANDARD.encode(it.bytes),
        });
        Ok(Self {
            new_kernels,
            notes: Vec::new(),
            steps,
            not_reached: not_reached.unwrap_or(0),
            output_file,
            text,
            images: images.collect(),
        })
    }

    pub fn noting(self, notes: Vec<String>) -> Self {
        Self { notes, ..self }
    }
}

fn summary(rows: &[Row], not_reached: usize) -> String {
    let count = |status, is_inline: Option<bool>| {
        rows.iter()
            .filter(|it| it.status == status && is_inline.is_none_or(|is| is == it.is_inline))
            .count()
    };
    let chunks = count(Status::Ok, Some(false));
    let others = [
        (count(Status::Ok, Some(true)), "inline"),
        (count(Status::Skipped, None), "skipped"),
        (count(Status::Error, None), "failed"),
        (not_reached, "not reached"),
    ];
    let others = others
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!(", {count} {what}"));
    format!(
        "{chunks} chunk{} ran{}.",
        if chunks == 1 { "" } else { "s" },
        others.collect::<String>()
    )
}

/// Cuts texts to a budget of characters for them all. Returns whether any was cut.
fn share_out(texts: Vec<&mut String>, budget: usize) -> bool {
    let share = fair_share(texts.iter().map(|text| text.chars().count()).collect(), budget);
    texts.into_iter().fold(false, |is_cut, text| cut(text, share) | is_cut)
}

/// The most characters that each text may have, so that a long one does not crowd out the rest.
fn fair_share(mut lengths: Vec<usize>, budget: usize) -> usize {
    lengths.sort_unstable();
    let mut left = budget;
    for (at, &length) in lengths.iter().enumerate() {
        let share = left / (lengths.len() - at);
        if length > share {
            return share.max(LEAST_SHARE);
        }
        left -= length;
    }
    budget
}

/// Takes the middle out of a text that has too many characters. Returns whether it did.
fn cut(text: &mut String, most: usize) -> bool {
    let offsets = || text.char_indices().map(|(at, _)| at);
    let ends = offsets().nth(most).and(offsets().nth(most / 2).zip(offsets().nth_back(most / 2)));
    ends.inspect(|&(head, tail)| text.replace_range(head..tail.max(head), "\n[… left out …]\n"))
        .is_some()
}

impl Reply for Report {
    const MAY_HAVE_IMAGES: bool = true;

    fn take_images(&mut self) -> Vec<Image> {
        std::mem::take(&mut self.images)
    }

    fn is_error(&self) -> bool {
        self.steps.iter().any(|row| row.status == Status::Error)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for NewKernel { name, program } in &self.new_kernels {
            writeln!(f, "[Started kernel {name}: {program}]")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "[{note}]"))?;
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_texts_stay_whole_and_long_ones_share_the_rest() {
        let mut texts = ["a".repeat(400), "é".repeat(5000), "c".repeat(9000)];
        assert!(share_out(texts.iter_mut().collect(), 2400));
        let kept = [('a', 0), ('é', 1), ('c', 2)].map(|(it, at)| texts[at].matches(it).count());
        assert_eq!(kept, [400, 1001, 1001]);
        assert!(!share_out(texts.iter_mut().collect(), 10_000));
    }
}
