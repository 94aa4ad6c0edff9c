//! Checks which secrets a scan finds, and what it says of each.

use super::*;
use crate::stand_ins::Environment;
use crate::stand_ins::test_project::{TestProject, value};

/// Describes each occurrence as `KEY raw purpose hosts`, with `<>` for the made-up value.
fn described(scanned: &ScannedFile) -> Vec<String> {
    let mut descriptions = Vec::new();
    for occurrence in &scanned.occurrences {
        let Occurrence { key, used_for, .. } = occurrence;
        let raw = String::from_utf8_lossy(&scanned.text[occurrence.range.clone()]);
        let hosts = HostRule::list(&occurrence.hosts);
        let description = format!("{key} {raw} {used_for:?} {hosts}");
        descriptions.push(description.trim().replace(&value(1), "<>"));
    }
    descriptions
}

fn scan(name: &str, text: &str) -> Vec<String> {
    let project = TestProject::new();
    let text = text.replace("<>", &value(1));
    let scanned = project
        .shield()
        .scan_alone(&project.path(name), text.as_bytes());
    described(&scanned.unwrap())
}

#[test]
fn every_copy_in_an_env_file_is_found_under_the_key_where_it_stands() {
    let text = "TOKEN='<>' # is <>\r\nURL=https://me:<>@a.test/\r\n#OLD=<>\r\nREF=${TOKEN}\r\n";
    assert_eq!(
        scan(".env", text),
        [
            "TOKEN <> Other",
            "<> SomeDatabase",
            "URL <> Other a.test",
            "OLD <> Other"
        ]
    );
}

#[test]
fn only_a_host_that_is_in_force_makes_a_password_local() {
    assert_eq!(
        scan(".env", "DB_PASSWORD=<>\nDB_HOST=localhost\n"),
        ["DB_PASSWORD <> LocalDatabase"]
    );
    assert_eq!(
        scan(".env", "DB_PASSWORD=<>\n#DB_HOST=localhost\n"),
        ["DB_PASSWORD <> SomeDatabase"]
    );
}

#[test]
fn a_weak_value_is_found_in_its_place_however_that_is_spelled() {
    assert_eq!(
        scan(".env", "USER=postgres\nSECRET\u{a0}=\u{a0}\"postgres\"\n"),
        ["SECRET postgres Other"]
    );
}

#[test]
fn each_copy_in_a_credential_file_has_the_host_of_its_own_entry() {
    let text = "machine a.test password <>\n# <> again\nmachine b.test password <>\n";
    assert_eq!(
        scan(".netrc", text),
        [
            "netrc.password <> Other a.test",
            "netrc.password <> Other",
            "netrc.password <> Other b.test"
        ]
    );
}

#[test]
fn a_secret_of_another_source_takes_the_name_before_it() {
    let text = b"{\"env\": {\"GITHUB_TOKEN\": \"secret\"}}\nsecret";
    assert_eq!(name_before(text, &(26..32)).unwrap(), "GITHUB_TOKEN");
    assert_eq!(name_before(text, &(36..42)), None);
}

#[test]
fn only_variables_with_a_secret_are_listed() {
    let project = TestProject::new();
    project.write(".env", &format!("TOKEN={}\nPIN=Kq81zLm4\n", value(1)));
    let environment = Environment::from([
        ("COPY".into(), format!("https://a.test/{}", value(1)).into()),
        ("FOLDER".into(), "/opt/Kq81zLm4/bin".into()),
        ("LANG".into(), "C".into()),
    ]);

    let scanned = project.shield().scan_environment(&environment);

    assert_eq!(scanned.len(), 1);
    assert_eq!(described(&scanned[0].1), ["COPY <> Other a.test"]);
}
