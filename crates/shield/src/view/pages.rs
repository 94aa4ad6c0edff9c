//! Decides when the kernel may serve a file's content from the pages that it has.
//!
//! Security property: pages outlast the last close only while neither the file nor the values to
//! cover have changed, and never those of a source or of a file with a copy.

use std::fs::Metadata;

use rustix::fs::OFlags;

use super::View;
use super::changes::{Notice, Watch};
use super::examining::BLOCK;
use super::nodes::Nodes;
use super::open_files::OpenFile;
use super::reach::Reached;
use super::stamp::{Stamp, is_settled};

/// What the kernel may do with the pages of an open file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    /// It passes each read and write on as it is.
    Off,
    /// It drops those that it has. The new ones are made from this, if that can be told.
    Fresh(Option<Stamp>),
    /// Those that it has are still right.
    Kept,
}

impl View {
    /// Decides on the pages of a node whose file was just opened, and was as it is `found`.
    ///
    /// The file must count as open already, so that any later change drops them.
    pub fn caching_of(&self, node: u64, found: &Metadata) -> Caching {
        let mut nodes = self.nodes();
        let current = self.origin_of_pages(&nodes, node, found);
        let Ok(node) = nodes.get(node) else {
            return Caching::Fresh(None);
        };
        if current.is_some() && node.pages == current {
            return Caching::Kept;
        }
        // They count again only after a read, since the kernel drops them after the answer.
        node.pages = None;
        node.pages_to_come = current;
        Caching::Fresh(current)
    }

    /// Opens the file of a node for reading, if the kernel's pages of it are still right.
    ///
    /// The descriptor is kept for the next time. Any change to the file or to its name shows in it.
    pub fn reach_with_kept_pages(&self, node: u64) -> Option<Reached> {
        let mut nodes = self.nodes();
        let pages = nodes.get(node).ok()?.pages?;
        let kept = nodes.kept_open(node);
        drop(nodes);

        let reached = match &kept {
            Some(file) => Reached {
                found: file.metadata().ok()?,
                file: file.clone(),
                path: self.path(node).ok()?,
                is_named: true,
            },
            None => self.reach_to_open(node, OFlags::RDONLY).ok()?,
        };
        if !reached.is_named || self.state_with_values(&reached.found) != pages {
            self.nodes().drop_pages(node);
            return None;
        }
        if kept.is_none() && !self.is_read_only() {
            self.nodes().keep_open(node, &reached.file);
        }
        Some(reached)
    }

    /// Has the kernel ask for the attributes of a node, unless it knows them as they were `found`.
    ///
    /// A change through a name in a folder that is not watched goes unreported.
    pub fn check_attributes(&self, node: u64, found: &Metadata) {
        let told = self.nodes().get(node).map(|node| node.told);
        if told.is_ok_and(|told| told != Stamp::of(found)) {
            self.notices.drop_attributes(node);
        }
    }

    /// Records that the kernel has read a piece of an `open` file, which had no copy of a value.
    pub fn note_plain_read(&self, open: &OpenFile) {
        if let Ok(node) = self.nodes().get(open.node)
            && open.caching == Caching::Fresh(node.pages_to_come)
            && let Some(origin) = node.pages_to_come.take()
            && !node.has_copies
        {
            node.pages = Some(origin);
        }
    }

    /// Records that a read of an `open` file has met a copy, and that it has these `found_values`.
    pub fn note_covered_read(&self, open: &OpenFile, found_values: usize) {
        let is_large = open.file.metadata().is_ok_and(|found| found.len() > BLOCK);
        let found_values = u16::try_from(found_values).unwrap_or(u16::MAX);
        let mut nodes = self.nodes();
        let Ok(node) = nodes.get(open.node) else {
            return;
        };
        node.has_copies = true;
        node.pages = None;

        // A secret that was just found may also be in a block that was read before.
        if std::mem::replace(&mut node.found_values, found_values) != found_values && is_large {
            self.notices.push(Notice::Pages(open.node));
        }
    }

    /// Has the kernel drop its pages of an `open` file that was just locked, unless they are right.
    ///
    /// Whoever had the lock before may have written through a mapping, which nothing reports.
    pub fn renew_pages(&self, open: &OpenFile) {
        let current = open.file.metadata().ok();
        let current = current.filter(is_settled);
        let current = current.map(|found| self.state_with_values(&found));
        let mut nodes = self.nodes();
        let Ok(node) = nodes.get(open.node) else {
            return;
        };
        if current.is_none() || node.pages != current {
            node.pages = current.filter(|_| !node.has_copies);
            self.notices.push(Notice::Pages(open.node));
        }
    }

    /// Lets the kernel keep its pages of a file whose names or attributes the sandbox has changed.
    pub fn carry_pages(&self, before: &Metadata, after: &Metadata) {
        let mut nodes = self.nodes();
        if let Some(node) = nodes.of_file(before)
            && let Ok(node) = nodes.get(node)
            && node.pages == Some(self.state_with_values(before))
        {
            node.pages = Some(self.state_with_values(after));
        }
    }

    /// Returns all that decides what the sandbox reads in the file that `found` describes.
    pub fn state_with_values(&self, found: &Metadata) -> Stamp {
        Stamp::of(found).with(self.stand_ins.values_version())
    }

    /// Returns that for the file of a node, unless a change might go unnoticed.
    fn origin_of_pages(&self, nodes: &Nodes, node: u64, found: &Metadata) -> Option<Stamp> {
        let name = nodes.names_of(node).first();
        let is_watched = name.is_some_and(|it| matches!(nodes.watch_of(it.folder), Watch::On(_)));
        (is_watched || is_settled(found)).then(|| self.state_with_values(found))
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixture::{Fixture, env_text, log_text};
    use super::*;
    use crate::scratch::made_up_value;

    /// Reads a file, and tells whether the kernel could have done that.
    fn is_read_from_pages(fixture: &mut Fixture, name: &str) -> bool {
        fixture.view.take_in_changes();
        let node = fixture.node(name).unwrap();
        let opened = fixture.view.open(node, OFlags::RDONLY).unwrap();
        fixture.view.read(opened.handle, 0, 100).unwrap();
        fixture.view.release(opened.handle).unwrap();
        opened.caching == Caching::Kept
    }

    #[test]
    fn pages_last_until_the_file_changes_or_a_value_is_learnt() {
        let mut fixture = Fixture::with(&[(".env", &env_text()), ("notes", "text")]);
        assert!(!is_read_from_pages(&mut fixture, "notes"));
        assert!(is_read_from_pages(&mut fixture, "notes"));

        std::fs::write(fixture.path("notes"), "TEXT").unwrap();
        assert!(!is_read_from_pages(&mut fixture, "notes"));
        assert!(is_read_from_pages(&mut fixture, "notes"));

        let text = format!("OTHER_KEY={}\n", made_up_value(2));
        std::fs::write(fixture.path(".env.local"), text).unwrap();
        fixture.read(".env.local").unwrap();
        assert!(!is_read_from_pages(&mut fixture, "notes"));
    }

    #[test]
    fn the_pages_of_a_source_and_of_a_file_with_a_copy_never_last() {
        let mut fixture = Fixture::with(&[(".env", &env_text()), ("app.log", &log_text())]);

        for name in [".env", "app.log", ".env", "app.log"] {
            assert!(!is_read_from_pages(&mut fixture, name), "{name}");
        }
    }
}
