//! Checks what needs trust, and what is resolved, with a script in place of each tool.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use hushgate_formats::classify::Class;

use crate::managers::dotenvx::tests::{CIPHERTEXT, private_key};
use crate::managers::{Demand, Session};
use crate::testing::{Scratch, made_up};
use crate::{Injection, Inventory, trust};

const PASSWORD: &str = "DB_PASSWORD=op://dev/db/password\n";
const URL: &str = "URL=postgres://app:${DB_PASSWORD}@${HOST}/shop\n";

/// Returns a project with this `.env`, and an `op` that gives one value for any reference.
fn project(env: &str) -> Scratch {
    let mut scratch = Scratch::new();
    let op = scratch.write("~/bin/op", &format!("#!/bin/sh\necho {}\n", made_up("op")));
    fs::set_permissions(&op, Permissions::from_mode(0o755)).unwrap();
    scratch.export("PATH", op.parent().unwrap().to_str().unwrap());
    scratch.write(".env", env);
    scratch
}

/// Trusts all references, and returns the lines that a person would have seen.
fn accept(scratch: &Scratch) -> Vec<String> {
    let mut lines = Vec::new();
    for (path, review) in scratch.load().review_references(&[], &[]).unwrap() {
        trust::trust_references(&scratch.context, &path, &review.pins).unwrap();
        lines.extend(review.news);
    }
    lines
}

fn untrusted(scratch: &Scratch) -> Vec<String> {
    let inventory = Inventory::load(scratch.context.clone(), Injection::Project).unwrap();
    let mut names = Vec::new();
    for (managed, is_trusted) in inventory.managed.all.iter().zip(inventory.trusted_keys()) {
        if !is_trusted {
            names.push(managed.name.clone());
        }
    }
    names
}

#[test]
fn any_change_to_where_a_value_comes_from_or_goes_to_needs_trust() {
    let first = format!("PORT=1\nDB_HOST=db.test\nHOST=db.test\n{PASSWORD}{URL}");
    let scratch = project(&first);
    assert_eq!(untrusted(&scratch), ["DB_PASSWORD", "URL"]);
    assert_eq!(
        accept(&scratch),
        [
            "DB_PASSWORD is fetched by op from op://dev/db/password, beside the host db.test",
            "URL is made from DB_PASSWORD, as postgres://app:${DB_PASSWORD}@db.test/shop"
        ]
    );

    for (old, new, expected) in [
        ("PORT=1\n", "# note\r\nPORT=2\r\n", ""),
        ("op://dev", "op://prod", "DB_PASSWORD URL"),
        ("\nHOST=db.test", "\nHOST=other.test", "URL"),
        ("DB_HOST=db.test", "DB_HOST=other.test", "DB_PASSWORD URL"),
        ("/shop", "/shop?host=other.test", "URL"),
        ("URL=", "HOOK=", "HOOK"),
        ("PORT=1", "OTHER=op://dev/db/password", "OTHER"),
        ("/shop\n", "/shop\nALIAS=${UNSET:-${URL}}", "ALIAS"),
    ] {
        scratch.write(".env", &first.replace(old, new));
        assert_eq!(untrusted(&scratch).join(" "), expected, "{new}");
    }

    scratch.write(".env", &first);
    scratch.write(".env.local", PASSWORD);
    assert_eq!(untrusted(&scratch), ["DB_PASSWORD"]);
}

#[test]
fn a_new_endpoint_beside_a_reference_needs_trust() {
    let key = "AZURE_OPENAI_API_KEY=op://dev/azure/key\n";
    let scratch = project(key);
    accept(&scratch);

    let endpoint = "AZURE_OPENAI_ENDPOINT=https://other.openai.azure.com\n";
    scratch.write(".env", &format!("{key}{endpoint}"));

    assert_eq!(untrusted(&scratch), ["AZURE_OPENAI_API_KEY"]);
}

#[test]
fn a_replaced_reference_loses_its_trust_but_a_second_stage_does_not_end_the_first() {
    let mut scratch = project("A=op://prod/a/key\nB=op://${STAGE}/b/key\n");
    scratch.export("STAGE", "dev");
    accept(&scratch);
    scratch.write(".env", "A=op://dev/a/key\nB=op://${STAGE}/b/key\n");
    scratch.export("STAGE", "test");
    accept(&scratch);

    scratch.write(".env", "A=op://prod/a/key\nB=op://${STAGE}/b/key\n");
    scratch.export("STAGE", "dev");
    assert_eq!(untrusted(&scratch), ["A"]);
    scratch.export("STAGE", "prod");
    assert_eq!(untrusted(&scratch), ["A", "B"]);
}

