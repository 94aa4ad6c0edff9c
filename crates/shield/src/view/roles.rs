//! Tells what a file can be by its path alone, which stays the same while a shield runs.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::Path;

use super::{View, lock};
use crate::stand_ins::Role;

/// How many paths are remembered. One file takes many calls, and each of those many questions.
const MOST_REMEMBERED: usize = 16;

/// The roles of the last few paths.
#[derive(Default)]
pub struct Roles(VecDeque<(OsString, Role)>);

impl View {
    /// Returns what the file at `path` can be.
    pub fn role(&self, path: &Path) -> Role {
        let text = path.as_os_str();
        if let Some((_, role)) = lock(&self.roles).0.iter().find(|(known, _)| known == text) {
            return *role;
        }

        let role = self.stand_ins.lock().role(path);
        let roles = &mut lock(&self.roles).0;
        roles.truncate(MOST_REMEMBERED - 1);
        roles.push_front((text.to_owned(), role));
        role
    }
}
