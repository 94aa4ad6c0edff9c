//! Reads the kinds of number that git's files have.

use std::io::Read;

/// Says that another byte of the number follows.
pub(super) const MORE: u8 = 0x80;

/// Reads exactly `N` bytes.
pub(super) fn array<const N: usize>(input: &mut impl Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes).ok()?;
    Some(bytes)
}

/// Reads one byte.
pub(super) fn byte(input: &mut impl Read) -> Option<u8> {
    array(input).map(u8::from_be_bytes)
}

/// Reads a big-endian number of four bytes.
pub(super) fn number(input: &mut impl Read) -> Option<u32> {
    array(input).map(u32::from_be_bytes)
}

/// Reads a size, which has seven bits in each byte and the lowest first.
pub(super) fn size(input: &mut impl Read) -> Option<u64> {
    let mut size = 0;
    for shift in (0..56).step_by(7) {
        let next = byte(input)?;
        size |= u64::from(next & !MORE) << shift;
        if next & MORE == 0 {
            return Some(size);
        }
    }
    None
}

/// Reads a distance, which has the highest bits first and adds one for each byte but the last.
pub(super) fn distance(input: &mut impl Read) -> Option<u64> {
    let mut distance = 0_u64;
    loop {
        let next = byte(input)?;
        distance = distance.checked_mul(1 << 7)? | u64::from(next & !MORE);
        if next & MORE == 0 {
            return Some(distance);
        }
        distance = distance.checked_add(1)?;
    }
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn sizes_and_distances_have_different_orders() {
        assert_eq!(size(&mut &[0x81, 0x02][..]), Some(257));
        assert_eq!(distance(&mut &[0x81, 0x02][..]), Some(258));
    }

    #[test]
    fn a_number_without_an_end_is_refused() {
        assert_eq!(size(&mut io::repeat(MORE)), None);
        assert_eq!(distance(&mut io::repeat(MORE)), None);
    }
}
