//! Finds the providers' prefixes that a word starts with, in time that does not grow with their number.

use super::Shape;
use super::table::SHAPES;

/// How many bytes the tables tell apart.
const HEAD: usize = 4;
const WORDS: usize = SHAPES.len().div_ceil(64);

/// The fourth byte only makes for a single load.
const fn slot(bytes: [u8; 4]) -> usize {
    (u32::from_le_bytes(bytes).wrapping_mul(0x9E37_79B1 << 8) >> 16) as usize
}

struct Tables {
    /// A bit for the first three bytes of each prefix. None is shorter than two.
    openings: [u64; 1024],
    /// For each place and byte, a bit for each shape with a prefix that allows it there.
    shapes: [[[u64; WORDS]; 128]; HEAD],
}

#[allow(long_running_const_eval)]
static TABLES: Tables = {
    let mut tables = Tables {
        openings: [0; 1024],
        shapes: [[[0; _]; 128]; HEAD],
    };
    let mut shape = 0;
    while shape < SHAPES.len() {
        let mut i = 0;
        while i < SHAPES[shape].1.len() * 128 * HEAD {
            let (prefix, place, byte) = (
                SHAPES[shape].1[i / 128 / HEAD].as_bytes(),
                i / 128 % HEAD,
                (i % 128) as u8,
            );
            if if place < prefix.len() {
                prefix[place] == byte
            } else {
                SHAPES[shape].2.holds(byte)
            } {
                tables.shapes[place][byte as usize][shape / 64] |= 1 << (shape % 64);
                if place == 2 {
                    let slot = slot([prefix[0], prefix[1], byte, 0]);
                    tables.openings[slot / 64] |= 1 << (slot % 64);
                }
            }
            i += 1;
        }
        shape += 1;
    }
    tables
};

#[inline(always)]
pub fn may_start(text: &[u8]) -> bool {
    text.first_chunk()
        .is_some_and(|&bytes| TABLES.openings[slot(bytes) / 64] >> (slot(bytes) % 64) & 1 == 1)
}

/// In the order of the table.
pub fn candidates(text: &[u8]) -> impl Iterator<Item = (&'static Shape, &'static str)> {
    let mut set = [0; WORDS];
    if let Some(head) = text.first_chunk::<HEAD>() {
        let allowing = |place: usize| &TABLES.shapes[place][usize::from(head[place] % 128)];
        set = std::array::from_fn(|word| {
            (0..HEAD).fold(!0, |bits, place| bits & allowing(place)[word])
        });
    }
    let shapes = std::iter::from_fn(move || {
        let word = set.iter().position(|&bits| bits != 0)?;
        let number = word * 64 + set[word].trailing_zeros() as usize;
        set[word] &= set[word] - 1;
        SHAPES.get(number)
    });
    let prefixes = shapes.flat_map(|shape| shape.1.iter().map(move |prefix| (shape, *prefix)));
    prefixes.filter(|(_, prefix)| text.starts_with(prefix.as_bytes()))
}
