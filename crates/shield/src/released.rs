//! Keeps the types and methods of earlier releases compiling. Nothing in hushgate calls them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use hushgate_core::{HostRule, Part, Secret};
use hushgate_redact::Masker;

use crate::stand_ins::{Snapshot, StandIns};

/// A withheld value with its stand-in.
#[doc(hidden)]
#[derive(Clone)]
#[non_exhaustive]
pub struct Pair {
    /// The keys that have the value.
    pub keys: BTreeSet<String>,
    /// The stand-in.
    pub fake: String,
    /// The value.
    pub real: Secret,
    /// The public start of the token, which precedes both.
    pub prefix: Vec<u8>,
    /// The web hosts that the value may go to.
    pub hosts: Vec<HostRule>,
    /// The parts of a request that the config lets the value go in.
    pub send_in: Vec<Part>,
}

/// The values that may go to some host, and their masker.
#[doc(hidden)]
pub struct Table {
    /// The values that have hosts.
    pub pairs: Vec<Pair>,
    /// Turns values back into stand-ins or markers.
    pub masker: Arc<Masker>,
}

/// The lists that [`StandIns::pairs`] has lent out, which must live as long as their owner.
#[derive(Default)]
pub(crate) struct PairLists(OnceLock<Box<PairList>>);

/// The pairs of one snapshot, and then those of later ones.
struct PairList {
    generation: u64,
    pairs: Vec<Pair>,
    later: PairLists,
}

/// Lists every withheld value, with the hosts that it has in `snapshot`.
fn pairs_of(stand_ins: &StandIns, snapshot: &Snapshot) -> Vec<Pair> {
    let policy = stand_ins.inventory.policy();
    let mut pairs = Vec::new();
    for withheld in stand_ins.withheld_values() {
        let stand_in = &withheld.stand_in;
        let names = withheld.names.iter();
        pairs.push(Pair {
            keys: stand_in.keys.clone(),
            fake: stand_in.text.clone(),
            real: withheld.value.clone(),
            prefix: stand_in.prefix.clone(),
            hosts: snapshot.hosts_of(stand_in).to_vec(),
            send_in: names
                .flat_map(|named| policy.send_in(&named.name))
                .collect(),
        });
    }
    pairs
}

#[doc(hidden)]
impl StandIns {
    /// Returns every withheld value.
    pub fn pairs(&self) -> impl Iterator<Item = &Pair> {
        let snapshot = self.snapshot();
        let mut lists = &self.pair_lists;
        loop {
            let list = lists.0.get_or_init(|| {
                Box::new(PairList {
                    generation: snapshot.generation(),
                    pairs: pairs_of(self, &snapshot),
                    later: PairLists::default(),
                })
            });
            if list.generation >= snapshot.generation() {
                return list.pairs.iter();
            }
            lists = &list.later;
        }
    }

    /// Returns the values that have hosts, under the rules as a person has last set them.
    pub fn table(&mut self) -> Arc<Table> {
        let snapshot = self.refreshed_snapshot();
        let mut pairs = pairs_of(self, &snapshot);
        pairs.retain(|pair| !pair.hosts.is_empty());
        Arc::new(Table {
            pairs,
            masker: snapshot.masker().clone(),
        })
    }

    /// Overwrites the copies in `piece`, from the text file at `path`, and returns where they are.
    pub fn cover(&mut self, path: &Path, piece: &mut [u8]) -> Vec<Range<usize>> {
        let copies = self.find_copies(path, piece);
        let whole = 0..piece.len();
        self.mask_copies(path, piece, &copies, &whole);
        copies.into_iter().map(|copy| copy.range).collect()
    }

    /// Puts back the values that the file at `path` has had, and tells whether `piece` got any.
    pub fn uncover(&self, path: &Path, piece: &mut [u8]) -> bool {
        !self.unmask_copies(path, piece).restored.is_empty()
    }

    /// Calls [`Self::prepare_move`].
    pub fn may_move(&mut self, from: &Path, bytes: &[u8], to: &Path) -> bool {
        self.prepare_move(from, bytes, to)
    }
}
