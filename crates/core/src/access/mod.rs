//! The one decision on where a value may go, for the guard, `call`, the broker and `keys`.
//!
//! Security property: only [`decide`] makes a [`Permit`], and a [`Credential`] gives its value
//! only for a permit that was made from its own rules.

mod placement;
mod reason;
mod rules;
mod target;

pub use self::placement::Slot;
pub use self::reason::Reason;
pub use self::rules::{Grant, KeyRules, Limit};
pub use self::target::{IfUnbound, Protocol, Purpose, Target};
pub use crate::providers::{endpoints_beside, hosts as provider_hosts};

use self::reason::Cause;
use self::rules::Usage;
use crate::Secret;

/// Whether a value may go to a target.
#[derive(Debug)]
pub enum Decision<'r> {
    /// It may.
    Allow(Permit<'r>),
    /// A person may let it through. Where none can be asked, it is refused.
    Ask(Reason),
    /// It may not.
    Deny(Reason),
    /// No rule says. The guard asks, `call` warns, and the broker sends the stand-in.
    Unbound,
}

/// Proof that [`decide`] let one value go to one target.
#[derive(Debug)]
pub struct Permit<'r> {
    rules: &'r KeyRules,
    /// For each secret in the value, the grants that cover the target.
    grants: Vec<Vec<&'r Grant>>,
}

impl Permit<'_> {
    /// Tells whether the broker may put the value at this place in a request.
    pub fn allows(&self, slot: Slot) -> bool {
        if self.rules.is_signing_key {
            return false;
        }
        // Each secret in the value needs a grant that opens this place.
        for grants in &self.grants {
            if !grants.iter().any(|grant| grant.placement.allows(slot)) {
                return false;
            }
        }
        true
    }
}

/// A value that can be read only with a permit.
///
/// In the shield, `S` describes the stand-in that the agent holds in its place.
#[derive(Clone, Debug)]
pub struct Credential<S = ()> {
    /// What may be known of the credential without a permit.
    pub stand_in: S,
    value: Secret,
    rules: KeyRules,
}

impl Credential {
    /// Puts `value` under `rules`.
    pub fn new(value: Secret, rules: KeyRules) -> Self {
        Self::with_stand_in((), value, rules)
    }
}

impl<S> Credential<S> {
    /// Puts `value`, for which the agent holds `stand_in`, under `rules`.
    pub fn with_stand_in(stand_in: S, value: Secret, rules: KeyRules) -> Self {
        Self {
            stand_in,
            value,
            rules,
        }
    }

    /// Returns the rules to give to [`decide`].
    pub fn rules(&self) -> &KeyRules {
        &self.rules
    }

    /// Returns the value, if `permit` was made from this credential's own rules.
    pub fn reveal(&self, permit: &Permit) -> Option<&[u8]> {
        if !std::ptr::eq(permit.rules, &self.rules) {
            return None;
        }
        Some(self.value.expose())
    }
}

/// Decides whether a value that is under `rules` may go to `target`.
pub fn decide<'r>(rules: &'r KeyRules, target: &Target) -> Decision<'r> {
    if let Some(limit) = broken_limit(rules, target) {
        return Decision::Deny(Reason::new(rules, target, Cause::Limit(limit.clone())));
    }

    let mut permit = Permit {
        rules,
        grants: Vec::new(),
    };
    let mut is_unbound = rules.is_unbound;
    let mut must_ask = false;
    for binding in &rules.bindings {
        match judge(binding, rules, target) {
            Verdict::Denied(cause) => return Decision::Deny(Reason::new(rules, target, cause)),
            Verdict::Questionable => must_ask = true,
            Verdict::Granted(grants) => {
                is_unbound |= grants.is_empty();
                permit.grants.push(grants);
            }
        }
    }

    if must_ask {
        return Decision::Ask(Reason::new(rules, target, Cause::OtherHost));
    }
    if is_unbound && target.if_unbound != IfUnbound::Send {
        return Decision::Unbound;
    }
    if target.protocol == Protocol::Plain {
        return Decision::Deny(Reason::new(rules, target, Cause::PlainHttp));
    }
    Decision::Allow(permit)
}

/// Returns a limit that keeps the value from `target`: of several, one that no user can lift.
fn broken_limit<'r>(rules: &'r KeyRules, target: &Target) -> Option<&'r Limit> {
    rules
        .limits
        .iter()
        .filter(|limit| !limit.covers(&target.host))
        .max_by_key(|limit| limit.is_organisations)
}

/// What the grants of one secret say of a target.
enum Verdict<'r> {
    /// These grants fit. There are none if the host is granted only for another use.
    Granted(Vec<&'r Grant>),
    /// Only a person can tell.
    Questionable,
    Denied(Cause),
}

/// Judges `target` by the grants of one secret, which `binding` holds.
fn judge<'r>(binding: &'r [Grant], rules: &KeyRules, target: &Target) -> Verdict<'r> {
    let mut grants: Vec<&Grant> = binding
        .iter()
        .filter(|grant| grant.host.covers(&target.host))
        .collect();

    if grants.is_empty() {
        // A database's URL tells where its password belongs, but nobody has said so.
        let is_only_inferred = !binding.is_empty()
            && binding
                .iter()
                .all(|grant| grant.usage == Usage::OwnProtocol);
        if is_only_inferred {
            return Verdict::Questionable;
        }
        return Verdict::Denied(Cause::OtherHost);
    }

    let signs_there = grants.iter().any(|grant| grant.usage == Usage::Signing);
    grants.retain(|grant| grant.usage.fits(rules, target));
    if grants.is_empty() && signs_there {
        return Verdict::Denied(Cause::OnlySigns);
    }
    Verdict::Granted(grants)
}

#[cfg(test)]
mod tests;
