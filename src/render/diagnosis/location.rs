//! Where in the user's files a render failed.
//!
//! The renderer's own position is used where it gives one, and translated back through includes and
//! working copies. Where it gives none, our checks look for the fault that its message describes.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::check::{self, Code, Severity};
use crate::knitr::yaml::key_text;
use crate::knitr::{Dialect, Document, PlacedChunk};
use crate::project::{Engine, Member, Survey};
use crate::render::pattern::pattern;
use crate::render::progress::{ProgressLine, ProgressUnit};
use crate::render::spliced::SplicedText;
use crate::syntax::lines::Line;
use crate::syntax::r;
use crate::syntax::{Encoding, LineIndex, Position, yaml};

#[derive(Debug, Default)]
pub(crate) struct FailureLocation {
    pub file: PathBuf,
    /// From 1.
    pub line: usize,
    /// The chunk's last line, where the renderer blames all of it.
    pub last_line: Option<usize>,
    /// None in the YAML header, and in a file that is not a document.
    pub cell: Option<usize>,
    pub label: Option<String>,
}

impl fmt::Display for FailureLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        match self.cell {
            Some(cell) => write!(f, ", cell {cell}")?,
            None if Dialect::of_path(&self.file).is_some() => f.write_str(", frontmatter")?,
            None => {}
        }
        self.label.iter().try_for_each(|label| write!(f, ", label {label}"))?;
        write!(f, ", line {}", self.line)?;
        self.last_line.iter().try_for_each(|last| write!(f, " to {last}"))
    }
}

/// What a render was given.
pub(in crate::render) struct RenderInputs<'a> {
    /// The documents that may have been rendered, the one that was asked for first.
    pub documents: &'a [Member],
    /// The folder from which the log's file names count.
    pub root: &'a Path,
    /// What bookdown gave knitr in place of the document.
    pub merged_book: Option<SplicedText>,
}

pub(super) struct FailureSearch<'a> {
    /// From the start of the file that was being rendered.
    log: &'a str,
    current: &'a Member,
    inputs: &'a RenderInputs<'a>,
    survey: &'a Survey<'a>,
}

/// A document as its engine got it.
struct KnittedDocument {
    document: Arc<Document>,
    /// Those of [`SplicedText`]. Empty if the engine got the file as it is.
    origins: Vec<(Arc<Path>, usize)>,
    path: PathBuf,
}

impl KnittedDocument {
    fn line_of(&self, offset: usize) -> usize {
        LineIndex::new(self.document.text()).line(offset)
    }

    /// The line of a chunk's nth line of code, which counts from 1.
    fn code_line(&self, placed: PlacedChunk, number: usize) -> usize {
        let number = number.min(placed.chunk.code_lines().count());
        self.line_of(placed.start) + placed.chunk.preamble_lines() + number
    }
}

impl<'a> FailureSearch<'a> {
    pub fn new(log: &'a str, inputs: &'a RenderInputs, survey: &'a Survey) -> Option<Self> {
        let named =
            |name: &str| inputs.documents.iter().find(|it| it.path == inputs.root.join(name));
        let file = last_announced(log, |it| it.unit == ProgressUnit::File);
        let start = file.and_then(|file| log.rfind(&format!("{}] {}", file.count, file.name)));
        // With bookdown's `new_session`, only knitr names the chapter that is being rendered.
        let session = || {
            let project = survey.project_of(&inputs.documents.first()?.path);
            let chapters = project.is_book().then(|| project.documents(survey.files()))?;
            let mut names = log.lines().rev().filter_map(|it| it.strip_prefix("processing file: "));
            names.find_map(|name| named(name).filter(|it| chapters.contains(&it.path)))
        };
        let current = file.and_then(|it| named(it.name)).or_else(session);
        let current = current.or(inputs.documents.first())?;
        Some(Self { log: &log[start.unwrap_or(0)..], current, inputs, survey })
    }

    pub fn failure(&self) -> Option<FailureLocation> {
        // For a child that it cannot parse, knitr names only the chunk that pulls it in.
        let is_unparsed =
            pattern!("parse_block|parse_params|Failed to parse YAML").is_match(self.log);
        self.duplicate_label()
            .or_else(|| is_unparsed.then(|| self.by_checking())?)
            .or_else(|| self.where_knitr_quit())
            .or_else(|| self.where_quarto_says())
            .or_else(|| self.failed_cell())
            .or_else(|| self.header_expression())
            .or_else(|| self.by_checking())
            .or_else(|| self.running())
    }

