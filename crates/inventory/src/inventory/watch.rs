//! Keeps a masker up to date with its sources while a command runs.

use std::sync::Arc;

use hushgate_platform::log;
use hushgate_redact::Masker;

use crate::{Error, Inventory};

/// An inventory with its masker, which is built again whenever there are new keys.
pub struct Watch {
    inventory: Inventory,
    masker: Arc<Masker>,
    /// The revision of the inventory that the masker was built from.
    revision: usize,
}

impl Watch {
    /// Starts to watch the sources of `inventory`.
    pub fn new(inventory: Inventory) -> Self {
        Self {
            masker: Arc::new(inventory.masker()),
            revision: inventory.revision(),
            inventory,
        }
    }

    /// Returns the latest masker.
    pub fn masker(&self) -> &Arc<Masker> {
        &self.masker
    }

    /// Takes in the sources that have changed, and those that `outputs` name.
    ///
    /// Even after an error, the masker has every key that was found.
    pub fn update(&mut self, outputs: &[&[u8]]) -> Result<(), Error> {
        let _hold = log::hold();
        let refreshed = self.inventory.refresh();
        let added = self.add_named(outputs);
        refreshed.and(added)
    }

    /// Takes in the sources that `outputs` name.
    ///
    /// Even after an error, the masker has every key that was found.
    pub fn add_named(&mut self, outputs: &[&[u8]]) -> Result<(), Error> {
        let added = self.read_named(outputs);
        if self.revision != self.inventory.revision() {
            self.revision = self.inventory.revision();
            self.masker = Arc::new(self.inventory.masker());
        }
        added
    }

    fn read_named(&mut self, outputs: &[&[u8]]) -> Result<(), Error> {
        let _hold = log::hold();
        for output in outputs {
            self.inventory.add_named_in_output(output)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::LARGEST_SOURCE;
    use crate::testing::{Scratch, made_up};

    #[test]
    fn a_named_file_is_masked_even_if_another_source_fails() {
        let scratch = Scratch::new();
        let value = made_up("a");
        scratch.write("../far/.env", &format!("TOKEN={value}\n"));
        let mut watch = Watch::new(scratch.load());
        assert!(watch.masker().find(value.as_bytes()).is_empty());

        let large = std::fs::File::create(scratch.path(".env.large")).unwrap();
        large.set_len(LARGEST_SOURCE as u64 + 1).unwrap();
        let updated = watch.update(&[b"../far/.env:TOKEN=x"]);

        assert!(matches!(updated, Err(Error::TooLarge(_))));
        assert_eq!(watch.masker().find(value.as_bytes()).len(), 1);
    }
}
