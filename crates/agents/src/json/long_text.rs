//! Masks one text, in pieces if it is long.
//!
//! A scan's working copies can take many times the size of what it scans.

use std::sync::Arc;

use hushgate_redact::{Labels, Masker, Stream, marker};

/// The length of the longest text that is masked in one piece.
const LONGEST_AT_ONCE: usize = 128 << 10;

/// A masker, either on its own or shared.
///
/// Only a shared one can work in pieces, because a [`Stream`] has to hold on to its masker.
pub trait MaskText {
    /// Returns the new text, if masking changes anything, and adds the labels of its markers.
    fn changed(&self, text: &str, labels: &mut Labels) -> Option<String>;
}

impl MaskText for Masker {
    fn changed(&self, text: &str, labels: &mut Labels) -> Option<String> {
        Masker::changed(self, text, labels)
    }
}

impl MaskText for Arc<Masker> {
    fn changed(&self, text: &str, labels: &mut Labels) -> Option<String> {
        if text.len() <= LONGEST_AT_ONCE {
            return Masker::changed(self, text, labels);
        }

        // A marker is often longer than its value.
        let mut masked = Vec::with_capacity(text.len() + text.len() / 8);
        let mut stream = Stream::new(self.clone());
        stream.push(text.as_bytes(), &mut masked);
        stream.finish(&mut masked);
        if masked == text.as_bytes() {
            return None;
        }

        for (_, label) in marker::find(&masked) {
            if !labels.contains(label) && self.is_label(label) {
                labels.insert(label.to_owned());
            }
        }

        match String::from_utf8(masked) {
            Ok(masked) => Some(masked),
            Err(error) => Some(String::from_utf8_lossy(error.as_bytes()).into_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, masker};

    #[test]
    fn a_long_text_comes_out_as_if_it_were_masked_at_once() {
        let masker = masker();
        let text = format!("é {VALUE}\n").repeat(LONGEST_AT_ONCE / 8);
        let mut labels = Labels::new();

        let in_pieces = MaskText::changed(&masker, &text, &mut labels);

        assert_eq!(
            in_pieces,
            Masker::changed(&masker, &text, &mut Labels::new())
        );
        assert_eq!(labels, Labels::from(["API_KEY".to_owned()]));
    }

    #[test]
    fn a_long_text_without_a_secret_is_unchanged() {
        let text = "é ".repeat(LONGEST_AT_ONCE);

        assert_eq!(
            MaskText::changed(&masker(), &text, &mut Labels::new()),
            None
        );
    }
}
