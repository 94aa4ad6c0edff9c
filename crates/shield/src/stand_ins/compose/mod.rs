//! Tells which passwords are for the databases that the project's Compose file runs.
//!
//! Security property: an agent can write the Compose file, so it is read only once, before the
//! project's first shield starts. What it said then is remembered as marks, and nothing that is
//! written later adds to them. An agent may also have written that of a new checkout, so it frees
//! no variable of the shell and no password that another project's shield has hidden.

mod reading;

use std::collections::BTreeSet;
use std::path::Path;

use hushgate_core::url::UrlParts;
use hushgate_formats::holds;
use hushgate_formats::usage::{self, UsedFor, Variable};
use hushgate_inventory::Error;
use zeroize::Zeroizing;

use super::StandIns;
use super::state::Mark;

const LOOPBACK: &[u8] = b"localhost";

/// The variables that name a database's host, whatever the variable of its password is called.
const COMMON_HOSTS: [&str; 3] = ["DB_HOST", "DATABASE_HOST", "PGHOST"];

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
        match self.purpose_by_compose(path, variable, secret, siblings) {
            Some(UsedFor::LocalDatabase) if self.was_hidden_in_any_project(secret) => purpose,
            by_compose => by_compose.unwrap_or(purpose),
        }
    }

    /// Does as [`Self::purpose_in`] for a variable of the environment.
    ///
    /// The project did not set it, so Compose cannot free it. It may repeat what `.env` has.
    pub(super) fn purpose_in_environment(
        &self,
        variable: Variable,
        secret: &[u8],
        siblings: &[Variable],
    ) -> UsedFor {
        let purpose = usage::purpose_of(variable, secret, siblings);
        match self.purpose_in(&self.root().join(".env"), variable, secret, siblings) {
            UsedFor::LocalDatabase if purpose != UsedFor::LocalDatabase => UsedFor::SomeDatabase,
            _ => purpose,
        }
    }

    /// Returns what `secret` is for, if the Compose files say anything about its `variable`.
    fn purpose_by_compose(
        &self,
        path: &Path,
        variable: Variable,
        secret: &[u8],
        siblings: &[Variable],
    ) -> Option<UsedFor> {
        if let Some(url) = self.at_loopback(path, variable.value) {
            let value = &url[..];
            return Some(usage::purpose_of(
                Variable { value, ..variable },
                secret,
                siblings,
            ));
        }
        let value = String::from_utf8_lossy(variable.value);
        let assignment = Zeroizing::new(format!("{}={value}", variable.key));
        if !self.is_compose_password(path, variable.key)
            && !self.is_compose_password(path, &assignment)
        {
            return None;
        }

        let mut siblings = siblings.to_vec();
        for sibling in &mut siblings {
            if self.is_compose_service(path, sibling.value) {
                sibling.value = LOOPBACK;
            }
        }
        if self.has_remote_host(path, variable.key, &siblings) {
            return None;
        }
        Some(match usage::purpose_of(variable, secret, &siblings) {
            UsedFor::Other => UsedFor::Other,
            UsedFor::LocalDatabase | UsedFor::SomeDatabase => UsedFor::LocalDatabase,
        })
    }

    /// Tells whether one of the `siblings` may send the password under `key` to another machine.
    fn has_remote_host(&self, path: &Path, key: &str, siblings: &[Variable]) -> bool {
        let references = [format!("${key}"), format!("${{{key}")];
        siblings.iter().any(|sibling| {
            if COMMON_HOSTS.contains(&sibling.key) {
                return !self.is_local_address(path, sibling.value, siblings);
            }
            let mut references = references.iter();
            let is_url_with_it = holds(sibling.value, b"://")
                && references.any(|text| holds(sibling.value, text.as_bytes()));
            let address = sibling.value.rsplit(|&byte| byte == b'@').next();
            is_url_with_it && !self.is_local_address(path, address.unwrap_or_default(), siblings)
        })
    }

    /// Tells whether `address` starts with loopback or a database of Compose, or refers to one.
    fn is_local_address(&self, path: &Path, address: &[u8], siblings: &[Variable]) -> bool {
        let referred = str::from_utf8(address).ok().and_then(reading::variable_in);
        let referred = siblings.iter().rfind(|other| Some(other.key) == referred);
        let host = referred.map_or(address, |other| other.value);
        let mut parts = host.split(|byte| b":/".contains(byte));
        let name = parts.next().unwrap_or_default();

        let has_more_hosts = address.contains(&b',') || holds(address, b"host=");
        let is_loopback = name == LOOPBACK || name == b"127.0.0.1";
        !has_more_hosts && (is_loopback || self.is_compose_service(path, name))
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
