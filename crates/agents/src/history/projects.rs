//! Tells from a history's file which projects its sessions ran in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_platform::log::debug;
use serde_json::Value;

use super::{Record, fields, file};
use crate::agents;

/// Lists the folders in which the sessions of `record` ran.
///
/// It looks for them wherever any agent writes one.
pub fn projects(record: &Record) -> BTreeSet<PathBuf> {
    let is_a_path = holds_only_a_project(&record.path);
    let names = project_fields();

    let mut found = BTreeSet::new();
    let outcome = file::each_piece_of(&record.path, |piece| {
        if is_a_path {
            found.insert(String::from_utf8_lossy(piece).trim().into());
        }
        for name in &names {
            add_paths(&mut found, piece, name);
        }
        Ok(())
    });

    // The search that follows reports such a file to the user.
    if let Err(error) = outcome {
        debug!(
            "cannot tell the projects of a history's file",
            cause = error
        );
    }
    found
}

/// Returns whether the whole content of the file at `path` is a project's path.
fn holds_only_a_project(path: &Path) -> bool {
    agents()
        .flat_map(|agent| agent.files().history.project_files)
        .any(|name| path.ends_with(name))
}

/// Lists the names of the JSON fields that hold a project's path, once each.
fn project_fields() -> BTreeSet<&'static str> {
    agents()
        .flat_map(|agent| agent.files().history.project_fields)
        .copied()
        .collect()
}

/// Adds to `found` each absolute path that a field called `name` has in `json`.
fn add_paths(found: &mut BTreeSet<PathBuf>, json: &[u8], name: &str) {
    let start = format!("\"{name}\":\"/");
    for at in memchr::memmem::find_iter(json, start.as_bytes()) {
        if let Some(Value::String(path)) = fields::first(&json[at..], name) {
            found.insert(path.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::testing::record;
    use crate::testing::Project;

    #[test]
    fn a_transcript_names_its_projects_by_absolute_paths() {
        let project = Project::new();
        let lines = r#"{"cwd":"/a \"b\"","in":{"project":"/c"}}
            {"cwd":"relative","other":"/d"}
            {"cwd":"/torn"#;

        let found = projects(&record(&project.write("a.jsonl", lines)));

        assert_eq!(found, ["/a \"b\"".into(), "/c".into()].into());
    }

    #[test]
    fn only_a_file_of_the_right_name_is_itself_a_path() {
        let project = Project::new();
        let named = project.write(".project_root", "/app\n");
        let other = project.write("notes", "/app\n");

        assert_eq!(projects(&record(&named)), ["/app".into()].into());
        assert!(projects(&record(&other)).is_empty());
        assert!(projects(&record(&other.with_file_name("absent"))).is_empty());
    }
}
