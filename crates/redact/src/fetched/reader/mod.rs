//! Reads fetched output line by line, and remembers which fields each line is inside.

mod json_line;
mod part;
mod settings;

use std::ops::Range;
use std::sync::Arc;

use hushgate_core::{name, text};
use memchr::memmem;

use self::part::{Part, without_phrases, words};
use super::syntax::{self, Names, Pair};
use super::zone::Zone;
use super::{Fetch, LABEL, Layout, looks};
use crate::decode::colour;
use crate::findings::End;
use crate::{Masker, marker};

/// How many fields deep the structure is followed. All that lies deeper is hidden.
const DEEPEST: usize = 128;

/// The reader of one output.
pub struct Reader {
    fetch: Arc<Fetch>,
    /// The JSON objects and arrays that are open.
    containers: Vec<Container>,
    /// The YAML fields that later lines may be inside.
    parents: Vec<Parent>,
    /// The value of the last field `name`, which may name the `value` after it.
    last_name: Vec<u8>,
    /// Whether an error has begun, whose later lines are sentences too.
    is_in_error: bool,
    /// Whether the last line was the title under which Vault prints a path.
    expects_path: bool,
    /// The quote that a hidden value has opened on an earlier line.
    open_quote: Option<u8>,
    /// Whether the last word among settings was an option such as `--password`.
    follows_secret_option: bool,
    /// What is to be hidden in the current line, in order.
    hidden: Vec<Hidden>,
}

/// A field, and the zone of its value.
#[derive(Clone)]
struct Field {
    name: Vec<u8>,
    zone: Zone,
}

struct Container {
    /// The field that holds it.
    own: Field,
    /// Its field that is being read.
    current: Option<Field>,
    /// The zone of its `value`, if its field `sensitive` has told.
    declared: Option<Zone>,
}

struct Parent {
    indent: usize,
    field: Field,
    /// Whether the lines inside it are more of its value, and no fields.
    is_text: bool,
}

struct Hidden {
    range: Range<usize>,
    /// Whether its marker needs quotes, as it does in the place of a number in JSON.
    needs_quotes: bool,
}

impl Reader {
    pub fn new(fetch: Arc<Fetch>) -> Self {
        Self {
            fetch,
            containers: Vec::new(),
            parents: Vec::new(),
            last_name: Vec::new(),
            is_in_error: false,
            expects_path: false,
            open_quote: None,
            follows_secret_option: false,
            hidden: Vec::new(),
        }
    }

    /// Returns whether the unfinished `line` should be shown when the writer pauses.
    pub fn may_be_prompt(&self, line: &[u8]) -> bool {
        self.fetch.layout == Layout::Handed || looks::is_prompt(line)
    }

    /// Appends `written`, which has no line end, to `out`. If any of it is hidden, its colours go.
    pub fn write_line(&mut self, masker: &Masker, written: &[u8], out: &mut Vec<u8>) {
        let colourless = colour::decode(written, End::Closed);
        let line = colourless.as_ref().map_or(written, |copy| &copy.bytes);
        self.read(Part {
            text: line,
            start: 0,
        });

        self.hidden
            .retain(|hidden| !masker.is_harmless(&line[hidden.range.clone()]));
        if self.hidden.is_empty() {
            return out.extend_from_slice(written);
        }
        let mut at = 0;
        for hidden in self.hidden.drain(..) {
            let quote: &[u8] = if hidden.needs_quotes { b"\"" } else { b"" };
            out.extend_from_slice(&line[at..hidden.range.start]);
            out.extend_from_slice(quote);
            marker::write(LABEL, out);
            out.extend_from_slice(quote);
            at = hidden.range.end;
        }
        out.extend_from_slice(&line[at..]);
    }

