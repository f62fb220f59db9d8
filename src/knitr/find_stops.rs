//! Finds the errors at which knitr's parser would give up on a document.

use foldhash::{HashMap, HashMapExt};

use super::{Dialect, Document, Stop, StopReason};
use crate::syntax::FenceError;
use crate::syntax::option_lines::Comment;

impl Document {
    /// Every place at which knitr's parser would stop, in order.
    pub fn stops(&self) -> &[Stop] {
        self.stops.get_or_init(|| self.find_stops())
    }

    fn find_stops(&self) -> Vec<Stop> {
        let document = self.as_knitted();
        let fences = document.fence_errors().iter().cloned().map(|error| match error {
            FenceError::Mismatch { line, expected } => {
                Stop { range: line, reason: StopReason::FenceMismatch(expected) }
            }
            FenceError::HeaderInFirstChunk { line } => {
                Stop { range: line, reason: StopReason::HeaderInFirstChunk }
            }
        });
        let mut stops: Vec<_> = fences.collect();
        for placed in document.chunks() {
            let options = placed.chunk.options();
            for (range, error) in options.errors() {
                stops.push(Stop {
                    range: placed.in_document(range),
                    reason: StopReason::Options(error.clone()),
                });
            }
            if self.dialect() == Dialect::Quarto
                && let Some(lines) = &options.lines
                && let own = Comment::of_engine(placed.chunk.engine())
                && lines.comment != own
            {
                let start = placed.in_document(&lines.in_chunk(0..0)).start;
                stops.push(Stop {
                    range: start - lines.comment.open.len()..start,
                    reason: StopReason::ForeignComment(own.open),
                });
            }
        }
        stops.extend(document.duplicate_labels());
        stops.sort_by_key(|stop| stop.range.start);
        stops
    }

    fn duplicate_labels(&self) -> Vec<Stop> {
        const MADE_UP: &str = "unnamed-chunk-";
        let mut by_label: HashMap<&str, _> = HashMap::with_capacity(self.cells().len() / 2);
        let (mut stops, mut unnamed) = (Vec::new(), Vec::new());
        let mut report = |label: &str, first: super::PlacedChunk, second: super::PlacedChunk| {
            let reason = StopReason::DuplicateLabel { label: label.to_owned(), first: first.start };
            stops.push(Stop { range: second.label_range(), reason });
        };
        for placed in self.chunks() {
            let Some(label) = placed.chunk.label() else {
                unnamed.push(placed);
                continue;
            };
            // Looking at the code only on a collision keeps this cheap enough for every edit.
            match by_label.insert(label, placed).filter(|first| first.chunk.has_code()) {
                Some(first) if placed.chunk.has_code() => report(label, first, placed),
                Some(first) => drop(by_label.insert(label, first)),
                None => {}
            }
        }
        for (label, named) in
            by_label.iter().filter(|(label, it)| label.starts_with(MADE_UP) && it.chunk.has_code())
        {
            let number =
                Some(&label[MADE_UP.len()..]).filter(|digits| !digits.starts_with(['0', '+']));
            let twin = number.and_then(|digits| unnamed.get(digits.parse::<usize>().ok()? - 1));
            if let Some(twin) = twin.filter(|twin| twin.chunk.has_code()) {
                report(label, *twin, *named);
            }
        }
        stops
    }
}
