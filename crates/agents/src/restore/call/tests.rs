use super::*;
use crate::guard::testing::{Project, made_up};

const SHOWN: &str = "API_TOKEN=[REDACTED:API_TOKEN]";

fn line() -> String {
    format!("API_TOKEN={}", made_up("token"))
}

fn project() -> Project {
    Project::new().file(".env", &format!("{}\r\nPORT=1\r\n", line()))
}

fn field(name: &'static str, text: &str) -> Field {
    Field {
        name,
        text: text.to_owned(),
    }
}

fn call(action: Action, input: Value) -> Call {
    Call {
        name: "tool".to_owned(),
        action,
        input,
    }
}

fn write(path: &str, content: &str) -> Call {
    let action = Action::Write {
        path: path.to_owned(),
        content: field("content", content),
    };
    call(action, json!({"path": path, "content": content}))
}

fn edit(old: &str, new: &str) -> Call {
    let action = Action::Edit {
        path: ".env".to_owned(),
        old: field("old", old),
        new: field("new", new),
        replaces_all: false,
    };
    call(action, json!({"path": ".env", "old": old, "new": new}))
}

fn patch(text: &str) -> Call {
    call(Action::Patch(field("patch", text)), json!(text))
}

/// Returns the restored input, `Null` for a call that is unchanged, or the reason for a refusal.
fn checked(project: &Project, call: &Call, restoring: Restoring) -> Result<Value, String> {
    match check(project.context.clone(), call, restoring).unwrap() {
        Verdict::Unchanged => Ok(Value::Null),
        Verdict::Restored(input) => Ok(input),
        Verdict::Refused(reason) | Verdict::Question(reason) => Err(reason.to_string()),
    }
}

fn restored(project: &Project, call: &Call) -> Result<Value, String> {
    checked(project, call, Restoring::Possible)
}

#[test]
fn a_write_gets_its_values_and_keeps_its_other_fields() {
    let input = restored(&project(), &write(".env", &format!("{SHOWN}\n")));

    assert_eq!(
        input,
        Ok(json!({"path": ".env", "content": format!("{}\n", line())}))
    );
}

#[test]
fn another_file_gets_no_value() {
    let project = project().file("public.txt", "PORT=1\n");

    assert_eq!(
        restored(&project, &write("public.txt", SHOWN)),
        Ok(Value::Null)
    );
    assert_eq!(
        restored(&project, &write("new.txt", SHOWN)),
        Ok(Value::Null)
    );
}

#[test]
fn an_edit_is_matched_with_line_feeds_alone() {
    let call = edit(&format!("{SHOWN}\nPORT=1"), &format!("{SHOWN}\nPORT=2"));

    let input = restored(&project(), &call).unwrap();

    assert_eq!(input["old"], format!("{}\nPORT=1", line()));
    assert_eq!(input["new"], format!("{}\nPORT=2", line()));
}

#[test]
fn a_client_that_would_show_the_values_gets_none() {
    let project = project();

    let refusal = checked(&project, &write(".env", SHOWN), Restoring::Leaks);
    let harmless = checked(&project, &edit("PORT=1", "PORT=2"), Restoring::Leaks);

    assert_eq!(refusal, Err(Refusal::NotRestorable.message()));
    assert_eq!(harmless, Ok(Value::Null));
}

#[test]
fn a_patch_gets_values_only_in_the_part_for_their_file() {
    let other = format!("*** Add File: notes.txt\n+{SHOWN}\n*** End Patch\n");
    let text = format!("*** Update File: .env\n@@\n {SHOWN}\n-PORT=1\n{other}");

    let expected = format!("*** Update File: .env\n@@\n {}\n-PORT=1\n{other}", line());
    assert_eq!(restored(&project(), &patch(&text)), Ok(json!(expected)));
}

#[test]
fn a_patch_may_not_move_a_file_with_values_or_name_it_twice() {
    let part = format!("*** Update File: .env\n@@\n {SHOWN}\n+N=1\n");

    for text in [
        part.repeat(2),
        part.replace("@@", "*** Move to: public.txt\n@@"),
    ] {
        assert_eq!(
            restored(&project(), &patch(&text)),
            Err(Refusal::NotAlone.message())
        );
    }
}

#[test]
fn a_cell_is_found_by_its_id_or_its_number() {
    let notebook = r#"{"cells": [{"source": "a"}, {"id": "x", "source": ["b\n", "c"]}]}"#;

    assert_eq!(source_of_cell(notebook, "x"), "b\nc");
    assert_eq!(source_of_cell(notebook, "cell-0"), "a");
    assert_eq!(source_of_cell(notebook, "cell-2"), "");
    assert_eq!(source_of_cell("{", "x"), "");
}

#[test]
fn a_broken_config_stops_only_a_call_with_markers() {
    let project = project().file("~/.config/hushgate/config.toml", "[keys");

    assert_eq!(
        restored(&project, &edit("PORT=1", "PORT=2")),
        Ok(Value::Null)
    );
    assert!(
        check(
            project.context.clone(),
            &edit(SHOWN, ""),
            Restoring::Possible
        )
        .is_err()
    );
}