    /// The chunk that was running when the render was stopped, or R crashed.
    pub fn running(&self) -> Option<FailureLocation> {
        // Each format runs the code anew, and then hands over to pandoc.
        let since_pandoc = pattern!("\n(output file: |pandoc )").split(self.log).last()?;
        let step = last_announced(since_pandoc, |it| it.unit != ProgressUnit::File)?;
        let knitted = self.knitted(self.current);
        let placed = match step
            .name
            .strip_prefix("unnamed-chunk-")
            .and_then(|it| it.parse::<usize>().ok())
        {
            Some(number) => knitted
                .document
                .chunks()
                .filter(|it| it.chunk.label().is_none())
                .nth(number.checked_sub(1)?),
            None if step.unit == ProgressUnit::Cell && step.name.is_empty() => {
                kernel_cells(&knitted.document).nth(step.number.checked_sub(1)?)
            }
            None => labelled(&knitted.document, step.name),
        };
        let in_child = || {
            self.knitted_together().iter().find_map(|member| {
                let child = self.knitted(member);
                Some(self.whole_chunk(&child, labelled(&child.document, step.name)?))
            })
        };
        placed.map(|placed| self.whole_chunk(&knitted, placed)).or_else(in_child)
    }

    /// knitr names the innermost child first, each path counting from its parent.
    fn where_knitr_quit(&self) -> Option<FailureLocation> {
        let shape = pattern!(
            r"(?m)^Quitting from (?:lines (?<old>[0-9]+)-[0-9]+.*\((?<in>.+)\)|(?<file>.+?):(?<line>[0-9]+)-[0-9]+(?: \[.*\])?)\s*$"
        );
        let quits: Vec<_> = shape.captures_iter(self.log).collect();
        let mut knitted = self.knitted(self.current);
        for quit in quits.iter().rev().skip(1) {
            let name = quit.name("file").or(quit.name("in"))?.as_str();
            let child = self.find(name, &knitted.path)?;
            knitted =
                KnittedDocument { document: child.document, origins: Vec::new(), path: child.path };
        }
        let innermost = quits.first()?;
        let line: usize =
            innermost.name("line").or(innermost.name("old"))?.as_str().parse().ok()?;
        let line = line.saturating_sub(1);
        let document = &knitted.document;
        let chunk = cell_on(document, line)
            .and_then(|it| document.chunks_in(document.cell_range(it)).next());
        let Some(placed) = chunk else { return Some(self.in_source(&knitted, line)) };
        // Code that parses can still fail with the same words, by calling `parse` itself.
        let code = placed.chunk.code_lines().collect::<Vec<_>>().join("\n");
        let syntax = number(pattern!(r"<text>:([0-9]+):[0-9]+: "), self.log);
        Some(match syntax.filter(|_| r::check_program(&code).is_err()) {
            Some(number) => self.in_source(&knitted, knitted.code_line(placed, number)),
            None => self.whole_chunk(&knitted, placed),
        })
    }

    /// Quarto's YAML errors, which count in the file itself.
    fn where_quarto_says(&self) -> Option<FailureLocation> {
        let shapes = [
            pattern!(r"In file (.+)\n\(line ([0-9]+),"),
            pattern!(r"(?m)YAMLException: .*\((.+), ([0-9]+):[0-9]+\)$"),
        ];
        let found = shapes.into_iter().find_map(|shape| shape.captures(self.log))?;
        let path = self.resolve(&found[1], &self.current.path)?;
        let line = found[2].parse::<usize>().ok()?.saturating_sub(1);
        // An inert copy's header is laid out anew, so there only the keys lead to the fault.
        let keys = pattern!(r"(?s)YAML front matter failed.*?happened in location ([^\n]+)\.");
        let entry = keys.captures(self.log).zip(self.document(&path));
        let entry = entry.and_then(|(keys, document)| header_entry(&document, &keys[1]));
        Some(self.place(&path, entry.filter(|it| !it.contains(&line)).map_or(line, |it| it.start)))
    }

