use http_body_util::BodyExt;
use hushgate_connect::decode::LARGEST_BODY;
use hyper::http::request::Builder;

use super::*;
use crate::broker::http::sigv4::tests::{sha256, signed_with};
use crate::broker::testing::{Frames, World, value};

const SHOP: &str = "https://shop.test";
const MAIL: &str = "https://mail.test";
const AWS: &str = "https://sqs.us-east-1.amazonaws.com";

/// The value of `MAIL_KEY` as a JSON string has it.
const MAIL_KEY_IN_JSON: &str = r#"Zq81/Lm42:Rt07+Vw55\"Hy37&Pd90"#;

/// Returns `request` as the server at `url` would get it.
async fn rewritten(
    world: &World,
    url: &str,
    request: Request<impl Arriving>,
) -> Result<Request<Bytes>, Error> {
    let snapshot = world.stand_ins.snapshot();
    let admitted = world.admitted(url);
    let mut usage = admitted.begin(&snapshot);
    let room = Room::new();

    let (head, body) = rewrite(request, &mut usage, &room)
        .await?
        .request
        .into_parts();
    usage.send(async {}).await;
    Ok(Request::from_parts(
        head,
        body.collect().await.unwrap().to_bytes(),
    ))
}

async fn refusal(world: &World, url: &str, request: Request<impl Arriving>) -> String {
    match rewritten(world, url, request).await {
        Err(Error::Blocked(reason)) => reason,
        other => panic!("{other:?}"),
    }
}

fn empty(request: Builder) -> Request<Body> {
    request.body(whole("")).unwrap()
}

/// Builds a request to AWS with this id and token, and signs it with `secret`.
fn aws_request(id: &str, secret: &str, token: &str) -> Request<Body> {
    let request = Request::post("/queue?b=2&a=1")
        .header("host", "sqs.us-east-1.amazonaws.com")
        .header("x-amz-date", "20260102T030405Z")
        .header("x-amz-security-token", token);
    signed_with(request, id, secret, "Action=ListQueues").map(whole)
}

fn aws_request_of_agent(world: &World) -> Request<Body> {
    aws_request(
        world.stand_in("AWS_ACCESS_KEY_ID"),
        world.stand_in("AWS_SECRET_ACCESS_KEY"),
        world.stand_in("AWS_SESSION_TOKEN"),
    )
}

#[tokio::test]
async fn only_the_keys_of_the_host_are_put_in_and_logged() {
    let world = World::new();
    let request = Request::get(format!("{SHOP}/a?key={}", world.stand_in("SHOP_KEY")))
        .header("x-shop", world.stand_in("SHOP_KEY"))
        .header("x-mail", world.stand_in("MAIL_KEY"))
        .header("x-loose", world.stand_in("LOOSE_KEY"));

    let sent = rewritten(&world, SHOP, empty(request)).await.unwrap();

    assert_eq!(
        sent.uri().to_string(),
        format!("/a?key={}", value("SHOP_KEY"))
    );
    assert_eq!(sent.headers()["host"], "shop.test");
    assert_eq!(sent.headers()["x-shop"], value("SHOP_KEY"));
    assert_eq!(sent.headers()["x-mail"], world.stand_in("MAIL_KEY"));
    assert_eq!(sent.headers()["x-loose"], world.stand_in("LOOSE_KEY"));
    assert_eq!(world.audit_log(), ["sent [SHOP_KEY] shop.test"]);
}

#[tokio::test]
async fn the_headers_of_the_clients_connection_are_dropped() {
    let world = World::new();
    let request = Request::get("/")
        .header("proxy-authorization", world.stand_in("SHOP_KEY"))
        .header("connection", "close")
        .header("upgrade", "h2c")
        .header("expect", "100-continue");

    let sent = rewritten(&world, SHOP, empty(request)).await.unwrap();

    assert_eq!(Vec::from_iter(sent.headers().keys()), ["host"]);
    assert!(world.audit_log().is_empty());
}

#[tokio::test]
async fn split_cookies_are_joined_in_order() {
    let world = World::new();
    let request = Request::get("/")
        .header("cookie", "a=1")
        .header("cookie", format!("key={}", world.stand_in("SHOP_KEY")))
        .header("cookie", "z=2");

    let sent = rewritten(&world, SHOP, empty(request)).await.unwrap();

    let expected = format!("a=1; key={}; z=2", value("SHOP_KEY"));
    assert_eq!(
        Vec::from_iter(sent.headers().get_all("cookie")),
        [&expected]
    );
}

#[tokio::test]
async fn what_a_server_would_echo_or_relay_is_refused() {
    let world = World::new();

    for (method, uri) in [("TRACE", "/"), ("CONNECT", "/"), ("OPTIONS", "*")] {
        let request = empty(Request::builder().method(method).uri(uri));
        let reason = refusal(&world, SHOP, request).await;
        assert_eq!(reason, format!("the broker does not pass {method} on"));
    }
}

