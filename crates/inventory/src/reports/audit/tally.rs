//! Logs the events of one run of the broker, whose clients are hostile.
//!
//! The first event of each kind gets a line, and the count in that line is kept up to date.
//!
//! Security property: however many events there are, and however they vary, they add a bounded
//! number of bytes to the log, and never move it away.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use hushgate_redact::Masker;

use super::{Event, FLAGS, now, open, open_with_room, path};
use crate::Context;

/// How many bytes of lines each [`Detail`] may have.
const ROOM: usize = 64 << 10;
/// Stands for the hosts of events that got no line of their own.
const OTHER_HOSTS: &str = "(other hosts)";

/// Counts events in the audit log.
pub struct Tally {
    context: Context,
    book: Mutex<Book>,
}

/// How much a line tells. Each has its own room, so that noise cannot crowd out the use of a key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Detail {
    HostAlone,
    KeysAndHost,
    OneKey,
    /// There are only a few such lines, so there is always room.
    OutcomeAlone,
}

/// What the events that share a line have in common.
#[derive(PartialEq, Eq, Hash)]
struct Kind {
    tool: String,
    outcome: u8,
    keys: BTreeSet<String>,
    destination: Option<String>,
}

#[derive(Default)]
struct Book {
    lines: HashMap<Kind, Line>,
    used: HashMap<Detail, usize>,
    /// The log that the latest line went to, opened for writing in place.
    log: Option<Arc<File>>,
}

/// A line that was written.
struct Line {
    log: Arc<File>,
    start: u64,
    /// All that comes before its count.
    head: String,
    count: u64,
}

impl Tally {
    /// Starts counting. A full log is moved away now, since no event may cause that.
    pub fn new(context: Context) -> Self {
        if let Some(path) = path(&context).filter(|path| path.is_file()) {
            let _ = open_with_room(&path);
        }
        Self {
            context,
            book: Mutex::default(),
        }
    }

    /// Counts `event`, with as much detail as there is room for. A log that cannot be written stops nothing.
    pub fn record(&self, event: &Event, masker: &Masker) {
        let mut book = self.book.lock().unwrap_or_else(PoisonError::into_inner);
        let mut count = |event: &Event, detail| book.count(&self.context, event, masker, detail);
        if count(
            event,
            if event.keys.is_empty() {
                Detail::HostAlone
            } else {
                Detail::KeysAndHost
            },
        ) {
            return;
        }
        let mut vague = Event::new(&event.tool, event.outcome);
        vague.destination = Some(OTHER_HOSTS.to_owned());
        let mut is_counted = !event.keys.is_empty();
        for key in &event.keys {
            vague.keys = BTreeSet::from([key.clone()]);
            is_counted &= count(&vague, Detail::OneKey);
        }
        if !is_counted {
            vague.keys.clear();
            count(&vague, Detail::OutcomeAlone);
        }
    }
}

impl Book {
    /// Counts `event` in its line. Returns false if it has none, and there is no room for one.
    fn count(&mut self, context: &Context, event: &Event, masker: &Masker, detail: Detail) -> bool {
        let kind = Kind {
            tool: event.tool.clone(),
            outcome: event.outcome as u8,
            keys: event.keys.clone(),
            destination: event.destination.clone(),
        };
        if self
            .lines
            .get_mut(&kind)
            .is_some_and(|line| line.count_again().is_ok())
        {
            return true;
        }
        let used = self.used.get(&detail).copied().unwrap_or(0);
        let is_limited = detail != Detail::OutcomeAlone;
        if is_limited && used >= ROOM {
            return false;
        }
        let mut head = event.entry(context, masker).to_string();
        // The count follows, in place of the closing brace.
        head.pop();
        let size = head.len() + tail(1).len();
        // A log that is no file, such as a pipe, gets a line for every event, and is never moved.
        if let Some(Ok(line)) = path(context).map(|path| self.append(&path, head)) {
            self.lines.insert(kind, line);
            self.used.insert(detail, used + size);
        }
        true
    }

    fn append(&mut self, path: &Path, head: String) -> io::Result<Line> {
        let mut file = open(path)?;
        let text = format!("{head}{}", tail(1));
        file.write_all(text.as_bytes())?;
        let found = file.metadata()?;
        if !found.is_file() {
            return Err(io::ErrorKind::NotSeekable.into());
        }
        let start = file.stream_position()?.saturating_sub(text.len() as u64);
        let log = match self
            .log
            .take()
            .filter(|log| log.metadata().is_ok_and(|own| own.ino() == found.ino()))
        {
            Some(log) => log,
            None => Arc::new(
                File::options()
                    .read(true)
                    .write(true)
                    .custom_flags(FLAGS)
                    .open(path)?,
            ),
        };
        self.log = Some(log.clone());
        Ok(Line {
            log,
            start,
            head,
            count: 1,
        })
    }
}

impl Line {
    /// Raises the count in the log. It fails if the line is no longer there.
    fn count_again(&mut self) -> io::Result<()> {
        let mut found = vec![0; self.head.len()];
        self.log.read_exact_at(&mut found, self.start)?;
        if found != self.head.as_bytes() || self.log.metadata()?.nlink() == 0 {
            return Err(io::ErrorKind::NotFound.into());
        }
        self.count += 1;
        self.log
            .write_all_at(tail(self.count).as_bytes(), self.start + found.len() as u64)
    }
}

/// Returns the end of a line, which has the same length for any count.
fn tail(count: u64) -> String {
    format!(",\"lastTimestamp\":\"{}\",\"count\":{count:<20}}}\n", now())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use hushgate_redact::Builder;
    use serde_json::Value;

    use super::super::{LARGEST, Outcome, read};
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
        let with_key =
            |key: &'static str| entries.iter().filter(move |entry| entry["keys"][0] == key);
        assert_eq!(damaged, 0);
        assert_eq!(
            total(entries.iter().filter(|entry| entry["outcome"] == "refused")),
            46_000
        );
        assert_eq!(with_key("USED").next().unwrap()["destination"], "api.test");
        assert_eq!(
            [total(with_key("NOISE")), total(with_key("LATE"))],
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
