//! Reads the files in which values have names: JSON, YAML, TOML, INI, properties, HCL, XML, and
//! settings in PHP and Python.
//!
//! 1. `parsers` turns the text into a `tree`. If it cannot, `loose` reads it line by line.
//! 2. `kinds` marks what a known kind of document says of its values.
//! 3. `pairs` names the values of lists such as `- KEY=value`.
//! 4. `fields` makes a field of each string, with its `names`, `keys` and `hosts`.
//! 5. `comments` adds the old values.

mod comments;
mod fields;
mod hosts;
mod keys;
mod kinds;
mod loose;
mod names;
mod nested;
mod pairs;
mod parsers;
mod references;
mod terraform;
#[cfg(test)]
mod tests;
mod tree;

use std::path::Path;

use hushgate_core::text;
use memchr::memmem;
use zeroize::Zeroizing;

use self::fields::Collector;
use self::hosts::Tool;
pub(crate) use self::hosts::{HUGGING_FACE, KAGGLE};
pub(crate) use self::keys::is_generated;
use self::tree::{Body, Broken, Kind, Node, Stance};
use super::config::program_name;
use super::{HostsFrom, Syntax};
use crate::{Field, Language, Parsed};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// The reader of one language.
pub struct Document {
    pub language: Language,
    pub purpose: Purpose,
}

/// What a file is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It has a program's settings.
    Settings,
    /// It is there for secrets.
    Secrets,
    /// The config lists it. Each field is named `file.field`, however deep it is.
    Listed,
}

impl Syntax for Document {
    fn fields(&self, path: &Path, text: &[u8]) -> Vec<Field> {
        self.parse(path, text).fields
    }

    fn parse(&self, path: &Path, text: &[u8]) -> Parsed {
        let file = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
        let mut parsed = match with_line_feeds(file) {
            Some(file) => self.read(path, &file),
            None => self.read(path, file),
        };
        let shift = text.len() - file.len();
        for field in &mut parsed.fields {
            field.span = field.span.start + shift..field.span.end + shift;
            field.extent = field.span.clone();
        }
        parsed
    }

    fn hosts_from(&self, _path: &Path, _text: &[u8]) -> HostsFrom {
        HostsFrom::FieldOrUrl
    }
}

impl Document {
    fn read(&self, path: &Path, file: &[u8]) -> Parsed {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        if file_name == ".claude.json" && !has_mcp_servers(file) {
            return Parsed::default();
        }
        let mut documents = match parsers::parse(self.language, file) {
            Ok(documents) => documents,
            Err(broken) => return self.read_lines(path, file, broken),
        };
        let comments = comments::find(self.language, file, &documents);

        let tool = Tool::of(path);
        let mut collector = Collector::new(file, Some(tool));
        for document in &mut documents {
            kinds::mark(&file_name, document);
            pairs::name_all(file, document);
            if tool == Tool::RubyGems {
                document.stance = Some(Stance::Credential);
            }
            let object = document
                .get("metadata")
                .filter(|_| document.get("kind").is_some());
            let object_name = object.and_then(|metadata| metadata.certain_of("name"));
            document.name = object_name.unwrap_or_default().to_owned();
            collector.add_document(document, self.stance());
        }
        let mut fields = collector.finish();
        self.finish_names(path, &mut fields);

        let mut old = Vec::new();
        for comment in comments {
            old.extend(comments::values(file, comment, &fields));
        }
        let mut old = guessed_fields(file, old, Stance::Setting);
        old.retain(|field| keys::is_more_than_prose(field.value.expose()));
        old.retain(nested::has_secret);
        comments::name_after(&mut old, &fields);
        for mut field in old {
            field.is_commented_out = true;
            fields.push(field);
        }
        fields::put_in_order(&mut fields);
        Parsed {
            fields,
            broken_line: None,
        }
    }

    /// Reads a `file` that is `broken`. No value in it names a host.
    fn read_lines(&self, path: &Path, file: &[u8], broken: Broken) -> Parsed {
        let mut pairs = loose::pairs(file, 0..file.len());
        // In code, a value may be an expression. Elsewhere it is what it seems.
        if !matches!(
            self.language,
            Language::Php | Language::Python | Language::Hcl
        ) {
            for pair in &mut pairs {
                if let Body::Text(text) = &mut pair.body {
                    text.kind = Kind::Fallback;
                }
            }
        }
        kinds::mark_loose(&mut pairs);
        let mut fields = guessed_fields(file, pairs, self.stance());
        self.finish_names(path, &mut fields);

        let before = &file[..broken.0.min(file.trim_ascii_end().len())];
        Parsed {
            fields,
            broken_line: Some(memchr::memchr_iter(b'\n', before).count() + 1),
        }
    }

    fn stance(&self) -> Stance {
        match self.purpose {
            Purpose::Settings => Stance::Setting,
            Purpose::Secrets | Purpose::Listed => Stance::Secret,
        }
    }

    /// Puts the file's name before the names that need it, and makes all of them distinct.
    fn finish_names(&self, path: &Path, fields: &mut [Field]) {
        let file_name = program_name(path);
        let program = file_name.split('.').next().unwrap_or_default();
        for field in fields.iter_mut() {
            let is_one_word = text::words(field.name.as_bytes()).count() <= 1;
            if self.purpose == Purpose::Listed {
                let own = field
                    .name
                    .rsplit('.')
                    .find(|part| part.parse::<usize>().is_err());
                field.name = format!("{file_name}.{}", own.unwrap_or_default());
            } else if field.name.is_empty() || (self.purpose == Purpose::Settings && is_one_word) {
                field.name = names::joined(&names::joined("", program), &field.name);
            }
        }
        names::make_distinct(fields);
    }
}

/// Returns `file` with line feeds, if carriage returns alone end its lines.
fn with_line_feeds(file: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
    if file.contains(&b'\n') || !file.contains(&b'\r') {
        return None;
    }
    let as_feed = |&byte: &u8| if byte == b'\r' { b'\n' } else { byte };
    Some(Zeroizing::new(file.iter().map(as_feed).collect()))
}

/// Makes fields of `pairs` that no parser has read.
fn guessed_fields(file: &[u8], pairs: Vec<Node>, stance: Stance) -> Vec<Field> {
    let mut collector = Collector::new(file, None);
    collector.add_document(&Node::unnamed(Body::Map(pairs)), stance);
    collector.finish()
}

/// Returns whether Claude Code's state lists any MCP server. It can be megabytes long, and most
/// often has only an empty list for each project.
fn has_mcp_servers(file: &[u8]) -> bool {
    const NAME: &str = "\"mcpServers\"";

    memmem::find_iter(file, NAME).any(|start| {
        let mut rest = file[start + NAME.len()..].iter();
        rest.find(|byte| !byte.is_ascii_whitespace() && !b":{".contains(byte)) != Some(&b'}')
    })
}