    /// Jupyter shows a failed cell's code. Of inline code it says nothing but the error.
    fn failed_cell(&self) -> Option<FailureLocation> {
        let step = last_announced(self.log, |it| it.unit == ProgressUnit::Cell)?;
        let knitted = self.knitted(self.current);
        let shown = pattern!(r"(?s)executing the following cell:\r?\n-{18}\r?\n(.*?)\n-{18}")
            .captures(self.log);
        let Some(shown) = shown else {
            let done = kernel_cells(&knitted.document).nth(step.number.checked_sub(1)?)?;
            let prose = knitted.document.cell_range(done.index + 1);
            let codes: Vec<_> = knitted.document.inline_code(prose).collect();
            let name = pattern!(r"Error: .*?'(.+?)'").captures(self.log);
            let named = name.and_then(|name| {
                codes.iter().find(|it| knitted.document.text()[it.range.clone()].contains(&name[1]))
            });
            let code = named.or(codes.first()).filter(|_| !self.log.contains("\npandoc "))?;
            return Some(self.in_source(&knitted, knitted.line_of(code.range.start)));
        };
        let is_written = |line: &&str| !line.trim().is_empty();
        let (_, placed) = kernel_cells(&knitted.document)
            .enumerate()
            .filter(|(_, it)| {
                it.chunk.code_lines().filter(is_written).eq(shown[1].lines().filter(is_written))
            })
            .min_by_key(|(at, _)| (at + 1).abs_diff(step.number))?;
        let blank = placed.chunk.code_lines().take_while(|it| !is_written(it)).count();
        Some(match number(pattern!(r"Cell In\[[0-9]+\], line ([0-9]+)"), self.log) {
            Some(number) => {
                self.in_source(&knitted, knitted.code_line(placed, number.saturating_add(blank)))
            }
            None => self.whole_chunk(&knitted, placed),
        })
    }

    /// The second chunk with the label, which may be in a child.
    fn duplicate_label(&self) -> Option<FailureLocation> {
        let found = pattern!(r"Duplicate chunk label '(.+)', which").captures(self.log)?;
        let members = self.knitted_together();
        let mut places = members.iter().flat_map(|Member { path, document }| {
            let labelled = document
                .chunks()
                .filter(|it| it.chunk.label() == Some(&found[1]) && it.chunk.has_code());
            labelled
                .map(move |it| (path, LineIndex::new(document.text()).line(it.label_range().start)))
        });
        let first = places.next()?;
        let (path, line) = places.next().unwrap_or(first);
        Some(self.place(path, line))
    }

    fn header_expression(&self) -> Option<FailureLocation> {
        let found = pattern!(r"Could not evaluate expression: (.+)").captures(self.log)?;
        let Member { path, document } = self.current;
        let header = &document.text()[..document.yaml_range().end];
        Some(self.place(path, LineIndex::new(header).line(header.find(found[1].trim())?)))
    }

    fn by_checking(&self) -> Option<FailureLocation> {
        let is_yaml = pattern!(r"YAMLException|yaml\.load|parse YAML").is_match(self.log);
        let is_parsing =
            self.log.contains("processing file: ") && !self.log.contains("output file: ");
        let fits = |code: Code| match code {
            Code::InvalidHeader | Code::InvalidOptionLines if is_yaml => true,
            Code::MissingFile => self.log.contains("Include directive failed"),
            _ => is_parsing && code.severity() == Severity::Error,
        };
        // A project's every header is read before any file is rendered.
        let others = self.inputs.documents.iter().filter(|_| !is_parsing);
        self.knitted_together().iter().chain(others).find_map(|Member { path, document }| {
            let findings = match fits(Code::MissingFile) {
                true => check::family(&self.survey.family(path, document)),
                false => check::document(document),
            };
            let finding = findings.into_iter().find(|it| fits(it.code))?;
            Some(self.place(path, LineIndex::new(document.text()).line(finding.range.start)))
        })
    }

    /// The current document first.
    fn knitted_together(&self) -> Vec<Member> {
        let family = self.survey.family(&self.current.path, &self.current.document);
        let mut members = family.knitted_with(family.own);
        members.sort_by_key(|&member| member != family.own);
        members.into_iter().map(|at| family.members()[at].clone()).collect()
    }

    fn knitted(&self, Member { path, document }: &Member) -> KnittedDocument {
        let spliced = match document.dialect() {
            Dialect::Quarto => {
                let context = self.survey.context(path, document);
                Some(SplicedText::of_includes(&context.expansion_with_listings(self.survey)))
            }
            Dialect::RMarkdown => {
                self.inputs.merged_book.as_ref().filter(|_| *path == self.current.path).cloned()
            }
        };
        let spliced = spliced.and_then(|it| {
            Some((Arc::new(Document::parse(it.text, document.dialect()).ok()?), it.origins))
        });
        let (document, origins) = spliced.unwrap_or_else(|| (Arc::clone(document), Vec::new()));
        KnittedDocument { document, origins, path: path.clone() }
    }

