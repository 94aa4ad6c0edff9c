use std::fmt;

use secrecy::{ExposeSecret, SecretSlice};

/// A value that must not be shown: it has no `Display`, a blank `Debug`, and is wiped when dropped.
///
/// It holds bytes, because environment variables and legacy files need not be UTF-8.
#[derive(Clone)]
pub struct Secret(SecretSlice<u8>);

impl Secret {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into().into())
    }

    pub fn expose(&self) -> &[u8] {
        self.0.expose_secret()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

#[test]
fn debug_shows_nothing() {
    assert_eq!(
        format!("{:?}", Some(Secret::new("fakeZq81"))),
        "Some(Secret)"
    );
}
