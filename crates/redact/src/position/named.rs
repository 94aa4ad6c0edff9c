//! Finds the values that follow a telling name.
//!
//! The name is the run of letters, digits, `_` and `-` around a keyword. The first rule that fits
//! it decides:
//!
//! | Text | Rule |
//! |---|---|
//! | `Bearer VALUE` | `authorization::bearer` |
//! | `DIRENV_DIFF=VALUE` | [`environment_record`] |
//! | `Authorization: Basic VALUE` | `authorization::header` |
//! | `password=VALUE`, on the line after `username=` | [`CredentialHelper`] |
//! | `"SecretString": "VALUE"` | `record::value` |
//! | `api_key    VALUE` | `table` |
//! | `Cookie: sid=VALUE` | `cookie::header` |
//! | `PASSWORD=VAL;UE` | `password::with_signs` |
//! | `api_key = "VALUE"` | `literal` must accept the value, and `field_name` the name |

use std::ops::Range;

use memchr::memmem;

use super::assignment::{Assignment, Quoting};
use super::judge::Judge;
use super::placeholder::is_placeholder;
use super::{
    PASSWORD, SECRET, authorization, cookie, field_name, literal, password, record, table,
};
use crate::findings::Findings;
use crate::runs;

const LONGEST_NAME: usize = 128;

/// The variables in which direnv and mise keep the values that they set, compressed.
const ENVIRONMENT_RECORDS: [&str; 3] = ["DIRENV_DIFF", "__MISE_DIFF", "__MISE_SESSION"];

/// For each byte, whether a name can have it. A table is quicker than the tests.
static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        byte += 1;
    }
    table
};

/// Examines the name that has a keyword at `keyword`, and returns where the next name may start.
pub fn examine(text: &[u8], keyword: usize, findings: &mut Findings) -> usize {
    let end = keyword
        + text[keyword..]
            .iter()
            .take_while(|&&byte| is_in_name(byte))
            .count();
    if !text.get(end).is_some_and(|&byte| may_lead_to_value(byte)) {
        return end;
    }

    let start = end - runs::trailing(&text[..end], LONGEST_NAME, is_in_name);
    let masked_to = mask_value_of(start..end, &mut Judge { text, findings });
    masked_to.unwrap_or(end)
}

#[inline(always)]
fn is_in_name(byte: u8) -> bool {
    IN_NAME[usize::from(byte)]
}

/// Returns whether a value can follow a name that `byte` comes right after.
#[inline(always)]
fn may_lead_to_value(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'\'')
        || matches!(byte, b'=' | b':' | b'>' | b'(' | b'[' | b',' | b'|' | b'?')
}

/// Masks the value that follows the name at `range` if it is a secret, and then returns its end.
fn mask_value_of(range: Range<usize>, judge: &mut Judge) -> Option<usize> {
    let text = judge.text;
    let name = &text[range.clone()];
    if name.eq_ignore_ascii_case(b"bearer") && text[range.end] == b' ' {
        return authorization::bearer(judge, range.end + 1);
    }
    if ENVIRONMENT_RECORDS
        .iter()
        .any(|record| name == record.as_bytes())
    {
        return environment_record(judge, range.end);
    }

    if let Some(end) = record::value::secret_string(text, range.clone(), judge.findings) {
        return Some(end);
    }

    let Some(assignment) = Assignment::after(text, range.clone()) else {
        return table::examine(range, judge);
    };
    let start = assignment.value_start;
    if cookie::is_header(name)
        && let Some(end) = cookie::header(text, start, judge.findings)
    {
        return Some(end);
    }
    if last_word(name).eq_ignore_ascii_case(b"authorization") {
        return authorization::header(judge, start);
    }
    if let Some(helper) = CredentialHelper::answering(text, range.start..start) {
        return judge.value(
            start,
            |byte| !helper.ends_value(byte),
            PASSWORD,
            |password| !is_placeholder(password),
        );
    }

    let with_signs = password::with_signs(text, range.clone(), &assignment, judge.findings);
    let without = judge.value(
        start,
        |byte| assignment.value_may_have(byte),
        SECRET,
        |value| is_secret(text, range.clone(), &assignment, value),
    );
    with_signs.max(without)
}

