//! Finds the files that a shell command may write, and what it may write into them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::Context;

use crate::shell::{Command, Script};

const MOST_FILES: usize = 500;

/// These write only where they are redirected.
const READERS: &str = "echo printf grep egrep rg head tail wc ls test [ true false diff cmp cut tr jq mkdir touch \
                       chmod rm sleep export local set stat file which exit";

pub struct Transfers {
    pub targets: BTreeSet<PathBuf>,
    /// Files whose content it may copy.
    pub origins: BTreeSet<PathBuf>,
    /// Whether that passes through hushgate, and so comes out with markers.
    pub is_masked: bool,
}

#[derive(Default)]
struct Words {
    folders: Vec<String>,
    targets: Vec<String>,
    origins: Vec<String>,
    has_unknown_program: bool,
    is_masked: bool,
}

/// A quick test that spares most commands the parser.
pub fn may_write_markers(command: &str) -> bool {
    let has = |wanted: &[&str]| {
        command
            .split(|c: char| !c.is_ascii_alphabetic())
            .any(|word| wanted.contains(&word))
    };
    has(&["REDACTED", "cp", "mv", "install", "rsync"])
        || (has(&["cat", "hushgate"]) && command.contains(['>', '|']))
}

pub fn transfers(context: &Context, command: &str) -> Transfers {
    let script = Script::parse(command);
    let targets = script
        .writes
        .iter()
        .map(|write| write.target.text.clone())
        .collect();
    let mut words = Words {
        targets,
        origins: script.reads.clone(),
        ..Words::default()
    };
    script
        .commands
        .iter()
        .for_each(|command| words.add(command));
    let mentioned = || {
        let rough = command.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=,*\\".contains(c));
        // `$PWD/.env` and `a/.env` in a patch most likely mean the one that is here.
        let rough =
            rough.flat_map(|word| [word, word.split_once('/').map_or(word, |(_, rest)| rest)]);
        rough
            .map(str::to_owned)
            .chain(shlex::split(command).unwrap_or_default())
    };
    let has_unclear_target = words
        .targets
        .iter()
        .any(|target| target.contains(['$', '`', '*', '?']));
    if has_unclear_target
        || ((script.is_unclear || words.has_unknown_program) && command.contains("REDACTED"))
    {
        words.targets.extend(mentioned());
    }
    if words.is_masked {
        words.origins.extend(
            script
                .commands
                .iter()
                .flat_map(Command::texts)
                .map(str::to_owned),
        );
    }

    let mut bases = vec![context.directory.clone()];
    for folder in words.folders.iter().take(8) {
        bases.push(context.resolve(&bases[bases.len() - 1], Path::new(folder)));
    }
    let files = |words: Vec<String>| {
        let words: BTreeSet<String> = words.into_iter().collect();
        let paths = words.iter().flat_map(|word| {
            bases
                .iter()
                .map(move |base| context.resolve(base, Path::new(word)))
        });
        paths
            .filter(|path| path.is_file())
            .take(MOST_FILES)
            .collect()
    };
    Transfers {
        targets: files(words.targets),
        origins: files(words.origins),
        is_masked: words.is_masked,
    }
}

impl Words {
    fn add(&mut self, command: &Command) {
        let operands = || command.operands().map(str::to_owned);
        match command.program.as_str() {
            "cd" | "pushd" => self.folders.extend(operands().take(1)),
            "cat" => self.origins.extend(operands()),
            "tee" | "sponge" => self.targets.extend(operands()),
            "sed" => self
                .targets
                .extend(operands().filter(|_| command.edits_in_place())),
            "cp" | "mv" | "install" | "rsync" => {
                let mut origins: Vec<String> = operands().collect();
                let Some(target) = origins.pop() else { return };
                let in_folder = |origin: &String| {
                    format!("{target}/{}", origin.rsplit('/').next().unwrap_or_default())
                };
                self.targets
                    .extend(origins.iter().map(in_folder).chain([target.clone()]));
                self.origins.extend(origins);
            }
            "hushgate" => self.is_masked |= !command.texts().any(|word| word == "--no-mask"),
            "git" | "gh" => {
                self.has_unknown_program |=
                    command.texts().any(|word| word == "apply" || word == "am")
            }
            _ => self.has_unknown_program |= !command.is(READERS),
        }
    }
}
