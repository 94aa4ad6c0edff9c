//! Brings a guest's files in step with its secrets.
//!
//! The guest reports its files, the host works out their new text, and one script writes it. So the guest needs only a
//! POSIX shell, and a file that changed in between is not overwritten.

mod secrets;
mod survey;
mod theirs;

use std::collections::BTreeSet;

use hushgate_core::quote;
use hushgate_store::{Contents, Owner, Scope};
use zeroize::Zeroizing;

use self::secrets::Secrets;
use self::survey::Survey;
use self::theirs::{Edited, Place, with_block};
use crate::machine::LONG;
use crate::{Machine, Result, failed, printable};

const OURS: &str = ".config/hushgate";
const CLAUDE: &str = ".claude/settings.json";
const DIRENV: &str = ".config/direnv/direnv.toml";
const GIT: &str = ".gitconfig";
/// With whether to make one that is missing. A new `.bash_profile` would hide `.profile`.
const START_UP: [(&str, bool); 5] = [
    (".bashrc", true),
    (".profile", true),
    (".bash_profile", false),
    (".bash_login", false),
    (".zshenv", false),
];

struct Plan {
    survey: Survey,
    script: Zeroizing<Vec<u8>>,
    /// Files that had to be left as they are.
    problems: Vec<String>,
    /// The identities of the files that were edited.
    edited: BTreeSet<String>,
}

/// Delivers `owner`'s part of `contents`, and returns warnings. With `None`, it takes back all that was delivered.
pub fn deliver(
    machine: &Machine,
    owner: &Owner,
    contents: Option<&Contents>,
) -> Result<Vec<String>> {
    let (is_staying, mut own) = (contents.is_some(), contents.cloned().unwrap_or_default());
    own.retain(|slot| slot.owner == *owner);
    let (secrets, dotenv) = (Secrets(&own), |scope: &Scope| format!("{scope}/.env"));
    let scopes = secrets.scopes();
    let fixed = START_UP
        .iter()
        .map(|(name, _)| *name)
        .chain([CLAUDE, DIRENV, GIT])
        .map(str::to_owned);
    let survey = Survey::take(
        machine,
        fixed.chain(scopes.iter().map(|scope| dotenv(scope))),
    )?;
    let earlier = survey
        .files
        .keys()
        .filter_map(|path| Scope::parse(owner, path.strip_suffix("/.env")?).ok());
    let all: BTreeSet<Scope> = earlier.chain(scopes.iter().copied().cloned()).collect();
    let mut plan = Plan {
        survey,
        script: include_bytes!("../../scripts/write.sh").to_vec().into(),
        problems: Vec::new(),
        edited: BTreeSet::new(),
    };

    // First, so that no interruption leaves a file that a later apply does not know of.
    let listing = |scopes: &BTreeSet<Scope>| {
        (!scopes.is_empty()).then(|| scopes.iter().map(|scope| format!("{scope}\n")).collect())
    };
    plan.own("scopes", listing(&all));
    plan.script.extend(b"$is_well\n");
    plan.own("secrets.env", secrets.global());
    plan.own("directory.sh", secrets.for_directory());
    plan.own("git-credential", secrets.git_helper());
    plan.own("gitconfig", secrets.git_config());
    plan.edit(GIT, "users", |old| {
        theirs::with_git_include(old, secrets.git_config().is_some())
    });
    plan.edit(CLAUDE, "users", |old| {
        theirs::with_claude_hooks(old, is_staying)
    });
    for (name, is_needed) in START_UP {
        let lines = [
            theirs::SOURCE_SECRETS,
            if name == ".bashrc" {
                theirs::HOOK_DIRENV
            } else {
                ""
            },
        ]
        .concat();
        if is_needed || plan.survey.files.contains_key(name) {
            plan.edit(name, "users", |old| {
                with_block(old, if is_staying { &lines } else { "" }, Place::Top)
            });
        }
    }
    if !scopes.is_empty() {
        plan.edit(DIRENV, "users", theirs::with_dotenv_loading);
    }
    let mut listed = BTreeSet::new();
    for scope in scopes
        .iter()
        .copied()
        .chain(all.iter().filter(|scope| !scopes.contains(scope)))
    {
        let lines = Zeroizing::new(if scopes.contains(scope) {
            secrets.dotenv(scope)
        } else {
            String::new()
        });
        let is_written = plan.dotenv(scope, &lines);
        listed.extend((!is_written || !lines.is_empty()).then(|| scope.clone()));
    }
    plan.script.extend(b"$is_well || exit 0\n");
    plan.own("scopes", listing(&listed));

    let report = machine.ask(&*plan.script, LONG)?;
    let mut warnings = Vec::new();
    for (what, scope) in String::from_utf8_lossy(&report)
        .lines()
        .filter_map(|line| line.split_once(' '))
        .take(100)
    {
        let scope = printable(scope);
        match what {
            "envrc" => warnings
                .push(format!("direnv reads ~/{scope}/.envrc and not the .env beside it; add the line `dotenv` to it")),
            "failed" => plan.problems.push(format!("~/{scope} cannot be written, or changed meanwhile")),
            _ => plan.problems.push(format!("`direnv allow` failed for ~/{scope}/.env")),
        }
    }
    if !scopes.is_empty() && !plan.survey.has_direnv {
        warnings.push("direnv is not installed there, so shells do not load the scopes' .env files. git and Claude Code work without it".to_owned());
    }
    if plan.problems.is_empty() {
        Ok(warnings)
    } else {
        failed(format!(
            "{}. The rest was delivered",
            plan.problems.join("; ")
        ))
    }
}

