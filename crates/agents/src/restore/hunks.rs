//! Applies the hunks of a patch to a text as a client would, and writes new hunks.

/// The line after a hunk that is to be matched at the end of the file.
const END_OF_FILE: &str = "*** End of File";

/// One line of a hunk, without its sign.
#[derive(Clone, Copy)]
enum HunkLine<'p> {
    Kept(&'p str),
    Removed(&'p str),
    Added(&'p str),
}

impl<'p> HunkLine<'p> {
    /// Reads `line`. One without a sign, such as an empty one, is a kept empty line.
    fn parse(line: &'p str) -> Self {
        match line.split_at_checked(1) {
            Some(("+", text)) => Self::Added(text),
            Some(("-", text)) => Self::Removed(text),
            Some((_, text)) => Self::Kept(text),
            None => Self::Kept(""),
        }
    }

    /// Returns the text that the file must have for this line, without blanks at its ends.
    fn expected(self) -> Option<&'p str> {
        match self {
            Self::Kept(text) | Self::Removed(text) => Some(text.trim()),
            Self::Added(_) => None,
        }
    }
}

/// The lines from one `@@` of a patch to the next.
struct Hunk<'p> {
    /// The line of the file from which to look for the hunk. It is empty if there is none.
    heading: &'p str,
    lines: Vec<HunkLine<'p>>,
    is_at_end: bool,
}

impl<'p> Hunk<'p> {
    fn parse(lines: &[&'p str]) -> Self {
        let heading = lines.first().and_then(|first| first.strip_prefix("@@"));
        Self {
            heading: heading.unwrap_or_default().trim(),
            lines: lines
                .iter()
                .filter(|line| !line.starts_with("@@") && !line.starts_with("*** "))
                .map(|line| HunkLine::parse(line))
                .collect(),
            is_at_end: lines.last() == Some(&END_OF_FILE),
        }
    }

    /// Returns the index of the line of `file` where this hunk starts, which is `from` or later.
    fn find_in(&self, file: &[&str], mut from: usize) -> Option<usize> {
        if !self.heading.is_empty() {
            from += file[from..]
                .iter()
                .position(|line| line.trim() == self.heading)?;
        }
        if self.lines.is_empty() {
            return Some(from);
        }

        let expected: Vec<&str> = self
            .lines
            .iter()
            .filter_map(|line| line.expected())
            .collect();
        if expected.is_empty() {
            // With no line to go by, the new ones are added at the end.
            return Some(file.len());
        }

        let mut starts = (from..file.len()).filter(|&start| starts_with(&file[start..], &expected));
        if self.is_at_end {
            starts.next_back()
        } else {
            starts.next()
        }
    }
}

/// Tells whether `lines` start with those that are `expected`, but for blanks at their ends.
fn starts_with(lines: &[&str], expected: &[&str]) -> bool {
    let first = lines.iter().take(expected.len());
    first.map(|line| line.trim()).eq(expected.iter().copied())
}

/// Returns `text` after the hunks in `body`, or `None` if one of them is not found.
pub(super) fn apply(text: &str, body: &str) -> Option<String> {
    let old: Vec<&str> = text.lines().collect();
    let body: Vec<&str> = body.lines().collect();
    let mut new: Vec<&str> = Vec::new();
    let mut at = 0;

    for lines in body.chunk_by(|_, next| !next.starts_with("@@")) {
        let hunk = Hunk::parse(lines);
        let start = hunk.find_in(&old, at)?;
        new.extend(&old[at..start]);
        at = start;

        for line in hunk.lines {
            match line {
                HunkLine::Added(text) => new.push(text),
                HunkLine::Removed(_) => at += 1,
                HunkLine::Kept(_) => {
                    // The file's own line keeps its blanks.
                    new.push(old[at]);
                    at += 1;
                }
            }
        }
    }
    new.extend(&old[at..]);

    Some(signed("", &new))
}

/// Returns the lines of a patch that adds a file with `text`.
pub(super) fn adding(text: &str) -> String {
    signed("+", &text.lines().collect::<Vec<_>>())
}

/// Returns one hunk that turns `old` into `new`, and starts at the first line.
pub(super) fn from_top(old: &str, new: &str) -> String {
    let old: Vec<&str> = old.lines().collect();
    let new: Vec<&str> = new.lines().collect();

    let head_length = count_equal(old.iter(), new.iter());
    let (head, old) = old.split_at(head_length);
    let new = &new[head_length..];

    let tail_length = count_equal(old.iter().rev(), new.iter().rev());
    let (removed, tail) = old.split_at(old.len() - tail_length);
    let added = &new[..new.len() - tail_length];

    // Without a line to go by, a client would add the new ones at the end.
    let anchor = tail.get(..1).unwrap_or_default();

    let mut hunk = "@@\n".to_owned();
    hunk += &signed(" ", head);
    hunk += &signed("-", removed);
    hunk += &signed("+", added);
    hunk += &signed(" ", anchor);
    hunk
}

/// Counts the items at the start of two sequences that are equal.
fn count_equal<T: PartialEq>(
    first: impl Iterator<Item = T>,
    second: impl Iterator<Item = T>,
) -> usize {
    first
        .zip(second)
        .take_while(|(one, other)| one == other)
        .count()
}

/// Joins `lines` into a text, with `sign` before each and a line feed after it.
fn signed(sign: &str, lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines {
        text.extend([sign, line, "\n"]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "[a]\n  x\n\n[b]\n  x\n";

    #[test]
    fn a_hunk_lands_where_a_client_would_put_it() {
        for (body, expected) in [
            ("@@\n-x\n+y\n", "[a]\ny\n\n[b]\n  x\n"),
            ("@@ [b]\n-x\n+y\n", "[a]\n  x\n\n[b]\ny\n"),
            ("@@ [b]\n@@\n-x\n", "[a]\n  x\n\n[b]\n"),
            ("@@\n-x\n+y\n*** End of File\n", "[a]\n  x\n\n[b]\ny\n"),
            ("@@\n-x\n@@\n-x\n", "[a]\n\n[b]\n"),
            (" x\n\n+y\n", "[a]\n  x\n\ny\n[b]\n  x\n"),
            ("@@\n+y\n", "[a]\n  x\n\n[b]\n  x\ny\n"),
        ] {
            assert_eq!(apply(TEXT, body).as_deref(), Some(expected), "{body}");
        }
    }

    #[test]
    fn a_hunk_that_is_missing_or_out_of_order_is_not_applied() {
        for body in [
            "@@\n-z\n",
            "@@ [c]\n+y\n",
            "@@\n-[b]\n@@\n-[a]\n",
            "@@\n [b]\n x\n x\n",
        ] {
            assert_eq!(apply(TEXT, body), None, "{body}");
        }
    }

    #[test]
    fn a_hunk_from_the_top_gives_the_new_text() {
        for new in [
            "",
            "top\n[a]\n  x\n\n[b]\n  x\n",
            "[a]\n  x\n",
            "[a]\n  x\n\n[b]\n  x\n  x\n",
            TEXT,
        ] {
            assert_eq!(apply(TEXT, &from_top(TEXT, new)).as_deref(), Some(new));
        }
    }
}
