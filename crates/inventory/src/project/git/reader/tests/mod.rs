//! Compares the reader with the real git, and gives it forged and damaged repositories.

mod against_git;
mod hostile;

use std::fs;
use std::path::{Path, PathBuf};

use hushgate_platform::programs::git_in;

use super::super::index::WholeFolders;
use super::Reader;
use crate::testing::{Scratch, made_up};

/// Runs git in `folder` with the words of `command`, and returns its output if it succeeds.
fn try_git(folder: &Path, command: &str) -> Option<Vec<u8>> {
    let mut git = git_in(folder).unwrap();
    git.args(["-c", "user.name=A", "-c", "user.email=a@example.test"]);
    let output = git.args(command.split(' ')).output().unwrap();
    output.status.success().then_some(output.stdout)
}

/// Runs each of the `commands`, which semicolons separate, and returns the output of the last.
fn git(folder: &Path, commands: &str) -> String {
    let mut output = Vec::new();
    for command in commands.split("; ") {
        output = try_git(folder, command).unwrap_or_else(|| panic!("git {command} failed"));
    }
    String::from_utf8(output).unwrap()
}

fn texts(reader: &mut Reader, path: &Path) -> Vec<Vec<u8>> {
    let staged = reader.staged(path, &WholeFolders(|_: &Path| true));
    staged.texts().map(<[u8]>::to_vec).collect()
}

fn fresh_texts(path: &Path) -> Vec<Vec<u8>> {
    texts(&mut Reader::default(), path)
}

/// Returns the name of a file of [`repository`]. The lengths differ, and so does the padding.
fn name(number: usize) -> String {
    format!("src/{}/{}{number}", number % 3, "é".repeat(number % 9))
}

/// Returns a text that differs from that of the next `number` in one line.
fn text(number: usize) -> String {
    let lines = (number..number + 60).map(|line| made_up(&line.to_string()) + "\n");
    lines.collect()
}

/// Makes a repository with `count` committed files, which are so alike that a pack has deltas.
fn repository(init: &str, count: usize) -> (Scratch, PathBuf) {
    let scratch = Scratch::new();
    let root = scratch.context.directory.clone();
    for number in 0..count {
        scratch.write(&name(number), &text(number));
    }
    git(&root, &format!("{init} --template=; add .; commit -m One"));
    (scratch, root)
}

/// Returns the one file in the folder of packs that has this `ending`.
fn pack_file(root: &Path, ending: &str) -> PathBuf {
    let entries = fs::read_dir(root.join(".git/objects/pack")).unwrap();
    let mut paths = entries.map(|entry| entry.unwrap().path());
    paths
        .find(|path| path.extension().unwrap() == ending)
        .unwrap()
}
