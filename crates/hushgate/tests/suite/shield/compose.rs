//! The password of a database that the project's Compose file runs stays real.

use super::shield;
use crate::world::{World, assert_has, made_up};

const COMPOSE: &str = "services:
  db:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
  sql:
    image: mysql:8
    env_file: ./docker/sql.env
  app:
    build: .
    environment:
      - REDIS_PASSWORD
";

fn password(name: &str) -> String {
    made_up(name, 24)
}

fn project() -> World {
    let [postgres, mysql, redis] = ["postgres", "mysql", "redis"].map(password);
    let env = format!(
        "POSTGRES_PASSWORD={postgres}\nREDIS_PASSWORD={redis}\n\
         DATABASE_URL=postgres://app:{postgres}@db:5432/app\n"
    );
    World::new()
        .file(".env", env)
        .file("docker/sql.env", format!("MYSQL_PASSWORD={mysql}\n"))
}

/// Returns which of the passwords a shield shows.
fn shown(world: &World) -> Vec<&'static str> {
    let text = shield(world, "cat .env docker/sql.env *.y*ml; true").ok();
    let mut names = vec!["postgres", "mysql", "redis", "rotated", "mapped", "listed"];
    names.retain(|name| text.contains(&password(name)));
    names
}

#[test]
fn only_the_passwords_of_composes_databases_pass() {
    assert_eq!(shown(&project()), [""; 0]);

    let [mapped, listed] = ["mapped", "listed"].map(password);
    let own = format!(
        "services:\n  one:\n    image: mariadb\n    environment:\n      \
         MARIADB_PASSWORD: {mapped}\n  \
         two:\n    image: postgres\n    environment:\n      - POSTGRES_PASSWORD={listed}\n"
    );
    let world = project()
        .file("compose.yaml", COMPOSE)
        .file("compose.override.yaml", own);
    // Only Compose needs the other one.
    let env = world.read(".env") + &format!("MARIADB_PASSWORD={mapped}\n");
    world.write(".env", env);
    assert_eq!(shown(&world), ["postgres", "mysql", "mapped"]);
    assert_has(&shield(&world, "true").err, &["POSTGRES_PASSWORD"]);
}

#[test]
fn a_password_with_a_remote_host_or_another_use_stays_hidden() {
    let postgres = password("postgres");
    for line in [
        "POSTGRES_HOST=db.test".to_owned(),
        format!("BACKUP_URL=postgres://app:{postgres}@db.test/app"),
    ] {
        let world = project().file("compose.yaml", COMPOSE);
        world.write(".env", format!("POSTGRES_PASSWORD={postgres}\n{line}\n"));
        assert_eq!(shown(&world), ["mysql"], "{line}");
    }
}

#[test]
fn a_compose_file_that_a_run_wrote_frees_no_password_not_even_a_later_one() {
    let world = project().file("draft", COMPOSE);

    let first = shield(&world, "mv draft compose.yaml; cat .env docker/sql.env").ok();
    assert!(!first.contains(&password("postgres")) && !first.contains(&password("mysql")));
    assert_eq!(shown(&world), [""; 0]);

    world.write(
        ".env",
        format!("POSTGRES_PASSWORD={}\n", password("rotated")),
    );
    assert_eq!(shown(&world), [""; 0]);
}
