//! Allocates rowan's green tokens and nodes, sharing the tokens that documents repeat most.

use rowan::{GreenNode, GreenToken, NodeOrToken};

use super::SyntaxKind::{self, *};

pub(super) type Child = NodeOrToken<GreenNode, GreenToken>;

/// Tokens that nearly every document repeats. Sharing just these saves most allocations without
/// hashing all the text, as rowan's builder would. Each kind may appear once.
const COMMON: [(SyntaxKind, &str); 13] = [
    (OpeningFence, "```{"),
    (Engine, "r"),
    (HeaderEnd, "}\n"),
    (ClosingFence, "```\n"),
    (InlineOpen, "`r "),
    (InlineClose, "`"),
    (YamlOpen, "---\n"),
    (YamlClose, "---\n"),
    (Padding, " "),
    (Separator, ", "),
    (Equals, "="),
    (OptionOpen, "#| "),
    (LineBreak, "\n"),
];

thread_local! {
    static SHARED: [GreenToken; COMMON.len()] =
        COMMON.map(|(kind, text)| GreenToken::new(kind.into(), text));
}

/// A token, or none for an empty text: the tree has no empty tokens.
#[inline(always)]
pub(super) fn token(kind: SyntaxKind, text: &str) -> Option<Child> {
    if text.is_empty() {
        return None;
    }
    // Inlined, this is one comparison with a constant, or none.
    let common = COMMON.iter().position(|&(common, _)| common == kind);
    Some(match common.filter(|&index| COMMON[index].1 == text) {
        Some(index) => SHARED.with(|shared| shared[index].clone()).into(),
        None => GreenToken::new(kind.into(), text).into(),
    })
}

/// A node of the children that are present.
pub(super) fn node<const N: usize>(kind: SyntaxKind, children: [Option<Child>; N]) -> GreenNode {
    let count = children.iter().flatten().count();
    let mut present = children.into_iter().flatten();
    // rowan needs an iterator of known length.
    GreenNode::new(kind.into(), (0..count).map(|_| present.next().expect("counted above")))
}
