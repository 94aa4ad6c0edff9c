//! Lets `op run` work in a sandbox, for the env files whose references were resolved at its start.
//!
//! A script takes the place of `op`. It runs inside and has no login, so it can give a command only
//! the stand-ins that the environment has already.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_core::quote;

use crate::sandbox::PROGRAMS;
use crate::stand_ins::Environment;

/// The script, without the lines that [`script`] puts before it.
const BODY: &str = include_str!("op_run.sh");

/// Returns the script for these resolved `env_files` with its path, and puts that on the `PATH`.
pub(super) fn install(
    env_files: &[PathBuf],
    environment: &mut Environment,
) -> Option<(PathBuf, Vec<u8>)> {
    // Only on Linux does the sandbox have a folder of its own for it.
    if env_files.is_empty() || !cfg!(target_os = "linux") {
        return None;
    }
    let hushgate = std::env::current_exe().ok()?;
    let path = environment.get_mut(OsStr::new("PATH"))?;

    let mut longer = OsString::from(format!("{PROGRAMS}:"));
    longer.push(&path);
    *path = longer;
    Some((Path::new(PROGRAMS).join("op"), script(&hushgate, env_files)))
}

fn script(hushgate: &Path, env_files: &[PathBuf]) -> Vec<u8> {
    let mut script = b"#!/bin/sh\nhushgate=".to_vec();
    script.extend(quoted(hushgate));
    script.extend(b"\nis_resolved() { false");
    for file in env_files {
        script.extend([b" || [ \"$1\" -ef ", &quoted(file)[..], b" ]"].concat());
    }
    script.extend(b"; }\n");
    script.extend(BODY.bytes());
    script
}

fn quoted(path: &Path) -> Vec<u8> {
    quote::bytes(path.as_os_str().as_bytes()).to_vec()
}
