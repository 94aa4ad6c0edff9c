//! Reads a guest's account of its commits, and believes none of it unchecked.
//!
//! Security property: every id is hex, and every path stays inside the repository.

use std::collections::BTreeSet;
use std::str::SplitTerminator;

use hushgate_core::quote::printable;
use hushgate_platform::debug;

use crate::error::{Result, failed};

/// The action that adds a file.
pub const CREATE: &str = "create";
/// The action that replaces a file's content.
pub const UPDATE: &str = "update";
/// The action that removes a file.
pub const DELETE: &str = "delete";
/// The action that renames a file, and may replace its content too.
pub const MOVE: &str = "move";

/// The number of an id's digits that a message shows.
pub const SHORT_ID_LENGTH: usize = 12;

/// The numbers of digits in an id under SHA-1 and under SHA-256.
const ID_LENGTHS: [usize; 2] = [40, 64];

const LONGEST_PATH: usize = 4096;
/// The most characters of a refused path that an error quotes.
const LONGEST_QUOTED_PATH: usize = 200;

const PLAIN_MODE: &str = "100644";
const EXECUTABLE_MODE: &str = "100755";

/// The fields of the guest's account, each of which ends with a zero byte.
type Fields<'f> = SplitTerminator<'f, char>;

/// A commit that is no merge, has a message, and changes something.
pub struct Commit {
    /// Its id in the checkout.
    pub id: String,
    /// The name of its author.
    pub author: String,
    /// The address of its author.
    pub email: String,
    /// Its whole message.
    pub message: String,
    /// Its changes, in an order in which they can be made.
    pub changes: Vec<Change>,
}

impl Commit {
    /// Returns the start of the id, by which messages name the commit.
    pub(super) fn short_id(&self) -> &str {
        self.id.get(..SHORT_ID_LENGTH).unwrap_or(&self.id)
    }

    /// Returns the content and the path of each change, and then the message.
    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.changes
            .iter()
            .flat_map(|change| [&change.content, change.path.as_bytes()])
            .chain([self.message.as_bytes()])
    }
}

/// What a commit does to one file.
pub struct Change {
    /// The action as GitLab's API names it: `create`, `update`, `delete` or `move`.
    pub action: &'static str,
    /// The file's path in the repository, after any move.
    pub path: String,
    /// The path that the file moves from.
    pub previous_path: Option<String>,
    /// The id of the file's content before the commit.
    pub old_blob: String,
    /// The id of the file's content after the commit.
    pub new_blob: String,
    /// The file's whole new content.
    pub content: Vec<u8>,
    /// The executable bit, if it must be set or cleared.
    pub executable: Option<bool>,
}

impl Change {
    /// Returns the path that the file has before the commit.
    pub(super) fn old_path(&self) -> &str {
        self.previous_path.as_ref().unwrap_or(&self.path)
    }

    /// Returns the new content, if it is UTF-8 with no zero byte.
    pub(super) fn text(&self) -> Option<&str> {
        str::from_utf8(&self.content)
            .ok()
            .filter(|text| !text.contains('\0'))
    }
}

/// The commits of a checkout, without their files' contents.
pub struct CommitLog {
    /// The commits to publish, oldest first.
    pub commits: Vec<Commit>,
    /// The ids of the commits before those.
    pub history: BTreeSet<String>,
}

