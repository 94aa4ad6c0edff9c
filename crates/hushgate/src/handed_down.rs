//! Takes over the channel that `hushgate shield` hands to the hidden commands that set a sandbox
//! up.

use std::io;
use std::os::fd::{OwnedFd, RawFd};

use hushgate_platform::os;

/// Returns the channel with the number `descriptor`. `main` calls this at most once.
pub fn take(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor was open before this program began, so nothing here owns it.
    unsafe { os::inherited(descriptor) }
}
