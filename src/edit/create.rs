//! A new document.

use super::draft::Draft;
use super::front_matter::{NewValue, change};
use super::joins::Spacing;
use super::new_text::NewText;
use super::piece::Piece;
use super::{Edited, Refusal};
use crate::knitr::{Dialect, Document, FrontMatter};

/// What a new document starts with. An empty field is left out.
#[derive(Clone, Copy, Debug, Default)]
pub struct NewDocument<'a> {
    /// Text, never read as YAML.
    pub title: &'a str,
    /// Text, never read as YAML.
    pub author: &'a str,
    /// YAML for `output` or `format`. None means HTML, unless the body's own header names one.
    pub format: Option<&'a str>,
    /// A whole draft: prose and chunks, and perhaps a YAML header to add the other fields to.
    pub body: &'a str,
}

/// Makes a document, with `\n` line endings and no byte order mark.
pub fn create(new: &NewDocument, dialect: Dialect) -> Result<Edited, Refusal> {
    let body = NewText::new(new.body.trim_start_matches(crate::syntax::BOM))?;
    let mut text = body.as_str().to_owned();
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let mut body = Document::parse(text, dialect)?;
    if body.front_matter().is_none() {
        let gap = if body.text().starts_with('\n') || body.text().is_empty() { "" } else { "\n" };
        body = body.revised(format!("---\n---\n{gap}{}", body.text()))?;
    }
    let format_key = if dialect == Dialect::Quarto { "format" } else { "output" };
    let format = new.format.unwrap_or(if body.setting(&[format_key]).is_some() {
        ""
    } else {
        "html_document"
    });
    let format = match (dialect, format.trim()) {
        (Dialect::Quarto, "html_document") => "html",
        (Dialect::Quarto, "pdf_document") => "pdf",
        (Dialect::Quarto, "word_document") => "docx",
        _ => format,
    };
    let fields = [
        ("title", new.title, NewValue::text(new.title)),
        ("author", new.author, NewValue::text(new.author)),
        (format_key, format.trim(), NewValue::parse(format_key, format)?),
    ];
    let empty = Document::parse("", dialect)?;
    let mut header = Document::parse(&body.text()[..body.cell_range(0).start], dialect)?;
    for (key, _, value) in fields.iter().filter(|(_, given, _)| !given.is_empty()) {
        header = change(&header, &[key], Some(value))?.document;
    }
    if let Some(Err(error)) = header.front_matter().map(FrontMatter::value) {
        return Err(Refusal::BadYamlValue(error.problem.clone()));
    }
    let mut draft = Draft::of(&empty);
    draft.front_matter = header.front_matter().cloned();
    draft.pieces = body.cells().iter().cloned().map(Piece::new).collect();
    draft.spacing = Spacing::CaptionedChunks;
    draft.commit()
}
