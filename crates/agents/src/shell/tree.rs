//! Parses bash with tree-sitter, and gives access to the nodes of the result.

use tree_sitter::{Node, Parser, Tree};

/// Parses `text`. A text with mistakes still gives a tree, which has error nodes.
pub(super) fn parse(text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()?;
    parser.parse(text, None)
}

/// Returns the children of `node`, without its punctuation and keywords.
pub(super) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// Returns the first child of `node` that is of this `kind`.
pub(super) fn child_of_kind<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    children(node)
        .into_iter()
        .find(|child| child.kind() == kind)
}

/// Returns the children of `node` that the grammar gives the role `name`.
pub(super) fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk())
        .collect()
}

/// Returns `node` as it is written in `text`, the script that it was parsed from.
pub(super) fn written<'s>(node: Node, text: &'s str) -> &'s str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// Returns the child of `node` that has the role `name` as it is written, or an empty text.
pub(super) fn written_field<'s>(node: Node, name: &str, text: &'s str) -> &'s str {
    node.child_by_field_name(name)
        .map_or("", |child| written(child, text))
}

/// Returns the name of the variable that `node` is, without any subscript.
pub(super) fn variable_name<'s>(node: Node, text: &'s str) -> &'s str {
    written(node.child_by_field_name("name").unwrap_or(node), text)
}
