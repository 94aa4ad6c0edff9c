//! Reads the arguments of programs that connect to one host, or ask about one.

use super::SendRequest;
use crate::shell::{Command, options};

/// The starts of the kinds of address for which socat uses the network.
const SOCAT_NETWORK_KINDS: &[&str] = &["tcp", "udp", "ssl", "openssl"];

/// Reads `nc HOST PORT`, and the programs that take the same operands.
pub(super) fn netcat(command: &Command) -> SendRequest {
    let arguments = options::split(&command.arguments, "wiqpsxXPec", &["proxy"]);
    let operands: Vec<&str> = arguments.operands().collect();
    match operands[..] {
        [host, port, ..] if !host.contains(':') => {
            SendRequest::to([format!("{host}:{port}").as_str()])
        }
        [address, ..] => SendRequest::to([address]),
        [] => SendRequest::default(),
    }
}

/// Reads a call of socat, whose operands have the form `KIND:where,options`.
pub(super) fn socat(command: &Command) -> SendRequest {
    let mut request = SendRequest::default();
    for operand in command.operands() {
        let address = operand
            .split_once(',')
            .map_or(operand, |(address, _)| address);
        let (kind, place) = address.split_once(':').unwrap_or(("file", address));

        let kind = kind.to_ascii_lowercase();
        if SOCAT_NETWORK_KINDS
            .iter()
            .any(|start| kind.starts_with(start))
        {
            request.addresses.push(place.to_owned());
        } else {
            request.files.push(place.to_owned());
        }
    }
    request
}

/// Reads `openssl s_client -connect HOST:PORT`. Its other subcommands send nothing.
pub(super) fn openssl(command: &Command) -> Option<SendRequest> {
    if command.operands().next() != Some("s_client") {
        return None;
    }
    let address = command
        .texts()
        .skip_while(|&text| text != "-connect")
        .nth(1);
    Some(SendRequest::to(address))
}

/// Reads a call of ssh or sftp. The operands after the host are the remote command.
pub(super) fn ssh(command: &Command) -> SendRequest {
    let arguments = options::split(&command.arguments, "BbcDEeFIiJLlmOoPpQRSWw", &[]);
    SendRequest::to(arguments.operands().next())
}

/// Reads a program whose options are not known, by taking the first word that looks like a host.
pub(super) fn first_address(command: &Command) -> SendRequest {
    SendRequest::to(command.operands().find(|text| looks_like_an_address(text)))
}

fn looks_like_an_address(text: &str) -> bool {
    (text.contains(['.', '$']) || text.contains("localhost")) && !text.contains([' ', '"'])
}
