//! What a hook tells the user and the model.

use hushgate_core::Notices;
use hushgate_inventory::{Context, Inventory, WarningKind, notices};
use hushgate_platform::failure::Failure;
use hushgate_redact::Labels;

use super::Text;

/// What a hook's own command line prints when the binary does not run.
pub const UNREACHABLE: &str =
    "[hushgate withheld this, because it could not be run. The user can run hushgate doctor.]";

/// The most secrets that a message names.
const MOST_NAMED: usize = 5;

/// Lists the first few of `labels`, and counts the rest.
pub fn list(labels: &Labels) -> String {
    let named: Vec<&str> = labels.iter().take(MOST_NAMED).map(String::as_str).collect();
    let named = named.join(", ");
    match labels.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Returns a line for the masked keys, and one for each warning, that are news in this session.
pub fn for_user(inventory: &Inventory, masked: &Labels, session: &str) -> Option<Text> {
    let mut lines = Vec::new();
    let masked = newly_masked(inventory, masked, session);
    if !masked.is_empty() {
        lines.push(Text::from("hushgate masked ").and(Text::names(&masked)));
    }

    let news = Text::warnings(inventory, |warning| {
        warning.kind != WarningKind::Reading
            && notices::is_news(inventory.context(), warning, session)
    });
    for warning in news {
        lines.push(Text::from("hushgate: ").and(warning));
    }
    Text::of_lines(lines)
}

/// Returns those of the `masked` keys that the user wants to hear of, and has not yet.
fn newly_masked(inventory: &Inventory, masked: &Labels, session: &str) -> Labels {
    if inventory.policy().notices() == Notices::Quiet {
        return Labels::new();
    }
    let mut news = masked.clone();
    news.retain(|label| notices::is_first_masking(inventory.context(), label, session));
    news
}

/// Returns what the model is told when a session starts.
///
/// It also forgets which warnings old sessions were given.
pub fn for_model(context: &Context) -> Text {
    notices::forget_old_sessions(context);

    let program = Text::own_program(context);
    Text::from(
        "hushgate hides secrets from you: [REDACTED:NAME] stands for a real value, which is \
         intact. Do not try to reveal one. Use it by name: `",
    )
    .and(program.clone())
    .and(" run -- sh -c 'some-command \"$NAME\"'` loads .env and the store, and `")
    .and(program)
    .and(
        " keys` shows which names are set. When you edit a file, leave lines with markers out of \
         the edit, or keep each marker under its own key. In a command or another file a marker \
         is only text.",
    )
}

/// Says why a prompt that holds the secrets called `names` was not sent.
pub fn stopped_prompt(names: Text) -> Text {
    Text::from("hushgate stopped this prompt, because it holds a secret (")
        .and(names)
        .and("). Put the value in .env and use its name.")
}

/// Says why a call that could not be checked does not run.
pub fn stopped_call(failure: &Failure) -> Text {
    Text::from("The call did not run. ").and(Text::failure_notice(failure))
}

/// Tells the user of a failure in an event that has nothing to withhold.
pub fn failed(failure: &Failure) -> Text {
    Text::from("hushgate: ").and(Text::failure(failure))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Project;
    use crate::tool::project_inventory;

    fn labels(names: &[&str]) -> Labels {
        names.iter().map(|&name| name.to_owned()).collect()
    }

    #[test]
    fn five_secrets_are_named_and_the_rest_counted() {
        let names = ["A", "B", "C", "D", "E", "F", "G"];

        assert_eq!(list(&labels(&names[..5])), "A, B, C, D, E");
        assert_eq!(list(&labels(&names)), "A, B, C, D, E and 2 more");
    }

    #[test]
    fn the_user_is_told_nothing_if_nothing_was_masked() {
        let project = Project::new();
        let inventory = project_inventory(project.context.clone()).unwrap();

        let masked = for_user(&inventory, &labels(&["A", "B"]), "session");

        assert_eq!(masked.unwrap().as_str(), "hushgate masked A, B");
        assert!(for_user(&inventory, &Labels::new(), "session").is_none());
    }

    #[test]
    fn a_warning_is_given_once() {
        let project = Project::new();
        project.write(".env", "DB_PASSWORD=postgres\n");
        let inventory = project_inventory(project.context.clone()).unwrap();

        let first = for_user(&inventory, &Labels::new(), "session").unwrap();

        assert!(first.as_str().starts_with("hushgate: "));
        assert!(first.as_str().contains("DB_PASSWORD"));
        assert!(for_user(&inventory, &Labels::new(), "session").is_none());
    }

    #[test]
    fn the_model_is_told_the_programs_path_unless_it_is_found_by_name() {
        let mut project = Project::new();
        let without_path = for_model(&project.context);
        let program = project.write("bin/hushgate", "");
        let folder = program.parent().unwrap();
        project
            .context
            .environment
            .insert("PATH".into(), folder.into());

        let with_path = for_model(&project.context);

        assert!(!without_path.as_str().contains("`hushgate keys`"));
        assert!(with_path.as_str().contains("`hushgate run -- sh -c "));
        assert!(with_path.as_str().contains("`hushgate keys`"));
    }
}
