//! What a shield says of the keys when it starts, and what it says again when it ends.
//!
//! The keys take two lines: one for the stand-ins, and one for the real values. Only what needs
//! doing gets more.

use std::collections::{BTreeMap, BTreeSet};

use hushgate_core::HostRule;
use hushgate_core::quote::printable;
use hushgate_inventory::notices;
use hushgate_shield::stand_ins::{Snapshot, StandIns};

/// How many keys a list names before it counts the rest.
const MOST_NAMED: usize = 4;

const HOW_TO_SEE_ALL: &str = " (--all-keys lists them)";

const NOWHERE: &str = "stand-ins that work nowhere";

const LOCALLY: &str = "stand-ins that work locally (what they encrypt cannot be read outside)";

const ADVICE: [&str; 2] = [
    "  For a key that is sent over HTTPS:  hushgate allow KEY HOST",
    "  For a password:                     add --pass KEY",
];

/// Whether long lists are cut. Whole ones get a line for each clause.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Lists {
    #[default]
    Cut,
    Whole,
}

/// What becomes of each key. No key is in two of its lists.
#[derive(Default)]
pub struct Banner {
    lists: Lists,
    with_hosts: BTreeSet<String>,
    /// The keys with no hosts whose stand-ins sign or encrypt.
    local: BTreeSet<String>,
    without_hosts: BTreeSet<String>,
    /// The keys with a real value, by the reason for that.
    real: BTreeMap<Real, BTreeSet<String>>,
    /// The logins that wait for a person's leave, with the hosts that their files name.
    awaiting_leave: BTreeMap<String, Vec<HostRule>>,
    /// Whether the person is yet to learn what to do about the keys without hosts.
    needs_advice: bool,
}

/// Why some keys have real values.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Real {
    reason: &'static str,
    /// Whether those keys also have other values, which are withheld.
    is_partly: bool,
}

impl Banner {
    /// Sorts the keys of `stand_ins`, and remembers that the advice about them has been given.
    pub fn of(stand_ins: &StandIns, lists: Lists) -> Self {
        let snapshot = stand_ins.snapshot();
        let mut banner = Self {
            lists,
            with_hosts: snapshot.keys_with_hosts().clone(),
            local: snapshot.keys_that_work_locally() - snapshot.keys_with_hosts(),
            without_hosts: snapshot.keys_without_hosts() - snapshot.keys_with_hosts(),
            awaiting_leave: snapshot.keys_awaiting_leave().clone(),
            ..Self::default()
        };
        banner.without_hosts = &banner.without_hosts - &banner.local;
        banner.forget("");
        for (key, &reason) in &stand_ins.passed {
            banner.forget(key);
            let is_partly = snapshot.withholds_a_value_of(key);
            let keys = banner.real.entry(Real { reason, is_partly }).or_default();
            keys.insert(key.clone());
        }

        if !banner.without_hosts.is_empty() {
            let keys = joined(&banner.without_hosts, usize::MAX);
            let advice = format!("{} hushgate: {NOWHERE}: {keys}", stand_ins.root().display());
            banner.needs_advice = notices::is_first(stand_ins.context(), &advice);
        }
        banner
    }

    /// Returns the lines for the start.
    pub fn lines(&self) -> Vec<String> {
        let mut stand_ins = Line::new(self.lists);
        stand_ins.add_list("stand-ins that work at their hosts", &self.with_hosts);
        stand_ins.add_list(LOCALLY, &self.local);
        if !self.needs_advice {
            stand_ins.add_list(NOWHERE, &self.without_hosts);
        }

        let mut real = Line::new(self.lists);
        for (why, keys) in &self.real {
            real.add_real(keys, why);
        }

        let mut lines = Vec::from_iter(stand_ins.finish());
        lines.extend(real.finish());
        lines.extend(self.to_do());
        lines
    }

    /// Returns the lines about what needed doing at the start, and still does under `snapshot`.
    pub fn left_to_do(mut self, snapshot: &Snapshot) -> Vec<String> {
        self.without_hosts = &self.without_hosts - snapshot.keys_with_hosts();
        self.awaiting_leave
            .retain(|key, _| snapshot.keys_awaiting_leave().contains_key(key));
        self.to_do()
    }

