//! The real OpenTofu, kubectl, Compose, Vault, aws, sops and pass.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use data_encoding::BASE64;

use super::{WORDS, assert_hidden, assert_shown};
use crate::claude::session::tool;
use crate::world::World;

fn world() -> World {
    let path = format!("{}:/usr/bin:/bin", tool("../target/conda/bin").display());
    World::new().variable("PATH", path)
}

/// A server on loopback, which ends with the test.
struct Server(Child);

impl Server {
    /// Starts `command`, in which `PORT` stands for `port`, and waits until it listens.
    fn start(world: &World, command: &str, port: u16) -> Self {
        let script = format!("exec {}", command.replace("PORT", &port.to_string()));
        let mut shell = world.command("sh");
        shell
            .args(["-c", &script])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut server = Self(shell.spawn().unwrap());
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(
                server.0.try_wait().unwrap().is_none(),
                "{command} has ended"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

#[test]
fn opentofu() {
    let module = format!(
        r#"
variable "phrase" {{
  default   = "{WORDS}"
  sensitive = true
}}
resource "terraform_data" "db" {{ input = {{ name = var.phrase, host = "db.internal" }} }}
output "region" {{ value = "eu-west-1" }}
output "greeting" {{ value = "Hello there" }}
output "one" {{
  value     = var.phrase
  sensitive = true
}}
output "both" {{
  value     = {{ first = var.phrase, second = [var.phrase] }}
  sensitive = true
}}
"#
    );
    // The state lies outside the project, so that no source has the value.
    let world = world().file("../infra/main.tf", module);
    world.shell("tofu -chdir=../infra apply -auto-approve").ok();
    let tofu = |arguments: &str| format!("tofu -chdir=../infra {arguments}");

    assert_hidden(
        &world,
        &tofu("output -json"),
        WORDS,
        &["\"one\"", "eu-west-1", "Hello there"],
    );
    assert_hidden(&world, &tofu("output -raw one"), WORDS, &[]);
    assert_hidden(&world, &tofu("output both"), WORDS, &["\"first\""]);
    assert_hidden(&world, &tofu("output -json | jq -r .one.value"), WORDS, &[]);
    assert_hidden(
        &world,
        &tofu("show -json"),
        WORDS,
        &["terraform_data.db", "db.internal"],
    );
    assert_hidden(&world, &tofu("state pull"), WORDS, &["terraform_data"]);
    assert_shown(&world, &tofu("output"), "<sensitive>");
    assert_shown(&world, &tofu("output -raw greeting"), "Hello there");
    assert_shown(&world, &tofu("output -raw absent"), "not found");
}

#[test]
fn kubectl() {
    let world = world().file("../value", WORDS);
    let create = |format: &str| {
        format!(
            "kubectl create secret generic db --from-file=url=../value --save-config --dry-run=client -o {format}"
        )
    };
    let encoded = BASE64.encode(WORDS.as_bytes());

    assert_hidden(
        &world,
        &create("yaml"),
        &encoded,
        &["url: ", "kind: Secret", "name: db"],
    );
    assert_hidden(
        &world,
        &create("json"),
        &encoded,
        &["\"url\"", "\"name\": \"db\""],
    );
    assert_hidden(&world, &create("yaml | grep url"), &encoded, &["url: "]);
    assert_hidden(
        &world,
        &create("jsonpath='{.data}'"),
        &encoded,
        &["\"url\""],
    );
    assert_hidden(
        &world,
        &create("jsonpath='{.data.url}' | base64 -d"),
        WORDS,
        &[],
    );
    assert_shown(&world, &create("json | jq -r '.data | keys[]'"), "url");

    // The same records, from a command that is not known.
    for format in ["yaml", "json"] {
        let masked = world.mask(world.shell(&create(format)).ok());
        assert!(
            masked.contains("Secret") && !masked.contains(&encoded),
            "{masked}"
        );
    }
}

#[test]
fn compose() {
    let file = "services:\n  db:\n    image: postgres:16\n    environment:\n      \
                POSTGRES_PASSWORD: ${FROM_SHELL}\n      POSTGRES_USER: shop\n";
    let world = world().file("compose.yaml", file).file("../value", WORDS);
    for format in ["yaml", "json"] {
        let script = format!("FROM_SHELL=$(cat ../value) docker-compose config --format {format}");
        assert_hidden(
            &world,
            &script,
            WORDS,
            &["POSTGRES_PASSWORD", "postgres:16", "shop"],
        );
    }
}

#[test]
fn vault() {
    let port = free_port();
    let world = world()
        .variable("VAULT_ADDR", format!("http://127.0.0.1:{port}"))
        .variable("VAULT_TOKEN", "root");
    let start = "vault server -dev -dev-no-store-token -dev-root-token-id=root -dev-listen-address=127.0.0.1:PORT";
    let _server = Server::start(&world, start, port);
    let put = format!("vault kv put secret/app phrase='{WORDS}' lines='first\n{WORDS}' port=5432");
    world
        .shell(&format!(
            "for try in $(seq 100); do {put} && exit; sleep 0.1; done; exit 1"
        ))
        .ok();

    assert_hidden(
        &world,
        "vault kv get secret/app",
        WORDS,
        &["secret/data/app", "phrase ", "5432"],
    );
    assert_hidden(
        &world,
        "vault kv get -format=json secret/app",
        WORDS,
        &["\"phrase\""],
    );
    assert_hidden(
        &world,
        "vault kv get -format=yaml secret/app",
        WORDS,
        &["phrase: "],
    );
    assert_hidden(&world, "vault kv get -field=lines secret/app", WORDS, &[]);
    assert_hidden(&world, "vault read secret/data/app", WORDS, &["data "]);
    assert_shown(&world, "vault kv list secret", "app");
    assert_shown(&world, "vault kv get secret/absent", "No value found");
    assert_shown(
        &world,
        "VAULT_TOKEN=wrong vault kv get secret/app",
        "permission denied",
    );
}

#[test]
fn aws() {
    let port = free_port();
    let world = world()
        .variable("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}"))
        .variable("AWS_EC2_METADATA_DISABLED", "true")
        .variable("AWS_DEFAULT_REGION", "eu-west-1")
        .variable("AWS_ACCESS_KEY_ID", "test")
        .variable("AWS_SECRET_ACCESS_KEY", "test");
    let _server = Server::start(&world, "moto_server -H 127.0.0.1 -p PORT", port);
    let create = format!(
        r#"aws secretsmanager create-secret --name app/db --secret-string '{{"phrase":"{WORDS}"}}' &&
        aws ssm put-parameter --name /app/phrase --type SecureString --value '{WORDS}'"#
    );
    world.shell(&create).ok();

    // aws takes a second to start, so each output is fetched once and given to the hook.
    let secret = "secretsmanager get-secret-value --secret-id app/db";
    let parameter = "ssm get-parameters-by-path --path /app --with-decryption";
    for (arguments, hidden, kept) in [
        (secret.to_owned(), "walrus", "phrase"),
        (format!("{secret} --output text"), "walrus", "\tapp/db\t"),
        (format!("{secret} --output table"), "walrus", "SecretString"),
        (
            format!("{parameter} --output yaml"),
            "walrus",
            "Name: /app/phrase",
        ),
        (
            format!("{parameter} --output text"),
            "walrus",
            "\t/app/phrase\t",
        ),
        ("ecr get-login-password".to_owned(), "auth-token", ""),
        (
            "sts get-session-token --output text".to_owned(),
            "EXAMPLE",
            "CREDENTIALS",
        ),
    ] {
        let command = format!("aws {arguments}");
        let raw = world.shell(&command).ok();
        let shown = world.after_bash(&command, &raw);
        assert!(raw.contains(hidden), "{raw}");
        assert!(
            !shown.contains(hidden) && shown.contains(kept),
            "{command} shows:\n{shown}"
        );
    }
}

#[test]
fn sops() {
    let world = world()
        .file(
            "../plain.yaml",
            format!("db:\n  port: 5432\n  phrase: {WORDS}\n  list:\n    - {WORDS}\n"),
        )
        .variable("SOPS_DISABLE_VERSION_CHECK", "1");
    let encrypt =
        "age-keygen -o ../key && sops -e --age $(age-keygen -y ../key) ../plain.yaml > ../a.yaml";
    world.shell(encrypt).ok();
    let sops = |arguments: &str| format!("SOPS_AGE_KEY_FILE=../key sops {arguments} ../a.yaml");

    assert_hidden(&world, &sops("-d"), WORDS, &["phrase: ", "port: 5432"]);
    assert_hidden(
        &world,
        &sops("decrypt --output-type json"),
        WORDS,
        &["\"phrase\""],
    );
    assert_hidden(
        &world,
        &sops(r#"-d --extract '["db"]["phrase"]'"#),
        WORDS,
        &[],
    );
}

#[test]
fn pass() {
    let world = world().file("../value", format!("{WORDS}\nlogin: ada\n"));
    let set_up =
        "gpg --batch --passphrase '' --quick-gen-key dev@a.test future-default default never &&
        pass init dev@a.test && pass insert -m shop/db < ../value";
    world.shell(set_up).ok();

    assert_hidden(&world, "pass show shop/db", WORDS, &["login: "]);
    assert_hidden(&world, "pass shop/db | head -1", WORDS, &[]);
    assert_shown(&world, "pass show absent", "is not in the password store");
    world.shell("gpgconf --kill gpg-agent").ok();
}
