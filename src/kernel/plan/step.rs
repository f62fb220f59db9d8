//! One piece of code to run, and where it stands.

use std::fmt;

use crate::kernel::language::Language;
use crate::knitr::{Chunk, Value};
use crate::syntax::lines::normalised;

#[derive(Debug)]
pub(crate) enum Code {
    /// A chunk, and its number among the plan's chunks, from 0.
    Chunk {
        chunk: Chunk,
        number: usize,
        /// Includes have added lines to it, so its lines are not those of the file.
        is_spliced: bool,
    },
    Inline(String),
    /// Code that is not in the document.
    Loose(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StepLocation {
    /// None in the YAML header. For an included file, the cell that includes it.
    pub cell: Option<usize>,
    pub label: Option<String>,
    /// The included file that holds the line.
    pub file: Option<String>,
    /// From 1. For a chunk it is the line of the opening fence.
    pub line: usize,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub language: Language,
    pub code: Code,
    /// None for code that is not in the document.
    pub location: Option<StepLocation>,
}

impl Step {
    pub fn loose(language: Language, code: &str) -> Self {
        let code = Code::Loose(normalised(code).into_owned());
        Self { language, code, location: None }
    }

    pub fn chunk(&self) -> Option<&Chunk> {
        if let Code::Chunk { chunk, .. } = &self.code { Some(chunk) } else { None }
    }

    pub fn chunk_number(&self) -> Option<usize> {
        if let Code::Chunk { number, .. } = self.code { Some(number) } else { None }
    }

    /// The location of a line of the code.
    pub fn location_of(&self, line: Option<usize>) -> Option<StepLocation> {
        let line = line.filter(|_| !matches!(self.code, Code::Chunk { is_spliced: true, .. }));
        let below = self.chunk().zip(line).map_or(0, |(chunk, line)| chunk.preamble_lines() + line);
        self.location
            .clone()
            .map(|location| StepLocation { line: location.line + below, ..location })
    }

    /// The code for the language's own kernel.
    pub(in crate::kernel) fn text(&self) -> String {
        match &self.code {
            Code::Chunk { chunk, .. } => chunk.code_lines().collect::<Vec<_>>().join("\n"),
            // Printing shows a string without its quotes, as the rendered page does.
            Code::Inline(code) if self.language == Language::Python => format!("print(({code}\n))"),
            Code::Inline(code) | Code::Loose(code) => code.clone(),
        }
    }

    pub(super) fn option(&self, key: &str) -> Option<&Value> {
        self.chunk()?.options().value(key)
    }
}

impl fmt::Display for StepLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cell {
            Some(cell) => write!(f, "cell {cell}")?,
            None => f.write_str("the YAML header")?,
        }
        self.label.iter().try_for_each(|label| write!(f, " ({label})"))?;
        write!(f, ", line {}", self.line)?;
        self.file.iter().try_for_each(|file| write!(f, " of {file}"))
    }
}
