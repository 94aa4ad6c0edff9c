//! Looks at the open files now and then, for the changes that inotify does not report.
//!
//! Those are writes through a mapping, in a folder that is not watched, or under a name that the
//! kernel does not know. One that comes together with a write of the sandbox's own is hidden too.

use std::time::Duration;

use super::Notice;
use crate::view::View;
use crate::view::open_files::OpenFile;
use crate::view::stamp::{Stamp, is_settled};

/// How often the open files are looked at.
pub const PATROL_EVERY: Duration = Duration::from_millis(200);

impl View {
    /// Has the kernel drop its pages of each open file that has changed since the last patrol.
    pub fn patrol(&self) {
        let files = self.open_files().with_pages();
        for (node, file) in files {
            let Ok(found) = file.metadata() else {
                continue;
            };
            let stamp = Stamp::of(&found);
            let mut open_files = self.open_files();
            if open_files.last_seen(node) != Some(stamp) {
                open_files.set_last_seen(node, is_settled(&found).then_some(stamp));
                self.notices.push(Notice::Pages(node));
            }
        }
    }

    /// Records that the sandbox has changed only the length of an `open` file.
    ///
    /// A linker does that and then fills a mapping, which a patrol would have written page by page.
    pub fn note_own_length(&self, open: &OpenFile) {
        self.nodes().drop_pages(open.node);
        if let Ok(found) = open.file.metadata() {
            self.note_own_state(&found);
            let mut open_files = self.open_files();
            open_files.set_last_seen(open.node, Some(Stamp::of(&found)));
        }
    }
}
