//! Defines what stands between a child's output and its reader.

use std::os::fd::BorrowedFd;

/// One of a process's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// Standard output.
    Standard,
    /// Standard error.
    Error,
}

impl Output {
    /// Returns this process's own descriptor for the output.
    pub(crate) fn descriptor(self) -> BorrowedFd<'static> {
        match self {
            Self::Standard => rustix::stdio::stdout(),
            Self::Error => rustix::stdio::stderr(),
        }
    }
}

/// Changes output on its way to a reader.
///
/// A filter may hold text back. Each method appends to `out` what may be shown now.
pub trait Filter {
    /// Takes the next `input` that was written to `output`.
    fn push(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>);

    /// Takes more `input`, which had already been written when [`Self::push`] was last called.
    fn push_more(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>) {
        self.push(output, input, out);
    }

    /// Notes that the writer has been silent for a moment, as it is after a prompt.
    fn pause(&mut self, output: Output, out: &mut Vec<u8>);

    /// Notes that `output` has ended.
    fn finish(&mut self, output: Output, out: &mut Vec<u8>);
}
