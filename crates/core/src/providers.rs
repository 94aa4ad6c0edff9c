//! The hosts of well-known keys, for when no config names any, and where each host reads its key.
//!
//! Security property: no row sends a key's text to a host whose name a stranger can get.

use self::Field::{Header, PathAfter, Query};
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
    /// Where those send them. Customers choose none of these names, unless the key only signs.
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

const AUTH: Field = Header("authorization");

/// Makes a row for a provider that reads the `Authorization` header.
const fn row(names: &'static [&'static str], hosts: &'static [&'static str]) -> Provider {
    Provider {
        names,
        hosts,
        fields: &[AUTH],
        only_signs: false,
        tenant_endings: &[],
        tenant_settings: &[],
    }
}

/// Makes a row for a part of an AWS login. Anyone can rent a bucket or a server at these hosts.
const fn aws(names: &'static [&'static str], fields: &'static [Field]) -> Provider {
    let hosts = &[
        "*.amazonaws.com",
        "*.amazonaws.com.cn",
        "*.api.aws",
        "*.on.aws",
    ];
    Provider {
        fields,
        only_signs: true,
        ..row(names, hosts)
    }
}

impl Provider {
    const fn reading(self, fields: &'static [Field]) -> Self {
        Self { fields, ..self }
    }

    const fn with_tenants(
        self,
        settings: &'static [&'static str],
        endings: &'static [&'static str],
    ) -> Self {
        Self {
            tenant_settings: settings,
            tenant_endings: endings,
            ..self
        }
    }
}

