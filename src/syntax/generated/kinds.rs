//! Generated from `grammar/`; do not edit.

/// What a token or node is. `grammar/rmd.ungram` shows how they nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u16)]
pub enum SyntaxKind {
    /// The `Bom` token.
    Bom,
    /// The `YamlOpen` token.
    YamlOpen,
    /// The `YamlClose` token.
    YamlClose,
    /// The `YamlOther` token.
    YamlOther,
    /// The `YamlKey` token.
    YamlKey,
    /// The `YamlValue` token.
    YamlValue,
    /// The `Text` token.
    Text,
    /// The `InlineOpen` token.
    InlineOpen,
    /// The `InlineBody` token.
    InlineBody,
    /// The `InlineClose` token.
    InlineClose,
    /// The `UnparsedOptionLines` token.
    UnparsedOptionLines,
    /// The `Code` token.
    Code,
    /// The `ClosingFence` token.
    ClosingFence,
    /// The `OpeningFence` token.
    OpeningFence,
    /// The `Engine` token.
    Engine,
    /// The `UnparsedArguments` token.
    UnparsedArguments,
    /// The `HeaderEnd` token.
    HeaderEnd,
    /// The `Padding` token.
    Padding,
    /// The `Separator` token.
    Separator,
    /// The `BareLabel` token.
    BareLabel,
    /// The `MisquotedLabel` token.
    MisquotedLabel,
    /// The `ArgumentName` token.
    ArgumentName,
    /// The `Equals` token.
    Equals,
    /// The `ArgumentValue` token.
    ArgumentValue,
    /// The `Indent` token.
    Indent,
    /// The `OptionOpen` token.
    OptionOpen,
    /// The `OptionContent` token.
    OptionContent,
    /// The `OptionClose` token.
    OptionClose,
    /// The `LineBreak` token.
    LineBreak,
    /// The `Document` node.
    Document,
    /// The `FrontMatter` node.
    FrontMatter,
    /// The `Prose` node.
    Prose,
    /// The `Chunk` node.
    Chunk,
    /// The `YamlBlock` node.
    YamlBlock,
    /// The `YamlEntry` node.
    YamlEntry,
    /// The `InlineCode` node.
    InlineCode,
    /// The `ChunkHeader` node.
    ChunkHeader,
    /// The `OptionLines` node.
    OptionLines,
    /// The `ArgumentList` node.
    ArgumentList,
    /// The `Argument` node.
    Argument,
    /// The `OptionLine` node.
    OptionLine,
}

impl SyntaxKind {
    pub(crate) const ALL: &[Self] = &[
        Self::Bom,
        Self::YamlOpen,
        Self::YamlClose,
        Self::YamlOther,
        Self::YamlKey,
        Self::YamlValue,
        Self::Text,
        Self::InlineOpen,
        Self::InlineBody,
        Self::InlineClose,
        Self::UnparsedOptionLines,
        Self::Code,
        Self::ClosingFence,
        Self::OpeningFence,
        Self::Engine,
        Self::UnparsedArguments,
        Self::HeaderEnd,
        Self::Padding,
        Self::Separator,
        Self::BareLabel,
        Self::MisquotedLabel,
        Self::ArgumentName,
        Self::Equals,
        Self::ArgumentValue,
        Self::Indent,
        Self::OptionOpen,
        Self::OptionContent,
        Self::OptionClose,
        Self::LineBreak,
        Self::Document,
        Self::FrontMatter,
        Self::Prose,
        Self::Chunk,
        Self::YamlBlock,
        Self::YamlEntry,
        Self::InlineCode,
        Self::ChunkHeader,
        Self::OptionLines,
        Self::ArgumentList,
        Self::Argument,
        Self::OptionLine,
    ];
}
