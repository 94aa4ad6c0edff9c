//! Reads the fields that an event needs from its payload.
//!
//! Security property: a field that is needed and absent, or of another type, is a [`Failure`]. It
//! never becomes an empty text, which would pass. Fields that are not needed are not looked at.

use std::borrow::Cow;

use hushgate_platform::failure::Failure;

use super::{Json, Type};

/// Returns the string in the field `name`.
pub fn string<'p>(holder: Json<'p>, name: &str) -> Result<Cow<'p, str>, Failure> {
    let value = holder.get(name);
    value.as_str().ok_or_else(|| misshapen(name, "a string"))
}

/// Returns the string in the field `name`, or an empty one if the field is absent or null.
pub fn optional_string<'p>(holder: Json<'p>, name: &str) -> Result<Cow<'p, str>, Failure> {
    let value = holder.get(name);
    if value.is_null() {
        return Ok(Cow::Borrowed(""));
    }
    value.as_str().ok_or_else(|| misshapen(name, "a string"))
}

/// Returns the flag in the field `name`, or false if the field is absent or null.
pub fn optional_flag(holder: Json, name: &str) -> Result<bool, Failure> {
    let value = holder.get(name);
    match value.kind() {
        Type::Boolean | Type::Null => Ok(value.is_true()),
        _ => Err(misshapen(name, "true or false")),
    }
}

/// Returns the object in the field `name`.
pub fn object<'p>(holder: Json<'p>, name: &str) -> Result<Json<'p>, Failure> {
    let value = holder.get(name);
    if value.kind() != Type::Object {
        return Err(misshapen(name, "an object"));
    }
    Ok(value)
}

/// Returns the tool's result in the field `name`, which may have any shape that can hold text.
pub fn result<'p>(holder: Json<'p>, name: &str) -> Result<Json<'p>, Failure> {
    let value = holder.get(name);
    if !value.can_hold_text() {
        return Err(misshapen(name, "a string, an array or an object"));
    }
    Ok(value)
}

/// Returns the array of strings in the field `name`.
pub fn strings<'p>(holder: Json<'p>, name: &str) -> Result<Json<'p>, Failure> {
    let value = holder.get(name);
    if value.kind() != Type::Array || value.elements().any(|text| text.kind() != Type::String) {
        return Err(misshapen(name, "an array of strings"));
    }
    Ok(value)
}

/// Returns the failure for a client that did not send the field `name` as `wanted`.
fn misshapen(name: &str, wanted: &str) -> Failure {
    Failure::new(format_args!(
        "the client's payload has no `{name}` that is {wanted}; check the call, or upgrade the \
         client and hushgate"
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{VALUE, document};

    #[test]
    fn only_an_optional_field_may_be_absent_or_null() {
        let payload = document(json!({"null": null}));

        for name in ["null", "absent"] {
            assert_eq!(optional_string(payload.root(), name).unwrap(), "");
            assert!(!optional_flag(payload.root(), name).unwrap());
            assert!(string(payload.root(), name).is_err());
            assert!(object(payload.root(), name).is_err());
            assert!(result(payload.root(), name).is_err());
            assert!(strings(payload.root(), name).is_err());
        }
    }

    #[test]
    fn a_field_of_another_type_is_a_failure_that_does_not_quote_it() {
        let payload = document(json!({"mixed": [VALUE, 1], "number": 1}));

        let failure = optional_string(payload.root(), "mixed").unwrap_err();

        assert!(failure.to_string().contains("no `mixed` that is a string"));
        assert!(!failure.to_string().contains(VALUE));
        assert!(strings(payload.root(), "mixed").is_err());
        assert!(result(payload.root(), "mixed").is_ok());
        assert!(result(payload.root(), "number").is_err());
    }
}
