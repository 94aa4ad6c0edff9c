//! Keeps a key in POSIX shared memory.
//!
//! macOS gives no access to that but a mapping, which is what needs `unsafe`.

use std::fs::File;
use std::io::{self, ErrorKind};

use memmap2::MmapOptions;
use rustix::fs::Mode;
use rustix::shm::{self, OFlags};

use crate::cache::is_private;
use crate::key::{KEY_LENGTH, StoreKey};

/// Reads the key from the object that is called `name`.
pub fn read(name: &str) -> io::Result<StoreKey> {
    // It is opened for writing too, so that a named pipe in its place cannot hold a hook up.
    let file = open_private(name, OFlags::RDWR)?;
    if !has_room_for_key(&file) {
        return Err(ErrorKind::NotFound.into());
    }

    // SAFETY: the object is long enough, is this user's alone, and is never shortened. Writers only
    // ever store the same key in it.
    let memory = unsafe { MmapOptions::new().len(KEY_LENGTH).map(&file) }?;
    let mut key = StoreKey::blank();
    key.bytes_mut().copy_from_slice(&memory);
    Ok(key)
}

/// Puts `key` in the object that is called `name`, and makes that if it is missing.
pub fn write(name: &str, key: &StoreKey) -> io::Result<()> {
    let file = open_private(name, OFlags::RDWR | OFlags::CREATE)?;
    if !has_room_for_key(&file) {
        file.set_len(KEY_LENGTH as u64)?;
    }

    // SAFETY: the object is long enough, is this user's alone, and is never shortened. Other
    // writers only ever store the same key in it.
    let mut memory = unsafe { MmapOptions::new().len(KEY_LENGTH).map_mut(&file) }?;
    memory.copy_from_slice(key.expose());
    Ok(())
}

/// Opens an object, unless another user made it or has access to it.
fn open_private(name: &str, flags: OFlags) -> io::Result<File> {
    let file = File::from(shm::open(name, flags, Mode::RUSR | Mode::WUSR)?);
    if !is_private(&file) {
        return Err(ErrorKind::PermissionDenied.into());
    }
    Ok(file)
}

fn has_room_for_key(file: &File) -> bool {
    file.metadata()
        .is_ok_and(|metadata| metadata.len() >= KEY_LENGTH as u64)
}
