//! Walks the statements of a script, and carries each one's output to where it goes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tree_sitter::{Node, Parser};

use super::word::BETWEEN_ELEMENTS;
use super::{Redirection, Script, Word};

/// Past these bounds a script counts as unclear.
const LONGEST_SCRIPT: usize = 256 << 10;
const DEEPEST: usize = 64;
const MOST_STEPS: usize = 20_000;
const MOST_PARSED: usize = 4 * LONGEST_SCRIPT;
const MOST_ROUNDS: usize = 8;

#[derive(Default)]
pub struct Reader {
    pub script: Script,
    pub variables: BTreeMap<String, Word>,
    /// What the output of substitutions holds, by the names that stand for them in a word.
    pub outputs: Vec<super::Origins>,
    pub functions: BTreeMap<String, String>,
    pub directory: PathBuf,
    pub previous_directory: PathBuf,
    pub pushed_directories: Vec<PathBuf>,
    pub reads_a_pipe: bool,
    /// Whether what runs now may be skipped, or is in a subshell, so that older values may live on.
    pub is_uncertain: bool,
    /// The targets that `exec 3>…` opened.
    descriptors: BTreeMap<String, Word>,
    depth: usize,
    steps: usize,
    parsed: usize,
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk())
        .collect()
}

pub fn source<'s>(node: Node, text: &'s str) -> &'s str {
    text.get(node.byte_range()).unwrap_or_default()
}

impl Reader {
    /// Each method that reads something returns its output.
    pub fn text(&mut self, text: &str, input: &Word) -> Word {
        self.parsed += text.len() + 64;
        let mut parser = Parser::new();
        let is_ready = text.len() <= LONGEST_SCRIPT
            && self.parsed <= MOST_PARSED
            && parser
                .set_language(&tree_sitter_bash::LANGUAGE.into())
                .is_ok();
        let tree = is_ready.then(|| parser.parse(text, None)).flatten();
        self.script.is_unclear |= tree
            .as_ref()
            .is_none_or(|tree| tree.root_node().has_error());
        tree.map(|tree| self.statement(tree.root_node(), text, input, &[]))
            .unwrap_or_default()
    }

