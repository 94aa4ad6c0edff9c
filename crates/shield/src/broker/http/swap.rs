//! Swaps stand-ins for their values in the parts of a request.
//!
//! Security property: a value goes only at a place that its permit allows, and is escaped there as
//! that part of the request needs.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use data_encoding::BASE64;
use hushgate_core::access::Slot;
use hushgate_redact::stand_in;
use hyper::header::{CONTENT_TYPE, HeaderMap};
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::broker::gate::{Permitted, Usage};

/// The bytes that a URL escapes in a value: all but those that RFC 3986 calls unreserved.
pub(super) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// The bytes that are escaped in a value that goes into a path, which keeps its `:` and `/`.
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b':').remove(b'/');

/// The start of a header that has a Basic login.
const BASIC: &[u8] = b"Basic ";

/// The kind of a body, which decides how a value is written into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Media {
    /// JSON, where the stand-in is inside a string.
    Json,
    /// A form that is encoded like a query.
    Form,
    /// Anything else, which gets the value as it is.
    Other,
}

impl Media {
    /// Returns the kind of body that `headers` announce.
    pub fn of(headers: &HeaderMap) -> Self {
        let Some(content_type) = headers.get(CONTENT_TYPE) else {
            return Self::Other;
        };
        let content_type = content_type
            .to_str()
            .unwrap_or_default()
            .to_ascii_lowercase();
        if content_type.contains("json") {
            Self::Json
        } else if content_type.contains("x-www-form-urlencoded") {
            Self::Form
        } else {
            Self::Other
        }
    }
}

/// The part of a request that a text is.
#[derive(Clone, Copy)]
enum RequestPart<'n> {
    /// The value of the header with this name.
    Header(&'n str),
    Path,
    /// The parameter of the query with this name.
    Query(&'n str),
    Body(Media),
}

impl<'n> RequestPart<'n> {
    /// Returns the place of a stand-in that follows the text `before` in this part.
    fn slot(self, before: &'n [u8]) -> Slot<'n> {
        match self {
            Self::Header(name) => Slot::Header(name),
            Self::Path => Slot::Path(before),
            Self::Query(name) => Slot::Query(name),
            Self::Body(_) => Slot::Body,
        }
    }

    /// Adds `value` to `text`, in the form that this part needs.
    fn write(self, value: &[u8], text: &mut Vec<u8>) {
        match self {
            Self::Header(_) | Self::Body(Media::Other) => text.extend_from_slice(value),
            Self::Path => text.extend(percent_encode(value, RESERVED_IN_PATH).flat_map(str::bytes)),
            Self::Query(_) | Self::Body(Media::Form) => {
                text.extend(percent_encode(value, RESERVED).flat_map(str::bytes));
            }
            Self::Body(Media::Json) => {
                let quoted = serde_json::Value::from(String::from_utf8_lossy(value)).to_string();
                text.extend_from_slice(&quoted.as_bytes()[1..quoted.len() - 1]);
            }
        }
    }

    /// Returns the word for this part in the diagnostic log.
    fn word(self) -> &'static str {
        match self {
            Self::Header(_) => "header",
            Self::Path => "path",
            Self::Query(_) => "query",
            Self::Body(_) => "body",
        }
    }
}

/// A stand-in at a place where its value may go.
struct Hit<'s> {
    range: Range<usize>,
    value: &'s Permitted<'s>,
}

/// Swaps stand-ins in the parts of one request.
pub(super) struct Swapper<'s, 'u> {
    permitted: &'s [Permitted<'s>],
    usage: &'s mut Usage<'u>,
}

