//! Tries the routes that a checkup has found, and tells what covers each channel.

use std::path::PathBuf;

use hushgate_platform::log::debug;

use super::trial::Trial;
use super::{Channel, Route};

/// Why a channel is not called covered, though its layer works when it is tried alone.
const UNKNOWN_VERSION: &str = "the client's version is unknown";

/// What `doctor` has found out about one agent.
pub struct Report {
    /// The file that wires hushgate in, if any does.
    pub settings: Option<PathBuf>,
    /// The verdict on each channel, in the order of [`Channel::ALL`].
    pub channels: Vec<Coverage>,
    /// What breaks the protection.
    pub problems: Vec<String>,
    /// What the user should know, though it breaks nothing.
    pub notes: Vec<String>,
}

/// The verdict on one channel.
pub struct Coverage {
    /// The channel that it is about.
    pub channel: Channel,
    /// Whether a layer stopped the made-up secret on it.
    pub is_covered: bool,
    /// The layer that covers it, or the reason that none does.
    pub why: String,
}

impl Coverage {
    /// Tells whether the channel may be covered after all, if the client is new enough.
    #[doc(hidden)]
    pub fn is_in_doubt(&self) -> bool {
        self.why == UNKNOWN_VERSION
    }
}

/// The layers that a fault keeps from working.
#[derive(Clone, Copy)]
pub(crate) enum Layers {
    /// All of the client's layers.
    Every,
    /// The layers with these names, of which there may be none.
    Only(&'static [&'static str]),
}

/// A problem that shows without trying a route.
pub(super) struct Fault {
    pub layers: Layers,
    pub reason: String,
}

/// A channel that no layer of the client can cover.
pub(super) struct Gap {
    pub channel: Channel,
    pub reason: &'static str,
}

/// All that a client's module has found in its settings.
#[derive(Default)]
pub(super) struct Findings {
    /// The file that wires hushgate in, if any does.
    pub settings: Option<PathBuf>,
    pub routes: Vec<Route>,
    pub faults: Vec<Fault>,
    /// The layers that need a version which the client may not have.
    pub in_doubt: Vec<Layers>,
    pub gaps: Vec<Gap>,
    pub notes: Vec<String>,
}

/// A route, and what came of it.
struct Attempt<'r> {
    route: &'r Route,
    /// Why it does not work, if it does not.
    failure: Option<String>,
}

impl Findings {
    /// Lists the reason of each fault.
    pub fn reasons_of_faults(&self) -> Vec<String> {
        let faults = self.faults.iter();
        faults.map(|fault| fault.reason.clone()).collect()
    }

    /// Tries in `trial` each route whose layer no fault switches off, and makes the report.
    pub fn into_report(self, trial: &Trial) -> Report {
        let mut problems = self.reasons_of_faults();
        let mut attempts = Vec::new();
        for route in &self.routes {
            let failure = self.failure_of(route, trial);
            if let Some(reason) = &failure
                && !problems.contains(reason)
            {
                problems.push(reason.clone());
            }
            let is_in_doubt = self.in_doubt.iter().any(|layers| layers.has(route.layer));
            let failure = failure.or_else(|| is_in_doubt.then(|| UNKNOWN_VERSION.to_owned()));
            attempts.push(Attempt { route, failure });
        }

        let channels = Channel::ALL.map(|channel| self.coverage(channel, &attempts));
        Report {
            settings: self.settings,
            channels: channels.into(),
            problems,
            notes: self.notes,
        }
    }

    /// Returns why `route` does not work, if it does not.
    fn failure_of(&self, route: &Route, trial: &Trial) -> Option<String> {
        let layer = route.layer;
        if let Some(fault) = self.faults.iter().find(|fault| fault.layers.has(layer)) {
            debug!("skipped a layer that is switched off", layer = layer);
            return Some(fault.reason.clone());
        }

        let outcome = route.follow(trial);
        debug!("tried a layer", layer = layer, works = outcome.is_ok());
        match outcome {
            Ok(()) => None,
            Err(reason) => Some(format!("{layer}: {reason}")),
        }
    }

