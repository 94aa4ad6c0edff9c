//! The type that holds a value.

use std::fmt;

use secrecy::{ExposeSecret, SecretSlice};

/// A value that must not be shown: it has no `Display`, a blank `Debug`, and is wiped when dropped.
///
/// It holds bytes, because environment variables and legacy files need not be UTF-8.
#[derive(Clone)]
pub struct Secret(SecretSlice<u8>);

impl Secret {
    /// Takes `bytes` into its care.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into().into())
    }

    /// Returns the value itself.
    pub fn expose(&self) -> &[u8] {
        self.0.expose_secret()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_shows_nothing() {
        let secret = Some(Secret::new("fakeZq81"));
        assert_eq!(format!("{secret:?}"), "Some(Secret)");
    }
}
