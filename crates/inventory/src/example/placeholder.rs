//! What stands in the example for a value, going by the key's name.

use hushgate_core::text::is_among_in_any_case;

const SECRET: &str = "SECRET SECRETS TOKEN KEY PASSWORD PASSWD PWD PASS PIN CODE AUTH CREDENTIAL CREDENTIALS PRIVATE \
                      CERT SIGNATURE SIGNING SALT NONCE SEED APIKEY";
const SWITCH: &str = "ENABLE ENABLED USE IS HAS ALLOW ALLOWED DEBUG VERBOSE STRICT FORCE FORCED";
const AMOUNT: &str = "TIMEOUT RETRIES MAX MIN SIZE LIMIT WORKERS THREADS POOL BATCH INTERVAL DELAY TTL DURATION \
                      CONCURRENCY BACKOFF";

pub fn is_secret_name(key: &str) -> bool {
    key.split(['_', '-', '.'])
        .any(|word| is_among_in_any_case(SECRET, word))
        || hushgate_core::name::hint(key.as_bytes()).is_secret()
}

pub fn placeholder<'v>(key: &str, value: &'v str) -> &'v str {
    let first = key.split('_').next().unwrap_or_default();
    let is_amount = is_among_in_any_case(AMOUNT, first)
        || key
            .split('_')
            .any(|word| is_among_in_any_case("PORT", word));
    match value {
        _ if is_secret_name(key) => "",
        _ if value.starts_with("http://") || value.starts_with("https://") => "https://example.com",
        "true" | "false" if is_among_in_any_case(SWITCH, first) => value,
        _ if is_amount
            && value.bytes().all(|byte| byte.is_ascii_digit())
            && hushgate_formats::classify::is_plain_setting(value.as_bytes()) =>
        {
            value
        }
        _ => "",
    }
}
