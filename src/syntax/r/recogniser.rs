//! Whether R's parser accepts some code. It builds no tree, so precedence matters only where it
//! decides validity: comparisons do not chain, and a pipe needs a call on its right.

use std::collections::HashSet;
use std::ops::Range;

use super::lexer::{Token, Token::*, tokens};
use super::literal::{name_value, unquote};
use crate::limits::NESTING;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SyntaxError {
    Invalid,
    TooDeep,
}

type Checked<T = ()> = Result<T, SyntaxError>;

/// Checks code that is to stand after `key=` in a call.
pub(crate) fn check_value(code: &str) -> Checked {
    let mut parser = Parser::new(code, false);
    parser.expression(VALUE)?;
    require(parser.peek().is_none())
}

/// Checks any number of statements.
pub(crate) fn check_program(code: &str) -> Checked {
    Parser::new(code, true).statements(None)
}

fn require(condition: bool) -> Checked {
    condition.then_some(()).ok_or(SyntaxError::Invalid)
}

/// The binding power at which `=` is an assignment, and the one at which it is not allowed.
const STATEMENT: u8 = 0;
const VALUE: u8 = 1;

fn binding_power(operator: Token) -> Option<u8> {
    Some(match operator {
        Equals => STATEMENT,
        Question => VALUE,
        Arrow => 2,
        Tilde => 3,
        Logical => 4,
        Comparison => 6,
        Sign => 7,
        Product => 8,
        Special | Pipe => 9,
        Tight => 10,
        _ => return None,
    })
}

struct Parser<'a> {
    code: &'a str,
    /// In reverse, so that the next token is the last.
    tokens: Vec<(Token, Range<usize>)>,
    depth: usize,
    /// Inside parentheses and square brackets a line break is only space.
    lines_end_statements: bool,
    in_pipe: bool,
}

impl<'a> Parser<'a> {
    fn new(code: &'a str, lines_end_statements: bool) -> Self {
        let mut tokens: Vec<_> = tokens(code).filter(|(token, _)| *token != Comment).collect();
        tokens.reverse();
        Self { code, tokens, depth: 0, lines_end_statements, in_pipe: false }
    }

    fn skip_newlines(&mut self) {
        while self.tokens.pop_if(|(token, _)| *token == Newline).is_some() {}
    }

    fn peek(&mut self) -> Option<Token> {
        if !self.lines_end_statements {
            self.skip_newlines();
        }
        self.tokens.last().map(|(token, _)| *token)
    }

    /// The upcoming tokens, line breaks aside.
    fn ahead(&self) -> impl Iterator<Item = Token> {
        self.tokens.iter().rev().map(|(token, _)| *token).filter(|token| *token != Newline)
    }

    fn next(&mut self) -> Checked<(Token, &'a str)> {
        self.skip_newlines();
        let (token, span) = self.tokens.pop().ok_or(SyntaxError::Invalid)?;
        Ok((token, &self.code[span]))
    }

    fn eat(&mut self, token: Token) -> bool {
        self.peek() == Some(token) && self.tokens.pop().is_some()
    }

    fn expect(&mut self, token: Token) -> Checked {
        require(self.next()?.0 == token)
    }

    fn name(&mut self) -> Checked {
        let (token, text) = self.next()?;
        require(token != Null && name_value(text).is_some())
    }

    /// Runs `inside` and takes the closing bracket after it.
    fn until(&mut self, closer: Token, inside: impl FnOnce(&mut Self) -> Checked) -> Checked {
        let outer = std::mem::replace(&mut self.lines_end_statements, closer == CloseBrace);
        inside(self)?;
        self.lines_end_statements = outer;
        self.expect(closer)
    }

    fn statements(&mut self, end: Option<Token>) -> Checked {
        loop {
            while self.eat(Newline) || (end.is_some() && self.eat(Semicolon)) {}
            if self.peek() == end {
                return Ok(());
            }
            self.expression(STATEMENT)?;
            require(self.eat(Newline) || self.eat(Semicolon) || self.peek() == end)?;
        }
    }

    /// Returns whether the expression is a call.
    fn expression(&mut self, least_power: u8) -> Checked<bool> {
        self.depth += 1;
        if self.depth > NESTING + 1 {
            return Err(SyntaxError::TooDeep);
        }
        self.operand()?;
        let mut is_call = self.suffixes()?;
        let mut previous = None;
        while let Some(operator) = self.peek()
            && let Some(power) = binding_power(operator).filter(|&power| power >= least_power)
        {
            require(operator != Comparison || previous != Some(Comparison))?;
            self.tokens.pop();
            let outer = self.in_pipe;
            self.in_pipe |= operator == Pipe;
            let is_right_call = self.expression(power + 1)?;
            self.in_pipe = outer;
            require(operator != Pipe || is_right_call)?;
            (previous, is_call) = (Some(operator), false);
        }
        self.depth -= 1;
        Ok(is_call)
    }

