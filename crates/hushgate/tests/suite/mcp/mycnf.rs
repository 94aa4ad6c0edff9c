//! `.my.cnf`, against MariaDB's own reader and a real server.

use std::process::{Child, Stdio};

use hushgate_inventory::mycnf::Options;
use serde_json::json;

use super::client::call;
use crate::world::{SECRET, World, assert_has};

#[test]
fn the_reader_agrees_with_my_print_defaults() {
    for case in [
        "password=fake#Zq81",
        "password=\"fake#Zq81\"",
        "password='fake#Zq81' # note",
        "password=\"fake\"Zq81\"",
        "password=fake=Zq81",
        "password=fake;Zq81",
        r"password=fake\sZq\t81\q\\",
        "password\nquick # a=b",
        "password=",
        "[CLIENT]\r\n\t password = fakeZq81 \r",
        "password=one\n[other]\nport=1\n[client]\npassword=two",
        "loose-password=fakeZq81\n#password=old\n;user=old",
        "port=1\n!includedir <>/conf.d\nuser=after",
        "port=1\n!include <>/conf.d/b.txt\nport=4",
    ] {
        let world = World::new()
            .file("conf.d/a.cnf", "[client]\nport=2\n[other]\nx=1\n")
            .file("conf.d/b.txt", "[client]\nport=3\n");
        world.write(
            ".my.cnf",
            format!(
                "[client]\n{}\n",
                case.replace("<>", world.project.to_str().unwrap())
            ),
        );
        let settings = Options::load(&world.context()).unwrap().settings;
        let line = |(name, value): (String, Option<Vec<u8>>)| {
            format!(
                "--{name}{}\n",
                value
                    .map(|value| format!("={}", String::from_utf8(value).unwrap()))
                    .unwrap_or_default()
            )
        };
        let ours: String = settings
            .into_iter()
            .filter(|setting| setting.section == "client")
            .map(|setting| (setting.name, setting.value))
            .map(line)
            .collect();
        assert_eq!(
            ours,
            world
                .shell("my_print_defaults --defaults-file=.my.cnf client")
                .ok(),
            "{case}"
        );
    }
}

#[test]
fn shows_only_safe_fields_and_the_projects_file_wins() {
    let world = World::new().file(
        "~/.my.cnf",
        "[client]\nuser=root\npassword=fake#Zq81\nport=1\nsocket=/run/db.sock\n[mysqldump]\nquick\n",
    );
    world.write(".my.cnf", "\u{feff}stray=1\r\n[Client]\r\nport = 2\r\nloose_password2=abc\r\ninit-command=SET @k='x'\r\nZmFrZUxpbmUy==\r\n");
    let client = json!({
        "user": "[REDACTED:client.user]",
        "password": "[REDACTED:client.password]",
        "port": "2",
        "socket": "/run/db.sock",
        "loose_password2": "[REDACTED:client.loose_password2]",
        "init-command": "[REDACTED:client.init-command]",
    });
    let all = call(&world, "read_mycnf", json!({}));
    assert_eq!(
        all["sections"],
        json!({"client": client, "mysqldump": {"quick": "true"}})
    );
    assert_has(
        &all["warnings"].to_string(),
        &["byte-order mark", "skipped"],
    );
    assert_eq!(
        call(&world, "read_mycnf", json!({"section": "client"}))["sections"],
        json!({"client": client})
    );
    assert_eq!(
        world.mask("password=fake#Zq81"),
        "password=[REDACTED:client.password]"
    );
}

#[test]
fn includes_may_form_a_cycle_and_a_projects_stay_inside_it() {
    let world = World::new()
        .file("~/.my.cnf", "!include outside/home.cnf\n")
        .file(
            "~/outside/home.cnf",
            "[home]\nport=1\n!include ../.my.cnf\n",
        );
    world.write("~/outside/private.cnf", "[private]\nport=2\n");
    world.write("conf.d/a.cnf", "[inside]\nport=3\n!include ../.my.cnf\n");
    world.write(
        ".my.cnf",
        format!(
            "!includedir conf.d\n!include {}\n!include nope.cnf\n",
            world.path("~/outside/private.cnf").display()
        ),
    );
    world
        .shell("ln -s ~/outside/private.cnf conf.d/link.cnf")
        .ok();
    let read = call(&world, "read_mycnf", json!({}));
    assert_eq!(
        read["sections"],
        json!({"home": {"port": "1"}, "inside": {"port": "3"}})
    );
    assert_has(
        &read["warnings"].to_string(),
        &["link.cnf was skipped", "private.cnf was skipped"],
    );
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_real_mariadb_answers_and_no_credential_appears() {
    const USER: &str = "shop_reader7";
    let world = World::new().file(
        "init.sql",
        format!("CREATE USER {USER}@localhost IDENTIFIED BY '{SECRET}#x';\n"),
    );
    let options = "--no-defaults --user=$(id -un) --datadir=$PWD/data --innodb-log-file-size=4M --innodb-buffer-pool-size=16M";
    world
        .shell(&format!("mariadb-install-db {options} --skip-test-db"))
        .ok();
    let start = format!(
        "exec mariadbd {options} --skip-networking --socket=$PWD/db.sock --init-file=$PWD/init.sql"
    );
    let _server = Server(
        world
            .command("sh")
            .args(["-c", &start])
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    world.write(
        "~/.my.cnf",
        format!(
            "[client]\nuser={USER}\npassword=\"{SECRET}#x\"\nsocket={}\n",
            world.path("db.sock").display()
        ),
    );
    world
        .shell("timeout 60 sh -c 'until mariadb -e \"select 1\"; do sleep 0.1; done'")
        .ok();

    let command = "mariadb -Nse 'select 6 * 7, current_user()' && mariadb --print-defaults";
    assert_has(&world.shell(command).ok(), &[USER, SECRET]);
    let reply = call(
        &world,
        "run_with_env",
        json!({"command": command, "include_mycnf": true}),
    );
    assert_has(
        reply["stdout"].as_str().unwrap(),
        &[
            "42\t[REDACTED:client.user]@localhost",
            "--password=[REDACTED:client.password] ",
        ],
    );
    assert!(!reply.to_string().contains(USER) && !reply.to_string().contains(SECRET));
}

#[test]
fn include_mycnf_masks_even_common_words() {
    let world = World::new().file(
        "~/.my.cnf",
        "[client]\nuser=root\npassword=secret\nhost=localhost\n",
    );
    let echo = |included| {
        call(
            &world,
            "run_with_env",
            json!({"command": "echo root@localhost secret", "include_mycnf": included}),
        )
    };
    assert_eq!(echo(false)["stdout"], "root@localhost secret\n");
    assert_eq!(
        echo(true)["stdout"],
        "[REDACTED:client.user]@[REDACTED:client.host] [REDACTED:client.password]\n"
    );
}
