//! Follows the folders that programs in the sandbox work in, wherever they are moved outside.
//!
//! Inotify tells where a folder has gone only if that place is watched.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use crate::view::echo::Due;
use crate::view::{View, disk, lock};

/// How many folders are followed.
const MOST_FOLLOWED: usize = 128;

/// The folders that were last entered, each with its node.
#[derive(Default)]
pub struct WorkingFolders(VecDeque<(u64, Arc<File>)>);

impl View {
    /// Records that a program may be about to work in the `folder` of a node.
    pub fn note_entered(&self, node: u64, folder: &Arc<File>) {
        self.stop_following(node);
        let followed = &mut lock(&self.working_folders).0;
        followed.truncate(MOST_FOLLOWED - 1);
        followed.push_front((node, folder.clone()));
    }

    /// Lets go of the folder of a node.
    pub fn stop_following(&self, node: u64) {
        lock(&self.working_folders).0.retain(|(it, _)| *it != node);
    }

    /// Has the kernel look up each followed folder that has lost its path, where it is now.
    pub(super) fn find_working_folders(&self) {
        let followed = lock(&self.working_folders).0.clone();
        for (node, folder) in followed {
            // Nobody learns that a folder is gone while it is held.
            if folder.metadata().is_ok_and(|found| found.nlink() == 0) {
                self.stop_following(node);
            } else if self.path(node).is_err()
                && let Ok(path) = disk::alias(&folder).read_link()
            {
                self.echoes.push_in_turn(Due::Visit(path));
            }
        }
    }
}
