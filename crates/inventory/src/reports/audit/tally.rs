//! Logs the events of one run of the broker, whose clients are hostile.
//!
//! The first event of each kind gets a line, and the count in that line is kept up to date.
//!
//! Security property: however many events there are, and however they vary, they add a bounded
//! number of bytes to the log, and never move it away.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::mem::{self, Discriminant};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use hushgate_platform::log::debug;
use hushgate_redact::Masker;

use super::event::timestamp;
use super::{Event, Outcome, file};
use crate::Context;

/// How many bytes of lines each [`Precision`] may have.
const ROOM: usize = 64 << 10;

/// What stands for the hosts of events that got no line of their own.
const OTHER_HOSTS: &str = "(other hosts)";

/// How many characters a line has for its count, which is enough for any `u64`.
const COUNT_WIDTH: usize = 20;

/// Counts events in the audit log.
pub struct Tally {
    counter: Mutex<Counter>,
}

impl Tally {
    /// Starts counting. A full log is moved away at once, since no event may cause that.
    pub fn new(context: Context) -> Self {
        if let Some(path) = file::path(&context)
            && path.is_file()
            && let Err(error) = file::open_with_room(&path)
        {
            debug!(
                "cannot make room in the audit log",
                path = path,
                cause = error
            );
        }

        let counter = Counter {
            context,
            lines: HashMap::new(),
            used: HashMap::new(),
            log: None,
        };
        Self {
            counter: Mutex::new(counter),
        }
    }

    /// Counts `event`, with as much detail as there is room for.
    ///
    /// A log that cannot be written stops nothing.
    pub fn record(&self, event: &Event, masker: &Masker) {
        let mut counter = self.counter.lock().unwrap_or_else(PoisonError::into_inner);
        let precision = if event.keys.is_empty() {
            Precision::HostAlone
        } else {
            Precision::KeysAndHost
        };
        if counter.count(event, masker, precision) {
            return;
        }

        let mut vague = Event::new(&event.tool, event.outcome);
        vague.destination = Some(OTHER_HOSTS.to_owned());
        let mut is_counted = !event.keys.is_empty();
        for key in &event.keys {
            vague.keys = BTreeSet::from([key.clone()]);
            is_counted &= counter.count(&vague, masker, Precision::OneKey);
        }

        if !is_counted {
            vague.keys.clear();
            counter.count(&vague, masker, Precision::OutcomeAlone);
        }
    }
}

/// How much a line tells. Each has its own room, so that noise cannot crowd out the use of a key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Precision {
    /// It names the host of an event that has no keys.
    HostAlone,
    /// It names an event's keys and its host.
    KeysAndHost,
    /// It names one of an event's keys, and no host.
    OneKey,
    /// It names neither. There are only a few such lines, so there is always room.
    OutcomeAlone,
}

/// What the events that share a line have in common.
#[derive(PartialEq, Eq, Hash)]
struct EventKind {
    tool: String,
    outcome: Discriminant<Outcome>,
    keys: BTreeSet<String>,
    destination: Option<String>,
}

impl EventKind {
    fn of(event: &Event) -> Self {
        Self {
            tool: event.tool.clone(),
            outcome: mem::discriminant(&event.outcome),
            keys: event.keys.clone(),
            destination: event.destination.clone(),
        }
    }
}

/// The lines that one run has written, and the room that they take.
struct Counter {
    context: Context,
    lines: HashMap<EventKind, CountedLine>,
    /// How many bytes of [`ROOM`] each precision has used.
    used: HashMap<Precision, usize>,
    /// The log that the latest line went to, opened for writing in place.
    log: Option<Arc<File>>,
}

impl Counter {
    /// Counts `event` in its line. Returns false if it has none, and there is no room for one.
    fn count(&mut self, event: &Event, masker: &Masker, precision: Precision) -> bool {
        let kind = EventKind::of(event);
        if let Some(line) = self.lines.get_mut(&kind)
            && line.count_again().is_ok()
        {
            return true;
        }

        let used = self.used.get(&precision).copied().unwrap_or(0);
        if precision != Precision::OutcomeAlone && used >= ROOM {
            return false;
        }
        let Some(path) = file::path(&self.context) else {
            return true;
        };

        let mut head = event.entry(&self.context, masker).to_string();
        // The count follows, in place of the closing brace.
        head.pop();
        let size = head.len() + tail(1).len();
        match self.append(&path, head) {
            Ok(line) => {
                self.lines.insert(kind, line);
                self.used.insert(precision, used + size);
            }
            // A log that is no file, such as a pipe, gets a line for every event, and is never
            // moved.
            Err(error) => debug!(
                "cannot keep a count in the audit log",
                path = path,
                cause = error
            ),
        }
        true
    }

    /// Adds a line with a count of one. It fails if the line cannot be changed afterwards.
    fn append(&mut self, path: &Path, head: String) -> io::Result<CountedLine> {
        let mut appender = file::open(path)?;
        let text = format!("{head}{}", tail(1));
        appender.write_all(text.as_bytes())?;

        let metadata = appender.metadata()?;
        if !metadata.is_file() {
            return Err(io::ErrorKind::NotSeekable.into());
        }
        let start = appender
            .stream_position()?
            .saturating_sub(text.len() as u64);
        Ok(CountedLine {
            log: self.log_in_place(path, metadata.ino())?,
            start,
            head,
            count: 1,
        })
    }

