//! A stand-in has its value's form, and that of a private key is another key.

use data_encoding::{BASE64, BASE64URL, HEXLOWER};
use serde_json::json;

use super::{committed, newer, requests, rsa_key, shield, with_api};
use crate::world::{World, assert_has};

/// Each file's name, and the command that prints a key for it.
const PEM_FILES: [(&str, &str); 11] = [
    ("rsa1.pem", "openssl genrsa -traditional 2048"),
    ("rsa8.pem", "openssl genrsa 3072"),
    ("odd.pem", "openssl genrsa 1031"),
    (
        "sec1.pem",
        "openssl ecparam -genkey -noout -name prime256v1",
    ),
    ("named.pem", "openssl ecparam -genkey -name secp384r1"),
    ("k1.pem", "openssl ecparam -genkey -noout -name secp256k1"),
    (
        "p256.pem",
        "openssl genpkey -algorithm EC -pkeyopt group:P-256",
    ),
    (
        "p521.pem",
        "openssl genpkey -algorithm EC -pkeyopt group:P-521",
    ),
    ("ed.pem", "openssl genpkey -algorithm ed25519"),
    ("ed448.pem", "openssl genpkey -algorithm ed448"),
    ("crlf.pem", "openssl genrsa 2048 | sed 's/$/\\r/'"),
];

/// Prints the name of each variable, the kind of its key, and a digest of the public key.
const SIGN_IN_NODE: &str = r#"
const crypto = require('crypto'), fs = require('fs');
const env = require('util').parseEnv(fs.readFileSync('.env', 'utf8'));
const decoded = text => Buffer.from(text, 'base64').toString();
const keys = {
  escaped: env.ESCAPED_KEY, lines: env.LINES_KEY, encoded: decoded(env.ENCODED_KEY),
  account: JSON.parse(env.ACCOUNT).private_key, variable: process.env.OWN_KEY,
  encodedAccount: JSON.parse(decoded(env.ACCOUNT_KEY)).private_key,
  file: require('./account.json').private_key,
};
for (const [name, pem] of Object.entries(keys)) {
  const key = crypto.createPrivateKey(pem), open = crypto.createPublicKey(key);
  const signature = crypto.sign('sha256', Buffer.from('text'), key);
  require('assert')(crypto.verify('sha256', Buffer.from('text'), open, signature));
  const digest = crypto.hash('sha256', open.export({type: 'spki', format: 'der'}));
  console.log(name, key.asymmetricKeyType, digest);
}
"#;

const SIGN_IN_PYTHON: &str = r#"
import base64, json, os
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding
def load(text): return serialization.load_pem_private_key(text.encode(), None)
for key, how in [
    (load(json.load(open('account.json'))['private_key']), [padding.PKCS1v15(), hashes.SHA256()]),
    (load(os.environ['OWN_KEY']), [ec.ECDSA(hashes.SHA256())]),
]:
    key.public_key().verify(key.sign(b'text', *how), b'text', *how)
fernet = Fernet(os.environ['FERNET_KEY'])
assert fernet.decrypt(fernet.encrypt(b'row')) == b'row'
assert len(base64.b64decode(os.environ['APP_KEY'].removeprefix('base64:'), validate=True)) == 32
"#;

fn hex(seed: &str) -> String {
    hushgate_inventory::files::digest(seed.as_bytes())
}

fn bytes(seed: &str) -> Vec<u8> {
    HEXLOWER.decode(hex(seed).as_bytes()).unwrap()
}

fn telegram_token() -> String {
    format!("7012345678:AA{}", &BASE64URL.encode(&bytes("bot"))[..33])
}

/// Fails if `shown` has any stretch of the secret end of the key in `real`.
#[track_caller]
fn assert_shares_no_secret(real: &str, shown: &str) {
    let body = String::from_iter(real.lines().filter(|line| !line.starts_with('-')));
    let shown = shown.replace(['\r', '\n'], "").replace("\\n", "");
    let end = &body[body.len() - 40..body.len() - 4];
    for start in 0..end.len() - 12 {
        assert!(!shown.contains(&end[start..start + 12]), "{shown}");
    }
}

