//! Decides what a delivery does to each of a guest's files.
//!
//! Security property: no value is written to a `.env` that is a link or that git tracks, and a file
//! of the user's is replaced only while it is as the survey found it.

use std::collections::BTreeSet;

use hushgate_platform::debug;
use hushgate_store::{Owner, Scope};
use zeroize::Zeroizing;

use super::script::{FileMode, Script, Step};
use super::secret_files::SecretFiles;
use super::survey::{FileKind, Survey};
use super::user_files::{self, BlockPosition, Edited, Presence};

/// The folder whose files hushgate writes whole.
const OWN_FOLDER: &str = ".config/hushgate";

const CLAUDE_SETTINGS: &str = ".claude/settings.json";
const DIRENV_CONFIG: &str = ".config/direnv/direnv.toml";
const GIT_CONFIG: &str = ".gitconfig";

const BASHRC: &str = ".bashrc";
/// The shells' start-up files that are made if they are missing.
const NEEDED_START_UP_FILES: [&str; 2] = [BASHRC, ".profile"];
/// The start-up files that are edited only if they exist. A new `.bash_profile` would hide
/// `.profile`.
const OPTIONAL_START_UP_FILES: [&str; 3] = [".bash_profile", ".bash_login", ".zshenv"];

/// Returns the user's files that a delivery of `secrets` may change.
pub fn paths_to_survey(secrets: &SecretFiles) -> Vec<String> {
    let mut paths = Vec::new();
    paths.extend(NEEDED_START_UP_FILES.map(str::to_owned));
    paths.extend(OPTIONAL_START_UP_FILES.map(str::to_owned));
    paths.extend([CLAUDE_SETTINGS, DIRENV_CONFIG, GIT_CONFIG].map(str::to_owned));
    paths.extend(secrets.scopes().iter().map(dotenv_path));
    paths
}

fn dotenv_path(scope: &Scope) -> String {
    format!("{scope}/.env")
}

/// Whether a file will be as the delivery wants it.
#[derive(Clone, Copy, PartialEq)]
enum Planned {
    InStep,
    LeftAlone,
}

/// The script of one delivery, and what it has to leave undone.
pub struct DeliveryPlan<'s> {
    /// The script that makes every change.
    pub script: Script,
    /// A sentence for each file that has to be left as it is.
    pub problems: Vec<String>,
    survey: &'s Survey,
    /// The identities of the files that have had their turn.
    handled: BTreeSet<&'s str>,
}

impl<'s> DeliveryPlan<'s> {
    /// Plans the changes that give `owner`'s guest just these `secrets`.
    ///
    /// `loaders` tells whether shells and Claude Code are to have the lines that load them.
    pub fn new(
        survey: &'s Survey,
        owner: &Owner,
        secrets: &SecretFiles,
        loaders: Presence,
    ) -> Self {
        let mut plan = Self {
            script: Script::new(),
            problems: Vec::new(),
            survey,
            handled: BTreeSet::new(),
        };
        let current_scopes = secrets.scopes();
        let mut all_scopes = survey.scopes(owner);
        all_scopes.extend(current_scopes.iter().cloned());

        // The list comes first, so that no interruption leaves a file that a later delivery does
        // not know of.
        plan.list_scopes(&all_scopes);
        plan.script.abort_after_failure();

        plan.own_file("secrets.env", secrets.global_exports());
        plan.own_file("directory.sh", secrets.directory_script());
        plan.own_file("git-credential", secrets.git_helper());
        plan.own_file("gitconfig", secrets.git_config());
        plan.settings(secrets, loaders);

        // A former scope stays on the list until its values are out of its file.
        let mut listed_scopes = current_scopes.clone();
        for scope in &current_scopes {
            plan.fill_dotenv(scope, &Zeroizing::new(secrets.dotenv(scope)));
        }
        for scope in all_scopes.difference(&current_scopes) {
            if plan.clear_dotenv(scope) == Planned::LeftAlone {
                listed_scopes.insert(scope.clone());
            }
        }
        plan.script.finish_after_failure();
        plan.list_scopes(&listed_scopes);
        plan
    }

    /// Writes the list of the scopes whose `.env` may have values in it.
    fn list_scopes(&mut self, scopes: &BTreeSet<Scope>) {
        let list = if scopes.is_empty() {
            None
        } else {
            Some(scopes.iter().map(|scope| format!("{scope}\n")).collect())
        };
        self.own_file("scopes", list);
    }

    /// Writes a file in hushgate's own folder, or removes it if there is no `text`.
    fn own_file(&mut self, name: &str, text: Option<String>) {
        let text = text.map(Zeroizing::new);
        let step = match &text {
            Some(text) => Step::Write {
                mode: FileMode::Private,
                text: text.as_bytes(),
            },
            None => Step::Remove,
        };
        self.script
            .attempt(&format!("{OWN_FOLDER}/{name}"), &[step]);
    }

