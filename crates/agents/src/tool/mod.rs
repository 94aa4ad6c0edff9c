//! A tool call, in terms that every client shares.

use std::borrow::Cow;
use std::path::Path;

use hushgate_inventory::{Context, Error, Injection, Inventory};
use hushgate_platform::failure::Failure;
use serde_json::Value;

use crate::hook::event::{misshapen, optional_string, string};
use crate::hook::payload::{Json, Type};
use crate::json;

/// No text that is longer can name a file.
pub const LONGEST_PATH: usize = 4096;
/// Linux starts no program with an argument of more than an eighth of this.
const LONGEST_COMMAND: usize = 1 << 20;

/// What a tool does, with the names that its client gives to the fields of its input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Shell {
        command: &'static str,
        directory: &'static str,
    },
    Edit {
        path: &'static str,
        old: &'static str,
        new: &'static str,
        all: &'static str,
    },
    Write {
        path: &'static str,
        content: &'static str,
    },
    Notebook,
    /// In the format of OpenAI's `apply_patch`.
    Patch {
        text: &'static str,
    },
    Delete {
        path: &'static str,
    },
    /// A search whose results no hook gets to see.
    Search {
        path: &'static str,
    },
    Web,
    Mcp,
    Other,
}

impl Kind {
    pub const BASH: Self = Self::Shell {
        command: "command",
        directory: "",
    };
}

/// A call that has all that its kind needs.
pub struct Call {
    pub name: String,
    pub action: Action,
    pub input: Value,
}

/// What a call would do.
pub enum Action {
    /// `directory` is empty for the session's own.
    Shell {
        command: String,
        directory: String,
    },
    Edit {
        path: String,
        old: Field,
        new: Field,
        replaces_all: bool,
    },
    Write {
        path: String,
        content: Field,
    },
    /// `replaced_cell` is `None` where a cell is added or deleted.
    Notebook {
        path: String,
        replaced_cell: Option<String>,
        source: Field,
    },
    Patch(Field),
    Delete {
        path: String,
    },
    Search(Search),
    Web {
        url: Option<String>,
    },
    Mcp,
    Other,
}

/// A search of files with ripgrep.
pub struct Search {
    pub pattern: String,
    /// Empty for the whole workspace.
    pub path: String,
    /// Empty for all files.
    pub glob: String,
    /// Whether it shows lines, and not only names or counts.
    pub shows_lines: bool,
}

/// A text in a call's input that values may be restored into.
pub struct Field {
    pub name: &'static str,
    pub text: String,
}

impl Field {
    fn read(input: Json, name: &'static str) -> Result<Self, Failure> {
        Ok(Self {
            name,
            text: string(input, name)?.into_owned(),
        })
    }
}

impl Call {
    /// Reads the `input` of the tool called `name`.
    pub fn parse(name: &str, kind: Kind, input: Json) -> Result<Self, Failure> {
        // hushgate's own tool runs a command that the client's shell hooks never see.
        let runs_command = name.ends_with("run_with_env")
            && (name.contains("hushgate") || input.get("command").kind() == Type::String);
        let kind = if runs_command {
            Kind::Shell {
                command: "command",
                directory: "project_dir",
            }
        } else {
            kind
        };
        let action = Action::parse(kind, input)?;
        let input = if kind == Kind::Other {
            Value::Null
        } else {
            input.to_value()?
        };
        Ok(Self {
            name: name.to_owned(),
            action,
            input,
        })
    }
}

