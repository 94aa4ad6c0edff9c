//! These tests connect only to mocks that they have started on loopback.

use std::net::Ipv4Addr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use super::*;

/// The header for the login `me:made-up`.
const LOGIN: &str = "Basic bWU6bWFkZS11cA==";

const OK: &str = "HTTP/1.1 200 OK\r\n\r\n";

fn context(variables: &[(&str, &str)]) -> Context {
    Context {
        directory: "/nonexistent".into(),
        environment: variables
            .iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        policy_file: "/nonexistent".into(),
    }
}

fn upstream(variables: &[(&str, &str)]) -> Upstream {
    Upstream::new(&context(variables), None)
}

fn limited(variables: &[(&str, &str)], only_hosts: &[&str]) -> Upstream {
    let rules = only_hosts.iter().map(|rule| rule.parse().unwrap());
    Upstream::new(&context(variables), Some(rules.collect()))
}

fn destination(url: &str) -> Destination {
    Destination::parse(url).unwrap()
}

/// Returns the host and port of the proxy for `url`, or `direct`.
fn route(upstream: &Upstream, url: &str) -> String {
    match upstream.proxy_for(&destination(url)).unwrap() {
        Some(proxy) => proxy.authority().unwrap().to_owned(),
        None => "direct".to_owned(),
    }
}

async fn failure_to_connect(upstream: &Upstream, url: &str) -> String {
    let outcome = upstream.connect(&destination(url)).await;
    outcome.err().unwrap().to_string()
}

/// A server that answers one request.
struct Mock {
    port: u16,
    /// It gives the head of that request.
    head: JoinHandle<String>,
}

impl Mock {
    async fn answering(answer: &'static str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let head = tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await.unwrap();
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(socket.read_u8().await.unwrap().into());
            }
            socket.write_all(answer.as_bytes()).await.unwrap();
            head
        });
        Self { port, head }
    }

    fn as_proxy(&self) -> String {
        format!("http://me:made-up@127.0.0.1:{}", self.port)
    }
}

async fn forward(upstream: &Upstream, url: &str) {
    let request = Request::get(url)
        .header(header::HOST, "other.test")
        .body(whole(""))
        .unwrap();
    upstream.forward(&destination(url), request).await.unwrap();
}

#[test]
fn each_scheme_has_its_own_variable_and_lower_case_wins() {
    let upstream = upstream(&[
        ("https_proxy", "http://lower.test:1"),
        ("HTTPS_PROXY", "http://upper.test:2"),
        ("ALL_PROXY", "http://all.test:3"),
    ]);

    assert_eq!(route(&upstream, "https://api.test/"), "lower.test:1");
    assert_eq!(route(&upstream, "http://api.test/"), "all.test:3");
}

#[test]
fn no_proxy_names_domains_addresses_and_ranges() {
    let upstream = upstream(&[
        ("all_proxy", "http://proxy.test:1"),
        ("NO_PROXY", "inner.test, 10.0.0.0/8,::1"),
    ]);

    for host in ["inner.test", "a.inner.test:8443", "10.1.2.3", "[::1]:8443"] {
        assert_eq!(
            route(&upstream, &format!("https://{host}/")),
            "direct",
            "{host}"
        );
    }
    for host in ["winner.test", "inner.test.other.test", "11.1.2.3", "[::2]"] {
        assert_eq!(
            route(&upstream, &format!("https://{host}/")),
            "proxy.test:1",
            "{host}"
        );
    }
}

#[test]
fn the_broker_is_used_only_where_it_is_the_proxy_for_https() {
    let brokered = context(&[
        (Context::BROKER, "127.0.0.1:7"),
        ("all_proxy", "http://me:made-up@127.0.0.1:7"),
        ("no_proxy", "localhost"),
    ]);
    assert!(Upstream::broker_for(&brokered, &destination("https://api.test")).is_some());
    assert!(Upstream::broker_for(&brokered, &destination("http://api.test")).is_none());
    assert!(Upstream::broker_for(&brokered, &destination("https://localhost")).is_none());

    let changed = context(&[
        (Context::BROKER, "127.0.0.1:7"),
        ("all_proxy", "http://127.0.0.1:8"),
    ]);
    assert!(Upstream::broker_for(&changed, &destination("https://api.test")).is_none());

    let outside = context(&[("all_proxy", "http://127.0.0.1:7")]);
    assert!(Upstream::broker_for(&outside, &destination("https://api.test")).is_none());
}