/// Returns whether `text` is the full id of a git object.
pub fn is_id(text: &str) -> bool {
    ID_LENGTHS.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Returns the error for an answer that git would never give, and logs what is wrong with it.
pub fn nonsense<T>(reason: &'static str) -> Result<T> {
    debug!("refused a guest's account of its commits", reason = reason);
    failed("the guest's account of its commits makes no sense")
}

/// Reads the guest's `account`: one field with a line for each id in the history, and then commits.
pub fn parse_log(account: &str) -> Result<CommitLog> {
    let mut fields = account.split_terminator('\0');
    let ids = fields.next().unwrap_or_default();
    let mut log = CommitLog {
        commits: Vec::new(),
        history: ids.lines().map(str::to_owned).collect(),
    };

    while let Some(id) = fields.next() {
        log.history.remove(id);
        log.commits.push(parse_commit(id, &mut fields)?);
    }
    Ok(log)
}

/// Reads the fields after a commit's `id`: four about it, its changes, and an empty one.
fn parse_commit(id: &str, fields: &mut Fields) -> Result<Commit> {
    if !is_id(id) {
        return nonsense("a commit's id is not one");
    }
    let parents = required(fields)?;
    let mut commit = Commit {
        id: id.to_owned(),
        author: required(fields)?.to_owned(),
        email: required(fields)?.to_owned(),
        message: required(fields)?.to_owned(),
        changes: Vec::new(),
    };

    while let Some(summary) = fields.next()
        && !summary.is_empty()
    {
        commit.changes.push(parse_change(summary, fields)?);
    }
    // A file must go before a folder can take its name.
    commit.changes.sort_by_key(|change| match change.action {
        DELETE => 0,
        MOVE => 1,
        _ => 2,
    });

    let fault = if parents.contains(' ') {
        "is a merge; rebase in its place"
    } else if commit.changes.is_empty() {
        "changes nothing"
    } else if commit.message.trim().is_empty() {
        "has no message"
    } else {
        return Ok(commit);
    };
    failed(format!("the commit {} {fault}", commit.short_id()))
}

fn required<'f>(fields: &mut Fields<'f>) -> Result<&'f str> {
    match fields.next() {
        Some(field) => Ok(field),
        None => nonsense("a commit is cut short"),
    }
}

/// Reads one change from its `summary` in `git diff-tree`, and the one or two paths that follow.
fn parse_change(summary: &str, fields: &mut Fields) -> Result<Change> {
    let words: Vec<_> = summary.trim_start_matches(':').split(' ').collect();
    let [old_mode, new_mode, old_blob, new_blob, status] = words[..] else {
        return nonsense("a change does not have five words");
    };
    if !is_id(old_blob) || !is_id(new_blob) {
        return nonsense("a blob's id is not one");
    }
    let action = match status.bytes().next() {
        Some(b'A') => CREATE,
        Some(b'M' | b'T') => UPDATE,
        Some(b'D') => DELETE,
        Some(b'R') => MOVE,
        _ => return nonsense("a change has an unknown status"),
    };

    let mut previous_path = None;
    if action == MOVE {
        previous_path = Some(checked_path(fields.next().unwrap_or_default())?);
    }
    let path = checked_path(fields.next().unwrap_or_default())?;

    let mut executable = None;
    if action != DELETE {
        let changes_type = status == "T";
        if changes_type || !matches!(new_mode, PLAIN_MODE | EXECUTABLE_MODE) {
            return failed(format!(
                "{} is a link or a submodule, which GitLab's API cannot commit",
                printable(&path)
            ));
        }
        let was_executable = old_mode == EXECUTABLE_MODE;
        let is_executable = new_mode == EXECUTABLE_MODE;
        if is_executable != was_executable {
            executable = Some(is_executable);
        }
    }

    Ok(Change {
        action,
        path,
        previous_path,
        old_blob: old_blob.to_owned(),
        new_blob: new_blob.to_owned(),
        content: Vec::new(),
        executable,
    })
}

