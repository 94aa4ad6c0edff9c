//! What `hushgate-core` released.

use std::fmt::{Debug, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use hushgate_core::{
    Config, ConfigError, HostRule, InvalidHost, OnError, Part, Policy, Secret, name, path, quote,
    text, url,
};
use serde::de::DeserializeOwned;

fn name_hint_variants(this: name::Hint) {
    match this {
        name::Hint::Password => {}
        name::Hint::Token => {}
        name::Hint::Setting => {}
        name::Hint::Neutral => {}
    }
}

const _: fn(name::Hint) -> bool = name::Hint::is_secret;
implements!(name::Hint: Clone + Copy + Debug + Eq + PartialEq + Send + Sync);

const _: fn(&[u8]) -> name::Hint = name::hint;
const _: fn(&[u8]) -> name::Hint = name::mention;
const _: fn(&[u8]) -> bool = name::is_variable;
const _: fn(&str) -> Option<(&str, &str, &str)> = name::placeholder;

fn name_placeholders(text: &str) -> impl Iterator<Item = &str> {
    name::placeholders(text)
}

const _: fn(&Path) -> PathBuf = path::without_parents;
const _: fn(&[u8]) -> Vec<u8> = quote::bytes;
const _: fn(&str) -> String = quote::word;
const _: fn(&str, &[u8]) -> Vec<u8> = quote::export;
const _: fn(&str) -> String = quote::printable;
const _: fn(&[u8]) -> bool = text::is_common_word;
const _: fn(&str, &str) -> bool = text::is_among;
const _: fn(&str, &str) -> bool = text::is_among_in_any_case;
const _: fn(&str, Option<Range<usize>>) -> usize = text::line_at;
const _: fn(&[u8]) -> bool = text::is_wordlike;

fn text_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    text::words(text)
}

const _: fn(&[u8], Range<usize>) -> usize = text::surprises;
const _: fn(&[u8], usize) -> bool = text::is_random;
const _: fn(&[u8]) -> bool = text::is_sample;
const _: fn(&[u8]) -> bool = text::is_slot;

fn url_url_parts_literal(
    user: Option<Range<usize>>,
    password: Option<Range<usize>>,
    host: Range<usize>,
) -> url::UrlParts {
    url::UrlParts {
        user,
        password,
        host,
    }
}

const _: fn(&[u8]) -> Option<url::UrlParts> = url::UrlParts::parse;
implements!(url::UrlParts: Debug + Eq + PartialEq + Send + Sync);

const _: fn(&[u8]) -> &[u8] = url::without_port;

const _: fn(&HostRule, &HostRule) -> bool = HostRule::covers;
const _: fn(&HostRule) -> bool = HostRule::is_loopback;
const _: fn(&HostRule) -> bool = HostRule::is_wildcard;
const _: fn(&[HostRule]) -> String = HostRule::list;
const _: fn(HostRule) -> HostRule = HostRule::on_any_port;
implements!(HostRule: Clone + Debug + DeserializeOwned + Display + Eq + FromStr<Err = InvalidHost>);
implements!(HostRule: PartialEq + Send + Sync + TryFrom<String, Error = InvalidHost>);

const _: InvalidHost = InvalidHost;
implements!(InvalidHost: Debug + Display + Send + Sync + std::error::Error);

const _: fn(Config) -> Vec<PathBuf> = |this| this.files;
const _: fn(&str) -> Result<Config, ConfigError> = Config::parse;

fn config_untrusted(this: Config, is_inside_project: impl Fn(&PathBuf) -> bool) -> Config {
    Config::untrusted(this, is_inside_project)
}

const _: fn(&Config) -> Vec<String> = Config::summary;
implements!(Config: Clone + Debug + Default + DeserializeOwned + PartialEq + Send + Sync);

implements!(ConfigError: Clone + Debug + Display + Send + Sync + std::error::Error);

fn on_error_variants(this: OnError) {
    match this {
        OnError::Withhold => {}
        OnError::Pass => {}
    }
}

implements!(OnError: Clone + Copy + Debug + Default + DeserializeOwned + Eq + PartialEq + Send);
implements!(OnError: Sync);

fn part_variants(this: Part) {
    match this {
        Part::Body => {}
        Part::Path => {}
    }
}

implements!(Part: Clone + Copy + Debug + DeserializeOwned + Eq + PartialEq + Send + Sync);

fn policy_literal(organisation: Config, user: Config, project: Config) -> Policy {
    Policy {
        organisation,
        user,
        project,
    }
}

const _: fn(&Policy) -> OnError = Policy::on_error;
const _: fn(&Policy, &str) -> Option<bool> = Policy::is_secret;
const _: fn(&Policy, &str) -> Option<Vec<HostRule>> = Policy::hosts;
const _: fn(&Policy, &str) -> Vec<HostRule> = Policy::hosts_to_extend;
const _: fn(&Policy, &str, &[HostRule]) -> Vec<HostRule> = Policy::hosts_if_allowed;
const _: fn(&mut Policy, &str, Vec<HostRule>) = Policy::bind;
const _: fn(&Policy, &str) -> Vec<Part> = Policy::send_in;
const _: fn(&Policy) -> bool = Policy::wants_broker;
const _: fn(&Policy) -> Vec<HostRule> = Policy::allow_private;

fn policy_files(this: &Policy) -> impl Iterator<Item = &PathBuf> {
    Policy::files(this)
}

implements!(Policy: Clone + Debug + Default + Send + Sync);

fn secret_new(bytes: impl Into<Vec<u8>>) -> Secret {
    Secret::new(bytes)
}

const _: fn(&Secret) -> &[u8] = Secret::expose;
implements!(Secret: Clone + Debug + Send + Sync);
