//! Answers two questions while keys are classed: whether a value that looks harmless was a secret
//! before, and whether a person has unmasked a value.
//!
//! A hook asks on every tool call, and the ledger is too large to read that often. So the values
//! that were looked up in vain are listed in a small file, which counts until the ledger changes.
//!
//! Security property: a value that was known as a secret is one under any name, until a person
//! unmasks it.

use std::fs::{self, OpenOptions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use hushgate_core::Policy;
use hushgate_formats::holds;
use hushgate_platform::log::{Cause, debug};

use super::ledger::{self, Fingerprint, Ledger};
use super::occurrence::SHORTEST_PIECE;
use super::unmasked::Unmasked;
use crate::files::{self, Stamp};
use crate::{Context, Key};

/// How many values one process adds to the list. A search of a large project looks up far more.
const MOST_ADDED: usize = 256;

/// The size at which the list starts afresh, in bytes.
const LARGEST_LIST: usize = 32 << 10;

/// How a remembered secret is looked for in a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// The value must be that secret.
    Same,
    /// The value may also have something around it, as `price_` in front.
    Containing,
}

/// What earlier runs and the user have said of values. Each file is read when it is first needed.
pub struct Recall {
    context: Context,
    /// The organisation's config alone.
    organisation: Policy,
    /// A ledger without histories, which only makes fingerprints.
    keyed: OnceLock<Option<Ledger>>,
    unmasked: OnceLock<Unmasked>,
    /// The lines of [`Self::IN_SHIELD`].
    told_by_shield: OnceLock<String>,
    cleared: OnceLock<Option<Cleared>>,
    /// The whole ledger, or `None` if it cannot be read.
    ledger: OnceLock<Option<Ledger>>,
}

/// The fingerprints of the values that the ledger, as it is now, has no secret in.
struct Cleared {
    path: PathBuf,
    lines: Vec<u8>,
    added: AtomicUsize,
}

impl Recall {
    /// Where a sandbox, which has no record, finds the digests of the values that are unmasked.
    pub const IN_SHIELD: &str = "/run/hushgate/unmasked";

    /// Prepares to answer for the user of `context`. It reads nothing yet.
    pub fn new(context: &Context, policy: &Policy) -> Self {
        Self {
            context: context.clone(),
            organisation: Policy {
                organisation: policy.organisation.clone(),
                ..Policy::default()
            },
            keyed: OnceLock::new(),
            unmasked: OnceLock::new(),
            told_by_shield: OnceLock::new(),
            cleared: OnceLock::new(),
            ledger: OnceLock::new(),
        }
    }

    /// Tells whether the organisation lets a person unmask a value of the key `name`.
    pub fn may_unmask(&self, name: &str) -> bool {
        !self.organisation.is_enforced() && self.organisation.is_secret(name) != Some(true)
    }

    /// Tells whether any value is unmasked.
    pub fn has_unmasked(&self) -> bool {
        !self.unmasked().is_empty() || !self.told_by_shield().is_empty()
    }

    /// Tells whether a person has said that `value` is no secret.
    pub fn is_unmasked(&self, value: &[u8]) -> bool {
        let unmasked = self.unmasked();
        self.is_told_by_shield(value)
            || (!unmasked.is_empty() && unmasked.has(&self.fingerprint(value)))
    }

    /// Tells whether `text` is such a value, or was the secret part of one.
    pub fn is_part_of_unmasked(&self, text: &[u8]) -> bool {
        let unmasked = self.unmasked();
        self.is_told_by_shield(text)
            || (!unmasked.is_empty() && unmasked.has_within(&self.fingerprint(text)))
    }

    /// Returns the content of [`Self::IN_SHIELD`] for a sandbox that has these `keys`.
    ///
    /// Only values that it may read anyway are in it, so the digests need no key.
    pub fn list_for_shield(&self, keys: &[Key]) -> String {
        let mut list = String::new();
        for value in keys.iter().flat_map(|key| &key.parts.public) {
            if self.is_unmasked(value.expose()) {
                list += &files::digest(value.expose());
                list.push('\n');
            }
        }
        list
    }

