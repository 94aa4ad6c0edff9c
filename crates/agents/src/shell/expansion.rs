//! Removes quotes from words, and expands them as far as the script itself tells their values.

use std::ops::Range;

use tree_sitter::Node;

use super::tree::{child_of_kind, children, field, variable_name, written};
use super::walker::Walker;
use super::word::BETWEEN_ELEMENTS;
use super::{DataOrigin, DataOrigins, Word, variable_names};

/// The name that bash passes to a program in place of `<(…)` or `>(…)`.
const PIPE_PATH: &str = "/dev/fd/63";

/// Where a text stands, which decides what a backslash does there.
#[derive(Clone, Copy)]
enum Quoting {
    Unquoted,
    DoubleQuotes,
    HereDocument,
}

impl Quoting {
    /// Tells whether a backslash before `character` escapes it.
    fn can_escape(self, character: char) -> bool {
        match self {
            Self::Unquoted => true,
            Self::DoubleQuotes => matches!(character, '$' | '`' | '"' | '\\' | '\n'),
            Self::HereDocument => matches!(character, '$' | '`' | '\\' | '\n'),
        }
    }

    /// Removes the backslashes that escape something from `text`, and joins continued lines.
    fn unescape(self, text: &str) -> String {
        let mut plain = String::with_capacity(text.len());
        let mut characters = text.chars().peekable();

        while let Some(character) = characters.next() {
            match characters.next_if(|&next| character == '\\' && self.can_escape(next)) {
                Some('\n') => {}
                Some(escaped) => plain.push(escaped),
                None => plain.push(character),
            }
        }
        plain
    }
}

impl Walker {
    /// Expands `nodes` into the arguments that they become.
    ///
    /// An array gives one for each element, and an unquoted expansion is split at its blanks.
    pub fn words(&mut self, nodes: &[Node], text: &str) -> Vec<Word> {
        let mut words = Vec::new();
        for &node in nodes {
            let word = self.word(node, text);
            let spelling = written(node, text);
            let is_unquoted = spelling.starts_with('$') && !spelling.starts_with("$'");

            for element in word.text.split(BETWEEN_ELEMENTS) {
                if is_unquoted {
                    words.extend(
                        element
                            .split_whitespace()
                            .map(|piece| word.with_text(piece)),
                    );
                } else {
                    words.push(word.with_text(element));
                }
            }
        }
        words
    }

    /// Expands `node` into one word.
    pub fn word(&mut self, node: Node, text: &str) -> Word {
        let spelling = written(node, text);
        self.nested(|this| match node.kind() {
            "raw_string" => Word::literal(inside_quotes(spelling, "'")),
            "ansi_c_string" => {
                let inside = inside_quotes(spelling, "$'");
                Word::literal(&inside.replace("\\n", "\n").replace("\\'", "'"))
            }
            "string" => {
                let inside = node.start_byte() + 1..node.end_byte().saturating_sub(1);
                this.interpolated(node, inside, text, Quoting::DoubleQuotes)
            }
            "concatenation" | "command_name" | "translated_string" => {
                this.concatenation(&children(node), text)
            }
            "array" => this.joined(&children(node), text, BETWEEN_ELEMENTS),
            "simple_expansion" => this.variable(spelling.trim_start().trim_start_matches('$')),
            "expansion" => this.parameter_expansion(node, text),
            // What is inside reads the command's output, so it is read after the command.
            "process_substitution" if spelling.starts_with('>') => Word::literal(PIPE_PATH),
            "process_substitution" => this.substitution(node, text).with_text(PIPE_PATH),
            "command_substitution" => {
                let output = this.substitution(node, text);
                output.with_text(output.text.trim_end_matches('\n'))
            }
            _ => Word::literal(&Quoting::Unquoted.unescape(spelling)),
        })
    }

