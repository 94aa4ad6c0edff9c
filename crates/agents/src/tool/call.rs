//! Reads the input of a tool call.
//!
//! Security property: an input that lacks a field which its kind needs is a [`Failure`]. It never
//! becomes an empty command or path, which would pass.

use std::borrow::Cow;

use hushgate_platform::failure::Failure;
use serde_json::Value;

use super::ToolKind;
use crate::hook::payload::{Json, Type, field};

/// The length of the longest command that is checked. Linux starts no program with an argument of
/// more than an eighth of this.
const LONGEST_COMMAND: usize = 1 << 20;

/// How the name of hushgate's own MCP tool for running a command ends, in every client.
const RUN_TOOL: &str = "run_with_env";

/// A tool call that has all that its kind needs.
pub struct Call {
    /// The client's name for the tool.
    pub name: String,
    pub action: Action,
    /// The whole input, or null for [`Action::Other`].
    pub input: Value,
}

/// What a call would do.
pub enum Action {
    /// Runs a shell command.
    Shell {
        command: String,
        /// The directory to run it in. It is empty for the session's own.
        directory: String,
    },
    /// Replaces one text in a file by another.
    Edit {
        path: String,
        old: Field,
        new: Field,
        replaces_all: bool,
    },
    /// Writes a whole file.
    Write { path: String, content: Field },
    /// Changes one cell of a notebook.
    Notebook {
        path: String,
        /// The id of the cell, or `None` where a cell is added or deleted.
        replaced_cell: Option<String>,
        source: Field,
    },
    /// Applies a patch.
    Patch(Field),
    /// Deletes a file.
    Delete { path: String },
    /// Searches files.
    Search(Search),
    /// Sends its input to the web, to `url` if it names one.
    Web { url: Option<String> },
    /// Hands its input to an MCP server.
    Mcp,
    /// Does nothing that hushgate checks beforehand.
    Other,
}

/// A search of files with ripgrep.
pub struct Search {
    /// The regular expression.
    pub pattern: String,
    /// The file or folder to search. It is empty for the whole workspace.
    pub path: String,
    /// The glob that files must match. It is empty for all files.
    pub glob: String,
    /// Whether it shows lines, and not only names or counts.
    pub shows_lines: bool,
}

/// A text in a call's input that values may be restored into.
pub struct Field {
    pub name: &'static str,
    pub text: String,
}

impl Call {
    /// Reads the `input` of the tool called `name`.
    pub fn parse(name: &str, mut kind: ToolKind, input: Json) -> Result<Self, Failure> {
        // hushgate's own tool runs a command that the client's shell hooks never see.
        if name.ends_with(RUN_TOOL)
            && (name.contains("hushgate") || input.get("command").kind() == Type::String)
        {
            kind = ToolKind::Shell {
                command: "command",
                directory: Some("project_dir"),
            };
        }

        let action = Action::parse(kind, input)?;
        let input = match kind {
            ToolKind::Other => Value::Null,
            _ => input.to_value()?,
        };
        Ok(Self {
            name: name.to_owned(),
            action,
            input,
        })
    }

    /// Returns the tool's name, if the diagnostic log may have it once the call has been checked.
    ///
    /// The log masks only the values that have been loaded. The check of a web or MCP tool loads
    /// them, and the other kinds have fixed names. That leaves out the two cases below.
    pub fn name_for_log(&self) -> Option<&str> {
        if matches!(self.action, Action::Other) || self.name.ends_with(RUN_TOOL) {
            return None;
        }
        Some(&self.name)
    }
}

