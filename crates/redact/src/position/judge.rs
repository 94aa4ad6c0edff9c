//! The last step of most rules: reads the value in a credential's place, and masks it if the rule
//! takes it for a secret.

use hushgate_core::text;

use crate::findings::{FIRM_MATCH, Findings, Hold, Rank};
use crate::runs;

/// How much of a value is judged. Judging only its start bounds the work on a line that is nothing
/// but names.
pub const JUDGED: usize = 128;

/// How much of a value is masked.
const LONGEST_VALUE: usize = 16 * 1024;

/// How much of an unfinished value must be unguessable for it to be held through a pause.
const FIRM_PERCENT: usize = 30;

/// How the sample credentials of the OAuth RFCs (5849, 6749, 6750, 7009), OpenID Connect,
/// `otpauth:` and Azure's storage emulator begin, and the constant of WebSockets (RFC 6455).
#[rustfmt::skip]
const STANDARD_SAMPLES: [&[u8; 8]; 18] = [
    b"2YotnFZF", b"tGzv3JOk", b"czZCaGRS", b"mF_9.B5f", b"SlAV32hk", b"nnch734d", b"kkk9d7dh",
    b"h480djs9", b"hdhd0244", b"ad180jjd", b"45ghiukl", b"hh5s93j4", b"kd94hf93", b"pfkkdhi9",
    b"7Fjfp0ZB", b"JBSWY3DP", b"Eby8vdM0", b"258EAFA5",
];

/// Judges values in one text, and records the secrets among them.
pub struct Judge<'j, 'm> {
    pub text: &'j [u8],
    pub findings: &'j mut Findings<'m>,
}

impl Judge<'_, '_> {
    /// Masks the value at `start` with `label` if it `is_secret`, and then returns its end.
    ///
    /// The value is the run of bytes that pass `belongs`. `is_secret` gets the first [`JUDGED`] of
    /// them, and at least one. A value that reaches the end of the text is held, secret or not.
    pub fn value(
        &mut self,
        start: usize,
        belongs: impl Fn(u8) -> bool,
        label: &'static str,
        is_secret: impl Fn(&[u8]) -> bool,
    ) -> Option<usize> {
        let rest = &self.text[start..];
        let head = &rest[..runs::leading(rest, JUDGED, &belongs)];
        let is_found = !head.is_empty() && is_secret(head) && !is_from_a_standard(head);
        let length = if is_found {
            runs::leading(rest, LONGEST_VALUE, &belongs)
        } else {
            head.len()
        };

        if length == rest.len() {
            let is_firm = head.len() >= FIRM_MATCH && text::is_random(head, FIRM_PERCENT);
            self.findings.hold(start, Hold::through_pause_if(is_firm));
        }
        if !is_found {
            return None;
        }

        let end = start + length;
        self.findings.add(start..end, label, Rank::Position);
        Some(end)
    }
}

fn is_from_a_standard(value: &[u8]) -> bool {
    value
        .first_chunk()
        .is_some_and(|start| STANDARD_SAMPLES.contains(&start))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::End;
    use crate::testing::{VALUE, random};

    /// Judges the word that `text` starts with, as a rule would that wants 20 bytes.
    fn judge(text: &str, findings: &mut Findings) -> Option<usize> {
        let mut judge = Judge {
            text: text.as_bytes(),
            findings,
        };
        judge.value(0, |byte| byte != b' ', "secret", |value| value.len() >= 20)
    }

    #[test]
    fn a_value_is_judged_by_its_start_and_masked_to_its_end() {
        let mut findings = Findings::new(End::Closed);
        assert_eq!(
            judge(&format!("{} more", random(1000)), &mut findings),
            Some(1000)
        );
        assert_eq!(findings.spans[0].range, 0..1000);
    }

    #[test]
    fn a_sample_from_a_standard_is_left_alone() {
        let mut findings = Findings::new(End::Closed);
        assert_eq!(judge(&format!("2YotnFZF{VALUE}"), &mut findings), None);
        assert!(findings.spans.is_empty());
    }

    #[test]
    fn only_a_random_start_is_held_through_a_pause() {
        for (text, expected) in [
            (&VALUE[..8], Some(0)),
            (&VALUE[..7], None),
            ("something", None),
        ] {
            let mut findings = Findings::new(End::Paused);
            judge(text, &mut findings);
            assert_eq!(findings.held_from, expected, "{text}");
        }
    }
}
