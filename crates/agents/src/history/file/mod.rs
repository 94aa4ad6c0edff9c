//! Searches and scrubs a history's file that is not a database.
//!
//! The file is read in pieces, so that its size does not matter. It may be compressed with zstd.

#[cfg(test)]
mod tests;

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use hushgate_platform::disk;
use tempfile::NamedTempFile;

use super::secrets::note_sighting;
use super::text::{Length, Syntax, is_json};
use super::{Record, Secrets, Sightings, fields};

/// How many bytes a piece has, before the rest of its last line.
const PIECE: u64 = 1 << 20;

/// How many more bytes are read to reach the end of that line.
const LONGEST_LINE: u64 = 64 << 20;

/// The mode of a scrubbed file, if it cannot take that of the old one.
const PRIVATE_MODE: u32 = 0o600;

/// What a file holds, going by its name.
#[derive(Clone, Copy)]
enum Format {
    /// One JSON value on each line.
    JsonLines,
    /// One JSON value.
    Json,
    /// Anything else.
    Other,
}

/// A part of a piece that has one syntax.
struct Part<'p> {
    text: &'p [u8],
    syntax: Syntax,
}

/// Tells which secrets are in the file at `path`. A line's own time counts, or else the file's.
pub fn find(secrets: &Secrets, path: &Path) -> io::Result<Sightings> {
    let modified = path.metadata()?.modified()?;
    let format = Format::of(path);

    let mut sightings = Sightings::new();
    each_piece_of(path, |piece| {
        // Most pieces hold no secret, and need not be parsed.
        if secrets.hits(piece, Syntax::Plain).is_empty() {
            return Ok(());
        }

        for Part { text, syntax } in format.parts(piece) {
            let timestamp = fields::first(text, "timestamp");
            let time = timestamp.as_ref().and_then(fields::time);
            for hit in secrets.hits(text, syntax) {
                note_sighting(&mut sightings, hit.key, time.unwrap_or(modified));
            }
        }
        Ok(())
    })?;
    Ok(sightings)
}

/// Replaces the file of `record` by a scrubbed copy, unless it changes meanwhile.
///
/// The file keeps its time, because that is how clients choose the session to continue.
pub fn scrub(secrets: &Secrets, record: &Record) -> io::Result<()> {
    let path = &record.path;
    let before = path.metadata()?;

    let mut copy = disk::beside(path)?;
    each_piece_of(path, |piece| {
        copy.write_all(&scrubbed_piece(secrets, record, piece)?)
    })?;
    if is_compressed(path) {
        copy = compressed(copy, path)?;
    }
    copy.as_file().set_modified(before.modified()?)?;

    disk::commit_if(copy, path, PRIVATE_MODE, || {
        if is_unchanged(&before, &path.metadata()?) {
            return Ok(());
        }
        Err(io::Error::other(
            "in use; close the session and run this again",
        ))
    })
}

/// Calls `visit` with each piece of the file at `path`, which it decompresses if need be.
pub fn each_piece_of(path: &Path, visit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let file = BufReader::new(File::open(path)?);
    if is_compressed(path) {
        each_piece(zstd::Decoder::with_buffer(file)?, visit)
    } else {
        each_piece(file, visit)
    }
}

/// Calls `visit` with each piece of what `reader` gives.
///
/// Each piece but the last ends a line, unless that is longer than the limit.
pub fn each_piece(
    reader: impl Read,
    mut visit: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut reader = BufReader::new(reader);
    let mut piece = Vec::new();

    while reader.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
        let mut rest = reader.by_ref().take(LONGEST_LINE);
        rest.read_until(b'\n', &mut piece)?;

        visit(&piece)?;
        piece.clear();
    }
    Ok(())
}

/// Returns `piece`, of the file of `record`, with markers in place of its secrets.
fn scrubbed_piece(secrets: &Secrets, record: &Record, piece: &[u8]) -> io::Result<Vec<u8>> {
    // The end of such a piece may cut a value in two.
    if piece.len() as u64 == PIECE + LONGEST_LINE {
        return Err(io::Error::other(
            "a line is longer than 64 MiB, the limit for replacing; delete the file",
        ));
    }

    // A binary format records its lengths.
    let length = if record.has_offsets || piece.contains(&0) {
        Length::Fixed
    } else {
        Length::Free
    };

    let mut scrubbed = Vec::with_capacity(piece.len());
    for Part { text, syntax } in Format::of(&record.path).parts(piece) {
        let changed = secrets.scrubbed(text, syntax, length);
        scrubbed.extend_from_slice(changed.as_deref().unwrap_or(text));
    }
    Ok(scrubbed)
}

/// Compresses `plain` into another temporary file that can become `target`.
fn compressed(mut plain: NamedTempFile, target: &Path) -> io::Result<NamedTempFile> {
    let mut compressed = disk::beside(target)?;
    plain.rewind()?;
    zstd::stream::copy_encode(plain, &mut compressed, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    Ok(compressed)
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "zst")
}

/// Returns whether a file has been neither replaced nor written to between two looks at it.
fn is_unchanged(before: &Metadata, after: &Metadata) -> bool {
    before.ino() == after.ino()
        && before.len() == after.len()
        && before.mtime() == after.mtime()
        && before.mtime_nsec() == after.mtime_nsec()
}

impl Format {
    fn of(path: &Path) -> Self {
        let name = if is_compressed(path) {
            path.with_extension("")
        } else {
            path.to_owned()
        };

        match name.extension().and_then(|end| end.to_str()) {
            Some("jsonl") => Self::JsonLines,
            Some("json") => Self::Json,
            _ => Self::Other,
        }
    }

    /// Splits `piece` into parts, and tells the syntax of each.
    ///
    /// The name is not enough: a crash may tear a line, and a tool's saved output may be misnamed.
    fn parts(self, piece: &[u8]) -> Vec<Part<'_>> {
        let syntax = match self {
            Self::JsonLines => {
                let lines = piece.split_inclusive(|&byte| byte == b'\n');
                return lines.map(Part::judged_by_content).collect();
            }
            // One piece of a large value cannot be parsed alone.
            Self::Json if piece.len() as u64 >= PIECE => Syntax::Json,
            Self::Json => return vec![Part::judged_by_content(piece)],
            Self::Other => Syntax::Plain,
        };
        vec![Part {
            text: piece,
            syntax,
        }]
    }
}

impl<'p> Part<'p> {
    /// Takes `text` for JSON if it can be parsed, and otherwise for plain text.
    fn judged_by_content(text: &'p [u8]) -> Self {
        let syntax = if is_json(text) {
            Syntax::Json
        } else {
            Syntax::Plain
        };
        Self { text, syntax }
    }
}
