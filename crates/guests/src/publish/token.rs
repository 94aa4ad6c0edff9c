//! Reads the user's drupal.org token from its file.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hushgate_core::Secret;
use hushgate_inventory::Context;
use hushgate_inventory::files::{self, Content};
use hushgate_platform::debug;

use crate::error::{Error, Result, failed};

const FILE_NAME: &str = "drupalorg.token";

/// The bits of a mode that give access to others than the owner.
const GROUP_AND_OTHERS: u32 = 0o077;

/// Returns the token in hushgate's config folder, or else in sandbar's.
pub fn read(context: &Context) -> Result<Secret> {
    let path = choose_file(&context.config_folder().unwrap_or_default());
    debug!("the drupal.org token comes from this file", path = path);

    match read_file(&path) {
        Err(Error::Failed(reason)) => failed(format!("{}: {reason}", context.shorten(&path))),
        outcome => outcome,
    }
}

/// Returns hushgate's own file, unless only sandbar's exists.
fn choose_file(config_folder: &Path) -> PathBuf {
    let own = config_folder.join(FILE_NAME);
    let sandbars = config_folder.with_file_name("sandbar").join(FILE_NAME);
    if !own.exists() && sandbars.exists() {
        sandbars
    } else {
        own
    }
}

/// Reads a private file that holds one word. No error quotes it.
fn read_file(path: &Path) -> Result<Secret> {
    let Ok(Content::Bytes(bytes)) = files::read(path) else {
        return failed(
            "no such file can be read. Put your drupal.org token there, and `chmod 600` it",
        );
    };
    if path.metadata()?.permissions().mode() & GROUP_AND_OTHERS != 0 {
        return failed("others have access to it; `chmod 600` it");
    }

    let text = files::decode(&bytes);
    let token = text.trim();
    if token.is_empty() {
        return failed("it is empty");
    }
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return failed("it must hold the token alone");
    }
    Ok(Secret::new(token))
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};

    use hushgate_platform::disk;

    use super::*;

    #[test]
    fn a_token_is_one_word_in_a_private_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(FILE_NAME);
        assert!(read_file(&path).is_err());

        for text in [" \n", "made-up\nHeader: x", "made up"] {
            disk::write_private(&path, text.as_bytes()).unwrap();
            assert!(!read_file(&path).unwrap_err().to_string().contains("made"));
        }

        disk::write_private(&path, b"made-up\r\n").unwrap();
        assert_eq!(read_file(&path).unwrap().expose(), b"made-up");

        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        assert!(read_file(&path).is_err());
    }

    #[test]
    fn sandbars_file_serves_only_while_there_is_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("hushgate");
        let own = config.join(FILE_NAME);
        let sandbars = folder.path().join("sandbar").join(FILE_NAME);
        assert_eq!(choose_file(&config), own);

        disk::write_private(&sandbars, b"").unwrap();
        assert_eq!(choose_file(&config), sandbars);

        disk::write_private(&own, b"").unwrap();
        assert_eq!(choose_file(&config), own);
    }
}
