//! What every tool shares: its arguments are checked, its project is loaded, and its reply is masked.

mod api_call;
mod files;
mod run_with_env;

use std::num::NonZeroU64;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::{Context, Error, Injection, Inventory, WarningKind};
use hushgate_platform::failure::{Failure, attempt};
use hushgate_redact::{Builder, Labels, Masker};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::api_call::METHODS;
use crate::project;

pub const DEFAULT_TIMEOUT_MS: u64 = 30_000;

pub enum Reply {
    /// Also a tool's own failure.
    Result(Value),
    /// The arguments do not fit the schema.
    Invalid(String),
}

#[derive(Deserialize)]
struct Call {
    #[serde(rename = "project_dir")]
    _project_dir: String,
    #[serde(flatten)]
    tool: Tool,
}

#[derive(Deserialize)]
#[serde(tag = "tool", rename_all = "snake_case")]
enum Tool {
    GetEnvKeys {},
    RunWithEnv(run_with_env::Arguments),
    ApiCall(api_call::Arguments),
    ReadMycnf { section: Option<String> },
    SyncEnvExample {},
}

/// A tool's surroundings.
struct Job<'j> {
    inventory: Inventory,
    warnings: Vec<String>,
    is_cancelled: &'j AtomicBool,
    /// Logged when the tool is done, unless the tool takes it.
    event: Option<Event>,
}

pub fn call(
    mut context: Context,
    name: &str,
    mut arguments: Map<String, Value>,
    is_cancelled: &AtomicBool,
) -> Reply {
    let directory = project::directory(
        arguments
            .get("project_dir")
            .and_then(Value::as_str)
            .unwrap_or_default(),
    );
    context.directory = directory.clone().unwrap_or(context.directory);
    arguments.insert("tool".to_owned(), name.into());
    // To JSON Schema, 1000.0 is an integer.
    if let Some(whole) = arguments
        .get("timeout_ms")
        .and_then(Value::as_f64)
        .filter(|number| number.fract() == 0.0)
    {
        arguments["timeout_ms"] = (whole as u64).into();
    }
    // Through text, because a flattened field cannot take a number from a `Value` of arbitrary precision.
    let tool = match serde_json::from_str(&Value::Object(arguments).to_string()) {
        Ok(Call { tool, .. }) => tool,
        Err(error) => return Reply::Invalid(masked_complaint(&context, &error.to_string())),
    };
    let injects = matches!(tool, Tool::RunWithEnv(_) | Tool::ApiCall(_));
    let failed = |failure: Failure| match tool {
        Tool::ApiCall(_) => api_call::failed(format_args!("Error: {failure}")),
        _ => json!({"error": failure.to_string()}),
    };
    let work = || {
        directory?;
        let inventory = Inventory::load(
            context.clone(),
            if injects {
                Injection::Confined
            } else {
                Injection::None
            },
        )?;
        hushgate_inventory::rules::remember(&inventory);
        let mut job = Job {
            inventory,
            warnings: Vec::new(),
            is_cancelled,
            event: Some(Event::new(name, Outcome::Done)),
        };
        let result = job.run(&tool).unwrap_or_else(|failure| {
            job.set_outcome(Outcome::Failed);
            failed(failure)
        });
        Ok(job.finish(result))
    };
    Reply::Result(attempt(work).unwrap_or_else(|failure| {
        let masker = fallback_masker(&context).unwrap_or_else(|| Builder::default().build());
        Event::new(name, Outcome::Failed).record(&context, &masker);
        masked(&masker, failed(failure))
    }))
}

impl Job<'_> {
    fn run(&mut self, tool: &Tool) -> Result<Value, Failure> {
        match tool {
            Tool::GetEnvKeys {} => Ok(files::get_env_keys(self)),
            Tool::RunWithEnv(arguments) => run_with_env::run(self, arguments),
            Tool::ApiCall(arguments) => Ok(api_call::call(self, arguments)),
            Tool::ReadMycnf { section } => files::read_mycnf(self, section.as_deref()),
            Tool::SyncEnvExample {} => files::sync_env_example(self),
        }
    }

    fn finish(self, mut result: Value) -> Value {
        if !self.warnings.is_empty() {
            result["warnings"] = self.warnings.into();
        }
        let masker = self.inventory.masker();
        self.event
            .iter()
            .for_each(|event| event.record(self.inventory.context(), &masker));
        masked(&masker, result)
    }

    fn set_outcome(&mut self, outcome: Outcome) {
        self.event
            .iter_mut()
            .for_each(|event| event.outcome = outcome);
    }

    fn warn_of_sources(&mut self, kinds: &[WarningKind]) {
        self.warnings.extend(
            self.inventory
                .warning_lines(|warning| kinds.contains(&warning.kind)),
        );
        self.warnings.extend(
            self.inventory
                .escaping_links()
                .into_iter()
                .map(|link| Error::Escapes(link).to_string()),
        );
    }
}

/// A reply's own field names are left alone: they are the contract, and a short secret could be part of one.
fn masked(masker: &Masker, mut result: Value) -> Value {
    for value in result.as_object_mut().into_iter().flat_map(Map::values_mut) {
        hushgate_agents::mask_json(masker, value, &mut Labels::new());
    }
    result
}

fn fallback_masker(context: &Context) -> Option<Masker> {
    attempt(|| Ok(Inventory::load(context.clone(), Injection::None)?.masker())).ok()
}

/// The parser's message quotes the argument that it rejects.
fn masked_complaint(context: &Context, complaint: &str) -> String {
    let complaint = complaint
        .split(" at line ")
        .next()
        .unwrap_or_default()
        .replace("unknown variant", "there is no");
    let masked = fallback_masker(context).map(|masker| masker.text(&complaint).to_string());
    format!(
        "Invalid arguments: {}",
        masked.as_deref().unwrap_or("see the tool's schema")
    )
}

fn timeout(milliseconds: Option<NonZeroU64>) -> Duration {
    Duration::from_millis(milliseconds.map_or(DEFAULT_TIMEOUT_MS, NonZeroU64::get))
}
