//! The attributes of an HTML tag.

use std::ops::Range;

use logos::Logos;

#[derive(Logos)]
#[logos(skip r"[ \t\r\n/]+")]
#[logos(subpattern value = r#"[ \t]*=[ \t]*("[^"]*"|'[^']*'|[^ \t\r\n"'<>]+)"#)]
enum TagToken {
    #[regex(r"[a-zA-Z_:@\x01][a-zA-Z0-9_:.\x01-]*(?&value)?")]
    Attribute,
    #[token(">")]
    Close,
}

/// The length of an HTML tag after its name, and where the value of its `id` lies.
pub(super) fn rest_of_tag(rest: &str) -> Option<(usize, Option<Range<usize>>)> {
    let mut id = None;
    for (token, span) in TagToken::lexer(rest).spanned() {
        if let TagToken::Close = token.ok()? {
            return Some((span.end, id));
        }
        if let Some((key, value)) = rest[span.clone()].split_once('=')
            && key.trim_ascii_end().eq_ignore_ascii_case("id")
        {
            let value = value.trim_ascii_start();
            let quote = usize::from(value.starts_with(['"', '\'']));
            id = Some(span.end - value.len() + quote..span.end - quote);
        }
    }
    None
}
