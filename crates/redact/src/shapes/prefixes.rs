//! Finds the providers' prefixes that a word starts with, in time that does not grow with their number.

use super::Shape;
use super::table::SHAPES;

/// No prefix is shorter.
const HEAD: usize = 2;

/// The fourth byte only makes for a single load.
const fn slot(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) << 8).wrapping_mul(0x9E37_79B1) >> 16) as usize
}

struct Tables {
    /// A bit for the first three bytes of each prefix.
    openings: [u64; 1024],
    /// For the first and for the second byte, a bit for each shape with a prefix that has it there.
    shapes: [[[u64; SHAPES.len().div_ceil(64)]; 256]; HEAD],
}

static TABLES: Tables = {
    let mut tables = Tables { openings: [0; 1024], shapes: [[[0; _]; 256]; HEAD] };
    let mut shape = 0;
    while shape < SHAPES.len() {
        let mut i = 0;
        while i < SHAPES[shape].1.len() * 128 {
            let (prefix, third) = (SHAPES[shape].1[i / 128].as_bytes(), (i % 128) as u8);
            if prefix.len() == HEAD || prefix[2] == third {
                let slot = slot([prefix[0], prefix[1], third, 0]);
                tables.openings[slot / 64] |= 1 << (slot % 64);
                tables.shapes[0][prefix[0] as usize][shape / 64] |= 1 << (shape % 64);
                tables.shapes[1][prefix[1] as usize][shape / 64] |= 1 << (shape % 64);
            }
            i += 1;
        }
        shape += 1;
    }
    tables
};

#[inline(always)]
pub fn may_start(text: &[u8]) -> bool {
    text.first_chunk().is_some_and(|&bytes| TABLES.openings[slot(bytes) / 64] >> (slot(bytes) % 64) & 1 == 1)
}

/// In the order of the table.
pub fn candidates(text: &[u8]) -> impl Iterator<Item = (&'static Shape, &'static str)> {
    let [first, second] = text.first_chunk().copied().unwrap_or([0; HEAD]).map(usize::from);
    let words = TABLES.shapes[0][first].iter().zip(&TABLES.shapes[1][second]).map(|(first, second)| first & second);
    let shapes = words.zip(SHAPES.chunks(64)).flat_map(|(bits, shapes)| {
        let remaining = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
        remaining.map_while(|bits| shapes.get(bits.trailing_zeros() as usize))
    });
    let prefixes = shapes.flat_map(|shape| shape.1.iter().map(move |prefix| (shape, *prefix)));
    prefixes.filter(|(_, prefix)| text.starts_with(prefix.as_bytes()))
}
