use hushgate_core::access::Purpose;

use super::*;
use crate::broker::testing::{World, destination, rules, value};

/// Lists the keys that may go to `url` for `purpose`, in alphabetical order.
fn permitted_keys(world: &World, url: &str, purpose: Purpose) -> Vec<String> {
    let snapshot = world.stand_ins.snapshot();
    let admitted = world.admitted(url);
    let permitted = admitted.begin(&snapshot).permitted(purpose);

    let mut keys: Vec<_> = permitted
        .iter()
        .flat_map(|value| value.stand_in().keys.clone())
        .collect();
    keys.sort();
    keys
}

/// Reveals `SHOP_KEY`, the one key of `shop.test`.
fn reveal(usage: &mut Usage) -> Vec<u8> {
    let permitted = usage.permitted(Purpose::Send);
    usage.reveal_to_send(&permitted[0], "header").to_vec()
}

#[test]
fn only_hosts_limits_what_is_admitted() {
    let world = World::new();
    let gate = world.gate(Some(rules(&["*.corp.test", "mail.test:443"])));

    for url in ["https://a.corp.test:8443", "https://mail.test"] {
        assert!(gate.admit(destination(url)).is_ok(), "{url}");
    }
    // That a host has a key does not admit it.
    for url in [
        "https://shop.test",
        "https://mail.test:8443",
        "https://acorp.test",
    ] {
        assert!(
            matches!(gate.admit(destination(url)), Err(Error::Blocked(_))),
            "{url}"
        );
    }
}

#[test]
fn an_empty_list_admits_nothing_and_no_list_everything() {
    let world = World::new();

    assert!(
        world
            .gate(Some(Vec::new()))
            .admit(destination("https://a.test"))
            .is_err()
    );
    assert!(
        world
            .gate(None)
            .admit(destination("https://a.test"))
            .is_ok()
    );
}

#[test]
fn a_value_is_permitted_only_at_its_hosts_and_over_tls() {
    let world = World::new();

    assert_eq!(
        permitted_keys(&world, "https://shop.test", Purpose::Send),
        ["SHOP_KEY"]
    );
    for url in [
        "http://shop.test",
        "https://eu.shop.test",
        "https://other.test",
    ] {
        assert!(
            permitted_keys(&world, url, Purpose::Send).is_empty(),
            "{url}"
        );
    }
}

#[test]
fn the_keys_of_aws_are_permitted_only_for_signing() {
    let world = World::new();
    let url = "https://s3.amazonaws.com";

    assert!(permitted_keys(&world, url, Purpose::Send).is_empty());
    assert_eq!(
        permitted_keys(&world, url, Purpose::Sign),
        [
            "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY",
            "AWS_SESSION_TOKEN"
        ]
    );
}

#[tokio::test]
async fn a_revealed_key_is_logged_as_sent_and_then_as_failed() {
    let world = World::new();
    let snapshot = world.stand_ins.snapshot();
    let admitted = world.admitted("https://shop.test:8443");
    let mut usage = admitted.begin(&snapshot);

    assert_eq!(reveal(&mut usage), value("SHOP_KEY").as_bytes());
    usage.send(async {}).await;
    usage.fail(&Error::Failed("reset".to_owned()));
    drop(usage);

    assert_eq!(
        world.audit_log(),
        [
            "sent [SHOP_KEY] shop.test:8443",
            "failed [SHOP_KEY] shop.test:8443"
        ]
    );
}

#[tokio::test]
async fn a_request_whose_client_hangs_up_is_logged_all_the_same() {
    let world = World::new();
    let snapshot = world.stand_ins.snapshot();
    let admitted = world.admitted("https://shop.test");
    let mut usage = admitted.begin(&snapshot);
    reveal(&mut usage);

    // The sending is polled once, and then dropped.
    tokio::select! {
        biased;
        () = usage.send(std::future::pending()) => unreachable!(),
        () = async {} => {}
    }
    drop(usage);

    assert_eq!(world.audit_log(), ["cancelled [SHOP_KEY] shop.test"]);
}

#[tokio::test]
async fn a_request_without_a_key_is_logged_only_if_it_is_refused() {
    let world = World::new();
    let snapshot = world.stand_ins.snapshot();
    let admitted = world.admitted("https://shop.test");

    admitted.begin(&snapshot).permitted(Purpose::Send);
    admitted.begin(&snapshot).send(async {}).await;
    admitted
        .begin(&snapshot)
        .fail(&Error::Failed("reset".to_owned()));
    admitted.begin(&snapshot).fail(&refuse("no"));

    assert_eq!(world.audit_log(), ["refused [] shop.test"]);
}
