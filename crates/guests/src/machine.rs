//! Runs scripts in a guest, however it is reached.

use std::io::{self, Cursor, Read, Write};
use std::process::Command;
use std::time::Duration;

use hushgate_core::quote;
use zeroize::Zeroizing;

use crate::lima::Lima;
use crate::process::{self, Bounded};
use crate::{Kind, Profile, Result, failed, printable};

pub const BRIEF: Duration = Duration::from_secs(30);
pub const LONG: Duration = Duration::from_secs(120);
/// Ends what the login shell prints. It is also the proof that a script ran: `limactl shell` can exit with 0 without.
const BEGINNING: &str = "hushgate-begins";

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Running,
    Stopped,
    /// Lima has no such instance.
    Missing,
    Unreachable(String),
}

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Stopped => "stopped",
            Self::Missing => "missing",
            Self::Unreachable(_) => "unreachable",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Script,
    Person,
}

pub fn ssh(purpose: Use, is_attended: bool) -> Command {
    let mut command = Command::new("ssh");
    if purpose == Use::Script {
        let options =
            "ConnectTimeout=10 ServerAliveInterval=10 ClearAllForwardings=yes RemoteCommand=none";
        let options = options
            .split(' ')
            .chain((!is_attended).then_some("BatchMode=yes"));
        command
            .args(["-T", "-a", "-x"])
            .args(options.flat_map(|option| ["-o", option]));
    } else if io::IsTerminal::is_terminal(&io::stdin()) {
        command.arg("-t");
    }
    command
}

pub struct Machine {
    pub(crate) kind: Kind,
    pub(crate) profile: Option<Profile>,
    /// Whether ssh may ask questions, and Lima show its progress.
    pub(crate) is_attended: bool,
}

