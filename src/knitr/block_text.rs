//! A document as a row of *blocks*, for comparing versions: block 0 is the YAML header, empty if
//! there is none, and block `n + 1` is cell `n`.

use std::sync::Arc;

use super::{Document, Fingerprint};
use crate::syntax::BOM;

impl Document {
    /// The bytes of a block: 0 is the YAML header with its delimiters, and `n + 1` is cell `n`.
    pub fn block_text(&self, block: usize) -> &str {
        match block.checked_sub(1) {
            Some(index) => &self.text()[self.cell_range(index)],
            None => {
                let start = if self.has_bom() { BOM.len() } else { 0 };
                &self.text()[start..self.cell_range(0).start]
            }
        }
    }

    /// The fingerprint of each [block](Self::block_text).
    pub fn fingerprints(&self) -> &Arc<[Fingerprint]> {
        self.fingerprints.get_or_init(|| {
            let cells = self.cells().iter().enumerate().map(|(index, cell)| {
                *cell.fingerprint().get_or_init(|| Fingerprint::of(self.block_text(index + 1)))
            });
            [Fingerprint::of(self.block_text(0))].into_iter().chain(cells).collect()
        })
    }
}
