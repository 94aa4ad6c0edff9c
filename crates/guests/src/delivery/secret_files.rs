//! The text of the files that hold values.

use std::collections::{BTreeMap, BTreeSet};

use data_encoding::BASE64;
use hushgate_core::quote;
use hushgate_store::forge::{self, Login};
use hushgate_store::{Contents, Scope};

const WARNING: &str = "# hushgate replaces this file on each apply.\n";
/// Whether `$here` is in a scope, also through links.
const WITHIN: &str = r#"( scope=$(cd "$HOME/$1" 2>/dev/null && pwd -P) && case $here/ in "$scope"/*) ;; *) false ;; esac )"#;

/// One guest's. A scope sorts before those below it.
pub struct Secrets<'c>(pub &'c Contents);

fn export(key: &str, value: &str) -> String {
    format!("export {key}={}\n", quote::word(value))
}

/// direnv knows no escape in single quotes. In double quotes it expands `\n`, then escapes, then `$`, each blind to the
/// others, so `$` and `\` are written as the default of a variable with no name.
fn for_direnv(value: &str) -> String {
    if !value.contains(['\'', '\n', '\r']) && !value.ends_with('\\') {
        return format!("'{value}'");
    }
    let mut quoted = String::from('"');
    for c in value.chars() {
        match c {
            '\n' => quoted += r"\n",
            '\r' => quoted += r"\r",
            '"' => quoted += "\\\"",
            '$' => quoted += "${:-$}",
            '\\' => quoted += r"${:-\\}",
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

impl Secrets<'_> {
    pub fn scopes(&self) -> BTreeSet<&Scope> {
        self.0
            .iter()
            .map(|(slot, _)| &slot.scope)
            .filter(|scope| !scope.is_global())
            .collect()
    }

    fn exports(&self, scope: &Scope) -> String {
        self.0
            .iter()
            .filter(|(slot, _)| slot.scope == *scope)
            .map(|(slot, entry)| export(&slot.key, entry.expose()))
            .collect()
    }

    pub fn global(&self) -> Option<String> {
        Some(self.exports(&Scope::default()))
            .filter(|exports| !exports.is_empty())
            .map(|exports| WARNING.to_owned() + &exports)
    }

    /// With what the scope inherits, since direnv loads only the nearest file.
    pub fn dotenv(&self, scope: &Scope) -> String {
        let applying = self
            .0
            .iter()
            .filter(|(slot, _)| !slot.scope.is_global() && slot.scope.holds(scope));
        let deepest: BTreeMap<_, _> = applying
            .map(|(slot, entry)| (&slot.key, entry.expose()))
            .collect();
        deepest
            .into_iter()
            .map(|(key, value)| format!("{key}={}\n", for_direnv(value)))
            .collect()
    }

    /// Sets the working directory's secrets, and drops those of a scope that was left. It needs no direnv.
    pub fn for_directory(&self) -> Option<String> {
        let mut script = format!("{WARNING}_hushgate_within() (here=$(pwd -P); {WITHIN})\n");
        for (slot, entry) in self.0.iter().filter(|(slot, _)| !slot.scope.is_global()) {
            script += &format!(
                "case ${{{0}-}} in {1}) unset {0} ;; esac\n",
                slot.key,
                quote::word(entry.expose())
            );
        }
        script += &self.exports(&Scope::default());
        for scope in self.scopes() {
            script += &format!(
                "if _hushgate_within {}; then\n{}fi\n",
                quote::word(&scope.to_string()),
                self.exports(scope)
            );
        }
        self.0.iter().next().map(|_| script)
    }

    fn logins(&self) -> impl Iterator<Item = (&Scope, Login<'_>)> {
        self.0
            .iter()
            .filter_map(|(slot, entry)| Some((&slot.scope, forge::login(slot, entry)?)))
    }

    pub fn git_helper(&self) -> Option<String> {
        let choice = |(scope, login): (&Scope, Login)| {
            let Login { host, user, token } = &login;
            let basic = BASE64.encode(format!("{user}:{token}").as_bytes());
            let action = match login.is_usable() {
                true => format!("user={user} token={} basic={basic}", quote::word(token)),
                false => "echo 'hushgate: the token has a line break in it' >&2; echo quit=1; exit"
                    .to_owned(),
            };
            format!(
                "if [ \"$host\" = {host} ] && within {}; then {action}; fi\n",
                quote::word(&scope.to_string())
            )
        };
        let choices: String = self.logins().map(choice).collect();
        let rest = include_str!("../../scripts/git-credential.sh");
        (!choices.is_empty())
            .then(|| format!("{WARNING}within() {WITHIN}\nchoose() {{\n{choices}}}\n{rest}"))
    }

    pub fn git_config(&self) -> Option<String> {
        let hosts: BTreeSet<String> = self.logins().map(|(_, login)| login.host).collect();
        let section = |host| {
            format!(
                "[credential \"https://{host}\"]\n\thelper =\n\thelper = !sh ~/.config/hushgate/git-credential\n"
            )
        };
        (!hosts.is_empty())
            .then(|| WARNING.to_owned() + &hosts.iter().map(section).collect::<String>())
    }
}
