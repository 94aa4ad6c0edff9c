//! The two threads that tell the kernel of the changes that are made outside.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hushgate_platform::debug;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Server, contained};
use crate::view::changes::{Notice, PATROL_EVERY};
use crate::view::echo::{Due, Helper};

/// How many rounds of changes are passed on without a pause, after a quiet time.
const BURST: u32 = 1000;

/// The pause after each further round, in which a flood of changes gathers into batches.
const PAUSE: Duration = Duration::from_millis(1);

/// The pause after the events of a burst. A file that is written all the time gets no more.
const PAUSE_AFTER_EVENTS: Duration = Duration::from_millis(5);

/// With fewer calls than this between two patrols, there is time for work that was put off.
const FEW_CALLS: u64 = 500;

/// Starts the threads for a mount whose top folder is `root`.
pub fn start(server: &Arc<Server>, root: OwnedFd) -> io::Result<[JoinHandle<()>; 2]> {
    let watching = server.clone();
    let echoing = server.clone();
    Ok([
        thread::Builder::new().spawn(move || watching.pass_changes_on())?,
        thread::Builder::new().spawn(move || echoing.raise_events(&root))?,
    ])
}

impl Server {
    /// Takes in each change and delivers its notices, until the sandbox has ended.
    fn pass_changes_on(&self) {
        let mut paid_until = Instant::now();
        let mut next_patrol = Instant::now() + PATROL_EVERY;
        let mut calls_at_patrol = 0;
        let mut is_idle = false;
        loop {
            let has_ended = self.has_ended.load(Ordering::SeqCst);
            contained(|| self.shared().take_in_changes());
            if next_patrol <= Instant::now() {
                contained(|| self.shared().patrol());
                next_patrol = Instant::now() + PATROL_EVERY;
                let calls = self.turns.calls();
                is_idle = calls - std::mem::replace(&mut calls_at_patrol, calls) < FEW_CALLS;
            }
            let next_repeat = self.notices.deliver_all();
            if has_ended {
                return;
            }
            // One file at a time, so that no change waits long.
            if is_idle {
                is_idle = false;
                contained(|| is_idle = self.shared().note_one_waiting());
                continue;
            }

            let now = Instant::now();
            paid_until = paid_until.max(now) + PAUSE;
            if paid_until > now + PAUSE * BURST {
                paid_until -= PAUSE;
                self.wait(now + PAUSE, None);
            }
            let deadline = next_repeat.map_or(next_patrol, |due| due.min(next_patrol));
            self.wait(deadline, Some(&self.watches_bell));
        }
    }

    /// Waits for a notice, for the `deadline`, or for `changes` to become readable.
    fn wait(&self, deadline: Instant, changes: Option<&OwnedFd>) {
        let notices = self.notices.bell();
        let mut bells = vec![PollFd::new(&notices, PollFlags::IN)];
        bells.extend(changes.map(|bell| PollFd::new(bell, PollFlags::IN)));

        let left = deadline.saturating_duration_since(Instant::now());
        let timeout = Timespec::try_from(left).unwrap_or_default();
        // After an interruption, the next round finds nothing to do.
        let _ = poll(&mut bells, Some(&timeout));
    }

    /// Raises the events for each change, until the sandbox has ended.
    fn raise_events(&self, root: &OwnedFd) {
        // Most runs need none, so it is started for the first change.
        let mut helper = None;
        while let Some(due) = self.echoes.next() {
            if let Err(error) = self.raise(&due, &mut helper, root) {
                debug!("could not raise an event in the sandbox", cause = error);
                self.echoes.close();
            }
            if self.echoes.is_empty() {
                thread::sleep(PAUSE_AFTER_EVENTS);
            }
        }
    }

    fn raise(&self, due: &Due, helper: &mut Option<Helper>, root: &OwnedFd) -> io::Result<()> {
        if !self.try_to_raise(due, helper, root)? {
            // Its folder may have been removed since.
            contained(|| self.shared().take_in_changes());
            self.try_to_raise(due, helper, root)?;
        }
        Ok(())
    }

    /// Raises the events that are `due`. It returns `false` if they are a removal, which has failed.
    ///
    /// If another call fails, the file has changed again, and those events are on their way.
    fn try_to_raise(
        &self,
        due: &Due,
        helper: &mut Option<Helper>,
        root: &OwnedFd,
    ) -> io::Result<bool> {
        // A watcher looks at the file as soon as it is told, and must find it changed.
        let (delivered, wait) = mpsc::channel::<()>();
        self.notices.then(move || drop(delivered));
        let _ = wait.recv();

        let steps = self.shared().steps_for(due);
        let count = steps.len();
        for step in steps {
            let helper = match helper {
                Some(helper) => helper,
                None => helper.insert(Helper::start(root.as_fd())?),
            };
            let is_removal = step.is_removal();
            if is_removal && let Due::Name(name, _) = due {
                // The kernel must ask for the name, and so find its ghost.
                self.notices.deliver(&Notice::Changed(name.clone()));
            }
            if !self.pretence.perform(helper, step)? && is_removal && count == 1 {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
