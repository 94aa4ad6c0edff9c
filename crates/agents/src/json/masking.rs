//! Masks one text, in pieces if it is long: a scan's working copies can take many times the size of what it scans.

use std::sync::Arc;

use hushgate_redact::{Labels, Masker, Stream, marker};

const LONGEST_AT_ONCE: usize = 128 << 10;

pub trait Masks {
    /// Returns the new text, if masking changes anything, and adds the labels of its markers.
    fn changed(&self, text: &str, labels: &mut Labels) -> Option<String>;
}

impl Masks for Masker {
    fn changed(&self, text: &str, labels: &mut Labels) -> Option<String> {
        Masker::changed(self, text, labels)
    }
}

/// A stream has to share its masker.
impl Masks for Arc<Masker> {
    fn changed(&self, text: &str, labels: &mut Labels) -> Option<String> {
        if text.len() <= LONGEST_AT_ONCE {
            return Masker::changed(self, text, labels);
        }
        let mut stream = Stream::new(self.clone());
        let mut masked = Vec::with_capacity(text.len() + text.len() / 8);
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
        Some(
            String::from_utf8(masked)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
        )
    }
}

#[test]
fn a_long_text_comes_out_as_if_it_were_masked_at_once() {
    let mut builder = hushgate_redact::Builder::default();
    builder.secret("K", b"fakeZq81Lm42", hushgate_redact::Role::Value);
    let masker = Arc::new(builder.build());
    let text = "é fakeZq81Lm42\n".repeat(LONGEST_AT_ONCE / 8);
    let mut labels = Labels::new();
    assert_eq!(
        Masks::changed(&masker, &text, &mut labels),
        Masker::changed(&masker, &text, &mut Labels::new())
    );
    assert_eq!(labels, Labels::from(["K".to_owned()]));
    assert_eq!(
        Masks::changed(&masker, &"é ".repeat(LONGEST_AT_ONCE), &mut labels),
        None
    );
}