static PROVIDERS: &[Provider] = &[
    row(
        &["AIRTABLE_API_KEY", "AIRTABLE_TOKEN"],
        &["api.airtable.com", "content.airtable.com"],
    ),
    row(
        &[
            "ALGOLIA_API_KEY",
            "ALGOLIA_ADMIN_KEY",
            "ALGOLIA_ADMIN_API_KEY",
        ],
        &[
            "analytics.algolia.com",
            "analytics.us.algolia.com",
            "analytics.de.algolia.com",
        ],
    )
    .reading(&[
        AUTH,
        Header("x-algolia-api-key"),
        Query("x-algolia-api-key"),
    ])
    .with_tenants(
        &["ALGOLIA_APP_ID", "ALGOLIA_APPLICATION_ID"],
        &[
            ".algolia.net",
            "-dsn.algolia.net",
            "-1.algolianet.com",
            "-2.algolianet.com",
            "-3.algolianet.com",
        ],
    ),
    row(
        &["ANTHROPIC_API_KEY", "ANTHROPIC_ADMIN_KEY"],
        &["api.anthropic.com"],
    )
    .reading(&[AUTH, Header("x-api-key")]),
    row(
        &["ASSEMBLYAI_API_KEY"],
        &[
            "api.assemblyai.com",
            "api.eu.assemblyai.com",
            "streaming.assemblyai.com",
            "streaming.eu.assemblyai.com",
            "llm-gateway.assemblyai.com",
        ],
    )
    .reading(&[AUTH, Query("token")]),
    aws(&["AWS_SECRET_ACCESS_KEY"], &[]),
    aws(&["AWS_SESSION_TOKEN"], &[Header("x-amz-security-token")]),
    aws(&["AWS_ACCESS_KEY_ID"], &[AUTH]),
    row(
        &["AZURE_OPENAI_API_KEY"],
        &["*.api.cognitive.microsoft.com"],
    )
    .reading(&[
        AUTH,
        Header("api-key"),
        Header("ocp-apim-subscription-key"),
        Query("api-key"),
    ])
    .with_tenants(
        &["AZURE_RESOURCE_NAME", "AZURE_OPENAI_API_INSTANCE_NAME"],
        &[
            ".openai.azure.com",
            ".cognitiveservices.azure.com",
            ".services.ai.azure.com",
        ],
    ),
    row(
        &["BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"],
        &["api.search.brave.com"],
    )
    .reading(&[AUTH, Header("x-subscription-token")]),
    row(
        &["BUILDKITE_API_TOKEN"],
        &[
            "api.buildkite.com",
            "graphql.buildkite.com",
            "packages.buildkite.com",
        ],
    ),
    row(&["CARGO_REGISTRY_TOKEN"], &["crates.io"]),
    row(&["CEREBRAS_API_KEY"], &["api.cerebras.ai"]),
    row(
        &["CIRCLE_TOKEN", "CIRCLECI_TOKEN"],
        &["circleci.com", "runner.circleci.com"],
    )
    .reading(&[AUTH, Header("circle-token"), Query("circle-token")]),
    row(&["CLERK_SECRET_KEY"], &["api.clerk.com", "api.clerk.dev"]),
    row(
        &["CLOUDFLARE_API_TOKEN", "CLOUDFLARE_API_KEY", "CF_API_TOKEN"],
        &["api.cloudflare.com"],
    )
    .reading(&[AUTH, Header("x-auth-key")]),
    row(
        &["CO_API_KEY", "COHERE_API_KEY"],
        &["api.cohere.com", "api.cohere.ai"],
    ),
    row(
        &["DD_API_KEY", "DD_APP_KEY", "DATADOG_API_KEY"],
        &[
            "api.datadoghq.com",
            "*.logs.datadoghq.com",
            "api.us3.datadoghq.com",
            "*.logs.us3.datadoghq.com",
            "api.us5.datadoghq.com",
            "*.logs.us5.datadoghq.com",
            "api.ap1.datadoghq.com",
            "*.logs.ap1.datadoghq.com",
            "api.ap2.datadoghq.com",
            "*.logs.ap2.datadoghq.com",
            "api.datadoghq.eu",
            "*.logs.datadoghq.eu",
            "api.ddog-gov.com",
            "*.logs.ddog-gov.com",
        ],
    )
    .reading(&[
        AUTH,
        Header("dd-api-key"),
        Header("dd-application-key"),
        Query("api_key"),
        Query("application_key"),
    ]),
    row(
        &["DEEPGRAM_API_KEY"],
        &[
            "api.deepgram.com",
            "api.eu.deepgram.com",
            "agent.deepgram.com",
        ],
    )
    .reading(&[AUTH, Header("sec-websocket-protocol")]),
    row(
        &["DEEPL_AUTH_KEY", "DEEPL_API_KEY"],
        &["api.deepl.com", "api-free.deepl.com"],
    )
    .reading(&[AUTH, Query("auth_key")]),
    row(&["DEEPSEEK_API_KEY"], &["api.deepseek.com"]).reading(&[AUTH, Header("x-api-key")]),
    row(
        &["DIGITALOCEAN_TOKEN", "DIGITALOCEAN_ACCESS_TOKEN"],
        &["api.digitalocean.com", "registry.digitalocean.com"],
    ),
    row(
        &["DISCORD_TOKEN", "DISCORD_BOT_TOKEN"],
        &["discord.com", "gateway.discord.gg"],
    ),
    row(&["DOPPLER_TOKEN"], &["api.doppler.com"]).reading(&[AUTH, Header("api-key")]),
    row(
        &["ELEVENLABS_API_KEY"],
        &[
            "api.elevenlabs.io",
            "api.us.elevenlabs.io",
            "api.eu.residency.elevenlabs.io",
            "api.in.residency.elevenlabs.io",
            "api.sg.residency.elevenlabs.io",
        ],
    )
    .reading(&[AUTH, Header("xi-api-key")]),
    row(&["EXA_API_KEY"], &["api.exa.ai"]).reading(&[AUTH, Header("x-api-key")]),
    row(&["FIGMA_TOKEN", "FIGMA_ACCESS_TOKEN"], &["api.figma.com"])
        .reading(&[AUTH, Header("x-figma-token")]),
    row(&["FIRECRAWL_API_KEY"], &["api.firecrawl.dev"]),
    row(&["FIREWORKS_API_KEY"], &["api.fireworks.ai"]),
    row(
        &["FLY_API_TOKEN"],
        &["api.fly.io", "registry.fly.io", "api.machines.dev"],
    ),
    row(
        &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        &[
            "generativelanguage.googleapis.com",
            "aiplatform.googleapis.com",
            "maps.googleapis.com",
            "places.googleapis.com",
            "routes.googleapis.com",
            "roads.googleapis.com",
            "addressvalidation.googleapis.com",
            "translation.googleapis.com",
            "vision.googleapis.com",
            "speech.googleapis.com",
            "texttospeech.googleapis.com",
            "language.googleapis.com",
            "youtube.googleapis.com",
            "sheets.googleapis.com",
            "customsearch.googleapis.com",
            "safebrowsing.googleapis.com",
            "pagespeedonline.googleapis.com",
            "identitytoolkit.googleapis.com",
        ],
    )
    .reading(&[AUTH, Header("x-goog-api-key"), Query("key")]),
    row(
        &["GITHUB_TOKEN", "GH_TOKEN"],
        &[
            "github.com",
            "api.github.com",
            "uploads.github.com",
            "codeload.github.com",
            "gist.github.com",
            "*.pkg.github.com",
            "raw.githubusercontent.com",
            "objects.githubusercontent.com",
            "release-assets.githubusercontent.com",
            "ghcr.io",
            "models.github.ai",
        ],
    )
    .reading(&[AUTH, Header("x-nuget-apikey")]),
    row(&["GITLAB_TOKEN"], &["gitlab.com", "registry.gitlab.com"]).reading(&[
        AUTH,
        Header("private-token"),
        Header("job-token"),
        Query("private_token"),
        Query("access_token"),
    ]),
    row(&["GROQ_API_KEY"], &["api.groq.com"]),
    row(&["HCLOUD_TOKEN"], &["api.hetzner.cloud", "api.hetzner.com"]),
    row(
        &["HEROKU_API_KEY"],
        &[
            "api.heroku.com",
            "api.data.heroku.com",
            "git.heroku.com",
            "registry.heroku.com",
        ],
    ),
    row(
        &["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"],
        &[
            "huggingface.co",
            "router.huggingface.co",
            "api-inference.huggingface.co",
            "datasets-server.huggingface.co",
            "api.endpoints.huggingface.cloud",
        ],
    ),
    row(
        &["HUBSPOT_ACCESS_TOKEN"],
        &["api.hubapi.com", "api-eu1.hubapi.com"],
    ),
    row(
        &["LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"],
        &["api.smith.langchain.com", "eu.api.smith.langchain.com"],
    )
    .reading(&[AUTH, Header("x-api-key")]),
    row(
        &["LINEAR_API_KEY"],
        &["api.linear.app", "uploads.linear.app", "mcp.linear.app"],
    ),
    row(&["LINODE_TOKEN"], &["api.linode.com"]),
    row(
        &["MAILGUN_API_KEY"],
        &["api.mailgun.net", "api.eu.mailgun.net"],
    ),
    row(&["MAPBOX_ACCESS_TOKEN"], &["api.mapbox.com"]).reading(&[AUTH, Query("access_token")]),
    row(
        &["MISTRAL_API_KEY"],
        &["api.mistral.ai", "codestral.mistral.ai"],
    )
    .reading(&[AUTH, Header("x-api-key")]),
    row(&["NEON_API_KEY"], &["console.neon.tech"]),
    row(&["NETLIFY_AUTH_TOKEN"], &["api.netlify.com"]),
    row(
        &["NEW_RELIC_API_KEY", "NEW_RELIC_LICENSE_KEY"],
        &[
            "api.newrelic.com",
            "api.eu.newrelic.com",
            "log-api.newrelic.com",
            "log-api.eu.newrelic.com",
            "metric-api.newrelic.com",
            "metric-api.eu.newrelic.com",
            "trace-api.newrelic.com",
            "trace-api.eu.newrelic.com",
            "insights-collector.newrelic.com",
            "collector.newrelic.com",
            "*.nr-data.net",
        ],
    )
    .reading(&[
        AUTH,
        Header("api-key"),
        Header("x-api-key"),
        Header("x-license-key"),
        Header("x-insert-key"),
        Query("api-key"),
        Query("license_key"),
    ]),
    row(&["NOTION_TOKEN", "NOTION_API_KEY"], &["api.notion.com"]),
    row(&["NPM_TOKEN"], &["registry.npmjs.org"]),
    row(&["OPENAI_API_KEY", "OPENAI_ADMIN_KEY"], &["api.openai.com"])
        .reading(&[AUTH, Header("sec-websocket-protocol")]),
    row(&["OPENROUTER_API_KEY"], &["openrouter.ai"]).reading(&[AUTH, Header("x-api-key")]),
    row(
        &["PAGERDUTY_TOKEN", "PAGERDUTY_API_KEY"],
        &["api.pagerduty.com", "api.eu.pagerduty.com"],
    ),
    row(&["PERPLEXITY_API_KEY"], &["api.perplexity.ai"]),
    row(&["PINECONE_API_KEY"], &["api.pinecone.io"])
        .reading(&[AUTH, Header("api-key")])
        .with_tenants(&[], &[".pinecone.io"]),
    row(
        &["POSTMARK_SERVER_TOKEN", "POSTMARK_API_TOKEN"],
        &["api.postmarkapp.com"],
    )
    .reading(&[
        AUTH,
        Header("x-postmark-server-token"),
        Header("x-postmark-account-token"),
    ]),
    row(&["PULUMI_ACCESS_TOKEN"], &["api.pulumi.com"]),
    row(
        &["PYPI_TOKEN", "PYPI_API_TOKEN"],
        &["pypi.org", "upload.pypi.org", "test.pypi.org"],
    ),
    row(&["RENDER_API_KEY"], &["api.render.com"]),
    row(&["REPLICATE_API_TOKEN"], &["api.replicate.com"]),
    row(&["RESEND_API_KEY"], &["api.resend.com"]),
    row(
        &["SENDGRID_API_KEY"],
        &["api.sendgrid.com", "api.eu.sendgrid.com"],
    ),
    row(
        &["SENTRY_AUTH_TOKEN"],
        &["sentry.io", "us.sentry.io", "de.sentry.io"],
    ),
    row(
        &["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_USER_TOKEN"],
        &["slack.com", "files.slack.com"],
    ),
    row(
        &["SQUARE_ACCESS_TOKEN"],
        &["connect.squareup.com", "connect.squareupsandbox.com"],
    ),
    row(
        &["STRIPE_API_KEY", "STRIPE_KEY", "STRIPE_SECRET_KEY"],
        &["api.stripe.com", "files.stripe.com"],
    ),
    row(&["SUPABASE_ACCESS_TOKEN"], &["api.supabase.com"]),
    row(&["TAVILY_API_KEY"], &["api.tavily.com"]),
    row(&["TELEGRAM_BOT_TOKEN"], &["api.telegram.org"])
        .reading(&[PathAfter("/bot"), PathAfter("/file/bot")]),
    row(
        &["TOGETHER_API_KEY"],
        &["api.together.xyz", "api.together.ai"],
    ),
    row(
        &["TWILIO_AUTH_TOKEN"],
        &[
            "api.twilio.com",
            "accounts.twilio.com",
            "content.twilio.com",
            "conversations.twilio.com",
            "insights.twilio.com",
            "lookups.twilio.com",
            "messaging.twilio.com",
            "monitor.twilio.com",
            "numbers.twilio.com",
            "serverless.twilio.com",
            "studio.twilio.com",
            "sync.twilio.com",
            "taskrouter.twilio.com",
            "trunking.twilio.com",
            "verify.twilio.com",
            "video.twilio.com",
            "voice.twilio.com",
        ],
    ),
    row(&["VERCEL_TOKEN"], &["api.vercel.com"]),
    row(&["VOYAGE_API_KEY"], &["api.voyageai.com"]),
    row(
        &["WANDB_API_KEY"],
        &["api.wandb.ai", "trace.wandb.ai", "api.inference.wandb.ai"],
    ),
    row(&["XAI_API_KEY"], &["api.x.ai"]).reading(&[AUTH, Header("x-api-key")]),
];