    /// Edits the settings that make git, Claude Code, shells and direnv use the secrets.
    fn settings(&mut self, secrets: &SecretFiles, loaders: Presence) {
        let git_include = match secrets.git_config() {
            Some(_) => Presence::Present,
            None => Presence::Absent,
        };
        self.edit(GIT_CONFIG, FileMode::Unchanged, |old| {
            user_files::with_git_include(old, git_include)
        });
        self.edit(CLAUDE_SETTINGS, FileMode::Unchanged, |old| {
            user_files::with_claude_hooks(old, loaders)
        });

        for path in NEEDED_START_UP_FILES {
            self.start_up_file(path, loaders);
        }
        for path in OPTIONAL_START_UP_FILES {
            if self.survey.has_file(path) {
                self.start_up_file(path, loaders);
            }
        }

        if !secrets.scopes().is_empty() {
            self.edit(
                DIRENV_CONFIG,
                FileMode::Unchanged,
                user_files::with_dotenv_loading,
            );
        }
    }

    fn start_up_file(&mut self, path: &str, loaders: Presence) {
        let mut lines = String::new();
        if loaders == Presence::Present {
            lines.push_str(user_files::SOURCE_SECRETS);
            if path == BASHRC {
                lines.push_str(user_files::HOOK_DIRENV);
            }
        }
        self.edit(path, FileMode::Unchanged, |old| {
            user_files::with_block(old, &lines, BlockPosition::Top)
        });
    }

    /// Puts `lines`, which have values in them, in the `.env` of a scope that has secrets.
    fn fill_dotenv(&mut self, scope: &Scope, lines: &str) {
        let path = dotenv_path(scope);
        let refusal = self.reason_to_keep_values_out(&path);
        let planned = self.edit(&path, FileMode::Private, |old| match refusal {
            Some(reason) => Err(reason),
            None => user_files::with_block(old, lines, BlockPosition::Top),
        });

        if planned == Planned::InStep {
            let folder = &scope.to_string();
            self.script.attempt(&path, &[Step::HideFromGit { folder }]);
            self.allow_in_direnv(scope);
        }
    }

    /// Returns why the `.env` at `path` must not get values, if it must not.
    fn reason_to_keep_values_out(&self, path: &str) -> Option<&'static str> {
        let identity = self.survey.identity(path);
        if identity.is_some_and(|identity| self.handled.contains(identity)) {
            return Some("is also another scope's, through a link");
        }
        match self.survey.file(path).kind {
            FileKind::Tracked => Some("is tracked by git, which would commit the secrets"),
            FileKind::Link => Some("is a link"),
            // No edit at all is made to a file that is unreadable.
            FileKind::Regular | FileKind::Unreadable | FileKind::Unknown => None,
        }
    }

    /// Takes hushgate's lines out of the `.env` of a scope that has no secrets any more.
    fn clear_dotenv(&mut self, scope: &Scope) -> Planned {
        let path = dotenv_path(scope);
        let old = &self.survey.file(&path).bytes;
        let new = user_files::with_block(old, "", BlockPosition::Top);
        let changes_and_stays = matches!(&new, Ok(new) if !new.is_empty() && new != old);

        let planned = self.edit(&path, FileMode::Unchanged, |_| new);
        // direnv's approval is of a file's text, so the user's own lines need it again.
        if planned == Planned::InStep && changes_and_stays {
            self.allow_in_direnv(scope);
        }
        planned
    }

    /// Lets direnv load a scope's `.env`, unless that is a link or comes from a repository.
    fn allow_in_direnv(&mut self, scope: &Scope) {
        let path = dotenv_path(scope);
        if self.survey.has_direnv && self.survey.file(&path).kind == FileKind::Regular {
            let folder = &scope.to_string();
            self.script
                .attempt(&path, &[Step::AllowInDirenv { folder }]);
        }
    }

    /// Gives the user's file at `path` the text that `new_text` makes of its old one.
    ///
    /// Of several paths to one file, only the first changes it.
    fn edit(
        &mut self,
        path: &str,
        mode: FileMode,
        new_text: impl FnOnce(&[u8]) -> Edited,
    ) -> Planned {
        let survey = self.survey;
        let old = survey.file(path);
        let is_repeat = match survey.identity(path) {
            Some(identity) => !self.handled.insert(identity),
            None => false,
        };

        if old.kind == FileKind::Unreadable {
            return self.leave_alone(path, "is not a readable file");
        }
        let new = match new_text(&old.bytes) {
            Ok(new) => Zeroizing::new(new),
            Err(reason) => return self.leave_alone(path, reason),
        };

        if is_repeat {
            debug!(
                "a guest's file is not edited, because another path leads to it",
                path = survey.path_for_log(path)
            );
            return Planned::InStep;
        }
        // A private file is written even with the same text, which makes it private again.
        if *new == old.bytes && mode != FileMode::Private {
            debug!(
                "a guest's file needs no change",
                path = survey.path_for_log(path)
            );
            return Planned::InStep;
        }

        let change = if new.is_empty() && old.kind != FileKind::Link {
            Step::Remove
        } else {
            Step::Write { mode, text: &new }
        };
        let checksum = old.checksum();
        self.script
            .attempt(path, &[Step::CheckUnchanged { checksum }, change]);
        Planned::InStep
    }

    fn leave_alone(&mut self, path: &str, reason: &'static str) -> Planned {
        debug!(
            "left a guest's file alone",
            path = self.survey.path_for_log(path),
            reason = reason
        );
        self.problems
            .push(format!("~/{path} {reason}, so it was left as it is"));
        Planned::LeftAlone
    }
}
