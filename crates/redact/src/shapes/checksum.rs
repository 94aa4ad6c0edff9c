//! Tokens that end in a CRC-32. One that is right proves a token, however wordy it is and wherever it sits. One that is
//! wrong proves nothing, since a token with a slip in it still gives the rest away.

const BASE62: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// `token` includes its prefix, which has `prefix` bytes.
pub fn is_right(token: &[u8], prefix: usize) -> bool {
    let hex = |digits: &[u8]| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let base62 = |digits: &[u8]| {
        digits.iter().try_fold(0u32, |sum, digit| {
            sum.checked_mul(62)?
                .checked_add(memchr::memchr(*digit, BASE62)? as u32)
        })
    };
    let split = |digits: usize| token.split_at(token.len().saturating_sub(digits).max(prefix));
    let (covered, sum) = match &token[..prefix] {
        b"ghp_" | b"gho_" | b"ghu_" | b"ghs_" | b"ghr_" | b"npm_" => {
            (&split(6).0[prefix..], base62(split(6).1))
        }
        b"cfk_" | b"cfut_" | b"cfat_" => (&split(8).0[prefix..], hex(split(8).1)),
        b"ATATT3" | b"ATCTT3" | b"ATBB" => (split(8).0, hex(split(8).1)),
        b"glsa_" => (split(9).0, hex(split(8).1).map(u32::swap_bytes)),
        _ => return false,
    };
    sum == Some(crc32fast::hash(covered))
}

#[test]
fn a_right_checksum_outweighs_a_look_of_a_sample() {
    let body = "example".repeat(5)[..30].to_owned();
    let digit = |place: u32| {
        char::from(BASE62[(crc32fast::hash(body.as_bytes()) / 62u32.pow(place) % 62) as usize])
    };
    let label = |sum: String| super::token_label(format!("{}{body}{sum}", "ghp_").as_bytes());
    assert_eq!(
        [
            label((0..6).rev().map(digit).collect()),
            label((0..6).map(digit).collect())
        ],
        [Some("github-token"), None]
    );
}
