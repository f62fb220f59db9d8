//! A Markdown text's YAML blocks. Quarto takes settings from all of them, not only from the header.

use std::collections::HashMap;
use std::path::Path;

use super::code;
use super::config::{self, Renames};
use crate::render::error::RenderError;
use crate::render::pattern::pattern;
use crate::render::settings::{self, Settings};
use crate::syntax::BOM;
use crate::syntax::lines::normalised;

/// The contents of each block, found as Quarto's `readYamlFromMarkdown` finds them.
pub(super) fn find(text: &str) -> Vec<String> {
    let text = normalised(text.trim_start_matches(BOM)).replace(['\u{2028}', '\u{2029}'], "\n");
    let text = without_fenced_code(&pattern!(r"(?s)<!--.*?-->").replace_all(&text, ""));
    let block = pattern!(r"(?m)^---[ \t]*\n(\n*[ \t]*[^ \t\n](?s:.*?)\n)(?:---|\.\.\.)[ \t]*$");
    let contents = block.captures_iter(&text).map(|it| it[1].to_owned());
    // With a blank line below it, the first `---` is a horizontal rule.
    contents.filter(|yaml| !yaml.starts_with('\n')).collect()
}

fn without_fenced_code(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let mut numbers_of = HashMap::<_, Vec<_>>::new();
    for (number, line) in lines.iter().enumerate().filter(|(_, line)| line.contains("```")) {
        numbers_of.entry(line.trim_end()).or_default().push(number);
    }
    let (mut result, mut number) = (String::new(), 0);
    while let Some(line) = lines.get(number) {
        let closing = pattern!(r"^([\t >]*`{3,})[^`]*$").captures(line).and_then(|opening| {
            let numbers = numbers_of.get(&opening[1])?;
            numbers.get(numbers.partition_point(|&it| it < number + 2))
        });
        result.extend([if closing.is_some() { "" } else { line }, "\n"]);
        number = closing.unwrap_or(&number) + 1;
    }
    result
}

/// The text with each block made inert. `text` has `\n` for line breaks.
pub(super) fn inert(mut text: String, renames: &Renames) -> Result<String, RenderError> {
    for yaml in find(&text) {
        if let Some(inert) = config::inert_block(&yaml, None, renames)? {
            text = text.replace(&format!("\n{yaml}"), &format!("\n{inert}"));
        }
    }
    Ok(text)
}

/// The settings in a text that is about to be rendered. They are refused if they may still name
/// code, as they can with a comment in the middle of a key.
pub(super) fn checked_settings(text: &str, path: &Path) -> Result<Vec<Settings>, RenderError> {
    let mut blocks = find(text);
    // Quarto reads the blocks as one, so an entry can go on in the next.
    blocks.extend((blocks.len() > 1).then(|| blocks.concat()));
    let mut all = Vec::new();
    for yaml in blocks {
        let is_inert = match settings::parse(&yaml) {
            Ok(mut own) => {
                let removed = code::remove(&mut own);
                all.push(own);
                removed.is_empty()
            }
            Err(_) => !code::may_be_named_in(&yaml),
        };
        if !is_inert {
            return Err(RenderError::NotInert(path.to_owned()));
        }
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_found_outside_listings_and_comments() {
        let text = "---\r\na: 1\r\n...\r\n```yaml\n---\nb: 1\n---\n```\n<!--\n---\nc: 1\n---\n-->\n---\nd<!-- -->e: 1\n---\n\n---\n\nRule\n\n---\n";
        assert_eq!(find(text), ["a: 1\n", "de: 1\n"]);
    }

    #[test]
    fn code_in_disguise_is_refused() {
        for text in [
            "---\nfil<!-- -->ters: [a]\n---\n",
            "---\nlisting:\n---\n\n---\n  template: a\n---\n",
            "---\na: 1\na: 2\n\"\\x66ilters\": [a]\n---\n",
        ] {
            let text = inert(text.to_owned(), &Renames::default()).unwrap();
            let result = checked_settings(&text, Path::new("a.qmd"));
            assert!(matches!(result, Err(RenderError::NotInert(_))), "{text}");
        }
    }
}
