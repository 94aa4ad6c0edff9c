//! The one pass that touches every byte. It sorts bytes into classes, as bit masks, and builds the *skeleton*: the
//! text in lower case without white space and control characters. Every slower step starts from a bit set here.

use crate::bits::{self, BLOCK};

#[derive(Clone, Copy)]
pub enum Class {
    /// In the skeleton.
    Kept,
    Alphanumeric,
    /// What provider tokens are made of.
    Token,
    Hex,
    /// Opens an escape sequence.
    Escape,
    /// A sign of colour codes or of UTF-16.
    Control,
}

pub const CLASSES: usize = 6;

/// For each byte, a bit for each class that it is in. The highest says that it is a capital.
pub const MEMBERSHIP: [u8; 256] = {
    let mut table = [1 << Class::Kept as u8; 256];
    let mut byte = 0u8;
    while byte < 128 {
        let token = byte.is_ascii_alphanumeric()
            || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b'=' | b':' | b'~');
        table[byte as usize] = (!is_blank(byte) as u8) << Class::Kept as u8
            | (byte.is_ascii_alphanumeric() as u8) << Class::Alphanumeric as u8
            | (token as u8) << Class::Token as u8
            | (byte.is_ascii_hexdigit() as u8) << Class::Hex as u8
            | (matches!(byte, b'\\' | b'%' | b'&') as u8) << Class::Escape as u8
            | (matches!(byte, 0 | 0x1b) as u8) << Class::Control as u8
            | (byte.is_ascii_uppercase() as u8) << 7;
        byte += 1;
    }
    table
};

pub const fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

/// A column of masks for each class, then one of the blocks' starts in the skeleton. The rows are a blank block, the
/// text's whole blocks, its rest filled up with blanks, and another blank block.
#[derive(Debug, PartialEq)]
pub struct Blocks(pub Vec<u64>);

impl Blocks {
    /// The rows that are not whole blocks.
    pub const EXTRA: usize = 3;

    fn column(&self, number: usize) -> &[u64] {
        let rows = self.0.len() / (CLASSES + 1);
        &self.0[number * rows..][..rows]
    }

    /// `describe` gets a block and the skeleton's spare room. It writes the skeleton there, and returns the masks.
    #[inline(always)]
    pub fn collect(
        text: &[u8],
        mut describe: impl FnMut([u8; BLOCK], &mut [u8]) -> [u64; CLASSES],
    ) -> (Self, Vec<u8>) {
        let rows = text.len() / BLOCK + Self::EXTRA;
        let (mut words, mut skeleton, mut length) = (
            vec![0; rows * (CLASSES + 1)],
            vec![0; (rows + 1) * BLOCK],
            0,
        );
        for row in 1..rows {
            let masks = describe(
                bits::block(text, (row - 1) * BLOCK),
                &mut skeleton[length..length + 2 * BLOCK],
            );
            (0..CLASSES).for_each(|class| words[class * rows + row] = masks[class]);
            words[CLASSES * rows + row] = length as u64;
            length += masks[Class::Kept as usize].count_ones() as usize;
        }
        skeleton.truncate(length);
        (Self(words), skeleton)
    }
}

pub struct Classified<'t> {
    pub text: &'t [u8],
    pub skeleton: Vec<u8>,
    blocks: Blocks,
}

