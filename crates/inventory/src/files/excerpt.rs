//! Reads only some parts of a JSON file that is too large for a hook to parse.
//!
//! Claude Code keeps its MCP servers among megabytes of history, which changes all the time.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use zeroize::Zeroizing;

/// How much is read at once, which is also the most that is taken of one object.
const BLOCK: usize = 64 << 10;

/// How much of a block's end is read again, so that no name is cut in two.
const OVERLAP: usize = 256;

/// No more than this is searched.
const LARGEST_FILE: u64 = 256 << 20;

/// Returns a JSON text for each object called `name` that is not empty, at any depth of the file.
pub(crate) fn objects_named(path: &Path, name: &str) -> io::Result<Vec<Zeroizing<Vec<u8>>>> {
    let file = super::reading::open_without_waiting(path)?;
    let quoted = format!("\"{name}\"");
    let mut block = Zeroizing::new(vec![0; BLOCK]);

    let mut objects = Vec::new();
    for start in starts_of_objects(&file, quoted.as_bytes(), &mut block)? {
        let length = file.read_at(&mut block, start)?;
        let member = &block[..end_of_object(&block[..length])];
        objects.push(Zeroizing::new([b"{", member, b"}"].concat()));
    }
    Ok(objects)
}

/// Reads and joins these `stretches` of the file at `path`.
pub(crate) fn stretches(path: &Path, stretches: &[Range<usize>]) -> io::Result<Zeroizing<Vec<u8>>> {
    let size = stretches
        .iter()
        .map(Range::len)
        .fold(0, usize::saturating_add);
    if size > super::LARGEST_SOURCE {
        return Err(io::ErrorKind::FileTooLarge.into());
    }

    let file = super::reading::open_without_waiting(path)?;
    let mut text = Zeroizing::new(vec![0; size]);
    let mut at = 0;
    for stretch in stretches {
        file.read_exact_at(&mut text[at..at + stretch.len()], stretch.start as u64)?;
        at += stretch.len();
    }
    Ok(text)
}

/// Lists where `quoted` stands before an object that may have something in it.
fn starts_of_objects(file: &File, quoted: &[u8], block: &mut [u8]) -> io::Result<Vec<u64>> {
    let finder = memmem::Finder::new(quoted);
    let mut starts = Vec::new();
    let mut offset = 0;

    while offset < LARGEST_FILE {
        let length = file.read_at(block, offset)?;
        let is_last = length < BLOCK;
        for at in finder.find_iter(&block[..length]) {
            let is_read_again = !is_last && at >= BLOCK - OVERLAP;
            if !is_read_again && opens_an_object(&block[at + quoted.len()..length]) {
                starts.push(offset + at as u64);
            }
        }
        if is_last {
            break;
        }
        offset += (BLOCK - OVERLAP) as u64;
    }
    Ok(starts)
}

fn opens_an_object(text: &[u8]) -> bool {
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    marks.next() == Some(&b':') && marks.next() == Some(&b'{') && marks.next() != Some(&b'}')
}

/// Returns where the first object in `text` ends, or else where `text` does.
fn end_of_object(text: &[u8]) -> usize {
    let mut depth = 0_usize;
    let mut is_in_string = false;
    let mut at = 0;
    while at < text.len() {
        match text[at] {
            b'\\' if is_in_string => at += 1,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'/' if text.get(at + 1) == Some(&b'/') => {
                at += memchr::memchr(b'\n', &text[at..]).unwrap_or(text.len());
            }
            b'{' => depth += 1,
            b'}' if depth <= 1 => return at + 1,
            b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn an_object_is_found_once_wherever_a_block_ends() {
        let scratch = Scratch::new();
        let member = r#""servers": {"a": {"b": "\"}"}}"#;
        for padding in (BLOCK - OVERLAP - 60..BLOCK + 10).step_by(7) {
            let history = "x".repeat(padding);
            let text = format!(r#"{{"servers": {{ }}, "h": "{history}", {member}, "z": {{}}}}"#);

            let found = objects_named(&scratch.write("a.json", &text), "servers").unwrap();

            assert_eq!(found.len(), 1, "{padding}");
            assert_eq!(*found[0], format!("{{{member}}}").as_bytes());
        }
    }
}
