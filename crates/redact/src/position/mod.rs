//! Finds secrets that give themselves away by where they sit, and weak values, which are masked
//! only in such places.
//!
//! One pass finds the `keywords`. Each leads to a rule, which reads the text around it:
//!
//! | Keyword | Rule | Example |
//! |---|---|---|
//! | `://` | `url`, `webhook` | `postgres://app:SECRET@db` |
//! | the end of `data:` or `"value":` | `record` | `"sensitive": true, "value": "SECRET"` |
//! | the flag in a line of a cookie jar | `cookie` | what `curl -c` writes |
//! | a flag, such as ` -p` | `flag` | `mysql -pSECRET` |
//! | `-begin ` | `private_key` | a PEM block |
//! | part of a name, such as `token` | `named` | `api_token = "SECRET"` |
//!
//! These rules guess, so most of their code says what is not a secret: code, samples, hashes and
//! placeholders. None of that can uncover a known value, which is found separately.

mod assignment;
mod authorization;
mod cookie;
mod field_name;
mod flag;
mod judge;
mod keywords;
mod literal;
mod named;
mod password;
mod placeholder;
mod private_key;
mod record;
mod table;
mod url;
mod weak;
mod webhook;

use self::weak::WeakValues;
pub use self::weak::{WeakValue, secret_fields_with};
use crate::findings::Findings;

const AUTHORIZATION: &str = "authorization";
const COOKIE: &str = "cookie";
const PASSWORD: &str = "password";
const PRIVATE_KEY: &str = "private-key";
const SECRET: &str = "secret";
const URL_CREDENTIAL: &str = "url-credential";
const WEBHOOK: &str = "webhook";

/// The labels of the markers for unknown secrets that were found by their position.
pub const LABELS: [&str; 7] = [
    AUTHORIZATION,
    COOKIE,
    PASSWORD,
    PRIVATE_KEY,
    SECRET,
    URL_CREDENTIAL,
    WEBHOOK,
];

/// The finder of secrets by their position.
pub struct PositionFinder {
    weak: WeakValues,
}

impl PositionFinder {
    /// Returns a finder that also masks the `weak` values.
    pub fn new(weak: Vec<WeakValue>) -> Self {
        Self {
            weak: WeakValues::new(weak),
        }
    }

    /// Adds what sits in the place of a credential in `text` to `findings`.
    pub fn find<'p>(&'p self, text: &[u8], findings: &mut Findings<'p>) {
        // A name may hold several keywords, and is examined once.
        let mut examined_to = 0;
        keywords::each(text, |keyword| match text[keyword..] {
            [b':', ..] => {
                url::examine(text, keyword + "://".len(), &self.weak, findings);
                webhook::examine(text, keyword + "://".len(), findings);
            }
            [b't' | b'T', b'a' | b'A', ..] => record::kubernetes::examine(text, keyword, findings),
            [b'u' | b'U', ..] => record::value::examine(text, keyword, findings),
            [b'e' | b'E', ..] => cookie::jar(text, keyword, findings),
            [b' ', ..] => flag::examine(text, keyword, findings),
            [b'-', ..] => private_key::examine(text, keyword, findings),
            _ if keyword >= examined_to => examined_to = named::examine(text, keyword, findings),
            _ => {}
        });

        self.weak.find(text, findings);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Builder;
    use crate::findings::End;
    use crate::testing::{VALUE, mask};

    #[test]
    fn each_keyword_leads_to_its_rule() {
        let text = "x://u:<>@h\nmysql -p<>\napi_token=<>".replace("<>", VALUE);
        let expected = [
            "x://u:[REDACTED:url-credential]@h",
            "mysql -p[REDACTED:password]",
            "api_token=[REDACTED:secret]",
        ];
        assert_eq!(mask(&Builder::default().build(), text), expected.join("\n"));
    }

    #[test]
    fn a_name_with_several_keywords_is_examined_once() {
        let finder = PositionFinder::new(Vec::new());
        let mut findings = Findings::new(End::Closed);
        finder.find(format!("AUTH_SECRET_KEY={VALUE}").as_bytes(), &mut findings);
        assert_eq!(findings.spans.len(), 1);
    }
}
