//! Standard input, read so that a client which leaves it open cannot stall a hook.

use std::io::{self, ErrorKind, Read};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// How long the writer must be silent before what has arrived is looked at.
const PAUSE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// Reports a pause as [`ErrorKind::WouldBlock`], and the end of its patience as [`ErrorKind::TimedOut`].
pub struct Input {
    end: Instant,
}

impl Input {
    pub fn waiting_at_most(patience: Duration) -> Self {
        Self {
            end: Instant::now() + patience,
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() > self.end {
            let reason = "the client did not finish sending it; try again, or upgrade the client and hushgate";
            return Err(io::Error::new(ErrorKind::TimedOut, reason));
        }
        let input = rustix::stdio::stdin();
        match poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&PAUSE)) {
            Ok(0) => Err(ErrorKind::WouldBlock.into()),
            Err(Errno::INTR) => Err(ErrorKind::Interrupted.into()),
            _ => Ok(rustix::io::read(input, buffer)?),
        }
    }
}
