//! Maps files into memory, and tunes the allocator.

use std::fs::File;
use std::io::Seek;

use memmap2::{Mmap, MmapOptions};

/// Maps the next `length` bytes of `file`, if it is a regular file that has so many left.
///
/// The file's position does not move. If the file shrinks, reading the map ends the process with
/// SIGBUS.
///
/// # Safety
/// Another process can change the mapped bytes at any time. The caller must copy them before it
/// relies on what they are.
pub unsafe fn map_next(mut file: &File, length: usize) -> Option<Mmap> {
    let metadata = file.metadata().ok()?;
    let position = file.stream_position().ok()?;
    let left = metadata.len().saturating_sub(position);
    if !metadata.is_file() || left < length as u64 {
        return None;
    }

    let mut options = MmapOptions::new();
    options.offset(position).len(length).populate();
    // SAFETY: the caller allows for bytes that change.
    unsafe { options.map(file) }.ok()
}

/// Tunes the allocator for a process that ends within milliseconds.
///
/// All threads then share one heap, which grows in few steps.
pub fn expect_short_run() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        tune(libc::M_ARENA_MAX, 1);
        tune(libc::M_TOP_PAD, 1 << 20);
    }
    keep_freed_memory();
}

/// Has the allocator keep up to 4 MB of freed memory.
///
/// glibc would otherwise hand the masker's working memory back to the kernel after every piece of a
/// stream, and fault it in again for the next.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        const KEPT: libc::c_int = 4 << 20;
        tune(libc::M_MMAP_THRESHOLD, KEPT);
        tune(libc::M_TRIM_THRESHOLD, KEPT);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn tune(setting: libc::c_int, value: libc::c_int) {
    // SAFETY: it only sets a number in the allocator.
    unsafe { libc::mallopt(setting, value) };
}

#[cfg(test)]
mod tests {
    use std::io::{SeekFrom, Write};

    use super::*;

    #[test]
    fn only_bytes_that_the_file_has_are_mapped() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"abcdef").unwrap();
        file.seek(SeekFrom::Start(2)).unwrap();

        // SAFETY: the file has no name, so nothing else can change it.
        let whole = unsafe { map_next(&file, 4) };
        // SAFETY: as above.
        let too_long = unsafe { map_next(&file, 5) };

        assert_eq!(whole.as_deref(), Some(&b"cdef"[..]));
        assert!(too_long.is_none());
    }
}
