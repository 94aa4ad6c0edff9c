//! Masks the results and errors that an MCP server writes. Every other line passes byte for byte.
//!
//! Security property: a result that cannot be checked is withheld, unless `on_error` says otherwise.

use hushgate_core::OnError;
use hushgate_exec::failure::{Failure, attempt};
use hushgate_exec::{Filter, Output};
use hushgate_redact::Labels;
use hushgate_sources::{Context, Injection, Inventory, Watch, config};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::json;
use crate::payload::{self, Outline, Rejected};

pub struct McpFilter {
    context: Context,
    /// Loaded for the first reply, because most programs that come through here are not servers.
    watch: Option<Watch>,
    line: Line,
}

enum Line {
    Gathering(Vec<u8>),
    Oversized(Outline),
    Passing,
}

impl McpFilter {
    pub fn new(context: Context) -> Self {
        Self { context, watch: None, line: Line::Gathering(Vec::new()) }
    }

    fn extend_line(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        match &mut self.line {
            Line::Gathering(line) => {
                line.extend_from_slice(piece);
                if line.len() > payload::LARGEST && config::on_error(&self.context) == OnError::Pass {
                    out.append(line);
                    self.line = Line::Passing;
                } else if line.len() > payload::LARGEST {
                    self.line = Line::Oversized(Outline::of(line));
                }
            }
            Line::Oversized(outline) => outline.push(piece),
            Line::Passing => out.extend_from_slice(piece),
        }
    }

    fn end_line(&mut self, out: &mut Vec<u8>) {
        let replacement = match std::mem::replace(&mut self.line, Line::Gathering(Vec::new())) {
            Line::Passing => return,
            Line::Oversized(outline) => refusal(&Rejected::too_large(outline)),
            Line::Gathering(line) => match self.mask(&line) {
                Ok(Some(masked)) => Some(masked),
                Err(rejected) if config::on_error(&self.context) == OnError::Withhold => refusal(&rejected),
                _ => return out.extend(line),
            },
        };
        out.extend(replacement.map(|message| format!("{message}\n")).unwrap_or_default().bytes());
    }

    fn mask(&mut self, line: &[u8]) -> Result<Option<Value>, Rejected> {
        if !line.trim_ascii_start().starts_with(b"{") || memchr::memmem::find(line, b"\"jsonrpc\"").is_none() {
            return Ok(None);
        }
        let mut message = payload::parse(line)?;
        match attempt(|| self.mask_reply(&mut message)) {
            Ok(changed) => Ok(changed.then_some(message)),
            Err(failure) => {
                // The next reply must meet the same error, unless it is mended by then.
                self.watch = None;
                Err(Rejected { failure, outline: message })
            }
        }
    }

    fn mask_reply(&mut self, message: &mut Value) -> Result<bool, Failure> {
        let part = if message.get("error").is_some() { "error" } else { "result" };
        let is_reply = message.get("jsonrpc").is_some();
        let Some(Value::Object(fields)) = message.get_mut(part).filter(|_| is_reply) else { return Ok(false) };
        // Without these the client would drop the server, and the reason with it. They list what it offers.
        if fields.contains_key("protocolVersion") || fields.contains_key("tools") {
            return Ok(false);
        }
        let watch = match &mut self.watch {
            Some(watch) => watch,
            empty => empty.insert(Watch::new(Inventory::load(self.context.clone(), Injection::None)?)),
        };
        watch.update(&[])?;
        // The client hands a cursor back to the server, and never to the model.
        let shown = fields.iter_mut().filter(|(key, _)| !["nextCursor", "_meta"].contains(&key.as_str()));
        Ok(shown.fold(false, |changed, (_, value)| json::mask(watch.masker(), value, &mut Labels::new()) | changed))
    }
}

/// An error in place of a reply, so that the call does not hang.
fn refusal(Rejected { failure, outline }: &Rejected) -> Option<Value> {
    const INTERNAL_ERROR: i32 = -32603;
    let id = outline.get("id").filter(|_| outline.get("method").is_none())?;
    Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": INTERNAL_ERROR, "message": failure.notice()}}))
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
        let Line::Gathering(line) = &self.line else { return };
        let is_other = line.trim_ascii_start().first() != Some(&b'{');
        if is_other || (line.ends_with(b"}") && serde_json::from_slice::<IgnoredAny>(line).is_ok()) {
            self.finish(output, out);
        }
    }

    fn finish(&mut self, output: Output, out: &mut Vec<u8>) {
        if output == Output::Standard {
            self.end_line(out);
        }
    }
}
