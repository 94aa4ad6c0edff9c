//! `hushgate shield`, which runs a command where it sees only stand-ins.
//!
//! This has its arguments and its messages. [`hushgate_shield::launch`] does the work.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use hushgate_agents::Agent;
use hushgate_core::HostRule;
use hushgate_core::quote::{self, printable};
use hushgate_inventory::Context;
use hushgate_shield::launch::{self, AgentHome, Notice, Request, Summary};
use hushgate_shield::stand_ins::StandIns;

use super::banner::{Banner, Lists};
use super::recover;
use crate::console::{ask, tell, wrong_call};

const HOW_TO_RECOVER: &str = "  They are kept, and return with their file, as when a stash \
                              is popped. `hushgate recover` puts them\n  \
                              back where they were, and `hushgate recover --to FILE` into a file \
                              that has moved.";

/// How many of the text files in which secrets were found are named when a shield ends.
const MOST_FILES_NAMED: usize = 10;

/// After how long a command that is no known agent may have pushed the banner off the screen.
const LONG_RUN: Duration = Duration::from_secs(30);

/// What the person was told at the start.
#[derive(Default)]
struct Told {
    lists: Lists,
    banner: Banner,
    /// The lines about what needs doing, other than the banner's.
    warnings: Vec<String>,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Hand over this key's real value; may be repeated
    #[arg(long = "pass", value_name = "KEY", value_delimiter = ',')]
    passed: Vec<String>,
    /// Reach no hosts but these, and nothing on this machine. Include the model's
    #[arg(long, value_name = "HOST,…", value_delimiter = ',')]
    only_hosts: Option<Vec<HostRule>>,
    /// Also show this, read-only. In a folder, secrets are hidden as in the project; may be
    /// repeated
    #[arg(long = "read", value_name = "PATH")]
    readable: Vec<PathBuf>,
    /// Treat this folder like the project too; may be repeated
    #[arg(long = "write", value_name = "DIR")]
    writable: Vec<PathBuf>,
    /// Whose settings and login the command gets, if its name does not tell
    #[arg(long, value_parser = crate::cli::agent_parser())]
    agent: Option<&'static dyn Agent>,
    /// Name every key at the start, however many there are
    #[arg(long)]
    all_keys: bool,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Arguments {
    fn into_request(self, context: &Context) -> Request {
        let agent = self.agent.or_else(|| agent_named_by(&self.command));
        Request {
            command: self.command,
            passed: self.passed,
            only_hosts: self.only_hosts,
            readable: self.readable,
            writable: self.writable,
            agent: agent.and_then(|agent| home_of(agent, context)),
            protected_names: hushgate_agents::project_files(),
        }
    }
}

/// Runs the command in a shield, and then ends this process as the command ended.
pub fn shield(arguments: Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let mut told = Told::default();
    if arguments.all_keys {
        told.lists = Lists::Whole;
    }
    let restart = command_to_restart(std::env::args_os().collect(), &arguments.command);
    let request = arguments.into_request(&context);
    let is_agent = request.agent.is_some();
    let started = Instant::now();
    let summary = launch::run(request, &context, &mut |notice| {
        tell_notice(notice, &context, &mut told)
    })
    .map_err(for_the_console)?;

    tell_summary(&summary, &context);
    // An agent's screen has wiped the banner.
    if is_agent || started.elapsed() > LONG_RUN {
        tell_all(told.warnings);
        tell_all(told.banner.left_to_do(&summary.snapshot));
    }
    if let (Some(restart), Some(id)) = (restart, &summary.conversation) {
        let line = format!("to resume this conversation, run: {restart} --resume {id}");
        tell_masked(&summary, &line);
    }
    hushgate_exec::exit_like(summary.status)
}

/// Returns this process's `words` up to the name of the client in `command`, which they end with.
fn command_to_restart(mut words: Vec<OsString>, command: &[OsString]) -> Option<String> {
    let after_the_client = command.len() - launch::position_of_client(command)? - 1;
    words.truncate(words.len().checked_sub(after_the_client)?);

    let mut line = "hushgate".to_owned();
    for word in words.iter().skip(1) {
        line.push(' ');
        line.push_str(&quote::word(&word.to_string_lossy()));
    }
    Some(line)
}

/// Checks the keys that a person has `named` to pass, and says what becomes of every key.
pub fn report(stand_ins: &StandIns, named: &[String]) -> anyhow::Result<()> {
    launch::check_passed(stand_ins, named).map_err(for_the_console)?;
    tell_all(Banner::of(stand_ins, Lists::Whole).lines());
    Ok(())
}

/// Returns the agent whose name the program of `command` has, with or without `-agent`.
fn agent_named_by(command: &[OsString]) -> Option<&'static dyn Agent> {
    let stem = Path::new(command.first()?).file_stem()?.to_string_lossy();
    let name = stem.trim_end_matches("-agent");
    hushgate_agents::agents().find(|agent| agent.name() == name)
}

