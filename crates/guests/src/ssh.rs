//! Builds the start of an `ssh` command, and checks what may be given to it as a destination.

use std::io::{self, IsTerminal};
use std::process::Command;

use crate::error::{Result, invalid};

/// The options that keep a script from hanging, and from following the user's own ssh config into
/// forwardings or another command.
const SCRIPT_OPTIONS: [&str; 4] = [
    "ConnectTimeout=10",
    "ServerAliveInterval=10",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
];

/// What a connection is for.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// It runs one of hushgate's own commands, with no terminal and nothing forwarded.
    Script,
    /// It is a person's session, which follows their ssh config.
    Person,
}

/// Whether a person is watching.
#[derive(Clone, Copy, PartialEq)]
pub enum Attendance {
    /// ssh may ask questions, and Lima shows its progress.
    Attended,
    /// ssh fails where it would ask, and Lima is silent.
    Unattended,
}

/// Returns `ssh` with its options. The caller adds the destination and the remote command.
pub fn command(purpose: Purpose, attendance: Attendance) -> Command {
    let mut command = Command::new("ssh");
    match purpose {
        Purpose::Script => {
            // These turn off the terminal, the agent and X11.
            command.args(["-T", "-a", "-x"]);
            for option in SCRIPT_OPTIONS {
                command.args(["-o", option]);
            }
            if attendance == Attendance::Unattended {
                command.args(["-o", "BatchMode=yes"]);
            }
        }
        Purpose::Person => {
            if io::stdin().is_terminal() {
                command.arg("-t");
            }
        }
    }
    command
}

/// Refuses a destination that ssh could take for an option, or that a shell would act on.
pub fn check_destination(destination: &str) -> Result<()> {
    let is_plain = destination
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"._-@:/[]%+".contains(&byte));
    let could_be_option = destination.starts_with('-') || destination.contains("@-");

    if destination.is_empty() || could_be_option || !is_plain {
        return invalid(
            "an ssh destination is a name from your ssh config, USER@HOST, or ssh://USER@HOST:PORT",
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::command_line;

    #[test]
    fn a_destination_cannot_be_an_option_or_shell_code() {
        for destination in ["box", "me@a.test", "ssh://me@[::1]:2222"] {
            assert!(check_destination(destination).is_ok(), "{destination}");
        }
        for destination in ["", "-oProxyCommand", "me@-o", "a b", "a;b", "$(a)", "a\n"] {
            assert!(check_destination(destination).is_err(), "{destination}");
        }
    }

    #[test]
    fn a_script_gets_no_agent_and_asks_only_when_attended() {
        let attended = command_line(&command(Purpose::Script, Attendance::Attended));
        let unattended = command_line(&command(Purpose::Script, Attendance::Unattended));

        assert_eq!(
            attended,
            "ssh -T -a -x -o ConnectTimeout=10 -o ServerAliveInterval=10 \
             -o ClearAllForwardings=yes -o RemoteCommand=none"
        );
        assert_eq!(unattended, attended + " -o BatchMode=yes");
    }
}
