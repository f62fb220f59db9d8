//! Cuts a text into its YAML header, prose and chunks, at the lines where rmarkdown and knitr do.

use std::ops::Range;

use rowan::GreenNode;

use super::expand::expand;
use super::fence::{FenceLine, Header, Role, fence_lines};
use super::lines::{Line, is_blank, is_space, lines};
use super::{BOM, Block, Node, SyntaxNode, ast, make};

/// A syntax tree, and the layouts in it that knitr refuses.
#[derive(Clone, Debug)]
pub struct Parse {
    pub(crate) green: GreenNode,
    pub(crate) errors: Vec<FenceError>,
}

impl Parse {
    /// The typed root. In this tree the chunks' options are still unparsed tokens.
    pub fn tree(&self) -> ast::Document<'_> {
        ast::Document(Node::root(&self.green))
    }

    /// A rowan cursor at the root of the full tree, which this call builds by parsing every chunk's
    /// options. `{:#?}` prints it.
    pub fn syntax(&self) -> SyntaxNode {
        SyntaxNode::new_root(expand(&self.green))
    }

    /// The lines at which knitr would stop. The tree holds them as code.
    pub fn errors(&self) -> &[FenceError] {
        &self.errors
    }
}

/// A fence line at which knitr stops.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FenceError {
    /// A closing fence that differs from the opening one, with no matching fence before the next
    /// chunk.
    Mismatch {
        /// The closing fence.
        line: Range<usize>,
        /// The fence that opened the chunk.
        expected: String,
    },
    /// A chunk header inside a chunk that starts on the file's first line.
    HeaderInFirstChunk {
        /// The inner header.
        line: Range<usize>,
    },
}

/// Parses any text below 4 GiB, the largest offset that rowan can store.
pub fn parse(text: &str) -> Parse {
    // Room for the cells of a usual document.
    let mut blocks = Vec::with_capacity(64);
    let errors = cut(text, |block| blocks.push(block.node()));
    Parse { green: make::document(text.starts_with(BOM), blocks), errors }
}

/// Calls `emit` with each of the text's blocks in order, without building any node.
pub(crate) fn cut<'a>(text: &'a str, mut emit: impl FnMut(Block<'a>)) -> Vec<FenceError> {
    let body = text.strip_prefix(BOM).unwrap_or(text);
    let Some((open, close)) = front_matter_delimiters(body) else {
        return cut_as_knitr(text, emit);
    };
    emit(Block::FrontMatter {
        open: &body[..open.end()],
        yaml: &body[open.end()..close.start],
        close: &body[close.start..close.end()],
    });
    Parser::run(text, &body[close.end()..], false, emit)
}

/// Like [`cut`], but treats the YAML header as knitr does: as prose that may hold chunks.
pub(crate) fn cut_as_knitr<'a>(text: &'a str, emit: impl FnMut(Block<'a>)) -> Vec<FenceError> {
    Parser::run(text, text.strip_prefix(BOM).unwrap_or(text), true, emit)
}

struct Parser<'a, F> {
    /// The text after the byte order mark and the YAML header.
    body: &'a str,
    /// Where `body` starts in the file.
    offset: usize,
    starts_file: bool,
    /// How much of `body` has been passed to `emit`.
    done: usize,
    emit: F,
    errors: Vec<FenceError>,
}

struct OpenChunk<'a> {
    header: Header<'a>,
    fence: &'a str,
    /// knitr does not record the fence of a chunk on line 1, so any closing fence ends that one.
    is_on_first_line: bool,
    /// The first closing fence so far that is not the chunk's own.
    foreign_fence: Option<Line<'a>>,
    has_error: bool,
}

impl<'a, F: FnMut(Block<'a>)> Parser<'a, F> {
    fn run(text: &str, body: &'a str, starts_file: bool, emit: F) -> Vec<FenceError> {
        let offset = text.len() - body.len();
        let mut parser = Self { body, offset, starts_file, done: 0, emit, errors: Vec::new() };
        parser.cells();
        parser.errors
    }

    /// knitr's `group_indices`.
    fn cells(&mut self) {
        let mut open: Option<OpenChunk> = None;
        for (line, fence) in fence_lines(self.body) {
            if let Some(chunk) = &mut open {
                let Some(end) = self.end_of(chunk, line, fence) else { continue };
                self.chunk(chunk.header, line.start..end);
                open = None;
            }
            if let Role::Header(header) = fence.role {
                self.prose(line.start);
                self.done = line.end();
                open = Some(OpenChunk {
                    header,
                    fence: fence.fence,
                    is_on_first_line: self.starts_file && line.start == 0,
                    foreign_fence: None,
                    has_error: false,
                });
            }
        }
        let end = self.body.len();
        match open {
            Some(mut chunk) => {
                self.report_foreign_fence(&mut chunk);
                self.chunk(chunk.header, end..end);
            }
            None => self.prose(end),
        }
    }

    /// Where the open chunk ends, if this line ends it.
    fn end_of(
        &mut self,
        chunk: &mut OpenChunk<'a>,
        line: Line<'a>,
        fence: FenceLine,
    ) -> Option<usize> {
        if let Role::Closing = fence.role {
            if chunk.is_on_first_line || fence.fence == chunk.fence {
                return Some(line.end());
            }
            chunk.foreign_fence.get_or_insert(line);
            return None;
        }
        // knitr's `match_chunk_end` takes such a line as a sign that the unmatched fence was a mistake.
        if fence.fence.starts_with(chunk.fence)
            && line.content[fence.fence.len()..].starts_with('{')
        {
            self.report_foreign_fence(chunk);
        }
        let Role::Header(header) = fence.role else { return None };
        if chunk.is_on_first_line && !std::mem::replace(&mut chunk.has_error, true) {
            self.errors.push(FenceError::HeaderInFirstChunk { line: self.in_file(line) });
        }
        header.interrupts(chunk.fence).then_some(line.start)
    }

    fn report_foreign_fence(&mut self, chunk: &mut OpenChunk) {
        if let Some(line) = chunk.foreign_fence
            && !std::mem::replace(&mut chunk.has_error, true)
        {
            let expected = chunk.fence.to_owned();
            self.errors.push(FenceError::Mismatch { line: self.in_file(line), expected });
        }
    }

    fn in_file(&self, line: Line) -> Range<usize> {
        self.offset + line.start..self.offset + line.content_range().end
    }

    fn chunk(&mut self, header: Header<'a>, closing: Range<usize>) {
        let body = &self.body[self.done..closing.start];
        self.done = closing.end;
        (self.emit)(Block::Chunk { header, body, closing: &self.body[closing] });
    }

    fn prose(&mut self, end: usize) {
        if self.done < end {
            (self.emit)(Block::Prose(&self.body[self.done..end]));
        }
    }
}

pub(crate) fn header_line_count(text: &str) -> usize {
    let body = text.strip_prefix(BOM).unwrap_or(text);
    front_matter_delimiters(body).map_or(0, |(_, close)| lines(&body[..close.start]).count())
}

/// rmarkdown's `partition_yaml_front_matter`, except that an empty pair counts too.
fn front_matter_delimiters(text: &str) -> Option<(Line<'_>, Line<'_>)> {
    let is = |line: &Line, mark| line.content.strip_prefix(mark).is_some_and(is_blank);
    if !text.trim_start_matches(is_space).starts_with("---") {
        return None;
    }
    let mut lines = lines(text);
    let open = lines.find(|line| !is_blank(line.content)).filter(|line| is(line, "---"))?;
    Some((open, lines.find(|line| is(line, "---") || is(line, "..."))?))
}
