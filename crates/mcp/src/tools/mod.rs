//! Does what every tool needs: checks its arguments, loads its project, and masks its reply.

mod api_call;
mod files;
mod job;
mod run_with_env;

use std::num::NonZeroU64;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use hushgate_agents::MaskedValue;
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::managers::Session;
use hushgate_inventory::{Context, Injection, Inventory, rules};
use hushgate_platform::failure::{Failure, attempt};
use hushgate_platform::log::{Name, debug};
use hushgate_redact::{Builder, Masked, Masker};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::api_call::METHODS;
use self::job::Job;
use crate::project;

/// How long a command or a request may take, unless the call says otherwise.
pub const DEFAULT_TIMEOUT_MS: u64 = 30_000;

/// What the client gets for a call.
pub enum Reply {
    /// The tool's result, which may tell of a failure.
    Result(MaskedValue),
    /// The arguments do not fit the schema. It has the complaint, if that could be masked.
    Invalid(Option<Masked>),
}

/// The arguments of a call, with the tool's name added as `tool`.
#[derive(Deserialize)]
struct Call {
    /// It is here so that a call without it is invalid.
    #[serde(rename = "project_dir")]
    _project_dir: String,
    #[serde(flatten)]
    tool: Tool,
}

/// A tool, with its own arguments.
#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "snake_case")]
enum Tool {
    GetEnvKeys {},
    RunWithEnv(run_with_env::Arguments),
    ApiCall(api_call::Arguments),
    ReadMycnf { section: Option<String> },
    SyncEnvExample {},
}

/// Calls the tool `name`, and returns its masked reply.
pub fn call(
    mut context: Context,
    session: &Session,
    name: &str,
    arguments: Map<String, Value>,
    is_cancelled: &AtomicBool,
) -> Reply {
    let project_dir = arguments.get("project_dir").and_then(Value::as_str);
    let directory = project::directory(project_dir.unwrap_or_default());
    if let Ok(directory) = &directory {
        context.directory.clone_from(directory);
    }

    let tool = match Tool::parse(name, arguments) {
        Ok(tool) => tool,
        Err(error) => return Reply::Invalid(masked_complaint(&context, &error)),
    };

    let outcome = attempt(|| {
        directory?;
        let inventory = Inventory::load(context.clone(), tool.injection())?;
        rules::remember(&inventory);
        debug!("calling an MCP tool", tool = Name(name));
        Ok(tool.answer(Job::new(name, inventory, session, is_cancelled)))
    });
    match outcome {
        Ok(result) => Reply::Result(result),
        Err(failure) => {
            let masker = fallback_masker(&context).unwrap_or_else(|| Builder::default().build());
            debug!("an MCP tool failed before it had a result", cause = failure);
            Event::new(name, Outcome::Failed).record(&context, &masker);
            Reply::Result(MaskedValue::of_result(&masker, tool.failed(&failure)))
        }
    }
}

impl Tool {
    fn parse(name: &str, mut arguments: Map<String, Value>) -> serde_json::Result<Self> {
        arguments.insert("tool".to_owned(), name.into());

        // To JSON Schema, 1000.0 is an integer.
        if let Some(timeout) = arguments.get_mut("timeout_ms")
            && let Some(number) = timeout.as_f64()
            && number.fract() == 0.0
        {
            *timeout = (number as u64).into();
        }

        // A flattened field cannot take a number from a `Value` of arbitrary precision, but it can
        // from text.
        let call: Call = serde_json::from_str(&Value::Object(arguments).to_string())?;
        Ok(call.tool)
    }

    /// Returns which values the tool may give to a command or a request.
    fn injection(&self) -> Injection<'static> {
        match self {
            Self::RunWithEnv(_) | Self::ApiCall(_) => Injection::Confined,
            Self::GetEnvKeys {} | Self::ReadMycnf { .. } | Self::SyncEnvExample {} => {
                Injection::None
            }
        }
    }

    /// Does the tool's work, and returns its masked result, which may tell of a failure.
    fn answer(&self, mut job: Job) -> MaskedValue {
        let result = match self.run(&mut job) {
            Ok(result) => result,
            Err(failure) => {
                debug!("an MCP tool failed", cause = failure);
                job.set_outcome(Outcome::Failed);
                self.failed(&failure)
            }
        };
        job.finish(result)
    }

    fn run(&self, job: &mut Job) -> Result<Value, Failure> {
        match self {
            Self::GetEnvKeys {} => Ok(files::get_env_keys(job)),
            Self::RunWithEnv(arguments) => run_with_env::run(job, arguments),
            Self::ApiCall(arguments) => Ok(api_call::call(job, arguments)),
            Self::ReadMycnf { section } => files::read_mycnf(job, section.as_deref()),
            Self::SyncEnvExample {} => files::sync_env_example(job),
        }
    }

    /// Returns the result by which this tool tells of a `failure`.
    fn failed(&self, failure: &Failure) -> Value {
        match self {
            Self::ApiCall(_) => api_call::failed(format_args!("Error: {failure}")),
            _ => json!({"error": failure.to_string()}),
        }
    }
}

/// Makes a masker for a call that has no inventory of its own, if the sources can be read.
fn fallback_masker(context: &Context) -> Option<Masker> {
    attempt(|| Ok(Inventory::load(context.clone(), Injection::None)?.masker())).ok()
}

/// Masks the parser's complaint, which quotes the argument that it rejects.
fn masked_complaint(context: &Context, error: &serde_json::Error) -> Option<Masked> {
    let message = error.to_string();
    let without_position = message.split(" at line ").next().unwrap_or_default();
    let complaint = without_position.replace("unknown variant", "there is no");
    Some(fallback_masker(context)?.text(&complaint))
}

fn timeout(milliseconds: Option<NonZeroU64>) -> Duration {
    Duration::from_millis(milliseconds.map_or(DEFAULT_TIMEOUT_MS, NonZeroU64::get))
}
