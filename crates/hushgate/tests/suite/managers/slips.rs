//! Env files and calls that do not mean what they seem to.

use super::{CONFIG, value};
use crate::mcp::web::{Web, response};
use crate::terminal::Terminal;
use crate::world::{World, assert_has};

#[test]
fn a_stage_whose_own_file_would_lose_is_warned_of() {
    let world = World::new()
        .file(".env.local", "DATABASE_URL=postgres://localhost/dev\n")
        .file(".env.test", "DATABASE_URL=postgres://localhost/test\n")
        .file(
            ".env.development",
            "DATABASE_URL=postgres://localhost/team\n",
        );

    for script in [
        "NODE_ENV=test hushgate run true",
        "hushgate run sh -c 'RAILS_ENV=test true'",
    ] {
        assert_has(&world.shell(script).err, &["--env-file .env.test"]);
    }
    for script in [
        "hushgate run true",
        "NODE_ENV=development hushgate run true",
        "NODE_ENV=test hushgate run --env-file .env.test true",
    ] {
        assert_eq!(world.shell(script).err, "", "{script}");
    }
}

#[test]
fn curly_quotes_and_a_semicolon_are_warned_of_and_the_value_is_masked_without_them() {
    let [one, two] = ["one", "two"].map(value);
    let world = World::new().file(".env", format!("A_KEY=“{one}”\nexport B_KEY={two};\n"));

    let ran = world.run(&format!("echo {one} {two}"));

    assert_has(&ran.err, &["line 1: A_KEY is in curly quotes"]);
    assert_has(&ran.err, &["line 2: B_KEY ends in a semicolon"]);
    assert_eq!(ran.ok(), "[REDACTED:A_KEY] [REDACTED:B_KEY]\n");
}

#[test]
fn base64_on_the_line_after_its_key_is_masked_and_is_no_name() {
    let mut env = String::new();
    let mut lines = Vec::new();
    for number in 0..50 {
        let [start, end] = ["start", "end"].map(|seed| value(&format!("{seed}{number}")));
        lines.push(format!("{start}_a-{end}="));
        env += &format!("FERNET_KEY=\n{}\n", lines[number]);
    }
    let world = World::new().file(".env", &env);

    let listed = world.hushgate(&["keys", "--json"]);
    let masked = world.after_bash("cat .env", &env);

    assert_eq!(listed.out.matches("\"name\"").count(), 1);
    for line in lines {
        assert!(!masked.contains(&line[..20]) && !listed.err.contains(&line[..20]));
    }
}

#[test]
fn call_ends_a_bodys_last_line_only_on_a_terminal() {
    let world = World::new().file(CONFIG, "allow_private = ['localhost']\n");
    let web = Web::start(|_| response(404, "", "missing"));
    let arguments = ["call", &web.url("/")];

    let mut terminal = Terminal::run(&world, &arguments);
    terminal.finish();

    assert_has(&terminal.screen(), &["missing\nhushgate: the server"]);
    assert_eq!(world.hushgate(&arguments).out, "missing");
}
