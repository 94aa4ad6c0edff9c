use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use hushgate_inventory::Context;
use hushgate_store::git::Request;

use crate::vault::Vault;

const LARGEST_REQUEST: u64 = 1 << 20;

pub fn git_credential(operation: &str, context: Context) -> anyhow::Result<ExitCode> {
    let answered = answer(operation, context);
    if !matches!(answered, Ok(true)) && operation == "get" {
        // Or git would go on to a credential that the user did not mean for this folder.
        writeln!(io::stdout(), "quit=1")?;
    }
    answered.map(|_| ExitCode::SUCCESS)
}

fn answer(operation: &str, context: Context) -> anyhow::Result<bool> {
    let (vault, mut text) = (Vault::new(context)?, Vec::new());
    io::stdin().take(LARGEST_REQUEST).read_to_end(&mut text)?;
    let git_dir = vault.context.variable("GIT_DIR").map(Path::new);
    let request = Request::new(&text, &vault.context.directory, git_dir, &vault.home)?;
    let contents = match request.is_in_a_scope() {
        true => vault.contents()?,
        false => vault.store.contents().unwrap_or_default(),
    };
    let Some(login) = request.login(&contents) else {
        anyhow::ensure!(
            !request.is_in_a_scope(),
            "git's config has a scope here, but {} has no token for it. Check XDG_DATA_HOME, or run `hushgate init`",
            vault.context.shorten(&vault.store.path)
        );
        return Ok(request.pass_on(operation)?);
    };
    if operation == "get" {
        io::stdout().write_all(request.reply(&login).map_err(anyhow::Error::msg)?.expose())?;
    }
    Ok(true)
}
