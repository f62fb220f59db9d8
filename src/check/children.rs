//! What stops a document's render in the files that it pulls in. Each is reported where the
//! document names the file.

use std::ops::Range;

use super::mentions::allows_duplicates;
use super::stops::stop_finding;
use super::{Code, Finding};
use crate::project::{Circle, Family};

pub(super) fn check(family: &Family) -> Vec<Finding> {
    let mut findings = Vec::new();
    for circle in family.circles_of(family.own) {
        let pulled_in = circle.pulled_in_by(family.own);
        for (place, range) in pulled_in.iter().filter(|(it, _)| circle.parts[*it].is_certain) {
            let (member, document) = (circle.parts[*place].member, &circle.parts[*place].document);
            let stops = document.stops().iter();
            let first =
                stops.filter_map(|stop| stop_finding(document, stop, family.context.engine)).next();
            findings.extend(first.map(|found| placed_in_parent(family, member, range, found)));
            findings.extend(shared_label(family, circle, *place, &pulled_in).map(|message| {
                let fix = "Give one of the chunks another label, and pull each file in only once.";
                Finding::new(Code::DuplicateLabel, range.clone(), message, fix)
            }));
        }
    }
    if findings.iter().any(|it| it.code == Code::DuplicateLabel) && allows_duplicates(family) {
        findings.retain(|it| it.code != Code::DuplicateLabel);
    }
    // A document that several others pull in has its children in each of their circles.
    findings.sort_by(|a, b| (a.range.start, &a.message).cmp(&(b.range.start, &b.message)));
    findings.dedup();
    findings
}

/// A member's finding as one of the family's own document, if that is sure to pull the member in.
pub(super) fn seen_from_parent(family: &Family, member: usize, found: Finding) -> Option<Finding> {
    let (_, range) = family.circles_of(family.own).find_map(|circle| {
        let is_it =
            |place: usize| circle.parts[place].member == member && circle.parts[place].is_certain;
        circle.pulled_in_by(family.own).into_iter().find(|(place, _)| is_it(*place))
    })?;
    Some(placed_in_parent(family, member, &range, found))
}

fn placed_in_parent(
    family: &Family,
    member: usize,
    range: &Range<usize>,
    found: Finding,
) -> Finding {
    let message = format!("in {}, {}", family.members()[member].name(), found.message);
    Finding::new(found.code, range.clone(), message, "check_document on that file shows the place.")
}

/// The first label of a pulled-in file that a third file has too. Of two files that are both
/// pulled in here, the later one is at fault.
fn shared_label(
    family: &Family,
    circle: &Circle,
    place: usize,
    pulled_in: &[(usize, Range<usize>)],
) -> Option<String> {
    let (part, last_pulled_in) = (&circle.parts[place], pulled_in.last()?.0);
    let clashes = |&&other: &&usize| {
        (other < place || other > last_pulled_in) && circle.parts[other].member != family.own
    };
    let chunks =
        part.document.chunks().filter(|it| it.chunk.has_code() && part.member != family.own);
    chunks.filter_map(|it| it.chunk.label()).find_map(|label| {
        let other = *circle.owners_of(label).iter().find(clashes)?;
        let [first, second] = [other.min(place), other.max(place)]
            .map(|it| family.members()[circle.parts[it].member].name());
        Some(format!(
            "duplicate chunk label `{label}`: {first} and {second} are knitted together, and both have it"
        ))
    })
}
