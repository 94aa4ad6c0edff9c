//! Masks input that arrives in pieces.
//!
//! Security property: without a pause, the output does not depend on where the pieces break. A
//! pause shows at most 7 characters of a secret, and less than half of it.
//!
//! The finders keep no state. A stream keeps a buffer, and scans all of it again when input comes:
//!
//! ```text
//! | context: written already | decided: written now | held: may start a secret |
//! 0                        written                 cut                       length
//! ```
//!
//! It then forgets all but the last few hundred bytes before the cut, which are the next context.

use std::sync::Arc;
use std::time::Duration;

use crate::decode::colour::ESCAPE;
use crate::findings::{End, Findings, Span};
use crate::masker::Masker;
use crate::render::ReplacementLength;
use crate::runs;

/// How long the writer must be silent before the caller reports a pause. It is too short for a
/// person to notice.
pub const PAUSE: Duration = Duration::from_millis(40);

/// The most new input that one scan takes. It is small enough that the scan's working copies stay
/// in cache.
pub const PIECE: usize = 64 * 1024;

/// How much written text is kept, so that a key's name or a secret's first characters still count.
const CONTEXT: usize = 768;

/// The most text that is held, which bounds memory. No secret stays undecided for this long; what
/// has matched by then is masked.
const LONGEST_HOLD: usize = 1 << 20;

/// The most held text that is scanned again for every piece of input, however small.
const SHORT_HOLD: usize = PIECE / 8;

/// How much more context is kept so that it does not start inside a name.
const NAME_REACH: usize = CONTEXT / 3;

/// How much more context is kept so that it does not start inside a colour code.
const COLOUR_CODE_REACH: usize = 48;

/// Masks a text that arrives in pieces, and holds back what may be the start of a secret.
pub struct Stream {
    masker: Arc<Masker>,
    /// The context, and then the text that waits.
    buffer: Vec<u8>,
    /// How much of the buffer is context.
    written: usize,
    /// The buffer's length at which it is worth scanning again.
    rescan_at: usize,
    replacement_length: ReplacementLength,
}

impl Stream {
    /// Starts a stream that `masker` masks.
    pub fn new(masker: Arc<Masker>) -> Self {
        Self {
            masker,
            buffer: Vec::new(),
            written: 0,
            rescan_at: 0,
            replacement_length: ReplacementLength::Natural,
        }
    }

    /// Sets whether what replaces a secret is cut or padded to the secret's length, as a message
    /// needs whose length was announced.
    pub fn keeping_length(mut self, keeps_length: bool) -> Self {
        self.replacement_length = if keeps_length {
            ReplacementLength::AsHidden
        } else {
            ReplacementLength::Natural
        };
        self
    }

    /// Goes on with another masker, such as after a source has changed. It also masks what is held.
    pub fn set_masker(&mut self, masker: Arc<Masker>) {
        self.masker = masker;
    }

    /// Takes more input, and appends to `out` all that is decided.
    pub fn push(&mut self, input: &[u8], out: &mut Vec<u8>) {
        for piece in input.chunks(PIECE) {
            self.buffer.extend_from_slice(piece);
            if self.buffer.len() >= self.rescan_at {
                self.advance(End::Open, out);
            }
        }
    }

    /// Appends to `out` what is held, unless it is probably the start of a secret.
    ///
    /// Call it after [`PAUSE`] without input, so that a prompt shows.
    pub fn pause(&mut self, out: &mut Vec<u8>) {
        self.advance(End::Paused, out);
    }

    /// Ends the input, and appends the rest of the masked text to `out`.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.advance(End::Closed, out);
    }

    /// Scans the buffer, writes what is decided, and forgets what is not needed as context.
    fn advance(&mut self, end: End, out: &mut Vec<u8>) {
        if self.written == self.buffer.len() {
            return;
        }

        let findings = self.masker.scan(&self.buffer, end);
        let cut = self.cut(&findings);
        if cut > self.written {
            let decided = self.written..cut;
            self.masker.render(
                &self.buffer,
                decided,
                &findings.spans,
                self.replacement_length,
                out,
            );
        }

        let forgotten = context_start(&self.buffer, cut, &findings.spans);
        self.buffer.drain(..forgotten);
        self.written = cut - forgotten;

        // Scanning a long hold again for every small piece would take quadratic time, so it must
        // first grow by a quarter.
        let held = self.buffer.len() - self.written;
        let growth = if held > SHORT_HOLD { held / 4 } else { 0 };
        self.rescan_at = self.buffer.len() + growth;
    }

    /// Returns how far the buffer can be written. A span that is partly held is held as a whole.
    fn cut(&self, findings: &Findings) -> usize {
        let length = self.buffer.len();
        let mut held_from = findings.held_from.unwrap_or(length);
        for whole in findings.wholes.iter().rev() {
            if whole.start < held_from && held_from < whole.end {
                held_from = whole.start;
            }
        }
        let decided = match span_across(&findings.spans, held_from) {
            Some(span) => span.range.start,
            None => held_from,
        };
        let cut = decided.max(self.written);
        if length - cut <= LONGEST_HOLD {
            return cut;
        }

        let forced = length - PIECE;
        match span_across(&findings.spans, forced) {
            Some(span) => span.range.end,
            None => forced,
        }
    }
}

