//! Real clients through the broker.

use super::{CONFIG, OWN_HOST, newer, requests, shield, shield_with, stand_in, with_api};
use crate::servers::{forge, logins};
use crate::store::set;
use crate::world::{MARKER, SECRET, World, assert_has, made_up};

const CURL: &str = r#". ./.env; call() { curl -sS -H "Authorization: Bearer $API_TOKEN" "$@"; }; "#;

#[test]
fn a_value_goes_only_to_its_host_and_only_where_it_may() {
    let (world, _api) = with_api(World::with_secret());
    let fake = stand_in(&world);
    for (script, arrives) in [
        (
            "call --http1.1 https://api.test/",
            "api.test / Bearer <real>",
        ),
        (
            "call --http2 -w %{http_version} https://api.test/ | grep -x 2",
            "api.test / Bearer <real>",
        ),
        (
            r#"curl -H "X-Key: $API_TOKEN" "https://api.test/?k=$API_TOKEN""#,
            "api.test /?k=<real>  <real>",
        ),
        (
            "curl -u u:$API_TOKEN https://api.test/; curl -u $API_TOKEN: https://api.test/",
            "api.test / u:<real>\napi.test / <real>:",
        ),
        (
            "curl -d $API_TOKEN https://api.test/$API_TOKEN",
            "api.test /<fake>   <fake>",
        ),
        (
            "call https://other.test/; curl -u u:$API_TOKEN https://other.test/",
            "other.test / Bearer <fake>\nother.test / u:<fake>",
        ),
        (
            "call -L https://api.test/redirect",
            "api.test /redirect Bearer <real>\nother.test /?k=<fake>",
        ),
        (
            "hushgate call --bearer API_TOKEN https://api.test/",
            "api.test / Bearer <real>",
        ),
        (
            "call -H 'Host: other.test' https://api.test/ | grep differ",
            "",
        ),
        (
            "call -k --connect-to other.test:443:api.test:443 -H 'Host: api.test' https://other.test/ | grep differ",
            "",
        ),
        ("! call -x $HUSHGATE_BROKER https://api.test/", ""),
    ] {
        assert!(
            !shield(&world, &format!("{CURL}{script}"))
                .ok()
                .contains(SECRET)
        );
        assert_eq!(
            requests(&world).trim(),
            arrives.replace("<real>", SECRET).replace("<fake>", &fake),
            "{script}"
        );
    }
    assert_has(
        &world.hushgate(&["log"]).ok(),
        &["broker", "API_TOKEN", "api.test"],
    );

    world.write(CONFIG, format!("{OWN_HOST}send_in = ['body', 'path']"));
    shield(
        &world,
        &format!("{CURL}curl -d k=$API_TOKEN https://api.test/$API_TOKEN"),
    )
    .ok();
    assert_eq!(
        requests(&world),
        format!("api.test /{SECRET}   k={SECRET}\n")
    );
    let world = world.variable("SSL_CERT_FILE", "/dev/null");
    assert_has(
        &shield(&world, &format!("{CURL}call https://api.test/")).ok(),
        &["certificate"],
    );
    assert_eq!(requests(&world), "");
}

#[test]
fn an_echo_comes_back_without_the_value_in_every_encoding() {
    let (world, _api) = with_api(World::with_secret());
    let script = |query: &str| format!("{CURL}call -i --compressed 'https://api.test/?{query}'");
    let fake = stand_in(&world);
    for query in ["", "encoding=gzip", "encoding=br", "encoding=zstd"] {
        let [raw, brokered] =
            [world.shell(&script(query)), shield(&world, &script(query))].map(|ran| ran.ok());
        assert_eq!(
            (
                raw.matches(SECRET).count(),
                brokered.matches(&fake).count(),
                brokered.contains(SECRET)
            ),
            (2, 2, false),
            "{brokered}"
        );
    }
    for (form, decoder) in [("base64", "base64 -d"), ("hex", "xxd -r -p")] {
        let script = format!(
            "{} | tail -1 | tee /dev/stderr | {decoder}",
            script(&format!("as={form}"))
        );
        let brokered = shield(&world, &script);
        assert!(
            world.shell(&script).out.contains(SECRET)
                && !brokered.out.contains(&SECRET[4..12])
                && brokered.err.contains(MARKER),
            "{brokered:?}"
        );
    }
    assert_has(
        &shield(&world, &script("encoding=lzma")).ok(),
        &["cannot be decoded"],
    );
}

