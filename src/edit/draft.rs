//! The pipeline that every edit goes through.
//!
//! An edit rearranges green nodes in a [`Draft`]. Committing it adds the line breaks and fences
//! that cells need between them, and serialises the nodes. It then checks that parsing that text
//! gives the same nodes, and that knitr would still accept it.

use std::collections::HashMap;
use std::ops::Range;

use super::joins::{self, Spacing};
use super::piece::Piece;
use super::rewrite::assemble;
use super::{Delta, Edited, Refusal};
use crate::knitr::{Above, Cell, Chunk, Document, FrontMatter, Heading, Parts, Prose, TooLarge};
use crate::syntax::fence::{Role, classify};
use crate::syntax::lines::{ends_line, is_blank, lines};
use crate::syntax::{self, AstNode, BOM, LineEnding, LineIndex, Node, excerpt};

pub(super) struct Draft<'a> {
    base: &'a Document,
    pub ending: LineEnding,
    pub front_matter: Option<FrontMatter>,
    pub pieces: Vec<Piece>,
    pub spacing: Spacing,
}

impl<'a> Draft<'a> {
    pub fn of(base: &'a Document) -> Self {
        let piece = |(index, cell): (usize, &Cell)| Piece::from_cell(index, cell.clone());
        let pieces = base.cells().iter().enumerate().map(piece).collect();
        Self {
            base,
            ending: base.line_ending(),
            front_matter: base.front_matter().cloned(),
            pieces,
            spacing: Spacing::EveryChunk,
        }
    }

    /// Puts a new version of a cell in its place.
    pub fn replace(&mut self, index: usize, cell: Cell) {
        self.pieces[index] = Piece { is_focus: true, ..Piece::from_cell(index, cell) };
    }

    /// Commits a new version of one cell.
    pub fn with(mut self, index: usize, cell: Cell) -> Result<Edited, Refusal> {
        self.replace(index, cell);
        self.commit()
    }

    /// Puts a blank line before the piece at an index, unless there is one or nothing is above.
    pub fn separate(&mut self, index: usize) {
        let (Some(above), Some(below)) = (index.checked_sub(1), self.pieces.get(index)) else {
            return;
        };
        let is_blank_line =
            |line: Option<syntax::lines::Line>| line.is_some_and(|line| is_blank(line.content));
        let above = &self.pieces[above].cell;
        let ends_blank = above.as_chunk().is_none() && is_blank_line(lines(&above.source()).last());
        if !ends_blank && !is_blank_line(lines(&below.cell.source()).next()) {
            let blank = Cell::Prose(Prose::new(self.ending.as_str()));
            self.pieces.insert(index, Piece { is_focus: false, ..Piece::new(blank) });
        }
    }

    pub fn commit(mut self) -> Result<Edited, Refusal> {
        self.mend_joins();
        if joins::space_out(&mut self.pieces, self.base, self.ending, self.spacing) {
            self.mend_joins();
        }
        let mut document = self.read_back()?;
        if self.separate_glued_headings(&document) {
            self.mend_joins();
            document = self.read_back()?;
        }
        if let Some(stop) = document.stops().first()
            && self.base.stops().is_empty()
        {
            let line = LineIndex::new(document.text()).line(stop.range.start) + 1;
            return Err(Refusal::WouldStopKnitr { line, reason: stop.reason.clone() });
        }
        let focus = self.pieces.iter().enumerate().filter(|(_, piece)| piece.is_focus);
        Ok(Edited {
            document,
            focus: focus.map(|(index, _)| index).collect(),
            origins: self.origins(),
            kept_option_lines: false,
        })
    }

    fn origins(&self) -> Vec<Option<usize>> {
        self.pieces.iter().map(|piece| piece.origin).collect()
    }

    /// The piece's index in the original document, if the edit has not changed it.
    fn kept(&self, piece: &Piece) -> Option<usize> {
        piece.origin.filter(|&at| self.base.cells().get(at) == Some(&piece.cell))
    }

