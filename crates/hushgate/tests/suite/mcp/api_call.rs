//! Against servers on loopback that the test starts. The address rules themselves are tested in `hushgate-net`.

use std::io::Write;

use data_encoding::BASE64;
use serde_json::{Value, json};

use super::client::call;
use super::web::{Web, redirect, response};
use crate::world::{MARKER, Ran, SECRET, World, assert_has};

const CONFIG: &str = "~/.config/hushgate/config.toml";

/// With `localhost` opened, and `more` in the config.
fn world(more: &str) -> World {
    World::with_secret().file(
        CONFIG,
        format!("allow_private = ['localhost', '*.test']\n{more}"),
    )
}

fn with_token(world: &World, url: &str) -> Value {
    call(
        world,
        "api_call",
        json!({"url": url, "auth_env_key": "API_TOKEN"}),
    )
}

#[track_caller]
fn assert_failed(reply: &Value, start: &str, reason: &str) {
    let body = reply["body"].as_str().unwrap();
    assert!(
        reply["status"] == 0
            && reply["headers"] == json!({})
            && body.starts_with(start)
            && body.contains(reason),
        "{reply}"
    );
    assert!(!reply.to_string().contains(SECRET));
}

#[test]
fn sends_secrets_by_name_masks_the_answer_and_names_the_host() {
    let web = Web::start(|request| {
        response(
            201,
            &format!("x-seen: {SECRET}\r\nx-{SECRET}: 1\r\n"),
            request,
        )
    });
    let headers = json!({"X-Api-Key": "k {{API_TOKEN}} {{ not a key }}", "Host": "other.test"});
    let reply = call(
        &world(""),
        "api_call",
        json!({"url": web.url("/a?b#c"), "method": "PUT", "headers": headers, "body": "é", "auth_env_key": "API_TOKEN"}),
    );
    let request = web.requests().concat();
    assert_has(
        &request,
        &[
            "PUT /a?b HTTP/1.1\r\nhost: localhost:",
            &format!("authorization: Bearer {SECRET}\r\n"),
            &format!("x-api-key: k {SECRET} {{{{ not"),
            "\r\n\r\né",
        ],
    );
    assert_eq!(
        (
            &reply["status"],
            &reply["body"],
            &reply["headers"]["x-seen"]
        ),
        (
            &json!(201),
            &json!(request.replace(SECRET, MARKER)),
            &json!(MARKER)
        )
    );
    assert_has(
        &reply["warnings"].to_string(),
        &[
            &format!("API_TOKEN was sent to localhost:{}", web.port),
            "host header was left out",
        ],
    );
    assert!(
        !reply
            .to_string()
            .to_lowercase()
            .contains(&SECRET.to_lowercase())
            && !request.contains("other.test")
    );
}

#[test]
fn basic_authentication_hides_even_a_weak_password() {
    let web =
        Web::start(|request| response(200, "", request.split("Basic ").nth(1).unwrap().trim()));
    let world = world("").file(".env", "DB_USER=app\nDB_PASSWORD=postgres\n");
    let reply = call(
        &world,
        "api_call",
        json!({"url": web.url("/"), "basic_auth": {"username": "{{DB_USER}}", "password_env_key": "DB_PASSWORD"}}),
    );
    assert_has(
        &web.requests()[0],
        &[&format!(
            "authorization: Basic {}",
            BASE64.encode(b"app:postgres")
        )],
    );
    assert_eq!(reply["body"], "[REDACTED:DB_PASSWORD]");
}

#[test]
fn a_wrong_key_or_a_line_break_is_an_error_and_nothing_is_sent() {
    let (web, world) = (
        Web::echo(),
        world("")
            .file(".env.local", "EMPTY=\nBROKEN=\"fakeLine1\\r\\nX-Added: 1\"")
            .variable("OWN_TOKEN", "fakeOwn81Lm"),
    );
    for (mut arguments, reason) in [
        (json!({"auth_env_key": "NOPE"}), "NOPE is not a key"),
        (json!({"auth_env_key": "OWN_TOKEN"}), "not a key"),
        (json!({"auth_env_key": SECRET}), "not a key"),
        (json!({"headers": {"A": "{{NOPE}}"}}), "NOPE is not a key"),
        (json!({"auth_env_key": "EMPTY"}), "EMPTY is empty"),
        (json!({"auth_env_key": "BROKEN"}), "line break"),
        (json!({"headers": {"A": "b\nX-Added: 1"}}), "line break"),
        (
            json!({"headers": {"A: b\r\nC": "1"}}),
            "not a header's name",
        ),
    ] {
        arguments["url"] = web.url("/").into();
        assert_failed(&call(&world, "api_call", arguments), "Error: ", reason);
    }
    assert_eq!(web.requests(), [""; 0]);
}

