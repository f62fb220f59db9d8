//! A chunk's options. One option, or the label, may be written in several places. Each of those
//! is a [`Spelling`], and the one that knitr uses is the option's winner.

use std::cmp::Reverse;
use std::ops::Range;

use super::arguments::{self, ArgumentError, Arguments};
use super::option_text::{Items, OptionText};
use super::{Value, YamlProblem, names, yaml};
use crate::syntax::yaml::Entry;
use crate::syntax::{AstNode, Token, r};

/// Where an option is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionLocation {
    /// Between the header's braces.
    Header,
    /// In option lines such as `#| echo: false`.
    YamlLines,
    /// In option lines such as `#| echo=FALSE`.
    RLines,
}

/// One place where an option is written.
#[derive(Clone, Debug)]
pub struct Spelling {
    /// Which part of the chunk holds it.
    pub location: OptionLocation,
    /// The key as R reads it; none for a name without a value.
    pub key: Option<String>,
    /// The value as R reads it.
    pub value: Value,
    /// Key and value as written, without comment marks.
    pub written: String,
    /// Its bytes, counted from the start of the chunk.
    pub range: Range<usize>,
    /// Its position among the arguments or entries of its place.
    pub(crate) item: usize,
    /// Where the value starts in `written`.
    value_start: usize,
}

impl Spelling {
    /// The value as written: R code, or YAML in a YAML line.
    pub fn written_value(&self) -> &str {
        self.written[self.value_start..].trim_start()
    }

    /// Whether these are lines meant as YAML, which knitr takes for a label because the first is not
    /// `key: value`.
    pub(crate) fn is_mistaken_for_label(&self) -> bool {
        self.location == OptionLocation::RLines && self.key.is_none() && self.written.contains(':')
    }
}

/// An option with all its spellings, of which there is at least one.
#[derive(Clone, Debug)]
pub struct ChunkOption {
    name: String,
    spellings: Vec<Spelling>,
}

impl ChunkOption {
    /// The name that knitr knows it by: `fig.width` for `fig-width`, `dpi` for `fig-dpi`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The spelling that knitr uses.
    pub fn winner(&self) -> &Spelling {
        &self.spellings[0]
    }

    /// The winner, then the spellings that it overrides.
    pub fn spellings(&self) -> &[Spelling] {
        &self.spellings
    }
}

/// Why knitr cannot read a chunk's options.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    /// In the header.
    #[error("knitr cannot read the chunk header: {0}")]
    Header(ArgumentError),
    /// In option lines that knitr takes for R.
    #[error("the first option line is not `key: value`, so knitr reads the lines as R: {0}")]
    RLines(ArgumentError),
    /// In option lines that knitr takes for YAML.
    #[error("the option lines are not valid YAML: {0}")]
    YamlLines(YamlProblem),
}

/// All that a chunk's header and option lines say.
#[derive(Debug)]
pub struct Options {
    label: Option<String>,
    label_option: Option<ChunkOption>,
    options: Vec<ChunkOption>,
    strays: Vec<Spelling>,
    errors: Vec<(Range<usize>, OptionError)>,
    pub(crate) header: Arguments,
    pub(crate) lines: Option<OptionText>,
}

impl Options {
    /// The label that knitr uses, unless it makes one up.
    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// Everywhere that a label is written.
    pub fn label_option(&self) -> Option<&ChunkOption> {
        self.label_option.as_ref()
    }

    /// The options other than the label, in the order written.
    pub fn all(&self) -> &[ChunkOption] {
        &self.options
    }

    /// The option that any of its names stands for.
    pub fn get(&self, key: &str) -> Option<&ChunkOption> {
        let name = names::canonical(key);
        self.options.iter().chain(&self.label_option).find(|option| option.name == name)
    }

    /// The value that knitr uses for an option.
    pub fn value(&self, key: &str) -> Option<&Value> {
        self.get(key).map(|option| &option.winner().value)
    }

    /// Arguments without an `=` that knitr cannot use as the label, such as both in `{r a=1, b, c}`.
    pub fn strays(&self) -> &[Spelling] {
        &self.strays
    }

    /// What stops knitr, with ranges counted from the start of the chunk.
    pub fn errors(&self) -> &[(Range<usize>, OptionError)] {
        &self.errors
    }

