//! Takes hushgate's entries out of a file of settings, with all that was made to hold them.

use hushgate_platform::log::debug;

use super::hooks::{own_hooks, remove_hooks};
use super::{Entries, Entry};
use crate::install::{InstallError, JsonFile, Plan, Receipt, Receipts, Setup, as_text};

/// The name of a file of settings that is hushgate's alone.
const OWN_FILE: &str = "hushgate.json";

impl Entries {
    /// Plans to take the entries out of their file. Returns the file as it will be.
    pub fn uninstall(
        &self,
        agent: &str,
        setup: &Setup,
        receipts: &mut Receipts,
        plan: &mut Plan,
    ) -> Result<JsonFile, InstallError> {
        self.uninstall_with(agent, setup, receipts, plan, |_| Ok(()))
    }

    /// Does what [`uninstall`](Self::uninstall) does, and lets `more` make further edits.
    pub fn uninstall_with(
        &self,
        agent: &str,
        setup: &Setup,
        receipts: &mut Receipts,
        plan: &mut Plan,
        more: impl FnOnce(&mut JsonFile) -> Result<(), InstallError>,
    ) -> Result<JsonFile, InstallError> {
        let mut file = self.open()?;
        let before = file.value().clone();
        let receipt = receipts.installs.remove(as_text(&self.path)?);
        let receipt = receipt.unwrap_or_else(|| {
            debug!("found no receipt for these settings", path = self.path);
            Receipt::default()
        });

        let mut filled = self.containers();
        filled.retain(|pointer| !file.is_empty_at(pointer));

        for hook in &self.hooks {
            let own = own_hooks(file.value(), &hook.pointer, agent);
            remove_hooks(&mut file, &own)?;
        }
        more(&mut file)?;
        self.remove_server(&mut file, &receipt)?;

        if *file.value() == before {
            debug!("left settings with nothing of hushgate's", path = self.path);
            return Ok(file);
        }

        remove_empty(&mut file, &filled, &receipt)?;
        self.remove_required(&mut file, &receipt)?;
        self.save_or_delete(&file, setup, &receipt, plan);
        Ok(file)
    }

    /// Removes the server, or gives the user's own server of that name its fields back.
    fn remove_server(&self, file: &mut JsonFile, receipt: &Receipt) -> Result<(), InstallError> {
        if let Some(server) = &self.server
            && receipt.replaced.is_empty()
        {
            file.remove(&server.pointer)?;
        }

        for (pointer, old) in &receipt.replaced {
            if old.is_null() {
                file.remove(pointer)?;
            } else {
                file.set(pointer, old.clone())?;
            }
        }
        Ok(())
    }

    /// Removes the required settings that `init` added, unless the user's hooks still need them.
    fn remove_required(&self, file: &mut JsonFile, receipt: &Receipt) -> Result<(), InstallError> {
        let mut bare = file.clone();
        for Entry { pointer, .. } in &self.required {
            if !receipt.had(pointer) {
                bare.remove(pointer)?;
            }
        }

        if bare.get("/hooks").is_none() || bare.is_empty_at("/hooks") {
            remove_empty(&mut bare, &self.containers(), receipt)?;
            *file = bare;
        }
        Ok(())
    }

    /// Plans to write `file`, or to remove it if it is hushgate's and holds nothing.
    fn save_or_delete(&self, file: &JsonFile, setup: &Setup, receipt: &Receipt, plan: &mut Plan) {
        let is_own =
            receipt.created_file || setup.managed.is_some() || self.path.ends_with(OWN_FILE);

        if is_own && file.is_blank() && !self.path.is_symlink() {
            let summary = "remove the file, which holds nothing else";
            file.delete(plan, vec![summary.to_owned()]);
            if receipt.created_folder {
                plan.remove_parent_if_empty(&self.path);
            }
        } else {
            file.save(plan, vec!["remove hushgate's entries".to_owned()]);
        }
    }
}

/// Removes each of `containers` that is empty, unless the user had it before `init`.
fn remove_empty(
    file: &mut JsonFile,
    containers: &[&str],
    receipt: &Receipt,
) -> Result<(), InstallError> {
    for pointer in containers {
        if !receipt.had(pointer) && file.is_empty_at(pointer) {
            file.remove(pointer)?;
        }
    }
    Ok(())
}
