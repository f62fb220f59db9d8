//! Green nodes from their texts. The parser and the edits build nodes here and nowhere else, so
//! an edited tree equals the tree that parsing its text would give.

use std::iter::once;

use rowan::GreenNode;

use super::SyntaxKind::*;
use super::fence::{Header, unindented};
use super::green::{Child, node, token};
use super::inline::inline_code;
use super::lines::lines;
use super::{BOM, option_lines, yaml};

/// The most common header and the most common prose. All their occurrences share one node.
const PLAIN_HEADER: Header = Header { opening: "```{", engine: "r", arguments: "", end: "}\n" };
const BLANK_LINE: &str = "\n";

thread_local! {
    static SHARED_HEADER: GreenNode = chunk_header(PLAIN_HEADER);
    static SHARED_PROSE: GreenNode = node(Prose, [token(Text, BLANK_LINE)]);
}

pub(crate) fn document(has_bom: bool, blocks: Vec<GreenNode>) -> GreenNode {
    let blocks = blocks.into_iter().map(Child::from);
    match token(Bom, if has_bom { BOM } else { "" }) {
        None => GreenNode::new(Document.into(), blocks),
        Some(bom) => GreenNode::new(Document.into(), Vec::from_iter(once(bom).chain(blocks))),
    }
}

pub(crate) fn front_matter(open: &str, text: &str, close: &str) -> GreenNode {
    let (mut children, mut done) = (Vec::new(), 0);
    for yaml::Entry { range, key } in yaml::entries(text, 0) {
        children.extend(token(YamlOther, &text[done..range.start]));
        let value = token(YamlValue, &text[key.end..range.end]);
        children.push(node(YamlEntry, [token(YamlKey, &text[key]), value]).into());
        done = range.end;
    }
    children.extend(token(YamlOther, &text[done..]));
    let block = GreenNode::new(YamlBlock.into(), children);
    node(FrontMatter, [token(YamlOpen, open), Some(block.into()), token(YamlClose, close)])
}

pub(crate) fn prose(text: &str) -> GreenNode {
    if text == BLANK_LINE {
        return SHARED_PROSE.with(GreenNode::clone);
    }
    let (mut children, mut done) = (Vec::new(), 0);
    for inline in inline_code(text) {
        children.extend(token(Text, &text[done..inline.start]));
        done = inline.body.end + 1;
        let open = token(InlineOpen, &text[inline.start..inline.body.start]);
        let parts = [open, token(InlineBody, &text[inline.body]), token(InlineClose, "`")];
        children.push(node(InlineCode, parts).into());
    }
    let rest = token(Text, &text[done..]);
    if children.is_empty() {
        return node(Prose, [rest]);
    }
    children.extend(rest);
    GreenNode::new(Prose.into(), children)
}

pub(super) fn option_line_count(header: Header, body: &str) -> usize {
    // Most chunks can be told to have no option lines from their first letter.
    if body.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return 0;
    }
    let indent = header.indent();
    option_lines::count(header.engine, lines(body).map(|it| unindented(it.content, indent)))
}

/// A chunk; `closing` is empty for one that nothing closes.
pub(crate) fn chunk(header: Header, body: &str, closing: &str) -> GreenNode {
    let count = option_line_count(header, body);
    let (options, code) = body.split_at(lines(body).take(count).last().map_or(0, |it| it.end()));
    let options = token(UnparsedOptionLines, options);
    let header = if header == PLAIN_HEADER {
        SHARED_HEADER.with(GreenNode::clone)
    } else {
        chunk_header(header)
    };
    node(Chunk, [Some(header.into()), options, token(Code, code), token(ClosingFence, closing)])
}

fn chunk_header(Header { opening, engine, arguments, end }: Header) -> GreenNode {
    let (opening, end) = (token(OpeningFence, opening), token(HeaderEnd, end));
    node(ChunkHeader, [opening, token(Engine, engine), token(UnparsedArguments, arguments), end])
}
