//! Tells the kernel what it must not rely on any more.
//!
//! Most notices make the kernel wait for a lock that a call of the sandbox may hold until it is
//! answered. So they are queued, and one thread that holds no lock of the view delivers them.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::{Mutex, OnceLock, RwLock, RwLockWriteGuard, TryLockError};
use std::time::{Duration, Instant};

use fuser::{INodeNo, Notifier};
use hushgate_platform::debug;
use rustix::event::{EventfdFlags, eventfd};

use crate::view::lock;
use crate::view::nodes::Name;

/// How long after each other the repeats of a notice come.
///
/// An answer from before the change may still be on its way when the kernel gets the notice.
const REPEATS: [Duration; 3] = [
    Duration::from_millis(2),
    Duration::from_millis(50),
    Duration::from_secs(1),
];

/// The offset with which the kernel drops a node's attributes and leaves its pages.
const NO_PAGES: i64 = -1;

/// Is read-locked while a notice is delivered.
static DELIVERING: RwLock<()> = RwLock::new(());

/// Waits until no view is delivering a notice, and holds the next back until the result is dropped.
///
/// A process cannot stop while a notice waits for an answer that its stopped threads would give.
pub fn pause_notices() -> RwLockWriteGuard<'static, ()> {
    // A writer that waits in line would hold up the threads whose answers the notice needs.
    loop {
        match DELIVERING.try_write() {
            Ok(pause) => return pause,
            Err(TryLockError::Poisoned(pause)) => return pause.into_inner(),
            Err(TryLockError::WouldBlock) => std::thread::sleep(REPEATS[0]),
        }
    }
}

/// Something that the kernel has kept, and that is no longer true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// The attributes of a node.
    Attributes(u64),
    /// The attributes of a node, and its content or its entries.
    Pages(u64),
    /// A name, which no longer leads to its node.
    Gone(Name),
    /// A name that has led nowhere, or whose folder may not be searched any more.
    Changed(Name),
    /// A name that is to be looked up again, where the kernel can do that without parting with it.
    Doubtful(Name),
}

enum Task {
    Deliver(Notice),
    Run(Box<dyn FnOnce() + Send>),
}

#[derive(Default)]
struct Queue {
    tasks: VecDeque<Task>,
    /// Whether a task has been taken, and is not done yet.
    is_busy: bool,
    /// For each of the [`REPEATS`], the notices that wait for it and when each is due.
    repeats: [VecDeque<(Instant, Notice)>; REPEATS.len()],
}

/// The notices of one view.
pub struct Notices {
    queue: Mutex<Queue>,
    /// Becomes readable when the delivering thread has something new to do.
    bell: OwnedFd,
    kernel: OnceLock<Notifier>,
}