#[test]
fn a_key_file_shows_another_valid_key_of_its_kind_in_every_run() {
    let world = World::new();
    for (name, command) in PEM_FILES {
        world.shell(&format!("{command} > {name}")).ok();
    }
    let kinds = "set -e; for file in *.pem; do head -1 $file; openssl pkey -in $file -check -noout
                 openssl pkey -in $file -text -noout | grep -E 'Private-Key|OID'; done";
    let public = "for file in *.pem; do openssl pkey -in $file -pubout | cksum; done";

    let ran = shield(&world, kinds);
    assert_has(&ran.err, &["work locally", "cannot be read outside"]);
    assert!(!ran.err.contains("nowhere"), "{}", ran.err);
    assert_eq!(ran.ok(), world.shell(kinds).ok());

    let inside = shield(&world, public).ok();
    let outside = world.shell(public).ok();
    assert!(inside.lines().all(|line| !outside.contains(line)));
    let shown = shield(&world, "cat *.pem").ok();
    for (name, _) in PEM_FILES {
        assert_shares_no_secret(&world.read(name), &shown);
    }

    world
        .shell("rm -r ~/.local/state/hushgate/shield/*/primes")
        .ok();
    assert_eq!(shield(&world, "cat *.pem").ok(), shown);
    world.write("~/.config/hushgate/keys/stand-ins", hex("another user"));
    let others = shield(&world, public).ok();
    assert!(inside.lines().all(|line| !others.contains(line)));
}

#[test]
fn a_key_in_opensshs_format_signs() {
    let world = World::new();
    let generate = "for kind in ed25519 ecdsa rsa; do
                    ssh-keygen -q -t $kind -N '' -C someone -f $kind.pem; rm $kind.pem.pub; done";
    world.shell(generate).ok();
    let sign = "set -e; for file in *.pem; do cp $file copy; echo text > text; rm -f text.sig
                ssh-keygen -q -Y sign -n test -f copy text
                ssh-keygen -q -Y check-novalidate -n test -s text.sig < text
                ssh-keygen -y -f $file | ssh-keygen -lf - | cut -d' ' -f1,2; rm copy; done";

    let inside = shield(&world, sign).ok();
    let outside = world.shell(sign).ok();

    assert_eq!(inside.lines().count(), 3);
    for (shown, real) in inside.lines().zip(outside.lines()) {
        assert_eq!(shown.split(' ').next(), real.split(' ').next());
        assert_ne!(shown, real);
    }
}

/// Returns a project with an RSA and an EC key in every spelling, and those two keys.
fn project_with_keys() -> (World, [String; 2]) {
    let world = committed(World::new());
    let rsa = rsa_key(&world) + "\n";
    let curve = world.shell(PEM_FILES[6].1).ok();
    let account = json!({
        "type": "service_account",
        "private_key_id": &hex("id")[..40],
        "private_key": rsa,
        "client_email": "admin@shop.test",
    });
    let env = format!(
        "PORT=1\nESCAPED_KEY=\"{}\"\nLINES_KEY=\"{curve}\"\nENCODED_KEY={}\nACCOUNT='{account}'\n\
         ACCOUNT_KEY={}\n",
        rsa.replace('\n', "\\n"),
        BASE64.encode(curve.as_bytes()),
        BASE64.encode(account.to_string().as_bytes()),
    );
    let world = world
        .file(".env", env)
        .file("account.json", format!("{account:#}"))
        .file("tls/site.pem", &rsa)
        .file("sign.js", SIGN_IN_NODE)
        .file("sign.py", SIGN_IN_PYTHON)
        .variable("OWN_KEY", &curve)
        .variable("FERNET_KEY", BASE64URL.encode(&bytes("fernet")))
        .variable(
            "APP_KEY",
            format!("base64:{}", BASE64.encode(&bytes("app"))),
        );
    (world, [rsa, curve])
}