#[test]
fn streams_do_not_stall_and_websockets_work() {
    let (world, _api) = with_api(World::with_secret());
    let fake = stand_in(&world);
    for query in [
        "",
        "type=application/json",
        "encoding=gzip",
        "encoding=br",
        "encoding=zstd",
    ] {
        let script = format!(
            "{CURL}call -m 60 -N 'https://api.test/events?{query}' | {{ head -2; curl -s https://api.test/signal > /dev/null; cat; }}"
        );
        assert_eq!(
            shield(&world, &script).ok(),
            format!("data: Bearer {fake}\n\ndata: last\n\n"),
            "{query}"
        );
    }
    requests(&world);
    let program = "const token = process.env.API_TOKEN, socket = new WebSocket('wss://api.test/', {headers: {authorization: token}});
                   socket.onerror = console.error;
                   socket.onmessage = ({data}) => data == 'logged' ? process.exit() : (console.log(data), socket.send(token));";
    world.write("socket.js", program);
    assert_eq!(
        shield(
            &world,
            &format!("{} --env-file .env socket.js", newer("node"))
        )
        .ok()
        .trim(),
        fake
    );
    assert_eq!(requests(&world), format!("websocket {SECRET} {fake}\n"));
}

#[test]
fn python_and_node_need_no_set_up() {
    let (world, _api) = with_api(
        World::new()
            .variable("API_TOKEN", SECRET)
            .file("package.json", "{}"),
    );
    let python = "import os, ssl, urllib.request as u\nassert ssl.create_default_context().verify_flags & ssl.VERIFY_X509_STRICT\n\
                  u.urlopen(u.Request('https://api.test/', headers={'Authorization': os.environ['API_TOKEN']}))";
    world.write("call.py", python);
    world.write(
        "call.mjs",
        "await fetch('https://api.test/', {headers: {authorization: process.env.API_TOKEN}})",
    );
    let world = world
        .with_own_programs()
        .file("../bin/node", "#!/bin/sh\necho v20.1.0\n");
    let ran = shield(
        &world,
        &format!("{} call.py && {} call.mjs", newer("python3"), newer("node")),
    );
    assert_has(&ran.err, &["Node v20.1.0 ignores proxies"]);
    assert_eq!(
        (ran.ok(), requests(&world)),
        (String::new(), format!("api.test / {SECRET}\n").repeat(2))
    );
}

#[test]
fn aws_requests_are_signed_again_or_refused_by_name() {
    let (id, secret) = (
        format!("AKIA{}", made_up("id", 16).to_uppercase()),
        made_up("aws", 40),
    );
    let world = World::new().file(
        "~/.aws/credentials",
        format!("[default]\naws_access_key_id = {id}\naws_secret_access_key = {secret}\n"),
    );
    let (world, _api) = with_api(world.file("../api/aws-secret", &secret));
    let program = "import botocore.session, urllib.request\nsession = botocore.session.get_session()\n\
                   s3 = session.create_client('s3', 'us-east-1', endpoint_url='https://s3.amazonaws.com', config=botocore.config.Config(s3={'addressing_style': 'path'}))\n\
                   s3.put_object(Bucket='b', Key='a b/é', Body=b'data', Metadata={'k': session.get_credentials().secret_key})\n\
                   session.create_client('lambda', 'us-east-1').invoke(FunctionName='a:b', Qualifier='1', Payload=b'{}')\n\
                   print(s3.generate_presigned_url('get_object', {'Bucket': 'b', 'Key': 'k'}))";
    world.write("call.py", program);
    let script = format!(
        "set -e; url=$({} call.py); curl -s $url; cat ~/.aws/credentials",
        newer("python3")
    );
    let (shown, arrived) = (shield(&world, &script).ok(), requests(&world));
    assert_has(
        &shown,
        &["a presigned AWS URL cannot be signed again", "AKIAHUSHFAKE"],
    );
    assert!(
        arrived.matches(&id).count() == 2 && !shown.contains(&secret) && !shown.contains(&id),
        "{arrived}"
    );
    let odd = "import botocore.session as b, botocore.auth as a, botocore.awsrequest as r, botocore.httpsession as h, os\n\
               for url, more in [('a//b/./c/', {}), ('', {'params': {'q': 'a b'}}), ('?q=a%2Bb', {}), ('', {'headers': {'Date': 'now'}})]:\n \
               request = r.AWSRequest('GET', 'https://s3.amazonaws.com/' + url, **more)\n \
               a.SigV4Auth(b.get_session().get_credentials(), 'lambda', 'us-east-1').add_auth(request)\n \
               h.URLLib3Session(os.environ['AWS_CA_BUNDLE'], {'https': os.environ['https_proxy']}).send(request.prepare())";
    world.write("odd.py", odd);
    shield(&world, &format!("{} odd.py", newer("python3"))).ok();
    assert_eq!(requests(&world).matches(&id).count(), 4);
    world.write("../api/aws-secret", "another");
    assert_has(&shield(&world, &script).err, &["403"]);
    shield(
        &world,
        "curl -H \"X-Key: $(tail -1 ~/.aws/credentials)\" https://s3.amazonaws.com/",
    )
    .ok();
    assert!(!requests(&world).contains(&secret));
}

