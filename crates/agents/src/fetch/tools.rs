//! The commands that print secrets, and how each lays them out.

use hushgate_core::{name, text};
use hushgate_redact::fetched::Layout::{self, Bare, Pairs, Record, Settings, Terraform};

use super::filters::{selects_a_secret, selects_only_names};
use super::remote;
use crate::shell::last_part;

/// The commands that print secrets. The first row that fits decides.
///
/// A row has the programs, and the words that must be among the arguments in this order. `|`
/// divides a word's alternatives.
#[rustfmt::skip]
const COMMANDS: &[(&str, &str, Layout)] = &[
    // Password managers
    ("op", "environment read", Pairs),
    ("op", "read|signin", Bare),
    ("op", "inject", Pairs),
    ("op", "document get", Bare),
    ("op", "item get|create|edit", Record),
    ("op", "service-account|token create", Bare),
    ("bw", "get item", Record),
    ("bw", "list items", Record),
    ("bw", "get password|totp|notes|attachment", Bare),
    ("bw", "unlock|export", Bare),
    ("bws", "secret get|list|create|edit", Record),
    ("rbw", "get|code", Bare),
    ("lpass keepassxc-cli", "show", Bare),
    ("pass gopass passage", "show|otp|generate|grep|cat", Bare),
    ("security", "find-generic-password|find-internet-password -w|-g", Bare),
    ("secret-tool", "lookup|search", Bare),
    ("keyring", "get", Bare),

    // Secret managers
    ("vault bao", "kv get", Record),
    ("vault bao", "token create", Record),
    ("vault bao", "print token", Bare),
    ("vault bao", "operator init", Pairs),
    ("vault bao", "read|unwrap|login", Record),
    ("vault bao", "write", Record),
    ("doppler", "secrets", Pairs),
    ("doppler", "configure get token", Bare),
    ("doppler", "tokens create", Pairs),
    ("infisical", "secrets|export", Pairs),
    ("chamber", "read|export|env", Pairs),
    ("berglas", "access", Bare),
    ("teller", "env|sh|export", Pairs),
    ("esc", "open", Pairs),

    // Encrypted files
    ("sops", "-d|--decrypt|decrypt", Pairs),
    ("dotenvx", "get|keypair", Pairs),
    ("dotenvx", "decrypt --stdout", Pairs),
    ("rails", "credentials:show|secrets:show|encrypted:show", Pairs),
    ("rails", "credentials:fetch", Bare),
    ("ansible-vault", "view", Pairs),
    ("ansible-vault", "decrypt --output", Pairs),
    ("ejson", "decrypt", Pairs),
    ("kamal", "secrets print|fetch|extract", Pairs),
    ("helm", "secrets decrypt|view", Pairs),
    ("systemd-creds", "decrypt|cat", Bare),

    // Clouds
    ("aws", "secretsmanager get-secret-value|batch-get-secret-value|get-random-password", Record),
    ("aws", "ssm get-parameter|get-parameters|get-parameters-by-path", Record),
    ("aws", "ssm get-parameter-history", Record),
    ("aws", "ecr|ecr-public get-login-password|get-login", Bare),
    ("aws", "get-authorization-token|get-role-credentials|create-access-key|get-token", Record),
    ("aws", "sts assume-role|assume-role-with-web-identity|assume-role-with-saml", Record),
    ("aws", "sts get-session-token|get-federation-token|assume-root", Record),
    ("aws", "kms decrypt|generate-data-key", Record),
    ("aws", "create-key-pair|get-password-data|--include-value|--include-values", Record),
    ("aws", "describe-user-pool-client|create-user-pool-client", Settings),
    ("aws", "generate-db-auth-token", Bare),
    ("aws", "configure export-credentials", Pairs),
    ("aws", "lambda get-function|get-function-configuration", Settings),
    ("aws", "ecs describe-task-definition", Settings),
    ("aws-vault", "export", Pairs),
    ("gcloud", "secrets versions access", Bare),
    ("gcloud", "print-access-token|print-identity-token|print-refresh-token|get-key-string", Bare),
    ("gcloud", "kms decrypt|asymmetric-decrypt|raw-decrypt", Bare),
    ("az", "keyvault|containerapp secret show|set|download", Record),
    ("az", "account get-access-token", Record),
    ("az", "keys|credential|appsettings|connection-string list|show|reset|renew", Record),
    ("az", "--show-values|--expose-token|list-connection-strings", Record),
    ("az", "list-publishing-credentials|list-publishing-profiles", Record),
    ("az", "staticwebapp secrets list", Record),
    ("az", "create-for-rbac|show-connection-string|list-keys|generate-sas", Record),
    ("gh wrangler doctl", "auth token", Bare),
    ("gh", "auth status --show-token|-t", Settings),
    ("heroku", "config:get|auth:token", Bare),
    ("heroku", "config|pg:credentials:url|redis:credentials|authorizations:create", Pairs),
    ("fly flyctl", "auth|tokens token|create", Bare),
    ("netlify", "env:get", Bare),
    ("netlify", "env:list", Pairs),
    ("railway", "variables", Pairs),
    ("firebase", "functions:secrets:access|apphosting:secrets:access", Bare),
    ("firebase", "functions:config:get", Pairs),

    // Infrastructure
    ("terraform tofu terragrunt", "output", Terraform),
    ("terraform tofu terragrunt", "show -json|--json", Terraform),
    ("terraform tofu terragrunt", "state pull", Terraform),
    ("argocd", "initial-password|generate-token", Bare),
    ("pulumi", "--show-secrets", Pairs),
    ("pulumi", "config get", Bare),
    ("kubectl oc", "create token", Bare),
    ("kubectl oc", "view-secret|--show-token", Bare),
    ("oc", "whoami -t", Bare),
    ("kubectl oc", "config view --raw|--flatten", Settings),
    ("helm", "get values|manifest|all", Settings),
    ("docker podman nerdctl", "inspect", Settings),
    ("docker podman nerdctl", "compose config|convert", Settings),
    ("docker-compose podman-compose", "config|convert", Settings),
];

