//! Secrets that no source declares are found by shape and by position, and innocent text is left alone.

use data_encoding::{BASE64, BASE64URL_NOPAD};

use crate::world::{SECRET, World, made_up};

#[test]
fn authorization_headers_in_traces() {
    let world = World::new();
    for template in [
        "+ curl -H 'Authorization: Bearer <>' https://api.example.test",
        "> Authorization: Bearer <>\r\n",
        "{\"headers\": {\"authorization\": \"token <>\"}}",
        "Proxy-Authorization: <>\n",
    ] {
        world.assert_masks(template, SECRET, "[REDACTED:authorization]");
    }
    world.assert_masks(
        "Authorization: Basic <>\n",
        &BASE64.encode(b"app:fakeZq81"),
        "[REDACTED:authorization]",
    );
    world.assert_masks("> X-Api-Key: <>\n", SECRET, "[REDACTED:secret]");
}

#[test]
fn what_credential_helpers_print() {
    let world = World::new().file(
        "helper",
        format!("#!/bin/sh\necho username=u; echo password={SECRET}\n"),
    );
    let filled = world.agent_runs(
        "printf 'url=https://git.example.test\\n\\n' | git -c credential.helper=$PWD/helper credential fill",
    );
    assert_eq!(
        filled,
        "protocol=https\nhost=git.example.test\nusername=u\npassword=[REDACTED:password]\n"
    );
    world.assert_masks(
        r#"{"Username":"u","Secret":"<>"}"#,
        SECRET,
        "[REDACTED:password]",
    );
    assert!(!world.mask(format!("password={SECRET}\n")).contains(SECRET));
}

#[test]
fn the_user_part_of_a_url() {
    let world = World::new();
    world.assert_masks(
        "origin https://dev:<>@git.example.test/r.git (fetch)",
        "fakeZq81",
        "[REDACTED:url-credential]",
    );
    world.assert_masks(
        "redis://app:<>@cache",
        "SvMfUvVUtLKi",
        "[REDACTED:url-credential]",
    );
    world.assert_masks(
        "https://<>@git.example.test/r.git",
        &made_up("user", 32),
        "[REDACTED:url-credential]",
    );
}

#[test]
fn whole_private_key_blocks() {
    let world = World::new();
    for (kind, gap) in [
        ("RSA PRIVATE", "\n"),
        ("OPENSSH PRIVATE", "\r\n"),
        ("PRIVATE", "\\n"),
    ] {
        let body = [made_up("1", 64), made_up("2", 64), made_up("3", 10) + "=="].join(gap);
        let block = format!("-----BEGIN {kind} KEY-----{gap}{body}{gap}-----END {kind} KEY-----");
        world.assert_masks("before\n<>\nafter", &block, "[REDACTED:private-key]");
    }
    world.assert_untouched(&format!(
        "-----BEGIN PUBLIC KEY-----\n{}\n-----END PUBLIC KEY-----\n",
        made_up("1", 64)
    ));
}

#[test]
fn a_random_literal_under_a_telling_name() {
    let world = World::new();
    for template in [
        "api_key = \"<>\"",
        "client_secret: <>\n",
        "{\"accessToken\":\"<>\"}",
        "--password <> -v",
        "<password><></password>",
        "const API_KEY: &str = \"<>\";",
        "api_key: str = b'<>'",
        "const apiKey =\n  \"<>\";",
        "- name: DB_PASSWORD\n  value: <>\n",
        "define('DB_PASSWORD', '<>');",
        "ENV API_KEY <>\n",
        "const key = process.env.API_KEY || \"<>\";",
        "os.getenv('API_TOKEN') or '<>'",
        "TOKEN=${API_TOKEN:-<>}",
        "client.setApiKey(\"<>\")",
        "headers.set('x-api-key', '<>')",
        "CSRF_TOKEN_SECRET=<>\n",
        "key: --password <>",
        "#define API_KEY \"<>\"",
        "const char api_key[] = \"<>\";",
        "var apiKey string = \"<>\"",
        "let token = String::from(\"<>\");",
        "api_key <- \"<>\"",
        "CREATE USER app PASSWORD '<>';",
        "<add key=\"ApiKey\" value=\"<>\" />",
        "{\"name\": \"DB_PASSWORD\", \"value\": \"<>\"}",
        "{\"apiKeys\": [\"<>\"]}",
        "password: >-\n  <>\n",
        "api_keys:\n  - <>\n",
        "[\"--password\", \"<>\"]",
        "aws configure set aws_secret_access_key <>\n",
        "npm config set //registry.test/:_authToken <>\n",
        "set -gx API_TOKEN <>\n",
        "ParameterKey=DbPassword,ParameterValue=<> --more",
    ] {
        world.assert_masks(template, &made_up("named", 24), "[REDACTED:secret]");
    }
}

