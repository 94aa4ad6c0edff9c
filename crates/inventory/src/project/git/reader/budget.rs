//! Limits the work that a forged repository can cause for one question.

use std::io::{BufRead, Read};

use flate2::bufread::ZlibDecoder;

/// How many bytes may be inflated for one question.
const MOST_INFLATED: usize = 128 << 20;

/// How many bytes can be copied in the time that it takes to inflate one.
const COPIES_PER_BYTE: usize = 8;

/// What a stream costs however short it is, and how much longer than its content it may be.
const OVERHEAD: usize = 1 << 10;

/// The work that is left.
pub(super) struct Budget(usize);

impl Budget {
    pub fn new() -> Self {
        Self(MOST_INFLATED)
    }

    /// Pays for `count` bytes that were copied, if enough is left.
    pub fn pay_for_copy(&mut self, count: usize) -> Option<()> {
        self.pay(count / COPIES_PER_BYTE)
    }

    /// Pays for one search or one look at a header, if enough is left.
    pub fn pay_for_step(&mut self) -> Option<()> {
        self.pay(4 * OVERHEAD)
    }

    /// Inflates the zlib stream at the start of `input`, unless it has more than `largest` bytes.
    pub fn inflate(&mut self, input: impl BufRead, largest: usize) -> Option<Vec<u8>> {
        let largest = largest.min(self.0);
        // A stream of empty blocks would never reach the limit on its content.
        let input = input.take((2 * largest + OVERHEAD) as u64);
        let mut decoder = ZlibDecoder::new(input);
        let mut content = Vec::new();
        let mut limited = (&mut decoder).take(largest as u64 + 1);
        let outcome = limited.read_to_end(&mut content);

        self.pay(OVERHEAD + content.len().max(decoder.total_in() as usize))?;
        (outcome.is_ok() && content.len() <= largest).then_some(content)
    }

    fn pay(&mut self, cost: usize) -> Option<()> {
        let left = self.0.checked_sub(cost);
        self.0 = left.unwrap_or_default();
        left.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use flate2::Compression;
    use flate2::read::ZlibEncoder;

    use super::*;

    fn deflated_zeros(count: u64) -> Vec<u8> {
        let mut deflated = Vec::new();
        let mut encoder = ZlibEncoder::new(io::repeat(0).take(count), Compression::fast());
        encoder.read_to_end(&mut deflated).unwrap();
        deflated
    }

    #[test]
    fn a_stream_is_inflated_only_within_its_limit_and_the_budget() {
        let deflated = deflated_zeros(100_000);
        let mut budget = Budget(250_000);

        assert_eq!(budget.inflate(&deflated[..], 99_999), None);
        assert_eq!(
            budget.inflate(&deflated[..], 100_000),
            Some(vec![0; 100_000])
        );
        assert_eq!(budget.inflate(&deflated[..], 100_000), None);
    }

    #[test]
    fn a_stream_of_empty_blocks_is_not_read_to_its_end() {
        let stream = [vec![0x78, 1], [0, 0, 0, 0xff, 0xff].repeat(10_000)].concat();
        let mut input = stream.as_slice();

        Budget::new().inflate(&mut input, 100);

        assert!(input.len() > 40_000);
    }
}
