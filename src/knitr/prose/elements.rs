//! The things that the index finds. Every range counts bytes from the start of the document.

use std::ops::Range;

use super::attributes::Attributes;

/// What stands on the line above a heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Above {
    /// Nothing, a blank line, or the end of a block after which a heading always counts.
    Clear,
    /// A chunk, whose output may end in a paragraph.
    Chunk,
    /// HTML, TeX, a table or the like, which may or may not be a paragraph.
    Markup,
    /// A paragraph. pandoc reads the heading's line as more of that paragraph.
    Paragraph,
}

/// A heading that starts a section. Headings inside lists and block quotes are left out.
#[derive(Clone, Debug)]
pub struct Heading {
    /// From 1 to 6.
    pub level: u8,
    /// Its line, without the line break.
    pub range: Range<usize>,
    /// Its text, without `#` marks and attributes.
    pub title: Range<usize>,
    /// Its id and classes as written. The id that pandoc derives from a title is not among them.
    pub attributes: Attributes,
    /// What it stands directly under.
    pub above: Above,
    /// Where its section ends: at the next heading of its level or higher, or with its fenced div.
    pub section_end: usize,
}

/// A fenced div.
#[derive(Clone, Debug)]
pub struct Div {
    /// The line that opens it.
    pub open: Range<usize>,
    /// The line that closes it, if any does.
    pub close: Option<Range<usize>>,
    /// Its attributes. In `::: note`, the word is its one class.
    pub attributes: Attributes,
    /// The div that it is directly inside, as an index into the document's divs.
    pub parent: Option<usize>,
}

/// A stretch of prose that pandoc does not read as Markdown. It may span chunks.
#[derive(Clone, Debug)]
pub struct LiteralBlock {
    /// What it is.
    pub kind: LiteralKind,
    /// Its bytes, with its delimiters.
    pub range: Range<usize>,
}

/// The kinds of [`LiteralBlock`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LiteralKind {
    /// Code between fences of backticks or tildes that is not a chunk.
    FencedCode,
    /// Code that is indented by four spaces.
    IndentedCode,
    /// `<!-- … -->`.
    Comment,
    /// A `pre`, `script`, `style` or `textarea` element.
    Html,
    /// A `verbatim` or `lstlisting` environment.
    Tex,
    /// A YAML block below the header.
    Metadata,
}

/// An id that the prose gives to something.
#[derive(Clone, Debug)]
pub struct Id {
    /// What has the id.
    pub owner: IdOwner,
    /// The name, without its `#`.
    pub range: Range<usize>,
}

/// The things that can have an [`Id`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdOwner {
    /// `# Title {#id}`
    Heading,
    /// `::: {#id}`
    Div,
    /// A code block or a code span.
    Code,
    /// `![Caption](path){#id}`
    Image,
    /// `[text]{#id}`, or a link with attributes.
    Span,
    /// `$$ … $$ {#id}`
    Equation,
    /// `: Caption {#id}`
    Table,
    /// `<div id="id">`, or any other tag.
    Html,
    /// `\label{id}`, or bookdown's `(\#id)`.
    Label,
}

/// One cited key, as in `@key` or `[see @key, p. 3]`.
#[derive(Clone, Debug)]
pub struct Citation {
    /// The key, without `@` and braces.
    pub key: Range<usize>,
}

/// A place where the prose gives an address or a path.
#[derive(Clone, Debug)]
pub struct Link {
    /// How it is written.
    pub kind: LinkKind,
    /// All of it but its attributes.
    pub range: Range<usize>,
    /// The address as written, without angle brackets and title.
    pub target: Range<usize>,
    /// True if inline code or a shortcode supplies part of the address.
    pub is_computed: bool,
}

/// The kinds of [`Link`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    /// `[text](target)`
    Inline,
    /// `![caption](target)`
    Image,
    /// `<https://example.org>`
    Automatic,
    /// `[name]: target`, which links and images elsewhere use by its name.
    Definition,
}

/// The start or end of an HTML or TeX block that can hold whole sections.
#[derive(Clone, Debug)]
pub struct BlockTag {
    /// The kind of block.
    pub container: Container,
    /// False for `</div>` and `\end{…}`.
    pub is_opening: bool,
    /// Where the tag starts.
    pub start: usize,
}

/// The blocks that [`BlockTag`]s delimit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// `<div>`
    HtmlDiv,
    /// `<details>`
    HtmlDetails,
    /// `\begin{…}`
    TexEnvironment,
}

impl Container {
    pub(crate) const ALL: [Self; 3] = [Self::HtmlDiv, Self::HtmlDetails, Self::TexEnvironment];

    /// How its opening tag starts, for messages.
    pub fn opener(self) -> &'static str {
        match self {
            Self::HtmlDiv => "<div",
            Self::HtmlDetails => "<details",
            Self::TexEnvironment => "\\begin{",
        }
    }
}
