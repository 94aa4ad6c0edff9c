use hushgate_core::access::Purpose;
use hyper::Request;
use hyper::http::request::Builder;

use super::*;
use crate::broker::testing::{World, value};

const SCOPE: &str = "20260102/us-east-1/sqs/aws4_request";

/// The dialect of most services.
const USUAL: Dialect = Dialect::ALL[0];

/// The dialect of S3.
const OF_S3: Dialect = Dialect::ALL[1];

/// Returns the SHA-256 of `text`, in hexadecimal.
pub fn sha256(text: &str) -> String {
    canonical::sha256(text.as_bytes())
}

/// Signs all the headers of `request`, and `body`, as a client of AWS does.
pub fn signed_with(request: Builder, id: &str, secret: &str, body: &str) -> Request<String> {
    let mut head = head(request);
    add_signature(&mut head, &format!("{id}/{SCOPE}"), secret, body, USUAL);
    Request::from_parts(head, body.to_owned())
}

fn head(request: Builder) -> Parts {
    request.body(()).unwrap().into_parts().0
}

/// Signs all the headers of `head`, and `body`, and returns the signature.
fn add_signature(
    head: &mut Parts,
    credential: &str,
    secret: &str,
    body: &str,
    dialect: Dialect,
) -> String {
    let mut names: Vec<_> = head.headers.keys().map(|name| name.as_str()).collect();
    names.sort_unstable();
    let start = format!(
        "{ALGORITHM} Credential={credential}, SignedHeaders={}",
        names.join(";")
    );
    head.headers.insert(AUTHORIZATION, start.parse().unwrap());

    let signed = Signed::read(head).unwrap().unwrap();
    let signature = signed.compute(head, body.as_bytes(), dialect, secret.as_bytes());
    let whole = format!("{start}, Signature={signature}");
    head.headers.insert(AUTHORIZATION, whole.parse().unwrap());
    signature
}

/// Returns one of the two example keys of AWS's documentation, which differ in one character.
fn example_secret(character: &str) -> String {
    ["wJalrXUtnFEMI/K7MDENG", "bPxRfiCYEXAMPLEKEY"].join(character)
}

/// Checks the signature of `head` as the broker does, calls `change`, and signs again.
fn sign_again(
    world: &World,
    head: &mut Parts,
    change: impl FnOnce(&mut Parts),
) -> Result<(), Error> {
    let snapshot = world.stand_ins.snapshot();
    let admitted = world.admitted("https://s3.amazonaws.com");
    let mut usage = admitted.begin(&snapshot);
    let keys = usage.permitted(Purpose::Sign);

    let signer = Signed::read(head)?
        .unwrap()
        .signer(head, b"", &keys)?
        .unwrap();
    change(head);
    signer.sign(head, b"", &mut usage)
}

/// Returns `request`, signed with `secret` for the usual scope.
fn signed_head(request: Builder, secret: &str, dialect: Dialect) -> Parts {
    let mut head = head(request.header("x-amz-date", "20260102T030405Z"));
    add_signature(&mut head, &format!("ID/{SCOPE}"), secret, "", dialect);
    head
}

/// These are `get-vanilla`, `post-vanilla` and `get-vanilla-query-order-key-case`.
#[test]
fn signatures_match_the_test_suite_of_aws() {
    for (request, expected) in [
        (
            Request::get("/"),
            "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31",
        ),
        (
            Request::post("/"),
            "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b",
        ),
        (
            Request::get("/?Param2=value2&Param1=value1"),
            "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500",
        ),
    ] {
        let mut head = head(
            request
                .header("host", "example.amazonaws.com")
                .header("x-amz-date", "20150830T123600Z"),
        );
        let credential = "ID/20150830/us-east-1/service/aws4_request";

        assert_eq!(
            add_signature(&mut head, credential, &example_secret("+"), "", USUAL),
            expected
        );
    }
}

