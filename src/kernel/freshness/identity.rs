//! Tells which step of an earlier version of a document each of its present steps was.
//!
//! A wrong match would run code that nobody has asked for, and a missed one would drop a chunk's
//! objects. So the surest evidence comes first: the label, then the text, then the place.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::outline::StepSource;
use crate::edit::Difference;

/// The share of their words that two steps must have in common to match without a common place.
const SIMILAR: f64 = 0.5;
/// Past this many pairs, steps are not compared word by word.
const MOST_COMPARISONS: usize = 40_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    New,
    /// With its position among the old steps.
    Same(usize),
    /// Its code was part of a neighbour's.
    SplitFrom(usize),
}

/// The first `placed` of the old steps are the earlier document. The rest were deleted before.
pub(super) fn origins(old: &[&StepSource], placed: usize, new: &[StepSource]) -> Vec<Origin> {
    let mut pairs = Pairs { old, new, found: vec![None; new.len()], taken: vec![false; old.len()] };
    pairs.match_by(|step| step.label.as_deref());

    // A pair that has been found is the same token on both sides, whatever its text.
    let token =
        |step: &StepSource, pair: Option<usize>| pair.ok_or((step.is_inline, step.inputs.code));
    let old_tokens: Vec<_> =
        (0..placed).map(|at| token(old[at], pairs.taken[at].then_some(at))).collect();
    let new_tokens: Vec<_> = new.iter().zip(&pairs.found).map(|(it, at)| token(it, *at)).collect();
    let gaps = Difference::between(&old_tokens, &new_tokens);
    let (mut old_start, mut new_start) = (0, 0);
    let end = Difference { old: placed..placed, new: new.len()..new.len() };
    for gap in gaps.iter().chain([&end]) {
        for (old_at, new_at) in (old_start..gap.old.start).zip(new_start..) {
            pairs.join(old_at, new_at);
        }
        (old_start, new_start) = (gap.old.end, gap.new.end);
    }
    pairs.match_by(|step| Some((step.is_inline, step.inputs.code)));

    for is_inline in [false, true] {
        for gap in &gaps {
            let free = |pairs: &Pairs| pairs.free(gap.old.clone(), gap.new.clone(), is_inline);
            pairs.match_similar(free(&pairs), SIMILAR);
            match free(&pairs) {
                (olds, news) if olds.len() == news.len() => pairs.match_in_order(olds, news),
                unequal => pairs.match_similar(unequal, SIMILAR / 4.0),
            }
        }
        pairs.match_similar(pairs.free(0..placed, 0..new.len(), is_inline), SIMILAR);
    }
    pairs.into_origins()
}

struct Pairs<'a> {
    old: &'a [&'a StepSource],
    new: &'a [StepSource],
    /// For each new step, its old one.
    found: Vec<Option<usize>>,
    taken: Vec<bool>,
}

type Candidates = (Vec<usize>, Vec<usize>);

impl<'a> Pairs<'a> {
    fn join(&mut self, old_at: usize, new_at: usize) {
        if !self.taken[old_at] && self.found[new_at].is_none() {
            (self.taken[old_at], self.found[new_at]) = (true, Some(old_at));
        }
    }

    fn free(
        &self,
        olds: impl Iterator<Item = usize>,
        news: impl Iterator<Item = usize>,
        is_inline: bool,
    ) -> Candidates {
        (
            olds.filter(|&at| !self.taken[at] && self.old[at].is_inline == is_inline).collect(),
            news.filter(|&at| self.found[at].is_none() && self.new[at].is_inline == is_inline)
                .collect(),
        )
    }

    fn match_by<K: Eq + Hash>(&mut self, key: impl Fn(&'a StepSource) -> Option<K>) {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (at, step) in self.old.iter().enumerate().filter(|(at, _)| !self.taken[*at]) {
            if let Some(key) = key(step) {
                waiting.entry(key).or_default().push_back(at);
            }
        }
        for (new_at, step) in self.new.iter().enumerate() {
            if self.found[new_at].is_none()
                && let Some(old_at) = key(step).and_then(|key| waiting.get_mut(&key)?.pop_front())
            {
                self.join(old_at, new_at);
            }
        }
    }

    /// Whether two steps have labels, which at this stage can only be different ones.
    fn are_both_labelled(&self, old_at: usize, new_at: usize) -> bool {
        self.old[old_at].label.is_some() && self.new[new_at].label.is_some()
    }

