//! Writes the text of a guest's files that hold values.
//!
//! Security property: a value is always quoted for the program that reads it. Keys and hosts are
//! written as they are, because the store admits only plain ones.

use std::collections::{BTreeMap, BTreeSet};

use data_encoding::BASE64;
use hushgate_core::quote;
use hushgate_store::forge::{self, Login};
use hushgate_store::{Contents, Entry, Scope, Slot};

const WARNING: &str = "# hushgate replaces this file on each apply.\n";

/// The shell's test of whether `$here` is in the scope `$1`, also through links.
const WITHIN: &str = concat!(
    r#"( scope=$(cd "$HOME/$1" 2>/dev/null && pwd -P) && "#,
    r#"case $here/ in "$scope"/*) ;; *) false ;; esac )"#
);

/// What the credential helper does in the place of giving a token that git's protocol cannot carry.
const REFUSE_TOKEN: &str =
    "echo 'hushgate: the token has a line break in it' >&2; echo quit=1; exit";

/// The files that one guest's secrets become.
///
/// A scope sorts before those below it, so in each file the deepest value comes last and wins.
pub struct SecretFiles<'c>(&'c Contents);

impl<'c> SecretFiles<'c> {
    /// Takes the `contents` of one guest alone.
    pub fn new(contents: &'c Contents) -> Self {
        Self(contents)
    }

    /// Returns the scopes that have secrets, except for the global one.
    pub fn scopes(&self) -> BTreeSet<Scope> {
        self.scoped().map(|(slot, _)| slot.scope.clone()).collect()
    }

    /// Returns the script that exports the global secrets, if there are any.
    pub fn global_exports(&self) -> Option<String> {
        let exports = self.exports(&Scope::default());
        if exports.is_empty() {
            return None;
        }
        Some(format!("{WARNING}{exports}"))
    }

    /// Returns the lines of a scope's `.env`.
    ///
    /// They include what the scope inherits, since direnv loads only the nearest file.
    pub fn dotenv(&self, scope: &Scope) -> String {
        let mut deepest_values = BTreeMap::new();
        for (slot, entry) in self.scoped() {
            if slot.scope.holds(scope) {
                deepest_values.insert(&slot.key, entry.expose());
            }
        }

        let mut lines = String::new();
        for (key, value) in deepest_values {
            lines += &format!("{key}={}\n", quoted_for_direnv(value));
        }
        lines
    }

    /// Returns the script that sets the working directory's secrets, if there are any secrets.
    ///
    /// It first drops those of a scope that was left, and needs no direnv.
    pub fn directory_script(&self) -> Option<String> {
        self.0.iter().next()?;
        let mut script = format!("{WARNING}_hushgate_within() (here=$(pwd -P); {WITHIN})\n");

        for (Slot { key, .. }, entry) in self.scoped() {
            let value = quote::word(entry.expose());
            script += &format!("case ${{{key}-}} in {value}) unset {key} ;; esac\n");
        }

        script += &self.exports(&Scope::default());
        for scope in self.scopes() {
            let folder = quote::word(&scope.to_string());
            script += &format!(
                "if _hushgate_within {folder}; then\n{}fi\n",
                self.exports(&scope)
            );
        }
        Some(script)
    }

    /// Returns the script that is git's credential helper, if any secret is a token for git.
    pub fn git_helper(&self) -> Option<String> {
        let mut choices = String::new();
        for (slot, entry) in self.0.iter() {
            if let Some(login) = forge::login(slot, entry) {
                choices += &choice_of_login(&slot.scope, &login);
            }
        }
        if choices.is_empty() {
            return None;
        }

        let protocol = include_str!("../../scripts/git-credential.sh");
        Some(format!(
            "{WARNING}within() {WITHIN}\nchoose() {{\n{choices}}}\n{protocol}"
        ))
    }

    /// Returns the config that makes that script git's only helper for each host with a token.
    pub fn git_config(&self) -> Option<String> {
        let hosts: BTreeSet<String> = self
            .0
            .iter()
            .filter_map(|(slot, entry)| forge::login(slot, entry))
            .map(|login| login.host)
            .collect();
        if hosts.is_empty() {
            return None;
        }

        let mut config = WARNING.to_owned();
        for host in hosts {
            config += &format!("[credential \"https://{host}\"]\n");
            config += "\thelper =\n\thelper = !sh ~/.config/hushgate/git-credential\n";
        }
        Some(config)
    }

