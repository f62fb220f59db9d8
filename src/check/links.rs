//! Findings that take a document's family to settle.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::mentions::{allows_duplicates, mentions};
use super::{Code, Finding, children, params};
use crate::knitr::{Dialect, Document, Include, PlacedChunk, Reference, ReferenceKind};
use crate::project::{Engine, Family};
use crate::syntax::excerpt;

/// One way in which cells and files depend on each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Link {
    Files,
    Labels,
    References,
    Params,
    Children,
}

impl Link {
    pub const ALL: [Self; 5] =
        [Self::Files, Self::Labels, Self::References, Self::Params, Self::Children];

    pub fn check(self, family: &Family) -> Vec<Finding> {
        match self {
            Self::Files => missing_files(family),
            Self::Labels => duplicate_labels(family),
            Self::References => dangling_references(family, family.own),
            Self::Children => children::check(family),
            Self::Params => params::check(family),
        }
    }
}

fn missing_files(family: &Family) -> Vec<Finding> {
    let may_move = LazyCell::new(|| {
        family.context.engine != Engine::Knitr
            || mentions(family, family.own, &["root.dir", "child.path"])
            || family.context.settings.get(&["knitr", "opts_knit", "root.dir"]).is_some()
    });
    // A file whose name the code also holds may be written before it is read.
    let in_code = LazyCell::new(|| {
        let parts = family.circles_of(family.own).flat_map(|circle| &circle.parts);
        let chunks = parts.flat_map(|part| part.document.chunks());
        let code =
            chunks.clone().flat_map(|it| it.chunk.written_code().text.split(['"', '\'', '/']));
        let written_by_cat = chunks.filter(|it| it.chunk.engine() == "cat");
        code.chain(
            written_by_cat.flat_map(|it| it.chunk.header().arguments.split(['"', '\'', '/'])),
        )
        .collect::<HashSet<_>>()
    });
    let missing = family.missing.iter().filter(|(_, include)| {
        let name = include.path.rsplit('/').next().unwrap_or_default();
        let is_elsewhere = include.path.contains("://")
            || include.path.starts_with('~')
            || include.path.is_empty();
        include.is_certain
            && !is_elsewhere
            && (include.kind.is_shortcode() || (!*may_move && !in_code.contains(name)))
    });
    let fix = "Create the file, or correct the path, which counts from the document's folder.";
    let finding = |(member, include): &(usize, Include)| {
        let message = format!("the file `{}` does not exist", include.path);
        let finding = Finding::new(Code::MissingFile, include.range.clone(), message, fix);
        if *member == family.own {
            Some(finding)
        } else {
            children::seen_from_parent(family, *member, finding)
        }
    };
    missing.filter_map(finding).collect()
}

fn duplicate_labels(family: &Family) -> Vec<Finding> {
    let other_owner = |label: &str| {
        family.circles_of(family.own).find_map(|circle| {
            let mut places = circle.places_of(family.own).iter();
            let own = places.find(|&&place| circle.parts[place].is_certain)?;
            let other = circle.owners_of(label).iter().rfind(|&place| place != own)?;
            Some(&family.members()[circle.parts[*other].member])
        })
    };
    let finding = |placed: PlacedChunk| {
        let label = placed.chunk.label()?;
        let message = format!(
            "duplicate chunk label `{label}`: {} is knitted along with this file and has it too",
            other_owner(label).filter(|_| placed.chunk.has_code())?.name()
        );
        let fix = "Give one of the chunks another label.";
        Some(Finding::new(Code::DuplicateLabel, placed.label_range(), message, fix))
    };
    if family.circles_of(family.own).all(|circle| circle.parts.len() == 1) {
        return Vec::new();
    }
    let findings: Vec<_> = family.document().chunks().filter_map(finding).collect();
    if findings.is_empty() || allows_duplicates(family) { Vec::new() } else { findings }
}

/// The other members' dangling references, all placed at one offset of the family's own document.
pub(super) fn dangling_elsewhere(family: &Family, at: usize) -> Vec<Finding> {
    let in_member = |member: usize| {
        dangling_references(family, member).into_iter().map(move |it| {
            let message = format!("in {}, {}", family.members()[member].name(), it.message);
            Finding { range: at..at, message, ..it }
        })
    };
    (0..family.members().len()).filter(|&member| member != family.own).flat_map(in_member).collect()
}

fn dangling_references(family: &Family, member: usize) -> Vec<Finding> {
    let document = &family.members()[member].document;
    // Labels can also come from scripts, from children that code picks, and from other notebooks.
    let has_unseen_files = LazyCell::new(|| {
        family.missing.iter().any(|(_, it)| it.kind.is_document())
            || !family.unreadable().is_empty()
            || !family.settings_errors.is_empty()
            || family.any_member("pulls in unseen files", pulls_in_unseen_files)
    });
    let reads_scripts =
        LazyCell::new(|| mentions(family, member, &["read_chunk", "read_demo", "knit_code$"]));
    let has_templates = LazyCell::new(|| mentions(family, member, &["opts_template", "source("]));
    let resolves = |reference: &Reference| {
        let name = reference.name.as_str();
        let in_book = |name: &str| family.has_label(name) || family.has_anchor(name);
        let is_r = || {
            document
                .cell_at(reference.range.start)
                .and_then(|it| document.cells()[it].as_chunk())
                .is_some_and(|it| it.language() == "r")
        };
        match reference.kind {
            ReferenceKind::Quarto if document.dialect() != Dialect::Quarto => true,
            ReferenceKind::Bookdown(prefix)
                if document.dialect() == Dialect::Quarto
                    || family.has_anchor(&format!("{prefix}:{name}")) =>
            {
                true
            }
            ReferenceKind::Quarto | ReferenceKind::Bookdown(_) => {
                in_book(name) || reference.parent_name().is_some_and(in_book)
            }
            ReferenceKind::Option("opts.label") if *has_templates => true,
            ReferenceKind::Embed if !is_r() => true,
            _ => {
                family.circles_of(member).any(|circle| circle.has_label(name))
                    || name.starts_with("unnamed-chunk-")
                    || (member == family.own && family.context.engine != Engine::Knitr)
                    || *reads_scripts
            }
        }
    };
    let finding = |it: Reference| {
        let name = excerpt(&it.name, 0, 80);
        // A slash works in PDF.
        let is_unusable = !it.can_name(&it.name.replace('/', ""));
        let (message, fix) = if document.dialect() == Dialect::RMarkdown && is_unusable {
            let fix =
                "Give the chunk a label of ASCII letters, digits and dashes with rename_chunk.";
            (format!("bookdown cannot refer to a label such as `{name}`"), fix)
        } else if !resolves(&it) && !*has_unseen_files {
            let fix = "Correct the name, or give that label to the chunk that is meant.";
            (format!("nothing has the label `{name}`"), fix)
        } else {
            return None;
        };
        Some(Finding::new(Code::DanglingReference, it.range, message, fix))
    };
    document.references().into_iter().filter_map(finding).collect()
}

fn pulls_in_unseen_files(document: &Document) -> bool {
    let computes_child = |it: PlacedChunk| {
        it.chunk.options().value("child").is_some_and(|it| it.strings().is_empty())
    };
    let holds =
        |word: &&str| memchr::memmem::find(document.text().as_bytes(), word.as_bytes()).is_some();
    document.chunks().any(computes_child)
        || ["knit_child", "knit_expand", "{{< embed"].iter().any(holds)
}
