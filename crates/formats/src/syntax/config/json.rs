//! Reads a config file that is a JSON object. Each string in it is a field.
//!
//! serde_json decides whether a text is JSON, but tells no positions. So [`Cursor`] goes through a
//! text that it has accepted to find where each string is.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::decode_base64;
use super::servers::Program;
use crate::classify::DefaultClass;
use crate::{Endpoint, Endpoints, Field, Scheme};

/// The name under which Docker keeps the login of Docker Hub.
const DOCKER_HUB: &str = "index.docker.io";

/// The other hosts that get the login of Docker Hub.
const DOCKER_HUB_HOSTS: [&str; 2] = ["registry-1.docker.io", "auth.docker.io"];

/// Lists the fields of `text`, all in `section`, or returns `None` if it is no JSON object.
pub fn fields(
    section: &str,
    text: &[u8],
    program: Program,
    default_class: DefaultClass,
) -> Option<Vec<Field>> {
    let Ok(json @ Value::Object(_)) = serde_json::from_slice(text) else {
        return None;
    };
    let positions = Cursor { text, at: 0 }.value();

    let mut collector = Collector {
        section,
        default_class,
        fields: Vec::new(),
    };
    let owner = match program {
        Program::Json => Owner::File,
        _ => Owner::Servers(Endpoints::default()),
    };
    collector.add("", &json, &positions, &owner);
    Some(collector.fields)
}

/// Whose a part of the JSON is, on the way to `auths.REGISTRY`, where Docker keeps a login.
#[derive(Clone)]
enum Owner {
    /// It is the whole file.
    File,
    /// It is the object `auths`.
    Logins,
    /// It is for these servers, if any.
    Servers(Endpoints),
}

impl Owner {
    /// Returns the owner of the member called `name` of an object that has this owner.
    fn of_member(&self, name: &str) -> Self {
        match self {
            Self::File if name == "auths" => Self::Logins,
            Self::Logins => Self::Servers(docker_registry(name)),
            Self::File | Self::Servers(_) => Self::Servers(self.endpoints()),
        }
    }

    fn endpoints(&self) -> Endpoints {
        match self {
            Self::File | Self::Logins => Endpoints::default(),
            Self::Servers(endpoints) => endpoints.clone(),
        }
    }
}

/// Lists the hosts that get the login which Docker keeps under `address`.
pub fn docker_registry(address: &str) -> Endpoints {
    let registry = Endpoint::of_address(Scheme::Https, address);
    if registry.host != DOCKER_HUB || registry.port.is_some() {
        return registry.into();
    }
    let others = DOCKER_HUB_HOSTS.map(|host| Endpoint::new(Scheme::Https, host));
    [registry].into_iter().chain(others).collect()
}

/// Gathers the fields of one file.
struct Collector<'s> {
    section: &'s str,
    default_class: DefaultClass,
    fields: Vec<Field>,
}