    /// Every spelling of the label, the options and the strays.
    pub fn spellings(&self) -> impl Iterator<Item = &Spelling> {
        self.label_option
            .iter()
            .chain(&self.options)
            .flat_map(ChunkOption::spellings)
            .chain(&self.strays)
    }

    /// Reads the options as knitr's `parse_block` does.
    pub(super) fn read(arguments: Token, lines: Option<OptionText>) -> Self {
        let mut found = Found::default();
        let header = Arguments::of_header(arguments.text);
        let shifted =
            |range: Range<usize>| arguments.start + range.start..arguments.start + range.end;
        found.arguments(arguments.text, &header, OptionLocation::Header, shifted);
        if let Some(lines) = &lines {
            match &lines.items {
                Items::R(list) => {
                    found.arguments(&lines.text, list, OptionLocation::RLines, |it| {
                        lines.in_chunk(it)
                    })
                }
                Items::Yaml(entries) => found.entries(lines, entries),
            }
        }
        let Found { spellings, strays, errors } = found;
        let (labels, others): (Vec<_>, Vec<_>) = spellings.into_iter().partition(names_label);
        let (label, label_option) = read_label(labels, &others);
        Self { label, label_option, options: group(others), strays, errors, header, lines }
    }
}

#[derive(Default)]
struct Found {
    spellings: Vec<Spelling>,
    strays: Vec<Spelling>,
    errors: Vec<(Range<usize>, OptionError)>,
}

impl Found {
    fn arguments(
        &mut self,
        text: &str,
        list: &Arguments,
        location: OptionLocation,
        in_chunk: impl Fn(Range<usize>) -> Range<usize>,
    ) {
        let names = || list.iter().filter(|argument| argument.equals().is_none());
        let has_strays = list.error.as_ref().is_some_and(|(at_fault, _)| {
            names().count() > 1
                || names().any(|name| at_fault.contains(&name.syntax().range().start))
        });
        for (item, argument) in list.iter().enumerate() {
            let (key, range) = (argument.key(), argument.syntax().range());
            let spellings =
                if key.is_none() && has_strays { &mut self.strays } else { &mut self.spellings };
            spellings.push(Spelling {
                location,
                key: key.map(|key| r::name_value(key).unwrap_or_else(|| key.to_owned())),
                value: arguments::value_of(argument),
                written: text[range.clone()].to_owned(),
                range: in_chunk(range.clone()),
                item,
                value_start: argument.value().start - range.start,
            });
        }
        if let Some((range, error)) = list.error.clone() {
            let error = if location == OptionLocation::Header {
                OptionError::Header(error)
            } else {
                OptionError::RLines(error)
            };
            self.errors.push((in_chunk(range), error));
        }
    }

    fn entries(&mut self, lines: &OptionText, entries: &[Entry]) {
        let loaded = yaml::load(lines.content());
        if let Err(error) = &loaded {
            let range = lines.in_chunk(error.offset..error.offset);
            self.errors.push((range, OptionError::YamlLines(error.problem.clone())));
        }
        let is_aligned = |map: &Value| {
            map.pairs().len() == entries.len()
                && entries.iter().all(|entry| &lines.text[entry.key.clone()] != "<<")
        };
        let whole = loaded.ok().filter(is_aligned);
        for (item, entry) in entries.iter().enumerate() {
            let written = lines.text[entry.range.clone()].trim_end();
            let range = lines.in_chunk(entry.range.start..entry.range.start + written.len());
            let mut push = |key, value| {
                let (written, range) = (written.to_owned(), range.clone());
                self.spellings.push(Spelling {
                    location: OptionLocation::YamlLines,
                    key: Some(key),
                    value,
                    written,
                    range,
                    item,
                    value_start: entry.key.len() + 1,
                });
            };
            // If the lines are not valid as a whole, each entry is read alone, so that the valid
            // ones can still be shown and edited.
            match whole
                .as_ref()
                .map(|map| Ok(Value::Map([map.pairs()[item].clone()].into())))
                .unwrap_or_else(|| yaml::load(written))
            {
                Ok(map) => {
                    map.pairs().iter().for_each(|pair| push(pair.name.clone(), pair.value.clone()))
                }
                Err(_) => push(
                    yaml::key_text(&lines.text[entry.key.clone()]),
                    Value::Code(written.to_owned()),
                ),
            }
        }
    }
}

