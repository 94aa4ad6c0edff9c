//! Tests of each layout. In a template, `«` and `»` stand around what must be hidden.

use super::*;
use crate::Builder;

fn fetch(layout: Layout) -> Fetch {
    Fetch {
        layout,
        subject: String::new(),
        is_mixed: false,
        phrases: Vec::new(),
        command: String::new(),
    }
}

/// Asserts what is hidden: in the whole text, byte by byte with pauses, and a second time.
#[track_caller]
fn assert_hides(fetch: Fetch, template: &str) {
    let text = template.replace(['«', '»'], "");
    let mut expected = String::new();
    for (number, piece) in template.split(['«', '»']).enumerate() {
        expected += if number % 2 == 0 {
            piece
        } else {
            "[REDACTED:fetched]"
        };
    }
    let masker = Builder::default().build();
    let fetch = Arc::new(fetch);

    assert_eq!(
        fetch.changed(&masker, &text).unwrap_or(text.clone()),
        expected
    );
    assert_eq!(fetch.changed(&masker, &expected), None);

    let mut stream = FetchStream::new(fetch.clone());
    let mut out = Vec::new();
    for byte in text.bytes() {
        stream.push(&masker, &[byte], &mut out);
        if fetch.layout != Layout::Handed {
            stream.pause(&masker, &mut out);
        }
    }
    stream.finish(&masker, &mut out);
    assert_eq!(String::from_utf8(out).unwrap(), expected);
}

#[test]
fn a_bare_value_is_hidden_whatever_it_looks_like() {
    #[rustfmt::skip]
    let values = [
        "walrus", "correct horse battery staple", "4711", "d2FscnVzIQ==", "user:walrus", "x7=Qz",
        "{x7Qz", "[x7Qz", "a  b", "The door is open", "pässwörd", "#walrus", "a\tb", "-walrus",
    ];
    for value in values {
        assert_hides(fetch(Layout::Bare), &format!("«{value}»\r\n«{value}»"));
    }
}

