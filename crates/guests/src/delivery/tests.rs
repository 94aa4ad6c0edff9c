//! Tests whole deliveries, with a local shell in a scratch home in the place of a guest.

use std::fs;
use std::io::Cursor;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::*;
use crate::process;
use crate::testing::{contents, owner};

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn ask(&self, script: &[u8]) -> Result<Vec<u8>> {
        let mut shell = Command::new("/bin/sh");
        shell.arg("-eu").current_dir(self.0.path());
        shell
            .env_clear()
            .env("HOME", self.0.path())
            .env("PATH", "/usr/bin:/bin");

        let whole = [b"{\n", script, b"\n} </dev/null\n"].concat();
        let mut output = Vec::new();
        process::run(shell, Cursor::new(whole), &mut output, None)?;
        Ok(output)
    }

    fn deliver(&self, goal: Goal) -> Result<Vec<String>> {
        deliver_through(|script| self.ask(script), &owner(), goal)
    }

    fn give(&self, secrets: &str) -> Result<Vec<String>> {
        self.deliver(Goal::Give(&contents(secrets)))
    }
}

#[test]
fn a_value_arrives_privately_and_is_never_run() {
    let home = Home::new();
    let value = r#"it's $(touch ran) `touch ran` \ ""#;

    home.give(&format!("G={value}\n[a]\nK={value}")).unwrap();

    let script = r#". ./.profile; echo "${K-none}"; cd a; . ~/.config/hushgate/directory.sh
        printf '%s\n' "$G" "$K""#;
    let printed = home.ask(script.as_bytes()).unwrap();
    assert_eq!(printed, format!("none\n{value}\n{value}\n").as_bytes());
    assert!(!home.path("ran").exists() && !home.path("a/ran").exists());
    for path in ["a/.env", ".config/hushgate/secrets.env"] {
        assert_eq!(
            home.path(path).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}

#[test]
fn taking_back_leaves_the_users_own_lines() {
    let home = Home::new();
    home.write(".bashrc", "mine");
    home.write("a/.env", "MINE=1\n");
    home.give("G=v\n[a]\nK=v\n[b]\nGH_TOKEN=v").unwrap();
    assert!(!home.path(".bash_profile").exists());

    home.deliver(Goal::TakeBack).unwrap();

    assert_eq!(home.read(".bashrc"), "mine");
    assert_eq!(home.read("a/.env"), "MINE=1\n");
    for path in ["b/.env", ".profile", ".gitconfig"] {
        assert!(!home.path(path).exists(), "{path}");
    }
    assert_eq!(
        fs::read_dir(home.path(".config/hushgate")).unwrap().count(),
        0
    );
}

#[test]
fn another_owners_secret_is_not_delivered() {
    let home = Home::new();
    let hosts = hushgate_store::text::parse(&None, "K=v").unwrap();

    home.deliver(Goal::Give(&hosts)).unwrap();

    assert_eq!(
        fs::read_dir(home.path(".config/hushgate")).unwrap().count(),
        0
    );
}

#[test]
fn a_dotenv_that_is_a_link_or_shared_gets_no_value_but_the_rest_does() {
    let home = Home::new();
    home.write("a/target", "mine\n");
    symlink("target", home.path("a/.env")).unwrap();
    home.write("b/.env", "");
    symlink("b", home.path("c")).unwrap();

    let error = home.give("[a]\nA=1\n[b]\nB=2\n[c]\nC=3").unwrap_err();

    assert_eq!(
        error.to_string(),
        "~/a/.env is a link, so it was left as it is; ~/c/.env is also another scope's, through a \
         link, so it was left as it is. The rest was delivered"
    );
    assert_eq!(home.read("a/target"), "mine\n");
    assert_eq!(
        home.read("b/.env"),
        "# BEGIN hushgate\nB='2'\n# END hushgate\n"
    );
}

#[test]
fn a_dotenv_that_git_tracks_gets_no_value_and_no_approval() {
    let contents = contents("[a]\nK=v");
    let survey = Survey::parse(b"has direnv\nfile tracked 1-0 a/.env\n", Vec::new()).unwrap();

    let plan = DeliveryPlan::new(
        &survey,
        &owner(),
        &SecretFiles::new(&contents),
        Presence::Present,
    );

    assert!(plan.problems[0].starts_with("~/a/.env is tracked by git"));
    assert!(!String::from_utf8_lossy(plan.script.expose()).contains("'a/.env'"));
}

#[test]
fn a_file_that_changed_since_the_survey_is_not_overwritten() {
    let home = Home::new();
    home.write(".bashrc", "old\n");

    let outcome = deliver_through(
        |script| {
            let output = home.ask(script);
            if home.read(".bashrc") == "old\n" {
                home.write(".bashrc", "newer\n");
            }
            output
        },
        &owner(),
        Goal::Give(&contents("K=v")),
    );

    assert!(
        outcome
            .unwrap_err()
            .to_string()
            .starts_with("~/.bashrc cannot be written")
    );
    assert_eq!(home.read(".bashrc"), "newer\n");
}

#[test]
fn a_former_scope_stays_listed_until_its_values_are_gone() {
    let home = Home::new();
    home.give("[a]\nK=v\n[b]\nK=v").unwrap();
    home.write("a/.env", "# BEGIN hushgate\nK='v'\n");

    assert!(home.give("").is_err());

    assert_eq!(home.read(".config/hushgate/scopes"), "a\n");
    assert!(!home.path("b/.env").exists());
}

#[test]
fn a_guests_report_is_bounded_and_made_printable() {
    let mut findings = Findings {
        problems: Vec::new(),
        warnings: Vec::new(),
    };

    findings.read_report(&format!("envrc a\n{}", "failed \x1b[2J\n".repeat(500)));

    assert_eq!(findings.warnings.len(), 1);
    assert_eq!(findings.problems.len(), MOST_REPORTED_LINES - 1);
    assert!(!findings.problems[0].contains('\x1b'));
}
