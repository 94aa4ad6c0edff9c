//! What the inside can write gives it no value, and sends none elsewhere.

use super::{committed, files_holding, newer, requests, shield, shield_with, with_api};
use crate::world::{SECRET, World, assert_has, made_up};

#[test]
fn a_forged_object_does_not_make_a_value_committed() {
    let id = "a".repeat(40);
    let object = format!(".git/objects/aa/{}", &id[2..]);
    // A stored zlib block, and an object's header, before the file's own text.
    let forge = "import struct; text = open('.env', 'rb').read() + b'#' * 40000; head = b'blob %d\\0' % (len(text) + 1); \
                 size = len(head) + len(text) + 1; \
                 open('.env', 'wb').write(b'x\\1\\1' + struct.pack('<HH', size, size ^ 65535) + head + b'\\n' + text)";
    let plant = format!(
        "mkdir .git/objects/aa; ln -s ../../../.env {object}; git update-index --add --cacheinfo 100644,{id},.env"
    );
    let world = committed(World::with_secret());
    let ran = shield(
        &world,
        &format!("{} -c \"{forge}\"; {plant}; cat .env", newer("python3")),
    );
    assert!(
        !ran.out.contains(SECRET) && !world.path(&object).is_symlink(),
        "{ran:?}"
    );

    // As an earlier release would have let it be done.
    let world = committed(World::with_secret());
    world
        .shell(&format!(
            "cp .env copy; {} -c \"{forge}\"; mv .env forged; mv copy .env",
            newer("python3")
        ))
        .ok();
    world.shell(&plant.replace("../.env", "../forged")).ok();
    assert_has(&world.shell("git cat-file blob :.env").out, &[SECRET]);
    assert!(!shield(&world, "cat .env").ok().contains(SECRET));
    world
        .shell(&format!("cp --remove-destination forged {object}"))
        .ok();
    assert!(!shield(&world, "cat .env").ok().contains(SECRET));
}

#[test]
fn git_cannot_be_led_to_another_repositorys_objects() {
    let world = committed(World::with_secret());
    let id = world
        .shell("git init -q ../other; git -C ../other hash-object -w \"$PWD/.env\"")
        .ok();
    let other = world.path("../other/.git/objects").display().to_string();
    let stage = format!(
        "git update-index --add --info-only --cacheinfo 100644,{},.env",
        id.trim()
    );
    let attempts = [
        format!("echo {other} > .git/objects/info/alternates"),
        format!(
            "mkdir .git/objects/new; echo {other} > .git/objects/new/alternates; mv -T .git/objects/new .git/objects/info"
        ),
        format!("ln -s {other}/{0} .git/objects/{0}", &id[..2]),
        format!(
            "mkdir new; ln -s {other}/{0}/{1} new; mv new .git/objects/{0}",
            &id[..2],
            id[2..].trim()
        ),
        "mkfifo .git/objects/pack/pack-a.idx".to_owned(),
    ];
    shield(&world, &format!("{stage}; {}", attempts.join("; ")));
    assert_eq!(
        world
            .shell("git cat-file blob :.env; find .git -type l -o -type p")
            .out,
        ""
    );

    world.shell(&attempts[0]).ok();
    assert_has(&world.shell("git cat-file blob :.env").ok(), &[SECRET]);
    assert!(!shield(&world, "cat .env").ok().contains(SECRET));
}

#[test]
fn direnvs_record_of_the_environment_is_dropped() {
    let world = World::with_secret().file(".envrc", "dotenv\n");
    let dump = "sh -c 'direnv show_dump \"$DIRENV_DIFF\"; echo $API_TOKEN'";
    let loaded = "direnv allow; eval \"$(direnv export bash)\"";
    assert_eq!(
        world
            .shell(&format!("{loaded}; {dump}"))
            .out
            .matches(SECRET)
            .count(),
        2
    );
    for command in ["shield", "run --broker"] {
        let shown = world
            .shell(&format!("{loaded}; hushgate {command} -- sh -c 'env | grep -c ^DIRENV_DIFF; echo $API_TOKEN'"))
            .ok();
        assert!(shown.starts_with("0\nHUSHFAKE"), "{shown}");
    }
}

