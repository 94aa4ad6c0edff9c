//! The command line: the list of commands, their help, and the parser.
//!
//! A doc comment on a command, on an argument or on one of its choices is the text of `--help`,
//! here and in every module of [`crate::commands`]. Notes on those are plain comments.
//!
//! Security property: `secret` and `guest` never repeat a surplus word in an error, because it may
//! be a value that was typed in the wrong place.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use hushgate_agents::Agent;

use crate::commands::{
    allow, call, doctor, env, example, guest, keys, log, publish, recover, run, scan, seal, secret,
    shield, trust, unmask, wiring,
};

/// The advice for someone who has put a value on the command line.
pub const NO_VALUES: &str = "a value is never an argument, where other programs and your shell's \
                             history see it. Give the key alone, then type the value or pipe it in";

/// The length of the longest word that is taken for a mistyped option, and so is repeated.
const LONGEST_OPTION: usize = 19;

/// The text of `hushgate --help`, which groups the commands by what they are for.
const OVERVIEW: &str = "\
{about}

{usage-heading} {usage}

Set up:
  demo       Show what an agent sees without hushgate and with it
  init       Protect the coding agents on this machine
  doctor     Check that each agent is protected
  scan       Find secrets in what agents have kept of their sessions
  uninstall  Remove what init added

Use secrets:
  run        Run a command with .env loaded and its output masked
  call       Make one guarded HTTP request with a secret
  redact     Mask standard input to standard output
  keys       List the names that hushgate knows, never their values
  example    Bring .env.example in step with .env
  allow      Let a secret go to a host
  unmask     Say that one value is no secret
  trust      Accept this project's hushgate.toml and its links
  log        Show when secrets were used or masked

Hide secrets from an agent that is trying:
  shield     Run an agent in a sandbox, where it has stand-ins that work
  recover    Put back the values that left their files in a shield
  seal       Move the values of .env into the store, and leave stand-ins
  unseal     Put them back

Keep secrets:
  secret     Set, list, edit, import and export those in the encrypted store
  env        Print this directory's values as shell exports

VMs and remote hosts:
  guest      Add or create a machine, and deliver its secrets
  ui         Show a board of this machine and the guests
  publish    Send a guest's commits to drupal.org, with a token that stays here

For agents and git:
  hook            Answer one of an agent's hooks
  mcp             Serve the MCP tools on standard input and output
  git-credential  Give git the token of the working tree's scope

For your shell:
  completions  Print a completion script
  man          Write the manual pages

Options:
{options}

Examples:
  hushgate init
  hushgate run -- npm test
  docker compose logs | hushgate redact

Run `hushgate help COMMAND` for more.
";