    /// Judges `channel` by the first of its routes that works, or else by the first that failed.
    fn coverage(&self, channel: Channel, attempts: &[Attempt]) -> Coverage {
        let mut first_failure = None;
        for Attempt { route, failure } in attempts {
            if !route.channels.contains(&channel) {
                continue;
            }
            let Some(reason) = failure else {
                return Coverage {
                    channel,
                    is_covered: true,
                    why: route.layer.to_owned(),
                };
            };
            first_failure.get_or_insert(reason.as_str());
        }

        let why = first_failure.unwrap_or_else(|| self.why_no_route(channel));
        Coverage {
            channel,
            is_covered: false,
            why: why.to_owned(),
        }
    }

    /// Returns why `channel` has no route: it is a gap, or a fault switches everything off.
    fn why_no_route(&self, channel: Channel) -> &str {
        if let Some(gap) = self.gaps.iter().find(|gap| gap.channel == channel) {
            return gap.reason;
        }

        let mut faults = self.faults.iter();
        match faults.find(|fault| matches!(fault.layers, Layers::Every)) {
            Some(fault) => &fault.reason,
            None => "",
        }
    }
}

impl Layers {
    fn has(self, layer: &str) -> bool {
        match self {
            Self::Every => true,
            Self::Only(names) => names.contains(&layer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::trial::{KEY, in_shell};
    use crate::testing::Project;

    const PROMPT: &[Channel] = &[Channel::Prompt];

    fn working(layer: &'static str) -> Route {
        Route::filter(layer, PROMPT, Ok(in_shell(&format!("echo {KEY}"))))
    }

    fn broken(layer: &'static str) -> Route {
        Route::filter(layer, PROMPT, Err("broken".to_owned()))
    }

    fn fault(layers: Layers) -> Fault {
        Fault {
            layers,
            reason: "off".to_owned(),
        }
    }

    fn report(routes: Vec<Route>, faults: Vec<Fault>) -> Report {
        let project = Project::new();
        let findings = Findings {
            routes,
            faults,
            gaps: vec![Gap {
                channel: Channel::McpError,
                reason: "gap",
            }],
            ..Findings::default()
        };
        findings.into_report(&Trial::new(&project.context).unwrap())
    }

    fn verdict(report: &Report, channel: Channel) -> (bool, &str) {
        let mut channels = report.channels.iter();
        let coverage = channels.find(|found| found.channel == channel).unwrap();
        (coverage.is_covered, &coverage.why)
    }

    #[test]
    fn one_layer_that_works_covers_a_channel_and_the_others_are_problems() {
        let routes = vec![broken("a"), broken("a"), working("b"), working("c")];

        let report = report(routes, Vec::new());

        assert_eq!(verdict(&report, Channel::Prompt), (true, "b"));
        assert_eq!(verdict(&report, Channel::Guard), (false, ""));
        assert_eq!(report.problems, ["a: broken"]);
    }

    #[test]
    fn a_layer_that_is_switched_off_covers_nothing() {
        let faults = vec![fault(Layers::Only(&["a"]))];

        let report = report(vec![working("a"), broken("b")], faults);

        assert_eq!(verdict(&report, Channel::Prompt), (false, "off"));
        assert_eq!(verdict(&report, Channel::Guard), (false, ""));
        assert_eq!(report.problems, ["off", "b: broken"]);
    }

    #[test]
    fn a_fault_of_every_layer_explains_each_channel_but_a_gap() {
        let report = report(vec![working("a")], vec![fault(Layers::Every)]);

        assert_eq!(verdict(&report, Channel::Prompt), (false, "off"));
        assert_eq!(verdict(&report, Channel::Guard), (false, "off"));
        assert_eq!(verdict(&report, Channel::McpError), (false, "gap"));
    }
}
