//! Short forms of a parsed script, for tests to compare.

use super::{Command, DataLocation, DataOrigins, Script};

/// Writes each origin as `$NAME`, `environment`, `file` or `folder/`, with any ` ~ pattern`.
pub(crate) fn describe(origins: &DataOrigins) -> Vec<String> {
    let mut described = Vec::new();
    for origin in origins {
        let location = match &origin.location {
            DataLocation::Variable(name) => format!("${name}"),
            DataLocation::Environment => "environment".to_owned(),
            DataLocation::File(path) => path.display().to_string(),
            DataLocation::Folder(path) if !origin.left_out.is_empty() => {
                format!("{}/ but {}", path.display(), origin.left_out.join(" "))
            }
            DataLocation::Folder(path) => format!("{}/", path.display()),
        };
        described.push(match &origin.pattern {
            Some(pattern) => format!("{location} ~ {pattern}"),
            None => location,
        });
    }
    described
}

/// Returns the last command that `text` runs.
pub(crate) fn last_command(text: &str) -> Command {
    Script::parse(text)
        .commands
        .pop()
        .expect("the script runs a command")
}

/// Returns the arguments of the last command that `text` runs.
pub(crate) fn arguments(text: &str) -> Vec<String> {
    last_command(text).texts().map(str::to_owned).collect()
}

/// Returns the programs that `text` runs, in order.
pub(crate) fn programs(text: &str) -> Vec<String> {
    let commands = Script::parse(text).commands;
    commands
        .into_iter()
        .map(|command| command.program)
        .collect()
}

/// Describes all that the program `sink` is given, the last time that `text` runs it.
pub(crate) fn given_to_sink(text: &str) -> Vec<String> {
    let script = Script::parse(text);
    let sink = script
        .commands
        .iter()
        .rfind(|command| command.program == "sink");
    describe(&sink.expect("the script runs `sink`").origins())
}

/// Asserts, for each script in `cases`, what it gives to the program `sink`.
#[track_caller]
pub(crate) fn assert_sink_gets(cases: &[(&str, &[&str])]) {
    for (text, expected) in cases {
        assert_eq!(given_to_sink(text), *expected, "{text}");
    }
}
