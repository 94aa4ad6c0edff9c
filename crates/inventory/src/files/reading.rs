//! Reads files that anyone may have put in place, within limits of size and time.

use std::fs::{DirEntry, File, Metadata};
use std::io::{self, ErrorKind, Read, Take};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use hushgate_platform::log::{Cause, debug};
use rustix::fs::OFlags;
use zeroize::Zeroizing;

use super::{LARGEST_SOURCE, Stamp, decode};
use crate::Error;

/// How long a named pipe may be without a writer.
const WAIT_FOR_WRITER: Duration = Duration::from_secs(5);

/// How long a pipe's writer may take. A password manager may ask its owner first.
const WAIT_FOR_CONTENT: Duration = Duration::from_secs(120);

/// The pause between two attempts to read a pipe.
const PIPE_PAUSE: Duration = Duration::from_millis(5);

/// What was found at a path.
pub enum Content {
    /// A regular file with these bytes.
    Bytes(Zeroizing<Vec<u8>>),
    /// A named pipe. It was not opened, since even that would wake its writer and use up what it
    /// sends.
    Pipe,
    /// Nothing, a device, or a folder, such as a Python environment named `.env`.
    Absent,
}

/// Reads the file at `path`. One that is larger than [`LARGEST_SOURCE`] is an error.
pub fn read(path: &Path) -> Result<Content, Error> {
    read_described(path, path.metadata())
}

/// Returns the text of the file at `path`, if there is a regular file.
pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    let Content::Bytes(bytes) = read(path)? else {
        return Ok(None);
    };
    Ok(Some(decode(&bytes).into_owned()))
}

/// Reads a source and logs how that went. It also returns the file's stamp from just before.
pub(crate) fn read_stamped(path: &Path) -> (Option<Stamp>, Result<Content, Error>) {
    let metadata = path.metadata();
    let stamp = metadata.as_ref().ok().map(Stamp::new);
    let content = read_described(path, metadata);

    match &content {
        Ok(Content::Bytes(_)) => debug!("read a source", path = path),
        Ok(Content::Pipe) => debug!("a source is a named pipe, read only to inject", path = path),
        Ok(Content::Absent) if stamp.is_some() => {
            debug!("skipped a source that is a folder or a device", path = path);
        }
        Ok(Content::Absent) => {}
        Err(error) => debug!("cannot read a source", cause = Cause(error)),
    }
    (stamp, content)
}

/// Reads the file at `path`, whose `metadata` has been asked for already.
fn read_described(path: &Path, metadata: io::Result<Metadata>) -> Result<Content, Error> {
    let metadata = match metadata {
        Ok(metadata) => metadata,
        Err(error) if is_absence(&error) => return Ok(Content::Absent),
        Err(error) => return Err(Error::io(path)(error)),
    };
    if metadata.file_type().is_fifo() {
        return Ok(Content::Pipe);
    }
    if !metadata.is_file() {
        return Ok(Content::Absent);
    }
    if metadata.len() > LARGEST_SOURCE as u64 {
        return Err(Error::TooLarge(path.to_owned()));
    }

    // A buffer that had to grow would leave a copy of the values behind.
    let mut bytes = Zeroizing::new(Vec::with_capacity(metadata.len() as usize + 1));
    open(path)?
        .read_to_end(&mut bytes)
        .map_err(Error::io(path))?;
    check_size(path, &bytes)?;
    Ok(Content::Bytes(bytes))
}

/// Reads what a named pipe's writer sends, once.
pub fn read_pipe(path: &Path) -> Result<Zeroizing<Vec<u8>>, Error> {
    let mut pipe = open(path)?;
    let mut bytes = Zeroizing::new(Vec::new());
    let started = Instant::now();

    loop {
        let patience = match pipe.read_to_end(&mut bytes) {
            Ok(_) if !bytes.is_empty() => break,
            Ok(_) => WAIT_FOR_WRITER,
            Err(error) if error.kind() == ErrorKind::WouldBlock => WAIT_FOR_CONTENT,
            Err(error) => return Err(Error::io(path)(error)),
        };
        if started.elapsed() > patience {
            return Err(Error::unusable(
                path,
                "a named pipe that nothing wrote to; start or unlock the program that feeds it",
            ));
        }
        std::thread::sleep(PIPE_PAUSE);
    }

    check_size(path, &bytes)?;
    debug!("read a named pipe", path = path);
    Ok(bytes)
}

/// Lists what is in `folder`. One that cannot be listed counts as empty.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    let listing = folder.read_dir();
    if let Err(error) = &listing
        && !is_absence(error)
    {
        debug!("cannot list a folder", folder = folder, cause = error);
    }
    listing.into_iter().flatten().flatten()
}

/// Opens `path` without waiting, for one byte more than a source may have.
fn open(path: &Path) -> Result<Take<File>, Error> {
    let file = open_without_waiting(path).map_err(Error::io(path))?;
    Ok(file.take(LARGEST_SOURCE as u64 + 1))
}

pub(super) fn open_without_waiting(path: &Path) -> io::Result<File> {
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY;
    File::options()
        .read(true)
        .custom_flags(flags.bits() as i32)
        .open(path)
}

fn check_size(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    if bytes.len() > LARGEST_SOURCE {
        return Err(Error::TooLarge(path.to_owned()));
    }
    Ok(())
}

/// Tells whether `error` only means that there is nothing at a path.
pub(crate) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn a_folder_and_a_path_through_a_file_are_absent() {
        let scratch = Scratch::new();
        scratch.write("folder/file", "");

        for name in ["missing", "folder", "folder/file/below"] {
            assert!(
                matches!(read(&scratch.path(name)), Ok(Content::Absent)),
                "{name}"
            );
        }
    }

    #[test]
    fn a_named_pipe_is_reported_and_not_waited_for() {
        let scratch = Scratch::new();
        let path = scratch.path(".env");
        assert!(
            Command::new("mkfifo")
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );

        assert!(matches!(read(&path), Ok(Content::Pipe)));
    }

    #[test]
    fn a_file_may_be_as_large_as_the_limit_and_no_larger() {
        let scratch = Scratch::new();
        let path = scratch.path(".env");
        let file = File::create(&path).unwrap();

        file.set_len(LARGEST_SOURCE as u64).unwrap();
        assert!(matches!(read(&path), Ok(Content::Bytes(_))));

        file.set_len(LARGEST_SOURCE as u64 + 1).unwrap();
        assert!(matches!(read(&path), Err(Error::TooLarge(_))));
    }
}
