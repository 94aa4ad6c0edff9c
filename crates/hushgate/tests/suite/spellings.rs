//! A secret is found however its file spells it.

use crate::world::{SECRET, World, assert_has};

/// Short, so that only its exact bounds find it, and no fragment does.
const SHORT: &str = "Kq81zLm4x";

/// `<>` stands for the value.
const ENV_LINES: &[&str] = &[
    "readonly K=<>",
    "declare -x K=\"<>\"",
    "declare -x A=1 K='<>'; # note",
    "export -n K=<>",
    "set K=<>",
    "SET \"K=<>\"",
    "$env:K = \"<>\"",
    "$env:K='<>'",
    "// K=<>",
    "//K=<>",
    "; K=<> (the old one)",
    "REM K=<>",
    "K <>",
    "K\t<>",
    "K:<>",
    "setenv K <>",
    "set -gx K <>",
    "ENV K=<>",
    "  - K=<>",
    "\"K\": \"<>\",",
    "const K = '<>';",
    "# readonly K=<>",
    "# K=<> was the old one",
];

#[test]
fn a_value_in_any_spelling_of_an_env_file_is_masked_by_its_key_and_never_injected() {
    for template in ENV_LINES {
        for value in [SECRET, SHORT] {
            let world = World::new().file(
                ".env",
                format!("PORT=1\n{}\nB=2\n", template.replace("<>", value)),
            );
            let shown = world
                .pipe(&["redact"], format!("{}({value})", world.read(".env")))
                .ok();
            assert_eq!(
                shown,
                format!(
                    "PORT=1\n{}\nB=2\n([REDACTED:K])",
                    template.replace("<>", "[REDACTED:K]")
                )
            );
            let injected = world.hushgate(&[
                "run",
                "--no-mask",
                "--",
                "sh",
                "-c",
                "echo $PORT ${K-unset} $B",
            ]);
            assert_eq!(injected.ok(), "1 unset 2\n", "{template}");
        }
    }
}

#[test]
fn the_shield_replaces_exactly_such_a_value_and_an_edit_keeps_it() {
    let numbered = |(number, template): (usize, &&str)| {
        template.replace("<>", &format!("{SHORT}{number:02}")) + "\n"
    };
    let content: String = ENV_LINES.iter().enumerate().map(numbered).collect();
    let world = World::new().file(".env", &content);
    let script = "sed -E 's/HUSHFAKE[A-Z0-9]+/<>/' .env; echo PORT=1 >> .env";
    assert_eq!(
        world.hushgate(&["shield", "--", "bash", "-c", script]).ok(),
        ENV_LINES.join("\n") + "\n"
    );
    assert_eq!(world.read(".env"), content + "PORT=1\n");
}

#[test]
fn a_password_of_words_and_a_token_in_a_sentence_are_masked_too() {
    for (template, value) in [
        ("readonly DB_PASSWORD=<>", "marmalade"),
        ("DB_PASSWORD <>", "marmalade"),
        ("# DB_PASSWORD=<>", "marmalade"),
        ("set DB_PASSWORD=<>", "orbit velvet canyon"),
        ("# Password: <>", "Summer2024!"),
        ("the old one was <> until May", SHORT),
    ] {
        let line = template.replace("<>", value);
        let shown = World::new().file(".env", &line).mask(&line);
        assert!(
            !shown.contains(value) && shown.starts_with(template.split("<>").next().unwrap()),
            "{shown}"
        );
    }
}

#[test]
fn prose_and_settings_in_an_env_file_stay_visible() {
    let text = "Copy this file and fill it in\nTODO rotate keys\nset -a\nreadonly PORT=3000\nLOG_LEVEL debug\n\
                source .env.shared\n# API_KEY is required\n# token: optional.\n# NOTE: Kubernetes\n\
                # DB_PASSWORD=ask Bob for it\n# API_KEY=your-api-key-here\n# See https://example.test/docs?page=keys\n";
    let world = World::new().file(".env", text);
    world.assert_untouched(text);
    assert_has(&world.hushgate(&["keys"]).err, &["line 4 is not KEY=VALUE"]);
}

