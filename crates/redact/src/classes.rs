//! Sorts every byte of a text into classes, in one pass, so that slower steps can skip most of it.
//!
//! The pass gives a set of positions for each [`Class`] (see `bits`). It also builds the
//! *skeleton*: the text in lower case, without *blanks*, which are the space and the control
//! characters below it. Known values are compared as skeletons, so letter case, wrapping and
//! spacing cannot hide one.
//!
//! ```text
//! text           Key: a%2F Zq
//! Kept           111101111011
//! Alphanumeric   111001011011
//! Escape         000000100000
//! skeleton       key:a%2fzq
//! ```

use crate::bits::{self, BLOCK};
use crate::vector;

/// A kind of byte that some finder or decoder starts from. A byte can be in several.
#[derive(Clone, Copy)]
pub enum Class {
    /// A byte that is kept in the skeleton: any but a blank.
    Kept,
    /// A letter or a digit of ASCII.
    Alphanumeric,
    /// A byte that providers' tokens are made of.
    Token,
    /// A hexadecimal digit.
    Hex,
    /// A byte that opens an escape sequence.
    Escape,
    /// A sign of colour codes or of UTF-16: the escape character, or zero.
    Control,
}

/// The number of classes.
pub const CLASSES: usize = 6;

/// The bit of [`MEMBERSHIP`] that says that a byte is a capital letter.
pub const CAPITAL_BIT: u32 = 7;

/// For each byte, a bit for each class that it is in, and [`CAPITAL_BIT`].
///
/// A byte beyond ASCII is only [`Class::Kept`], as the last byte of ASCII is. The vector code
/// relies on that.
pub const MEMBERSHIP: [u8; 256] = {
    let mut table = [1 << Class::Kept as u8; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = membership(byte);
        byte += 1;
    }
    table
};

const fn membership(byte: u8) -> u8 {
    let is_token = byte.is_ascii_alphanumeric()
        || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b'=' | b':' | b'~');
    (!is_blank(byte) as u8) << Class::Kept as u8
        | (byte.is_ascii_alphanumeric() as u8) << Class::Alphanumeric as u8
        | (is_token as u8) << Class::Token as u8
        | (byte.is_ascii_hexdigit() as u8) << Class::Hex as u8
        | (matches!(byte, b'\\' | b'%' | b'&') as u8) << Class::Escape as u8
        | (matches!(byte, 0 | 0x1b) as u8) << Class::Control as u8
        | (byte.is_ascii_uppercase() as u8) << CAPITAL_BIT
}

/// Returns whether `byte` is left out of a skeleton.
pub const fn is_blank(byte: u8) -> bool {
    byte <= b' '
}

/// The result of the pass: a table with a row for each block, and the skeleton.
///
/// The rows are a blank block, the text's whole blocks, its rest filled up with blanks, and another
/// blank block. So each block of the text has a neighbour on both sides.
#[derive(Debug, PartialEq)]
pub struct ClassTable {
    /// The table, column after column: the masks of each class, and then [`Self::STARTS`].
    pub cells: Vec<u64>,
    pub skeleton: Vec<u8>,
}

impl ClassTable {
    /// The number of the column that says where in the skeleton each block starts.
    pub const STARTS: usize = CLASSES;
    /// The number of columns.
    pub const COLUMNS: usize = CLASSES + 1;

    /// Returns the number of rows for `text`: its whole blocks, its rest and the two blank blocks.
    #[inline(always)]
    pub fn rows_for(text: &[u8]) -> usize {
        text.len() / BLOCK + 3
    }

    /// Builds the table for `text`, a block at a time.
    ///
    /// `describe` gets a block and the room at the end of the skeleton. It writes the block's
    /// skeleton there, may leave rubbish after it, and returns the block's masks.
    #[inline(always)]
    pub fn build(
        text: &[u8],
        mut describe: impl FnMut([u8; BLOCK], &mut [u8]) -> [u64; CLASSES],
    ) -> Self {
        let rows = Self::rows_for(text);
        let mut cells = vec![0; rows * Self::COLUMNS];
        let mut skeleton = vec![0; (rows + 1) * BLOCK];
        let mut length = 0;

        // The first row is blank, and so all zeros.
        for row in 1..rows {
            let block = bits::block(text, (row - 1) * BLOCK);
            let masks = describe(block, &mut skeleton[length..length + 2 * BLOCK]);
            for (class, &mask) in masks.iter().enumerate() {
                cells[class * rows + row] = mask;
            }
            cells[Self::STARTS * rows + row] = length as u64;
            length += masks[Class::Kept as usize].count_ones() as usize;
        }

        skeleton.truncate(length);
        Self { cells, skeleton }
    }

    /// Returns a column, from the blank block before the text.
    fn column(&self, number: usize) -> &[u64] {
        let rows = self.cells.len() / Self::COLUMNS;
        &self.cells[number * rows..][..rows]
    }
}

/// A text, with its classes and its skeleton.
pub struct Classified<'t> {
    pub text: &'t [u8],
    table: ClassTable,
}

impl<'t> Classified<'t> {
    /// Classifies `text`.
    pub fn new(text: &'t [u8]) -> Self {
        Self {
            text,
            table: classify(text),
        }
    }

    /// Returns the text in lower case and without blanks.
    #[inline(always)]
    pub fn skeleton(&self) -> &[u8] {
        &self.table.skeleton
    }

    /// Returns whether any byte of the text is in `class`.
    pub fn has(&self, class: Class) -> bool {
        // With no early exit, the compiler vectorises this.
        self.masks(class).iter().fold(0, |any, mask| any | mask) != 0
    }

