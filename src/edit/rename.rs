//! Renaming a chunk together with all that refers to it, across a document's family.

use std::cell::LazyCell;
use std::collections::HashSet;

use memchr::memmem::Finder;

use super::draft::Draft;
use super::options::OptionEditor;
use super::{Edited, Refusal, TextEdit, option_value};
use crate::knitr::{Cell, Chunk, Dialect, Document, FrontMatter, Prose, Reference, ReferenceKind};
use crate::project::{Circle, Family};
use crate::syntax::fence::{Role, classify};
use crate::syntax::lines::Line;

/// One file's part of a rename.
#[derive(Debug)]
pub struct Renamed {
    /// An index into [`Family::members`].
    pub member: usize,
    /// Its new version.
    pub edited: Edited,
    /// How many references were rewritten in it.
    pub references: usize,
}

/// Relabels a chunk of the family's own document. Returns that document, then the other members
/// that change.
///
/// If another chunk with code has the same label, a reference could mean either, so references are
/// left unchanged.
pub fn rename_chunk(
    family: &Family,
    index: usize,
    new_label: &str,
) -> Result<Vec<Renamed>, Refusal> {
    let target = super::chunk(family.document(), index)?;
    let new = option_value::label(new_label)?;
    if new.is_empty() {
        return Err(Refusal::EmptyLabel);
    }
    if let Some(path) = family.unreadable().first() {
        return Err(Refusal::UnreadableRelative(path.display().to_string()));
    }
    // Broken settings may hide chapters, which matters if they could refer to this label.
    let may_be_cited = |label| {
        family.document().dialect() == Dialect::RMarkdown || Reference::is_quarto_label(label)
    };
    if let Some(error) = family.settings_errors.first()
        && target.label().is_some_and(may_be_cited)
    {
        return Err(Refusal::BrokenSettings(error.clone()));
    }
    let rename = Rename::plan(family, index, target.label().unwrap_or_default(), &new)?;
    let mut files = Vec::new();
    for (member, document) in family.members().iter().map(|it| &it.document).enumerate() {
        let places = cells_mentioning(document, rename.old);
        let references = references_at(document, &places);
        let renamed: Vec<_> =
            references.iter().map(|it| rename.of(member, it)).collect::<Result<_, _>>()?;
        let edits: Vec<_> = references
            .iter()
            .zip(&renamed)
            .filter_map(|(old, new)| Some(text_edit(document, old, new.as_ref()?)))
            .collect();
        let relabelled: Vec<_> =
            rename.chunks.iter().filter(|it| it.0 == member).map(|it| it.1).collect();
        if edits.is_empty() && relabelled.is_empty() {
            continue;
        }
        let broken = || Refusal::BreaksReferences {
            label: new.clone(),
            file: family.members()[member].name(),
        };
        let mut draft = with_edits(document, &edits).ok_or_else(broken)?;
        for index in relabelled {
            let chunk = draft.pieces[index].cell.as_chunk().ok_or(Refusal::NotAChunk(index))?;
            let chunk = OptionEditor::new(document, chunk, draft.ending).set_label(&new)?;
            draft.replace(index, Cell::Chunk(chunk));
        }
        let edited = draft.commit()?;
        let meant = references
            .iter()
            .zip(&renamed)
            .map(|(old, new)| (old.kind, new.as_ref().unwrap_or(&old.name)));
        if !references_at(&edited.document, &places).iter().map(|it| (it.kind, &it.name)).eq(meant)
        {
            return Err(broken());
        }
        files.push(Renamed { member, edited, references: edits.len() });
    }
    files.sort_by_key(|file| file.member != family.own);
    Ok(files)
}

struct Rename<'a> {
    family: &'a Family,
    old: &'a str,
    new: &'a str,
    /// The chunks to relabel, each as a member and a cell index: the target, and the empty chunks
    /// that repeat its label in order to run its code again.
    chunks: Vec<(usize, usize)>,
    /// The members in which `<<label>>` and options such as `ref.label` mean this chunk.
    code_scope: Vec<usize>,
    /// The members in which a cross-reference means this chunk.
    book_scope: Vec<usize>,
    /// The family's labels and anchors that contain the old label.
    defined: HashSet<String>,
}

