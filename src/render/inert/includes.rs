//! A document's includes, spliced in so that they are made inert with it.

use std::path::Path;

use crate::knitr::{Include, IncludeKind};
use crate::project::{DocumentContext, Survey};
use crate::render::error::RenderError;
use crate::render::pattern::pattern;
use crate::render::spliced::SplicedText;

/// The document's text with its includes, and with `\n` for line breaks.
///
/// Quarto must not be left to include one of the project's files itself, as it would get the file
/// unconverted. So an include that could not be read is refused, and a line that Quarto alone
/// might take for an include is escaped.
pub(super) fn splice(
    context: &DocumentContext,
    survey: &Survey,
    root: &Path,
) -> Result<String, RenderError> {
    let expansion = context.expansion_with_listings(survey);
    let file_in_project = |include: &Include| {
        let file = context.resolve(include, &context.member.path, survey)?;
        Some(file.strip_prefix(root).ok()?.to_owned())
    };
    if let Some(file) = expansion.unresolved.iter().find_map(|it| file_in_project(&it.include)) {
        return Err(RenderError::IncludeNotInert(file));
    }
    let text = SplicedText::of_includes(&expansion).text;
    let shortcode = pattern!(r#"(?m)^(\s*)(\{\{<\s*include\s+["']?(.+?)["']?\s*>\}\})([^\S\n]*)$"#);
    let escaped = shortcode.replace_all(&text, |line: &regex::Captures| {
        let path = line[3].to_owned();
        let include = Include { kind: IncludeKind::Listing, path, range: 0..0, is_certain: true };
        match file_in_project(&include) {
            Some(_) => format!("{}{{{}}}{}", &line[1], &line[2], &line[4]),
            None => line[0].to_owned(),
        }
    });
    Ok(escaped.into_owned())
}