#[test]
fn a_bare_value_keeps_the_names_in_it() {
    assert_hides(fetch(Layout::Bare), r#"{"password":"«a\"b»","port":5432}"#);
    assert_hides(
        fetch(Layout::Bare),
        "«walrus»\nlogin: «ada»\nDB_PASSWORD=«a b»\n",
    );
    assert_hides(fetch(Layout::Bare), "eu-west-1\n");
}

#[test]
fn tables_keep_their_frames_and_names() {
    for template in [
        "= Secret Path =\nsecret/data/app\n\n==== Data ====\nKey    Value\n---    -----\n\
         multi  «a»\n«b»\nport   5432\nkey    «secret»\nnote   «two  words: a=b»\n",
        "┌──┬──┐\n│ NAME │ VALUE │ NOTE │\n├──┼──┤\n│ DB │ «wal|rus» │ │\n│      │ «tango» │ │\n└──┴──┘\n",
        "=== shop Config Vars\n\nNODE_ENV:  production\nSEED:      «walrus»\n",
        "arn:aws:secretsmanager:a:1:secret:app/db-AbCdEf\tapp/db\t«walrus»\nVERSIONSTAGES\tAWSCURRENT\n",
        "|  GetSecretValue  |\n+---+---+\n|  SecretString |  «wal|rus»  |\n",
        "«walrus»\t«tango»\n/app/db\t«walrus»\n",
    ] {
        assert_hides(fetch(Layout::Record), template);
    }
}

#[test]
fn a_record_shows_its_facts_but_not_the_same_names_in_its_data() {
    assert_hides(
        fetch(Layout::Record),
        "data:\n  kind: «d2Fs»\n  a: |-\n    «name: b»\nkind: Secret\nmetadata:\n  annotations:\n    \
         copy: |\n      «{\"a\":\"b\"}»\n  name: db7Qz9\nnew: «walrus»\n",
    );
    assert_hides(
        fetch(Layout::Record),
        "{\n \"title\": \"A b\",\n \"fields\": [{\"label\": \"pin\",\n \"value\": \"«1»\"}],\n \
         \"SecretString\": \"{\\\"title\\\":\\\"«a»\\\"}\"\n}\n",
    );
}

#[test]
fn a_hidden_number_leaves_json_valid() {
    let masked =
        Arc::new(fetch(Layout::Pairs)).changed(&Builder::default().build(), "{\"pin\": 4711}");
    assert_eq!(masked.unwrap(), r#"{"pin": "[REDACTED:fetched]"}"#);
}

#[test]
fn terraform_says_what_is_sensitive() {
    assert_hides(
        fetch(Layout::Terraform),
        r#"{"a":{"sensitive":false,"value":["A b"]},"b":{"sensitive":true,"value":{"region":"«eu-west-1»"}},"values":{"host":"db.internal","name":"«walrus»","x":"«tango»"},"sensitive_values":{"name":true}}"#,
    );
}

#[test]
fn among_settings_only_secrets_are_hidden() {
    for template in [
        "{\n \"Id\": \"9f3a1c77e02b4d58\",\n \"Env\": [\n  \"PGPASSWORD=«wal rus»\",\n  \"SEED=«x7Qz9wK4m»\",\n  \
         \"LANG=en_US.utf8\",\n  \"PATH=/usr/bin\"\n ]\n}",
        "services:\n  db:\n    environment:\n      DB_PASSWORD: «walrus»\n      MODE: fast\n    image: pg:16\n",
        "env:\n- name: DB_PASSWORD\n  value: «walrus»\n- name: A\n  value: b\n",
        "[A=b DB_PASSWORD=«walrus»]\nrunning\n",
    ] {
        assert_hides(fetch(Layout::Settings), template);
    }
}

#[test]
fn errors_stay() {
    assert_hides(fetch(Layout::Pairs), "note: «this must stay»\n");
    for template in [
        "[ERROR] 2026/01/02 03:04:05 could not read secret 'op://a/b/c': no such item\n",
        "Error making API request.\n\nURL: GET http://127.0.0.1:8200/v1/a\nCode: 403. Errors:\n\n* permission denied\n",
        "An error occurred (ResourceNotFoundException) when calling the GetSecretValue operation\n",
        "bash: line 1: op: command not found\nNo value found at secret/data/a\n",
        "Error: the value «x7Qz9wK4m» is wrong\n«walrus»\n",
    ] {
        assert_hides(fetch(Layout::Bare), template);
    }
}

#[test]
fn what_other_programs_and_the_command_print_stays() {
    let mixed = Fetch {
        is_mixed: true,
        phrases: vec![Phrase::Line("start".into()), Phrase::Before("got ".into())],
        ..fetch(Layout::Bare)
    };
    assert_hides(
        mixed,
        "start\ngot «walrus»\n«correct horse battery»\nOn branch main\nREADME.md\n",
    );
    assert_hides(
        fetch(Layout::Handed),
        "Login Succeeded\nsecret/db configured\ndone\nusing «x7Qz9wK4m» now\n«marmalade»\n",
    );
}

#[test]
fn deep_nesting_is_hidden() {
    let template = format!("{}\"«a»\"{}", "[".repeat(5000), "]".repeat(5000));
    assert_hides(fetch(Layout::Settings), &template);
}

#[test]
fn a_passphrase_is_hidden_beside_other_output_and_after_an_error() {
    let mixed = Fetch {
        is_mixed: true,
        ..fetch(Layout::Bare)
    };
    assert_hides(
        mixed,
        "On branch main\n«the cat is on the roof»\n«Welcome to the jungle!»\n«walrus.pass»\n\
         «[walrus]»\n3 tests passed\n",
    );
    assert_hides(
        fetch(Layout::Bare),
        "Error: no such item\nRun `op signin` to sign in.\n«the cat is on the roof»\n",
    );
}

#[test]
fn a_quoted_value_is_hidden_to_its_last_line() {
    assert_hides(
        fetch(Layout::Pairs),
        "KEY=«\"a»\n«Error: it is done»\n«walrus: \\\"b»\n«c\"»\nPORT=80\ndeclare -x A_B=\"«c»\"\n",
    );
}

#[test]
fn a_password_inside_a_setting_is_hidden() {
    for template in [
        r#"{"Env": ["DATABASE_URL=postgres://app:«tango»@db/x", "A=http://a:80/b"]}"#,
        r#"{"Cmd": ["redis-server", "--requirepass", "«mango»", "--port", "1"]}"#,
        "command:\n  - --password\n  - «mango»\n  - --password-file\n  - a\n",
        "command: redis-server --requirepass «mango» --save 1\nurl: amqp://a:«tango»@b\n",
    ] {
        assert_hides(fetch(Layout::Settings), template);
    }
}
