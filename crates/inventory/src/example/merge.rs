//! Adds to an example what only `.env` has. Every line of the example stays, in its place.

use std::collections::{HashMap, HashSet};

use super::Line;

pub(super) fn merge(skeleton: Vec<Line>, mut example: Vec<Line>) -> Vec<Line> {
    if example.iter().all(|line| *line == Line::Blank) {
        return skeleton;
    }
    let is_comment = |line: &&Line| matches!(line, Line::Comment(_));
    let positions: HashMap<String, usize> = example
        .iter()
        .enumerate()
        .filter_map(|(at, line)| Some((line.id()?.to_owned(), at)))
        .collect();
    let comments: HashSet<String> = example.iter().filter(is_comment).map(Line::text).collect();
    let is_new = |line: &Line| !comments.contains(&line.text());
    // What goes before each line of the example, and after its last.
    let mut added = vec![Vec::new(); example.len() + 1];
    // New lines follow the last key that both have. Before the first, they follow the example's heading.
    let mut cursor = example
        .iter()
        .position(|line| line.id().is_some())
        .map_or(example.len(), |first| {
            first - example[..first].iter().rev().take_while(is_comment).count()
        });
    let mut pending: Vec<Line> = Vec::new();
    for line in skeleton {
        let Line::Key {
            id, value, comment, ..
        } = &line
        else {
            let ahead = example[cursor..]
                .iter()
                .take_while(|old| old.id().is_none())
                .position(|old| *old == line);
            match ahead.filter(|_| line != Line::Blank) {
                Some(ahead) => {
                    add_comments(&mut added[cursor], std::mem::take(&mut pending), is_new);
                    cursor += ahead + 1;
                }
                None => pending.push(line),
            }
            continue;
        };
        let attached =
            pending.split_off(pending.len() - pending.iter().rev().take_while(is_comment).count());
        let Some(&at) = positions
            .get(id)
            .or_else(|| positions.get(id.strip_prefix('#')?))
        else {
            let is_set_apart = pending.last() == Some(&Line::Blank);
            add_comments(&mut added[cursor], std::mem::take(&mut pending), is_new);
            added[cursor].extend(
                is_set_apart
                    .then_some(Line::Blank)
                    .into_iter()
                    .chain(attached)
                    .chain([line]),
            );
            continue;
        };
        add_comments(&mut added[cursor], std::mem::take(&mut pending), is_new);
        added[at].extend(attached.into_iter().filter(is_new));
        if let Line::Key {
            value: own_value,
            comment: own_comment,
            id: own_id,
            ..
        } = &mut example[at]
            && own_id == id
        {
            if own_value.is_empty() && (own_comment.is_empty() || own_comment.starts_with(' ')) {
                own_value.clone_from(value);
            }
            if own_comment.is_empty() {
                own_comment.clone_from(comment);
            }
        }
        cursor = at + 1;
    }
    add_comments(&mut added[cursor], pending, is_new);
    added
        .into_iter()
        .zip(example.into_iter().map(Some).chain([None]))
        .flat_map(|(added, line)| added.into_iter().chain(line))
        .collect()
}

/// Adds those of `lines` that the example lacks, with the blank lines before them.
fn add_comments(added: &mut Vec<Line>, mut lines: Vec<Line>, is_new: impl Fn(&Line) -> bool) {
    lines.retain(is_new);
    lines.dedup_by(|a, b| *a == Line::Blank && *b == Line::Blank);
    lines.pop_if(|last| *last == Line::Blank);
    added.extend(lines);
}
