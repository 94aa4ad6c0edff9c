use std::os::unix::fs::symlink;

use super::*;
use crate::agents;
use crate::guard::testing::GuardAnswer::{self, Ask, Pass, Refuse};
use crate::guard::testing::Project;

const WIRED: &str = r#"{"hooks": {"Pre": [{"command": "hushgate hook"}]}}"#;

fn project() -> Project {
    Project::new()
        .file("hushgate.toml", "")
        .file("api/hushgate.toml", "")
        .file("build/out.js", "")
        .file("~/.config/hushgate/config.toml", "")
}

/// Lists every client's settings in a project, but for the files that are hushgate's own.
fn project_settings() -> Vec<&'static str> {
    let mut names = Vec::new();
    for agent in agents() {
        names.extend(agent.files().hook_settings.project);
    }
    names.retain(|name: &&str| !name.contains("hushgate"));
    assert!(!names.is_empty());
    names
}

#[track_caller]
fn assert_answers(project: &Project, cases: &[(&str, GuardAnswer)]) {
    for (text, expected) in cases {
        let objection = in_script(&project.context, &Script::parse(text), text);
        assert_eq!(GuardAnswer::of(objection), *expected, "{text}");
    }
}

#[test]
fn a_change_to_an_own_file_is_refused_however_it_is_spelled() {
    assert_answers(
        &project(),
        &[
            ("echo >> hushgate.toml", Refuse),
            ("touch new/hushgate.toml", Refuse),
            ("cd ~/.config && rm hushgate/config.toml", Refuse),
            ("rm ../.config/other/../hushgate/config.toml", Refuse),
            (
                "rm -r ${XDG_STATE_HOME:-$HOME/.local/state}/hushgate",
                Refuse,
            ),
            ("rm hushgate.{toml,bak}", Refuse),
            ("rm hush*", Refuse),
            ("rm -r ~/.conf*", Refuse),
            ("cp /tmp/hushgate.toml .", Refuse),
        ],
    );
}

#[test]
fn reading_an_own_file_or_changing_another_passes() {
    assert_answers(
        &project(),
        &[
            ("cat hushgate.toml ~/.config/hushgate/config.toml", Pass),
            ("cp hushgate.toml /tmp/copy.txt", Pass),
            ("rm -r build ~/.config/other", Pass),
            ("find . -name '*.js' -delete", Pass),
        ],
    );
}

#[test]
fn removing_a_folder_is_judged_by_what_is_in_it() {
    assert_answers(
        &project(),
        &[
            ("rm -r api", Ask),
            ("mv ../project /tmp/elsewhere", Ask),
            ("find . -name '*.toml' -delete", Ask),
            ("rm -r ~/.config", Refuse),
            ("rm -r api ~/.config", Refuse),
        ],
    );
}

#[test]
fn a_link_is_followed_unless_it_is_itself_removed() {
    let project = project();
    symlink(project.path("~/.config"), project.path("link")).unwrap();

    assert_answers(
        &project,
        &[
            ("echo > link/hushgate/new.toml", Refuse),
            ("rm -r link", Pass),
        ],
    );
}

#[test]
fn writing_a_clients_settings_is_asked_about_if_hooks_are_at_stake() {
    for name in project_settings() {
        let plain = Project::new()
            .file(name, "{}")
            .file("off.json", "disableAllHooks");
        assert_answers(
            &plain,
            &[
                (&format!("echo '{{}}' > {name}"), Pass),
                (&format!("echo disableAllHooks > {name}"), Ask),
                (&format!("cp off.json {name}"), Ask),
            ],
        );

        let wired = Project::new().file(name, WIRED);
        assert_answers(
            &wired,
            &[(&format!("cat {name}"), Pass), (&format!("rm {name}"), Ask)],
        );
    }
}

#[test]
fn an_edit_is_judged_by_its_file_and_its_effect() {
    let name = project_settings()[0];
    let project = project().file(name, WIRED).file("other.json", WIRED);

    for (path, new, expected) in [
        ("hushgate.toml", "", Refuse),
        (name, "{}", Ask),
        (name, WIRED, Pass),
        ("other.json", "{}", Pass),
    ] {
        let objection = in_edit(&project.context, Path::new(path), None, new);
        assert_eq!(GuardAnswer::of(objection), expected, "{path} {new}");
    }
}

#[test]
fn a_move_is_judged_at_both_ends() {
    let name = project_settings()[0];
    let project = project()
        .file("off.json", "disableAllHooks")
        .file("plain.json", "{}");

    for (from, to, expected) in [
        ("plain.json", "hushgate.toml", Refuse),
        ("hushgate.toml", "plain.json", Refuse),
        ("off.json", name, Ask),
        ("plain.json", name, Pass),
    ] {
        let objection = in_move(&project.context, Path::new(from), Path::new(to), "");
        assert_eq!(GuardAnswer::of(objection), expected, "{from} {to}");
    }
}

#[test]
fn another_tool_reaches_below_a_folder_only_if_it_removes() {
    let project = project();
    let folder = Path::new("api");

    assert_eq!(
        GuardAnswer::of(in_other_tool(&project.context, folder, Effect::Removes)),
        Ask
    );
    assert_eq!(
        GuardAnswer::of(in_other_tool(&project.context, folder, Effect::Writes(&[]))),
        Pass
    );
}
