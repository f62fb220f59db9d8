//! A hash that tells whether a cell is still the same, without keeping its text.

use std::hash::BuildHasher;
use std::num::NonZeroU64;

use foldhash::quality::FixedState;

use crate::syntax::lines::normalised;

/// A hash of a block's text. Other line endings, and empty lines at either end, do not change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint(NonZeroU64);

impl Fingerprint {
    pub(crate) fn of(text: &str) -> Self {
        let hash = FixedState::default().hash_one(&*normalised(text.trim_matches(['\n', '\r'])));
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }
}
