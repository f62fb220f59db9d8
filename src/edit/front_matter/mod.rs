//! Setting and removing one key of the YAML header, line by line.

mod value;

pub(super) use self::value::NewValue;
use super::draft::Draft;
use super::{Edited, Refusal, yaml_entries};
use crate::knitr::yaml::write::{self, EXTRA_BREAKS};
use crate::knitr::yaml::{key_text, load};
use crate::knitr::{Dialect, Document, FrontMatter, Pair, Value};
use crate::limits::{NESTING, YAML_KEY_CHARS};
use crate::syntax::lines::{Line, is_blank, lines};
use crate::syntax::yaml::{self, Entry, Role};
use crate::syntax::{LineEnding, excerpt};

/// Sets the key under `parents` to a YAML value, making the header and the parents as needed.
/// Text that is not valid YAML is written as a string.
pub fn set_key(
    document: &Document,
    parents: &[&str],
    key: &str,
    value: &str,
) -> Result<Edited, Refusal> {
    let path = path(parents, key)?;
    change(document, &path, Some(&NewValue::parse(path[parents.len()], value)?))
}

/// Removes every copy of the key under `parents`.
pub fn remove_key(document: &Document, parents: &[&str], key: &str) -> Result<Edited, Refusal> {
    change(document, &path(parents, key)?, None)
}

fn path<'a>(parents: &[&'a str], key: &'a str) -> Result<Vec<&'a str>, Refusal> {
    if parents.len() >= NESTING {
        return Err(Refusal::TooDeep);
    }
    let checked = |key: &'a str| match key.contains(['\n', '\r'])
        || key.contains(EXTRA_BREAKS)
        || key.trim().is_empty()
    {
        true => Err(Refusal::BadHeaderKey(excerpt(key, 0, 80))),
        false => Ok(key.trim()),
    };
    parents.iter().copied().chain([key]).map(checked).collect()
}

pub(super) fn change(
    document: &Document,
    path: &[&str],
    value: Option<&NewValue>,
) -> Result<Edited, Refusal> {
    let mut draft = Draft::of(document);
    let rule = draft.ending.apply("---\n");
    let (open, close) = document.front_matter().map_or((&*rule, &*rule), FrontMatter::delimiters);
    let old = &document.text()[document.yaml_range()];
    let before = document.front_matter().map_or(Ok(&Value::Null), FrontMatter::value).ok();
    let starts_with_key =
        yaml::first_content(old).is_none_or(|it| matches!(it.role, Role::Key(_)) && it.indent == 0);
    let entries = document.front_matter().map(FrontMatter::entries).unwrap_or_default();
    if !starts_with_key && (before.is_some() || entries.is_empty()) {
        return Err(Refusal::HeaderNotKeys);
    }
    let editor = Editor { path, value, ending: draft.ending, dialect: document.dialect() };
    let new = editor.mapping(old, &entries, 0, 0)?;
    let header = FrontMatter::new(&draft.ending.mended(open, &new), &new, close);
    if let Some(before) = before {
        let after = header.value().map_err(|error| Refusal::BreaksHeader(error.problem.clone()))?;
        let is_set = match (after.at(path), value) {
            (Some(found), Some(value)) => found.agrees(&value.meaning),
            (found, value) => found.is_none() && value.is_none(),
        };
        // Changing what an anchor holds is meant to change its aliases.
        let has_aliases = old.contains('&') && old.contains('*');
        if !is_set || !is_rest_same(before, after, path, has_aliases) {
            return Err(Refusal::HeaderReadBack(path.join(".")));
        }
    }
    draft.front_matter = Some(header);
    draft.commit()
}

fn is_rest_same(before: &Value, after: &Value, path: &[&str], keys_only: bool) -> bool {
    let Some((key, deeper)) = path.split_first() else { return true };
    let (a, b) = (
        before.pairs().iter().filter(|it| it.key != *key),
        after.pairs().iter().filter(|it| it.key != *key),
    );
    let same = |(a, b): (&Pair, &Pair)| a.name == b.name && (keys_only || a.value.agrees(&b.value));
    let below = before.get(key).filter(|it| matches!(it, Value::Map(_))).zip(after.get(key));
    a.clone().count() == b.clone().count()
        && a.zip(b).all(same)
        && below.is_none_or(|(a, b)| is_rest_same(a, b, deeper, keys_only))
}

struct Editor<'a> {
    path: &'a [&'a str],
    /// None to remove the key.
    value: Option<&'a NewValue>,
    ending: LineEnding,
    dialect: Dialect,
}

