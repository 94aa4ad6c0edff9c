//! The hosts of well-known keys, for when no config names any.

use crate::HostRule;

/// One provider a row: the names that its own tools and SDKs read, and where those send them.
const PROVIDERS: &[(&str, &str)] = &[
    ("AIRTABLE_API_KEY AIRTABLE_TOKEN", "*.airtable.com"),
    ("ALGOLIA_API_KEY ALGOLIA_ADMIN_KEY ALGOLIA_ADMIN_API_KEY", "*.algolia.net *.algolianet.com *.algolia.com"),
    ("ANTHROPIC_API_KEY ANTHROPIC_ADMIN_KEY", "api.anthropic.com"),
    ("ASSEMBLYAI_API_KEY", "*.assemblyai.com"),
    (
        "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_ACCESS_KEY_ID",
        "*.amazonaws.com *.amazonaws.com.cn *.api.aws *.on.aws",
    ),
    (
        "AZURE_OPENAI_API_KEY",
        "*.openai.azure.com *.cognitiveservices.azure.com *.services.ai.azure.com *.api.cognitive.microsoft.com",
    ),
    ("BRAVE_API_KEY BRAVE_SEARCH_API_KEY", "api.search.brave.com"),
    ("BUILDKITE_API_TOKEN", "*.buildkite.com"),
    ("CARGO_REGISTRY_TOKEN", "*.crates.io"),
    ("CEREBRAS_API_KEY", "api.cerebras.ai"),
    ("CIRCLE_TOKEN CIRCLECI_TOKEN", "*.circleci.com"),
    ("CLERK_SECRET_KEY", "api.clerk.com api.clerk.dev"),
    ("CLOUDFLARE_API_TOKEN CLOUDFLARE_API_KEY CF_API_TOKEN", "api.cloudflare.com gateway.ai.cloudflare.com"),
    ("CO_API_KEY COHERE_API_KEY", "api.cohere.com api.cohere.ai"),
    ("DD_API_KEY DD_APP_KEY DATADOG_API_KEY", "*.datadoghq.com *.datadoghq.eu *.ddog-gov.com"),
    ("DEEPGRAM_API_KEY", "*.deepgram.com"),
    ("DEEPL_AUTH_KEY DEEPL_API_KEY", "api.deepl.com api-free.deepl.com"),
    ("DEEPSEEK_API_KEY", "api.deepseek.com"),
    ("DIGITALOCEAN_TOKEN DIGITALOCEAN_ACCESS_TOKEN", "*.digitalocean.com"),
    ("DISCORD_TOKEN DISCORD_BOT_TOKEN", "*.discord.com gateway.discord.gg"),
    ("DOPPLER_TOKEN", "api.doppler.com"),
    ("ELEVENLABS_API_KEY", "*.elevenlabs.io"),
    ("EXA_API_KEY", "api.exa.ai"),
    ("FIGMA_TOKEN FIGMA_ACCESS_TOKEN", "api.figma.com"),
    ("FIRECRAWL_API_KEY", "api.firecrawl.dev"),
    ("FIREWORKS_API_KEY", "api.fireworks.ai"),
    ("FLY_API_TOKEN", "api.fly.io registry.fly.io api.machines.dev"),
    ("GEMINI_API_KEY GOOGLE_API_KEY", "*.googleapis.com"),
    (
        "GITHUB_TOKEN GH_TOKEN",
        "*.github.com raw.githubusercontent.com objects.githubusercontent.com release-assets.githubusercontent.com ghcr.io models.github.ai",
    ),
    ("GITLAB_TOKEN", "*.gitlab.com"),
    ("GROQ_API_KEY", "api.groq.com"),
    ("HCLOUD_TOKEN", "api.hetzner.cloud api.hetzner.com"),
    ("HEROKU_API_KEY", "*.heroku.com"),
    ("HF_TOKEN HUGGING_FACE_HUB_TOKEN", "*.huggingface.co *.endpoints.huggingface.cloud"),
    ("HUBSPOT_ACCESS_TOKEN", "*.hubapi.com"),
    ("LANGSMITH_API_KEY LANGCHAIN_API_KEY", "*.smith.langchain.com"),
    ("LINEAR_API_KEY", "*.linear.app"),
    ("LINODE_TOKEN", "api.linode.com"),
    ("MAILGUN_API_KEY", "api.mailgun.net api.eu.mailgun.net"),
    ("MAPBOX_ACCESS_TOKEN", "api.mapbox.com"),
    ("MISTRAL_API_KEY", "*.mistral.ai"),
    ("NEON_API_KEY", "console.neon.tech"),
    ("NETLIFY_AUTH_TOKEN", "api.netlify.com"),
    ("NEW_RELIC_API_KEY NEW_RELIC_LICENSE_KEY", "*.newrelic.com *.nr-data.net"),
    ("NOTION_TOKEN NOTION_API_KEY", "api.notion.com"),
    ("NPM_TOKEN", "registry.npmjs.org"),
    ("OPENAI_API_KEY OPENAI_ADMIN_KEY", "api.openai.com"),
    ("OPENROUTER_API_KEY", "openrouter.ai"),
    ("PAGERDUTY_TOKEN PAGERDUTY_API_KEY", "api.pagerduty.com api.eu.pagerduty.com"),
    ("PERPLEXITY_API_KEY", "api.perplexity.ai"),
    ("PINECONE_API_KEY", "*.pinecone.io"),
    ("POSTMARK_SERVER_TOKEN POSTMARK_API_TOKEN", "api.postmarkapp.com"),
    ("PULUMI_ACCESS_TOKEN", "api.pulumi.com"),
    ("PYPI_TOKEN PYPI_API_TOKEN", "*.pypi.org"),
    ("RENDER_API_KEY", "api.render.com"),
    ("REPLICATE_API_TOKEN", "api.replicate.com"),
    ("RESEND_API_KEY", "api.resend.com"),
    ("SENDGRID_API_KEY", "api.sendgrid.com api.eu.sendgrid.com"),
    ("SENTRY_AUTH_TOKEN", "*.sentry.io"),
    ("SLACK_BOT_TOKEN SLACK_APP_TOKEN SLACK_USER_TOKEN", "slack.com files.slack.com"),
    ("SQUARE_ACCESS_TOKEN", "connect.squareup.com connect.squareupsandbox.com"),
    ("STRIPE_API_KEY STRIPE_KEY STRIPE_SECRET_KEY", "api.stripe.com files.stripe.com"),
    ("SUPABASE_ACCESS_TOKEN", "api.supabase.com"),
    ("TAVILY_API_KEY", "api.tavily.com"),
    ("TELEGRAM_BOT_TOKEN", "api.telegram.org"),
    ("TOGETHER_API_KEY", "api.together.xyz api.together.ai"),
    ("TWILIO_AUTH_TOKEN", "*.twilio.com"),
    ("VERCEL_TOKEN", "api.vercel.com"),
    ("VOYAGE_API_KEY", "api.voyageai.com"),
    ("WANDB_API_KEY", "*.wandb.ai"),
    ("XAI_API_KEY", "api.x.ai"),
];

pub fn hosts(key: &str) -> Vec<HostRule> {
    // As in `default.aws_secret_access_key`, from a credential file.
    let key = key.rsplit('.').next().unwrap_or(key);
    let row = PROVIDERS.iter().find(|(names, _)| names.split(' ').any(|name| name.eq_ignore_ascii_case(key)));
    row.into_iter().flat_map(|(_, hosts)| hosts.split(' ')).filter_map(|host| host.parse().ok()).collect()
}

#[test]
fn every_row_is_valid_and_no_name_is_in_two() {
    assert!(PROVIDERS.len() >= 40);
    for (names, listed) in PROVIDERS {
        for name in names.split(' ') {
            assert_eq!(hosts(name).iter().map(ToString::to_string).collect::<Vec<_>>().join(" "), *listed);
        }
    }
}