/// Returns the span that a cut at `at` would split.
fn span_across<'s, 'm>(spans: &'s [Span<'m>], at: usize) -> Option<&'s Span<'m>> {
    spans
        .iter()
        .rfind(|span| span.range.start < at && at < span.range.end)
}

/// Returns where the context starts that the next scan needs, once `buffer` is written up to `cut`.
fn context_start(buffer: &[u8], cut: usize, spans: &[Span]) -> usize {
    // A span that ends near the cut may go on, as a private key does, and is recognised only from
    // its start.
    let recent = spans
        .iter()
        .rfind(|span| span.range.start < cut && cut < span.range.end + CONTEXT);
    let needed_from = match recent {
        Some(span) if cut - span.range.start <= PIECE => span.range.start,
        _ => cut,
    };
    forgettable(&buffer[..needed_from.saturating_sub(CONTEXT)])
}

/// Returns how much of `old` to forget, so that what stays starts in no name and no colour code.
///
/// Half of a name can promise a secret where the whole does not, as in `public_api_key`.
fn forgettable(old: &[u8]) -> usize {
    let name_start = old.len() - runs::trailing(old, NAME_REACH, is_name_or_path_byte);
    let mut before_name = old[..name_start].iter().rev().take(COLOUR_CODE_REACH);
    match before_name.position(|&byte| byte == ESCAPE) {
        Some(back) => name_start - back - 1,
        None => name_start,
    }
}

fn is_name_or_path_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-/:".contains(&byte)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, masker_of};

    fn stream_of(value: &str) -> Stream {
        Stream::new(Arc::new(masker_of(value)))
    }

    /// Returns what `stream` writes for `input` and a pause after it.
    fn shown_at_pause(stream: &mut Stream, input: &str) -> String {
        let mut out = Vec::new();
        stream.push(input.as_bytes(), &mut out);
        stream.pause(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_value_is_masked_wherever_the_input_breaks() {
        let text = format!("a {VALUE} b");
        for at in 0..text.len() {
            let mut stream = stream_of(VALUE);
            let mut out = Vec::new();
            stream.push(&text.as_bytes()[..at], &mut out);
            stream.push(&text.as_bytes()[at..], &mut out);
            stream.finish(&mut out);
            assert_eq!(out, b"a [REDACTED:K] b", "{at}");
        }
    }

    #[test]
    fn a_pause_shows_a_prompt_but_not_eight_characters_or_half_of_a_value() {
        assert_eq!(shown_at_pause(&mut stream_of(VALUE), "Go on? "), "Go on? ");
        assert_eq!(
            shown_at_pause(&mut stream_of(VALUE), &format!("> {}", &VALUE[..8])),
            "> "
        );
        assert_eq!(shown_at_pause(&mut stream_of("x7Qz9w"), "> x7Q"), "> ");
    }

    #[test]
    fn the_rest_of_a_value_is_masked_after_a_pause_showed_its_start() {
        let mut stream = stream_of(VALUE);
        assert_eq!(shown_at_pause(&mut stream, &VALUE[..7]), VALUE[..7]);
        assert_eq!(shown_at_pause(&mut stream, &VALUE[7..]), "[REDACTED:K]");
    }

    #[test]
    fn a_new_masker_masks_what_is_held() {
        let mut stream = stream_of("x7Qz9w").keeping_length(true);
        let mut out = Vec::new();
        stream.push(VALUE.as_bytes(), &mut out);
        stream.set_masker(Arc::new(masker_of(VALUE)));
        stream.finish(&mut out);
        assert_eq!(out, b"[REDACTED:K]************");
    }

    #[test]
    fn the_buffer_stays_bounded_when_a_hold_never_ends() {
        let mut stream = stream_of(VALUE);
        let mut out = Vec::new();
        stream.push(b"x", &mut out);
        stream.push(&vec![b' '; 2 * LONGEST_HOLD], &mut out);
        assert!(stream.buffer.len() < LONGEST_HOLD * 3 / 2);

        stream.finish(&mut out);
        assert_eq!(out.len(), 2 * LONGEST_HOLD + 1);
    }

    #[test]
    fn the_context_starts_in_no_name_and_no_colour_code() {
        assert_eq!(forgettable(b"some words "), 11);
        assert_eq!(forgettable(b"some public_"), 5);
        assert_eq!(forgettable(b"some \x1b[1;"), 5);
    }
}
