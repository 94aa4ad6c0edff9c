//! Adds values to a search so that an agent cannot work one out from a stretch that it knows.
//!
//! A masker hides any dozen characters of a value, and as many more as agree with it. An agent that
//! knows such a stretch could add one character at a time, and see whether that gets hidden too.
//!
//! Security property: a private key, which has fixed bytes and its public key in it, is found only
//! whole or by whole lines. No fragment of a bot's token takes in the bot's number.

use hushgate_formats::holds;
use hushgate_redact::{Builder, Role};

use super::copies::pieces;
use super::formed;

/// Has `builder` search for `value` under this `label`.
pub(super) fn add_secret(builder: &mut Builder, label: &str, value: &[u8]) {
    if let Some(secret) = formed::secret_of_bot(value) {
        builder.secret(label, value, Role::Container);
        builder.secret(label, secret, Role::Part);
    } else if holds(value, b"PRIVATE KEY-----") || formed::is_encoded_key(value) {
        builder.secret(label, value, Role::Container);
        for piece in pieces(value) {
            if piece.len() < value.len() && !piece.starts_with(b"-----") {
                builder.secret(label, piece, Role::Container);
            }
        }
    } else {
        builder.secret(label, value, Role::Value);
    }
}
