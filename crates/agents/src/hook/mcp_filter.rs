//! Masks the results and errors that an MCP server writes. Every other line passes byte for byte.
//!
//! Security property: a result that cannot be checked is withheld, unless `on_error` says otherwise.

use hushgate_core::OnError;
use hushgate_exec::{Filter, Output};
use hushgate_inventory::{Context, Injection, Inventory, Watch, config};
use hushgate_platform::failure::{Failure, attempt};
use hushgate_redact::Labels;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::hook::payload::{self, Json, MaskedJson, Outline, Rejected, Type};

pub struct McpFilter {
    context: Context,
    /// Loaded for the first reply, because most programs that come through here are not servers.
    watch: Option<Watch>,
    line: Line,
}

enum Line {
    Gathering(Vec<u8>),
    /// With the way to say why it is not gathered.
    Oversized(Outline, fn(Outline) -> Rejected),
    Passing,
}

impl McpFilter {
    pub fn new(context: Context) -> Self {
        Self {
            context,
            watch: None,
            line: Line::Gathering(Vec::new()),
        }
    }

    fn extend_line(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        match &mut self.line {
            Line::Gathering(line) => {
                let is_too_large = line.len() + piece.len() > payload::LARGEST;
                if !is_too_large && line.try_reserve(piece.len()).is_ok() {
                    return line.extend_from_slice(piece);
                }
                if config::on_error(&self.context) == OnError::Pass {
                    hand_over(std::mem::take(line), out);
                    self.line = Line::Passing;
                } else {
                    let rejection = if is_too_large {
                        Rejected::too_large
                    } else {
                        Rejected::out_of_memory
                    };
                    self.line = Line::Oversized(Outline::of(line), rejection);
                }
                self.extend_line(piece, out);
            }
            Line::Oversized(outline, _) => outline.push(piece),
            Line::Passing => out.extend_from_slice(piece),
        }
    }

    fn end_line(&mut self, out: &mut Vec<u8>) {
        let rejected = match std::mem::replace(&mut self.line, Line::Gathering(Vec::new())) {
            Line::Passing => return,
            Line::Oversized(outline, rejection) => rejection(outline),
            Line::Gathering(line) => match self.mask(&line) {
                Ok(Some(masked)) => {
                    drop(line);
                    let text = masked.root().text();
                    out.reserve(text.len() + 1);
                    out.extend_from_slice(text.as_bytes());
                    return out.push(b'\n');
                }
                Err(rejected) if config::on_error(&self.context) == OnError::Withhold => rejected,
                _ => return hand_over(line, out),
            },
        };
        if let Some(refusal) = refusal(&rejected) {
            out.extend(format!("{refusal}\n").bytes());
        }
    }

    fn mask(&mut self, line: &[u8]) -> Result<Option<MaskedJson>, Rejected> {
        if !line.trim_ascii_start().starts_with(b"{")
            || memchr::memmem::find(line, b"\"jsonrpc\"").is_none()
        {
            return Ok(None);
        }
        let mut copy = Vec::new();
        if copy.try_reserve_exact(line.len()).is_err() {
            return Err(Rejected::out_of_memory(Outline::of(line)));
        }
        copy.extend_from_slice(line);
        let message = payload::parse(copy)?;
        attempt(|| self.mask_reply(message.root())).map_err(|failure| {
            // The next reply must meet the same error, unless it is mended by then.
            self.watch = None;
            Rejected {
                failure,
                outline: message.root().outline(),
            }
        })
    }

    fn mask_reply(&mut self, message: Json) -> Result<Option<MaskedJson>, Failure> {
        let mut shown = message
            .fields()
            .filter(|(key, _)| is_one_of(*key, &["result", "error"]))
            .map(|(_, part)| part);
        let Some(first) = shown
            .next()
            .filter(|_| message.get("jsonrpc").kind() != Type::Null)
        else {
            return Ok(None);
        };
        // Without these the client would drop the server, and the reason with it. They list what it offers.
        if first
            .fields()
            .any(|(key, _)| is_one_of(key, &["protocolVersion", "tools"]))
        {
            return Ok(None);
        }
        let watch = match &mut self.watch {
            Some(watch) => watch,
            empty => empty.insert(Watch::new(Inventory::load(
                self.context.clone(),
                Injection::None,
            )?)),
        };
        watch.update(&[])?;
        let parts = [first].into_iter().chain(shown).flat_map(for_the_model);
        Ok(payload::mask_parts(
            watch.masker(),
            message,
            parts,
            &mut Labels::new(),
        ))
    }
}

/// Lists the parts of a result or an error. The client hands a cursor back to the server, and never to the model.
fn for_the_model(result: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let fields = result
        .fields()
        .filter(|(key, _)| !is_one_of(*key, &["nextCursor", "_meta"]));
    fields
        .map(|(_, value)| value)
        .chain((result.kind() != Type::Object).then_some(result))
}

fn is_one_of(key: Json, names: &[&str]) -> bool {
    key.as_str().is_some_and(|key| names.contains(&&*key))
}

/// Appends `line` to `out`, without a copy where that is possible.
fn hand_over(line: Vec<u8>, out: &mut Vec<u8>) {
    if out.is_empty() {
        *out = line;
    } else {
        out.extend(line);
    }
}

/// An error in place of a reply, so that the call does not hang.
fn refusal(Rejected { failure, outline }: &Rejected) -> Option<Value> {
    const INTERNAL_ERROR: i32 = -32603;
    let id = outline
        .get("id")
        .filter(|_| outline.get("method").is_none())?;
    Some(
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": INTERNAL_ERROR, "message": failure.notice()}}),
    )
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

    /// A hook's answer need not end its line.
    fn pause(&mut self, output: Output, out: &mut Vec<u8>) {
        let Line::Gathering(line) = &self.line else {
            return;
        };
        let is_other = line.trim_ascii_start().first() != Some(&b'{');
        if is_other || (line.ends_with(b"}") && serde_json::from_slice::<IgnoredAny>(line).is_ok())
        {
            self.finish(output, out);
        }
    }

    fn finish(&mut self, output: Output, out: &mut Vec<u8>) {
        if output == Output::Standard {
            self.end_line(out);
        }
    }
}
