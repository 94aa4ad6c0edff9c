//! Judges what the name of a variable or a field says about its value.

mod words;

use crate::text;

/// What a name suggests about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// A secret that a person chose, so it may be short: `DB_PASSWORD`.
    Password,
    /// A secret that a machine issued: `apiKey`, `SESSION_SECRET`.
    Token,
    /// No secret, even if the name mentions one: `TOKEN_TTL`, `AUTH_URL`, `SORT_KEY`.
    Setting,
    /// The name does not tell.
    Neutral,
}

impl Hint {
    /// Returns whether the name suggests a password or a token.
    pub fn is_secret(self) -> bool {
        matches!(self, Self::Password | Self::Token)
    }
}

/// Judges a name in any style: `SNAKE_CASE`, `camelCase`, `kebab-case` or dotted.
pub fn hint(name: &[u8]) -> Hint {
    // These are the shell's working directories.
    if name == b"PWD" || name == b"OLDPWD" {
        return Hint::Setting;
    }
    // These unlock 1Password and Bitwarden.
    if name.starts_with(b"OP_SESSION_") || name == b"BW_SESSION" {
        return Hint::Token;
    }

    let lower = String::from_utf8_lossy(name).to_ascii_lowercase();
    let parts: Vec<&str> = text::words(name)
        .filter_map(|word| lower.get(word))
        .collect();
    match parts[..] {
        [.., last] if words::ends_a_setting(last) => Hint::Setting,
        [.., kind, "key" | "keys"] if words::is_kind_of_lookup(kind) => Hint::Setting,
        [first, _, ..] if words::opens_a_setting(first) => Hint::Setting,
        _ => {
            let last_secret = parts.iter().rev().find_map(|word| words::secret_kind(word));
            last_secret.unwrap_or(Hint::Neutral)
        }
    }
}

/// Returns the kind of secret that `name` mentions, even if it is the name of a setting.
///
/// `PASSWORD_DB` and `PASSWORD_FILE` both mention a password.
pub fn mention(name: &[u8]) -> Hint {
    let lower = String::from_utf8_lossy(name).to_ascii_lowercase();
    text::words(name)
        .filter_map(|word| lower.get(word))
        .find_map(words::secret_kind)
        .unwrap_or(Hint::Neutral)
}

/// Returns whether a shell can expand `name` as a variable.
pub fn is_variable(name: &[u8]) -> bool {
    let Some(first) = name.first() else {
        return false;
    };
    !first.is_ascii_digit()
        && name
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Finds the first `{{KEY}}` in `text`, and returns what precedes it, the key, and what follows.
pub fn placeholder(text: &str) -> Option<(&str, &str, &str)> {
    for (start, opening) in text.match_indices("{{") {
        let inside = text[start + opening.len()..].trim_start_matches(' ');
        let Some(key_length) = inside.find(|letter| !is_in_key(letter)) else {
            continue;
        };
        let (key, after_key) = inside.split_at(key_length);
        if let Some(rest) = after_key.trim_start_matches(' ').strip_prefix("}}")
            && !key.is_empty()
        {
            return Some((&text[..start], key, rest));
        }
    }
    None
}

/// Lists the key of each `{{KEY}}` in `text`.
pub fn placeholders(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (_, key, rest) = placeholder(text)?;
        text = rest;
        Some(key)
    })
}

fn is_in_key(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_.-".contains(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_hint(expected: Hint, names: &[&str]) {
        for name in names {
            assert_eq!(hint(name.as_bytes()), expected, "{name}");
        }
    }

    #[test]
    fn names_are_judged_by_their_words() {
        assert_hint(
            Hint::Password,
            &[
                "DB_PASSWORD",
                "PGPASSWORD",
                "MYSQL_PWD",
                "smtp.pass",
                "PIN",
                "Pwd_2",
            ],
        );
        assert_hint(
            Hint::Token,
            &[
                "apiKey",
                "_authToken",
                "SECRET_KEY_BASE",
                "X-Api-Key",
                "GITHUB_PAT",
                "AZURE_STORAGE_KEY",
            ],
        );
        assert_hint(
            Hint::Setting,
            &[
                "TOKEN_TTL",
                "MAX_TOKENS",
                "SSH_AUTH_SOCK",
                "PWD",
                "SORT_KEY",
                "GIT_CONFIG_KEY_0",
            ],
        );
        assert_hint(
            Hint::Neutral,
            &[
                "K",
                "GIT_ASKPASS",
                "KEYBOARD",
                "AUTHOR",
                "TOKENIZERS_PARALLELISM",
                "",
            ],
        );
    }

    #[test]
    fn a_setting_can_mention_a_secret() {
        assert_eq!(hint(b"PASSWORD_FILE"), Hint::Setting);
        assert_eq!(mention(b"PASSWORD_FILE"), Hint::Password);
        assert_eq!(mention(b"LOG_FILE"), Hint::Neutral);
    }

    #[test]
    fn only_whole_placeholders_are_found() {
        let text = "{{}} {{A}} {{ b.c-d }} {{E F}} {{G} {{H";
        assert_eq!(Vec::from_iter(placeholders(text)), ["A", "b.c-d"]);
        assert_eq!(placeholder("x{{A}}y"), Some(("x", "A", "y")));
    }
}
