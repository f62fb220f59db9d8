//! Any edit, and what must hold after it, stated apart from the pipeline's own read-back.

use arbitrary::{Result, Unstructured};
use rmd_editor::check;
use rmd_editor::edit::{self, Edited, NewChunk, Refusal, Reversal, TextEdit};
use rmd_editor::knitr::{Cell, Chunk, Document, Value};
use rmd_editor::project::{Engine, Family, Survey};

use super::generate::{self, ENGINES, HEADER_KEYS, KEYS, LABELS, pick};

#[derive(Debug)]
pub enum Edit {
    AddChunk(usize, &'static str, &'static str, String),
    AddProse(usize, String),
    Delete(usize),
    Move(usize, usize),
    Split(usize, usize),
    Merge(usize, usize),
    Replace(usize, String, Option<&'static str>),
    Prepend(usize, String),
    Append(usize, String),
    SetOption(usize, String, String),
    RemoveOption(usize, String),
    SetKey(Vec<&'static str>, &'static str, String),
    RemoveKey(Vec<&'static str>, &'static str),
    ReplaceText(String, String),
    MoveSection(String, Option<String>),
    Rename(usize, &'static str),
}

impl Edit {
    pub fn arbitrary(u: &mut Unstructured, document: &Document) -> Result<Self> {
        let last = document.cells().len().saturating_sub(1);
        let (cell, other) = (u.int_in_range(0..=last)?, u.int_in_range(0..=last + 1)?);
        let chunks: Vec<_> = document.chunks().collect();
        let placed = u.choose(&chunks).ok();
        let chunk = placed.map_or(0, |it| it.index);
        let present: Vec<_> = placed
            .iter()
            .flat_map(|it| it.chunk.options().spellings())
            .filter_map(|it| it.key.as_deref())
            .collect();
        let keys = if present.is_empty() || u.arbitrary()? { KEYS } else { &present };
        let key = u.choose(keys)?.to_string();
        let parents =
            (0..u.int_in_range(0..=4)? / 2).map(|_| pick(u, HEADER_KEYS)).collect::<Result<_>>()?;
        let mut heading = || {
            u.choose(document.headings())
                .ok()
                .map(|it| document.text()[it.title.clone()].to_owned())
        };
        let (moved, before) = (heading().unwrap_or_default(), heading());
        let text = generate::text(u)?;
        Ok(match u.int_in_range(0..=18)? {
            0 => Self::AddChunk(
                other,
                pick(u, ENGINES)?,
                if u.arbitrary()? { pick(u, LABELS)? } else { "" },
                text,
            ),
            1 => Self::AddProse(other, text),
            2 => Self::Delete(cell),
            3 => Self::Move(cell, other),
            4 => Self::Split(chunk, u.int_in_range(1..=4)?),
            5 => Self::Merge(chunk, chunk + u.int_in_range(1..=2)?),
            6 => Self::Replace(
                cell,
                text,
                if u.ratio(1, 3)? { Some(pick(u, ENGINES)?) } else { None },
            ),
            7 => Self::Prepend(cell, text),
            8 => Self::Append(cell, text),
            9..=11 if key == "label" => Self::SetOption(chunk, key, pick(u, LABELS)?.to_owned()),
            9..=11 if matches!(&*key, "labels" | "id" | "engine") => {
                Self::SetOption(chunk, key, "'bash'".to_owned())
            }
            9..=11 => Self::SetOption(chunk, key, generate::r_value(u)?.to_owned()),
            12 => Self::RemoveOption(chunk, key),
            13 | 14 => {
                Self::SetKey(parents, pick(u, HEADER_KEYS)?, generate::yaml_value(u)?.to_owned())
            }
            15 => Self::RemoveKey(parents, pick(u, HEADER_KEYS)?),
            16 => Self::ReplaceText(pick(u, &["x <- 1", "Text.", "\ny", "# A"])?.to_owned(), text),
            17 => Self::MoveSection(moved, before.filter(|_| text.len() % 2 == 0)),
            _ => Self::Rename(chunk, pick(u, LABELS)?),
        })
    }

    fn apply(&self, document: &Document) -> Result<Edited, Refusal> {
        match self {
            Self::AddChunk(at, language, label, source) => edit::add_chunk(
                document,
                *at,
                &NewChunk { language, label, options: Vec::new(), source },
                engine(document),
            ),
            Self::AddProse(at, text) => edit::add_prose(document, *at, text),
            Self::Delete(at) => edit::delete_cell(document, *at),
            Self::Move(from, to) => edit::move_cell(document, *from, *to),
            Self::Split(at, offset) => edit::split_chunk(document, *at, *offset),
            Self::Merge(start, end) => edit::merge_chunks(document, *start, *end),
            Self::Replace(at, text, language) => {
                edit::replace_source(document, *at, text, *language)
            }
            Self::Prepend(at, text) => edit::prepend(document, *at, text),
            Self::Append(at, text) => edit::append(document, *at, text),
            Self::SetOption(at, key, value) => {
                edit::set_option(document, *at, key, value, engine(document))
            }
            Self::RemoveOption(at, key) => edit::remove_option(document, *at, key),
            Self::SetKey(parents, key, value) => edit::set_key(document, parents, key, value),
            Self::RemoveKey(parents, key) => edit::remove_key(document, parents, key),
            Self::ReplaceText(old, new) => edit::replace_text(document, None, old, new, true),
            Self::MoveSection(heading, before) => {
                edit::move_section(document, heading, before.as_deref())
            }
            Self::Rename(at, label) => {
                Ok(edit::rename_chunk(&alone(document), *at, label)?.remove(0).edited)
            }
        }
    }

    /// Makes the edit, and panics unless the result is as meant. Returns nothing if it is refused.
    pub fn verify(&self, old: &Document) -> Option<Document> {
        let edited =
            self.apply(old).inspect_err(|refusal| assert!(refusal.to_string().len() > 20)).ok()?;
        let new = Document::parse(edited.document.text(), old.dialect()).unwrap();
        let require = |holds: bool, what: &str| {
            assert!(holds, "{what}\n{self:?}\nbefore: {:?}\nafter:  {:?}", old.text(), new.text())
        };
        require(new.cells() == edited.document.cells(), "the edited tree is not the text's");
        require(!old.stops().is_empty() || new.stops().is_empty(), "knitr would now refuse it");
        require(
            old.text().starts_with('\u{feff}') == new.text().starts_with('\u{feff}'),
            "the mark changed",
        );
        let replacements = TextEdit::diff(old.text(), new.text());
        require(
            TextEdit::apply(old.text(), &replacements).as_deref() == Some(new.text()),
            "the replacements differ",
        );
        require(self.keeps_other_bytes(old, &new, &edited), "other bytes changed");
        require(self.is_as_meant(old, &new, &edited), "it does not read as meant");
        let undone = Reversal::between(old, &new).apply(&new);
        require(undone.is_some_and(|it| it.text() == old.text()), "undoing it gives other bytes");
        let revised = old.revised(new.text()).unwrap();
        require(revised.cells() == new.cells(), "a revision is not the text's");
        let [before, after] = [alone(old), alone(&new)];
        let survey = Survey::of_nothing();
        let introduced =
            check::introduced(&before.context, &after.context, &edited.origins, &survey);
        let all = check::family(&survey.family("doc.Rmd".as_ref(), after.document()));
        require(introduced.iter().all(|it| all.contains(it)), "a problem is reported that is none");
        Some(new)
    }

    /// A cell that the edit did not name may gain a fence or a blank line at its edge, no more.
    fn keeps_other_bytes(&self, old: &Document, new: &Document, edited: &Edited) -> bool {
        let is_header_edit = matches!(self, Self::SetKey(..) | Self::RemoveKey(..));
        if matches!(self, Self::Rename(..)) {
            return old.cells().len() == new.cells().len();
        }
        let core = |cell: &Cell| {
            let source = cell.source();
            let fence = cell
                .as_chunk()
                .and_then(|it| it.tree().closing_fence())
                .map_or(source.len(), |it| it.start);
            source[..fence].trim_matches(['\r', '\n', '>', ' ', '\t']).to_owned()
        };
        let mut others =
            edited.origins.iter().enumerate().filter(|(index, _)| !edited.focus.contains(index));
        (is_header_edit || old.text()[old.yaml_range()] == new.text()[new.yaml_range()])
            && others.all(|(index, origin)| {
                origin.is_none_or(|at| core(&old.cells()[at]) == core(&new.cells()[index]))
            })
    }

    fn is_as_meant(&self, old: &Document, new: &Document, edited: &Edited) -> bool {
        let chunk = |document, at| edit::chunk(document, at).ok();
        let code = |chunk: &Chunk| {
            chunk
                .code_lines()
                .filter(|it| !it.trim().is_empty())
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let all_code = |document: &Document| {
            document.chunks().flat_map(|it| code(it.chunk)).collect::<Vec<_>>()
        };
        let has_lines = |text: &str| {
            edited
                .focus
                .iter()
                .any(|&at| text.lines().all(|line| new.cells()[at].text().contains(line)))
        };
        let (before, after) = (old.chunks().count(), new.chunks().count());
        // A blank line that parts two chunks is a cell, so an index may have shifted.
        let written = |number: usize| edit::chunk(new, edited.focus[number]).unwrap();
        let successor = |at: usize| {
            let index = edited.origins.iter().position(|origin| *origin == Some(at));
            edit::chunk(new, index.unwrap()).unwrap()
        };
        match self {
            Self::AddChunk(_, _, label, source) => {
                let added = written(0);
                after == before + 1
                    && has_lines(source)
                    && (label.is_empty() || added.label() == Some(label.trim_matches('"')))
            }
            Self::AddProse(_, text)
            | Self::Replace(_, text, None)
            | Self::Prepend(_, text)
            | Self::Append(_, text) => after == before && (text.is_empty() || has_lines(text)),
            Self::Replace(at, _, Some(language)) => {
                successor(*at).language().eq_ignore_ascii_case(language)
            }
            Self::Delete(at) => after == before - usize::from(chunk(old, *at).is_some()),
            Self::Move(..) | Self::MoveSection(..) => visible_lines(old) == visible_lines(new),
            Self::Split(at, _) => {
                let has_eval = |chunk: &Chunk| chunk.options().value("eval").is_some();
                all_code(old) == all_code(new)
                    && has_eval(chunk(old, *at).unwrap()) == has_eval(written(1))
            }
            Self::Merge(at, _) => {
                all_code(old) == all_code(new)
                    && chunk(old, *at).unwrap().label() == successor(*at).label()
            }
            Self::SetOption(at, key, value) if key != "label" => {
                let meant = Value::from_r(&value.replace("false", "FALSE"));
                // Without R, a constant is written as YAML.
                let is_meant = |found: &Value| {
                    *found == meant
                        || (engine(old) != Engine::Knitr
                            && !matches!(found, Value::Code(_))
                            && (found.strings(), found.as_bool())
                                == (meant.strings(), meant.as_bool()))
                };
                all_code(old) == all_code(new)
                    && (value == "hide"
                        || successor(*at).options().value(key.trim()).is_some_and(is_meant))
            }
            Self::SetOption(at, _, label) => {
                successor(*at).label() == Some(label.trim_matches('"'))
            }
            Self::Rename(at, label) => successor(*at).label() == Some(label.trim_matches('"')),
            Self::RemoveOption(at, key) => {
                all_code(old) == all_code(new) && successor(*at).options().get(key).is_none()
            }
            Self::SetKey(parents, key, _) | Self::RemoveKey(parents, key) => {
                let was_valid = old.front_matter().is_none_or(|it| it.value().is_ok());
                !was_valid
                    || new.setting(&[&parents[..], &[key]].concat()).is_some()
                        == matches!(self, Self::SetKey(..))
            }
            Self::ReplaceText(..) => after == before,
        }
    }
}

/// The cells' lines that are not blank, in any order.
fn visible_lines(document: &Document) -> Vec<String> {
    let text: String = document.cells().iter().map(|cell| cell.text() + "\n").collect();
    let mut lines: Vec<_> = text
        .lines()
        .filter(|line| !line.trim_matches(['>', ' ', '\t']).is_empty())
        .map(str::to_owned)
        .collect();
    lines.sort();
    lines
}

fn engine(document: &Document) -> Engine {
    alone(document).context.engine
}

fn alone(document: &Document) -> Family {
    Family::alone(
        "doc.Rmd".into(),
        Document::parse(document.text(), document.dialect()).unwrap().into(),
    )
}

/// Panics unless the text round-trips and every range that is reported for it lies in it.
pub fn verify_reading(document: &Document) {
    let text = document.text();
    assert_eq!(document.syntax().syntax().to_string(), text);
    let findings = check::family(&alone(document)).into_iter().map(|it| it.range);
    let references = document.references().into_iter().map(|it| it.range);
    let headings = document
        .headings()
        .iter()
        .flat_map(|it| [it.title.clone(), it.range.start..it.section_end]);
    let options = document.chunks().flat_map(|placed| {
        placed.chunk.options().spellings().map(move |it| placed.in_document(&it.range))
    });
    let divs = document.divs().iter().flat_map(|it| it.attributes.classes.clone());
    let shortcodes = document.shortcodes(0..text.len());
    let prose = divs
        .chain(document.literal_blocks().iter().map(|it| it.range.clone()))
        .chain(document.code_spans().cloned())
        .chain(document.ids().into_iter().map(|it| it.range))
        .chain(document.citations().map(|it| it.key.clone()))
        .chain(document.links().flat_map(|it| [it.range.clone(), it.target.clone()]))
        .chain(shortcodes.into_iter().flat_map(|it| [it.range, it.name, it.arguments]))
        .chain(document.inline_code(0..text.len()).map(|it| it.code.range()));
    for range in findings.chain(references).chain(headings).chain(options).chain(prose) {
        assert!(text.get(range.clone()).is_some(), "{range:?} is not in {text:?}");
    }
}
