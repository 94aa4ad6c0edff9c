//! Keeps the head and the tail of output that may be endless.

/// How much of the head is shown, and how much of the tail.
const SHOWN: usize = 512 * 1024;

/// More is kept than shown, so that the last masking sees a secret at the cut whole.
const KEPT: usize = SHOWN + 64 * 1024;

/// How far a cut moves in order to fall between lines.
const LONGEST_LINE: usize = 1024;

/// The head and the tail of the output so far.
#[derive(Default)]
pub(crate) struct Excerpt {
    head: Vec<u8>,
    tail: Vec<u8>,
    /// How many bytes between the two were not kept.
    dropped: usize,
}

/// The text of a finished excerpt.
pub(crate) struct Shown {
    pub(crate) text: String,
    /// Whether a part in the middle was left out.
    pub(crate) is_cut: bool,
}

impl Excerpt {
    /// Adds the next piece of output.
    pub(crate) fn push(&mut self, text: &[u8]) {
        let room_in_head = KEPT - self.head.len();
        let (head, tail) = text.split_at(text.len().min(room_in_head));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);

        if self.tail.len() > 2 * KEPT {
            let excess = self.tail.len() - KEPT;
            self.tail.drain(..excess);
            self.dropped += excess;
        }
    }

    /// Masks what was kept once more, and then cuts it to size.
    pub(crate) fn finish(self, mask: impl FnOnce(&[u8]) -> Vec<u8>) -> Shown {
        let text = mask(&[self.head, self.tail].concat());
        if self.dropped == 0 && text.len() <= 2 * SHOWN {
            return Shown {
                text: String::from_utf8_lossy(&text).into_owned(),
                is_cut: false,
            };
        }

        let length = SHOWN.min(text.len() / 2);
        let head = to_last_line_end(&text[..length]);
        let tail = from_first_line_end(&text[text.len() - length..]);
        let left_out = self.dropped + text.len() - head.len() - tail.len();

        let head = String::from_utf8_lossy(head);
        let tail = String::from_utf8_lossy(tail);
        Shown {
            text: format!("{head}[… {left_out} bytes left out …]\n{tail}"),
            is_cut: true,
        }
    }
}

/// Returns `text` without its unfinished last line, unless that is long.
fn to_last_line_end(text: &[u8]) -> &[u8] {
    let mut backwards = text.iter().rev().take(LONGEST_LINE);
    match backwards.position(|&byte| byte == b'\n') {
        Some(unfinished) => &text[..text.len() - unfinished],
        None => text,
    }
}

/// Returns `text` without the rest of the line that it begins in, unless that is long.
fn from_first_line_end(text: &[u8]) -> &[u8] {
    let mut forwards = text.iter().take(LONGEST_LINE);
    match forwards.position(|&byte| byte == b'\n') {
        Some(end) => &text[end + 1..],
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_output_is_masked_and_shown_whole() {
        let mut excerpt = Excerpt::default();
        excerpt.push(b"one ");
        excerpt.push(b"two");

        let shown = excerpt.finish(<[u8]>::to_ascii_uppercase);

        assert_eq!(shown.text, "ONE TWO");
        assert!(!shown.is_cut);
    }

    #[test]
    fn long_output_loses_whole_lines_in_the_middle_and_counts_them() {
        const LINES: usize = 400_000;
        const LINE_LENGTH: usize = 10;
        let mut excerpt = Excerpt::default();
        for number in 0..LINES {
            excerpt.push(format!("{number:09}\n").as_bytes());
        }

        let shown = excerpt.finish(<[u8]>::to_vec);

        let (head, rest) = shown.text.split_once("[… ").unwrap();
        let (left_out, tail) = rest.split_once(" bytes left out …]\n").unwrap();
        let left_out: usize = left_out.parse().unwrap();
        assert!(shown.is_cut);
        assert!(head.starts_with("000000000\n") && tail.ends_with("000399999\n"));
        assert_eq!(head.len() % LINE_LENGTH, 0);
        assert_eq!(tail.len() % LINE_LENGTH, 0);
        assert_eq!(head.len() + left_out + tail.len(), LINES * LINE_LENGTH);
    }
}