/// The file, its content with `<>` for the value, and the value as it is written there.
const CREDENTIALS: &[(&str, &str, &str)] = &[
    (
        "~/.netrc",
        "# machine old.test login u password <>\n",
        SHORT,
    ),
    (
        "~/.netrc",
        "#machine old.test\n#  login u\n#  password <>\n",
        SHORT,
    ),
    (
        "~/.netrc",
        "machine a.test login u password x # was password <>\n",
        SHORT,
    ),
    ("~/.netrc", "machine a.test login u account <>\n", SHORT),
    ("~/.netrc", "MACHINE a.test LOGIN u PASSWORD <>\n", SHORT),
    (
        "~/.netrc",
        "machine a.test login u password <>\n",
        "Kq8\"1zL\"m4x",
    ),
    (
        "~/.netrc",
        "machine a.test login \"u\" password <>\n",
        "Kq8'1zLm4x",
    ),
    (
        "~/.netrc",
        "machine a.test login u password \"<>\"\n",
        "Kq8\\\"1z Lm4x",
    ),
    ("~/.netrc", "machine a.test login u password \"<>\n", SHORT),
    (
        "~/.netrc",
        "machine a.test login u password\u{a0}<>\n",
        SHORT,
    ),
    (
        "~/.netrc",
        "machine\u{a0}a.test\u{a0}password\u{a0}<>\u{a0}login\u{a0}u\n",
        SHORT,
    ),
    ("~/.netrc", "machine a.test password\n  <>\n", SHORT),
    (
        "~/.aws/credentials",
        "[default]\naws_secret_access_key =\n    <>\nregion = eu-west-1\n",
        SHORT,
    ),
    (
        "~/.aws/credentials",
        "[default]\naws_session_token =\n\t<>\n",
        "Kq81zLm4xT==",
    ),
    (
        "~/.aws/credentials",
        "[default]\naws_secret_access_key:<>\n",
        SHORT,
    ),
    (
        "~/.aws/credentials",
        "[default]\naws_session_token:<>\n",
        "Kq81zLm4xT==",
    ),
    (
        "~/.aws/credentials",
        "[default]\naws_secret_access_key\u{a0}=\u{a0}<>\n",
        SHORT,
    ),
    (
        "~/.aws/credentials",
        "[default]\naws_secret_access_key <>\n",
        SHORT,
    ),
    (
        "~/.aws/credentials",
        "[default]\nexport AWS_SECRET_ACCESS_KEY=<>\n",
        SHORT,
    ),
    (
        "~/.aws/credentials",
        "[default]\n# aws_secret_access_key =\n#   <>\n",
        SHORT,
    ),
    (
        "~/.config/gh/hosts.yml",
        "a.test:\n  oauth_token: >-\n    <>\n  user: u\n",
        SHORT,
    ),
    ("~/.pgpass", "# db:5432:*:app:<>\n", SHORT),
    ("~/.git-credentials", "# https://u:<>@a.test\n", SHORT),
];

#[test]
fn a_value_in_any_spelling_of_a_credential_file_is_masked() {
    for (name, template, value) in CREDENTIALS {
        let content = template.replace("<>", value);
        let shown = World::new()
            .file(name, &content)
            .pipe(&["redact"], format!("({value}) a.test eu-west-1"))
            .ok();
        assert!(
            shown.starts_with("([REDACTED:") && shown.ends_with("]) a.test eu-west-1"),
            "{content}: {shown}"
        );
    }
}

#[test]
fn no_spelling_of_a_credential_file_shows_its_value_inside_the_shield() {
    for (name, template, value) in CREDENTIALS {
        let world = World::new().file(name, template.replace("<>", value));
        let script = format!("cat {name}");
        assert!(world.shell(&script).ok().contains(value));
        let inside = world
            .hushgate(&["shield", "--", "bash", "-c", &script])
            .ok();
        assert!(
            inside.contains("HUSHFAKE") && !inside.contains("Kq8") && !inside.contains("m4x"),
            "{inside}"
        );
    }
}

#[test]
fn comments_in_credential_files_stay_visible() {
    let netrc = "# the password for my account expires soon\n# password rotated\n";
    let pgpass = "# hostname:port:database:username:password\n";
    let aws = "[default]\n# the token is issued by ops\n# token expired\nregion = eu-west-1\n  # indented note\n";
    let world = World::new()
        .file("~/.netrc", netrc)
        .file("~/.pgpass", pgpass)
        .file("~/.aws/credentials", aws);
    world.assert_untouched(&[netrc, pgpass, aws].concat());
}
