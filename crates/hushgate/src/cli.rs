//! The command line.

use std::ffi::OsString;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::{ContextKind, ErrorKind};
use clap::{Parser, Subcommand};
use hushgate_agents::Agent;

use crate::commands::*;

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
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what an agent sees without hushgate and with it, on made-up secrets
    Demo,
    /// Protect the coding agents on this machine
    #[command(
        after_help = "Examples:\n  hushgate init\n  hushgate init --project --yes\n  sudo hushgate init --managed"
    )]
    Init(wiring::Arguments),
    /// Check that each agent is protected, by sending a made-up secret through its hooks
    #[command(alias = "status")]
    Doctor(doctor::Arguments),
    /// Find your secrets in what agents have kept of their sessions
    #[command(after_help = "Examples:\n  hushgate scan\n  hushgate scan --scrub")]
    Scan(scan::Arguments),
    /// Let a secret go to a host, and to no others than its hosts
    #[command(
        after_help = "Examples:\n  hushgate allow STRIPE_KEY api.stripe.com\n  hushgate allow CI_TOKEN '*.example.com'\n  \
                      hushgate allow --remove CI_TOKEN '*.example.com'"
    )]
    Allow(allow::Arguments),
    /// Remove what init added
    Uninstall(wiring::Arguments),
    /// Run a command with .env loaded and its output masked
    #[command(after_help = "Examples:\n  hushgate run -- npm test\n  \
                            hushgate run --only API_KEY -- sh -c 'curl -H \"Authorization: Bearer $API_KEY\" URL'")]
    Run(run::Arguments),
    /// Mask standard input to standard output
    #[command(after_help = "Example:\n  docker compose logs | hushgate redact")]
    Redact,
    /// List the names that hushgate knows, never their values
    #[command(after_help = "Examples:\n  hushgate keys\n  hushgate keys API_KEY DATABASE_URL")]
    Keys(keys::Arguments),
    /// Accept this project's hushgate.toml, and its links that lead out of it, as they are now
    Trust(trust::Arguments),
    /// Make one guarded HTTP request with a secret, and mask the response
    #[command(
        after_help = "Examples:\n  hushgate call --bearer GITHUB_TOKEN https://api.github.com/user\n  \
                            hushgate call -H 'X-Api-Key: {{API_KEY}}' -d 'name=a' https://api.example.com/items"
    )]
    Call(call::Arguments),
    /// Bring .env.example in step with .env, without its values
    #[command(after_help = "Examples:\n  hushgate example\n  hushgate example --check")]
    Example(example::Arguments),
    /// Show when secrets were used or masked
    Log(log::Arguments),
    /// Run an agent in a sandbox, where it has stand-ins that work at their own hosts
    #[command(
        after_help = "Examples:\n  hushgate shield -- claude\n  hushgate shield --pass JWT_SECRET -- codex\n  \
                            hushgate shield --only-hosts api.anthropic.com,api.stripe.com -- claude"
    )]
    Shield(shield::Arguments),
    /// List the values that left their files in a shield, and put them back
    #[command(
        after_help = "Examples:\n  hushgate recover\n  hushgate recover --to api/.env\n  \
                            hushgate recover --forget OLD_KEY"
    )]
    Recover(recover::Arguments),
    /// Move the values of the project's env files into the store, and leave stand-ins
    Seal(seal::Arguments),
    /// Put sealed values back into their files
    Unseal(seal::Arguments),
    #[cfg(target_os = "linux")]
    #[command(hide = true, name = hushgate_shield::sandbox::MOUNT)]
    ShieldMount {
        channel: i32,
        projects: Vec<std::path::PathBuf>,
        #[arg(last = true)]
        next: Vec<OsString>,
    },
    #[command(hide = true, name = hushgate_shield::sandbox::INSIDE)]
    ShieldInside { channel: i32 },
    /// Keep secrets in the encrypted store
    #[command(
        subcommand,
        after_help = "Examples:\n  hushgate secret set OPENAI_API_KEY\n  \
                            hushgate secret set GH_TOKEN --scope ~/work\n  hushgate secret import .env --scope ."
    )]
    Secret(secret::Command),
    /// Add or create a VM or a remote host, and deliver its secrets
    #[command(
        subcommand,
        after_help = "Examples:\n  hushgate guest add box --ssh dev@box.example.com\n  \
                      hushgate guest create vm --repo https://github.com/acme/app --clone-token\n  \
                      hushgate secret set API_KEY --guest vm"
    )]
    Guest(guest::Command),
    /// Show a board of this machine and the guests
    Ui,
    /// Send a guest's commits to their drupal.org issue fork, with a token that stays on this machine
    #[command(
        after_help = "Example:\n  hushgate publish vm git.drupalcode.org/project/token 3412345"
    )]
    Publish(publish::Arguments),
    /// Print this directory's values, from the store and .env, as shell exports
    #[command(
        after_help = "Examples:\n  eval \"$(hushgate env)\"    # also as the one line of direnv's .envrc\n  \
                            hushgate env --shell fish | source"
    )]
    Env(env::Arguments),
    /// Give git the token of the working tree's scope. Storing a token sets this up
    GitCredential {
        /// get, store or erase
        operation: String,
    },
    /// Print a completion script
    #[command(after_help = "Example:\n  source <(hushgate completions bash)")]
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages
    #[command(after_help = "Example:\n  hushgate man ~/.local/share/man/man1")]
    Man { folder: std::path::PathBuf },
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
    pub fn works_in_the_shield(&self) -> bool {
        use Command::*;
        !matches!(
            self,
            Init(_)
                | Uninstall(_)
                | Doctor(_)
                | Scan(_)
                | Allow(_)
                | Trust(_)
                | Shield(_)
                | Recover(_)
                | Seal(_)
                | Unseal(_)
                | Secret(_)
                | Guest(_)
                | Ui
                | Publish(_)
        )
    }
}

pub const NO_VALUES: &str = "a value is never an argument, where other programs and your shell's history see it. Give \
                             the key alone, then type the value or pipe it in";

/// Exits on a wrong call, without repeating a word that may be a secret in the wrong place.
pub fn parse(arguments: &[OsString]) -> Command {
    let is_option = |word: String| {
        word.len() < 20
            && word
                .bytes()
                .all(|byte| byte == b'-' || byte.is_ascii_lowercase())
    };
    match Cli::try_parse_from(arguments) {
        Ok(cli) => cli.command,
        Err(error)
            if arguments
                .get(1)
                .is_some_and(|name| name == "secret" || name == "guest")
                && matches!(
                    error.kind(),
                    ErrorKind::UnknownArgument | ErrorKind::TooManyValues
                )
                && !error
                    .get(ContextKind::InvalidValue)
                    .or(error.get(ContextKind::InvalidArg))
                    .is_some_and(|word| is_option(word.to_string())) =>
        {
            clap::Error::raw(
                error.kind(),
                format!("an argument too many. Note that {NO_VALUES}\n"),
            )
            .exit()
        }
        Err(error) => error.exit(),
    }
}

pub fn agent_parser() -> impl TypedValueParser<Value = &'static dyn Agent> {
    PossibleValuesParser::new(hushgate_agents::agents().map(Agent::name))
        .try_map(|name| hushgate_agents::agent(&name).ok_or("unknown agent"))
}

#[test]
fn the_overview_lists_every_command() {
    for command in <Cli as clap::CommandFactory>::command()
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
    {
        assert!(
            OVERVIEW.contains(&format!("\n  {} ", command.get_name())),
            "{}",
            command.get_name()
        );
    }
}