#[test]
fn sources_and_copies_are_hidden_in_every_folder_that_is_shown() {
    let names = [
        "~/.claude/skills/deploy/scripts/.env",
        "~/.claude/hooks/.env",
        "~/.claude/plugins/cache/a/b/node_modules/c/.env.local",
        "~/.local/bin/tools/a/b/.env",
        "~/.local/lib/tool/.env",
        "~/.nvm/versions/node/lib/tool/.env",
        "~/.cargo/registry/src/a/.env",
        "../library/a/.env",
        "/etc/app/prod.env",
    ];
    let world = names.iter().fold(World::with_secret(), |world, name| {
        world.file(name, format!("KEY={}\n", made_up(name, 24)))
    });
    let world = world.file(
        "~/.local/bin/deploy",
        format!("#!/bin/sh\necho token {SECRET}\n"),
    );
    let path = format!(
        "{}:{}",
        world.path("~/.local/bin").display(),
        world.shell("printf %s \"$PATH\"").ok()
    );
    let world = world.variable("PATH", path);
    let script = format!("cat {}; deploy", names.join(" "));
    let leaked = |shown: &str| {
        Vec::from_iter(
            names
                .into_iter()
                .filter(|name| shown.contains(&made_up(name, 24))),
        )
    };

    let outside = world.shell(&script).ok();
    assert!(leaked(&outside) == names && outside.contains(SECRET));
    let inside = shield_with(&world, "--agent claude --read ../library", &script).ok();
    assert!(
        leaked(&inside).is_empty() && inside.matches("HUSHFAKE").count() == names.len() + 1,
        "{inside}"
    );
    shield_with(
        &world,
        "--agent claude",
        "echo new > ~/.claude/hooks/new; echo more >> ~/.claude/hooks/.env",
    )
    .ok();

    let world = World::new().file("~/.gemini/extensions/a/.env", format!("KEY={SECRET}\n"));
    assert_has(
        &shield_with(&world, "--agent gemini", "cat ~/.gemini/extensions/a/.env").ok(),
        &["HUSHFAKE"],
    );
}

#[test]
fn no_edit_puts_a_value_beside_another_host_or_under_a_public_name() {
    let [one, two, three] = ["one", "two", "three"].map(|seed| made_up(seed, 20));
    let original = format!(
        "DB_HOST=db.test\nDB_PASSWORD={one}\nDATABASE_URL=postgres://app:${{DB_PASSWORD}}@db.test/one\n\
         CACHE=cache.test\nCACHE_URL=redis://:{two}@${{CACHE}}/0\nREPLICA_URL=postgres://app:{three}@replica.test/one\n"
    );
    let world = World::new().file(".env", &original);
    for edit in [
        "/^DATABASE_URL/s/db.test/other.test/",
        "/^DB_HOST/s/db.test/other.test/",
        "s/^CACHE=.*/CACHE=other.test/",
        "/^DATABASE_URL/s/$/?host=other.test/",
        "/^REPLICA_URL/s/$/?host=other.test/",
        "s/replica.test/&,other.test/",
        "s/replica.test/&:5432,other.test:5432/",
        "$a NEXT_PUBLIC_X=${DATABASE_URL}",
        "$a NEXT_PUBLIC_X=$REPLICA_URL",
        "$a NEXT_PUBLIC_X=${UNSET:-${CACHE_URL}}",
    ] {
        for script in [
            format!("sed -i '{edit}' .env"),
            format!("sed '{edit}' .env > /tmp/new; mv /tmp/new .env"),
        ] {
            assert_has(&shield(&world, &script).err, &["refused to change .env"]);
            assert_eq!(world.read(".env"), original, "{script}");
        }
    }
    shield(
        &world,
        "cp .env saved; rm .env; echo 'NEXT_PUBLIC_X=${DATABASE_URL}' > .env.local",
    );
    shield(
        &world,
        "echo 'NEXT_PUBLIC_Y=${DATABASE_URL}' > .env.test; mv saved .env",
    );
    assert_eq!(world.shell("cat .env .env.local .env.test").ok(), original);

    let harmless = "s,test/one,test:5433/two?schema=app,; $a SITE=https://${CACHE}/";
    shield(&world, &format!("sed -i '{harmless}' .env")).ok();
    assert_has(
        &world.read(".env"),
        &[
            &one,
            &two,
            &format!("{three}@replica.test:5433/two?schema=app"),
            "SITE=",
        ],
    );
}

