//! What the members of a family share, and its building from the outermost documents down.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::circle::{Circle, Knitted};
use crate::knitr::{Dialect, Include};
use crate::project::files::{Member, is_partial};
use crate::project::includes::IncludeBase;
use crate::project::memo::Memo;
use crate::project::survey::Survey;

#[derive(Debug, Default)]
pub(super) struct Relatives {
    pub members: Vec<Member>,
    pub unreadable: Vec<PathBuf>,
    pub answers: Memo<&'static str, bool>,
    indices: HashMap<PathBuf, usize>,
    circles: Vec<Circle>,
    /// For each member, the numbers of its circles.
    memberships: Vec<Vec<usize>>,
    /// For each member, the files that it names and that none of its circles finds.
    missing: Vec<Option<Vec<Include>>>,
    labels: OnceLock<HashSet<String>>,
    anchors: OnceLock<HashSet<String>>,
}

impl Relatives {
    /// `circles` lists the outermost documents of each circle. `unsaved` stands in for its file.
    pub fn of(circles: &[Vec<PathBuf>], unsaved: Option<&Member>, survey: &Survey) -> Self {
        let mut relatives = Self::default();
        for outermost in circles {
            relatives.add_circle(outermost, unsaved, survey);
        }
        relatives
    }

    pub fn index_of(&self, path: &Path) -> Option<usize> {
        self.indices.get(path).copied()
    }

    pub fn circles_of(&self, member: usize) -> impl Iterator<Item = &Circle> + Clone {
        self.memberships[member].iter().map(|&number| &self.circles[number])
    }

    /// The missing files that a member names, or that the files which it pulls in name.
    pub fn missing_for(&self, member: usize) -> Vec<(usize, Include)> {
        let pulled_in = self.circles_of(member).flat_map(|circle| {
            circle.pulled_in_by(member).into_iter().map(|(place, _)| circle.parts[place].member)
        });
        let askers: BTreeSet<_> = pulled_in.chain([member]).collect();
        let named_by =
            |asker: usize| self.missing[asker].iter().flatten().map(move |it| (asker, it.clone()));
        askers.into_iter().flat_map(named_by).collect()
    }

    pub fn labels(&self) -> &HashSet<String> {
        self.labels.get_or_init(|| {
            let chunks = self.members.iter().flat_map(|it| it.document.chunks());
            chunks.filter_map(|it| it.chunk.label()).map(str::to_owned).collect()
        })
    }

    pub fn anchors(&self) -> &HashSet<String> {
        self.anchors.get_or_init(|| {
            self.members.iter().flat_map(|it| it.document.anchors()).map(str::to_owned).collect()
        })
    }

    fn load(
        &mut self,
        path: &Path,
        otherwise: Dialect,
        unsaved: Option<&Member>,
        survey: &Survey,
    ) -> Option<usize> {
        if let Some(index) = self.index_of(path) {
            return Some(index);
        }
        let dialect = Dialect::of_path(path);
        let document = match unsaved.filter(|it| it.path == path) {
            Some(unsaved) => Some(Arc::clone(&unsaved.document)),
            None => survey.files().document(path, dialect.unwrap_or(otherwise)),
        };
        self.unreadable.extend(dialect.filter(|_| document.is_none()).map(|_| path.to_owned()));
        self.members.push(Member { path: path.to_owned(), document: document? });
        self.indices.insert(path.to_owned(), self.members.len() - 1);
        self.memberships.push(Vec::new());
        self.missing.push(None);
        Some(self.members.len() - 1)
    }

    fn add_circle(&mut self, outermost: &[PathBuf], unsaved: Option<&Member>, survey: &Survey) {
        let (mut parts, mut seen) = (Vec::new(), HashSet::default());
        for path in outermost {
            let Some(member) = self.load(path, Dialect::Quarto, unsaved, survey) else { continue };
            let own = self.members[member].clone();
            let context = std::cell::LazyCell::new(|| survey.context(&own.path, &own.document));
            let base = Arc::new(survey.include_base(&own));
            let document = Arc::clone(&own.document);
            let mut pending = vec![Knitted {
                member,
                document,
                is_certain: true,
                pulled_in_at: None,
                depth: 0,
                base,
            }];
            while let Some(parent) = pending.pop() {
                if seen.insert(parent.member) {
                    self.memberships[parent.member].push(self.circles.len());
                    let children = self.children(&parent, unsaved, survey, &|offset| {
                        let chunk = parent
                            .document
                            .cell_at(offset)
                            .and_then(|it| parent.document.chunk_at(it));
                        chunk.is_none_or(|it| context.evaluates(it.chunk) == Some(true))
                    });
                    pending.extend(children.into_iter().rev());
                }
                parts.push(parent);
            }
        }
        self.circles.push(Circle::new(parts));
    }

    /// `is_evaluated` tells whether the chunk at an offset of the parent is sure to be evaluated.
    fn children(
        &mut self,
        parent: &Knitted,
        unsaved: Option<&Member>,
        survey: &Survey,
        is_evaluated: &dyn Fn(usize) -> bool,
    ) -> Vec<Knitted> {
        let (from, dialect) = (self.members[parent.member].path.clone(), parent.document.dialect());
        let (mut children, mut missing) = (Vec::new(), Vec::new());
        for mut include in parent.document.includes() {
            if include.kind == crate::knitr::IncludeKind::Child {
                include.is_certain &= is_evaluated(include.range.start);
            }
            let Some(path) = parent.base.resolve(&include, &from, survey.files()) else {
                let is_orphan = parent.depth == 0 && is_partial(&from);
                missing.extend(
                    (!(is_orphan && fits_further_up(&include, &from, survey))).then_some(include),
                );
                continue;
            };
            let loaded =
                include.kind.is_document().then(|| self.load(&path, dialect, unsaved, survey));
            children.extend(loaded.flatten().map(|member| Knitted {
                member,
                document: Arc::clone(&self.members[member].document),
                is_certain: parent.is_certain && include.is_certain,
                pulled_in_at: Some(include.range),
                depth: parent.depth + 1,
                base: Arc::clone(&parent.base),
            }));
        }
        // A file that several documents pull in is at fault only for what none of them finds.
        if let Some(earlier) = &self.missing[parent.member] {
            let starts: HashSet<_> = earlier.iter().map(|it| (it.range.start, &it.path)).collect();
            missing.retain(|it| starts.contains(&(it.range.start, &it.path)));
        }
        self.missing[parent.member] = Some(missing);
        children
    }
}

/// Whether the include would work for some document in a folder above, which was not found.
fn fits_further_up(include: &Include, from: &Path, survey: &Survey) -> bool {
    from.ancestors().skip(2).any(|folder| {
        let base = IncludeBase { folder: folder.to_owned(), root: folder.to_owned() };
        base.resolve(include, from, survey.files()).is_some()
    })
}
