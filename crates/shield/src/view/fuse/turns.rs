//! Decides which of a mount's threads waits for the kernel's next call.
//!
//! The kernel wakes whichever thread has waited longest, and that is the one with the coldest
//! caches. So one thread takes call after call, and the others rest. One of them comes to help when
//! calls pile up behind a long one, or when one takes unusually long.

use std::os::fd::OwnedFd;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::view::lock;

/// How long a call may hold the others up before another thread serves them.
const PATIENCE: Duration = Duration::from_millis(2);

/// How long a thread looks out for the next call before it sleeps. Waking it would take longer than
/// most calls do.
const LOOK_OUT: Duration = Duration::from_micros(50);

/// How long a kind of call tends to take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Weight {
    /// Less than it takes to wake another thread.
    Light,
    /// Longer, since it reads a file or a folder.
    Heavy,
}

struct State {
    /// How many threads wait for the kernel, or are about to.
    listening: usize,
    /// How many are serving a call.
    serving: usize,
    /// How many calls have come.
    calls: u64,
    /// Whether a resting thread is the sentry, who sees to it that calls are taken.
    has_sentry: bool,
    /// Whether the sentry sleeps until the next call.
    is_dozing: bool,
    has_backlog: bool,
    has_ended: bool,
}

/// The turns of one mount's threads.
pub struct Turns {
    device: OwnedFd,
    state: Mutex<State>,
    /// Wakes the sentry.
    alarm: Condvar,
    /// Wakes a thread to become the sentry.
    relief: Condvar,
}

impl Turns {
    /// Returns the turns of this many `threads`, which all start by waiting on `device`.
    pub fn new(device: OwnedFd, threads: usize) -> Self {
        let state = State {
            listening: threads,
            serving: 0,
            calls: 0,
            has_sentry: false,
            is_dozing: false,
            has_backlog: false,
            has_ended: false,
        };
        Self {
            device,
            state: Mutex::new(state),
            alarm: Condvar::new(),
            relief: Condvar::new(),
        }
    }

    /// Runs a `call` that this thread has taken, and returns when it is to take the next.
    pub fn take(&self, weight: Weight, call: impl FnOnce()) {
        self.begin(weight == Weight::Heavy && self.has_next());
        call();

        let mut state = lock(&self.state);
        state.serving -= 1;
        if state.listening > 0 {
            state = self.rest(state);
        }
        state.listening += 1;
        drop(state);

        let start = Instant::now();
        while !self.has_next() && start.elapsed() < LOOK_OUT {
            std::thread::yield_now();
        }
    }

    /// Tells whether every call before the one that this thread serves is over.
    pub fn is_alone(&self) -> bool {
        let state = lock(&self.state);
        state.serving == 1 && state.listening == 0
    }

    /// Returns how many calls have come.
    pub fn calls(&self) -> u64 {
        lock(&self.state).calls
    }

    /// Lets all threads go on, so that each can see the mount end.
    pub fn end(&self) {
        lock(&self.state).has_ended = true;
        self.alarm.notify_all();
        self.relief.notify_all();
    }

    fn begin(&self, has_backlog: bool) {
        let mut state = lock(&self.state);
        state.listening -= 1;
        state.serving += 1;
        state.calls += 1;
        state.has_backlog = has_backlog;
        if state.listening == 0 && (has_backlog || state.is_dozing) {
            state.is_dozing = false;
            self.alarm.notify_one();
        }
    }

    /// Waits until this thread is needed.
    fn rest<'s>(&self, state: MutexGuard<'s, State>) -> MutexGuard<'s, State> {
        let rested = self
            .relief
            .wait_while(state, |it| it.has_sentry && !it.has_ended);
        let mut state = rested.unwrap_or_else(PoisonError::into_inner);

        state.has_sentry = true;
        state = self.keep_watch(state);
        state.has_sentry = false;
        state.has_backlog = false;
        self.relief.notify_one();
        state
    }

    /// Waits until no thread is listening, and calls have to wait for that.
    fn keep_watch<'s>(&self, mut state: MutexGuard<'s, State>) -> MutexGuard<'s, State> {
        let mut is_stalled = false;
        while !state.has_ended {
            if state.listening == 0 && (is_stalled || state.has_backlog) {
                break;
            }
            let calls = state.calls;
            if is_stalled {
                state.is_dozing = true;
                let woken = self
                    .alarm
                    .wait_while(state, |it| it.is_dozing && !it.has_ended);
                state = woken.unwrap_or_else(PoisonError::into_inner);
            } else {
                let woken = self.alarm.wait_timeout(state, PATIENCE);
                state = woken.unwrap_or_else(PoisonError::into_inner).0;
            }
            is_stalled = state.calls == calls;
        }
        state
    }

    /// Tells whether the kernel has a call waiting.
    fn has_next(&self) -> bool {
        let mut device = [PollFd::new(&self.device, PollFlags::IN)];
        poll(&mut device, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_resting_thread_takes_over_while_a_call_waits_for_a_later_one() {
        let (device, _kernel) = std::io::pipe().unwrap();
        let turns = Turns::new(device.into(), 2);
        let (later_call, waited_for) = mpsc::channel();

        std::thread::scope(|scope| {
            scope.spawn(|| {
                // It rests after this, since the other thread is listening.
                turns.take(Weight::Light, || {});
                later_call.send(()).unwrap();
            });
            while !lock(&turns.state).has_sentry {
                std::thread::yield_now();
            }
            turns.take(Weight::Light, || {
                waited_for.recv().unwrap();
                assert!(!turns.is_alone());
                turns.end();
            });
        });
    }
}
