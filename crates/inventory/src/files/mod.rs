//! Reads files in a way that cannot hang, and writes them in a way that cannot half succeed.
//!
//! Every error names its file. To write a file that holds real values, see [`save`].

mod backup;
mod encoding;
mod excerpt;
mod reading;
mod record;
pub mod save;
mod stamp;
mod writing;

use data_encoding::HEXLOWER;
pub use hushgate_formats::LARGEST_SOURCE;
use sha2::{Digest, Sha256};

pub use self::backup::is_backup_of;
pub use self::encoding::{decode, decode_source, decodes_exactly, encode_like, is_text};
pub(crate) use self::excerpt::{objects_named, stretches};
pub use self::reading::{Content, read, read_pipe, read_text};
pub(crate) use self::reading::{entries, is_absence, read_stamped};
pub(crate) use self::record::NEWER_VERSION;
pub use self::record::{read_record, record_bytes};
pub(crate) use self::stamp::Stamp;
pub(crate) use self::writing::PRIVATE;
pub use self::writing::{lock_folder_of, replace, write_atomic};

/// Returns the SHA-256 of `bytes`, in hex.
pub fn digest(bytes: &[u8]) -> String {
    HEXLOWER.encode(&Sha256::digest(bytes))
}
