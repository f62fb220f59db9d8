//! pandoc's attributes: `{#id .class key="value"}`.

use std::ops::Range;

use logos::Logos;

use crate::syntax::lines::Line;

/// The attributes of a heading, a div or another element, as byte ranges in the document.
#[derive(Clone, Debug, Default)]
pub struct Attributes {
    /// The id, without its `#`. Of several, pandoc uses the last.
    pub id: Option<Range<usize>>,
    /// The classes, without their dots.
    pub classes: Vec<Range<usize>>,
    /// Keys and values, without quotes.
    pub pairs: Vec<(Range<usize>, Range<usize>)>,
}

/// `\x01` is the byte that stands in for inline code and shortcodes while paragraphs are read.
#[derive(Logos)]
#[logos(skip r"[ \t\r\n]+")]
#[logos(subpattern name = r"[a-zA-Z0-9_:.\x01\u{80}-\u{10FFFF}-]")]
#[logos(subpattern word = r"[a-zA-Z\x01\u{80}-\u{10FFFF}](?&name)*")]
enum AttributeToken {
    #[regex("#(?&name)+")]
    Id,
    #[regex(r"\.(?&word)")]
    Class,
    /// Short for `.unnumbered`.
    #[token("-")]
    Dash,
    #[regex("(?&word) ?=")]
    Key,
    #[token("}")]
    Close,
}

#[derive(Logos)]
enum ValueToken {
    #[regex(r#"(?s)"([^"\\]|\\.)*""#)]
    #[regex(r"(?s)'([^'\\]|\\.|'[a-zA-Z0-9])*'")]
    Quoted,
    #[regex(r#"(?s)([^ \t\r\n}"'\\]|\\.)([^ \t\r\n}\\]|\\.)*"#)]
    Bare,
}

impl Attributes {
    /// Reads the attributes at the start of `text`, which lies at `offset` in the document. Returns
    /// them with their length, or none if pandoc would take the brace for text.
    pub(super) fn read(text: &str, offset: usize) -> Option<(Self, usize)> {
        Self::read_with(text, offset, false)
    }

    fn read_with(text: &str, offset: usize, allows_spaced_equals: bool) -> Option<(Self, usize)> {
        let mut lexer = AttributeToken::lexer(text.strip_prefix('{')?);
        let in_document = |span: Range<usize>| offset + 1 + span.start..offset + 1 + span.end;
        let mut found = Self::default();
        loop {
            let token = lexer.next()?.ok()?;
            let Range { start, end } = lexer.span();
            match token {
                AttributeToken::Id => found.id = Some(in_document(start + 1..end)),
                AttributeToken::Class => found.classes.push(in_document(start + 1..end)),
                AttributeToken::Dash => {}
                AttributeToken::Close => return Some((found, 1 + end)),
                AttributeToken::Key => {
                    let key = lexer.slice().trim_end_matches([' ', '=']);
                    if allows_spaced_equals {
                        lexer.bump(usize::from(lexer.remainder().starts_with(' ')));
                    } else if lexer.slice().contains(' ') {
                        return None;
                    }
                    let end = lexer.span().end;
                    let mut values = ValueToken::lexer(lexer.remainder());
                    let (length, quote) = match values.next()? {
                        Ok(ValueToken::Quoted) => (values.span().end, 1),
                        Ok(ValueToken::Bare) => (values.span().end, 0),
                        Err(()) => (0, 0),
                    };
                    lexer.bump(length);
                    let value = in_document(end + quote..end + length - quote);
                    if key == "id" {
                        found.id = Some(value);
                    } else {
                        found.pairs.push((in_document(start..start + key.len()), value));
                    }
                }
            }
        }
    }
}

/// Whether inline code or a shortcode will change the text before pandoc reads it.
fn is_computed(text: &str) -> bool {
    text.contains("`r ") || text.contains("`{") || text.contains("{{<")
}

/// The attributes of a div, given the rest of its line after the colons. Returns none if they are
/// not valid, in which case the line opens no div. Quarto also accepts `key = "value"` here, since
/// it removes the spaces before pandoc reads the line.
pub(super) fn div_attributes(
    text: &str,
    rest: Range<usize>,
    is_quarto: bool,
) -> Option<Attributes> {
    /// How far past their first line attributes are followed. A bound keeps the time linear.
    const MORE_BYTES: usize = 512;
    let ends_fence = |after: &str| after.trim_start_matches([' ', '\t', ':']).is_empty();
    let within_reach = &text[rest.start..text.floor_char_boundary(rest.end + MORE_BYTES)];
    if let Some((attributes, length)) = Attributes::read_with(within_reach, rest.start, is_quarto) {
        let after = Line::at(text, rest.start + length).content;
        return (ends_fence(after) || is_computed(after)).then_some(attributes);
    }
    let written = &text[rest.clone()];
    let (word, after) = written.split_once([' ', '\t']).unwrap_or((written, ""));
    if ends_fence(after) {
        let class = rest.start..rest.start + word.len();
        return Some(Attributes { classes: vec![class], ..Attributes::default() });
    }
    is_computed(written).then(Attributes::default)
}

/// Splits the content of a heading's line into its title and its attributes.
pub(super) fn split_heading(text: &str, content: Range<usize>) -> (Range<usize>, Attributes) {
    let written = text[content.clone()].trim_ascii_start();
    let (start, written) = (content.end - written.len(), written.trim_ascii_end());
    let with_attributes = || {
        let brace = written.strip_suffix('}')?.rfind('{')?;
        let (title, braces) = written.split_at(brace);
        // In `[word]{.class}` and the like, the attributes belong to the title's last element.
        if title.ends_with([']', '`']) || braces == "{}" {
            return None;
        }
        let attributes = Attributes::read(braces, start + brace).map(|(it, _)| it);
        Some((title, attributes.or_else(|| is_computed(braces).then(Attributes::default))?))
    };
    let (title, attributes) = with_attributes().unwrap_or_else(|| (written, Attributes::default()));
    let title = title.trim_ascii_end();
    let without_hashes = Some(title.trim_end_matches('#')).filter(|it| it.ends_with(' '));
    (start..start + without_hashes.unwrap_or(title).trim_ascii_end().len(), attributes)
}
