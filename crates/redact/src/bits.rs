//! Sets of positions in a text, as a word of bits for each block of bytes.

#[cfg(target_arch = "x86_64")]
use crate::avx512::Avx512;

pub const BLOCK: usize = 64;

/// The positions in 64 words, and room to write past the last.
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

/// A word for each block. `find` also sees the next three bytes.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn map_blocks(text: &[u8], find: impl Fn(&[u8; BLOCK + 3]) -> u64) -> Vec<u64> {
    let mut found = vec![0; text.len().div_ceil(BLOCK)];
    let (mut slots, mut rest) = (found.iter_mut(), text);
    while let Some(bytes) = rest.first_chunk()
        && let Some(slot) = slots.next()
    {
        (*slot, rest) = (find(bytes), &rest[BLOCK..]);
    }
    for (slot, start) in slots.zip([0, BLOCK]) {
        *slot = find(&std::array::from_fn(|at| {
            rest.get(start + at).copied().unwrap_or(0)
        }));
    }
    found
}

/// Runs `work`, compiled for the widest vectors that the processor has.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(vectors) = Avx512::detect() {
        vectors.run(work)
    } else {
        crate::avx2::preferred(work)
    }
    #[cfg(not(target_arch = "x86_64"))]
    work()
}

/// Visits each position that `is_wanted`, in order.
///
/// A loop over each word's bits would end unpredictably, and that costs more than the test. So positions are listed and
/// then sifted, with few branches.
#[inline(always)]
pub fn each(words: &[u64], is_wanted: impl Fn(usize) -> bool, mut visit: impl FnMut(usize)) {
    if words.iter().all(|&word| word == 0) {
        return;
    }
    let mut list: List = [0; _];
    for (number, words) in words.chunks(BLOCK).enumerate() {
        let (first, count) = (number * BLOCK * BLOCK, fill(&mut list, words));
        for places in list[..count].chunks(BLOCK) {
            let position = |at: usize| first + usize::from(places[at]);
            let sift = || {
                (0..places.len()).rfold(0, |set, at| set * 2 + u64::from(is_wanted(position(at))))
            };
            each_bit(vectorised(sift), |at| visit(position(at)));
        }
    }
}

fn fill(list: &mut List, words: &[u64]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(vectors) = Avx512::detect() {
        return vectors.list(words, list);
    }
    fill_portably(list, words)
}

fn fill_portably(list: &mut List, words: &[u64]) -> usize {
    vectorised(
        #[inline(always)]
        || {
            let (mut occupied, mut count) = (
                words
                    .iter()
                    .rfold(0, |set, &word| set * 2 + u64::from(word != 0)),
                0,
            );
            while occupied != 0 {
                let number = occupied.trailing_zeros() as usize;
                occupied &= occupied - 1;
                let (mut bits, end) = (words[number], count + words[number].count_ones() as usize);
                // Four at a time, whether there are so many or not.
                while count < end {
                    for slot in &mut list[count..count + 4] {
                        *slot = (number * BLOCK) as u16 + bits.trailing_zeros() as u16;
                        bits &= bits.wrapping_sub(1);
                    }
                    count += 4;
                }
                count = end;
            }
            count
        },
    )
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
    let words: Vec<u64> = (0..200u64)
        .map(|i| [0, !0, i.wrapping_mul(0x9E37_79B9_7F4A_7C15), 1 << (i % 64)][i as usize % 4])
        .collect();
    for words in [&words[..3], &words[..64], &words, &[!0; 130]] {
        let (mut visited, mut lists, head) =
            (Vec::new(), [[0; _]; 2], &words[..words.len().min(BLOCK)]);
        let counts = [
            fill(&mut lists[0], head),
            fill_portably(&mut lists[1], head),
        ];
        assert_eq!(lists[0][..counts[0]], lists[1][..counts[1]]);
        each(words, |at| at % 3 != 0, |at| visited.push(at));
        let expected = (0..words.len() * BLOCK)
            .filter(|at| at % 3 != 0 && words[at / BLOCK] >> (at % BLOCK) & 1 == 1);
        assert_eq!(visited, expected.collect::<Vec<_>>());
    }
}