    fn to_do(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let most = self.lists.most_named();
        for (key, hosts) in self.awaiting_leave.iter().take(most) {
            lines.push(printable(&awaiting_leave(key, hosts)));
        }
        if self.awaiting_leave.len() > most {
            let more = self.awaiting_leave.len() - most;
            lines.push(format!("  The same holds for {more} more{HOW_TO_SEE_ALL}"));
        }

        if self.needs_advice && !self.without_hosts.is_empty() {
            let mut line = Line::new(self.lists);
            line.add_list(NOWHERE, &self.without_hosts);
            lines.extend(line.finish());
            lines.extend(ADVICE.map(str::to_owned));
        }
        lines
    }

    fn forget(&mut self, key: &str) {
        self.with_hosts.remove(key);
        self.local.remove(key);
        self.without_hosts.remove(key);
    }
}

impl Lists {
    fn most_named(self) -> usize {
        match self {
            Self::Cut => MOST_NAMED,
            Self::Whole => usize::MAX,
        }
    }
}

/// One line that is made of clauses about keys.
struct Line {
    lists: Lists,
    clauses: Vec<String>,
    is_cut: bool,
}

impl Line {
    fn new(lists: Lists) -> Self {
        Self {
            lists,
            clauses: Vec::new(),
            is_cut: false,
        }
    }

    fn add_list(&mut self, heading: &str, keys: &BTreeSet<String>) {
        if !keys.is_empty() {
            let names = self.names(keys);
            self.clauses.push(format!("{heading}: {names}"));
        }
    }

    fn add_real(&mut self, keys: &BTreeSet<String>, why: &Real) {
        let extent = if why.is_partly { " in some places" } else { "" };
        let predicate = format!("keeps its real value{extent}, because {}", why.reason);
        if self.lists == Lists::Whole {
            for key in keys {
                self.clauses
                    .push(format!("{} {predicate}", key.escape_debug()));
            }
            return;
        }

        let mut others = keys.clone();
        let first = others.pop_first().unwrap_or_default();
        let mut clause = format!("{} {predicate}", first.escape_debug());
        if !others.is_empty() {
            clause.push_str(&format!(" (also {})", self.names(&others)));
        }
        self.clauses.push(clause);
    }

    fn names(&mut self, keys: &BTreeSet<String>) -> String {
        self.is_cut |= keys.len() > self.lists.most_named();
        joined(keys, self.lists.most_named())
    }

    fn finish(self) -> Option<String> {
        let ending = if self.is_cut { HOW_TO_SEE_ALL } else { "" };
        let clauses = self.clauses.join(match self.lists {
            Lists::Cut => "; ",
            Lists::Whole => "\nhushgate: ",
        });
        (!clauses.is_empty()).then(|| format!("hushgate: {clauses}{ending}"))
    }
}

/// Lists the `most` first of the `keys`, escaped, and counts the rest.
fn joined(keys: &BTreeSet<String>, most: usize) -> String {
    let named = keys.iter().take(most);
    let named = Vec::from_iter(named.map(|key| key.escape_debug().to_string())).join(", ");
    match keys.len().saturating_sub(most) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Says how a person lets the login `key` work, whose file names these `hosts`.
fn awaiting_leave(key: &str, hosts: &[HostRule]) -> String {
    let host = hosts.first().map_or("HOST".to_owned(), HostRule::to_string);
    let word = if key.chars().all(is_plain) {
        key.to_owned()
    } else {
        format!("'{}'", key.replace('\'', r"'\''"))
    };
    format!(
        "hushgate: {key} can fetch other secrets, so it works only once you run \
         `hushgate allow {word} {host}`"
    )
}

fn is_plain(sign: char) -> bool {
    sign.is_ascii_alphanumeric() || "_-./:@".contains(sign)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_listed_escaped_and_the_rest_are_counted() {
        let keys = BTreeSet::from(["A\nB", "C", "D"].map(String::from));

        assert_eq!(joined(&keys, 3), r"A\nB, C, D");
        assert_eq!(joined(&keys, 1), r"A\nB and 2 more");
    }
}