#[test]
fn a_private_address_is_dialled_only_where_a_trusted_config_names_it() {
    let web = Web::echo();
    let world = World::with_secret().file(
        "hushgate.toml",
        format!("allow_private = ['localhost:{}']", web.port),
    );
    let reaches = |host: &str| {
        call(
            &world,
            "api_call",
            json!({"url": format!("http://{host}:{}/", web.port)}),
        )
    };
    assert_failed(&reaches("localhost"), "Request blocked: ", "allow_private");
    world.hushgate(&["trust", "--yes"]).ok();
    for host in ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        assert_failed(&reaches(host), "Request blocked: ", "private address");
    }
    assert_eq!(web.requests(), [""; 0]);
    assert_eq!(reaches("localhost")["status"], 200);
}

#[test]
fn a_secret_goes_only_to_its_hosts_and_the_allowlist_narrows_further() {
    let (own, other) = (Web::echo(), Web::echo());
    let bound = || {
        world(&format!(
            "keys.API_TOKEN.hosts = ['localhost:{}']",
            own.port
        ))
        .file(
            ".env.local",
            "APP=shop\nALIAS=x-${API_TOKEN}\nOPENAI_API_KEY=fakeOld9Xk27Pq",
        )
    };
    assert_eq!(with_token(&bound(), &own.url("/")).get("warnings"), None);
    for arguments in [
        json!({"auth_env_key": "API_TOKEN"}),
        json!({"auth_env_key": "ALIAS"}),
        json!({"auth_env_key": "OPENAI_API_KEY"}),
        json!({"method": "POST", "body": SECRET}),
        json!({"headers": {"X-Key": format!("{{{{APP}}}} {SECRET}")}}),
        json!({"basic_auth": {"username": SECRET, "password_env_key": "APP"}}),
    ] {
        let mut arguments = arguments;
        arguments["url"] = other.url("/").into();
        assert_failed(
            &call(&bound(), "api_call", arguments),
            "Request blocked: ",
            "may go only to",
        );
    }
    let listed = |world: World, hosts: &str| world.variable("SECURE_API_ALLOWED_HOSTS", hosts);
    assert_failed(
        &with_token(&listed(bound(), "localhost"), &other.url("/")),
        "Request blocked: ",
        "may go only to",
    );
    assert_failed(
        &with_token(&listed(bound(), "*.example.test"), &own.url("/")),
        "Request blocked: ",
        "SECURE_API_ALLOWED_HOSTS",
    );
    assert_eq!((own.requests().len(), other.requests().len()), (1, 0));
    assert_eq!(
        with_token(
            &listed(world(""), "a.test, https://LocalHost:1"),
            &other.url("/")
        )
        .get("warnings"),
        None
    );
    assert_eq!(
        call(
            &listed(world(""), "a.test"),
            "api_call",
            json!({"url": other.url("/")})
        )["status"],
        200
    );
    assert_eq!(other.requests().len(), 2);
}

