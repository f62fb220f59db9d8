//! The lines with which knitr, Jupyter and Quarto announce a chunk or a file.
//!
//! Their counts start again in each child document and each file; those reported here only grow.

use super::pattern::pattern;

/// How much of a line is kept. A progress line is never longer.
const LINE_BYTES: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct RenderStep {
    pub done: usize,
    pub total: usize,
    pub name: String,
    /// Whether it is one of a project's documents, and not a chunk.
    pub is_file: bool,
}

/// Is told of each step of a render.
pub(crate) trait StepListener: Sync {
    fn step_started(&self, step: RenderStep);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ProgressUnit {
    /// `4/5 [label]`. knitr counts prose too, which has no name.
    Block,
    /// `Cell 2/2: 'label'...`
    Cell,
    /// `[2/4] intro.qmd`
    File,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ProgressLine<'a> {
    pub unit: ProgressUnit,
    /// From 1.
    pub number: usize,
    pub count: usize,
    pub name: &'a str,
}

impl<'a> ProgressLine<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        if !line.contains('/') {
            return None;
        }
        let shapes = [
            (ProgressUnit::Block, pattern!(r"^ *([0-9]+)/([0-9]+) +(?:\[(.*)\])? *$")),
            (ProgressUnit::Cell, pattern!(r"^ *Cell ([0-9]+)/([0-9]+): '(.*)'\.\.\.")),
            (ProgressUnit::File, pattern!(r"^\[ *([0-9]+)/([0-9]+)\] (.+)$")),
        ];
        shapes.into_iter().find_map(|(unit, shape)| {
            let found = shape.captures(line)?;
            let name = found.get(3).map_or("", |it| it.as_str());
            Some(Self { unit, number: found[1].parse().ok()?, count: found[2].parse().ok()?, name })
        })
    }
}

#[derive(Default)]
pub(super) struct StepCounter {
    line: Vec<u8>,
    is_line_counted: bool,
    done: usize,
    files_left: usize,
}

impl StepCounter {
    pub fn read(&mut self, bytes: &[u8], report: &dyn Fn(RenderStep)) {
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            self.line.extend(piece.iter().take(LINE_BYTES - self.line.len()));
            let is_whole = piece.ends_with(b"\n") || piece.ends_with(b"\r");
            if !self.is_line_counted {
                self.count_line(is_whole, report);
            }
            if is_whole {
                self.line.clear();
                self.is_line_counted = false;
            }
        }
    }

    fn count_line(&mut self, is_whole: bool, report: &dyn Fn(RenderStep)) {
        let line = anstream::adapter::strip_str(&String::from_utf8_lossy(&self.line)).to_string();
        // Jupyter ends its line only once the cell has run.
        let Some(ProgressLine { unit, number, count, name }) =
            ProgressLine::parse(line.trim_end_matches(['\n', '\r']))
                .filter(|it| is_whole || it.unit == ProgressUnit::Cell)
        else {
            return;
        };
        let mut left = count.saturating_sub(number);
        if unit == ProgressUnit::File {
            self.files_left = std::mem::take(&mut left);
        }
        let total = (self.done + 1).saturating_add(left).saturating_add(self.files_left);
        let step =
            |name| RenderStep { done: self.done, total, name, is_file: unit == ProgressUnit::File };
        match (unit, name) {
            (ProgressUnit::Block, "") => {}
            (_, "") => report(step(format!("chunk {number}"))),
            _ => report(step(name.to_owned())),
        }
        (self.done, self.is_line_counted) = (self.done + 1, true);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn counts_only_grow_however_the_output_is_cut() {
        let log = "\r\x1b[1m[1/2] a.qmd\x1b[0m\n1/3    \n2/3 [fit]\n3/3    \r\n[2/2] b.qmd\n  Cell 1/2: ''......Done\n  Cell 2/2: 'slow'...";
        for size in [1, 7, log.len()] {
            let (mut steps, seen) = (StepCounter::default(), RefCell::new(Vec::new()));
            let report = |it: RenderStep| {
                seen.borrow_mut().push(format!("{}/{} {}", it.done, it.total, it.name))
            };
            log.as_bytes().chunks(size).for_each(|piece| steps.read(piece, &report));
            assert_eq!(
                seen.into_inner(),
                ["0/2 a.qmd", "2/5 fit", "4/5 b.qmd", "5/7 chunk 1", "6/7 slow"]
            );
        }
    }
}