/// Your coding agent uses your secrets. It never sees them.
#[derive(Parser)]
#[command(name = "hushgate", version, help_template = OVERVIEW, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// A command with its arguments.
#[derive(Subcommand)]
pub enum Command {
    /// Show what an agent sees without hushgate and with it, on made-up secrets
    Demo,
    /// Protect the coding agents on this machine
    #[command(after_help = "Examples:\n  \
            hushgate init\n  \
            hushgate init --project --yes\n  \
            sudo hushgate init --managed")]
    Init(wiring::Arguments),
    /// Check that each agent is protected, by sending a made-up secret through its hooks
    #[command(alias = "status")]
    Doctor(doctor::Arguments),
    /// Find your secrets in what agents have kept of their sessions
    #[command(after_help = "Examples:\n  \
            hushgate scan\n  \
            hushgate scan --scrub")]
    Scan(scan::Arguments),
    /// Let a secret go to a host, and to no others than its hosts
    #[command(after_help = "Examples:\n  \
            hushgate allow STRIPE_KEY api.stripe.com\n  \
            hushgate allow CI_TOKEN '*.example.com'\n  \
            hushgate allow --remove CI_TOKEN '*.example.com'")]
    Allow(allow::Arguments),
    /// Say that one value is no secret. Any other value under that name still is
    #[command(after_help = "Examples:\n  \
            hushgate unmask WIDGET_CODE\n  \
            hushgate unmask DATABASE_URL --file .env.test\n  \
            hushgate unmask --undo WIDGET_CODE")]
    Unmask(unmask::Arguments),
    /// Remove what init added
    Uninstall(wiring::Arguments),
    /// Run a command with .env loaded and its output masked
    #[command(after_help = "Examples:\n  \
            hushgate run -- npm test\n  \
            hushgate run --only API_KEY -- sh -c \
            'curl -H \"Authorization: Bearer $API_KEY\" URL'")]
    Run(run::Arguments),
    /// Mask standard input to standard output
    #[command(after_help = "Example:\n  \
            docker compose logs | hushgate redact")]
    Redact,
    /// List the names that hushgate knows, never their values
    #[command(after_help = "Examples:\n  \
            hushgate keys\n  \
            hushgate keys API_KEY DATABASE_URL")]
    Keys(keys::Arguments),
    /// Accept this project's hushgate.toml, and its links that lead out of it, as they are now
    Trust(trust::Arguments),
    /// Make one guarded HTTP request with a secret, and mask the response
    #[command(after_help = "Examples:\n  \
            hushgate call --bearer GITHUB_TOKEN https://api.github.com/user\n  \
            hushgate call -H 'X-Api-Key: {{API_KEY}}' -d 'name=a' \
            https://api.example.com/items")]
    Call(call::Arguments),
    /// Bring .env.example in step with .env, without its values
    #[command(after_help = "Examples:\n  \
            hushgate example\n  \
            hushgate example --check")]
    Example(example::Arguments),
    /// Show when secrets were used or masked
    Log(log::Arguments),
    /// Run an agent in a sandbox, where it has stand-ins that work at their own hosts
    #[command(after_help = "Examples:\n  \
            hushgate shield -- claude\n  \
            hushgate shield --pass JWT_SECRET -- codex\n  \
            hushgate shield --only-hosts api.anthropic.com,api.stripe.com -- claude")]
    Shield(shield::Arguments),
    /// List the values that left their files in a shield, and put them back
    #[command(after_help = "Examples:\n  \
            hushgate recover\n  \
            hushgate recover --to api/.env\n  \
            hushgate recover --forget OLD_KEY")]
    Recover(recover::Arguments),
    /// Move the values of env files, or of named sources, into the store, and leave stand-ins
    Seal(seal::Arguments),
    /// Put sealed values back into their files
    Unseal(seal::UnsealArguments),
    // The shield runs these three itself, for its sandbox.
    #[cfg(target_os = "linux")]
    #[command(hide = true, name = hushgate_shield::sandbox::ECHO)]
    ShieldEcho,
    #[cfg(target_os = "linux")]
    #[command(hide = true, name = hushgate_shield::sandbox::MOUNT)]
    ShieldMount {
        channel: i32,
        projects: Vec<PathBuf>,
        #[arg(last = true)]
        next: Vec<OsString>,
    },
    #[command(hide = true, name = hushgate_shield::sandbox::INSIDE)]
    ShieldInside { channel: i32 },
    // git runs this inside the shield, in place of ssh and of its signing programs.
    #[command(hide = true, name = hushgate_shield::relay::COMMAND)]
    ShieldRelay {
        program: String,
        socket: PathBuf,
        #[arg(last = true)]
        arguments: Vec<OsString>,
    },
    /// Keep secrets in the encrypted store
    #[command(
        subcommand,
        after_help = "Examples:\n  \
            hushgate secret set OPENAI_API_KEY\n  \
            hushgate secret set GH_TOKEN --scope ~/work\n  \
            hushgate secret import .env --scope ."
    )]
    Secret(secret::Command),
    /// Add or create a VM or a remote host, and deliver its secrets
    #[command(
        subcommand,
        after_help = "Examples:\n  \
            hushgate guest add box --ssh dev@box.example.com\n  \
            hushgate guest create vm --repo https://github.com/acme/app --clone-token\n  \
            hushgate secret set API_KEY --guest vm"
    )]
    Guest(guest::Command),
    /// Show a board of this machine and the guests
    Ui,
    /// Send a guest's commits to their drupal.org issue fork, with a token that stays on this
    /// machine
    #[command(after_help = "Example:\n  \
            hushgate publish vm git.drupalcode.org/project/token 3412345")]
    Publish(publish::Arguments),
    /// Print this directory's values, from the store and .env, as shell exports
    #[command(after_help = "Examples:\n  \
            eval \"$(hushgate env)\"    # also as the one line of direnv's .envrc\n  \
            hushgate env --shell fish | source")]
    Env(env::Arguments),
    /// Give git the token of the working tree's scope. Storing a token sets this up
    GitCredential {
        /// get, store or erase
        operation: String,
    },
    /// Print a completion script
    #[command(after_help = "Example:\n  \
            source <(hushgate completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages
    #[command(after_help = "Example:\n  \
            hushgate man ~/.local/share/man/man1")]
    Man { folder: PathBuf },
    /// Serve the MCP tools on standard input and output
    Mcp,
    /// Answer one of an agent's hooks: JSON on standard input and standard output
    Hook {
        #[arg(value_parser = agent_parser())]
        agent: &'static dyn Agent,
        /// The event, for a payload that does not name it
        event: Option<OsString>,
    },
}

