//! Reads standard input so that a client which leaves it open cannot stall a hook.

use std::io::{self, ErrorKind, Read};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// How long the client must be silent before what has arrived is looked at: a tenth of a second.
const PAUSE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

/// Standard input, with a time limit.
///
/// It reports a pause as [`ErrorKind::WouldBlock`], and the end of its patience as
/// [`ErrorKind::TimedOut`].
pub struct PatientInput {
    end: Instant,
}

impl PatientInput {
    /// Starts the time in which the whole payload must arrive.
    pub fn waiting_at_most(patience: Duration) -> Self {
        Self {
            end: Instant::now() + patience,
        }
    }
}

impl Read for PatientInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() > self.end {
            return Err(io::Error::new(
                ErrorKind::TimedOut,
                "the client did not finish sending it; try again, or upgrade the client and \
                 hushgate",
            ));
        }

        let input = rustix::stdio::stdin();
        match poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&PAUSE)) {
            Ok(0) => Err(ErrorKind::WouldBlock.into()),
            Err(Errno::INTR) => Err(ErrorKind::Interrupted.into()),
            _ => Ok(rustix::io::read(input, buffer)?),
        }
    }
}