impl<'t> Classified<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        #[cfg(target_arch = "x86_64")]
        let fast = crate::avx512::Avx512::detect()
            .map(|vectors| vectors.classify(text))
            .or_else(|| crate::avx2::classify(text));
        #[cfg(not(target_arch = "x86_64"))]
        let fast = None;
        let (blocks, skeleton) = fast.unwrap_or_else(|| classify(text));
        Self {
            text,
            skeleton,
            blocks,
        }
    }

    fn masks(&self, class: Class) -> &[u64] {
        &self.blocks.column(class as usize)[1..]
    }

    pub fn has(&self, class: Class) -> bool {
        self.masks(class).iter().fold(0, |any, mask| any | mask) != 0
    }

    /// The position in the text of the skeleton's byte `index`.
    pub fn position(&self, index: usize) -> usize {
        let starts = &self.blocks.column(CLASSES)[1..];
        let number = starts.partition_point(|&start| start <= index as u64) - 1;
        let mut kept = self.masks(Class::Kept)[number];
        for _ in starts[number]..index as u64 {
            kept &= kept - 1;
        }
        number * BLOCK + kept.trailing_zeros() as usize
    }

    /// Visits every byte of `class` that `is_wanted`.
    pub fn each(&self, class: Class, is_wanted: impl Fn(usize) -> bool, visit: impl FnMut(usize)) {
        bits::each(self.masks(class), is_wanted, visit);
    }

    /// Visits the first byte of every word that starts a run of `LENGTH` or more bytes of `class`, if it `is_wanted`.
    pub fn each_run<const LENGTH: usize>(
        &self,
        class: Class,
        is_wanted: impl Fn(usize) -> bool,
        visit: impl FnMut(usize),
    ) {
        let (masks, words) = (
            self.masks(class),
            self.blocks.column(Class::Alphanumeric as usize),
        );
        let mut starts = vec![0; masks.len() - 1];
        bits::vectorised(|| {
            let rows = masks
                .iter()
                .zip(&masks[1..])
                .zip(words.iter().zip(&words[1..]));
            for (start, ((&mask, &next), (&before, &words))) in starts.iter_mut().zip(rows) {
                let (mut runs, mut next, mut covered) = (mask, next, 1);
                while covered < LENGTH {
                    let step = covered.min(LENGTH - covered);
                    (runs, next) = (
                        runs & (runs >> step | next << (BLOCK - step)),
                        next & next >> step,
                    );
                    covered += step;
                }
                *start = runs & words & !(words << 1 | before >> 63);
            }
        });
        bits::each(&starts, is_wanted, visit);
    }
}

fn classify(text: &[u8]) -> (Blocks, Vec<u8>) {
    Blocks::collect(text, |bytes, skeleton| {
        let (mut masks, mut length) = ([0; CLASSES], 0);
        for (group, bytes) in bytes.as_chunks::<8>().0.iter().enumerate() {
            let membership = u64::from_le_bytes(bytes.map(|byte| MEMBERSHIP[usize::from(byte)]));
            for (class, mask) in masks.iter_mut().enumerate() {
                // The product gathers the lowest bit of each byte in the top byte.
                let bits = (membership >> class & 0x0101_0101_0101_0101)
                    .wrapping_mul(0x0102_0408_1020_4080)
                    >> 56;
                *mask |= bits << (group * 8);
            }
        }
        for byte in bytes.map(|byte| byte.to_ascii_lowercase()) {
            skeleton[length] = byte;
            length += usize::from(!is_blank(byte));
        }
        masks
    })
}

#[test]
fn the_fast_and_the_portable_pass_agree() {
    let text: Vec<u8> = (0..64 * 1024 + 9u32)
        .map(|i| (i.wrapping_mul(i).wrapping_mul(0x9E37_79B1) >> 24) as u8)
        .collect();
    for text in [&text[..0], &text[..63], &text[..64], &text] {
        let (classified, portable) = (Classified::new(text), classify(text));
        assert_eq!(
            (&portable.0, &portable.1),
            (&classified.blocks, &classified.skeleton)
        );
        #[cfg(target_arch = "x86_64")]
        assert!(crate::avx2::classify(text).is_none_or(|second| second == portable));
        let kept: Vec<usize> = (0..text.len()).filter(|&i| !is_blank(text[i])).collect();
        assert_eq!(
            (0..classified.skeleton.len())
                .map(|i| classified.position(i))
                .collect::<Vec<_>>(),
            kept
        );
    }
}