impl Action {
    /// Returns one word for what it does.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Shell { .. } => "shell",
            Self::Edit { .. } => "edit",
            Self::Write { .. } => "write",
            Self::Notebook { .. } => "notebook",
            Self::Patch(_) => "patch",
            Self::Delete { .. } => "delete",
            Self::Search(_) => "search",
            Self::Web { .. } => "web",
            Self::Mcp => "mcp",
            Self::Other => "other",
        }
    }

    fn parse(kind: ToolKind, input: Json) -> Result<Self, Failure> {
        let action = match kind {
            ToolKind::Shell { command, directory } => Self::Shell {
                command: shell_command(input, command)?,
                directory: match directory {
                    Some(directory) => optional_text(input, directory)?,
                    None => String::new(),
                },
            },
            ToolKind::Edit {
                path,
                old,
                new,
                all,
            } => Self::Edit {
                path: text(input, path)?,
                old: Field::read(input, old)?,
                new: Field::read(input, new)?,
                replaces_all: match all {
                    Some(all) => field::optional_flag(input, all)?,
                    None => false,
                },
            },
            ToolKind::Write { path, content } => Self::Write {
                path: text(input, path)?,
                content: Field::read(input, content)?,
            },
            ToolKind::Notebook => Self::parse_notebook(input)?,
            ToolKind::Patch { text: name } => Self::Patch(patch(input, name)?),
            ToolKind::Delete { path } => Self::Delete {
                path: text(input, path)?,
            },
            ToolKind::Search { path } => Self::Search(Search::parse(input, path)?),
            ToolKind::Web => {
                require_any_input(input)?;
                Self::Web {
                    url: input.get("url").as_str().map(Cow::into_owned),
                }
            }
            ToolKind::Mcp => {
                require_any_input(input)?;
                Self::Mcp
            }
            ToolKind::Other => Self::Other,
        };
        Ok(action)
    }

    fn parse_notebook(input: Json) -> Result<Self, Failure> {
        let mode = field::optional_string(input, "edit_mode")?;
        let cell = optional_text(input, "cell_id")?;
        let replaced_cell = match &*mode {
            "" | "replace" => Some(cell),
            _ => None,
        };

        Ok(Self::Notebook {
            path: text(input, "notebook_path")?,
            replaced_cell,
            source: Field::read(input, "new_source")?,
        })
    }
}

impl Search {
    fn parse(input: Json, path: &str) -> Result<Self, Failure> {
        let pattern = text(input, "pattern")?;
        let path = optional_text(input, path)?;
        let glob = optional_text(input, "glob")?;
        let mode = field::optional_string(input, "output_mode")?;

        Ok(Self {
            pattern,
            path,
            glob,
            shows_lines: !matches!(&*mode, "files_with_matches" | "count"),
        })
    }
}

impl Field {
    fn read(input: Json, name: &'static str) -> Result<Self, Failure> {
        Ok(Self {
            name,
            text: text(input, name)?,
        })
    }
}

fn text(input: Json, name: &str) -> Result<String, Failure> {
    Ok(field::string(input, name)?.into_owned())
}

fn optional_text(input: Json, name: &str) -> Result<String, Failure> {
    Ok(field::optional_string(input, name)?.into_owned())
}

fn shell_command(input: Json, name: &str) -> Result<String, Failure> {
    let command = text(input, name)?;
    if command.len() > LONGEST_COMMAND {
        return Err(Failure::new(
            "the command is longer than 1 MiB; write its data to a file first",
        ));
    }
    Ok(command)
}

/// Reads the patch in the field `name`. One client passes the patch as the whole input.
fn patch(input: Json, name: &'static str) -> Result<Field, Failure> {
    match input.as_str() {
        Some(whole) => Ok(Field {
            name,
            text: whole.into_owned(),
        }),
        None => Field::read(input, name),
    }
}

