//! A key in POSIX shared memory. macOS gives no access to that but a mapping, which is what needs `unsafe`.

use std::fs::File;
use std::io;

use memmap2::MmapOptions;
use rustix::fs::Mode;
use rustix::shm::{self, OFlags};

use crate::cache::is_private;
use crate::envelope::Key;

const LENGTH: usize = 32;

fn open(name: &str, flags: OFlags) -> io::Result<File> {
    let file = File::from(shm::open(name, flags, Mode::RUSR | Mode::WUSR)?);
    if is_private(&file) {
        Ok(file)
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

fn is_sized(file: &File) -> bool {
    file.metadata()
        .is_ok_and(|found| found.len() >= LENGTH as u64)
}

pub fn read(name: &str) -> io::Result<Key> {
    // For writing too, so that a named pipe in its place cannot hold a hook up.
    let file = Some(open(name, OFlags::RDWR)?)
        .filter(is_sized)
        .ok_or(io::ErrorKind::NotFound)?;
    // SAFETY: the object is this user's alone and is never shortened. Writers only ever store the same key in it.
    let memory = unsafe { MmapOptions::new().len(LENGTH).map(&file) }?;
    let mut key = Key([0; LENGTH].into());
    key.0.copy_from_slice(&memory);
    Ok(key)
}

pub fn write(name: &str, key: &Key) -> io::Result<()> {
    let file = open(name, OFlags::RDWR | OFlags::CREATE)?;
    if !is_sized(&file) {
        file.set_len(LENGTH as u64)?;
    }
    // SAFETY: as above.
    unsafe { MmapOptions::new().len(LENGTH).map_mut(&file) }?.copy_from_slice(&*key.0);
    Ok(())
}
