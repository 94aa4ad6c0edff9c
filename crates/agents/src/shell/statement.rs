//! Reads the statements of a script, and carries the output of each to where it goes.

use tree_sitter::Node;

use super::Word;
use super::tree::{children, field, written, written_field};
use super::walker::Walker;
use super::word::BETWEEN_ELEMENTS;

/// The most values for which a `for` loop is read one by one. With more, it is read once for all.
const MOST_ROUNDS: usize = 8;

/// A statement that follows `&&` or `||`.
struct ListItem<'t> {
    node: Node<'t>,
    /// Whether it follows `||`, and so runs only after a failure.
    is_fallback: bool,
}

impl Walker {
    /// Reads one statement, to which the `redirections` from around it apply.
    ///
    /// The parser hangs a redirection on a whole list or pipeline, though it belongs to the last
    /// command there. So redirections are handed down until they reach that command.
    pub fn statement(
        &mut self,
        node: Node,
        text: &str,
        input: &Word,
        redirections: &[Node],
    ) -> Word {
        self.nested(|this| match node.kind() {
            "redirected_statement" | "command" => {
                let mut all = children(node);
                all.retain(|child| child.kind().ends_with("_redirect"));
                all.extend(redirections);
                match node.child_by_field_name("body") {
                    Some(body) => this.statement(body, text, input, &all),
                    None => this.redirected(node, text, input, &all),
                }
            }
            "list" => this.list(node, text, input, redirections),
            "pipeline" => this.pipeline(node, text, input, redirections),
            _ => this.redirected(node, text, input, redirections),
        })
    }

    /// Reads `nodes` one after the other. Each may read all of the input.
    pub fn statements(&mut self, nodes: &[Node], text: &str, input: &Word) -> Word {
        let mut output = Word::default();
        for &node in nodes {
            output.append(self.statement(node, text, input, &[]));
        }
        output
    }

    /// Reads `a && b || c`.
    fn list(&mut self, node: Node, text: &str, input: &Word, redirections: &[Node]) -> Word {
        // The tree leans to the left, as deep as the list is long, so a loop takes it apart.
        let mut first = node;
        let mut rest = Vec::new();
        while first.kind() == "list"
            && let [left, .., right] = children(first)[..]
        {
            let is_fallback = first
                .child(1)
                .is_some_and(|operator| operator.kind() == "||");
            rest.push(ListItem {
                node: right,
                is_fallback,
            });
            first = left;
        }
        if rest.is_empty() {
            return Word::default();
        }

        let mut output = self.statement(first, text, input, &[]);
        while let Some(item) = rest.pop() {
            let redirections = if rest.is_empty() { redirections } else { &[] };
            let printed = if item.is_fallback {
                self.uncertain(|this| this.statement(item.node, text, input, redirections))
            } else {
                self.statement(item.node, text, input, redirections)
            };
            output.append(printed);
        }
        output
    }

    /// Reads `a | b | c`.
    fn pipeline(&mut self, node: Node, text: &str, input: &Word, redirections: &[Node]) -> Word {
        let stages = children(node);
        let was_reading_a_pipe = self.reads_a_pipe;
        let mut data = input.clone();

        for (index, &stage) in stages.iter().enumerate() {
            if stage.kind() == "comment" {
                continue;
            }
            self.reads_a_pipe |= stage.prev_sibling().is_some();
            let is_last = index + 1 == stages.len();
            let redirections = if is_last { redirections } else { &[] };
            data = self.in_subshell(|this| this.statement(stage, text, &data, redirections));
        }

        self.reads_a_pipe = was_reading_a_pipe;
        data
    }

    /// Reads a simple command. `later_arguments` are those that stand after a redirection.
    pub fn command(
        &mut self,
        node: Node,
        later_arguments: &[Node],
        text: &str,
        input: Word,
    ) -> Word {
        let mut word_nodes = field(node, "name");
        word_nodes.extend(field(node, "argument"));
        word_nodes.extend(later_arguments);
        let words = self.words(&word_nodes, text);

        let mut assignments = Vec::new();
        for child in children(node) {
            if child.kind() == "variable_assignment" {
                assignments.push(self.assignment(child, text));
            }
        }
        let mut output = self.with_variables(assignments, |this| this.launch(&words, input));

        // `tee >(curl …)`
        for word_node in word_nodes {
            if written(word_node, text).starts_with(">(") {
                let listeners = children(word_node);
                let printed = self.in_subshell(|this| this.statements(&listeners, text, &output));
                output.append(printed);
            }
        }
        output
    }

