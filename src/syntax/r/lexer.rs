//! R's tokens. Any text lexes: what R would reject becomes `Invalid` or `Unclosed`.

use std::ops::Range;

use logos::{Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\x0C\u{2000}-\u{2006}\u{2008}-\u{200A}\u{3000}]+")]
#[logos(subpattern wide = r"[\u{80}-\u{1FFF}\u{200B}-\u{2FFF}\u{3001}-\u{10FFFF}]")]
pub(crate) enum Token {
    #[regex(r"[\r\n]")]
    Newline,
    #[regex(r"#[^\r\n]*", allow_greedy = true)]
    Comment,
    #[regex(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?[Li]?")]
    #[regex(r"0[xX][0-9a-fA-F]+((\.[0-9a-fA-F]*)?[pP][+-]?[0-9]+)?[Li]?")]
    Number,
    #[regex(r#"(?s)"([^"\\]|\\.)*""#)]
    #[regex(r"(?s)'([^'\\]|\\.)*'")]
    #[regex(r#"[rR]["']-*[(\[{]"#, raw_string)]
    String,
    #[regex(r"(?s)`([^`\\]|\\.)*`")]
    QuotedName,
    /// A quote that nothing closes, with all that it swallows.
    #[regex(r#"(?s)"([^"\\]|\\.)*"#)]
    #[regex(r"(?s)'([^'\\]|\\.)*")]
    #[regex(r"(?s)`([^`\\]|\\.)*")]
    Unclosed,
    #[regex(r"([A-Za-z]|(?&wide)|\.([A-Za-z._]|(?&wide)))([A-Za-z0-9._]|(?&wide))*", priority = 1)]
    #[token(".")]
    Name,
    #[regex("TRUE|FALSE|NA|Inf|NaN|NA_(integer|real|character|complex)_|break|next")]
    Constant,
    #[token("NULL")]
    Null,
    #[token("_")]
    Placeholder,
    #[regex(r"function|\\")]
    Function,
    #[token("if")]
    If,
    #[token("else")]
    Else,
    #[token("for")]
    For,
    #[token("in")]
    In,
    #[token("while")]
    While,
    #[token("repeat")]
    Repeat,
    #[token("=")]
    Equals,
    #[regex("<-|<<-|:=|->|->>")]
    Arrow,
    #[token("?")]
    Question,
    #[token("~")]
    Tilde,
    #[regex(r"\|\|?|&&?")]
    Logical,
    #[token("!")]
    Not,
    #[regex("[<>]=?|[=!]=")]
    Comparison,
    #[regex("[+-]")]
    Sign,
    #[regex("[*/]")]
    Product,
    #[regex(r"%[^%\r\n]*%")]
    Special,
    #[token("|>")]
    Pipe,
    #[regex(r":|\^|\*\*")]
    Tight,
    #[regex("[$@]")]
    Member,
    #[regex(":::?")]
    Namespace,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("[[")]
    OpenDoubleBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    Invalid,
}

impl Token {
    /// How the token changes the depth of brackets.
    pub fn nesting(self) -> isize {
        match self {
            Self::OpenDoubleBracket => 2,
            Self::OpenParen | Self::OpenBracket | Self::OpenBrace => 1,
            Self::CloseParen | Self::CloseBracket | Self::CloseBrace => -1,
            _ => 0,
        }
    }

    pub fn is_trivia(self) -> bool {
        matches!(self, Self::Newline | Self::Comment)
    }
}

/// Takes the rest of a raw string such as `r"-(text)-"`, or all the rest if nothing ends it.
fn raw_string(lexer: &mut Lexer<Token>) -> Token {
    let mirror = |c| match c {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        other => other,
    };
    let closer: String = lexer.slice()[1..].chars().rev().map(mirror).collect();
    let end = lexer.remainder().find(&closer).map(|at| at + closer.len());
    lexer.bump(end.unwrap_or(lexer.remainder().len()));
    if end.is_some() { Token::String } else { Token::Unclosed }
}

pub(crate) fn tokens(code: &str) -> impl Iterator<Item = (Token, Range<usize>)> {
    // The pattern takes any wide character, since Unicode's classes would bloat the lexer.
    let is_word = |name: &str| name.chars().all(|c| c.is_ascii() || c.is_alphanumeric());
    Token::lexer(code).spanned().map(move |(token, span)| match token {
        Ok(Token::Name) if !is_word(&code[span.clone()]) => (Token::Invalid, span),
        token => (token.unwrap_or(Token::Invalid), span),
    })
}

/// The kind of the token, if the code is exactly one.
pub(super) fn only_token(code: &str) -> Option<Token> {
    tokens(code).next().filter(|(_, span)| *span == (0..code.len())).map(|(token, _)| token)
}

/// Whether R reads the text as a name without backticks.
pub(crate) fn is_syntactic_name(text: &str) -> bool {
    only_token(text) == Some(Token::Name)
}
