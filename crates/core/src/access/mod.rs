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
        let is_granted =
            |grants: &Vec<&Grant>| grants.iter().any(|grant| grant.placement.allows(slot));
        !self.rules.is_signing_key && self.grants.iter().all(is_granted)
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
        std::ptr::eq(permit.rules, &self.rules).then(|| self.value.expose())
    }
}

/// Decides whether a value that is under `rules` may go to `target`.
pub fn decide<'r>(rules: &'r KeyRules, target: &Target) -> Decision<'r> {
    let reason = |cause| Reason::new(rules, target, cause);
    // Of several reasons, the one that no user can lift is told.
    let broken = rules
        .limits
        .iter()
        .filter(|limit| !limit.covers(&target.host));
    if let Some(limit) = broken.max_by_key(|limit| limit.is_organisations) {
        return Decision::Deny(reason(Cause::Limit(limit.clone())));
    }

    let mut permit = Permit {
        rules,
        grants: Vec::new(),
    };
    let mut is_unbound = rules.is_unbound;
    let mut question = None;
    for binding in &rules.bindings {
        let mut grants: Vec<&Grant> = binding
            .iter()
            .filter(|grant| grant.host.covers(&target.host))
            .collect();
        if grants.is_empty() {
            // A database's URL tells where its password belongs, but nobody has said so.
            if binding.is_empty()
                || binding
                    .iter()
                    .any(|grant| grant.usage != Usage::OwnProtocol)
            {
                return Decision::Deny(reason(Cause::OtherHost));
            }
            question = Some(reason(Cause::OtherHost));
            continue;
        }
        let only_signs = grants.iter().any(|grant| grant.usage == Usage::Signing);
        grants.retain(|grant| grant.usage.fits(rules, target));
        if grants.is_empty() && only_signs {
            return Decision::Deny(reason(Cause::OnlySigns));
        }
        is_unbound |= grants.is_empty();
        permit.grants.push(grants);
    }

    let would_be_sent = !is_unbound || target.if_unbound == IfUnbound::Send;
    match question {
        Some(reason) => Decision::Ask(reason),
        None if !would_be_sent => Decision::Unbound,
        None if target.protocol == Protocol::Plain => Decision::Deny(reason(Cause::PlainHttp)),
        None => Decision::Allow(permit),
    }
}

#[cfg(test)]
mod tests;
