//! Connects a statement to the files, sockets and here-documents that it is redirected to.

use std::mem;
use std::path::PathBuf;

use tree_sitter::Node;

use super::tree::{child_of_kind, children, field, written};
use super::walker::Walker;
use super::{DataOrigins, Word};

/// Output that a script sends to a file or a socket.
pub(crate) struct Redirection {
    /// The name after the `>`.
    pub target: Word,
    /// What the output may hold.
    pub content: DataOrigins,
    /// Where `cd` has led by then.
    pub directory: PathBuf,
}

impl Redirection {
    /// Returns the `host/port` of a target such as bash's `/dev/tcp/host/port`.
    pub fn socket(&self) -> Option<&str> {
        let name = &self.target.text;
        name.strip_prefix("/dev/tcp/")
            .or_else(|| name.strip_prefix("/dev/udp/"))
    }
}

/// What all the redirections of one statement come to.
#[derive(Default)]
struct Streams<'t> {
    input: Word,
    outputs: Vec<OutputFile>,
    /// The command's arguments that the parser took for part of a redirection.
    arguments: Vec<Node<'t>>,
    /// The statements that follow `<<EOF` on its line, which the parser takes for part of it too.
    sequels: Vec<Node<'t>>,
}

/// A file that is open for writing while a statement runs.
struct OutputFile {
    name: Word,
    /// Whether the standard output goes there, and so no longer to a pipe or a substitution.
    takes_standard_output: bool,
}

impl Walker {
    /// Reads the statement `node` with its `redirections` in force.
    pub fn redirected(
        &mut self,
        node: Node,
        text: &str,
        input: &Word,
        redirections: &[Node],
    ) -> Word {
        let streams = self.open_streams(redirections, text, input);

        let mut output = match node.kind() {
            "command" => self.command(node, &streams.arguments, text, streams.input),
            // Redirections without a command copy their input, as in zsh.
            "redirected_statement" => streams.input,
            _ => self.compound(node, text, &streams.input),
        };

        for file in streams.outputs {
            self.record_write(file.name, &output.origins);
            if file.takes_standard_output {
                output = Word::default();
            }
        }

        for sequel in streams.sequels {
            let is_piped = sequel
                .child(0)
                .is_some_and(|first| first.kind().starts_with('|'));
            let input = if is_piped {
                mem::take(&mut output)
            } else {
                Word::default()
            };
            output.append(self.statement(sequel, text, &input, &[]));
        }
        output
    }

    /// Reads `redirections` from left to right, for a statement that would otherwise get `input`.
    fn open_streams<'t>(
        &mut self,
        redirections: &[Node<'t>],
        text: &str,
        input: &Word,
    ) -> Streams<'t> {
        let mut streams = Streams {
            input: input.clone(),
            ..Streams::default()
        };
        let mut pending: Vec<Node> = redirections.iter().rev().copied().collect();

