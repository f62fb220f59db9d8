//! Findings about single chunks that knitr's parser lets pass.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use super::finding::slip_for;
use super::{Code, Finding};
use crate::knitr::{
    ChunkOption, Dialect, Document, OptionLocation, PlacedChunk, Spelling, Stop, StopReason, names,
};
use crate::project::Engine;
use crate::syntax::excerpt;
use crate::syntax::fence::unindented;
use crate::syntax::lines::lines;
use crate::syntax::option_lines::Comment;
use crate::syntax::r::{self, Token};

/// Engines whose chunks hold text, which may well show what option lines look like.
const TEXT_ENGINES: [&str; 7] = ["verbatim", "asis", "cat", "comment", "markdown", "md", "block"];

pub(super) fn check<'a>(
    document: &'a Document,
    engine: Engine,
    chunks: impl Iterator<Item = PlacedChunk<'a>>,
) -> Vec<Finding> {
    let mut checker = Checker {
        document,
        uses_knitr: engine == Engine::Knitr,
        suggestions: HashMap::new(),
        is_standalone: OnceCell::new(),
        custom_names: OnceCell::new(),
        findings: Vec::new(),
    };
    for placed in chunks {
        checker.unclosed(placed);
        checker.option_lines(placed);
        let options = placed.chunk.options();
        for option in options
            .label_option()
            .into_iter()
            .chain(options.all())
            .filter(|_| options.errors().is_empty())
        {
            checker.unusable_value(placed, option);
            checker.misspelt(placed, option);
            checker.overridden(placed, option);
        }
    }
    checker.findings
}

/// Whether the stop is a label repeated in option lines, which every engine of Quarto refuses.
pub(super) fn is_label_in_lines(document: &Document, stop: &Stop) -> bool {
    let in_lines = |offset: usize| {
        let chunk = document.cell_at(offset).and_then(|index| document.cells()[index].as_chunk());
        chunk
            .and_then(|it| it.options().label_option())
            .is_some_and(|it| it.winner().location == OptionLocation::YamlLines)
    };
    matches!(stop.reason, StopReason::DuplicateLabel { first, .. } if in_lines(first) && in_lines(stop.range.start))
}

struct Checker<'a> {
    document: &'a Document,
    uses_knitr: bool,
    suggestions: HashMap<&'a str, Option<&'static str>>,
    is_standalone: OnceCell<bool>,
    custom_names: OnceCell<HashSet<&'a str>>,
    findings: Vec<Finding>,
}

impl<'a> Checker<'a> {
    fn unclosed(&mut self, placed: PlacedChunk) {
        let range = self.document.cell_range(placed.index);
        let stops = self.document.stops();
        let next_stop = stops.get(stops.partition_point(|stop| stop.range.start < range.start));
        let is_reported = self.uses_knitr
            && next_stop.is_some_and(|it| {
                it.range.start < range.end && matches!(it.reason, StopReason::FenceMismatch(_))
            });
        if placed.chunk.closing().is_empty() && !is_reported {
            let end = if range.end == self.document.text().len() {
                "the end of the file"
            } else {
                "the next chunk"
            };
            let (message, fix) = (
                format!("nothing closes this chunk, so all up to {end} is code"),
                "Give replace_cell_source just its code, which closes it, and put back any text below with add_cell.",
            );
            self.findings.push(Finding::new(
                Code::UnclosedChunk,
                placed.header_range(),
                message,
                fix,
            ));
        }
    }

    fn unusable_value(&mut self, placed: PlacedChunk, option: &ChunkOption) {
        let (name, winner) = (option.name(), option.winner());
        // A document without R chunks may still run in knitr: it may include a file that has some,
        // or, if it has no header, be included by one.
        let is_standalone =
            || self.document.front_matter().is_some() && self.document.includes().is_empty();
        let is_jupyter = || {
            !self.uses_knitr
                && placed.chunk.engine() == "python"
                && *self.is_standalone.get_or_init(is_standalone)
        };
        let (value, is_yaml) =
            (winner.written_value(), winner.location == OptionLocation::YamlLines);
        let (message, fix) = if is_yaml && value.starts_with("!expr") && is_jupyter() {
            let message =
                format!("`{name}` is R code, which Quarto cannot evaluate in a document without R");
            (message, "Give it a plain value.")
        } else if !is_yaml && value.is_empty() && self.uses_knitr {
            (format!("`{name}=` has no value"), "Give it one with set_chunk_option, or remove it.")
        } else {
            return;
        };
        let code = match winner.location {
            OptionLocation::Header => Code::InvalidChunkHeader,
            OptionLocation::YamlLines | OptionLocation::RLines => Code::InvalidOptionLines,
        };
        self.findings.push(Finding::new(code, placed.in_document(&winner.range), message, fix));
    }