impl Machine {
    pub(crate) fn lima(&self) -> Option<Lima<'_>> {
        let Kind::Lima(instance) = &self.kind else {
            return None;
        };
        Some(Lima {
            instance,
            profile: self.profile.as_ref(),
            is_attended: self.is_attended,
        })
    }

    pub fn state(&self) -> State {
        let state =
            match self.lima() {
                None => self.ask(":", BRIEF).map(|_| State::Running),
                Some(lima) => lima.find().map(|found| {
                    match found.as_ref().map(|instance| instance.status()) {
                        None => State::Missing,
                        Some("Running") => State::Running,
                        Some("Stopped") => State::Stopped,
                        Some(other) => {
                            State::Unreachable(format!("Lima says that it is {}", printable(other)))
                        }
                    }
                }),
            };
        state.unwrap_or_else(|error| State::Unreachable(error.to_string()))
    }

    /// A warning for each way in which the guest reaches the host's secrets.
    pub fn exposures(&self) -> Result<Vec<String>> {
        let (mounts, forwards_agent) = match (self.lima(), &self.kind) {
            (Some(lima), _) => lima
                .find()?
                .map(|found| (found.mounts(), found.forwards_agent()))
                .unwrap_or_default(),
            (None, Kind::Ssh(destination) | Kind::Lima(destination)) => {
                let mut config = Command::new("ssh");
                config.args(["-G", "--", destination]);
                let is_forwarding = |line: &str| {
                    line.strip_prefix("forwardagent ")
                        .is_some_and(|value| value != "no")
                };
                let shared = r#"grep -E '^[^ ]+ [^ ]+ (9p|virtiofs|fuse\.sshfs|vboxsf|prl_fs|fuse\.vmhgfs-fuse) ' /proc/mounts | cut -d' ' -f2"#;
                let mounts = String::from_utf8_lossy(&self.ask(shared, BRIEF)?)
                    .lines()
                    .take(5)
                    .map(printable)
                    .collect::<Vec<_>>();
                (
                    mounts,
                    process::output(config, Some(BRIEF))?
                        .lines()
                        .any(is_forwarding),
                )
            }
        };
        let mounts = (!mounts.is_empty()).then(|| {
            format!(
                "mounts {}, so it may read its host's keys and tokens",
                mounts.join(", ")
            )
        });
        Ok(mounts
            .into_iter()
            .chain(
                forwards_agent
                    .then(|| "gets your ssh agent, so it can use your ssh keys".to_owned()),
            )
            .collect())
    }

    /// A login shell, or else `words`, in the guest's home.
    pub fn shell(&self, words: &[&str]) -> Result<Command> {
        let login = ["sh", "-c", r#"cd && exec "${SHELL:-sh}" -l"#];
        let launch = [
            "sh",
            "-c",
            r#"cd; f=.config/hushgate/secrets.env; [ ! -r $f ] || . ./$f; exec "$@""#,
            "sh",
        ];
        match (&self.kind, words) {
            (Kind::Ssh(_), []) => self.command(&[], Use::Person),
            (_, []) => self.command(&login, Use::Person),
            _ => self.command(&[&launch, words].concat(), Use::Person),
        }
    }

    fn command(&self, words: &[&str], purpose: Use) -> Result<Command> {
        let (Kind::Ssh(name) | Kind::Lima(name)) = &self.kind;
        if let Some(lima) = self.lima() {
            return lima.command(
                &[&["shell", "--workdir", "/", name], words].concat(),
                purpose,
            );
        }
        let mut command = ssh(purpose, self.is_attended);
        command
            .args(["--", name])
            .args(words.iter().map(|word| quote::word(word)));
        Ok(command)
    }

    /// Runs `script`, which may hold values, in the home folder. It is one compound command, so that a shell which
    /// gets only a part of it runs none of it.
    pub(crate) fn run(
        &self,
        script: &[u8],
        output: &mut dyn Write,
        patience: Option<Duration>,
    ) -> Result<()> {
        let opening = format!("{{\nset +axv -eu\necho; echo {BEGINNING}\ncd\n");
        let whole = Zeroizing::new([opening.as_bytes(), script, b"\n} </dev/null\n"].concat());
        self.exchange(&["sh", "-s"], Cursor::new(whole), output, patience)
    }

    pub(crate) fn ask(&self, script: impl AsRef<[u8]>, patience: Duration) -> Result<Vec<u8>> {
        let mut output = Bounded {
            bytes: Vec::new(),
            limit: 32 << 20,
        };
        self.run(script.as_ref(), &mut output, Some(patience))
            .map(|()| output.bytes)
    }

    /// For a `script` with no value in it, which reads `input`.
    pub(crate) fn feed(&self, script: &str, input: impl Read + Send + 'static) -> Result<()> {
        self.exchange(
            &[
                "sh",
                "-c",
                &format!("echo; echo {BEGINNING}; cd && {script}"),
            ],
            input,
            &mut io::sink(),
            None,
        )
    }

    fn exchange(
        &self,
        words: &[&str],
        input: impl Read + Send + 'static,
        output: &mut dyn Write,
        patience: Option<Duration>,
    ) -> Result<()> {
        let mut output = AfterBeginning {
            greeting: Some(Vec::new()),
            output,
        };
        process::run(
            self.command(words, Use::Script)?,
            input,
            &mut output,
            patience,
        )?;
        if output.greeting.is_none() {
            Ok(())
        } else {
            failed("the guest ran nothing; is it running?")
        }
    }
}

struct AfterBeginning<'o> {
    /// The end of what came so far, until the script begins.
    greeting: Option<Vec<u8>>,
    output: &'o mut dyn Write,
}

impl Write for AfterBeginning<'_> {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        let Some(mut greeting) = self.greeting.take() else {
            return self.output.write(piece);
        };
        greeting.extend(piece);
        let line = format!("\n{BEGINNING}\n");
        match greeting
            .windows(line.len())
            .position(|window| window == line.as_bytes())
        {
            Some(at) => self.output.write_all(&greeting[at + line.len()..])?,
            None => {
                self.greeting = Some(greeting.split_off(greeting.len().saturating_sub(line.len())))
            }
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
