//! A document as plain Markdown: its chunks become code listings, so that Quarto needs no engine
//! and shows inline code as written.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use super::config::{self, Renames};
use crate::knitr::Value;
use crate::knitr::{Cell, Chunk, Dialect, Document, Link};
use crate::project::{Engine, InheritedSettings};
use crate::render::error::RenderError;
use crate::render::pattern::pattern;
use crate::syntax::BOM;

/// The chunk options that hide a chunk's code when they are false.
const SHOWING_OPTIONS: [&str; 2] = ["echo", "include"];

/// Those of [`SHOWING_OPTIONS`] that a document's settings turn off, in the format `to` or in any
/// of its own. One text is converted for all formats, so hidden in one means hidden in all.
pub(super) fn switched_off(settings: &InheritedSettings, to: Option<&str>) -> Vec<&'static str> {
    let formats = settings.formats().iter().map(String::as_str).chain(to);
    let defaults: Vec<_> =
        formats.map(|it| settings.in_format(it).knitr_chunk_defaults()).collect();
    let is_off = |key: &&str| defaults.iter().any(|it| it.get(key) == Some(&Value::Bool(false)));
    SHOWING_OPTIONS.into_iter().filter(is_off).collect()
}

/// `text` has `\n` for line breaks. `switched_off` is what [`switched_off`] gives for it.
pub(super) fn inert(
    text: String,
    path: &Path,
    switched_off: &[&str],
    renames: &Renames,
) -> Result<String, RenderError> {
    let document = Document::parse(text, Dialect::Quarto)
        .map_err(|error| RenderError::at(path)(std::io::Error::other(error)))?;
    let yaml = &document.text()[document.yaml_range()];
    let mut result = match config::inert_block(yaml, renames.lost_stem(path), renames)? {
        Some(yaml) => format!("---\n{yaml}---\n"),
        None => document.text()[..document.cell_range(0).start].to_owned(),
    };
    let mut defaults = SHOWING_OPTIONS.map(|key| (key, Some(!switched_off.contains(&key))));
    let mut links = document.links().peekable();
    for (index, cell) in document.cells().iter().enumerate() {
        match cell {
            Cell::Prose(_) => {
                let range = document.cell_range(index);
                let end = range.end;
                let in_cell = std::iter::from_fn(|| links.next_if(|link| link.range.start < end));
                result += &relinked(document.text(), range, in_cell, renames);
            }
            Cell::Chunk(chunk) if Engine::is_diagram(chunk.engine()) => result += &cell.source(),
            Cell::Chunk(chunk) => {
                // Code that its author hid may hold what readers must not see.
                let is_shown = defaults.iter().all(|(key, default)| {
                    let own = chunk.options().value(key).and_then(|it| it.as_bool());
                    own.or(*default) != Some(false)
                });
                result += &listing(chunk, is_shown);
                defaults = defaults.map(|(key, old)| (key, set_by_code(chunk, key).or(old)));
            }
        }
    }
    Ok(escape_headers(&result).into_owned())
}

/// The value that a chunk's `knitr::opts_chunk$set()` gives an option for the chunks below. One that
/// only R could work out counts as hiding.
fn set_by_code(chunk: &Chunk, key: &str) -> Option<bool> {
    let lines = chunk.code_lines().filter(|line| !line.trim_start().starts_with('#'));
    let code = lines.collect::<Vec<_>>().join("\n");
    let (_, arguments) = code.split_once("opts_chunk$set(")?;
    let values = pattern!(r#"[\s(,]["'`]?(echo|include)["'`]?\s*=\s*([^,)\s]*)"#);
    let arguments = format!("({arguments}");
    let last = values.captures_iter(&arguments).filter(|it| &it[1] == key).last()?;
    Some(matches!(&last[2], "TRUE" | "T"))
}

fn listing(chunk: &Chunk, is_shown: bool) -> String {
    let (indent, fence) = (chunk.header().indent(), chunk.header().fence());
    if !is_shown || chunk.code_lines().next().is_none() || chunk.engine() == "comment" {
        return format!("{}\n", indent.trim_end());
    }
    let code: String = chunk.code_lines().map(|line| format!("{indent}{line}\n")).collect();
    format!("{fence}{{.{} .cell-code}}\n{code}{fence}\n", chunk.engine().to_lowercase())
}

/// A range of the text, with its links to renamed documents pointing at their new names.
fn relinked<'a>(
    text: &str,
    range: Range<usize>,
    links: impl Iterator<Item = &'a Link>,
    renames: &Renames,
) -> String {
    let (mut result, mut done) = (String::new(), range.start);
    for Link { target, .. } in links {
        let path = text[target.clone()].split('#').next().unwrap_or_default();
        if let Some(new) = renames.reference(path) {
            result.extend([&text[done..target.start], &new]);
            done = target.start + path.len();
        }
    }
    result + &text[done..range.end]
}

