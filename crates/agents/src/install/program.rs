//! The path by which hooks call hushgate. It must still be right after an upgrade.

use std::io;
use std::path::PathBuf;

use hushgate_inventory::Context;

/// The caches of npx, pnpm, uvx and pipx, and folders that have a version in their name.
const PASSING: [&str; 7] = [
    "/_npx/",
    "/.pnpm/",
    "/uv/archive-",
    "/uv/environments-",
    "/pipx/.cache/",
    "/.cache/pipx/",
    "/versions/node/",
];

/// The path, and the original if that path is for a copy.
fn lasting(context: &Context) -> io::Result<(PathBuf, Option<PathBuf>)> {
    let real = std::env::current_exe()?.canonicalize()?;
    // A package manager keeps its link on PATH valid.
    let link = super::on_path(context, "hushgate")
        .filter(|link| link.canonicalize().is_ok_and(|target| target == real));
    let path = link.unwrap_or(real);
    match context.data_folder().filter(|_| {
        PASSING
            .iter()
            .any(|part| path.to_string_lossy().contains(part))
    }) {
        Some(data) => Ok((data.join("bin/hushgate"), Some(path))),
        None => Ok((path, None)),
    }
}

pub fn this_program(context: &Context) -> io::Result<PathBuf> {
    Ok(lasting(context)?.0)
}

/// Makes [`this_program`] exist. Returns its path if it had to be copied there.
pub fn keep_program(context: &Context) -> io::Result<Option<PathBuf>> {
    let (path, Some(original)) = lasting(context)? else {
        return Ok(None);
    };
    let bytes = std::fs::read(original)?;
    if std::fs::read(&path).is_ok_and(|kept| kept == bytes) {
        return Ok(None);
    }
    hushgate_inventory::files::replace(&path, &bytes, 0o755)
        .map(|()| Some(path))
        .map_err(io::Error::other)
}