#[test]
fn git_clones_and_pushes_with_a_stored_token_or_a_credentials_file() {
    let other = made_up("other", 24);
    let world = World::new()
        .file("~/.gitconfig", "[credential]\nhelper = store\n")
        .file(
            "~/.git-credentials",
            format!("https://me:{other}@git.test\n"),
        );
    let _forge = forge(&world, &["github.com", "git.test"], &["acme/app"]);
    let certificate = world.path("../forge/cert.pem");
    let world = world.variable("SSL_CERT_FILE", certificate);
    set(&world, "GH_TOKEN", SECRET, "--scope .");
    for (host, login) in [
        ("github.com", format!("x-access-token:{SECRET}")),
        ("git.test", format!("me:{other}")),
    ] {
        shield(&world, &format!("set -e; git clone -q https://{host}/acme/app.git /tmp/app; cd /tmp/app; git commit -q --allow-empty -m More; git push -q")).ok();
        assert_eq!(logins(&world), [format!("{login}@{host}")]);
    }
}

#[test]
fn only_hosts_confines_and_an_upstream_proxy_is_used() {
    let (world, _api) = with_api(World::with_secret());
    let script = format!(
        "{CURL}call https://api.test/; call https://other.test/; call --noproxy '*' https://other.test/; true"
    );
    shield(&world, &script).ok();
    assert_eq!(requests(&world).lines().count(), 3);
    shield_with(&world, "--only-hosts api.test", &script).ok();
    assert_eq!(requests(&world), format!("api.test / Bearer {SECRET}\n"));
    assert_has(
        &shield_with(&world, "--only-hosts *.api.test", &script).ok(),
        &["a wildcard in --only-hosts"],
    );
    assert_eq!(requests(&world), "");
    let world = world
        .variable("HTTPS_PROXY", "http://u:p@api.test:3128")
        .variable("NO_PROXY", "other.test");
    shield(
        &world,
        &format!("{CURL}call https://api.test/; curl https://other.test/"),
    )
    .ok();
    assert_eq!(
        requests(&world),
        format!("proxy api.test:443 Basic dTpw\napi.test / Bearer {SECRET}\nother.test /\n")
    );
}

#[test]
fn run_and_run_with_env_can_have_the_broker_alone() {
    let (world, _api) = with_api(World::with_secret());
    let script = "for host in api other; do curl -s -u u:$API_TOKEN https://$host.test/ > /dev/null; done; echo $API_TOKEN";
    let fake = stand_in(&world);
    let expected = format!("api.test / u:{SECRET}\nother.test / u:{fake}\n");
    assert_eq!(
        (
            world
                .hushgate(&["run", "--broker", "--", "sh", "-c", script])
                .ok()
                .trim(),
            requests(&world)
        ),
        (fake.as_str(), expected.clone())
    );
    world.write(CONFIG, format!("broker = true\n{OWN_HOST}"));
    crate::mcp::client::call(
        &world,
        "run_with_env",
        serde_json::json!({"command": script}),
    );
    assert_eq!(requests(&world), expected);
}

