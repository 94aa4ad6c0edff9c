use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use hushgate_guests::publish::{Checkout, Publication, Standing, Wishes};
use hushgate_inventory::{Context, Injection, Inventory};

use crate::console::{confirm, is_wrong_call, tell};
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Arguments {
    guest: String,
    /// The checkout, from the guest's home
    path: String,
    /// The issue's number, unless the checkout's origin is its fork
    issue: Option<u32>,
    /// The branch to merge into; without it, the fork's default branch
    #[arg(long, value_name = "BRANCH")]
    target: Option<String>,
    /// Publish to an origin that is a fork outside issue/
    #[arg(long)]
    allow_outside_issue_namespace: bool,
    /// Do not ask before publishing
    #[arg(long, short)]
    yes: bool,
}

pub fn publish(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let vault = Vault::new(context)?;
    run(arguments, &vault).map_err(|error| {
        if is_wrong_call(&error) {
            error
        } else {
            anyhow::anyhow!(vault.masked(error))
        }
    })
}

fn run(arguments: &Arguments, vault: &Vault) -> anyhow::Result<ExitCode> {
    let fleet = vault.fleet();
    let guest = fleet.guest(&super::guest::resolve(&arguments.guest, vault)?)?;
    let (machine, inventory) = (
        fleet.machine(&guest)?,
        Inventory::load(vault.context.clone(), Injection::None)?,
    );
    let wishes = Wishes {
        issue: arguments.issue,
        target: arguments.target.as_deref(),
        may_leave_namespace: arguments.allow_outside_issue_namespace,
    };
    let mut publication = Publication::prepare(
        &inventory,
        Checkout {
            machine: &machine,
            path: &arguments.path,
        },
        &wishes,
    )?;
    let mut out = BufWriter::new(io::stdout());
    publication.review(&mut out).and_then(|()| out.flush())?;
    fleet.warn_of_exposures(&guest)?;
    confirm(
        &format!("Publish this to {}, as you?", publication.describe()),
        arguments.yes || publication.is_done(),
    )?;
    let address =
        publication.send(|status, commit| _ = writeln!(io::stdout(), "{status:15}  {commit}"))?;
    writeln!(io::stdout(), "{address}")?;

    match publication.fetch() {
        Ok(Standing::InStep) => {}
        // `--yes` is not consent to this.
        Ok(Standing::CanFollow) if io::stdin().is_terminal() => {
            if confirm(
                "The fork has the same files in new commits. Reset the checkout to those?",
                false,
            )
            .is_ok()
            {
                publication.follow()?;
            }
        }
        Ok(Standing::CanFollow) => tell(
            "The fork has the same files in new commits. `git reset --hard FETCH_HEAD` in the checkout follows it.",
        ),
        Ok(Standing::Differs) if !publication.has_new_commits() => {
            anyhow::bail!(
                "nothing was sent, yet the checkout's files differ from the fork's. If you amended a commit, put that change in a new one"
            )
        }
        Ok(Standing::Differs) => tell(
            "The checkout's files differ from the fork's; `git diff FETCH_HEAD` there shows how.",
        ),
        Err(error) => tell(format_args!(
            "It is published, but the guest could not fetch it: {}",
            vault.masked(error)
        )),
    }
    Ok(ExitCode::SUCCESS)
}
