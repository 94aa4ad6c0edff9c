//! Measures a *run*: bytes in a row that all pass one test.
//!
//! Each measurement has a limit, which keeps the work on a hostile text linear.

/// Returns how many bytes at the start of `text` pass `belongs`, up to `limit`.
#[inline(always)]
pub fn leading(text: &[u8], limit: usize, belongs: impl Fn(u8) -> bool) -> usize {
    text.iter()
        .take(limit)
        .take_while(|&&byte| belongs(byte))
        .count()
}

/// Returns how many bytes at the end of `text` pass `belongs`, up to `limit`.
#[inline(always)]
pub fn trailing(text: &[u8], limit: usize, belongs: impl Fn(u8) -> bool) -> usize {
    text.iter()
        .rev()
        .take(limit)
        .take_while(|&&byte| belongs(byte))
        .count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_another_byte_at_the_limit_or_with_the_text() {
        assert_eq!(leading(b"--a---", 9, |byte| byte == b'-'), 2);
        assert_eq!(trailing(b"--a---", 9, |byte| byte == b'-'), 3);
        assert_eq!(leading(b"----", 3, |byte| byte == b'-'), 3);
        assert_eq!(trailing(b"----", 3, |byte| byte == b'-'), 3);
        assert_eq!(leading(b"--", 9, |byte| byte == b'-'), 2);
        assert_eq!(trailing(b"", 9, |byte| byte == b'-'), 0);
    }
}
