use data_encoding::{BASE64, BASE64URL, BASE64URL_NOPAD, HEXLOWER};
use hushgate_redact::stand_in;
use sha2::{Digest, Sha256};

use super::*;

fn with_former<T>(work: impl FnOnce(&Former) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    work(&Former::new(Salt::of_zeros(), folder.path()))
}

/// Returns `value` as the shield shows it.
fn shown(value: &str) -> String {
    let part = stand_in::secret_part(value.as_bytes());
    let secret = &value.as_bytes()[part.clone()];
    let formed = with_former(|former| former.token_for(secret));
    let stand_in = formed.unwrap_or_else(|| Salt::of_zeros().stand_in_for(secret));
    assert!(stand_in::is_in(stand_in.as_bytes()), "{stand_in}");
    [&value[..part.start], &stand_in].concat()
}

fn bytes(seed: u8, length: usize) -> Vec<u8> {
    Vec::from_iter(Salt::of_zeros().noise(&[seed]).take(length))
}

#[test]
fn base64_decodes_strictly_and_to_the_same_length() {
    for length in [16, 24, 32, 48, 64] {
        for encoding in [BASE64, BASE64URL, BASE64URL_NOPAD] {
            let value = encoding.encode(&bytes(1, length));
            let decoded = encoding.decode(shown(&value).as_bytes()).unwrap();
            assert_eq!(decoded.len(), length, "{value}");
        }
    }

    let value = BASE64.encode(&bytes(2, 64));
    for written in [
        format!("sk{}", &value[2..]),
        format!("{}\n{}", &value[..64], &value[64..]),
        format!(r"{}\/{}", &value[..9], &value[10..]),
    ] {
        let decoded = BASE64.decode(shown(&written).as_bytes()).unwrap();
        assert_eq!(decoded.len(), 64, "{written}");
    }
}

#[test]
fn a_token_keeps_what_its_sdk_checks_and_nothing_else() {
    let hex = HEXLOWER.encode(&bytes(3, 16));
    let word = &BASE64URL.encode(&bytes(4, 30))[..33];
    for (value, start, end) in [
        (format!("1234567:AA{word}"), "1234567:HUSHFAKE", ""),
        (format!("AC{hex}"), "ACfa4e", ""),
        (format!("SK{hex}"), "SKfa4e", ""),
        (format!("0x{hex}{hex}"), "0xfa4e", ""),
        (format!("{hex}-us21"), "fa4e", "-us21"),
    ] {
        let shown = shown(&value);
        assert!(shown.starts_with(start) && shown.ends_with(end), "{shown}");
        assert_eq!(shown.len(), value.len());
        assert!(!shown.contains(&hex[8..14]) && !shown.contains(&word[8..14]));
    }

    let login = shown(&format!("7654321:ab{word}"));
    assert!(login.contains(":HUSHFAKE") && !login.contains("7654321"));
}

/// Returns the base64 of a key of this shape, whose numbers are not valid.
fn outline(start: &str, secret_length: usize, end: &str) -> Vec<u8> {
    let [start, end] = [start, end].map(|hex| HEXLOWER.decode(hex.as_bytes()).unwrap());
    let key = [start, bytes(5, secret_length), end].concat();
    BASE64.encode(&key).into_bytes()
}

/// People's files hold stand-ins that were made this way. Never change an expected digest.
#[test]
fn formed_stand_ins_are_made_again_byte_for_byte() {
    let ssh = HEXLOWER.encode(
        b"openssh-key-v1\0\0\0\0\x04none\0\0\0\x04none\0\0\0\0\0\0\0\x01\
          \0\0\0\x0f\0\0\0\x0bssh-ed25519",
    );
    let keys = [
        outline("302e020100300506032b657004220420", 32, ""),
        outline("30310201010420", 32, "a00a06082a8648ce3d030107"),
        outline("30819c02010002818100ff", 127, &"020101".repeat(7)),
        outline(&ssh, 32, ""),
    ];
    let mut made = Vec::new();
    for key in keys {
        made.push(with_former(|former| former.key_for(&key)).unwrap());
    }
    made.push(shown(&format!("1234567:AA{}", "x".repeat(33))));
    made.push(shown(&format!("AC{}", "c".repeat(32))));
    made.push(shown(&"x".repeat(43)));

    let digests = made
        .iter()
        .map(|text| HEXLOWER.encode(&Sha256::digest(text)[..4]));
    assert_eq!(
        Vec::from_iter(digests).join(" "),
        "ccebe1e5 c53711cf 14449b73 a9cfbb87 a00b0a1f bb732c07 11921458"
    );
}

#[test]
fn a_key_that_is_cut_short_or_has_more_after_it_is_no_key() {
    let whole = outline("30310201010420", 32, "a00a06082a8648ce3d030107");
    let key = BASE64.decode(&whole).unwrap();
    with_former(|former| {
        assert!(former.key_for(&whole).is_some());
        for length in (0..key.len()).chain([key.len() + 1]) {
            let mut other = key.clone();
            other.resize(length, 0);
            assert_eq!(former.key_for(BASE64.encode(&other).as_bytes()), None);
        }
    });
}