impl Editor<'_> {
    /// Like [`Self::mapping`], for the lines under a key. The tree has nodes only for the top level.
    fn nested(&self, text: &str, column: usize, depth: usize) -> Result<String, Refusal> {
        self.mapping(text, &yaml::entries(text, column), column, depth)
    }

    /// The lines of a mapping whose keys stand at `column`, after the edit of `path[depth..]`.
    fn mapping(
        &self,
        text: &str,
        entries: &[Entry],
        column: usize,
        depth: usize,
    ) -> Result<String, Refusal> {
        let name = |entry: &Entry| key_text(&text[entry.key.clone()]);
        let copies: Vec<_> =
            entries.iter().filter(|entry| name(entry) == self.path[depth]).collect();
        let Some(&first) = copies.first() else {
            let missing = || Refusal::NoSuchKey {
                key: self.path[depth].to_owned(),
                present: entries.iter().map(name).collect(),
            };
            let new = self.new_entry(column, depth, self.value.ok_or_else(missing)?)?;
            return Ok(self.ending.join_lines([text, &self.ending.apply(&new)]));
        };
        if depth + 1 < self.path.len() {
            let new = self.parent(
                &text[first.range.clone()],
                first.key.end - first.range.start,
                column,
                depth,
            )?;
            return Ok(self.ending.join_lines([
                &text[..first.range.start],
                &new,
                &text[first.range.end..],
            ]));
        }
        let key = &text[first.range.start..first.key.end];
        let new = self
            .value
            .map(|value| self.ending.apply(&value.entry(key, column)))
            .unwrap_or_default();
        let replacements = [new.as_str()].into_iter().chain(std::iter::repeat(""));
        Ok(yaml_entries::replace(text, copies.into_iter().zip(replacements), self.ending))
    }

    /// New lines for `path[depth..]`, with `\n` for each line break.
    fn new_entry(&self, column: usize, depth: usize, value: &NewValue) -> Result<String, Refusal> {
        let key = write::string(self.path[depth]);
        let length = key.chars().count();
        let key = format!("{:column$}{key}", "", column = column.min(usize::from(u16::MAX)));
        match depth + 1 < self.path.len() {
            _ if length > YAML_KEY_CHARS => Err(Refusal::LongKey(length)),
            true => Ok(format!("{key}:\n{}", self.new_entry(column + 2, depth + 1, value)?)),
            false => Ok(value.entry(&key, column)),
        }
    }

    /// The entry of `path[depth]`, whose colon is at `colon`, after the edit under it.
    fn parent(
        &self,
        entry: &str,
        colon: usize,
        column: usize,
        depth: usize,
    ) -> Result<String, Refusal> {
        let (key, line) = (&entry[..=colon], Line::at(entry, colon + 1));
        let (inline, comment) =
            line.content.split_at(line.content.find(" #").unwrap_or(line.content.len()));
        let (head, children) = entry.split_at(line.end());
        if lines(children).any(|line| line.content.starts_with('\t') && !is_blank(line.content)) {
            return Err(Refusal::TabIndented(self.path[..=depth].join(".")));
        }
        let is_formats = matches!(self.path[0], "output" | "format");
        let first_child = yaml::first_content(children);
        if yaml::without_properties(inline.trim()).is_empty()
            && first_child.as_ref().is_none_or(|it| matches!(it.role, Role::Key(_)))
        {
            let children =
                self.nested(children, first_child.map_or(column + 2, |it| it.indent), depth + 1)?;
            // A format without options is spelt `default`, and Quarto refuses an empty value.
            let filler = match yaml::first_content(&children) {
                None if is_formats && depth == 1 => " default",
                None if self.dialect == Dialect::Quarto => " {}",
                _ => return Ok(self.ending.join_lines([head, &children])),
            };
            return Ok(self.ending.join_lines([
                &*[key, inline.trim_end(), filler, comment, line.ending].concat(),
                &children,
            ]));
        }
        let scalar = load(&entry[colon + 1..]).ok();
        let indent = " ".repeat(column + 2);
        let kept = match &scalar {
            Some(Value::Map(pairs)) if pairs.is_empty() => String::new(),
            Some(Value::Null) => String::new(),
            Some(Value::Text(text)) if text == "default" || text == self.path[depth + 1] => {
                String::new()
            }
            Some(Value::Text(format)) if is_formats && depth == 0 => {
                format!("{indent}{}: default\n", write::string(format))
            }
            _ => return Err(Refusal::NotAMapping(self.path[..=depth].join("."))),
        };
        let children = self.nested(&self.ending.apply(&kept), column + 2, depth + 1)?;
        Ok(self.ending.join_lines([&*[key, comment, line.ending].concat(), &children]))
    }
}
