//! Masks a tree of JSON values in place.
//!
//! Security property: every string, field name and number is put to [`FieldName`], at any depth.

use hushgate_redact::{Labels, Masker};
use serde_json::{Map, Value};

use super::FieldName;

/// A JSON value that has been through a [`Masker`].
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MaskedValue(Value);

impl MaskedValue {
    /// Masks the result of one of hushgate's own tools.
    ///
    /// The names of its outermost fields are left alone. They are the tool's contract, and a short
    /// secret could be part of one. So they must be fixed names, and never come from outside.
    pub fn of_result(masker: &Masker, mut result: Value) -> Self {
        let mut labels = Labels::new();
        if let Value::Object(fields) = &mut result {
            for value in fields.values_mut() {
                mask(masker, value, &mut labels);
            }
        } else {
            mask(masker, &mut result, &mut labels);
        }
        Self(result)
    }

    /// Gives up the proof, in order to send the value.
    pub fn into_value(self) -> Value {
        self.0
    }
}

/// Masks the secrets in `value`, and adds the labels of their markers to `labels`.
///
/// Returns whether anything changed.
pub fn mask(masker: &Masker, value: &mut Value, labels: &mut Labels) -> bool {
    mask_in_field(masker, &FieldName::none(), value, labels)
}

fn mask_in_field(
    masker: &Masker,
    field: &FieldName,
    value: &mut Value,
    labels: &mut Labels,
) -> bool {
    let masked = match value {
        Value::String(text) => field.mask_string(masker, text, labels),
        Value::Number(number) => field.mask_number(masker, number.as_str(), labels),
        Value::Array(elements) => return mask_array(masker, field, elements, labels),
        Value::Object(fields) => return mask_object(masker, fields, labels),
        Value::Bool(_) | Value::Null => None,
    };

    let Some(masked) = masked else {
        return false;
    };
    *value = Value::String(masked);
    true
}

fn mask_array(
    masker: &Masker,
    field: &FieldName,
    elements: &mut [Value],
    labels: &mut Labels,
) -> bool {
    let mut is_changed = false;
    for element in elements {
        is_changed |= mask_in_field(masker, field, element, labels);
    }
    is_changed
}

fn mask_object(masker: &Masker, fields: &mut Map<String, Value>, labels: &mut Labels) -> bool {
    let mut is_changed = false;
    for (name, mut value) in std::mem::take(fields) {
        let masked_name = masker.changed(&name, labels);
        is_changed |= masked_name.is_some();
        is_changed |= mask_in_field(masker, &FieldName::new(&name), &mut value, labels);
        fields.insert(masked_name.unwrap_or(name), value);
    }
    is_changed
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, VALUE, masker};

    #[test]
    fn every_element_and_every_name_is_masked() {
        let mut value = json!([VALUE, "plain", {VALUE: [VALUE]}, VALUE]);
        let mut labels = Labels::new();

        assert!(mask(&masker(), &mut value, &mut labels));
        assert_eq!(value, json!([MARKER, "plain", {MARKER: [MARKER]}, MARKER]));
        assert_eq!(labels, Labels::from(["API_KEY".to_owned()]));
        assert!(!mask(&masker(), &mut value, &mut labels));
    }

    #[test]
    fn a_result_keeps_only_its_outermost_names() {
        let object = MaskedValue::of_result(&masker(), json!({VALUE: {VALUE: VALUE}}));
        let array = MaskedValue::of_result(&masker(), json!([VALUE]));

        assert_eq!(object.into_value(), json!({VALUE: {MARKER: MARKER}}));
        assert_eq!(array.into_value(), json!([MARKER]));
    }
}