    fn read(&mut self, line: Part) {
        let line = line.skip(syntax::line_number(line.text));
        let Some(line) = without_phrases(&self.fetch.phrases, line) else {
            return;
        };
        let content = line.trimmed();
        let indent = content.start - line.start;
        if looks::is_blank(content.text) && self.containers.is_empty() || content.text.is_empty() {
            return;
        }

        if let Some(quote) = self.open_quote {
            self.open_quote = (!syntax::has_quote(content.text, quote)).then_some(quote);
            return self.hide(content, false);
        }

        let is_item = content.text.starts_with(b"- ");
        // The items of a list may stand as far left as its name.
        self.parents
            .retain(|parent| parent.indent < indent + usize::from(is_item && !parent.is_text));
        if let Some(parent) = self.parents.last().filter(|parent| parent.is_text) {
            return self.value(&parent.field.clone(), content);
        }
        if indent == 0 && !matches!(content.text[0], b'}' | b']') {
            self.containers.clear();
        }

        let opens_json = matches!(content.text[0], b'{' | b'[' | b'"' | b'}' | b']');
        if (opens_json || !self.containers.is_empty()) && syntax::is_json(content.text) {
            self.read_json(content);
        } else if looks::is_error(content.text, &self.fetch.command)
            || looks::is_prompt(content.text)
        {
            self.is_in_error |= !looks::is_prompt(content.text);
            self.message(content);
        } else if is_item {
            self.read_text(content.skip("- ".len()).trimmed(), indent + "- ".len());
        } else {
            self.read_text(content, indent);
        }
    }

    /// Returns the field that a line is inside, by its indentation.
    fn enclosing(&self) -> Field {
        match self.parents.last() {
            Some(parent) => parent.field.clone(),
            None => Field {
                name: self.fetch.subject.clone().into_bytes(),
                zone: Zone::outermost(self.fetch.layout),
            },
        }
    }

    /// Reads a line that is no JSON.
    fn read_text(&mut self, line: Part, indent: usize) {
        let enclosing = self.enclosing();
        let names = match self.fetch.layout {
            Layout::Bare => Names::Doubtful,
            _ => Names::Expected,
        };
        let expects_path = std::mem::take(&mut self.expects_path);
        if line.text == b"---" || (expects_path && !line.text.contains(&b' ')) {
            return;
        }
        if self.is_in_error && looks::is_explanation(line.text) {
            return self.message(line);
        }

        if let Some(pair) = syntax::pair(line.text, names) {
            return self.read_pair(line, &pair, indent);
        }
        if enclosing.zone.is_mostly_public() {
            return self.among_settings(&enclosing, line);
        }
        if syntax::is_frame(line.text)
            || (names == Names::Expected && syntax::is_section(line.text))
        {
            self.expects_path = memmem::find(line.text, b"= Secret Path =").is_some();
        } else if let Some(cells) = syntax::cells(line.text).filter(|_| names == Names::Expected) {
            self.read_cells(line, &cells);
        } else if let Some(row) = syntax::spaced_row(line.text).filter(|_| names == Names::Expected)
        {
            let field = Field {
                name: line.text[row.name].to_vec(),
                zone: Zone::Data,
            };
            self.value(&field, line.slice(row.value));
        } else if self.fetch.is_mixed
            && (looks::is_report(line.text) || looks::is_file_name(line.text))
        {
            self.message(line);
        } else {
            self.value(&enclosing, line.unquoted());
        }
    }

