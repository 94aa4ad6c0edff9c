//! A known value is masked however a program writes it.

use data_encoding::{BASE32, BASE64, BASE64URL_NOPAD, HEXLOWER, HEXUPPER};

use crate::world::{MARKER, SECRET, World, assert_has, made_up};

#[test]
fn needs_no_word_boundary() {
    let world = World::with_secret().variable("API_TOKEN", SECRET);
    assert_eq!(
        world.agent_runs(r#"echo "${API_TOKEN:+yes}${API_TOKEN:-no}""#),
        format!("yes{MARKER}\n")
    );
    for template in ["<>", "x<>x", "<><>", "é<>é", "a=<>\r\n", "\0<>\0"] {
        world.assert_masks(template, SECRET, MARKER);
    }
}

#[test]
fn other_case_reversed_and_spaced() {
    let world = World::with_secret();
    let joined = |gap: &str| {
        SECRET
            .chars()
            .map(String::from)
            .collect::<Vec<_>>()
            .join(gap)
    };
    let wrapped = format!("{}\r\n  {}", &SECRET[..9], &SECRET[9..]);
    for form in [
        SECRET.to_uppercase(),
        SECRET.to_lowercase(),
        SECRET.chars().rev().collect(),
        joined(" "),
        joined("\n"),
        wrapped,
    ] {
        world.assert_masks("> <> <", &form, MARKER);
    }
}

#[test]
fn a_value_that_spans_lines() {
    let (one, two) = ("fakeLineOne81Zq", "fakeLineTwo42Lm");
    let world = World::new().file(".env", format!("K=\"{one}\n{two}\"\n"));
    for gap in ["\n", "\r\n", " ", "\\n"] {
        world.assert_masks("<>\n", &format!("{one}{gap}{two}"), "[REDACTED:K]");
    }
    assert_eq!(
        world.mask(format!("1\t{one}\n2\t{two}\n")),
        "1\t[REDACTED:K]\n2\t[REDACTED:K]\n"
    );
}

#[test]
fn base64_and_base32_at_every_alignment_and_wrapped() {
    let odd = "fake~~~???Zq81>>>Lm42";
    let world = World::new().file(".env", format!("API_TOKEN={SECRET}\nODD='{odd}'\n"));
    for (secret, marker) in [(SECRET, MARKER), (odd, "[REDACTED:ODD]")] {
        for (before, after) in [
            ("", "\n"),
            ("u:", ""),
            ("us:", ""),
            ("usr:", ""),
            ("user:", "xy"),
            (&"x".repeat(50), ""),
        ] {
            for encoding in [&BASE64, &BASE64URL_NOPAD, &BASE32] {
                let encoded = encoding.encode(format!("{before}{secret}{after}").as_bytes());
                let wrapped = encoded
                    .as_bytes()
                    .chunks(76)
                    .collect::<Vec<_>>()
                    .join(&b'\n');
                let masked = world.mask(wrapped);
                let (head, tail) = masked
                    .split_once(marker)
                    .unwrap_or_else(|| panic!("{masked}"));
                let bits = |rest: &str| {
                    rest.bytes().filter(u8::is_ascii_alphanumeric).count() * encoding.bit_width()
                };
                assert!(
                    bits(head) <= before.len() * 8 && bits(tail) <= after.len() * 8 + 5,
                    "{masked}"
                );
            }
        }
    }
}

#[test]
fn hex_and_the_dumps_that_tools_print() {
    let world = World::with_secret();
    for hex in [HEXLOWER, HEXUPPER] {
        world.assert_masks("0a<>0a", &hex.encode(SECRET.as_bytes()), MARKER);
    }
    for tool in [
        "xxd",
        "xxd -p",
        "xxd -g1 -u",
        "xxd -i",
        "od -c",
        "od -An -tx1",
        "od -x",
        "od -Ax -tx1z",
        "hexdump -C",
        "hexdump",
    ] {
        let dump = world.shell(&format!("{tool} < .env")).ok();
        let masked = world.mask(&dump);
        let squeezed = masked
            .to_lowercase()
            .replace([' ', '\n', ','], "")
            .replace("0x", "");
        assert_has(&masked, &[MARKER]);
        for piece in SECRET.as_bytes().windows(4) {
            let swapped = [piece[1], piece[0], piece[3], piece[2]];
            let forms = [
                String::from_utf8_lossy(piece).to_lowercase(),
                HEXLOWER.encode(piece),
                HEXLOWER.encode(&swapped),
            ];
            assert!(
                !forms.iter().any(|form| squeezed.contains(form)),
                "{tool}:\n{masked}"
            );
        }
    }
}

#[test]
fn escaped_for_json_urls_html_shells_and_compose() {
    let world = World::new().file(".env", "K='fake\"Zq&81Lm'\nL=\"fake'Z q$81</é\"\n");
    for form in [
        r#"fake\"Zq&81Lm"#,
        r#"fake\"Zq\u002681Lm"#,
        r#"fake\\\"Zq&81Lm"#,
        "fake%22Zq%2681Lm",
        "fake&quot;Zq&amp;81Lm",
        "fake&#34;Zq&#x26;81Lm",
        r#"fake\"Zq\&81Lm"#,
    ] {
        world.assert_masks(r#"{"p":"<>"}"#, form, "[REDACTED:K]");
    }
    for form in [
        "fake%27Z+q%2481%3C%2F%C3%A9",
        "fake%27Z%20q%2481%3c/%c3%a9",
        r"fake'\''Z q$81</é",
        "fake'Z q$$81</é",
        r"fake'Z q$81<\/\u00e9",
        r"fake\'Z\ q\$81\</é",
    ] {
        world.assert_masks("L: <>\n", form, "[REDACTED:L]");
    }
}

#[test]
fn utf16_in_either_order() {
    let world = World::with_secret();
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let text: Vec<u8> = format!("K={SECRET};")
            .encode_utf16()
            .flat_map(order)
            .collect();
        assert_eq!(world.mask(text).replace('\0', ""), format!("K={MARKER};"));
    }
}

#[test]
fn colour_codes_hide_nothing_and_survive() {
    let world = World::with_secret();
    world.assert_masks("\x1b[32m<>\x1b[0m", SECRET, MARKER);
    world.assert_masks(
        "\x1b[32m<>\x1b[0m",
        &format!("ghp_{}", made_up("colour", 36)),
        "[REDACTED:github-token]",
    );
    let highlighted = world.shell("grep --color=always fake .env").ok();
    assert_eq!(
        world.mask(highlighted),
        format!("API_TOKEN=\x1b[01;31m\x1b[K{MARKER}\x1b[m\x1b[K\n")
    );
}

#[test]
fn any_twelve_characters_of_the_random_part() {
    let body = made_up("fragment", 40);
    let world = World::new().file(
        ".env",
        format!(
            "API_TOKEN={SECRET}\nK=sk-ant-api03-{body}\nU=postgres://u:{}@long-host-name.example.test/x\n",
            made_up("url", 14)
        ),
    );
    assert_eq!(
        world.agent_runs("head -1 .env | cut -d= -f2 | cut -c1-14"),
        format!("{MARKER}\n")
    );
    for at in 0..=body.len() - 12 {
        world.assert_masks("…<>…", &body[at..at + 12], "[REDACTED:K]");
    }
    world.assert_untouched(
        "keys start with sk-ant-api03- and the host is long-host-name.example.test",
    );
}

#[test]
fn overlapping_values_leave_no_remainder_and_a_whole_value_names_the_marker() {
    let [a, b, c] = ["a", "b", "c"].map(|seed| made_up(seed, 9));
    let world = World::new().file(
        ".env",
        format!("URL=redis://u:{a}{b}@h\nLEFT={a}{b}\nRIGHT={b}{c}\n"),
    );
    assert_eq!(world.mask(format!("({a}{b}{c})")), "([REDACTED:LEFT])");
    assert_eq!(
        world.mask(format!("{b}{c} {a}{b}")),
        "[REDACTED:RIGHT] [REDACTED:LEFT]"
    );
}

#[test]
fn parts_of_a_value_count_on_their_own() {
    let lines = ["one", "two", "three"].map(|seed| made_up(seed, 64));
    let key = format!(
        "-----BEGIN {0} KEY-----\\n{1}\\n-----END {0} KEY-----",
        "PRIVATE",
        lines.join("\\n")
    );
    let world = World::new().file(
        ".env",
        format!(
            "DB=postgres://app:fakeZq%2381@db/x\nJ='{{\"user\":\"app\",\"password\":\"fakeLm42\"}}'\nPEM=\"{key}\"\n"
        ),
    );
    assert_eq!(
        world.mask(format!("fakeZq#81 fakeLm42 app db {}", lines[1])),
        "[REDACTED:DB] [REDACTED:J] app db [REDACTED:PEM]"
    );
}

#[test]
fn settings_stay_visible() {
    let world = World::new().file(
        ".env",
        format!("NODE_ENV=test\nPORT=3000\nDEBUG=true\nURL=https://example.test/v1\nAPI_TOKEN={SECRET}\n"),
    );
    world.assert_untouched(
        "test ok in 3000 ms, cached=true, see https://example.test/v1\nNODE_ENV=test\n",
    );
}

#[test]
fn a_weak_value_is_masked_only_where_a_credential_sits_and_the_user_is_told_once() {
    let world = World::new().file(".env", "DB_PASSWORD=postgres\n");
    assert_has(
        &world.pipe(&["redact"], "").err,
        &["DB_PASSWORD is too common"],
    );
    assert_eq!(world.pipe(&["redact"], "").err, "");
    let template = "pull postgres:16\npostgres://app:<>@db/x\nDB_PASSWORD=<>\n\"DB_PASSWORD\": \"<>\"\nDB_USER=postgres";
    world.assert_masks(template, "postgres", "[REDACTED:DB_PASSWORD]");
}

#[test]
fn a_short_value_is_masked_everywhere() {
    World::new()
        .file(".env", "DB_PASSWORD=x7Qz\n")
        .assert_masks("a<>b <>", "x7Qz", "[REDACTED:DB_PASSWORD]");
}

#[test]
fn invalid_utf8_passes_intact() {
    let bytes: Vec<u8> = (0..=255).cycle().take(200_000).collect();
    let input = [&bytes, SECRET.as_bytes(), &bytes].concat();
    assert!(
        World::with_secret().pipe(&["redact"], input).bytes
            == [&bytes, MARKER.as_bytes(), &bytes].concat()
    );
}
