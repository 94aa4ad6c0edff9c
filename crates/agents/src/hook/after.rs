//! Masks a tool's result on its way to the model, or finds the secrets in text that can only be
//! stopped.

use std::sync::Arc;

use hushgate_inventory::audit::{self, Outcome};
use hushgate_inventory::{Context, Inventory};
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use hushgate_platform::log::Name;
use hushgate_redact::{Labels, Masker, marker};

use super::payload::{self, MaskedJson};
use super::{Text, ToolResult, notice};
use crate::fetch;
use crate::json::{self, MaskText};
use crate::tool::{self, ToolKind};

/// A result that has been checked.
pub struct Checked {
    /// The result to send in its place, or `None` if it holds no secret.
    pub masked: Option<MaskedJson>,
    /// What the user is told.
    pub message: Option<Text>,
}

/// The secrets that one text is checked against.
pub struct Checker {
    pub inventory: Inventory,
    pub masker: Arc<Masker>,
}

/// Masks `result`.
pub fn mask(context: Context, result: &ToolResult, session: &str) -> Result<Checked, Failure> {
    let fetch = fetch::of_result(&context, result, session);
    let checker = Checker::for_result(context, result)?;
    let mut labels = masked_by_filter(&checker.masker, result);
    let root = result.content.root();
    let masked = match &fetch {
        Some(fetch) => {
            let typed = json::strings(&result.input);
            payload::mask_fetched(&checker.masker, fetch, &typed, root, &mut labels)
        }
        None => payload::mask(&checker.masker, root, &mut labels),
    };

    let tool = Name(&result.tool);
    if masked.is_some() {
        debug!("masked a result", tool = tool, keys = names(&labels));
    } else {
        debug!(
            "left a result unchanged",
            tool = tool,
            masked_by_filter = names(&labels)
        );
    }
    checker.record_masking(&result.tool, &labels);
    Ok(Checked {
        masked,
        message: notice::for_user(&checker.inventory, &labels, session),
    })
}

/// Returns the message for the user on a `result` that the client lets no hook replace.
///
/// It names what a filter has masked in it.
pub fn report(
    context: Context,
    result: &ToolResult,
    session: &str,
) -> Result<Option<Text>, Failure> {
    let checker = Checker::for_result(context, result)?;
    let labels = masked_by_filter(&checker.masker, result);

    debug!(
        "cannot replace the result of this event",
        tool = Name(&result.tool),
        masked_by_filter = names(&labels),
    );
    checker.record_masking(&result.tool, &labels);
    Ok(notice::for_user(&checker.inventory, &labels, session))
}

impl Checker {
    /// Builds the masker of `inventory`, which must have all the sources that matter by then.
    pub fn new(inventory: Inventory) -> Self {
        let masker = Arc::new(inventory.masker());
        Self { inventory, masker }
    }

    /// Loads the project's secrets, and those of the files that `result` or its input names.
    fn for_result(context: Context, result: &ToolResult) -> Result<Self, Failure> {
        let mut inventory = tool::inventory(context, &result.input)?;
        tool::add_shown(&mut inventory, result.content.root().strings())?;
        Ok(Self::new(inventory))
    }

    /// Returns the names of the secrets in a `text` that can only be stopped, if it has any.
    ///
    /// The caller must then stop it, for the audit log says that `what` was refused.
    pub fn secrets_in(&self, what: &'static str, text: &str) -> Option<Text> {
        let mut labels = Labels::new();
        MaskText::changed(&self.masker, text, &mut labels)?;

        debug!(
            "stopped text that cannot be masked",
            what = what,
            keys = names(&labels)
        );
        let listed = Text::names(&labels);
        audit::Event::new(what, Outcome::Refused)
            .with_keys(labels)
            .record(self.inventory.context(), &self.masker);
        Some(listed)
    }

    /// Records in the audit log that `labels` were masked in `what`, if there are any.
    pub fn record_masking(&self, what: &str, labels: &Labels) {
        if !labels.is_empty() {
            audit::Event::new(what, Outcome::Masked)
                .with_keys(labels.clone())
                .record(self.inventory.context(), &self.masker);
        }
    }
}

/// Finds what a filter has masked in `result` already. A filter has no way to tell the user.
fn masked_by_filter(masker: &Masker, result: &ToolResult) -> Labels {
    let mut labels = Labels::new();
    if !matches!(result.kind, ToolKind::Shell { .. } | ToolKind::Mcp) {
        return labels;
    }

    for (_, label) in marker::find(result.content.root().text().as_bytes()) {
        if masker.is_label(label) {
            labels.insert(label.to_owned());
        }
    }
    // A marker that the model typed may only have been echoed.
    for text in json::strings(&result.input) {
        for (_, typed) in marker::find(text.as_bytes()) {
            labels.remove(typed);
        }
    }
    labels
}

/// Returns `labels` as details for the diagnostic log.
pub(super) fn names(labels: &Labels) -> Vec<Name<'_>> {
    labels.iter().map(|label| Name(label)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{MARKER, Project, VALUE, document};

    fn checked(project: &Project, kind: ToolKind, input: Value, content: &str) -> Checked {
        let input = document(input);
        let result = ToolResult::new("tool", kind, input.root(), document(json!(content)));
        mask(project.context.clone(), &result, "session").unwrap()
    }

    #[test]
    fn a_value_is_masked_and_the_user_is_told() {
        let checked = checked(&Project::new(), ToolKind::Other, json!({}), VALUE);

        assert!(checked.masked.unwrap().root().is(MARKER));
        assert_eq!(checked.message.unwrap().as_str(), "hushgate masked API_KEY");
    }

    #[test]
    fn a_source_that_only_the_result_names_is_masked_too() {
        let project = Project::new();
        project.write("../other/.env", "OTHER=madeUpHq52Vn83Tc\n");
        let found = "../other/.env:OTHER=madeUpHq52Vn83Tc";

        let checked = checked(
            &project,
            ToolKind::BASH,
            json!({"command": "./find"}),
            found,
        );

        assert!(
            checked
                .masked
                .unwrap()
                .root()
                .is("../other/.env:OTHER=[REDACTED:OTHER]")
        );
    }

    #[test]
    fn a_marker_counts_as_masked_only_where_a_filter_may_have_written_it() {
        let project = Project::new();
        let echo = format!("echo {MARKER}");

        for (kind, command, content, expected) in [
            (ToolKind::BASH, "env", MARKER, true),
            (ToolKind::BASH, &echo, MARKER, false),
            (ToolKind::BASH, "env", "[REDACTED:NO_SUCH_KEY]", false),
            (ToolKind::Other, "env", MARKER, false),
        ] {
            let checked = checked(&project, kind, json!({"command": command}), content);

            assert!(checked.masked.is_none());
            assert_eq!(checked.message.is_some(), expected, "{command} {content}");
        }
    }
}
