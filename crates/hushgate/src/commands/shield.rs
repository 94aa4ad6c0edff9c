use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context as _;
use hushgate_agents::Agent;
use hushgate_agents::kit::Kit;
use hushgate_core::HostRule;
use hushgate_core::quote::printable;
use hushgate_inventory::{
    Context, Injection, Inventory, WarningKind, files, notices, sources_below,
};
use hushgate_platform::disk;
use hushgate_shield::broker::Broker;
use hushgate_shield::sandbox::{self, Outcome, Plan, Start, home, inputs};
use hushgate_shield::stand_ins::{Exemptions, StandIns};

use super::recover;
use crate::console::{tell, warn, wrong_call};

const BUNDLE: &str = "/run/hushgate/ca.pem";
const CANNOT_KEEP: &str = "the values here cannot be kept safe, so nothing was run";

#[derive(clap::Args)]
pub struct Arguments {
    /// Hand over this key's real value; may be repeated
    #[arg(long = "pass", value_name = "KEY", value_delimiter = ',')]
    passed: Vec<String>,
    /// Reach no hosts but these, and nothing on this machine. Include the model's
    #[arg(long, value_name = "HOST,…", value_delimiter = ',')]
    only_hosts: Option<Vec<HostRule>>,
    /// Also show this, read-only. In a folder, secrets are hidden as in the project; may be repeated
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
    let home = context
        .home()
        .filter(|home| home.is_absolute())
        .context("HOME is not set")?
        .to_owned();
    let projects = inputs::projects(&context, &context.project_root(), &arguments.writable)
        .map_err(|unfit| match unfit {
            inputs::Unfit::NoFolder(_) => wrong_call(unfit),
            _ => unfit.into(),
        })?;
    let inventory = with_values_returned(&context, &projects)?;
    warn(&inventory, |warning| {
        matches!(
            warning.kind,
            WarningKind::Unavailable | WarningKind::Untrusted
        )
    });
    let program = Path::new(&arguments.command[0]);
    let is_named = |agent: &&dyn Agent| {
        program
            .file_stem()
            .is_some_and(|name| name.to_string_lossy().trim_end_matches("-agent") == agent.name())
    };
    let kit = arguments
        .agent
        .or(hushgate_agents::agents().find(is_named))
        .map(|agent| Kit::of(agent, &context))
        .unwrap_or_default();
    let mut environment = inputs::environment(&inventory, &home);
    Broker::clear_proxies(&mut environment);
    let mut disguise = StandIns::new(
        inventory,
        Exemptions {
            named: arguments.passed.clone(),
            login: kit.login_keys,
        },
    )?;
    disguise.keep_below(&projects).context(CANNOT_KEEP)?;
    disguise.find_repositories(&[&projects[..], std::slice::from_ref(&context.directory)].concat());
    for link in inputs::untrusted_links(&disguise, &projects) {
        let name = printable(&context.shorten(&link));
        tell(format_args!(
            "hushgate: {name} leads out of the project, and is left out until you run `hushgate trust`"
        ));
    }

    let own_home = disguise.folder().join("home");
    disk::private_folder(&own_home)?;
    let mut files = inputs::read_sources(&context, &mut disguise, &projects, kit.settings);
    disguise
        .begin(&mut environment, &mut files)
        .context("nothing was run")?;
    report(&disguise, &arguments.passed)?;
    let is_outdated = |path: &Path| {
        let modified = |path: &Path| {
            path.symlink_metadata()
                .and_then(|found| found.modified())
                .ok()
        };
        // Claude Code keeps its answers to questions in this one.
        !path.ends_with(".claude.json")
            || modified(path)
                > path
                    .strip_prefix(&home)
                    .ok()
                    .and_then(|rest| modified(&own_home.join(rest)))
    };
    files.retain(|(path, _)| {
        !projects.iter().any(|root| path.starts_with(root)) && is_outdated(path)
    });

    let absent_before = disguise.absent_keys();
    let disguise = disguise.share();
    let broker = Broker::start(&disguise, arguments.only_hosts.clone())?;
    broker.direct(&mut environment, BUNDLE.as_ref());
    environment.insert(Context::SHIELD.into(), "1".into());
    files.push((BUNDLE.into(), broker.bundle.clone()));
    let mut read_only = home::programs(&context, program, &projects[0]);
    for path in &arguments.readable {
        let real = path
            .canonicalize()
            .map_err(|error| wrong_call(format!("{}: {error}", path.display())))?;
        read_only.extend(sockets_in(&real));
        read_only.push(real);
    }
    let extensions: Vec<_> = kit
        .extensions
        .into_iter()
        .filter(|path| path.is_dir())
        .collect();
    read_only.extend(extensions.clone());
    let hidden = if cfg!(target_os = "linux") {
        Vec::new()
    } else {
        sources_in(&read_only, &home, &projects)
    };
    let plan = Plan {
        layered: extensions
            .into_iter()
            .chain(home::caches(&context))
            .collect(),
        writable_files: kit
            .login_files
            .into_iter()
            .filter(|path| path.is_file())
            .collect(),
        start: Start {
            directory: context.directory.clone(),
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
    let agent_files = hushgate_agents::project_files();
    let outcome = sandbox::run_protecting(plan, &agent_files, &disguise, |listener| {
        broker.serve(listener)
    })?;
    report_end(&mut disguise.lock(), &outcome, &absent_before);
    hushgate_exec::exit_like(outcome.ended.status)
}

/// Gives the stand-ins that are back in their places their values, and then finds the secrets.
fn with_values_returned(context: &Context, projects: &[PathBuf]) -> anyhow::Result<Inventory> {
    let inventory = Inventory::load(context.clone(), Injection::None)?;
    let mut disguise = StandIns::new(inventory.clone(), Exemptions::default())?;
    disguise.keep_below(projects).context(CANNOT_KEEP)?;
    let mut changed = disguise.clear_litter();
    for file in disguise.return_values(Path::new("/")) {
        tell(format_args!(
            "hushgate: {} had stand-ins, and has its values again",
            printable(&context.shorten(&file))
        ));
        changed.push(file);
    }
    if changed.is_empty() {
        Ok(inventory)
    } else {
        Ok(Inventory::load(context.clone(), Injection::None)?)
    }
}

/// Returns the sockets in `folder`, which must each be shown by itself in order to work.
fn sockets_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let sockets = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()));
    sockets.map(|entry| entry.path()).collect()
}

