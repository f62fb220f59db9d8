//! Generated from `grammar/`; do not edit.

use super::kinds::SyntaxKind;
use crate::syntax::node::{AstNode, Node, Token};

/// A typed view of a `Document` node.
#[derive(Clone, Copy, Debug)]
pub struct Document<'a>(pub(crate) Node<'a>);

impl<'a> Document<'a> {
    /// The `bom` child.
    pub fn bom(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::Bom).next()
    }
    /// The `front_matter` child.
    pub fn front_matter(self) -> Option<FrontMatter<'a>> {
        self.0.nodes().next()
    }
    /// Each `cell` child, in order.
    pub fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        self.0.nodes()
    }
}

impl<'a> AstNode<'a> for Document<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::Document).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `FrontMatter` node.
#[derive(Clone, Copy, Debug)]
pub struct FrontMatter<'a>(pub(crate) Node<'a>);

impl<'a> FrontMatter<'a> {
    /// The `yaml_open` child.
    pub fn yaml_open(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::YamlOpen).next()
    }
    /// The `yaml_block` child.
    pub fn yaml_block(self) -> Option<YamlBlock<'a>> {
        self.0.nodes().next()
    }
    /// The `yaml_close` child.
    pub fn yaml_close(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::YamlClose).next()
    }
}

impl<'a> AstNode<'a> for FrontMatter<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::FrontMatter).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `Cell` node.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    /// A `Prose` node.
    Prose(Prose<'a>),
    /// A `Chunk` node.
    Chunk(Chunk<'a>),
}

impl<'a> AstNode<'a> for Cell<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        match node.kind() {
            SyntaxKind::Prose => Some(Self::Prose(Prose(node))),
            SyntaxKind::Chunk => Some(Self::Chunk(Chunk(node))),
            _ => None,
        }
    }
    fn syntax(self) -> Node<'a> {
        match self {
            Self::Prose(it) => it.0,
            Self::Chunk(it) => it.0,
        }
    }
}

/// A typed view of a `Prose` node.
#[derive(Clone, Copy, Debug)]
pub struct Prose<'a>(pub(crate) Node<'a>);

impl<'a> Prose<'a> {
    /// Each `inline_code` child, in order.
    pub fn inline_code(self) -> impl Iterator<Item = InlineCode<'a>> {
        self.0.nodes()
    }
}

impl<'a> AstNode<'a> for Prose<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::Prose).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `Chunk` node.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a>(pub(crate) Node<'a>);

impl<'a> Chunk<'a> {
    /// The `chunk_header` child.
    pub fn chunk_header(self) -> Option<ChunkHeader<'a>> {
        self.0.nodes().next()
    }
    /// The `unparsed_option_lines` child.
    pub fn unparsed_option_lines(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::UnparsedOptionLines).next()
    }
    /// The `option_lines` child.
    pub fn option_lines(self) -> Option<OptionLines<'a>> {
        self.0.nodes().next()
    }
    /// The `code` child.
    pub fn code(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::Code).next()
    }
    /// The `closing_fence` child.
    pub fn closing_fence(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::ClosingFence).next()
    }
}

impl<'a> AstNode<'a> for Chunk<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::Chunk).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `YamlBlock` node.
#[derive(Clone, Copy, Debug)]
pub struct YamlBlock<'a>(pub(crate) Node<'a>);

impl<'a> YamlBlock<'a> {
    /// Each `yaml_entry` child, in order.
    pub fn entries(self) -> impl Iterator<Item = YamlEntry<'a>> {
        self.0.nodes()
    }
}

impl<'a> AstNode<'a> for YamlBlock<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::YamlBlock).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `YamlEntry` node.
#[derive(Clone, Copy, Debug)]
pub struct YamlEntry<'a>(pub(crate) Node<'a>);

impl<'a> YamlEntry<'a> {
    /// The `yaml_key` child.
    pub fn yaml_key(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::YamlKey).next()
    }
    /// The `yaml_value` child.
    pub fn yaml_value(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::YamlValue).next()
    }
}

impl<'a> AstNode<'a> for YamlEntry<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::YamlEntry).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `InlineCode` node.
#[derive(Clone, Copy, Debug)]
pub struct InlineCode<'a>(pub(crate) Node<'a>);

