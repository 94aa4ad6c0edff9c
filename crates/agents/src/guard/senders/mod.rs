//! Picks out the programs of a script that send data over the network, with what they send and
//! where to.
//!
//! A sender is taken to send all of its arguments and its input. Its own syntax adds the addresses,
//! and any files or variables that it reads by itself. To add a program, give it a line in
//! [`request_of`].

mod copy;
mod signing;
mod socket;
#[cfg(test)]
mod tests;
mod tools;
mod web;

use self::signing::Signing;
use super::{code, probe};
use crate::shell::{Command, DataOrigin, DataOrigins, Redirection, Script};

/// The variables that send a program's requests through a proxy.
const PROXY_VARIABLES: &[&str] = &[
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "HTTPS_PROXY",
    "ALL_PROXY",
];

/// What one program sends, and where to.
#[derive(Default)]
pub(super) struct Sending {
    /// The program, as a message names it.
    pub program: String,
    /// The URLs or hosts, as they are written. There are none if the command does not tell.
    pub addresses: Vec<String>,
    /// What the data that is sent is made of.
    pub origins: DataOrigins,
    /// What goes into a signature instead.
    pub signing: Signing,
    /// All that is written out in the command, which may hold a value too.
    pub text: String,
    /// How far the addresses and the origins can be relied on.
    pub certainty: Certainty,
    /// Whether the program sends no data, and only looks a computed host up or tries its port.
    pub only_names_a_host: bool,
}

impl Sending {
    /// Returns all that the program uses, whether to send it or to sign with it.
    pub fn all_origins(&self) -> DataOrigins {
        &self.origins | &(&self.signing.key | &self.signing.sent_along)
    }
}

/// How well a [`Sending`] is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Certainty {
    /// It was read from the syntax of a known program.
    #[default]
    Certain,
    /// It was put together from signs, so it can give rise to a question but not to a refusal.
    Guess,
}

/// What a program's own syntax tells it to send, and where to.
#[derive(Default)]
struct SendRequest {
    addresses: Vec<String>,
    files: Vec<String>,
    folders: Vec<String>,
    variables: Vec<String>,
}

impl SendRequest {
    /// Returns a request to `addresses` for which the program reads nothing by itself.
    fn to<'a>(addresses: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            addresses: owned(addresses),
            ..Self::default()
        }
    }

    /// Returns a request that sends `files` to somewhere that the command does not tell.
    fn of_files<'a>(files: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            files: owned(files),
            ..Self::default()
        }
    }
}

/// Lists all that `script` sends, through its programs and through the shell's own sockets.
pub(super) fn all(script: &Script) -> Vec<Sending> {
    let mut sendings = Vec::new();
    for command in script.commands_that_run() {
        if let Some(request) = request_of(command) {
            sendings.push(by_program(script, command, request));
        } else if let Some(guess) = code::sending(script, command) {
            sendings.push(guess);
        }
    }
    sendings.extend(script.writes.iter().filter_map(by_shell));
    sendings
}

/// Reads the arguments of `command`. Returns `None` unless it is a known program that sends.
fn request_of(command: &Command) -> Option<SendRequest> {
    match command.program.as_str() {
        "curl" => Some(web::curl(command)),
        "wget" => Some(web::wget(command)),
        "http" | "https" | "xh" | "xhs" => Some(web::httpie(command)),
        "hushgate" => web::hushgate_call(command),

        "nc" | "ncat" | "netcat" | "telnet" | "ftp" => Some(socket::netcat(command)),
        "socat" => Some(socket::socat(command)),
        "openssl" => socket::openssl(command),
        "ssh" | "sftp" => Some(socket::ssh(command)),
        "dig" | "nslookup" | "host" | "ping" | "traceroute" | "whois" | "grpcurl" | "websocat"
        | "wscat" => Some(socket::first_address(command)),
        "mail" | "mailx" | "sendmail" => Some(SendRequest::default()),

        "scp" => copy::scp(command),
        "rsync" => copy::rsync(command),
        "aws" | "gcloud" | "gsutil" => copy::cloud_storage(command),
        "gh" => copy::github(command),

        "git" => tools::git(command),
        "docker" | "podman" => tools::registry_login(command),
        "pip" | "pip3" | "uv" | "npm" | "open" | "xdg-open" => tools::url_with_data(command),
        _ => None,
    }
}

/// Puts together what `command` is given and what its `request` makes it read.
fn by_program(script: &Script, command: &Command, request: SendRequest) -> Sending {
    let mut addresses = request.addresses;
    for (name, proxy) in &command.variables {
        if PROXY_VARIABLES.contains(&name.as_str()) && !proxy.text.is_empty() {
            addresses.push(proxy.text.clone());
        }
    }

    let signing::SortedOrigins { mut sent, signing } = signing::sort_origins(command);
    for name in &request.files {
        sent.extend(script.content_of(&command.directory, name));
    }
    for name in &request.folders {
        sent.extend(command.folder_read(name));
    }
    for name in &request.variables {
        sent.insert(DataOrigin::variable(name));
    }

    Sending {
        program: command.program.clone(),
        addresses,
        origins: sent,
        signing,
        text: command.whole_text(" "),
        certainty: Certainty::Certain,
        only_names_a_host: probe::only_names_a_host(command),
    }
}

/// Returns what the shell itself sends, if `write` goes to `/dev/tcp` or `/dev/udp`.
fn by_shell(write: &Redirection) -> Option<Sending> {
    let host_and_port = write.socket()?.replacen('/', ":", 1);
    Some(Sending {
        program: "the shell".to_owned(),
        addresses: vec![host_and_port],
        origins: &write.content | &write.target.origins,
        ..Sending::default()
    })
}

fn owned<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    texts.into_iter().map(str::to_owned).collect()
}
