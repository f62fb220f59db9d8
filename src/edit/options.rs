//! Setting and removing chunk options. If an option is written several times, setting it rewrites
//! the copy that knitr uses and deletes the others. Ways to write the value are tried in order, until
//! parsing the chunk again gives that value.

use super::draft::Draft;
use super::rewrite::{Changes, Rewrite, check_errors, require, same_spellings};
use super::{Edited, Refusal, option_value};
use crate::knitr::option_text::Items;
use crate::knitr::yaml::write;
use crate::knitr::{
    Cell, Chunk, ChunkOption, Dialect, Document, OptionLocation, Options, Spelling, Value, names,
};
use crate::project::Engine;
use crate::syntax::r;
use crate::syntax::{LineEnding, excerpt};

/// Sets an option to some R code. The key `label` takes text, and an empty one removes the label.
///
/// `engine` is the document's, from its [context](crate::project::DocumentContext). Only knitr can
/// evaluate R code in an option, so for other engines a constant such as `5L` is written as YAML.
pub fn set_option(
    document: &Document,
    index: usize,
    key: &str,
    value: &str,
    engine: Engine,
) -> Result<Edited, Refusal> {
    let (chunk, draft) = (super::chunk(document, index)?, Draft::of(document));
    let editor = OptionEditor::new(document, chunk, draft.ending);
    draft.with(index, Cell::Chunk(editor.set(key, value, engine)?))
}

/// Removes every spelling of an option, or of the label.
pub fn remove_option(document: &Document, index: usize, key: &str) -> Result<Edited, Refusal> {
    let (chunk, draft) = (super::chunk(document, index)?, Draft::of(document));
    let editor = OptionEditor::new(document, chunk, draft.ending);
    let key = r::name_value(key.trim()).unwrap_or_else(|| key.trim().to_owned());
    let spellings = editor.spellings(&key)?;
    if spellings.is_empty() {
        let present = chunk
            .options()
            .spellings()
            .map(|it| it.key.clone().unwrap_or_else(|| format!("`{}`", it.written)));
        return Err(Refusal::NoSuchOption {
            key: excerpt(&key, 0, 80),
            present: present.collect(),
        });
    }
    draft.with(index, Cell::Chunk(editor.remove(&spellings)?))
}

pub(super) struct OptionEditor<'a> {
    chunk: &'a Chunk,
    dialect: Dialect,
    ending: LineEnding,
}

impl<'a> OptionEditor<'a> {
    /// For a chunk that is, or is going to be, in the document.
    pub fn new(document: &Document, chunk: &'a Chunk, ending: LineEnding) -> Self {
        Self { chunk, dialect: document.dialect(), ending }
    }

