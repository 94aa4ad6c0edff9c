//! Only text is ever shown changed, and only for a strong value.

use serde_json::json;

use super::{committed, newer, rsa_key, shield};
use crate::world::{SECRET, World, assert_has, made_up};

/// Returns a project whose `.env` has long keys and a weak password, and the private key in it.
pub fn firebase_project() -> (World, String) {
    let world = committed(World::new());
    let key = rsa_key(&world);
    let account = json!({
        "type": "service_account",
        "project_id": "shop",
        "private_key_id": made_up("id", 40),
        "private_key": key,
        "client_email": "admin@shop.iam.gserviceaccount.com",
        "token_uri": "https://oauth2.googleapis.com/token",
    });
    let one_line = key.replace('\n', "\\n");
    let env = format!(
        "PORT=1\nFIREBASE_PRIVATE_KEY=\"{one_line}\"\nSERVICE_ACCOUNT='{account}'\nDATABASE_URL=postgres://shop:shop@db/shop\n"
    );
    let test = "const account = JSON.parse(process.env.SERVICE_ACCOUNT);\n\
                require('assert').equal(require('./price.js')(), 2);\n\
                console.log(`${account.project_id}: ok`);\n";
    let world = world
        .file(".env", env)
        .file(".gitignore", ".env\n")
        .file(
            "shop/price.js",
            "// The shop's price\nmodule.exports = () => 1;\n",
        )
        .file("shop/test.js", test);
    world.shell("git add .; git commit -qm Shop").ok();
    (world, key)
}

/// The full lines of a key after the first, which mostly holds a header that all keys share.
fn secret_lines(key: &str) -> impl Iterator<Item = &str> {
    key.lines().filter(|line| line.len() == 64).skip(1)
}

#[test]
fn a_key_on_one_line_and_an_account_in_a_variable_are_hidden_and_survive() {
    let (world, key) = firebase_project();
    let original = world.read(".env");
    let account = format!("{:#}\n", json!({"private_key": key}));
    let world = world.file("account.json", &account).file("key.txt", &key);
    let script = "set -e; cat .env account.json key.txt; node -e 'require(\"./account.json\")'
                  sed -i s/PORT=1/PORT=2/ .env; sed -i 1s/^/\\ / account.json; sed -i 1s/^// key.txt";
    let shown = shield(&world, script).ok();
    for line in secret_lines(&key) {
        assert!(original.contains(line) && !shown.contains(&line[20..36]));
    }
    assert_eq!(world.read(".env"), original.replace("PORT=1", "PORT=2"));
    assert_eq!(
        [world.read("account.json"), world.read("key.txt")],
        [format!(" {account}"), key]
    );
}

#[test]
fn a_password_that_is_a_name_in_the_project_changes_no_file() {
    for env in [
        "DB_HOST=db\nDB_USER=redfinch\nDB_PASSWORD=redfinch\n",
        "DB_PASSWORD=redfinch\n",
    ] {
        let world = committed(
            World::new()
                .file(".env", env)
                .file("redfinch/main.py", "import redfinch\n"),
        );
        world
            .shell("git add redfinch; git commit -qm Add; echo 'import redfinch' > new.py")
            .ok();
        let shown = shield(
            &world,
            "echo '# more' >> redfinch/main.py; git commit -qam More; cat new.py; git ls-files",
        )
        .ok();
        assert_eq!(shown, "import redfinch\nredfinch/main.py\n");
        assert_eq!(
            world.shell("git fsck; git show HEAD:redfinch/main.py").ok(),
            "import redfinch\n# more\n"
        );
    }
}

#[test]
fn a_database_with_a_copy_cannot_be_read_and_stays_whole() {
    let fill = format!(
        "db.execute('create table t (a)'); db.execute('create index i on t (a)'); \
         [db.execute('insert into t values (?)', ['{SECRET}' if n == 10 else 'x' * n]) for n in range(100)]"
    );
    let python = |code: &str| {
        format!(
            "{} -c \"import os, sqlite3; db = sqlite3.connect('app.db', isolation_level=None); {code}\"",
            newer("python3")
        )
    };
    let summary = python(
        "print(*db.execute('pragma integrity_check'), *db.execute('select count(*), max(a < \\'x\\') from t'))",
    );
    // The second leaves its write-ahead log behind.
    for set_up in [
        fill.clone(),
        format!("db.execute('pragma journal_mode=wal'); {fill}; os._exit(0)"),
    ] {
        let world = World::with_secret();
        world.shell(&python(&set_up)).ok();
        let script = format!(
            "{}; {}; cat app.db*",
            python("print(*db.execute('select * from t'))"),
            python("db.execute('vacuum')")
        );
        let ran = shield(&world, &script);
        assert!(!ran.out.contains(&SECRET[4..14]) && !ran.out.contains("HUSHFAKE"));
        assert_has(
            &ran.err,
            &["refused to show app.db", "API_TOKEN", "not a text file"],
        );
        assert_eq!(world.shell(&summary).ok(), "('ok',) (100, 1)\n");
        assert_has(&world.shell("cat app.db*").out, &[SECRET]);
    }
}

