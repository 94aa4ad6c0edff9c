//! Stand-ins, the broker and the sandbox.

mod allowing;
mod banner;
mod broker;
mod clients;
mod compose;
mod edits;
mod escapes;
mod files;
mod formed;
mod guessing;
mod kept;
mod logins;
mod notes;
mod random;
mod recover;
mod relay;
mod sandbox;
mod saved;
mod seal;
mod settings;
mod setup;
mod telling;
mod text;
mod two_runs;
mod view;

use crate::claude::session::tool;
use crate::servers::{Daemon, address_for, certify};
use crate::world::{Ran, SECRET, World};

const OWN_HOST: &str = "[keys.API_TOKEN]\nhosts = ['api.test']\n";
const CONFIG: &str = "~/.config/hushgate/config.toml";

/// A program that Debian has only in a version too old.
fn newer(program: &str) -> String {
    tool("../target/conda/bin")
        .join(program)
        .display()
        .to_string()
}

/// With `API_TOKEN` bound to api.test. The same server is other.test.
pub fn with_api(world: World) -> (World, Daemon) {
    let names = [
        "api.test",
        "other.test",
        "s3.amazonaws.com",
        "lambda.us-east-1.amazonaws.com",
    ];
    let address = address_for(&world, &names);
    certify(&world, "../api", &names);
    let server = Daemon::start(
        world
            .command(newer("node"))
            .arg(tool("api-server.mjs"))
            .arg(address)
            .arg(world.path("../api")),
    )
    .0;
    let certificate = world.path("../api/cert.pem");
    (
        world
            .file(CONFIG, OWN_HOST)
            .variable("SSL_CERT_FILE", &certificate)
            .variable("CURL_CA_BUNDLE", &certificate),
        server,
    )
}

/// Makes the project a repository with one commit.
fn committed(world: World) -> World {
    world.write(
        "~/.gitconfig",
        "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n",
    );
    world
        .shell("git init -q; git commit -q --allow-empty -m First")
        .ok();
    world
}

/// Returns the files below the project and the home folder that hold `value` as it is.
fn files_holding(world: &World, value: &str) -> Vec<String> {
    let found = world
        .shell(&format!(
            "grep -rlaF -e '{value}' . ~ | sed 's,^\\./,,' | sort"
        ))
        .out;
    found.lines().map(str::to_owned).collect()
}

/// Returns a new RSA key in PEM form.
fn rsa_key(world: &World) -> String {
    let options = "{modulusLength: 2048, privateKeyEncoding: {type: 'pkcs8', format: 'pem'}}";
    world
        .shell(&format!(
            "node -p \"crypto.generateKeyPairSync('rsa', {options}).privateKey.trim()\""
        ))
        .ok()
}

/// A choice of numbers that is the same for the same seed.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

/// Those since the last call.
fn requests(world: &World) -> String {
    world.shell("cat ../api/requests; rm ../api/requests").out
}

fn shield_with(world: &World, options: &str, script: &str) -> Ran {
    let conda = tool("../target/conda").display().to_string();
    world.hushgate(&Vec::from_iter(
        ["shield", "--read", &conda]
            .into_iter()
            .chain(options.split_whitespace())
            .chain(["--", "bash", "-c", script]),
    ))
}

pub fn shield(world: &World, script: &str) -> Ran {
    shield_with(world, "", script)
}

#[track_caller]
fn stand_in(world: &World) -> String {
    let fake = shield(world, ". ./.env; printf %s $API_TOKEN").ok();
    assert!(
        fake.starts_with("HUSHFAKE") && fake.len() == SECRET.len(),
        "{fake}"
    );
    fake
}
