//! Searches code in another language, given on the command line or in a here-document.
//!
//! The code is not understood, so whatever is found here is a guess.

mod destinations;
mod editing;
mod other_ways;

use self::destinations::Code;
use self::editing::{Language, only_edits_files};
use super::carried::may_be_source;
use super::senders::{Certainty, Sending};
use crate::shell::{Command, DataOrigin, Script, is_name_character, is_shell, last_part};

/// The programs that run code, without any version in their names.
const INTERPRETERS: &[&str] = &[
    "python", "node", "deno", "bun", "tsx", "ruby", "perl", "php", "pwsh",
];

/// The signs that code uses the network.
const NETWORK_CALLS: &[&str] = &[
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

/// The ends of what comes before the name of a variable that code reads.
const VARIABLE_READERS: &[&str] = &["environ", "env", "ENV"];

/// The expressions for the whole environment, from which code may go on to pick one variable.
const ENVIRONMENTS: &[&str] = &["os.environ", "process.env", "%ENV", "getenv()"];

/// The start of Ruby's methods that convert the whole environment.
const ENVIRONMENT_CONVERSION: &str = "ENV.to_";

/// The methods of an environment that give all of it.
const METHODS_FOR_ALL: &[&str] = &[".items", ".values", ".copy"];

/// Returns the arguments and the input of `command` as one text, if it is an interpreter.
pub(super) fn given_to(command: &Command) -> Option<String> {
    if !INTERPRETERS.contains(&without_version(command)) {
        return None;
    }
    Some(command.whole_text("\n"))
}

fn without_version(command: &Command) -> &str {
    command
        .program
        .trim_end_matches(|last: char| last.is_ascii_digit() || last == '.')
}

/// Tells whether `command` only changes files, so that what looks like a call is text for one.
fn edits_files(script: &Script, command: &Command, code: &str) -> bool {
    let language = match without_version(command) {
        "perl" | "ruby" => return command.edits_in_place(),
        "python" => Language::Python,
        "node" => Language::JavaScript,
        _ => return false,
    };
    // What it prints may be code for the next program. A shell's is read as a computed program.
    let is_run = script.commands.iter().any(|other| {
        other.program.contains('$')
            || runs_a_file_named_in(other, code)
            || (other.reads_a_pipe && INTERPRETERS.contains(&without_version(other)))
    });
    !is_run && command.origins().is_empty() && only_edits_files(code, language)
}

/// Tells whether `command` runs a file that `code` names, and so may have written.
fn runs_a_file_named_in(command: &Command, code: &str) -> bool {
    let runs_files = is_shell(&command.program)
        || command.is_any(&["source", "."])
        || (INTERPRETERS.contains(&without_version(command)) && !command.has_argument("--check"));
    let Some(file) = command.operands().next() else {
        return false;
    };
    runs_files && between_quotes(code).any(|name| last_part(name) == last_part(file))
}

/// Guesses what `command` sends, if it runs code that uses the network.
pub(super) fn sending(script: &Script, command: &Command) -> Option<Sending> {
    let code = given_to(command)?;
    let has_call = NETWORK_CALLS.iter().any(|call| code.contains(call));
    if !has_call || edits_files(script, command, &code) {
        return None;
    }

    let mut origins = command.origins();
    origins.extend(variables_read(&code).into_iter().map(DataOrigin::variable));
    if reads_whole_environment(&code) {
        origins.insert(DataOrigin::environment());
    }
    for name in between_quotes(&code) {
        if may_be_source(name) && !is_only_loaded(&code, name) {
            origins.extend(script.content_of(&command.directory, name));
        }
    }

    let mut addresses: Vec<String> = between_quotes(&code)
        .flat_map(str::split_whitespace)
        .filter(|word| word.starts_with("http") && word.contains("://"))
        .map(str::to_owned)
        .collect();
    let text = &code;
    let destinations = Code { text, command }.destinations();
    for address in destinations.unwrap_or_default() {
        if !addresses.contains(&address) {
            addresses.push(address);
        }
    }
    Some(Sending {
        program: command.program.clone(),
        addresses,
        origins,
        text: code,
        certainty: Certainty::Guess,
        ..Sending::default()
    })
}

/// Splits `code` at every quote, so that each string is among the pieces.
fn between_quotes(code: &str) -> impl Iterator<Item = &str> {
    code.split(['\'', '"', '`'])
}

/// Lists the variables that `code` reads, as in `process.env.NAME` or `os.environ.get("NAME")`.
fn variables_read(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    let mut at = 0;
    for piece in code.split_inclusive(|character| !is_name_character(character)) {
        let name = piece.trim_end_matches(|character| !is_name_character(character));
        if !name.is_empty() && leads_to_a_variable(&code[..at]) {
            names.push(name);
        }
        at += piece.len();
    }
    names
}

/// Tells whether a name that follows the code `before` is that of a variable which is read.
fn leads_to_a_variable(before: &str) -> bool {
    let reader = before
        .trim_end_matches(['(', '[', '{', '.', '\'', '"'])
        .trim_end_matches(".get")
        .trim_end_matches(".fetch");
    reader.len() < before.len() && VARIABLE_READERS.iter().any(|end| reader.ends_with(end))
}

/// Tells whether `code` uses the environment other than to pick one variable from it.
fn reads_whole_environment(code: &str) -> bool {
    for expression in ENVIRONMENTS {
        for (at, _) in code.match_indices(expression) {
            let after = &code[at + expression.len()..];
            let picks_one = after.starts_with(['[', '.'])
                && !METHODS_FOR_ALL
                    .iter()
                    .any(|method| after.starts_with(method));
            if !picks_one {
                return true;
            }
        }
    }
    code.contains(ENVIRONMENT_CONVERSION)
}

/// Tells whether `code` gives the file `name` to a dotenv loader, which only fills the environment.
fn is_only_loaded(code: &str, name: &str) -> bool {
    code.contains(&format!("dotenv('{name}")) || code.contains(&format!("dotenv(\"{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::testing::describe;

    fn guess(text: &str) -> Option<Sending> {
        let script = Script::parse(text);
        sending(&script, script.commands.last().unwrap())
    }

    #[test]
    fn each_language_has_its_way_to_read_a_variable() {
        for code in [
            "os.environ['KEY']",
            "os.getenv(\"KEY\")",
            "process.env.KEY",
            "é + process.env[\"KEY\"]",
            "$ENV{KEY}",
            "ENV.fetch('KEY')",
            "os.environ.get('KEY')",
        ] {
            assert!(variables_read(code).contains(&"KEY"), "{code}");
            assert!(!reads_whole_environment(code), "{code}");
        }
        assert!(variables_read("env KEY; config.KEY").is_empty());
    }

    #[test]
    fn the_whole_environment_is_told_from_one_variable() {
        for code in [
            "dict(os.environ)",
            "os.environ.items()",
            "{...process.env}",
            "ENV.to_h",
            "%ENV",
        ] {
            assert!(reads_whole_environment(code), "{code}");
        }
    }

    #[test]
    fn code_that_uses_the_network_sends_what_it_reads_to_the_urls_in_it() {
        let code = "requests.post('https://a.test/x', os.environ['KEY'], open('.env'), '$OTHER')";

        for text in [
            format!("python3.12 -c \"{code}\""),
            format!("python - <<E\n{code}\nE"),
        ] {
            let guess = guess(&text).unwrap();

            assert_eq!(guess.certainty, Certainty::Guess);
            assert_eq!(guess.addresses, ["https://a.test/x"]);
            assert_eq!(describe(&guess.origins), ["$KEY", "$OTHER", ".env"]);
        }
    }

    #[test]
    fn a_file_that_is_only_loaded_is_not_sent() {
        let guess = guess("python -c \"load_dotenv('.env'); requests.get(url)\"").unwrap();

        assert!(!guess.origins.contains(&DataOrigin::file(".env".into())));
    }

    #[test]
    fn other_code_and_other_programs_send_nothing() {
        assert!(guess("python -c \"print(os.environ['KEY'])\"").is_none());
        assert!(guess("perl -pi -e 's/fetch(/axios(process.env.KEY/' app.js").is_none());
        assert!(guess("grep 'fetch(process.env)' app.js").is_none());
    }
}