#[test]
fn node_and_python_sign_with_a_key_however_it_is_written() {
    let (world, keys) = project_with_keys();
    let sign = format!("{} sign.js && {} sign.py", newer("node"), newer("python3"));

    let inside = shield(&world, &sign).ok();
    let outside = world.shell(&sign).ok();

    let mut pairs = std::collections::BTreeSet::new();
    for (shown, real) in inside.lines().zip(outside.lines()) {
        let (kind, shown) = shown.rsplit_once(' ').unwrap();
        assert!(real.starts_with(kind) && !outside.contains(shown));
        pairs.insert((shown, real.rsplit(' ').next()));
    }
    // One key has one stand-in, wherever it is.
    assert_eq!(pairs.len(), 2, "{inside}");

    let all = "cat .env account.json; env; . ./.env; echo $ENCODED_KEY | base64 -d
               echo $ACCOUNT_KEY | base64 -d";
    let shown = shield(&world, all).ok();
    assert!(!shown.contains(&hex("id")[..16]));
    for key in keys {
        assert_shares_no_secret(&key, &shown);
    }
}

#[test]
fn a_keys_stand_in_is_never_taken_for_a_secret() {
    let (world, _) = project_with_keys();
    let files = ".env account.json tls/site.pem";
    let shown = shield(&world, &format!("cat {files}")).ok();
    let masked = shield(&world, &format!("cat {files} | hushgate redact")).ok();
    assert_eq!(masked, shown);

    // Put there from outside, so that they do not count as the agent's own.
    world.write("notes.md", &shown);
    world.write("api/.env", shield(&world, "cat .env").ok());
    world.write("api/account.json", shield(&world, "cat account.json").ok());
    world.write("api/site.pem", shield(&world, "cat tls/site.pem").ok());
    let ran = shield(
        &world,
        "cat notes.md api/.env api/account.json api/site.pem",
    );
    assert!(!ran.err.contains("hid secrets"), "{}", ran.err);
    assert_eq!(ran.ok(), shown.repeat(2));

    let listed = world.hushgate(&["recover"]).out;
    assert_has(&listed, &["api/.env", "api/site.pem"]);
    assert!(!listed.contains("no value is kept"), "{listed}");
}

#[test]
fn a_key_outlasts_edits_a_stash_removal_and_sealing() {
    let (world, keys) = project_with_keys();
    let read = "cat .env account.json tls/site.pem";
    let original = world.shell(read).ok();
    let shown = shield(&world, read).ok();

    let edit = "sed -i s/PORT=1/PORT=2/ .env; sed -i s/admin@/root@/ account.json";
    let undo = "sed -i s/PORT=2/PORT=1/ .env; sed -i s/root@/admin@/ account.json";
    shield(&world, edit).ok();
    assert_ne!(world.shell(read).ok(), original);
    shield(&world, undo).ok();
    assert_eq!(world.shell(read).ok(), original);

    let ran = shield(&world, "sed -i '/^LINES_KEY/{n;n;s/^/  /}' .env");
    assert_has(&ran.err, &["LINES_KEY is a private key"]);
    assert_eq!(world.shell(read).ok(), original);

    shield(&world, "git stash -qu").ok();
    assert_eq!(
        world.shell(&format!("git stash pop >&2; {read}")).ok(),
        shown
    );
    shield(&world, "true").ok();
    assert_eq!(world.shell(read).ok(), original);

    shield(&world, "rm -r .env account.json tls").ok();
    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(world.shell(read).ok(), original);

    let files = [".env", "account.json", "tls/site.pem"];
    world.hushgate(&[&["seal"], &files[..]].concat()).ok();
    assert_eq!(
        shield(&world, &format!("{edit}; {undo}; {read}")).ok(),
        shown
    );
    assert_shares_no_secret(&keys[0], &world.shell(read).ok());
    world
        .hushgate(&[&["unseal", "--yes"], &files[..]].concat())
        .ok();
    assert_eq!(world.shell(read).ok(), original);
}

#[test]
fn a_token_that_an_sdk_checks_keeps_its_form_and_works_at_its_host() {
    let token = telegram_token();
    let account = format!("AC{}", &hex("twilio")[..32]);
    let world = World::new()
        .file(".env", format!("API_TOKEN={token}\nTWILIO_KEY={account}\n"))
        .file(
            "send.sh",
            format!("curl -sf -H 'Authorization: Bearer {token}' https://api.test/\n"),
        );
    let (world, _api) = with_api(world);

    // The script has a cover, which is the plain stand-in.
    let script = "set -e; . ./.env; echo $API_TOKEN $TWILIO_KEY; sh send.sh > /dev/null
                  curl -sf -H \"Authorization: Bearer $API_TOKEN\" https://api.test/";
    let shown = shield(&world, script).ok();

    assert!(shown.starts_with("7012345678:HUSHFAKE"), "{shown}");
    assert_has(&shown, &[" ACfa4efa4e"]);
    assert!(!shown.contains(&token[13..25]) && !shown.contains(&account[14..26]));
    assert_eq!(requests(&world).matches(&token).count(), 2);
}

