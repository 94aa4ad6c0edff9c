//! A file of hushgate's own, and the lines at the end of the user's git config that include it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use hushgate_core::quote;
use hushgate_platform::disk;

use crate::{Contents, Error, Problem, forge};

const HEADER: &str = "[include] # hushgate: keep this last";
/// Written before the header if the user's last line had no end.
const ENDED: &str = " (it ends the line above)";

pub struct Wiring {
    pub own_file: PathBuf,
    /// The global configs, in the order in which git reads them.
    pub user_files: Vec<PathBuf>,
    pub home: PathBuf,
}

pub fn config_quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
    )
}

impl Wiring {
    pub fn is_wired(&self) -> bool {
        self.own_file.exists()
    }

    /// Makes git ask `program` for the hosts of the tokens in `contents`. Returns the config that includes it, if any.
    pub fn update(&self, contents: &Contents, program: &Path) -> Result<Option<&Path>, Error> {
        let mut scopes: BTreeMap<String, BTreeSet<PathBuf>> = BTreeMap::new();
        for (slot, entry) in contents.of(&None) {
            if let Some(login) = forge::login(slot, entry) {
                scopes
                    .entry(login.host)
                    .or_default()
                    .insert(slot.scope.folder(&self.home));
            }
        }
        let target = self
            .user_files
            .iter()
            .rfind(|path| path.exists())
            .or(self.user_files.last());
        let Some(target) = target.filter(|_| !scopes.is_empty()) else {
            return self.remove().map(|()| None);
        };
        let helper = config_quoted(&format!(
            "!{} git-credential",
            quote::word(&program.to_string_lossy())
        ));
        let mut own = "# hushgate writes this file. It holds no secret.\n".to_owned();
        for (host, folders) in scopes {
            own += &format!("[credential \"https://{host}\"]\n\thelper =\n\thelper = {helper}\n");
            // So that the helper knows a scope even while the store is locked.
            own += &format!("[hushgate \"{host}\"]\n");
            own.extend(
                folders.iter().map(|folder| {
                    format!("\tscope = {}\n", config_quoted(&folder.to_string_lossy()))
                }),
            );
        }
        disk::write_private(&self.own_file, own.as_bytes())
            .map_err(|error| Problem::Io(error).at(&self.own_file))?;
        self.user_files
            .iter()
            .try_for_each(|path| self.edit(path, path == target))?;
        Ok(Some(target))
    }

    pub fn remove(&self) -> Result<(), Error> {
        if !self.is_wired() {
            return Ok(());
        }
        self.user_files
            .iter()
            .try_for_each(|path| self.edit(path, false))?;
        std::fs::remove_file(&self.own_file).map_err(|error| Problem::Io(error).at(&self.own_file))
    }

    fn edit(&self, path: &Path, includes: bool) -> Result<(), Error> {
        let edit = || -> io::Result<()> {
            if path.exists() && !path.is_file() {
                return if includes {
                    Err(io::Error::other("not a regular file"))
                } else {
                    Ok(())
                };
            }
            let old = std::fs::read(path).or_else(|e| {
                if e.kind() == ErrorKind::NotFound {
                    Ok(Vec::new())
                } else {
                    Err(e)
                }
            })?;
            let setting = format!(
                "\tpath = {}",
                config_quoted(&self.own_file.to_string_lossy())
            );
            let mut new = without(&old, &setting);
            if includes {
                let (end, note) = if new.last().is_some_and(|&last| last != b'\n') {
                    ("\n", ENDED)
                } else {
                    ("", "")
                };
                new.extend(format!("{end}{HEADER}{note}\n{setting}\n").bytes());
            }
            match new {
                _ if new == old => Ok(()),
                _ if new.is_empty() && !path.is_symlink() => std::fs::remove_file(path),
                _ => disk::write_atomic(path, &new, 0o644),
            }
        };
        edit().map_err(|error| Problem::Io(error).at(path))
    }
}

fn without(config: &[u8], setting: &str) -> Vec<u8> {
    let lines = config.split_inclusive(|&byte| byte == b'\n');
    let mut lines: Vec<&[u8]> = lines
        .filter(|line| line.trim_ascii() != setting.trim().as_bytes())
        .collect();
    let Some(at) = lines
        .iter()
        .position(|line| line.starts_with(HEADER.as_bytes()))
    else {
        return lines.concat();
    };
    // `git config --add include.path` puts the user's own paths under this header.
    let next = lines[at + 1..].iter().find_map(|line| {
        line.trim_ascii()
            .first()
            .filter(|first| !b"#;".contains(first))
    });
    if next.is_some_and(|&first| first != b'[') {
        lines[at] = b"[include]\n";
        return lines.concat();
    }
    let ended_a_line =
        lines.remove(at).trim_ascii().ends_with(ENDED.as_bytes()) && at == lines.len();
    let mut rest = lines.concat();
    rest.truncate(rest.len().saturating_sub(ended_a_line.into()));
    rest
}
