//! Serves a fetch or a push with the user's own ssh.
//!
//! Security property: ssh's arguments are built from a pinned remote. The client's are only
//! compared with those.

use std::process::Command;
use std::sync::Arc;

use hushgate_core::HostRule;
use hushgate_inventory::audit::Outcome;

use super::process;
use super::remote::Remote;
use super::server::{Client, Entry, FAILED, Service, Stop};

const FETCH: &str = "git-upload-pack";
const PUSH: &str = "git-receive-pack";

/// The one option that git passes, besides the port and the address family.
const SEND_PROTOCOL: &str = "SendEnv=GIT_PROTOCOL";

/// The values of `GIT_PROTOCOL` that are passed on.
const PROTOCOLS: [&str; 2] = ["version=1", "version=2"];

/// These leave ssh without a question, a terminal, or any forwarding of the agent or of ports.
const OPTIONS: [&str; 7] = [
    "-T",
    "-a",
    "-x",
    "-o",
    "BatchMode=yes",
    "-o",
    "ClearAllForwardings=yes",
];

const ONLY_GIT: &str = "ssh in the shield serves only git's fetch and push, with no options of \
                        the caller's. The user can run anything else outside the shield";

const NO_QUESTIONS: &str = "ssh ran outside the shield, where it may not ask anything. If it needs \
                            a passphrase or does not know the host, the user can run `ssh-add` \
                            and `git fetch` outside";

/// What git wants of ssh.
#[derive(Debug, PartialEq, Eq)]
struct Call<'a> {
    destination: &'a str,
    port: Option<u16>,
    command: &'a str,
}

impl<'a> Call<'a> {
    /// Reads `arguments`, if they have no option but those that git passes.
    fn parse(arguments: &'a [String]) -> Option<Self> {
        let [options @ .., destination, command] = arguments else {
            return None;
        };
        let mut port = None;
        let mut options = options.iter().map(String::as_str);
        while let Some(option) = options.next() {
            match option {
                "-p" => port = Some(options.next()?.parse().ok()?),
                "-o" if options.next()? == SEND_PROTOCOL => {}
                // The user's own config chooses the address family.
                "-4" | "-6" => {}
                _ => return None,
            }
        }
        Some(Self {
            destination,
            port,
            command,
        })
    }

    fn is_for(&self, remote: &Remote, program: &str) -> bool {
        self.destination == remote.destination
            && self.port == remote.port
            && self.command == remote.command(program)
    }
}

/// Connects `client` to the remote that its `arguments` name, if that is allowed.
pub fn serve(
    service: &Service,
    client: &Arc<Client>,
    entry: &mut Entry,
    arguments: &[String],
    protocol: Option<&str>,
) -> Result<u8, Stop> {
    entry.tool = "git ssh";
    let call = Call::parse(arguments).ok_or_else(|| Stop::Refused(ONLY_GIT.to_owned()))?;
    entry.destination = Some(call.destination.to_owned());

    let pins = &service.terms.pins;
    let (tool, program, pinned, path) = match call.command.split_once(' ') {
        Some((FETCH, path)) => ("git fetch", FETCH, &pins.fetch, path),
        Some((PUSH, path)) => ("git push", PUSH, &pins.push, path),
        _ => return Err(Stop::Refused(ONLY_GIT.to_owned())),
    };
    entry.tool = tool;

    let Some(remote) = pinned.iter().find(|remote| call.is_for(remote, program)) else {
        let named = format!("{}:{}", call.destination, path.trim_matches('\''));
        let reason = not_pinned(&named, tool);
        entry.destination = Some(named);
        return Err(Stop::Refused(reason));
    };
    entry.destination = Some(remote.to_string());
    if program == PUSH {
        let consent = service.terms.consents.push.clone();
        consent.map_err(Stop::Refused)?;
    }
    if let Some(only_hosts) = &service.terms.only_hosts {
        check_host(service, client, remote, only_hosts)?;
    }

    let mut command = ssh(service, &["-o", SEND_PROTOCOL], remote)?;
    command.arg(remote.command(program));
    if let Some(known) = PROTOCOLS.iter().find(|known| Some(**known) == protocol) {
        command.env("GIT_PROTOCOL", known);
    }
    entry.key = Some("ssh login");
    service.log(entry, Outcome::Sent);

    let code = process::connect(service, client, command)?;
    if code == FAILED {
        client.tell(NO_QUESTIONS);
    }
    Ok(code)
}

