//! Checks what is public, and the secrets that come close to it.

use data_encoding::BASE64URL_NOPAD;

use super::super::{Class, DefaultClass, SecretParts};

const RANDOM: &str = "Zq81Lm42Rt07Vw55Kp93Xd16";
const HEX: &str = "9f3a1c77e04b58d2";

/// Fills in the made-up parts of `assignment`, and judges it as a line of an env file.
fn judged(assignment: &str) -> SecretParts {
    let jwt = |role: &str| {
        let header = BASE64URL_NOPAD.encode(br#"{"alg":"HS256"}"#);
        let claims = BASE64URL_NOPAD.encode(format!(r#"{{"role":"{role}"}}"#).as_bytes());
        format!("{header}.{claims}.{RANDOM}")
    };
    let filled = assignment
        .replace("<>", RANDOM)
        .replace("<32>", &HEX.repeat(2))
        .replace("<40>", &HEX.repeat(3)[..40])
        .replace("<64>", &HEX.repeat(4))
        .replace("<uuid>", "9f3a1c77-e04b-48d2-b6f1-3c90a7d5e821")
        .replace("<google>", &format!("AIza{RANDOM}{}", &HEX[..11]))
        .replace("<anon>", &jwt("anon"))
        .replace("<service>", &jwt("service_role"));
    let (key, value) = filled.split_once('=').unwrap();
    SecretParts::of(key, value.as_bytes(), DefaultClass::Secret)
}

#[test]
fn what_is_public_by_design_is_a_setting() {
    let assignments = "PRO=price_<> PLANS=price_<>,price_<> STRIPE_PRICE_ID_YEARLY=<> \
        AZURE_TENANT_ID=<uuid> AZURE_TENANT=<uuid> AUTH0_CLIENT_ID=<> AUTH_GITHUB_ID=<> \
        clientId=<uuid> GOOGLE_SHEET_ID=<><> NOTION_DATABASE_ID=<32> CLOUDFLARE_ZONE_ID=<32> \
        FIREBASE_APP_ID=1:482917365501:web:<32> GIT_COMMIT=<40> GITHUB_SHA=<40> \
        RELEASE=shop@<40> IMAGE_DIGEST=sha256:<64> TX_HASH=0x<64> CONTRACT_ADDRESS=0x<40> \
        USDC_TOKEN=0x<40> TREASURY=0x<40> STRIPE_KEY=pk_live_<> SUPABASE_KEY=<anon> \
        RECAPTCHA_SITE_KEY=<> VAPID_PUBLIC_KEY=<><><> PUBLIC_KEY=<> DISCORD_PUBLIC_KEY=<64> \
        SIGNER_PUBKEY=03<64> NEXT_PUBLIC_WIDGET=<> NEXT_PUBLIC_MIXPANEL_TOKEN=<32> \
        VITE_ALGOLIA_SEARCH_KEY=<32> VITE_FIREBASE_API_KEY=<google> \
        SENTRY_DSN=https://<32>@o1.ingest.sentry.io/42 \
        ADMIN_ADDRESS=0x<40> ROOT_FOLDER_ID=<> SEASON_PASS_PRICE_ID=price_<> USDC_MINT=<> \
        EXCHANGE_TENANT_ID=<uuid> IMAGE_TAG=<40> COMMIT_SHA_FULL=<40> NODE_SHA256=<64> \
        PAYPAL_CLIENT_ID=<><><><32> NEXT_PUBLIC_PADDLE_CLIENT_TOKEN=<> VITE_THING_ID=<> \
        AUTHORITY=https://login.microsoftonline.com/<uuid>/v2.0";
    for assignment in assignments.split_whitespace() {
        let parts = judged(assignment);
        assert_eq!(parts.class(), Class::Setting, "{assignment}");
        assert_eq!(parts.public.len(), 1, "{assignment}");
    }
}

#[test]
fn a_secret_stays_one_under_a_name_that_sounds_public() {
    let assignments = "NEXT_PUBLIC_SUPABASE_ANON_KEY=<service> NEXT_PUBLIC_STRIPE=sk_live_<> \
        STRIPE_PUBLISHABLE_KEY=sk_live_<> NEXT_PUBLIC_KEY=0x<64> PUBLIC_KEY=<64> \
        CONTRACT_ADDRESS=0x<64> PROJECT_ID=<64> CLIENT_ID=ghp_<><> NEXT_PUBLIC_CLIENT_SECRET=<> \
        NEXT_PUBLIC_DB_PASSWORD=<> NEXT_PUBLIC_GEMINI_API_KEY=<google> \
        NEXT_PUBLIC_MISTRAL_API_KEY=<> VITE_API_KEY=<> SESSION_ID=<> USER_SESSION_ID=<uuid> \
        VAULT_SECRET_ID=<uuid> VAULT_ROLE_ID=<uuid> THING_ID=<> OPENWEATHER_APP_ID=<32> \
        R2_ACCESS_KEY_ID=<32> TELEGRAM_API_HASH=<32> PASSWORD_SHA=<40> SHA_KEY=<40> \
        HCAPTCHA_SECRET=0x<40> API_KEY=0x<40> API_KEY=prod_<> CLIENT_ID=shop:<> \
        PROJECT_ID_TOKEN=<> DB_PASSWORD=price_<> PLANS=price_<>,<> \
        NEXT_PUBLIC_API_KEY=<> NEXT_PUBLIC_ALGOLIA_WRITE_KEY=<32> VITE_FIREBASE_SERVER_KEY=<> \
        VITE_AZURE_SEARCH_API_KEY=<> VITE_OPENAI=<> NEXT_PUBLIC_DEPLOYER_PK=<> SHA_PHRASE=<32> \
        FIREBASE_GEMINI_API_KEY=<google> RELEASE_SIGNER=0x<64> REV_AI=<40> BOT_TOKEN=0x<40> \
        INFURA_PROJECT_ID=<32> WP_SITE_KEY=<> LICENSE_KEY=pro_<> HOOK_TOKEN=sha256:<64> \
        WALLET_ADDRESS=<><><><> DISCORD_BOT_ID=<>.Gh3kQz.<> ADMIN_KEY=<> \
        NEXT_PUBLIC_DB=postgres://app:<>@db/x SENTRY_DSN=https://<32>:<32>@sentry.io/42";
    for assignment in assignments.split_whitespace() {
        assert_eq!(judged(assignment).class(), Class::Secret, "{assignment}");
    }
}

#[test]
fn a_field_that_only_holds_credentials_is_never_public() {
    let parts = SecretParts::of("client_id", RANDOM.as_bytes(), DefaultClass::Credential);
    assert_eq!(parts.class(), Class::Secret);
}

#[test]
fn of_json_only_the_secret_members_are_hidden() {
    let parts = judged(r#"APP={"tenantId":"<uuid>","clientSecret":"<>"}"#);
    assert_eq!(parts.secret[0].0.expose(), RANDOM.as_bytes());
    assert_eq!([parts.secret.len(), parts.public.len()], [2, 1]);
}
