//! A history file, read in pieces so that its size does not matter.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use super::text::{self, Syntax};
use super::{Record, Secrets};

const PIECE: u64 = 1 << 20;
const LONGEST_LINE: u64 = 64 << 20;

/// Each piece but the last ends a line, unless that is longer than the limit.
pub fn each_piece(reader: impl Read, mut visit: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
    let (mut reader, mut piece) = (BufReader::new(reader), Vec::new());
    while reader.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
        reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut piece)?;
        visit(&piece)?;
        piece.clear();
    }
    Ok(())
}

fn is_compressed(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "zst")
}

fn syntax(path: &Path) -> Syntax {
    let name = if is_compressed(path) { path.with_extension("") } else { path.to_owned() };
    if name.extension().is_some_and(|end| end == "jsonl" || end == "json") { Syntax::Json } else { Syntax::Plain }
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let file = File::open(path)?;
    if !is_compressed(path) {
        return Ok(Box::new(file));
    }
    Ok(Box::new(ruzstd::decoding::StreamingDecoder::new(BufReader::new(file)).map_err(io::Error::other)?))
}

/// A line's own time counts, or else the file's.
pub fn find(secrets: &Secrets, path: &Path, note: &mut dyn FnMut(usize, SystemTime)) -> io::Result<()> {
    let modified = path.metadata()?.modified()?;
    each_piece(open(path)?, |piece| {
        let (mut line_end, mut time) = (0, modified);
        for hit in secrets.hits(piece, syntax(path)) {
            let at = hit.range.start;
            if at >= line_end {
                line_end = memchr::memchr(b'\n', &piece[at..]).map_or(piece.len(), |length| at + length);
                let line = &piece[memchr::memrchr(b'\n', &piece[..at]).unwrap_or(0)..line_end];
                time = text::field(line, "timestamp").as_ref().and_then(text::time).unwrap_or(modified);
            }
            note(hit.key, time);
        }
        Ok(())
    })
}

/// The file keeps its time, because that is how clients choose the session to continue.
pub fn scrub(secrets: &Secrets, Record { path, has_offsets, .. }: &Record) -> io::Result<()> {
    let (before, folder) = (path.metadata()?, path.parent().unwrap_or(path));
    let beside = || tempfile::Builder::new().prefix(".hushgate").tempfile_in(folder);
    let mut new = beside()?;
    each_piece(open(path)?, |piece| {
        if piece.len() as u64 == PIECE + LONGEST_LINE {
            return Err(io::Error::other("a line is longer than 64 MiB, the limit for replacing; delete the file"));
        }
        // A binary format records its lengths.
        let keeps_length = *has_offsets || piece.contains(&0);
        new.write_all(secrets.scrubbed(piece, syntax(path), keeps_length).as_deref().unwrap_or(piece))
    })?;
    if is_compressed(path) {
        let mut plain = std::mem::replace(&mut new, beside()?);
        plain.rewind()?;
        new.write_all(&ruzstd::encoding::compress_to_vec(plain, ruzstd::encoding::CompressionLevel::Fastest))?;
    }
    let file = new.as_file();
    std::os::unix::fs::fchown(file, Some(before.uid()), None)?;
    file.set_permissions(before.permissions())?;
    file.set_modified(before.modified()?)?;
    file.sync_all()?;
    let state = |found: &Metadata| (found.ino(), found.len(), found.mtime(), found.mtime_nsec());
    if state(&path.metadata()?) != state(&before) {
        return Err(io::Error::other("in use; close the session and run this again"));
    }
    new.persist(path)?;
    File::open(folder)?.sync_all()
}