    /// Returns the log at `path`, which has this `inode`, open for writing in place.
    ///
    /// All lines in one file share one descriptor.
    fn log_in_place(&mut self, path: &Path, inode: u64) -> io::Result<Arc<File>> {
        let log = match self.log.take() {
            Some(log) if log.metadata().is_ok_and(|metadata| metadata.ino() == inode) => log,
            _ => Arc::new(file::open_in_place(path)?),
        };
        self.log = Some(Arc::clone(&log));
        Ok(log)
    }
}

/// A line that was written, and whose count can be raised.
struct CountedLine {
    log: Arc<File>,
    /// Where it starts in the log.
    start: u64,
    /// All that comes before its [`tail`].
    head: String,
    count: u64,
}

impl CountedLine {
    /// Raises the count in the log. It fails if the line has gone from there.
    fn count_again(&mut self) -> io::Result<()> {
        let mut found = vec![0; self.head.len()];
        self.log.read_exact_at(&mut found, self.start)?;
        if found != self.head.as_bytes() || self.log.metadata()?.nlink() == 0 {
            return Err(io::ErrorKind::NotFound.into());
        }

        self.count += 1;
        let tail_start = self.start + self.head.len() as u64;
        self.log
            .write_all_at(tail(self.count).as_bytes(), tail_start)
    }
}

/// Returns the end of a line, which has the same length for any count.
fn tail(count: u64) -> String {
    let time = timestamp();
    format!(",\"lastTimestamp\":\"{time}\",\"count\":{count:<COUNT_WIDTH$}}}\n")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use hushgate_redact::Builder;
    use serde_json::Value;

    use super::file::{LARGEST, path, read};
    use super::*;

    fn context(home: &Path) -> Context {
        let environment = BTreeMap::from([("HOME".into(), home.into())]);
        Context {
            directory: home.to_owned(),
            environment,
            policy_file: home.join("none"),
        }
    }

    fn event(outcome: Outcome, keys: &[&str], host: &str) -> Event {
        let mut event =
            Event::new("broker", outcome).with_keys(keys.iter().map(ToString::to_string));
        event.destination = Some(host.to_owned());
        event
    }

    fn with_key<'e>(entries: &'e [Value], key: &str) -> impl Iterator<Item = &'e Value> {
        entries.iter().filter(move |entry| entry["keys"][0] == key)
    }

    fn total<'e>(entries: impl Iterator<Item = &'e Value>) -> u64 {
        entries.map(|entry| entry["count"].as_u64().unwrap()).sum()
    }

    #[test]
    fn a_flood_is_counted_and_hides_no_use() {
        let home = tempfile::tempdir().unwrap();
        let context = context(home.path());
        let masker = Builder::default().build();
        let tally = Tally::new(context.clone());
        for number in 0..46_000 {
            tally.record(
                &event(Outcome::Refused, &[], &format!("h{number}.test")),
                &masker,
            );
        }
        tally.record(&event(Outcome::Sent, &["USED"], "api.test"), &masker);
        for number in 0..5_000 {
            tally.record(
                &event(Outcome::Sent, &["NOISE"], &format!("h{number}.test")),
                &masker,
            );
        }
        tally.record(
            &event(Outcome::Sent, &["LATE", "NOISE"], "api.test"),
            &masker,
        );
        for number in 0..5_000 {
            tally.record(
                &event(Outcome::Sent, &[&format!("KEY_{number}")], "api.test"),
                &masker,
            );
        }

        let (entries, damaged) = read(&context).unwrap();
        assert_eq!(damaged, 0);
        assert_eq!(
            total(entries.iter().filter(|entry| entry["outcome"] == "refused")),
            46_000
        );
        assert_eq!(
            with_key(&entries, "USED").next().unwrap()["destination"],
            "api.test"
        );
        assert_eq!(
            [
                total(with_key(&entries, "NOISE")),
                total(with_key(&entries, "LATE"))
            ],
            [5_001, 1]
        );
        assert!(path(&context).unwrap().metadata().unwrap().len() < 4 * ROOM as u64);
    }

    #[test]
    fn no_event_moves_the_log_and_an_emptied_one_is_not_written_over() {
        let home = tempfile::tempdir().unwrap();
        let context = context(home.path());
        let masker = Builder::default().build();
        let log = path(&context).unwrap();
        let tally = Tally::new(context.clone());
        let sent = event(Outcome::Sent, &["USED"], "api.test");
        tally.record(&sent, &masker);

        let old = "{}\n".repeat(LARGEST as usize / 3 + 1);
        std::fs::write(&log, &old).unwrap();
        tally.record(&sent, &masker);
        tally.record(&sent, &masker);
        let text = std::fs::read_to_string(&log).unwrap();
        let added: Value = serde_json::from_str(text.strip_prefix(&old).unwrap()).unwrap();
        assert_eq!(added["count"], 2);

        Tally::new(context);
        assert_eq!(log.metadata().unwrap().len(), 0);
    }
}
