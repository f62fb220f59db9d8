//! saphyr's events to a [`Value`], without recursion and within the stated limits.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::libyaml::Copy;
use super::{Schema, YamlError, YamlProblem};
use crate::knitr::{Pair, Value};
use crate::limits::{ALIAS_NODES, DOCUMENT_BYTES, NESTING};

/// The first document of the text, as `yaml::yaml.load` gives it.
pub(crate) fn load(text: &str) -> Result<Value, YamlError> {
    load_as(text, Schema::R)
}

/// The first document of the text, with the types that one program gives its scalars.
pub(crate) fn load_as(text: &str, schema: Schema) -> Result<Value, YamlError> {
    let copy = Copy::of(text)?;
    // Only the last line of a text can lack its line break, which saphyr would make up.
    let open_end = (!text.ends_with(['\n', '\r'])).then(|| copy.text.chars().count());
    let mut loader = Loader { schema, ..Loader::default() };
    for event in Parser::new_from_str(&copy.text) {
        let (marker, result) = match event {
            Ok((event, span)) => (
                span.start,
                loader.take(event, open_end.is_some_and(|end| span.end.index() >= end)),
            ),
            Err(error) if error.info().contains("recursion limit") => {
                (*error.marker(), Err(YamlProblem::TooDeep))
            }
            Err(error) => (*error.marker(), Err(YamlProblem::Syntax(error.info().to_owned()))),
        };
        result.map_err(|problem| problem.at(copy.original_offset(marker.line(), marker.col())))?;
    }
    Ok(loader.root.unwrap_or(Value::Null))
}

/// The text that a key stands for, without its quotes.
pub(crate) fn key_text(written: &str) -> String {
    let written = written.trim_end_matches([' ', '\t']);
    match written.starts_with(['"', '\'']).then(|| load(written)) {
        Some(Ok(Value::Text(text))) => text,
        _ => written.to_owned(),
    }
}

/// What a value would take if its aliases were written out.
#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
    depth: usize,
}

#[derive(Default)]
struct Collection {
    anchor: usize,
    size: Size,
    items: Vec<Value>,
    mapping: Option<Mapping>,
}

#[derive(Default)]
struct Mapping {
    pairs: Vec<Pair>,
    /// Each name so far, and whether a `<<` brought it in.
    names: HashMap<String, bool>,
    key: Option<Key>,
}

enum Key {
    Merge,
    Named { text: String, name: String },
}

#[derive(Default)]
struct Loader {
    schema: Schema,
    open: Vec<Collection>,
    anchors: HashMap<usize, (Value, Size)>,
    expanded: Size,
    root: Option<Value>,
}

impl Loader {
    fn take(&mut self, event: Event, is_at_open_end: bool) -> Result<(), YamlProblem> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
                let text =
                    text.strip_suffix('\n').filter(|_| is_block && is_at_open_end).unwrap_or(&text);
                let value = self.schema.resolve(text, style, tag.as_deref());
                let plain = (style == ScalarStyle::Plain).then_some(text);
                self.finish(value, plain, anchor, Size { nodes: 1, bytes: text.len(), depth: 0 })
            }
            Event::Alias(anchor) => {
                let unfinished =
                    || YamlProblem::Syntax("an alias stands inside its own anchor".to_owned());
                let (value, size) = self.anchors.get(&anchor).cloned().ok_or_else(unfinished)?;
                self.expanded.nodes += size.nodes;
                self.expanded.bytes += size.bytes;
                if self.expanded.nodes > ALIAS_NODES || self.expanded.bytes > DOCUMENT_BYTES {
                    return Err(YamlProblem::TooLarge);
                }
                self.finish(value, None, 0, size)
            }
            Event::SequenceStart(anchor, _) => self.start(anchor, None),
            Event::MappingStart(anchor, _) => self.start(anchor, Some(Mapping::default())),
            Event::SequenceEnd | Event::MappingEnd => {
                let Collection { anchor, size, items, mapping } =
                    self.open.pop().unwrap_or_default();
                let value = mapping
                    .map_or_else(|| Value::List(items.into()), |it| Value::Map(it.pairs.into()));
                self.finish(
                    value,
                    None,
                    anchor,
                    Size { nodes: size.nodes + 1, depth: size.depth + 1, ..size },
                )
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, anchor: usize, mapping: Option<Mapping>) -> Result<(), YamlProblem> {
        self.open.push(Collection { anchor, mapping, ..Collection::default() });
        if self.open.len() > NESTING { Err(YamlProblem::TooDeep) } else { Ok(()) }
    }

    fn finish(
        &mut self,
        value: Value,
        plain: Option<&str>,
        anchor: usize,
        size: Size,
    ) -> Result<(), YamlProblem> {
        if self.open.len() + size.depth > NESTING {
            return Err(YamlProblem::TooDeep);
        }
        if anchor != 0 {
            self.anchors.insert(anchor, (value.clone(), size));
        }
        let Some(parent) = self.open.last_mut() else {
            self.root.get_or_insert(value);
            return Ok(());
        };
        parent.size.nodes += size.nodes;
        parent.size.bytes += size.bytes;
        parent.size.depth = parent.size.depth.max(size.depth);
        match &mut parent.mapping {
            Some(mapping) => mapping.take(value, plain, self.schema),
            None => {
                parent.items.push(value);
                Ok(())
            }
        }
    }
}

impl Mapping {
    fn take(
        &mut self,
        value: Value,
        plain: Option<&str>,
        schema: Schema,
    ) -> Result<(), YamlProblem> {
        match self.key.take() {
            None if plain == Some("<<") => self.key = Some(Key::Merge),
            None => {
                let name = value.as_name().unwrap_or_default();
                if self.names.get(&name) == Some(&false) {
                    return Err(YamlProblem::RepeatedKey(name));
                }
                self.key = Some(Key::Named { text: plain.unwrap_or(&name).to_owned(), name });
            }
            Some(Key::Named { text, name }) => {
                // In Quarto a key overrides the one that a `<<` brought in.
                if schema == Schema::Quarto && self.names.remove(&name).is_some() {
                    self.pairs.retain(|pair| pair.name != name);
                }
                self.add(Pair { key: text, name, value }, false);
            }
            Some(Key::Merge) => {
                for source in value.items() {
                    let Value::Map(pairs) = source else {
                        return Err(YamlProblem::Syntax("`<<` can only merge mappings".to_owned()));
                    };
                    pairs.iter().for_each(|pair| self.add(pair.clone(), true));
                }
            }
        }
        Ok(())
    }

    /// In R the first copy of a name wins, even a merged one.
    fn add(&mut self, pair: Pair, is_merged: bool) {
        if !self.names.contains_key(&pair.name) {
            self.names.insert(pair.name.clone(), is_merged);
            self.pairs.push(pair);
        }
    }
}
