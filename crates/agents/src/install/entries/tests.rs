//! Tests that `init` can be repeated, and that `uninstall` gives the user's file back.

use std::fs;

use serde_json::json;

use super::*;
use crate::install::{SERVER_SUMMARY, settings};
use crate::testing::Project;

const AGENT: &str = "robot";
const FILE: &str = ".robot/settings.json";

/// A project with a client that has two hooks, a server and a required setting in one file.
struct Client {
    project: Project,
    setup: Setup,
    path: PathBuf,
}

impl Client {
    fn new() -> Self {
        let project = Project::new();
        Self {
            setup: project.setup(),
            path: project.context.directory.join(FILE),
            project,
        }
    }

    fn with(text: &str) -> Self {
        let client = Self::new();
        client.project.write(FILE, text);
        client
    }

    fn entries(&self) -> [Entries; 1] {
        fn group(_event: &str, command: String) -> Value {
            json!({"hooks": [{"command": command}]})
        }

        let events = ["Start", "Stop"];
        let hooks = Entries::of_hooks(self.path.clone(), &self.setup, AGENT, &events, group);
        let server = json!({"command": "hushgate", "args": ["mcp"]});
        [Entries {
            server: Some(Entry::new("/servers/hushgate", server)),
            required: vec![Entry::new("/version", 1)],
            may_have_comments: true,
            ..hooks.unwrap()
        }]
    }

    fn install(&self) -> Plan {
        let plan = install(AGENT, &self.setup, &self.entries()).unwrap();
        plan.apply().unwrap();
        plan
    }

    fn uninstall(&self) -> Plan {
        let plan = uninstall(AGENT, &self.setup, &self.entries()).unwrap();
        plan.apply().unwrap();
        plan
    }

    fn settings(&self) -> Value {
        settings(&self.path).unwrap()
    }

    fn edit(&self, pointer: &str, value: Value) {
        let mut settings = self.settings();
        *settings.pointer_mut(pointer).unwrap() = value;
        self.project.write(FILE, &settings.to_string());
    }
}

fn own_hook(program: &str) -> Value {
    json!({"command": format!("{} hook robot Start", wrapper::quoted(program))})
}

#[test]
fn uninstall_gives_back_every_byte() {
    for before in [
        "{}",
        "{\r\n\t\"theme\": \"dark\" // mine\r\n}\r\n",
        r#"{"hooks": {}, "servers": {}}"#,
        r#"{"hooks": {"Start": []}, "version": 2}"#,
        r#"{"version": 1, "hooks": {"Stop": [{"hooks": [{"command": "lint"}]}]}}"#,
        r#"{"servers": {"hushgate": {"command": "mine", "env": {"A": "b"}}}}"#,
    ] {
        let client = Client::with(before);

        client.install();
        assert_eq!(client.settings()["servers"]["hushgate"]["args"][0], "mcp");
        assert!(client.install().changes.is_empty(), "{before}");
        client.uninstall();

        assert_eq!(fs::read_to_string(&client.path).unwrap(), before);
    }
}

#[test]
fn a_file_and_a_folder_that_init_made_go_again() {
    let client = Client::new();

    let plan = client.install();
    client.uninstall();

    let hooks = "hooks that run /bin/hushgate: Start, Stop";
    assert_eq!(plan.changes[0].summary, [hooks, SERVER_SUMMARY]);
    assert!(!client.path.parent().unwrap().exists());
}

#[test]
fn settings_with_nothing_of_ours_are_not_touched() {
    let client = Client::with(r#"{"hooks": {"Start": []}, "version": 1}"#);

    assert!(client.uninstall().changes.is_empty());
}

#[test]
fn an_updated_hook_keeps_its_position() {
    let mut client = Client::new();
    client.install();
    let users = json!({"hooks": [{"command": "lint"}]});
    let old = json!({"hooks": [own_hook("/bin/hushgate")]});
    client.edit("/hooks/Start", json!([old, users]));

    client.setup.program = "/opt/hushgate".into();
    client.install();

    let new = json!({"hooks": [own_hook("/opt/hushgate")]});
    assert_eq!(client.settings()["hooks"]["Start"], json!([new, users]));
}

#[test]
fn a_hook_under_another_matcher_moves_out_and_the_users_stays() {
    let client = Client::new();
    client.install();
    let own = own_hook("/bin/hushgate");
    let lint = json!({"command": "lint"});
    let shared = json!([{"matcher": "Edit", "hooks": [own, lint]}]);
    client.edit("/hooks/Start", shared);

    client.install();

    let apart = json!([{"matcher": "Edit", "hooks": [lint]}, {"hooks": [own]}]);
    assert_eq!(client.settings()["hooks"]["Start"], apart);
}

#[test]
fn a_required_setting_stays_for_a_hook_that_the_user_added() {
    let client = Client::new();
    client.install();
    client.edit("/hooks/Stop", json!([{"command": "lint"}]));

    client.uninstall();

    let left = json!({"version": 1, "hooks": {"Stop": [{"command": "lint"}]}});
    assert_eq!(client.settings(), left);
}

#[test]
fn only_managed_settings_have_a_required_setting_overwritten() {
    let mut client = Client::with(r#"{"version": 2}"#);
    client.install();
    assert_eq!(client.settings()["version"], 2);

    client.setup.managed = Some(client.project.context.directory.clone());
    client.install();
    assert_eq!(client.settings()["version"], 1);
}

#[test]
fn a_receipt_for_a_file_that_the_user_has_replaced_is_forgotten() {
    let client = Client::new();
    client.install();
    client.project.write(FILE, "{}");

    client.install();
    client.uninstall();

    assert_eq!(fs::read_to_string(&client.path).unwrap(), "{}");
}
