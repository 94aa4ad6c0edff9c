//! Lists the text that a script and the clients print around fetched values, which stays visible.

use hushgate_redact::fetched::Phrase;

use super::flow::Flow;
use crate::shell::Trace;

/// What Gemini CLI puts before the first line of output.
const BEFORE_OUTPUT: [&str; 2] = ["Output: ", "<content>"];

/// The lines that the clients put around output.
#[rustfmt::skip]
const CLIENT_LINES: [&str; 12] = [
    "Output:", "(empty)", "(no output)", "<persisted-output>", "</persisted-output>", "...",
    "<untrusted_context>", "</untrusted_context>", "</content>", "<file>", "</file>",
    "Full Log Output:",
];

/// How the clients' and hushgate's own notes start.
#[rustfmt::skip]
const CLIENT_OPENINGS: [&str; 23] = [
    "Exit code", "Exit Code: ", "Wall time: ", "Process Group PGID: ", "Background PIDs: ",
    "Process exited with code ", "Process running with session ID ", "Chunk ID: ",
    "Original token count: ", "<exited with exit code ", "<shellId: ", "Output too large",
    "Preview (first ", "Command running in background", "Shell cwd was reset to ", "<path>",
    "<type>",
    "(End of file", "hushgate: ", "Command moved to background", "Command is running in background",
    "<command ", "Showing last ",
];

/// How many phrases are taken from a script. Each is compared with every line.
const MOST_PHRASES: usize = 256;

/// The fewest letters in the start of a line that is known to have no secret.
const SHORTEST_OPENING: usize = 3;

/// Returns what the clients print around any output.
pub fn of_clients() -> Vec<Phrase> {
    let mut phrases = Vec::new();
    phrases.extend(BEFORE_OUTPUT.map(|text| Phrase::Before(text.to_owned())));
    phrases.extend(CLIENT_LINES.map(|text| Phrase::Line(text.to_owned())));
    phrases.extend(CLIENT_OPENINGS.map(|text| Phrase::Opening(text.to_owned())));
    phrases
}

/// Returns the clients' phrases, and the text that the script's `echo` and `printf` are given.
pub fn of_script(trace: &Trace, flow: &Flow) -> Vec<Phrase> {
    let mut template = trace.printed.text.clone();
    for step in trace.printed.origins.iter().filter_map(Trace::step_of) {
        let command = &trace.script().commands[step];
        if command.program == "printf"
            && let Some(format) = command.texts().next()
        {
            template.push('\n');
            template += &format.replace("\\n", "\n").replace("%s", "${}");
        }
    }

    let mut own = Vec::new();
    for line in template.lines() {
        add_phrases_of(line, trace, flow, &mut own);
    }
    own.truncate(MOST_PHRASES);
    // A whole line must be recognised before a shorter phrase is taken off it.
    own.sort_by_key(|phrase| matches!(phrase, Phrase::Before(_) | Phrase::After(_)));

    let mut phrases = of_clients();
    phrases.extend(own);
    phrases
}

/// Adds the literal pieces of a `line` that has `${NAME}` where only running would tell its text.
fn add_phrases_of(line: &str, trace: &Trace, flow: &Flow, phrases: &mut Vec<Phrase>) {
    let mut pieces = line.split("${");
    let mut texts = vec![pieces.next().unwrap_or_default()];
    // The number of the last text that a secret follows.
    let mut last_before_secret = None;
    for piece in pieces {
        let (name, text) = piece.split_once('}').unwrap_or((piece, ""));
        let is_name = !name.is_empty() && !name.contains(':');
        if !is_name || flow.carried_by(&trace.origins_of(name)).is_some() {
            last_before_secret = Some(texts.len() - 1);
        }
        texts.push(text);
    }

    for (number, &text) in texts.iter().enumerate() {
        if text.trim().is_empty() {
            continue;
        }
        let letters = text.chars().filter(|sign| sign.is_alphabetic()).count();
        if number + 1 == texts.len() {
            phrases.push(Phrase::Line(text.to_owned()));
            if number > 0 {
                phrases.push(Phrase::After(text.to_owned()));
            }
        } else if last_before_secret < Some(number) && letters >= SHORTEST_OPENING {
            phrases.push(Phrase::Opening(text.to_owned()));
        } else {
            phrases.push(Phrase::Before(text.to_owned()));
        }
    }
}