/// These are the examples of GET Object, PUT Object and the listing of a bucket.
#[test]
fn signatures_match_the_reference_of_s3() {
    let put = Request::put("/test%24file.text")
        .header("date", "Fri, 24 May 2013 00:00:00 GMT")
        .header("x-amz-storage-class", "REDUCED_REDUNDANCY");
    for (request, body, expected) in [
        (
            Request::get("/test.txt").header("range", "bytes=0-9"),
            "",
            "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41",
        ),
        (
            put,
            "Welcome to Amazon S3.",
            "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd",
        ),
        (
            Request::get("/?max-keys=2&prefix=J"),
            "",
            "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7",
        ),
    ] {
        let mut head = head(
            request
                .header("host", "examplebucket.s3.amazonaws.com")
                .header("x-amz-date", "20130524T000000Z")
                .header(PAYLOAD_HASH, sha256(body)),
        );
        let credential = "ID/20130524/us-east-1/s3/aws4_request";

        // With the hash in a header, the body is not needed.
        assert_eq!(
            add_signature(&mut head, credential, &example_secret("/"), "", OF_S3),
            expected
        );
    }
}

#[test]
fn the_real_key_signs_in_the_dialect_that_the_stand_in_did() {
    let world = World::new();
    let uri = "/a//b%20c?k=d+e";

    for dialect in Dialect::ALL {
        let stand_in = world.stand_in("AWS_SECRET_ACCESS_KEY");
        let mut head = signed_head(Request::get(uri), stand_in, dialect);

        sign_again(&world, &mut head, |_| {}).unwrap();

        let real = signed_head(Request::get(uri), &value("AWS_SECRET_ACCESS_KEY"), dialect);
        assert_eq!(head.headers, real.headers, "{dialect:?}");
    }
}

#[test]
fn a_header_that_the_broker_removed_is_no_longer_signed() {
    let world = World::new();
    let request = Request::get("/").header("expect", "100-continue");
    let mut head = signed_head(request, world.stand_in("AWS_SECRET_ACCESS_KEY"), USUAL);

    sign_again(&world, &mut head, |head| {
        assert!(head.headers.remove("expect").is_some())
    })
    .unwrap();

    let real = signed_head(Request::get("/"), &value("AWS_SECRET_ACCESS_KEY"), USUAL);
    assert_eq!(head.headers, real.headers);
}

#[test]
fn only_a_whole_scope_is_signed_for() {
    let world = World::new();

    for credential in [
        "ID",
        "ID/20260102/us-east-1/sqs",
        "ID/a/b/c/d",
        "ID/a/b/c/aws4_request/e",
    ] {
        let mut head = head(Request::get("/"));
        add_signature(
            &mut head,
            credential,
            world.stand_in("AWS_SECRET_ACCESS_KEY"),
            "",
            USUAL,
        );

        let error = sign_again(&world, &mut head, |_| {}).unwrap_err();

        assert!(
            error.to_string().contains("scope is malformed"),
            "{credential}: {error}"
        );
    }
    assert!(world.audit_log().is_empty());
}

#[test]
fn an_upload_with_signed_chunks_is_refused() {
    let world = World::new();
    let request = Request::put("/").header(PAYLOAD_HASH, "STREAMING-AWS4-HMAC-SHA256-PAYLOAD");
    let mut head = signed_head(request, world.stand_in("AWS_SECRET_ACCESS_KEY"), OF_S3);

    let error = sign_again(&world, &mut head, |_| {}).unwrap_err();

    assert!(
        error.to_string().contains("a signature in each chunk"),
        "{error}"
    );
}

/// Lists a request for each form of signature that the broker cannot make, with the form's name.
fn other_forms(id: &str) -> [(Builder, &'static str); 4] {
    let version_4a = format!("AWS4-ECDSA-P256-SHA256 Credential={id}/x");
    [
        (
            Request::get(format!("/?a=b&X-Amz-Credential={id}%2Fx")),
            "a presigned AWS URL",
        ),
        (
            Request::get(format!("/?AWSAccessKeyId={id}")),
            "a presigned AWS URL",
        ),
        (
            Request::get("/").header(AUTHORIZATION, version_4a),
            "AWS SigV4A",
        ),
        (
            Request::get("/").header(AUTHORIZATION, format!("AWS {id}:x")),
            "Version 2",
        ),
    ]
}

#[test]
fn another_form_of_signature_is_refused_only_if_it_has_a_stand_in() {
    for (request, form) in other_forms(&format!("{}0123456789AB", stand_in::MARK)) {
        let error = Signed::read(&head(request)).err().unwrap();
        assert!(error.to_string().contains(form), "{error}");
    }
    for (request, form) in other_forms("OWNID") {
        assert!(Signed::read(&head(request)).unwrap().is_none(), "{form}");
    }
}