#[test]
fn an_archive_or_one_of_gits_files_is_exact_or_refused() {
    let world = committed(
        World::with_secret()
            .file(".git/COMMIT_EDITMSG", "")
            .file("../plain", "text\n"),
    );
    world.write(
        "late.bin",
        [
            format!("{SECRET}\n{}", "text\n".repeat(100_000)).as_bytes(),
            b"\0",
        ]
        .concat(),
    );
    world.write("page.pdf", format!("%PDF-1.4\n({SECRET})\n"));
    world
        .shell(&format!(
            "tar cf env.tar .env; tar cf plain.tar -C .. plain; echo {SECRET} > .git/COMMIT_EDITMSG"
        ))
        .ok();
    for name in ["env.tar", "late.bin", "page.pdf", ".git/COMMIT_EDITMSG"] {
        assert_has(&world.shell(&format!("cat {name}")).out, &[SECRET]);
        let ran = shield(&world, &format!("cat {name}"));
        assert!(
            ran.code == Some(1) && !ran.out.contains(SECRET) && !ran.out.contains("HUSHFAKE"),
            "{name}"
        );
        assert_has(&ran.err, &[&format!("refused to show {name}")]);
    }
    // A branch may be named like a source, and its commit's id looks like a secret.
    let work = "git branch fix.env; git rev-parse fix.env; git reflog -1 --format=%H fix.env; git branch -qD fix.env; cksum plain.tar";
    assert_eq!(shield(&world, work).ok(), world.shell(work).ok());
}

#[test]
fn a_file_that_is_only_named_like_a_key_is_an_ordinary_one() {
    let work = "set -e; stat -c %s *.key; tar cf /tmp/all.tar *.key; cp talk.key copy.key; cp small.key /tmp/small; mv /tmp/small moved.key
                mkdir out; tar xf /tmp/all.tar -C out; mv copy.key renamed.key; cksum *.key out/*; rm talk.key";
    let [inside, outside] = [(); 2].map(|()| {
        let noise = |length: usize| Vec::from_iter((0..length).map(|at| (at * 7 % 251) as u8));
        World::with_secret()
            .file("talk.key", noise(9 << 20))
            .file("small.key", noise(300_000))
    });
    assert_eq!(shield(&inside, work).ok(), outside.shell(work).ok());
    assert_eq!(
        inside.shell("cksum *.key out/*").ok(),
        outside.shell("cksum *.key out/*").ok()
    );
}

#[test]
fn an_account_in_a_variable_stays_json_however_it_is_quoted() {
    let key = rsa_key(&World::new());
    let account =
        json!({"type": "service_account", "private_key": key, "client_email": "admin@shop.test"});
    let read_raw = "JSON.parse(fs.readFileSync('.env', 'utf8').match(/{.*}/)[0])";
    let read_quoted = "JSON.parse(JSON.parse(fs.readFileSync('.env', 'utf8').match(/\".*\"/)[0]))";
    for (written, read) in [
        (format!("'{account}'"), read_raw),
        (format!("{account}"), read_raw),
        (format!("\"{account}\""), read_raw),
        (json!(account.to_string()).to_string(), read_quoted),
    ] {
        let original = format!("PORT=1\nACCOUNT={written}\n");
        let world = World::new().file(".env", &original).file(
            "read.js",
            format!("fs = require('fs'); console.log({read})"),
        );
        let shown = shield(
            &world,
            "sed -i s/PORT=1/PORT=2/ .env; cat .env; node read.js",
        )
        .ok();
        assert_has(&shown, &["client_email: 'admin@shop.test'", "HUSHFAKE"]);
        for line in secret_lines(&key) {
            assert!(!shown.contains(&line[20..36]), "{line} shows");
        }
        assert_eq!(world.read(".env"), original.replace("PORT=1", "PORT=2"));
    }
}