fn home_of(agent: &dyn Agent, context: &Context) -> Option<AgentHome> {
    Some(AgentHome {
        name: agent.name(),
        folder: agent.folder(context)?,
        files: agent.files(),
    })
}

/// Gives `error` the type by which the program chooses its message and its exit code.
fn for_the_console(error: launch::Error) -> anyhow::Error {
    match error {
        launch::Error::Io(error) => error.into(),
        error if error.is_wrong_call() => wrong_call(error),
        error => error.into(),
    }
}

fn tell_notice(notice: Notice, context: &Context, told: &mut Told) {
    match notice {
        Notice::ValuesReturned(file) => {
            let name = printable(&context.shorten(file));
            tell(format_args!(
                "hushgate: {name} had stand-ins, and has its values again"
            ));
        }
        Notice::Warning(line) => told.warn(format!("hushgate: {line}")),
        Notice::UntrustedLink(link) => {
            let name = printable(&context.shorten(link));
            told.warn(format!(
                "hushgate: {name} leads out of the project, and is left out until you run \
                 `hushgate trust`"
            ));
        }
        Notice::Question(question, answer) => *answer = ask(question),
        Notice::KeysSettled(stand_ins) => {
            told.banner = Banner::of(stand_ins, told.lists);
            tell_all(told.banner.lines());
        }
    }
}

impl Told {
    fn warn(&mut self, line: String) {
        tell(&line);
        self.warnings.push(line);
    }
}

fn tell_all(lines: Vec<String>) {
    for line in lines {
        tell(line);
    }
}

/// Says what was refused, and names each value that left the disk.
fn tell_summary(summary: &Summary, context: &Context) {
    for refusal in &summary.refused_writes {
        tell_masked(summary, &format!("refused to change {refusal}"));
    }
    for refusal in &summary.refused_reads {
        tell_masked(summary, &format!("refused to show {refusal}"));
    }

    for (file, kinds) in summary.newly_found.iter().take(MOST_FILES_NAMED) {
        let name = context.shorten(file);
        let kinds = recover::listed(kinds);
        tell_masked(
            summary,
            &format!("hid secrets that no source has in {name}: {kinds}"),
        );
    }

    for (file, keys) in &summary.values_gone {
        let name = context.shorten(file);
        let keys = recover::listed(keys);
        tell_masked(summary, &format!("these values left {name}: {keys}"));
    }
    if !summary.values_gone.is_empty() {
        tell(HOW_TO_RECOVER);
    }

    if !summary.in_history.is_empty() {
        let keys = recover::listed(&summary.in_history);
        let line = format!(
            "git's history has the real value of {keys}, where an agent can read it; \
             replace that value with a new one"
        );
        tell_masked(summary, &line);
    }
    for file in &summary.newly_tracked {
        let name = context.shorten(file);
        let line = format!(
            "git now tracks {name}, so a commit outside can take its real values; \
             run `git rm --cached` on it"
        );
        tell_masked(summary, &line);
    }
    for (file, keys) in &summary.covers_left {
        let name = context.shorten(file);
        let keys = recover::listed(keys);
        let line = format!(
            "{name} now has a stand-in for {keys}; undo the move or the edit, \
             or fill it in yourself"
        );
        tell_masked(summary, &line);
    }
}

/// Prints a `line` that has names in it which the agent chose.
fn tell_masked(summary: &Summary, line: &str) {
    tell(format_args!(
        "hushgate: {}",
        printable(&summary.masker.text(line))
    ));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_is_known_by_its_programs_name_alone() {
        for (program, expected) in [
            ("claude", Some("claude")),
            ("/opt/bin/codex.js", Some("codex")),
            ("cursor-agent", Some("cursor")),
            ("claude/run", None),
            ("bash", None),
        ] {
            let agent = agent_named_by(&[program.into(), "gemini".into()]);
            assert_eq!(agent.map(Agent::name), expected, "{program}");
        }
    }
}
