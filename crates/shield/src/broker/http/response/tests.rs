use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use hushgate_core::Secret;
use hushgate_redact::{Builder, Role};
use hyper::body::Frame;
use hyper::ext::ReasonPhrase;

use super::*;
use crate::broker::testing::Frames;

const VALUE: &str = "fakezq81lm42rt07vw55hy37";

/// The stand-in of [`VALUE`]. It is shorter, so that a change of length shows.
const STAND_IN: &str = "HUSHFAKE0123456789AB";

fn masker() -> Arc<Masker> {
    let mut masker = Builder::for_programs(vec![(Secret::new(VALUE), STAND_IN.to_owned())]);
    masker.secret("KEY", VALUE.as_bytes(), Role::Value);
    Arc::new(masker.build())
}

fn response<B>(status: u16, headers: &[(&str, &str)], body: B) -> Response<B> {
    let mut response = Response::builder().status(status);
    for (name, value) in headers {
        response = response.header(*name, *value);
    }
    response.body(body).unwrap()
}

/// All that a client gets of a response.
struct Received {
    headers: HeaderMap,
    body: String,
    trailers: Option<HeaderMap>,
}

async fn received(response: Response<impl Arriving>) -> Received {
    let (head, body) = masked(response, &masker(), Expected::Body)
        .await
        .unwrap()
        .into_parts();
    let collected = body.collect().await.unwrap();
    Received {
        headers: head.headers,
        trailers: collected.trailers().cloned(),
        body: String::from_utf8(collected.to_bytes().into()).unwrap(),
    }
}

