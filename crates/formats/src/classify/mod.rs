//! Decides whether a value is a secret or a setting, and which parts of it to hide.
//!
//! [`SecretParts::of`] is the way in. It takes a URL, JSON or a connection string apart
//! (`structured`), and judges any other value whole by its key and its looks (`verdict`). What
//! looks like a secret and is none is told by `public` and `mentions`.
//!
//! Security property: in an env file, a value is a secret unless it is plainly a setting, or is
//! public by design.

mod environment_record;
mod mentions;
mod name_like;
mod parts;
mod plain;
mod public;
mod shown_names;
mod structured;
#[cfg(test)]
mod tests;
mod verdict;
mod weak;

pub use self::environment_record::is_environment_record;
pub use self::mentions::telling_name;
pub use self::name_like::is_name_like;
pub use self::parts::SecretParts;
pub use self::plain::{is_always_setting, is_plain_setting, is_reference, is_round};
pub use self::public::is_public;
pub use self::shown_names::names_in;
pub use self::verdict::{could_be_a_secret, has_private_key, is_short_password};
pub use self::weak::is_weak;

/// How much of a value is hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// It is, or holds, a secret that is masked wherever it turns up.
    Secret,
    /// It is a secret too common to hide everywhere, so it is masked only after its key and as a
    /// URL's password.
    Weak,
    /// It is shown.
    Setting,
}

/// What to assume of a value that shows no sign of being a secret or a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefaultClass {
    /// It is a setting, as in the environment and in other programs' config files.
    Setting,
    /// It is a secret, as in an env file.
    Secret,
    /// It is in a field that only ever holds a credential, so it is a secret however it looks.
    Credential,
    /// The config says `secret = true`, so it is masked everywhere, however common it is.
    Declared,
}