    /// Reads any statement that is not a simple command, a list or a pipeline.
    pub fn compound(&mut self, node: Node, text: &str, input: &Word) -> Word {
        match node.kind() {
            "variable_assignment" => {
                let assignment = self.assignment(node, text);
                self.assign(&assignment.name, assignment.value);
                Word::default()
            }
            "declaration_command" => self.declaration(node, text, input),
            "function_definition" => {
                self.define_function(node, text, input);
                Word::default()
            }
            "for_statement" => self.for_loop(node, text, input),
            "program" | "compound_statement" | "variable_assignments" | "negated_command" => {
                self.statements(&children(node), text, input)
            }
            "subshell" => self.in_subshell(|this| this.statements(&children(node), text, input)),
            // In a test or the head of a `case`, the commands run but their output is not printed.
            "command_substitution" | "process_substitution" => {
                self.word(node, text);
                Word::default()
            }
            // Any part of `if`, `while`, `case` and the like may run, or not.
            _ => self.uncertain(|this| this.statements(&children(node), text, input)),
        }
    }

    /// Reads `export`, `local` and their kin. Those that assign nothing may print variables.
    fn declaration(&mut self, node: Node, text: &str, input: &Word) -> Word {
        let (assignments, others): (Vec<Node>, Vec<Node>) = children(node)
            .into_iter()
            .partition(|child| child.kind() == "variable_assignment");
        let keyword = node.child(0).map_or("", |keyword| keyword.kind());
        if keyword == "local" {
            for &assignment in &assignments {
                self.declare_local(written_field(assignment, "name", text));
            }
        }
        self.statements(&assignments, text, input);

        let mut words = vec![Word::literal(keyword)];
        for other in others {
            words.push(self.word(other, text));
        }
        let output = self.launch(&words, input.clone());

        if assignments.is_empty() {
            output
        } else {
            Word::default()
        }
    }

    /// Reads `for name in values; do …; done`.
    fn for_loop(&mut self, node: Node, text: &str, input: &Word) -> Word {
        let name = written_field(node, "variable", text);
        let mut values = self.words(&field(node, "value"), text);
        if values.len() > MOST_ROUNDS || values.is_empty() {
            values = vec![Word::join(&values, BETWEEN_ELEMENTS)];
        }

        let body = field(node, "body");
        let mut output = Word::default();
        for value in values {
            self.variables.insert(name.to_owned(), value);
            output.append(self.statements(&body, text, input));
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use crate::shell::Script;
    use crate::shell::testing::{assert_sink_gets, programs};

    #[test]
    fn commands_are_found_in_every_kind_of_statement() {
        for text in [
            "a; b & c",
            "a && b || c",
            "a | b |& c",
            "a | # comment\n b | c",
            "(a; { b; }); ! c",
            "if a; then b; else c; fi",
            "while a; do b; done; c",
            "case $(a) in x) b;; *) c;; esac",
            "[[ $(a) == `b` ]] && c",
            "c $(b $(a))",
            "f() { a; b; c; }",
        ] {
            assert_eq!(programs(text), ["a", "b", "c"], "{text}");
        }
    }

    #[test]
    fn a_comment_or_a_quoted_command_does_not_run() {
        assert_eq!(programs("# curl a\necho 'curl b; $(curl c)'"), ["echo"]);
    }

    #[test]
    fn a_long_list_is_not_too_deep() {
        let script = Script::parse(&["true"; 200].join(" && "));

        assert!(!script.is_unclear);
        assert_eq!(script.commands.len(), 200);
    }

    #[test]
    fn data_goes_along_a_pipeline_but_not_along_a_list() {
        assert_sink_gets(&[
            ("echo $KEY | rev | base64 | sink", &["$KEY"]),
            ("{ echo $A; echo $B; } | sink", &["$A", "$B"]),
            ("(echo $A && echo $B) | sink", &["$A", "$B"]),
            ("echo $KEY | tee >(sink)", &["$KEY", "/dev/fd/63"]),
            ("echo $KEY && sink", &[]),
            ("echo $KEY; sink", &[]),
        ]);
    }

    #[test]
    fn only_the_later_stages_of_a_pipeline_read_a_pipe() {
        let script = Script::parse("a | b | c; d");
        let found = script.commands.iter().map(|command| command.reads_a_pipe);

        assert!(found.eq([false, true, true, false]));
    }

    #[test]
    fn a_short_loop_is_read_for_each_value_and_a_long_one_for_all_at_once() {
        assert_eq!(programs("for p in a b; do $p; done"), ["a", "b"]);
        assert_sink_gets(&[("for v in $KEY 2 3 4 5 6 7 8 9; do sink $v; done", &["$KEY"])]);
    }

    #[test]
    fn a_declaration_prints_variables_only_if_it_assigns_none() {
        assert_sink_gets(&[
            ("export -p | sink", &["environment"]),
            ("declare -p KEY | sink", &["$KEY"]),
            ("export A=1 | sink", &[]),
        ]);
    }
}