/// The commands that start another with fetched secrets in its environment.
#[rustfmt::skip]
const INJECTORS: [(&str, &str); 3] = [
    ("op doppler infisical dotenvx bws teller railway esc", "run"),
    ("aws-vault chamber berglas", "exec"),
    ("sops", "exec-env"),
];

/// Programs that run a command on another machine or in a container.
const REMOTES: &str = "docker podman nerdctl docker-compose kubectl oc ssh heroku fly flyctl";

/// The words with which a tool that prints secrets lists names or changes something instead.
#[rustfmt::skip]
const QUIET_WORDS: [(&str, &str); 4] = [
    ("doppler", "--only-names"),
    ("infisical", "delete folders generate-example-env"),
    ("docker podman docker-compose", "--services --volumes --images --profiles --quiet"),
    ("sops", "-i --in-place"),
];

/// The commands of `pass`. Any other word is the name of a secret to show.
const PASS_COMMANDS: &str = "init ls list find search insert add edit rm remove delete mv rename \
    cp copy git help version sync";

/// The options that pick a part of a record. Each takes a value.
const SELECTORS: &str = "-field --field --fields --query --template --extract --format -f";

/// The options that make a tool print a value alone.
const BARE_OPTIONS: &str = "--plain --raw -raw --otp -q";

/// The options that name a file to write the secret to.
const FILE_OPTIONS: &str = "--out-file --output --file --plaintext-file -o";

/// The options of kubectl whose value may be the word `secrets`.
const SCOPE_OPTIONS: &str = "-n --namespace --context --cluster -l --selector";

/// The header with which a request goes to Vault's API.
const VAULT_HEADER: &str = "x-vault-token";

/// A program that may print secrets, with its arguments.
pub struct Call<'c> {
    pub program: &'c str,
    pub arguments: &'c [&'c str],
}

/// Returns whether `command` has the name of a program that may fetch secrets.
pub fn may_be_in(command: &str) -> bool {
    let unquoted = command.replace(['"', '\'', '\\'], "");
    let mut words = unquoted.split(|sign: char| !sign.is_ascii_alphanumeric() && sign != '-');
    let is_known = |word: &str| {
        word == "ssh"
            || word.eq_ignore_ascii_case(VAULT_HEADER)
            || COMMANDS
                .chunk_by(|one, next| one.0 == next.0)
                .any(|rows| is_among(rows[0].0, word))
    };
    words.any(|word| (2..=16).contains(&word.len()) && is_known(word))
}