impl Collector<'_> {
    /// Adds each string in `json`, which is the value of the member called `name`.
    fn add(&mut self, name: &str, json: &Value, positions: &Positions, owner: &Owner) {
        match json {
            Value::String(value) => {
                let full_name = format!("{}.{name}", self.section);
                let span = positions.span();
                let mut field = Field::new(full_name, value.as_bytes(), span, self.default_class);
                field.endpoints = owner.endpoints();
                decode_base64(&mut field, name);
                self.fields.push(field);
            }
            Value::Array(items) => {
                let owner = Owner::Servers(owner.endpoints());
                for (index, item) in items.iter().enumerate() {
                    self.add(name, item, positions.item(index), &owner);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.add(name, member, positions.member(name), &owner.of_member(name));
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

/// Where the strings of a JSON value are.
///
/// Asking for a part that is not there gives an empty span, so no value is lost for want of one.
enum Positions {
    /// What is between the quotes.
    String(Range<usize>),
    Array(Vec<Positions>),
    /// Of members with one name, the last counts, as it does to serde_json.
    Object(HashMap<String, Positions>),
    Other,
}

impl Positions {
    fn span(&self) -> Range<usize> {
        match self {
            Self::String(span) => span.clone(),
            _ => 0..0,
        }
    }

    fn item(&self, index: usize) -> &Self {
        match self {
            Self::Array(items) => items.get(index).unwrap_or(&Self::Other),
            _ => &Self::Other,
        }
    }

    fn member(&self, name: &str) -> &Self {
        match self {
            Self::Object(members) => members.get(name).unwrap_or(&Self::Other),
            _ => &Self::Other,
        }
    }
}

/// A position in a text that is valid JSON, and so is nested no deeper than serde_json allows.
struct Cursor<'t> {
    text: &'t [u8],
    at: usize,
}

impl Cursor<'_> {
    /// Passes the next value.
    fn value(&mut self) -> Positions {
        match self.peek() {
            Some(b'"') => Positions::String(self.string()),
            Some(b'[') => Positions::Array(self.array()),
            Some(b'{') => Positions::Object(self.object()),
            _ => {
                self.at += 1;
                self.skip_while(|byte| !b",]}".contains(&byte));
                Positions::Other
            }
        }
    }

    fn array(&mut self) -> Vec<Positions> {
        let mut items = Vec::new();
        self.at += 1;
        while !matches!(self.peek(), Some(b']') | None) {
            items.push(self.value());
        }
        self.at += 1;
        items
    }

    fn object(&mut self) -> HashMap<String, Positions> {
        let mut members = HashMap::new();
        self.at += 1;
        while self.peek() == Some(b'"') {
            let inside = self.string();
            let quoted = self.text.get(inside.start - 1..=inside.end);
            let name = serde_json::from_slice(quoted.unwrap_or_default()).unwrap_or_default();
            members.insert(name, self.value());
        }
        self.at += 1;
        members
    }

    /// Passes the string whose opening quote is next, and returns what is between its quotes.
    fn string(&mut self) -> Range<usize> {
        let start = self.at + 1;
        let mut end = start;
        loop {
            match self.text.get(end) {
                Some(b'"') | None => break,
                Some(b'\\') => end += 2,
                Some(_) => end += 1,
            }
        }
        self.at = end + 1;
        start..end.min(self.text.len())
    }

    /// Passes white space and separators, and returns the byte after them.
    fn peek(&mut self) -> Option<u8> {
        self.skip_while(|byte| byte.is_ascii_whitespace() || b",:".contains(&byte));
        self.text.get(self.at).copied()
    }

    fn skip_while(&mut self, is_skipped: impl Fn(u8) -> bool) {
        while self.text.get(self.at).copied().is_some_and(&is_skipped) {
            self.at += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::config::SETTINGS;
    use crate::syntax::tests::described;

    fn strings(text: &str) -> Vec<String> {
        described(&SETTINGS, "config.json", text, "")
    }

    #[test]
    fn every_string_has_its_span_whatever_is_around_it() {
        let text = "{\r\n \"n\" : -1.5e3 ,\"\\u0061\":[true,{},[],\"x]\\\"\",\
                    {\"b\":\"\\u0079\"}],\"e\":\"\"}";
        assert_eq!(strings(text), [r#"x]" <x]\">"#, r"y <\u0079>", " <>"]);
    }

    #[test]
    fn of_members_with_one_name_the_last_counts() {
        assert_eq!(
            strings(r#"{"a":"old","b":"two","a":"new"}"#),
            ["new <new>", "two <two>"]
        );
    }

    #[test]
    fn a_docker_login_has_its_registry() {
        let text =
            r#"{"auths":{"a:81":{"auth":"one"},"https://index.docker.io/v1/":{"auth":"two"}}}"#;
        assert_eq!(
            strings(text),
            [
                "one <one> a:81",
                "two <two> index.docker.io registry-1.docker.io auth.docker.io"
            ]
        );
    }

    #[test]
    fn only_the_outermost_auths_names_registries() {
        let text = r#"{"x":{"auths":{"a":{"auth":"one"}}},"auths":[{"b":{"auth":"two"}}]}"#;
        assert_eq!(strings(text), ["one <one>", "two <two>"]);
    }

    #[test]
    fn broken_json_is_read_line_by_line() {
        assert_eq!(strings("{\n\"token\": \"one\"\n"), ["one <one>"]);
    }
}
