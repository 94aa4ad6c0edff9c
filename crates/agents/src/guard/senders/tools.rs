//! Reads the arguments of development tools that can be pointed at any host.

use super::SendRequest;
use crate::shell::{Command, options};

/// The subcommands of git that take the URL of a repository.
const GIT_REMOTE_COMMANDS: &[&str] = &["push", "pull", "fetch", "clone", "ls-remote", "remote"];

/// Reads a call of git. Returns `None` unless it is given a repository's URL.
pub(super) fn git(command: &Command) -> Option<SendRequest> {
    if !command
        .operands()
        .any(|text| GIT_REMOTE_COMMANDS.contains(&text))
    {
        return None;
    }

    let request = SendRequest::to(command.operands().filter(|text| text.contains("://")));
    if request.addresses.is_empty() {
        None
    } else {
        Some(request)
    }
}

/// Reads `docker login REGISTRY`. Returns `None` for other subcommands and the default registry.
pub(super) fn registry_login(command: &Command) -> Option<SendRequest> {
    if command.operands().next() != Some("login") {
        return None;
    }

    let arguments = options::split(&command.arguments, "up", &["username", "password"]);
    let registry = arguments.operands().nth(1)?;
    Some(SendRequest::to([registry]))
}

/// Reads an installer or an opener. Returns `None` unless a variable or a file goes into a URL.
pub(super) fn url_with_data(command: &Command) -> Option<SendRequest> {
    let mut words = command.arguments.iter();
    let url = words.find(|word| !word.origins.is_empty() && word.text.contains("://"))?;
    Some(SendRequest::to([url.text.trim_start_matches("git+")]))
}