#[test]
fn only_a_host_that_is_named_in_full_may_be_private() {
    let named = destination("https://db.corp.test");
    let other = destination("https://www.corp.test");
    let limited = limited(&[], &["*.corp.test", "db.corp.test"]);

    assert_eq!(limited.allowance_for(&named), Allowance::ByName);
    assert_eq!(limited.allowance_for(&other), Allowance::None);
    assert_eq!(upstream(&[]).allowance_for(&other), Allowance::ByName);
}

#[tokio::test]
async fn a_wildcard_does_not_open_loopback() {
    let server = Mock::answering(OK).await;
    let url = format!("https://localhost:{}", server.port);

    let error = failure_to_connect(&limited(&[], &["*.localhost"]), &url).await;

    assert!(
        error.contains("a wildcard in --only-hosts does not open"),
        "{error}"
    );
}

#[tokio::test]
async fn only_hosts_holds_through_a_proxy_too() {
    let proxy = Mock::answering(OK).await;
    let upstream = limited(&[("all_proxy", &proxy.as_proxy())], &["api.test:443"]);

    let error = failure_to_connect(&upstream, "https://api.test:8443").await;

    assert_eq!(
        error,
        "Request blocked: api.test:8443 is not among --only-hosts"
    );
    assert_eq!(upstream.login_for(&destination("http://other.test")), None);
}

#[tokio::test]
async fn a_tunnel_is_asked_for_with_the_users_login() {
    let proxy = Mock::answering("HTTP/1.1 200 OK\r\n\r\nfrom the server").await;
    let upstream = upstream(&[("https_proxy", &proxy.as_proxy())]);

    let mut tunnel = upstream
        .connect(&destination("https://api.test/a?b"))
        .await
        .unwrap();
    let mut received = String::new();
    tunnel.read_to_string(&mut received).await.unwrap();

    let head = proxy.head.await.unwrap();
    assert!(
        head.starts_with("CONNECT api.test:443 HTTP/1.1\r\n"),
        "{head}"
    );
    assert!(
        head.contains(&format!("proxy-authorization: {LOGIN}\r\n")),
        "{head}"
    );
    assert_eq!(received, "from the server");
}

#[tokio::test]
async fn of_a_proxys_refusal_only_the_status_is_told() {
    let proxy = Mock::answering("HTTP/1.1 403 made-up\r\ncontent-length: 7\r\n\r\nmade-up").await;
    let upstream = upstream(&[("https_proxy", &proxy.as_proxy())]);

    let error = failure_to_connect(&upstream, "https://api.test").await;

    assert_eq!(
        error,
        "Fetch failed: the proxy answered 403 Forbidden for api.test:443"
    );
}

#[tokio::test]
async fn a_proxy_of_another_kind_is_refused_and_not_gone_around() {
    let mock = Mock::answering(OK).await;
    let upstream = upstream(&[("all_proxy", &format!("socks5://127.0.0.1:{}", mock.port))]);

    let error = failure_to_connect(&upstream, &format!("https://127.0.0.1:{}", mock.port)).await;

    assert!(error.contains("must be an http:// one"), "{error}");
}

#[tokio::test]
async fn a_proxy_gets_the_whole_url_and_the_login() {
    let proxy = Mock::answering(OK).await;

    forward(
        &upstream(&[("http_proxy", &proxy.as_proxy())]),
        "http://api.test/a?b",
    )
    .await;

    let head = proxy.head.await.unwrap();
    assert!(
        head.starts_with("GET http://api.test/a?b HTTP/1.1\r\n"),
        "{head}"
    );
    assert!(head.contains("host: api.test\r\n"), "{head}");
    assert!(head.contains(LOGIN), "{head}");
}

#[tokio::test]
async fn a_server_gets_the_path_and_no_login() {
    let proxy = Mock::answering(OK).await;
    let server = Mock::answering(OK).await;
    let upstream = upstream(&[("http_proxy", &proxy.as_proxy()), ("no_proxy", "127.0.0.1")]);
    let authority = format!("127.0.0.1:{}", server.port);

    forward(&upstream, &format!("http://{authority}/a?b")).await;

    let head = server.head.await.unwrap();
    assert_eq!(
        head,
        format!("GET /a?b HTTP/1.1\r\nhost: {authority}\r\n\r\n")
    );
}
