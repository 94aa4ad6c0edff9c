//! Takes one payload from its arrival to its reply, for any client.
//!
//! Security property: whatever goes wrong, there is a reply in a shape that the client accepts.
//! After a crash, a time-out or a reply of another shape, most clients would send the original.

use std::ffi::OsString;
use std::io::{self, BufWriter, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hushgate_core::OnError;
use hushgate_inventory::audit::{self, Outcome};
use hushgate_inventory::{Context, config};
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use hushgate_redact::Builder;
use serde_json::Value;

use super::deadline::{self, PATIENCE};
use super::payload::{self, Json, JsonDocument, PatientInput, Rejected, Type, field};
use super::reply::{Unchecked, shapes};
use super::{Event, Reply};

/// The field in which most clients name the event.
const EVENT_FIELD: &str = "hook_event_name";

/// What stands for the name of an event that a protocol does not list.
const UNKNOWN_EVENT: &str = "unknown";

/// How long the config may take to say what is done after a failure.
const TIME_TO_DECIDE: Duration = Duration::from_secs(2);

/// A reply, or `None` if the event needs none.
pub type Answer = Result<Option<Reply>, Failure>;

/// One client's payloads and replies.
pub struct HookProtocol {
    /// The client's name in the diagnostic log.
    pub client: &'static str,
    /// The names of the events that `parse` knows.
    pub events: &'static [&'static str],
    /// Guesses the event from a payload's outline, if neither it nor the command line names one.
    pub usual_event: fn(&Value) -> &'static str,
    /// Returns whether a payload comes from another client, which has loaded this one's hooks.
    pub is_foreign: fn(Json) -> bool,
    /// Reads the payload of the event with the given name.
    pub parse: for<'p> fn(&str, Json<'p>) -> Result<Event<'p>, Failure>,
    /// Checks an event, and makes its reply.
    pub respond: fn(Context, Request) -> Answer,
    /// Makes the reply that keeps back what could not be checked, from the event's name and the
    /// payload's outline.
    pub withhold: fn(&str, &Value, &Failure) -> Reply,
    /// How long the hook works before it gives up.
    pub deadline: Duration,
}

/// A payload that has all that its event needs.
pub struct Request<'p> {
    /// The client's name for the event, as [`HookProtocol::events`] has it.
    pub name: &'static str,
    pub event: Event<'p>,
    /// The whole payload, for the fields that protection does not depend on.
    pub payload: Json<'p>,
}

impl Request<'_> {
    /// Returns the id of the session from the field `name`, or an empty one.
    pub fn session(&self, name: &str) -> String {
        let id = self.payload.get(name).as_str();
        id.unwrap_or_default().into_owned()
    }
}

impl HookProtocol {
    /// Answers the payload on standard input. The first of `arguments` names the event.
    pub fn serve(&'static self, context: Context, arguments: &[OsString]) -> ExitCode {
        let argument = arguments.first().and_then(|event| event.to_str());
        let input = PatientInput::waiting_at_most(PATIENCE.min(self.deadline));

        if let Some(reply) = self.answer(context, argument, input)
            && let Err(error) = print(&reply)
        {
            debug!("could not send the reply", cause = &error);
            return ExitCode::FAILURE;
        }
        ExitCode::SUCCESS
    }

    /// Returns the reply to one payload, if it needs one.
    ///
    /// `argument` is the event that the command line names.
    pub fn answer(
        &'static self,
        context: Context,
        argument: Option<&str>,
        input: impl Read,
    ) -> Option<Reply> {
        match self.check_in_time(&context, argument, input) {
            Ok(reply) => reply,
            Err(rejected) => Some(self.answer_failure(context, argument, &rejected)),
        }
    }

    /// Reads the payload and checks it, all before the deadline.
    fn check_in_time(
        &'static self,
        context: &Context,
        argument: Option<&str>,
        input: impl Read,
    ) -> Result<Option<Reply>, Rejected> {
        let started = Instant::now();
        let document = Arc::new(payload::read(input)?);
        let time_left = self.deadline.saturating_sub(started.elapsed());

        let context = context.clone();
        let argument = argument.map(str::to_owned);
        let shared = Arc::clone(&document);
        deadline::within(time_left, move || {
            self.check(context, argument.as_deref(), &shared)
        })
        .map_err(|failure| Rejected {
            failure,
            outline: document.root().outline(),
        })
    }

