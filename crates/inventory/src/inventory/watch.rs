//! A masker that keeps up with its sources while a command runs.

use std::sync::Arc;

use hushgate_redact::Masker;

use crate::{Error, Inventory};

pub struct Watch {
    inventory: Inventory,
    masker: Arc<Masker>,
    revision: usize,
}

impl Watch {
    pub fn new(inventory: Inventory) -> Self {
        Self {
            masker: Arc::new(inventory.masker()),
            revision: inventory.revision(),
            inventory,
        }
    }

    pub fn masker(&self) -> &Arc<Masker> {
        &self.masker
    }

    /// Takes in the sources that have changed, and those that `outputs` name.
    pub fn update(&mut self, outputs: &[&[u8]]) -> Result<(), Error> {
        let refreshed = self.inventory.refresh();
        refreshed.and(self.add_named(outputs))
    }

    pub fn add_named(&mut self, outputs: &[&[u8]]) -> Result<(), Error> {
        let named = outputs
            .iter()
            .try_for_each(|output| self.inventory.add_named_in_output(output));
        if self.revision != self.inventory.revision() {
            self.revision = self.inventory.revision();
            self.masker = Arc::new(self.inventory.masker());
        }
        named
    }
}
