//! Output that arrives in pieces.

use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::Arc;

use hushgate_redact::Stream;

use crate::world::{MARKER, SECRET, World, made_up};

/// Blocks until `wanted` has come, and returns all that has.
pub fn read_until(source: &mut impl Read, wanted: &str) -> String {
    let mut seen = Vec::new();
    while !seen.ends_with(wanted.as_bytes()) {
        let mut byte = [0];
        source
            .read_exact(&mut byte)
            .unwrap_or_else(|_| panic!("ended after {:?}", String::from_utf8_lossy(&seen)));
        seen.extend(byte);
    }
    String::from_utf8(seen).unwrap()
}

#[test]
fn a_pause_shows_under_eight_characters_and_under_half() {
    let token = format!("ghp_{}", made_up("pause", 36));
    let world = World::new().file(".env", format!("API_TOKEN={SECRET}\nPIN=x7Qz9w\n"));
    let masker = Arc::new(world.masker());
    for (secret, most_shown) in [(SECRET, 7), ("x7Qz9w", 2), (&token, 11)] {
        for at in 1..secret.len() {
            let (mut stream, mut out) = (Stream::new(masker.clone()), Vec::new());
            stream.push(format!("> {}", &secret[..at]).as_bytes(), &mut out);
            stream.pause(&mut out);
            stream.push(format!("{} <", &secret[at..]).as_bytes(), &mut out);
            stream.finish(&mut out);
            let out = String::from_utf8(out).unwrap();
            let (shown, rest) = out
                .split_once("[REDACTED:")
                .unwrap_or_else(|| panic!("{out}"));
            assert!(
                shown.len() - 2 <= most_shown && rest.ends_with("] <") && !rest.contains('['),
                "at {at}: {out}"
            );
        }
    }
}

#[test]
fn a_prompt_shows_at_once_and_half_a_secret_waits() {
    let world = World::with_secret();
    for arguments in [&["redact"][..], &["run", "--", "cat"]] {
        let mut child = world
            .command("timeout")
            .args(["60", "hushgate"])
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        write!(input, "Continue? ").unwrap();
        read_until(&mut output, "Continue? ");
        write!(input, "key {}", &SECRET[..9]).unwrap();
        read_until(&mut output, "key ");
        std::thread::sleep(std::time::Duration::from_secs(2));
        writeln!(input, "{}", &SECRET[9..]).unwrap();
        assert_eq!(read_until(&mut output, "\n"), format!("{MARKER}\n"));
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_large_file_is_masked_from_where_its_reader_left_off() {
    let world = World::with_secret().file(
        "log",
        format!("skipped\n{}", format!("{SECRET} filler\n").repeat(200_000)),
    );
    assert!(
        world.shell("{ read _; hushgate redact; } < log").ok()
            == format!("{MARKER} filler\n").repeat(200_000)
    );
}
