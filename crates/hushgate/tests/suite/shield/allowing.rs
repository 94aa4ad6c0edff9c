//! `hushgate allow` while a shield runs.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::{CONFIG, newer, requests, with_api};
use crate::claude::session::tool;
use crate::servers::Daemon;
use crate::world::{SECRET, World};

/// For each line of its input, it sends the key and says whether an old connection was used.
const CLIENT: &str = "
    const agent = new https.Agent({keepAlive: true, proxyEnv: process.env});
    const headers = {authorization: process.env.API_TOKEN};
    readline.createInterface({input: process.stdin}).on('line', () => {
        const request = https.get('https://api.test/', {agent, headers}, (response) =>
            response.resume().on('end', () => setImmediate(console.log, request.reusedSocket)));
        request.on('error', () => console.log('broken'));
    });";

#[test]
fn a_host_is_given_and_taken_away_while_a_connection_to_it_is_open() {
    let (world, _api) = with_api(World::with_secret());
    world.write(CONFIG, "allow_private = ['api.test']\n");
    let mut command = world.command("hushgate");
    command
        .args(["shield", "--read"])
        .arg(tool("../target/conda"))
        .args(["--", &newer("node"), "--env-file=.env", "-e", CLIENT])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut shield = Daemon(command.spawn().unwrap());
    let mut client = Client {
        input: shield.0.stdin.take().unwrap(),
        output: BufReader::new(shield.0.stdout.take().unwrap()),
        world: &world,
    };

    client.call();
    let before = client.call();
    assert!(before.is_on_old_connection && before.arrived.contains("HUSHFAKE"));

    world.shell("hushgate allow API_TOKEN api.test --yes").ok();
    let deadline = Instant::now() + Duration::from_secs(60);
    while !client.call().arrived.contains(SECRET) {
        assert!(Instant::now() < deadline, "the old tunnel is still in use");
    }

    let remove = "hushgate allow API_TOKEN api.test --remove --yes";
    world.shell(remove).ok();
    let after = client.call();
    assert!(after.is_on_old_connection && after.arrived.contains("HUSHFAKE"));
}

struct Client<'w, I, O> {
    input: I,
    output: O,
    world: &'w World,
}

struct Called {
    is_on_old_connection: bool,
    /// What the server got.
    arrived: String,
}

impl<I: Write, O: BufRead> Client<'_, I, O> {
    fn call(&mut self) -> Called {
        writeln!(self.input).unwrap();
        let mut line = String::new();
        assert_ne!(self.output.read_line(&mut line).unwrap(), 0);
        Called {
            is_on_old_connection: line.trim() == "true",
            arrived: requests(self.world),
        }
    }
}
