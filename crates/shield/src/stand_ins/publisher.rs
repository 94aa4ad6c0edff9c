//! Hands out the current [`Snapshot`], under a lock of its own.
//!
//! A snapshot has two inputs. The contents come from [`StandIns`](super::StandIns), which publishes
//! them before it shows a stand-in. The rules come from files that a person may change at any time.
//!
//! The lock is never held across git or any access to the project's sources. It is held while the
//! rulebook reads its own files again, and while it saves a value that it has not seen before.
//!
//! Security property: a change of either input drops the current snapshot before the lock is
//! released, so no reader that comes later gets it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hushgate_inventory::Error;
use hushgate_inventory::rules::{KeyOccurrence, Rulebook};
use hushgate_platform::log::debug;

use super::snapshot::{Contents, Snapshot};

/// A handle on the inputs of the current snapshot.
#[derive(Clone)]
pub(super) struct Publisher {
    inputs: Arc<Mutex<Inputs>>,
    /// How often contents have been published. It is read without the lock.
    version: Arc<AtomicU64>,
}

struct Inputs {
    rulebook: Rulebook,
    contents: Arc<Contents>,
    /// The snapshot of these inputs. It is made when a reader first needs it.
    current: Option<Arc<Snapshot>>,
    /// How many snapshots have been made.
    generation: u64,
    /// What is called whenever contents have been published.
    listeners: Vec<Box<dyn Fn() + Send>>,
}

impl Inputs {
    fn snapshot(&mut self) -> Arc<Snapshot> {
        let current = self.current.get_or_insert_with(|| {
            self.generation += 1;
            Arc::new(Snapshot::new(
                self.generation,
                self.contents.clone(),
                &self.rulebook,
            ))
        });
        current.clone()
    }
}

impl Publisher {
    pub(super) fn new(rulebook: Rulebook, contents: Contents) -> Self {
        let inputs = Inputs {
            rulebook,
            contents: Arc::new(contents),
            current: None,
            generation: 0,
            listeners: Vec::new(),
        };
        Self {
            inputs: Arc::new(Mutex::new(inputs)),
            version: Arc::default(),
        }
    }

    /// Returns the current snapshot, without looking for a change of rules.
    pub(super) fn snapshot(&self) -> Arc<Snapshot> {
        self.lock().snapshot()
    }

    /// Returns the current snapshot, under the rules as a person has last set them.
    pub(super) fn refreshed_snapshot(&self) -> Arc<Snapshot> {
        let mut inputs = self.lock();
        if inputs.rulebook.refresh() {
            inputs.current = None;
            debug!("read the rules again, because their files may have changed");
        }
        inputs.snapshot()
    }

    /// Replaces the contents of every later snapshot.
    pub(super) fn publish(&self, contents: Contents) {
        let mut inputs = self.lock();
        inputs.contents = Arc::new(contents);
        inputs.current = None;
        self.version.fetch_add(1, Ordering::SeqCst);
        for listener in &inputs.listeners {
            listener();
        }
    }

    /// Returns a number that changes with the contents.
    pub(super) fn version(&self) -> u64 {
        self.version.load(Ordering::SeqCst)
    }

    /// Has `listener` called whenever the contents have changed. It must not wait for anything.
    pub(super) fn listen(&self, listener: impl Fn() + Send + 'static) {
        self.lock().listeners.push(Box::new(listener));
    }

    /// Adds `occurrences` that were seen together to the rules, and tells whether those changed.
    pub(super) fn learn(&self, occurrences: &[KeyOccurrence]) -> Result<bool, Error> {
        let mut inputs = self.lock();
        let has_changed = inputs.rulebook.learn(occurrences)?;
        if has_changed {
            inputs.current = None;
        }
        Ok(has_changed)
    }

    /// Takes a variable for the reference that it was expanded from, if the rulebook knows one.
    pub(super) fn trace(&self, occurrence: &mut KeyOccurrence) {
        let inputs = self.lock();
        occurrence.trace_to(inputs.rulebook.named(&occurrence.name));
    }

    fn lock(&self) -> MutexGuard<'_, Inputs> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
