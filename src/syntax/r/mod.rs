//! Just enough R to read chunk options: a lexer, literals, and a recogniser that accepts what R's
//! `parse()` does. The crates that parse R are all lenient, and accept `code-fold=TRUE`.

mod lexer;
mod literal;
mod recogniser;

pub(crate) use lexer::{Token, is_syntactic_name, tokens};
pub(crate) use literal::{
    decimal_value, deparse_label, format_number, name_value, quote, string_value, string_vector,
};
pub(crate) use recogniser::{SyntaxError, check_program, check_value};
