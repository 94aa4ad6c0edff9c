//! Reads a line of JSON, inside the objects and arrays that earlier lines have opened.

use std::collections::HashSet;

use memchr::memmem;

use super::part::Part;
use super::{Container, DEEPEST, Field, Reader};
use crate::fetched::Layout;
use crate::fetched::zone::Zone;
use crate::json::{self, Kind, Token};

impl Reader {
    /// Reads a line that is JSON or a part of it.
    pub(super) fn read_json(&mut self, line: Part) {
        let flagged = match self.fetch.layout {
            Layout::Terraform => flagged_names(line.text),
            _ => HashSet::new(),
        };
        let mut too_deep = 0_usize;
        for token in json::tokens(line.text, 0) {
            let written = &line.text[token.range.clone()];
            let mut field = match self.containers.last() {
                Some(container) => container
                    .current
                    .clone()
                    .unwrap_or_else(|| container.own.clone()),
                None => self.enclosing(),
            };
            if too_deep > 0 {
                field.zone = Zone::Sensitive;
            }

            match token.kind {
                Kind::Open if self.containers.len() == DEEPEST => too_deep += 1,
                Kind::Open => self.containers.push(Container {
                    own: field,
                    current: None,
                    declared: None,
                }),
                Kind::Close if too_deep > 0 => too_deep -= 1,
                Kind::Close => drop(self.containers.pop()),
                Kind::Colon | Kind::Comma => {}
                Kind::Text if json::is_name(line.text, &token) => {
                    self.enter_field(written, flagged.contains(written));
                }
                Kind::Text | Kind::Word => self.read_scalar(&field, line, &token),
            }
        }
    }

    /// Notes that the next value in JSON is that of the field `name`.
    fn enter_field(&mut self, name: &[u8], is_flagged: bool) {
        // `grep` may have left the line that opens the object out.
        let mut container = self.containers.pop().unwrap_or_else(|| Container {
            own: self.enclosing(),
            current: None,
            declared: None,
        });
        let mut field = self.field_in(container.own.zone, name);
        if let Some(declared) = container.declared.filter(|_| name == b"value") {
            field.zone = declared;
        } else if is_flagged && field.zone == Zone::State {
            field.zone = Zone::Sensitive;
        }
        container.current = Some(field);
        self.containers.push(container);
    }

    fn read_scalar(&mut self, field: &Field, line: Part, token: &Token) {
        let value = line.slice(token.range.clone());
        if field.zone != Zone::Data
            && self.fetch.layout == Layout::Terraform
            && field.name == b"sensitive"
            && let Some(container) = self.containers.last_mut()
        {
            let is_public = value.text == b"false" && container.own.zone == Zone::State;
            container.declared = Some(if is_public {
                Zone::Public
            } else {
                Zone::Sensitive
            });
        }

        if token.kind == Kind::Word {
            if field.zone.hides(&field.name, value.text) {
                self.hide(value, true);
            }
        } else if !field.zone.is_mostly_public()
            && let Some(nested) = json::nested_values(line.text, token.range.clone())
        {
            for inner in nested {
                let inner_field = self.field_in(field.zone, &line.text[inner.name]);
                self.value(&inner_field, line.slice(inner.value));
            }
        } else {
            self.value(field, value);
        }
    }
}

/// Returns the names that are `true` in Terraform's lists of sensitive values, which follow them.
fn flagged_names(line: &[u8]) -> HashSet<&[u8]> {
    let mut names = HashSet::new();
    for end in memmem::find_iter(line, b"\":true") {
        if let Some(quote) = memchr::memrchr(b'"', &line[..end]) {
            names.insert(&line[quote + 1..end]);
        }
    }
    names
}
