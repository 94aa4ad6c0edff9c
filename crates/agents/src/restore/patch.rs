//! A patch that the agent wrote against the masked view, as one against the real file.

use std::ops::Range;

use super::{Document, Refusal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Add,
    Update,
    Delete,
}

/// One file's part of a patch.
pub struct File<'p> {
    pub action: Action,
    pub path: &'p str,
    pub moved_to: Option<&'p str>,
    /// Where the lines under its headers are in the patch.
    pub range: Range<usize>,
    pub body: &'p str,
}

pub fn files(patch: &str) -> Vec<File<'_>> {
    let (mut files, mut at): (Vec<File>, _) = (Vec::new(), 0);
    for line in patch.split_inclusive('\n') {
        at += line.len();
        let header = line
            .strip_prefix("*** ")
            .and_then(|rest| rest.split_once(": "));
        let action = match (header, files.last_mut()) {
            (Some(("Add File", path)), _) => Some((Action::Add, path)),
            (Some(("Update File", path)), _) => Some((Action::Update, path)),
            (Some(("Delete File", path)), _) => Some((Action::Delete, path)),
            (Some(("Move to", path)), Some(file)) => {
                (file.moved_to, file.range) = (Some(path.trim()), at..at);
                None
            }
            (_, Some(file))
                if line.trim() != "*** End Patch" && file.range.end + line.len() == at =>
            {
                file.range.end = at;
                file.body = &patch[file.range.clone()];
                None
            }
            _ => None,
        };
        files.extend(action.map(|(action, path)| File {
            action,
            path: path.trim(),
            moved_to: None,
            range: at..at,
            body: "",
        }));
    }
    files
}

impl File<'_> {
    fn lines_with(&self, sign: char) -> String {
        self.body
            .split_inclusive('\n')
            .filter_map(|line| line.strip_prefix(sign))
            .collect()
    }

    pub fn added(&self) -> String {
        self.lines_with('+')
    }

    /// `None` if all of the file goes.
    pub fn removed(&self) -> Option<String> {
        (self.action == Action::Update).then(|| self.lines_with('-'))
    }
}

impl Document {
    /// The lines to put under the headers of `file` instead, if any.
    ///
    /// A client quotes the lines that it cannot find. So an update is applied here, and handed on as one hunk from the
    /// top of the file, which cannot miss.
    pub fn patch(&self, file: &File) -> Result<Option<String>, Refusal> {
        if !self.has_secrets() || file.action == Action::Delete {
            return Ok(None);
        }
        let signed = |sign: char, lines: &[&str]| {
            lines
                .iter()
                .map(|line| format!("{sign}{line}\n"))
                .collect::<String>()
        };
        if file.action == Action::Add {
            return Ok(Some(signed('+', &lines(&self.write(&file.added())?))));
        }
        let patched = self.write(&applied(&self.view, file.body).ok_or(Refusal::NoMatch)?)?;
        let (old, new) = (lines(&self.original), lines(&patched));
        let same = |pair: &(&&str, &&str)| pair.0 == pair.1;
        let head = old.iter().zip(&new).take_while(same).count();
        let tail = old[head..]
            .iter()
            .rev()
            .zip(new[head..].iter().rev())
            .take_while(same)
            .count();
        // Without a line to go by, a client would add the new ones at the end.
        let anchor = &old[old.len() - tail..][..tail.min(1)];
        let (removed, added) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
        Ok(Some(format!(
            "@@\n{}{}{}{}",
            signed(' ', &old[..head]),
            signed('-', removed),
            signed('+', added),
            signed(' ', anchor)
        )))
    }
}

fn lines(text: &str) -> Vec<&str> {
    text.lines().collect()
}

/// `view` after the hunks in `body`, or `None` if one of them is not found.
fn applied(view: &str, body: &str) -> Option<String> {
    let (old, mut new, mut at) = (lines(view), Vec::new(), 0);
    let all = lines(body);
    for hunk in all.chunk_by(|_, next| !next.starts_with("@@")) {
        let mut from = at;
        if let Some(heading) = hunk[0]
            .strip_prefix("@@")
            .map(str::trim)
            .filter(|heading| !heading.is_empty())
        {
            from += old[at..].iter().position(|line| line.trim() == heading)?;
        }
        let changes: Vec<(&str, &str)> = hunk
            .iter()
            .filter(|line| !line.starts_with("@@") && !line.starts_with("*** "))
            .map(|line| line.split_at_checked(1).unwrap_or((" ", "")))
            .collect();
        let wanted: Vec<&str> = changes
            .iter()
            .filter(|(sign, _)| *sign != "+")
            .map(|(_, line)| line.trim())
            .collect();
        let is_there = |start: &usize| {
            old[*start..]
                .iter()
                .map(|line| line.trim())
                .take(wanted.len())
                .eq(wanted.iter().copied())
        };
        let start = match (wanted.is_empty(), hunk.last() == Some(&"*** End of File")) {
            (true, _) if changes.is_empty() => from,
            (true, _) => old.len(),
            (false, true) => (from..old.len()).rfind(is_there)?,
            (false, false) => (from..old.len()).find(is_there)?,
        };
        new.extend(&old[at..start]);
        at = start;
        for (sign, line) in changes {
            new.extend(match sign {
                "+" => Some(line),
                "-" => None,
                _ => Some(old[at]),
            });
            at += usize::from(sign != "+");
        }
    }
    new.extend(&old[at..]);
    Some(new.iter().flat_map(|line: &&str| [*line, "\n"]).collect())
}
