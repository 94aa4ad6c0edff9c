//! The guard's answer to a call that it does not simply let pass.

use std::collections::BTreeSet;

use hushgate_inventory::Context;
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_platform::log::{Cause, Name, debug};
use hushgate_redact::{Builder, Masked, Masker};

use crate::tool;

/// A refusal of a tool call, or a question about it for a person.
///
/// Its reason may quote a host or a path that holds a value, so it leaves the guard only through
/// [`Self::record`], which masks it.
pub(crate) struct Objection {
    /// Whether a person may let the call through. Where the client cannot ask one, the call is
    /// refused all the same.
    pub is_question: bool,
    /// The explanation for the model, which it gets with a refusal.
    pub(super) reason: String,
    /// What a person is asked in its place.
    pub(super) for_person: Option<String>,
    /// The names of the keys that are at risk.
    pub(super) keys: BTreeSet<String>,
    /// The host that they would go to, if that is known.
    pub(super) host: Option<String>,
    /// The masker that the call was judged with, which knows the files that the command names.
    pub(super) masker: Option<Masker>,
}

impl Objection {
    /// Returns an objection that nobody can overrule.
    pub(super) fn refusal(reason: String) -> Self {
        Self {
            is_question: false,
            reason,
            for_person: None,
            keys: BTreeSet::new(),
            host: None,
            masker: None,
        }
    }

    /// Returns an objection that a person can overrule.
    pub(super) fn question(reason: String) -> Self {
        Self {
            is_question: true,
            ..Self::refusal(reason)
        }
    }

    /// Gives the words that a person gets, if one is asked.
    pub(super) fn asking(self, question: String) -> Self {
        Self {
            for_person: Some(question),
            ..self
        }
    }

    /// Names the `keys` that are at risk, for the audit log.
    pub(super) fn about(self, keys: BTreeSet<String>) -> Self {
        Self { keys, ..self }
    }

    /// Tells whether nobody can let the call through.
    pub(super) fn is_refusal(&self) -> bool {
        !self.is_question
    }

    /// Returns the first refusal among `objections`, or else the first question.
    ///
    /// Nothing after a refusal is looked at.
    pub(super) fn gravest(objections: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut question = None;
        for objection in objections {
            if objection.is_refusal() {
                return Some(objection);
            }
            question.get_or_insert(objection);
        }
        question
    }

    /// Adds this objection to a call of `tool` to the audit log, and returns its reason, masked.
    pub fn record(self, context: &Context, tool: &str) -> Masked {
        let masker = self.masker.unwrap_or_else(|| project_masker(context));
        debug!(
            "objected to a call",
            tool = Name(tool),
            answer = if self.is_question { "ask" } else { "refuse" },
            keys = self.keys.iter().map(|key| Name(key)).collect::<Vec<_>>(),
            host = self.host.as_deref().map(Name),
        );

        let outcome = if self.is_question {
            Outcome::Questioned
        } else {
            Outcome::Refused
        };
        let mut event = Event::new(tool, outcome);
        event.destination = self.host;
        event.with_keys(self.keys).record(context, &masker);

        let words = match self.for_person {
            Some(question) if self.is_question => question,
            _ => self.reason,
        };
        masker.text(&format!("hushgate: {words}"))
    }
}

/// Returns a masker for the project's secrets, or one that knows no value if they cannot be read.
fn project_masker(context: &Context) -> Masker {
    match tool::project_inventory(context.clone()) {
        Ok(inventory) => inventory.masker(),
        Err(error) => {
            debug!(
                "masks a reason without the project's values",
                cause = Cause(&error)
            );
            Builder::default().build()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guard::testing::{Project, made_up};

    fn gravest_reason(objections: Vec<Objection>) -> Option<String> {
        Objection::gravest(objections).map(|objection| objection.reason)
    }

    #[test]
    fn a_refusal_outranks_a_question_and_the_first_of_equals_wins() {
        let questions = vec![
            Objection::question("a".into()),
            Objection::question("b".into()),
        ];
        let mixed = vec![
            Objection::question("a".into()),
            Objection::refusal("b".into()),
            Objection::refusal("c".into()),
        ];

        assert_eq!(gravest_reason(Vec::new()), None);
        assert_eq!(gravest_reason(questions).unwrap(), "a");
        assert_eq!(gravest_reason(mixed).unwrap(), "b");
    }

    #[test]
    fn a_value_in_the_reason_is_masked() {
        let value = made_up("API_TOKEN");
        let project = Project::new().file(".env", &format!("API_TOKEN={value}\n"));

        let reason = Objection::refusal(format!("no {value}")).record(&project.context, "Bash");

        assert_eq!(reason.to_string(), "hushgate: no [REDACTED:API_TOKEN]");
    }
}
