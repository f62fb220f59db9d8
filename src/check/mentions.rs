//! Words in the code that make a check stay silent, because R may then change the outcome.

use crate::project::Family;

/// The R option with which files that are knitted together may share labels.
pub(super) const ALLOWING_OPTION: &str = "knitr.duplicate.label";

/// Whether a file that is knitted with a member holds one of the words.
pub(super) fn mentions(family: &Family, member: usize, words: &[&'static str]) -> bool {
    family.circles_of(member).any(|circle| words.iter().any(|word| circle.mentions(word)))
}

pub(super) fn allows_duplicates(family: &Family) -> bool {
    mentions(family, family.own, &[ALLOWING_OPTION])
}