async fn failure(response: Response<impl Arriving>) -> String {
    let outcome = masked(response, &masker(), Expected::Body).await;
    outcome.unwrap_err().to_string()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn echoing_trailers() -> HeaderMap {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-message", HeaderValue::from_static(VALUE));
    trailers
}

#[tokio::test]
async fn a_small_body_gets_the_stand_in_and_its_new_length() {
    let body = whole(format!("key={VALUE}"));

    let received = received(response(200, &[("content-length", "28")], body)).await;

    assert_eq!(received.body, format!("key={STAND_IN}"));
    assert_eq!(received.headers["content-length"], "24");
}

#[tokio::test]
async fn a_value_is_swapped_back_wherever_the_chunks_break() {
    let text = format!("data: {VALUE}\n\ndata: {VALUE}");

    for size in 1..=text.len() {
        let received = received(response(200, &[], Frames::of(&text, size))).await;

        assert_eq!(
            received.body,
            text.replace(VALUE, STAND_IN),
            "in chunks of {size}"
        );
    }
}

#[tokio::test]
async fn a_compressed_value_is_swapped_back_wherever_the_chunks_break() {
    let compressed = gzip(format!("key={VALUE};"));

    for size in 1..=compressed.len() {
        let body = Frames::of(&compressed, size);

        let received = received(response(200, &[("content-encoding", "gzip")], body)).await;

        assert_eq!(
            received.body,
            format!("key={STAND_IN};"),
            "in chunks of {size}"
        );
    }
}

#[tokio::test]
async fn a_transfer_encoding_is_undone_before_the_contents() {
    let headers = [
        ("content-encoding", "gzip"),
        ("transfer-encoding", "gzip, chunked"),
    ];

    let received = received(response(200, &headers, whole(gzip(gzip(VALUE))))).await;

    assert_eq!(received.body, STAND_IN);
    assert!(received.headers.is_empty());
}

#[tokio::test]
async fn a_large_body_and_a_range_keep_their_announced_length() {
    let large = format!("{VALUE}{}", " ".repeat(SMALL_BODY as usize));
    for (status, text) in [(200, large), (206, format!("<{VALUE}>"))] {
        let length = text.len().to_string();
        let sent = response(status, &[("content-length", &length)], whole(text.clone()));

        let received = received(sent).await;

        assert_eq!(received.headers["content-length"], length);
        assert_eq!(received.body.len(), text.len());
        assert!(received.body.contains(STAND_IN));
    }
}

#[tokio::test]
async fn digests_are_dropped_with_the_compression_that_they_describe() {
    let digests = [
        ("content-md5", "x"),
        ("content-digest", "x"),
        ("repr-digest", "x"),
        ("digest", "x"),
        ("x-amz-crc32", "x"),
        ("x-amz-checksum-sha256", "x"),
        ("x-goog-hash", "x"),
    ];
    let others = [
        ("content-encoding", "gzip"),
        ("content-length", "24"),
        ("etag", "x"),
    ];
    let all = [&digests[..], &others].concat();

    let decoded = received(response(200, &all, whole(gzip("text")))).await;
    assert_eq!(Vec::from_iter(decoded.headers.keys()), ["etag"]);

    let untouched = received(response(200, &digests, whole("text"))).await;
    for (name, _) in digests {
        assert!(untouched.headers.contains_key(name), "{name}");
    }
}

#[tokio::test]
async fn what_cannot_be_decoded_is_not_passed_on() {
    let unknown = response(200, &[("content-encoding", "compress")], whole(VALUE));
    assert!(failure(unknown).await.contains("unknown encoding"));

    let range = response(206, &[("content-encoding", "gzip")], whole(gzip(VALUE)));
    assert!(
        failure(range)
            .await
            .contains("a range of a compressed response")
    );

    let false_claim = response(200, &[("content-encoding", "gzip")], whole(VALUE));
    let masked = masked(false_claim, &masker(), Expected::Body)
        .await
        .unwrap();
    assert!(masked.into_body().frame().await.unwrap().is_err());
}

#[tokio::test]
async fn a_body_that_breaks_off_inside_a_value_shows_none_of_it() {
    let mut frames = Frames::of(&VALUE[..20], 20);
    frames
        .0
        .push_back(Err(io::ErrorKind::ConnectionReset.into()));

    let masked = masked(response(200, &[], frames), &masker(), Expected::Body)
        .await
        .unwrap();

    assert!(masked.into_body().frame().await.unwrap().is_err());
}

#[tokio::test]
async fn headers_are_masked_and_one_that_is_named_by_a_value_is_dropped() {
    let headers = [
        ("set-cookie", "a=1"),
        ("set-cookie", VALUE),
        (VALUE, "1"),
        ("alt-svc", "h3=\":443\""),
        ("keep-alive", "timeout=5"),
    ];

    let received = received(response(200, &headers, whole(""))).await;

    assert_eq!(Vec::from_iter(received.headers.keys()), ["set-cookie"]);
    assert_eq!(Vec::from_iter(received.headers.values()), ["a=1", STAND_IN]);
}

#[tokio::test]
async fn the_reason_phrase_is_left_behind() {
    let mut sent = response(401, &[], whole(""));
    sent.extensions_mut()
        .insert(ReasonPhrase::from_static(VALUE.as_bytes()));

    let masked = masked(sent, &masker(), Expected::Body).await.unwrap();

    assert_eq!(masked.status(), 401);
    assert!(masked.extensions().is_empty());
}

#[tokio::test]
async fn trailers_are_masked_after_a_small_body_and_after_a_stream() {
    let small = whole("text").with_trailers(std::future::ready(Some(Ok(echoing_trailers()))));
    let mut stream = Frames::of("text", 2);
    stream.0.push_back(Ok(Frame::trailers(echoing_trailers())));

    for body in [small.boxed(), stream.boxed()] {
        let received = received(response(200, &[], body)).await;

        assert_eq!(received.body, "text");
        assert_eq!(received.trailers.unwrap()["grpc-message"], STAND_IN);
    }
}

#[tokio::test]
async fn a_response_without_a_body_keeps_the_headers_that_describe_one() {
    let headers = [("content-encoding", "compress"), ("content-length", "24")];

    for (status, method) in [(200, Method::HEAD), (304, Method::GET)] {
        let sent = response(status, &headers, whole(VALUE));

        let masked = masked(sent, &masker(), Expected::after(&method))
            .await
            .unwrap();

        assert_eq!(masked.headers().len(), 2);
        assert!(masked.collect().await.unwrap().to_bytes().is_empty());
    }
}

#[tokio::test]
async fn an_event_arrives_while_its_stream_is_open_and_leaving_ends_the_stream() {
    let (mut server, body) = Channel::<Bytes, io::Error>::new(1);
    server
        .send_data(format!("data: {VALUE}\n\n").into())
        .await
        .unwrap();
    let masked = masked(response(200, &[], body), &masker(), Expected::Body).await;
    let mut body = masked.unwrap().into_body();

    let mut event = Vec::new();
    while !event.ends_with(b"\n\n") {
        event.extend(body.frame().await.unwrap().unwrap().into_data().unwrap());
    }
    assert_eq!(event, format!("data: {STAND_IN}\n\n").as_bytes());

    drop(body);
    while server.send_data(Bytes::from(": ping\n\n")).await.is_ok() {}
}
