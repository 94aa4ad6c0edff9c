//! Finds the secrets in the variables that a shielded program would get.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use hushgate_core::Secret;
use hushgate_formats::classify::Class;
use hushgate_formats::usage::{self, Variable};
use zeroize::Zeroizing;

use super::hits::{SHORTEST_FOREIGN_HIT, joined, touches_blank};
use super::{Occurrence, ScannedFile, mark_weak};
use crate::stand_ins::copies::blanked;
use crate::stand_ins::finder::{Finder, Hit};
use crate::stand_ins::{Environment, StandIns};

impl StandIns {
    /// Lists each variable that has a secret, with its text as `NAME=value`.
    pub(in crate::stand_ins) fn scan_environment(
        &self,
        environment: &Environment,
    ) -> Vec<(OsString, ScannedFile)> {
        let names: Vec<_> = environment
            .keys()
            .map(|name| name.to_string_lossy())
            .collect();
        let variables: Vec<Variable> = names
            .iter()
            .zip(environment.values())
            .map(|(key, value)| Variable {
                key,
                value: value.as_bytes(),
            })
            .collect();

        // The values that an agent has least to do with are searched for first.
        let keys = &self.inventory.keys;
        let inventory = &self.inventory;
        let composed = self.composed_values();
        let vouched = Finder::of_some(keys, inventory, |part| {
            !self.may_be_chosen(part) && !composed.contains(part)
        });
        let not_agents = Finder::of_some(keys, inventory, |part| !self.may_be_chosen(part));
        let finders = [&vouched, &not_agents, &self.finder];

        let mut scanned = Vec::new();
        for (name, &variable) in environment.keys().zip(&variables) {
            if let Some(file) = self.scan_variable(variable, &variables, &finders) {
                scanned.push((name.clone(), file));
            }
        }
        scanned
    }

    /// Finds the secrets in `variable`, or returns `None` if it has none.
    fn scan_variable(
        &self,
        variable: Variable,
        siblings: &[Variable],
        finders: &[&Finder],
    ) -> Option<ScannedFile> {
        let Variable { key: name, value } = variable;
        let text = Zeroizing::new([name.as_bytes(), b"=", value].concat());
        let keys = &self.inventory.keys;
        let is_secret = keys
            .iter()
            .any(|key| key.name == name && key.class() != Class::Setting);

        let mut occurrences = Vec::new();
        for hit in hits_in_value(finders, &text, text.len() - value.len()) {
            // A short secret can also be part of an innocent path.
            if is_secret || hit.range.len() >= value.len().min(SHORTEST_FOREIGN_HIT) {
                let purpose =
                    self.purpose_in_environment(variable, &text[hit.range.clone()], siblings);
                let hosts = usage::url_hosts(value);
                occurrences.push(Occurrence::new(&text, hit, name, purpose, hosts));
            }
        }
        if occurrences.is_empty() {
            return None;
        }

        mark_weak(&mut occurrences, keys);
        Some(ScannedFile {
            text,
            occurrences,
            is_env_file: false,
        })
    }
}

/// Finds the secrets in the value of a variable's `text`, which starts at `start`.
///
/// Each finder searches only what those before it have left. A match that reaches into the name is
/// cut to the value, and never dropped.
fn hits_in_value(finders: &[&Finder], text: &[u8], start: usize) -> Vec<Hit> {
    let mut hits: Vec<Hit> = Vec::new();
    for finder in finders {
        let known = hits.iter().filter(|hit| hit.is_known);
        let rest = blanked(text, known.map(|hit| &hit.range));

        let mut found = finder.find(&rest);
        found.retain(|hit| hit.range.end > start && !touches_blank(&rest, hit));
        for hit in found.iter_mut().filter(|hit| hit.range.start < start) {
            hit.range.start = start;
            hit.value = Secret::new(&text[hit.range.clone()]);
        }
        hits = joined(found, hits);
    }
    hits
}
