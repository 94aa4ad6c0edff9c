//! Spares later runs the resources of a large Terraform state that have no secret.
//!
//! The first run reads the state whole, and saves an outline: the stretches that are left without
//! those resources. Later runs read only these, while the file and the config stay as they were.
//!
//! An outline has a line with the SHA-256 of the rest and of what it holds for, and then a line
//! with the start and the end of each stretch. One that does not match counts as absent.
//!
//! Security property: an outline holds offsets and no value, and is saved only if its stretches
//! give every secret under the name that the whole file gives it.

use std::collections::HashSet;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use hushgate_formats::{Field, Format, Language};
use hushgate_platform::debug;
use hushgate_redact::stand_in;
use memchr::memmem;
use zeroize::Zeroizing;

use super::{Inventory, Key};
use crate::files::{self, Stamp};
use crate::{Error, finding};

/// Another release may find other secrets in the same file.
const VERSION: &str = concat!("hushgate outline 1 ", env!("CARGO_PKG_VERSION"));

/// A smaller state is parsed about as fast as an outline is read.
const SMALLEST: usize = 16 << 10;

/// How Terraform opens and closes each resource. No string of JSON has a line end in it.
const OPENING: &[u8] = b"\n    {\n";
const CLOSING: &[u8] = b"\n    }";

/// Tells whether the file at `path` is a large state whose `bytes` are its `text`, and not sealed.
pub(super) fn is_wanted(path: &Path, format: Format, bytes: &[u8], text: &[u8]) -> bool {
    is_state(path, format) && bytes.len() >= SMALLEST && bytes == text && !stand_in::is_in(bytes)
}

fn is_state(path: &Path, format: Format) -> bool {
    let name = path.as_os_str().as_bytes();
    format == Format::Settings(Language::Json)
        && (name.ends_with(b".tfstate") || name.ends_with(b".tfstate.backup"))
}

/// What an outline leaves of a state, which had this `stamp`.
pub(super) struct Outlined {
    pub text: Zeroizing<Vec<u8>>,
    pub stamp: Stamp,
}

/// Where the outline of one state is kept, and what it must hold for.
struct Saved {
    path: PathBuf,
    conditions: String,
}

impl Inventory {
    /// Reads only the outlined stretches of the file at `path`, if it has an outline.
    pub(super) fn read_outlined(&self, path: &Path, format: Format) -> Option<Outlined> {
        if !is_state(path, format) {
            return None;
        }
        let stamp = Stamp::of(path)?;
        let outline = self.outline_of(path, stamp)?.read()?;
        let text = files::stretches(path, &outline).ok()?;
        if Stamp::is_outdated(Some(stamp), path) {
            return None;
        }
        debug!("read only the resources that have secrets", path = path);
        Some(Outlined { text, stamp })
    }

    /// Adds the keys of the state at `path`, which had `stamp` before its `text` was read, and
    /// saves its outline.
    pub(super) fn add_state(
        &mut self,
        path: &Path,
        text: &[u8],
        format: Format,
        stamp: Stamp,
    ) -> Result<(), Error> {
        let Some(saved) = self.outline_of(path, stamp) else {
            return self.add_text(path, text, format);
        };

        let first_new = self.keys.len();
        let parsed = format.parse(path, text);
        self.add_parsed(path, format, &parsed)?;
        if parsed.broken_line.is_some() {
            return Ok(());
        }

        let needed = needed_fields(&parsed.fields, &self.keys[first_new..]);
        let outline = without_other_resources(text, &needed);
        if excerpt(text, &outline).is_some_and(|short| gives_all(path, format, &short, &needed)) {
            saved.write(&outline);
        }
        Ok(())
    }

    /// Returns the place of the outline, unless `stamp` does not vouch for what was read.
    fn outline_of(&self, path: &Path, stamp: Stamp) -> Option<Saved> {
        if Stamp::is_outdated(Some(stamp), path) {
            return None;
        }
        let name = files::digest(path.as_os_str().as_bytes()) + ".outline";
        let fingerprint = Stamp::fingerprint(Some(stamp));
        Some(Saved {
            path: self.context.state_folder()?.join("found").join(name),
            // A config can declare any field a secret.
            conditions: format!("{VERSION} {fingerprint:x} {:?}", self.policy),
        })
    }
}

impl Saved {
    fn digest(&self, lines: &str) -> String {
        files::digest(format!("{}\n{lines}", self.conditions).as_bytes())
    }

    fn read(&self) -> Option<Vec<Range<usize>>> {
        let text = files::read_text(&self.path).ok()??;
        let (digest, lines) = text.split_once('\n')?;
        if digest != self.digest(lines) {
            return None;
        }
        let mut outline = Vec::new();
        for line in lines.lines() {
            let (start, end) = line.split_once(' ')?;
            outline.push(start.parse().ok()?..end.parse().ok()?);
        }
        Some(outline)
    }

    /// Saves `outline`. If that fails, the next run only has more to do.
    fn write(&self, outline: &[Range<usize>]) {
        let mut lines = String::new();
        for stretch in outline {
            lines += &format!("{} {}\n", stretch.start, stretch.end);
        }
        let text = format!("{}\n{lines}", self.digest(&lines));
        if let Err(error) = finding::replace_cached(&self.path, text.as_bytes()) {
            debug!("cannot save an outline", path = self.path, cause = error);
        }
    }
}

