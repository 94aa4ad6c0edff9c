//! Reads a shell command into the programs that it starts and the files that it redirects to.

use tree_sitter::{Node, Parser};

const DEEPEST_SCRIPT: usize = 4;

/// Programs that start the one named in their arguments, each with its options that take a value.
const LAUNCHERS: [(&str, &str); 13] = [
    ("sudo", "ugChpU"),
    ("doas", "uC"),
    ("env", "uC"),
    ("command", ""),
    ("exec", "a"),
    ("time", "fo"),
    ("timeout", "sk"),
    ("nice", "n"),
    ("nohup", ""),
    ("setsid", ""),
    ("stdbuf", "ioe"),
    ("xargs", "IndPLsEa"),
    ("watch", "n"),
];

#[derive(Default)]
pub struct Script {
    /// In order, with those of `sh -c`, `eval` and launchers such as `sudo` unwrapped.
    pub commands: Vec<Command>,
    pub writes: Vec<String>,
    pub reads: Vec<String>,
    /// Part of it could not be read.
    pub is_unclear: bool,
}

pub struct Command {
    /// Without its folder.
    pub program: String,
    pub arguments: Vec<String>,
    pub reads_a_pipe: bool,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut script = Self::default();
        script.add_text(text, 0);
        script
    }

    fn add_text(&mut self, text: &str, depth: usize) {
        let mut parser = Parser::new();
        let is_ready = depth <= DEEPEST_SCRIPT && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let tree = is_ready.then(|| parser.parse(text, None)).flatten();
        let mut pending: Vec<(Node, bool)> = tree.iter().map(|tree| (tree.root_node(), false)).collect();
        self.is_unclear |= pending.first().is_none_or(|(root, _)| root.has_error());
        let source = |node: Node| text.get(node.byte_range()).unwrap_or_default();
        let word =
            |node: Node| shlex::split(source(node)).map_or_else(|| source(node).to_owned(), |words| words.join(" "));
        while let Some((node, reads_a_pipe)) = pending.pop() {
            let field = |name: &str| node.children_by_field_name(name, &mut node.walk()).map(word).collect::<Vec<_>>();
            match node.kind() {
                "file_redirect" if source(node).contains('>') => self.writes.extend(field("destination")),
                "file_redirect" => self.reads.extend(field("destination")),
                "command" => self.add_words(&[field("name"), field("argument")].concat(), reads_a_pipe, depth),
                _ => {}
            }
            let first = pending.len();
            let mut cursor = node.walk();
            let children = node.children(&mut cursor).enumerate();
            pending.extend(
                children.map(|(number, child)| (child, reads_a_pipe || (node.kind() == "pipeline" && number > 0))),
            );
            pending[first..].reverse();
        }
    }

    fn add_words(&mut self, mut words: &[String], reads_a_pipe: bool, depth: usize) {
        while let [path, arguments @ ..] = words {
            let program = path.rsplit('/').next().unwrap_or_default();
            let after = |is_sign: &dyn Fn(&str) -> bool| {
                arguments.iter().position(|word| is_sign(word)).map(|at| &arguments[at + 1..])
            };
            let is_script_option = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
            match (program, LAUNCHERS.iter().find(|(launcher, _)| *launcher == program)) {
                ("command", _) if arguments.first().is_some_and(|option| option.eq_ignore_ascii_case("-v")) => return,
                (_, Some((_, valued))) => {
                    words = launched(arguments, valued);
                    continue;
                }
                ("eval", _) => return self.add_text(&arguments.join(" "), depth + 1),
                ("sh" | "bash" | "zsh" | "dash", _) => {
                    if let Some([text, ..]) = after(&is_script_option) {
                        return self.add_text(text, depth + 1);
                    }
                }
                _ => {}
            }
            let inner = match program {
                "hushgate" => after(&|word| word == "--").or_else(|| after(&|word| word == "run")),
                "find" => after(&|word| word.starts_with("-exec")),
                _ => None,
            };
            let inner = inner.unwrap_or_default();
            let own = arguments[..arguments.len() - inner.len()].to_vec();
            self.commands.push(Command { program: program.to_owned(), arguments: own, reads_a_pipe });
            words = inner;
        }
    }
}

/// Skips a launcher's options, assignments and durations.
fn launched<'w>(mut words: &'w [String], valued: &str) -> &'w [String] {
    while let [word, rest @ ..] = words {
        words = match word.as_bytes() {
            [b'-', option] if valued.as_bytes().contains(option) => rest.get(1..).unwrap_or_default(),
            [b'-' | b'0'..=b'9', ..] => rest,
            assignment if assignment.contains(&b'=') => rest,
            _ => break,
        };
    }
    words
}
