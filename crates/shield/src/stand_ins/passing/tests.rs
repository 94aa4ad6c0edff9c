use super::super::Environment;
use super::super::test_project::{TestProject, value};
use super::*;

/// Returns an entry for a database at `host`, whose password is `value(1)`.
fn database_at(host: &str) -> String {
    format!("DATABASE_URL=postgres://app:{}@{host}/app\n", value(1))
}

fn reason(stand_ins: &StandIns, key: &str) -> Option<&'static str> {
    stand_ins.passed.get(key).copied()
}

#[test]
fn a_value_is_withheld_unless_a_person_names_its_key() {
    let project = TestProject::new();
    project.write(".env", &format!("A_KEY={}\nB_KEY={}\n", value(1), value(2)));
    let mut stand_ins = project.shield_passing(&["A_KEY"]);

    let view = project.view(&mut stand_ins, ".env");

    assert!(view.contains(&value(1)));
    assert!(!view.contains(&value(2)));
    assert_eq!(reason(&stand_ins, "A_KEY"), Some("you passed it"));
    assert_eq!(reason(&stand_ins, "B_KEY"), None);
}

#[test]
fn a_weak_value_passes_only_under_the_key_that_is_named() {
    let project = TestProject::new();
    project.write(".env", "A_PASSWORD=postgres\nB_PASSWORD=postgres\n");
    let mut stand_ins = project.shield_passing(&["A_PASSWORD"]);

    let view = project.view(&mut stand_ins, ".env");

    assert!(view.contains("A_PASSWORD=postgres"));
    assert!(!view.contains("B_PASSWORD=postgres"));
}

#[test]
fn a_named_key_does_not_pass_with_another_keys_withheld_value_in_it() {
    let project = TestProject::new();
    project.write(".env", &format!("A_KEY={}\n", value(1)));
    let mut stand_ins = project.shield_passing(&["B_KEY"]);

    project.write("b.env", &format!("B_KEY={}{}\n", value(2), value(1)));

    assert!(!project.view(&mut stand_ins, "b.env").contains(&value(1)));
    assert_eq!(reason(&stand_ins, "B_KEY"), None);
}

#[test]
fn the_agents_login_passes_outside_the_project_and_not_inside() {
    let project = TestProject::new();
    let mut stand_ins = project.shield_before_start(Exemptions {
        named: Vec::new(),
        login: vec!["MODEL_API_KEY".to_owned()],
    });
    let outside = project.home().join("login.env");
    let mut files = [
        (
            outside,
            format!("MODEL_API_KEY={}\n", value(1)).into_bytes(),
        ),
        (
            project.path(".env"),
            format!("MODEL_API_KEY={}\n", value(2)).into_bytes(),
        ),
    ];

    stand_ins
        .begin(&mut Environment::new(), &mut files)
        .unwrap();

    assert!(holds(&files[0].1, value(1).as_bytes()));
    assert!(!holds(&files[1].1, value(2).as_bytes()));
    assert_eq!(
        reason(&stand_ins, "MODEL_API_KEY"),
        Some("it is the agent's own login")
    );
}

#[test]
fn the_password_of_a_database_on_loopback_passes() {
    let project = TestProject::new();
    project.write(".env", &database_at("localhost"));
    let mut stand_ins = project.shield();

    assert_eq!(
        project.view(&mut stand_ins, ".env"),
        database_at("localhost")
    );
    assert_eq!(
        reason(&stand_ins, "DATABASE_URL"),
        Some("it is for a database on loopback")
    );
}

#[test]
fn a_loopback_password_that_has_another_use_is_withheld() {
    let project = TestProject::new();
    project.write(
        ".env",
        &format!("{}API_KEY={}\n", database_at("localhost"), value(1)),
    );

    assert!(
        !project
            .view(&mut project.shield(), ".env")
            .contains(&value(1))
    );
}

#[test]
fn a_password_that_was_withheld_once_does_not_pass_beside_loopback_in_any_file() {
    let project = TestProject::new();
    project.write(".env", &database_at("db.example.test"));
    project.shield();

    std::fs::remove_file(project.path(".env")).unwrap();
    project.write("other.env", &database_at("localhost"));

    assert!(
        !project
            .view(&mut project.shield(), "other.env")
            .contains(&value(1))
    );
}

#[test]
fn a_value_passes_if_git_has_it_in_that_file_and_not_for_a_tracked_file_alone() {
    let project = TestProject::new();
    project.write(".env", &format!("A_KEY={}\n", value(1)));
    project.git(&["add", ".env"]);
    project.write(".env", &format!("A_KEY={}\nB_KEY={}\n", value(1), value(2)));
    let mut stand_ins = project.shield();

    let view = project.view(&mut stand_ins, ".env");

    assert!(view.contains(&value(1)));
    assert!(!view.contains(&value(2)));
    assert_eq!(
        reason(&stand_ins, "A_KEY"),
        Some("git has it, where the agent can read it")
    );
}

#[test]
fn a_copy_passes_only_in_the_file_that_git_has_it_in() {
    let project = TestProject::new();
    project.write(".env", &format!("API_KEY={}\n", value(1)));
    project.write("tracked.txt", &value(1));
    project.git(&["add", "tracked.txt"]);
    let mut stand_ins = project.shield();

    assert!(stand_ins.is_copy_passing(&project.path("tracked.txt"), value(1).as_bytes()));
    assert!(!stand_ins.is_copy_passing(&project.path("other.txt"), value(1).as_bytes()));
    assert!(!project.view(&mut stand_ins, ".env").contains(&value(1)));
}

#[test]
fn a_new_value_that_the_agent_wrote_passes_in_that_run_only() {
    let project = TestProject::new();
    let text = format!("API_KEY={}\n", value(1));
    let mut stand_ins = project.shield();

    project.save(&mut stand_ins, ".env", &text).unwrap();

    assert_eq!(project.view(&mut stand_ins, ".env"), text);
    assert_eq!(reason(&stand_ins, "API_KEY"), None);
    assert_ne!(project.view(&mut project.shield(), ".env"), text);
}

#[test]
fn a_withheld_value_does_not_pass_for_being_in_a_text_that_the_agent_saves() {
    for secret in [value(1), "postgres".to_owned()] {
        let project = TestProject::new();
        project.write(".env", &format!("A_PASSWORD={secret}\n"));
        let mut stand_ins = project.shield();

        project
            .save(&mut stand_ins, "b.env", &format!("B_PASSWORD={secret}\n"))
            .unwrap();

        assert!(!stand_ins.passing.contains(secret.as_bytes()));
        assert!(!project.view(&mut stand_ins, "b.env").contains(&secret));
    }
}
