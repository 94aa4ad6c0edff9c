//! A password that is a word or a name is masked only where a credential sits. One that looks random never is weak.

use serde_json::{Value, json};

use crate::world::{SECRET, World, made_up};

/// Ordinary text that has the word, in a path, a prompt and source code.
fn ordinary(word: &str) -> String {
    format!("cd /srv/{word}/src\nfix the {word} page\nimport {word}_api\n")
}

#[track_caller]
fn assert_weak(world: &World, word: &str) {
    let text = ordinary(word);
    assert_eq!(world.pipe(&["redact"], &text).ok(), text);
    let masked = world
        .pipe(&["redact"], format!("postgres://app:{word}@db/x"))
        .ok();
    assert!(masked.starts_with("postgres://app:[REDACTED:"), "{masked}");
}

#[track_caller]
fn assert_strong(world: &World, value: &str) {
    let masked = world.pipe(&["redact"], ordinary(value)).ok();
    assert!(!masked.contains(value), "{masked}");
}

#[test]
fn a_test_databases_password_rewrites_neither_the_prompt_nor_the_working_directory() {
    let world = World::new().file(
        ".env.test",
        "DATABASE_URL=postgres://shop:shop@localhost/shop_test\n",
    );
    assert_weak(&world, "shop");
    assert_eq!(
        world.hook("UserPromptSubmit", json!({"prompt": "fix the shop's cart"}))["decision"],
        Value::Null
    );
    assert_eq!(
        world.agent_runs("cat .env.test"),
        "DATABASE_URL=postgres://shop:[REDACTED:DATABASE_URL]@localhost/shop_test\n"
    );
}

#[test]
fn any_ordinary_english_word_is_weak() {
    for word in [
        "shop",
        "marmalade",
        "Walrus",
        "lighthouse",
        "harbour",
        "sunflowers",
    ] {
        assert_weak(
            &World::new().file(".env", format!("DB_PASSWORD={word}\n")),
            word,
        );
    }
}

/// Each file has `<>` as a password and as a name.
const NAMED_BESIDE: &[(&str, &str)] = &[
    (".env", "DB_HOST=db\nDB_USER=<>\nDB_PASSWORD=<>\n"),
    (".env", "DB_PASSWORD=<>\nDB_NAME=<>_test\n"),
    (".env", "POSTGRES_PASSWORD=<>\nPOSTGRES_DB=<>\n"),
    (".env", "PGUSER=<>\nPGPASSWORD=<>\n"),
    (".env", "DATABASE_URL=postgres://<>:<>@db/x\n"),
    (".env", "DATABASE_URL=postgres://app:<>@db/<>\n"),
    (
        ".env",
        "DB_PASSWORD=<>\nDATABASE_URL=postgres://<>:<>@db/x\n",
    ),
    (
        ".env",
        "DB_USER=<>\nDATABASE_URL=postgres://${DB_USER}:${DB_USER}@db/x\n",
    ),
    (".env", "CONNECTION=Server=db;Database=<>;Password=<>\n"),
    (".env", "DB_DSN=<>:<>@tcp(db:3306)/x\n"),
    (".env", "readonly DB_USER=<>\nreadonly DB_PASSWORD=<>\n"),
    (".envrc", "export DB_PASSWORD=<> DB_USER=<>\n"),
    ("~/.pgpass", "db:5432:x:<>:<>\n"),
    ("~/.pgpass", "db:5432:<>:app:<>\n"),
    ("~/.my.cnf", "[client]\npassword=<>\nuser=<>\n"),
    ("~/.netrc", "machine db.test login <> password <>\n"),
];

#[test]
fn the_users_or_the_databases_name_is_weak_and_still_masked_in_its_own_place() {
    assert_strong(
        &World::new().file(".env", "DB_USER=app\nDB_PASSWORD=redfinch\n"),
        "redfinch",
    );
    for (name, template) in NAMED_BESIDE {
        let content = template.replace("<>", "redfinch");
        let world = World::new().file(name, &content);
        assert_weak(&world, "redfinch");
        let shown = world.mask(&content);
        assert!(shown.contains("redfinch"), "the name stays: {shown}");
        assert!(
            shown.contains("[REDACTED:") || template.contains('$'),
            "the password goes: {shown}"
        );
    }
}

