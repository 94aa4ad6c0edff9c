//! Notices a shell command that would write markers over a file's real values.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_sources::Context;
use tree_sitter::{Node, Parser};

const MOST_FILES: usize = 500;

/// The files that a command may write, and those whose content it may copy there.
#[derive(Default)]
pub struct Transfers {
    pub targets: BTreeSet<PathBuf>,
    pub origins: BTreeSet<PathBuf>,
    /// Files whose masked text it writes, as in `hushgate redact < .env`.
    pub masks_its_input: bool,
}

#[derive(Default)]
struct Words {
    folders: Vec<String>,
    targets: Vec<String>,
    origins: Vec<String>,
    /// It is unclear where the command writes, so every file that it mentions counts.
    is_opaque: bool,
    masks_its_input: bool,
}

/// A quick test that spares most commands the parser.
pub fn may_write_markers(command: &str) -> bool {
    let has = |wanted: &[&str]| command.split(|c: char| !c.is_ascii_alphabetic()).any(|word| wanted.contains(&word));
    super::has_marker(command)
        || has(&["cp", "mv", "install", "rsync", "redact"])
        || (has(&["cat"]) && command.contains(['>', '|']))
}

pub fn transfers(context: &Context, command: &str) -> Transfers {
    let mut words = Words::default();
    let mut parser = Parser::new();
    let tree = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().and_then(|()| parser.parse(command, None));
    let mut pending: Vec<Node> = tree.iter().map(|tree| tree.root_node()).collect();
    words.is_opaque = pending.first().is_none_or(Node::has_error);
    while let Some(node) = pending.pop() {
        words.visit(node, command);
        let first = pending.len();
        pending.extend(node.children(&mut node.walk()));
        pending[first..].reverse();
    }
    if words.is_opaque {
        let rough = command.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=,*\\".contains(c));
        // `$PWD/.env` and `$root/.env` most likely mean the one that is here.
        let rough = rough.flat_map(|word| [word, word.split_once('/').map_or(word, |(_, rest)| rest)]);
        words.targets.extend(rough.map(str::to_owned).chain(shlex::split(command).unwrap_or_default()));
    }

    let mut bases = vec![context.directory.clone()];
    for folder in words.folders.iter().take(8) {
        bases.push(context.resolve(&bases[bases.len() - 1], Path::new(folder)));
    }
    let files = |words: Vec<String>| {
        let words: BTreeSet<String> = words.into_iter().collect();
        let paths = words.iter().flat_map(|word| bases.iter().map(move |base| context.resolve(base, Path::new(word))));
        paths.filter(|path| path.is_file()).take(MOST_FILES).collect()
    };
    Transfers { targets: files(words.targets), origins: files(words.origins), masks_its_input: words.masks_its_input }
}

impl Words {
    fn visit(&mut self, node: Node, command: &str) {
        let text = |node: Node| command.get(node.byte_range()).unwrap_or_default();
        let word = |node: Node| shlex::split(text(node)).and_then(|mut words| words.pop()).unwrap_or_default();
        let field = |name: &str| node.children_by_field_name(name, &mut node.walk()).map(word).collect::<Vec<_>>();
        match node.kind() {
            "file_redirect" if text(node).contains('>') => self.write(field("destination")),
            "file_redirect" => self.origins.extend(field("destination")),
            "command" => self.command(&[field("name"), field("argument")].concat()),
            _ => {}
        }
    }

    fn command(&mut self, words: &[String]) {
        const LAUNCHERS: [&str; 7] = ["sudo", "env", "command", "time", "xargs", "exec", "nohup"];
        const INTERPRETERS: [&str; 18] = [
            "python", "node", "bun", "deno", "ruby", "perl", "php", "sh", "bash", "zsh", "eval", "awk", "ed", "ex",
            "vim", "yq", "patch", "dotenv",
        ];
        let is_launch =
            |word: &&String| LAUNCHERS.contains(&word.as_str()) || word.starts_with('-') || word.contains('=');
        let Some((program, arguments)) = words[words.iter().take_while(is_launch).count()..].split_first() else {
            return;
        };
        let program =
            program.rsplit('/').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let operands = || arguments.iter().filter(|word| !word.starts_with('-')).cloned();
        let edits_in_place = |word: &String| {
            word.starts_with("--in-place") || (word.starts_with('-') && !word.starts_with("--") && word.contains('i'))
        };
        match program {
            "cd" | "pushd" => self.folders.extend(operands().take(1)),
            "cat" => self.origins.extend(operands()),
            "tee" | "sponge" => self.write(operands()),
            "sed" if arguments.iter().any(edits_in_place) => self.write(operands()),
            "dd" => self.write(operands().filter_map(|word| Some(word.strip_prefix("of=")?.to_owned()))),
            "cp" | "mv" | "install" | "rsync" => {
                let mut origins: Vec<String> = operands().collect();
                let Some(target) = origins.pop() else { return };
                let in_folder = |origin: &String| format!("{target}/{}", origin.rsplit('/').next().unwrap_or_default());
                self.write(origins.iter().map(in_folder).chain([target.clone()]));
                self.origins.extend(origins);
            }
            "hushgate" if arguments.first().is_some_and(|word| word == "redact") => self.masks_its_input = true,
            "hushgate" => {
                self.command(&arguments[arguments.iter().position(|word| word == "--").unwrap_or(arguments.len())..])
            }
            _ => self.is_opaque |= INTERPRETERS.contains(&program),
        }
    }

    fn write(&mut self, targets: impl IntoIterator<Item = String>) {
        for target in targets {
            self.is_opaque |= target.contains(['$', '`', '*', '?']);
            self.targets.push(target);
        }
    }
}
