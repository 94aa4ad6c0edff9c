//! Laws of the masker, over texts that mix secrets in many forms with what nearly looks like them.

use std::sync::{Arc, LazyLock};

use data_encoding::{BASE32, BASE64, HEXLOWER};
use hushgate_redact::{Builder, Labels, Masker, Role, Stream};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

const SECRETS: [&str; 4] = [
    "fakeZq81Lm42Rt07Vw55",
    "x7Qz9w",
    "fake\"Zq&81 Lé",
    "fakeLineOne81Zq\nfakeLineTwo42Lm",
];

static MASKER: LazyLock<Arc<Masker>> = LazyLock::new(|| {
    let mut builder = Builder::default();
    for (key, secret) in ["A", "B", "C", "D"].into_iter().zip(SECRETS) {
        builder.secret(key, secret.as_bytes(), Role::Value);
    }
    builder.weak("DB_PASSWORD", b"postgres");
    Arc::new(builder.build())
});

fn forms(secret: &str) -> Vec<Vec<u8>> {
    let bytes = secret.as_bytes();
    let each = |write: fn(u8) -> String| bytes.iter().copied().map(write).collect::<String>();
    let row = |(number, row): (usize, &[u8])| {
        let pairs: Vec<_> = row.chunks(2).map(|pair| HEXLOWER.encode(pair)).collect();
        format!(
            "{:08x}: {:40} {}\n",
            number * 16,
            pairs.join(" "),
            String::from_utf8_lossy(row).replace('\n', ".")
        )
    };
    let texts = [
        secret.to_owned(),
        secret.to_uppercase(),
        secret.chars().rev().collect(),
        BASE64.encode(&[b"u:", bytes].concat()),
        BASE32.encode(bytes),
        HEXLOWER.encode(bytes),
        each(|byte| format!("%{byte:02X}")),
        secret
            .replace('"', "\\\"")
            .replace('\n', "\\n")
            .replace('&', "\\u0026"),
        secret.replace('"', "&quot;"),
        format!("{}\x1b[1;31m\x1b[K{}", &secret[..3], &secret[3..]),
        format!(
            "\n{}",
            bytes.chunks(16).enumerate().map(row).collect::<String>()
        ),
    ];
    let wide = secret.encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain([wide])
        .collect()
}

fn innocent() -> impl Strategy<Value = Vec<u8>> {
    let signs = [
        " ",
        "\n",
        "\r\n",
        "\t",
        "=",
        ": ",
        "\"",
        "'",
        "\\",
        "\\n",
        "%",
        "%2",
        "&",
        "&amp;",
        "\x1b",
        "\x1b[0m",
        "\0",
        "é",
        "-",
        "/",
        "@",
        ".",
        ",",
        "://",
        "fake",
        "ghp_",
        "token",
        "password",
        "hello world",
        "[REDACTED:A]",
        "[REDACTED:",
    ];
    select(signs.to_vec()).prop_map(Vec::from)
}

fn piece() -> impl Strategy<Value = Vec<u8>> {
    let form = || {
        select(
            SECRETS
                .iter()
                .flat_map(|secret| forms(secret))
                .collect::<Vec<_>>(),
        )
    };
    let leads = [
        "ghp_",
        "Authorization: Bearer ",
        "api_key=\"",
        "https://u:",
        "username=u\npassword=",
        "sk-ant-api03-",
        "",
        "\nCookie: a=b; sid=",
        "\nDB_PASSWORD=x7;Q(",
        "https://u:a/",
        "https://a.test/hooks/",
        "\nkind: Secret\ndata:\n  a: ",
        "\n id | token\n----+---\n 1 | ",
    ];
    let frames = ["BEGIN", "END"]
        .map(|edge| format!("-----{edge} RSA {} KEY-----\n", "PRIVATE").into_bytes());
    prop_oneof![
        8 => innocent(),
        2 => form(),
        2 => (form(), any::<Index>(), any::<bool>()).prop_map(|(form, at, is_head)| {
            let (head, tail) = form.split_at(at.index(form.len()));
            if is_head { head } else { tail }.to_vec()
        }),
        2 => (select(leads.to_vec()), "[a-zA-Z0-9]{4,64}").prop_map(|(lead, body)| format!("{lead}{body}").into_bytes()),
        1 => select(vec!["DB_PASSWORD=postgres", "postgres://app:postgres@db"]).prop_map(Vec::from),
        1 => "[a-zA-Z0-9 ]{1,64}".prop_map(|body| format!(r#"{{"value": "{body}", "sensitive": true}}"#).into_bytes()),
        1 => select(frames.to_vec()),
        1 => vec(any::<u8>(), 1..4),
        1 => (innocent(), 1..1200usize).prop_map(|(sign, count)| sign.repeat(count / sign.len() + 1)),
    ]
}

fn text() -> impl Strategy<Value = Vec<u8>> {
    vec(piece(), 0..14).prop_map(|pieces| pieces.concat())
}

fn mask(text: &[u8]) -> String {
    MASKER
        .mask(text, &mut Labels::new())
        .escape_ascii()
        .to_string()
}

fn stream(mut text: &[u8], sizes: &[usize], pauses: bool) -> String {
    let (mut stream, mut out) = (Stream::new(MASKER.clone()), Vec::new());
    let mut sizes = sizes.iter().cycle();
    while let Some(&size) = sizes.next().filter(|_| !text.is_empty()) {
        let (piece, rest) = text.split_at(size.min(text.len()));
        stream.push(piece, &mut out);
        if pauses {
            stream.pause(&mut out);
        }
        text = rest;
    }
    stream.finish(&mut out);
    out.escape_ascii().to_string()
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1..4usize, 1..100usize], 1..5)
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_chunking_without_a_pause_gives_the_same_output(text in text(), sizes in sizes()) {
        prop_assert_eq!(stream(&text, &sizes, false), mask(&text), "{}", text.escape_ascii());
    }

    // A second pass may find more where a marker makes a word boundary between two secrets that touched, or brings
    // random text close to a key's stray first line.
    #[test]
    fn masking_twice_is_masking_once(pieces in vec(piece(), 0..14), gap in select(vec![" ; ", ",\n"])) {
        let text = pieces.into_iter().filter(|piece| !piece.starts_with(b"-----BEGIN")).collect::<Vec<_>>().join(gap.as_bytes());
        let once = MASKER.mask(&text, &mut Labels::new());
        prop_assert_eq!(mask(&once), once.escape_ascii().to_string(), "{}", text.escape_ascii());
    }

    #[test]
    fn no_surroundings_and_no_pauses_let_half_of_a_value_through(before in text(), after in text(), sizes in sizes()) {
        let secret = "madeUp3Hk96Tb10Yc74Jd";
        let mut builder = Builder::default();
        builder.secret("K", secret.as_bytes(), Role::Value);
        let (mut stream, mut out) = (Stream::new(Arc::new(builder.build())), Vec::new());
        for piece in [&before, secret.as_bytes(), &after].concat().chunks(sizes[0]) {
            stream.push(piece, &mut out);
            stream.pause(&mut out);
        }
        stream.finish(&mut out);
        let out = out.escape_ascii().to_string();
        prop_assert!(!out.contains(&secret[..8]) && !out.contains(&secret[8..12]) && !out.contains(&secret[17..]), "{}", out);
    }

    #[test]
    fn text_with_no_secret_comes_out_byte_for_byte(signs in vec(innocent(), 0..12), sizes in sizes()) {
        let text = signs.join(&b' ');
        prop_assert_eq!(stream(&text, &sizes, true), text.escape_ascii().to_string());
    }
}

