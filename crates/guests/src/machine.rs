//! Runs scripts in a guest, however it is reached.

use std::io::{self, Cursor, Read, Write};
use std::process::Command;
use std::time::Duration;

use hushgate_core::quote::{self, printable};
use zeroize::Zeroizing;

use crate::Profile;
use crate::error::{Result, failed};
use crate::lima::Lima;
use crate::process::{self, BoundedBuffer};
use crate::registry::Kind;
use crate::ssh::{self, Attendance, Purpose};

/// The time limit for a question that takes a guest no work.
pub const BRIEF: Duration = Duration::from_secs(30);
/// The time limit for a script that reads or writes files.
pub const LONG: Duration = Duration::from_secs(120);

/// The line that ends what the login shell prints.
///
/// It is also the proof that a script ran, because `limactl shell` can exit with 0 when none did.
const START_LINE: &str = "hushgate-begins";

/// The most that a guest may answer to one script.
const LARGEST_ANSWER_MIB: usize = 32;
/// The most shared folders of an ssh guest that a warning names.
const MOST_NAMED_MOUNTS: usize = 5;

/// The script that lists the folders which a VM shares with its host.
const LIST_SHARED_FOLDERS: &str = concat!(
    r"grep -E '^[^ ]+ [^ ]+ (9p|virtiofs|fuse\.sshfs|vboxsf|prl_fs|fuse\.vmhgfs-fuse) ' ",
    "/proc/mounts | cut -d' ' -f2"
);
/// The script that starts the user's login shell in the home folder.
const LOG_IN: &str = r#"cd && exec "${SHELL:-sh}" -l"#;
/// The script that runs its arguments in the home folder, with the global secrets.
const RUN_WITH_SECRETS: &str =
    r#"cd; f=.config/hushgate/secrets.env; [ ! -r $f ] || . ./$f; exec "$@""#;

/// Whether a guest can run scripts.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// It is up.
    Running,
    /// It is a Lima instance that can be started.
    Stopped,
    /// Lima has no such instance.
    Missing,
    /// It cannot be used, for the reason that is given.
    Unreachable(String),
}

impl State {
    /// Returns the word that lists show for this state.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::Missing => "missing",
            Self::Unreachable(_) => "unreachable",
        }
    }
}

/// What a guest can reach of its host.
#[derive(Default)]
struct Sharing {
    /// The shared folders, in printable form.
    mounts: Vec<String>,
    forwards_agent: bool,
}

/// The way into one guest.
pub struct Machine {
    pub(crate) kind: Kind,
    /// The host that runs the guest, unless that is this machine.
    pub(crate) profile: Option<Profile>,
    pub(crate) attendance: Attendance,
}

