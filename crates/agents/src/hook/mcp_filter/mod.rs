//! Masks the results and errors that an MCP server writes. Every other line passes byte for byte.
//!
//! Security property: a result that cannot be checked is withheld, unless `on_error` says
//! otherwise.

use std::borrow::Cow;

use hushgate_exec::{Filter, Output};
use hushgate_inventory::{Context, Injection, Inventory, Watch, config};
use hushgate_platform::debug;
use hushgate_platform::failure::{Failure, attempt};
use hushgate_redact::Labels;

use super::payload::{self, Json, JsonDocument, Outline, Oversize, Rejected, Type};
use super::reply::{Part, Unchecked};
use super::{Reply, Text, after};

/// The JSON-RPC code of the error that is sent in place of a withheld result.
const INTERNAL_ERROR: i32 = -32603;

/// The fields of a JSON-RPC reply that the model may get.
const SHOWN_FIELDS: &[&str] = &["result", "error"];

/// The fields that tell a result in which a server lists what it offers.
const LISTING_FIELDS: &[&str] = &["protocolVersion", "tools"];

/// The fields of a result that the client hands back to the server, and never to the model.
const PRIVATE_FIELDS: &[&str] = &["nextCursor", "_meta"];

/// A filter for a program that may be an MCP server on its standard streams.
pub struct McpFilter {
    context: Context,
    /// The secrets. They are loaded for the first reply, because most programs that come through
    /// here are not servers.
    watch: Option<Watch>,
    line: Line,
}

/// The line that the program is writing.
enum Line {
    /// It is kept until it ends.
    Gathering(Vec<u8>),
    /// It is too large to keep, and will be withheld.
    Oversized(Oversize, Outline),
    /// It is too large to keep, and the config lets it through.
    Passing(Unchecked),
}

impl McpFilter {
    /// Makes a filter that masks the secrets of `context`.
    pub fn new(context: Context) -> Self {
        Self {
            context,
            watch: None,
            line: Line::Gathering(Vec::new()),
        }
    }

    /// Takes in the next `piece` of the current line.
    fn extend_line(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        match &mut self.line {
            Line::Gathering(line) => {
                let Err(oversize) = try_append(line, piece) else {
                    return;
                };
                self.line = match Unchecked::allowed_by(config::on_error(&self.context)) {
                    Some(unchecked) => {
                        debug!("let an oversized line pass unchecked");
                        unchecked.pass(Cow::Owned(std::mem::take(line)), out);
                        Line::Passing(unchecked)
                    }
                    None => Line::Oversized(oversize, Outline::of(line)),
                };
                self.extend_line(piece, out);
            }
            Line::Oversized(_, outline) => outline.push(piece),
            Line::Passing(unchecked) => unchecked.pass(Cow::Borrowed(piece), out),
        }
    }

    /// Sends on the current line, or what takes its place.
    fn end_line(&mut self, out: &mut Vec<u8>) {
        match std::mem::replace(&mut self.line, Line::Gathering(Vec::new())) {
            Line::Gathering(line) => self.send_checked(line, out),
            Line::Oversized(oversize, outline) => {
                withhold(&Rejected::oversized(oversize, outline), out);
            }
            Line::Passing(_) => {}
        }
    }

    fn send_checked(&mut self, line: Vec<u8>, out: &mut Vec<u8>) {
        match self.mask_line(&line) {
            Ok(None) if out.is_empty() => *out = line,
            Ok(None) => out.extend(line),
            Ok(Some(masked)) => {
                drop(line);
                let text = masked.root().text();
                out.reserve(text.len() + 1);
                out.extend_from_slice(text.as_bytes());
                out.push(b'\n');
            }
            Err(rejected) => match Unchecked::allowed_by(config::on_error(&self.context)) {
                Some(unchecked) => {
                    let failure = &rejected.failure;
                    debug!("let a line pass unchecked", cause = failure);
                    unchecked.pass(Cow::Owned(line), out);
                }
                None => withhold(&rejected, out),
            },
        }
    }

    /// Masks `line`. Returns `None` if it is no reply, or holds no secret.
    fn mask_line(&mut self, line: &[u8]) -> Result<Option<JsonDocument<'static>>, Rejected> {
        if !may_be_object(line) || memchr::memmem::find(line, b"\"jsonrpc\"").is_none() {
            return Ok(None);
        }

        // Parsing may mend the text, and a line without a secret must pass as it was.
        let mut copy = Vec::new();
        if copy.try_reserve_exact(line.len()).is_err() {
            return Err(Rejected::oversized(
                Oversize::OutOfMemory,
                Outline::of(line),
            ));
        }
        copy.extend_from_slice(line);
        let message = payload::parse(copy)?;