/// Quarto picks an engine by any line that looks like a chunk header, even inside a listing. In
/// double braces it only shows the line.
fn escape_headers(text: &str) -> Cow<'_, str> {
    let header = pattern!(r"(?m)^([\t >]*```+[\t ]*)(\{([a-zA-Z][a-zA-Z0-9_.]*).*\})[\t ]*$");
    header.replace_all(text, |line: &regex::Captures| match Engine::is_diagram(&line[3]) {
        true => line[0].to_owned(),
        false => format!("{}{{{}}}", &line[1], &line[2]),
    })
}

/// The document that an R script with a `#' ---` header stands for; none for any other script.
pub(super) fn from_script(script: &str) -> Option<String> {
    let script = script.trim_start_matches(BOM);
    if !pattern!(r"^\s*#'\s*---").is_match(script) {
        return None;
    }
    let (mut text, mut is_in_chunk) = (String::new(), false);
    for line in script.lines() {
        let prose = pattern!(r"^#+' ?(.*)").captures(line);
        let options = pattern!(r"^#+(?:\+|-| %%| ----+| @knitr)(.*?)-*\s*$").captures(line);
        if (prose.is_some() || options.is_some()) && std::mem::take(&mut is_in_chunk) {
            text += "````\n\n";
        }
        if let Some(prose) = prose {
            text.extend([&prose[1], "\n"]);
            continue;
        }
        if !is_in_chunk && !line.trim().is_empty() {
            text.extend(["\n````{r ", options.as_ref().map_or("", |it| &it[1]), "}\n"]);
            is_in_chunk = true;
        }
        if options.is_none() {
            text.extend([line, "\n"]);
        }
    }
    Some(if is_in_chunk { text + "````\n" } else { text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        let document = Document::parse(text.to_owned(), Dialect::Quarto).unwrap();
        let context = crate::project::DocumentContext::alone(&document.into());
        let off = switched_off(&context.settings, None);
        let result = inert(text.to_owned(), Path::new("a.qmd"), &off, &Renames::default());
        assert_eq!(result.unwrap(), expected);
    }

    #[test]
    fn chunks_become_listings() {
        check(
            "a\n> ```{R x}\n> #| eval: true\n> f()\n> ```\n",
            "a\n> ```{.r .cell-code}\n> f()\n> ```\n",
        );
        check("a\n```{r, include=FALSE}\nkey\n```\n```{dot}\ng\n```\n", "a\n\n```{dot}\ng\n```\n");
        check(
            "a\n````{verbatim}\n```{r}\n```\n````\n",
            "a\n````{.verbatim .cell-code}\n```{{r}}\n```\n````\n",
        );
    }

    #[test]
    fn the_header_picks_no_engine_and_still_hides_code() {
        check(
            "---\nknitr: {opts_chunk: {echo: false}}\nparams: {a: !r f()}\n---\n```{r}\n1\n```\n",
            "---\nparams:\n  a: f()\n---\n\n",
        );
    }

    #[test]
    fn a_setup_chunk_hides_the_code_below() {
        check(
            "a\n```{r, include=FALSE}\nknitr::opts_chunk$set(\n  dpi = 1, echo = FALSE)\n```\n```{r}\nkey\n```\n```{r, echo=TRUE}\n1\n```\n",
            "a\n\n\n```{.r .cell-code}\n1\n```\n",
        );
    }

    #[test]
    fn links_follow_a_renamed_document_and_examples_do_not() {
        let (copy, mut renames) = (tempfile::tempdir().unwrap(), Renames::default());
        std::fs::write(copy.path().join("b.Rmd"), "").unwrap();
        renames.add(Path::new("b.Rmd"), copy.path()).unwrap();
        let text = "[x](b.Rmd#top) `[x](b.Rmd)` [y](<b.Rmd>)\n\n[z]: ../b.Rmd\n";
        assert_eq!(
            inert(text.to_owned(), Path::new("a.qmd"), &[], &renames).unwrap(),
            "[x](b.qmd#top) `[x](b.Rmd)` [y](<b.qmd>)\n\n[z]: ../b.qmd\n"
        );
    }

    #[test]
    fn a_script_becomes_a_document() {
        let text = from_script("#' ---\n#' a: 1\n#' ---\n#+ x, echo=FALSE\nf()\n#' Text\ng()");
        let expected =
            "---\na: 1\n---\n\n````{r  x, echo=FALSE}\nf()\n````\n\nText\n\n````{r }\ng()\n````\n";
        assert_eq!(text.as_deref(), Some(expected));
        assert_eq!(from_script("f()\n#' ---"), None);
    }
}