impl Command {
    /// Returns whether the command may run inside the shield.
    ///
    /// Those that check or change the user's set-up may not, since they would see only a copy.
    pub fn works_in_the_shield(&self) -> bool {
        !matches!(
            self,
            Self::Init(_)
                | Self::Uninstall(_)
                | Self::Doctor(_)
                | Self::Scan(_)
                | Self::Allow(_)
                | Self::Unmask(_)
                | Self::Trust(_)
                | Self::Shield(_)
                | Self::Recover(_)
                | Self::Seal(_)
                | Self::Unseal(_)
                | Self::Secret(_)
                | Self::Guest(_)
                | Self::Ui
                | Self::Publish(_)
        )
    }

    /// Returns whether the command tries to unlock the store first, and goes on if it cannot.
    pub fn tries_to_unlock(&self) -> bool {
        matches!(
            self,
            Self::Run(_)
                | Self::Call(_)
                | Self::Keys(_)
                | Self::Unmask(_)
                | Self::Scan(_)
                | Self::Shield(_)
                | Self::Recover(_)
        )
    }
}

/// A command line that has been parsed.
pub struct Invocation {
    /// The command's name, as the help lists it.
    pub name: String,
    /// The command with its arguments.
    pub command: Command,
}

/// Parses the command line. Prints the help, the version or a mistake, and then exits.
pub fn parse(arguments: &[OsString]) -> Invocation {
    match try_parse(arguments) {
        Ok(invocation) => invocation,
        Err(error) => error.exit(),
    }
}

/// Parses the command line, or returns an error that is safe to print.
fn try_parse(arguments: &[OsString]) -> Result<Invocation, clap::Error> {
    let mut matches = match Cli::command().try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(error) if may_quote_a_value(arguments, &error) => {
            let message = format!("an argument too many. Note that {NO_VALUES}\n");
            return Err(clap::Error::raw(error.kind(), message));
        }
        Err(error) => return Err(error),
    };

    let name = matches.subcommand_name().unwrap_or_default().to_owned();
    let Cli { command } = Cli::from_arg_matches_mut(&mut matches)
        .map_err(|error| error.format(&mut Cli::command()))?;
    Ok(Invocation { name, command })
}

/// Returns whether `error` would repeat a word that may be a secret in the wrong place.
fn may_quote_a_value(arguments: &[OsString], error: &clap::Error) -> bool {
    let takes_secrets = arguments
        .get(1)
        .is_some_and(|name| name == "secret" || name == "guest");
    let is_surplus = matches!(
        error.kind(),
        ErrorKind::UnknownArgument | ErrorKind::TooManyValues
    );
    if !takes_secrets || !is_surplus {
        return false;
    }

    let quoted = error
        .get(ContextKind::InvalidValue)
        .or(error.get(ContextKind::InvalidArg));
    match quoted {
        Some(word) => !looks_like_an_option(&word.to_string()),
        None => true,
    }
}

