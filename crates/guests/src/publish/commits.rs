//! Reads commits from a checkout in the guest, and believes none of it unchecked.

use std::collections::{BTreeMap, BTreeSet};

use hushgate_core::quote;

use crate::machine::LONG;
use crate::{Machine, Result, failed, printable};

const LARGEST_FILE: usize = 8 << 20;
const LARGEST_TOTAL: usize = 20 << 20;
const MOST_COMMITS: usize = 500;
const EXECUTABLE: &str = "100755";

pub struct Commit {
    pub id: String,
    pub author: String,
    pub email: String,
    pub message: String,
    pub changes: Vec<Change>,
}

pub struct Change {
    /// `create`, `update`, `delete` or `move`.
    pub action: &'static str,
    pub path: String,
    pub previous_path: Option<String>,
    pub old_blob: String,
    pub new_blob: String,
    pub content: Vec<u8>,
    /// The executable bit, if it must be set or cleared.
    pub executable: Option<bool>,
}

pub struct Checkout<'m> {
    pub machine: &'m Machine,
    pub path: &'m str,
}

pub fn is_id(text: &str) -> bool {
    [40, 64].contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn nonsense<T>() -> Result<T> {
    failed("the guest's account of its commits makes no sense")
}

impl Checkout<'_> {
    fn bytes(&self, script: &str) -> Result<Vec<u8>> {
        let folder = quote::word(self.path.strip_prefix("~/").unwrap_or(self.path));
        self.machine.ask(
            format!("CDPATH= cd -- {folder}\nexport GIT_TERMINAL_PROMPT=0\n{script}"),
            LONG,
        )
    }

    pub fn text(&self, script: &str) -> Result<String> {
        String::from_utf8(self.bytes(script)?)
            .or_else(|_| failed("a commit's message, author or path is not UTF-8"))
    }

    /// The commits that are neither upstream nor in `base`, oldest first, and the ids of those before them.
    pub fn commits(&self, base: &str) -> Result<(Vec<Commit>, BTreeSet<String>)> {
        if self
            .text(&format!("git cat-file -t {base} 2>/dev/null || :"))?
            .trim()
            != "commit"
        {
            return failed(format!(
                "the checkout lacks {base:.12}, the tip of the project's target branch; fetch that branch first"
            ));
        }
        let report = self.text(&format!(
            "upstream=$(git rev-parse -q --verify '@{{upstream}}' 2>/dev/null || :)
             commits=$(git rev-list --reverse --topo-order -n {} HEAD --not $upstream {base})
             git rev-list -n 5000 HEAD {base}; printf '\\0'
             for commit in $commits; do
                 git log -1 -z --no-show-signature --encoding=UTF-8 --format='%H%x00%P%x00%an%x00%ae%x00%B' $commit
                 git diff-tree -r -z -M --root --no-commit-id --no-abbrev $commit; printf '\\0'
             done",
            MOST_COMMITS + 1
        ))?;
        let mut fields = report.split_terminator('\0');
        let mut history: BTreeSet<String> = fields
            .next()
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect();
        let mut commits = Vec::new();
        while let Some(id) = fields.next() {
            history.remove(id);
            commits.push(commit(id, &mut fields)?);
        }
        match commits.len() {
            0 => return failed("there are no commits to publish"),
            1..=MOST_COMMITS => self.fill(&mut commits)?,
            _ => {
                return failed(format!(
                    "more than {MOST_COMMITS} commits, the limit; is --target the right branch?"
                ));
            }
        }
        Ok((commits, history))
    }

    fn fill(&self, commits: &mut [Commit]) -> Result<()> {
        let mut changes: Vec<_> = commits
            .iter_mut()
            .flat_map(|commit| &mut commit.changes)
            .filter(|change| change.action != "delete")
            .collect();
        let listing = format!(
            "printf '%s\\n' {}",
            changes
                .iter()
                .map(|change| change.new_blob.as_str())
                .collect::<Vec<_>>()
                .join(" ")
        );
        let sizes = self.text(&format!(
            "{listing} | git cat-file --batch-check='%(objectsize)'"
        ))?;
        let Ok(sizes) = sizes
            .lines()
            .take(changes.len())
            .map(str::parse)
            .collect::<std::result::Result<Vec<usize>, _>>()
        else {
            return nonsense();
        };
        if let Some((change, _)) = changes
            .iter()
            .zip(&sizes)
            .find(|(_, size)| **size > LARGEST_FILE)
        {
            return failed(format!(
                "{} is larger than 8 MiB, the limit",
                printable(&change.path)
            ));
        }
        if sizes.iter().sum::<usize>() > LARGEST_TOTAL {
            return failed("the changed files are larger than 20 MiB together, the limit");
        }
        let blobs = self.bytes(&format!("{listing} | git cat-file --batch=-"))?;
        let (mut rest, mut sizes) = (&blobs[..], sizes.into_iter());
        for change in &mut changes {
            let blob = sizes
                .next()
                .and_then(|size| rest.strip_prefix(b"-\n")?.split_at_checked(size));
            let Some((content, [b'\n', after @ ..])) = blob else {
                return nonsense();
            };
            (change.content, rest) = (content.to_vec(), after);
        }
        Ok(())
    }

    /// The blob that each path has in its commit: empty for none, and `unknown` if the checkout lacks the commit.
    pub fn blobs(&self, commits: &BTreeMap<String, String>) -> Result<Vec<String>> {
        let line = |(path, commit)| {
            let file = quote::word(&format!("{commit}:{path}"));
            format!(
                "git rev-parse -q --verify {file} || {{ git cat-file -e {commit} 2>/dev/null && echo || echo unknown; }}\n"
            )
        };
        let blobs: Vec<String> = self
            .text(&commits.iter().map(line).collect::<String>())?
            .lines()
            .map(str::to_owned)
            .collect();
        if blobs.len() == commits.len() {
            Ok(blobs)
        } else {
            nonsense()
        }
    }
}

