//! A history file, read in pieces so that its size does not matter.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use hushgate_platform::disk;

use super::text::{self, Syntax};
use super::{Record, Secrets};

const PIECE: u64 = 1 << 20;
const LONGEST_LINE: u64 = 64 << 20;

/// Each piece but the last ends a line, unless that is longer than the limit.
pub fn each_piece(
    reader: impl Read,
    mut visit: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let (mut reader, mut piece) = (BufReader::new(reader), Vec::new());
    while reader.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
        reader
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut piece)?;
        visit(&piece)?;
        piece.clear();
    }
    Ok(())
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "zst")
}

/// The parts of `piece`, each with its syntax. A crash may tear a line, and a tool's saved output may be misnamed.
fn parts<'p>(path: &Path, piece: &'p [u8]) -> Vec<(&'p [u8], Syntax)> {
    let name = if is_compressed(path) {
        path.with_extension("")
    } else {
        path.to_owned()
    };
    let judged = |part: &'p [u8]| match serde_json::from_slice::<serde::de::IgnoredAny>(part) {
        Err(_) if piece.len() as u64 >= PIECE && name.extension() == Some("json".as_ref()) => {
            (part, Syntax::Json)
        }
        Err(_) => (part, Syntax::Plain),
        Ok(_) => (part, Syntax::Json),
    };
    match name.extension().and_then(|end| end.to_str()) {
        Some("jsonl") => piece
            .split_inclusive(|&byte| byte == b'\n')
            .map(judged)
            .collect(),
        Some("json") => vec![judged(piece)],
        _ => vec![(piece, Syntax::Plain)],
    }
}

pub fn each_piece_of(path: &Path, visit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let file = BufReader::new(File::open(path)?);
    if !is_compressed(path) {
        return each_piece(file, visit);
    }
    each_piece(zstd::Decoder::with_buffer(file)?, visit)
}

/// A line's own time counts, or else the file's.
pub fn find(
    secrets: &Secrets,
    path: &Path,
    note: &mut dyn FnMut(usize, SystemTime),
) -> io::Result<()> {
    let modified = path.metadata()?.modified()?;
    each_piece_of(path, |piece| {
        if secrets.hits(piece, Syntax::Plain).is_empty() {
            return Ok(());
        }
        for (part, syntax) in parts(path, piece) {
            let time = text::field(part, "timestamp")
                .as_ref()
                .and_then(text::time)
                .unwrap_or(modified);
            secrets
                .hits(part, syntax)
                .iter()
                .for_each(|hit| note(hit.key, time));
        }
        Ok(())
    })
}

/// The file keeps its time, because that is how clients choose the session to continue.
pub fn scrub(
    secrets: &Secrets,
    Record {
        path, has_offsets, ..
    }: &Record,
) -> io::Result<()> {
    let (before, mut new) = (path.metadata()?, disk::beside(path)?);
    each_piece_of(path, |piece| {
        if piece.len() as u64 == PIECE + LONGEST_LINE {
            return Err(io::Error::other(
                "a line is longer than 64 MiB, the limit for replacing; delete the file",
            ));
        }
        // A binary format records its lengths.
        let keeps_length = *has_offsets || piece.contains(&0);
        let scrubbed = |(part, syntax)| {
            secrets
                .scrubbed(part, syntax, keeps_length)
                .unwrap_or_else(|| part.to_vec())
        };
        new.write_all(
            &parts(path, piece)
                .into_iter()
                .flat_map(scrubbed)
                .collect::<Vec<u8>>(),
        )
    })?;
    if is_compressed(path) {
        let mut plain = std::mem::replace(&mut new, disk::beside(path)?);
        plain.rewind()?;
        zstd::stream::copy_encode(plain, &mut new, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    }
    new.as_file().set_modified(before.modified()?)?;
    let state = |found: &Metadata| (found.ino(), found.len(), found.mtime(), found.mtime_nsec());
    disk::commit_if(new, path, 0o600, || {
        match state(&path.metadata()?) == state(&before) {
            true => Ok(()),
            false => Err(io::Error::other(
                "in use; close the session and run this again",
            )),
        }
    })
}
