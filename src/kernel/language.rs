//! The language of a piece of code, or of a kernel.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    R,
    Python,
    Julia,
    /// As it was spelt, since the names of knitr's engines are case-sensitive.
    Other(String),
}

impl Language {
    pub fn named(name: &str) -> Self {
        let mut known = [Self::R, Self::Python, Self::Julia].into_iter();
        let found = known.find(|language| language.name().eq_ignore_ascii_case(name));
        found.unwrap_or_else(|| Self::Other(name.to_owned()))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::R => "r",
            Self::Python => "python",
            Self::Julia => "julia",
            Self::Other(name) => name,
        }
    }

    /// The spelling by which kernels are compared: Jupyter ignores letter case.
    pub(super) fn lowercased(&self) -> Self {
        Self::named(&self.name().to_lowercase())
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
