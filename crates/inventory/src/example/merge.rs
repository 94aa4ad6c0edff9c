//! Adds to an example what only `.env` has. Every line of the example stays, in its place.

use std::collections::{HashMap, HashSet};
use std::mem;

use super::line::{KeyLine, Line};

/// Returns `example` with the keys and comments that only `skeleton` has.
///
/// New lines follow the last line that both have. Before the first, they follow the example's
/// heading.
pub(super) fn merge(skeleton: Vec<Line>, example: Vec<Line>) -> Vec<Line> {
    if example.iter().all(|line| *line == Line::Blank) {
        return skeleton;
    }

    let mut merger = Merger::new(example);
    for line in skeleton {
        match line {
            Line::Key(key) => merger.take_key(key),
            Line::Blank | Line::Comment(_) => merger.take_comment(line),
        }
    }
    merger.finish()
}

/// Takes the skeleton's lines one by one, and finds each its place in the example.
struct Merger {
    example: Vec<Line>,
    /// Where the example has each key.
    positions: HashMap<String, usize>,
    /// The texts of the example's comments.
    comments: HashSet<String>,
    /// What goes before each line of the example, and after its last.
    added: Vec<Vec<Line>>,
    /// The line of the example that new lines go before.
    cursor: usize,
    /// The skeleton's latest comments and blank lines, which have no place yet.
    pending: Vec<Line>,
}

impl Merger {
    fn new(example: Vec<Line>) -> Self {
        let mut positions = HashMap::new();
        let mut comments = HashSet::new();
        for (position, line) in example.iter().enumerate() {
            match line {
                Line::Key(key) => {
                    positions.insert(key.id.clone(), position);
                }
                Line::Comment(text) => {
                    comments.insert(text.clone());
                }
                Line::Blank => {}
            }
        }

        let cursor = match example.iter().position(|line| line.id().is_some()) {
            Some(first_key) => start_of_last_comments(&example[..first_key]),
            None => example.len(),
        };
        Self {
            added: vec![Vec::new(); example.len() + 1],
            example,
            positions,
            comments,
            cursor,
            pending: Vec::new(),
        }
    }

    /// Takes a comment or a blank line. If the example has that comment before its next key, new
    /// lines go after it from here on.
    fn take_comment(&mut self, line: Line) {
        let distance = self.example[self.cursor..]
            .iter()
            .take_while(|old| old.id().is_none())
            .position(|old| *old == line);
        match distance {
            Some(distance) if line != Line::Blank => {
                self.add_pending();
                self.cursor += distance + 1;
            }
            _ => self.pending.push(line),
        }
    }

    /// Takes a key, with the comments that stand directly above it.
    fn take_key(&mut self, key: KeyLine) {
        let mut attached = self
            .pending
            .split_off(start_of_last_comments(&self.pending));
        let is_set_apart = self.pending.last() == Some(&Line::Blank);
        self.add_pending();

        let Some(position) = self.position_of(&key.id) else {
            let added = &mut self.added[self.cursor];
            if is_set_apart {
                added.push(Line::Blank);
            }
            added.extend(attached);
            added.push(Line::Key(key));
            return;
        };

        attached.retain(|line| self.lacks(line));
        self.added[position].extend(attached);
        if let Line::Key(own) = &mut self.example[position]
            && own.id == key.id
        {
            fill_gaps(own, key);
        }
        self.cursor = position + 1;
    }

    /// Returns the example with all that was added.
    fn finish(mut self) -> Vec<Line> {
        self.add_pending();

        let mut lines = Vec::new();
        let mut example = self.example.into_iter();
        for added in self.added {
            lines.extend(added);
            if let Some(line) = example.next() {
                lines.push(line);
            }
        }
        lines
    }

    /// Adds the pending comments that the example lacks, with the blank lines before them.
    fn add_pending(&mut self) {
        let mut lines = mem::take(&mut self.pending);
        lines.retain(|line| self.lacks(line));
        lines.dedup_by(|one, other| *one == Line::Blank && *other == Line::Blank);
        lines.pop_if(|last| *last == Line::Blank);
        self.added[self.cursor].extend(lines);
    }

    /// Finds the example's line for a key. For one that is commented out, an active line will do.
    fn position_of(&self, id: &str) -> Option<usize> {
        if let Some(&position) = self.positions.get(id) {
            return Some(position);
        }
        self.positions.get(id.strip_prefix('#')?).copied()
    }

    /// Tells whether `line` is none of the example's comments.
    fn lacks(&self, line: &Line) -> bool {
        !self.comments.contains(&line.text())
    }
}

/// Gives the example's `own` line the placeholder and the comment of `new`, where it has none.
fn fill_gaps(own: &mut KeyLine, new: KeyLine) {
    // A comment with no space before it would become a part of the value.
    let has_room = own.comment.is_empty() || own.comment.starts_with(' ');
    if own.value.is_empty() && has_room {
        own.value = new.value;
    }
    if own.comment.is_empty() {
        own.comment = new.comment;
    }
}

/// Returns where the run of comments starts that `lines` ends with. The run may be empty.
fn start_of_last_comments(lines: &[Line]) -> usize {
    let comments = lines.iter().rev().take_while(|line| line.is_comment());
    lines.len() - comments.count()
}