/// Returns `path`, if on every system it names a file inside the repository and outside `.git`.
fn checked_path(path: &str) -> Result<String> {
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    let has_odd_character = path.contains('\\') || path.contains(char::is_control);
    let has_odd_part = path
        .split('/')
        .any(|part| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git"));

    if has_drive || has_odd_character || has_odd_part || path.len() > LONGEST_PATH {
        return failed(format!(
            "{:.LONGEST_QUOTED_PATH$} is not a plain path inside the repository",
            printable(path)
        ));
    }
    Ok(path.to_owned())
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Returns a commit by Ann.
    pub fn commit(message: &str, changes: Vec<Change>) -> Commit {
        Commit {
            id: id('c'),
            author: "Ann".to_owned(),
            email: "ann@a.test".to_owned(),
            message: message.to_owned(),
            changes,
        }
    }

    /// Returns a change from the blob `old` to the blob `new`, with no content.
    pub fn change(action: &'static str, path: &str) -> Change {
        Change {
            action,
            path: path.to_owned(),
            previous_path: None,
            old_blob: "old".to_owned(),
            new_blob: "new".to_owned(),
            content: Vec::new(),
            executable: None,
        }
    }

    fn id(digit: char) -> String {
        digit.to_string().repeat(40)
    }

    /// Returns a change as `git diff-tree` prints it.
    fn diff(modes: &str, status: &str, paths: &str) -> String {
        format!(":{modes} {} {} {status}\0{paths}\0", id('1'), id('2'))
    }

    /// Returns the account of one commit, after one in the history.
    fn account(parents: &str, message: &str, diffs: &str) -> String {
        format!(
            "{0}\n{1}\n\0{0}\0{parents}\0Ann\0ann@a.test\0{message}\0{diffs}\0",
            id('c'),
            id('b')
        )
    }

    #[test]
    fn changes_are_read_and_ordered_so_that_a_name_is_free_before_it_is_taken() {
        let diffs = [
            diff("000000 100755", "A", "a/new"),
            diff("100644 100644", "M", "same"),
            diff("100755 100644", "R90", "from\0to"),
            diff("120000 000000", "D", "a"),
        ];

        let log = parse_log(&account("p", "Fix\n", &diffs.concat())).unwrap();

        let changes: Vec<_> = log.commits[0]
            .changes
            .iter()
            .map(|change| {
                (
                    change.action,
                    change.old_path(),
                    &change.path[..],
                    change.executable,
                )
            })
            .collect();
        let expected = [
            (DELETE, "a", "a", None),
            (MOVE, "from", "to", Some(false)),
            (CREATE, "a/new", "a/new", Some(true)),
            (UPDATE, "same", "same", None),
        ];
        assert_eq!(changes, expected);
        assert_eq!(log.history, BTreeSet::from([id('b')]));
    }

    #[test]
    fn what_the_api_cannot_replay_is_refused() {
        let edit = diff("100644 100644", "M", "a");
        for (account, reason) in [
            (account("p q", "m", &edit), "is a merge"),
            (account("p", "m", ""), "changes nothing"),
            (account("p", " \n", &edit), "has no message"),
            (
                account("p", "m", &diff("000000 120000", "A", "a")),
                "a link or a submodule",
            ),
            (
                account("p", "m", &diff("120000 100644", "T", "a")),
                "a link or a submodule",
            ),
            (
                account("p", "m", &diff("100644 100644", "R90", "../a\0b")),
                "not a plain path",
            ),
        ] {
            let error = parse_log(&account).err().unwrap().to_string();
            assert!(error.contains(reason), "{error}");
        }
    }

    #[test]
    fn an_id_cannot_carry_shell_code_and_an_account_cannot_be_cut_short() {
        let valid = account("p", "m", &diff("100644 100644", "M", "a"));
        let code = format!("$(a){}", &id('2')[4..]);

        for account in [
            valid.replace(&id('2'), &code),
            valid.replace(&id('c'), &code),
            valid.replace(" M\0", " X\0"),
            format!("\0{}\0p\0Ann\0", id('c')),
        ] {
            assert!(
                parse_log(&account)
                    .err()
                    .unwrap()
                    .to_string()
                    .ends_with("makes no sense")
            );
        }
    }

    #[test]
    fn a_path_stays_inside_the_repository() {
        assert!(checked_path("src/a b.php").is_ok() && checked_path(".gitignore").is_ok());
        for path in [
            "",
            "/etc/x",
            "../x",
            "a/../x",
            "a//x",
            "./x",
            "a/",
            "a\\x",
            "C:x",
            "a/.GIT/config",
            "a\x1b[2J",
        ] {
            let error = checked_path(path).unwrap_err();
            assert!(!error.to_string().contains('\x1b'), "{path}");
        }
    }
}
