//! Goes through a tree, and makes a field of each string in it.

use hushgate_core::name;
use hushgate_core::url::UrlParts;

use super::hosts::{self, Tool};
use super::keys::{self, Place};
use super::tree::{Body, Kind, Node, Stance, Text};
use super::{loose, names, nested, references};
use crate::classify::DefaultClass;
use crate::{Endpoint, Endpoints, Field, holds};

/// How many secrets of one file get their hosts. Each costs a look at all that is around it.
const MOST_BOUND: usize = 512;

/// Gathers the fields of one file.
pub struct Collector<'t> {
    file: &'t [u8],
    /// Whose file it is, or `None` if nothing in it may name a host.
    tool: Option<Tool>,
    fields: Vec<Field>,
    /// The fields that an alias has copied to other places.
    copies: Vec<Field>,
    bound_count: usize,
}

/// What holds for a node because of those above it.
#[derive(Clone, Copy)]
struct Scope<'n> {
    /// The node's whole name.
    name: &'n str,
    place: Place<'n>,
    stance: Stance,
}

impl<'t> Collector<'t> {
    /// Starts with no fields.
    pub fn new(file: &'t [u8], tool: Option<Tool>) -> Self {
        Self {
            file,
            tool,
            fields: Vec::new(),
            copies: Vec::new(),
            bound_count: 0,
        }
    }

    /// Adds the fields of `document`, whose values have this `stance` unless it says otherwise.
    pub fn add_document(&mut self, document: &Node, stance: Stance) {
        let scope = Scope {
            name: &names::joined("", &document.name),
            place: Place {
                own: "",
                above: "",
                is_in_record: false,
            },
            stance: document.stance.unwrap_or(stance),
        };
        self.add(&mut vec![document], scope);
    }

    /// Returns the fields in the order of their text. No two overlap.
    pub fn finish(mut self) -> Vec<Field> {
        put_in_order(&mut self.fields);
        for copy in self.copies {
            let at = self
                .fields
                .binary_search_by_key(&copy.span.start, |field| field.span.start);
            if let Ok(at) = at {
                merge(&mut self.fields[at], copy);
            }
        }
        self.fields
    }

    /// Adds the last node of `trail`, which leads to it from its document.
    fn add(&mut self, trail: &mut Vec<&Node>, scope: Scope) {
        let Some(&node) = trail.last() else {
            return;
        };
        if let Some(text) = node.text() {
            return self.add_text(trail, text, scope);
        }

        let is_list = matches!(node.body, Body::List(_));
        for (index, child) in node.children().iter().enumerate() {
            let name = if is_list && child.name.is_empty() {
                names::joined(scope.name, &index.to_string())
            } else {
                names::joined(scope.name, &child.name)
            };
            let mut place = place_below(scope.place, &child.name);
            place.is_in_record |= is_list && child.text().is_none();
            let inner = Scope {
                name: &name,
                place,
                stance: child.stance.unwrap_or(scope.stance),
            };
            trail.push(child);
            self.add(trail, inner);
            trail.pop();
        }
    }

    fn add_text(&mut self, trail: &[&Node], text: &Text, scope: Scope) {
        let is_string = !matches!(text.kind, Kind::Literal | Kind::Computed);
        let is_in_file = self
            .file
            .get(text.span.clone())
            .is_some_and(|at| !at.is_empty());
        if scope.stance == Stance::Ignored || !is_string || !is_in_file {
            return;
        }
        let default = references::default_in(text.value.expose())
            .and_then(|default| text.part(self.file, default));
        let text = default.as_ref().unwrap_or(text);

        let mut field = field_of(text, scope);
        let is_named_secret = field.default_class != DefaultClass::Setting
            || name::hint(field.key.as_bytes()).is_secret();
        if !is_named_secret && is_running_text(text) {
            return self.add_inner(text, scope);
        }

        if scope.stance == Stance::Base64 {
            nested::decode(&mut field);
        } else if is_named_secret {
            nested::decode_login(&mut field);
        }
        let written = &self.file[text.span.clone()];
        if written != text.value.expose() && nested::has_secret(&field) {
            field.readings.push(written.to_vec());
        }
        if str::from_utf8(written).is_err() && nested::has_secret(&field) {
            // Java reads such bytes as Latin-1, and prints them as UTF-8.
            let letters: String = written.iter().copied().map(char::from).collect();
            field.readings.push(letters.into_bytes());
        }

        let may_have_host = is_named_secret || hosts::may_name_its_own(field.value.expose());
        if let Some(tool) = self.tool.filter(|_| may_have_host) {
            self.bound_count += 1;
            field.endpoints = if self.bound_count <= MOST_BOUND {
                hosts::of(tool, trail, &field)
            } else {
                hosts::unknown().into()
            };
        }
        if text.is_copy {
            self.copies.push(field);
        } else {
            self.fields.push(field);
        }
    }

