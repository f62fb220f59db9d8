//! Decides which checks across cells and files an edit makes necessary.
//!
//! A *fact* is something that a cell defines, such as a label, or uses, such as a reference. An edit
//! can only break a link by removing a definition or adding a use, or by adding a label that
//! clashes. Most edits do none of these, and then the other files are not read.

use std::ops::Range;

use foldhash::HashMap;

use super::links::Link;
use super::mentions::ALLOWING_OPTION;
use super::params;
use crate::edit::Delta;
use crate::knitr::{IncludeKind, Reference, ReferenceKind, Value};
use crate::project::DocumentContext;

#[derive(PartialEq, Eq, Hash)]
enum Fact<'a> {
    Label { name: &'a str, has_code: bool },
    Anchor(&'a str),
    Reference(ReferenceKind, String),
    Include { kind: IncludeKind, path: String, is_certain: bool, evaluates: Option<bool> },
    DeclaredParam(&'a str),
    UsedParam(String),
    DuplicatesAllowed,
}

impl Fact<'_> {
    fn puts_at_risk(&self, link: Link, is_gained: bool) -> bool {
        match self {
            Self::Include { .. } => true,
            Self::Label { .. } if is_gained => link == Link::Labels,
            Self::Label { .. } | Self::Anchor(_) => !is_gained && link == Link::References,
            Self::DuplicatesAllowed => !is_gained && matches!(link, Link::Labels | Link::Children),
            Self::Reference(..) => is_gained && link == Link::References,
            Self::DeclaredParam(_) => !is_gained && link == Link::Params,
            Self::UsedParam(_) => is_gained && link == Link::Params,
        }
    }
}

/// The facts that an edit added (true) or took away (false).
pub(super) struct Changes<'a>(Vec<(Fact<'a>, bool)>);

impl<'a> Changes<'a> {
    pub fn between(before: &'a DocumentContext, after: &'a DocumentContext, delta: &Delta) -> Self {
        let (old, new) = (&before.member.document, &after.member.document);
        let mut balance = HashMap::<_, isize>::default();
        let is_header_edit = old.text()[old.yaml_range()] != new.text()[new.yaml_range()];
        for (context, runs, sign) in [(before, &delta.old, -1), (after, &delta.new, 1)] {
            let start = |index| context.member.document.cell_range(index).start;
            let in_cells =
                runs.iter().flat_map(|run| facts_in(context, start(run.start)..start(run.end)));
            let in_header = is_header_edit.then(|| header_facts(context)).into_iter().flatten();
            in_cells.chain(in_header).for_each(|fact| *balance.entry(fact).or_default() += sign);
        }
        let changed = balance.into_iter().filter(|(_, change)| *change != 0);
        Self(changed.map(|(fact, change)| (fact, change > 0)).collect())
    }

    pub fn put_at_risk(&self, link: Link) -> bool {
        self.0.iter().any(|(fact, is_gained)| fact.puts_at_risk(link, *is_gained))
    }

    /// Whether the edit removed a label or an anchor, to which other files may refer.
    pub fn remove_a_name(&self) -> bool {
        self.0
            .iter()
            .any(|(fact, is_gained)| !is_gained && fact.puts_at_risk(Link::References, false))
    }
}

fn header_facts(context: &DocumentContext) -> impl Iterator<Item = Fact<'_>> {
    let document = &*context.member.document;
    let declared = document.setting(&["params"]).map_or(&[][..], Value::pairs).iter();
    declared
        .map(|pair| Fact::DeclaredParam(&pair.key))
        .chain(facts_in(context, document.yaml_range()))
}

fn facts_in(context: &DocumentContext, range: Range<usize>) -> impl Iterator<Item = Fact<'_>> {
    let document = &*context.member.document;
    let evaluates_at =
        move |offset| context.evaluates(document.chunk_at(document.cell_at(offset)?)?.chunk);
    let labels = document.chunks_in(range.clone()).filter_map(|it| {
        Some(Fact::Label { name: it.chunk.label()?, has_code: it.chunk.has_code() })
    });
    let anchors = document.anchors_in(range.clone()).into_iter();
    let anchors = anchors.filter(|name| name.contains(':') || Reference::is_quarto_label(name));
    let references = document.references_in(range.clone()).into_iter();
    let includes = document.includes_in(range.clone()).into_iter();
    let allows_duplicates = document.text()[range.clone()].contains(ALLOWING_OPTION);
    labels
        .chain(allows_duplicates.then_some(Fact::DuplicatesAllowed))
        .chain(anchors.map(Fact::Anchor))
        .chain(references.map(|it| Fact::Reference(it.kind, it.name)))
        .chain(includes.map(move |it| Fact::Include {
            kind: it.kind,
            path: it.path,
            is_certain: it.is_certain,
            evaluates: evaluates_at(it.range.start),
        }))
        .chain(
            params::uses(document, range, context)
                .into_iter()
                .flatten()
                .map(|it| Fact::UsedParam(it.name)),
        )
}
