mod home;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use hushgate_agents::kit::Kit;
use hushgate_agents::{AGENTS, Agent};
use hushgate_core::HostRule;
use hushgate_exec::sandbox::{self, Plan, Start};
use hushgate_net::broker::Broker;
use hushgate_sources::disguise::{Disguise, Environment, Passes};
use hushgate_sources::files::{self, Content};
use hushgate_sources::{Context, Injection, Inventory, Source, WarningKind, sources_below};
use hushgate_store::{Whereabouts, disk, forge};

use crate::console::{tell, warn, wrong_call};

/// Deeper sources are hidden all the same, once they are used.
const FOLDERS_AT_START: usize = 300;
const BUNDLE: &str = "/run/hushgate/ca.pem";
/// They lead to what is out of reach.
const DROPPED: &str = "SSH_AUTH_SOCK SSH_AGENT_PID DBUS_SESSION_BUS_ADDRESS DISPLAY XAUTHORITY WAYLAND_DISPLAY XDG_RUNTIME_DIR TMUX TMPDIR";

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
    let mut environment = environment(&inventory, &home);
    let mut disguise = Disguise::new(inventory, Passes { named: arguments.passed.clone(), login: kit.login_keys })?;
    let projects = projects(&context, disguise.root(), &arguments.writable)?;

    let own_home = disguise.folder().join("home");
    disk::private_folder(&own_home)?;
    let mut files = read_sources(&context, &mut disguise, &projects, kit.settings)?;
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

/// The project, the repository that it is a worktree of, and the `others`. None is inside another.
fn projects(context: &Context, root: &Path, others: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let link = std::fs::read_to_string(root.join(".git")).unwrap_or_default();
    let own = link
        .strip_prefix("gitdir: ")
        .map(|folder| root.join(folder.trim()))
        .filter(|folder| folder.join("HEAD").exists());
    let repository = own.as_ref().and_then(|own| own.ancestors().find(|folder| folder.ends_with(".git")));
    let mut projects: Vec<PathBuf> = Vec::new();
    for folder in [root].into_iter().chain(repository).chain(others.iter().map(PathBuf::as_path)) {
        let real = folder
            .canonicalize()
            .ok()
            .filter(|real| real.is_dir())
            .ok_or_else(|| wrong_call(format!("{} is no folder", folder.display())))?;
        ensure!(
            !home::is_too_wide(context, &real),
            "{} holds your home folder or hushgate's own; run the shield in a project's folder",
            real.display()
        );
        projects.retain(|known| !known.starts_with(&real));
        projects.extend((!projects.iter().any(|known| real.starts_with(known))).then_some(real));
    }
    Ok(projects)
}

/// The user's, with the stored secrets that apply here. It has real values still.
fn environment(inventory: &Inventory, home: &Path) -> Environment {
    let context = inventory.context();
    let mut environment = context.environment.clone();
    environment.retain(|name, _| {
        !DROPPED.split(' ').any(|dropped| name == dropped)
            && !name.to_string_lossy().to_ascii_lowercase().ends_with("_proxy")
    });
    // On macOS the files are sealed, so a value that passes can come only this way.
    for key in inventory
        .injected_keys()
        .into_iter()
        .filter(|key| cfg!(target_os = "macos") || matches!(key.source, Source::Store(..)))
    {
        environment.entry(key.name.clone().into()).or_insert_with(|| OsString::from_vec(key.value.expose().to_vec()));
    }
    let contents =
        context.store().and_then(|store| store.open().ok()?).map(|opened| opened.contents).unwrap_or_default();
    let logins = contents
        .in_scope(&Whereabouts::new(&context.directory, home))
        .into_iter()
        .filter_map(|(slot, entry)| Some((&slot.key, forge::login(slot, entry)?)));
    let mut count: usize =
        context.variable("GIT_CONFIG_COUNT").and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0);
    for (key, login) in logins {
        for helper in [
            String::new(),
            format!("!f() {{ printf 'username={}\\n'; printf %s= password; printenv {key}; }}; f", login.user),
        ] {
            environment.insert(
                format!("GIT_CONFIG_KEY_{count}").into(),
                format!("credential.https://{}.helper", login.host).into(),
            );
            environment.insert(format!("GIT_CONFIG_VALUE_{count}").into(), helper.into());
            count += 1;
            environment.insert("GIT_CONFIG_COUNT".into(), count.to_string().into());
        }
    }
    environment
}

fn read_sources(
    context: &Context,
    disguise: &mut Disguise,
    projects: &[PathBuf],
    settings: Vec<PathBuf>,
) -> anyhow::Result<Vec<(PathBuf, Vec<u8>)>> {
    let is_inside = |path: &Path| projects.iter().any(|root| path.starts_with(root));
    let mut own: Vec<_> = projects.iter().flat_map(|root| sources_below(root, FOLDERS_AT_START)).collect();
    own.extend(
        sources_below(&context.directory, 1)
            .into_iter()
            .chain(disguise.listed().filter(|path| is_inside(path)).cloned()),
    );
    let mut paths: BTreeSet<_> = home::settings(context).into_iter().chain(settings).collect();
    for path in own {
        let Ok(real) = path.canonicalize() else { continue };
        // A cloned repository's link must not bring in just any file.
        if is_inside(&real) || hushgate_sources::is_env_file(&real) {
            disguise.follow(&path, real.clone());
            paths.insert(real);
        }
    }
    let read = |path: PathBuf| match files::read(&path) {
        Ok(Content::Bytes(bytes)) => Some((path, bytes.to_vec())),
        _ => None,
    };
    Ok(paths.into_iter().filter_map(read).collect())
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
        tell(format_args!(
            "hushgate: stand-ins that work nowhere: {}\n  For a key that is sent over HTTPS:  hushgate allow KEY HOST\n  \
             For a password or a signing key:    add --pass KEY",
            stuck.join(", ")
        ));
    }
    Ok(())
}
