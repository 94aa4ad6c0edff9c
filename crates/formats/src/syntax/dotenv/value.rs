//! What a written value means: to hushgate, and to the loaders that read it differently.

use crate::LARGEST_SOURCE;
use hushgate_core::name;
use zeroize::Zeroizing;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quote {
    None,
    Single,
    Double,
    Backtick,
    Unclosed,
}

pub struct Value {
    /// Between the quotes, with line ends as line feeds.
    raw: Zeroizing<Vec<u8>>,
    pub quote: Quote,
}

impl Value {
    pub(super) fn new(written: &[u8], quote: Quote) -> Self {
        Self {
            raw: Zeroizing::new(replace(&replace(written, b"\r\n", b"\n"), b"\r", b"\n")),
            quote,
        }
    }

    pub fn raw(&self) -> &[u8] {
        &self.raw
    }

    /// The value to inject; `None` if its references make it larger than a source may be.
    pub fn read<'v>(&self, mut lookup: impl FnMut(&[u8]) -> Option<&'v [u8]>) -> Option<Vec<u8>> {
        match self.quote {
            Quote::Single => return Some(self.raw.to_vec()),
            Quote::Backtick => return Some([b"`", &self.raw[..], b"`"].concat()),
            Quote::Unclosed => return Some(self.raw[1..].to_vec()),
            Quote::None if self.raw.starts_with(b"'") => {
                return self.as_shell_word().or(Some(self.raw.to_vec()));
            }
            Quote::None | Quote::Double => {}
        }
        let mut value = Vec::with_capacity(self.raw.len());
        let mut rest = &self.raw[..];
        while let [first, after @ ..] = rest {
            if let Some(Reference {
                name,
                default,
                empty_is_unset,
                length,
            }) = Reference::at(rest)
            {
                let found = lookup(name).filter(|found| !(empty_is_unset && found.is_empty()));
                match (
                    found,
                    default.and_then(|default| {
                        Reference::at(default).filter(|inner| inner.length == default.len())
                    }),
                ) {
                    (None, Some(inner)) => value.extend_from_slice(
                        lookup(inner.name).or(inner.default).unwrap_or_default(),
                    ),
                    _ => value.extend_from_slice(found.or(default).unwrap_or_default()),
                }
                rest = &rest[length..];
            } else if let Some(escaped) = unescape(rest).filter(|_| self.quote == Quote::Double) {
                value.push(escaped);
                rest = &rest[2..];
            } else {
                value.push(*first);
                rest = after;
            }
            if value.len() > LARGEST_SOURCE {
                return None;
            }
        }
        Some(value)
    }

    /// What node's dotenv, python-dotenv, direnv, dotenvy, Compose or a shell may make of it instead.
    pub fn other_readings(&self) -> Vec<Vec<u8>> {
        let raw = &self.raw[..];
        let mut readings = vec![raw.to_vec()];
        if !raw.iter().any(|byte| b"#$\\\"' ".contains(byte)) {
            return readings;
        }
        if self.quote == Quote::None {
            readings.extend(raw.split(|&byte| byte == b'#').next().map(<[u8]>::to_vec));
            readings.extend(self.as_shell_word());
        }
        if raw.contains(&b'\\') {
            readings.extend([replace(raw, br"\n", b"\n"), replace(raw, br"\", b"")]);
        }
        if raw.contains(&b'$') && self.quote != Quote::Single {
            let defaults = (0..raw.len()).filter_map(|at| Reference::at(&raw[at..])?.default);
            readings.extend(defaults.take(8).map(<[u8]>::to_vec));
            if memchr::memmem::find(raw, b"${").is_none() {
                readings.extend([
                    replace(raw, b"$$", b"$"),
                    replace(raw, b"$", b""),
                    without_bare_variables(raw),
                ]);
            }
        }
        readings
    }

    /// Why common loaders would not agree on this value.
    pub fn dispute(&self) -> Option<&'static str> {
        let raw = &self.raw[..];
        let bare_dollar =
            (0..raw.len()).any(|at| raw[at] == b'$' && at + 1 < raw.len() && raw[at + 1] != b'{');
        let odd_backslash =
            (0..raw.len()).any(|at| raw[at] == b'\\' && raw.get(at + 1) != Some(&b'n'));
        match self.quote {
            Quote::Single | Quote::Unclosed => None,
            Quote::Backtick => Some("is in backticks, which only some loaders take for quotes"),
            Quote::None if raw.contains(&b'#') => Some("has a # at which some loaders cut it"),
            _ if bare_dollar => Some("has a $ that some loaders take for a variable"),
            _ if odd_backslash => Some("has a backslash that loaders read differently"),
            Quote::None if raw.iter().any(|byte| b" \t\"'\\".contains(byte)) => {
                Some("has a space, quote or backslash that some loaders reject or drop")
            }
            Quote::None | Quote::Double => None,
        }
    }

    fn as_shell_word(&self) -> Option<Vec<u8>> {
        shlex::bytes::split(&self.raw)
            .filter(|words| words.len() == 1)?
            .pop()
    }
}

/// `${NAME}`, `${NAME-default}` or `${NAME:-default}`.
struct Reference<'t> {
    name: &'t [u8],
    default: Option<&'t [u8]>,
    empty_is_unset: bool,
    length: usize,
}

impl<'t> Reference<'t> {
    fn at(text: &'t [u8]) -> Option<Self> {
        let rest = text.strip_prefix(b"${")?;
        let mut depth = 1;
        let closes = |&byte: &u8| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            depth == 0
        };
        let inside = &rest[..rest.iter().take(1024).position(closes)?];
        let (name, fallback) = inside.split_at(
            inside
                .iter()
                .position(|b| b":-".contains(b))
                .unwrap_or(inside.len()),
        );
        let default = match fallback {
            [] => None,
            [b':', b'-', default @ ..] | [b'-', default @ ..] => Some(default),
            _ => return None,
        };
        let empty_is_unset = fallback.starts_with(b":");
        name::is_variable(name).then_some(Self {
            name,
            default,
            empty_is_unset,
            length: inside.len() + 3,
        })
    }
}

fn unescape(text: &[u8]) -> Option<u8> {
    match text {
        [b'\\', b'n', ..] => Some(b'\n'),
        [b'\\', b'r', ..] => Some(b'\r'),
        [b'\\', b't', ..] => Some(b'\t'),
        [b'\\', same @ (b'"' | b'\\' | b'$'), ..] => Some(*same),
        _ => None,
    }
}

fn without_bare_variables(raw: &[u8]) -> Vec<u8> {
    let mut pieces = raw.split(|&byte| byte == b'$');
    let first = pieces.next().unwrap_or_default().iter();
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    first
        .chain(pieces.flat_map(|piece| piece.iter().skip_while(in_name)))
        .copied()
        .collect()
}

fn replace(text: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(text.len());
    let mut copied = 0;
    if text.contains(&from[0]) {
        for at in memchr::memmem::find_iter(text, from) {
            replaced.extend(text[copied..at].iter().chain(to));
            copied = at + from.len();
        }
    }
    replaced.extend_from_slice(&text[copied..]);
    replaced
}
