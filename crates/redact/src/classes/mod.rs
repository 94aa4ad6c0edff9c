//! The one pass that touches every byte. It sorts bytes into classes, as bit masks, and builds the *skeleton*: the
//! text in lower case without white space and control characters. Every slower step starts from a bit set here.

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx512;

const BLOCK: usize = 64;

#[derive(Clone, Copy)]
pub enum Class {
    /// Dropped from the skeleton.
    Blank,
    Alphanumeric,
    /// What provider tokens are made of.
    Token,
    Hex,
    /// Opens an escape sequence.
    Escape,
}

const CLASSES: usize = 5;

/// For each byte, a bit for each class that it is in.
const MEMBERSHIP: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        let token =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b'=' | b':' | b'~');
        table[byte as usize] = (is_blank(byte) as u8) << Class::Blank as u8
            | (byte.is_ascii_alphanumeric() as u8) << Class::Alphanumeric as u8
            | (token as u8) << Class::Token as u8
            | (byte.is_ascii_hexdigit() as u8) << Class::Hex as u8
            | (matches!(byte, b'\\' | b'%' | b'&') as u8) << Class::Escape as u8;
        byte += 1;
    }
    table
};

pub const fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

/// Describes 64 bytes. Positions past the end of the text count as blank.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Block {
    masks: [u64; CLASSES],
    skeleton_start: usize,
}

pub struct Classified<'t> {
    pub text: &'t [u8],
    pub lower: Vec<u8>,
    pub skeleton: Vec<u8>,
    blocks: Vec<Block>,
}

impl<'t> Classified<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(classified) = avx512::classified(text).or_else(|| avx2::classified(text)) {
            return classified;
        }
        Self::portable(text)
    }

    fn portable(text: &'t [u8]) -> Self {
        let mut lower = text.to_ascii_lowercase();
        lower.resize(text.len().next_multiple_of(BLOCK), 0);
        let (blocks, skeleton) = classify(&lower);
        lower.truncate(text.len());
        Self { text, lower, skeleton, blocks }
    }

    /// The position in the text of the skeleton's byte `index`.
    pub fn position(&self, index: usize) -> usize {
        let number = self.blocks.partition_point(|block| block.skeleton_start <= index) - 1;
        let block = &self.blocks[number];
        let mut kept = !block.masks[Class::Blank as usize];
        for _ in block.skeleton_start..index {
            kept &= kept - 1;
        }
        number * BLOCK + kept.trailing_zeros() as usize
    }

    /// Visits each of the lower-case `words`, of three bytes or more, with its start. Returns false if this processor
    /// has no quick way.
    pub fn each_word(&self, words: &[&str], mut visit: impl FnMut(usize, usize)) -> bool {
        let check = |at: usize| {
            let rest = self.lower.get(at..).unwrap_or_default();
            let is_there = |word: &&str| {
                word.as_bytes().first_chunk::<3>() == rest.first_chunk() && rest.starts_with(word.as_bytes())
            };
            words.iter().position(is_there).into_iter().for_each(|word| visit(word, at));
        };
        #[cfg(target_arch = "x86_64")]
        return avx512::each_opening(&self.lower, words, check);
        #[cfg(not(target_arch = "x86_64"))]
        return (check, false).1;
    }

    /// Visits every byte of `class`.
    pub fn each(&self, class: Class, mut visit: impl FnMut(usize)) {
        for (number, block) in self.blocks.iter().enumerate() {
            each_bit(block.masks[class as usize], number, &mut visit);
        }
    }

    /// Visits the first byte of every word that starts a run of `LENGTH` or more bytes of `class`.
    pub fn each_run<const LENGTH: usize>(&self, class: Class, mut visit: impl FnMut(usize)) {
        let mut ended_in_word = 0;
        for (number, block) in self.blocks.iter().enumerate() {
            let next = self.blocks.get(number + 1).map_or(0, |next| next.masks[class as usize]);
            let (mut runs, mut next, mut covered) = (block.masks[class as usize], next, 1);
            while covered < LENGTH {
                let step = covered.min(LENGTH - covered);
                (runs, next) = (runs & (runs >> step | next << (BLOCK - step)), next & next >> step);
                covered += step;
            }
            let words = block.masks[Class::Alphanumeric as usize];
            each_bit(runs & words & !(words << 1 | ended_in_word), number, &mut visit);
            ended_in_word = words >> 63;
        }
    }
}

#[inline(always)]
fn each_bit(mut bits: u64, block: usize, visit: &mut impl FnMut(usize)) {
    while bits != 0 {
        visit(block * BLOCK + bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

fn classify(lower: &[u8]) -> (Vec<Block>, Vec<u8>) {
    let mut skeleton = vec![0; lower.len()];
    let mut length = 0;
    let describe = |bytes: &[u8; BLOCK]| {
        let mut block = Block { skeleton_start: length, ..Block::default() };
        for (group, bytes) in bytes.as_chunks::<8>().0.iter().enumerate() {
            let membership = u64::from_le_bytes(bytes.map(|byte| MEMBERSHIP[usize::from(byte)]));
            for (class, mask) in block.masks.iter_mut().enumerate() {
                // The product gathers the lowest bit of each byte in the top byte.
                let bits = (membership >> class & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56;
                *mask |= bits << (group * 8);
            }
        }
        for &byte in bytes {
            skeleton[length] = byte;
            length += usize::from(!is_blank(byte));
        }
        block
    };
    let blocks = lower.as_chunks().0.iter().map(describe).collect();
    skeleton.truncate(length);
    (blocks, skeleton)
}

#[test]
fn the_fast_and_the_portable_pass_agree() {
    let text: Vec<u8> =
        (0..64 * 1024 + 9u32).map(|i| (i.wrapping_mul(i).wrapping_mul(0x9E37_79B1) >> 24) as u8).collect();
    let classified = Classified::new(&text);
    let Classified { lower, skeleton, blocks, .. } = Classified::portable(&text);
    assert_eq!((&lower, &skeleton, &blocks), (&classified.lower, &classified.skeleton, &classified.blocks));
    #[cfg(target_arch = "x86_64")]
    assert!(
        avx2::classified(&text)
            .is_none_or(|second| (second.lower, second.skeleton, second.blocks) == (lower, skeleton, blocks))
    );
    let kept: Vec<usize> = (0..text.len()).filter(|&i| !is_blank(text[i])).collect();
    assert_eq!((0..classified.skeleton.len()).map(|i| classified.position(i)).collect::<Vec<_>>(), kept);
}
