//! The error and the warnings in what R, pandoc and Quarto print on standard error.

use crate::process::Capped;
use crate::render::pattern::pattern;
use crate::render::progress::{ProgressLine, ProgressUnit};
use crate::syntax::excerpt;

const ERROR_BYTES: usize = 4000;
const WARNING_BYTES: usize = 500;
const WARNINGS: usize = 50;

/// What the renderer said at its last stage, without progress, echoed settings and its own stack.
pub(super) fn error(log: &str) -> String {
    let mut said: Vec<&str> = Vec::new();
    let mut is_echoing = false;
    for line in log.lines() {
        let unit = ProgressLine::parse(line).map(|it| it.unit);
        let starts_echo = matches!(line.trim_end(), "pandoc" | "metadata");
        is_echoing = starts_echo || (is_echoing && (line.is_empty() || line.starts_with(' ')));
        let starts_stage = pattern!("^(processing|output) file: ").is_match(line);
        let is_noise = pattern!(
            r"^(\s*$|Calls: |Execution halted|Please delete .* after you finish debugging|Stack trace:|    at .*[0-9)]$|Quitting from |WARN: |-{18}$)"
        );
        // Quarto relays knitr's own progress late, so that does not mark a stage.
        if starts_echo
            || starts_stage
            || matches!(unit, Some(ProgressUnit::Cell | ProgressUnit::File))
        {
            said.clear();
        } else if !is_echoing && unit.is_none() && !is_noise.is_match(line) {
            said.push(line);
        }
    }
    // Before a chunk's error there is only what the code itself printed.
    let start = log
        .contains("\nQuitting from ")
        .then(|| said.iter().position(|it| it.starts_with("Error")));
    let mut capped = Capped::new(ERROR_BYTES);
    capped.push(said[start.flatten().unwrap_or(0)..].join("\n").as_bytes());
    capped.text()
}

/// Each warning once, on one line.
pub(in crate::render) fn warnings(log: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    let (mut is_in_r_list, mut continues) = (false, false);
    for line in log.lines() {
        let marked = pattern!(
            r"^(?:WARN: |WARNING(?: \(.*?\.lua:[0-9]+\))?:? |\[WARNING\] |[Ww]arning: |Warning in )(.*)|^(There were .* warnings)"
        );
        let numbered = || pattern!(r"^[0-9]+: (.*)").captures(line).filter(|_| is_in_r_list);
        if let Some(parts) = marked.captures(line).or_else(numbered) {
            found.extend(parts.iter().skip(1).flatten().map(|it| it.as_str().to_owned()));
            continues = true;
        } else if pattern!("^(In addition: )?Warning messages?:").is_match(line) {
            found.push(String::new());
            (is_in_r_list, continues) = (true, true);
        } else if let Some(last) = found.last_mut()
            && continues
            && (last.is_empty() || (line.starts_with("  ") && !line.trim().is_empty()))
        {
            *last = format!("{} {}", excerpt(last.trim_end(), 0, WARNING_BYTES), line.trim());
        } else {
            (is_in_r_list, continues) = (false, false);
        }
    }
    let mut seen = std::collections::HashSet::new();
    let mut warnings: Vec<_> = found
        .iter()
        .map(|it| it.trim())
        .filter(|it| {
            !matches!(*it, "" | "Error encountered when rendering files") && seen.insert(*it)
        })
        .map(|it| excerpt(it, 0, WARNING_BYTES))
        .collect();
    if let Some(more @ 1..) = warnings.len().checked_sub(WARNINGS) {
        warnings.truncate(WARNINGS);
        warnings.push(format!("… and {more} more"));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_programs_warnings() {
        let log = "output file: a.knit.md\nWarning messages:\n1: In f() : one\n2: In g() :\n  two\n\
            pandoc \n  to: html\n[WARNING] Could not fetch\n  a.png\n\
            WARNING (/share/main.lua:12) Unable to resolve crossref @fig-a\n\
            WARNING (/share/main.lua:12) Unable to resolve crossref @fig-a\n\
            Warning message:\nthree\n\n1: not one\nWARN: Error encountered when rendering files\n";
        let expected = [
            "In f() : one",
            "In g() : two",
            "Could not fetch a.png",
            "Unable to resolve crossref @fig-a",
            "three",
        ];
        assert_eq!(warnings(log), expected);
    }

    #[test]
    fn the_error_survives_late_progress() {
        let log = "processing file: a.qmd\nchatter\nError:\n! boom\n1/3   \n2/3 [a]\n\n\
            Quitting from a.qmd:5-7 [a]\nExecution halted\n";
        assert_eq!(error(log), "Error:\n! boom");
    }
}