    /// Expands `nodes`, which are written without blanks between them, into one word.
    pub fn concatenation(&mut self, nodes: &[Node], text: &str) -> Word {
        self.joined(nodes, text, "")
    }

    fn joined(&mut self, nodes: &[Node], text: &str, separator: &str) -> Word {
        let words: Vec<Word> = nodes.iter().map(|&node| self.word(node, text)).collect();
        Word::join(&words, separator)
    }

    /// Returns the body of a here-document, which is expanded unless its delimiter is quoted.
    pub fn here_document(&mut self, node: Node, text: &str) -> Word {
        let Some(body) = child_of_kind(node, "heredoc_body") else {
            return Word::default();
        };
        let spelling = written(body, text);
        if let Some(delimiter) = child_of_kind(node, "heredoc_start")
            && written(delimiter, text).contains(['\'', '"', '\\'])
        {
            return Word::literal(spelling);
        }

        let mut word = self.interpolated(body, body.byte_range(), text, Quoting::HereDocument);

        // The parser overlooks backticks here, and an expansion at the start of an indented line.
        for name in variable_names(spelling) {
            word.origins.extend(self.variable(name).origins);
        }
        for command in spelling.replace("\\`", "").split('`').skip(1).step_by(2) {
            let output = self.in_subshell(|this| this.run(command, &Word::default()));
            word.origins.extend(output.origins);
        }
        word
    }

    /// Expands the `range` of `text`, in which the children of `node` lie between literal text.
    fn interpolated(
        &mut self,
        node: Node,
        range: Range<usize>,
        text: &str,
        quoting: Quoting,
    ) -> Word {
        let mut word = Word::default();
        let mut at = range.start;

        for part in children(node) {
            if part.kind().ends_with("_content") {
                continue;
            }
            // The parser counts the blanks before a `$` as part of it.
            let start = part.end_byte() - written(part, text).trim_start().len();
            word.append_text(&quoting.unescape(text.get(at..start).unwrap_or_default()));
            word.append(self.word(part, text));
            at = part.end_byte();
        }

        word.append_text(&quoting.unescape(text.get(at..range.end).unwrap_or_default()));
        word
    }

    /// Returns the output of the commands in `$(…)`, `<(…)` or backticks.
    fn substitution(&mut self, node: Node, text: &str) -> Word {
        let parts = children(node);

        // `$(<file)`
        if let [only] = parts[..]
            && only.kind() == "file_redirect"
        {
            let name = self.concatenation(&field(only, "destination"), text);
            let origins = self.script.content_of(&self.directory, &name.text);
            return self.unknown(origins);
        }
        self.in_subshell(|this| this.statements(&parts, text, &Word::default()))
    }

    /// Expands `${…}`, with any operator in it.
    fn parameter_expansion(&mut self, node: Node, text: &str) -> Word {
        let parts = children(node);
        let Some((&subject, rest)) = parts.split_first() else {
            return self.unknown(DataOrigins::new());
        };
        let name = variable_name(subject, text);
        let value = self.variable(name);
        let operand = self.concatenation(rest, text);

        match written(node, text).trim_start().as_bytes().get("${".len()) {
            // `${#name}` tells only a length.
            Some(b'#') => return self.unknown(DataOrigins::new()),
            // `${!name}` may be any variable, unless the script tells which.
            Some(b'!') if value.text.contains('$') => {
                return self.unknown(DataOrigins::from([DataOrigin::environment()]));
            }
            Some(b'!') => return self.variable(&value.text),
            _ => {}
        }

        let after_name = text
            .get(subject.end_byte()..node.end_byte())
            .unwrap_or_default();
        match after_name.trim_start_matches(':').chars().next() {
            Some('+') => operand,
            Some('}' | '?') => value,
            // Whoever knows the environment can still choose between the value and the default.
            Some('-' | '=') if value.text == format!("${{{name}}}") => Word {
                text: format!("${{{name}:-{}}}", operand.text),
                origins: &value.origins | &operand.origins,
            },
            _ => self.unknown(&value.origins | &operand.origins),
        }
    }
}

