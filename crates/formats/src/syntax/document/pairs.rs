//! Gives names to the values that a file names in a roundabout way.
//!
//! | Written | Read as |
//! |---|---|
//! | `{name: KEY, value: V}`, `<add key="KEY" value="V"/>` | `KEY: V` |
//! | The item `KEY=V`, `--key=V` or `Header: V`, and the items `--key`, `V` | `KEY: V` |
//! | The item `{name: db, password: V}` | `db: {name: db, password: V}` |

use hushgate_core::name;

use super::keys::is_generated;
use super::tree::{Body, Kind, Node, Stance, Text};
use crate::spans::{is_spelled_with, run_length};

/// The members that name their map, and those that then hold its value.
const LABELS: [&str; 4] = ["name", "key", "ParameterKey", "ParameterName"];
const VALUES: [&str; 3] = ["value", "connectionString", "ParameterValue"];

/// The members that tell one item of a list from the others.
const IDENTIFIERS: [&str; 2] = ["name", "id"];

const LONGEST_LABEL: usize = 100;

/// Names what can be named below `node`, which is in `file`.
pub fn name_all(file: &[u8], node: &mut Node) {
    let is_list = matches!(node.body, Body::List(_));
    // In a list of passwords, a `=` is a part of one.
    let may_split = is_list && !name::hint(node.name.as_bytes()).is_secret();
    let (Body::Map(children) | Body::List(children)) = &mut node.body else {
        return;
    };

    let mut rests = Vec::new();
    let mut flag: Option<String> = None;
    for child in children.iter_mut() {
        if may_split {
            flag = name_item(file, child, flag);
        }
        if let Some(rest) = take_value(child, is_list) {
            rests.push(rest);
        } else if is_list || child.is_called("server") {
            name_by_identifier(child);
        }
    }
    children.extend(rests);
    for child in children {
        name_all(file, child);
    }
}

/// Turns `{name: KEY, value: V}` into `KEY: V`, and returns the map's other members.
fn take_value(node: &mut Node, is_item: bool) -> Option<Node> {
    let Body::Map(members) = &mut node.body else {
        return None;
    };
    let label_at = members
        .iter()
        .position(|member| is_among(member, &LABELS))?;
    let value_at = members
        .iter()
        .position(|member| is_among(member, &VALUES))?;
    let label = label_of(&members[label_at])?;

    members[label_at].stance = Some(Stance::Ignored);
    let value = members.remove(value_at);
    // `password: {name: a, value: V}` is still a password.
    if is_item || !name::hint(node.name.as_bytes()).is_secret() {
        node.name = label;
    }
    let rest = std::mem::replace(&mut node.body, value.body);
    node.stance = node.stance.or(value.stance);
    // The rest describes the value, so it does not go by the value's name.
    Some(Node::unnamed(rest))
}

fn name_by_identifier(node: &mut Node) {
    let label = IDENTIFIERS
        .iter()
        .find_map(|identifier| label_of(node.get(identifier)?))
        .filter(|label| !is_generated(label.as_bytes()));
    if let Some(label) = label {
        node.name = label;
    }
}

fn is_among(node: &Node, names: &[&str]) -> bool {
    names.iter().any(|name| node.is_called(name))
}

fn label_of(node: &Node) -> Option<String> {
    let label = node.certain()?;
    let is_name =
        (1..=LONGEST_LABEL).contains(&label.len()) && is_spelled_with(label.as_bytes(), b"_-.:/ ");
    is_name.then(|| label.to_owned())
}

/// Names an `item` after its own start, or after the `flag` before it. Returns the item's own flag.
fn name_item(file: &[u8], item: &mut Node, flag: Option<String>) -> Option<String> {
    let text = item.text().filter(|text| text.kind == Kind::Written)?;
    if let [b'-', b'-', name @ ..] = text.value.expose()
        && is_spelled_with(name, b"_-")
    {
        return Some(String::from_utf8_lossy(name).into_owned());
    }

    let is_after_a_secrets_flag = flag
        .as_ref()
        .is_some_and(|flag| name::hint(flag.as_bytes()).is_secret());
    if !is_after_a_secrets_flag && let Some((name, value)) = split(file, text) {
        item.name = name;
        item.body = Body::Text(value);
    } else if !text.value.expose().starts_with(b"-") {
        item.name = flag.unwrap_or_default();
    }
    None
}

/// Splits `KEY=value`, `--key=value` or `Header: value`.
fn split(file: &[u8], text: &Text) -> Option<(String, Text)> {
    let whole = text.value.expose();
    let length = run_length(whole, |byte| {
        byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
    });
    let name = String::from_utf8_lossy(&whole[..length]);
    let start = match whole[length..] {
        // Base64 ends in `=`.
        [b'='] | [b'=', b'=', ..] | [b':', b'/', ..] => return None,
        [b'=', ..] => length + 1,
        [b':', b' ', ..] => length + 2,
        [b':', ..] if name.eq_ignore_ascii_case("authorization") => length + 1,
        _ => return None,
    };
    if !(1..=LONGEST_LABEL).contains(&length) {
        return None;
    }
    let value = text.part(file, start..whole.len())?;
    Some((name.trim_start_matches('-').to_owned(), value))
}
