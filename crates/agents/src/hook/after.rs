//! Masks what is on its way to the model.

use std::path::Path;
use std::sync::Arc;

use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::{Context, Inventory};
use hushgate_platform::failure::Failure;
use hushgate_redact::{Labels, Masker, marker};

use super::Output;
use crate::hook::notice;
use crate::hook::payload::{self, Json, MaskedJson, Type};
use crate::json::masking::Masks;
use crate::json::{self, Holder};
use crate::tool::{self, Kind};

pub struct Checked {
    /// `None` if it held no secret.
    pub output: Option<MaskedJson>,
    /// For the user.
    pub message: Option<String>,
}

/// Whether the client lets a hook replace a result.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Replacing {
    Possible,
    Impossible,
}

pub fn mask(context: Context, output: &Output, session: &str) -> Result<Checked, Failure> {
    check(context, output, session, Replacing::Possible)
}

/// For output that the client lets no hook replace: tells the user what a filter has masked in it.
pub fn report(context: Context, output: &Output, session: &str) -> Result<Checked, Failure> {
    check(context, output, session, Replacing::Impossible)
}

fn check(
    context: Context,
    output: &Output,
    session: &str,
    replacing: Replacing,
) -> Result<Checked, Failure> {
    let result = output.result.root();
    let mut inventory = tool::inventory(context, &output.input)?;
    tool::add_shown(&mut inventory, result.strings())?;
    let masker = Arc::new(inventory.masker());
    let mut labels = labels_from_filter(&masker, output);
    let masked = match replacing {
        Replacing::Possible => payload::mask(&masker, result, &mut labels),
        Replacing::Impossible => None,
    };
    notice::log_masking(&inventory, &masker, &output.tool, &labels);
    Ok(Checked {
        output: masked,
        message: notice::for_user(&inventory, &labels, session),
    })
}

/// Finds what a shell filter has masked already. It has no way to tell the user.
fn labels_from_filter(masker: &Masker, output: &Output) -> Labels {
    let mut labels = Labels::new();
    if matches!(output.kind, Kind::Shell { .. } | Kind::Mcp) {
        for (_, label) in marker::find(output.result.root().text().as_bytes()) {
            labels.extend(masker.is_label(label).then(|| label.to_owned()));
        }
        for (_, typed) in json::strings(&output.input)
            .into_iter()
            .flat_map(|text| marker::find(text.as_bytes()))
        {
            labels.remove(typed);
        }
    }
    labels
}

/// For text that can only be stopped: the names of the secrets in it, if any. `what` is for the log.
pub fn secrets_in(
    inventory: &Inventory,
    masker: &Arc<Masker>,
    what: &str,
    text: &str,
) -> Option<String> {
    let mut labels = Labels::new();
    Masks::changed(masker, text, &mut labels)?;
    let names = notice::list(&labels);
    Event::new(what, Outcome::Refused)
        .with_keys(labels)
        .record(inventory.context(), masker);
    Some(names)
}

/// Loads the project's secrets, and those of the files that `prompt` names.
fn inventory_for(context: Context, prompt: &str) -> Result<Inventory, Failure> {
    let mut inventory = tool::project_inventory(context)?;
    tool::add_named_in(&mut inventory, prompt)?;
    Ok(inventory)
}

/// `None` if it holds no secret.
pub fn mask_prompt(context: Context, prompt: &str) -> Result<Option<String>, Failure> {
    let mut inventory = inventory_for(context, prompt)?;
    if prompt.len() < tool::LONGEST_PATH {
        inventory.add_path(Path::new(prompt))?;
    }
    tool::add_shown(&mut inventory, [prompt])?;
    let masker = Arc::new(inventory.masker());
    let mut labels = Labels::new();
    let masked = Holder::named("").string(&masker, prompt, &mut labels);
    notice::log_masking(&inventory, &masker, "prompt", &labels);
    Ok(masked)
}

/// Why a prompt must not be sent, for a client that cannot rewrite one.
pub fn prompt_refusal(context: Context, prompt: &str) -> Result<Option<String>, Failure> {
    let inventory = inventory_for(context, prompt)?;
    Ok(
        secrets_in(&inventory, &Arc::new(inventory.masker()), "prompt", prompt)
            .map(|names| notice::stopped_prompt(&names)),
    )
}

/// For a client that can only replace a result with the reason for blocking it, and does not shorten that.
pub fn as_reason(masked: &MaskedJson) -> String {
    const LONGEST: usize = 100_000;
    let mut text = String::new();
    add_text(&mut text, masked.root());
    let masked = text;
    let lead =
        "hushgate masked secrets in this result. The call did run, and its result follows.\n";
    if masked.len() <= LONGEST {
        return format!("{lead}{masked}");
    }
    let edge = |from: usize| {
        (from..)
            .find(|&at| masked.is_char_boundary(at))
            .unwrap_or(from)
    };
    let (head, tail) = (edge(LONGEST / 4), edge(masked.len() - LONGEST / 4));
    format!(
        "{lead}{}\n[hushgate left out {} bytes here; ask for a part]\n{}",
        &masked[..head],
        tail - head,
        &masked[tail..]
    )
}

/// Appends the text in a result's parts, as MCP and Gemini arrange them.
fn add_text(text: &mut String, result: Json) {
    let has = |key: &str, wanted: Type| result.get(key).kind() == wanted;
    match result.kind() {
        Type::Null => {}
        Type::String => text.push_str(&result.as_str().unwrap_or_default()),
        Type::Array => add_lines(text, result.elements()),
        _ if has("text", Type::String) => add_text(text, result.get("text")),
        _ if has("content", Type::Array) => add_lines(
            text,
            [result.get("content"), result.get("structuredContent")],
        ),
        _ if has("inlineData", Type::Object)
            || (has("data", Type::String) && has("mimeType", Type::String)) =>
        {
            text.push_str("[an image or a sound was left out]");
        }
        _ => text.push_str(result.text()),
    }
}

fn add_lines<'p>(text: &mut String, parts: impl IntoIterator<Item = Json<'p>>) {
    let start = text.len();
    for part in parts {
        add_text(text, part);
        text.push('\n');
    }
    text.truncate(start + text[start..].trim_end().len());
}
