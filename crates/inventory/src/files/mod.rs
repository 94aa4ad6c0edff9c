//! Reading that cannot hang, and writing that cannot half succeed.

mod backup;
pub mod save;

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use hushgate_platform::disk;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::Error;

pub use self::backup::is_backup_of;
pub use hushgate_formats::LARGEST_SOURCE;

const WAIT_FOR_WRITER: Duration = Duration::from_secs(5);
/// A password manager may ask its owner first.
const WAIT_FOR_CONTENT: Duration = Duration::from_secs(120);

pub enum Content {
    Bytes(Zeroizing<Vec<u8>>),
    /// Not opened: even that would wake its writer and use up what it sends.
    Pipe,
    /// Also a folder, such as a Python environment named `.env`, or a device.
    Absent,
}

pub fn read(path: &Path) -> Result<Content, Error> {
    read_found(path, path.metadata())
}

/// Also returns the stamp from just before.
pub(crate) fn read_stamped(path: &Path) -> (Option<Stamp>, Result<Content, Error>) {
    let found = path.metadata();
    (found.as_ref().ok().map(Stamp::new), read_found(path, found))
}

fn read_found(path: &Path, found: io::Result<Metadata>) -> Result<Content, Error> {
    let found = match found {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            return Ok(Content::Absent);
        }
        found => found.map_err(Error::io(path))?,
    };
    if !found.is_file() {
        return Ok(if found.file_type().is_fifo() {
            Content::Pipe
        } else {
            Content::Absent
        });
    }
    if found.len() > LARGEST_SOURCE as u64 {
        return Err(Error::TooLarge(path.to_owned()));
    }
    let mut bytes = Zeroizing::new(Vec::with_capacity(found.len() as usize + 1));
    open(path)?
        .take(LARGEST_SOURCE as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(Error::io(path))?;
    within_limit(path, bytes).map(Content::Bytes)
}

/// The text of the file at `path`, if it is one.
pub fn read_text(path: &Path) -> Result<Option<String>, Error> {
    let Content::Bytes(bytes) = read(path)? else {
        return Ok(None);
    };
    Ok(Some(decode(&bytes).into_owned()))
}

/// Reads what a named pipe's writer sends, once.
pub fn read_pipe(path: &Path) -> Result<Zeroizing<Vec<u8>>, Error> {
    let mut pipe = open(path)?.take(LARGEST_SOURCE as u64 + 1);
    let mut bytes = Zeroizing::new(Vec::new());
    let started = Instant::now();
    loop {
        let patience = match pipe.read_to_end(&mut bytes) {
            Ok(_) if !bytes.is_empty() => return within_limit(path, bytes),
            Ok(_) => WAIT_FOR_WRITER,
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => WAIT_FOR_CONTENT,
            Err(error) => return Err(Error::io(path)(error)),
        };
        if started.elapsed() > patience {
            let reason =
                "a named pipe that nothing wrote to; start or unlock the program that feeds it"
                    .to_owned();
            return Err(Error::Unusable {
                path: path.to_owned(),
                reason,
            });
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

fn open(path: &Path) -> Result<File, Error> {
    let flags = rustix::fs::OFlags::NONBLOCK | rustix::fs::OFlags::NOCTTY;
    File::options()
        .read(true)
        .custom_flags(flags.bits() as i32)
        .open(path)
        .map_err(Error::io(path))
}

fn within_limit(path: &Path, bytes: Zeroizing<Vec<u8>>) -> Result<Zeroizing<Vec<u8>>, Error> {
    if bytes.len() > LARGEST_SOURCE {
        Err(Error::TooLarge(path.to_owned()))
    } else {
        Ok(bytes)
    }
}

/// The text of a file whose content must be Unicode.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The text of a source. Unless it is UTF-16 the bytes stay as they are, because a value need not be UTF-8.
pub fn decode_source(bytes: &[u8]) -> Zeroizing<Vec<u8>> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let is_wide = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let marked = is_wide.then(|| decode(bytes));
    let text = marked.as_deref().map_or(bytes, str::as_bytes);
    Zeroizing::new(text.iter().copied().filter(|&byte| byte != 0).collect())
}

/// `text` with the byte-order mark and the encoding that `before` has.
pub fn encode_like(before: &[u8], text: &[u8]) -> Vec<u8> {
    let wide = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{}", String::from_utf8_lossy(text))
            .encode_utf16()
            .flat_map(order)
            .collect()
    };
    match before {
        [0xff, 0xfe, ..] => wide(u16::to_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::to_be_bytes),
        [0xef, 0xbb, 0xbf, ..] => [&before[..3], text].concat(),
        _ => text.into(),
    }
}

/// Whether a source's text gives its `bytes` back, so that a change to the text changes nothing else.
#[doc(hidden)]
pub fn decodes_exactly(bytes: &[u8]) -> bool {
    encode_like(bytes, &decode_source(bytes)) == bytes
}

/// Whether `bytes` could be all or part of a text file, in an encoding of which ASCII is a part.
#[doc(hidden)]
pub fn is_text(bytes: &[u8]) -> bool {
    // These can be all printable, and still have offsets or checksums in them.
    const NOT_TEXT: [&[u8]; 2] = [b"%PDF-", b"!<arch>\n"];
    let is_control = |byte: u8| matches!(byte, 0..=6 | 14..=25 | 28..=31);
    let has_control = |block: &[u8]| {
        block
            .iter()
            .fold(false, |any, &byte| any | is_control(byte))
    };
    !NOT_TEXT.iter().any(|start| bytes.starts_with(start)) && !bytes.chunks(4096).any(has_control)
}

/// As [`disk::write_atomic`], with the path in its error.
pub fn write_atomic(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    disk::write_atomic(path, bytes, mode).map_err(Error::io(path))
}

/// The same, but never through a symbolic link.
pub fn replace(target: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    disk::replace(target, bytes, mode).map_err(Error::io(target))
}

/// SHA-256, in hex.
pub fn digest(bytes: &[u8]) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes))
}

