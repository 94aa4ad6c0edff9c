//! The login that a client must give the broker, since any local user can reach its port.

use std::io;

use data_encoding::{BASE64, HEXUPPER};
use hushgate_redact::stand_in;
use hyper::header::{HeaderMap, PROXY_AUTHORIZATION};
use ring::digest::{Digest, SHA256, digest};

/// The number of random bytes in the password.
const PASSWORD_BYTES: usize = 16;

/// A user and a password that hold for one run.
pub(super) struct Login {
    /// The login as a URL has it: `user:password`.
    text: String,
    /// The digest of the `Proxy-Authorization` that has this login.
    header_digest: Digest,
}

impl Login {
    /// Makes a new login.
    pub fn random() -> io::Result<Self> {
        let mut noise = [0; PASSWORD_BYTES];
        getrandom::fill(&mut noise)?;

        // With the mark of a stand-in, hooks neither mask it nor keep it from a command.
        let text = format!("hushgate:{}{}", stand_in::MARK, HEXUPPER.encode(&noise));
        let header = format!("Basic {}", BASE64.encode(text.as_bytes()));
        Ok(Self {
            text,
            header_digest: digest(&SHA256, header.as_bytes()),
        })
    }

    /// Returns the URL, with this login, of a proxy at `port`.
    pub fn proxy_url(&self, port: u16) -> String {
        format!("http://{}@127.0.0.1:{port}", self.text)
    }

    /// Tells whether a request with these `headers` gives this login.
    pub fn is_in(&self, headers: &HeaderMap) -> bool {
        let Some(given) = headers.get(PROXY_AUTHORIZATION) else {
            return false;
        };
        // Digests are compared, so that the time taken tells nothing.
        digest(&SHA256, given.as_bytes()).as_ref() == self.header_digest.as_ref()
    }
}