    /// Adds the settings in a `text` that is a script, or a whole file.
    fn add_inner(&mut self, text: &Text, scope: Scope) {
        if text.is_copy {
            return;
        }
        for pair in loose::pairs(self.file, text.span.clone()) {
            let Some(inner) = pair.text() else {
                continue;
            };
            let scope = Scope {
                name: &names::joined(scope.name, &pair.name),
                place: place_below(scope.place, &pair.name),
                stance: Stance::Setting,
            };
            let field = field_of(inner, scope);
            let is_prose =
                is_running_text(inner) || !keys::is_more_than_prose(inner.value.expose());
            if !is_prose && nested::has_secret(&field) {
                self.fields.push(field);
            }
        }
    }
}

/// Sorts `fields` by their text, and drops each that overlaps one before it.
pub fn put_in_order(fields: &mut Vec<Field>) {
    fields.sort_by_key(|field| field.span.start);
    let mut end = 0;
    fields.retain(|field| {
        let is_apart = field.span.start >= end && !field.span.is_empty();
        if is_apart {
            end = field.span.end;
        }
        is_apart
    });
}

/// Returns the place of the child called `name`, which may itself have several parts.
fn place_below<'n>(mut place: Place<'n>, name: &'n str) -> Place<'n> {
    for part in name.split(['.', ':']).filter(|part| !part.is_empty()) {
        place.above = place.own;
        place.own = part;
    }
    place
}

fn field_of(text: &Text, scope: Scope) -> Field {
    let value = text.value.expose();
    let is_elsewhere = references::is_elsewhere(value);
    let is_prose = text.kind == Kind::Guessed && !keys::is_more_than_prose(value);
    let (key, default_class) = match scope.stance {
        _ if is_elsewhere || is_prose => (String::new(), DefaultClass::Setting),
        Stance::Ignored | Stance::Nameless => (String::new(), DefaultClass::Setting),
        Stance::Setting => (keys::of_setting(scope.place, value), DefaultClass::Setting),
        Stance::Secret | Stance::Base64 => (scope.place.name(), DefaultClass::Secret),
        Stance::Credential => (scope.place.name(), DefaultClass::Credential),
    };
    Field {
        key,
        ..Field::new(
            scope.name.to_owned(),
            value,
            text.span.clone(),
            default_class,
        )
    }
}

/// Returns whether `text` is a script, a file or prose, in which a `=` may mean anything.
fn is_running_text(text: &Text) -> bool {
    let value = text.value.expose().trim_ascii();
    let is_one_value = value.starts_with(b"-----BEGIN")
        || hosts::is_connection_string(value)
        || (UrlParts::parse(value).is_some() && !value.contains(&b'\n'));
    let has_words = value.iter().any(u8::is_ascii_whitespace) || value.starts_with(b"{");
    let sets_something = value.iter().any(|byte| b"=:".contains(byte))
        || holds(value, b" --")
        || value.starts_with(b"--");
    !is_one_value && has_words && sets_something
}

/// Makes `field` as secret as its `copy`, and gives it the copy's servers too.
fn merge(field: &mut Field, copy: Field) {
    if !nested::has_secret(field) && nested::has_secret(&copy) {
        field.key = copy.key;
        field.default_class = copy.default_class;
        field.endpoints = copy.endpoints;
        return;
    }
    // A password that is also used in an unknown way is not only a local database's.
    let unknown = [hosts::unknown()];
    let more = if copy.endpoints.is_empty() {
        &unknown[..]
    } else {
        &copy.endpoints[..]
    };
    let is_known = |endpoint: &Endpoint| {
        let mut known = field.endpoints.iter();
        known.any(|known| (known.scheme, &known.host) == (endpoint.scheme, &endpoint.host))
    };
    let new = more.iter().filter(|endpoint| !is_known(endpoint));
    let all: Endpoints = field.endpoints.iter().chain(new).cloned().collect();
    field.endpoints = all;
}
