//! Masks the user's prompt, or stops it where the client lets no hook rewrite one.

use std::path::Path;

use hushgate_inventory::{Context, Inventory};
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use hushgate_redact::Labels;

use super::after::{self, Checker};
use super::{Text, notice};
use crate::tool::{self, LONGEST_PATH};

/// What the audit log calls a prompt, in place of a tool's name.
pub const PROMPT: &str = "prompt";

/// Masks `prompt`. Returns `None` if it holds no secret.
pub fn mask(context: Context, prompt: &str) -> Result<Option<Text>, Failure> {
    let mut inventory = inventory_for(context, prompt)?;
    if prompt.len() < LONGEST_PATH {
        inventory.add_path(Path::new(prompt))?;
    }
    tool::add_shown(&mut inventory, [prompt])?;
    let checker = Checker::new(inventory);

    let mut labels = Labels::new();
    let masked = Text::masked(&checker.masker, prompt, &mut labels);
    debug!("checked a prompt", masked = after::names(&labels));
    checker.record_masking(PROMPT, &labels);
    Ok(masked)
}

/// Says why `prompt` must not be sent, if it holds a secret.
pub fn refusal(context: Context, prompt: &str) -> Result<Option<Text>, Failure> {
    let checker = Checker::new(inventory_for(context, prompt)?);
    let Some(names) = checker.secrets_in(PROMPT, prompt) else {
        debug!("left a prompt unchanged");
        return Ok(None);
    };
    Ok(Some(notice::stopped_prompt(names)))
}

/// Loads the project's secrets, and those of the files that `prompt` names.
fn inventory_for(context: Context, prompt: &str) -> Result<Inventory, Failure> {
    let mut inventory = tool::project_inventory(context)?;
    tool::add_named_in(&mut inventory, prompt)?;
    Ok(inventory)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Project, VALUE};

    #[test]
    fn a_prompt_without_a_secret_is_neither_masked_nor_stopped() {
        let project = Project::new();

        assert!(
            mask(project.context.clone(), "use API_KEY")
                .unwrap()
                .is_none()
        );
        assert!(
            refusal(project.context.clone(), "use API_KEY")
                .unwrap()
                .is_none()
        );
    }

    #[test]
    fn a_refusal_names_the_key_and_not_its_value() {
        let project = Project::new();

        let reason = refusal(project.context.clone(), &format!("use {VALUE}")).unwrap();

        assert_eq!(
            reason.unwrap().as_str(),
            "hushgate stopped this prompt, because it holds a secret (API_KEY). Put the value in \
             .env and use its name."
        );
    }

    #[test]
    fn the_values_of_a_source_that_the_prompt_names_are_masked() {
        let project = Project::new();
        project.write("../other/.env", "OTHER=madeUpHq52Vn83Tc\n");

        let masked = mask(
            project.context.clone(),
            "../other/.env has madeUpHq52Vn83Tc",
        )
        .unwrap();

        assert_eq!(
            masked.unwrap().as_str(),
            "../other/.env has [REDACTED:OTHER]"
        );
    }
}
