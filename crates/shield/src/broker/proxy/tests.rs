//! Runs a whole broker. Each test limits it to mocks of its own on loopback.

use std::net::Ipv4Addr;

use data_encoding::BASE64;
use hushgate_connect::network::Socket;
use hushgate_core::url::UrlParts;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinHandle;

use super::*;
use crate::broker::Broker;
use crate::broker::testing::{World, rules, tls_client};

/// The header for the login `me:madeUpZq81`, which is the user's at a proxy of theirs.
const USERS_LOGIN: &str = "Basic bWU6bWFkZVVwWnE4MQ==";

/// A server that answers one request, and quotes its head in the answer's body.
struct Mock {
    address: String,
    head: JoinHandle<String>,
}

impl Mock {
    async fn answering(status: &'static str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let head = tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            let head = read_head(&mut socket).await;
            let answer = format!(
                "HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n{head}",
                head.len()
            );
            socket.write_all(answer.as_bytes()).await.unwrap();
            head
        });
        Self { address, head }
    }

    /// Returns a world whose user has this mock as the proxy for everything.
    fn as_proxy(&self) -> World {
        World::with_variables(&[(
            "all_proxy",
            &format!("http://me:madeUpZq81@{}", self.address),
        )])
    }
}

async fn read_head(socket: &mut impl Socket) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(socket.read_u8().await.unwrap().into());
    }
    head
}

fn start(world: &World, only_hosts: &[&str]) -> Broker {
    Broker::start(&world.stand_ins, Some(rules(only_hosts))).unwrap()
}

/// Returns the header with which a client logs in to `broker`.
fn login(broker: &Broker) -> String {
    let parts = UrlParts::parse(broker.url.as_bytes()).unwrap();
    let login = &broker.url[parts.user.unwrap().start..parts.password.unwrap().end];
    format!(
        "proxy-authorization: Basic {}\r\n",
        BASE64.encode(login.as_bytes())
    )
}

async fn client_of(broker: &Broker) -> TcpStream {
    TcpStream::connect((Ipv4Addr::LOCALHOST, broker.port))
        .await
        .unwrap()
}

/// Sends one request on `socket`, and returns all of the answer.
async fn exchange(mut socket: impl Socket, request: &str, headers: &str) -> String {
    let request = format!("{request} HTTP/1.1\r\n{headers}connection: close\r\n\r\n");
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    answer
}

async fn ask(broker: &Broker, request: &str) -> String {
    exchange(client_of(broker).await, request, &login(broker)).await
}

/// Returns the socket after a `CONNECT` that has succeeded.
async fn connected(broker: &Broker, authority: &str) -> TcpStream {
    let mut client = client_of(broker).await;
    let request = format!("CONNECT {authority} HTTP/1.1\r\n{}\r\n", login(broker));
    client.write_all(request.as_bytes()).await.unwrap();
    let head = read_head(&mut client).await;
    assert!(head.starts_with("HTTP/1.1 200"), "{head}");
    client
}

#[tokio::test]
async fn a_client_needs_the_login_of_this_run() {
    let world = World::new();
    let broker = start(&world, &[]);
    let another_run = start(&world, &[]);

    for headers in [String::new(), login(&another_run)] {
        for request in ["CONNECT shop.test:443", "GET http://shop.test/"] {
            let answer = exchange(client_of(&broker).await, request, &headers).await;
            assert!(answer.starts_with("HTTP/1.1 407"), "{answer}");
        }
    }
}

#[tokio::test]
async fn a_host_outside_only_hosts_is_refused_even_if_it_has_a_key() {
    let world = World::new();

    let answer = ask(&start(&world, &[]), "CONNECT shop.test:443").await;

    assert!(answer.starts_with("HTTP/1.1 403"), "{answer}");
    assert!(
        answer.ends_with("shop.test is not among --only-hosts\n"),
        "{answer}"
    );
}

#[tokio::test]
async fn a_host_without_a_key_is_tunnelled_byte_for_byte() {
    let world = World::new();
    let server = Mock::answering("200 OK").await;
    let broker = start(&world, &[&server.address]);
    let header = format!("x-key: {}\r\n", world.stand_in("SHOP_KEY"));

    let answer = exchange(connected(&broker, &server.address).await, "GET /", &header).await;

    let sent = format!("GET / HTTP/1.1\r\n{header}connection: close\r\n\r\n");
    assert_eq!(server.head.await.unwrap(), sent);
    assert!(answer.ends_with(&sent), "{answer}");
    assert!(world.audit_log().is_empty());
}