fn not_pinned(named: &str, tool: &str) -> String {
    format!(
        "{named} is not where the project's remotes or submodules had `{tool}` go when the \
         shield started. The user can run `git remote add` or `git submodule init` outside, and \
         start the shield again"
    )
}

/// Prepares the user's ssh with all arguments up to the command.
fn ssh(service: &Service, options: &[&str], remote: &Remote) -> Result<Command, Stop> {
    let mut command = process::command(service, service.terms.pins.ssh.clone())?;
    command.args(OPTIONS).args(options);
    if let Some(port) = remote.port {
        command.args(["-p", &port.to_string()]);
    }
    command.arg(&remote.destination);
    Ok(command)
}

/// Fails unless `only_hosts` names the host and the port that ssh's config gives `remote`.
fn check_host(
    service: &Service,
    client: &Client,
    remote: &Remote,
    only_hosts: &[HostRule],
) -> Result<(), Stop> {
    let settings = process::collect(service, client, ssh(service, &["-G"], remote)?, b"")?;
    let host = host_in(&String::from_utf8_lossy(&settings.output));
    let Some(host) = host.filter(|_| settings.code == 0) else {
        return Err(Stop::Refused(format!(
            "`ssh -G` does not say which host {} is, so --only-hosts cannot be checked. The user \
             can do this outside the shield",
            remote.destination
        )));
    };

    if is_listed(&host, only_hosts) {
        return Ok(());
    }
    Err(Stop::Refused(format!(
        "--only-hosts does not list {host} by its name. The user can add it there, and start the \
         shield again"
    )))
}

/// Tells whether a rule names `host`. A wildcard does not count, since it opens no private address,
/// and only ssh learns the address.
fn is_listed(host: &HostRule, only_hosts: &[HostRule]) -> bool {
    only_hosts
        .iter()
        .any(|rule| !rule.is_wildcard() && rule.covers(host))
}

/// Returns the host and the port in the output of `ssh -G`.
fn host_in(settings: &str) -> Option<HostRule> {
    let host = value_in(settings, "hostname ")?;
    let port = value_in(settings, "port ")?;
    if host.contains(':') {
        format!("[{host}]:{port}").parse().ok()
    } else {
        format!("{host}:{port}").parse().ok()
    }
}

fn value_in<'s>(settings: &'s str, start: &str) -> Option<&'s str> {
    settings.lines().find_map(|line| line.strip_prefix(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split('|').map(String::from).collect()
    }

    #[test]
    fn only_gits_own_options_are_read() {
        let arguments = words("-o|SendEnv=GIT_PROTOCOL|-4|-p|22|a.test|x");
        let expected = Call {
            destination: "a.test",
            port: Some(22),
            command: "x",
        };
        assert_eq!(Call::parse(&arguments), Some(expected));

        for line in [
            "a.test",
            "-oProxyCommand=x|a.test|x",
            "-o|ProxyCommand=x|a.test|x",
            "-F|file|a.test|x",
            "-p|a.test|x",
            "a.test|x|y",
        ] {
            assert_eq!(Call::parse(&words(line)), None, "{line}");
        }
    }

    #[test]
    fn a_host_counts_only_by_its_name_and_on_its_port() {
        let host = host_in("user git\nhostname git.a.test\nport 22\n").unwrap();

        for (rule, expected) in [
            ("git.a.test", true),
            ("git.a.test:22", true),
            ("git.a.test:443", false),
            ("*.a.test", false),
            ("b.test", false),
        ] {
            let rules = [rule.parse().unwrap()];
            assert_eq!(is_listed(&host, &rules), expected, "{rule}");
        }
    }
}
