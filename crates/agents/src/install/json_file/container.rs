//! Finds where an object or an array, and each of its members, is in a JSON text.

use std::ops::Range;

use hushgate_platform::log::debug;
use jsonc_parser::ast::{Array, Object, Value as Node};
use jsonc_parser::common::Ranged;

/// An object or an array in the text.
pub struct Container {
    /// All of it, with its brackets.
    pub range: Range<usize>,
    /// Its fields or elements, in the order of the text.
    pub members: Vec<Member>,
}

/// A field of an object, or an element of an array.
pub struct Member {
    /// The field's name, or the element's index.
    pub key: String,
    /// All of it, with a field's name but without a comma.
    pub whole: Range<usize>,
    /// Its value alone.
    pub value: Range<usize>,
}

impl Container {
    /// Finds the object or the array at `pointer` in `text`.
    pub fn find(text: &str, pointer: &str) -> Option<Self> {
        let tree = match jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        {
            Ok(tree) => tree,
            Err(error) => {
                debug!("cannot parse JSON for an edit", line = error.line_display());
                return None;
            }
        };

        let mut node = tree.value.as_ref()?;
        for step in pointer.split('/').skip(1) {
            node = child(node, step)?;
        }

        match node {
            Node::Object(object) => Some(Self::of_object(object)),
            Node::Array(array) => Some(Self::of_array(array)),
            _ => None,
        }
    }

    /// Returns the range between the brackets.
    pub fn inside(&self) -> Range<usize> {
        self.range.start + 1..self.range.end - 1
    }

    fn of_object(object: &Object) -> Self {
        let mut members = Vec::new();
        for field in &object.properties {
            members.push(Member {
                key: field.name.as_str().to_owned(),
                whole: span(field.range),
                value: span(field.value.range()),
            });
        }

        Self {
            range: span(object.range),
            members,
        }
    }

    fn of_array(array: &Array) -> Self {
        let mut members = Vec::new();
        for (index, element) in array.elements.iter().enumerate() {
            members.push(Member {
                key: index.to_string(),
                whole: span(element.range()),
                value: span(element.range()),
            });
        }

        Self {
            range: span(array.range),
            members,
        }
    }
}

/// Returns the key that one `step` of a JSON pointer names.
pub fn unescaped(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// Follows one `step` of a JSON pointer from `node`.
fn child<'n, 't>(node: &'n Node<'t>, step: &str) -> Option<&'n Node<'t>> {
    match node {
        Node::Object(object) => {
            // Of two fields with one name, the last counts.
            let key = unescaped(step);
            let mut fields = object.properties.iter();
            Some(&fields.rfind(|field| field.name.as_str() == key)?.value)
        }
        Node::Array(array) => array.elements.get(step.parse::<usize>().ok()?),
        _ => None,
    }
}

fn span(range: jsonc_parser::common::Range) -> Range<usize> {
    range.start..range.end
}