impl Notices {
    /// Returns an empty queue, which has no kernel to deliver to yet.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            queue: Mutex::default(),
            bell: eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?,
            kernel: OnceLock::new(),
        })
    }

    /// Has the notices go to `kernel`.
    pub fn connect(&self, kernel: Notifier) {
        self.kernel.get_or_init(|| kernel);
    }

    /// Has the kernel drop the attributes of a node at once, for which it waits for nothing.
    pub fn drop_attributes(&self, node: u64) {
        self.deliver(&Notice::Attributes(node));
    }

    /// Queues a `notice`.
    pub fn push(&self, notice: Notice) {
        let mut queue = lock(&self.queue);
        if queue.tasks.is_empty() {
            self.ring();
        }
        queue.tasks.push_back(Task::Deliver(notice));
    }

    /// Has a `notice` delivered at each of the [`REPEATS`].
    pub fn repeat(&self, notice: Notice) {
        let first = &mut lock(&self.queue).repeats[0];
        if first.is_empty() {
            self.ring();
        }
        first.push_back((Instant::now() + REPEATS[0], notice));
    }

    /// Runs `answer` once the notices so far are delivered.
    ///
    /// The kernel must hold no lock for the call that waits for it.
    pub fn then(&self, answer: impl FnOnce() + Send + 'static) {
        let mut queue = lock(&self.queue);
        if queue.is_busy || !queue.tasks.is_empty() {
            queue.tasks.push_back(Task::Run(Box::new(answer)));
        } else {
            drop(queue);
            answer();
        }
    }

    /// Does all that is queued or due, and returns when the next repeat is.
    pub fn deliver_all(&self) -> Option<Instant> {
        let _ = rustix::io::read(&self.bell, &mut [0; size_of::<u64>()]);
        loop {
            let mut queue = lock(&self.queue);
            let task = queue.tasks.pop_front();
            queue.is_busy = task.is_some();
            let Some(task) = task.or_else(|| queue.take_due().map(Task::Deliver)) else {
                let next = queue.repeats.iter().filter_map(VecDeque::front);
                return next.map(|(due, _)| *due).min();
            };
            drop(queue);

            match task {
                Task::Deliver(notice) => self.deliver(&notice),
                Task::Run(answer) => answer(),
            }
        }
    }

    /// Delivers a `notice` at once. The caller must hold no lock of the view.
    pub fn deliver(&self, notice: &Notice) {
        let Some(kernel) = self.kernel.get() else {
            return;
        };
        let _delivering = DELIVERING.read();
        let outcome = match notice {
            Notice::Attributes(node) => kernel.inval_inode(INodeNo(*node), NO_PAGES, 0),
            Notice::Pages(node) => kernel.inval_inode(INodeNo(*node), 0, 0),
            Notice::Gone(name) => kernel.inval_entry(INodeNo(name.folder), &name.text),
            Notice::Changed(name) => kernel
                .expire_entry(INodeNo(name.folder), &name.text)
                .or_else(|_| kernel.inval_entry(INodeNo(name.folder), &name.text)),
            Notice::Doubtful(name) => {
                // A kernel that cannot do this has waited for each lookup under way.
                let _ = kernel.expire_entry(INodeNo(name.folder), &name.text);
                Ok(())
            }
        };
        if let Err(error) = outcome {
            debug!("the kernel did not take a notice", cause = error);
        }
    }

    /// Wakes the delivering thread.
    pub fn ring(&self) {
        // It fails only if the bell is ringing already.
        let _ = rustix::io::write(&self.bell, &1u64.to_ne_bytes());
    }

    /// Returns a descriptor that is readable while the delivering thread has something new to do.
    pub fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    /// Removes and returns the notices that are queued, without their repeats.
    #[cfg(test)]
    pub fn take(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        for task in lock(&self.queue).tasks.drain(..) {
            if let Task::Deliver(notice) = task {
                notices.push(notice);
            }
        }
        notices
    }
}

impl Queue {
    /// Returns a repeat that is due, which then waits for the next.
    fn take_due(&mut self) -> Option<Notice> {
        let now = Instant::now();
        let mut stages = self.repeats.iter();
        let stage =
            stages.position(|waiting| waiting.front().is_some_and(|(due, _)| *due <= now))?;
        let (_, notice) = self.repeats[stage].pop_front()?;
        if let Some(pause) = REPEATS.get(stage + 1) {
            self.repeats[stage + 1].push_back((now + *pause, notice.clone()));
        }
        Some(notice)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn an_answer_waits_for_the_notices_before_it_and_for_no_repeat() {
        let notices = Notices::new().unwrap();
        let (first, answers) = mpsc::channel();
        let second = first.clone();

        notices.repeat(Notice::Pages(2));
        notices.then(move || first.send("first").unwrap());
        notices.push(Notice::Pages(2));
        notices.then(move || second.send("second").unwrap());
        assert_eq!(Vec::from_iter(answers.try_iter()), ["first"]);

        assert!(notices.deliver_all().is_some());
        assert_eq!(Vec::from_iter(answers.try_iter()), ["second"]);
    }
}
