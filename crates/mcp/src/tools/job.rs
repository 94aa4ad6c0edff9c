//! The state of one tool call, from its loaded project to its masked result.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;

use hushgate_agents::MaskedValue;
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::managers::{Demand, Failures, Session};
use hushgate_inventory::{Error, Inventory, WarningKind};
use serde_json::Value;

/// What a tool works with, and what it has to report besides its result.
pub struct Job<'j> {
    pub inventory: Inventory,
    session: &'j Session,
    pub warnings: Vec<String>,
    pub is_cancelled: &'j AtomicBool,
    /// The line for the audit log. A tool that writes its own takes this away.
    pub event: Option<Event>,
}

impl<'j> Job<'j> {
    /// Starts a call of the tool `name`.
    pub fn new(
        name: &str,
        inventory: Inventory,
        session: &'j Session,
        is_cancelled: &'j AtomicBool,
    ) -> Self {
        Self {
            inventory,
            session,
            warnings: Vec::new(),
            is_cancelled,
            event: Some(Event::new(name, Outcome::Done)),
        }
    }

    /// Gets the values that secret managers have for `only` these keys, or else for all.
    pub fn resolve(&mut self, only: Option<&[String]>) -> Result<(), Failures> {
        let demand = Demand {
            only,
            is_cancelled: Some(self.is_cancelled),
            ..Demand::default()
        };
        self.inventory.resolve_references(self.session, demand)
    }

    /// Sets the outcome for the audit log.
    pub fn set_outcome(&mut self, outcome: Outcome) {
        if let Some(event) = &mut self.event {
            event.outcome = outcome;
        }
    }

    /// Sets the names of the keys for the audit log.
    pub fn set_keys(&mut self, keys: BTreeSet<String>) {
        if let Some(event) = &mut self.event {
            event.keys = keys;
        }
    }

    /// Adds the sources' warnings of these `kinds`, and one for each link out of the project.
    pub fn warn_of_sources(&mut self, kinds: &[WarningKind]) {
        let lines = self
            .inventory
            .warning_lines(|warning| kinds.contains(&warning.kind));
        self.warnings.extend(lines);
        for link in self.inventory.escaping_links() {
            self.warnings.push(Error::Escapes(link).to_string());
        }
    }

    /// Writes the audit log, and masks `result` with all that the call has learned.
    pub fn finish(self, mut result: Value) -> MaskedValue {
        if !self.warnings.is_empty() {
            result["warnings"] = self.warnings.into();
        }
        let masker = self.inventory.masker();
        if let Some(event) = &self.event {
            event.record(self.inventory.context(), &masker);
        }
        MaskedValue::of_result(&masker, result)
    }
}
