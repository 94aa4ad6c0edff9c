//! Decides whether a call may carry a value to a destination.

use hushgate_connect::{Destination, Error};
use hushgate_core::access::{Decision, IfUnbound, KeyRules, Permit, Protocol, Target, decide};
use hushgate_core::{HostRule, url};
use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_platform::log::Name;

/// The variable that lists the only hosts to which a call may carry any value.
const ALLOWLIST: &str = "SECURE_API_ALLOWED_HOSTS";

/// Returns a permit to carry a value that is under `rules` to `destination`.
///
/// A value that has no hosts may go, and the caller warns of it.
pub(super) fn permit<'r>(
    context: &Context,
    destination: &Destination,
    rules: &'r KeyRules,
) -> Result<Permit<'r>, Error> {
    let here = destination.authority();
    let host = destination.as_rule();
    let key = rules.key();

    if allowlist(context).is_some_and(|hosts| !destination.is_among(&hosts)) {
        debug!(
            "kept a key from a host that a variable leaves out",
            key = Name(key),
            host = host,
            variable = ALLOWLIST
        );
        return Err(Error::Blocked(format!("{here} is not in {ALLOWLIST}")));
    }

    let target = Target {
        if_unbound: IfUnbound::Send,
        ..target(destination)
    };
    match decide(rules, &target) {
        Decision::Allow(permit) => Ok(permit),
        Decision::Ask(reason) | Decision::Deny(reason) => {
            debug!(
                "kept a key from a host that its rules do not allow",
                key = Name(key),
                host = host,
                its_hosts = rules.hosts()
            );
            let remedy = reason.remedy(&here);
            Err(Error::Blocked(format!(
                "{reason}, so it was not sent to {here}. {remedy}"
            )))
        }
        Decision::Unbound => Err(Error::Blocked(format!("{key} has no hosts"))),
    }
}

/// Tells whether a value may go to `destination` only because no rule names any host for it.
pub(super) fn is_unlimited(context: &Context, destination: &Destination, rules: &KeyRules) -> bool {
    let decision = decide(rules, &target(destination));
    matches!(decision, Decision::Unbound) && allowlist(context).is_none()
}

/// Describes `destination` as a call reaches it.
fn target(destination: &Destination) -> Target {
    let mut target = destination.target();
    if !destination.is_secure() {
        // `direct::addresses` refuses plain HTTP with a secret to any other machine.
        target.protocol = Protocol::PlainOnLoopback;
    }
    target
}

/// Returns the hosts of [`ALLOWLIST`], or `None` if it has no entries.
///
/// An entry that is no host matches nothing, so a list of such entries refuses every host.
fn allowlist(context: &Context) -> Option<Vec<HostRule>> {
    let list = context.variable(ALLOWLIST)?.to_string_lossy();
    let entries: Vec<&str> = list
        .split(',')
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
        .collect();
    if entries.is_empty() {
        return None;
    }
    Some(entries.into_iter().filter_map(host_of_entry).collect())
}

/// Reads one entry of [`ALLOWLIST`], and ignores its scheme and its port.
///
/// An entry is a rule and no URL: one with a path or a user part must not open its whole host.
fn host_of_entry(entry: &str) -> Option<HostRule> {
    let host = url::without_scheme(entry).trim_end_matches('/');
    let rule: HostRule = host.parse().ok()?;
    Some(rule.on_any_port())
}

#[cfg(test)]
mod tests {
    use hushgate_core::access::Grant;

    use super::*;

    fn context(allowlist: &str) -> Context {
        Context {
            directory: "/nonexistent".into(),
            environment: [(ALLOWLIST.into(), allowlist.into())].into(),
            policy_file: "/nonexistent".into(),
        }
    }

    fn bound_to(host: &str) -> KeyRules {
        KeyRules::bound(
            "KEY",
            vec![Grant::new("KEY", host.parse().unwrap(), Vec::new())],
        )
    }

    fn may_go(allowlist: &str, rules: &KeyRules, url: &str) -> bool {
        permit(
            &context(allowlist),
            &Destination::parse(url).unwrap(),
            rules,
        )
        .is_ok()
    }

    #[test]
    fn a_bound_value_goes_only_to_its_hosts() {
        let rules = bound_to("api.test");

        assert!(may_go("", &rules, "https://api.test/"));
        assert!(!may_go("", &rules, "https://other.test/"));
    }

    #[test]
    fn the_allowlist_narrows_and_never_widens() {
        let rules = bound_to("api.test");

        assert!(!may_go("other.test", &rules, "https://api.test/"));
        assert!(!may_go("other.test", &rules, "https://other.test/"));
    }

    #[test]
    fn an_entry_counts_without_its_scheme_and_port() {
        let rules = KeyRules::unbound("KEY");
        let list = "http://api.test:8080/, *.corp.test";

        assert!(may_go(list, &rules, "https://api.test/"));
        assert!(may_go(list, &rules, "https://eu.corp.test/"));
        assert!(!may_go(list, &rules, "https://other.test/"));
    }

    #[test]
    fn a_list_of_wrong_entries_refuses_all_and_an_empty_one_nothing() {
        let rules = KeyRules::unbound("KEY");

        assert!(!may_go(
            "https://api.test/v1, me@api.test",
            &rules,
            "https://api.test/"
        ));
        assert!(may_go(" , ", &rules, "https://api.test/"));
    }

    #[test]
    fn a_value_is_unlimited_only_without_hosts_and_without_a_list() {
        let here = Destination::parse("https://api.test/").unwrap();
        let unbound = KeyRules::unbound("KEY");

        assert!(is_unlimited(&context(""), &here, &unbound));
        assert!(!is_unlimited(&context("api.test"), &here, &unbound));
        assert!(!is_unlimited(&context(""), &here, &bound_to("api.test")));
    }
}