    fn options(&self) -> &'a Options {
        self.chunk.options()
    }

    /// Everywhere that the key is written, starting with the copy that knitr uses. This includes the
    /// key written without a value.
    fn spellings(&self, key: &str) -> Result<Vec<&'a Spelling>, Refusal> {
        let strays = self.options().strays();
        if key == "label" && strays.len() > 1 {
            return Err(Refusal::AmbiguousLabel(
                strays.iter().map(|it| it.written.clone()).collect(),
            ));
        }
        let option = self.options().get(key).into_iter().flat_map(ChunkOption::spellings);
        Ok(option.chain(strays.iter().filter(|it| key == "label" || it.written == key)).collect())
    }

    pub fn remove(&self, spellings: &[&Spelling]) -> Result<Chunk, Refusal> {
        let rewrite = Rewrite::changing(self.chunk, &Changes::removing(spellings.iter().copied()))?;
        rewrite.build(self.ending, |after| self.check_rest(spellings, after, None))
    }

    pub fn set(&self, key: &str, value: &str, engine: Engine) -> Result<Chunk, Refusal> {
        let key = option_value::key(key)?;
        if key == "label" {
            return self.set_label(&option_value::label(value)?);
        }
        let code = option_value::code(&key, value)?;
        let (value, old) = (Value::from_r(&code), self.spellings(&key)?);
        // A first R chunk that is being added will switch the document to knitr.
        let has_r = engine == Engine::Knitr || self.chunk.language() == "r";
        let in_yaml = if has_r { None } else { option_value::constant(&code) };
        let in_yaml = in_yaml.as_ref().unwrap_or(&value);
        let is_meant = |it: &Spelling| {
            it.value == *if it.location == OptionLocation::YamlLines { in_yaml } else { &value }
        };
        let is_set = |options: &Options| {
            options.get(&key).is_some_and(|it| matches!(it.spellings(), [only] if is_meant(only)))
        };
        if is_set(self.options()) && self.options().errors().is_empty() {
            return Ok(self.chunk.clone());
        }
        let removed = Changes::removing(old.iter().copied());
        let as_lines = |key: &str| {
            write::spellings(in_yaml)
                .into_iter()
                .map(|value| format!("{key}: {value}\n"))
                .collect::<Vec<_>>()
        };
        let in_place = old.first().map(|winner| {
            let texts = if winner.location == OptionLocation::YamlLines {
                as_lines(self.written_key(winner))
            } else {
                self.as_argument(winner, &code).into_iter().collect()
            };
            texts
                .into_iter()
                .map(|text| removed.clone().with(winner, Some(text)))
                .collect::<Vec<_>>()
        });
        let mut candidates = in_place.unwrap_or_default();
        let is_new = candidates.is_empty();
        if is_new && self.takes_line(&key) {
            let key =
                if self.dialect == Dialect::Quarto { names::dashed(&key) } else { key.clone() };
            for line in as_lines(&write::string(&key)) {
                candidates.push(removed.clone());
                candidates.last_mut().into_iter().for_each(|it| it.lines.last.push(line.clone()));
            }
        }
        let fits_header = r::is_syntactic_name(names::dotted(&key));
        if is_new && fits_header {
            let mut changes = removed;
            changes.header.last.push(format!("{}={code}", names::dotted(&key)));
            candidates.push(changes);
        }
        match self.first_that_reads_back(&candidates, &old, &key, is_set) {
            Some(Err(_)) | None if is_new && !fits_header => {
                Err(Refusal::KeyNeedsOptionLine(excerpt(&key, 0, 80)))
            }
            result => result.unwrap_or(Err(Refusal::BadKey(key))),
        }
    }

    pub fn set_label(&self, label: &str) -> Result<Chunk, Refusal> {
        let old = self.spellings("label")?;
        if label.is_empty() {
            return self.remove(&old);
        }
        if old.len() == 1 && self.options().label() == Some(label) {
            return Ok(self.chunk.clone());
        }
        if let Some(lines) = old.iter().find(|it| it.is_mistaken_for_label()) {
            return Err(Refusal::LabelIsOptionLines(excerpt(&lines.written, 0, 80)));
        }
        let removed = Changes::removing(old.iter().copied());
        let (quoted, line) =
            (r::quote(label, '"'), |key: &str| format!("{key}: {}\n", write::string(label)));
        let as_first_argument = || match label.contains('=') {
            false if !option_value::is_balanced(label) => {
                Err(Refusal::UnbalancedLabel(excerpt(label, 0, 80)))
            }
            is_code => Ok([label.to_owned(), quoted.clone(), format!("label={quoted}")]
                .into_iter()
                .skip(usize::from(is_code))),
        };
        let mut candidates = Vec::new();
        if let Some(winner) = old.first() {
            let texts: Vec<_> = match winner.key {
                Some(_) if winner.location == OptionLocation::YamlLines => {
                    vec![line(self.written_key(winner))]
                }
                Some(_) => {
                    let mark = if winner.written.ends_with('\'') { '\'' } else { '"' };
                    self.as_argument(winner, &r::quote(label, mark)).into_iter().collect()
                }
                None if winner.item == 0 => as_first_argument()?.collect(),
                None => vec![
                    if r::is_syntactic_name(label) { label.to_owned() } else { quoted.clone() },
                    format!("label={quoted}"),
                ],
            };
            candidates
                .extend(texts.into_iter().map(|text| removed.clone().with(winner, Some(text))));
        } else {
            if self.takes_line("label") {
                candidates.push(Changes::default());
                candidates[0].lines.first = Some(line("label"));
            }
            match as_first_argument() {
                Err(refusal) if candidates.is_empty() => return Err(refusal),
                texts => candidates.extend(texts.into_iter().flatten().map(|text| {
                    let mut changes = Changes::default();
                    changes.header.first = Some(text);
                    changes
                })),
            }
        }
        let is_set = |options: &Options| {
            options.label() == Some(label)
                && options.label_option().is_some_and(|it| it.spellings().len() == 1)
        };
        self.first_that_reads_back(&candidates, &old, "label", is_set)
            .unwrap_or(Err(Refusal::EmptyLabel))
    }

    /// Whether to try writing a new key as an option line before trying the header.
    fn takes_line(&self, key: &str) -> bool {
        match (self.options().lines.as_ref().map(|lines| &lines.items), self.dialect) {
            (Some(Items::R(_)), _) | (None, Dialect::RMarkdown) => false,
            (_, Dialect::Quarto) => true,
            (Some(Items::Yaml(_)), Dialect::RMarkdown) => !r::is_syntactic_name(key),
        }
    }

    /// A YAML entry's key, with its quotes.
    fn written_key(&self, spelling: &Spelling) -> &'a str {
        let lines = self.options().lines.as_ref();
        lines.map_or("", |lines| match &lines.items {
            Items::Yaml(entries) => &lines.text[entries[spelling.item].key.clone()],
            Items::R(_) => "",
        })
    }

    /// An argument with a new value, if R can read its key.
    fn as_argument(&self, spelling: &Spelling, code: &str) -> Option<String> {
        let list = match (&self.options().lines, spelling.location) {
            (Some(lines), OptionLocation::RLines) if let Items::R(list) = &lines.items => list,
            _ => &self.options().header,
        };
        let argument = list.iter().nth(spelling.item)?;
        let key = spelling.key.as_ref().unwrap_or(&spelling.written);
        match argument.key().zip(argument.equals()) {
            Some((written, equals)) if names::dotted(key) == key => {
                r::name_value(written).map(|_| [written, equals.text, code].concat())
            }
            _ => r::is_syntactic_name(names::dotted(key))
                .then(|| format!("{}={code}", names::dotted(key))),
        }
    }

    /// The chunk from the first candidate that parses as intended, or else the first one's refusal.
    fn first_that_reads_back(
        &self,
        candidates: &[Changes],
        old: &[&Spelling],
        key: &str,
        is_set: impl Fn(&Options) -> bool,
    ) -> Option<Result<Chunk, Refusal>> {
        let mut results = candidates.iter().map(|changes| {
            Rewrite::changing(self.chunk, changes)?.build(self.ending, |after| {
                self.check_rest(old, after, Some(key))?;
                require(is_set(after.options()), after)
            })
        });
        let first = results.next()?;
        Some(first.or_else(|refusal| results.find_map(Result::ok).ok_or(refusal)))
    }

    /// Checks that the change left every other option as it was. `old` are the spellings that it removed.
    fn check_rest(
        &self,
        old: &[&Spelling],
        after: &Chunk,
        set_key: Option<&str>,
    ) -> Result<(), Refusal> {
        let (before, now) = (self.options(), after.options());
        check_errors(before, now)?;
        let gone: std::collections::HashSet<_> =
            old.iter().map(|it| std::ptr::from_ref(*it)).collect();
        let is_gone = |spelling: &Spelling| gone.contains(&std::ptr::from_ref(spelling));
        let new = set_key.and_then(|key| now.get(key)).map(ChunkOption::winner);
        let kept = now.spellings().filter(|it| new.is_none_or(|new| !std::ptr::eq(*it, new)));
        let is_label_gone = before.label_option().is_some_and(|label| is_gone(label.winner()));
        let hid_label =
            old.iter().any(|it| it.key.as_ref().is_some_and(|key| key.starts_with("label")));
        let may_relabel = set_key == Some("label")
            || is_label_gone
            || (hid_label && set_key.is_none())
            || !before.errors().is_empty();
        let is_same = same_spellings(before.spellings().filter(|it| !is_gone(it)), kept, before);
        require(is_same && (may_relabel || before.label() == now.label()), after)
    }
}
