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
        "DB_HOST=db.test".to_owned(),
        "URL=postgres://app:${POSTGRES_PASSWORD}@db.test/app".to_owned(),
        "AT=db.test\nURL=postgres://app:$POSTGRES_PASSWORD@${AT}/app".to_owned(),
    ] {
        let world = project().file("compose.yaml", COMPOSE);
        world.write(".env", format!("POSTGRES_PASSWORD={postgres}\n{line}\n"));
        assert_eq!(shown(&world), ["mysql"], "{line}");
    }
}

#[test]
fn a_url_that_refers_to_the_password_and_to_the_service_lets_it_pass() {
    let world = project().file("compose.yaml", COMPOSE);
    let rest = "DB_HOST=db\nURL=postgres://app:${POSTGRES_PASSWORD}@${DB_HOST}:5432/app\n";
    world.write(
        ".env",
        format!("POSTGRES_PASSWORD={}\n{rest}", password("postgres")),
    );
    assert_eq!(shown(&world), ["postgres", "mysql"]);
}

#[test]
fn a_service_with_the_name_of_a_remote_host_frees_nothing() {
    let world = project().file("compose.yaml", COMPOSE.replace("  db:", "  db.test:"));
    world.write(".env", world.read(".env").replace("@db:", "@db.test:"));
    assert_eq!(shown(&world), ["mysql"]);
}

#[test]
fn a_compose_file_frees_no_variable_of_the_shell() {
    let [own, shells] = ["postgres", "shell"].map(password);
    let world = project()
        .file("compose.yaml", COMPOSE)
        .variable("POSTGRES_PASSWORD", &shells)
        .variable("DATABASE_URL", format!("postgres://app:{own}@db/app"));

    let variables = shield(&world, "env").ok();

    assert!(!variables.contains(&shells));
    // It only repeats what `.env` has.
    assert!(variables.contains(&own));
}

#[test]
fn a_new_checkout_frees_no_password_that_was_hidden_in_another() {
    let world = project().file("draft", COMPOSE);
    assert_eq!(shown(&world), [""; 0]);

    let script = format!(
        "set -e; git init -q ~/second; cp .env ~/second; cp draft ~/second/compose.yaml
         cd ~/second; mkdir docker; echo MYSQL_PASSWORD={} > docker/sql.env
         hushgate shield -- cat .env docker/sql.env",
        password("rotated")
    );
    let text = world.shell(&script).ok();

    assert!(!text.contains(&password("postgres")));
    assert!(text.contains(&password("rotated")));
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