    fn check(&self, context: Context, argument: Option<&str>, document: &JsonDocument) -> Answer {
        let payload = document.root();
        if payload.kind() != Type::Object {
            return Err(Failure::new(
                "the client sent JSON that is not an object; upgrade the client and hushgate",
            ));
        }

        let name = self.event_name(argument, payload)?;
        debug!("received an event", client = self.client, event = name);

        let first_root = payload.get("workspace_roots").elements().next();
        let root = first_root.and_then(Json::as_str).unwrap_or_default();
        let directory = field::optional_string(payload, "cwd")?;
        let context = located(context, &root, &directory);

        let event = (self.parse)(name, payload)?;
        if matches!(event, Event::Start) {
            // Later hooks only check what this search has found.
            hushgate_inventory::finding::search_afresh(&context);
        }
        if matches!(event, Event::Ignored) {
            debug!("has no part in the event");
        }
        let request = Request {
            name,
            event,
            payload,
        };
        (self.respond)(context, request)
    }

    /// Decides which event `payload` is for. Its own word counts before the command line's.
    fn event_name(&self, argument: Option<&str>, payload: Json) -> Result<&'static str, Failure> {
        let named = field::optional_string(payload, EVENT_FIELD)?;
        if named.is_empty() {
            let name = argument.unwrap_or_else(|| (self.usual_event)(&payload.outline()));
            return Ok(self.listed(name).unwrap_or(UNKNOWN_EVENT));
        }
        if let Some(name) = self.listed(&named) {
            return Ok(name);
        }

        // The client may have renamed the event that this hook is for, which must not pass.
        if argument.is_some_and(|argument| argument != named) && !(self.is_foreign)(payload) {
            return Err(Failure::new(
                "the client's payload names an unknown event, and not the one that this hook is \
                 for; upgrade the client and hushgate",
            ));
        }
        Ok(UNKNOWN_EVENT)
    }

    /// Returns the entry of [`Self::events`] that equals `name`.
    fn listed(&self, name: &str) -> Option<&'static str> {
        self.events.iter().copied().find(|event| *event == name)
    }

    /// Makes the reply to a payload that could not be checked, as the config says.
    fn answer_failure(
        &self,
        context: Context,
        argument: Option<&str>,
        rejected: &Rejected,
    ) -> Reply {
        let Rejected { failure, outline } = rejected;
        let named = outline[EVENT_FIELD].as_str();
        let name = named
            .and_then(|name| self.listed(name))
            .or(argument)
            .unwrap_or_else(|| (self.usual_event)(outline));
        let event = self.listed(name).unwrap_or(UNKNOWN_EVENT);

        let root = outline["workspace_roots"][0].as_str().unwrap_or_default();
        let directory = outline["cwd"].as_str().unwrap_or_default();
        let on_error = record_failure(located(context, root, directory), name);

        let unchecked = Unchecked::allowed_by(on_error);
        debug!(
            "could not check an event",
            client = self.client,
            event = event,
            withheld = unchecked.is_none(),
            cause = failure,
        );
        match unchecked {
            Some(unchecked) => shapes::message(unchecked.notice(failure)),
            None => (self.withhold)(event, outline, failure),
        }
    }
}

/// Records in the audit log that `event` failed, and returns what the config says to do.
///
/// Whatever stalled the check may stall this too, and then the text is withheld.
fn record_failure(context: Context, event: &str) -> OnError {
    let mut entry = audit::Event::new(event, Outcome::Withheld);
    let decided = deadline::within(TIME_TO_DECIDE, move || {
        let on_error = config::on_error(&context);
        if on_error == OnError::Pass {
            entry.outcome = Outcome::Failed;
        }
        entry.record(&context, &Builder::default().build());
        Ok(on_error)
    });

    decided.unwrap_or_else(|failure| {
        debug!("could not read on_error", cause = failure);
        OnError::Withhold
    })
}

