//! A scratch home with a project in it, and the ways to run hushgate there.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use hushgate_inventory::{Context, Injection, Inventory};
use hushgate_redact::{Masker, Stream};
use serde_json::{Value, json};

pub const HUSHGATE: &str = env!("CARGO_BIN_EXE_hushgate");
pub const SECRET: &str = "fakeZq81Lm42Rt07Vw55";
pub const MARKER: &str = "[REDACTED:API_TOKEN]";
/// Runs the rest of a command as a user who is not root and has no capabilities.
pub const AS_USER: &str = "unshare --user --map-user=1000 --map-group=1000";

/// Random-looking letters and digits, the same for the same seed.
pub fn made_up(seed: &str, length: usize) -> String {
    const LETTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let step = |state: u64, byte: u8| {
        (state ^ u64::from(byte))
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1)
    };
    let states = std::iter::successors(Some(seed.bytes().fold(7, step)), |&state| {
        Some(step(state, 0))
    });
    states
        .skip(1)
        .take(length)
        .map(|state| char::from(LETTERS[(state >> 33) as usize % LETTERS.len()]))
        .collect()
}

pub struct World {
    root: tempfile::TempDir,
    pub home: PathBuf,
    pub project: PathBuf,
    environment: BTreeMap<OsString, OsString>,
    /// What an agent's client is started with.
    pub launcher: Vec<String>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub bytes: Vec<u8>,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
            bytes: output.stdout,
        }
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.out, self.err);
        self.out
    }

    /// The message of a failure that showed nothing.
    #[track_caller]
    pub fn failed(self, code: i32) -> String {
        assert_eq!(
            (self.code, self.out.as_str()),
            (Some(code), ""),
            "{}",
            self.err
        );
        self.err
    }
}

impl World {
    pub fn new() -> Self {
        assert!(
            Path::new("/etc/hushgate-isolated").exists(),
            "run the tests through scripts/isolate, as cargo does"
        );
        let root = tempfile::tempdir().unwrap();
        // A space and a quote, which every path that hushgate writes down must survive.
        let home = root.path().join("dev's home");
        let project = root.path().join("project");
        for folder in [&home, &project.join(".git"), &root.path().join("tmp")] {
            fs::create_dir_all(folder).unwrap();
        }
        let path = format!(
            "{}:{}",
            Path::new(HUSHGATE).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let world = Self {
            environment: BTreeMap::new(),
            launcher: Vec::new(),
            home,
            project,
            root,
        };
        let (home, tmp) = (world.home.clone(), world.root.path().join("tmp"));
        world
            .variable("GIT_CONFIG_SYSTEM", "/etc/gitconfig")
            .variable("PATH", path)
            .variable("HOME", home)
            .variable("TMPDIR", tmp)
            .variable("SHELL", "/bin/bash")
    }

    /// With [`SECRET`] as `API_TOKEN` in `.env`.
    pub fn with_secret() -> Self {
        Self::new().file(".env", format!("API_TOKEN={SECRET}\n"))
    }

    pub fn variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.environment
            .insert(name.into(), value.as_ref().to_owned());
        self
    }

    /// With `../bin` first on the PATH.
    pub fn with_own_programs(self) -> Self {
        let path = format!(
            "{}:{}",
            self.root.path().join("bin").display(),
            self.environment[OsStr::new("PATH")].display()
        );
        self.variable("PATH", path)
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    /// `name` is in the project, or starts with `~/` or `/etc/`.
    pub fn path(&self, name: &str) -> PathBuf {
        match (name.strip_prefix("~/"), name.strip_prefix("/etc/")) {
            (Some(rest), _) => self.home.join(rest),
            (_, Some(rest)) => self.root.path().join("etc").join(rest),
            _ => self.project.join(name),
        }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &content).unwrap();
        if content.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(&program);
        // A test that has files in /etc gets an /etc of its own.
        if self.path("/etc/").exists() {
            command = Command::new("unshare");
            let mut as_before = "";
            // A user is root only for as long as the mount takes.
            if !rustix::process::geteuid().is_root() {
                command.arg("--map-root-user");
                as_before = AS_USER;
            }
            let script =
                format!(r#"cp -an /etc/. "$0" && mount --bind "$0" /etc && exec {as_before} "$@""#);
            command
                .args(["--mount", "sh", "-c", &script])
                .arg(self.path("/etc/"))
                .arg(program);
        }
        command
            .env_clear()
            .envs(&self.environment)
            .current_dir(&self.project);
        command
    }

    pub fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        Ran::of(self.command(HUSHGATE).args(arguments), input)
    }