        while let Some(node) = pending.pop() {
            match node.kind() {
                "herestring_redirect" => streams.input = self.concatenation(&children(node), text),
                "heredoc_redirect" => {
                    streams.input = self.here_document(node, text);
                    pending.extend(field(node, "redirect"));
                    streams.arguments.extend(field(node, "argument"));
                    if let Some(sequel) = sequel_of(node) {
                        streams.sequels.push(sequel);
                    }
                }
                _ => {
                    if let [name, arguments @ ..] = &field(node, "destination")[..] {
                        let name = self.word(*name, text);
                        streams.arguments.extend(arguments);
                        self.open_file(written(node, text), name, &mut streams);
                    }
                }
            }
        }
        streams
    }

    /// Adds the redirection that is written as `spelling`, to or from `name`, to `streams`.
    fn open_file(&mut self, spelling: &str, name: Word, streams: &mut Streams) {
        let operator = spelling.trim_start_matches(|character: char| character.is_ascii_digit());
        let descriptor = &spelling[..spelling.len() - operator.len()];
        if !matches!(descriptor, "" | "0" | "1" | "2") {
            self.descriptors.insert(descriptor.to_owned(), name.clone());
        }

        let names_a_descriptor =
            operator.starts_with(">&") && name.text.bytes().all(|byte| byte.is_ascii_digit());
        if names_a_descriptor {
            if let Some(opened) = self.descriptors.get(&name.text) {
                streams.outputs.push(OutputFile {
                    name: opened.clone(),
                    takes_standard_output: true,
                });
            }
        } else if operator.starts_with('<') && !operator.starts_with("<>") {
            let mut origins = self.script.content_of(&self.directory, &name.text);
            origins.extend(name.origins);
            let is_only_the_file = origins.len() == 1;
            streams.input = self.unknown(origins);
            if is_only_the_file {
                self.whole_lines.insert(streams.input.text.clone());
            }
            self.script.reads.push(name.text);
        } else {
            let takes_standard_output =
                matches!(descriptor, "" | "1") && !name.text.starts_with("/dev/std");
            streams.outputs.push(OutputFile {
                name,
                takes_standard_output,
            });
        }
    }

    /// Records that the script writes `content` to `target`.
    fn record_write(&mut self, target: Word, content: &DataOrigins) {
        self.script
            .note_written(&self.directory, &target.text, content);
        self.script.writes.push(Redirection {
            target,
            content: content.clone(),
            directory: self.directory.clone(),
        });
    }
}

/// Returns the statement after `&&`, `||` or `|` on the line where a here-document starts.
fn sequel_of(here_document: Node) -> Option<Node> {
    let after_operator = field(here_document, "right").first().copied();
    after_operator.or_else(|| child_of_kind(here_document, "pipeline"))
}

#[cfg(test)]
mod tests {
    use crate::shell::Script;
    use crate::shell::testing::{arguments, assert_sink_gets, describe};

    #[test]
    fn input_comes_from_the_last_redirection() {
        assert_eq!(Script::parse("sink < .env").reads, [".env"]);
        assert_sink_gets(&[
            ("sink < .env", &[".env"]),
            ("sink <<< $KEY", &["$KEY"]),
            ("sink < a < b", &["b"]),
            ("echo $KEY | sink < /dev/null", &["/dev/null"]),
            ("sink < <(env)", &["environment", "/dev/fd/63"]),
        ]);
    }

    #[test]
    fn a_redirection_belongs_to_the_last_command_of_a_list() {
        let script = Script::parse("echo $A && cd api && echo $B > out");
        let [write] = &script.writes[..] else {
            panic!("expected one write")
        };

        assert_eq!(write.target.text, "out");
        assert_eq!(write.directory.to_str(), Some("api"));
        assert_eq!(describe(&write.content), ["$B"]);
    }

    #[test]
    fn only_redirected_standard_output_leaves_the_pipe() {
        assert_sink_gets(&[
            ("echo $KEY > out | sink", &[]),
            ("echo $KEY 2> out | sink", &["$KEY"]),
            ("echo $KEY 2>&1 | sink", &["$KEY"]),
            ("echo $KEY > /dev/stdout | sink", &["$KEY"]),
            ("echo $KEY > out; sink < out", &["$KEY", "out"]),
        ]);
    }

    #[test]
    fn arguments_after_a_redirection_belong_to_the_command() {
        assert_eq!(arguments("sink a 2>/dev/null b c"), ["a", "b", "c"]);
    }

    #[test]
    fn the_line_of_a_here_document_goes_on() {
        assert_sink_gets(&[
            ("cat <<E | sink\n$KEY\nE", &["$KEY"]),
            ("cat <<E && sink\n$KEY\nE", &[]),
            ("cat <<E > out\n$KEY\nE\nsink < out", &["$KEY", "out"]),
        ]);
    }

    #[test]
    fn a_socket_is_followed_through_its_descriptor() {
        let script = Script::parse("exec 3>/dev/tcp/a.test/80; cat .env >&3; ls > out");

        assert_eq!(script.writes[1].socket(), Some("a.test/80"));
        assert_eq!(describe(&script.writes[1].content), [".env"]);
        assert_eq!(script.writes[2].socket(), None);
    }
}