impl Machine {
    /// Returns the means to control the guest's VM, if it is a Lima instance.
    pub(crate) fn lima(&self) -> Option<Lima<'_>> {
        let Kind::Lima(instance) = &self.kind else {
            return None;
        };
        Some(Lima {
            instance,
            profile: self.profile.as_ref(),
            attendance: self.attendance,
        })
    }

    /// Returns the guest's ssh destination, or the name of its Lima instance.
    fn name(&self) -> &str {
        let (Kind::Ssh(name) | Kind::Lima(name)) = &self.kind;
        name
    }

    /// Asks Lima, or else the guest itself, whether it is running.
    pub fn state(&self) -> State {
        let state = match self.lima() {
            Some(lima) => lima.state(),
            None => self.ask(":", BRIEF).map(|_| State::Running),
        };
        state.unwrap_or_else(|error| State::Unreachable(error.to_string()))
    }

    /// Returns a warning for each way in which the guest reaches the host's secrets.
    pub fn exposures(&self) -> Result<Vec<String>> {
        let sharing = self.sharing()?;

        let mut warnings = Vec::new();
        if !sharing.mounts.is_empty() {
            let mounts = sharing.mounts.join(", ");
            warnings.push(format!(
                "mounts {mounts}, so it may read its host's keys and tokens"
            ));
        }
        if sharing.forwards_agent {
            warnings.push("gets your ssh agent, so it can use your ssh keys".to_owned());
        }
        Ok(warnings)
    }

    fn sharing(&self) -> Result<Sharing> {
        let Some(lima) = self.lima() else {
            return self.sharing_over_ssh();
        };
        let Some(instance) = lima.find()? else {
            return Ok(Sharing::default());
        };
        Ok(Sharing {
            mounts: instance.mounts(),
            forwards_agent: instance.forwards_agent(),
        })
    }

    /// Asks the guest for its shared folders, and ssh whether the user's sessions get the agent.
    fn sharing_over_ssh(&self) -> Result<Sharing> {
        let listing = self.ask(LIST_SHARED_FOLDERS, BRIEF)?;
        let mounts = String::from_utf8_lossy(&listing)
            .lines()
            .take(MOST_NAMED_MOUNTS)
            .map(printable)
            .collect();

        let mut show_config = Command::new("ssh");
        show_config.args(["-G", "--", self.name()]);
        let forwards_agent = process::output(show_config, Some(BRIEF))?
            .lines()
            .filter_map(|line| line.strip_prefix("forwardagent "))
            .any(|setting| setting != "no");

        Ok(Sharing {
            mounts,
            forwards_agent,
        })
    }

    /// Returns the command that runs `words` in the guest's home, or with none a login shell.
    pub fn shell(&self, words: &[&str]) -> Result<Command> {
        if !words.is_empty() {
            let launch = ["sh", "-c", RUN_WITH_SECRETS, "sh"];
            return self.command(&[&launch, words].concat(), Purpose::Person);
        }
        match self.kind {
            Kind::Ssh(_) => self.command(&[], Purpose::Person),
            Kind::Lima(_) => self.command(&["sh", "-c", LOG_IN], Purpose::Person),
        }
    }

    /// Returns the command that runs `words` in the guest. Process lists show them.
    fn command(&self, words: &[&str], purpose: Purpose) -> Result<Command> {
        if let Some(lima) = self.lima() {
            let shell = ["shell", "--workdir", "/", self.name()];
            return lima.command(&[&shell, words].concat(), purpose);
        }

        let mut command = ssh::command(purpose, self.attendance);
        command.args(["--", self.name()]);
        command.args(words.iter().map(|word| quote::word(word)));
        Ok(command)
    }

    /// Runs `script` in the home folder. It travels on standard input, so it may hold values.
    ///
    /// It is sent as one compound command, so that a shell which gets only a part runs none of it.
    pub(crate) fn run(
        &self,
        script: &[u8],
        output: &mut dyn Write,
        time_limit: Option<Duration>,
    ) -> Result<()> {
        let opening = format!("{{\nset +axv -eu\necho; echo {START_LINE}\ncd\n");
        let whole = Zeroizing::new([opening.as_bytes(), script, b"\n} </dev/null\n"].concat());
        self.exchange(&["sh", "-s"], Cursor::new(whole), output, time_limit)
    }

    /// Runs `script` as [`Self::run`] does, and returns what it prints.
    pub(crate) fn ask(&self, script: impl AsRef<[u8]>, time_limit: Duration) -> Result<Vec<u8>> {
        let mut answer = BoundedBuffer::new(LARGEST_ANSWER_MIB);
        self.run(script.as_ref(), &mut answer, Some(time_limit))?;
        Ok(answer.into_bytes())
    }

    /// Runs a `script` that reads `input`. It travels as an argument, so it must hold no value.
    pub(crate) fn feed(&self, script: &str, input: impl Read + Send + 'static) -> Result<()> {
        let script = format!("echo; echo {START_LINE}; cd && {script}");
        self.exchange(&["sh", "-c", &script], input, &mut io::sink(), None)
    }

    /// Runs `words`, which must print the start line, and copies what follows that to `output`.
    fn exchange(
        &self,
        words: &[&str],
        input: impl Read + Send + 'static,
        output: &mut dyn Write,
        time_limit: Option<Duration>,
    ) -> Result<()> {
        let command = self.command(words, Purpose::Script)?;
        let mut output = AfterStartLine::new(output);
        process::run(command, input, &mut output, time_limit)?;

        if !output.has_started() {
            return failed("the guest ran nothing; is it running?");
        }
        Ok(())
    }
}

/// A writer that drops everything up to the end of the [`START_LINE`].
struct AfterStartLine<'o> {
    /// The last bytes of what the login shell has printed, or `None` once the script has started.
    greeting: Option<Vec<u8>>,
    output: &'o mut dyn Write,
}

impl<'o> AfterStartLine<'o> {
    fn new(output: &'o mut dyn Write) -> Self {
        Self {
            greeting: Some(Vec::new()),
            output,
        }
    }

    fn has_started(&self) -> bool {
        self.greeting.is_none()
    }
}

impl Write for AfterStartLine<'_> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        let Some(mut greeting) = self.greeting.take() else {
            return self.output.write(piece);
        };
        greeting.extend(piece);

        let line = format!("\n{START_LINE}\n").into_bytes();
        match greeting
            .windows(line.len())
            .position(|window| window == line)
        {
            Some(start) => self.output.write_all(&greeting[start + line.len()..])?,
            None => {
                // The line may be split between this piece and the next.
                let end = greeting.split_off(greeting.len().saturating_sub(line.len()));
                self.greeting = Some(end);
            }
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::command_line;

    #[test]
    fn a_greeting_is_dropped_however_it_is_split() {
        let sent = b"Welcome\n\nhushgate-begins\none\nhushgate-begins\n";

        for size in 1..=sent.len() {
            let mut output = Vec::new();
            let mut filter = AfterStartLine::new(&mut output);
            for piece in sent.chunks(size) {
                filter.write_all(piece).unwrap();
            }
            assert!(filter.has_started());
            assert_eq!(output, b"one\nhushgate-begins\n");
        }
    }

    #[test]
    fn an_echo_of_the_script_is_no_proof_that_it_ran() {
        let mut output = Vec::new();
        let mut filter = AfterStartLine::new(&mut output);

        filter.write_all(b"\necho; echo hushgate-begins\n").unwrap();

        assert!(!filter.has_started());
        assert!(output.is_empty());
    }

    #[test]
    fn words_are_quoted_for_the_shell_that_ssh_starts() {
        let machine = Machine {
            kind: Kind::Ssh("box".to_owned()),
            profile: None,
            attendance: Attendance::Unattended,
        };

        let line = command_line(&machine.shell(&["echo", "$(a) b"]).unwrap());

        assert!(line.contains(" -- box 'sh' '-c' "), "{line}");
        assert!(line.ends_with(" 'sh' 'echo' '$(a) b'"), "{line}");
    }
}
