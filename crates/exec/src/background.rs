//! Goes on filtering the output of a process that a command has left running.

use std::fs::File;
use std::io;

use hushgate_platform::os::{self, Side};

use crate::Output;
use crate::relay::Relay;

/// What becomes of the output of a process that a command leaves running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Background {
    /// A copy of this process stays behind to filter it. The filter must share no lock with another
    /// thread.
    Filtered,
    /// Its output is closed when this process ends.
    CutOff,
}

/// Leaves a copy of this process behind, which serves `relay` until all of its lanes have ended.
///
/// It is called only for [`Background::Filtered`].
pub(crate) fn leave_copy_behind(relay: &mut Relay) -> io::Result<()> {
    // SAFETY: the copy only reads, filters and writes, and the filter shares no lock with another
    // thread. Any other threads are a keychain client's.
    let side = unsafe { os::fork() }?;
    if side == Side::Child {
        let has_failed = serve(relay).is_err();
        std::process::exit(has_failed.into());
    }
    Ok(())
}

fn serve(relay: &mut Relay) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::process::setsid()?;
    rustix::stdio::dup2_stdin(&null)?;

    while relay.is_open() {
        // A reader that waits for the end of one output must not wait for the other one too.
        if !relay.carries(Output::Standard) {
            rustix::stdio::dup2_stdout(&null)?;
        }
        if !relay.carries(Output::Error) {
            rustix::stdio::dup2_stderr(&null)?;
        }
        relay.turn(None)?;
    }
    Ok(())
}
