use super::Stretch;
use crate::stand_ins::StandIns;
use crate::stand_ins::test_project::{TestProject, value};

/// Returns `text` as the agent sees it in the file `name`, after that has been examined.
fn seen(project: &TestProject, stand_ins: &mut StandIns, name: &str, text: &str) -> String {
    let path = project.path(name);
    let mut bytes = text.as_bytes().to_vec();
    stand_ins.discover(&path, &Stretch::whole(&bytes)).unwrap();
    let copies = stand_ins.find_copies(&path, &bytes);
    stand_ins.mask_copies(&path, &mut bytes, &copies, &(0..text.len()));
    String::from_utf8(bytes).unwrap()
}

#[test]
fn a_found_value_stays_covered_in_later_runs_without_the_name_that_gave_it_away() {
    let project = TestProject::new();
    let secret = value(1);
    let notes = format!("api_token = {secret}\n");

    let first = seen(&project, &mut project.shield(), "notes.txt", &notes);
    let later = seen(&project, &mut project.shield(), "notes.txt", &secret);

    assert!(first.starts_with("api_token = HUSHFAKE") && first.len() == notes.len());
    assert!(first.contains(&later) && later != secret);
}

#[test]
fn what_git_has_and_a_local_databases_password_stay() {
    let project = TestProject::new();
    let tracked = format!("api_token = {}\n", value(1));
    let local = format!("psql postgres://app:{}@localhost/app\n", value(2));
    let remote = local.replace("localhost", "db.test");
    project.write("test.txt", &tracked);
    project.git(&["add", "test.txt"]);
    let mut stand_ins = project.shield();

    assert_eq!(
        seen(&project, &mut stand_ins, "test.txt", &tracked),
        tracked
    );
    assert_eq!(seen(&project, &mut stand_ins, "local.sh", &local), local);
    assert_ne!(seen(&project, &mut stand_ins, "remote.sh", &remote), remote);
    assert_ne!(seen(&project, &mut stand_ins, "remote.sh", &local), local);
}

#[test]
fn a_file_with_more_secrets_than_can_be_kept_is_refused() {
    let project = TestProject::new();
    let mut log = String::new();
    for number in 0..10_001 {
        log += &format!("api_token={}{number}\n", value(1));
    }

    let stretch = Stretch::whole(log.as_bytes());
    let error = project
        .shield()
        .discover(&project.path("app.log"), &stretch)
        .unwrap_err();

    assert!(error.to_string().contains("over 10,000 secrets"));
}

#[test]
fn a_later_value_is_not_covered_where_it_overlaps_an_earlier_one() {
    let project = TestProject::new();
    let mut stand_ins = project.shield();
    let [secret, lead] = [value(1), value(2)];
    for found in [secret.clone(), format!("{lead}{}", &secret[..2])] {
        let notes = format!("api_token = {found}\n");
        assert_ne!(seen(&project, &mut stand_ins, "notes.txt", &notes), notes);
    }

    let beside = format!("{lead}{secret}");
    let shown = seen(&project, &mut project.shield(), "notes.txt", &beside);

    assert!(shown.starts_with(&format!("{lead}HUSHFAKE")), "{shown}");
}