#[test]
fn a_right_guess_after_the_public_start_of_a_value_looks_like_a_wrong_one() {
    let world = committed(World::new());
    let key = world.shell("openssl genpkey -algorithm ed25519").ok();
    let body = key.lines().nth(1).unwrap();
    let other = world.shell(PEM_FILES[6].1).ok();
    let encoded = BASE64.encode(other.as_bytes());
    let token = telegram_token();
    let env = format!("SIGNING_KEY=\"{key}\"\nENCODED_KEY={encoded}\nBOT_TOKEN={token}\n");
    world.write(".env", env);

    let script = "echo \"x $guess!\" > note; echo \"# $guess!\" >> .env
                  true 2> /dev/null > \".git/hooks/$(echo $guess | tr / _)!\"
                  cat note; tail -1 .env; cat /run/hushgate/refusals";
    for guess in [&body[..24], &encoded[..90], &token[..17]] {
        let shown = shield(&world, &format!("guess={guess}; {script}")).ok();
        let guess = format!("{guess}!").replace('/', "_");
        assert_eq!(
            shown.replace('/', "_").matches(&guess).count(),
            3,
            "{shown}"
        );
    }

    // The secret end of the token is still found by itself.
    world.write("log", format!("x {}\n", &token[15..35]));
    assert!(!shield(&world, "cat log").ok().contains(&token[15..35]));
}

/// Returns an env file with these texts for a private key's body, a bot's token and an account.
fn env_with([key, bot, account]: [&str; 3]) -> String {
    let [first, last] = ["BEGIN", "END"].map(|edge| format!("-----{edge} PRIVATE KEY-----"));
    format!("SIGNING_KEY=\"{first}\\n{key}\\n{last}\"\nBOT_TOKEN={bot}\nTWILIO_KEY={account}\n")
}

/// The fixture is from a release that had only plain stand-ins, and a run that removed the file.
#[test]
fn the_plain_stand_ins_of_an_earlier_release_still_resolve() {
    let key = format!("302e020100300506032b657004220420{}", hex("key"));
    let key = BASE64.encode(&HEXLOWER.decode(key.as_bytes()).unwrap());
    let original = env_with([
        &key,
        &telegram_token(),
        &format!("AC{}", &hex("twilio")[..32]),
    ]);
    let words = Vec::from_iter(include_str!("../../fixtures/plain-v1/stand-ins").lines());
    let stashed = env_with(words.try_into().unwrap());

    for (script, expected) in [
        ("hushgate recover --yes", &original),
        ("cp ~/stashed .env; hushgate recover --yes", &original),
        ("cp ~/stashed .env; hushgate shield -- true", &original),
        (
            "cp ~/original .env; hushgate shield -- cp /dev/stdin .env < ~/stashed",
            &original,
        ),
        ("cp ~/original .env; hushgate seal", &stashed),
        (
            "cp ~/original .env; hushgate seal; hushgate shield -- sed -i '1i#' .env
             sed -i 1d .env; cmp .env ~/stashed; hushgate unseal --yes",
            &original,
        ),
    ] {
        let name = &hushgate_inventory::files::digest(b"/run/plain/.env")[..32];
        let world = World::new()
            .file("~/.config/hushgate/keys/kept", "0".repeat(64))
            .file("~/.config/hushgate/keys/stand-ins", "0".repeat(64))
            .file("~/stashed", &stashed)
            .file("~/original", &original)
            .file(
                &format!("~/.local/share/hushgate/kept/{name}"),
                include_bytes!("../../fixtures/plain-v1/kept"),
            );
        let all = format!(
            "set -e; rm -rf /run/plain; mkdir -p /run/plain/.git; cd /run/plain
             {{ {script}; }} >&2; cat .env"
        );
        assert_eq!(&world.shell(&all).ok(), expected, "{script}");
    }
}
