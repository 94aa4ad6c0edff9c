//! Follows the guide from its start to its end, and compares each command's output with the page.

use regex::Regex;

use super::{blocks, root};
use crate::world::World;

/// Answers yes for the reader, wherever the guide shows a question.
const PRELUDE: &str = r#"exec 2>&1
    hushgate() {
        case $* in
        init | recover | allow\ [A-Z]*) command hushgate "$@" --yes ;;
        *) command hushgate "$@" ;;
        esac
    }
"#;

/// The script prints this after each step.
const END_OF_STEP: &str = "<end of step>\n";

/// Something that the reader types, and what they should then see.
struct Step {
    command: String,
    /// `None` for an `sh` block, which shows no output and only has to succeed.
    output: Option<String>,
}

fn steps(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for block in blocks(page) {
        if block.language == "sh" {
            steps.push(Step {
                command: format!("set -e\n{}set +e", block.text),
                output: None,
            });
            continue;
        }
        assert_eq!(block.language, "console");
        for line in block.text.lines() {
            if let Some(command) = line.strip_prefix("$ ") {
                steps.push(Step {
                    command: command.to_owned(),
                    output: Some(String::new()),
                });
            } else if !line.ends_with("[y/N] y") {
                let output = steps.last_mut().unwrap().output.as_mut().unwrap();
                output.push_str(line);
                output.push('\n');
            }
        }
    }
    steps
}

/// Makes a pattern in which `…` stands for any part of a line, or by itself for any lines.
fn pattern(shown: &str) -> Regex {
    let mut pattern = String::from("^");
    for line in shown.lines() {
        if line == "…" {
            pattern.push_str("(.*\n)*");
        } else {
            pattern.push_str(&regex::escape(line).replace('…', ".*"));
            pattern.push('\n');
        }
    }
    Regex::new(&(pattern + "$")).unwrap()
}

#[test]
fn the_guide_shows_what_each_command_really_prints() {
    let page = std::fs::read_to_string(root().join("docs/guide.md")).unwrap();
    let steps = steps(&page);
    let world = World::new()
        .file("../bin/claude", "#!/bin/sh\necho 2.1.358\n")
        .with_own_programs();

    let mut script = PRELUDE.to_owned();
    for step in &steps {
        script.push_str(&format!("{}\nprintf '{END_OF_STEP}'\n", step.command));
    }
    let printed = world.shell(&script).ok();

    let outputs: Vec<&str> = printed.split_terminator(END_OF_STEP).collect();
    assert!(steps.len() >= 15);
    assert_eq!(outputs.len(), steps.len(), "{printed}");
    for (step, output) in steps.iter().zip(outputs) {
        if let Some(shown) = &step.output {
            assert!(
                pattern(shown).is_match(output),
                "$ {}\n{output}",
                step.command
            );
        }
    }
    assert!(!world.path("~/shop").exists());
}
