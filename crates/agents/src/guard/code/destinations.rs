//! Reads where code connects to, from the first argument of each of its network calls.
//!
//! Security property: there is an answer only if every call that was found could be read, so that a
//! harmless call does not vouch for another.

use hushgate_core::text::is_among;

use super::other_ways::has_other_way;
use super::{NETWORK_CALLS, variables_read};
use crate::shell::{Command, is_name_character};

/// The methods that give a socket its address.
const SOCKET_CALLS: [&str; 3] = [".connect(", ".connect_ex(", ".bind("];

/// The signs that a socket also speaks to others than that address.
const OTHER_PEERS: [&str; 3] = ["sendto", "sendmsg", "accept"];

/// The uses of a network module that connect to nothing.
const IDLE_USES: [&str; 8] = [
    "socket.socket",
    "socket.AF_",
    "socket.SO",
    "socket.error",
    "socket.timeout",
    "socket.setdefaulttimeout",
    "requests.exceptions",
    "requests.ConnectionError",
];

/// What comes before the name of a variable that code reads.
const VARIABLE_READERS: [&str; 6] = [
    "process.env.",
    "process.env[",
    "os.environ[",
    "os.environ.get(",
    "os.getenv(",
    "Deno.env.get(",
];

/// Code with more calls is not read.
const MOST_CALLS: usize = 32;

/// How many names are followed to what they were given.
const MOST_STEPS: usize = 2;

const QUOTES: [char; 3] = ['\'', '"', '`'];

/// The code that `command` runs.
pub(super) struct Code<'c> {
    pub text: &'c str,
    pub command: &'c Command,
}

impl Code<'_> {
    /// Lists the address of each call, with `${NAME}` for a variable, if all can be told.
    pub fn destinations(&self) -> Option<Vec<String>> {
        let text = self.text;
        if has_other_way(text) {
            return None;
        }
        let mut signs = NETWORK_CALLS.to_vec();
        if text.contains("socket.") {
            if OTHER_PEERS.iter().any(|sign| text.contains(sign)) {
                return None;
            }
            signs.extend(SOCKET_CALLS);
        }

        let mut addresses = Vec::new();
        let uses = signs.iter().flat_map(|sign| text.match_indices(sign));
        for (count, (at, sign)) in uses.enumerate() {
            if count == MOST_CALLS {
                return None;
            }
            if !self.is_idle(at) {
                let arguments = arguments_after(&text[at..], sign)?;
                addresses.push(self.address(arguments, MOST_STEPS)?);
            }
        }
        Some(addresses)
    }

    /// Tells whether the sign `at` that position is in an import, or connects to nothing.
    fn is_idle(&self, at: usize) -> bool {
        let (before, rest) = self.text.split_at(at);
        let start = before.rsplit(['\n', ';']).next().unwrap_or(before).trim();
        let end = rest.split(['\n', ';']).next().unwrap_or(rest);
        let is_import = start.starts_with("import") || start.starts_with("from ");
        (is_import && !end.contains('(') && !end.contains(" as "))
            || IDLE_USES.iter().any(|idle| rest.starts_with(idle))
    }

    /// Reads the address that `expression` starts with.
    fn address(&self, expression: &str, steps: usize) -> Option<String> {
        let expression = expression.trim_start();
        if let Some(pair) = expression.strip_prefix('(') {
            return host_of_pair(pair);
        }
        if let Some(arguments) = expression.strip_prefix("new URL(") {
            return self.address(base_of_path(arguments).unwrap_or(arguments), steps);
        }
        let string = expression.strip_prefix('f').unwrap_or(expression);
        if let Some(inside) = string.strip_prefix(QUOTES) {
            return self.address_in_string(inside, steps);
        }

        let (address, rest) = self.named_address(expression, steps)?;
        only_adds_a_path(rest).then_some(address)
    }

    /// Reads a string that is a URL, or that starts by filling one in.
    fn address_in_string(&self, inside: &str, steps: usize) -> Option<String> {
        let Some(expression) = inside.trim_start_matches('$').strip_prefix('{') else {
            let url = inside.split(QUOTES).next()?;
            return url.contains("://").then(|| url.to_owned());
        };
        let (address, rest) = self.named_address(expression, steps)?;
        let after = rest.strip_prefix('}')?;
        let is_whole = after.strip_prefix(QUOTES).is_some_and(only_adds_a_path);
        (after.starts_with('/') || is_whole).then_some(address)
    }

    /// Reads a variable, or a name that the code sets once. Also returns what follows it.
    fn named_address<'e>(&self, expression: &'e str, steps: usize) -> Option<(String, &'e str)> {
        for reader in VARIABLE_READERS {
            let Some(after_reader) = expression.strip_prefix(reader) else {
                continue;
            };
            let (name, mut rest) = split_name(after_reader.trim_start_matches(QUOTES));
            if !reader.ends_with('.') {
                rest = rest.strip_prefix(QUOTES)?.strip_prefix([']', ')'])?;
            }
            return Some((self.value_of_variable(name)?, rest));
        }

        let (name, rest) = split_name(expression);
        let [assigned] = self.assignments_to(name)[..] else {
            return None;
        };
        if self.may_be_bound_again(name) {
            return None;
        }
        Some((self.address(assigned, steps.checked_sub(1)?)?, rest))
    }

    /// Tells whether `name` stands where it may get a value without `=`, as in a loop.
    fn may_be_bound_again(&self, name: &str) -> bool {
        self.after_each(name).any(|after| {
            let before = &self.text[..self.text.len() - after.len() - name.len()];
            let next = after.trim_start_matches(' ');
            let is_set_or_added = next.starts_with(['=', '+']) && !next.starts_with("=>");
            !is_set_or_added && !only_reads_what_follows(before)
        })
    }

    /// Returns what stands for the variable `name`, unless the code does more than read it.
    fn value_of_variable(&self, name: &str) -> Option<String> {
        let reads = variables_read(self.text);
        let read_count = reads.iter().filter(|&&read| read == name).count();
        if self.after_each(name).count() > read_count || !self.assignments_to(name).is_empty() {
            return None;
        }
        match self.command.variables.get(name) {
            Some(value) => Some(value.text.clone()),
            None => Some(format!("${{{name}}}")),
        }
    }

    /// Lists what follows the `=` of each assignment to `name`. That of a `+=` is empty.
    fn assignments_to(&self, name: &str) -> Vec<&str> {
        let mut assigned = Vec::new();
        for after in self.after_each(name) {
            let after = after.trim_start_matches(['\'', '"', ']', ' ']);
            if after.starts_with("+=") {
                assigned.push("");
            } else if let Some(value) = after.strip_prefix('=')
                && !value.starts_with('=')
            {
                assigned.push(value);
            }
        }
        assigned
    }

    /// Lists what follows each use of the whole word `name`.
    fn after_each(&self, name: &str) -> impl Iterator<Item = &str> {
        self.text.match_indices(name).filter_map(|(at, found)| {
            let after = &self.text[at + found.len()..];
            let is_whole = !found.is_empty()
                && !self.text[..at].ends_with(is_name_character)
                && !after.starts_with(is_name_character);
            is_whole.then_some(after)
        })
    }
}