        attempt(|| self.mask_message(message.root())).map_err(|failure| {
            // The next reply must meet the same error, unless it is mended by then.
            self.watch = None;
            Rejected {
                failure,
                outline: message.root().outline(),
            }
        })
    }

    fn mask_message(&mut self, message: Json) -> Result<Option<JsonDocument<'static>>, Failure> {
        let mut shown = values_named(message, SHOWN_FIELDS).peekable();
        let Some(&first) = shown.peek() else {
            return Ok(None);
        };
        if message.get("jsonrpc").is_null() {
            return Ok(None);
        }
        // Were a listing withheld, the client would drop the server, and the reason with it.
        if values_named(first, LISTING_FIELDS).next().is_some() {
            debug!("passed a server's list of what it offers");
            return Ok(None);
        }

        let watch = self.current_secrets()?;
        let mut labels = Labels::new();
        let parts = shown.flat_map(for_the_model);
        let masked = payload::mask_parts(watch.masker(), message, parts, &mut labels);
        debug!("checked a server's reply", masked = after::names(&labels));
        Ok(masked)
    }

    /// Loads the secrets, or takes in the sources that have changed since.
    fn current_secrets(&mut self) -> Result<&Watch, Failure> {
        let watch = match &mut self.watch {
            Some(watch) => watch,
            empty => {
                let inventory = Inventory::load(self.context.clone(), Injection::None)?;
                empty.insert(Watch::new(inventory))
            }
        };
        watch.update(&[])?;
        Ok(watch)
    }
}

impl Filter for McpFilter {
    fn push(&mut self, output: Output, input: &[u8], out: &mut Vec<u8>) {
        if output == Output::Error {
            return out.extend_from_slice(input);
        }

        for piece in input.split_inclusive(|&byte| byte == b'\n') {
            self.extend_line(piece, out);
            if piece.ends_with(b"\n") {
                self.end_line(out);
            }
        }
    }

    /// Sends on a line that has no end, unless it is the start of an object.
    ///
    /// Other programs' hooks come through here too, and their answer need not end its line.
    fn pause(&mut self, output: Output, out: &mut Vec<u8>) {
        let Line::Gathering(line) = &self.line else {
            return;
        };
        if !may_be_object(line) || (line.ends_with(b"}") && payload::is_json(line)) {
            self.finish(output, out);
        }
    }

    fn finish(&mut self, output: Output, out: &mut Vec<u8>) {
        if output == Output::Standard {
            self.end_line(out);
        }
    }
}

/// Appends `piece` to `line`, unless there is no room for it.
fn try_append(line: &mut Vec<u8>, piece: &[u8]) -> Result<(), Oversize> {
    if line.len() + piece.len() > payload::LARGEST {
        return Err(Oversize::OverLimit);
    }
    if line.try_reserve(piece.len()).is_err() {
        return Err(Oversize::OutOfMemory);
    }
    line.extend_from_slice(piece);
    Ok(())
}

fn may_be_object(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"{")
}

/// Iterates over the values of those fields of `object` that have one of `names`.
fn values_named<'t>(
    object: Json<'t>,
    names: &'static [&'static str],
) -> impl Iterator<Item = Json<'t>> {
    let named = object.fields().filter(|(key, _)| is_one_of(*key, names));
    named.map(|(_, value)| value)
}

/// Iterates over the parts of a result or an error that the model may get.
fn for_the_model(result: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let whole = match result.kind() {
        Type::Object => None,
        _ => Some(result),
    };
    let shown = result
        .fields()
        .filter(|(key, _)| !is_one_of(*key, PRIVATE_FIELDS));
    shown.map(|(_, value)| value).chain(whole)
}

fn is_one_of(key: Json, names: &[&str]) -> bool {
    key.as_str().is_some_and(|key| names.contains(&&*key))
}

/// Sends an error in place of a reply, so that the call does not hang. Any other line is dropped.
fn withhold(rejected: &Rejected, out: &mut Vec<u8>) {
    let Rejected { failure, outline } = rejected;
    debug!("withheld a line", cause = failure);

    let Some(id) = outline.get("id") else {
        return;
    };
    // This is the server's own request, whose id means nothing among the client's.
    if outline.get("method").is_some() {
        return;
    }

    let error = Reply::new()
        .with("code", INTERNAL_ERROR)
        .with("message", Text::failure_notice(failure));
    let reply = Reply::new()
        .with("jsonrpc", "2.0")
        .with("id", Part::request_id(id))
        .with("error", error);
    out.extend(reply.to_json().bytes());
    out.push(b'\n');
}

#[cfg(test)]
mod tests;
