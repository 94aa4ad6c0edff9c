use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use hushgate_agents::kit::Kit;
use hushgate_agents::{AGENTS, Agent};
use hushgate_core::HostRule;
use hushgate_exec::sandbox::{self, Plan, Start, home, setting};
use hushgate_net::broker::Broker;
use hushgate_sources::disguise::{Disguise, Passes};
use hushgate_sources::{Context, Injection, Inventory, WarningKind, notices, sources_below};
use hushgate_store::disk;

use crate::console::{tell, warn, wrong_call};

const BUNDLE: &str = "/run/hushgate/ca.pem";
#[derive(clap::Args)]
pub struct Arguments {
    /// Hand over this key's real value; may be repeated
    #[arg(long = "pass", value_name = "KEY", value_delimiter = ',')]
    passed: Vec<String>,
    /// Reach no hosts but these, and nothing on this machine. Include the model's
    #[arg(long, value_name = "HOST,…", value_delimiter = ',')]
    only_hosts: Option<Vec<HostRule>>,
    /// Also show this, read-only and as it is; may be repeated
    #[arg(long = "read", value_name = "PATH")]
    readable: Vec<PathBuf>,
    /// Treat this folder like the project too; may be repeated
    #[arg(long = "write", value_name = "DIR")]
    writable: Vec<PathBuf>,
    /// Whose settings and login the command gets, if its name does not tell
    #[arg(long, value_parser = crate::cli::agent_parser())]
    agent: Option<&'static dyn Agent>,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn shield(arguments: Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let home = context.home().filter(|home| home.is_absolute()).context("HOME is not set")?.to_owned();
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    warn(&inventory, |warning| matches!(warning.kind, WarningKind::Unavailable | WarningKind::Untrusted));
    let program = Path::new(&arguments.command[0]);
    let is_named = |agent: &&dyn Agent| {
        program.file_stem().is_some_and(|name| name.to_string_lossy().trim_end_matches("-agent") == agent.name())
    };
    let kit =
        arguments.agent.or(AGENTS.into_iter().find(is_named)).map(|agent| Kit::of(agent, &context)).unwrap_or_default();
    let mut environment = setting::environment(&inventory, &home);
    Broker::clear_proxies(&mut environment);
    let mut disguise = Disguise::new(inventory, Passes { named: arguments.passed.clone(), login: kit.login_keys })?;
    let projects = setting::projects(&context, disguise.root(), &arguments.writable).map_err(|unfit| match unfit {
        setting::Unfit::NoFolder(_) => wrong_call(unfit),
        _ => unfit.into(),
    })?;

    let own_home = disguise.folder().join("home");
    disk::private_folder(&own_home)?;
    let mut files = setting::read_sources(&context, &mut disguise, &projects, kit.settings);
    disguise.begin(&mut environment, &mut files)?;
    report(&disguise, &arguments.passed)?;
    let is_outdated = |path: &Path| {
        let modified = |path: &Path| path.symlink_metadata().and_then(|found| found.modified()).ok();
        // Claude Code keeps its answers to questions in this one.
        !path.ends_with(".claude.json")
            || modified(path) > path.strip_prefix(&home).ok().and_then(|rest| modified(&own_home.join(rest)))
    };
    files.retain(|(path, _)| !projects.iter().any(|root| path.starts_with(root)) && is_outdated(path));

    let disguise = disguise.share();
    let broker = Broker::start(&disguise, arguments.only_hosts.clone())?;
    broker.direct(&mut environment, BUNDLE.as_ref());
    environment.insert(Context::SHIELD.into(), "1".into());
    files.push((BUNDLE.into(), broker.bundle.clone()));
    let mut read_only = home::programs(&context, program, &projects[0]);
    let beside_programs =
        read_only.iter().filter(|folder| folder.starts_with(&home)).flat_map(|folder| sources_below(folder, 1));
    let hidden = beside_programs
        .filter(|path| !path.is_symlink() && !projects.iter().any(|root| path.starts_with(root)))
        .collect();
    for path in &arguments.readable {
        read_only.push(path.canonicalize().map_err(|error| wrong_call(format!("{}: {error}", path.display())))?);
    }
    let extensions: Vec<_> = kit.extensions.into_iter().filter(|path| path.is_dir()).collect();
    read_only.extend(extensions.clone());
    let plan = Plan {
        layered: extensions.into_iter().chain(home::caches(&context)).collect(),
        writable_files: kit.login_files.into_iter().filter(|path| path.is_file()).collect(),
        start: Start {
            directory: context.directory,
            command: arguments.command,
            files,
            confined_port: arguments.only_hosts.map(|_| broker.port),
        },
        projects,
        home,
        own_home,
        read_only,
        hidden,
        environment,
    };
    let ended = sandbox::run(plan, &disguise, |listener| broker.serve(listener))?;
    ended.refusals.iter().for_each(|refusal| tell(format_args!("hushgate: refused to change {refusal}")));
    hushgate_exec::exit_like(ended.status)
}

/// Says what the broker cannot send anywhere, and what passes.
pub fn report(disguise: &Disguise, named: &[String]) -> anyhow::Result<()> {
    if !named.iter().all(|key| disguise.passed.contains_key(key)) {
        return Err(wrong_call("--pass takes the name of a secret here, as `hushgate keys` lists them"));
    }
    let names = |has_hosts: bool| {
        let keys = disguise.pairs().filter(|pair| pair.hosts.is_empty() != has_hosts).flat_map(|pair| &pair.keys);
        Vec::from_iter(
            keys.filter(|key| !key.is_empty()).map(|key| key.escape_debug().to_string()).collect::<BTreeSet<_>>(),
        )
    };
    let (brokered, stuck) = (names(true), names(false));
    if !brokered.is_empty() {
        tell(format_args!("hushgate: stand-ins that work at their hosts: {}", brokered.join(", ")));
    }
    disguise.passed.iter().for_each(|(key, why)| {
        tell(format_args!("hushgate: {} keeps its real value, because {why}", key.escape_debug()))
    });
    if !stuck.is_empty() {
        let line = format!("hushgate: stand-ins that work nowhere: {}", stuck.join(", "));
        tell(&line);
        if notices::is_first(disguise.context(), &format!("{} {line}", disguise.root().display())) {
            tell("  For a key that is sent over HTTPS:  hushgate allow KEY HOST");
            tell("  For a password or a signing key:    add --pass KEY");
        }
    }
    Ok(())
}
