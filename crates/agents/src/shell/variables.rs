//! Keeps track of what a script's variables hold.

use tree_sitter::Node;

use super::tree::{field, variable_name};
use super::walker::Walker;
use super::word::BETWEEN_ELEMENTS;
use super::{DataOrigin, DataOrigins, Word};

/// The start of the made-up name that stands for a text which only running would tell.
const UNKNOWN_PREFIX: &str = "_output_";

/// How many variables are followed. A script with more counts as unclear.
const MOST_VARIABLES: usize = 256;

/// A variable's name with the value that it is given.
pub(super) struct VariableAssignment {
    pub name: String,
    pub value: Word,
}

/// Tells whether `character` can be part of a variable's name.
pub(crate) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Returns the name after each `$` or `${` in `text` that is not escaped.
pub(crate) fn variable_names(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('$')
        .filter(|&(at, _)| !text[..at].ends_with('\\'))
        .map(|(at, _)| text[at + 1..].trim_start_matches('{'))
        .filter_map(|rest| rest.split(|character| !is_name_character(character)).next())
}

impl Walker {
    /// Returns the value of the variable `name`, which is `${name}` if the script has not set it.
    pub fn variable(&self, name: &str) -> Word {
        let stored_name = if name == "*" { "@" } else { name };
        if let Some(value) = self.variables.get(stored_name) {
            return value.clone();
        }

        let origins = match self.origins_of_unknown(name) {
            Some(origins) => origins.clone(),
            None => DataOrigins::from([DataOrigin::variable(name)]),
        };
        Word {
            text: format!("${{{name}}}"),
            origins,
        }
    }

    /// Returns a word for a text that only running the script would tell.
    ///
    /// It reads as a variable with a made-up name, so it keeps its origins even if `eval` reads it
    /// again.
    pub fn unknown(&mut self, origins: DataOrigins) -> Word {
        let number = self.unknowns.len();
        self.unknowns.push(origins.clone());
        Word {
            text: format!("${{{UNKNOWN_PREFIX}{number}}}"),
            origins,
        }
    }

    /// Returns the origins behind `name`, if [`Self::unknown`] made that name up.
    fn origins_of_unknown(&self, name: &str) -> Option<&DataOrigins> {
        let number: usize = name.strip_prefix(UNKNOWN_PREFIX)?.parse().ok()?;
        self.unknowns.get(number)
    }

    /// Reads `name=value`, `name+=value` or `name[index]=value`, without carrying it out.
    pub fn assignment(&mut self, node: Node, text: &str) -> VariableAssignment {
        let target = node.child_by_field_name("name").unwrap_or(node);
        let name = variable_name(target, text);
        let value_nodes = field(node, "value");
        let mut value = self.concatenation(&value_nodes, text);

        let sets_an_element = target.kind() == "subscript";
        let appends = node.child(1).is_some_and(|sign| sign.kind() == "+=");
        if sets_an_element || appends {
            let is_array = sets_an_element || value_nodes.iter().any(|node| node.kind() == "array");
            let separator = if is_array { BETWEEN_ELEMENTS } else { "" };
            value = Word::join(&[self.variable(name), value], separator);
        }
        VariableAssignment {
            name: name.to_owned(),
            value,
        }
    }

    /// Sets the variable `name`. If that may not happen, the variable may hold either value.
    pub fn assign(&mut self, name: &str, mut value: Word) {
        if self.is_uncertain {
            let old = self.variable(name);
            value.origins.extend(old.origins);
            if self.variables.contains_key(name) && old.text != value.text {
                value = self.unknown(value.origins);
            }
        }

        if self.variables.len() < MOST_VARIABLES {
            self.variables.insert(name.to_owned(), value);
        } else {
            self.script.is_unclear = true;
        }
    }

    /// Calls `read` with `assignments` in force, and then undoes them.
    pub fn with_variables(
        &mut self,
        assignments: Vec<VariableAssignment>,
        read: impl FnOnce(&mut Self) -> Word,
    ) -> Word {
        let mut replaced = Vec::new();
        for VariableAssignment { name, value } in assignments {
            let old = self.variables.insert(name.clone(), value);
            replaced.push((name, old));
        }

        let output = read(self);

        for (name, old) in replaced.into_iter().rev() {
            match old {
                Some(value) => self.variables.insert(name, value),
                None => self.variables.remove(&name),
            };
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Script;
    use crate::shell::testing::{arguments, assert_sink_gets};

    #[test]
    fn names_are_found_after_each_dollar_that_is_not_escaped() {
        assert!(variable_names(r"$A/${B_2:-x} \$C").eq(["A", "B_2"]));
    }

    #[test]
    fn a_value_is_followed_through_assignments() {
        assert_sink_gets(&[
            ("a=$KEY; b=x${a}y; sink $b", &["$KEY"]),
            ("export a=$KEY; sink $a", &["$KEY"]),
            ("a=$ONE; a+=$TWO; sink $a", &["$ONE", "$TWO"]),
            ("a=($ONE); a[1]=$TWO; sink \"${a[@]}\"", &["$ONE", "$TWO"]),
            ("KEY=test; sink $KEY", &[]),
        ]);
    }

    #[test]
    fn an_assignment_that_may_not_happen_keeps_the_old_value_too() {
        assert_sink_gets(&[
            ("true || KEY=test; sink $KEY", &["$KEY"]),
            ("(KEY=test); sink $KEY", &["$KEY"]),
            ("a=$ONE; if x; then a=$TWO; fi; sink $a", &["$ONE", "$TWO"]),
        ]);
        assert!(arguments("h=a.test; x || h=b.test; sink $h")[0].starts_with("${"));
    }

    #[test]
    fn an_assignment_before_a_command_is_for_that_command_alone() {
        assert_sink_gets(&[
            ("KEY=test sink $KEY", &["$KEY"]),
            ("KEY=test true; sink $KEY", &["$KEY"]),
            ("a=$KEY; a=1 a=2 true; sink $a", &["$KEY"]),
            ("a=$KEY sh -c 'sink $a'", &["$KEY"]),
        ]);
    }

    #[test]
    fn an_unknown_text_keeps_its_origins_through_eval() {
        assert_sink_gets(&[("eval \"sink $(rev <<< $KEY)\"", &["$KEY"])]);
    }

    #[test]
    fn a_script_with_too_many_variables_is_unclear() {
        let lines: Vec<String> = (0..=MOST_VARIABLES).map(|n| format!("v{n}=1")).collect();

        assert!(!Script::parse(&lines[1..].join("\n")).is_unclear);
        assert!(Script::parse(&lines.join("\n")).is_unclear);
    }
}
