//! Makes an object from another one and a delta.

use super::numbers::{byte, size};

/// Marks an instruction that copies from the base. Any other says how many bytes to insert.
const COPY: u8 = 0x80;

/// How much is copied if an instruction gives no length.
const DEFAULT_LENGTH: usize = 0x10000;

/// Applies `delta` to `base`, unless it is malformed or makes more than `largest` bytes.
pub(super) fn apply(base: &[u8], mut delta: &[u8], largest: usize) -> Option<Vec<u8>> {
    let base_size = size(&mut delta)?;
    let result_size = usize::try_from(size(&mut delta)?).ok()?;
    if base_size != base.len() as u64 || result_size > largest {
        return None;
    }

    let mut result = Vec::with_capacity(result_size);
    while let Some(instruction) = byte(&mut delta) {
        let piece = if instruction & COPY == 0 {
            delta.split_off(..usize::from(instruction))?
        } else {
            let offset = operand(&mut delta, instruction & 0b1111)?;
            let length = match operand(&mut delta, (instruction >> 4) & 0b111)? {
                0 => DEFAULT_LENGTH,
                length => length,
            };
            base.get(offset..)?.get(..length)?
        };
        if piece.is_empty() || piece.len() > result_size - result.len() {
            return None;
        }
        result.extend_from_slice(piece);
    }
    (result.len() == result_size).then_some(result)
}

/// Reads a little-endian number, of which only the bytes marked in `present` are written out.
fn operand(delta: &mut &[u8], present: u8) -> Option<usize> {
    let mut operand = 0;
    for place in 0..4 {
        if present & (1 << place) != 0 {
            operand |= usize::from(byte(delta)?) << (8 * place);
        }
    }
    Some(operand)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delta_copies_and_inserts() {
        let delta = [6, 4, 0x91, 2, 3, 1, b'!'];

        assert_eq!(apply(b"abcdef", &delta, 4).unwrap(), b"cde!");
        assert_eq!(apply(b"abcdef", &delta, 3), None);
    }

    #[test]
    fn a_copy_without_a_length_takes_64_kibibytes() {
        let base = vec![7; DEFAULT_LENGTH];
        let delta = [0x80, 0x80, 4, 0x80, 0x80, 4, COPY];

        assert_eq!(apply(&base, &delta, usize::MAX).unwrap(), base);
    }

    #[test]
    fn a_malformed_delta_is_refused() {
        for (delta, fault) in [
            (&[5, 1, 1, b'!'][..], "another base"),
            (&[6, 3, 0x91, 4, 3], "a copy past the end"),
            (&[6, 2, 0x90, 3], "too much"),
            (&[6, 4, 0x90, 3], "too little"),
            (&[6, 2, 2, b'!'], "an insertion that is cut off"),
            (&[6, 0, 0], "the reserved instruction"),
        ] {
            assert_eq!(apply(b"abcdef", delta, 100), None, "{fault}");
        }
    }
}
