//! The few operations on processes and memory that have no safe wrapper in a library.
//!
//! A function here is safe only if no caller can misuse it. One that leaves a duty to its caller is
//! `unsafe`, and states the duty.

mod descriptors;
#[cfg(target_os = "linux")]
pub mod job;
#[cfg(target_os = "linux")]
mod linux;
mod memory;
mod signals;
mod spawn;

pub use self::descriptors::{hand_down, inherited};
#[cfg(target_os = "linux")]
pub use self::linux::{RangeLock, enter_own_namespaces};
pub use self::memory::{expect_short_run, keep_freed_memory, map_next};
pub use self::signals::{Forwarding, Terminal, heed_keyboard_signals, ignore_keyboard_signals};
pub use self::spawn::{Side, exec_like_a_shell, fork, start_own_session, take_terminal};
