//! Reads the arguments of programs that copy files to another machine or to a service.

use super::web::attached_file;
use super::{SendRequest, owned};
use crate::shell::Command;
use crate::shell::options::{self, SplitArguments};

/// The names of rsync's options that take a value.
const RSYNC_LONG: &[&str] = &[
    "rsh",
    "exclude",
    "include",
    "exclude-from",
    "include-from",
    "files-from",
    "filter",
    "rsync-path",
    "port",
    "chmod",
    "chown",
];

/// The names of the options of aws, gcloud, gsutil and gh that take a value.
const SERVICE_LONG: &[&str] = &[
    "profile",
    "region",
    "acl",
    "endpoint-url",
    "exclude",
    "include",
    "storage-class",
    "content-type",
    "cache-control",
    "sse",
    "project",
    "repo",
];

/// Reads a call of scp. Returns `None` unless its target is on another machine.
pub(super) fn scp(command: &Command) -> Option<SendRequest> {
    let arguments = options::split(&command.arguments, "cDFiJloPSX", &[]);
    let operands: Vec<&str> = arguments.operands().collect();
    let (&target, files) = operands.split_last()?;

    let address = match remote_address(target) {
        Some(address) => address,
        // scp is rarely used for a local copy, so a target that is not known is remote.
        None if target.starts_with('$') => target,
        None => return None,
    };
    Some(remote_copy(command, files, address))
}

/// Reads a call of rsync. Returns `None` unless its target is on another machine.
pub(super) fn rsync(command: &Command) -> Option<SendRequest> {
    let arguments = options::split(&command.arguments, "efT", RSYNC_LONG);
    let operands: Vec<&str> = arguments.operands().collect();
    let (target, files) = operands.split_last()?;
    Some(remote_copy(command, files, remote_address(target)?))
}

/// Returns the host of `host:path`, or all of a URL. A local path has neither.
fn remote_address(target: &str) -> Option<&str> {
    let (host, path) = target.split_once(':')?;
    if host.contains('/') {
        return None;
    }
    Some(if path.starts_with("//") { target } else { host })
}

fn remote_copy(command: &Command, files: &[&str], address: &str) -> SendRequest {
    let mut request = SendRequest::of_files(files.iter().copied());
    request.addresses.push(address.to_owned());

    let is_recursive = command.has_short_option("ra")
        || command.has_argument("--archive")
        || command.has_argument("--recursive");
    if is_recursive {
        request.folders = request.files.clone();
    }
    request
}

/// Reads a call of aws, gcloud or gsutil. Returns `None` unless it copies files into a bucket.
pub(super) fn cloud_storage(command: &Command) -> Option<SendRequest> {
    let arguments = service_arguments(command);
    let copies = match command.program.as_str() {
        "aws" => matches!(
            subcommand(command, &arguments)[..],
            ["s3", "cp" | "mv" | "sync"]
        ),
        "gcloud" => matches!(
            subcommand(command, &arguments)[..],
            ["storage", "cp" | "rsync"]
        ),
        _ => matches!(command.operands().next(), Some("cp" | "rsync")),
    };
    // What ends on this machine is a download.
    if !copies || !arguments.operands().last()?.contains("://") {
        return None;
    }

    let mut request = SendRequest::of_files(local_operands(&arguments));
    request.folders = request.files.clone();
    Some(request)
}

/// Reads a call of gh. Returns `None` unless its subcommand publishes files or text.
pub(super) fn github(command: &Command) -> Option<SendRequest> {
    let arguments = service_arguments(command);
    match subcommand(command, &arguments)[..] {
        ["gist" | "release", ..] if arguments.operands().next().is_some() => {
            Some(SendRequest::of_files(local_operands(&arguments)))
        }
        ["issue" | "pr", ..] => {
            let arguments =
                options::split(&command.arguments, "Fbt", &["body-file", "body", "title"]);
            Some(SendRequest::of_files(
                arguments.values(&["-F", "--body-file"]),
            ))
        }
        ["api", ..] => github_api(command),
        _ => None,
    }
}

/// Reads `gh api`, which counts only if it is given a file.
fn github_api(command: &Command) -> Option<SendRequest> {
    let arguments = options::split(&command.arguments, "FfHX", &["field", "input"]);
    let in_fields = arguments
        .values(&["-F", "--field"])
        .filter_map(attached_file);
    let files = owned(in_fields.chain(arguments.values(&["--input"])));
    if files.is_empty() {
        return None;
    }
    Some(SendRequest {
        files,
        ..SendRequest::default()
    })
}

fn service_arguments(command: &Command) -> SplitArguments {
    options::split(&command.arguments, "R", SERVICE_LONG)
}

/// Returns the two words that name a subcommand, past options such as `--profile prod`.
///
/// If there are too few, one may have been taken for an option's value, so those are tried next.
fn subcommand<'c>(command: &'c Command, arguments: &'c SplitArguments) -> Vec<&'c str> {
    arguments
        .operands()
        .chain(command.operands())
        .take(2)
        .collect()
}

/// Returns the operands that are no URLs. The subcommand's own words name no file, and do no harm.
fn local_operands(arguments: &SplitArguments) -> impl Iterator<Item = &str> {
    arguments
        .operands()
        .filter(|operand| !operand.contains("://"))
}