#[tokio::test]
async fn a_tunnel_that_cannot_be_made_fails_the_connect() {
    let proxy = Mock::answering("503 Busy").await;
    let world = proxy.as_proxy();

    let answer = ask(&start(&world, &["other.test"]), "CONNECT other.test:443").await;

    assert!(answer.starts_with("HTTP/1.1 502"), "{answer}");
    assert!(answer.contains("the proxy answered 503"), "{answer}");
}

#[tokio::test]
async fn a_host_with_a_key_is_opened_and_its_failure_is_logged() {
    let proxy = Mock::answering("503 Busy").await;
    let world = proxy.as_proxy();
    let broker = start(&world, &["shop.test"]);
    let socket = connected(&broker, "shop.test:443").await;
    let client = tls_client(socket, &broker.bundle, "shop.test")
        .await
        .unwrap();
    let headers = format!(
        "host: shop.test\r\nx-key: {}\r\n",
        world.stand_in("SHOP_KEY")
    );

    let answer = exchange(client, "GET /", &headers).await;

    assert!(answer.starts_with("HTTP/1.1 502"), "{answer}");
    assert!(
        proxy
            .head
            .await
            .unwrap()
            .starts_with("CONNECT shop.test:443 ")
    );
    assert_eq!(
        world.audit_log(),
        ["sent [SHOP_KEY] shop.test", "failed [SHOP_KEY] shop.test"]
    );
}

#[tokio::test]
async fn a_request_that_names_another_host_is_refused_before_any_swap() {
    let proxy = Mock::answering("503 Busy").await;
    let world = proxy.as_proxy();
    let broker = start(&world, &["shop.test"]);
    let socket = connected(&broker, "shop.test:443").await;
    let client = tls_client(socket, &broker.bundle, "shop.test")
        .await
        .unwrap();
    let headers = format!(
        "host: other.test\r\nx-key: {}\r\n",
        world.stand_in("SHOP_KEY")
    );

    let answer = exchange(client, "GET /", &headers).await;

    assert!(answer.starts_with("HTTP/1.1 403"), "{answer}");
    assert_eq!(world.audit_log(), ["refused [] shop.test"]);
}

#[tokio::test]
async fn plain_http_carries_the_stand_in_and_not_the_brokers_login() {
    let proxy = Mock::answering("200 OK").await;
    let world = proxy.as_proxy();
    let broker = start(&world, &["shop.test"]);
    let header = format!("x-key: {}\r\n", world.stand_in("SHOP_KEY"));
    let headers = login(&broker) + &header;

    exchange(client_of(&broker).await, "GET http://shop.test/", &headers).await;

    let head = proxy.head.await.unwrap();
    assert!(
        head.contains(&header) && head.contains(USERS_LOGIN),
        "{head}"
    );
    assert!(!head.contains(&login(&broker)), "{head}");
}

#[tokio::test]
async fn https_without_connect_is_refused() {
    let world = World::new();

    let answer = ask(&start(&world, &[]), "GET https://shop.test/").await;

    assert!(
        answer.contains("does not use CONNECT for https"),
        "{answer}"
    );
}

#[tokio::test]
async fn trace_is_refused_where_it_would_echo_the_users_proxy_login() {
    let proxy = Mock::answering("200 OK").await;
    let world = proxy.as_proxy();

    let answer = ask(&start(&world, &["other.test"]), "TRACE http://other.test/").await;

    assert!(answer.starts_with("HTTP/1.1 403"), "{answer}");
    assert!(answer.contains("does not pass TRACE on"), "{answer}");
}

#[tokio::test]
async fn trace_passes_where_there_is_no_login_to_echo() {
    let world = World::new();
    let server = Mock::answering("200 OK").await;
    let broker = start(&world, &[&server.address]);

    let answer = ask(&broker, &format!("TRACE http://{}/", server.address)).await;

    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    assert!(!answer.contains("authorization"), "{answer}");
}

#[tokio::test]
async fn the_users_proxy_login_is_masked_in_an_error_page() {
    let proxy = Mock::answering("400 Bad Request").await;
    let world = proxy.as_proxy();

    let answer = ask(&start(&world, &["other.test"]), "GET http://other.test/").await;

    assert!(proxy.head.await.unwrap().contains(USERS_LOGIN));
    assert!(
        answer.contains("proxy-login") && !answer.contains(USERS_LOGIN),
        "{answer}"
    );
}

#[tokio::test]
async fn the_broker_answers_after_a_panic_under_its_lock() {
    let world = World::new();
    let broker = start(&world, &[]);
    let shared = world.stand_ins.clone();
    let panicking = std::thread::spawn(move || {
        let _held = shared.lock();
        panic!("in another request");
    });
    assert!(panicking.join().is_err());

    let answer = ask(&broker, "GET http://other.test/").await;

    assert!(answer.contains("not among --only-hosts"), "{answer}");
}