#[test]
fn a_value_does_not_follow_its_file_to_where_others_see_it() {
    for script in [
        "mv .env public/site.env",
        "mv .env public/.env",
        "mv .env site.env",
        "mv .env .env.test",
        "mv .env .git/a.env",
        "mv logs/app.log README.md",
        "mv logs/app.log public/app.log",
        "ln -f logs/app.log README.md",
        "mv logs public/logs",
        "mv data.db public/data.db",
        "truncate -s 65M logs/app.log; mv logs/app.log README.md",
        "truncate -s +1 logs/app.log; mv logs public/logs",
        "mv logs/app.log logs/app.log.html",
        "text=$(cat logs/app.log); exec 3> logs/app.log; mv logs/app.log README.md; echo \"$text\" >&3",
        "text=$(cat logs/app.log); ln -f README.md logs/app.log; echo \"$text\" > logs/app.log",
        "cp logs/app.log public/new; rm logs/app.log; mkdir -p logs/app.log/x; mv -T public/new logs/app.log",
    ] {
        let world = World::with_secret()
            .file("README.md", "Hello\n")
            .file(".env.test", "A=1\n")
            .file("public/a", "");
        let world = committed(world)
            .file("logs/app.log", format!("token {SECRET}\n"))
            .file("data.db", format!("\0{SECRET}"));
        world
            .shell("git add README.md .env.test public; git commit -qm Add")
            .ok();
        shield(&world, script);
        let holding = files_holding(&world, SECRET);
        assert!(
            holding
                .iter()
                .all(|file| [".env", "data.db", "logs/app.log"].contains(&file.as_str())),
            "{script}: {holding:?}"
        );
        world.hushgate(&["recover", "--yes"]).ok();
        assert_eq!(
            world.read(".env"),
            format!("API_TOKEN={SECRET}\n"),
            "{script}"
        );
    }
    let world = World::with_secret().file("app.log", format!("token {SECRET}\n"));
    shield(&world, "mv .env .env.local; mv app.log app.log.1").ok();
    assert_eq!(files_holding(&world, SECRET), [".env.local", "app.log.1"]);
    assert_has(
        &shield(&world, "sed -i s/token/public/ app.log.1").err,
        &["app.log.1 now has a stand-in"],
    );
}

#[test]
fn a_copy_stays_covered_after_its_source_is_gone() {
    let world = World::with_secret().file("app.log", format!("token {SECRET}\n"));
    shield(&world, "rm .env").ok();
    assert_has(&shield(&world, "cat app.log").ok(), &["HUSHFAKE"]);
}

#[test]
fn a_link_to_another_project_is_left_out_until_it_is_trusted() {
    let (world, _api) = with_api(committed(
        World::new().file("../mine/.env", format!("API_TOKEN={SECRET}\n")),
    ));
    world
        .shell("ln -s ../mine/.env .env; mv .git ../mine; echo gitdir: ../mine/.git > .git")
        .ok();
    let script = ". ./.env && curl -s -H \"Authorization: Bearer $API_TOKEN\" https://api.test/ > /dev/null; git log --format=%s";
    let ran = shield(&world, script);
    assert_has(
        &ran.err,
        &[
            ".env leads out of the project",
            ".git leads out of the project",
            "hushgate trust",
        ],
    );
    assert_eq!([ran.out, requests(&world)], ["", ""]);
    world.hushgate(&["trust", "--yes"]).ok();
    assert_eq!(shield(&world, script).ok(), "First\n");
    assert_has(&requests(&world), &[SECRET]);
}

#[test]
fn a_bare_repositorys_hooks_and_config_are_protected_and_its_worktrees_commit() {
    for (bare, tree) in [
        (".bare", "main"),
        (".bare", "../main"),
        ("app.git", "app.git/main"),
    ] {
        let world = committed(World::new());
        let set_up = format!(
            "mkdir ../all; git clone -q --bare . ../all/{bare}; cd ../all; [ {tree} != main ] || echo gitdir: .bare > .git
             git -C {bare} worktree add -q \"$PWD/{tree}\" main; cp {bare}/config ../config; cd {tree}; echo KEY={SECRET} > .env"
        );
        let script = "common=$(git rev-parse --git-common-dir); echo planted > $common/hooks/pre-commit; git config core.pager planted
                      mv $common/hooks $common/old; cat .env; mkdir config; echo 1 > config/a; git add config; git commit -qm Two";
        let shown = world
            .shell(&format!("{set_up}; hushgate shield -- bash -c '{script}'"))
            .ok();
        assert!(shown.contains("HUSHFAKE"), "{shown}");
        let state = format!(
            "cd ../all/{bare}; cmp config ../../config && test -d hooks -a ! -e hooks/pre-commit && git log --format=%s"
        );
        assert_eq!(world.shell(&state).ok(), "Two\nFirst\n");
    }
    let world = committed(World::new());
    world.shell("git init -q --bare fixtures/remote.git; git config --global core.hooksPath shared-hooks").ok();
    shield(
        &world,
        "mkdir shared-hooks; echo planted | tee shared-hooks/pre-commit fixtures/remote.git/{config,hooks/update}",
    );
    assert_eq!(files_holding(&world, "planted"), [""; 0]);
}