    pub fn hushgate(&self, arguments: &[&str]) -> Ran {
        self.pipe(arguments, "")
    }

    /// Runs `script` without hushgate.
    pub fn shell(&self, script: &str) -> Ran {
        Ran::of(self.command("bash").args(["-c", script]), "")
    }

    pub fn run(&self, script: &str) -> Ran {
        self.hushgate(&["run", "--", "sh", "-c", script])
    }

    /// The hook's reply, or null if it has none.
    pub fn hook_text(&self, payload: impl AsRef<[u8]>) -> Value {
        let reply = self.pipe(&["hook", "claude"], payload).ok();
        if reply.is_empty() {
            Value::Null
        } else {
            serde_json::from_str(&reply).unwrap()
        }
    }

    pub fn hook(&self, event: &str, mut payload: Value) -> Value {
        payload["hook_event_name"] = event.into();
        payload["cwd"] = json!(self.project);
        self.hook_text(payload.to_string())
    }

    /// What the model gets of a command's output, with the settings hook alone.
    pub fn after_bash(&self, command: &str, output: &str) -> String {
        let response =
            json!({"stdout": output, "stderr": "", "interrupted": false, "isImage": false});
        let payload = json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": response});
        let reply = self.hook("PostToolUse", payload);
        reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
            .as_str()
            .unwrap_or(output)
            .to_owned()
    }

    /// What the model gets of `script`'s output, on which the hook and the shell filter must agree.
    #[track_caller]
    pub fn agent_runs(&self, script: &str) -> String {
        let raw = self.shell(&format!("exec 2>&1; {script}")).out;
        let filtered = self
            .hushgate(&["hook", "claude", "shell", &format!("exec 2>&1; {script}")])
            .out;
        assert_eq!(self.after_bash(script, &raw), filtered, "{script}");
        assert_ne!(raw, filtered, "without hushgate, nothing leaks");
        filtered
    }

    pub fn context(&self) -> Context {
        let (directory, environment) = (self.project.clone(), self.environment.clone());
        Context {
            directory,
            environment,
            policy_file: self.path("/etc/hushgate/policy.toml"),
        }
    }

    pub fn masker(&self) -> Masker {
        Inventory::load(self.context(), Injection::None)
            .unwrap()
            .masker()
    }

    /// Masks `text` whole, split at every byte, byte by byte, twice, and inside a hook payload. All must agree.
    #[track_caller]
    pub fn mask(&self, text: impl AsRef<[u8]>) -> String {
        let (text, masker) = (text.as_ref(), Arc::new(self.masker()));
        let whole = self.pipe(&["redact"], text);
        let streamed = |pieces: &mut dyn Iterator<Item = &[u8]>| {
            let (mut stream, mut out) = (Stream::new(masker.clone()), Vec::new());
            pieces.for_each(|piece| stream.push(piece, &mut out));
            stream.finish(&mut out);
            String::from_utf8_lossy(&out).into_owned()
        };
        for at in 0..text.len() {
            assert_eq!(
                streamed(&mut [&text[..at], &text[at..]].into_iter()),
                whole.out,
                "split at {at}"
            );
        }
        assert_eq!(streamed(&mut text.chunks(1)), whole.out, "byte by byte");
        assert_eq!(
            streamed(&mut [&whole.bytes[..]].into_iter()),
            whole.out,
            "masked twice"
        );
        if let Ok(text) = str::from_utf8(text) {
            assert_eq!(
                self.after_bash("true", text),
                whole.out,
                "in a hook payload"
            );
        }
        whole.ok()
    }

    /// `template` must come out the same whether `<>` stands for `secret` or for `marker`.
    #[track_caller]
    pub fn assert_masks(&self, template: &str, secret: &str, marker: &str) {
        assert_eq!(
            self.mask(template.replace("<>", secret)),
            template.replace("<>", marker)
        );
    }

    #[track_caller]
    pub fn assert_untouched(&self, text: &str) {
        assert_eq!(self.mask(text), text);
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &[&str]) {
    wanted
        .iter()
        .for_each(|wanted| assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}"));
}