    pub fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.steps += 1;
        if self.depth == DEEPEST || self.steps > MOST_STEPS {
            self.script.is_unclear = true;
            return T::default();
        }
        self.depth += 1;
        let output = read(self);
        self.depth -= 1;
        output
    }

    pub fn uncertain<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.is_uncertain, true);
        let output = read(self);
        self.is_uncertain = before;
        output
    }

    pub fn in_subshell(&mut self, read: impl FnOnce(&mut Self) -> Word) -> Word {
        let directory = self.directory.clone();
        let output = self.uncertain(read);
        self.directory = directory;
        output
    }

    /// The parser hangs a redirection on a whole list or pipeline, though it belongs to the last command there.
    pub fn statement(
        &mut self,
        node: Node,
        text: &str,
        input: &Word,
        redirections: &[Node],
    ) -> Word {
        self.nested(|this| match node.kind() {
            "redirected_statement" | "command" => {
                let own = children(node)
                    .into_iter()
                    .filter(|child| child.kind().ends_with("_redirect"));
                let redirections: Vec<Node> = own.chain(redirections.iter().copied()).collect();
                match node.child_by_field_name("body") {
                    Some(body) => this.statement(body, text, input, &redirections),
                    None => this.redirected(node, text, input, &redirections),
                }
            }
            "list" => this.list(node, text, input, redirections),
            "pipeline" => this.pipeline(node, text, input.clone(), redirections),
            _ => this.redirected(node, text, input, redirections),
        })
    }

    /// `a && b || c` leans to the left, as deep as it is long.
    fn list(&mut self, mut node: Node, text: &str, input: &Word, redirections: &[Node]) -> Word {
        let mut rest = Vec::new();
        while let ("list", [first, .., last]) = (node.kind(), &children(node)[..]) {
            rest.push((
                *last,
                node.child(1)
                    .is_some_and(|operator| operator.kind() == "||"),
            ));
            node = *first;
        }
        let mut output = if rest.is_empty() {
            Word::default()
        } else {
            self.statement(node, text, input, &[])
        };
        while let Some((next, is_fallback)) = rest.pop() {
            let redirections = if rest.is_empty() { redirections } else { &[] };
            let read = |this: &mut Self| this.statement(next, text, input, redirections);
            output.append(if is_fallback {
                self.uncertain(read)
            } else {
                read(self)
            });
        }
        output
    }

    fn pipeline(&mut self, node: Node, text: &str, mut data: Word, redirections: &[Node]) -> Word {
        let (stages, before) = (children(node), self.reads_a_pipe);
        for (number, stage) in stages
            .iter()
            .enumerate()
            .filter(|(_, stage)| stage.kind() != "comment")
        {
            self.reads_a_pipe |= stage.prev_sibling().is_some();
            let redirections = if number + 1 == stages.len() {
                redirections
            } else {
                &[]
            };
            data = self.in_subshell(|this| this.statement(*stage, text, &data, redirections));
        }
        self.reads_a_pipe = before;
        data
    }

    fn redirected(&mut self, node: Node, text: &str, input: &Word, redirections: &[Node]) -> Word {
        let (mut input, mut targets, mut arguments, mut sequels) =
            (input.clone(), Vec::new(), Vec::new(), Vec::new());
        let mut pending: Vec<Node> = redirections.iter().rev().copied().collect();
        while let Some(redirection) = pending.pop() {
            match redirection.kind() {
                "herestring_redirect" => input = self.joined(&children(redirection), text),
                // What follows `<<EOF` on its line is parsed as part of it.
                "heredoc_redirect" => {
                    input = self.here_document(redirection, text);
                    pending.extend(field(redirection, "redirect"));
                    arguments.extend(field(redirection, "argument"));
                    let is_piped = |child: &Node| child.kind() == "pipeline";
                    let piped = children(redirection).into_iter().filter(is_piped);
                    sequels.extend(
                        field(redirection, "right")
                            .into_iter()
                            .next()
                            .into_iter()
                            .chain(piped)
                            .take(1),
                    );
                }
                _ => {
                    let mut words = field(redirection, "destination").into_iter();
                    let Some(name) = words.next().map(|name| self.word(name, text)) else {
                        continue;
                    };
                    arguments.extend(words);
                    self.file_redirection(
                        source(redirection, text),
                        name,
                        &mut input,
                        &mut targets,
                    );
                }
            }
        }
        let mut output = match node.kind() {
            "command" => self.command(node, &arguments, text, input),
            "redirected_statement" => input,
            _ => self.compound(node, text, &input),
        };
        for (target, is_all_output) in targets {
            self.script
                .note_written(&self.directory, &target.text, &output.origins);
            let content = if is_all_output {
                std::mem::take(&mut output).origins
            } else {
                output.origins.clone()
            };
            self.script.writes.push(Redirection {
                target,
                content,
                directory: self.directory.clone(),
            });
        }
        for sequel in sequels {
            let is_piped = sequel
                .child(0)
                .is_some_and(|first| first.kind().starts_with('|'));
            let piped = if is_piped {
                std::mem::take(&mut output)
            } else {
                Word::default()
            };
            output.append(self.statement(sequel, text, &piped, &[]));
        }
        output
    }

    /// Each target comes with whether it takes the standard output away.
    fn file_redirection(
        &mut self,
        written: &str,
        name: Word,
        input: &mut Word,
        targets: &mut Vec<(Word, bool)>,
    ) {
        let operator = written.trim_start_matches(|c: char| c.is_ascii_digit());
        let descriptor = &written[..written.len() - operator.len()];
        if !matches!(descriptor, "" | "0" | "1" | "2") {
            self.descriptors.insert(descriptor.to_owned(), name.clone());
        }
        let is_copy =
            operator.starts_with(">&") && name.text.bytes().all(|byte| byte.is_ascii_digit());
        if is_copy {
            targets.extend(
                self.descriptors
                    .get(&name.text)
                    .map(|target| (target.clone(), true)),
            );
        } else if operator.starts_with('<') && !operator.starts_with("<>") {
            let mut origins = self.script.file(&self.directory, &name.text);
            origins.extend(name.origins);
            *input = self.unknown(origins);
            self.script.reads.push(name.text);
        } else {
            let is_all_output =
                matches!(descriptor, "" | "1") && !name.text.starts_with("/dev/std");
            targets.push((name, is_all_output));
        }
    }

    fn command(&mut self, node: Node, further: &[Node], text: &str, input: Word) -> Word {
        let named = [&field(node, "name")[..], &field(node, "argument"), further].concat();
        let words: Vec<Word> = named
            .iter()
            .flat_map(|word| self.words(*word, text))
            .collect();
        let assignments = children(node)
            .into_iter()
            .filter(|child| child.kind() == "variable_assignment");
        let assignments: Vec<_> = assignments
            .map(|assignment| self.assignment(assignment, text))
            .collect();
        let mut output = self.with_variables(assignments, |this| this.launch(&words, input));
        // `tee >(curl …)`
        for listener in named
            .iter()
            .filter(|word| source(**word, text).starts_with(">("))
        {
            let data = output.clone();
            output.append(self.in_subshell(|this| this.each(&children(*listener), text, &data)));
        }
        output
    }

    fn compound(&mut self, node: Node, text: &str, input: &Word) -> Word {
        match node.kind() {
            "variable_assignment" => {
                let (name, value) = self.assignment(node, text);
                self.assign(&name, value);
                Word::default()
            }
            "declaration_command" => self.declaration(node, text, input),
            "function_definition" => {
                let part = |name| {
                    node.child_by_field_name(name)
                        .map_or("", |part| source(part, text))
                        .to_owned()
                };
                self.functions.insert(part("name"), part("body"));
                // A later command may call it.
                self.in_subshell(|this| this.each(&field(node, "body"), text, input));
                Word::default()
            }
            "for_statement" => self.for_loop(node, text, input),
            "program" | "compound_statement" | "variable_assignments" | "negated_command" => {
                self.each(&children(node), text, input)
            }
            "subshell" => self.in_subshell(|this| this.each(&children(node), text, input)),
            "command_substitution" | "process_substitution" => {
                self.word(node, text);
                Word::default()
            }
            _ => self.uncertain(|this| this.each(&children(node), text, input)),
        }
    }

    pub fn each(&mut self, nodes: &[Node], text: &str, input: &Word) -> Word {
        let mut output = Word::default();
        nodes
            .iter()
            .for_each(|node| output.append(self.statement(*node, text, input, &[])));
        output
    }

    /// `export`, `local` and their kin. Those that assign nothing may print variables.
    fn declaration(&mut self, node: Node, text: &str, input: &Word) -> Word {
        let (assignments, others): (Vec<_>, Vec<_>) = children(node)
            .into_iter()
            .partition(|child| child.kind() == "variable_assignment");
        self.each(&assignments, text, input);
        let keyword = Word::literal(node.child(0).map_or("", |keyword| keyword.kind()));
        let words: Vec<Word> = [keyword]
            .into_iter()
            .chain(others.iter().map(|word| self.word(*word, text)))
            .collect();
        let output = self.launch(&words, input.clone());
        if assignments.is_empty() {
            output
        } else {
            Word::default()
        }
    }

    fn for_loop(&mut self, node: Node, text: &str, input: &Word) -> Word {
        let name = node
            .child_by_field_name("variable")
            .map_or("", |name| source(name, text));
        let mut values: Vec<Word> = field(node, "value")
            .iter()
            .flat_map(|value| self.words(*value, text))
            .collect();
        if values.len() > MOST_ROUNDS || values.is_empty() {
            values = vec![Word::join(&values, BETWEEN_ELEMENTS)];
        }
        let mut output = Word::default();
        for value in values {
            self.variables.insert(name.to_owned(), value);
            output.append(self.each(&field(node, "body"), text, input));
        }
        output
    }
}
