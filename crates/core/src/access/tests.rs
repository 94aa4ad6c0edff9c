use super::*;
use crate::{HostRule, Part};

fn host(text: &str) -> HostRule {
    text.parse().unwrap()
}

fn https(name: &str) -> Target {
    Target::new(host(&format!("{name}:443")), Protocol::Https)
}

fn bound(key: &str, hosts: &[&str]) -> KeyRules {
    KeyRules::bound(
        key,
        hosts
            .iter()
            .map(|name| Grant::new(key, host(name), Vec::new()))
            .collect(),
    )
}

fn built_in(key: &str, send_in: &[Part]) -> KeyRules {
    let grants = provider_hosts(key)
        .into_iter()
        .map(|host| Grant::new(key, host, send_in.to_vec()));
    KeyRules::bound(key, grants.collect())
}

fn outcome(rules: &KeyRules, target: &Target) -> &'static str {
    match decide(rules, target) {
        Decision::Allow(_) => "allow",
        Decision::Ask(_) => "ask",
        Decision::Deny(_) => "deny",
        Decision::Unbound => "unbound",
    }
}

#[track_caller]
fn permit<'r>(rules: &'r KeyRules, target: &Target) -> Permit<'r> {
    match decide(rules, target) {
        Decision::Allow(permit) => permit,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_permit_reveals_only_the_value_that_it_was_made_for() {
    let ours = Credential::new(Secret::new("ours"), bound("A", &["a.test"]));
    let twin = ours.clone();
    let permit = permit(ours.rules(), &https("a.test"));
    assert_eq!(ours.reveal(&permit), Some(&b"ours"[..]));
    assert_eq!(twin.reveal(&permit), None);
}

#[test]
fn every_secret_in_a_value_must_allow_the_target() {
    let mut rules = bound("A", &["*.a.test", "b.test"]);
    rules.restrict(bound("B", &["eu.a.test"]));
    assert_eq!(rules.hosts(), Some(vec![host("eu.a.test")]));
    assert_eq!(outcome(&rules, &https("eu.a.test")), "allow");
    assert_eq!(outcome(&rules, &https("b.test")), "deny");
    rules.restrict(KeyRules::unbound("C"));
    assert_eq!(outcome(&rules, &https("eu.a.test")), "unbound");
    assert_eq!(outcome(&rules, &https("b.test")), "deny");
    assert_eq!(outcome(&bound("A", &[]), &https("a.test")), "deny");
}

#[test]
fn a_limit_grants_nothing_and_holds_for_an_unbound_value() {
    let mut rules = KeyRules::unbound("A");
    rules.limit(Limit {
        key: "B".to_owned(),
        hosts: vec![host("a.test")],
        is_organisations: true,
    });
    let insisting = |name| Target {
        if_unbound: IfUnbound::Send,
        ..https(name)
    };
    assert_eq!(outcome(&rules, &https("a.test")), "unbound");
    assert_eq!(outcome(&rules, &insisting("a.test")), "allow");
    assert_eq!(outcome(&rules, &insisting("b.test")), "deny");
}

#[test]
fn plain_http_is_refused_unless_it_stays_on_this_machine() {
    let rules = bound("A", &["a.test"]);
    assert_eq!(
        outcome(&rules, &Target::new(host("a.test:80"), Protocol::Plain)),
        "deny"
    );
    assert_eq!(
        outcome(
            &rules,
            &Target::new(host("a.test:80"), Protocol::PlainOnLoopback)
        ),
        "allow"
    );
}

#[test]
fn a_databases_login_is_granted_only_for_its_own_protocol() {
    let rules = KeyRules::bound("A", vec![Grant::for_own_protocol(host("db.test"))]);
    assert_eq!(
        outcome(&rules, &Target::new(host("db.test:5432"), Protocol::Other)),
        "allow"
    );
    assert_eq!(outcome(&rules, &https("db.test")), "unbound");
    assert_eq!(outcome(&rules, &https("other.test")), "ask");
    assert_eq!(rules.web_hosts(), []);
}

#[test]
fn aws_keys_only_sign_at_hosts_that_anyone_can_rent() {
    let gateway = https("abc123.execute-api.us-east-1.amazonaws.com");
    let signing = Target {
        purpose: Purpose::Sign,
        ..gateway.clone()
    };
    for (key, header) in [
        ("AWS_SECRET_ACCESS_KEY", ""),
        ("AWS_SESSION_TOKEN", "x-amz-security-token"),
        ("AWS_ACCESS_KEY_ID", "authorization"),
    ] {
        let rules = built_in(key, &[Part::Body]);
        assert_eq!(outcome(&rules, &gateway), "deny", "{key}");
        let permit = permit(&rules, &signing);
        for name in ["x-amz-security-token", "authorization", "x-amz-meta-note"] {
            assert_eq!(
                permit.allows(Slot::Header(name)),
                name == header,
                "{key} in {name}"
            );
        }
        assert!(!permit.allows(Slot::Body));
    }
}

#[test]
fn a_providers_key_goes_only_where_that_provider_reads_it() {
    let rules = built_in("TELEGRAM_BOT_TOKEN", &[]);
    let telegram = permit(&rules, &https("api.telegram.org"));
    for before in ["/bot", "/bot123:", "/bot123%3A", "/file/bot"] {
        assert!(telegram.allows(Slot::Path(before.as_bytes())), "{before}");
    }
    for before in [
        "/",
        "/bot1:a/sendMessage/",
        "/bot1:a%2FsendMessage%3Ftext%3D",
    ] {
        assert!(!telegram.allows(Slot::Path(before.as_bytes())), "{before}");
    }
    assert!(
        !telegram.allows(Slot::Query("text")) && !telegram.allows(Slot::Header("authorization"))
    );

    let rules = bound("TELEGRAM_BOT_TOKEN", &["bots.test"]);
    let own = permit(&rules, &https("bots.test"));
    assert!(own.allows(Slot::Query("text")) && !own.allows(Slot::Path(b"/bot")));
}
