//! Values that follow a telling name: authorization headers, credential helpers' answers, and random literals.

use std::ops::Range;

use hushgate_core::text;

use super::field_name::suits;
use super::{AUTHORIZATION, Assignment, PASSWORD, SECRET};

use crate::findings::{FIRM_MATCH, Findings, Rank};
use crate::shapes;

const LONGEST_NAME: usize = 128;

/// A value is judged by its start, which bounds the work on a line that is nothing but names.
const JUDGED: usize = 128;
const LONGEST_VALUE: usize = 16 * 1024;

/// The variables in which direnv and mise keep the values that they set, compressed.
const RECORDS: [&str; 3] = ["DIRENV_DIFF", "__MISE_DIFF", "__MISE_SESSION"];

static IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        byte += 1;
    }
    table
};

/// Looks at the name that has a keyword at `keyword`, and returns where the next may start.
pub fn examine(text: &[u8], keyword: usize, findings: &mut Findings) -> usize {
    let in_name = |byte: &&u8| IN_NAME[usize::from(**byte)];
    let end = keyword + text[keyword..].iter().take_while(in_name).count();
    if !matches!(
        text.get(end),
        Some(
            b' ' | b'\t'
                | b'='
                | b':'
                | b'"'
                | b'\''
                | b'>'
                | b'\r'
                | b'\n'
                | b'('
                | b'['
                | b','
                | b'|'
                | b'?'
        )
    ) {
        return end;
    }
    let start = end
        - text[..end]
            .iter()
            .rev()
            .take(LONGEST_NAME)
            .take_while(in_name)
            .count();
    let name = &text[start..end];
    let last_word = name
        .rsplit(|byte| b"-_".contains(byte))
        .next()
        .unwrap_or(name);
    let mut judge = Judge { text, findings };
    let masked_to = if name.eq_ignore_ascii_case(b"bearer") && text[end] == b' ' {
        judge.value(end + 1, in_credential, AUTHORIZATION, |token| {
            token.len() >= 16 && text::is_random(token, 45)
        })
    } else if RECORDS.iter().any(|record| name == record.as_bytes()) {
        environment_record(&mut judge, end)
    } else if let Some(assignment) = Assignment::after(text, start..end) {
        if last_word.eq_ignore_ascii_case(b"authorization") {
            authorization(&mut judge, assignment.start)
        } else if let Some(terminators) = helper_answer(text, start..end, assignment.start) {
            judge.value(
                assignment.start,
                |byte| !terminators.contains(&byte),
                PASSWORD,
                |password| !super::url::is_placeholder(password),
            )
        } else {
            let is_secret = |value: &[u8]| {
                is_literal(text, &assignment, value) && suits(text, start..end, value)
            };
            judge.value(
                assignment.start,
                |byte| assignment.holds(byte),
                SECRET,
                is_secret,
            )
        }
    } else {
        None
    };
    masked_to.unwrap_or(end)
}

pub struct Judge<'j, 'm> {
    pub text: &'j [u8],
    pub findings: &'j mut Findings<'m>,
}

impl Judge<'_, '_> {
    /// Returns the end of the value at `start`, if it is a secret.
    pub fn value(
        &mut self,
        start: usize,
        belongs: impl Fn(u8) -> bool,
        label: &'static str,
        is_secret: impl Fn(&[u8]) -> bool,
    ) -> Option<usize> {
        let end_within = |limit: usize| {
            start
                + self.text[start..]
                    .iter()
                    .take(limit)
                    .take_while(|&&byte| belongs(byte))
                    .count()
        };
        let head = &self.text[start..end_within(JUDGED)];
        let is_found = !head.is_empty() && is_secret(head) && !is_from_a_standard(head);
        let end = if is_found {
            end_within(LONGEST_VALUE)
        } else {
            start + head.len()
        };
        if end == self.text.len() {
            self.findings
                .undecided(start, head.len() >= FIRM_MATCH && text::is_random(head, 30));
        }
        is_found
            .then(|| self.findings.add(start..end, label, Rank::Position))
            .map(|()| end)
    }
}

/// How the sample credentials of the OAuth RFCs (5849, 6749, 6750, 7009), OpenID Connect, `otpauth:` and Azure's
/// storage emulator begin, in 8 characters each.
fn is_from_a_standard(value: &[u8]) -> bool {
    const SAMPLES: &str = "2YotnFZF tGzv3JOk czZCaGRS mF_9.B5f SlAV32hk nnch734d kkk9d7dh h480djs9 hdhd0244 ad180jjd \
                           45ghiukl hh5s93j4 kd94hf93 pfkkdhi9 7Fjfp0ZB JBSWY3DP Eby8vdM0";
    value.first_chunk::<8>().is_some_and(|start| {
        SAMPLES
            .as_bytes()
            .chunks(9)
            .any(|sample| sample.first_chunk() == Some(start))
    })
}

/// The characters that RFC 9110 allows in a credential, and the few more that providers use.
fn in_credential(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~+/=:|!%".contains(&byte)
}

/// Masks the zlib data in base64 that follows the name of a record, however a shell or JSON quotes it.
fn environment_record(judge: &mut Judge, name_end: usize) -> Option<usize> {
    let gap = judge.text[name_end..]
        .iter()
        .take(8)
        .take_while(|byte| b"=: $\"'".contains(byte))
        .count();
    let in_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte);
    judge.value(name_end + gap, in_base64, SECRET, |value| {
        value.len() >= 16 && value.starts_with(b"e")
    })
}