/// Returns `spelling` without its `opening` and its closing quote.
fn inside_quotes<'s>(spelling: &'s str, opening: &str) -> &'s str {
    let end = spelling.len().saturating_sub(1);
    spelling.get(opening.len()..end).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use crate::shell::testing::{arguments, assert_sink_gets, last_command};

    #[test]
    fn quotes_and_escapes_are_removed() {
        for (spelling, expected) in [
            ("'a b'", "a b"),
            ("''", ""),
            (r"'a\n$b'", r"a\n$b"),
            (r#""a \"b\" \$c \d""#, r#"a "b" $c \d"#),
            ("\"a\\\nb\"", "ab"),
            (r"a\ b\$c", "a b$c"),
            (r"$'a\nb\'c'", "a\nb'c"),
            (r#"c\u'r'"l""#, "curl"),
            ("\"é $A ü\"", "é ${A} ü"),
        ] {
            assert_eq!(
                arguments(&format!("sink {spelling}")),
                [expected],
                "{spelling}"
            );
        }
    }

    #[test]
    fn only_an_unquoted_expansion_is_split_at_blanks() {
        assert_eq!(arguments("a=' x  y'; sink $a"), ["x", "y"]);
        assert_eq!(arguments("a=' x  y'; sink \"$a\""), [" x  y"]);
        assert_eq!(arguments("a=; sink $a \"$a\""), [""]);
        assert_eq!(arguments("a=(-d 'x y'); sink \"${a[@]}\""), ["-d", "x y"]);
    }

    #[test]
    fn a_quoted_or_escaped_dollar_reads_no_variable() {
        assert_sink_gets(&[
            ("sink '$KEY'", &[]),
            (r#"sink "\$KEY" \$KEY"#, &[]),
            (r#"sink "'$KEY'""#, &["$KEY"]),
        ]);
    }

    #[test]
    fn an_operator_passes_the_value_on_unless_it_only_tests_or_counts() {
        assert_sink_gets(&[
            ("sink ${KEY}", &["$KEY"]),
            ("sink ${KEY:0:20}", &["$KEY"]),
            ("sink ${KEY#sk}", &["$KEY"]),
            ("sink ${KEY:?missing}", &["$KEY"]),
            ("sink ${A:-$B}", &["$A", "$B"]),
            ("sink ${A:+$B}", &["$B"]),
            ("sink ${#KEY}", &[]),
            ("name=KEY; sink ${!name}", &["$KEY"]),
            ("sink ${!name}", &["environment"]),
        ]);
    }

    #[test]
    fn a_default_stays_in_the_text() {
        assert_eq!(
            arguments("sink \"${HOST:=a.test}/v1\""),
            ["${HOST:-a.test}/v1"]
        );
    }

    #[test]
    fn a_substitution_gives_the_output_of_its_commands() {
        assert_eq!(arguments("sink \"$(echo a)/b\""), ["a/b"]);
        assert_sink_gets(&[
            ("sink `echo $KEY`", &["$KEY"]),
            ("sink \"$(<.env)\"", &[".env"]),
            ("sink <(cat .env)", &[".env"]),
        ]);
    }

    #[test]
    fn a_here_document_is_expanded_unless_its_delimiter_is_quoted() {
        assert_eq!(last_command("sink <<'E'\n$KEY\nE").input.text, "$KEY\n");
        assert_sink_gets(&[
            ("sink <<E\nk=$KEY\nE", &["$KEY"]),
            ("sink <<E\n  $KEY\nE", &["$KEY"]),
            ("sink <<E\nk=`cat .env`\nE", &[".env"]),
            ("sink <<E\nk=\\$KEY\nE", &[]),
            ("sink <<\"E\"\n$KEY\nE", &[]),
        ]);
    }
}