    /// Returns the position in the text of the skeleton's byte `index`.
    pub fn position(&self, index: usize) -> usize {
        let starts = &self.table.column(ClassTable::STARTS)[1..];
        let block = starts.partition_point(|&start| start <= index as u64) - 1;

        let mut kept = self.masks(Class::Kept)[block];
        for _ in starts[block]..index as u64 {
            bits::take_lowest(&mut kept);
        }
        block * BLOCK + kept.trailing_zeros() as usize
    }

    /// Visits the position of every byte of `class` that `is_wanted`, in order.
    pub fn each(&self, class: Class, is_wanted: impl Fn(usize) -> bool, visit: impl FnMut(usize)) {
        bits::each(self.masks(class), is_wanted, visit);
    }

    /// Visits each start of a word from which `LENGTH` or more bytes are in `class`, in order, if
    /// it `is_wanted`. A word starts at a letter or digit that follows neither.
    pub fn each_run<const LENGTH: usize>(
        &self,
        class: Class,
        is_wanted: impl Fn(usize) -> bool,
        visit: impl FnMut(usize),
    ) {
        let members = self.masks(class);
        let alphanumeric = self.table.column(Class::Alphanumeric as usize);
        let mut starts = vec![0; members.len() - 1];
        vector::with_widest(|| {
            let with_next = members.iter().zip(&members[1..]);
            let with_previous = alphanumeric.iter().zip(&alphanumeric[1..]);
            let blocks = with_next.zip(with_previous);
            for (start, ((&mask, &next), (&previous, &letters))) in starts.iter_mut().zip(blocks) {
                *start = run_starts::<LENGTH>(mask, next) & word_starts(previous, letters);
            }
        });
        bits::each(&starts, is_wanted, visit);
    }

    /// Returns the masks of `class`, from the text's first block to the blank one after its last.
    fn masks(&self, class: Class) -> &[u64] {
        &self.table.column(class as usize)[1..]
    }
}

/// Returns the bits of `mask` from which `LENGTH` bits in a row are set, reading on into `next`.
#[inline(always)]
fn run_starts<const LENGTH: usize>(mut mask: u64, mut next: u64) -> u64 {
    // A set bit stands for a run of `covered` bits. Each round joins two runs, which doubles that.
    let mut covered = 1;
    while covered < LENGTH {
        let shift = covered.min(LENGTH - covered);
        mask &= mask >> shift | next << (BLOCK - shift);
        next &= next >> shift;
        covered += shift;
    }
    mask
}

/// Returns the set bits of `mask` that follow a clear one, reading back into `previous`.
#[inline(always)]
fn word_starts(previous: u64, mask: u64) -> u64 {
    mask & !(mask << 1 | previous >> (BLOCK - 1))
}

/// Makes the pass with the widest vectors that the processor has.
fn classify(text: &[u8]) -> ClassTable {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = vector::avx512::Avx512::detect() {
        return avx512.classify(text);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = vector::avx2::Avx2::detect() {
        return avx2.classify(text);
    }
    classify_portably(text)
}

fn classify_portably(text: &[u8]) -> ClassTable {
    ClassTable::build(text, |block, skeleton| {
        let mut masks = [0; CLASSES];
        for (group, bytes) in block.as_chunks::<8>().0.iter().enumerate() {
            let membership = u64::from_le_bytes(bytes.map(|byte| MEMBERSHIP[usize::from(byte)]));
            for (class, mask) in masks.iter_mut().enumerate() {
                *mask |= lowest_bit_of_each_byte(membership >> class) << (group * 8);
            }
        }

        // A blank is written too, and then overwritten, which saves a branch.
        let mut length = 0;
        for byte in block.map(|byte| byte.to_ascii_lowercase()) {
            skeleton[length] = byte;
            length += usize::from(!is_blank(byte));
        }
        masks
    })
}

/// Returns eight bits: the lowest of each byte of `bytes`, in order.
#[inline(always)]
fn lowest_bit_of_each_byte(bytes: u64) -> u64 {
    // The product gathers them in its top byte.
    (bytes & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::scrambled;

    #[test]
    fn the_fast_and_the_portable_pass_agree() {
        let text = scrambled(64 * 1024 + 9);
        for text in [&text[..0], &text[..63], &text[..64], &text] {
            let portable = classify_portably(text);
            assert_eq!(classify(text), portable);
            #[cfg(target_arch = "x86_64")]
            if let Some(avx2) = vector::avx2::Avx2::detect() {
                assert_eq!(avx2.classify(text), portable);
            }
        }
    }

    #[test]
    fn each_byte_of_the_skeleton_leads_back_to_the_text() {
        let text = scrambled(64 * 1024 + 9);
        for text in [&text[..0], &text[..63], &text[..64], &text] {
            let input = Classified::new(text);
            let kept: Vec<usize> = (0..text.len()).filter(|&at| !is_blank(text[at])).collect();
            let positions = (0..input.skeleton().len()).map(|index| input.position(index));
            assert_eq!(Vec::from_iter(positions), kept);
        }
    }

    #[test]
    fn the_skeleton_has_no_capitals_and_no_blanks() {
        let input = Classified::new("Key: a%2F\r\n\tZÉ".as_bytes());
        assert_eq!(input.skeleton(), "key:a%2fzÉ".as_bytes());
        assert!(input.has(Class::Escape));
        assert!(!input.has(Class::Control));
    }

    #[test]
    fn a_run_counts_from_the_start_of_a_word_in_any_block() {
        for padding in 0..2 * BLOCK {
            let text = format!("{}abcdef 12345 x123456 1234567", " ".repeat(padding));
            let mut starts = Vec::new();
            let input = Classified::new(text.as_bytes());
            input.each_run::<6>(Class::Hex, |_| true, |at| starts.push(at - padding));
            assert_eq!(starts, [0, 21]);
        }
    }
}
