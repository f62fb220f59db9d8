//! A mention of a label, in prose, in a chunk option or in code.

use std::ops::Range;

/// The prefixes that make `@name` one of Quarto's cross-references and not a citation.
const QUARTO_PREFIXES: [&str; 20] = [
    "fig", "tbl", "lst", "sec", "eq", "thm", "lem", "cor", "prp", "cnj", "def", "exm", "exr",
    "sol", "rem", "tip", "nte", "wrn", "imp", "cau",
];

/// How a reference is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReferenceKind {
    /// `<<label>>` on a line of code.
    Embed,
    /// The value of the option named.
    Option(&'static str),
    /// `\@ref(fig:label)`, with its prefix.
    Bookdown(&'static str),
    /// `@fig-label`.
    Quarto,
}

/// One mention of a label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// How it is written.
    pub kind: ReferenceKind,
    /// The label that it names.
    pub name: String,
    /// The bytes of that name.
    pub range: Range<usize>,
}

impl Reference {
    /// Whether Quarto lets `@label` refer to a chunk with this label.
    pub fn is_quarto_label(label: &str) -> bool {
        label.split_once('-').is_some_and(|(prefix, _)| QUARTO_PREFIXES.contains(&prefix))
    }

    /// Whether it resolves over a whole book, and not only among the files knitted together.
    pub fn is_cross_reference(&self) -> bool {
        matches!(self.kind, ReferenceKind::Bookdown(_) | ReferenceKind::Quarto)
    }

    /// Whether this kind of reference works with the label. bookdown only accepts ASCII letters,
    /// digits and dashes.
    pub fn can_name(&self, label: &str) -> bool {
        !matches!(self.kind, ReferenceKind::Bookdown(_))
            || label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    }

    /// For a name such as `fig-cars-2`, which may mean one of a chunk's figures, that chunk's label.
    pub fn parent_name(&self) -> Option<&str> {
        let (parent, number) = self.name.rsplit_once('-')?;
        (self.is_cross_reference() && number.parse::<u32>().is_ok()).then_some(parent)
    }
}
