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
const START_UP: [(&str, bool); 5] =
    [(".profile", true), (".bashrc", true), (".bash_profile", false), (".bash_login", false), (".zshenv", false)];

struct Plan {
    survey: Survey,
    script: Zeroizing<Vec<u8>>,
    /// Files that had to be left as they are.
    problems: Vec<String>,
}

/// Delivers `owner`'s part of `contents`, and returns warnings. With `None`, it takes back all that was delivered.
pub fn deliver(machine: &Machine, owner: &Owner, contents: Option<&Contents>) -> Result<Vec<String>> {
    let (is_staying, mut own) = (contents.is_some(), contents.cloned().unwrap_or_default());
    own.retain(|slot| slot.owner == *owner);
    let (secrets, dotenv) = (Secrets(&own), |scope: &Scope| format!("{scope}/.env"));
    let scopes = secrets.scopes();
    let fixed = START_UP.iter().map(|(name, _)| *name).chain([CLAUDE, DIRENV, GIT]).map(str::to_owned);
    let survey = Survey::take(machine, fixed.chain(scopes.iter().map(|scope| dotenv(scope))))?;
    let earlier = survey.files.keys().filter_map(|path| Scope::parse(owner, path.strip_suffix("/.env")?).ok());
    let all: BTreeSet<Scope> = earlier.chain(scopes.iter().copied().cloned()).collect();
    let mut plan =
        Plan { survey, script: include_bytes!("../../scripts/write.sh").to_vec().into(), problems: Vec::new() };

    // First, so that no interruption leaves a file that a later apply does not know of.
    let listing = |scopes: &BTreeSet<Scope>| {
        (!scopes.is_empty()).then(|| scopes.iter().map(|scope| format!("{scope}\n")).collect())
    };
    plan.own("scopes", listing(&all));
    plan.own("secrets.env", secrets.global());
    plan.own("directory.sh", secrets.for_directory());
    plan.own("git-credential", secrets.git_helper());
    plan.own("gitconfig", secrets.git_config());
    plan.edit(GIT, "users", |old| theirs::with_git_include(old, secrets.git_config().is_some()));
    plan.edit(CLAUDE, "users", |old| theirs::with_claude_hooks(old, is_staying));
    for (name, is_needed) in START_UP {
        let lines = [theirs::SOURCE_SECRETS, if name == ".bashrc" { theirs::HOOK_DIRENV } else { "" }].concat();
        if is_needed || plan.survey.files.contains_key(name) {
            plan.edit(name, "users", |old| with_block(old, if is_staying { &lines } else { "" }, Place::Top));
        }
    }
    if !scopes.is_empty() {
        plan.edit(DIRENV, "users", theirs::with_dotenv_loading);
    }
    let mut listed = BTreeSet::new();
    for scope in all {
        let lines = Zeroizing::new(if scopes.contains(&scope) { secrets.dotenv(&scope) } else { String::new() });
        let is_written = plan.dotenv(&dotenv(&scope), &lines);
        if is_written && !lines.is_empty() && plan.survey.has_direnv {
            plan.call("approve", &[scope.to_string().as_bytes()]);
        }
        listed.extend((!is_written || !lines.is_empty()).then_some(scope));
    }
    plan.own("scopes", listing(&listed));

    let report = machine.ask(&*plan.script, LONG)?;
    let mut warnings = Vec::new();
    for (what, scope) in String::from_utf8_lossy(&report).lines().filter_map(|line| line.split_once(' ')).take(100) {
        let scope = printable(scope);
        match what {
            "envrc" => warnings
                .push(format!("direnv reads ~/{scope}/.envrc and not the .env beside it; add the line `dotenv` to it")),
            _ => plan.problems.push(format!("`direnv allow` failed for ~/{scope}/.env")),
        }
    }
    if !scopes.is_empty() && !plan.survey.has_direnv {
        warnings.push("direnv is not installed there, so shells do not load the scopes' .env files. git and Claude Code work without it".to_owned());
    }
    if plan.problems.is_empty() {
        Ok(warnings)
    } else {
        failed(format!("{}. The rest was delivered", plan.problems.join("; ")))
    }
}

impl Plan {
    fn call(&mut self, function: &str, arguments: &[&[u8]]) {
        self.script.extend(function.bytes());
        arguments
            .iter()
            .for_each(|argument| self.script.extend([b' '].iter().chain(&*Zeroizing::new(quote::bytes(argument)))));
        self.script.push(b'\n');
    }

    fn own(&mut self, name: &str, text: Option<String>) {
        let path = format!("{OURS}/{name}");
        match text.map(Zeroizing::new) {
            Some(text) => self.call("private", &[path.as_bytes(), text.as_bytes()]),
            None => self.call("rm -f --", &[path.as_bytes()]),
        }
    }

    fn dotenv(&mut self, path: &str, lines: &str) -> bool {
        let kind = self.survey.files.get(path).map(|found| found.kind.clone()).unwrap_or_default();
        let function = if lines.is_empty() { "users" } else { "private" };
        self.edit(path, function, |old| match kind.as_str() {
            "tracked" if !lines.is_empty() => Err("is tracked by git, which would commit the secrets"),
            "link" if !lines.is_empty() => Err("is a link"),
            _ => with_block(old, lines, Place::Top),
        })
    }

    /// Returns whether the file will be as `edit` wants it.
    fn edit(&mut self, path: &str, function: &str, edit: impl FnOnce(&[u8]) -> Edited) -> bool {
        let old = self.survey.files.get(path).cloned().unwrap_or_default();
        match if old.kind == "unreadable" {
            Err("is not a readable file")
        } else {
            edit(&old.bytes).map(Zeroizing::new)
        } {
            Err(problem) => {
                self.problems.push(format!("~/{path} {problem}, so it was left as it is"));
                return false;
            }
            Ok(new) if *new == old.bytes && function != "private" => {}
            Ok(new) => {
                self.call("unchanged", &[path.as_bytes(), old.checksum.as_bytes()]);
                match new.is_empty() && old.kind != "link" {
                    true => self.call("rm -f --", &[path.as_bytes()]),
                    false => self.call(function, &[path.as_bytes(), &new]),
                }
            }
        }
        true
    }
}