    /// Gives each piece the line break or fence that it needs where it now stands, and joins
    /// neighbouring prose.
    fn mend_joins(&mut self) {
        let ending = self.ending;
        self.pieces.retain(|piece| {
            piece.cell.as_chunk().is_some() || !piece.cell.node().range().is_empty()
        });
        self.pieces.dedup_by(|next, piece| {
            let are_prose = matches!((&piece.cell, &next.cell), (Cell::Prose(_), Cell::Prose(_)));
            if are_prose {
                piece.cell = Cell::Prose(Prose::new(
                    &ending.join_lines([&*piece.cell.source(), &next.cell.source()]),
                ));
                (piece.bottom_origin, piece.is_focus) = (next.bottom_origin, true);
            }
            are_prose
        });
        for index in 0..self.pieces.len() {
            let (piece, next) = (&self.pieces[index], self.pieces.get(index + 1));
            // An unchanged piece that is still followed by the same cell needs nothing. That is true of
            // most pieces, so their text is never read.
            let kept = self.kept(piece).filter(|&at| at > 0 && index > 0);
            if kept.is_some_and(|at| next.and_then(|next| self.kept(next)) == Some(at + 1)) {
                continue;
            }
            let after = next.map_or("", |next| next.cell.node().edges().0);
            let mended = match &piece.cell {
                Cell::Prose(_) => ending
                    .mend(piece.cell.node().edges().1, after)
                    .map(|_| Cell::Prose(Prose::new(&ending.mended(&piece.cell.source(), after)))),
                Cell::Chunk(chunk) => self.closed(index, chunk, after).map(Cell::Chunk),
            };
            if let Some(cell) = mended {
                self.pieces[index].cell = cell;
            }
        }
        if let (Some(header), Some(first)) = (&self.front_matter, self.pieces.first())
            && let (open, close) = header.delimiters()
            && let Some(close) = ending.mend(close, first.cell.node().edges().0)
        {
            self.front_matter = Some(FrontMatter::new(open, &header.yaml(), &close));
        }
    }

    /// The chunk with the closing fence and line break that it needs before the text `after`, or
    /// none if it already has them.
    fn closed(&self, index: usize, chunk: &Chunk, after: &str) -> Option<Chunk> {
        let (header, closing) = (chunk.header(), chunk.closing());
        let is_on_first_line = index == 0 && self.front_matter.is_none();
        let is_ended = match classify(closing) {
            Some(line) => {
                matches!(line.role, Role::Closing)
                    && (line.fence == header.fence() || is_on_first_line)
            }
            None => self.pieces.get(index + 1).is_none_or(|next| {
                let interrupts = next
                    .cell
                    .as_chunk()
                    .is_some_and(|next| next.header().interrupts(header.fence()));
                let was_first =
                    self.pieces[index].origin == Some(0) && self.base.front_matter().is_none();
                interrupts && next.origin.is_some() && (!is_on_first_line || was_first)
            }),
        };
        let own = format!("{}{}", header.fence(), self.ending.as_str());
        let closing = if is_ended { closing } else { &own };
        let needs_break = !after.is_empty() && !ends_line(Node::root(chunk.green()).edges().1);
        (!is_ended || needs_break || self.ending.mend(closing, after).is_some())
            .then(|| assemble(header, &chunk.body(), closing, after, self.ending))
    }

    fn serialise(&self) -> Result<String, TooLarge> {
        let mut text = String::with_capacity(self.base.text().len() + 1024);
        text.push_str(if self.base.has_bom() { BOM } else { "" });
        text.extend(self.front_matter.iter().map(|header| header.tree().syntax().text()));
        for piece in &self.pieces {
            match self.kept(piece) {
                Some(at) => text.push_str(&self.base.text()[self.base.cell_range(at)]),
                None => text.push_str(&piece.cell.source()),
            }
        }
        TooLarge::check(text)
    }

