//! The head and the tail of output that may be endless.

/// Of each.
const SHOWN: usize = 512 * 1024;
/// More is kept than shown, so that the last masking sees a secret at the cut whole.
const KEPT: usize = SHOWN + 64 * 1024;
/// How far the cut moves to fall between lines.
const LONGEST_LINE: usize = 1024;

#[derive(Default)]
pub struct Excerpt {
    head: Vec<u8>,
    tail: Vec<u8>,
    dropped: usize,
}

impl Excerpt {
    pub fn push(&mut self, text: &[u8]) {
        let (head, tail) = text.split_at(text.len().min(KEPT - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        if self.tail.len() > 2 * KEPT {
            self.dropped += self.tail.drain(..self.tail.len() - KEPT).len();
        }
    }

    /// Masks once more, then cuts. Returns whether anything was left out.
    pub fn finish(self, mask: impl FnOnce(&[u8]) -> Vec<u8>) -> (String, bool) {
        let text = mask(&[self.head, self.tail].concat());
        if self.dropped == 0 && text.len() <= 2 * SHOWN {
            return (String::from_utf8_lossy(&text).into_owned(), false);
        }
        let shown = SHOWN.min(text.len() / 2);
        let (head, tail) = (&text[..shown], &text[text.len() - shown..]);
        let is_line_end = |byte: &u8| *byte == b'\n';
        let head = &head[..shown
            - head
                .iter()
                .rev()
                .take(LONGEST_LINE)
                .position(is_line_end)
                .unwrap_or(0)];
        let tail = &tail[tail
            .iter()
            .take(LONGEST_LINE)
            .position(is_line_end)
            .map_or(0, |end| end + 1)..];
        let left_out = self.dropped + text.len() - head.len() - tail.len();
        let (head, tail) = (String::from_utf8_lossy(head), String::from_utf8_lossy(tail));
        (
            format!("{head}[… {left_out} bytes left out …]\n{tail}"),
            true,
        )
    }
}
