//! What an include names, and a document with its `{{< include >}}` files spliced in.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::files::{Files, Member};
use crate::knitr::yaml::{self, Schema};
use crate::knitr::{Dialect, Include, IncludeKind, Pair, Value};
use crate::limits::{DOCUMENT_BYTES, DOCUMENT_PIECES, NESTING};

/// The folders from which the paths in a document, and in all that it pulls in, count.
#[derive(Clone, Debug)]
pub(super) struct IncludeBase {
    /// That of the outermost document.
    pub folder: PathBuf,
    /// Where a shortcode's leading `/` starts, and where the chapters of a merged book are knitted.
    pub root: PathBuf,
}

impl IncludeBase {
    /// Quarto resolves every shortcode from the outermost document, however deep it is nested.
    /// knitr resolves a path from where it is knitting, which depends on how it was called.
    pub fn resolve(&self, include: &Include, from: &Path, files: &dyn Files) -> Option<PathBuf> {
        if include.kind.is_shortcode() {
            return files.identify(&match include.path.strip_prefix('/') {
                Some(from_root) => self.root.join(from_root),
                None => self.folder.join(&include.path),
            });
        }
        let folders = from.parent().into_iter().chain([&*self.folder, &self.root]);
        folders.map(|folder| folder.join(&include.path)).find_map(|path| files.identify(&path))
    }
}

/// A run of text that Quarto takes from one file.
#[derive(Clone, Debug)]
pub struct Stretch {
    /// The file.
    pub member: Arc<Member>,
    /// The bytes, which end at the file's next include or at its end.
    pub range: Range<usize>,
    /// How many includes deep the file lies.
    pub depth: usize,
    /// The path as the include spells it, and the offset in the outermost document of the include
    /// that leads here. None for the outermost document's own text.
    pub included_as: Option<(String, usize)>,
}

/// An include whose file is missing or unreadable, includes itself, or lies past the limits.
#[derive(Clone, Debug)]
pub struct UnresolvedInclude {
    /// The number of the stretch that ends at the include.
    pub after: usize,
    /// The include, with its range in that stretch's file.
    pub include: Include,
}

/// A document as Quarto hands it to an engine.
#[derive(Clone, Debug, Default)]
pub struct Expansion {
    /// In order. A file has one more than it has includes, so some may be empty.
    pub stretches: Vec<Stretch>,
    /// In order.
    pub unresolved: Vec<UnresolvedInclude>,
}

impl Expansion {
    /// Follows the includes of the kinds that `follows` picks.
    pub(super) fn of(
        outermost: &Member,
        base: &IncludeBase,
        files: &dyn Files,
        follows: fn(IncludeKind) -> bool,
    ) -> Self {
        let mut splicer =
            Splicer { base, files, follows, open: Vec::new(), bytes: 0, result: Self::default() };
        splicer.add(Arc::new(outermost.clone()), None);
        splicer.result
    }

    /// The entries of all headers and of the YAML blocks below them, in order, as Quarto reads them.
    pub(super) fn written_settings(&self) -> Vec<Pair> {
        let mut blocks: HashMap<&Path, Vec<Range<usize>>> = HashMap::default();
        let mut pairs = Vec::new();
        for Stretch { member, range, .. } in &self.stretches {
            let document = &member.document;
            let header = document.front_matter().filter(|_| range.start == 0);
            pairs.extend(header.iter().flat_map(|it| it.quarto_value().pairs()).cloned());
            let blocks =
                blocks.entry(&member.path).or_insert_with(|| document.yaml_blocks().collect());
            let first = blocks.partition_point(|block| block.start < range.start);
            for block in blocks[first..].iter().take_while(|block| block.start < range.end) {
                let settings = yaml::load_as(&document.text()[block.clone()], Schema::Quarto);
                pairs.extend(settings.iter().flat_map(Value::pairs).cloned());
            }
        }
        pairs
    }
}

struct Splicer<'a> {
    base: &'a IncludeBase,
    files: &'a dyn Files,
    follows: fn(IncludeKind) -> bool,
    /// The files that are being read, to tell when one includes itself.
    open: Vec<PathBuf>,
    bytes: usize,
    result: Expansion,
}

impl Splicer<'_> {
    fn add(&mut self, member: Arc<Member>, included_as: Option<(String, usize)>) {
        let (document, depth) = (&member.document, self.open.len());
        let stretch = |range| Stretch {
            member: Arc::clone(&member),
            range,
            depth,
            included_as: included_as.clone(),
        };
        self.open.push(member.path.clone());
        self.bytes += document.text().len();
        let has_shortcodes = document.dialect() == Dialect::Quarto
            && memchr::memmem::find(document.text().as_bytes(), b"{{<").is_some();
        let mut includes = if has_shortcodes { document.includes() } else { Vec::new() };
        includes.retain(|it| it.kind.is_shortcode() && (self.follows)(it.kind));
        let mut done = 0;
        for include in includes {
            self.result.stretches.push(stretch(done..include.range.start));
            done = include.range.end;
            let through = included_as.as_ref().map_or(include.range.start, |(_, offset)| *offset);
            match self.load(&include, &member.path) {
                Some(included) => self.add(Arc::new(included), Some((include.path, through))),
                None => {
                    let after = self.result.stretches.len() - 1;
                    self.result.unresolved.push(UnresolvedInclude { after, include });
                }
            }
        }
        self.result.stretches.push(stretch(done..document.text().len()));
        self.open.pop();
    }

    fn load(&self, include: &Include, from: &Path) -> Option<Member> {
        let has_room = self.open.len() < NESTING
            && self.bytes <= DOCUMENT_BYTES
            && self.result.stretches.len() < DOCUMENT_PIECES;
        let path = has_room.then(|| self.base.resolve(include, from, self.files))??;
        let is_new = !self.open.contains(&path);
        Some(Member {
            document: is_new.then(|| self.files.document(&path, Dialect::Quarto))??,
            path,
        })
    }
}
