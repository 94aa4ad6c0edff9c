//! Changes an open file with one write, after making sure that the disk has room for it.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use zeroize::Zeroizing;

use crate::files::encode_like;

/// Sets room aside for `length` bytes of `file`, and fails if the disk has none.
#[cfg(target_os = "linux")]
pub fn reserve(file: &File, length: u64) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};
    use rustix::io::Errno;

    match fallocate(file, FallocateFlags::KEEP_SIZE, 0, length) {
        Err(error @ (Errno::NOSPC | Errno::DQUOT)) => Err(error.into()),
        // Not every file system can set room aside.
        Ok(()) | Err(_) => Ok(()),
    }
}

/// Does nothing, as this system sets no room aside.
#[cfg(not(target_os = "linux"))]
pub fn reserve(_: &File, _: u64) -> io::Result<()> {
    Ok(())
}

/// Writes `added` to a file that is new, or is open for appending.
pub(super) fn append(mut file: &File, added: &[u8]) -> io::Result<()> {
    reserve(file, file.metadata()?.len() + added.len() as u64)?;
    file.write_all(added)?;
    file.sync_all()
}

/// Writes `new` over `old`. Until the file is cut, empty lines stand where the rest of `old` was.
pub(super) fn overwrite(file: &File, old: &[u8], new: &[u8]) -> io::Result<()> {
    let padded = padded_with_empty_lines(new, old.len());
    reserve(file, padded.len() as u64)?;
    file.write_all_at(&padded, 0)?;
    if padded.len() > new.len() {
        file.set_len(new.len() as u64)?;
    }
    file.sync_all()
}

/// Returns `bytes`, filled up to `length` with line breaks in its own encoding.
fn padded_with_empty_lines(bytes: &[u8], length: usize) -> Zeroizing<Vec<u8>> {
    let mark_length = encode_like(bytes, b"").len();
    let line_break = encode_like(bytes, b"\n").split_off(mark_length);
    let missing = length.saturating_sub(bytes.len());

    let mut padded = Zeroizing::new(bytes.to_vec());
    padded.extend(line_break.iter().cycle().take(missing));
    padded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_in_the_encoding_of_the_file_and_never_cuts() {
        assert_eq!(*padded_with_empty_lines(b"A", 3), b"A\n\n");
        assert_eq!(
            *padded_with_empty_lines(b"\xff\xfeA\0", 8),
            b"\xff\xfeA\0\n\0\n\0"
        );
        assert_eq!(*padded_with_empty_lines(b"long", 2), b"long");
    }
}