/// Returns the arguments of the call that `text` starts with, whose start is `sign`.
fn arguments_after<'t>(text: &'t str, sign: &str) -> Option<&'t str> {
    let rest = &text[sign.len()..];
    if sign.ends_with('(') {
        return Some(rest);
    }
    rest.trim_start_matches(|character| is_name_character(character) || character == '.')
        .strip_prefix('(')
}

/// Tells whether a name after the code `before` is a member, in a string, or a call's argument.
fn only_reads_what_follows(before: &str) -> bool {
    let Some(call) = before.strip_suffix('(') else {
        let starts = [".", "/", "${", "'{", "\"{"];
        return starts.iter().any(|start| before.ends_with(start));
    };
    let mut names = call
        .rsplit(|character| !is_name_character(character))
        .take(2);
    call.ends_with(is_name_character)
        && !names.any(|name| is_among("def function for catch async", name))
}

/// Returns the second of the `arguments` of `new URL`, if the first is only a path.
fn base_of_path(arguments: &str) -> Option<&str> {
    let (path, rest) = arguments.strip_prefix(QUOTES)?.split_once(QUOTES)?;
    let mut after_slash = path.strip_prefix('/')?.chars();
    if !after_slash.next().is_none_or(char::is_alphanumeric) {
        return None;
    }
    rest.strip_prefix(',')
}

/// Reads the host in Python's `("localhost", port)`. An empty one is this machine.
fn host_of_pair(pair: &str) -> Option<String> {
    let (host, rest) = pair.trim_start().strip_prefix(QUOTES)?.split_once(QUOTES)?;
    if !rest.starts_with(',') {
        return None;
    }
    Some(if host.is_empty() { "localhost" } else { host }.to_owned())
}

/// Tells whether `rest`, which follows an address, ends it or goes on with a path.
fn only_adds_a_path(rest: &str) -> bool {
    let rest = rest.trim_start_matches(' ');
    if let Some(added) = rest.strip_prefix('+') {
        let string = added.trim_start().strip_prefix(QUOTES);
        return string.is_some_and(|inside| inside.starts_with('/'));
    }
    let goes_on_below = rest.trim_start().starts_with(['+', '.']);
    !goes_on_below && (rest.is_empty() || rest.starts_with([',', ')', ';', '\n']))
}

fn split_name(text: &str) -> (&str, &str) {
    let end = text.find(|character| !is_name_character(character));
    text.split_at(end.unwrap_or(text.len()))
}