fn commit<'f>(id: &str, fields: &mut impl Iterator<Item = &'f str>) -> Result<Commit> {
    let (true, [Some(parents), Some(author), Some(email), Some(message)]) =
        (is_id(id), [(); 4].map(|()| fields.next()))
    else {
        return nonsense();
    };
    let mut changes = Vec::new();
    while let Some(summary) = fields.next().filter(|field| !field.is_empty()) {
        changes.push(change(summary, fields)?);
    }
    // A file must go before a folder can take its name.
    changes.sort_by_key(|change| {
        ["delete", "move"]
            .iter()
            .position(|first| *first == change.action)
            .unwrap_or(2)
    });
    let fault = match () {
        () if parents.contains(' ') => "is a merge; rebase in its place",
        () if changes.is_empty() => "changes nothing",
        () if message.trim().is_empty() => "has no message",
        () => {
            return Ok(Commit {
                id: id.to_owned(),
                author: author.to_owned(),
                email: email.to_owned(),
                message: message.to_owned(),
                changes,
            });
        }
    };
    failed(format!("the commit {id:.12} {fault}"))
}

fn change<'f>(summary: &str, fields: &mut impl Iterator<Item = &'f str>) -> Result<Change> {
    let [old_mode, new_mode, old_blob, new_blob, status] = summary
        .trim_start_matches(':')
        .split(' ')
        .collect::<Vec<_>>()[..]
    else {
        return nonsense();
    };
    let action = match status.bytes().next() {
        _ if !is_id(old_blob) || !is_id(new_blob) => return nonsense(),
        Some(b'A') => "create",
        Some(b'M' | b'T') => "update",
        Some(b'D') => "delete",
        Some(b'R') => "move",
        _ => return nonsense(),
    };
    let mut next_path = || checked(fields.next().unwrap_or_default());
    let (previous_path, path) = (
        (action == "move").then(&mut next_path).transpose()?,
        next_path()?,
    );
    if action != "delete" && (status == "T" || !["100644", EXECUTABLE].contains(&new_mode)) {
        return failed(format!(
            "{} is a link or a submodule, which GitLab's API cannot commit",
            printable(&path)
        ));
    }
    let executable = Some(new_mode == EXECUTABLE)
        .filter(|&is| action != "delete" && is != (old_mode == EXECUTABLE));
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

fn checked(path: &str) -> Result<String> {
    let is_part =
        |part: &str| !["", ".", ".."].contains(&part) && !part.eq_ignore_ascii_case(".git");
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if has_drive
        || path.len() > 4096
        || path.contains('\\')
        || path.contains(char::is_control)
        || !path.split('/').all(is_part)
    {
        return failed(format!(
            "{:.200} is not a plain path inside the repository",
            printable(path)
        ));
    }
    Ok(path.to_owned())
}

#[test]
fn a_path_stays_inside_the_repository() {
    assert!(checked("src/a b.php").is_ok() && checked(".gitignore").is_ok());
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
        assert!(
            checked(path).is_err_and(|error| !error.to_string().contains('\x1b')),
            "{path}"
        );
    }
}