impl Action {
    fn parse(kind: Kind, input: Json) -> Result<Self, Failure> {
        let text = |key: &str| string(input, key).map(Cow::into_owned);
        let optional = |key: &str| optional_string(input, key).map(Cow::into_owned);
        Ok(match kind {
            Kind::Shell { command, directory } => {
                let command = text(command)?;
                if command.len() > LONGEST_COMMAND {
                    return Err(Failure::new(
                        "the command is longer than 1 MiB; write its data to a file first",
                    ));
                }
                Self::Shell {
                    command,
                    directory: if directory.is_empty() {
                        String::new()
                    } else {
                        optional(directory)?
                    },
                }
            }
            Kind::Edit {
                path,
                old,
                new,
                all,
            } => Self::Edit {
                path: text(path)?,
                old: Field::read(input, old)?,
                new: Field::read(input, new)?,
                replaces_all: match input.get(all).kind() {
                    Type::Boolean | Type::Null => input.get(all).is_true(),
                    _ => return Err(misshapen(all, "true or false")),
                },
            },
            Kind::Write { path, content } => Self::Write {
                path: text(path)?,
                content: Field::read(input, content)?,
            },
            Kind::Notebook => {
                let replaces = matches!(optional("edit_mode")?.as_str(), "" | "replace");
                let replaced_cell = replaces.then_some(optional("cell_id")?);
                Self::Notebook {
                    path: text("notebook_path")?,
                    replaced_cell,
                    source: Field::read(input, "new_source")?,
                }
            }
            // One client passes the patch as the whole input.
            Kind::Patch { text: name } => match input.as_str() {
                Some(whole) => Self::Patch(Field {
                    name,
                    text: whole.into_owned(),
                }),
                None => Self::Patch(Field::read(input, name)?),
            },
            Kind::Delete { path } => Self::Delete { path: text(path)? },
            Kind::Search { path } => Self::Search(Search {
                pattern: text("pattern")?,
                path: optional(path)?,
                glob: optional("glob")?,
                shows_lines: !matches!(
                    optional("output_mode")?.as_str(),
                    "files_with_matches" | "count"
                ),
            }),
            // Every text in these is looked at, whatever its field is called.
            Kind::Web | Kind::Mcp
                if !matches!(input.kind(), Type::Object | Type::Array | Type::String) =>
            {
                return Err(Failure::new(
                    "the client's payload lacks the tool's input; upgrade the client and hushgate",
                ));
            }
            Kind::Web => Self::Web {
                url: input.get("url").as_str().map(Cow::into_owned),
            },
            Kind::Mcp => Self::Mcp,
            Kind::Other => Self::Other,
        })
    }
}

pub fn text<'v>(value: &'v Value, key: &str) -> &'v str {
    value[key].as_str().unwrap_or_default()
}

/// Moves `context` to `directory`, and remembers the project that it leaves.
pub fn moved(mut context: Context, directory: &str) -> Context {
    if !directory.is_empty() {
        context
            .environment
            .entry("CLAUDE_PROJECT_DIR".into())
            .or_insert_with(|| context.directory.clone().into());
        context.directory = context.resolve(&context.directory, Path::new(directory));
    }
    context
}

/// The secrets of the working directory and of the session's project. Most clients name that as Claude Code does.
pub fn project_inventory(context: Context) -> Result<Inventory, Error> {
    let project = context
        .variable("CLAUDE_PROJECT_DIR")
        .map(|project| Path::new(project).to_owned());
    let mut inventory = Inventory::load(context, Injection::None)?;
    project.map_or(Ok(()), |project| inventory.add_project(&project))?;
    hushgate_inventory::rules::remember(&inventory);
    Ok(inventory)
}

/// Those, and the secrets of the files that a tool call names.
pub fn inventory(context: Context, tool_input: &Value) -> Result<Inventory, Error> {
    let mut inventory = project_inventory(context)?;
    let revision = inventory.revision();
    add_named_in(&mut inventory, text(tool_input, "command"))?;
    let is_path = |path: &&str| path.len() < LONGEST_PATH && !path.contains('\n');
    for (number, path) in json::strings(tool_input)
        .into_iter()
        .filter(is_path)
        .map(Path::new)
        .enumerate()
    {
        // Past the first few, only a source's name is worth a look at the disk.
        if number < 64 || hushgate_inventory::is_source(path) {
            inventory.add_path(path)?;
        }
    }
    remember_additions(&inventory, revision);
    Ok(inventory)
}

/// Adds the sources whose lines `texts` show.
pub fn add_shown(
    inventory: &mut Inventory,
    texts: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<(), Error> {
    let revision = inventory.revision();
    for text in texts {
        if text.as_ref().contains('.') {
            inventory.add_named_in_output(text.as_ref().as_bytes())?;
        }
    }
    remember_additions(inventory, revision);
    Ok(())
}

/// Records the rules of the values, if `inventory` has changed since `revision`.
fn remember_additions(inventory: &Inventory, revision: usize) {
    if inventory.revision() != revision {
        hushgate_inventory::rules::remember(inventory);
    }
}

/// Adds the sources that a command or a prompt names. A long one goes in pieces, as its words take far more memory.
pub fn add_named_in(inventory: &mut Inventory, mut text: &str) -> Result<(), Error> {
    const PIECE: usize = 128 << 10;
    while text.len() > PIECE {
        let blank = text.as_bytes()[..PIECE]
            .iter()
            .rposition(u8::is_ascii_whitespace)
            .filter(|&at| at > PIECE / 2);
        let end = blank
            .or_else(|| (PIECE..).find(|&at| text.is_char_boundary(at)))
            .unwrap_or(text.len());
        inventory.add_named_in_command(&text[..end])?;
        text = &text[end..];
    }
    inventory.add_named_in_command(text)
}