#[test]
fn unusual_requests_and_responses_pass_whole() {
    let login = data_encoding::BASE64.encode(format!("me:{SECRET}").as_bytes());
    let (world, _api) = with_api(World::new().file(".env", format!("API_TOKEN={login}\n")));
    // curl stops reading at the announced length.
    world.write("trailers.js", "const proxy = new URL(process.env.https_proxy), login = btoa(`${proxy.username}:${proxy.password}`);
        require('http').request({host: proxy.hostname, port: proxy.port, method: 'CONNECT', path: 'api.test:443', agent: new (require('http').Agent), headers: {'proxy-authorization': `Basic ${login}`}})
        .on('connect', (_, socket) => require('http2').connect('https://api.test', {socket})
            .request({':path': '/trailers', authorization: process.env.API_TOKEN})
            .on('trailers', (fields) => console.log(fields['x-last'])).on('close', () => process.exit()).resume()).end()");
    for (script, shown, arrives) in [
        (
            "curl -H \"Authorization: Basic $API_TOKEN\" https://api.test/",
            "Basic HUSHFAKE",
            format!("/ me:{SECRET}"),
        ),
        (
            "echo hello | curl --http1.1 -X GET -T - https://api.test/",
            "",
            "/   hello".to_owned(),
        ),
        (
            "curl -H \"X-Key: $(printf %020000d 7)\" https://api.test/",
            "",
            format!("{:020000}", 7),
        ),
        (
            &format!("{} --env-file .env trailers.js", newer("node")),
            "HUSHFAKE",
            login.clone(),
        ),
        (
            "call 'https://api.test/part?encoding=gzip'",
            "a range of a compressed response",
            login.clone(),
        ),
        (
            "call 'https://api.test/?encoding=aws-chunked'",
            "Bearer HUSHFAKE",
            login.clone(),
        ),
    ] {
        let output = shield(&world, &format!("{CURL}{script}")).ok();
        assert!(
            output.contains(shown) && !output.contains(&login),
            "{script}: {output}"
        );
        assert_has(&requests(&world), &[&arrives]);
    }
}

#[test]
fn a_client_that_hangs_up_is_logged_and_lets_go_of_the_host() {
    let (world, _api) = with_api(World::with_secret());
    let wait_for = |line: &str| {
        format!("for _ in $(seq 600); do grep -q {line} ../api/requests && break; sleep .1; done")
    };
    let run = |script: String| {
        world
            .hushgate(&["run", "--broker", "--", "bash", "-c", &script])
            .ok()
    };
    let call = "curl -sN -H \"Authorization: $API_TOKEN\"";
    run(format!(
        "{call} https://api.test/silent & {}; kill $!",
        wait_for("silent")
    ));
    assert_has(&requests(&world), &[SECRET]);
    assert_has(
        &world.hushgate(&["log"]).ok(),
        &["broker", "API_TOKEN", "sent"],
    );
    let script = format!(
        "{call} 'https://api.test/events?count=1' > out & until [ -s out ]; do sleep .1; done; kill $!"
    );
    assert_has(
        &run(format!(
            "{script}; {}; tail -1 ../api/requests",
            wait_for("left")
        )),
        &["left"],
    );
}

#[test]
fn a_short_value_is_not_sent_or_comes_back_as_its_whole_stand_in() {
    for (value, is_sent) in [("Zq8", false), ("fakeZq81Lm4", true)] {
        let (world, _api) = with_api(World::new().file(".env", format!("API_TOKEN={value}\n")));
        let script =
            format!("{CURL}test \"$(call https://api.test/sized)\" = \"Bearer $API_TOKEN\"");
        shield(&world, &script).ok();
        assert_eq!(
            requests(&world).ends_with(&format!("Bearer {value}\n")),
            is_sent
        );
    }
}

#[test]
fn a_proxys_error_page_does_not_show_its_login() {
    let (world, _api) =
        with_api(World::new().variable("http_proxy", format!("http://me:{SECRET}@api.test:3128")));
    let (script, login) = (
        "curl -s http://other.test/",
        data_encoding::BASE64.encode(format!("me:{SECRET}").as_bytes()),
    );
    assert_eq!(world.shell(script).ok(), format!("Basic {login}"));
    let shown = shield(&world, script).ok();
    assert!(
        shown.starts_with("Basic [REDACTED:") && !shown.contains(&login[8..20]),
        "{shown}"
    );
}

#[test]
fn call_checks_addresses_unless_the_broker_is_its_proxy() {
    let (world, _api) = with_api(World::with_secret().variable("HUSHGATE_BROKER", "127.0.0.1:1"));
    assert_has(
        &world.hushgate(&["call", "https://api.test/"]).failed(1),
        &["private address"],
    );
    assert_eq!(requests(&world), "");
}

#[test]
fn many_uploads_on_one_connection_do_not_wait_for_each_other() {
    let (world, _api) = with_api(World::with_secret());
    world.write(CONFIG, format!("{OWN_HOST}send_in = ['body']"));
    world.write("upload", vec![b'a'; 300_000]);
    let script = "curl -sS -m 60 --http2 -Z -H Content-Length: --data-binary @upload 'https://api.test/quiet?[1-30]'";
    assert_eq!(shield(&world, script).ok(), "ok".repeat(30));
}

#[test]
fn call_binds_a_typed_value_even_if_it_is_weak_or_its_name_is_no_label() {
    let world = World::new().file(".env", "DB_PASSWORD=postgres\n").file(
        "~/.aws/config",
        format!("[profile dev]\naws_secret_access_key = {SECRET}\n"),
    );
    let (world, _api) = with_api(world);
    let keys = ["DB_PASSWORD", "'profile dev.aws_secret_access_key'"]
        .map(|key| format!("[keys.{key}]\nhosts = ['api.test']\n"));
    world.write(
        CONFIG,
        format!("allow_private = ['other.test']\n{}", keys.concat()),
    );
    let call = |body: &str| world.hushgate(&["call", "-d", body, "https://other.test/"]);
    for body in ["DB_PASSWORD=postgres", SECRET] {
        assert_has(&call(body).failed(1), &["may go only to [api.test]"]);
    }
    call("innocent").ok();
    assert_eq!(requests(&world), "other.test /   innocent\n");
}
