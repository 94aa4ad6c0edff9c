//! Makes and opens a copy of some secrets that a passphrase opens on any machine.
//!
//! A backup has the store's own format.

use hushgate_core::Secret;

use crate::envelope::{Envelope, FILE_START, Header};
use crate::key::StoreKey;
use crate::{Contents, Keeper, Problem};

/// Returns whether `file` starts as a backup does. It may still be damaged or newer.
pub fn is_backup(file: &[u8]) -> bool {
    file.starts_with(FILE_START)
}

/// Returns a backup of `contents`, encrypted under `passphrase`.
pub fn seal(contents: &Contents, passphrase: &Secret) -> Result<Vec<u8>, Problem> {
    let header = Header::new(Keeper::Passphrase)?;
    let key = StoreKey::of_passphrase(passphrase, &header.id)?;
    header.seal(&key, contents)
}

/// Returns the contents of the backup `file`, if `passphrase` is the one that sealed it.
pub fn open(file: &[u8], passphrase: &Secret) -> Result<Contents, Problem> {
    let envelope = Envelope::parse(file)?;
    let key = StoreKey::of_passphrase(passphrase, &envelope.header.id)?;
    envelope.open(&key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{contents, slot};

    #[test]
    fn only_its_passphrase_opens_a_backup() {
        let file = seal(&contents("K=v"), &Secret::new("right")).unwrap();

        assert!(is_backup(&file) && !is_backup(b"K=v"));
        let opened = open(&file, &Secret::new("right")).unwrap();
        assert_eq!(opened.value(&slot("", "K")), Some("v"));
        assert!(matches!(
            open(&file, &Secret::new("wrong")),
            Err(Problem::WrongKey)
        ));
    }
}