    /// Returns the secrets that are not global.
    fn scoped(&self) -> impl Iterator<Item = (&Slot, &Entry)> {
        self.0.iter().filter(|(slot, _)| !slot.scope.is_global())
    }

    /// Returns the lines of shell that export the secrets of exactly this scope.
    fn exports(&self, scope: &Scope) -> String {
        let mut lines = String::new();
        for (slot, entry) in self.0.iter() {
            if slot.scope == *scope {
                lines += &format!("export {}={}\n", slot.key, quote::word(entry.expose()));
            }
        }
        lines
    }
}

/// Returns the helper's line that chooses `login` for its own host, from inside `scope`.
fn choice_of_login(scope: &Scope, login: &Login) -> String {
    let Login { host, user, token } = login;
    let action = if login.is_usable() {
        let basic = BASE64.encode(format!("{user}:{token}").as_bytes());
        format!("user={user} token={} basic={basic}", quote::word(token))
    } else {
        REFUSE_TOKEN.to_owned()
    };

    let folder = quote::word(&scope.to_string());
    format!("if [ \"$host\" = {host} ] && within {folder}; then {action}; fi\n")
}

/// Quotes `value` so that direnv reads it back unchanged from a `.env`.
///
/// direnv knows no escape in single quotes. In double quotes it expands `\n`, then escapes, then
/// `$`, each blind to the others, so `$` and `\` are written as the default of a variable with no
/// name.
fn quoted_for_direnv(value: &str) -> String {
    if !value.contains(['\'', '\n', '\r']) && !value.ends_with('\\') {
        return format!("'{value}'");
    }

    let mut quoted = String::from('"');
    for character in value.chars() {
        match character {
            '\n' => quoted += r"\n",
            '\r' => quoted += r"\r",
            '"' => quoted += "\\\"",
            '$' => quoted += "${:-$}",
            '\\' => quoted += r"${:-\\}",
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{contents, owner};

    #[test]
    fn direnv_gets_a_value_on_one_line_with_nothing_to_expand() {
        assert_eq!(quoted_for_direnv(r#"$A "b" \c"#), r#"'$A "b" \c'"#);
        assert_eq!(
            quoted_for_direnv("it's $A\r\n\""),
            r#""it's ${:-$}A\r\n\"""#
        );
        assert_eq!(quoted_for_direnv(r"a\"), r#""a${:-\\}""#);
    }

    #[test]
    fn a_dotenv_inherits_from_enclosing_scopes_only() {
        let contents = contents("G=g\n[a]\nA=a\nK=outer\n[a/b]\nK=inner\n[a/b/c]\nC=c\n[ab]\nX=x");
        let scope = Scope::parse(&owner(), "a/b").unwrap();

        assert_eq!(
            SecretFiles::new(&contents).dotenv(&scope),
            "A='a'\nK='inner'\n"
        );
    }

    #[test]
    fn no_file_is_made_for_secrets_that_are_not_there() {
        let scoped = contents("[a]\nK=v");
        let global = contents("GH_TOKEN=t");

        assert_eq!(SecretFiles::new(&contents("")).directory_script(), None);
        assert_eq!(SecretFiles::new(&scoped).global_exports(), None);
        assert_eq!(SecretFiles::new(&global).git_helper(), None);
        assert_eq!(SecretFiles::new(&global).git_config(), None);
    }

    #[test]
    fn the_helper_has_a_token_for_its_host_and_scope_unless_it_has_a_line_break() {
        let contents = contents("[a]\nGH_TOKEN=t\n[b]\nGH_TOKEN:=\"made\\nup\"");
        let files = SecretFiles::new(&contents);

        let helper = files.git_helper().unwrap();

        assert!(helper.contains(
            "if [ \"$host\" = github.com ] && within 'a'; then user=x-access-token token='t' "
        ));
        assert!(helper.contains(&format!("within 'b'; then {REFUSE_TOKEN}; fi\n")));
        assert!(!helper.contains("made\nup"));
        assert_eq!(
            files.git_config().unwrap().matches("[credential").count(),
            1
        );
    }
}