impl Plan {
    /// Runs the calls until one fails. `path` is what a failure is reported for.
    fn attempt(&mut self, path: &str, calls: &[(&str, &[&[u8]])]) {
        for (function, arguments) in calls {
            self.script.extend(function.bytes());
            arguments.iter().for_each(|argument| {
                self.script.extend(
                    [b' ']
                        .iter()
                        .chain(&*Zeroizing::new(quote::bytes(argument))),
                )
            });
            self.script.extend(b" && ");
        }
        self.script
            .extend(format!(": || failed {}\n", quote::word(path)).bytes());
    }

    fn own(&mut self, name: &str, text: Option<String>) {
        let path = format!("{OURS}/{name}");
        match text.map(Zeroizing::new) {
            Some(text) => self.attempt(&path, &[("private", &[path.as_bytes(), text.as_bytes()])]),
            None => self.attempt(&path, &[("rm -f --", &[path.as_bytes()])]),
        }
    }

    fn dotenv(&mut self, scope: &Scope, lines: &str) -> bool {
        let (path, folder) = (format!("{scope}/.env"), scope.to_string());
        let old = self.survey.files.get(&path).cloned().unwrap_or_default();
        let is_taken = self
            .survey
            .identities
            .get(&path)
            .is_some_and(|identity| self.edited.contains(identity));
        let new = match old.kind.as_str() {
            _ if lines.is_empty() => with_block(&old.bytes, lines, Place::Top),
            _ if is_taken => Err("is also another scope's, through a link"),
            "tracked" => Err("is tracked by git, which would commit the secrets"),
            "link" => Err("is a link"),
            _ => with_block(&old.bytes, lines, Place::Top),
        };
        let is_ours = new
            .as_ref()
            .is_ok_and(|new| !new.is_empty() && (*new != old.bytes || !lines.is_empty()));
        let is_written = self.edit(
            &path,
            if lines.is_empty() { "users" } else { "private" },
            |_| new,
        );
        if is_written && !lines.is_empty() {
            self.attempt(&path, &[("ignore", &[folder.as_bytes()])]);
        }
        if is_written && is_ours && old.kind == "file" && self.survey.has_direnv {
            self.attempt(&path, &[("approve", &[folder.as_bytes()])]);
        }
        is_written
    }

    /// Returns whether the file will be as `edit` wants it. Of several paths to one file, the first counts.
    fn edit(&mut self, path: &str, function: &str, edit: impl FnOnce(&[u8]) -> Edited) -> bool {
        let old = self.survey.files.get(path).cloned().unwrap_or_default();
        let is_repeat = self
            .survey
            .identities
            .get(path)
            .is_some_and(|identity| !self.edited.insert(identity.clone()));
        let unchanged = ("unchanged", &[path.as_bytes(), old.checksum.as_bytes()][..]);
        match if old.kind == "unreadable" {
            Err("is not a readable file")
        } else {
            edit(&old.bytes).map(Zeroizing::new)
        } {
            Err(problem) => {
                self.problems
                    .push(format!("~/{path} {problem}, so it was left as it is"));
                return false;
            }
            Ok(new) if is_repeat || (*new == old.bytes && function != "private") => {}
            Ok(new) if new.is_empty() && old.kind != "link" => {
                self.attempt(path, &[unchanged, ("rm -f --", &[path.as_bytes()])])
            }
            Ok(new) => self.attempt(path, &[unchanged, (function, &[path.as_bytes(), &new])]),
        }
        true
    }
}