impl<'s, 'u> Swapper<'s, 'u> {
    /// Makes a swapper of the `permitted` values, which it reads through `usage`.
    pub fn new(permitted: &'s [Permitted<'s>], usage: &'s mut Usage<'u>) -> Self {
        Self { permitted, usage }
    }

    /// Returns the new value of a header, if it changes.
    ///
    /// A stand-in may be a whole Basic login, or a part of one.
    pub fn header(&mut self, name: &str, value: &[u8]) -> Option<Vec<u8>> {
        let part = RequestPart::Header(name);
        if let Some(swapped) = self.swap(value, part) {
            return Some(swapped);
        }

        let (scheme, encoded) = value.split_at_checked(BASIC.len())?;
        if !scheme.eq_ignore_ascii_case(BASIC) {
            return None;
        }
        let login = BASE64.decode(encoded).ok()?;
        let swapped = self.swap(&login, part)?;
        Some([scheme, BASE64.encode(&swapped).as_bytes()].concat())
    }

    /// Returns the path and the query, with the values that may go there.
    pub fn target(&mut self, path: &str, query: Option<&str>) -> Vec<u8> {
        let path = path.as_bytes();
        let mut target = self
            .swap(path, RequestPart::Path)
            .unwrap_or_else(|| path.to_vec());
        let Some(query) = query else {
            return target;
        };

        let mut separator = b'?';
        for parameter in query.split('&') {
            let part = RequestPart::Query(parameter_name(parameter));
            let swapped = self.swap(parameter.as_bytes(), part);
            target.push(separator);
            target.extend_from_slice(swapped.as_deref().unwrap_or(parameter.as_bytes()));
            separator = b'&';
        }
        target
    }

    /// Returns the new body, if it changes.
    pub fn body(&mut self, body: &[u8], media: Media) -> Option<Vec<u8>> {
        self.swap(body, RequestPart::Body(media))
    }

    /// Returns `text` with its values, or `None` if nothing in it is to be swapped.
    fn swap(&mut self, text: &[u8], part: RequestPart) -> Option<Vec<u8>> {
        if !stand_in::is_in(text) {
            return None;
        }
        let hits = self.find(text, part);
        if hits.is_empty() {
            self.usage.explain_unsent(text, self.permitted, part.word());
            return None;
        }

        let mut swapped = Vec::new();
        let mut copied = 0;
        for Hit { range, value } in hits {
            if range.start < copied {
                continue;
            }
            swapped.extend_from_slice(&text[copied..range.start]);
            part.write(self.usage.reveal_to_send(value, part.word()), &mut swapped);
            copied = range.end;
        }
        swapped.extend_from_slice(&text[copied..]);

        self.usage
            .explain_unsent(&swapped, self.permitted, part.word());
        Some(swapped)
    }

    /// Finds the stand-ins that may be swapped, in order. At one offset, the longer is first.
    fn find(&self, text: &[u8], part: RequestPart) -> Vec<Hit<'s>> {
        let mut hits = Vec::new();
        for value in self.permitted {
            for spelling in spellings(&value.stand_in().text) {
                for start in memmem::find_iter(text, spelling.as_bytes()) {
                    if value.allows(part.slot(&text[..start])) {
                        hits.push(Hit {
                            range: start..start + spelling.len(),
                            value,
                        });
                    }
                }
            }
        }
        hits.sort_by_key(|hit| (hit.range.start, Reverse(hit.range.end)));
        hits
    }
}

/// Lists how a client may write `stand_in`: as it is, and with its padding or its colon escaped.
fn spellings(stand_in: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let escaped = if stand_in.contains(['=', ':']) {
        Some(Cow::Owned(stand_in.replace('=', "%3D").replace(':', "%3A")))
    } else {
        None
    };
    std::iter::once(Cow::Borrowed(stand_in)).chain(escaped)
}

