//! Lets git change one thing in its protected config: which branch tracks which.
//!
//! `git push -u` and `git switch` write the whole config anew, and rename it from `config.lock`.
//!
//! Security property: such a save changes no line but a branch's header, its remote's name and the
//! ref that it merges, none of which can name a program or a URL.

use std::io;
use std::path::Path;

use hushgate_platform::debug;

use super::View;
use super::sources::PRIVATE_MODE;

/// What the name of a remote may have besides letters and digits.
const SIGNS_IN_REMOTE: &str = "_-";

/// What the name of a branch or another ref may have besides letters and digits.
const SIGNS_IN_REF: &str = "_-./+@";

impl View {
    /// Saves git's config at `to` from its lock file at `from`, if that changes only the tracking.
    ///
    /// Returns whether it did.
    pub fn save_git_tracking(&self, from: &Path, to: &Path) -> io::Result<bool> {
        if !self.rules.is_gits_config(to) || from != to.with_extension("lock") {
            return Ok(false);
        }
        let old = self.disk.read(to)?;
        let text = self.disk.read(from)?;

        let restored = self.stand_ins.lock().restore_lines(to, &old, &text);
        match restored {
            Ok(new) if only_changes_tracking(&old, &new) => {
                self.write_source(to, &old, &new, PRIVATE_MODE)?;
                Ok(true)
            }
            _ => {
                debug!(
                    "git's new config changes more than which branch tracks which",
                    path = to
                );
                Ok(false)
            }
        }
    }
}

/// Returns whether two texts of a config differ in nothing but which branch tracks which.
fn only_changes_tracking(old: &[u8], new: &[u8]) -> bool {
    let (Ok(old), Ok(new)) = (str::from_utf8(old), str::from_utf8(new)) else {
        return false;
    };
    // After a backslash, a line that looks like tracking would be a part of another setting.
    let has_continued_line = old.lines().any(|line| line.ends_with('\\'));

    !has_continued_line && without_tracking(old) == without_tracking(new)
}

/// A line of a config, with the header of the section that it is in.
#[derive(PartialEq)]
struct Line<'c> {
    section: &'c str,
    text: &'c str,
}

impl Line<'_> {
    /// Returns whether this is a branch's header, or says what it tracks, just as git writes those.
    fn is_tracking(&self) -> bool {
        let branch = self
            .section
            .strip_prefix("[branch \"")
            .and_then(|rest| rest.strip_suffix("\"]"));
        if !is_name(branch, SIGNS_IN_REF) {
            return false;
        }

        self.text == self.section
            || is_name(self.text.strip_prefix("\tremote = "), SIGNS_IN_REMOTE)
            || is_name(self.text.strip_prefix("\tmerge = refs/"), SIGNS_IN_REF)
    }
}

fn without_tracking(config: &str) -> Vec<Line<'_>> {
    let mut section = "";
    let mut lines = Vec::new();
    for text in config.lines() {
        if text.trim_start().starts_with('[') {
            section = text;
        }
        let line = Line { section, text };
        if !line.is_tracking() {
            lines.push(line);
        }
    }
    lines
}

/// Returns whether there is a `text`, and it has only letters, digits and these `signs`.
fn is_name(text: Option<&str>, signs: &str) -> bool {
    text.is_some_and(|text| {
        !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    })
}

#[cfg(test)]
mod tests {
    use rustix::io::Errno;

    use super::super::fixture::{Fixture, errno};
    use super::*;

    const CORE: &str = "[core]\n\tbare = false\n";
    const TRACKING: &str = "[branch \"fix/a\"]\n\tremote = origin\n\tmerge = refs/heads/fix/a\n";

    fn may_add(old: &str, added: &str) -> bool {
        only_changes_tracking(old.as_bytes(), format!("{old}{added}").as_bytes())
    }

    #[test]
    fn tracking_may_come_and_go() {
        assert!(may_add(CORE, TRACKING));
        assert!(only_changes_tracking(
            [CORE, TRACKING].concat().as_bytes(),
            CORE.as_bytes()
        ));
    }

    #[test]
    fn nothing_else_may_be_added() {
        for added in [
            "\thooksPath = x\n",
            "\tremote = origin\n",
            "[branch \"a\"]\n\tremote = https://a.test/x\n",
            "[branch \"a\"]\n\tremote = ../other\n",
            "[branch \"a\"]\n\tmergeOptions = -s x\n",
            "[branch \"a\"] [core] pager = x #\"]\n",
            "[branch \"\"]\n",
        ] {
            assert!(!may_add(CORE, added), "{added}");
        }
    }

    #[test]
    fn no_line_may_move_to_another_section_or_continue_a_setting() {
        let moved = "[core]\n[branch \"a\"]\n\tbare = false\n";

        assert!(!only_changes_tracking(CORE.as_bytes(), moved.as_bytes()));
        assert!(!may_add("[core]\n\tpager = less \\\n", TRACKING));
        assert!(!only_changes_tracking(b"\xff", b"\xff"));
    }

    #[test]
    fn the_lock_file_replaces_the_config_only_with_such_a_change() {
        let mut fixture = Fixture::with(&[(".git/config", CORE)]);

        fixture
            .write(".git/config.lock", &[CORE, "\tpager = x\n"].concat())
            .unwrap();
        assert_eq!(
            errno(fixture.rename(".git/config.lock", ".git/config")),
            Errno::PERM
        );
        assert_eq!(fixture.on_disk(".git/config"), CORE);

        fixture
            .write(".git/config.lock", &[CORE, TRACKING].concat())
            .unwrap();
        fixture.rename(".git/config.lock", ".git/config").unwrap();
        assert_eq!(fixture.on_disk(".git/config"), [CORE, TRACKING].concat());
        assert!(!fixture.path(".git/config.lock").exists());
    }
}