fn names_label(spelling: &Spelling) -> bool {
    match spelling.key.as_deref() {
        None | Some("label") => true,
        Some("id") => spelling.location != OptionLocation::Header,
        Some(_) => false,
    }
}

/// The label that one spelling gives.
fn label_text(spelling: &Spelling) -> Option<String> {
    match (&spelling.value, spelling.location) {
        (value, OptionLocation::YamlLines) => value.as_name(),
        (Value::Text(text), _) => Some(text.clone()).filter(|text| !text.is_empty()),
        (Value::Code(code) | Value::Number(_, code), _) => Some(r::deparse_label(code)),
        (value, _) => value.as_name().or(Some("NULL".to_owned())),
    }
}

/// The label, and its spellings in order of precedence. Option lines beat the header. Within each,
/// the key `label` beats an argument without a key, which beats the key `id`.
///
/// knitr reads `$label`, and R's partial matching answers that with a key such as `labels` if only
/// one starts with `label`. With such a key, an argument without a key is not the label.
fn read_label(
    spellings: Vec<Spelling>,
    others: &[Spelling],
) -> (Option<String>, Option<ChunkOption>) {
    fn only<'a>(mut items: impl Iterator<Item = &'a Spelling>) -> Option<&'a Spelling> {
        items.next().filter(|_| items.next().is_none())
    }
    let partial =
        || others.iter().filter(|it| it.key.as_ref().is_some_and(|key| key.starts_with("label")));
    let is_hidden = |location| {
        spellings.iter().any(|it| it.location == location && it.key.as_deref() == Some("label"))
            || only(partial().filter(|it| it.location == location)).is_some()
    };
    let labels: Vec<_> = spellings
        .iter()
        .map(|it| label_text(it).filter(|_| it.key.is_some() || !is_hidden(it.location)))
        .collect();
    let mut ranked: Vec<_> = labels.into_iter().zip(spellings).collect();
    ranked.sort_by_key(|(label, it)| {
        // If a key is repeated, knitr uses its first copy in the header, but its last in lines.
        let (key, copy) =
            (it.key.as_deref(), if it.location == OptionLocation::Header { 0 } else { it.item });
        Reverse((
            label.is_some(),
            it.location != OptionLocation::Header,
            key != Some("id"),
            key.is_some(),
            copy,
        ))
    });
    let label = ranked
        .first_mut()
        .and_then(|(label, _)| label.take())
        .or_else(|| label_text(only(partial())?));
    let spellings: Vec<_> = ranked.into_iter().map(|(_, spelling)| spelling).collect();
    let option =
        (!spellings.is_empty()).then(|| ChunkOption { name: "label".to_owned(), spellings });
    (label.filter(|label| !label.is_empty()), option)
}

/// Gathers the spellings of each option, in knitr's order of precedence: an alias over the
/// option's own name, dashes over dots, then an option line over the header. The exception is the
/// last copy of a key that the header repeats, since a line's value only replaces the first.
fn group(mut spellings: Vec<Spelling>) -> Vec<ChunkOption> {
    fn key(spelling: &Spelling) -> &str {
        spelling.key.as_deref().unwrap_or_default()
    }
    spellings.sort_by(|a, b| {
        (names::canonical(key(a)), key(a)).cmp(&(names::canonical(key(b)), key(b)))
    });
    let mut ranked: Vec<Vec<_>> = Vec::new();
    for spelling in spellings {
        let (written, name) = (key(&spelling), names::canonical(key(&spelling)));
        let previous =
            ranked.last().and_then(|group| group.last()).map(|(_, previous)| key(previous));
        let is_repeat = spelling.location == OptionLocation::Header && previous == Some(written);
        let dotted = names::dotted(written);
        let rank = (dotted != name, written != dotted, is_repeat, spelling.range.start);
        if previous.map(names::canonical) != Some(name) {
            ranked.push(Vec::with_capacity(1));
        }
        if let Some(group) = ranked.last_mut() {
            group.push((rank, spelling));
        }
    }
    ranked.sort_by_key(|group| group.iter().map(|(_, it)| it.range.start).min());
    let option = |mut group: Vec<(_, Spelling)>| {
        group.sort_by_key(|(rank, _)| Reverse(*rank));
        let name = names::canonical(key(&group[0].1)).to_owned();
        ChunkOption { name, spellings: group.into_iter().map(|(_, spelling)| spelling).collect() }
    };
    ranked.into_iter().map(option).collect()
}
