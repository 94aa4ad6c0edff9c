//! Removes the temporary files that a killed process left beside a source. They may hold values.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use hushgate_platform::log::debug;
use rustix::fs::{AtFlags, OFlags};

use super::{Location, MissingFolders};
use crate::files;

/// How many random letters and digits follow `.hushgate` in a temporary name.
const RANDOM_LENGTH: usize = 6;

/// Tells whether `name` is one that hushgate gives, or 0.1.0 gave, to a file on its way to another
/// name.
pub fn is_temporary_name(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes();
    if let Some(process) = name.strip_prefix(b".env.hushgate-") {
        return !process.is_empty() && process.iter().all(u8::is_ascii_digit);
    }

    let Some(random) = name.strip_prefix(b".hushgate") else {
        return false;
    };
    if random.len() != RANDOM_LENGTH {
        return false;
    }
    // `.hushgateignore` is somebody's own.
    let is_word = random[1..].iter().all(u8::is_ascii_lowercase);
    !is_word && random.iter().all(u8::is_ascii_alphanumeric)
}

/// Removes the temporary files that killed processes left in `folder`, and returns them.
pub fn clear_litter(folder: &Path) -> Vec<PathBuf> {
    let mut removed = Vec::new();
    for entry in files::entries(folder) {
        if !is_temporary_name(&entry.file_name()) {
            continue;
        }
        let path = entry.path();
        match remove_unless_locked(&path) {
            Ok(()) => removed.push(path),
            Err(error) => debug!("left a temporary file", path = path, cause = error),
        }
    }
    removed
}

/// Removes the file at `path`. It fails if its writer is alive, and so still has it locked.
fn remove_unless_locked(path: &Path) -> io::Result<()> {
    let location = Location::of(path, MissingFolders::Fail)?;
    location.open(OFlags::RDONLY)?.try_lock()?;
    rustix::fs::unlinkat(&location.folder, &location.name, AtFlags::empty())?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn only_a_temporary_file_that_nobody_is_writing_is_removed() {
        let scratch = Scratch::new();
        let abandoned = [
            scratch.write(".env.hushgate-42", ""),
            scratch.write(".hushgateA1b2C3", ""),
        ];
        for name in [
            ".hushgateignore",
            ".hushgate",
            ".env.hushgate-",
            ".env.hushgate-old",
        ] {
            scratch.write(name, "");
        }
        let in_use = File::open(scratch.write(".hushgateZ9y8X7", "")).unwrap();
        in_use.lock().unwrap();

        let mut removed = clear_litter(&scratch.context.directory);

        removed.sort();
        assert_eq!(removed, abandoned);
        assert!(!abandoned[0].exists());
    }
}