impl<'a> InlineCode<'a> {
    /// The `inline_open` child.
    pub fn inline_open(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::InlineOpen).next()
    }
    /// The `inline_body` child.
    pub fn inline_body(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::InlineBody).next()
    }
    /// The `inline_close` child.
    pub fn inline_close(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::InlineClose).next()
    }
}

impl<'a> AstNode<'a> for InlineCode<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::InlineCode).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `ChunkHeader` node.
#[derive(Clone, Copy, Debug)]
pub struct ChunkHeader<'a>(pub(crate) Node<'a>);

impl<'a> ChunkHeader<'a> {
    /// The `opening_fence` child.
    pub fn opening_fence(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::OpeningFence).next()
    }
    /// The `engine` child.
    pub fn engine(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::Engine).next()
    }
    /// The `unparsed_arguments` child.
    pub fn unparsed_arguments(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::UnparsedArguments).next()
    }
    /// The `argument_list` child.
    pub fn argument_list(self) -> Option<ArgumentList<'a>> {
        self.0.nodes().next()
    }
    /// The `header_end` child.
    pub fn header_end(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::HeaderEnd).next()
    }
}

impl<'a> AstNode<'a> for ChunkHeader<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::ChunkHeader).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `OptionLines` node.
#[derive(Clone, Copy, Debug)]
pub struct OptionLines<'a>(pub(crate) Node<'a>);

impl<'a> OptionLines<'a> {
    /// Each `option_line` child, in order.
    pub fn lines(self) -> impl Iterator<Item = OptionLine<'a>> {
        self.0.nodes()
    }
}

impl<'a> AstNode<'a> for OptionLines<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::OptionLines).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `ArgumentList` node.
#[derive(Clone, Copy, Debug)]
pub struct ArgumentList<'a>(pub(crate) Node<'a>);

impl<'a> ArgumentList<'a> {
    /// Each `padding` child, in order.
    pub fn paddings(self) -> impl Iterator<Item = Token<'a>> {
        self.0.tokens(SyntaxKind::Padding)
    }
    /// Each `separator` child, in order.
    pub fn separators(self) -> impl Iterator<Item = Token<'a>> {
        self.0.tokens(SyntaxKind::Separator)
    }
    /// Each `argument` child, in order.
    pub fn arguments(self) -> impl Iterator<Item = Argument<'a>> {
        self.0.nodes()
    }
}

impl<'a> AstNode<'a> for ArgumentList<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::ArgumentList).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `Argument` node.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a>(pub(crate) Node<'a>);

impl<'a> Argument<'a> {
    /// The `bare_label` child.
    pub fn bare_label(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::BareLabel).next()
    }
    /// The `misquoted_label` child.
    pub fn misquoted_label(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::MisquotedLabel).next()
    }
    /// The `argument_name` child.
    pub fn argument_name(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::ArgumentName).next()
    }
    /// The `equals` child.
    pub fn equals(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::Equals).next()
    }
    /// The `argument_value` child.
    pub fn argument_value(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::ArgumentValue).next()
    }
}

impl<'a> AstNode<'a> for Argument<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::Argument).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}

/// A typed view of a `OptionLine` node.
#[derive(Clone, Copy, Debug)]
pub struct OptionLine<'a>(pub(crate) Node<'a>);

impl<'a> OptionLine<'a> {
    /// The `indent` child.
    pub fn indent(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::Indent).next()
    }
    /// The `option_open` child.
    pub fn option_open(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::OptionOpen).next()
    }
    /// The `option_content` child.
    pub fn option_content(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::OptionContent).next()
    }
    /// The `option_close` child.
    pub fn option_close(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::OptionClose).next()
    }
    /// The `line_break` child.
    pub fn line_break(self) -> Option<Token<'a>> {
        self.0.tokens(SyntaxKind::LineBreak).next()
    }
}

impl<'a> AstNode<'a> for OptionLine<'a> {
    fn cast(node: Node<'a>) -> Option<Self> {
        (node.kind() == SyntaxKind::OptionLine).then_some(Self(node))
    }
    fn syntax(self) -> Node<'a> {
        self.0
    }
}
