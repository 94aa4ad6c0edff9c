//! The table of providers: the names of their keys, their hosts, and where they read a key.

use super::Field::{Header, PathAfter, Query};
use super::{Field, Provider};

/// The header that most providers read.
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
    /// Sets the places where the provider reads its key.
    const fn reading(self, fields: &'static [Field]) -> Self {
        Self { fields, ..self }
    }

    /// Sets how the hosts of its customers are named.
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

/// Every provider that hushgate knows.
pub(super) static PROVIDERS: &[Provider] = &[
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