#[test]
fn redirects_keep_or_drop_the_method_and_the_secrets() {
    let other = Web::echo();
    let elsewhere = other.url("/there");
    let web =
        Web::start(
            move |request| match request.split(['/', ' ']).collect::<Vec<_>>()[2..4] {
                ["same", status] => redirect(status.parse().unwrap(), "/end/0"),
                ["cross", status] => redirect(status.parse().unwrap(), &elsewhere),
                ["hops", left] if left != "0" => {
                    redirect(302, &format!("/hops/{}", left.parse::<u8>().unwrap() - 1))
                }
                _ => response(200, "", request),
            },
        );
    let headers =
        json!({"X-Key": "{{API_TOKEN}}", "X-Typed": SECRET, "Cookie": "a=1", "X-Plain": "kept"});
    let post = |path: &str| {
        call(
            &world(""),
            "api_call",
            json!({"url": web.url(path), "method": "POST", "body": "data", "headers": headers, "auth_env_key": "API_TOKEN"}),
        )
    };
    for (status, start, end) in [
        (301, "GET", "\r\n"),
        (302, "GET", "\r\n"),
        (303, "GET", "\r\n"),
        (307, "POST", "data"),
        (308, "POST", "data"),
    ] {
        for (path, secrets) in [("same", 3), ("cross", 0)] {
            let reply = post(&format!("/{path}/{status}"));
            let arrived = reply["body"].as_str().unwrap();
            assert!(
                arrived.starts_with(start)
                    && arrived.ends_with(end)
                    && arrived.contains("x-plain: kept"),
                "{reply}"
            );
            assert_eq!(
                (arrived.matches(MARKER).count(), arrived.contains("cookie")),
                (secrets, secrets > 0),
                "{reply}"
            );
        }
    }
    assert!(!other.requests().concat().contains(SECRET));
    assert_eq!(post("/hops/5")["status"], 200);
    assert_failed(
        &post("/hops/6"),
        "Request blocked: ",
        "more than 5 redirects",
    );
}

#[test]
fn a_refused_hop_is_never_dialled() {
    let target = Web::echo();
    let port = target.port;
    let web = Web::start(move |request| {
        redirect(
            302,
            &format!(
                "http://{}:{port}/?k={SECRET}",
                request.split(['/', ' ']).nth(2).unwrap()
            ),
        )
    });
    assert_failed(
        &with_token(&world(""), &web.url("/127.0.0.1")),
        "Request blocked: redirected to",
        "private address",
    );
    let bound = world(&format!(
        "keys.API_TOKEN.hosts = ['localhost:{}']",
        web.port
    ));
    assert_failed(
        &with_token(&bound, &web.url("/localhost")),
        "Request blocked: redirected to",
        "may go only to",
    );
    assert_failed(
        &call(&bound, "api_call", json!({"url": web.url("/localhost")})),
        "Request blocked: ",
        "may go only to",
    );
    assert_eq!((web.requests().len(), target.requests().len()), (3, 0));
}

#[test]
fn a_name_whose_answer_changes_is_checked_again() {
    let world = world("").file("/etc/hosts", "127.0.0.1 api.test\n");
    let hosts = world.path("/etc/hosts");
    let web = Web::start(move |_| {
        // On Linux this address reaches the same loopback server, and no name may open it.
        std::fs::write(&hosts, "0.0.0.0 api.test\n").unwrap();
        redirect(302, "/again")
    });
    assert_failed(
        &with_token(&world, &format!("http://api.test:{}/", web.port)),
        "Request blocked: ",
        "reserved",
    );
    assert_eq!(web.requests().len(), 1);
}

#[test]
fn tls_checks_the_name_against_the_systems_roots_and_ssl_cert_file() {
    let ((system, system_root), (extra, extra_root)) = (
        Web::echo_with_tls("system.test"),
        Web::echo_with_tls("extra.test"),
    );
    let world = world("")
        .file(
            "/etc/hosts",
            "127.0.0.1 system.test extra.test wrong.test\n",
        )
        .file("/etc/ssl/certs/ca-certificates.crt", system_root)
        .file("extra.pem", extra_root);
    let fetch = |world: &World, name: &str, web: &Web| {
        with_token(world, &format!("https://{name}.test:{}/", web.port))
    };
    assert_eq!(fetch(&world, "system", &system)["status"], 200);
    assert_failed(
        &fetch(&world, "extra", &extra),
        "Fetch failed: ",
        "certificate",
    );
    let file = world.path("extra.pem");
    let world = world.variable("SSL_CERT_FILE", file);
    assert_failed(
        &fetch(&world, "wrong", &extra),
        "Fetch failed: ",
        "certificate",
    );
    assert_eq!(extra.requests().concat(), "");
    assert_eq!(
        [
            &fetch(&world, "system", &system)["status"],
            &fetch(&world, "extra", &extra)["status"]
        ],
        [200; 2]
    );
}