    fn read_pair(&mut self, line: Part, pair: &Pair, indent: usize) {
        let field = self.field_in(self.enclosing().zone, &line.text[pair.name.clone()]);
        let value = line.slice(pair.value.clone());
        let opens_block =
            pair.is_yaml && matches!(value.text, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']);

        let is_report = self.fetch.is_mixed
            && indent == 0
            && pair.is_yaml
            && line.text[0].is_ascii_uppercase()
            && line.text.get(1).is_some_and(u8::is_ascii_lowercase)
            && !name::mention(&field.name).is_secret()
            && looks::is_report(value.text);
        if is_report {
            return self.message(value);
        }
        if !opens_block {
            self.value(&field, value.unquoted());
        }
        if !pair.is_yaml && !self.hidden.is_empty() {
            self.open_quote = syntax::open_quote(value.text);
        }
        if pair.is_yaml && self.parents.len() < DEEPEST {
            self.parents.push(Parent {
                indent,
                field,
                is_text: !value.text.is_empty(),
            });
        }
    }

    /// Reads a row with borders or tabs. Its first cell may be a name, and an ARN repeats a name.
    fn read_cells(&mut self, line: Part, cells: &[Range<usize>]) {
        let texts = || cells.iter().map(|cell| &line.text[cell.clone()]);
        let arn = texts().find(|cell| cell.starts_with(b"arn:"));
        let first = texts().next().unwrap_or_default();
        // A wrapped row has an empty first cell, and a row with tabs may start with its value.
        let is_named = cells.len() > 1
            && syntax::is_name(first)
            && if line.text.contains(&b'\t') {
                looks::is_wordy(first)
                    && (first.contains(&b'/') || !first.iter().any(u8::is_ascii_lowercase))
            } else {
                cells[0].start <= "│ │ ".len()
            };
        let field = Field {
            name: if is_named && cells.len() == 2 {
                first.to_vec()
            } else {
                Vec::new()
            },
            zone: Zone::Data,
        };

        for cell in &cells[usize::from(is_named)..] {
            let cell = line.slice(cell.clone());
            let is_in_arn = arn.is_some_and(|arn| names_resource(arn, cell.text));
            if !is_in_arn {
                self.value(&field, cell);
            }
        }
    }

    /// Returns the field `name` in `zone`. Among settings, a `value` goes by the `name` before it.
    fn field_in(&self, zone: Zone, name: &[u8]) -> Field {
        let is_named_before = zone.is_mostly_public() && name.eq_ignore_ascii_case(b"value");
        let own_name = if is_named_before {
            &self.last_name
        } else {
            name
        };
        Field {
            name: own_name[..own_name.len().min(256)].to_vec(),
            zone: zone.inside(name),
        }
    }

    /// Hides the `value` of `field`, if its zone says so.
    fn value(&mut self, field: &Field, value: Part) {
        if field.name.eq_ignore_ascii_case(b"name") {
            value.text.clone_into(&mut self.last_name);
        }
        let is_setting = matches!(field.zone, Zone::Settings | Zone::Environment);
        if is_setting
            && !name::hint(&field.name).is_secret()
            && let Some(pair) =
                syntax::pair(value.text, Names::Expected).filter(|pair| !pair.is_yaml)
        {
            let inner = value.slice(pair.value);
            if Zone::Environment.hides(&value.text[pair.name], inner.text) {
                self.hide(inner, false);
            } else {
                self.hide_logins(value);
            }
        } else if field.zone.hides(&field.name, value.text) {
            self.follows_secret_option = false;
            self.hide(value, false);
        } else if is_setting {
            self.hide_logins(value);
        }
    }

    /// Reads a line with no name of its own, where most text is no secret.
    fn among_settings(&mut self, enclosing: &Field, line: Part) {
        if !self.parents.is_empty() {
            return self.value(enclosing, line.unquoted());
        }
        if self.fetch.layout != Layout::Handed {
            // Go prints a list as `[A=1 B=2]`.
            let end = line.text.len() - usize::from(line.text.ends_with(b"]"));
            for word in words(line.slice(0..end)) {
                self.value(
                    enclosing,
                    word.skip(usize::from(word.text.starts_with(b"["))),
                );
            }
            return;
        }

        let is_lone_word =
            !line.text.contains(&b' ') && line.text.iter().any(u8::is_ascii_alphabetic);
        let is_known = text::words(line.text).all(|word| text::is_common_word(&line.text[word]));
        if is_lone_word
            && line.text.len() > 5
            && !is_known
            && !looks::is_file_name(line.text)
            && !line.text.contains(&b'/')
        {
            self.hide(line, false);
        } else {
            self.message(line);
        }
    }

    /// Hides the words of a sentence that may be secrets, unless the command has them.
    fn message(&mut self, line: Part) {
        for word in words(line) {
            let start = word
                .text
                .iter()
                .take_while(|byte| b"\"'`([<".contains(byte))
                .count();
            let end = word.text[start..]
                .iter()
                .rev()
                .take_while(|byte| b"\"'`)]>,.:;".contains(byte))
                .count();
            let inside = word.slice(start..word.text.len() - end);
            // jq quotes the start of a value that it cannot use.
            let is_quoted_value = word.text.starts_with(b"(\"");
            if (is_quoted_value || looks::is_suspicious(inside.text))
                && marker::find(word.text).next().is_none()
                && memmem::find(self.fetch.command.as_bytes(), inside.text).is_none()
            {
                self.hide(inside, false);
            }
        }
    }

    fn hide(&mut self, part: Part, needs_quotes: bool) {
        self.hidden.push(Hidden {
            range: part.start..part.start + part.text.len(),
            needs_quotes,
        });
    }
}

/// Returns whether `name` is that of the secret or the parameter with this `arn`.
fn names_resource(arn: &[u8], name: &[u8]) -> bool {
    /// Secrets Manager adds a dash and six characters.
    const SUFFIX: usize = 7;

    !name.is_empty()
        && (arn.ends_with(name) || arn[..arn.len().saturating_sub(SUFFIX)].ends_with(name))
}