#[test]
fn a_value_that_is_made_from_a_reference_gets_its_value_and_keeps_its_line_visible() {
    let scratch = project(&format!("HOST=db.test\n{PASSWORD}{URL}"));
    accept(&scratch);
    let mut inventory = scratch.load();
    let line = "postgres://app:${DB_PASSWORD}@db.test op://dev/db/password";
    assert_eq!(&*inventory.masker().text(line), line);

    let demand = Demand {
        only: Some(&["URL".to_owned()]),
        ..Demand::default()
    };
    inventory
        .resolve_references(&Session::default(), demand)
        .unwrap();

    let url = format!("postgres://app:{}@db.test/shop", made_up("op"));
    assert_eq!(inventory.variables()["URL"].expose(), url.as_bytes());
    let listed: Vec<_> = inventory.keys().map(|key| key.class()).collect();
    assert_eq!(listed, [Class::Setting, Class::Secret, Class::Secret]);
}

#[test]
fn a_reference_that_a_later_line_overrides_is_not_asked_for() {
    let mut scratch = project(&format!("{PASSWORD}DB_PASSWORD=plain\n"));
    scratch.export("PATH", "/nowhere");
    accept(&scratch);
    let mut inventory = scratch.load();

    let resolved = inventory.resolve_references(&Session::default(), Demand::default());

    assert!(resolved.is_ok());
    assert_eq!(inventory.variables()["DB_PASSWORD"].expose(), b"plain");
}

#[test]
fn a_key_that_is_named_for_an_arn_keeps_it() {
    let arn = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbCdEf";
    let scratch = project(&format!("DB_SECRET_ARN={arn}\nDB_PASSWORD={arn}\n"));
    assert_eq!(untrusted(&scratch), ["DB_PASSWORD"]);
}

#[test]
fn an_untrusted_ciphertext_is_masked_but_not_searched_for_in_a_shield() {
    let scratch = project(&format!("API_TOKEN={CIPHERTEXT}\n"));
    scratch.write(
        ".env.keys",
        &format!("DOTENV_PRIVATE_KEY={}", private_key()),
    );
    let is_masked = |inventory: &Inventory| !inventory.masker().find(b"plainAvalue").is_empty();

    let mut inventory = scratch.load();
    assert!(is_masked(&inventory));
    assert!(inventory.resolve_for_shield(&[]).is_empty());
    assert!(!is_masked(&inventory) && inventory.is_unresolved("API_TOKEN"));

    scratch.write(".env.local", &format!("OTHER={CIPHERTEXT}\n"));
    assert!(accept(&scratch)[1].ends_with("it is a COPY of API_TOKEN in .env"));
    let mut inventory = scratch.load();
    assert!(inventory.resolve_for_shield(&[]).is_empty());
    assert!(is_masked(&inventory) && !inventory.is_unresolved("API_TOKEN"));
}

#[test]
fn a_running_filter_learns_what_another_process_resolves() {
    let scratch = project(PASSWORD);
    accept(&scratch);
    let mut watching = scratch.load();
    let value = made_up("op");
    assert!(watching.masker().find(value.as_bytes()).is_empty());

    let mut other = scratch.load();
    other
        .resolve_references(&Session::default(), Demand::default())
        .unwrap();
    watching.refresh().unwrap();

    assert_eq!(&*watching.masker().text(&value), "[REDACTED:DB_PASSWORD]");
}

#[test]
fn a_reference_inside_a_value_is_trusted_with_all_of_that_value() {
    let first = "STAGE=dev\nURL=https://me:op://$STAGE/db/password@db.test/\n";
    let scratch = project(first);
    assert_eq!(untrusted(&scratch), ["URL"]);
    assert_eq!(
        accept(&scratch),
        [
            "URL is made from op://dev/db/password, as https://me:{{ op://dev/db/password }}@db.test/"
        ]
    );
    assert_eq!(untrusted(&scratch), [""; 0]);

    for (old, new) in [
        ("=dev", "=prod"),
        ("db.test", "other.test"),
        ("/db/", "/bank/"),
    ] {
        scratch.write(".env", &first.replace(old, new));
        assert_eq!(untrusted(&scratch), ["URL"], "{new}");
    }
}
