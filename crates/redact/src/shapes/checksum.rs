//! Checks the tokens that end in a CRC-32, such as GitHub's: `ghp_`, 30 random characters, and
//! their checksum in 6 digits of base 62.
//!
//! A right checksum proves a token, however wordy it is and wherever it sits. A wrong one proves
//! nothing, since a token with a slip in it still gives the rest away.

const BASE62: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The number of digits of a checksum in base 62.
const BASE62_DIGITS: usize = 6;
/// The number of digits of a checksum in hex.
const HEX_DIGITS: usize = 8;

/// Returns whether `token` ends in a right checksum. Its prefix has `prefix_length` bytes.
pub fn is_right(token: &[u8], prefix_length: usize) -> bool {
    let (prefix, body) = token.split_at(prefix_length);
    match prefix {
        // GitHub and npm sum the body.
        b"ghp_" | b"gho_" | b"ghu_" | b"ghs_" | b"ghr_" | b"npm_" => {
            let (summed, digits) = body.split_at(body.len().saturating_sub(BASE62_DIGITS));
            from_base62(digits) == Some(crc32fast::hash(summed))
        }
        // So does Cloudflare, in hex.
        b"cfk_" | b"cfut_" | b"cfat_" => {
            let (summed, digits) = body.split_at(body.len().saturating_sub(HEX_DIGITS));
            from_hex(digits) == Some(crc32fast::hash(summed))
        }
        // Atlassian sums the prefix too.
        b"ATATT3" | b"ATCTT3" | b"ATBB" => {
            let (summed, digits) =
                token.split_at(prefix_length + body.len().saturating_sub(HEX_DIGITS));
            from_hex(digits) == Some(crc32fast::hash(summed))
        }
        // So does Grafana, which then writes `_` and the sum with its lowest byte first.
        b"glsa_" => {
            let summed =
                &token[..prefix_length + body.len().saturating_sub("_".len() + HEX_DIGITS)];
            let digits = &body[body.len().saturating_sub(HEX_DIGITS)..];
            from_hex(digits).map(u32::swap_bytes) == Some(crc32fast::hash(summed))
        }
        _ => false,
    }
}

fn from_hex(digits: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

fn from_base62(digits: &[u8]) -> Option<u32> {
    let mut sum = 0u32;
    for &digit in digits {
        let value = memchr::memchr(digit, BASE62)?;
        sum = sum
            .checked_mul(BASE62.len() as u32)?
            .checked_add(value as u32)?;
    }
    Some(sum)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shapes::token_label;
    use crate::testing::{assert_found, random};

    fn base62_sum(body: &str) -> String {
        let sum = crc32fast::hash(body.as_bytes());
        (0..6)
            .rev()
            .map(|place| char::from(BASE62[(sum / 62u32.pow(place) % 62) as usize]))
            .collect()
    }

    #[test]
    fn a_right_checksum_outweighs_a_look_of_a_sample() {
        let body = &"example".repeat(5)[..30];
        let right = base62_sum(body);
        let wrong: String = right.chars().rev().collect();
        assert_eq!(
            token_label(format!("{}{body}{right}", "ghp_").as_bytes()),
            Some("github-token")
        );
        assert_eq!(
            token_label(format!("{}{body}{wrong}", "ghp_").as_bytes()),
            None
        );
    }

    #[test]
    fn a_right_checksum_counts_inside_a_blob() {
        let body = random(30);
        let token = format!("{}{body}{}", "ghp_", base62_sum(&body));
        assert_found(&format!("{}/<>", random(40)), &token, "github-token");
    }

    #[test]
    fn each_provider_sums_its_own_part_in_hex() {
        let body = random(32);
        let of_body = crc32fast::hash(body.as_bytes());
        let of_atlassian = crc32fast::hash(format!("ATBB{body}").as_bytes());
        let of_grafana = crc32fast::hash(format!("glsa_{body}").as_bytes()).swap_bytes();

        for (prefix, sum) in [
            ("cfk_", format!("{of_body:08x}")),
            ("ATBB", format!("{of_atlassian:08X}")),
            ("glsa_", format!("_{of_grafana:08x}")),
        ] {
            assert!(is_right(
                format!("{prefix}{body}{sum}").as_bytes(),
                prefix.len()
            ));
            assert!(!is_right(
                format!("{prefix}x{body}{sum}").as_bytes(),
                prefix.len()
            ));
            assert!(!is_right(prefix.as_bytes(), prefix.len()));
        }
    }
}
