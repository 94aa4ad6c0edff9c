//! Code in another language, given on the command line or in a here-document. It is searched, not understood.

use super::senders::Sending;
use crate::shell::{Command, Origin, Place, Script};

const INTERPRETERS: [&str; 9] = [
    "python", "node", "deno", "bun", "tsx", "ruby", "perl", "php", "pwsh",
];
const NETWORK_CALLS: [&str; 19] = [
    "requests.",
    "urlopen",
    "http.client",
    "httpx.",
    "aiohttp",
    "socket.",
    "fetch(",
    "axios",
    "http.request",
    "https.request",
    "http.get",
    "https.get",
    "').get(",
    "').request(",
    "Net::HTTP",
    "LWP",
    "HTTP::Tiny",
    "curl",
    "file_get_contents",
];
const ENVIRONMENTS: [&str; 5] = ["os.environ", "process.env", "%ENV", "ENV.to_", "getenv()"];

/// The code that an interpreter is given.
pub fn of(command: &Command) -> Option<String> {
    let language = command
        .program
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    INTERPRETERS.contains(&language).then(|| {
        command
            .texts()
            .chain([command.input.text.as_str()])
            .collect::<Vec<_>>()
            .join("\n")
    })
}

pub fn sending(script: &Script, command: &Command) -> Option<Sending> {
    let text = of(command)
        .filter(|_| !(command.is("perl ruby") && command.edits_in_place()))
        .filter(|code| NETWORK_CALLS.iter().any(|call| code.contains(call)))?;
    let mut origins = command.origins();
    let is_reading = |(at, _): &(usize, &str)| {
        let lead = text[..*at]
            .trim_end_matches(['(', '[', '{', '.', '\'', '"'])
            .trim_end_matches(".get")
            .trim_end_matches(".fetch");
        lead.len() < *at
            && ["environ", "env", "ENV"]
                .iter()
                .any(|end| lead.ends_with(end))
    };
    let names = names(&text)
        .filter(is_reading)
        .map(|(_, name)| Place::Variable(name.to_owned()));
    origins.extend(names.map(Origin::from));
    let is_whole = |(at, name): (usize, &str)| {
        let rest = &text[at + name.len()..];
        name.ends_with('_')
            || !rest.starts_with(['[', '.'])
            || [".items", ".values", ".copy"]
                .iter()
                .any(|all| rest.starts_with(all))
    };
    if ENVIRONMENTS
        .iter()
        .any(|name| text.match_indices(name).any(is_whole))
    {
        origins.insert(Place::Environment.into());
    }
    let quoted = || text.split(['\'', '"', '`']);
    // A loader only fills the environment.
    let is_loaded = |name: &str| {
        ["'", "\""]
            .iter()
            .any(|quote| text.contains(&format!("dotenv({quote}{name}")))
    };
    let files =
        quoted().filter(|name| hushgate_inventory::is_source(name.as_ref()) && !is_loaded(name));
    origins.extend(files.flat_map(|name| script.file(&command.directory, name)));
    let urls = quoted()
        .flat_map(str::split_whitespace)
        .filter(|word| word.starts_with("http") && word.contains("://"));
    let destinations = urls.map(str::to_owned).collect();
    Some(Sending {
        program: command.program.clone(),
        destinations,
        origins,
        signing: Default::default(),
        text,
        is_guess: true,
    })
}

/// Each run of a variable's characters, with its position.
pub fn names(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let runs = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|run| !run.is_empty());
    runs.map(move |run| (run.as_ptr().addr() - text.as_ptr().addr(), run))
}
