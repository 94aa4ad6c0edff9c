//! Reads and writes hushgate's own JSON files, each of which has a version.

use std::io;
use std::path::Path;

use hushgate_platform::log::debug;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Content, read};
use crate::Error;

/// Why a file of a later version is refused.
pub(crate) const NEWER_VERSION: &str = "written by a newer hushgate; upgrade this one";

const DAMAGED: &str = "damaged; restore it from a backup, or delete it to start afresh";

/// A record with its version in front of its fields.
#[derive(Serialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    record: T,
}

/// Reads one of hushgate's own JSON files, if it exists.
///
/// One that is damaged or newer than `version` is an error, so that it is never replaced.
pub fn read_record<T: DeserializeOwned>(path: &Path, version: u32) -> Result<Option<T>, Error> {
    let Content::Bytes(bytes) = read(path)? else {
        return Ok(None);
    };
    let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(|error| {
        debug!("a record is not JSON", path = path, line = error.line());
        Error::unusable(path, DAMAGED)
    })?;

    let Some(found_version) = json["version"].as_u64() else {
        debug!("a record has no version", path = path);
        return Err(Error::unusable(path, DAMAGED));
    };
    if found_version > u64::from(version) {
        return Err(Error::unusable(path, NEWER_VERSION));
    }

    serde_json::from_value(json).map_err(|_| {
        debug!("a record has a missing or wrong field", path = path);
        Error::unusable(path, DAMAGED)
    })
}

/// Returns the bytes of the file that holds `record`. `path` only serves to name it in an error.
pub fn record_bytes(path: &Path, version: u32, record: &impl Serialize) -> Result<Vec<u8>, Error> {
    let mut json = serde_json::to_vec_pretty(&Versioned { version, record })
        .map_err(io::Error::from)
        .map_err(Error::io(path))?;
    json.push(b'\n');
    Ok(json)
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::testing::Scratch;

    #[derive(Debug, PartialEq, Deserialize, Serialize)]
    struct Count {
        count: u32,
    }

    #[test]
    fn a_record_is_read_back_and_a_missing_one_is_none() {
        let scratch = Scratch::new();
        let path = scratch.path("count.json");
        assert_eq!(read_record::<Count>(&path, 1).unwrap(), None);

        let bytes = record_bytes(&path, 1, &Count { count: 7 }).unwrap();
        assert_eq!(bytes, b"{\n  \"version\": 1,\n  \"count\": 7\n}\n");
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(read_record(&path, 1).unwrap(), Some(Count { count: 7 }));
    }

    #[test]
    fn a_damaged_or_newer_record_is_an_error() {
        let scratch = Scratch::new();
        for (text, reason) in [
            ("{", DAMAGED),
            (r#"{"count": 7}"#, DAMAGED),
            (r#"{"version": 1}"#, DAMAGED),
            (r#"{"version": 2, "count": 7}"#, NEWER_VERSION),
        ] {
            let error = read_record::<Count>(&scratch.write("count.json", text), 1).unwrap_err();
            assert!(error.to_string().ends_with(reason), "{text}");
        }
    }
}
