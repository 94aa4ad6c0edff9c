//! Loads the secrets that a tool call may touch: the project's, and those of the files it names.

use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, Error, Injection, Inventory, is_source, rules};
use serde_json::Value;

use super::LONGEST_PATH;
use crate::json;

/// The variable with the root of the session's project. Most clients name it as Claude Code does.
pub const PROJECT_VARIABLE: &str = "CLAUDE_PROJECT_DIR";

/// How many texts of an input are tried as paths. After them, only the name of a source is worth a
/// look at the disk.
const MOST_PATHS_TRIED: usize = 64;

/// How much of a command is split into words at once. The words take far more memory than the text.
const LONGEST_PIECE: usize = 128 << 10;

/// Moves `context` to `directory`, unless that is empty, and remembers the project that it leaves.
pub fn moved(mut context: Context, directory: &str) -> Context {
    if directory.is_empty() {
        return context;
    }

    context
        .environment
        .entry(PROJECT_VARIABLE.into())
        .or_insert_with(|| context.directory.clone().into());
    context.directory = context.resolve(&context.directory, Path::new(directory));
    context
}

/// Loads the secrets of the working directory and of the session's project.
pub fn project_inventory(context: Context) -> Result<Inventory, Error> {
    let project = context.variable(PROJECT_VARIABLE).map(PathBuf::from);
    let mut inventory = Inventory::load(context, Injection::None)?;
    if let Some(project) = project {
        inventory.add_whole_project(&project)?;
    }

    rules::remember(&inventory);
    Ok(inventory)
}

/// Loads the project's secrets, and those of the files that `tool_input` names.
pub fn inventory(context: Context, tool_input: &Value) -> Result<Inventory, Error> {
    let mut inventory = project_inventory(context)?;
    let revision = inventory.revision();

    let command = tool_input["command"].as_str().unwrap_or_default();
    add_named_in(&mut inventory, command)?;

    let mut texts = json::strings(tool_input);
    texts.retain(|text| text.len() < LONGEST_PATH && !text.contains('\n'));
    for (number, text) in texts.into_iter().enumerate() {
        let path = Path::new(text);
        if number < MOST_PATHS_TRIED || is_source(path) {
            inventory.add_path(path)?;
        }
    }

    remember_additions(&inventory, revision);
    Ok(inventory)
}

/// Adds the sources whose lines `texts` show, as the output of `grep` does.
pub fn add_shown(
    inventory: &mut Inventory,
    texts: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<(), Error> {
    let revision = inventory.revision();
    for text in texts {
        let text = text.as_ref();
        // A name counts only if it has a dot.
        if text.contains('.') {
            inventory.add_named_in_output(text.as_bytes())?;
        }
    }

    remember_additions(inventory, revision);
    Ok(())
}

/// Adds the sources that a command or a prompt names.
pub fn add_named_in(inventory: &mut Inventory, mut text: &str) -> Result<(), Error> {
    while text.len() > LONGEST_PIECE {
        let (piece, rest) = text.split_at(end_of_piece(text));
        inventory.add_named_in_command(piece)?;
        text = rest;
    }
    inventory.add_named_in_command(text)
}

/// Returns where to cut a text that is longer than a piece: at a late blank, if it has one.
fn end_of_piece(text: &str) -> usize {
    let piece = &text.as_bytes()[..LONGEST_PIECE];
    if let Some(blank) = piece.iter().rposition(u8::is_ascii_whitespace)
        && blank > LONGEST_PIECE / 2
    {
        return blank;
    }

    let mut end = LONGEST_PIECE;
    while !text.is_char_boundary(end) {
        end += 1;
    }
    end
}

/// Records the rules of the values, if `inventory` has changed since `revision`.
fn remember_additions(inventory: &Inventory, revision: usize) {
    if inventory.revision() != revision {
        rules::remember(inventory);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{Project, VALUE};

    const OTHER_VALUE: &str = "madeUpHq52Vn83Tc";

    fn knows(inventory: &Inventory, value: &str) -> bool {
        !inventory.masker().text(value).contains(value)
    }

    #[test]
    fn a_source_outside_the_project_is_known_once_the_input_names_it() {
        let project = Project::new();
        let other = project.write("../other/.env", &format!("OTHER_KEY={OTHER_VALUE}\n"));
        let mut texts = vec![json!("word"); MOST_PATHS_TRIED];
        texts.push(json!(other));

        for (input, expected) in [
            (json!({"command": "ls"}), false),
            (json!({"command": "cat ../other/.env"}), true),
            (json!({"paths": texts}), true),
        ] {
            let inventory = inventory(project.context.clone(), &input).unwrap();

            assert!(knows(&inventory, VALUE));
            assert_eq!(knows(&inventory, OTHER_VALUE), expected);
        }
    }

    #[test]
    fn a_call_in_another_directory_keeps_the_projects_secrets() {
        let project = Project::new();
        project.write("../other/.env", &format!("OTHER_KEY={OTHER_VALUE}\n"));

        let inventory = project_inventory(moved(project.context.clone(), "../other")).unwrap();

        assert!(knows(&inventory, VALUE));
        assert!(knows(&inventory, OTHER_VALUE));
    }

    #[test]
    fn a_long_text_is_cut_at_a_late_blank_or_else_between_characters() {
        let late_blank = format!("{} {}", "x".repeat(LONGEST_PIECE - 9), "y".repeat(20));
        let early_blank = format!("ab {}", "é".repeat(LONGEST_PIECE));

        assert_eq!(end_of_piece(&late_blank), LONGEST_PIECE - 9);
        assert_eq!(end_of_piece(&early_blank), LONGEST_PIECE + 1);
    }
}