#[test]
fn compressed_bodies_are_decoded_before_masking_up_to_the_limit() {
    let world = world("");
    let fetch = |encoding: &str, body: Vec<u8>| {
        let answer = response(200, &format!("content-encoding: {encoding}\r\n"), body);
        call(
            &world,
            "api_call",
            json!({"url": Web::start(move |_| answer.clone()).url("/")}),
        )
    };
    let packed =
        |program: &str, text: &[u8]| Ran::of(world.command("sh").args(["-c", program]), text).bytes;
    let text = format!("key {SECRET}");
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    zlib.write_all(text.as_bytes()).unwrap();
    assert_eq!(
        fetch("deflate", zlib.finish().unwrap())["body"],
        format!("key {MARKER}")
    );
    for (encoding, program) in [
        ("gzip", "gzip"),
        ("br", "brotli -q 1"),
        ("zstd", "zstd"),
        ("GZIP, br", "gzip | brotli -q 1"),
    ] {
        assert_eq!(
            fetch(encoding, packed(program, text.as_bytes()))["body"],
            format!("key {MARKER}"),
            "{encoding}"
        );
        assert_failed(
            &fetch(encoding, packed(program, &vec![b' '; (16 << 20) + 1])),
            "Fetch failed: ",
            "16 MiB",
        );
        assert_failed(
            &fetch(encoding, text.clone().into_bytes()),
            "Fetch failed: ",
            "cannot be decoded",
        );
    }
    assert_eq!(
        fetch("gzip", packed("gzip", &vec![b' '; 16 << 20]))["body"]
            .as_str()
            .unwrap()
            .len(),
        16 << 20
    );
    assert_failed(
        &fetch("identity", vec![b' '; (16 << 20) + 1]),
        "Fetch failed: ",
        "16 MiB",
    );
    assert_eq!(
        fetch("UTF-8", text.into_bytes())["body"],
        format!("key {MARKER}")
    );
    assert_failed(
        &fetch("compress", vec![0x1f, 0x9d, 0x90]),
        "Fetch failed: ",
        "unknown encoding",
    );
}

#[test]
fn the_time_out_covers_the_body() {
    let web = Web::start(|_| b"HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\nhalf".to_vec());
    assert_failed(
        &call(
            &world(""),
            "api_call",
            json!({"url": web.url("/"), "timeout_ms": 300}),
        ),
        "Fetch failed: ",
        "timed out after 300 ms",
    );
}

#[test]
fn call_is_the_same_on_the_command_line() {
    let (web, world) = (
        Web::start(|request| {
            response(
                if request.starts_with("GET") { 404 } else { 200 },
                "",
                request,
            )
        }),
        world("").variable("OWN_TOKEN", "fakeOwn81Lm"),
    );
    let posted = world.pipe(
        &[
            "call",
            &web.url("/"),
            "--bearer",
            "API_TOKEN",
            "-H",
            "X-Own: {{OWN_TOKEN}}",
            "--data-file",
            "-",
        ],
        "data",
    );
    assert_has(&posted.err, &["API_TOKEN was sent to localhost"]);
    assert_has(
        &posted.ok(),
        &[
            "POST /",
            MARKER,
            "x-own: [REDACTED:OWN_TOKEN]",
            "\r\n\r\ndata",
        ],
    );
    assert_has(&web.requests()[0], &[SECRET, "fakeOwn81Lm"]);
    let missing = world.hushgate(&["call", "--json", "--basic", "me:API_TOKEN", &web.url("/")]);
    assert_eq!(
        (
            missing.code,
            &serde_json::from_str::<Value>(&missing.out).unwrap()["status"]
        ),
        (Some(1), &json!(404))
    );
    assert_has(
        &world
            .hushgate(&["call", "--bearer", SECRET, &web.url("/")])
            .failed(2),
        &[MARKER],
    );
    assert_has(
        &world
            .hushgate(&["call", &format!("http://127.0.0.1:{}/", web.port)])
            .failed(1),
        &["Request blocked"],
    );
}
