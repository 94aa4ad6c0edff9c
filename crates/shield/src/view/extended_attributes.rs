//! Reads and changes the extended attributes that users may have. No other kind is shown.
//!
//! Security property: an attribute that holds a secret is not read, and one that is named with a
//! secret is not listed.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::XattrFlags;
use rustix::io::Errno;

use super::refusal::Refusal;
use super::{View, disk};

/// How the names of users' attributes start. The others grant or limit rights.
const USERS_OWN: &[u8] = b"user.";

/// The length of the longest value, and of the longest list of names, that Linux has.
const LONGEST: usize = 64 << 10;

impl View {
    /// Returns the value of the attribute `name` of a node's file.
    pub fn extended_attribute(&self, node: u64, name: &OsStr) -> io::Result<Vec<u8>> {
        if !is_users_own(name.as_bytes()) {
            return Err(Errno::NODATA.into());
        }
        let reached = self.reach(node)?;
        self.may_enter(&reached.path)?;

        let mut value = Vec::with_capacity(LONGEST);
        let room = rustix::buffer::spare_capacity(&mut value);
        rustix::fs::getxattr(disk::alias(&reached.file), name, room)?;

        self.catch_up();
        if self.stand_ins.lock().has_a_secret(&reached.path, &value) {
            return Err(self.refuse_to_show(&reached.path, Refusal::SecretInAttribute));
        }
        Ok(value)
    }

    /// Returns the names of the attributes of a node's file, each with a zero byte after it.
    pub fn extended_attribute_names(&self, node: u64) -> io::Result<Vec<u8>> {
        let reached = self.reach(node)?;
        self.may_enter(&reached.path)?;
        let mut all = Vec::with_capacity(LONGEST);
        let room = rustix::buffer::spare_capacity(&mut all);
        rustix::fs::listxattr(disk::alias(&reached.file), room)?;

        let names = all.split_inclusive(|byte| *byte == 0);
        let shown = names.filter(|name| {
            is_users_own(name) && !self.stand_ins.lock().has_a_secret(&reached.path, name)
        });
        Ok(shown.flatten().copied().collect())
    }

    /// Sets the attribute `name` of a node's file.
    pub fn set_extended_attribute(
        &mut self,
        node: u64,
        name: &OsStr,
        value: &[u8],
        flags: XattrFlags,
    ) -> io::Result<()> {
        self.change_attribute(node, name, |file| {
            rustix::fs::setxattr(file, name, value, flags)
        })
    }

    /// Removes the attribute `name` of a node's file.
    pub fn remove_extended_attribute(&mut self, node: u64, name: &OsStr) -> io::Result<()> {
        self.change_attribute(node, name, |file| rustix::fs::removexattr(file, name))
    }

    fn change_attribute(
        &self,
        node: u64,
        name: &OsStr,
        change: impl FnOnce(&Path) -> rustix::io::Result<()>,
    ) -> io::Result<()> {
        if !is_users_own(name.as_bytes()) {
            return Err(Errno::OPNOTSUPP.into());
        }
        let reached = self.reach(node)?;
        self.may_change(&reached.path)?;

        self.as_own_touch(&reached.file, &reached.path, || {
            Ok(change(&disk::alias(&reached.file))?)
        })?;
        self.note_own_change(&reached.file);
        Ok(())
    }
}

fn is_users_own(name: &[u8]) -> bool {
    name.starts_with(USERS_OWN)
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, env_text, errno, value};
    use super::*;

    fn set(fixture: &mut Fixture, file: &str, name: &str) -> io::Result<()> {
        let node = fixture.node(file)?;
        let view = &mut fixture.view;
        view.set_extended_attribute(node, name.as_ref(), b"text", XattrFlags::empty())
    }

    #[test]
    fn only_a_users_attribute_of_a_file_that_may_change_is_set() {
        let mut fixture = Fixture::with(&[("notes", ""), (".git/config", "")]);

        set(&mut fixture, "notes", "user.a").unwrap();

        let node = fixture.node("notes").unwrap();
        let names = fixture.view.extended_attribute_names(node).unwrap();
        assert_eq!(names, b"user.a\0");
        assert_eq!(
            errno(set(&mut fixture, "notes", "security.capability")),
            Errno::OPNOTSUPP
        );
        assert_eq!(
            errno(set(&mut fixture, ".git/config", "user.a")),
            Errno::PERM
        );
    }

    #[test]
    fn an_attribute_with_a_value_is_not_read() {
        let fixture = Fixture::with(&[(".env", &env_text()), ("notes", "")]);
        let node = fixture.node("notes").unwrap();
        let name = "user.xdg.origin.url";

        for (query, is_read) in [("1".to_owned(), true), (value(), false)] {
            let url = format!("https://example.test/?k={query}");
            let flags = XattrFlags::empty();
            rustix::fs::setxattr(fixture.path("notes"), name, url.as_bytes(), flags).unwrap();

            let read = fixture.view.extended_attribute(node, name.as_ref());
            assert_eq!(read.ok(), is_read.then(|| url.into_bytes()));
        }
    }

    #[test]
    fn an_attribute_with_an_unknown_secret_is_not_read_wherever_its_file_goes() {
        let mut fixture = Fixture::with(&[("notes", ""), ("node_modules/a", "")]);
        let text = format!("api_token = {}", crate::scratch::made_up_value(2));
        let flags = XattrFlags::empty();
        rustix::fs::setxattr(fixture.path("notes"), "user.a", text.as_bytes(), flags).unwrap();
        let node = fixture.node("notes").unwrap();
        let name = OsStr::new("user.a");
        assert!(fixture.view.extended_attribute(node, name).is_err());

        fixture.rename("notes", "node_modules/b").unwrap();

        assert!(fixture.view.extended_attribute(node, name).is_err());
    }
}
