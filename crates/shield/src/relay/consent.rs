//! Decides whether the agent may push and sign, and asks the person once for each project.
//!
//! Security property: an answer comes only from the person, before the sandbox exists, and is kept
//! where no sandbox can write.

use std::path::Path;

use hushgate_core::quote::printable;
use hushgate_core::{Leave, Policy};
use hushgate_inventory::{Error, files};
use serde::{Deserialize, Serialize};

use super::pins::Pins;
use crate::launch::Notice;

/// The file with the answers, in the project's own folder.
const FILE: &str = "consent.json";

const VERSION: u32 = 1;

const PRIVATE: u32 = 0o600;

/// How many remotes the question names.
const MOST_NAMED: usize = 3;

const SIGN_QUESTION: &str = "May agents in this project sign commits and tags with your key?";

/// The stored format of the person's answers.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
struct Answers {
    push: Option<bool>,
    sign: Option<bool>,
}

/// Whether each is allowed, or else the reason and the remedy.
pub struct Consents {
    pub push: Result<(), String>,
    pub sign: Result<(), String>,
}

impl Consents {
    /// Goes by the config, then by the answers in `folder`, and asks about what is still open.
    pub fn settle(
        policy: &Policy,
        folder: &Path,
        pins: &Pins,
        notify: &mut dyn FnMut(Notice),
    ) -> Result<Self, Error> {
        let path = folder.join(FILE);
        let before: Answers = files::read_record(&path, VERSION)?.unwrap_or_default();
        let push = policy.leave_to_push();
        let sign = policy.leave_to_sign();

        let mut answers = before;
        if push == Leave::Unsaid && answers.push.is_none() && !pins.push.is_empty() {
            notify(Notice::Question(&push_question(pins), &mut answers.push));
        }
        let can_sign = pins.signer.is_configured && pins.signer.role.is_some();
        if sign == Leave::Unsaid && answers.sign.is_none() && can_sign {
            notify(Notice::Question(SIGN_QUESTION, &mut answers.sign));
        }
        if answers != before {
            let _lock = files::lock_folder_of(&path)?;
            let bytes = files::record_bytes(&path, VERSION, &answers)?;
            files::replace(&path, &bytes, PRIVATE)?;
        }

        Ok(Self {
            push: verdict("push", push, answers.push),
            sign: verdict("sign", sign, answers.sign),
        })
    }
}

fn push_question(pins: &Pins) -> String {
    let named = pins.push.iter().take(MOST_NAMED);
    let mut list = Vec::from_iter(named.map(ToString::to_string)).join(", ");
    if pins.push.len() > MOST_NAMED {
        list += &format!(" and {} more", pins.push.len() - MOST_NAMED);
    }
    let list = printable(&list);
    format!("May agents in this project push with your ssh keys, to {list}?")
}

/// Decides on the `deed`, which is also the name of its setting.
fn verdict(deed: &str, leave: Leave, answer: Option<bool>) -> Result<(), String> {
    let remedy = format!(
        "set `{deed} = true` under [shield] in ~/.config/hushgate/config.toml or in a trusted \
         hushgate.toml"
    );
    let reason = match (leave, answer) {
        (Leave::Given, _) | (Leave::Unsaid, Some(true)) => return Ok(()),
        (Leave::Forbidden, _) => format!(
            "the organisation's policy does not let an agent {deed}. The user can {deed} outside \
             the shield"
        ),
        (Leave::Denied, _) => format!(
            "a config has `{deed} = false` under [shield]. The user can {deed} outside the \
             shield, or change that setting and start the shield again"
        ),
        (Leave::Unsaid, Some(false)) => format!(
            "the user has said that agents may not {deed} in this project. They can {deed} \
             outside the shield, or {remedy} and start the shield again"
        ),
        (Leave::Unsaid, None) => format!(
            "the user has not agreed that agents may {deed} in this project. They can start the \
             shield on a terminal and answer its question, or {remedy} and start it again"
        ),
    };
    Err(reason)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn the_config_beats_an_answer() {
        assert!(verdict("push", Leave::Given, Some(false)).is_ok());
        assert!(verdict("push", Leave::Unsaid, Some(true)).is_ok());
        for leave in [Leave::Denied, Leave::Forbidden] {
            assert!(verdict("push", leave, Some(true)).is_err());
        }
        let reason = verdict("sign", Leave::Unsaid, None).unwrap_err();
        assert!(reason.contains("`sign = true`"), "{reason}");
    }

    #[test]
    fn version_1_is_read_and_a_later_one_is_an_error() {
        let scratch = Scratch::new();
        let first = scratch.write("a", r#"{"version": 1, "push": true, "sign": null}"#);
        let later = scratch.write("b", r#"{"version": 2, "push": true}"#);

        let answers: Answers = files::read_record(&first, VERSION).unwrap().unwrap();

        assert_eq!((answers.push, answers.sign), (Some(true), None));
        assert!(files::read_record::<Answers>(&later, VERSION).is_err());
    }
}
