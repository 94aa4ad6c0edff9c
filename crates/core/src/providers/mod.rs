//! Knows the hosts of well-known keys, and where each host reads its key.
//!
//! They count when no config names any hosts.
//!
//! Security property: no row sends a key's text to a host whose name a stranger can get.

mod table;

use self::table::PROVIDERS;
use crate::HostRule;
use crate::url::UrlParts;

/// A place in a request where a provider reads its key.
#[derive(Debug, PartialEq, Eq)]
pub enum Field {
    /// The header of this name, in lower case.
    Header(&'static str),
    /// The query's parameter of this name.
    Query(&'static str),
    /// The path, right after this start.
    PathAfter(&'static str),
}

/// One provider's keys.
pub struct Provider {
    /// The names that its own tools and SDKs read.
    names: &'static [&'static str],
    /// The hosts that get those keys. Customers choose none of them, unless the key only signs.
    hosts: &'static [&'static str],
    /// Where it reads a key. Anywhere else it might store the text, and show it to others.
    pub fields: &'static [Field],
    /// Whether its hosts get only signed requests.
    pub only_signs: bool,
    /// How the hosts that customers get end. Only the one that a key's neighbour names counts.
    tenant_endings: &'static [&'static str],
    /// The settings that hold the start of such a host's name, in place of a URL.
    tenant_settings: &'static [&'static str],
}

impl Provider {
    fn has_name(&self, key: &str) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(key))
    }

    /// Lists the customer's hosts that the setting `name`, with this `value`, stands for.
    fn tenant_hosts(&self, name: &str, value: &[u8]) -> Vec<String> {
        let host = UrlParts::parse(value).map_or(value, |url| &value[url.host]);
        let host = String::from_utf8_lossy(host).to_ascii_lowercase();

        if self
            .tenant_endings
            .iter()
            .any(|ending| host.ends_with(ending))
        {
            return vec![host];
        }
        if self
            .tenant_settings
            .iter()
            .any(|setting| name.ends_with(setting))
        {
            return self
                .tenant_endings
                .iter()
                .map(|ending| format!("{host}{ending}"))
                .collect();
        }
        Vec::new()
    }
}

/// Finds the provider of the key named `key`.
pub fn find(key: &str) -> Option<&'static Provider> {
    // A credential file's key has its section in front, as in `default.aws_secret_access_key`.
    let key = key.rsplit('.').next().unwrap_or(key);
    PROVIDERS.iter().find(|provider| provider.has_name(key))
}

/// Lists the built-in hosts of the key named `key`.
pub fn hosts(key: &str) -> Vec<HostRule> {
    let hosts = find(key).map(|provider| provider.hosts).unwrap_or_default();
    hosts.iter().filter_map(|host| host.parse().ok()).collect()
}

/// Lists the customer's own hosts at the provider of `key`, as its `neighbours` name them.
pub fn endpoints_beside<'n>(
    key: &str,
    neighbours: impl Iterator<Item = (&'n str, &'n [u8])>,
) -> Vec<HostRule> {
    let Some(provider) = find(key).filter(|provider| !provider.tenant_endings.is_empty()) else {
        return Vec::new();
    };

    let mut rules = Vec::new();
    for (name, value) in neighbours {
        for host in provider.tenant_hosts(name, value) {
            // A `*` in a project's file must not become a wildcard.
            if let Ok(rule) = host.parse::<HostRule>()
                && !rule.is_wildcard()
            {
                rules.push(rule);
            }
        }
    }
    rules
}

#[cfg(test)]
mod tests {
    use super::*;

    fn beside(key: &str, name: &str, value: &str) -> String {
        let neighbours = [(name, value.as_bytes())];
        HostRule::list(&endpoints_beside(key, neighbours.into_iter()))
    }

    #[test]
    fn every_row_is_valid_and_no_name_is_in_two() {
        assert!(PROVIDERS.len() > 70);
        for provider in PROVIDERS {
            for name in provider.names {
                assert_eq!(HostRule::list(&hosts(name)), provider.hosts.join(", "));
            }
        }
    }

    /// A new wildcard needs the same check as these had: that no customer gets a name under it.
    #[test]
    fn only_these_wildcards_get_a_keys_text() {
        let checked = [
            "*.api.cognitive.microsoft.com",
            "*.pkg.github.com",
            "*.nr-data.net",
        ];
        for provider in PROVIDERS.iter().filter(|provider| !provider.only_signs) {
            for host in provider.hosts.iter().filter(|host| host.starts_with('*')) {
                assert!(
                    checked.contains(host) || host.starts_with("*.logs."),
                    "{host}"
                );
            }
        }
    }

    #[test]
    fn no_key_is_sent_to_a_host_that_a_stranger_can_rent() {
        for rented in [
            "abc123.execute-api.us-east-1.amazonaws.com",
            "abc123.lambda-url.us-east-1.on.aws",
            "storage.googleapis.com",
            "bucket.storage.googleapis.com",
            "www.googleapis.com",
            "gateway.ai.cloudflare.com",
            "abc123.us-east-1.aws.endpoints.huggingface.cloud",
            "stranger.openai.azure.com",
            "stranger-dsn.algolia.net",
            "stranger.svc.aped-4627-b74a.pinecone.io",
            "stranger.pstn.twilio.com",
            "stranger.sentry.io",
            "stranger.datadoghq.com",
            "stranger.github.com",
        ] {
            let rented: HostRule = rented.parse().unwrap();
            for provider in PROVIDERS.iter().filter(|provider| !provider.only_signs) {
                assert!(
                    !hosts(provider.names[0])
                        .iter()
                        .any(|host| host.covers(&rented)),
                    "{rented}"
                );
            }
        }
    }

    #[test]
    fn a_neighbour_names_only_a_host_of_the_keys_own_provider() {
        let azure = "AZURE_OPENAI_API_KEY";
        assert_eq!(
            beside(azure, "ENDPOINT", "https://shop.openai.azure.com/"),
            "shop.openai.azure.com"
        );
        assert!(
            beside("ALGOLIA_API_KEY", "VITE_ALGOLIA_APP_ID", "AB12")
                .contains("ab12-dsn.algolia.net")
        );
        for value in [
            "https://other.test/.openai.azure.com",
            "https://*.openai.azure.com",
            "other.test/",
        ] {
            assert_eq!(beside(azure, "ENDPOINT", value), "");
        }
        assert_eq!(
            beside(
                "OPENAI_API_KEY",
                "ENDPOINT",
                "https://shop.openai.azure.com"
            ),
            ""
        );
    }
}