/// Returns whether `word` is in `list`, and is quick to say no.
fn is_among(list: &str, word: &str) -> bool {
    list.len() >= word.len() && list.split(' ').any(|listed| listed == word)
}

/// Returns the program that `word` names, as in `bin/rails` or `@dotenvx/dotenvx@1`.
pub fn program_in(word: &str) -> &str {
    let name = last_part(word);
    name.split('@')
        .next()
        .unwrap_or(name)
        .trim_end_matches(".exe")
}

impl Call<'_> {
    /// Returns how it prints secrets, if it does.
    pub fn layout(&self) -> Option<Layout> {
        if self.asks_for_help() || self.is_listed(&QUIET_WORDS, |words| self.has_any(words)) {
            return None;
        }
        let layout = self.usual_layout()?;

        let selector = self.selector();
        if layout == Settings {
            let picks_secret = selector.is_some_and(|it| name::mention(it.as_bytes()).is_secret());
            return Some(if picks_secret { Bare } else { Settings });
        }
        match selector {
            Some(selector)
                if layout == Record && selects_only_names(selector) && !self.picks_field() =>
            {
                None
            }
            Some(selector) if pairs_names_with_values(selector) && !self.picks_field() => {
                Some(Pairs)
            }
            Some(_) => Some(Bare),
            None if layout != Terraform && self.has_any(BARE_OPTIONS) && !self.is("kubectl oc") => {
                Some(Bare)
            }
            None => Some(layout),
        }
    }

    /// Returns whether it starts a command with fetched secrets in its environment.
    pub fn injects(&self) -> bool {
        self.is_listed(&INJECTORS, |words| self.has_in_order(words))
    }

    /// Returns the file that it is told to write its secret to.
    pub fn file_written(&self) -> Option<&str> {
        let writes_files = self.is("op sops gcloud ansible-vault") || self.has_any("download");
        self.value_of(FILE_OPTIONS)
            .filter(|file| writes_files && *file != "-")
    }

    fn usual_layout(&self) -> Option<Layout> {
        if self.is("kubectl oc") && self.prints_kubernetes_secret() {
            return Some(Record);
        }
        let is_for_vault = |word: &&str| word.to_ascii_lowercase().contains(VAULT_HEADER);
        if self.is("curl") && self.arguments.iter().any(is_for_vault) {
            return Some(Record);
        }
        let row = COMMANDS
            .iter()
            .find(|(programs, words, _)| self.is(programs) && self.has_in_order(words));
        if let Some(&(_, _, layout)) = row {
            // With a name and no format, these print the value alone.
            let names_one =
                self.is("dotenvx") && self.operands().count() > 1 && !self.has_any("--format");
            return Some(if names_one { Bare } else { layout });
        }

        if self.is(REMOTES) {
            return remote::layout(self.arguments);
        }
        self.asks_for_a_secret().then_some(Bare)
    }

    /// Returns whether a command that is in no row names a secret as the thing to print.
    fn asks_for_a_secret(&self) -> bool {
        let asked = match self.program {
            "aws" if self.has_in_order("configure get") => self.operand_after("get"),
            "aws" | "az" => self.value_of("--query"),
            "gcloud" => self.value_of("--format"),
            "rails" => {
                let prints_credentials = |code: &str| {
                    code.contains(".credentials")
                        && code
                            .split([' ', '(', ';'])
                            .any(|word| is_among("puts p pp print", word))
                };
                return self.has_any("runner r") && self.operands().any(prints_credentials);
            }
            _ => None,
        };
        asked.is_some_and(selects_a_secret)
    }

    /// Returns the name of the value that it prints, if it surely prints only that one.
    pub fn name_asked_for(&self) -> Option<&str> {
        if let Some(field) = self.value_of("-field --field") {
            return Some(field);
        }
        let asked = self.operand_after("get config:get")?;
        let is_another = |word: &str| word != asked && !word.contains(char::is_lowercase);
        (self.is("dotenvx heroku doppler") && !self.operands().any(is_another)).then_some(asked)
    }

    /// Returns whether it mostly reports what it has done, as `vault write` does.
    pub fn reports(&self) -> bool {
        (self.is("vault bao") && matches!(self.operands().next(), Some("write" | "login")))
            || (self.is("doppler infisical") && self.has_in_order("secrets set|delete|notes"))
    }

    /// Returns the argument after the first of `words`, unless that is an option.
    fn operand_after(&self, words: &str) -> Option<&str> {
        let pair = self
            .arguments
            .windows(2)
            .find(|pair| is_among(words, pair[0]))?;
        (!pair[1].starts_with('-')).then_some(pair[1])
    }

    /// Returns whether it is `pass NAME`, which shows that secret.
    pub fn shows_by_name(&self) -> bool {
        self.is("pass gopass passage")
            && !self.asks_for_help()
            && self
                .operands()
                .next()
                .is_some_and(|word| !text::is_among(PASS_COMMANDS, word))
    }

    fn prints_kubernetes_secret(&self) -> bool {
        let mut kinds = self
            .arguments
            .windows(2)
            .filter(|pair| !is_among(SCOPE_OPTIONS, pair[0]) && !pair[1].starts_with('-'))
            .flat_map(|pair| pair[1].split([',', '/', '.']));
        let format = self.value_of("-o --output --template --raw");
        self.has_any("get create apply patch replace")
            && kinds.any(|kind| text::is_among_in_any_case("secret secrets", kind))
            && format.is_some_and(|format| !matches!(format, "name" | "wide"))
    }

    /// Returns the expression that picks a part of its output, if it has one.
    fn selector(&self) -> Option<&str> {
        if self.is("kubectl oc") {
            let format = self
                .value_of("--template")
                .or(self.value_of("-o --output"))?;
            return format.contains(['=', '{']).then_some(format);
        }
        let takes_template = self.has_any("inspect");
        let options = SELECTORS.trim_end_matches(if takes_template { "" } else { " --format -f" });
        self.value_of(options)
    }

    /// Returns whether its selector is the name of a field inside the secret.
    fn picks_field(&self) -> bool {
        self.value_of("-field --field --fields --extract").is_some()
    }

    fn asks_for_help(&self) -> bool {
        self.has_any("--help -help")
            || matches!(self.arguments, ["help", ..] | [.., "-h"])
            || (self.is("aws")
                && matches!(self.arguments, [.., before, "help"] if !before.starts_with('-')))
    }

    pub fn is(&self, programs: &str) -> bool {
        is_among(programs, self.program)
    }

    fn is_listed(&self, rows: &[(&str, &str)], fits: impl Fn(&str) -> bool) -> bool {
        rows.iter()
            .any(|(programs, words)| self.is(programs) && fits(words))
    }

    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.arguments
            .iter()
            .copied()
            .filter(|word| !word.starts_with('-'))
    }

    /// Returns whether one of `words`, which have spaces between them, is an argument.
    pub fn has_any(&self, words: &str) -> bool {
        self.arguments
            .iter()
            .any(|argument| is_among(words, without_value(argument)))
    }

    fn has_in_order(&self, words: &str) -> bool {
        let mut arguments = self.arguments.iter();
        words.split(' ').all(|alternatives| {
            arguments.any(|argument| {
                alternatives
                    .split('|')
                    .any(|word| word == without_value(argument))
            })
        })
    }

    /// Returns the value of the last of `options`, written as `-o V`, `-o=V` or `-oV`.
    pub fn value_of(&self, options: &str) -> Option<&str> {
        for (number, argument) in self.arguments.iter().enumerate().rev() {
            for option in options.split(' ') {
                match argument.strip_prefix(option) {
                    Some("") => return self.arguments.get(number + 1).copied(),
                    Some(rest) if rest.starts_with('=') => return Some(&rest[1..]),
                    Some(rest) if option == "-o" => return Some(rest),
                    _ => {}
                }
            }
        }
        None
    }
}

/// Returns whether `selector` picks a name and more, as `[Name,Value]` does.
fn pairs_names_with_values(selector: &str) -> bool {
    selector.to_ascii_lowercase().contains("name")
        && (selector.contains(',') || selector.contains("range"))
}

/// Returns `argument` without its `=value`, if it is an option.
fn without_value(argument: &str) -> &str {
    match argument.split_once('=') {
        Some((option, _)) if option.starts_with('-') => option,
        _ => argument,
    }
}