#[test]
fn a_large_piece_gives_the_same_output_as_small_ones() {
    const MIDDLE: usize = 1 << 19;
    let key = format!(
        "-----BEGIN {0} KEY-----\n{1}-----END {0} KEY-----",
        "PRIVATE",
        format!("{}\n", BASE64.encode(SECRETS[0].as_bytes())).repeat(4000)
    );
    for (secret, before_middle) in [
        (SECRETS[0], 0),
        (SECRETS[0], 9),
        (SECRETS[0], 20),
        (SECRETS[0], 5000),
        (&key, 300),
        (&key, 100_000),
    ] {
        let mut text = "some words\n".repeat(MIDDLE).into_bytes();
        text.truncate(2 * MIDDLE);
        text[MIDDLE - before_middle..][..secret.len()].copy_from_slice(secret.as_bytes());
        let whole = stream(&text, &[text.len()], false);
        assert!(
            whole == stream(&text, &[4096], false) && whole.contains("[REDACTED:"),
            "{before_middle}"
        );
    }
}

#[test]
fn a_long_record_gives_the_same_output_in_small_pieces() {
    let value = "Hk96Tb10Yc74Jd38Wq52";
    for (start, row, end) in [
        ("data:\n", "  a: <>\n", "kind: Secret\n"),
        ("kind: Secret\ndata:\n", "  a: <>\n", "type: a\n"),
        (
            "{\"data\": {",
            "\"a\": \"<>\",",
            "\"b\": \"\"}, \"kind\": \"Secret\"}",
        ),
        (
            "{\"value\": [",
            "\"<>\",",
            "\"\"], \"type\": \"a\", \"sensitive\": true}",
        ),
        ("{\"SecretString\": \"{", "\\\"a\\\":\\\"<>\\\",", "}\"}"),
        ("Cookie: ", "a=<>; ", "\n"),
        ("a | token\n--+--\n", "1 | <>\n", "\n"),
    ] {
        let text = format!("{start}{}{end} more", row.replace("<>", value).repeat(120));
        let whole = mask(text.as_bytes());
        assert!(!whole.contains(value), "{start}");
        assert_eq!(stream(text.as_bytes(), &[7], false), whole, "{start}");
    }
}

#[test]
fn a_long_value_is_judged_by_its_whole_name() {
    let text = format!(
        "public_api_key=\"{}\"",
        BASE64.encode(
            &(0..1500u32)
                .map(|n| ((n * n * 77) >> 3) as u8)
                .collect::<Vec<_>>()
        )
    );
    assert_eq!(stream(text.as_bytes(), &[1], false), mask(text.as_bytes()));
}

/// At one distance, the two matches lie as their patterns do in the index, and the short one looks like a repeat.
#[test]
fn a_short_value_is_masked_at_any_distance_from_a_long_one() {
    for gap in (1..1000).map(|length| ".".repeat(length)) {
        let text = format!("{}{gap}{}", SECRETS[1], SECRETS[3]);
        assert_eq!(
            mask(text.as_bytes()),
            format!("[REDACTED:B]{gap}[REDACTED:D]")
        );
    }
}