/// Changes whenever a file, or a folder's list of files, does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    identity: (u64, u64, i64, i64),
    /// The file system's clock ticks slowly, so a second change right after the first may leave no trace.
    is_recent: bool,
}

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::new)
    }

    fn new(found: &Metadata) -> Self {
        const TICK: Duration = Duration::from_millis(20);
        let changed = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        let is_recent = std::time::UNIX_EPOCH
            .elapsed()
            .is_ok_and(|now| now.abs_diff(changed) < TICK);
        Self {
            identity: (found.ino(), found.len(), found.ctime(), found.ctime_nsec()),
            is_recent,
        }
    }

    /// For what must be read again each time.
    pub fn unsettled(self) -> Self {
        Self {
            is_recent: true,
            ..self
        }
    }

    pub fn is_outdated(stamp: Option<Self>, path: &Path) -> bool {
        stamp.is_some_and(|stamp| stamp.is_recent) || Self::of(path) != stamp
    }
}

/// Reads one of hushgate's own JSON files. One that is damaged or newer is an error, so that it is never replaced.
pub fn read_record<T: DeserializeOwned>(path: &Path, version: u32) -> Result<Option<T>, Error> {
    let Content::Bytes(bytes) = read(path)? else {
        return Ok(None);
    };
    let unusable = |reason: &str| Error::Unusable {
        path: path.to_owned(),
        reason: reason.to_owned(),
    };
    let damaged = || unusable("damaged; restore it from a backup, or delete it to start afresh");
    let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
    if json["version"].as_u64().ok_or_else(damaged)? > version.into() {
        return Err(unusable("written by a newer hushgate; upgrade this one"));
    }
    serde_json::from_value(json).map_err(|_| damaged())
}

pub fn record_bytes(path: &Path, version: u32, record: &impl Serialize) -> Result<Vec<u8>, Error> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        record: T,
    }
    let json =
        serde_json::to_string_pretty(&Versioned { version, record }).map_err(io::Error::from);
    Ok((json.map_err(Error::io(path))? + "\n").into_bytes())
}

/// Makes the private folder that holds `path`, and keeps other writers out of it until the result is dropped.
pub fn lock_folder_of(path: &Path) -> Result<File, Error> {
    let folder = path.parent().unwrap_or(path);
    disk::lock(folder).map_err(Error::io(folder))
}