    fn operand(&mut self) -> Checked {
        let (token, text) = self.next()?;
        let body = match token {
            Number | Constant | Null => return Ok(()),
            Placeholder => return require(self.in_pipe),
            Name | String | QuotedName => {
                require(
                    token == Name
                        || unquote(text).is_some_and(|it| token == String || !it.is_empty()),
                )?;
                return if self.eat(Namespace) { self.name() } else { Ok(()) };
            }
            OpenParen => return self.until(CloseParen, |it| it.expression(STATEMENT).map(drop)),
            OpenBrace => return self.until(CloseBrace, |it| it.statements(Some(CloseBrace))),
            Sign => 10,
            Not => 5,
            Tilde => 4,
            Question => 2,
            Repeat => STATEMENT,
            Function | If | While | For => {
                self.expect(OpenParen)?;
                self.until(CloseParen, |it| it.condition(token))?;
                STATEMENT
            }
            _ => return Err(SyntaxError::Invalid),
        };
        self.expression(body)?;
        if token == If && self.ahead().next() == Some(Else) {
            self.next()?;
            self.expression(STATEMENT)?;
        }
        Ok(())
    }

    /// What stands in the parentheses after a keyword.
    fn condition(&mut self, keyword: Token) -> Checked {
        if keyword == Function {
            return self.formals();
        }
        if keyword == For {
            require(self.eat(Name) || self.eat(QuotedName))?;
            self.expect(In)?;
        }
        self.expression(VALUE).map(drop)
    }

    fn formals(&mut self) -> Checked {
        let mut names = HashSet::new();
        while self.peek() != Some(CloseParen) {
            require(names.is_empty() || self.eat(Comma))?;
            let (token, text) = self.next()?;
            let name = name_value(text).filter(|_| matches!(token, Name | QuotedName));
            require(name.is_some_and(|name| names.insert(name)))?;
            if self.eat(Equals) {
                self.expression(VALUE)?;
            }
        }
        Ok(())
    }

    /// Calls, subscripts and members. Returns whether there was any.
    fn suffixes(&mut self) -> Checked<bool> {
        let mut is_call = false;
        loop {
            if self.eat(OpenParen) {
                self.until(CloseParen, Self::arguments)?;
            } else if self.eat(OpenBracket) {
                self.until(CloseBracket, Self::arguments)?;
            } else if self.eat(OpenDoubleBracket) {
                self.until(CloseBracket, Self::arguments)?;
                self.expect(CloseBracket)?;
            } else if self.eat(Member) {
                self.name()?;
            } else {
                return Ok(is_call);
            }
            is_call = true;
        }
    }

    fn arguments(&mut self) -> Checked {
        loop {
            if self.ahead().nth(1) == Some(Equals)
                && self.peek() != Some(Comma)
                && !self.at_closer()
            {
                require(name_value(self.next()?.1).is_some())?;
                self.next()?;
            }
            if self.peek() != Some(Comma) && !self.at_closer() {
                self.expression(VALUE)?;
            }
            if !self.eat(Comma) {
                return Ok(());
            }
        }
    }

    fn at_closer(&mut self) -> bool {
        matches!(self.peek(), Some(CloseParen | CloseBracket))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdicts are those of R 4.5 on `alist(a=CODE)`.
    #[test]
    fn agrees_with_r() {
        let valid = [
            "x |> f(y=_)",
            r"\(x) x",
            "r\"-(x)\")-\"",
            "x$'b'",
            "b?c",
            "1i",
            "(b=1)",
            "{b=1;2}",
            "x[[y[1]]]",
            "f(,)",
            "if(a) b else c",
            "-a^-b",
            "!a == b",
            "a::b(c)$d",
            "é日",
            "1e-2L",
            "function(x, ..., y=2) x",
            "a < b & c < d",
            r"'\u{e9}'",
            "~x",
            ".",
        ];
        let invalid = [
            "_",
            "x |> f",
            "1<2<3",
            "1e",
            "0x",
            "5 %%",
            r"'\u{0}'",
            r"'\x'",
            r"'\x41\u00e9'",
            r"'a\q'",
            "x$(b)",
            "a::b::c",
            "function(x,x) 1",
            "My caption",
            "50%",
            "a=1",
            "a, b",
            "“a”",
            "",
            "f(a-b=1)",
            "r\"(x",
            "``",
            "x[[1]",
            "_x",
            ".2x",
        ];
        for code in valid {
            assert_eq!(check_value(code), Ok(()), "{code}");
        }
        for code in invalid {
            assert_eq!(check_value(code), Err(SyntaxError::Invalid), "{code}");
        }
    }

    #[test]
    fn nests_up_to_the_limit() {
        let nested = |depth| check_value(&format!("{}1{}", "(".repeat(depth), ")".repeat(depth)));
        assert_eq!(nested(100), Ok(()));
        assert_eq!(nested(101), Err(SyntaxError::TooDeep));
        assert_eq!(check_value(&"-".repeat(1_000_000)), Err(SyntaxError::TooDeep));
    }
}