impl<'a> Rename<'a> {
    fn plan(family: &'a Family, index: usize, old: &'a str, new: &'a str) -> Result<Self, Refusal> {
        let labelled = |member: usize, label: &'a str| {
            family.members()[member]
                .document
                .chunks()
                .filter(move |it| it.chunk.label() == Some(label))
                .map(move |it| (member, it))
        };
        let circle = family.knitted_with(family.own);
        let anchors = |member: usize, label: &str| {
            let document = &family.members()[member].document;
            let places = cells_mentioning(document, label).into_iter();
            places.flat_map(|place| document.anchors_in(document.range_of(place)))
        };
        // Chapters that are knitted apart still share their cross-references.
        let is_cited = |label: &str| {
            family.members().iter().any(|it| {
                let references =
                    references_at(&it.document, &cells_mentioning(&it.document, label));
                references.iter().any(|it| it.is_cross_reference() && it.name == label)
            })
        };
        let is_either_cited = LazyCell::new(|| is_cited(old) || is_cited(new));
        let is_shared = Reference::is_quarto_label(new);
        for member in (0..family.members().len()).filter(|_| old != new) {
            let clashes = || is_shared || circle.contains(&member) || *is_either_cited;
            if (labelled(member, new).next().is_some() && clashes())
                || (is_shared && anchors(member, new).any(|it| it == new))
            {
                return Err(Refusal::LabelTaken {
                    label: new.to_owned(),
                    file: family.members()[member].name(),
                });
            }
        }
        let twins: Vec<_> = circle
            .iter()
            .flat_map(|&member| labelled(member, old))
            .filter(|(member, it)| (*member, it.index) != (family.own, index))
            .collect();
        let owns_label = !old.is_empty() && twins.iter().all(|(_, it)| !it.chunk.has_code());
        let mut rename = Self {
            family,
            old,
            new,
            chunks: vec![(family.own, index)],
            code_scope: Vec::new(),
            book_scope: Vec::new(),
            defined: HashSet::new(),
        };
        if owns_label {
            rename.chunks.extend(twins.iter().map(|(member, it)| (*member, it.index)));
            let has_own = |member: &usize| {
                family.knitted_with(*member).iter().any(|&it| labelled(it, old).next().is_some())
            };
            rename.book_scope = (0..family.members().len())
                .filter(|it| circle.contains(it) || !has_own(it))
                .collect();
            rename.code_scope = circle;
            let labels = family
                .members()
                .iter()
                .flat_map(|it| it.document.chunks().filter_map(|it| it.chunk.label()));
            rename.defined = labels
                .chain((0..family.members().len()).flat_map(|member| anchors(member, old)))
                .filter(|name| name.contains(old))
                .map(str::to_owned)
                .collect();
        }
        Ok(rename)
    }

    /// The new name for a reference in a member, if it means this chunk.
    fn of(&self, member: usize, reference: &Reference) -> Result<Option<String>, Refusal> {
        let is_part =
            reference.parent_name() == Some(self.old) && !self.defined.contains(&reference.name);
        let scope =
            if reference.is_cross_reference() { &self.book_scope } else { &self.code_scope };
        let is_anchored = || matches!(reference.kind, ReferenceKind::Bookdown(prefix) if self.defined.contains(&format!("{prefix}:{}", reference.name)));
        if (reference.name != self.old && !is_part) || !scope.contains(&member) || is_anchored() {
            return Ok(None);
        }
        if reference.can_name(self.old) && !reference.can_name(self.new) {
            let file = self.family.members()[member].name();
            return Err(Refusal::BreaksReferences { label: self.new.to_owned(), file });
        }
        let lacks_chunk = |circle: &Circle| circle.places_of(self.family.own).is_empty();
        if !reference.is_cross_reference() && self.family.circles_of(member).any(lacks_chunk) {
            return Err(Refusal::SharedChild(self.family.members()[member].name()));
        }
        Ok(Some(format!("{}{}", self.new, &reference.name[self.old.len()..])))
    }
}

/// A cell's index, or none for the YAML header.
type CellOrHeader = Option<usize>;

/// The cells, and the header, whose text could mention a label. The search leaves out the label's
/// first letter, since `@Fig-x` refers to `fig-x`.
fn cells_mentioning(document: &Document, label: &str) -> Vec<CellOrHeader> {
    let rest = label.get(1..).filter(|rest| !rest.is_empty()).unwrap_or(label);
    let (finder, cells) = (Finder::new(rest), (0..document.cells().len()).map(Some));
    let holds =
        |place: &CellOrHeader| finder.find(document.text()[document.range_of(*place)].as_bytes());
    [None].into_iter().chain(cells).filter(|place| holds(place).is_some()).collect()
}

fn references_at(document: &Document, places: &[CellOrHeader]) -> Vec<Reference> {
    places.iter().flat_map(|&place| document.references_in(document.range_of(place))).collect()
}

fn text_edit(document: &Document, old: &Reference, name: &str) -> TextEdit {
    let mut text = name.to_owned();
    // `@Fig-x` keeps its capital.
    if document.text()[old.range.clone()] != old.name {
        text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    }
    TextEdit { range: old.range.clone(), text }
}

/// A draft with replacements that each lie within one cell or within the YAML header.
fn with_edits<'a>(document: &'a Document, edits: &[TextEdit]) -> Option<Draft<'a>> {
    let mut draft = Draft::of(document);
    let cell_of = |edit: &TextEdit| document.cell_at(edit.range.start);
    for group in edits.chunk_by(|a, b| cell_of(a) == cell_of(b)) {
        let index = cell_of(&group[0]);
        let range = document.range_of(index);
        let shifted = |edit: &TextEdit| TextEdit {
            range: edit.range.start - range.start..edit.range.end - range.start,
            text: edit.text.clone(),
        };
        let text = TextEdit::apply(
            &document.text()[range.clone()],
            &group.iter().map(shifted).collect::<Vec<_>>(),
        )?;
        let Some(index) = index else {
            let (open, close) = document.front_matter()?.delimiters();
            let header = FrontMatter::new(open, &text, close);
            (header.value().is_ok() || document.front_matter()?.value().is_err()).then_some(())?;
            draft.front_matter = Some(header);
            continue;
        };
        draft.pieces[index].cell = match &document.cells()[index] {
            Cell::Prose(_) => Cell::Prose(Prose::new(&text)),
            Cell::Chunk(old) => {
                let (line, rest) = text.split_at(Line::at(&text, 0).end());
                let Role::Header(header) = classify(line)?.role else { return None };
                Cell::Chunk(Chunk::new(header, rest.strip_suffix(old.closing())?, old.closing()))
            }
        };
    }
    Some(draft)
}