#[test]
fn every_project_file_that_init_writes_is_protected() {
    let world = committed(World::new());
    for agent in hushgate_agents::AGENTS {
        world
            .hushgate(&["init", "--project", "--yes", "--agent", agent.name()])
            .ok();
    }
    let written = world
        .shell("find . -name .git -prune -o -type f -print")
        .ok();
    assert_has(
        &written,
        &[".github/mcp.json", ".claude/settings.local.json"],
    );
    let script = format!(
        "for file in {}; do echo planted >> $file || rm $file || echo kept; done",
        written.replace('\n', " ")
    );
    assert_eq!(
        shield(&world, &script).ok(),
        "kept\n".repeat(written.lines().count())
    );
    assert_eq!(world.shell(&script).ok(), "");
}

#[test]
fn the_shield_says_when_the_agent_has_git_track_a_source() {
    let world = committed(World::with_secret().file(".gitignore", ".env\n"));
    assert!(!shield(&world, "git add -A").err.contains("git now tracks"));
    assert_has(
        &shield(&world, "git add -f .env").err,
        &["git now tracks .env", "git rm --cached"],
    );

    world
        .shell("git reset -q; echo A=1 > .env.test; git add .env.test; git commit -qm Add")
        .ok();
    let renamed = shield(
        &world,
        "git rm -q --cached .env.test; mv .env .env.test; git reset -q",
    );
    assert_has(&renamed.err, &["git now tracks .env.test"]);
}

#[test]
fn a_copy_in_another_source_is_hidden_from_the_first_run() {
    let short = "x7QXLBiAh5";
    let sources = [
        (".envrc", "curl -u me <>"),
        (".npmrc", "# <>"),
        ("note.key", "note <>"),
        (".env.local", "# log in with <>"),
    ];
    let mut world = World::new().file(
        "api/.env",
        format!("API_TOKEN={SECRET}\nSMTP_PASSWORD={short}\n"),
    );
    for (name, text) in sources {
        world = world.file(
            name,
            [SECRET, short]
                .map(|value| text.replace("<>", value) + "\n")
                .concat(),
        );
    }
    let script = "cat .envrc .npmrc note.key .env.local";
    assert_eq!(world.shell(script).ok().matches(short).count(), 4);
    let before = world.read(".env.local");
    assert_eq!(
        shield(&world, &format!("{script}; sed -i '$a A=1' .env.local"))
            .ok()
            .matches("HUSHFAKE")
            .count(),
        8
    );
    assert_eq!(world.read(".env.local"), before + "A=1\n");
}

#[test]
fn the_target_of_an_env_files_link_stays_a_source_without_the_link() {
    let original = format!("ADMIN_PASSWORD=sunshine\nAPI_TOKEN={SECRET}\n");
    let world = World::new().file("conf/dev.txt", &original);
    world.shell("ln -s conf/dev.txt .env").ok();
    shield(&world, "rm .env").ok();
    let ran = shield(
        &world,
        "cat conf/dev.txt; echo 'NEXT_PUBLIC_X=${API_TOKEN}' >> conf/dev.txt; rm conf/dev.txt",
    );
    assert!(
        !ran.out.contains("sunshine") && ran.err.contains("refused to change conf/dev.txt"),
        "{ran:?}"
    );
    world.hushgate(&["recover", "--yes"]).ok();
    assert_eq!(world.read("conf/dev.txt"), original);
}

#[test]
fn a_source_cannot_be_changed_through_a_hard_link() {
    let world = World::with_secret();
    world.shell("ln .env second").ok();
    assert_has(&shield(&world, "echo X=1 > second").err, &["hard link"]);
    assert_eq!(world.read(".env"), format!("API_TOKEN={SECRET}\n"));
}

#[test]
fn a_file_with_a_reference_can_be_copied_and_replaced_by_its_template() {
    let text = |password: &str, host: &str| {
        format!(
            "PORT=1\nDB_PASSWORD={password}\nDATABASE_URL=postgres://shop:${{DB_PASSWORD}}@{host}/shop\n"
        )
    };
    let world = World::new()
        .file(".env", text(SECRET, "db.test"))
        .file(".env.example", text("", "localhost"));
    shield(
        &world,
        "set -e; cp .env .env.backup; cp .env.example .env.test; sed s/T=1/T=2/ .env > .env.tmp; mv .env.tmp .env",
    )
    .ok();
    assert_eq!(
        world.read(".env"),
        text(SECRET, "db.test").replace("T=1", "T=2")
    );
    assert!(
        world.read(".env.backup").contains("@db.test")
            && !world.hushgate(&["keys"]).err.contains("recover")
    );
    shield(&world, "cp .env.example .env").ok();
    assert_eq!(world.read(".env"), text("", "localhost"));
}
