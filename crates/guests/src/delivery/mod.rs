//! Brings a guest's files in step with its secrets.
//!
//! The guest reports its files ([`survey`]), the host works out their new text ([`plan`]), and one
//! [`script`] writes it. So the guest needs only a POSIX shell, and a file that changed in between
//! is not overwritten.

mod plan;
mod script;
mod secret_files;
mod survey;
#[cfg(test)]
mod tests;
mod user_files;

use hushgate_core::quote::printable;
use hushgate_store::{Contents, Owner};

use self::plan::DeliveryPlan;
use self::secret_files::SecretFiles;
use self::survey::Survey;
use self::user_files::Presence;
use crate::Machine;
use crate::error::{Result, failed};
use crate::machine::LONG;

/// The most lines that are read of what the writing script reports.
const MOST_REPORTED_LINES: usize = 100;

/// What a delivery is to achieve.
#[derive(Clone, Copy)]
pub enum Goal<'c> {
    /// The guest has its part of these contents, and no other secret of hushgate's.
    Give(&'c Contents),
    /// The guest has no delivered secret, and none of the lines that load them.
    TakeBack,
}

/// Changes the files of `owner`'s machine to meet `goal`, and returns warnings.
///
/// A file that must be left alone makes this fail, but only after the rest has been delivered.
pub fn deliver(machine: &Machine, owner: &Owner, goal: Goal) -> Result<Vec<String>> {
    deliver_through(|script| machine.ask(script, LONG), owner, goal)
}

/// Delivers through `ask`, which runs a script in the guest and returns what it prints.
fn deliver_through(
    ask: impl Fn(&[u8]) -> Result<Vec<u8>>,
    owner: &Owner,
    goal: Goal,
) -> Result<Vec<String>> {
    let (mut contents, loaders) = match goal {
        Goal::Give(contents) => (contents.clone(), Presence::Present),
        Goal::TakeBack => (Contents::default(), Presence::Absent),
    };
    contents.retain(|slot| slot.owner == *owner);
    let secrets = SecretFiles::new(&contents);

    let paths = plan::paths_to_survey(&secrets);
    let survey = Survey::parse(&ask(Survey::script(&paths).as_bytes())?, paths)?;
    let plan = DeliveryPlan::new(&survey, owner, &secrets, loaders);
    let report = ask(plan.script.expose())?;

    let mut findings = Findings {
        problems: plan.problems,
        warnings: Vec::new(),
    };
    findings.read_report(&String::from_utf8_lossy(&report));
    if !secrets.scopes().is_empty() && !survey.has_direnv {
        findings.warnings.push(
            "direnv is not installed there, so shells do not load the scopes' .env files. git and \
             Claude Code work without it"
                .to_owned(),
        );
    }

    if !findings.problems.is_empty() {
        return failed(format!(
            "{}. The rest was delivered",
            findings.problems.join("; ")
        ));
    }
    Ok(findings.warnings)
}

/// What the user must be told of a delivery.
struct Findings {
    /// The reasons why it is incomplete.
    problems: Vec<String>,
    /// Advice about a delivery that may well be complete.
    warnings: Vec<String>,
}

impl Findings {
    /// Adds what the writing script printed, which is lines of a word and a path.
    fn read_report(&mut self, report: &str) {
        let lines = report.lines().filter_map(|line| line.split_once(' '));
        for (word, path) in lines.take(MOST_REPORTED_LINES) {
            let path = printable(path);
            match word {
                "envrc" => self.warnings.push(format!(
                    "direnv reads ~/{path}/.envrc and not the .env beside it; add the line \
                     `dotenv` to it"
                )),
                "failed" => self
                    .problems
                    .push(format!("~/{path} cannot be written, or changed meanwhile")),
                _ => self
                    .problems
                    .push(format!("`direnv allow` failed for ~/{path}/.env")),
            }
        }
    }
}