/// Returns whether `value`, which `assignment` gives to the `name`, is a secret.
pub fn is_secret(text: &[u8], name: Range<usize>, assignment: &Assignment, value: &[u8]) -> bool {
    if assignment.quoting == Quoting::Variable && password::is_phrase(value) {
        let is_argument = text.get(assignment.value_start + value.len()) == Some(&b',');
        if !is_argument && field_name::names_password(text, name.clone()) {
            return true;
        }
    }
    if !literal::is_literal(text, assignment, value) {
        return false;
    }
    field_name::suits(text, name.clone(), value)
        || (field_name::names_password(text, name)
            && password::is_chosen(value, assignment.quoting))
}

/// Returns what follows the last `-` or `_` of `name`.
fn last_word(name: &[u8]) -> &[u8] {
    name.rsplit(|byte| b"-_".contains(byte))
        .next()
        .unwrap_or(name)
}

/// Masks the zlib data in base64 that follows the name of a record, however a shell or JSON quotes
/// it.
fn environment_record(judge: &mut Judge, name_end: usize) -> Option<usize> {
    const LONGEST_GAP: usize = 8;
    const SHORTEST_RECORD: usize = 16;
    /// How the header of zlib data starts, in base64.
    const ZLIB_START: &[u8] = b"e";

    let gap = runs::leading(&judge.text[name_end..], LONGEST_GAP, |byte| {
        b"=: $\"'".contains(&byte)
    });
    judge.value(
        name_end + gap,
        |byte| byte.is_ascii_alphanumeric() || b"-_+/=".contains(&byte),
        SECRET,
        |value| value.len() >= SHORTEST_RECORD && value.starts_with(ZLIB_START),
    )
}

/// A program that answers with a password. Its format leaves no doubt, so the password need not
/// look random.
#[derive(Clone, Copy)]
enum CredentialHelper {
    /// git's helpers answer `username=…`, and `password=…` on the next line.
    Git,
    /// Docker's helpers answer `"Username":"…","Secret":"…"`.
    Docker,
}

impl CredentialHelper {
    /// How far before the password the user's name may be.
    const REACH: usize = 300;

    /// Returns the helper whose answer has `lead`, which is a name and its operator.
    fn answering(text: &[u8], lead: Range<usize>) -> Option<Self> {
        let before = &text[lead.start.saturating_sub(Self::REACH)..lead.start];
        match &text[lead] {
            b"password=" if previous_line(before)?.starts_with(b"username=") => Some(Self::Git),
            b"Secret\":\"" | b"Secret\": \""
                if memmem::find(before, b"\"Username\":").is_some() =>
            {
                Some(Self::Docker)
            }
            _ => None,
        }
    }

    fn ends_value(self, byte: u8) -> bool {
        match self {
            Self::Git => matches!(byte, b'\r' | b'\n'),
            Self::Docker => matches!(byte, b'"' | b'\n'),
        }
    }
}

/// Returns the last line of `text`, if a line end follows it.
fn previous_line(text: &[u8]) -> Option<&[u8]> {
    text.strip_suffix(b"\n")?
        .rsplit(|&byte| byte == b'\n')
        .next()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{VALUE, assert_found, assert_left_alone};

    #[test]
    fn a_random_literal_is_masked_only_under_a_telling_name() {
        assert_found("api_key = \"<>\";", VALUE, SECRET);
        assert_found("DB_PASSWORD=<>\n", VALUE, SECRET);
        assert_left_alone(&format!("cache_key = \"{VALUE}\";"));
        assert_left_alone(&format!("api_key.{VALUE}"));
        assert_left_alone("api_key = load_key(2)");
    }

    #[test]
    fn a_helpers_password_is_masked_whole_but_only_after_its_user() {
        let password = "blue horse 7!";
        assert_found("username=u\npassword=<>\r\nhost=h", password, PASSWORD);
        assert_found(r#"{"Username":"u","Secret":"<>"}"#, password, PASSWORD);
        assert_left_alone(&format!("host=h\npassword={password}\n"));
        assert_left_alone(&format!(r#"{{"Secret":"{password}"}}"#));
        assert_left_alone("username=u\npassword=${PASSWORD}\n");
    }

    #[test]
    fn a_record_of_direnv_or_mise_is_masked_if_it_is_zlib_data() {
        let record = format!("eJ{VALUE}==");
        assert_found("export DIRENV_DIFF=$'<>';", &record, SECRET);
        assert_found(r#"{"__MISE_SESSION": "<>"}"#, &record, SECRET);
        assert_left_alone(&format!("DIRENV_DIFF={VALUE}"));
    }
}