/// Checks the input of a tool in which every text is looked at, whatever its field is called.
fn require_any_input(input: Json) -> Result<(), Failure> {
    if input.can_hold_text() {
        return Ok(());
    }
    Err(Failure::new(
        "the client's payload lacks the tool's input; upgrade the client and hushgate",
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::document;

    const EDIT: ToolKind = ToolKind::Edit {
        path: "path",
        old: "old",
        new: "new",
        all: Some("all"),
    };

    fn parse(name: &str, kind: ToolKind, input: Value) -> Result<Call, Failure> {
        Call::parse(name, kind, document(input).root())
    }

    fn failure(kind: ToolKind, input: Value) -> String {
        parse("tool", kind, input).err().unwrap().to_string()
    }

    #[test]
    fn a_field_that_is_missing_or_of_another_type_is_a_failure() {
        let flag_as_word = json!({"path": "a", "old": "b", "new": "c", "all": "yes"});

        assert!(failure(ToolKind::BASH, json!({"cmd": "ls"})).contains("`command`"));
        assert!(failure(ToolKind::BASH, json!({"command": ["ls"]})).contains("`command`"));
        assert!(failure(EDIT, json!({"path": "a", "old": "b"})).contains("`new`"));
        assert!(failure(EDIT, flag_as_word).contains("`all` that is true or false"));
        assert!(failure(ToolKind::Web, json!(null)).contains("lacks the tool's input"));
        assert!(failure(ToolKind::Mcp, json!(7)).contains("lacks the tool's input"));
    }

    #[test]
    fn a_command_may_be_as_long_as_the_limit_and_no_longer() {
        let longest = "x".repeat(LONGEST_COMMAND);

        assert!(parse("Bash", ToolKind::BASH, json!({"command": longest})).is_ok());
        assert!(failure(ToolKind::BASH, json!({"command": longest + "x"})).contains("1 MiB"));
    }

    #[test]
    fn the_tool_that_runs_a_command_with_secrets_is_a_shell_under_any_servers_name() {
        let input = json!({"command": "ls", "project_dir": "/app"});

        let call = parse("renamed_run_with_env", ToolKind::Mcp, input).unwrap();
        let foreign = parse("other_run_with_env", ToolKind::Mcp, json!({})).unwrap();

        assert!(matches!(&call.action, Action::Shell { directory, .. } if directory == "/app"));
        assert!(matches!(foreign.action, Action::Mcp));
        assert!(parse("hushgate_run_with_env", ToolKind::Mcp, json!({})).is_err());
    }

    #[test]
    fn a_patch_is_a_field_or_the_whole_input() {
        for input in [json!("patch"), json!({"input": "patch"})] {
            let call = parse("apply_patch", ToolKind::Patch { text: "input" }, input).unwrap();

            assert!(matches!(call.action, Action::Patch(patch) if patch.text == "patch"));
        }
    }

    #[test]
    fn a_notebook_cell_is_replaced_unless_the_mode_says_otherwise() {
        for (mode, expected) in [
            (json!(null), Some("c1")),
            (json!("replace"), Some("c1")),
            (json!("insert"), None),
        ] {
            let input = json!({
                "notebook_path": "a", "new_source": "b", "cell_id": "c1", "edit_mode": mode,
            });

            let call = parse("NotebookEdit", ToolKind::Notebook, input).unwrap();

            let Action::Notebook { replaced_cell, .. } = call.action else {
                panic!("not a notebook");
            };
            assert_eq!(replaced_cell.as_deref(), expected);
        }
    }

    #[test]
    fn a_search_in_an_unknown_mode_counts_as_showing_lines() {
        for (mode, expected) in [
            ("count", false),
            ("files_with_matches", false),
            ("new", true),
        ] {
            let input = json!({"pattern": "a", "output_mode": mode});

            let call = parse("Grep", ToolKind::Search { path: "path" }, input).unwrap();

            assert!(matches!(call.action, Action::Search(found) if found.shows_lines == expected));
        }
    }

    #[test]
    fn a_name_that_nothing_would_mask_stays_out_of_the_log() {
        let command = json!({"command": "ls"});

        let fixed = parse("Bash", ToolKind::BASH, command.clone()).unwrap();
        let unknown = parse("anything", ToolKind::Other, command.clone()).unwrap();
        let prefixed = parse("anything_run_with_env", ToolKind::Mcp, command).unwrap();

        assert_eq!(fixed.name_for_log(), Some("Bash"));
        assert_eq!(unknown.name_for_log(), None);
        assert_eq!(prefixed.name_for_log(), None);
    }
}
