//! Works out what becomes of fetched secrets in a program that reads them.

use hushgate_core::{name, text};
use hushgate_redact::fetched::Layout;

use super::Carried;
use crate::shell::Command;

/// Programs that print their input, or its first lines, as it is.
const COPIERS: &str = "cat tee head less more bat";

/// Programs that print some of their input's lines.
const LINE_PICKERS: &str = "grep egrep fgrep rg tail sort uniq tac nl column";

/// Programs that print parts of their input, or the same in another form.
const RESHAPERS: &str = "jq yq gojq jp dasel fx gron cut awk gawk sed tr rev base64 base32 basenc \
    xxd od hexdump strings fold fmt paste xargs printf dd iconv gunzip gzip zcat openssl envsubst \
    diff comm join";

/// Programs that run a script, which is most likely a filter if it is given on the command line.
const INTERPRETERS: &str = "python python3 node ruby perl php bun deno";

/// The fields of a record that tell which secret it is.
const NAMING_WORDS: &str = "name names namespace arn id type kind title label labels version \
    timestamp date stages enabled";

/// The words by which a selector reaches a secret.
const HOLDING_WORDS: &str = "data value values string binary password token key annotations notes \
    credentials login plaintext input output";

/// Returns what `command` prints of the `input` that it reads.
pub fn pass_through(command: &Command, mut input: Carried) -> Option<Carried> {
    let program = command.program.as_str();
    if prints_no_values(command, input.layout) {
        return None;
    }
    input.is_picked |= command
        .texts()
        .any(|word| name::mention(word.as_bytes()).is_secret());

    let is_identity = text::is_among("jq yq", program)
        && command.operands().all(|word| word == ".")
        || command.has_argument("json.tool");
    if is_identity || text::is_among(COPIERS, program) {
        return Some(input);
    }

    let is_inline = command.reads_a_pipe && runs_inline_script(command);
    let picks_lines = text::is_among(LINE_PICKERS, program) && !command.has_short_option("o");
    let reshapes =
        is_inline || text::is_among(RESHAPERS, program) || text::is_among(LINE_PICKERS, program);
    input.is_mixed |= is_inline;
    input.layout = match input.layout {
        // The lines have lost the fields that they were inside.
        Layout::Terraform | Layout::Record if picks_lines => Layout::Pairs,
        layout if picks_lines => layout,
        // These are the names, and any later lines of a value.
        Layout::Pairs if cuts_off_values(command) => Layout::Handed,
        Layout::Record | Layout::Pairs if starts_lines_with_keys(command) => Layout::Pairs,
        Layout::Settings if !input.is_picked || !reshapes => Layout::Settings,
        Layout::Handed => Layout::Handed,
        _ if reshapes => Layout::Bare,
        _ => Layout::Handed,
    };
    Some(input)
}

/// Returns whether `command` is like `python -c …`.
pub fn runs_inline_script(command: &Command) -> bool {
    text::is_among(INTERPRETERS, &command.program)
        && (command.has_short_option("cepr") || command.has_argument("eval"))
}

/// Returns whether `command` only counts, tests or lists names.
fn prints_no_values(command: &Command, layout: Layout) -> bool {
    match command.program.as_str() {
        "grep" | "egrep" | "rg" => command
            .texts()
            .any(|word| text::is_among("-c -q -l -ci -ic -qi", word)),
        "jq" | "yq" | "gojq" => filter_of(command).is_some_and(|filter| {
            lists_keys(filter)
                || (layout == Layout::Record && selects_only_names(&filter.replace('|', "")))
        }),
        _ => false,
    }
}

/// Returns whether `command` is like `cut -d= -f1`.
fn cuts_off_values(command: &Command) -> bool {
    command.program == "cut" && command.has_argument("-f1") && command.has_short_option("d")
}

/// Returns whether `command` is like `jq 'to_entries[] | "\(.key)=\(.value)"'`.
fn starts_lines_with_keys(command: &Command) -> bool {
    command.program == "jq" && filter_of(command).is_some_and(|it| it.contains(r#""\(.key)"#))
}

/// Returns the filter of jq or yq, which is the first argument that belongs to no option.
fn filter_of(command: &Command) -> Option<&str> {
    let mut arguments = command.texts();
    while let Some(argument) = arguments.next() {
        match argument {
            "--arg" | "--argjson" | "--slurpfile" | "--rawfile" => arguments.nth(1),
            "--indent" | "-o" | "-p" | "-L" => arguments.next(),
            "-f" | "--from-file" => return None,
            "e" | "eval" => None,
            _ if argument.starts_with('-') => None,
            _ => return Some(argument),
        };
    }
    None
}

/// Returns whether `selector` is one path, and ends in the name of a secret.
pub fn selects_a_secret(selector: &str) -> bool {
    let mut steps = selector.rsplit(|sign: char| !sign.is_ascii_alphabetic() && sign != '_');
    let last = steps.find(|step| !step.is_empty()).unwrap_or_default();
    // These are an object's name, a tag's name, a page's number and lists of names.
    let is_harmless = text::is_among_in_any_case("key keys NextToken secret secrets", last);
    !selector.contains([',', '{']) && !is_harmless && name::hint(last.as_bytes()).is_secret()
}

/// Returns whether jq's `filter` ends by giving names or a count, and gives nothing else.
fn lists_keys(filter: &str) -> bool {
    let last = filter
        .rsplit('|')
        .next()
        .unwrap_or(filter)
        .trim()
        .trim_end_matches("[]");
    let last_but_one = filter
        .strip_suffix(".[]")
        .map(|rest| rest.trim_end().trim_end_matches('|'));
    !filter.contains([',', '{'])
        && (text::is_among("keys keys_unsorted length type", last)
            || last_but_one.is_some_and(lists_keys))
}

/// Returns whether `selector`, in any query language, picks only facts about a record's secret.
pub fn selects_only_names(selector: &str) -> bool {
    let words: Vec<&str> = text::words(selector.as_bytes())
        .map(|word| &selector[word])
        .collect();
    let is_any_of = |list: &str, word: &str| text::is_among_in_any_case(list, word);
    // Each path of a list must end in a fact. What follows the last path is a template's own text.
    let ends_in_fact = |path: &str| {
        let last = text::words(path.as_bytes()).map(|word| &path[word]);
        let last = last.filter(|word| !is_any_of("end n t", word)).last();
        last.is_some_and(|word| is_any_of(NAMING_WORDS, word))
    };
    // A function or a condition may give whole records, as `del(.name)` does.
    let is_simple = !selector.contains(['(', '?', '$', '+', '|']) && !selector.contains("..");
    let is_path =
        |part: &&str| !part.contains("range") && !part.contains("{end") && !part.contains("{\"");
    let mut paths = selector
        .split([',', '}'])
        .filter(|part| !part.is_empty())
        .filter(is_path);

    is_simple
        && !words.iter().any(|word| is_any_of(HOLDING_WORDS, word))
        && paths.clone().next().is_some()
        && paths.all(ends_in_fact)
}
