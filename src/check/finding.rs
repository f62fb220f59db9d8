//! What a check reports.

use std::ops::Range;

/// How bad a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The render would stop.
    Error,
    /// The output would silently be wrong.
    Warning,
}

impl Severity {
    /// `error` or `warning`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident,)*) => {
        /// The kind of a finding. `docs/checks.md` explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The stable name.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// A code always has the same severity.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }
        }
    };
}

codes! {
    FenceMismatch "fence-mismatch" Error,
    InvalidChunkHeader "invalid-chunk-header" Error,
    InvalidOptionLines "invalid-option-lines" Error,
    InvalidHeader "invalid-yaml-header" Error,
    InvalidSettings "invalid-settings" Error,
    DuplicateLabel "duplicate-label" Error,
    MissingFile "missing-file" Error,
    Unreadable "unreadable-file" Error,
    DanglingReference "dangling-reference" Warning,
    MisspeltOption "misspelt-option" Warning,
    IgnoredOptionLine "ignored-option-line" Warning,
    OverriddenOption "overridden-option" Warning,
    UnclosedChunk "unclosed-chunk" Warning,
    UnclosedDiv "unclosed-div" Warning,
    StrayDivFence "stray-div-fence" Warning,
    GluedHeading "glued-heading" Warning,
    UndeclaredParam "undeclared-param" Warning,
    ChunkInHeader "chunk-in-yaml-header" Warning,
}

/// One problem in a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// The bytes at fault.
    pub range: Range<usize>,
    /// What is wrong. It holds no line number, so it stays the same when text above it changes.
    pub message: String,
    /// The way out, as a sentence.
    pub fix: String,
    /// The offset of another place in the document that has a part in it.
    pub related: Option<usize>,
}

impl Finding {
    pub(crate) fn new(
        code: Code,
        range: Range<usize>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { code, range, message: message.into(), fix: fix.into(), related: None }
    }
}

/// The known name that a name is most likely a slip for.
pub(super) fn slip_for<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let dotted = |name: &str| name.replace(['_', '-'], ".");
    let name = dotted(name);
    let is_slip = |known: &&str| {
        let is_respelt = name.eq_ignore_ascii_case(&dotted(known));
        // One other letter makes a short name another word: `mode` is no slip for `code`.
        let may_be_word = known.len() <= 4 && name.len() <= known.len() && !known.starts_with('e');
        is_respelt
            || (!may_be_word
                && known.len() <= 100
                && strsim::osa_distance(&name, &dotted(known)) == 1)
    };
    known.filter(|known| known.len().abs_diff(name.len()) <= 1).find(is_slip)
}