/// Lists the `fields` that gave `keys`, and those with the same value, which may make one weak.
fn needed_fields<'f>(fields: &'f [Field], keys: &[Key]) -> Vec<&'f Field> {
    let mut names = HashSet::new();
    let mut values = HashSet::new();
    for key in keys {
        names.insert(key.name.as_str());
        values.insert(key.value.expose());
    }
    Vec::from_iter(fields.iter().filter(|field| {
        names.contains(field.name.as_str()) || values.contains(field.value.expose())
    }))
}

/// Lists what is left of `text` without each resource that has none of the `needed` fields.
fn without_other_resources(text: &[u8], needed: &[&Field]) -> Vec<Range<usize>> {
    let mut outline = Vec::new();
    let mut kept_from = 0;
    let mut at = 0;
    while let Some(gap) = memmem::find(&text[at..], OPENING)
        && let Some(length) = memmem::find(&text[at + gap..], CLOSING)
    {
        let start = at + gap;
        at = start + length + CLOSING.len();
        at += usize::from(text.get(at) == Some(&b','));

        let next = needed.partition_point(|field| field.span.start < start);
        if needed.get(next).is_none_or(|field| field.span.start >= at) {
            outline.push(kept_from..start);
            kept_from = at;
        }
    }
    outline.push(kept_from..text.len());
    outline.retain(|stretch| !stretch.is_empty());
    outline
}

/// Joins the stretches of `text` that `outline` lists.
fn excerpt(text: &[u8], outline: &[Range<usize>]) -> Option<Zeroizing<Vec<u8>>> {
    let mut pieces = Vec::new();
    for stretch in outline {
        pieces.push(text.get(stretch.clone())?);
    }
    Some(Zeroizing::new(pieces.concat()))
}

/// Tells whether the `short` text parses, and has each of the `needed` fields as it was.
fn gives_all(path: &Path, format: Format, short: &[u8], needed: &[&Field]) -> bool {
    let parsed = format.parse(path, short);
    let mut fields = parsed.fields.iter();
    parsed.broken_line.is_none()
        && needed
            .iter()
            .all(|wanted| fields.any(|field| is_same(field, wanted)))
}

fn is_same(one: &Field, other: &Field) -> bool {
    (&one.name, &one.key, one.default_class) == (&other.name, &other.key, other.default_class)
        && one.value.expose() == other.value.expose()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::testing::{Scratch, made_up};

    /// Writes a state of 200 resources, of which only the one at `position` has a password.
    fn write_state(scratch: &Scratch, position: usize) {
        let mut resources = Vec::new();
        for number in 0..200 {
            let attributes = if number == position {
                format!(r#"{{"password": "{}"}}"#, made_up("state"))
            } else {
                format!(r#"{{"label": "web-server-{number}"}}"#)
            };
            resources.push(format!(
                "    {{\n      \"type\": \"db\", \"name\": \"n{number}\",\n      \
                 \"instances\": [{{\"attributes\": {attributes}}}]\n    }}"
            ));
        }
        let head = r#"{"terraform_version": "1.9.0", "serial": 1, "resources": ["#;
        let text = format!("{head}\n{}\n  ]\n}}\n", resources.join(",\n"));
        scratch.write("terraform.tfstate", &text);
        // The stamp of a file that has only just changed proves nothing.
        std::thread::sleep(std::time::Duration::from_millis(40));
    }

    fn names(scratch: &Scratch) -> Vec<String> {
        Vec::from_iter(scratch.load().keys().map(|key| key.name.clone()))
    }

    fn saved(scratch: &Scratch) -> Saved {
        let path = scratch.path("terraform.tfstate");
        let stamp = Stamp::of(&path).unwrap();
        scratch.load().outline_of(&path, stamp).unwrap()
    }

    #[test]
    fn an_outline_is_short_and_gives_the_same_keys_until_the_state_changes() {
        let scratch = Scratch::new();
        for position in [0, 77, 199] {
            write_state(&scratch, position);
            let expected = [format!("db.n{position}.password")];

            assert_eq!(names(&scratch), expected);
            let outline = saved(&scratch).read().unwrap();
            assert!(outline.iter().map(Range::len).sum::<usize>() < 400);
            assert_eq!(names(&scratch), expected);
        }
    }

    #[test]
    fn a_damaged_outline_or_a_new_config_has_the_state_read_whole() {
        let scratch = Scratch::new();
        write_state(&scratch, 5);
        let path = saved(&scratch).path;
        let text = fs::read_to_string(&path).unwrap();
        fs::write(&path, &text[..=text.find('\n').unwrap()]).unwrap();
        assert_eq!(names(&scratch), ["db.n5.password"]);

        scratch.write("hushgate.toml", "[keys.'db.n9.label']\nsecret = true\n");
        assert_eq!(names(&scratch), ["db.n5.password", "db.n9.label"]);
    }

    #[test]
    fn version_1_is_a_digest_and_a_line_for_each_stretch() {
        let scratch = Scratch::new();
        let text = format!("{}\n0 7\n90 120\n", files::digest(b"c\n0 7\n90 120\n"));
        let saved = Saved {
            path: scratch.write("a.outline", &text),
            conditions: "c".to_owned(),
        };
        assert_eq!(saved.read(), Some(vec![0..7, 90..120]));
    }
}
