//! Collects a document's steps in order, with those of the files that it includes.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::settings::Settings;
use super::step::{Code, Step, StepLocation};
use crate::kernel::language::Language;
use crate::knitr::{Dialect, Document, Files, IncludeKind};
use crate::syntax::LineIndex;
use crate::syntax::lines::normalised;

/// Returns the steps, and each `{{< include >}}` that cannot be read with the name that it gives.
pub(super) fn read_steps(
    path: &Path,
    document: &Document,
    settings: &Settings,
    files: &dyn Files,
) -> (Vec<Step>, Vec<(StepLocation, String)>) {
    let mut reader = Reader {
        files,
        path,
        settings,
        open: vec![path.to_owned()],
        steps: Vec::new(),
        chunks: 0,
        missing: Vec::new(),
    };
    reader.read(document, None);
    (reader.steps, reader.missing)
}

struct Reader<'a> {
    files: &'a dyn Files,
    path: &'a Path,
    settings: &'a Settings,
    /// The files that are being read, to tell when one includes itself.
    open: Vec<PathBuf>,
    steps: Vec<Step>,
    chunks: usize,
    missing: Vec<(StepLocation, String)>,
}

impl Reader<'_> {
    /// For an included file, `within` is the cell that includes it and the name that it gives.
    fn read(&mut self, document: &Document, within: Option<(Option<usize>, &str)>) {
        let (text, lines) = (document.text(), LineIndex::new(document.text()));
        let location = |offset| StepLocation {
            cell: within.map_or_else(|| document.cell_at(offset), |(cell, _)| cell),
            label: None,
            file: within.map(|(_, name)| name.to_owned()),
            line: lines.line(offset) + 1,
        };
        let includes =
            document.includes().into_iter().filter(|it| it.kind == IncludeKind::Shortcode);
        let (mut includes, mut start) = (includes.peekable(), 0);
        let knitted = document.as_knitted();
        for placed in knitted.chunks().map(Some).chain([None]) {
            let end = placed.map_or(text.len(), |it| it.start);
            while let Some(include) = includes.next_if(|it| it.range.start < end) {
                self.read_inline(document, start..include.range.start.max(start), &location);
                self.include(&include.path, location(include.range.start));
                start = include.range.end.clamp(start, end);
            }
            self.read_inline(document, start..end, &location);
            let Some(placed) = placed else { break };
            let (chunk, label) = (placed.chunk.clone(), placed.chunk.label().map(str::to_owned));
            self.steps.push(Step {
                language: Language::named(chunk.language()),
                code: Code::Chunk { chunk, number: self.chunks },
                location: Some(StepLocation { label, ..location(placed.start) }),
            });
            self.chunks += 1;
            start = knitted.cell_range(placed.index).end;
        }
    }

    fn read_inline(
        &mut self,
        document: &Document,
        range: Range<usize>,
        location: &impl Fn(usize) -> StepLocation,
    ) {
        self.steps.extend(document.inline_code(range).map(|inline| Step {
            language: Language::named(inline.language),
            code: Code::Inline(normalised(inline.code.text).into_owned()),
            location: Some(location(inline.range.start)),
        }));
    }

    /// Quarto resolves a path from the outermost file, or with a leading slash from the project.
    fn include(&mut self, name: &str, location: StepLocation) {
        let folder = self.path.parent().unwrap_or(self.path);
        let path = match name.strip_prefix('/') {
            Some(name) => self.settings.project().unwrap_or(folder).join(name),
            None => folder.join(name),
        };
        let is_new =
            |path: &PathBuf| !self.open.contains(path) && self.open.len() < crate::limits::NESTING;
        let path = self.files.identify(&path).filter(is_new);
        match path.and_then(|path| Some((self.files.document(&path, Dialect::Quarto)?, path))) {
            Some((document, path)) => {
                self.open.push(path);
                self.read(&document, Some((location.cell, name)));
                self.open.pop();
            }
            None => self.missing.push((location, name.to_owned())),
        }
    }
}
