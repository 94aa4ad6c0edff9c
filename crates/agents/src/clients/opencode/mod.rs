//! OpenCode: the other end of the plugin in `opencode-plugin/`.
//!
//! `before` gets `tool` and `args`, and answers `args` or `deny`. `mask` gets `texts`, and answers them masked or
//! `withheld`. `start` answers `notice`. A field left out is unchanged.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HomeFiles, Login, Scoped};
use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use crate::Agent;
use crate::doctor::{Channel, Checkup, EVERY_LAYER, RESULTS, Route, SENDING, SHOWN, program_in};
use crate::history::History;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::notice;
use crate::hook::payload::Json;
use crate::hook::{
    self, Answer, Event, Output, Protocol, Reply, Request, after, event, with_message,
};
use crate::install::entries::{self, Entries};
use crate::install::{InstallError, Plan, Setup, SystemPath, as_text};
use crate::tool::{Call, Kind};

const PROTOCOL: Protocol = Protocol {
    events: &["start", "before", "mask"],
    usual_event: |_| "mask",
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};
const MANAGED: SystemPath = SystemPath("/etc/opencode", "/Library/Application Support/opencode");
const PLUGIN: &str = "plugins/hushgate.js";
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED.folder(),
    hooks: Scoped {
        user: PLUGIN,
        project: ".opencode/plugins/hushgate.js",
        managed: PLUGIN,
    },
    server: Scoped {
        user: "opencode.json",
        project: ".opencode/opencode.json",
        managed: "opencode.json",
    },
    // Only the managed settings name the plugin; elsewhere the client finds it.
    hook_settings: Scoped {
        user: &[],
        project: &[],
        managed: &["opencode.jsonc", "opencode.json"],
    },
    project_config: &[".opencode", "opencode.json", "opencode.jsonc", ".agents"],
    home: HomeFiles {
        settings: &["opencode.json", "opencode.jsonc", "AGENTS.md"],
        extensions: &["plugins", "agents", "commands", "node_modules"],
    },
    login: Login {
        files: &["../../.local/share/opencode/auth.json"],
        keys: &[],
    },
};

pub struct OpenCode;

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    fn folder(&self, context: &Context) -> Option<PathBuf> {
        Some(
            context
                .path_in("XDG_CONFIG_HOME", ".config")?
                .join("opencode"),
        )
    }

    fn files(&self) -> &'static AgentFiles {
        &FILES
    }

    fn install(&self, setup: &Setup) -> Result<Plan, InstallError> {
        let program = as_text(&setup.program)?;
        let plugin = include_str!("../../../opencode-plugin/hushgate.js").replace(
            "PROGRAM = \"hushgate\";",
            &format!("PROGRAM = {};", Value::from(program)),
        );
        let mut plan = entries::install(self.name(), setup, &[config(setup)?])?;
        plan.write_reviewed(
            &setup.choose(self, &FILES.hooks)?,
            &plugin,
            &format!("a plugin that runs {program}"),
        )?;
        Ok(plan)
    }

    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError> {
        let plain = setup.choose(self, &FILES.server)?;
        let with_comments = plain.with_extension("jsonc");
        let either = [
            Entries {
                path: plain,
                ..config(setup)?
            },
            Entries {
                path: with_comments,
                ..config(setup)?
            },
        ];
        let mut plan = entries::uninstall(self.name(), setup, &either)?;
        plan.remove_own_file(&setup.choose(self, &FILES.hooks)?)?;
        Ok(plan)
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        PROTOCOL.serve(context, arguments)
    }

    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError> {
        let installed = |setup: Setup| {
            Some((setup.choose(self, &FILES.hooks).ok()?, setup)).filter(|(path, _)| path.exists())
        };
        let Some((path, setup)) = checkup.setups().into_iter().find_map(installed) else {
            return Ok(());
        };
        checkup.installed_in(&path);
        checkup.needs_version("1.0.0", EVERY_LAYER);
        if checkup.context().variable("OPENCODE_PURE").is_some() {
            checkup.fault(
                EVERY_LAYER,
                "OPENCODE_PURE is set, so OpenCode loads no plugins".to_owned(),
            );
        }
        let program = program_in(&path).and_then(|program| checkup.vetted(&setup, program));
        let command = |event: &str| {
            Ok([&program.clone()?, "hook", "opencode", event]
                .map(str::to_owned)
                .into())
        };
        for channels in [RESULTS, &[Channel::Prompt]] {
            checkup.route(
                Route::hook(
                    channels,
                    command("mask"),
                    json!({"texts": [SHOWN]}),
                    "/texts",
                )
                .of_layer("plugin"),
            );
        }
        let sending = json!({"tool": "bash", "args": {"command": SENDING}});
        checkup.route(
            Route::hook(&[Channel::Guard], command("before"), sending, "/deny").of_layer("plugin"),
        );
        Ok(())
    }

    fn history(&self, context: &Context) -> History {
        let data = context
            .path_in("XDG_DATA_HOME", ".local/share")
            .map(|data| data.join("opencode"));
        History::within(data, "*.db storage tool-output log")
    }
}

