//! What the model is told about each tool.

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::tools::{DEFAULT_TIMEOUT_MS, METHODS};

pub fn tools() -> Vec<Tool> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let timeout = json!({"type": "integer", "minimum": 1, "default": DEFAULT_TIMEOUT_MS});
    let read_only = || ToolAnnotations::new().read_only(true).open_world(false);
    vec![
        tool("get_env_keys", "Lists the keys of the project's .env: for each its file, whether it is set, and whether it is a secret. Never values.", json!({}), None).annotate(read_only()),
        tool(
            "run_with_env",
            "Runs a shell command in the project with .env loaded. Refer to a value as \"$KEY\". Secrets in the output come back as [REDACTED:KEY].",
            json!({
                "command": text("For /bin/sh. It gets no input"),
                "env_keys": {"type": "array", "items": {"type": "string"}, "description": "Inject only these keys; by default all"},
                "timeout_ms": timeout,
                "include_mycnf": {"type": "boolean", "default": false, "description": "Also mask the user and host of .my.cnf"},
            }),
            Some("command"),
        ),
        tool(
            "api_call",
            "Makes an HTTP request with secrets from .env, given by name. Prefer it to curl. The response is masked.",
            json!({
                "url": text("http or https"),
                "method": {"type": "string", "enum": METHODS, "default": "GET"},
                "headers": {"type": "object", "additionalProperties": {"type": "string"}, "description": "{{KEY}} in a value becomes that key's value"},
                "body": text("Sent as it is"),
                "auth_env_key": text("The key to send as a Bearer token"),
                "basic_auth": {
                    "type": "object",
                    "properties": {"username": text("May hold {{KEY}}"), "password_env_key": text("The key that holds the password")},
                    "required": ["username"],
                },
                "timeout_ms": timeout,
            }),
            Some("url"),
        ),
        tool("read_mycnf", "Shows MySQL's options from ~/.my.cnf and the project's .my.cnf, with credentials masked.", json!({"section": text("Only this section")}), None).annotate(read_only()),
        tool("sync_env_example", "Creates or updates .env.example from .env, with its comments and without its values.", json!({}), None)
            .annotate(ToolAnnotations::new().idempotent(true).open_world(false)),
    ]
}

fn tool(
    name: &'static str,
    description: &'static str,
    mut properties: Value,
    required: Option<&str>,
) -> Tool {
    properties["project_dir"] =
        json!({"type": "string", "description": "The project's absolute path"});
    let required: Vec<&str> = ["project_dir"].into_iter().chain(required).collect();
    let schema = [
        ("type", "object".into()),
        ("properties", properties),
        ("required", required.into()),
    ];
    Tool::new(
        name,
        description,
        schema
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect::<serde_json::Map<_, _>>(),
    )
}
