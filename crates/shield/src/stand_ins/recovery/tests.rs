use std::fs;

use super::super::test_project::{TestProject, value};
use super::*;

fn api_key(number: u8) -> String {
    format!("API_KEY={}\n", value(number))
}

/// Returns a project whose `.env` had `api_key(1)`, and was saved as `text` inside a shield.
fn after_saving(text: &str) -> TestProject {
    let project = TestProject::new();
    project.write(".env", &api_key(1));
    project.save(&mut project.shield(), ".env", text).unwrap();
    project
}

/// Returns a project whose `.env` has `text`, and that file's view.
fn after_viewing(text: &str) -> (TestProject, String) {
    let project = TestProject::new();
    project.write(".env", text);
    let seen = project.view(&mut project.shield(), ".env");
    (project, seen)
}

fn outside(project: &TestProject) -> StandIns {
    project.shield_before_start(Default::default())
}

/// Makes the repairs of `recovery`, and returns its remedies.
fn carry_out(stand_ins: &mut StandIns, recovery: Recovery) -> Vec<Remedy> {
    for repair in &recovery.repairs {
        stand_ins.repair(repair).unwrap();
    }
    recovery
        .findings
        .into_iter()
        .map(|finding| finding.remedy)
        .collect()
}

fn recover(project: &TestProject) -> Vec<Remedy> {
    let mut stand_ins = outside(project);
    let recovery = stand_ins.plan_recovery(vec![project.path(".env")], &[]);
    carry_out(&mut stand_ins, recovery)
}

#[test]
fn a_removed_value_is_reported_until_it_is_put_back() {
    let project = after_saving("PORT=80\n");
    assert!(outside(&project).absent_keys()[&project.path(".env")].contains("API_KEY"));

    assert_eq!(recover(&project), [Remedy::PutBack]);

    assert_eq!(project.read(".env"), format!("PORT=80\n{}", api_key(1)));
    assert!(outside(&project).absent_keys().is_empty());
}

#[test]
fn a_real_value_is_never_overwritten() {
    let project = after_saving(&api_key(2));

    assert_eq!(recover(&project), [Remedy::AsComment]);

    assert_eq!(
        project.read(".env"),
        format!("{}# {}", api_key(2), api_key(1))
    );
}

#[test]
fn no_value_is_written_through_a_link() {
    let project = after_saving("");
    project.write("public.txt", "");
    fs::remove_file(project.path(".env")).unwrap();
    std::os::unix::fs::symlink("public.txt", project.path(".env")).unwrap();

    assert!(matches!(&recover(&project)[..], [Remedy::None(_)]));
    assert_eq!(project.read("public.txt"), "");
}

#[test]
fn a_stand_in_on_the_disk_gets_its_value_unasked_only_in_its_own_place() {
    let (project, seen) = after_viewing(&api_key(1));
    let renamed = seen.replace("API_KEY", "PUBLIC");

    project.write(".env", &renamed);
    assert!(outside(&project).return_values(Path::new("/")).is_empty());
    assert_eq!(project.read(".env"), renamed);

    project.write(".env", &seen);
    assert_eq!(
        outside(&project).return_values(Path::new("/")),
        [project.path(".env")]
    );
    assert_eq!(project.read(".env"), api_key(1));
}

#[test]
fn a_file_that_a_person_names_gets_a_value_under_another_key_but_not_beside_another_host() {
    let url = format!(
        "DATABASE_URL=postgres://app:{}@db.example.test/app\n",
        value(1)
    );
    let (project, seen) = after_viewing(&url);
    let redirected = seen.replace("db.example.test", "other.test");
    project.write(
        "b.env",
        &format!("{}{redirected}", seen.replace("DATABASE", "OTHER")),
    );

    let mut stand_ins = outside(&project);
    let recovery = stand_ins.plan_recovery_into(&project.path("b.env"), &[]);
    let remedies = carry_out(&mut stand_ins, recovery);

    assert!(matches!(&remedies[..], [Remedy::None(_), Remedy::PutBack]));
    assert_eq!(
        project.read("b.env"),
        format!("{}{redirected}", url.replace("DATABASE", "OTHER"))
    );
}

#[test]
fn a_forgotten_value_cannot_be_put_back() {
    let project = after_saving("");

    assert_eq!(
        outside(&project)
            .forget(&[], &["OTHER".to_owned()])
            .unwrap(),
        0
    );
    assert_eq!(
        outside(&project)
            .forget(&[], &["API_KEY".to_owned()])
            .unwrap(),
        1
    );

    assert_eq!(recover(&project), []);
    assert_eq!(project.read(".env"), "");
}

#[test]
fn a_source_whose_view_was_staged_is_reported() {
    let project = TestProject::new();
    project.write(".env", &api_key(1));
    let mut stand_ins = project.shield();
    assert!(stand_ins.newly_tracked().is_empty());

    project.write(".env", &project.view(&mut stand_ins, ".env"));
    project.git(&["add", ".env"]);
    project.write(".env", &api_key(1));

    assert_eq!(stand_ins.newly_tracked(), [project.path(".env")]);
}
