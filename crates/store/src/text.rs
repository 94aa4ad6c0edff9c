//! One owner's secrets as text, for the editor and a plain export.
//!
//! The grammar is sandbar's, with two forms that are errors there: `KEY<<END` for a value of several lines, and
//! `KEY:="…"`, a JSON string, for one with control characters.

use zeroize::Zeroizing;

use crate::{Contents, Entry, GuestId, Invalid, Owner, Scope, Slot};

/// Starts a plain export, whose quotes must not be read as those of `.env`.
pub const HEADING: &str = "# hushgate secrets, format 1";

const OF_GUEST: &str = ", of the guest ";

pub fn heading(owner: &Owner) -> String {
    format!(
        "{HEADING}{}\n",
        owner
            .as_ref()
            .map(|guest| format!("{OF_GUEST}{guest}"))
            .unwrap_or_default()
    )
}

/// The one that an export's heading names.
pub fn owner(export: &str) -> Owner {
    let (name, connection) = export
        .lines()
        .next()?
        .split_once(OF_GUEST)?
        .1
        .trim()
        .split_once('@')?;
    GuestId::new(name, connection).ok()
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {mistake}")]
pub struct LineError {
    pub line: usize,
    pub mistake: Mistake,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mistake {
    #[error("no = here; write KEY=VALUE, or for several lines KEY<<END, the lines, and END")]
    NoValue,
    #[error("this key is in this scope already")]
    Duplicate,
    #[error("the word after << is never on a line of its own")]
    Unclosed,
    #[error("after := comes a JSON string")]
    NotJson,
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

#[derive(Clone, Copy)]
pub enum Line<'t> {
    Blank,
    Comment,
    Header(&'t str),
    Pair { key: &'t str, value: &'t str },
    Opening { key: &'t str },
    Body(&'t str),
    Closing,
    Stray,
}

pub fn classify<'t>(lines: impl Iterator<Item = &'t str>) -> impl Iterator<Item = Line<'t>> {
    let mut end = None;
    lines.map(move |line| {
        let (line, trimmed) = (line.trim_end_matches('\r'), line.trim());
        if let Some(word) = end {
            end = (trimmed != word).then_some(word);
            return if end.is_some() {
                Line::Body(line)
            } else {
                Line::Closing
            };
        }
        let header = trimmed
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        match (header, line.split_once('='), trimmed.split_once("<<")) {
            _ if trimmed.is_empty() => Line::Blank,
            _ if trimmed.starts_with('#') => Line::Comment,
            (Some(scope), ..) => Line::Header(scope.trim()),
            (_, Some((key, value)), _) => Line::Pair {
                key: key.trim(),
                value,
            },
            (.., Some((key, word))) if !word.is_empty() => {
                end = Some(word.trim());
                Line::Opening { key: key.trim() }
            }
            _ => Line::Stray,
        }
    })
}

pub fn parse(owner: &Owner, text: &str) -> Result<Contents, LineError> {
    let (mut contents, mut scope, mut lines) = (
        Contents::default(),
        Scope::default(),
        classify(text.lines()).zip(1..),
    );
    while let Some((line, number)) = lines.next() {
        let mut read = || {
            let (key, value): (_, Zeroizing<String>) = match line {
                Line::Header(name) => {
                    return Ok(Scope::parse(owner, name).map(|next| scope = next)?);
                }
                Line::Pair { key, value } => match key.strip_suffix(':') {
                    Some(key) => (
                        key.trim_end(),
                        serde_json::from_str(value).map_err(|_| Mistake::NotJson)?,
                    ),
                    None => (key, value.to_owned().into()),
                },
                Line::Opening { key } => {
                    let mut body = Vec::new();
                    while let (Line::Body(line), _) = lines.next().ok_or(Mistake::Unclosed)? {
                        body.push(line);
                    }
                    (key, body.join("\n").into())
                }
                Line::Stray => return Err(Mistake::NoValue),
                _ => return Ok(()),
            };
            let is_duplicate = contents.set(Slot::new(owner, &scope, key)?, Entry::new(&value)?);
            if is_duplicate {
                Err(Mistake::Duplicate)
            } else {
                Ok(())
            }
        };
        read().map_err(|mistake| LineError {
            line: number,
            mistake,
        })?;
    }
    Ok(contents)
}

pub fn render(owner: &Owner, contents: &Contents) -> Zeroizing<String> {
    let (mut text, mut scope) = (Zeroizing::new(String::new()), &Scope::default());
    for (slot, entry) in contents.of(owner) {
        if slot.scope != *scope {
            scope = &slot.scope;
            let gap = if text.is_empty() { "" } else { "\n" };
            let guard = if scope.to_string().ends_with(char::is_whitespace) {
                "/"
            } else {
                ""
            };
            text.push_str(&format!("{gap}[{scope}{guard}]\n"));
        }
        let value = entry.expose();
        text.push_str(&slot.key);
        if value.contains(|c: char| c.is_control() && c != '\n') {
            text.extend([
                ":=",
                &Zeroizing::new(serde_json::Value::from(value).to_string()),
            ]);
        } else if value.contains('\n') {
            let mut end = "END".to_owned();
            while value.lines().any(|line| line.trim() == end) {
                end.push('_');
            }
            text.extend(["<<", &end, "\n", value, "\n", &end]);
        } else {
            text.extend(["=", value]);
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

    use super::*;

    #[test]
    fn any_value_and_scope_come_back_the_same() {
        let config = Config {
            cases: 2000,
            failure_persistence: None,
            ..Config::default()
        };
        let mut runner =
            TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let inputs = (
            "(END|END_|\n|\r|\t|[ =#'\"<:é\\[\\]\\\\a]){0,8}",
            "[ a/~=#\\]\\[]{0,5}",
        );
        let outcome = runner.run(&inputs, |(value, scope)| {
            let mut contents = Contents::default();
            let slot = Slot::new(&None, &Scope::parse(&None, &scope).unwrap(), "K").unwrap();
            contents.set(slot, Entry::new(&value).unwrap());
            assert_eq!(
                parse(&None, &render(&None, &contents))
                    .unwrap()
                    .differences(&contents)
                    .count(),
                0
            );
            Ok(())
        });
        outcome.unwrap();
    }

    #[test]
    fn sandbars_grammar_holds() {
        let owner = Some(GuestId::new("vm", GuestId::LOCAL).unwrap());
        let contents = parse(
            &owner,
            "# c\r\n [a/b] \r\n K = 'v' = \r\n[]\nG=\n[a/b]\nA=#",
        )
        .unwrap();
        assert_eq!(*render(&owner, &contents), "G=\n\n[a/b]\nA=#\nK= 'v' = \n");
        let mistakes = [
            ("A=1\nA=2", Mistake::Duplicate),
            ("\nword", Mistake::NoValue),
            ("\nA<<END\nx", Mistake::Unclosed),
            ("\nexport A=1", Invalid::Key.into()),
            ("\n1A=1", Invalid::Key.into()),
            ("\n[a/../b]", Invalid::GuestScope.into()),
            ("\n[/a]", Invalid::GuestScope.into()),
        ];
        for (text, mistake) in mistakes {
            assert_eq!(
                parse(&owner, text).err(),
                Some(LineError { line: 2, mistake })
            );
        }
    }
}
