//! The command line, which `scripts/bench` describes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::view;

const PARTS: [&str; 8] = [
    "leaks",
    "start",
    "throughput",
    "claude",
    "shield",
    "view",
    "scale",
    "tokens",
];

#[derive(Default)]
pub struct Options {
    pub corpus: PathBuf,
    /// The number of warm passes, in place of each row's own.
    pub rounds: Option<usize>,
    /// The numbers of files for `scale`, in place of its own.
    pub sizes: Vec<usize>,
    parts: Vec<String>,
    rows: Vec<String>,
}

impl Options {
    pub fn from_arguments() -> Self {
        let mut arguments = std::env::args()
            .skip(1)
            .filter(|argument| !argument.starts_with("--"));
        let corpus = arguments
            .next()
            .expect("the corpus's folder; scripts/bench passes it");
        let mut options = Self {
            corpus: std::path::absolute(corpus).unwrap(),
            ..Self::default()
        };
        for argument in arguments {
            match argument.split_once('=') {
                Some(("rounds", number)) => options.rounds = Some(count(number)),
                Some(("files", number)) => options.sizes.push(count(number)),
                _ if PARTS.contains(&argument.as_str()) => options.parts.push(argument),
                _ if view::has_row(&argument) => options.rows.push(argument),
                _ => panic!("{argument} is no part, row or setting; scripts/bench lists them"),
            }
        }
        let is_plain =
            options.rows.is_empty() && options.sizes.is_empty() && options.rounds.is_none();
        assert!(
            is_plain || !options.parts.is_empty(),
            "rows and settings need a part, as in: view status rounds=3"
        );
        options
    }

    pub fn wants(&self, part: &str) -> bool {
        is_chosen(&self.parts, part)
    }

    pub fn wants_row(&self, row: &str) -> bool {
        is_chosen(&self.rows, row)
    }
}

fn is_chosen(names: &[String], name: &str) -> bool {
    names.is_empty() || names.iter().any(|chosen| chosen == name)
}

fn count(text: &str) -> usize {
    let count: NonZeroUsize = text.parse().expect("a number above 0");
    count.get()
}
