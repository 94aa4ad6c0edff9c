//! Masks input that arrives in pieces.
//!
//! Security property: without a pause, the output does not depend on where the pieces break. A pause shows at most 7
//! characters of a secret, and less than half of it.

use std::sync::Arc;
use std::time::Duration;

use crate::findings::End;
use crate::masker::Masker;

/// How long the writer must be silent before the caller reports a pause: too short for a person to notice.
pub const PAUSE: Duration = Duration::from_millis(40);

/// Text already written is kept this far back, so that a key's name or a secret's first characters still count.
const CONTEXT: usize = 768;

/// Bounds memory. No secret stays undecided for this long; what has matched by then is masked.
const LONGEST_HOLD: usize = 1 << 20;

/// Small enough that a scan's working copies stay in cache.
pub const PIECE: usize = 64 * 1024;

pub struct Stream {
    masker: Arc<Masker>,
    /// Context, then the text that waits.
    buffer: Vec<u8>,
    written: usize,
    /// The buffer's length at which it is worth scanning again.
    rescan_at: usize,
    keeps_length: bool,
}

impl Stream {
    pub fn new(masker: Arc<Masker>) -> Self {
        Self {
            masker,
            buffer: Vec::new(),
            written: 0,
            rescan_at: 0,
            keeps_length: false,
        }
    }

    /// Cuts or pads what replaces a secret, for a message whose length was announced.
    pub fn keeping_length(self, keeps_length: bool) -> Self {
        Self {
            keeps_length,
            ..self
        }
    }

    /// Goes on with other secrets, such as after a source has changed.
    pub fn set_masker(&mut self, masker: Arc<Masker>) {
        self.masker = masker;
    }

    /// Appends to `out` all that is decided.
    pub fn push(&mut self, input: &[u8], out: &mut Vec<u8>) {
        for piece in input.chunks(PIECE) {
            self.buffer.extend_from_slice(piece);
            if self.buffer.len() >= self.rescan_at {
                self.advance(End::Open, out);
            }
        }
    }

    /// Call after [`PAUSE`] without input, so that a prompt shows.
    pub fn pause(&mut self, out: &mut Vec<u8>) {
        self.advance(End::Paused, out);
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.advance(End::Closed, out);
    }

    fn advance(&mut self, end: End, out: &mut Vec<u8>) {
        if self.written == self.buffer.len() {
            return;
        }
        let length = self.buffer.len();
        let findings = self.masker.scan(&self.buffer, end);
        let hold = findings.hold.unwrap_or(length);
        let straddling = |at: usize| {
            findings
                .spans
                .iter()
                .rfind(|span| span.range.start < at && at < span.range.end)
        };
        let mut cut = straddling(hold)
            .map_or(hold, |span| span.range.start)
            .max(self.written);
        if length - cut > LONGEST_HOLD {
            cut = straddling(length - PIECE).map_or(length - PIECE, |span| span.range.end);
        }
        if cut > self.written {
            self.masker.render(
                &self.buffer,
                self.written..cut,
                &findings.spans,
                self.keeps_length,
                out,
            );
        }

        // A span that ends near the cut may go on, as a private key does, and is recognised only from its start.
        let recent = findings
            .spans
            .iter()
            .rfind(|span| span.range.start < cut && cut < span.range.end + CONTEXT);
        let anchor = recent
            .map(|span| span.range.start)
            .filter(|start| cut - start <= PIECE)
            .unwrap_or(cut);
        let forgotten = clean_cut(&self.buffer[..anchor.saturating_sub(CONTEXT)]);
        self.buffer.drain(..forgotten);
        self.written = cut - forgotten;
        // Scanning a long hold again for every small piece would take quadratic time.
        let held = length - cut;
        self.rescan_at = self.buffer.len() + if held > PIECE / 8 { held / 4 } else { 0 };
    }
}

/// How much of `old` to forget, so that what stays does not start inside a name or a colour code. Half of a name can
/// promise a secret where the whole does not, as in `public_api_key`.
fn clean_cut(old: &[u8]) -> usize {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-/:".contains(byte);
    let cut = old.len()
        - old
            .iter()
            .rev()
            .take(CONTEXT / 3)
            .take_while(in_name)
            .count();
    old[..cut]
        .iter()
        .rev()
        .take(48)
        .position(|&byte| byte == 0x1b)
        .map_or(cut, |back| cut - back - 1)
}
