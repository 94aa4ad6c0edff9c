//! Keeps bytes in POSIX shared memory, where they last until they are cleared or the machine stops.
//!
//! macOS can neither rename nor resize such an object. So there are two, and each is made afresh in
//! turn, which leaves a reader one whole copy at any time.
//!
//! Security property: the bytes are never written to a disk, or to an object that another user can
//! open.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};

use hushgate_platform::debug;
use memmap2::MmapOptions;
use rustix::fs::Mode;
use rustix::shm::{self, OFlags};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::cache::is_private;

/// A larger object is not one of ours.
const LARGEST: u64 = 16 << 20;

/// The length of a SHA-256.
const CHECKSUM_LENGTH: usize = 32;

/// A named place in memory. Writers must take turns, by a lock of their own.
pub struct Volatile {
    names: [String; 2],
}

impl Volatile {
    /// Names a place. Only the first 18 characters of `id` count, because macOS allows 31 in all.
    pub fn new(id: &str) -> Self {
        Self {
            names: ['a', 'b'].map(|copy| format!("/hushgate-{id:.18}.{copy}")),
        }
    }

    /// Returns the bytes that were last written, if there are any.
    pub fn read(&self) -> Option<Zeroizing<Vec<u8>>> {
        let [first, second] = &self.names;
        // A writer that has overtaken us at the second copy has finished the first.
        for name in [first, second, first] {
            match read_copy(name) {
                Ok(bytes) => return Some(bytes),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => debug!("cannot read from shared memory", cause = error),
            }
        }
        None
    }

    /// Replaces the bytes.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let length = (bytes.len() as u64).to_le_bytes();
        let framed = Zeroizing::new([&Sha256::digest(bytes), &length[..], bytes].concat());
        for name in &self.names {
            write_copy(name, &framed)?;
        }
        Ok(())
    }

    /// Removes the bytes.
    pub fn clear(&self) {
        for name in &self.names {
            remove(name);
        }
    }
}

fn read_copy(name: &str) -> io::Result<Zeroizing<Vec<u8>>> {
    // It is opened for writing too, so that a named pipe in its place cannot hold a hook up.
    let mut file = File::from(shm::open(name, OFlags::RDWR, Mode::empty())?);
    let size = file.metadata()?.len();
    if !is_private(&file) || size > LARGEST {
        return Err(ErrorKind::PermissionDenied.into());
    }

    let mut framed = Zeroizing::new(vec![0; size as usize]);
    if cfg!(target_os = "macos") {
        // SAFETY: the object is this user's alone and is never shortened. It is only copied, and a
        // copy that its writer had not finished fails the checksum.
        let memory = unsafe { MmapOptions::new().len(framed.len()).map(&file) }?;
        framed.copy_from_slice(&memory);
    } else {
        file.read_exact(&mut framed)?;
    }

    match unframed(&framed) {
        Some(bytes) => Ok(Zeroizing::new(bytes.to_vec())),
        None => Err(ErrorKind::InvalidData.into()),
    }
}

/// Returns the bytes after their checksum and their length. macOS pads them to whole pages.
fn unframed(framed: &[u8]) -> Option<&[u8]> {
    let (checksum, rest) = framed.split_first_chunk::<CHECKSUM_LENGTH>()?;
    let (length, rest) = rest.split_first_chunk()?;
    let bytes = rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    (Sha256::digest(bytes)[..] == checksum[..]).then_some(bytes)
}

fn write_copy(name: &str, framed: &[u8]) -> io::Result<()> {
    remove(name);
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
    let mut file = File::from(shm::open(name, flags, Mode::RUSR | Mode::WUSR)?);
    if !is_in_memory(&file) {
        remove(name);
        return Err(io::Error::other("/dev/shm is on a disk"));
    }

    if !cfg!(target_os = "macos") {
        return file.write_all(framed);
    }
    file.set_len(framed.len() as u64)?;
    // SAFETY: this call made the object, which is long enough and has no other writer.
    let mut memory = unsafe { MmapOptions::new().len(framed.len()).map_mut(&file) }?;
    memory.copy_from_slice(framed);
    Ok(())
}

fn remove(name: &str) {
    if let Err(error) = shm::unlink(name)
        && error != rustix::io::Errno::NOENT
    {
        debug!("cannot remove an object in shared memory", cause = error);
    }
}

/// Tells whether `file` is kept in memory. On Linux, shared memory is a folder like any other.
#[cfg(target_os = "linux")]
fn is_in_memory(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|found| crate::cache::is_memory(&found))
}

/// Returns true, because elsewhere shared memory is no file system.
#[cfg(not(target_os = "linux"))]
fn is_in_memory(_: &File) -> bool {
    true
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn place() -> (Volatile, [String; 2]) {
        let place = Volatile::new(&crate::key::new_id().unwrap());
        let paths = place.names.clone().map(|name| format!("/dev/shm{name}"));
        (place, paths)
    }

    #[test]
    fn only_a_whole_and_private_copy_is_read() {
        let (place, [first, second]) = place();
        place.write(b"a longer text").unwrap();
        place.write(b"one").unwrap();

        fs::write(&first, [0; 64]).unwrap();
        assert_eq!(*place.read().unwrap(), b"one");
        fs::set_permissions(&second, Permissions::from_mode(0o640)).unwrap();
        assert!(place.read().is_none());

        place.clear();
        assert!(!fs::exists(first).unwrap() && !fs::exists(second).unwrap());
    }

    #[test]
    fn an_object_that_others_can_open_is_not_written_to() {
        let (place, [first, _]) = place();
        fs::write(&first, "").unwrap();
        fs::set_permissions(&first, Permissions::from_mode(0o666)).unwrap();
        let planted = File::open(&first).unwrap();

        place.write(b"one").unwrap();

        assert_eq!(planted.metadata().unwrap().len(), 0);
        assert!(is_private(&File::open(first).unwrap()));
    }
}