fn authorization(judge: &mut Judge, start: usize) -> Option<usize> {
    let text = judge.text;
    let scheme = &text[start..][..text[start..]
        .iter()
        .take(16)
        .take_while(|&&byte| in_credential(byte))
        .count()];
    let has_scheme = text.get(start + scheme.len()) == Some(&b' ');
    let start = if has_scheme {
        start + scheme.len() + 1
    } else {
        start
    };
    judge.value(start, in_credential, AUTHORIZATION, |value| {
        if has_scheme
            && scheme.eq_ignore_ascii_case(b"basic")
            && let Ok(pair) = data_encoding::BASE64.decode(value)
        {
            let mut fields = pair
                .splitn(2, |&byte| byte == b':')
                .map(super::url::is_placeholder);
            let (user, password) = (fields.next(), fields.next());
            return password.is_some()
                && (password == Some(false) || (user == Some(false) && pair.ends_with(b":")));
        }
        value.len() >= FIRM_MATCH
            && !value.starts_with(b"Credential=")
            && has_digit_or_capitals(value)
            && text.get(start + value.len()) != Some(&b'(')
            && text::is_random(value, 30)
    })
}

/// git's helpers answer `username=…⏎password=…`, and Docker's `"Username":"…","Secret":"…"`. Returns
/// what ends the value.
fn helper_answer(text: &[u8], name: Range<usize>, start: usize) -> Option<&'static [u8]> {
    let before = &text[name.start.saturating_sub(300)..name.start];
    let terminators: &[u8] = match &text[name.start..start] {
        b"password=" => {
            let previous = before
                .strip_suffix(b"\n")?
                .rsplit(|&byte| byte == b'\n')
                .next()?;
            previous.starts_with(b"username=").then_some(b"\r\n")?
        }
        b"Secret\":\"" | b"Secret\": \"" => {
            memchr::memmem::find(before, b"\"Username\":").and(Some(b"\"\n"))?
        }
        _ => return None,
    };
    Some(terminators)
}

fn has_digit_or_capitals(value: &[u8]) -> bool {
    let capitals = value
        .iter()
        .filter(|byte| byte.is_ascii_uppercase())
        .count();
    // `KIND:some_name` has both cases too, but never in one word.
    let changes_case =
        |pair: &[u8]| pair.iter().all(u8::is_ascii_alphabetic) && (pair[0] ^ pair[1]) & 32 != 0;
    let is_mixed = || {
        (value.len() / 4..=value.len() * 3 / 4).contains(&capitals)
            && value.windows(2).any(changes_case)
    };
    value.iter().any(u8::is_ascii_digit) || is_mixed()
}

/// Whether `value` is data, and not an expression, a path, a version or the start of a sentence.
fn is_literal(text: &[u8], assignment: &Assignment, value: &[u8]) -> bool {
    if value.len() < FIRM_MATCH
        || !has_digit_or_capitals(value)
        || !value.iter().any(u8::is_ascii_alphabetic)
    {
        return false;
    }
    let is_whole = match assignment.quote {
        Some(_) => text.get(assignment.start + value.len()) != Some(&b' '),
        None if assignment.is_variable => {
            let is_path = value[0] == b'/' && value.contains(&b'.');
            !is_path
                && !b"$([{".contains(&value[0])
                && !matches!(value.last(), Some(b'(' | b'[' | b')' | b']'))
        }
        None => !value.iter().any(|byte| b"([{".contains(byte)) && value[0].is_ascii_alphanumeric(),
    };
    let opens = |signs: &[&str]| signs.iter().any(|sign| value.starts_with(sign.as_bytes()));
    // A URL, a template, a path in code, an ellipsis or a regular expression.
    let opens_syntax = |at: usize| {
        matches!(
            value[at..],
            [b':', b'/', b'/', ..]
                | [b'$' | b'{', b'{', ..]
                | [b':', b':', ..]
                | [b'.', b'.', b'.', ..]
                | [b'(', b'?', ..]
                | [b'[', b'^', ..]
                | [b'A', b'-', b'Z', ..]
                | [b'a', b'-', b'z', ..]
                | [b'0', b'-', b'9', ..]
        )
    };
    let is_version = matches!(
        value,
        [b'0'..=b'9', b'.', ..] | [b'^' | b'~' | b'v' | b'0'..=b'9', b'0'..=b'9', b'.', ..]
    );
    let is_rate = value[0].is_ascii_digit()
        && value
            .split(|&byte| byte == b'/')
            .nth(1)
            .is_some_and(|unit| matches!(unit, b"s" | b"m" | b"h" | b"d"));
    is_whole
        && !is_version
        && !is_rate
        && !text::is_slot(value)
        && !opens(&[
            "./", "../", "~/", "sha1", "sha256", "sha384", "sha512", "arn:",
        ])
        && !is_password_hash(value)
        && !shapes::is_sample_jwt(value)
        && !(value.len() < JUDGED && shapes::is_unsigned_jwt(value))
        && !(0..value.len()).any(opens_syntax)
}

/// As crypt and Django write them: the scheme, then fields after dollar signs.
fn is_password_hash(value: &[u8]) -> bool {
    const SCHEMES: &str = "$1$ $2a$ $2b$ $2y$ $5$ $6$ $y$ $apr1$ $argon2 $pbkdf2 $scrypt argon2$ bcrypt md5$ pbkdf2 scrypt";
    value.contains(&b'$')
        && SCHEMES
            .split(' ')
            .any(|scheme| value.starts_with(scheme.as_bytes()))
}