    fn resolve(&self, name: &str, from: &Path) -> Option<PathBuf> {
        let folders = [from.parent(), self.current.path.parent(), Some(self.inputs.root)];
        folders
            .into_iter()
            .flatten()
            .find_map(|folder| self.survey.files().identify(&folder.join(name)))
    }

    fn find(&self, name: &str, from: &Path) -> Option<Member> {
        let path = self.resolve(name, from)?;
        Some(Member { document: self.document(&path)?, path })
    }

    /// As it was when the render began, if it is one of those rendered: it may be edited meanwhile.
    fn document(&self, path: &Path) -> Option<Arc<Document>> {
        match self.inputs.documents.iter().find(|it| it.path == path) {
            Some(member) => Some(Arc::clone(&member.document)),
            None => self
                .survey
                .files()
                .document(path, Dialect::of_path(path).unwrap_or(Dialect::Quarto)),
        }
    }

    fn whole_chunk(&self, knitted: &KnittedDocument, placed: PlacedChunk) -> FailureLocation {
        let end = knitted.document.cell_range(placed.index).end - 1;
        let [first, last] =
            [placed.start, end].map(|it| self.in_source(knitted, knitted.line_of(it)));
        FailureLocation { last_line: Some(last.line).filter(|_| last.file == first.file), ..first }
    }

    fn in_source(&self, knitted: &KnittedDocument, line: usize) -> FailureLocation {
        match knitted.origins.get(line) {
            Some((path, line)) => self.place(path, *line),
            None => self.place(&knitted.path, line),
        }
    }

    /// `line` counts from 0.
    fn place(&self, path: &Path, line: usize) -> FailureLocation {
        let document = self.document(path).filter(|_| Dialect::of_path(path).is_some());
        let cell = document.as_ref().and_then(|document| cell_on(document, line));
        let label = document.zip(cell).and_then(|(document, cell)| {
            Some(document.cells()[cell].as_chunk()?.label()?.to_owned())
        });
        FailureLocation { file: path.to_owned(), line: line + 1, last_line: None, cell, label }
    }
}

fn last_announced<'a>(
    log: &'a str,
    fits: impl Fn(&ProgressLine) -> bool,
) -> Option<ProgressLine<'a>> {
    log.lines().rev().filter_map(ProgressLine::parse).find(fits)
}

/// The chunks that go to a Jupyter kernel, which are those in the language of the first.
fn kernel_cells(document: &Document) -> impl Iterator<Item = PlacedChunk<'_>> {
    let code = document.chunks().filter(|it| !Engine::is_diagram(it.chunk.engine()));
    let language = code.clone().next().map(|it| it.chunk.engine());
    code.filter(move |it| Some(it.chunk.engine()) == language)
}

/// The lines of the innermost block entry on a path such as `format:html:toc`.
fn header_entry(document: &Document, keys: &str) -> Option<Range<usize>> {
    let (mut block, mut found) = (document.yaml_range(), None);
    for key in keys.split(':') {
        let text = &document.text()[block.clone()];
        let entries = yaml::entries(text, yaml::first_content(text).map_or(0, |it| it.indent));
        let Some(entry) = entries.iter().find(|it| key_text(&text[it.key.clone()]) == key) else {
            break;
        };
        found = Some(block.start + entry.range.start..block.start + entry.range.end);
        block =
            block.start + Line::at(text, entry.range.start).end()..block.start + entry.range.end;
    }
    let lines = LineIndex::new(document.text());
    found.map(|bytes| lines.line(bytes.start)..lines.line(bytes.end))
}

fn labelled<'a>(document: &'a Document, label: &str) -> Option<PlacedChunk<'a>> {
    document.chunks().find(|it| it.chunk.label() == Some(label))
}

fn cell_on(document: &Document, line: usize) -> Option<usize> {
    let start =
        LineIndex::new(document.text()).offset(Position { line, column: 0 }, Encoding::Utf8);
    document.cell_at(start?)
}

fn number(shape: &regex::Regex, log: &str) -> Option<usize> {
    shape.captures(log)?[1].parse().ok()
}