/// Finds the provider of the key named `key`.
pub fn find(key: &str) -> Option<&'static Provider> {
    // As in `default.aws_secret_access_key`, from a credential file.
    let key = key.rsplit('.').next().unwrap_or(key);
    PROVIDERS.iter().find(|provider| {
        provider
            .names
            .iter()
            .any(|name| name.eq_ignore_ascii_case(key))
    })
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
    let mut hosts = Vec::new();
    for (name, value) in neighbours {
        let host = UrlParts::parse(value).map_or(value, |url| &value[url.host]);
        let host = String::from_utf8_lossy(host).to_ascii_lowercase();
        if provider
            .tenant_endings
            .iter()
            .any(|ending| host.ends_with(ending))
        {
            hosts.push(host);
        } else if provider
            .tenant_settings
            .iter()
            .any(|setting| name.ends_with(setting))
        {
            hosts.extend(
                provider
                    .tenant_endings
                    .iter()
                    .map(|ending| format!("{host}{ending}")),
            );
        }
    }
    let rules = hosts
        .iter()
        .filter_map(|host| host.parse::<HostRule>().ok());
    rules.filter(|rule| !rule.is_wildcard()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let beside = |key, name, value: &str| {
            HostRule::list(&endpoints_beside(
                key,
                [(name, value.as_bytes())].into_iter(),
            ))
        };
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
