//! Tells the key that `curl --aws-sigv4` only signs with from the data that it sends.
//!
//! A signing key may be used for hosts that it must not be sent to. So in any doubt, the key counts
//! as sent.

use super::web::curl_arguments;
use crate::shell::options::{Argument, SplitArguments};
use crate::shell::{Command, DataOrigin, DataOrigins, Word};

/// With one of these options, a request may carry the login unsigned.
const OTHER_LOGINS: &[&str] = &[
    "--next",
    "--basic",
    "--digest",
    "--ntlm",
    "--negotiate",
    "--anyauth",
    "-K",
    "--config",
];

const HEADER_OPTIONS: &[&str] = &["-H", "--header"];

/// What goes into an AWS signature.
#[derive(Default)]
pub(in crate::guard) struct Signing {
    /// What signs, and is not sent.
    pub key: DataOrigins,
    /// What is sent with the signature, as the key's id and the session token are.
    pub sent_along: DataOrigins,
}

impl Signing {
    /// Tells whether no variable or file goes into a signature.
    pub fn is_empty(&self) -> bool {
        self.key.is_empty() && self.sent_along.is_empty()
    }

    /// Adds a `login` of the form `id:key`. What may be in the id counts as sent.
    fn add_login(&mut self, command: &Command, login: &Word) {
        let id = login
            .text
            .split_once(':')
            .map_or(login.text.as_str(), |(id, _)| id);

        let mut in_id = DataOrigins::new();
        let mut is_computed = false;
        for expansion in id.split("${").skip(1) {
            let name = expansion.split_once('}').map_or("", |(name, _)| name);
            is_computed |= command.variables.contains_key(name);
            in_id.insert(DataOrigin::variable(name));
        }

        // Unless the id is made of plain variables, there is no telling which origins are its own.
        if !is_computed && in_id.is_subset(&login.origins) {
            self.key.extend(&login.origins - &in_id);
            self.sent_along.extend(in_id);
        } else {
            self.sent_along.extend(login.origins.iter().cloned());
        }
    }
}

/// What a command's arguments and its input are made of, by what the program does with them.
pub(super) struct SortedOrigins {
    pub sent: DataOrigins,
    pub signing: Signing,
}

/// Sorts all that `command` is given into what it sends and what it signs with.
pub(super) fn sort_origins(command: &Command) -> SortedOrigins {
    if command.program == "curl" {
        let arguments = curl_arguments(command);
        if signs_every_request(&arguments) {
            return sort_signed(command, &arguments);
        }
    }
    SortedOrigins {
        sent: command.origins(),
        signing: Signing::default(),
    }
}

fn sort_signed(command: &Command, arguments: &SplitArguments) -> SortedOrigins {
    let mut sent = command.input.origins.clone();
    let mut signing = Signing::default();

    for argument in arguments.iter() {
        let value = &argument.value;
        if argument.is_any(&["-u", "--user"]) {
            signing.add_login(command, value);
        } else if argument.is_any(HEADER_OPTIONS) && is_header(&value.text, "x-amz-security-token")
        {
            signing.sent_along.extend(value.origins.iter().cloned());
        } else {
            sent.extend(value.origins.iter().cloned());
        }
    }
    SortedOrigins { sent, signing }
}

/// Tells whether curl, given these arguments, uses its login for AWS signatures and nothing else.
fn signs_every_request(arguments: &SplitArguments) -> bool {
    let providers: Vec<&str> = arguments.values(&["--aws-sigv4"]).collect();
    if providers.is_empty() || providers.contains(&"") {
        return false;
    }

    // curl signs nothing if the request has this header already.
    let has_own_login = arguments
        .values(HEADER_OPTIONS)
        .any(|line| is_header(line, "authorization"));
    !has_own_login && !arguments.iter().any(allows_another_login)
}

fn allows_another_login(argument: &Argument) -> bool {
    // `-:` is short for `--next`.
    let is_next = !argument.option.starts_with("--") && argument.option.contains(':');
    is_next || argument.is_any(OTHER_LOGINS)
}

/// Tells whether `line` sets the header `name`.
fn is_header(line: &str, name: &str) -> bool {
    line.split_once(':')
        .is_some_and(|(own, _)| own.trim().eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::testing::{describe, last_command};

    const SIGNED: &str = "curl --aws-sigv4 aws:amz";

    #[test]
    fn only_the_key_of_the_login_signs() {
        let text = format!("{SIGNED} -u $ID:$KEY -H \"X-Amz-Security-Token: $TOKEN\" -d $BODY");

        let sorted = sort_origins(&last_command(&text));

        assert_eq!(describe(&sorted.signing.key), ["$KEY"]);
        assert_eq!(describe(&sorted.signing.sent_along), ["$ID", "$TOKEN"]);
        assert_eq!(describe(&sorted.sent), ["$BODY"]);
    }

    #[test]
    fn a_key_that_may_be_in_the_id_does_not_only_sign() {
        for login in [
            "$KEY:x",
            "$KEY",
            "$KEY:$KEY",
            "$(rev <<< $KEY):x",
            "${KEY:-a}:x",
        ] {
            let sorted = sort_origins(&last_command(&format!("{SIGNED} -u {login}")));

            assert!(sorted.signing.key.is_empty(), "{login}");
            assert_eq!(describe(&sorted.signing.sent_along), ["$KEY"], "{login}");
        }
    }

    #[test]
    fn the_login_is_sent_if_any_request_may_go_unsigned() {
        for start in [
            "curl".to_owned(),
            "wget --aws-sigv4 aws:amz".to_owned(),
            format!("{SIGNED} --aws-sigv4 ''"),
            format!("{SIGNED} --basic"),
            format!("{SIGNED} a.test --next"),
            format!("{SIGNED} a.test -s:"),
            format!("{SIGNED} -K options"),
            format!("{SIGNED} -H 'authorization : x'"),
        ] {
            let sorted = sort_origins(&last_command(&format!("{start} -u id:$KEY")));

            assert!(sorted.signing.is_empty(), "{start}");
            assert_eq!(describe(&sorted.sent), ["$KEY"], "{start}");
        }
    }
}
