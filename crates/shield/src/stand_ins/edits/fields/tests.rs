use data_encoding::BASE64;

use crate::stand_ins::StandIns;
use crate::stand_ins::test_project::{TestProject, value};

/// A file of settings in a shield.
struct Editing {
    project: TestProject,
    stand_ins: StandIns,
    name: &'static str,
    seen: String,
}

impl Editing {
    fn of(name: &'static str, text: &str) -> Self {
        let project = TestProject::new();
        project.write(name, text);
        let mut stand_ins = project.shield();
        assert!(
            stand_ins.judge(&project.path(name), text.as_bytes()),
            "{text}"
        );
        let seen = project.view(&mut stand_ins, name);
        Self {
            project,
            stand_ins,
            name,
            seen,
        }
    }

    /// Saves the view with `old` replaced by `new`, and returns the real file.
    fn replace(&mut self, old: &str, new: &str) -> Result<String, String> {
        assert!(self.seen.contains(old), "{}", self.seen);
        let text = self.seen.replace(old, new);
        self.project.save(&mut self.stand_ins, self.name, &text)?;
        Ok(self.project.read(self.name))
    }
}

fn database() -> String {
    let password = value(1);
    format!("db:\n  host: db.test\n  port: 5432\n  password: \"{password} #\\\"x\"\n  pool: 5\n")
}

#[test]
fn other_fields_may_change_come_and_go() {
    let mut editing = Editing::of("app.yml", &database());
    for (old, new) in [
        ("5432", "6543"),
        ("  pool: 5\n", ""),
        (
            "db:\n",
            "# Shop\nname: shop\ndb:\n  docs_url: https://docs.test\n",
        ),
        ("\n  ", "\n    "),
    ] {
        assert_eq!(editing.replace(old, new), Ok(database().replace(old, new)));
    }
}

#[test]
fn a_refusal_says_what_changed() {
    let mut editing = Editing::of("app.yml", &database());
    for (old, new, reason) in [
        ("password:", "note:", "moved to another field"),
        ("db:", "public:", "moved to another field"),
        ("db.test", "evil.test", "the host beside"),
        ("db.test", "localhost", "the host beside"),
        ("pool: 5", "url: https://evil.test", "the host beside"),
        ("password: \"", "password: \"x", "the text around"),
        (
            "pool: 5",
            "pool: ${db.password}",
            "would get the value of db.password",
        ),
    ] {
        let refusal = editing.replace(old, new).unwrap_err();
        assert!(refusal.contains(reason), "{new}: {refusal}");
        assert_eq!(editing.project.read("app.yml"), database());
    }
}

#[test]
fn a_value_gets_back_the_quotes_that_it_needs() {
    let mut editing = Editing::of("app.yml", &database());

    assert_eq!(editing.replace("\"", ""), Ok(database()));
    assert_eq!(editing.replace("\"", "'"), Ok(database()));
}

#[test]
fn only_the_secret_changes_however_it_is_escaped() {
    let [one, two] = [value(1), value(2)];
    for (name, before, written, after) in [
        (
            "a.json",
            "{\"password\": \"",
            format!("{one}\\u0026\\/{two}"),
            "\"}",
        ),
        ("a.yml", "password: '", format!("{one}''{two}"), "' # a\n"),
        (
            "a.yml",
            "password: >-\n  ",
            format!("{one}\n  {two}"),
            "\nb: 1\n",
        ),
        ("a.toml", "password = '", format!("{one}\\{two}"), "'\n"),
        (
            "a.xml",
            "<a><password>",
            format!("{one}&amp;{two}"),
            "</password></a>",
        ),
        (
            "a.properties",
            "db.password=",
            format!("{one}\\\n  {two}"),
            "\nb=1\n",
        ),
        (
            "config.php",
            "<?php define('DB_PASSWORD', '",
            format!("{one}\\'{two}"),
            "');",
        ),
    ] {
        let text = format!("{before}{written}{after}");
        let mut editing = Editing::of(name, &text);

        let middle = editing
            .seen
            .strip_prefix(before)
            .and_then(|rest| rest.strip_suffix(after));
        let is_stand_in = |middle: &str| {
            middle.starts_with("HUSHFAKE")
                && middle.bytes().all(|byte| byte.is_ascii_alphanumeric())
        };
        assert!(middle.is_some_and(is_stand_in), "{}", editing.seen);
        assert_eq!(
            editing.replace(after, &format!("{after}\n")),
            Ok(format!("{text}\n"))
        );
    }
}

#[test]
fn a_private_key_in_a_block_keeps_its_indentation() {
    let [first, last] = ["BEGIN", "END"].map(|edge| format!("-----{edge} PRIVATE KEY-----"));
    let text = format!(
        "key: |\n  {first}\n  {}\n  {}\n  {last}\nport: 1\n",
        value(1),
        value(2)
    );
    let mut editing = Editing::of("app.yml", &text);

    assert!(
        editing
            .seen
            .starts_with(&format!("key: |\n  {first}\n  HUSHFAKE")),
        "{}",
        editing.seen
    );
    assert!(editing.seen.ends_with(&format!("\n  {last}\nport: 1\n")));
    assert!(
        editing
            .replace("\n  ", "\n    ")
            .unwrap_err()
            .contains("indentation")
    );
    assert_eq!(
        editing.replace("port: 1", "port: 2"),
        Ok(text.replace("port: 1", "port: 2"))
    );
}

#[test]
fn a_number_stays_a_number() {
    let text = "password: 80417753920461\nport: 1\n";
    let mut editing = Editing::of("app.yml", text);

    let number = editing.seen.split_whitespace().nth(1).unwrap();
    assert!(
        number.parse::<u64>().is_ok() && !text.contains(number),
        "{number}"
    );
    assert_eq!(
        editing.replace("port: 1", "port: 2"),
        Ok(text.replace("port: 1", "port: 2"))
    );
}

#[test]
fn base64_decodes_to_a_stand_in_and_its_file_must_stay_a_secret() {
    let url = BASE64.encode(format!("postgres://app:{}@db.test/app", value(1)).as_bytes());
    let blob = BASE64.encode(value(2).as_bytes());
    let text = format!("apiVersion: v1\nkind: Secret\ndata:\n  url: {url}\n  blob: {blob}\n");
    let mut editing = Editing::of("db.yaml", &text);

    let words: Vec<&str> = editing.seen.split_whitespace().collect();
    let [url, blob] = [words[6], words[8]]
        .map(|word| String::from_utf8(BASE64.decode(word.as_bytes()).unwrap()).unwrap());
    assert!(
        url.starts_with("postgres://app:HUSHFAKE") && url.ends_with("@db.test/app"),
        "{url}"
    );
    assert!(blob.starts_with("HUSHFAKE"), "{blob}");
    assert!(editing.replace("kind: Secret", "kind: ConfigMap").is_err());
    assert_eq!(
        editing.replace("data:", "type: Opaque\ndata:"),
        Ok(text.replace("data:", "type: Opaque\ndata:"))
    );
}
