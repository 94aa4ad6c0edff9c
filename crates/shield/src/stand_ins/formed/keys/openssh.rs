//! Reads and writes the fields of OpenSSH's format for private keys.

/// How a file with one key that is not encrypted starts: no cipher, no derivation, no options.
pub(super) const START: &[u8] = b"openssh-key-v1\0\0\0\0\x04none\0\0\0\x04none\0\0\0\0\0\0\0\x01";

pub(super) const RSA: &[u8] = b"ssh-rsa";
pub(super) const ED25519: &[u8] = b"ssh-ed25519";
/// What precedes the curve's name in that of an ECDSA key.
pub(super) const ECDSA: &[u8] = b"ecdsa-sha2-";

/// Two equal numbers, by which a reader tells that it has the right passphrase.
const CHECK: &[u8] = b"hushhush";
const COMMENT: &[u8] = b"hushgate stand-in";
const BLOCK: usize = 8;

/// Takes the first field off `bytes`.
pub(super) fn take<'b>(bytes: &mut &'b [u8]) -> Option<&'b [u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let length = usize::try_from(u32::from_be_bytes(*length)).ok()?;
    let (field, rest) = rest.split_at_checked(length)?;
    *bytes = rest;
    Some(field)
}

/// Returns the file of a key with these `public` and `private` fields.
pub(super) fn file(public: &[&[u8]], private: &[&[u8]]) -> Vec<u8> {
    let mut section = [CHECK, &joined(private), &joined(&[COMMENT])].concat();
    let padding = section.len().next_multiple_of(BLOCK) - section.len();
    section.extend((1..=u8::MAX).take(padding));
    [START, &joined(&[&joined(public), &section])].concat()
}

fn joined(fields: &[&[u8]]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for field in fields {
        bytes.extend((field.len() as u32).to_be_bytes());
        bytes.extend(*field);
    }
    bytes
}