    fn misspelt(&mut self, placed: PlacedChunk, option: &'a ChunkOption) {
        let (name, text) = (option.name(), self.document.text());
        if names::choices(name).is_some()
            || (!self.uses_knitr && option.winner().location == OptionLocation::Header)
        {
            return;
        }
        let is_custom = || self.custom_names.get_or_init(|| custom_names(text)).contains(name);
        let is_respelling = |known: &str| {
            self.document.dialect() == Dialect::Quarto
                && known.replace('-', ".") == name.replace('-', ".")
        };
        let slip =
            || slip_for(name, names::known()).filter(|known| !is_respelling(known) && !is_custom());
        if let Some(known) = *self.suggestions.entry(name).or_insert_with(slip) {
            let known = if option.winner().location == OptionLocation::YamlLines {
                names::dashed(known)
            } else {
                known.to_owned()
            };
            let (message, fix) =
                (format!("`{name}` is not an option, and is ignored"), format!("Write `{known}`."));
            self.findings.push(Finding::new(
                Code::MisspeltOption,
                placed.in_document(&option.winner().range),
                message,
                fix,
            ));
        }
    }

    fn overridden(&mut self, placed: PlacedChunk, option: &ChunkOption) {
        let winner = option.winner();
        // To Quarto, `{python .marimo}` gives a class and no label.
        let is_class = |it: &Spelling| it.key.is_none() && it.written.starts_with('.');
        let mut losers = option.spellings().iter().filter(|it| {
            it.location == OptionLocation::Header
                && winner.location != OptionLocation::Header
                && !is_class(it)
        });
        if let Some(loser) = losers.find(|it| {
            it.value != winner.value
                && it.value.as_bool().is_none_or(|it| Some(it) != winner.value.as_bool())
        }) {
            let [lost, won] = [loser, winner].map(|it| excerpt(&it.written, 0, 60));
            let message = format!(
                "`{lost}` in the header has no effect, since the option line `{won}` overrides it"
            );
            let fix = format!(
                "Set `{}` with set_chunk_option, which leaves one spelling.",
                option.name()
            );
            self.findings.push(Finding::new(
                Code::OverriddenOption,
                placed.in_document(&loser.range),
                message,
                fix,
            ));
        }
    }

    fn option_lines(&mut self, placed: PlacedChunk) {
        let (chunk, code) = (placed.chunk, placed.chunk.written_code());
        let label = chunk.options().label_option().map(ChunkOption::winner);
        if let Some(label) = label.filter(|it| self.uses_knitr && it.is_mistaken_for_label()) {
            let message = "the first option line is not `key: value`, so knitr takes these lines for the chunk's label";
            let fix = "Start with a key, one space after the bar and one after the colon.";
            self.findings.push(Finding::new(
                Code::IgnoredOptionLine,
                placed.in_document(&label.range),
                message,
                fix,
            ));
        }
        if !code.text.contains('|') || TEXT_ENGINES.contains(&chunk.engine()) {
            return;
        }
        let own = Comment::of_engine(chunk.engine()).open;
        let mut strings = r::tokens(code.text)
            .filter(|(token, _)| *token == Token::String)
            .map(|(_, span)| span)
            .peekable();
        let mut is_at_top = true;
        for line in lines(code.text) {
            let text = unindented(line.content, chunk.header().indent());
            let marks = if is_at_top { text.trim_start() } else { text };
            let key =
                [own, Comment::HASH.open].into_iter().find_map(|open| attempted_key(marks, open));
            is_at_top &= key.is_some() || text.starts_with(own.trim_end());
            // Quarto's other engines do not insist on the spaces.
            if key.is_none() || (is_at_top && !self.uses_knitr) {
                continue;
            }
            while strings.next_if(|span| span.end <= line.start).is_some() {}
            if strings.peek().is_none_or(|span| span.start > line.start) {
                let (cause, fix) = match is_at_top {
                    true => (
                        format!("option lines must start with exactly `{own}`"),
                        "Respell it with edit_text.",
                    ),
                    false => (
                        "option lines count only at the very top of a chunk".to_owned(),
                        "Move it there, or use set_chunk_option.",
                    ),
                };
                let message = format!("`{}` is read as a comment: {cause}", excerpt(text, 0, 60));
                let range = code.start + line.start..code.start + line.content_range().end;
                self.findings.push(Finding::new(
                    Code::IgnoredOptionLine,
                    placed.in_document(&range),
                    message,
                    fix,
                ));
                return;
            }
        }
    }
}

/// The names that the code reads with `$` or sets a hook for. These may be the user's own options.
fn custom_names(text: &str) -> HashSet<&str> {
    let ends_name = |c: char| !c.is_alphanumeric() && !"._".contains(c);
    let asked = text.split('$').skip(1).filter_map(|after| after.split(ends_name).next());
    let assigned = text.rsplit(" = ").skip(1).filter_map(|before| before.rsplit(ends_name).next());
    let has_hooks = text.contains("hooks$set");
    asked.chain(assigned.take_while(|_| has_hooks)).collect()
}

/// The known option that a line tries to set, if it starts with the mark `open`, ignoring spaces.
fn attempted_key<'a>(line: &'a str, open: &str) -> Option<&'a str> {
    let rest = line
        .strip_prefix(open.trim_end_matches(['|', ' ']))?
        .trim_start_matches(' ')
        .strip_prefix('|')?;
    let key = rest.split_once([':', '='])?.0.trim();
    names::choices(names::canonical(key)).map(|_| key)
}