#[test]
fn a_password_after_a_well_known_flag() {
    let world = World::new();
    for template in [
        "+ mysql -u app -p<> shop",
        "curl -s \\\n  -u 'app:<>' https://api.test",
        "curl --user app:<> https://api.test",
        "docker login -u app -p <> registry.test",
        "sshpass -p \"<>\" ssh host",
        "redis-cli -h cache -a <> ping",
    ] {
        world.assert_masks(template, &made_up("flag", 14), "[REDACTED:password]");
    }
    world.assert_untouched("docker run --name mysql -p3306:3306/tcp\ncargo test login -p hushgate-net\nsshpass -e scp -p backup-2024.tar.gz\n\
curl -d t=$(date -u +%FT%H:%M:%S.%3NZ)\nmysql -u root -p<dump_2024.sql\n");
    let name = made_up("folder", 14);
    world.assert_untouched(&format!("mysql shop; mkdir -p {name}\nmysql -p {name}\ndocker run -u 1000:{name} -p 80:80 mysql\ncurl -u app:$PASSWORD\n"));
}

#[test]
fn a_variables_value_may_hold_any_symbol() {
    for start in ["/", "+", "!", "Kq8&", "Kq8("] {
        World::new().assert_masks(
            "define('AUTH_KEY', '<>');",
            &format!("{start}{}", made_up("symbols", 60)),
            "[REDACTED:secret]",
        );
        World::new().assert_masks(
            "AWS_SECRET_ACCESS_KEY=<>\n",
            &format!("{start}{}", made_up("symbols", 200)),
            "[REDACTED:secret]",
        );
    }
}

#[test]
fn provider_tokens() {
    let world = World::new();
    let part = |json: &str| BASE64URL_NOPAD.encode(json.as_bytes());
    let jwt = format!(
        "{}.{}.",
        part(r#"{"alg":"HS256"}"#),
        part(r#"{"role":"service"}"#)
    );
    for (prefix, length, label) in [
        ("ghp_", 36, "github-token"),
        ("glpat-", 20, "gitlab-token"),
        ("sk_live_", 24, "stripe-key"),
        (&jwt, 43, "jwt"),
    ] {
        world.assert_masks(
            "use <>.",
            &format!("{prefix}{}", made_up(label, length)),
            &format!("[REDACTED:{label}]"),
        );
    }
}

#[test]
fn source_code_hashes_and_samples_stay_untouched() {
    let world = World::with_secret();
    world.assert_untouched(
        "let token = next_token();\nif token == \"\" {}\nh = f\"Bearer {key}\"\nMAX_TOKENS=4096\n",
    );
    let random = made_up("innocent", 24);
    world.assert_untouched(&format!(
        "<input name=\"csrf_token\" value=\"{random}\">\ngetSecret(\"{random}\")\nkeys:\n  - {random}\n"
    ));
    world.assert_untouched("dependencies = [('authtoken', '0002_auto_20160226_1747')]");
    world.assert_untouched(&format!(
        "sign('', 'test_secret') => '{random}'\nconst FIELD_ID_KEY = \"PARQUET:field_id\";\n"
    ));
    let [head, claims] = [r#"{"alg":"HS256"}"#, r#"{"sub":"u81"}"#]
        .map(|json| BASE64URL_NOPAD.encode(json.as_bytes()));
    world.assert_untouched(&format!(
        "token: {head}.{claims}.signature\ndotenv://:key_1234@host\n"
    ));
    world.assert_untouched(
        "git switch task-management-refactor-v2-with-a-much-longer-branch-name\n",
    );
    world
        .assert_untouched("commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 123e4567-e89b-42d3-a456-426614174000\n");
    world.assert_untouched(&format!(
        "\"js-tokens\": {{\"integrity\": \"sha512-{}==\"}}\n",
        made_up("lock", 86)
    ));
    world.assert_untouched(&format!(
        "key = \"ghp_{}\"\napi_key: <your-api-key>\nAKIA{}\n",
        "x".repeat(36),
        "IOSFODNN7EXAMPLE"
    ));
    world.assert_untouched(
        "postgres://user:password@localhost/db\npassword = request.form['password']\nAuthorization: Bearer $TOKEN\n",
    );
}