/// Returns the sources in the `folders` of `home`, for a sandbox that can only refuse files by name.
fn sources_in(folders: &[PathBuf], home: &Path, projects: &[PathBuf]) -> Vec<PathBuf> {
    const MOST_FOLDERS: usize = 2000;
    let personal = folders.iter().filter(|folder| folder.starts_with(home));
    let sources = personal.flat_map(|folder| sources_below(folder, MOST_FOLDERS));
    let is_elsewhere =
        |path: &PathBuf| !path.is_symlink() && !projects.iter().any(|root| path.starts_with(root));
    // A toolchain's bundle of certificates is named like a key.
    let is_bundle =
        |path: &PathBuf| path.extension().is_some_and(|end| end == "pem") && !has_private_key(path);
    sources
        .filter(|path| is_elsewhere(path) && !is_bundle(path))
        .collect()
}

fn has_private_key(path: &Path) -> bool {
    files::read_text(path)
        .ok()
        .flatten()
        .is_none_or(|text| text.contains("PRIVATE KEY"))
}

/// Says what was refused, and names each value that left the disk.
fn report_end(
    disguise: &mut StandIns,
    outcome: &Outcome,
    absent_before: &BTreeMap<PathBuf, BTreeSet<String>>,
) {
    let context = disguise.context().clone();
    let masker = disguise.snapshot().masker().clone();
    // The agent chose these names.
    let say = |line: String| tell(format_args!("hushgate: {}", printable(&masker.text(&line))));
    for refusal in &outcome.ended.refusals {
        say(format!("refused to change {refusal}"));
    }
    for refusal in &outcome.unshown {
        say(format!("refused to show {refusal}"));
    }
    let mut absent = disguise.absent_keys();
    // The start has told of these.
    absent.retain(|file, keys| absent_before.get(file) != Some(keys));
    for (file, keys) in &absent {
        say(format!(
            "these values left {}: {}",
            context.shorten(file),
            recover::listed(keys)
        ));
    }
    if !absent.is_empty() {
        tell(
            "  They are kept, and return with their file, as when a stash is popped. `hushgate recover` puts them",
        );
        tell(
            "  back where they were, and `hushgate recover --to FILE` into a file that has moved.",
        );
    }
    for file in disguise.newly_tracked() {
        let name = context.shorten(&file);
        say(format!(
            "git now tracks {name}, so a commit outside can take its real values; run `git rm --cached` on it"
        ));
    }
    for file in &outcome.watched {
        let keys = if disguise.is_source(file) {
            BTreeSet::new()
        } else {
            disguise.covers_in(file)
        };
        if !keys.is_empty() {
            let name = context.shorten(file);
            let keys = recover::listed(&keys);
            say(format!(
                "{name} now has a stand-in for {keys}; undo the move or the edit, or fill it in yourself"
            ));
        }
    }
}

/// Says what the broker cannot send anywhere, and what passes.
pub fn report(disguise: &StandIns, named: &[String]) -> anyhow::Result<()> {
    if !named.iter().all(|key| disguise.passed.contains_key(key)) {
        return Err(wrong_call(
            "--pass takes the name of a secret here, as `hushgate keys` lists them",
        ));
    }
    let snapshot = disguise.snapshot();
    let names = |has_hosts: bool| {
        let keys = if has_hosts {
            snapshot.keys_with_hosts()
        } else {
            snapshot.keys_without_hosts()
        };
        let keys = keys.iter();
        Vec::from_iter(
            keys.filter(|key| !key.is_empty())
                .map(|key| key.escape_debug().to_string())
                .collect::<BTreeSet<_>>(),
        )
    };
    let (brokered, stuck) = (names(true), names(false));
    if !brokered.is_empty() {
        tell(format_args!(
            "hushgate: stand-ins that work at their hosts: {}",
            brokered.join(", ")
        ));
    }
    disguise.passed.iter().for_each(|(key, why)| {
        tell(format_args!(
            "hushgate: {} keeps its real value, because {why}",
            key.escape_debug()
        ))
    });
    if !stuck.is_empty() {
        let line = format!(
            "hushgate: stand-ins that work nowhere: {}",
            stuck.join(", ")
        );
        tell(&line);
        if notices::is_first(
            disguise.context(),
            &format!("{} {line}", disguise.root().display()),
        ) {
            tell("  For a key that is sent over HTTPS:  hushgate allow KEY HOST");
            tell("  For a password or a signing key:    add --pass KEY");
        }
    }
    Ok(())
}
