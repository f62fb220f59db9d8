//! Meaning to diagnostics, without running R.
//!
//! An error means that knitr, rmarkdown or Quarto would stop; a warning, that the output would
//! silently be wrong. Agents act on findings, so where R code could make a difference a check
//! says nothing.

mod children;
mod chunks;
mod divs;
mod facts;
mod finding;
mod links;
mod mentions;
mod params;
mod stops;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

pub use finding::{Code, Finding, Severity};

use self::facts::Changes;
use self::links::Link;
use self::stops::stop_finding;
use crate::edit::Delta;
use crate::knitr::{Above, Document};
use crate::project::{DocumentContext, Family, Survey};
use crate::syntax::excerpt;

/// The findings that a document's own text settles, in order, if it has no files around it.
pub fn document(document: &Arc<Document>) -> Vec<Finding> {
    sorted(in_whole_text(&DocumentContext::alone(document)))
}

/// All findings in the family's own document, in order: also its references, its parameters, the
/// files that it names, labels that other members use, and broken settings.
pub fn family(family: &Family) -> Vec<Finding> {
    let broken = family.settings_errors.iter().map(|error| {
        let fix = "Mend that file; until then its settings and its list of chapters are unknown.";
        Finding::new(Code::InvalidSettings, 0..0, error.to_string(), fix)
    });
    let mut findings: Vec<_> = broken.chain(in_whole_text(&family.context)).collect();
    findings.extend(Link::ALL.into_iter().flat_map(|link| link.check(family)));
    sorted(findings)
}

fn in_whole_text(context: &DocumentContext) -> Vec<Finding> {
    let document = &context.member.document;
    let whole = 0..document.cells().len();
    let mut findings = local(context, std::slice::from_ref(&whole));
    if has_div_fence(document, &[whole]) {
        findings.extend(divs::check(document));
    }
    findings
}

/// The findings that an edit brought about, given its [origins](crate::edit::Edited::origins).
/// The rest of the family is read only if the edit touched something that reaches across cells.
pub fn introduced(
    before: &DocumentContext,
    after: &DocumentContext,
    origins: &[Option<usize>],
    survey: &Survey,
) -> Vec<Finding> {
    let (old, new) = (&before.member.document, &after.member.document);
    let [old_family, new_family] = [before, after]
        .map(|it| LazyCell::new(|| survey.family(&it.member.path, &it.member.document)));
    let delta = Delta::between(old, new, origins);
    let changes = Changes::between(before, after, &delta);
    let (mut before, mut after) = (local(before, &delta.old), local(after, &delta.new));
    if has_div_fence(old, &delta.old) || has_div_fence(new, &delta.new) {
        before.extend(divs::check(old));
        after.extend(divs::check(new));
    }
    let mut compare = |check: &dyn Fn(&Family) -> Vec<Finding>| {
        let found = check(&new_family);
        if !found.is_empty() {
            before.extend(check(&old_family));
        }
        after.extend(found);
    };
    for link in Link::ALL.into_iter().filter(|link| changes.put_at_risk(*link)) {
        compare(&|family| link.check(family));
    }
    if changes.remove_a_name() {
        let place =
            delta.new.first().map_or(new.text().len(), |run| new.cell_range(run.start).start);
        compare(&|family| links::dangling_elsewhere(family, place));
    }
    let mut known: HashMap<_, usize> = HashMap::new();
    for finding in before {
        *known.entry((finding.code, finding.message)).or_default() += 1;
    }
    after.retain(|it| {
        known
            .get_mut(&(it.code, it.message.clone()))
            .filter(|count| **count > 0)
            .map(|count| *count -= 1)
            .is_none()
    });
    sorted(after)
}

fn has_div_fence(document: &Document, runs: &[Range<usize>]) -> bool {
    runs.iter().cloned().flatten().any(|index| document.may_hold_div_fence(index))
}

fn sorted(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.range.start);
    findings
}

/// The errors of the whole document, and the warnings of some runs of its cells.
fn local(context: &DocumentContext, runs: &[Range<usize>]) -> Vec<Finding> {
    let (document, engine) = (&*context.member.document, context.engine);
    let mut findings: Vec<_> =
        document.stops().iter().filter_map(|stop| stop_finding(document, stop, engine)).collect();
    let yaml = document.yaml_range();
    if let Some(placed) = document.as_knitted().chunks_in(yaml.clone()).next() {
        let message = "this chunk stands inside the YAML header, where knitr runs it and pastes in its output";
        findings.push(Finding::new(
            Code::ChunkInHeader,
            placed.header_range(),
            message,
            "Move it below the header, or use inline code.",
        ));
    }
    if let Some(Err(error)) = document.front_matter().map(|header| header.value()) {
        let (at, message) =
            (yaml.start + error.offset, format!("the YAML header is not valid: {error}"));
        findings.push(Finding::new(
            Code::InvalidHeader,
            at..at,
            message,
            "Set the key again with set_frontmatter_key.",
        ));
    }
    let cells = || runs.iter().cloned().flatten();
    findings.extend(chunks::check(
        document,
        engine,
        cells().filter_map(|index| document.chunk_at(index)),
    ));
    let glued = cells().flat_map(|index| document.glued_headings_in(index));
    findings.extend(glued.filter(|it| it.above == Above::Paragraph).map(|heading| {
        let line = excerpt(&document.text()[heading.range.clone()], 0, 60);
        let message = format!("`{line}` renders as part of the paragraph above it");
        let fix = "Put a blank line above the heading.";
        Finding::new(Code::GluedHeading, heading.range.clone(), message, fix)
    }));
    findings
}
