//! `hushgate git-credential`, the helper through which git gets the token of a working tree's
//! scope.
//!
//! Security property: when this has no answer, git is told to stop. It would otherwise go on to a
//! credential that the user did not mean for this folder.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use hushgate_inventory::Context;
use hushgate_platform::log::{Name, debug};
use hushgate_store::git::Request;

use crate::vault::Vault;

/// The most bytes that are read of git's request.
const LARGEST_REQUEST: u64 = 1 << 20;

/// The operation by which git asks for a credential. The others report how one has fared.
const GET: &str = "get";

/// Answers the request on standard input.
pub fn git_credential(operation: &str, context: Context) -> anyhow::Result<ExitCode> {
    let outcome = answer(operation, context);
    let is_answered = matches!(outcome, Ok(true));
    if operation == GET && !is_answered {
        debug!("told git to try no other credential");
        writeln!(io::stdout(), "quit=1")?;
    }

    outcome?;
    Ok(ExitCode::SUCCESS)
}

/// Answers from the store, or else through the user's other helpers. Returns whether either did.
fn answer(operation: &str, context: Context) -> anyhow::Result<bool> {
    let vault = Vault::new(context)?;
    let mut text = Vec::new();
    io::stdin().take(LARGEST_REQUEST).read_to_end(&mut text)?;
    let git_dir = vault.context.variable("GIT_DIR").map(Path::new);
    let request = Request::new(&text, &vault.context.directory, git_dir, &vault.home)?;

    // Outside every scope, a locked store must not keep git from its other helpers.
    let contents = if request.is_in_a_scope() {
        vault.contents()?
    } else {
        vault.contents_if_readable()
    };
    let Some(login) = request.login(&contents) else {
        ensure!(
            !request.is_in_a_scope(),
            "git's config has a scope here, but {} has no token for it. Check XDG_DATA_HOME, or \
             run `hushgate init`",
            vault.context.shorten(&vault.store.path)
        );
        debug!("passed git's request on, because no stored token applies");
        return Ok(request.pass_on(operation)?);
    };

    if operation == GET {
        let reply = request.reply(&login).map_err(anyhow::Error::msg)?;
        io::stdout().write_all(reply.expose())?;
        debug!("gave git a stored token", host = Name(&login.host));
    }
    Ok(true)
}
