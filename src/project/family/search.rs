//! Finding the book that a document is part of, or else the documents that pull it in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use memchr::memmem;

use super::relatives::Relatives;
use crate::knitr::Dialect;
use crate::project::files::Member;
use crate::project::layout::Project;
use crate::project::memo::Memo;
use crate::project::survey::Survey;

/// How many folders up a document that pulls this one in is looked for.
const PARENT_LEVELS: usize = 2;

/// The outermost documents of each circle.
type Circles = Vec<Vec<PathBuf>>;

/// For each file that the documents of a folder pull in, directly or not, those documents.
type Includers = HashMap<PathBuf, Vec<PathBuf>>;

#[derive(Default)]
pub(in crate::project) struct FamilyMemos {
    /// By the book's root.
    books: Memo<PathBuf, Arc<Relatives>>,
    others: Memo<Circles, Arc<Relatives>>,
    includers: Memo<PathBuf, Arc<Includers>>,
}

/// The relatives of a document, and its number among them.
pub(super) fn relatives_of(own: &Member, survey: &Survey) -> (Arc<Relatives>, usize) {
    let memos = &survey.families;
    let with_own = |relatives: Arc<Relatives>| {
        let index = relatives.index_of(&own.path)?;
        Arc::ptr_eq(&relatives.members[index].document, &own.document).then_some((relatives, index))
    };
    let afresh = |circles: &Circles| with_own(Arc::new(Relatives::of(circles, Some(own), survey)));
    let mut circles = Vec::new();
    if let Some(book) = survey.publication_of(&own.path).filter(|it| it.is_book()) {
        let chapters = || circles_of_book(&book, survey);
        let read = || Arc::new(Relatives::of(&chapters(), None, survey));
        let saved = survey.files().document(&own.path, own.document.dialect());
        let found = match saved.is_some_and(|saved| Arc::ptr_eq(&saved, &own.document)) {
            true => with_own(memos.books.get(book.root.clone(), read)),
            false => afresh(&chapters()),
        };
        match found {
            Some(found) => return found,
            None => circles = chapters(),
        }
    }
    let parents = outermost_parents(own, survey);
    if !parents.is_empty() {
        circles.extend(parents.into_iter().map(|parent| vec![parent]));
        let read = || Arc::new(Relatives::of(&circles, None, survey));
        let saved = memos.others.get(circles.clone(), read);
        if let Some(found) = with_own(saved).or_else(|| afresh(&circles)) {
            return found;
        }
    }
    circles.push(vec![own.path.clone()]);
    let relatives = Arc::new(Relatives::of(&circles, Some(own), survey));
    let index = relatives.index_of(&own.path).unwrap_or_default();
    (relatives, index)
}

fn circles_of_book(book: &Project, survey: &Survey) -> Circles {
    let editions = book.editions(survey.files());
    match book.is_merged_book() {
        true => editions,
        false => editions.into_iter().flatten().map(|chapter| vec![chapter]).collect(),
    }
}

/// The documents nearby that pull a file in, and that nothing pulls in.
fn outermost_parents(own: &Member, survey: &Survey) -> Vec<PathBuf> {
    let path = &*own.path;
    let (mut pending, mut outermost) = (vec![path.to_owned()], Vec::new());
    let mut seen: HashSet<_> = pending.iter().cloned().collect();
    while let Some(file) = pending.pop() {
        let folders = file.ancestors().skip(1).take(PARENT_LEVELS + 1);
        let parents =
            folders.flat_map(|it| includers_in(it, own, survey).get(&file).cloned()).flatten();
        let parents: Vec<_> = parents.collect();
        outermost.extend((parents.is_empty() && file != path).then_some(file));
        pending.extend(parents.into_iter().filter(|parent| seen.insert(parent.clone())));
    }
    outermost.sort();
    outermost
}

/// `own` is in memory already, which spares reading it again.
fn includers_in(folder: &Path, own: &Member, survey: &Survey) -> Arc<Includers> {
    survey.families.includers.get(folder.to_owned(), || {
        let (files, mut includers) = (survey.files(), Includers::default());
        let entries = files.entries(folder);
        let names = entries.iter().filter(|it| Dialect::of_path(it.name.as_ref()).is_some());
        for path in names.map(|entry| folder.join(&entry.name)) {
            let may_include = match path == own.path {
                true => may_include(own.document.text().as_bytes()),
                false => files.text(&path).is_some_and(|text| may_include(text.as_bytes())),
            };
            let Some(path) = may_include.then(|| files.identify(&path)).flatten() else { continue };
            let relatives = Relatives::of(&[vec![path.clone()]], None, survey);
            for member in relatives.members.into_iter().skip(1) {
                includers.entry(member.path).or_default().push(path.clone());
            }
        }
        Arc::new(includers)
    })
}

/// Few documents have a `child` option or an include, and looking for the words spares parsing.
fn may_include(text: &[u8]) -> bool {
    let is_option = |at: usize| {
        let after = text[at + "child".len()..].iter().find(|byte| !b" \t\"'`".contains(byte));
        matches!(after, Some(b'=' | b':'))
    };
    memmem::find_iter(text, "child").any(is_option)
        || memmem::find_iter(text, "{{<")
            .any(|at| text[at + 3..].trim_ascii_start().starts_with(b"include"))
}