fn config(setup: &Setup) -> Result<Entries, InstallError> {
    let plain = setup.choose(&OpenCode, &FILES.server)?;
    let path = Some(plain.with_extension("jsonc"))
        .filter(|path| path.exists())
        .unwrap_or(plain);
    let server = json!({"type": "local", "command": [as_text(&setup.program)?, "mcp"]});
    // The managed folder is not searched for plugins.
    let listed = setup
        .managed
        .iter()
        .map(|_| ("/plugin".to_owned(), format!("./{PLUGIN}").into()))
        .collect();
    Ok(Entries {
        path,
        hooks: listed,
        server: Some(("/mcp/hushgate", server)),
        may_have_comments: true,
        ..Entries::default()
    })
}

fn kind(tool: &str) -> Kind {
    match tool {
        "bash" => Kind::Shell {
            command: "command",
            directory: "workdir",
        },
        "edit" => Kind::Edit {
            path: "filePath",
            old: "oldString",
            new: "newString",
            all: "replaceAll",
        },
        "write" => Kind::Write {
            path: "filePath",
            content: "content",
        },
        "apply_patch" => Kind::Patch { text: "patchText" },
        "webfetch" | "websearch" | "codesearch" => Kind::Web,
        // An MCP tool is called `server_tool`.
        _ if tool.contains('_') => Kind::Mcp,
        _ => Kind::Other,
    }
}

fn parse<'p>(name: &str, request: Json<'p>) -> Result<Event<'p>, Failure> {
    Ok(match name {
        "start" => Event::Start,
        "before" => {
            let tool = event::string(request, "tool")?;
            Event::Before(Call::parse(&tool, kind(&tool), request.get("args"))?)
        }
        _ => {
            let tool = request.get("tool").as_str().unwrap_or("message".into());
            Event::After(Output::new(
                &tool,
                kind(&tool),
                request.get("args"),
                event::strings(request, "texts")?,
            ))
        }
    })
}

fn respond(context: Context, request: Request) -> Answer {
    let reply = match &request.event {
        Event::Start => Some(json!({"notice": notice::for_model(&context)})),
        Event::Before(call) => match before::check(context, call, Asking::Impossible)? {
            Verdict::Unchanged => None,
            Verdict::Restored(input) => Some(json!({"args": input})),
            Verdict::Question(reason) | Verdict::Refused(reason) => Some(json!({"deny": *reason})),
        },
        Event::After(output) => {
            let checked = after::mask(context, output, &request.session("session"))?;
            let reply = checked
                .output
                .map(|texts| Reply::with_result(json!({}), &["texts"], texts));
            return Ok(with_message(reply, checked.message));
        }
        Event::Prompt(_) | Event::Reading { .. } | Event::Ignored => None,
    };
    Ok(reply.map(Reply::from))
}

fn withhold(event: &str, _: &Value, failure: &Failure) -> Value {
    if event == "before" {
        json!({"deny": hook::unchecked(failure)})
    } else {
        json!({"withheld": failure.notice()})
    }
}
