//! Kinds of output that give their secret away whichever command prints them.

use crate::world::{World, made_up};

const SECRET: &str = "[REDACTED:secret]";

#[test]
fn records_and_tables() {
    let world = World::new();
    for template in [
        r#"{"a": {"value": "<>", "type": "string", "sensitive": true}}"#,
        r#"{"id": "pin", "type": "CONCEALED", "value": "<>"}"#,
        r#"{"Name": "db", "SecretString": "{\"phrase\":\"<>\"}"}"#,
        "data:\n  tls.key: <>\n  .dockerconfigjson: <>\nkind: Secret\n",
    ] {
        world.assert_masks(template, "walrus", SECRET);
    }
    for template in [
        "│ STRIPE_KEY │ <> │\n",
        " id | api_key\n----+--------\n  1 | <>\n",
    ] {
        world.assert_masks(template, &made_up("cell", 24), SECRET);
    }
}

#[test]
fn passwords_that_people_choose_or_that_have_signs() {
    let world = World::new();
    world.assert_masks("\"POSTGRES_PASSWORD=<>\",\n", "Summer2026!prod", SECRET);
    for sign in "&,;(){}<>".chars() {
        let password = format!("{}{sign}{}", made_up("a", 7), made_up("b", 7));
        world.assert_masks("DB_PASSWORD=<>\n  password: <>\n", &password, SECRET);
    }
    world.assert_masks(
        "postgres://app:<>@db/shop",
        "x7Qz/9wK4",
        "[REDACTED:url-credential]",
    );
}

#[test]
fn cookies_keys_of_any_service_and_webhooks() {
    let world = World::new();
    let value = made_up("any", 32);
    world.assert_masks(
        "< Set-Cookie: sid=<>; Path=/; HttpOnly\r\n",
        &value,
        "[REDACTED:cookie]",
    );
    world.assert_masks("ticketmaster_key=<>\n", &value, SECRET);
    world.assert_masks(
        "https://shop.webhook.office.com/webhookb2/<>\n",
        &format!("{value}@{value}/IncomingWebhook/{value}/{value}"),
        "[REDACTED:webhook]",
    );
    world.assert_untouched(&format!(
        "STRIPE_KEY={}{value}\ncache_key={value}\n",
        "pk_live_"
    ));
}
