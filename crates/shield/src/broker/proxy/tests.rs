//! A panic, in a request and under the lock that the broker shares with the project's view.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use data_encoding::BASE64;
use hushgate_inventory::{Context, Injection, Inventory};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::broker::Broker;
use crate::stand_ins::{Exemptions, StandIns};

#[tokio::test]
async fn a_panic_in_one_request_is_answered_and_the_connection_goes_on() {
    async fn work(request: Request<Incoming>) -> Response<Body> {
        tokio::task::yield_now().await;
        assert_ne!(request.uri().path(), "/panic", "fakeZq81");
        reply(StatusCode::OK, "fine".to_owned())
    }
    let (mut client, server) = tokio::io::duplex(4096);
    let service = service_fn(|request| served(work(request)));
    tokio::spawn(
        hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(server), service),
    );

    let requests = "GET /panic HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\nconnection: close\r\n\r\n";
    client.write_all(requests.as_bytes()).await.unwrap();
    let mut answers = String::new();
    client.read_to_string(&mut answers).await.unwrap();
    assert!(
        answers.starts_with("HTTP/1.1 502") && answers.contains("internal error"),
        "{answers}"
    );
    assert!(
        answers.ends_with("fine") && !answers.contains("Zq81"),
        "{answers}"
    );
}

#[test]
fn the_broker_answers_after_a_panic_under_its_lock() {
    let home = tempfile::tempdir().unwrap();
    let context = Context {
        directory: home.path().to_owned(),
        environment: BTreeMap::from([("HOME".into(), home.path().into())]),
        policy_file: home.path().join("none"),
    };
    let inventory = Inventory::load(context, Injection::None).unwrap();
    let shared = StandIns::new(inventory, Exemptions::default())
        .unwrap()
        .share();
    let broker = Broker::start(&shared, Some(Vec::new())).unwrap();
    let panicking = std::thread::spawn(move || {
        let _held = shared.lock();
        panic!("in another request");
    });
    assert!(panicking.join().is_err());

    let url = Url::parse(&broker.url).unwrap();
    let login = BASE64.encode(format!("{}:{}", url.username(), url.password().unwrap()).as_bytes());
    let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, broker.port)).unwrap();
    let headers = format!("proxy-authorization: Basic {login}\r\nconnection: close\r\n");
    write!(client, "GET http://other.test/ HTTP/1.1\r\n{headers}\r\n").unwrap();
    let mut answer = String::new();
    client.read_to_string(&mut answer).unwrap();
    assert!(answer.contains("not among --only-hosts"), "{answer}");
}
