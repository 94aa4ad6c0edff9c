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

/// Returns `text` with quotes for each escape at which the parser has cut a word in two.
///
/// It takes `"cur"\l` for two words, and `"cur"'l'` for one. Returns `None` if it has cut none.
pub(super) fn with_words_joined(tree: &Tree, text: &str) -> Option<String> {
    let mut joined = String::new();
    let mut copied = 0;
    for (at, _) in text.match_indices('\\') {
        let is_in_a_word =
            text[..at].ends_with(|last: char| !last.is_whitespace() && !";|&(<>=".contains(last));
        if at < copied || !is_in_a_word || !starts_a_word(tree, at) {
            continue;
        }

        joined.push_str(&text[copied..at]);
        copied = at;
        while let Some(rest) = text[copied..].strip_prefix('\\')
            && let Some(escaped) = rest.chars().next()
            && !"\n'".contains(escaped)
        {
            joined.extend(['\'', escaped, '\'']);
            copied += 1 + escaped.len_utf8();
        }
    }
    joined.push_str(&text[copied..]);
    (joined != text).then_some(joined)
}

fn starts_a_word(tree: &Tree, at: usize) -> bool {
    let node = tree.root_node().descendant_for_byte_range(at, at + 1);
    node.is_some_and(|node| node.kind() == "word" && node.start_byte() == at)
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