/// Moves `context` to where the session is: `directory`, from the workspace's `root`.
///
/// Either may be empty.
fn located(mut context: Context, root: &str, directory: &str) -> Context {
    let path = context.directory.join(root).join(directory);
    context.directory = path.components().collect();
    context
}

fn print(reply: &Reply) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    reply.write(&mut out)?;
    out.write_all(b"\n")?;
    out.flush()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use super::*;
    use crate::hook::deadline::DEADLINE;
    use crate::testing::{Project, VALUE};

    /// A protocol whose replies only name the event. Its event `crash` panics.
    const ECHO: HookProtocol = HookProtocol {
        client: "test",
        events: &["first", "second", "crash"],
        usual_event: |_| "second",
        is_foreign: |payload| payload.get("foreign").is_true(),
        parse: |_, _| Ok(Event::Ignored),
        respond: |_, request| {
            assert_ne!(request.name, "crash");
            Ok(Some(Reply::new().with("checked", request.name)))
        },
        withhold: |event, _, _| Reply::new().with("withheld", ECHO.listed(event).unwrap_or("?")),
        deadline: DEADLINE,
    };

    fn answer(project: &Project, argument: Option<&str>, payload: impl ToString) -> Value {
        let payload = payload.to_string();
        let reply = ECHO.answer(project.context.clone(), argument, payload.as_bytes());
        reply.unwrap().into_value()
    }

    #[test]
    fn the_event_is_the_payloads_or_else_the_arguments_or_else_the_usual_one() {
        let project = Project::new();

        for (argument, payload, expected) in [
            (Some("second"), json!({EVENT_FIELD: "first"}), "first"),
            (Some("first"), json!({}), "first"),
            (None, json!({}), "second"),
            (None, json!({EVENT_FIELD: "new"}), "unknown"),
            (Some("new"), json!({EVENT_FIELD: "new"}), "unknown"),
        ] {
            assert_eq!(
                answer(&project, argument, payload),
                json!({"checked": expected})
            );
        }
    }

    #[test]
    fn a_renamed_event_is_withheld_unless_another_client_sent_it() {
        let project = Project::new();

        let renamed = answer(&project, Some("first"), json!({EVENT_FIELD: "new"}));
        let foreign = answer(
            &project,
            Some("first"),
            json!({EVENT_FIELD: "new", "foreign": true}),
        );

        assert_eq!(renamed, json!({"withheld": "first"}));
        assert_eq!(foreign, json!({"checked": "unknown"}));
    }

    #[test]
    fn whatever_goes_wrong_is_withheld_in_the_shape_of_its_event() {
        let project = Project::new();

        for (payload, expected) in [
            ("", "second"),
            ("[]", "second"),
            (r#"{"cwd": 1}"#, "second"),
            (r#"{"hook_event_name": 1}"#, "second"),
            (r#"{"hook_event_name": "first", "cut": "#, "first"),
            (r#"{"hook_event_name": "crash"}"#, "crash"),
        ] {
            assert_eq!(
                answer(&project, None, payload),
                json!({"withheld": expected})
            );
        }
    }

    #[test]
    fn a_failure_passes_with_a_message_if_the_config_says_so() {
        let project = Project::new();
        project.pass_on_error();

        let reply = answer(&project, Some("first"), json!([VALUE]));

        let message = "hushgate let this pass unchecked: the client sent JSON that is not an \
                       object; upgrade the client and hushgate";
        assert_eq!(reply, json!({"systemMessage": message}));
    }

    #[test]
    fn the_directory_is_taken_from_the_workspaces_root() {
        let context = Project::new().context;

        let relative = located(context.clone(), "/workspace", "./app");
        let absolute = located(context.clone(), "/workspace", "/elsewhere");
        let unchanged = located(context.clone(), "", "");

        assert_eq!(relative.directory, Path::new("/workspace/app"));
        assert_eq!(absolute.directory, Path::new("/elsewhere"));
        assert_eq!(unchanged.directory, context.directory);
    }
}