    /// Serialises the draft and checks that the text parses into the planned nodes. The new document
    /// reuses those nodes, so their options need not be parsed again.
    fn read_back(&self) -> Result<Document, Refusal> {
        let (text, front_matter) = (self.serialise()?, self.front_matter.clone());
        let cells: Vec<_> = self.pieces.iter().map(|piece| piece.cell.clone()).collect();
        let header = self.front_matter.as_ref().map(|header| header.tree().syntax());
        let (mut planned, mut is_same) =
            (header.into_iter().chain(cells.iter().map(Cell::node)), true);
        let errors = syntax::cut(&text, |block| {
            is_same &= planned.next().is_some_and(|node| block.builds(node));
        });
        if !is_same || planned.next().is_some() {
            return Err(self.explain(&text));
        }
        Ok(Document::from_parts(text, self.base.dialect(), Parts { front_matter, cells, errors }))
    }

    fn explain(&self, text: &str) -> Refusal {
        let found = syntax::parse(text);
        let header = found.tree().front_matter();
        if let (Some(header), None) = (header, &self.front_matter) {
            let line = |offset: usize| LineIndex::new(text).line(offset.saturating_sub(1)) + 1;
            let first = line(header.yaml_open().unwrap_or_default().range().end);
            return Refusal::WouldBecomeHeader { first, last: line(header.syntax().range().end) };
        }
        let meant_header =
            self.front_matter.as_ref().map(|it| it.tree().syntax().text()).unwrap_or_default();
        let meant =
            [meant_header].into_iter().chain(self.pieces.iter().map(|piece| piece.cell.source()));
        let found_header = header.map(|it| it.syntax().text()).unwrap_or_default();
        let found =
            [found_header].into_iter().chain(found.tree().cells().map(|it| it.syntax().text()));
        let pairs = meant.zip(found.chain([String::new()])).enumerate();
        let (at, (meant, found)) =
            pairs.into_iter().find(|(_, (meant, found))| meant != found).unwrap_or_default();
        Refusal::ReadBack {
            place: at
                .checked_sub(1)
                .map_or("the YAML header".to_owned(), |index| format!("cell {index}")),
            meant: excerpt(&meant, 0, 200),
            found: excerpt(&found, 0, 200),
            is_first_line: at == 1 && self.front_matter.is_none(),
        }
    }

    /// Puts a blank line above each heading that the edit left directly under prose or a chunk.
    /// Returns whether there was any.
    fn separate_glued_headings(&mut self, document: &Document) -> bool {
        fn glued(
            document: &Document,
            runs: Vec<Range<usize>>,
        ) -> impl Iterator<Item = ((&str, bool), usize, &Heading)> {
            runs.into_iter().flatten().flat_map(move |index| {
                document.glued_headings_in(index).map(move |it| {
                    ((&document.text()[it.range.clone()], it.above == Above::Chunk), index, it)
                })
            })
        }
        let delta = Delta::between(self.base, document, &self.origins());
        let mut now = glued(document, delta.new).peekable();
        let mut before: HashMap<_, usize> = HashMap::new();
        if now.peek().is_some() {
            glued(self.base, delta.old).for_each(|(key, ..)| *before.entry(key).or_default() += 1);
        }
        let mut was_glued = |key| {
            before.get_mut(&key).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
        };
        let new: Vec<_> = now.filter(|(key, ..)| !was_glued(*key)).collect();
        for group in new.chunk_by(|a, b| a.1 == b.1) {
            let (index, mut parts) = (group[0].1, Vec::new());
            let Range { start: mut done, end } = document.cell_range(index);
            for (.., heading) in group {
                parts.extend([&document.text()[done..heading.range.start], self.ending.as_str()]);
                done = heading.range.start;
            }
            parts.push(&document.text()[done..end]);
            self.pieces[index].cell = Cell::Prose(Prose::new(&self.ending.join_lines(parts)));
        }
        !new.is_empty()
    }
}
