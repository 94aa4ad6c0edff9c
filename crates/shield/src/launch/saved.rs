//! Joins the flags with those that the config has saved under `[shield]`.
//!
//! Security property: the organisation's lists limit both, and no link that an agent can change
//! decides where a saved path leads.

use std::path::{Component, Path, PathBuf};

use hushgate_core::Policy;
use hushgate_core::quote::printable;
use hushgate_inventory::{Context, config};

use super::{Error, Notice, Request};
use crate::sandbox::{inputs, is_in_a_project};

/// How many links a path may pass through, as in the kernel.
const MOST_LINKS: usize = 40;

const NOT_ALLOWED: &str = "the organisation's policy does not allow it";

/// Adds the saved flags to `request`, and takes out what the organisation forbids.
///
/// Returns the saved keys to pass. Unlike a flag's, they need not be in this project.
pub(super) fn apply(
    request: &mut Request,
    context: &Context,
    notify: &mut dyn FnMut(Notice),
) -> Result<Vec<String>, Error> {
    let policy = config::policy_here(context)?;
    let mut warnings = Vec::new();

    request.only_hosts = policy.hosts_of_shield(request.only_hosts.take());
    let keys = keys_to_pass(request, &policy, &mut warnings);
    add_paths(request, &policy, context, &mut warnings)?;

    for line in warnings {
        notify(Notice::Warning(&printable(&line)));
    }
    Ok(keys)
}

fn keys_to_pass(request: &mut Request, policy: &Policy, warnings: &mut Vec<String>) -> Vec<String> {
    let flagged = request.passed.len();
    request.passed.retain(|key| policy.may_pass_by_flag(key));
    // A flag's argument is not shown, because it may be a value.
    if request.passed.len() < flagged {
        warnings.push(format!("left out a --pass, because {NOT_ALLOWED}"));
    }

    let mut keys = Vec::new();
    let saved = policy.saved_for_shield(|table| &table.pass);
    for key in saved.unwrap_or_default() {
        if policy.may_pass_by_config(&key) {
            keys.push(key);
        } else {
            warnings.push(format!("{key} is not passed, because {NOT_ALLOWED}"));
        }
    }
    keys
}

fn add_paths(
    request: &mut Request,
    policy: &Policy,
    context: &Context,
    warnings: &mut Vec<String>,
) -> Result<(), Error> {
    let read = policy.saved_for_shield(|table| &table.read);
    let write = policy.saved_for_shield(|table| &table.write);
    let limits = &policy.organisation.shield;
    if read.is_none() && write.is_none() && limits.read.is_none() && limits.write.is_none() {
        return Ok(());
    }

    let mut changeable = inputs::projects(context, &context.project_root(), &request.writable)?;
    let write = write.unwrap_or_default();
    changeable.extend(write.iter().filter_map(|path| path.canonicalize().ok()));

    for (paths, saved, limit) in [
        (
            &mut request.readable,
            read.unwrap_or_default(),
            &limits.read,
        ),
        (&mut request.writable, write, &limits.write),
    ] {
        for path in saved {
            match real_path(&path, &changeable) {
                Ok(real) => paths.push(real),
                Err(reason) => warnings.push(left_out(context, &path, reason)),
            }
        }
        let Some(limit) = limit else {
            continue;
        };
        let allowed = limit.iter().map(|path| real_path(path, &changeable));
        let allowed: Vec<PathBuf> = allowed.flatten().collect();
        for path in paths.extract_if(.., |path| is_beyond(path, &allowed)) {
            warnings.push(left_out(context, &path, NOT_ALLOWED));
        }
    }
    Ok(())
}

/// Tells whether `path` leads out of the `allowed` ones. A later step reports one that is missing.
fn is_beyond(path: &Path, allowed: &[PathBuf]) -> bool {
    path.canonicalize()
        .is_ok_and(|real| !is_in_a_project(&real, allowed))
}

fn left_out(context: &Context, path: &Path, reason: &str) -> String {
    format!("left out {}, because {reason}", context.shorten(path))
}

/// Returns where the absolute `path` leads, unless a link in a `changeable` folder is on its way.
fn real_path(path: &Path, changeable: &[PathBuf]) -> Result<PathBuf, &'static str> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        match first_link(&path) {
            Step::End(real) if real.exists() => return Ok(real),
            Step::End(_) => break,
            Step::Link { link, .. } if is_in_a_project(&link, changeable) => {
                return Err("it leads through a link that an agent can change");
            }
            Step::Link { onward, .. } => path = onward,
        }
    }
    Err("it does not exist")
}

/// How far a path can be followed in one go.
enum Step {
    /// It has no link, and this is its plain form.
    End(PathBuf),
    /// It has this `link`, and is `onward` once that is replaced by its target.
    Link { link: PathBuf, onward: PathBuf },
}

fn first_link(path: &Path) -> Step {
    let mut walked = PathBuf::new();
    let mut rest = path.components();
    while let Some(part) = rest.next() {
        if part == Component::ParentDir {
            walked.pop();
            continue;
        }
        walked.push(part);
        if let Ok(target) = walked.read_link() {
            let mut onward = walked.with_file_name(target);
            onward.extend(rest);
            return Step::Link {
                link: walked,
                onward,
            };
        }
    }
    Step::End(walked)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn only_links_that_no_agent_can_change_are_followed() {
        let scratch = Scratch::new();
        scratch.write("home/lib/file", "");
        scratch.link("alias", "home/lib");
        scratch.link("project/planted", "../home/lib");
        scratch.link("by-way-of", "project/planted");
        scratch.link("loop", "loop");
        let changeable = [scratch.path("project")];

        for name in ["alias", "project/../home/lib", "alias/../lib"] {
            let real = real_path(&scratch.path(name), &changeable);
            assert_eq!(real, Ok(scratch.path("home/lib")), "{name}");
        }
        for name in [
            "project/planted",
            "project/planted/..",
            "by-way-of/file",
            "loop",
            "missing",
        ] {
            let real = real_path(&scratch.path(name), &changeable);
            assert!(real.is_err(), "{name}");
        }
    }
}
