//! Where a value may go: one decision, the rules that follow a value, and what a person trusts.

mod broker;
mod decision;
mod following;
mod ledger;
mod trust;

use serde_json::{Value, json};

use crate::claude::session::tool;
use crate::mcp::client::call;
use crate::servers::{Daemon, address_for, certify};
use crate::world::{SECRET, World};

const CONFIG: &str = "~/.config/hushgate/config.toml";
const POLICY: &str = "/etc/hushgate/policy.toml";
const TWO_KEYS: &str = "keys.API_TOKEN.hosts = ['api.test']\nkeys.OTHER.hosts = ['other.test']\n";
/// The one mock answers to all of these.
const HOSTS: [&str; 14] = [
    "api.test",
    "other.test",
    "third.test",
    "api.openai.com",
    "api.github.com",
    "api.telegram.org",
    "s3.amazonaws.com",
    "abc123.execute-api.us-east-1.amazonaws.com",
    "generativelanguage.googleapis.com",
    "bucket.storage.googleapis.com",
    "gateway.ai.cloudflare.com",
    "abc123.endpoints.huggingface.cloud",
    "shop.openai.azure.com",
    "stranger.openai.azure.com",
];

/// What every part of hushgate does with a value on its way to a host.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Answer {
    /// The guard passes it, and it arrives.
    Allowed,
    /// The guard and `call` refuse, and the broker sends the stand-in.
    Refused,
    /// The guard asks, `call` warns, and the broker sends the stand-in.
    Unbound,
}

/// A project whose hosts are all one mock.
struct Scene {
    world: World,
    _api: Daemon,
}

impl Scene {
    /// In `env`, `<V>` stands for the secret.
    fn new(env: &str, config: &str) -> Self {
        let world = World::new();
        let address = address_for(&world, &HOSTS);
        certify(&world, "../api", &HOSTS);
        let mut node = world.command(tool("../target/conda/bin").join("node"));
        let api = Daemon::start(
            node.arg(tool("api-server.mjs"))
                .arg(address)
                .arg(world.path("../api")),
        )
        .0;
        let certificate = world.path("../api/cert.pem");
        let world = world
            .variable("SSL_CERT_FILE", &certificate)
            .variable("CURL_CA_BUNDLE", &certificate);
        let scene = Self { world, _api: api };
        scene.configure(config);
        scene.write(".env", env);
        scene
    }

    fn configure(&self, config: &str) {
        self.world
            .write(CONFIG, format!("allow_private = {HOSTS:?}\n{config}"));
    }

    fn write(&self, name: &str, text: &str) {
        self.world.write(name, text.replace("<V>", SECRET));
    }

    /// Makes an edit as an agent's client does, with the hook before it.
    fn edit(&self, old: &str, new: &str) {
        let input =
            json!({"file_path": self.world.path(".env"), "old_string": old, "new_string": new});
        let reply = self.world.hook(
            "PreToolUse",
            json!({"tool_name": "Edit", "tool_input": input}),
        );
        assert_eq!(reply, Value::Null);
        let text = self.world.read(".env");
        assert!(text.contains(old));
        self.world.write(".env", text.replace(old, new));
    }

    fn allow(&self, arguments: &str) -> String {
        self.world
            .shell(&format!("hushgate allow --yes {arguments}"))
            .ok()
    }

    /// Returns what the mock has got since the last call.
    fn requests(&self) -> String {
        self.world
            .shell("cat ../api/requests; rm ../api/requests")
            .out
    }

    /// Returns the guard's decision and its reason, both empty if it has no objection.
    fn guard(&self, command: &str) -> [String; 2] {
        let reply = self.world.hook(
            "PreToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": command}}),
        );
        let field = |name| {
            reply["hookSpecificOutput"][name]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        };
        [
            field("permissionDecision"),
            field("permissionDecisionReason"),
        ]
    }

    /// Runs `script` with stand-ins and the broker, and returns what the mock got.
    fn brokered(&self, script: &str) -> String {
        self.world
            .hushgate(&["run", "--broker", "--", "bash", "-c", script])
            .ok();
        self.requests()
    }

    /// Sends the value of `key` to `host` by each way there is. All must give the `expected` answer.
    #[track_caller]
    fn assert(&self, key: &str, host: &str, expected: Answer) {
        let case = format!("{key} to {host}");
        let url = format!("https://{host}/");
        let curl = format!("curl -sS -H \"Authorization: Bearer ${key}\" {url}");

        let [decision, reason] = self.guard(&curl);
        let wanted = match expected {
            Answer::Allowed => "",
            Answer::Refused => "deny",
            Answer::Unbound => "ask",
        };
        assert_eq!(decision, wanted, "the guard, {case}: {reason}");

        let called = self.world.hushgate(&["call", "--bearer", key, &url]);
        assert_eq!(
            self.requests().contains(SECRET),
            expected != Answer::Refused,
            "call, {case}: {called:?}"
        );
        assert_eq!(
            called.err.contains("no rule limits"),
            expected == Answer::Unbound,
            "{case}: {called:?}"
        );
        assert_eq!(
            called.err.contains("Request blocked"),
            expected == Answer::Refused,
            "{case}: {called:?}"
        );
        let reply = call(
            &self.world,
            "api_call",
            json!({"url": url, "auth_env_key": key}),
        );
        assert_eq!(
            self.requests().contains(SECRET),
            expected != Answer::Refused,
            "api_call, {case}: {reply}"
        );

        let arrived = self.brokered(&curl);
        assert_eq!(
            arrived.contains(SECRET),
            expected == Answer::Allowed,
            "the broker, {case}: {arrived}"
        );
        assert_eq!(
            arrived.contains("HUSHFAKE"),
            expected != Answer::Allowed,
            "the broker, {case}: {arrived}"
        );

        let listed = self.hosts(key);
        let is_listed = listed
            .as_array()
            .is_some_and(|hosts| hosts.contains(&json!(host)));
        assert_eq!(
            is_listed,
            expected == Answer::Allowed,
            "keys, {case}: {listed}"
        );
        assert!(
            expected != Answer::Unbound || listed.is_null(),
            "keys, {case}: {listed}"
        );
    }

    /// Returns the hosts that `keys` shows.
    fn hosts(&self, key: &str) -> Value {
        let listing: Value =
            serde_json::from_str(&self.world.hushgate(&["keys", "--json", key]).ok()).unwrap();
        listing["keys"].as_array().unwrap().last().unwrap()["hosts"].clone()
    }
}
