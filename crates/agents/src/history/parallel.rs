//! Shares the files of a history out among the processor's cores.

use std::sync::Mutex;
use std::{panic, thread};

use super::Record;

/// Calls `work` for each of `records`, and returns the outcomes in the order of their paths.
pub fn on_all_cores<T: Send>(
    mut records: Vec<&Record>,
    work: impl Fn(&Record) -> T + Sync,
) -> Vec<(&Record, T)> {
    // Workers take from the end. The largest go first, so that the cores finish together.
    records.sort_by_key(|record| record.size);
    let pending = Mutex::new(records);
    let cores = thread::available_parallelism().map_or(1, usize::from);

    let mut outcomes = Vec::new();
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for _ in 0..cores {
            workers.push(scope.spawn(|| work_through(&pending, &work)));
        }
        for worker in workers {
            match worker.join() {
                Ok(done) => outcomes.extend(done),
                Err(payload) => panic::resume_unwind(payload),
            }
        }
    });

    outcomes.sort_by_key(|(record, _)| &record.path);
    outcomes
}

/// Takes records from `pending` until none is left, and returns each with the outcome of `work`.
fn work_through<'r, T>(
    pending: &Mutex<Vec<&'r Record>>,
    work: impl Fn(&Record) -> T,
) -> Vec<(&'r Record, T)> {
    let mut done = Vec::new();
    while let Some(record) = take_last(pending) {
        done.push((record, work(record)));
    }
    done
}

/// Takes the last record, and holds the lock no longer than that takes.
fn take_last<'r>(pending: &Mutex<Vec<&'r Record>>) -> Option<&'r Record> {
    pending.lock().ok()?.pop()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::history::testing::record;

    #[test]
    fn each_record_is_worked_on_once_and_the_outcomes_are_in_order() {
        let records = [("b", 1), ("c", 3), ("a", 2)].map(|(name, size)| Record {
            size,
            ..record(Path::new(name))
        });

        let outcomes = on_all_cores(records.iter().collect(), |record| record.size);

        let sizes: Vec<u64> = outcomes.iter().map(|(_, size)| *size).collect();
        assert_eq!(sizes, [2, 1, 3]);
    }
}