    fn is_told_by_shield(&self, value: &[u8]) -> bool {
        let list = self.told_by_shield();
        !list.is_empty() && list.contains(&files::digest(value))
    }

    fn told_by_shield(&self) -> &str {
        self.told_by_shield.get_or_init(|| {
            let is_inside = self.context.variable(Context::SHIELD).is_some();
            if !is_inside || self.organisation.is_enforced() {
                return String::new();
            }
            fs::read_to_string(Self::IN_SHIELD).unwrap_or_default()
        })
    }

    /// Tells whether `value` was known as a secret. If the ledger is damaged, it may have been.
    pub fn was_secret(&self, value: &[u8], likeness: Likeness) -> bool {
        let Some(cleared) = self.cleared.get_or_init(|| Cleared::read(&self.context)) else {
            return false;
        };
        let line = format!("{}{}\n", likeness as u8, self.fingerprint(value));
        if holds(&cleared.lines, line.as_bytes()) {
            return false;
        }
        let Some(ledger) = self.ledger() else {
            return likeness == Likeness::Containing;
        };

        let mut found = vec![ledger.fingerprint(value)];
        if likeness == Likeness::Containing {
            found.extend(ledger.search(value, |range| range.len() >= SHORTEST_PIECE));
        }
        let mut histories = found.iter().filter_map(|found| ledger.values.get(found));
        if histories.any(|history| history.makes_secret(value)) {
            return true;
        }

        if let Err(error) = cleared.add(&line) {
            debug!("cannot note that a value was no secret", cause = error);
        }
        false
    }

    /// Returns the fingerprint of `value`. Without the key, that is one which nothing has.
    fn fingerprint(&self, value: &[u8]) -> Fingerprint {
        let keyed = self
            .keyed
            .get_or_init(|| Ledger::without_histories(&self.context).ok());
        match keyed {
            Some(ledger) => ledger.fingerprint(value),
            None => Fingerprint::new(),
        }
    }

    fn unmasked(&self) -> &Unmasked {
        self.unmasked.get_or_init(|| {
            if self.organisation.is_enforced() {
                return Unmasked::default();
            }
            Unmasked::read(&self.context).unwrap_or_else(|error| {
                debug!("no value counts as unmasked", cause = Cause(&error));
                Unmasked::default()
            })
        })
    }

    fn ledger(&self) -> Option<&Ledger> {
        let ledger = self
            .ledger
            .get_or_init(|| match Ledger::open(&self.context) {
                Ok(ledger) => Some(ledger),
                Err(error) => {
                    debug!("no value counts as public", cause = Cause(&error));
                    None
                }
            });
        ledger.as_ref()
    }
}

impl Cleared {
    /// Reads the list for the ledger as it is now. Returns `None` if there is no ledger.
    fn read(context: &Context) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        Stamp::of(&ledger::values_path(context)?)?.hash(&mut hasher);
        let name = format!("cleared-{:016x}", hasher.finish());
        let path = ledger::folder(context)?.join("seen").join(name);

        Some(Self {
            lines: fs::read(&path).unwrap_or_default(),
            path,
            added: AtomicUsize::new(0),
        })
    }

    /// Adds `line` to the file, for later processes.
    fn add(&self, line: &str) -> io::Result<()> {
        let added = self.added.fetch_add(1, Ordering::Relaxed);
        if added >= MOST_ADDED {
            return Ok(());
        }
        if added == 0 {
            fs::create_dir_all(self.path.parent().unwrap_or(Path::new("/")))?;
            if self.lines.len() > LARGEST_LIST {
                fs::remove_file(&self.path)?;
            }
        }
        let mut options = OpenOptions::new();
        let mut file = options.append(true).create(true).open(&self.path)?;
        file.write_all(line.as_bytes())
    }
}
