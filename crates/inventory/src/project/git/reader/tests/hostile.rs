use std::io::Read;
use std::os::unix::fs::symlink;
use std::process::Command;

use data_encoding::HEXLOWER;
use flate2::Compression;
use flate2::read::ZlibEncoder;
use hushgate_formats::holds;

use super::super::Sight;
use super::*;
use crate::files::LARGEST_SOURCE;

/// Where the first entry of a pack is.
const FIRST_ENTRY: usize = 12;

/// Makes numbers that are the same in each run.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % limit as u64) as usize
    }

    fn damaged(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        let start = self.below(bytes.len());
        let end = bytes.len().min(start + 1 + self.below(12));
        match self.below(6) {
            0 => bytes.truncate(start),
            1 => bytes[start..end].fill(0xff),
            2 => bytes[start..end].fill(0),
            3 => drop(bytes.drain(start..end)),
            _ => bytes[start] ^= 1 << self.below(8),
        }
        bytes
    }
}

/// Sees everything but one value.
struct Hiding(String);

impl Sight for Hiding {
    fn shows_folder(&self, _: &Path) -> bool {
        true
    }

    fn shows_bytes(&self, _: &Path, bytes: &[u8]) -> bool {
        !holds(bytes, self.0.as_bytes())
    }
}

fn replace(path: &Path, bytes: &[u8]) {
    fs::remove_file(path).unwrap();
    fs::write(path, bytes).unwrap();
}

fn deflated(bytes: &[u8], level: Compression) -> Vec<u8> {
    let mut deflated = Vec::new();
    ZlibEncoder::new(bytes, level)
        .read_to_end(&mut deflated)
        .unwrap();
    deflated
}

/// Makes a repository whose index has `file` with this `text`, and that lacks the blob.
fn without_blob(text: &str) -> (Scratch, PathBuf, Vec<u8>) {
    let (scratch, root) = repository("init", 1);
    let path = scratch.write("file", text);
    let id = git(
        &root,
        "update-index --add --info-only file; rev-parse :file",
    );
    (
        scratch,
        path,
        HEXLOWER.decode(id.trim().as_bytes()).unwrap(),
    )
}

/// Writes a pack of these `entries`, and an index that has only `id`, at `offset` among them.
fn forge_pack(scratch: &Scratch, entries: &[u8], id: &[u8], offset: usize) {
    let mut index = b"\xfftOc\0\0\0\x02".to_vec();
    for first_byte in 0..=u8::MAX {
        index.extend(u32::from(first_byte >= id[0]).to_be_bytes());
    }
    let offset = (FIRST_ENTRY + offset) as u32;
    index.extend([id, &[0; 4], &offset.to_be_bytes(), &[0; 40]].concat());
    let pack = [b"PACK\0\0\0\x02\0\0\0\x01", entries, &[0; 20]].concat();
    fs::write(scratch.path(".git/objects/pack/a.idx"), index).unwrap();
    fs::write(scratch.path(".git/objects/pack/a.pack"), pack).unwrap();
}

/// Returns the index, the shared index, a pack, its index, and the loose object of `loose`.
fn files_to_spoil(scratch: &Scratch, root: &Path) -> [PathBuf; 5] {
    scratch.write("loose", &text(0).to_uppercase());
    git(
        root,
        "gc; config splitIndex.maxPercentChange 100; update-index --split-index",
    );
    let id = git(root, "add loose; rev-parse :loose");
    [
        root.join(".git/index"),
        root.join(git(root, "rev-parse --shared-index-path").trim()),
        pack_file(root, "pack"),
        pack_file(root, "idx"),
        root.join(".git/objects")
            .join(&id[..2])
            .join(id[2..].trim()),
    ]
}