/// Returns whether `word` is short, and has only dashes and small letters.
fn looks_like_an_option(word: &str) -> bool {
    word.len() <= LONGEST_OPTION
        && word
            .bytes()
            .all(|byte| byte == b'-' || byte.is_ascii_lowercase())
}

/// Returns the parser for an argument that names an agent.
pub fn agent_parser() -> impl TypedValueParser<Value = &'static dyn Agent> {
    PossibleValuesParser::new(hushgate_agents::agents().map(Agent::name))
        .try_map(|name| hushgate_agents::agent(&name).ok_or("unknown agent"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(words: &[&str]) -> Result<Invocation, clap::Error> {
        let mut line = vec![OsString::from("hushgate")];
        line.extend(words.iter().map(OsString::from));
        try_parse(&line)
    }

    fn command(words: &[&str]) -> Command {
        parsed(words).unwrap().command
    }

    fn mistake(words: &[&str]) -> String {
        parsed(words).err().unwrap().to_string()
    }

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn the_overview_lists_every_command() {
        for command in Cli::command().get_subcommands() {
            let name = command.get_name();
            if !command.is_hide_set() {
                assert!(OVERVIEW.contains(&format!("\n  {name} ")), "{name}");
            }
        }
    }

    #[test]
    fn the_name_is_the_commands_own_without_its_arguments() {
        assert_eq!(parsed(&["status", "--json"]).unwrap().name, "doctor");
        assert_eq!(parsed(&["secret", "set", "KEY"]).unwrap().name, "secret");
    }

    #[test]
    fn a_surplus_word_that_may_be_a_value_is_not_repeated() {
        let value = "Xy7".repeat(6);
        let attached = format!("--clone-token={value}");
        let lines: [&[&str]; 3] = [
            &["secret", "rm", "KEY", &value],
            &["guest", "reset", "box", "--clone-token", &value],
            &["guest", "reset", "box", &attached],
        ];
        for words in lines {
            let message = mistake(words);

            assert!(message.contains(NO_VALUES), "{message}");
            assert!(!message.contains(&value), "{message}");
        }
    }

    #[test]
    fn a_mistyped_option_is_named() {
        assert!(mistake(&["secret", "list", "--jsno"]).contains("'--jsno'"));
    }

    #[test]
    fn a_long_word_is_no_option() {
        assert!(looks_like_an_option(&"a".repeat(19)));
        assert!(!looks_like_an_option(&"a".repeat(20)));
        assert!(!looks_like_an_option("--a1"));
    }

    #[test]
    fn options_that_would_undo_each_other_are_refused() {
        assert!(parsed(&["run", "--broker", "--no-mask", "env"]).is_err());
        assert!(parsed(&["run", "--pass", "KEY", "env"]).is_err());
        assert!(parsed(&["recover", "--all"]).is_err());
        assert!(parsed(&["recover", "--forget", "--all", "KEY"]).is_err());
        assert!(parsed(&["init", "--managed", "--project"]).is_err());
    }

    #[test]
    fn the_shield_refuses_what_changes_the_set_up() {
        assert!(!command(&["allow", "KEY", "example.com"]).works_in_the_shield());
        assert!(!command(&["trust"]).works_in_the_shield());
        assert!(!command(&["unseal"]).works_in_the_shield());
        assert!(!command(&["secret", "export"]).works_in_the_shield());
        assert!(command(&["run", "env"]).works_in_the_shield());
        assert!(command(&["keys"]).works_in_the_shield());
    }

    #[test]
    fn a_filter_or_a_server_never_asks_for_the_passphrase() {
        assert!(command(&["run", "env"]).tries_to_unlock());
        assert!(!command(&["redact"]).tries_to_unlock());
        assert!(!command(&["mcp"]).tries_to_unlock());
    }
}
