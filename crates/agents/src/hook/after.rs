//! Masks what is on its way to the model.

use hushgate_exec::failure::Failure;
use hushgate_redact::{Labels, Masker, marker};
use hushgate_sources::audit::{Event, Outcome};
use hushgate_sources::{Context, Inventory};
use serde_json::{Value, json};

use crate::tool::{self, Call, Kind};
use crate::{json, notice};

pub struct Checked {
    /// `None` if it held no secret.
    pub output: Option<Value>,
    /// For the user.
    pub message: Option<String>,
}

pub fn mask(context: Context, call: Call, output: &Value, session: &str) -> Result<Checked, Failure> {
    check(context, call, output, session, true)
}

/// For output that the client lets no hook replace: tells the user what a filter has masked in it.
pub fn report(context: Context, call: Call, output: &Value, session: &str) -> Result<Checked, Failure> {
    check(context, call, output, session, false)
}

fn check(context: Context, call: Call, output: &Value, session: &str, replaces: bool) -> Result<Checked, Failure> {
    let inventory = tool::inventory(context, call.input, output)?;
    let (masker, mut labels, mut output) = (inventory.masker(), Labels::new(), output.clone());
    if matches!(call.kind, Kind::Shell { .. } | Kind::Mcp) {
        // A shell filter has no way to tell the user what it masked.
        let markers = |value| json::strings(value).into_iter().flat_map(|text| marker::find(text.as_bytes()));
        labels
            .extend(markers(&output).map(|(_, label)| label).filter(|label| masker.is_label(label)).map(str::to_owned));
        markers(call.input).for_each(|(_, typed)| _ = labels.remove(typed));
    }
    let changed = replaces && json::mask(&masker, &mut output, &mut labels);
    notice::log_masking(&inventory, &masker, call.name, &labels);
    Ok(Checked { output: changed.then_some(output), message: notice::for_user(&inventory, &labels, session) })
}

/// For text that can only be stopped: the names of the secrets in it, if any. `what` is for the log.
pub fn secrets_in(inventory: &Inventory, masker: &Masker, what: &str, text: &str) -> Option<String> {
    let labels: Labels = masker.find(text.as_bytes()).iter().map(|found| found.label.to_owned()).collect();
    let names = (!labels.is_empty()).then(|| notice::list(&labels))?;
    Event::new(what, Outcome::Refused).with_keys(labels).record(inventory.context(), masker);
    Some(names)
}

/// `None` if it holds no secret.
pub fn mask_prompt(context: Context, prompt: &str) -> Result<Option<String>, Failure> {
    let call = Call { name: "prompt", kind: Kind::Other, input: &json!({"command": prompt}) };
    Ok(mask(context, call, &prompt.into(), "")?.output.as_ref().map(as_text))
}

/// Why a prompt must not be sent, for a client that cannot rewrite one.
pub fn prompt_refusal(context: Context, prompt: &str) -> Result<Option<String>, Failure> {
    let mut inventory = tool::project_inventory(context)?;
    inventory.add_named_in_command(prompt)?;
    Ok(secrets_in(&inventory, &inventory.masker(), "prompt", prompt).map(|names| notice::stopped_prompt(&names)))
}

/// For a client that can only replace a result with the reason for blocking it, and does not shorten that.
pub fn as_reason(masked: &Value) -> String {
    const LONGEST: usize = 100_000;
    let masked = as_text(masked);
    let lead = "hushgate masked secrets in this result. The call did run, and its result follows.\n";
    if masked.len() <= LONGEST {
        return format!("{lead}{masked}");
    }
    let edge = |from: usize| (from..).find(|&at| masked.is_char_boundary(at)).unwrap_or(from);
    let (head, tail) = (edge(LONGEST / 4), edge(masked.len() - LONGEST / 4));
    format!(
        "{lead}{}\n[hushgate left out {} bytes here; ask for a part]\n{}",
        &masked[..head],
        tail - head,
        &masked[tail..]
    )
}

/// The text in a result's parts, as MCP and Gemini arrange them.
fn as_text(result: &Value) -> String {
    match result {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(as_text).collect::<Vec<_>>().join("\n").trim_end().to_owned(),
        _ if result["text"].is_string() => as_text(&result["text"]),
        _ if result["content"].is_array() => as_text(&json!([result["content"], result["structuredContent"]])),
        _ if result["inlineData"].is_object() || (result["data"].is_string() && result["mimeType"].is_string()) => {
            "[an image or a sound was left out]".to_owned()
        }
        _ => result.to_string(),
    }
}
