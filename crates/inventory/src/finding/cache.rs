//! Keeps a project's catalog in the state folder.
//!
//! A file has a line with its version, a line with the SHA-256 of the rest, and then records that
//! each end in a NUL byte: one for the catalog, and one for each entry. A file that is damaged, or
//! that another version of hushgate wrote, counts as absent.
//!
//! A file is replaced in one step, and each entry has the stamp for which it holds. So hooks that
//! run at once need no lock: whichever file wins, what it lacks is found again.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hushgate_platform::disk;
use hushgate_platform::log::debug;

use super::catalog::{Catalog, Entry, Kind};
use crate::{Context, files};

/// The first line. Another release may judge the same file differently.
const HEADING: &str = concat!("hushgate catalog 1 ", env!("CARGO_PKG_VERSION"), "\n");

/// How much of a digest of the project's root names its files.
const NAME_LENGTH: usize = 32;

/// How long the cache of a project stays after it was last written.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The letter that stands for each kind of entry.
const LETTERS: [(u8, Kind); 8] = [
    (b'd', Kind::Folder),
    (b'l', Kind::Unlisted),
    (b'u', Kind::Unjudged),
    (b'o', Kind::Ordinary),
    (b's', Kind::Source),
    (b'x', Kind::Surplus),
    (b'c', Kind::Committed),
    (b'k', Kind::KeyStore),
];

/// One of the two files of a project's cache.
#[derive(Clone, Copy)]
pub(super) enum Part {
    /// The entries that every hook checks.
    Near,
    /// All entries, if they are more than those.
    Whole,
}

/// The cache of one project.
pub(super) struct Cache<'r> {
    root: &'r Path,
    /// The path of its files, without their extension. There is none without a state folder.
    stem: Option<PathBuf>,
}

impl<'r> Cache<'r> {
    pub fn of(context: &Context, root: &'r Path) -> Self {
        let digest = files::digest(root.as_os_str().as_bytes());
        let folder = context.state_folder().map(|state| state.join("found"));
        Self {
            root,
            stem: folder.map(|folder| folder.join(&digest[..NAME_LENGTH])),
        }
    }

    fn path(&self, part: Part) -> Option<PathBuf> {
        let extension = match part {
            Part::Near => "near",
            Part::Whole => "whole",
        };
        Some(self.stem.as_ref()?.with_extension(extension))
    }

    pub fn has(&self, part: Part) -> bool {
        self.path(part).is_some_and(|path| path.is_file())
    }

    pub fn read(&self, part: Part) -> Option<Catalog> {
        if !self.has(part) {
            return None;
        }
        let path = self.path(part)?;
        let catalog = decode(self.root, &fs::read(&path).ok()?);
        if catalog.is_none() {
            debug!("ignored a damaged or foreign catalog", path = path);
        }
        catalog
    }

    /// Saves `catalog`. If that fails, the next run only has more to do.
    pub fn write(&self, part: Part, catalog: &Catalog) {
        if let Some(path) = self.path(part)
            && let Err(error) = replace(&path, &encode(catalog))
        {
            debug!("cannot save a catalog", path = path, cause = error);
        }
    }

    /// Removes the caches of the projects that have long been left alone.
    pub fn remove_unused(&self) {
        let Some(folder) = self.stem.as_deref().and_then(Path::parent) else {
            return;
        };
        for entry in files::entries(folder) {
            let written = entry.metadata().and_then(|metadata| metadata.modified());
            let age = written.ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > LIFETIME)
                && let Err(error) = fs::remove_file(entry.path())
            {
                debug!("cannot remove an old catalog", cause = error);
            }
        }
    }
}

/// Replaces the file at `path` without waiting for the disk, since a torn file is made again.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    disk::private_folder(&path.with_file_name(""))?;
    let mut file = disk::beside(path)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

fn encode(catalog: &Catalog) -> Vec<u8> {
    let index = match catalog.index {
        Some(stamp) => format!("{stamp:x}"),
        None => "-".to_owned(),
    };
    let mut records = format!("{:x} {:x} {index}\0", catalog.total, catalog.swept).into_bytes();

    for entry in &catalog.entries {
        let letter = LETTERS.iter().find(|(_, kind)| *kind == entry.kind);
        records.extend(letter.map(|(letter, _)| letter));
        let Entry {
            stamp,
            changed,
            measure,
            ..
        } = entry;
        records.extend(format!(" {stamp:x} {changed:x} {measure:x} ").bytes());
        records.extend(entry.path.as_os_str().as_bytes());
        records.push(0);
    }
    let digest = files::digest(&records);
    [HEADING.as_bytes(), digest.as_bytes(), b"\n", &records].concat()
}

fn decode(root: &Path, bytes: &[u8]) -> Option<Catalog> {
    let rest = bytes.strip_prefix(HEADING.as_bytes())?;
    let line_end = memchr::memchr(b'\n', rest)?;
    let body = &rest[line_end + 1..];
    if rest[..line_end] != *files::digest(body).as_bytes() {
        return None;
    }

    let mut records = body.strip_suffix(b"\0")?.split(|&byte| byte == 0);
    let mut words = records.next()?.split(|&byte| byte == b' ');
    let mut catalog = Catalog::new(root.to_owned());
    catalog.total = number(words.next()?)? as usize;
    catalog.swept = number(words.next()?)?;
    catalog.index = number(words.next()?);

    for record in records {
        catalog.entries.push(decode_entry(record)?);
    }
    Some(catalog)
}

fn decode_entry(record: &[u8]) -> Option<Entry> {
    let mut words = record.splitn(5, |&byte| byte == b' ');
    let word = words.next()?;
    let (_, kind) = LETTERS.iter().find(|(letter, _)| word == [*letter])?;
    Some(Entry {
        kind: *kind,
        stamp: number(words.next()?)?,
        changed: number(words.next()?)?,
        measure: number(words.next()?)?,
        path: OsStr::from_bytes(words.next()?).into(),
    })
}

fn number(word: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(word).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDS: &[u8] = b"3 ff -\0d a 1 2 \0s b 3 10 my app/\xff\n.json\0";

    fn fixture() -> Vec<u8> {
        let version = env!("CARGO_PKG_VERSION");
        let heading = format!("hushgate catalog 1 {version}\n{}\n", files::digest(RECORDS));
        [heading.as_bytes(), RECORDS].concat()
    }

    #[test]
    fn version_1_is_read_and_written_with_any_name_in_it() {
        let catalog = decode(Path::new("/p"), &fixture()).unwrap();

        let source = Path::new(OsStr::from_bytes(b"/p/my app/\xff\n.json"));
        assert_eq!(catalog.paths(Kind::Source), [source]);
        assert!(!catalog.is_whole());
        assert_eq!(encode(&catalog), fixture());
    }

    #[test]
    fn any_cut_or_changed_byte_makes_it_count_as_absent() {
        let bytes = fixture();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_eq!(decode(Path::new("/p"), &changed), None);
            assert_eq!(decode(Path::new("/p"), &bytes[..at]), None);
        }
    }
}
