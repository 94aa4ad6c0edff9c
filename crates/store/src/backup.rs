//! A copy of some secrets that a passphrase opens on any machine. It has the store's own format.

use hushgate_core::Secret;

use crate::envelope::{Envelope, Header, Key, START};
use crate::{Contents, Keeper, Problem};

pub fn is_backup(file: &[u8]) -> bool {
    file.starts_with(START)
}

pub fn seal(contents: &Contents, passphrase: &Secret) -> Result<Vec<u8>, Problem> {
    let header = Header::new(Keeper::Passphrase)?;
    header.seal(&Key::of_passphrase(passphrase, &header)?, contents)
}

pub fn open(file: &[u8], passphrase: &Secret) -> Result<Contents, Problem> {
    let envelope = Envelope::parse(file)?;
    envelope.open(&Key::of_passphrase(passphrase, &envelope.header)?)
}
