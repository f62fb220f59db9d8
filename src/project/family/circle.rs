//! A set of files that are knitted together.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::knitr::Document;
use crate::project::includes::IncludeBase;
use crate::project::memo::Memo;

/// A member's part in a circle. A file that is pulled in twice has two.
#[derive(Clone, Debug)]
pub struct Knitted {
    /// An index into [`Family::members`](super::Family::members).
    pub member: usize,
    /// Its content.
    pub document: Arc<Document>,
    /// False where `eval` may keep the file out.
    pub is_certain: bool,
    /// Where its parent pulls it in; none for a chapter or an outermost document.
    pub pulled_in_at: Option<Range<usize>>,
    /// How many files lie between it and the outermost one.
    pub(super) depth: usize,
    pub(super) base: Arc<IncludeBase>,
}

/// The files that are knitted together.
#[derive(Debug)]
pub struct Circle {
    /// In the order of knitting, so all that a file pulls in follows it directly.
    pub parts: Vec<Knitted>,
    places: HashMap<usize, Vec<usize>>,
    labels: OnceLock<HashMap<String, Vec<usize>>>,
    mentions: Memo<&'static str, bool>,
}

impl Circle {
    pub(super) fn new(parts: Vec<Knitted>) -> Self {
        let mut places: HashMap<_, Vec<_>> = HashMap::default();
        for (place, part) in parts.iter().enumerate() {
            places.entry(part.member).or_default().push(place);
        }
        Self { parts, places, labels: OnceLock::new(), mentions: Memo::default() }
    }

    /// Where a member stands among the parts.
    pub fn places_of(&self, member: usize) -> &[usize] {
        self.places.get(&member).map_or(&[], Vec::as_slice)
    }

    /// The places of the parts that a member pulls in, directly or through other files, each with
    /// the range in the member at which that starts.
    pub fn pulled_in_by(&self, member: usize) -> Vec<(usize, Range<usize>)> {
        let Some(&own) = self.places_of(member).first() else { return Vec::new() };
        let (depth, mut through) = (self.parts[own].depth, 0..0);
        let below = (own + 1..self.parts.len()).take_while(|&it| self.parts[it].depth > depth);
        let with_range = |place: usize| {
            let part = &self.parts[place];
            if let Some(range) = part.pulled_in_at.as_ref().filter(|_| part.depth == depth + 1) {
                through = range.clone();
            }
            (place, through.clone())
        };
        below.map(with_range).collect()
    }

    /// Whether any chunk has this label.
    pub fn has_label(&self, label: &str) -> bool {
        self.labels().contains_key(label)
    }

    /// The places of the parts that are sure to be knitted and store code under a label.
    pub fn owners_of(&self, label: &str) -> &[usize] {
        self.labels().get(label).map_or(&[], Vec::as_slice)
    }

    fn labels(&self) -> &HashMap<String, Vec<usize>> {
        self.labels.get_or_init(|| {
            let mut labels: HashMap<_, Vec<_>> = HashMap::default();
            for (place, part) in self.parts.iter().enumerate() {
                for chunk in part.document.chunks().map(|it| it.chunk) {
                    let Some(label) = chunk.label() else { continue };
                    let owners = labels.entry(label.to_owned()).or_default();
                    if part.is_certain && chunk.has_code() && owners.last() != Some(&place) {
                        owners.push(place);
                    }
                }
            }
            labels
        })
    }

    /// Whether any file holds a word.
    pub fn mentions(&self, word: &'static str) -> bool {
        self.mentions.get(word, || {
            let finder = memchr::memmem::Finder::new(word);
            self.parts.iter().any(|part| finder.find(part.document.text().as_bytes()).is_some())
        })
    }
}
