use serde_json::json;

use super::*;
use crate::scratch::Scratch;

/// Returns the names of all that comes along, for an agent with its folder in `home/.robot`.
fn brought(scratch: &Scratch) -> Vec<String> {
    let agent = AgentPaths {
        folder: Some(scratch.path("home/.robot")),
        settings: vec![scratch.path("home/.robot/settings.json")],
        extensions: vec![scratch.path("home/.robot/skills")],
        ..AgentPaths::default()
    };
    let mut context = scratch.context();
    let no_file = scratch.path("none").into();
    let variables = &mut context.environment;
    variables.insert("GIT_CONFIG_SYSTEM".into(), no_file);

    let found = Brought::find(&context, &[scratch.path("project")], &agent);
    let mut names = Vec::new();
    for path in found.copies.keys().chain(&found.read_only) {
        let name = path.strip_prefix(scratch.top()).unwrap();
        names.push(name.display().to_string());
    }
    names
}

fn with_hook(scratch: &Scratch, command: &str) {
    let settings = json!({"hooks": {"Stop": [{"hooks": [{"command": command}]}]}});
    scratch.write("home/.robot/settings.json", settings.to_string());
}

#[test]
fn includes_that_name_each_other_are_followed_once() {
    let scratch = Scratch::new();
    scratch.write("home/.gitconfig", "[include]\npath = conf/a\n");
    let text = "[include]\npath = ../.gitconfig\npath = a\npath = ~/diary\n";
    scratch.write("home/conf/a", text);
    scratch.write("home/diary", "Dear diary, this is no config.\n");

    assert_eq!(brought(&scratch), ["home/.gitconfig", "home/conf/a"]);
}

#[test]
fn a_way_that_leads_through_the_project_brings_nothing() {
    let scratch = Scratch::new();
    scratch.write("home/notes", "text");
    scratch.link("project/ignore", "../home/notes");
    scratch.link("home/ignore", "../project/ignore");
    scratch.write("project/shared", "[core]\nexcludesFile = ~/notes\n");
    let text = "[include]\npath = ../project/shared\n[core]\nexcludesFile = ~/ignore\n";
    scratch.write("home/.gitconfig", text);

    assert_eq!(brought(&scratch), ["home/.gitconfig"]);
}

#[test]
fn keys_logins_and_wide_folders_stay_out() {
    let scratch = Scratch::new();
    let key = ["-----BEGIN OPENSSH PRIVATE", " KEY-----\n"].concat();
    scratch.write("home/.ssh/work", key);
    scratch.write("home/.vault-token", "text");
    scratch.write("home/.local/state/hushgate/log", "text");
    scratch.write("home/.robot/history", "text");

    for name in [".ssh/work", ".vault-token", ".local/state/hushgate/log"] {
        let text = format!("[commit]\ntemplate = ~/{name}\n");
        scratch.write("home/.gitconfig", text);
        assert_eq!(brought(&scratch), ["home/.gitconfig"], "{name}");
    }
    for name in ["", "..", ".ssh", ".local", ".robot"] {
        scratch.write("home/.gitconfig", format!("[core]\nhooksPath = ~/{name}\n"));
        assert_eq!(brought(&scratch), ["home/.gitconfig"], "{name}");
    }
}

#[test]
fn a_command_brings_its_scripts_and_not_its_data() {
    let scratch = Scratch::new();
    scratch.write("home/my tools/a.py", "");
    scratch.write("home/b.sh", "");
    scratch.write("home/log.txt", "");
    with_hook(
        &scratch,
        r#"python3 "$HOME/my tools/a.py" ~/log.txt; sh -c '. ~/b.sh>>~/log.txt'"#,
    );

    assert_eq!(brought(&scratch), ["home/b.sh", "home/my tools/a.py"]);
}

#[test]
fn only_the_links_that_the_user_made_are_followed() {
    let scratch = Scratch::new();
    scratch.write("home/notes", "");
    scratch.link("home/dotfiles/skill/notes", "../../notes");
    scratch.link("home/.robot/skills/own", "../../dotfiles/skill");
    scratch.link("home/.robot/skills/cloned/notes", "../../../notes");
    assert_eq!(brought(&scratch), ["home/dotfiles/skill"]);

    scratch.write("home/.robot/skills/.git/HEAD", "");
    assert_eq!(brought(&scratch), [""; 0]);
}

#[test]
fn a_variable_brings_in_a_cache_and_no_other_folder_or_file() {
    let scratch = Scratch::new();
    scratch.write("home/cache/archive-v0/a", "");
    scratch.write("home/code/store/plan", "");
    scratch.write("home/code/git/plan", "");
    scratch.write("home/mail.ini", "[mail]\nto = me\n");
    let mut context = scratch.context();
    for (variable, name) in [
        ("UV_CACHE_DIR", "home/cache"),
        ("PIP_CACHE_DIR", "home/code"),
        ("CARGO_HOME", "home/code"),
        ("PNPM_HOME", "home/code"),
        ("GIT_CONFIG_GLOBAL", "home/mail.ini"),
    ] {
        let path = scratch.path(name).into();
        context.environment.insert(variable.into(), path);
    }

    let found = Brought::find(&context, &[scratch.path("project")], &AgentPaths::default());

    assert_eq!(found.layered, [scratch.path("home/cache")]);
    assert!(found.copies.is_empty());
}
