//! Tells which passwords are for the databases that the project's Compose file runs.
//!
//! Security property: an agent can write the Compose file, so it is read only once, before the
//! project's first shield starts. What it said then is remembered as marks, and nothing that is
//! written later adds to them.

mod reading;

use std::collections::BTreeSet;
use std::path::Path;

use hushgate_core::url::UrlParts;
use hushgate_formats::usage::{self, UsedFor, Variable};
use hushgate_inventory::Error;
use zeroize::Zeroizing;

use super::StandIns;
use super::state::Mark;

const LOOPBACK: &[u8] = b"localhost";

impl StandIns {
    /// Remembers the databases of the project's Compose files, unless a shield has done so before.
    #[doc(hidden)]
    pub fn note_compose_files(&mut self) -> Result<(), Error> {
        if self.state.has(Mark::ComposeRead) {
            return Ok(());
        }
        let mut uses = Vec::new();
        for folder in BTreeSet::from([self.root(), &self.context().directory]) {
            uses.extend(reading::uses_in(folder));
        }

        let mut marks = vec![Mark::ComposeRead];
        for found in &uses {
            let path = &found.file;
            marks.push(Mark::ComposePassword {
                path,
                key: &found.key,
            });
            marks.push(Mark::ComposeService {
                path,
                name: found.service.as_bytes(),
            });
        }
        self.state.remember(marks)
    }

    /// Does as [`usage::purpose_of`] for the file at `path`, and knows Compose's databases too.
    pub(super) fn purpose_in(
        &self,
        path: &Path,
        variable: Variable,
        secret: &[u8],
        siblings: &[Variable],
    ) -> UsedFor {
        let purpose = usage::purpose_of(variable, secret, siblings);
        if purpose == UsedFor::LocalDatabase {
            return purpose;
        }
        if let Some(url) = self.at_loopback(path, variable.value) {
            let value = &url[..];
            return usage::purpose_of(Variable { value, ..variable }, secret, siblings);
        }
        let value = String::from_utf8_lossy(variable.value);
        let assignment = Zeroizing::new(format!("{}={value}", variable.key));
        if !self.is_compose_password(path, variable.key)
            && !self.is_compose_password(path, &assignment)
        {
            return purpose;
        }

        let mut siblings = siblings.to_vec();
        for sibling in &mut siblings {
            if self.is_compose_service(path, sibling.value) {
                sibling.value = LOOPBACK;
            }
        }
        match usage::purpose_of(variable, secret, &siblings) {
            UsedFor::Other => UsedFor::Other,
            UsedFor::LocalDatabase | UsedFor::SomeDatabase => UsedFor::LocalDatabase,
        }
    }

    /// Tells whether a database of Compose gets its password from `key` of the file at `path`.
    pub(super) fn is_compose_password(&self, path: &Path, key: &str) -> bool {
        self.state.has(Mark::ComposePassword { path, key })
    }

    fn is_compose_service(&self, path: &Path, name: &[u8]) -> bool {
        self.state.has(Mark::ComposeService { path, name })
    }

    /// Returns `url` with loopback for its host, if that is a database of Compose.
    fn at_loopback(&self, path: &Path, url: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
        let address = UrlParts::parse(url)?.host;
        let name = url[address.clone()].split(|&byte| byte == b':').next()?;
        let rest = &url[address.start + name.len()..];
        self.is_compose_service(path, name)
            .then(|| Zeroizing::new([&url[..address.start], LOOPBACK, rest].concat()))
    }
}
