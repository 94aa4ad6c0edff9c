//! With a network that cannot dial: it answers from memory, and notes which addresses were asked for.

use std::cell::RefCell;
use std::io;
use std::net::SocketAddr;

use hushgate_connect::address::VettedAddr;
use hushgate_connect::connector::Socket;
use hushgate_inventory::{Context, Injection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

#[derive(Default)]
struct Pretend {
    /// One for each lookup, the last first.
    answers: RefCell<Vec<&'static str>>,
    dialled: RefCell<Vec<String>>,
}

impl Network for Pretend {
    async fn resolve(&self, _: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let answer = self
            .answers
            .borrow_mut()
            .pop()
            .ok_or(io::ErrorKind::NotFound)?;
        Ok(answer
            .split(' ')
            .map(|address| SocketAddr::new(address.parse().unwrap(), port))
            .collect())
    }

    /// Every server redirects to itself.
    async fn dial(&self, address: VettedAddr) -> io::Result<Box<dyn Socket>> {
        self.dialled
            .borrow_mut()
            .push(address.get().ip().to_string());
        let (ours, mut theirs) = tokio::io::duplex(4096);
        tokio::spawn(async move {
            theirs.read_buf(&mut Vec::with_capacity(4096)).await?;
            theirs
                .write_all(b"HTTP/1.1 302 Found\r\nlocation: /again\r\ncontent-length: 0\r\n\r\n")
                .await
        });
        Ok(Box::new(ours))
    }
}

/// The error, and the addresses dialled.
async fn attempt(
    url: &str,
    bearer: Option<&str>,
    answers: &[&'static str],
) -> (String, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".env"), "API_TOKEN=fakeZq81Lm42Rt07Vw55").unwrap();
    let context = Context {
        directory: folder.path().to_owned(),
        environment: BTreeMap::new(),
        policy_file: folder.path().join("none"),
    };
    let network = Pretend {
        answers: RefCell::new(answers.iter().rev().copied().collect()),
        ..Pretend::default()
    };
    let request = Request {
        method: "GET".to_owned(),
        url: url.to_owned(),
        bearer: bearer.map(str::to_owned),
        ..Request::default()
    };
    let mut inventory = Inventory::load(context, Injection::None).unwrap();
    let outcome = follow(
        &network,
        &mut inventory,
        &request,
        &mut Vec::new(),
        &mut Event::new("test", Outcome::Failed),
    )
    .await;
    (
        outcome.err().unwrap().to_string(),
        network.dialled.into_inner(),
    )
}

#[tokio::test]
async fn every_spelling_of_an_address_is_checked_without_a_lookup() {
    let spellings = "127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 0x7f.1 127.0.0.1. １２７.０.０.１ %31%32%37.0.0.1 0 [::1] [::] \
                     [::ffff:127.0.0.1] [0:0:0:0:0:ffff:7f00:1] [64:ff9b::a00:1] [2002:a00:1::] 2852039166 10.1";
    for host in spellings.split(' ') {
        let (error, dialled) = attempt(&format!("http://{host}/"), None, &["8.8.8.8"]).await;
        assert!(
            error.starts_with("Request blocked: ")
                && error.contains("leads to")
                && dialled.is_empty(),
            "{host}: {error}"
        );
    }
}

#[tokio::test]
async fn each_hop_resolves_once_and_dials_what_was_checked() {
    let (error, dialled) = attempt(
        "http://rebinding.test/",
        None,
        &["8.8.8.8", "9.9.9.9", "127.0.0.1"],
    )
    .await;
    assert!(error.contains("private address"), "{error}");
    assert_eq!(dialled, ["8.8.8.8", "9.9.9.9"]);
}

#[tokio::test]
async fn nothing_is_dialled_for_a_refused_request() {
    for (url, bearer, answers, reason) in [
        (
            "http://mixed.test/",
            None,
            &["8.8.8.8 10.0.0.1"][..],
            "private address",
        ),
        ("http://unknown.test/", None, &[], "cannot be resolved"),
        (
            "http://plain.test/",
            Some("API_TOKEN"),
            &["8.8.8.8"],
            "plain HTTP",
        ),
        (
            "http://plain.test/?k=fakeZq81Lm42Rt07Vw55",
            None,
            &["8.8.8.8"],
            "plain HTTP",
        ),
        (
            "https://good.test@evil.test/",
            None,
            &["8.8.8.8"],
            "user part",
        ),
        (
            "file:///etc/passwd",
            None,
            &["8.8.8.8"],
            "only http and https",
        ),
    ] {
        let (error, dialled) = attempt(url, bearer, answers).await;
        assert!(
            error.starts_with("Request blocked: ") && error.contains(reason) && dialled.is_empty(),
            "{url}: {error}"
        );
    }
}
