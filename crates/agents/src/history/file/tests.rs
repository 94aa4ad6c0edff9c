//! Tests that a scrubbed file loses its secrets, and keeps all that its client relies on.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::history::testing::{at, record, secrets};
use crate::testing::{MARKER, Project, VALUE};

fn set_modified(path: &Path, seconds: u64) {
    File::open(path).unwrap().set_modified(at(seconds)).unwrap();
}

fn syntaxes(name: &str, piece: &str) -> Vec<Syntax> {
    let parts = Format::of(Path::new(name)).parts(piece.as_bytes());
    parts.iter().map(|part| part.syntax).collect()
}

#[test]
fn a_lines_own_time_counts_or_else_the_files() {
    let project = Project::new();
    let lines = format!(
        "{{\"timestamp\":1000000000,\"a\":\"{VALUE}\"}}\n{{\"timestamp\":999999999}}\n{VALUE}\n"
    );
    let path = project.write("a.jsonl", &lines);
    set_modified(&path, 1_500_000_000);
    let secrets = secrets(&project);

    let mut sightings = find(&secrets, &path).unwrap();

    let (key, period) = sightings.pop_first().unwrap();
    assert_eq!(secrets.keys[key].name, "API_KEY");
    assert_eq!(period, (at(1_000_000_000), at(1_500_000_000)));
    assert!(sightings.is_empty());
}

#[test]
fn a_scrubbed_file_keeps_its_other_bytes_its_time_and_its_mode() {
    let project = Project::new();
    let before = format!("{{ \"a\" : \"\\u00e9 {VALUE}\" }}\r\n{{\"torn\":{VALUE}");
    let path = project.write("a.jsonl", &before);
    set_modified(&path, 1_500_000_000);
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();

    secrets(&project).scrub(&record(&path)).unwrap();

    let metadata = path.metadata().unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        before.replace(VALUE, MARKER)
    );
    assert_eq!(metadata.modified().unwrap(), at(1_500_000_000));
    assert_eq!(metadata.mode() & 0o777, 0o640);
}

#[test]
fn a_file_with_offsets_or_a_binary_one_keeps_its_length() {
    let project = Project::new();
    for (start, has_offsets) in [(" ", true), ("\0", false)] {
        let path = project.write("a.log", &format!("{start}{VALUE}."));
        let record = Record {
            has_offsets,
            ..record(&path)
        };

        secrets(&project).scrub(&record).unwrap();

        let after = fs::read_to_string(path).unwrap();
        assert_eq!(after, format!("{start}[REDACTED]******."));
    }
}

#[test]
fn a_compressed_file_stays_compressed() {
    let project = Project::new();
    let path = project.write("a.jsonl.zst", "");
    let line = format!("\"{VALUE}\"\n");
    fs::write(&path, zstd::encode_all(line.as_bytes(), 0).unwrap()).unwrap();

    secrets(&project).scrub(&record(&path)).unwrap();

    let after = zstd::decode_all(File::open(path).unwrap()).unwrap();
    assert_eq!(after, line.replace(VALUE, MARKER).as_bytes());
}

#[test]
fn a_file_that_cannot_be_read_is_left_as_it_is() {
    let project = Project::new();
    let path = project.write("logs/a.zst", VALUE);

    assert!(secrets(&project).scrub(&record(&path)).is_err());

    assert_eq!(fs::read_to_string(&path).unwrap(), VALUE);
    assert_eq!(path.parent().unwrap().read_dir().unwrap().count(), 1);
}

#[test]
fn a_piece_ends_with_a_whole_line() {
    let first = format!("{}{VALUE}\n", " ".repeat(PIECE as usize - 3));
    let mut lengths = Vec::new();

    each_piece(format!("{first}rest").as_bytes(), |piece| {
        lengths.push(piece.len());
        Ok(())
    })
    .unwrap();

    assert_eq!(lengths, [first.len(), "rest".len()]);
}

#[test]
fn a_part_is_json_only_if_its_name_and_its_content_say_so() {
    let lines = syntaxes("a.jsonl.zst", "{}\n{\n");
    assert_eq!(lines, [Syntax::Json, Syntax::Plain]);
    assert_eq!(syntaxes("a.json", "{\n}"), [Syntax::Json]);
    assert_eq!(syntaxes("a.json", "output"), [Syntax::Plain]);
    assert_eq!(syntaxes("a.txt", "{}"), [Syntax::Plain]);

    let large = format!("{{{}", " ".repeat(PIECE as usize));
    assert_eq!(syntaxes("a.json", &large), [Syntax::Json]);
    assert_eq!(syntaxes("a.jsonl", &large), [Syntax::Plain]);
}

#[test]
fn a_write_of_the_same_length_is_noticed() {
    let project = Project::new();
    let path = project.write("a.log", "one");
    set_modified(&path, 1_500_000_000);
    let before = path.metadata().unwrap();
    assert!(is_unchanged(&before, &path.metadata().unwrap()));

    project.write("a.log", "two");

    assert!(!is_unchanged(&before, &path.metadata().unwrap()));
}
