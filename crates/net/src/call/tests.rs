//! Makes whole calls on a network that cannot dial. It answers from memory, and notes what it got.

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use hushgate_connect::address::VettedAddr;
use hushgate_connect::network::{Network, Socket};
use hushgate_inventory::{Context, Injection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

const TOKEN: &str = "fakeZq81Lm42Rt07Vw55";
const LOCAL_TOKEN: &str = "fakeHy37Pd90Kc16Xb48";
const EXPORTED: &str = "fakeGn52Ws08Jf73Tq19";

const CONFIG: &str = r#"
allow_private = ["one.test", "two.test"]

[keys.LOCAL_TOKEN]
hosts = ["one.test"]
"#;

const LOOPBACK: &str = "127.0.0.1";

struct Pretend {
    /// The addresses for each lookup, the last first.
    answers: RefCell<Vec<Vec<&'static str>>>,
    /// What every server replies.
    reply: String,
    dialled: RefCell<Vec<String>>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Network for Pretend {
    async fn resolve(&self, _: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let answer = self
            .answers
            .borrow_mut()
            .pop()
            .ok_or(io::ErrorKind::NotFound)?;
        Ok(answer
            .iter()
            .map(|address| SocketAddr::new(address.parse().unwrap(), port))
            .collect())
    }

    async fn dial(&self, address: VettedAddr) -> io::Result<Box<dyn Socket>> {
        self.dialled
            .borrow_mut()
            .push(address.get().ip().to_string());
        let reply = self.reply.clone();
        let requests = self.requests.clone();
        let (ours, mut theirs) = tokio::io::duplex(4096);
        tokio::spawn(async move {
            let mut request = Vec::with_capacity(4096);
            theirs.read_buf(&mut request).await?;
            requests
                .lock()
                .unwrap()
                .push(String::from_utf8(request).unwrap());
            theirs.write_all(reply.as_bytes()).await
        });
        Ok(Box::new(ours))
    }
}

/// All that can be seen of one call.
struct Attempt {
    outcome: Result<Response, Error>,
    dialled: Vec<String>,
    requests: Vec<String>,
    warnings: Vec<String>,
    event: Event,
}

impl Attempt {
    fn error(&self) -> String {
        self.outcome.as_ref().err().unwrap().to_string()
    }

    #[track_caller]
    fn assert_blocked_before_dialling(&self, reason: &str) {
        let error = self.error();
        assert!(error.starts_with("Request blocked: "), "{error}");
        assert!(error.contains(reason), "{error}");
        assert!(self.dialled.is_empty(), "{error}");
    }
}

fn get(url: &str) -> Request {
    Request {
        method: "GET".to_owned(),
        url: url.to_owned(),
        ..Request::default()
    }
}

fn with_bearer(url: &str, key: &str) -> Request {
    Request {
        bearer: Some(key.to_owned()),
        ..get(url)
    }
}

fn with_header(url: &str, name: &str, template: &str) -> Request {
    Request {
        headers: vec![(name.to_owned(), template.to_owned())],
        ..get(url)
    }
}

fn redirect(location: &str) -> String {
    format!("HTTP/1.1 302 Found\r\nlocation: {location}\r\ncontent-length: 0\r\n\r\n")
}

fn ok(body: &str) -> String {
    format!(
        "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// Makes a call for which each lookup gets the next of `answers`, and each request `reply`.
async fn attempt(request: Request, answers: &[&[&'static str]], reply: String) -> Attempt {
    let home = tempfile::tempdir().unwrap();
    let context = Context {
        directory: home.path().join("project"),
        environment: BTreeMap::from([
            ("HOME".into(), home.path().into()),
            ("EXPORTED_TOKEN".into(), EXPORTED.into()),
        ]),
        policy_file: home.path().join("none"),
    };
    let config_folder = context.config_folder().unwrap();
    std::fs::create_dir_all(&config_folder).unwrap();
    std::fs::write(config_folder.join("config.toml"), CONFIG).unwrap();
    std::fs::create_dir(&context.directory).unwrap();
    let env_file = format!("API_TOKEN={TOKEN}\nLOCAL_TOKEN={LOCAL_TOKEN}\nUNSET_TOKEN=\n");
    std::fs::write(context.directory.join(".env"), env_file).unwrap();
    let mut inventory = Inventory::load(context, Injection::None).unwrap();

    let network = Pretend {
        answers: RefCell::new(answers.iter().rev().map(|answer| answer.to_vec()).collect()),
        reply,
        dialled: RefCell::default(),
        requests: Arc::default(),
    };
    let mut warnings = Vec::new();
    let mut event = Event::new("test", Outcome::Failed);
    let outcome = chain::follow(
        &network,
        &mut inventory,
        &request,
        &mut warnings,
        &mut event,
    )
    .await;

    let requests = network.requests.lock().unwrap().clone();
    Attempt {
        outcome,
        dialled: network.dialled.into_inner(),
        requests,
        warnings,
        event,
    }
}

/// Makes a call in which every name leads to this machine.
async fn attempt_locally(request: Request, reply: String) -> Attempt {
    attempt(request, &[&[LOOPBACK][..]; 10], reply).await
}

#[tokio::test]
async fn every_spelling_of_an_address_is_checked_without_a_lookup() {
    for host in [
        "127.0.0.1",
        "127.1",
        "2130706433",
        "0x7f000001",
        "0177.0.0.1",
        "0x7f.1",
        "127.0.0.1.",
        "１２７.０.０.１",
        "%31%32%37.0.0.1",
        "0",
        "[::1]",
        "[::]",
        "[::ffff:127.0.0.1]",
        "[0:0:0:0:0:ffff:7f00:1]",
        "[64:ff9b::a00:1]",
        "[2002:a00:1::]",
        "2852039166",
        "10.1",
    ] {
        let call = attempt(get(&format!("http://{host}/")), &[&["8.8.8.8"]], ok("")).await;
        call.assert_blocked_before_dialling("leads to");
    }
}

#[tokio::test]
async fn each_hop_resolves_once_and_dials_what_was_checked() {
    let answers: [&[&str]; 3] = [&["8.8.8.8"], &["9.9.9.9"], &[LOOPBACK]];

    let call = attempt(get("http://rebinding.test/"), &answers, redirect("/again")).await;

    assert!(call.error().contains("private address"), "{}", call.error());
    assert_eq!(call.dialled, ["8.8.8.8", "9.9.9.9"]);
}

#[tokio::test]
async fn nothing_is_dialled_for_a_refused_request() {
    let public: &[&[&str]] = &[&["8.8.8.8"]];
    let mixed: &[&[&str]] = &[&["8.8.8.8", "10.0.0.1"]];
    for (request, answers, reason) in [
        (get("http://mixed.test/"), mixed, "private address"),
        (get("http://unknown.test/"), &[], "cannot be resolved"),
        (
            with_bearer("http://plain.test/", "API_TOKEN"),
            public,
            "plain HTTP",
        ),
        (
            with_header("http://plain.test/", "Authorization", "x"),
            public,
            "plain HTTP",
        ),
        (
            get(&format!("http://plain.test/?k={TOKEN}")),
            public,
            "plain HTTP",
        ),
        (get("https://good.test@evil.test/"), public, "user part"),
        (get("file:///etc/passwd"), public, "only http and https"),
    ] {
        attempt(request, answers, ok(""))
            .await
            .assert_blocked_before_dialling(reason);
    }
}

#[tokio::test]
async fn a_key_is_sent_to_its_host_and_masked_in_the_reply() {
    let request = with_header("http://one.test/", "X-Key", "a {{LOCAL_TOKEN}} b");

    let call = attempt_locally(request, ok(&format!("got {LOCAL_TOKEN}"))).await;

    assert!(call.requests[0].contains(&format!("x-key: a {LOCAL_TOKEN} b\r\n")));
    assert!(call.warnings.is_empty(), "{:?}", call.warnings);
    let body = String::from_utf8(call.outcome.unwrap().body).unwrap();
    assert!(
        body.contains("LOCAL_TOKEN") && !body.contains(LOCAL_TOKEN),
        "{body}"
    );
}

#[tokio::test]
async fn a_value_is_bound_whether_it_is_named_or_typed_out() {
    let url = "http://two.test/";
    let typed_user = Basic {
        username: LOCAL_TOKEN.to_owned(),
        password_key: None,
    };
    for request in [
        with_bearer(url, "LOCAL_TOKEN"),
        with_header(url, " X-Key ", LOCAL_TOKEN),
        get(&format!("{url}{LOCAL_TOKEN}")),
        Request {
            body: Some(LOCAL_TOKEN.into()),
            ..get(url)
        },
        Request {
            basic: Some(typed_user),
            ..get(url)
        },
    ] {
        let call = attempt_locally(request, ok("")).await;

        call.assert_blocked_before_dialling("LOCAL_TOKEN may go only to [one.test]");
        assert!(call.event.keys.contains("LOCAL_TOKEN"));
    }
}

#[tokio::test]
async fn a_key_that_was_sent_binds_the_later_hops() {
    let request = with_bearer("http://one.test/", "LOCAL_TOKEN");

    let call = attempt_locally(request, redirect("http://two.test/")).await;

    assert!(
        call.error().contains("redirected to http://two.test/"),
        "{}",
        call.error()
    );
    assert_eq!(call.dialled.len(), 1);
    assert_eq!(call.event.destination.unwrap(), "two.test");
}

#[tokio::test]
async fn redirects_end_and_an_unbound_key_is_warned_of_once() {
    let call = attempt_locally(with_bearer("http://one.test/", "API_TOKEN"), redirect("/")).await;

    assert_eq!(call.error(), "Request blocked: more than 5 redirects");
    assert_eq!(call.requests.len(), 6);
    assert_eq!(call.warnings.len(), 1);
    assert!(call.warnings[0].starts_with("API_TOKEN was sent to one.test, and no rule"));
}

#[tokio::test]
async fn the_host_header_cannot_be_set() {
    let call = attempt_locally(with_header("http://one.test/", "Host", "two.test"), ok("")).await;

    assert!(!call.requests[0].contains("two.test"));
    assert!(call.warnings[0].starts_with("The host header was left out"));
}

#[tokio::test]
async fn the_environment_is_read_only_where_that_is_allowed() {
    let mut request = with_bearer("http://one.test/", "EXPORTED_TOKEN");
    request.may_use_environment = true;
    let allowed = attempt_locally(request, ok("")).await;
    assert!(allowed.requests[0].contains(&format!("Bearer {EXPORTED}\r\n")));

    let refused = attempt_locally(with_bearer("http://one.test/", "EXPORTED_TOKEN"), ok("")).await;
    assert_eq!(
        refused.error(),
        "Error: EXPORTED_TOKEN is not a key in this project's .env"
    );
}

#[tokio::test]
async fn an_empty_key_and_a_line_break_are_errors() {
    let empty = attempt_locally(with_bearer("http://one.test/", "UNSET_TOKEN"), ok("")).await;
    assert_eq!(empty.error(), "Error: UNSET_TOKEN is empty");

    let request = with_header("http://one.test/", "x-key", "a\r\nb: {{API_TOKEN}}");
    let broken = attempt_locally(request, ok("")).await;
    assert!(
        broken
            .error()
            .ends_with("control character (see API_TOKEN)"),
        "{}",
        broken.error()
    );
}
