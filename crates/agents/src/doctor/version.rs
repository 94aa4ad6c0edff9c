//! Asks a client for its version, and tells whether that is new enough for a layer.

use hushgate_platform::log::debug;

use super::checkup::Depth;
use super::{Checkup, Layers};
use crate::install::on_path;

/// How many numbers a word must start with to be taken for a version.
const VERSION_PARTS: usize = 3;

impl Checkup {
    /// Records a fault of `layers` if the client on `PATH` is older than `oldest`.
    pub(crate) fn needs_version(&mut self, oldest: &str, layers: Layers) {
        if self.findings.settings.is_none() || self.depth == Depth::SettingsOnly {
            return;
        }
        let name = self.agent.name();
        let Some(client) = on_path(self.context(), name) else {
            debug!("cannot ask a client that is not on PATH", agent = name);
            return;
        };

        // The trial logs why a program could not be run.
        let command = [client.display().to_string(), "--version".to_owned()];
        let printed = self.trial.run(&command, "").unwrap_or_default();

        match version_in(&printed) {
            Some(version) if numbers(version) < numbers(oldest) => {
                let reason = format!("version {version} is too old; upgrade to {oldest} or later");
                self.fault(layers, reason);
            }
            Some(_) => debug!("a client is new enough", path = client),
            None => {
                self.note(&format!(
                    "the client did not tell its version, which must be {oldest} or later"
                ));
                self.findings.in_doubt.push(layers);
            }
        }
    }
}

/// Returns the first word of `printed` that is a version, without a full stop after it.
fn version_in(printed: &str) -> Option<&str> {
    let mut words = printed.split_whitespace();
    let version = words.find(|word| numbers(word).len() >= VERSION_PARTS)?;
    Some(version.trim_end_matches('.'))
}

/// Returns the numbers between the dots of `version`, up to the first part that is none.
///
/// What follows a hyphen in a part, as in `0-beta`, is left out.
fn numbers(version: &str) -> Vec<u32> {
    version
        .split('.')
        .map_while(|part| part.split('-').next()?.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_found_among_other_words() {
        assert_eq!(version_in("2.1.287 (Robot)\n"), Some("2.1.287"));
        assert_eq!(version_in("Robot 2.0 CLI 1.0.57.\nRun"), Some("1.0.57"));
        assert_eq!(version_in("robot 0.9.0-beta.2"), Some("0.9.0-beta.2"));
        assert_eq!(version_in("robot 1.2 a.b.c"), None);
    }

    #[test]
    fn versions_are_compared_by_their_numbers() {
        assert!(numbers("0.99.0") < numbers("0.143.0"));
        assert_eq!(numbers("1.2.3-beta"), numbers("1.2.3"));
    }
}