    fn match_in_order(&mut self, olds: Vec<usize>, news: Vec<usize>) {
        for (old_at, new_at) in olds.into_iter().zip(news) {
            if !self.are_both_labelled(old_at, new_at) {
                self.join(old_at, new_at);
            }
        }
    }

    fn match_similar(&mut self, (olds, news): Candidates, least: f64) {
        if !(1..=MOST_COMPARISONS).contains(&olds.len().saturating_mul(news.len())) {
            return;
        }
        let old_words: Vec<_> = olds.iter().map(|&at| words(&self.old[at].code)).collect();
        let mut scores = Vec::new();
        for new_at in news {
            let new_words = words(&self.new[new_at].code);
            for (&old_at, old_words) in olds.iter().zip(&old_words) {
                let common = old_words.intersection(&new_words).count();
                let score = common as f64 / (old_words.len() + new_words.len() - common) as f64;
                let least = if self.are_both_labelled(old_at, new_at) { SIMILAR } else { least };
                if score >= least {
                    scores.push((score, old_at, new_at));
                }
            }
        }
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        scores.into_iter().for_each(|(_, old_at, new_at)| self.join(old_at, new_at));
    }

    fn into_origins(self) -> Vec<Origin> {
        let origin = |(at, step): (usize, &StepSource)| {
            if let Some(old_at) = self.found[at] {
                return Origin::Same(old_at);
            }
            let code = step.code.trim();
            let gave_it_up = |neighbour: usize| {
                let old_at = (*self.found.get(neighbour)?)?;
                let has_moved = self.old[old_at].code.contains(code)
                    && !self.new[neighbour].code.contains(code);
                has_moved.then_some(Origin::SplitFrom(old_at))
            };
            let neighbours = at.checked_sub(1).into_iter().chain([at + 1]);
            neighbours.filter(|_| !step.is_inline).find_map(gave_it_up).unwrap_or(Origin::New)
        };
        self.new.iter().enumerate().map(origin).collect()
    }
}

fn words(code: &str) -> HashSet<&str> {
    code.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::Origin::{New, Same, SplitFrom};
    use super::*;

    /// Each step is `label:code`, or just its code.
    fn check(old: &[&str], new: &[&str]) -> Vec<Origin> {
        let step = |text: &&str| match text.split_once(':') {
            Some((label, code)) => StepSource::chunk(Some(label), (), code.to_owned()),
            None => StepSource::chunk(None, (), text.to_string()),
        };
        let [old, new] = [old, new].map(|steps| steps.iter().map(step).collect::<Vec<_>>());
        origins(&old.iter().collect::<Vec<_>>(), old.len(), &new)
    }

    #[test]
    fn labels_come_before_texts_and_texts_before_places() {
        assert_eq!(check(&["a:x", "b:y"], &["b:x", "a:y"]), [Same(1), Same(0)]);
        assert_eq!(check(&["x", "y", "z"], &["z", "x", "y"]), [Same(2), Same(0), Same(1)]);
        assert_eq!(check(&["a:x"], &["b:x"]), [Same(0)]);
        assert_eq!(check(&["x", "y", "z"], &["x", "other", "z"]), [Same(0), Same(1), Same(2)]);
        assert_eq!(check(&["x", "y", "x"], &["y", "x"]), [Same(1), Same(2)]);
    }

    #[test]
    fn a_new_chunk_is_not_taken_for_an_old_one() {
        assert_eq!(check(&["a:fit(d)"], &["b:unlink(all)"]), [New]);
        assert_eq!(check(&["fit(d, 1)"], &["unlink(all)", "fit(d, 2)"]), [New, Same(0)]);
        assert_eq!(check(&["x"], &["x", "x"]), [Same(0), New]);
        assert_eq!(check(&["x", "y"], &["y", "new"]), [Same(1), New]);
    }

    #[test]
    fn a_chunk_is_followed_through_a_move_with_an_edit_and_through_a_split() {
        let moved = check(&["m = fit(d, 1)", "y", "z"], &["y", "z", "m = fit(d, 2)"]);
        assert_eq!(moved, [Same(1), Same(2), Same(0)]);
        assert_eq!(check(&["a:x = 1\ny = 2"], &["a:x = 1", "y = 2"]), [Same(0), SplitFrom(0)]);
    }
}