#[tokio::test]
async fn a_value_cannot_start_a_header_of_its_own() {
    let world = World::new();
    let request = Request::get("/").header("x-key", world.stand_in("LINES_KEY"));

    let reason = refusal(&world, MAIL, empty(request)).await;

    assert_eq!(
        reason,
        "the x-key header would hold a line break or a control character"
    );
}

#[tokio::test]
async fn a_stand_in_in_a_body_is_swapped_wherever_its_chunks_break() {
    let world = World::new();
    let body = format!(r#"{{"key":"{}"}}"#, world.stand_in("MAIL_KEY"));
    let expected = format!(r#"{{"key":"{MAIL_KEY_IN_JSON}"}}"#);

    for size in 1..=body.len() {
        let request = Request::post("/")
            .header("content-type", "application/JSON")
            .header("transfer-encoding", "chunked")
            .body(Frames::of(&body, size));

        let sent = rewritten(&world, MAIL, request.unwrap()).await.unwrap();

        assert_eq!(sent.body(), &expected, "in chunks of {size}");
        assert_eq!(sent.headers()["content-length"], expected.len().to_string());
        assert!(!sent.headers().contains_key("transfer-encoding"));
    }
}

#[tokio::test]
async fn a_body_that_no_key_may_go_into_passes_unchanged() {
    let world = World::new();
    let body = world.stand_in("SHOP_KEY");
    let request = Request::post("/").body(Frames::of(body, 7)).unwrap();

    let sent = rewritten(&world, SHOP, request).await.unwrap();

    assert_eq!(sent.body(), body);
    assert!(world.audit_log().is_empty());
}

#[tokio::test]
async fn the_limit_holds_only_for_a_body_that_must_be_held() {
    let world = World::new();
    let large = Bytes::from(vec![0; LARGEST_BODY + 1]);

    let passed = rewritten(&world, SHOP, Request::new(whole(large.clone()))).await;
    assert_eq!(passed.unwrap().body().len(), large.len());

    let to_change = Request::new(whole(large.clone()));
    assert!(refusal(&world, MAIL, to_change).await.contains("16 MiB"));

    let to_sign = aws_request_of_agent(&world).map(|_| whole(large));
    assert!(refusal(&world, AWS, to_sign).await.contains("16 MiB"));
}

#[tokio::test]
async fn the_payload_hash_follows_a_changed_body_if_it_was_that_bodys() {
    let world = World::new();
    let body = world.stand_in("MAIL_KEY");

    for (given, expected) in [
        (sha256(body), sha256(&value("MAIL_KEY"))),
        (sha256("another body"), sha256("another body")),
        ("UNSIGNED-PAYLOAD".to_owned(), "UNSIGNED-PAYLOAD".to_owned()),
    ] {
        let request = Request::put("/").header("x-amz-content-sha256", given);
        let request = request.body(whole(body.to_owned())).unwrap();

        let sent = rewritten(&world, MAIL, request).await.unwrap();

        assert_eq!(sent.body(), &value("MAIL_KEY"));
        assert_eq!(sent.headers()["x-amz-content-sha256"], expected);
    }
}

#[tokio::test]
async fn a_request_that_stand_ins_signed_is_as_if_the_real_keys_had() {
    let world = World::new();
    let real = aws_request(
        &value("AWS_ACCESS_KEY_ID"),
        &value("AWS_SECRET_ACCESS_KEY"),
        &value("AWS_SESSION_TOKEN"),
    );

    let sent = rewritten(&world, AWS, aws_request_of_agent(&world))
        .await
        .unwrap();

    assert_eq!(sent.headers(), real.headers());
    assert_eq!(sent.body(), "Action=ListQueues");
    let keys = "[AWS_ACCESS_KEY_ID,AWS_SECRET_ACCESS_KEY,AWS_SESSION_TOKEN]";
    assert_eq!(
        world.audit_log(),
        [format!("sent {keys} sqs.us-east-1.amazonaws.com")]
    );
}

#[tokio::test]
async fn a_signature_that_does_not_fit_the_request_or_the_host_is_refused() {
    let world = World::new();

    let changed = aws_request_of_agent(&world).map(|_| whole("Action=DeleteQueue"));
    assert!(
        refusal(&world, AWS, changed)
            .await
            .contains("is not from a key")
    );

    let elsewhere = aws_request_of_agent(&world);
    assert!(
        refusal(&world, SHOP, elsewhere)
            .await
            .contains("is not from a key")
    );
}

#[tokio::test]
async fn the_session_token_goes_with_no_signature_but_the_brokers() {
    let world = World::new();
    let token = world.stand_in("AWS_SESSION_TOKEN");
    let unsigned = empty(Request::get("/").header("x-amz-security-token", token));
    let signed_by_client = aws_request("OWNID", "the client's own", token);

    for request in [unsigned, signed_by_client] {
        let authorization = request.headers().get("authorization").cloned();

        let sent = rewritten(&world, AWS, request).await.unwrap();

        assert_eq!(sent.headers()["x-amz-security-token"], token);
        assert_eq!(sent.headers().get("authorization"), authorization.as_ref());
    }
    assert!(world.audit_log().is_empty());
}
