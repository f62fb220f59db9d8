//! Puts the nodes that are parsed on first use into a tree, in place of their unparsed tokens.

use rowan::{GreenNode, GreenNodeData, NodeOrToken};

use super::fence::Header;
use super::green::Child;
use super::{AstNode, Node, SyntaxKind, arguments, ast, option_lines};

/// The same text as a tree in which every chunk's arguments and option lines are nodes.
pub(super) fn expand(green: &GreenNodeData) -> GreenNode {
    let header = ast::Chunk::cast(Node::root(green)).map(Header::of);
    let children = green.children().map(|child| match (child, header) {
        (NodeOrToken::Node(node), _) => Child::from(expand(node)),
        (NodeOrToken::Token(token), _) if token.kind() == SyntaxKind::UnparsedArguments.into() => {
            arguments::of_header(token.text()).into()
        }
        (NodeOrToken::Token(token), Some(header))
            if token.kind() == SyntaxKind::UnparsedOptionLines.into() =>
        {
            option_lines::parse(header, token.text()).into()
        }
        (NodeOrToken::Token(token), _) => token.to_owned().into(),
    });
    GreenNode::new(green.kind(), children)
}
