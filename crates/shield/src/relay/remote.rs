//! Reads an ssh URL into what git would hand to ssh for it.

use std::fmt;

use percent_encoding::percent_decode_str;

/// The schemes that git reaches through ssh.
const SCHEMES: [&str; 3] = ["ssh", "git+ssh", "ssh+git"];

/// A repository that is reached through ssh.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// A host or an alias, which may follow `user@`.
    pub destination: String,
    pub port: Option<u16>,
    pub path: String,
}

impl Remote {
    /// Reads `url`, if it is one for ssh and no part of it could pass for an option.
    pub fn parse(url: &str) -> Option<Self> {
        let mut remote = match url.split_once("://") {
            Some((scheme, rest)) if SCHEMES.contains(&scheme) => Self::of_url(rest)?,
            Some(_) => return None,
            None => Self::of_short_form(url)?,
        };
        if remote.path.starts_with("/~") {
            remote.path.remove(0);
        }

        let is_plain_host = remote.destination.split('@').all(is_plain_name);
        let is_plain_path = !remote.path.is_empty()
            && !remote.path.starts_with('-')
            && !remote.path.contains(char::is_control);
        (is_plain_host && is_plain_path).then_some(remote)
    }

    /// Returns the command that starts `service` for this repository, quoted as git quotes it.
    pub fn command(&self, service: &str) -> String {
        let path = self.path.replace('\'', r"'\''").replace('!', r"'\!'");
        format!("{service} '{path}'")
    }

    /// Reads `[user@]host[:port]/path`.
    fn of_url(rest: &str) -> Option<Self> {
        let decoded = percent_decode_str(rest).decode_utf8().ok()?;
        let (authority, path) = decoded.split_at(decoded.find('/')?);
        Self::at(authority, path)
    }

    /// Reads `[user@]host:path`, where brackets may hold a port or an IPv6 address.
    fn of_short_form(url: &str) -> Option<Self> {
        let has_brackets = url.starts_with('[') || url.contains("@[");
        let after_brackets = if has_brackets { url.find(']')? } else { 0 };
        let colon = after_brackets + url[after_brackets..].find(':')?;
        let path = &url[colon + 1..];
        // `helper::address` is for one of git's remote helpers.
        if path.starts_with(':') {
            return None;
        }
        Self::at(&url[..colon], path)
    }

    fn at(authority: &str, path: &str) -> Option<Self> {
        let (host, port) = match authority.rsplit_once("]:") {
            Some((host, port)) => (host, port),
            None if authority.matches(':').count() == 1 => authority.split_once(':')?,
            None => (authority, ""),
        };
        let port = match port.trim_end_matches(']') {
            "" => None,
            digits => Some(digits.parse().ok()?),
        };
        Some(Self {
            destination: host.replace(['[', ']'], ""),
            port,
            path: path.to_owned(),
        })
    }
}

/// Tells whether the name of a user or a host means nothing to a shell, and is no option.
fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with('-')
        && name
            .chars()
            .all(|sign| sign.is_alphanumeric() || "._-+:".contains(sign))
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "[{}:{port}]:{}", self.destination, self.path),
            None => write!(f, "{}:{}", self.destination, self.path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_url_gives_what_git_hands_to_ssh() {
        for (url, destination, port, path) in [
            (
                "git@a.test:acme/app.git",
                "git@a.test",
                None,
                "acme/app.git",
            ),
            ("work:/srv/app", "work", None, "/srv/app"),
            ("[git@a.test:22]:app", "git@a.test", Some(22), "app"),
            ("ssh://a.test:2222/a%20b", "a.test", Some(2222), "/a b"),
            ("git+ssh://a.test/~me/app", "a.test", None, "~me/app"),
            ("ssh://git@[::1]:22/app", "git@::1", Some(22), "/app"),
            ("git@[::1]:app", "git@::1", None, "app"),
        ] {
            let expected = Remote {
                destination: destination.to_owned(),
                port,
                path: path.to_owned(),
            };
            assert_eq!(Remote::parse(url), Some(expected), "{url}");
        }
    }

    #[test]
    fn other_transports_and_disguised_options_are_no_remotes() {
        for url in [
            "https://a.test/app",
            "../app",
            "./a:b",
            "ext::sh -c x",
            "ssh://-oProxyCommand=x/app",
            "me@-oX:app",
            "a.test:-x",
            "ssh://a`x`/app",
            "ssh://a.test/a%0ab",
            "a.test:",
        ] {
            assert_eq!(Remote::parse(url), None, "{url}");
        }
    }

    #[test]
    fn a_path_stays_one_word_of_the_command() {
        let remote = Remote::parse("a.test:it's!").unwrap();

        assert_eq!(remote.command("s"), r"s 'it'\''s'\!''");
    }
}
