//! `hushgate publish`, which sends a guest's commits to drupal.org with a token that stays here.
//!
//! This has its arguments and its questions. [`hushgate_guests::publish`] does the work.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::bail;
use hushgate_guests::publish::{Checkout, Publication, Standing, Wishes};
use hushgate_inventory::{Context, Injection, Inventory};

use super::guest;
use crate::console::{confirm, tell};
use crate::vault::Vault;

/// The arguments of `hushgate publish`.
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

/// Publishes the commits of a guest's checkout. An error may quote the guest, and so is masked.
pub fn publish(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    let vault = Vault::new(context)?;
    review_and_send(arguments, &vault).map_err(|error| vault.masked_error(error))?;
    Ok(ExitCode::SUCCESS)
}

/// Shows what would be published, asks, and sends it.
fn review_and_send(arguments: &Arguments, vault: &Vault) -> anyhow::Result<()> {
    let fleet = vault.fleet();
    let guest = fleet.guest(&guest::resolve(&arguments.guest, vault)?)?;
    let machine = fleet.machine(&guest)?;
    let inventory = Inventory::load(vault.context.clone(), Injection::None)?;
    let checkout = Checkout {
        machine: &machine,
        path: &arguments.path,
    };
    let wishes = Wishes {
        issue: arguments.issue,
        target: arguments.target.as_deref(),
        may_leave_namespace: arguments.allow_outside_issue_namespace,
    };
    let mut publication = Publication::prepare(&inventory, checkout, &wishes)?;

    print_review(&publication)?;
    fleet.warn_of_exposures(&guest)?;
    if !arguments.yes && !publication.is_done() {
        let destination = publication.describe();
        confirm(&format!("Publish this to {destination}, as you?"))?;
    }

    let address = publication.send(print_progress)?;
    writeln!(io::stdout(), "{address}")?;
    compare_with_fork(&publication, vault)
}

/// Fetches what was published into the checkout, and says how the two stand.
fn compare_with_fork(publication: &Publication, vault: &Vault) -> anyhow::Result<()> {
    match publication.fetch() {
        Ok(Standing::InStep) => {}
        Ok(Standing::CanFollow) => offer_to_follow(publication)?,
        Ok(Standing::Differs) if !publication.has_new_commits() => bail!(
            "nothing was sent, yet the checkout's files differ from the fork's. If you amended a \
             commit, put that change in a new one"
        ),
        Ok(Standing::Differs) => tell(
            "The checkout's files differ from the fork's; `git diff FETCH_HEAD` there shows how.",
        ),
        Err(error) => tell(format_args!(
            "It is published, but the guest could not fetch it: {}",
            vault.masked(error)
        )),
    }
    Ok(())
}

/// Resets the checkout to the fork's commits, if a person agrees. `--yes` is not consent to this.
fn offer_to_follow(publication: &Publication) -> anyhow::Result<()> {
    if !io::stdin().is_terminal() {
        tell(
            "The fork has the same files in new commits. `git reset --hard FETCH_HEAD` in the \
             checkout follows it.",
        );
        return Ok(());
    }

    let question = "The fork has the same files in new commits. Reset the checkout to those?";
    if confirm(question).is_ok() {
        publication.follow()?;
    }
    Ok(())
}

fn print_review(publication: &Publication) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout());
    publication.review(&mut out)?;
    out.flush()
}

/// Prints what became of one commit.
fn print_progress(status: &str, commit: &str) {
    // A closed output must not stop a publication half way.
    let _ = writeln!(io::stdout(), "{status:15}  {commit}");
}