#[test]
fn a_name_counts_from_any_source_and_in_any_order() {
    let password = || World::new().file(".env", "DB_PASSWORD=redfinch\n");
    assert_weak(&password().variable("PGUSER", "redfinch"), "redfinch");
    assert_weak(
        &password().file(".env.test", "DB_NAME=Redfinch\n"),
        "redfinch",
    );
    assert_weak(
        &password().file("~/.pgpass", "db:*:redfinch:app:other\n"),
        "redfinch",
    );
    assert_weak(
        &World::new()
            .file(".env", "DB_USER=redfinch\n")
            .variable("PGPASSWORD", "redfinch"),
        "redfinch",
    );
    let listing: Value = serde_json::from_str(
        &password()
            .variable("USER", "redfinch")
            .hushgate(&["keys", "--json"])
            .ok(),
    )
    .unwrap();
    assert_eq!(listing["keys"][0]["weak"], true);
}

/// Each file has `<>` in its path or as its package's name.
const NAMED_IN_PROJECT: &[(&str, &str)] = &[
    ("<>/main.py", ""),
    ("src/main/java/com/<>/App.java", ""),
    ("lib/<>_client.rb", ""),
    ("package.json", r#"{"name": "@acme/<>"}"#),
    ("api/Cargo.toml", "[package]\nname = \"<>\"\n"),
    ("pyproject.toml", "[project]\nname = \"<>\"\n"),
    ("go.mod", "module example.test/<>\n"),
];

fn with_name_in_project(name: &str, content: &str, password: &str) -> World {
    let world = World::new().file(".env", format!("DB_PASSWORD={password}\n"));
    world.file(
        &name.replace("<>", password),
        content.replace("<>", password),
    )
}

#[test]
fn a_name_in_the_project_is_weak() {
    for (name, content) in NAMED_IN_PROJECT {
        assert_weak(&with_name_in_project(name, content, "redfinch"), "redfinch");
    }
    assert_strong(
        &with_name_in_project("node_modules/<>/index.js", "", "redfinch"),
        "redfinch",
    );
    assert_strong(
        &with_name_in_project("notes.txt", "<>", "redfinch"),
        "redfinch",
    );

    let mut world = World::new();
    world.project = world.path("../redfinch/app");
    assert_weak(
        &world
            .file(".git/HEAD", "")
            .file(".env", "DB_PASSWORD=redfinch\n"),
        "redfinch",
    );
}

#[test]
fn a_random_value_is_never_weak_whatever_has_it_as_a_name() {
    for value in [
        SECRET,
        "Kq81zLm4x",
        "qzvkxjwpmtgb",
        "x7k-2mq-9zr",
        &made_up("weak", 16).to_lowercase(),
    ] {
        for (name, template) in NAMED_BESIDE
            .iter()
            .filter(|(_, template)| !template.contains('$'))
        {
            assert_strong(
                &World::new().file(name, template.replace("<>", value)),
                value,
            );
        }
        assert_strong(
            &with_name_in_project("<>/package.json", r#"{"name": "<>"}"#, value),
            value,
        );
    }
}

#[test]
fn neither_a_reference_nor_a_name_weakens_what_it_should_not() {
    let referring = "DB_PASSWORD=redfinch\nDB_USER=${DB_PASSWORD}\nURL=postgres://${DB_PASSWORD}:x@db/${DB_PASSWORD}\n";
    assert_strong(&World::new().file(".env", referring), "redfinch");
    let declared = World::new().file("hushgate.toml", "[keys.DB_PASSWORD]\nsecret = true\n");
    assert_strong(
        &declared.file(".env", "DB_USER=redfinch\nDB_PASSWORD=redfinch\n"),
        "redfinch",
    );
}

#[test]
fn a_file_that_is_one_word_has_no_key_to_mask_it_after_and_so_is_not_weak() {
    let world = World::new()
        .file("hushgate.toml", "files = ['.vault_pass']\n")
        .file(".vault_pass", "marmalade\n");
    assert_strong(&world, "marmalade");
}
