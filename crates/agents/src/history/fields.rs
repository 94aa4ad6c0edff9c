//! Reads single fields and times from a history's JSON, without parsing all of it.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use serde_json::Value;

/// The years 2000 to 2099, in seconds since 1970. A number outside them is not taken for a time.
const PLAUSIBLE_SECONDS: Range<u64> = 946_684_800..4_102_444_800;

const MILLISECONDS_PER_SECOND: u64 = 1000;

/// The length of a date and a time in RFC 3339, without a fraction of a second or a zone.
const DATE_AND_TIME_LENGTH: usize = "2000-01-01T00:00:00".len();

/// Returns the value of the first field called `name` in `json`, at any depth.
pub fn first(json: &[u8], name: &str) -> Option<Value> {
    let key = format!("\"{name}\":");
    let start = memchr::memmem::find(json, key.as_bytes())? + key.len();

    let mut values = serde_json::Deserializer::from_slice(&json[start..]).into_iter();
    values.next()?.ok()
}

/// Reads a time that is `written` in RFC 3339, or as seconds or milliseconds since 1970.
///
/// A zone is ignored.
pub fn time(written: &Value) -> Option<SystemTime> {
    let Some(number) = written.as_u64() else {
        let date_and_time = written.as_str()?.get(..DATE_AND_TIME_LENGTH)?;
        return humantime::parse_rfc3339_weak(date_and_time).ok();
    };

    let seconds = [number, number / MILLISECONDS_PER_SECOND]
        .into_iter()
        .find(|seconds| PLAUSIBLE_SECONDS.contains(seconds))?;
    Some(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::history::testing::at;

    #[test]
    fn the_first_field_of_a_name_is_read_even_from_a_torn_line() {
        let line = br#"{"a":{"b":"x"},"b":"y","c":"to"#;

        assert_eq!(first(line, "b"), Some(json!("x")));
        assert_eq!(first(line, "c"), None);
        assert_eq!(first(line, "d"), None);
    }

    #[test]
    fn a_time_is_read_in_each_of_its_forms() {
        for written in [
            json!("2001-09-09T01:46:40.123Z"),
            json!("2001-09-09 01:46:40"),
            json!(1_000_000_000),
            json!(1_000_000_000_123_u64),
        ] {
            assert_eq!(time(&written), Some(at(1_000_000_000)), "{written}");
        }
    }

    #[test]
    fn a_count_or_other_text_is_no_time() {
        for written in [json!(42), json!(-1), json!(u64::MAX), json!("é".repeat(20))] {
            assert_eq!(time(&written), None, "{written}");
        }
    }
}