/// Returns the name of a query's `parameter`, or an empty text if it has no certain one.
fn parameter_name(parameter: &str) -> &str {
    match parameter.split_once('=') {
        // Some servers also end a parameter at a semicolon.
        Some((name, _)) if !parameter.contains(';') => name,
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use hushgate_core::access::Purpose;

    use super::*;
    use crate::broker::testing::{World, value};

    const SHOP: &str = "https://shop.test";
    const MAIL: &str = "https://mail.test";

    /// Runs `work` with the swapper of a request to `url`, and returns its result as text.
    fn swapped(
        world: &World,
        url: &str,
        work: impl FnOnce(&mut Swapper) -> Option<Vec<u8>>,
    ) -> Option<String> {
        let snapshot = world.stand_ins.snapshot();
        let admitted = world.admitted(url);
        let mut usage = admitted.begin(&snapshot);
        let permitted = usage.permitted(Purpose::Send);

        let text = work(&mut Swapper::new(&permitted, &mut usage))?;
        Some(String::from_utf8(text).unwrap())
    }

    fn header(world: &World, url: &str, name: &str, text: &str) -> Option<String> {
        swapped(world, url, |swapper| swapper.header(name, text.as_bytes()))
    }

    fn target(world: &World, url: &str, path: &str, query: Option<&str>) -> String {
        swapped(world, url, |swapper| Some(swapper.target(path, query))).unwrap()
    }

    fn body(world: &World, url: &str, text: &str, media: Media) -> Option<String> {
        swapped(world, url, |swapper| swapper.body(text.as_bytes(), media))
    }

    fn basic(scheme: &str, password: &str) -> String {
        format!(
            "{scheme} {}",
            BASE64.encode(format!("me:{password}").as_bytes())
        )
    }

    #[test]
    fn every_permitted_stand_in_is_swapped_and_no_other() {
        let world = World::new();
        let shop = world.stand_in("SHOP_KEY");
        let mail = world.stand_in("MAIL_KEY");
        let real = value("SHOP_KEY");

        let mixed = header(
            &world,
            SHOP,
            "x-key",
            &format!("{shop}{shop} {mail} {shop}."),
        );

        assert_eq!(mixed.unwrap(), format!("{real}{real} {mail} {real}."));
        assert_eq!(header(&world, SHOP, "x-key", mail), None);
        assert_eq!(header(&world, SHOP, "x-key", &shop[..shop.len() - 1]), None);
    }

    #[test]
    fn a_stand_in_is_swapped_inside_a_basic_login() {
        let world = World::new();
        let shop = world.stand_in("SHOP_KEY");

        let login = header(&world, SHOP, "authorization", &basic("basic", shop));

        assert_eq!(login.unwrap(), basic("basic", &value("SHOP_KEY")));
        assert_eq!(
            header(&world, MAIL, "authorization", &basic("Basic", shop)),
            None
        );
        assert_eq!(
            header(&world, SHOP, "authorization", &basic("Token", shop)),
            None
        );
    }

    #[test]
    fn a_providers_key_goes_only_into_the_header_that_the_provider_reads() {
        let world = World::new();
        let url = "https://api.openai.com";
        let key = world.stand_in("OPENAI_API_KEY");

        assert_eq!(
            header(&world, url, "authorization", key),
            Some(value("OPENAI_API_KEY"))
        );
        assert_eq!(header(&world, url, "user-agent", key), None);
        assert_eq!(
            header(&world, url, "user-agent", &basic("Basic", key)),
            None
        );
        assert_eq!(target(&world, url, "/", Some(key)), format!("/?{key}"));
    }

    #[test]
    fn the_path_and_the_body_get_a_value_only_by_the_config() {
        let world = World::new();
        let path = format!("/{}", world.stand_in("SHOP_KEY"));

        assert_eq!(target(&world, SHOP, &path, None), path);
        assert_eq!(body(&world, SHOP, &path, Media::Other), None);
    }

    #[test]
    fn a_value_is_escaped_as_each_part_needs() {
        let world = World::new();
        let key = world.stand_in("MAIL_KEY");
        let in_path = "Zq81/Lm42:Rt07%2BVw55%22Hy37%26Pd90";
        let in_query = "Zq81%2FLm42%3ARt07%2BVw55%22Hy37%26Pd90";
        let in_json = r#"Zq81/Lm42:Rt07+Vw55\"Hy37&Pd90"#;

        assert_eq!(
            target(
                &world,
                MAIL,
                &format!("/{key}/a"),
                Some(&format!("a&&k={key}&"))
            ),
            format!("/{in_path}/a?a&&k={in_query}&")
        );
        assert_eq!(body(&world, MAIL, key, Media::Form).unwrap(), in_query);
        assert_eq!(body(&world, MAIL, key, Media::Json).unwrap(), in_json);
        assert_eq!(
            body(&world, MAIL, key, Media::Other).unwrap(),
            value("MAIL_KEY")
        );
    }

    #[test]
    fn a_stand_in_is_found_with_its_padding_escaped() {
        let world = World::new();
        let escaped = world.stand_in("PADDED_KEY").replace('=', "%3D");
        assert!(escaped.ends_with("%3D%3D"));

        let sent = target(&world, MAIL, "/", Some(&format!("k={escaped}")));

        assert_eq!(
            sent,
            format!("/?k={}", value("PADDED_KEY").replace('=', "%3D"))
        );
    }

    #[test]
    fn a_parameter_with_a_semicolon_has_no_certain_name() {
        assert_eq!(parameter_name("key=a=b"), "key");
        assert_eq!(parameter_name("key=a;text=b"), "");
        assert_eq!(parameter_name("key"), "");
    }

    #[test]
    fn the_content_type_tells_the_media() {
        for (content_type, media) in [
            ("application/vnd.api+JSON; charset=utf-8", Media::Json),
            ("application/x-www-form-urlencoded", Media::Form),
            ("multipart/form-data", Media::Other),
        ] {
            let headers = HeaderMap::from_iter([(CONTENT_TYPE, content_type.parse().unwrap())]);
            assert_eq!(Media::of(&headers), media);
        }
    }
}
