//! Sets of positions in a text, as a word of bits for each block of bytes.

#[cfg(target_arch = "x86_64")]
use crate::avx512::Avx512;

pub const BLOCK: usize = 64;

/// The positions in 64 words, and room to write past the last.
#[cfg(target_arch = "x86_64")]
pub type List = [u16; BLOCK * BLOCK + BLOCK];

/// The block at `start`, with spaces past the end.
#[inline(always)]
pub fn block(text: &[u8], start: usize) -> [u8; BLOCK] {
    #[cold]
    fn padded(rest: &[u8]) -> [u8; BLOCK] {
        let mut bytes = [b' '; BLOCK];
        bytes[..rest.len()].copy_from_slice(rest);
        bytes
    }
    let rest = text.get(start..).unwrap_or_default();
    rest.first_chunk().copied().unwrap_or_else(|| padded(rest))
}

/// Runs `work`, compiled for the widest vectors that the processor has.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(vectors) = Avx512::detect() {
        return vectors.run(work);
    }
    work()
}

/// Visits each position that `is_wanted`, in order.
#[inline(always)]
pub fn each(words: &[u64], is_wanted: impl Fn(usize) -> bool, mut visit: impl FnMut(usize)) {
    // A loop over a word's bits ends unpredictably, which costs more than the test. This way has no such branch.
    #[cfg(target_arch = "x86_64")]
    if let Some(vectors) = Avx512::detect().filter(|_| words.len() > 8) {
        let mut list: List = [0; _];
        for (number, words) in words.chunks(BLOCK).enumerate() {
            let (first, count) = (number * BLOCK * BLOCK, vectors.list(words, &mut list));
            for places in list[..count].chunks(BLOCK) {
                let position = |at: usize| first + usize::from(places[at]);
                let sift = || (0..places.len()).rfold(0, |set, at| set * 2 + u64::from(is_wanted(position(at))));
                each_bit(vectors.run(sift), |at| visit(position(at)));
            }
        }
        return;
    }
    for (number, &bits) in words.iter().enumerate() {
        each_bit(bits, |at| {
            if is_wanted(number * BLOCK + at) {
                visit(number * BLOCK + at);
            }
        });
    }
}

#[inline(always)]
fn each_bit(mut bits: u64, mut visit: impl FnMut(usize)) {
    while bits != 0 {
        visit(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

#[test]
fn every_wanted_position_is_visited_in_order() {
    let words: Vec<u64> =
        (0..200u64).map(|i| [0, !0, i.wrapping_mul(0x9E37_79B9_7F4A_7C15), 1 << (i % 64)][i as usize % 4]).collect();
    for words in [&words[..3], &words[..64], &words, &[!0; 130]] {
        let mut visited = Vec::new();
        each(words, |at| at % 3 != 0, |at| visited.push(at));
        let expected = (0..words.len() * BLOCK).filter(|at| at % 3 != 0 && words[at / BLOCK] >> (at % BLOCK) & 1 == 1);
        assert_eq!(visited, expected.collect::<Vec<_>>());
    }
}