#[test]
fn damage_to_any_file_gives_a_true_blob_or_none() {
    let mut dice = Dice(0x5eed);
    for version in [2, 4] {
        let (scratch, root) = repository("init", 6);
        git(&root, &format!("update-index --index-version {version}"));
        let files = files_to_spoil(&scratch, &root);
        let paths = ["loose".to_owned(), name(0), name(3), name(5)].map(|name| root.join(name));
        let true_texts = paths.each_ref().map(|path| fs::read(path).unwrap());

        for file in files {
            let whole = fs::read(&file).unwrap();
            let mut refusals = 0;
            for _ in 0..200 {
                replace(&file, &dice.damaged(&whole));
                for (path, true_text) in paths.iter().zip(&true_texts) {
                    let found = fresh_texts(path);
                    assert!(found.iter().all(|text| text == true_text), "{file:?}");
                    refusals += usize::from(found.is_empty());
                }
            }
            assert!(refusals > 0, "{file:?}");

            replace(&file, &whole);
            assert!(paths.iter().all(|path| fresh_texts(path).len() == 1));
        }
    }
}

#[test]
fn a_link_or_a_pipe_in_the_place_of_a_file_or_a_folder_is_not_read() {
    let (scratch, root) = repository("init", 1);
    let files = files_to_spoil(&scratch, &root);
    let folders = [&files[3], &files[4]].map(|file| file.parent().unwrap().to_owned());
    let paths = [root.join("loose"), root.join(name(0))];
    let moved = scratch.path("~/moved");

    for file in files
        .into_iter()
        .chain(folders)
        .chain([root.join(".git/objects")])
    {
        assert!(paths.iter().all(|path| fresh_texts(path).len() == 1));
        fs::rename(&file, &moved).unwrap();

        symlink(&moved, &file).unwrap();
        assert!(
            paths.iter().any(|path| fresh_texts(path).is_empty()),
            "{file:?}"
        );

        fs::remove_file(&file).unwrap();
        assert!(
            Command::new("mkfifo")
                .arg(&file)
                .status()
                .unwrap()
                .success()
        );
        assert!(
            paths.iter().any(|path| fresh_texts(path).is_empty()),
            "{file:?}"
        );

        fs::remove_file(&file).unwrap();
        fs::rename(&moved, &file).unwrap();
    }
}

#[test]
fn a_delta_that_is_its_own_base_is_refused() {
    let (scratch, path, id) = without_blob("a");
    let delta = deflated(&[1, 1, 1, b'a'], Compression::fast());
    for base in [vec![0x64, 0], [&[0x74], &id[..]].concat()] {
        forge_pack(&scratch, &[base, delta.clone()].concat(), &id, 0);

        assert!(fresh_texts(&path).is_empty());
    }
}

#[test]
fn a_blob_past_the_limit_is_refused_whether_loose_or_packed() {
    let (scratch, root) = repository("init --object-format=sha256", 1);
    let largest = scratch.write("largest", &"a".repeat(LARGEST_SOURCE));
    let larger = scratch.write("larger", &"a".repeat(LARGEST_SOURCE + 1));

    for commands in ["add .", "gc"] {
        git(&root, commands);
        assert_eq!(fresh_texts(&largest).len(), 1);
        assert!(fresh_texts(&larger).is_empty());
    }
}

#[test]
fn an_index_with_an_extension_that_must_be_understood_is_refused() {
    let (_scratch, root) = repository("init", 1);
    let file = root.join(".git/index");
    let whole = fs::read(&file).unwrap();
    let (start, checksum) = whole.split_at(whole.len() - 20);

    for (extension, count) in [(b"NEWS\0\0\0\0", 1), (b"news\0\0\0\0", 0)] {
        replace(&file, &[start, extension, checksum].concat());
        assert_eq!(fresh_texts(&root.join(name(0))).len(), count);
    }
}

#[test]
fn a_delta_cannot_test_a_guess_about_one_byte_of_a_hidden_value() {
    let secret = made_up("hidden");
    let (scratch, path, id) = without_blob(&secret[..1]);
    let length = secret.len() as u8;
    let mut base = vec![0xb0 | (length & 0xf), length >> 4];
    base.extend(deflated(secret.as_bytes(), Compression::none()));
    let delta = deflated(&[length, 1, 0x90, 1], Compression::fast());
    let entries = [&base[..], &[0x64, base.len() as u8], &delta].concat();
    forge_pack(&scratch, &entries, &id, base.len());

    assert_eq!(fresh_texts(&path), [&secret.as_bytes()[..1]]);
    let mut reader = Reader::default();
    assert_eq!(reader.staged(&path, &Hiding(secret)).texts().count(), 0);
}
