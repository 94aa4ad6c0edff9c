//! Describes each tool to the model.

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Map, Value, json};

use crate::tools::{DEFAULT_TIMEOUT_MS, METHODS};

/// Lists the tools, with their descriptions and the schemas of their arguments.
pub fn tools() -> Vec<Tool> {
    vec![
        get_env_keys(),
        run_with_env(),
        api_call(),
        read_mycnf(),
        sync_env_example(),
    ]
}

fn get_env_keys() -> Tool {
    let description = "Lists the keys of the project's .env: for each its file, whether it is set, \
        and whether it is a secret. Never values.";
    tool("get_env_keys", description, json!({}), &[]).annotate(read_only())
}

fn run_with_env() -> Tool {
    let description = "Runs a shell command in the project with .env loaded. Refer to a value as \
        \"$KEY\". Secrets in the output come back as [REDACTED:KEY].";
    let properties = json!({
        "command": text("For /bin/sh. It gets no input"),
        "env_keys": {
            "type": "array",
            "items": {"type": "string"},
            "description": "Inject only these keys; by default all",
        },
        "timeout_ms": timeout(),
        "include_mycnf": {
            "type": "boolean",
            "default": false,
            "description": "Also mask the user and host of .my.cnf",
        },
    });
    tool("run_with_env", description, properties, &["command"])
}

fn api_call() -> Tool {
    let description = "Makes an HTTP request with secrets from .env, given by name. Prefer it to \
        curl. The response is masked.";
    let properties = json!({
        "url": text("http or https"),
        "method": {"type": "string", "enum": METHODS, "default": "GET"},
        "headers": {
            "type": "object",
            "additionalProperties": {"type": "string"},
            "description": "{{KEY}} in a value becomes that key's value",
        },
        "body": text("Sent as it is"),
        "auth_env_key": text("The key to send as a Bearer token"),
        "basic_auth": {
            "type": "object",
            "properties": {
                "username": text("May hold {{KEY}}"),
                "password_env_key": text("The key that holds the password"),
            },
            "required": ["username"],
        },
        "timeout_ms": timeout(),
    });
    tool("api_call", description, properties, &["url"])
}

fn read_mycnf() -> Tool {
    let description = "Shows MySQL's options from ~/.my.cnf and the project's .my.cnf, with \
        credentials masked.";
    let properties = json!({"section": text("Only this section")});
    tool("read_mycnf", description, properties, &[]).annotate(read_only())
}

fn sync_env_example() -> Tool {
    let description = "Creates or updates .env.example from .env, with its comments and without \
        its values.";
    let annotations = ToolAnnotations::new().idempotent(true).open_world(false);
    tool("sync_env_example", description, json!({}), &[]).annotate(annotations)
}

/// Describes a tool that takes `project_dir` and `properties`, of which some are `required`.
fn tool(
    name: &'static str,
    description: &'static str,
    mut properties: Value,
    required: &[&str],
) -> Tool {
    properties["project_dir"] = text("The project's absolute path");
    let required = [&["project_dir"], required].concat();

    let mut schema = Map::new();
    schema.insert("type".to_owned(), "object".into());
    schema.insert("properties".to_owned(), properties);
    schema.insert("required".to_owned(), required.into());
    Tool::new(name, description, schema)
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn timeout() -> Value {
    json!({"type": "integer", "minimum": 1, "default": DEFAULT_TIMEOUT_MS})
}

fn read_only() -> ToolAnnotations {
    ToolAnnotations::new().read_only(true).open_world(false)
}
