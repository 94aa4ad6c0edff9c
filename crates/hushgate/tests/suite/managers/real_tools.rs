//! Each manager's own program, with a server on loopback where it needs one.

use std::net::{TcpListener, TcpStream};
use std::process::Stdio;
use std::time::Duration;

use super::{CONFIG, files_holding, injected, trusted, value, with_tools};
use crate::mcp::web::Web;
use crate::servers::Daemon;
use crate::world::{World, assert_has};

/// Starts the server that `script` runs on `$PORT`, and returns it with its address.
fn serve(world: &World, script: &str) -> (Daemon, String) {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut command = world.command("bash");
    command
        .args(["-c", &format!("exec {script}")])
        .env("PORT", address.port().to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null());

    let mut server = Daemon(command.spawn().unwrap());
    while TcpStream::connect(address).is_err() {
        assert!(server.0.try_wait().unwrap().is_none(), "{script}");
        std::thread::sleep(Duration::from_millis(50));
    }
    (server, format!("http://{address}"))
}

#[test]
fn dotenvx_values_are_masked_at_once_and_injected_once_they_are_trusted() {
    let [key, live] = ["key", "live"].map(value);
    let env = format!(
        "SHOP_KEY={key}\nPORT=3000\nURL=\"https://me:${{SHOP_KEY}}@shop.test:${{PORT}}\"\n\
         LITERAL='${{PORT}}'\nEMPTY=\nLINES=\"a\\nb\"\n"
    );
    let world = with_tools()
        .file(".env", env)
        .file(".env.production", format!("SHOP_KEY={live}\n"));
    world
        .shell("dotenvx encrypt -f .env -f .env.production; dotenvx set TEXT '$(touch ../planted)'")
        .ok();
    world.shell("rm -f ../planted").ok();

    world.assert_masks("it is <>", &key, "[REDACTED:SHOP_KEY]");
    assert_eq!(world.after_bash("true", &live), "[REDACTED:SHOP_KEY]");
    assert_eq!(world.after_bash("true", "port 3000"), "port 3000");
    let text = world.read(".env");
    assert_eq!(world.after_bash("cat .env", &text), text);
    assert!(injected(&world, "SHOP_KEY").starts_with("encrypted:"));

    let world = trusted(world);
    let url = format!("https://me:{key}@shop.test:3000");
    for (name, expected) in [
        ("URL", url.as_str()),
        ("LITERAL", "${PORT}"),
        ("EMPTY", ""),
        ("LINES", "a\nb"),
        ("TEXT", "$(touch ../planted)"),
    ] {
        assert_eq!(injected(&world, name), expected);
    }
    assert!(!world.path("../planted").exists());
    assert_eq!(files_holding(&world, &key), "");

    let production = "hushgate run --no-mask --env-file .env.production printenv SHOP_KEY";
    let from_environment = format!("set -a; . ./.env.keys; rm .env.keys; {production}");
    assert_eq!(world.shell(&from_environment).ok().trim(), live);
    assert_has(&world.shell(production).failed(1), &["SHOP_KEY", "dotenvx"]);
}

#[test]
fn sops_decrypts_exactly_the_file_that_was_trusted() {
    let key = value("key");
    let plain = format!("# note\nexport SHOP_KEY={key}\nQUOTED=\"a b\"\nPORT=3000\n");
    let world = with_tools().file("../plain.env", plain);
    let encrypt = "age-keygen -o ~/age.txt; \
                   sops encrypt --age $(age-keygen -y ~/age.txt) ../plain.env > .env";
    world.shell(encrypt).ok();
    let text = world.read(".env");
    assert_eq!(world.after_bash("cat .env", &text), text);

    // sops would stop at a config that it cannot read.
    let world = trusted(world.file(".sops.yaml", "{"));
    assert_has(
        &world.run("true").failed(1),
        &["SHOP_KEY", "`sops` has no key"],
    );

    let identity = world.path("~/age.txt");
    let world = world.variable("SOPS_AGE_KEY_FILE", identity);
    let ran = world.run("echo $SHOP_KEY $PORT ${sops_version-}");
    assert_eq!(ran.err, "");
    assert_eq!(ran.ok(), "[REDACTED:SHOP_KEY] 3000\n");

    world.write(".env", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let world = trusted(world);
    assert_eq!(injected(&world, "QUOTED"), "a b");

    let server = "sops_hc_vault__list_0__map_vault_address=http://other.test";
    world.write(".env", format!("{text}{server}\n"));
    assert!(injected(&world, "SHOP_KEY").starts_with("ENC["));
    assert_has(&world.hushgate(&["trust"]).out, &["http://other.test"]);

    let world = trusted(world.file(".env", format!("{text}ADDED=1\n")));
    assert_has(
        &world.run("true").failed(1),
        &["`sops` finds that the file was changed"],
    );
}

#[test]
fn vault_is_asked_at_the_users_address_in_every_spelling() {
    let [key, token] = ["key", "token"].map(value);
    let world = with_tools();
    let options = "-dev -dev-no-store-token -dev-listen-address=127.0.0.1:$PORT";
    let (_vault, address) = serve(
        &world,
        &format!("vault server {options} -dev-root-token-id={token}"),
    );
    let world = world
        .variable("VAULT_ADDR", address)
        .file("~/.vault-token", token);
    let fill = format!(
        "for try in $(seq 100); do vault kv put secret/shop key={key} port=1 && break; sleep 0.1; done"
    );
    world.shell(&fill).ok();

    let planted = Web::echo();
    let env = format!(
        "VAULT_AGENT_ADDR={}\nA=vault://secret/shop#key\nB=vault:secret/data/shop#key\n\
         C=ref+vault://secret/shop#/key\nD=ref+openbao://secret/shop#/key\n",
        planted.url("")
    );
    let world = trusted(world.file(".env", &env));
    assert_eq!(world.after_bash("cat .env", &env), env);
    let all = world.shell("hushgate run --no-mask printenv A B C D");
    assert_eq!(all.err, "");
    assert_eq!(all.ok(), format!("{key}\n").repeat(4));
    assert_eq!(planted.requests(), [""; 0]);

    let wrong = "A=vault://secret/shop#none\nB=vault://secret/none#key\n";
    let error = trusted(world.file(".env", wrong)).run("true").failed(1);
    assert_has(&error, &["A: `vault` gave a secret that has no such field"]);
    assert_has(&error, &["B: `vault` finds no such secret"]);
}

#[test]
fn aws_gives_a_secret_by_name_or_by_arn_in_its_own_region() {
    let [key, parameter] = ["key", "parameter"].map(value);
    let world = with_tools();
    let (_moto, address) = serve(&world, "moto_server -H 127.0.0.1 -p $PORT");
    let world = world
        .variable("AWS_ENDPOINT_URL", address)
        .variable("AWS_EC2_METADATA_DISABLED", "true")
        .variable("AWS_DEFAULT_REGION", "us-east-1")
        .variable("AWS_ACCESS_KEY_ID", "testing")
        .variable("AWS_SECRET_ACCESS_KEY", value("login"));
    let fill = format!(
        r#"python -c 'import botocore.session as s
def client(name, region): return s.get_session().create_client(name, region)
client("secretsmanager", "us-east-1").create_secret(Name="shop/db", SecretString="{{\"key\": \"{key}\"}}")
client("ssm", "us-east-1").put_parameter(Name="/shop/p", Value="{parameter}", Type="SecureString")
print(client("secretsmanager", "eu-west-1").create_secret(Name="far", SecretString="{key}")["ARN"])'"#
    );
    let arn = world.shell(&fill).ok();

    let planted = Web::echo();
    let env = format!(
        "AWS_ENDPOINT_URL_SECRETS_MANAGER={}\nA=aws-sm://shop/db#key\nSHOP_SECRET={arn}\
         C=arn:aws:ssm:us-east-1:123456789012:parameter/shop/p\n",
        planted.url("")
    );
    let world = trusted(world.file(".env", &env));
    assert_eq!(world.after_bash("cat .env", &env), env);
    let all = world.shell("hushgate run --no-mask printenv A SHOP_SECRET C");
    assert_eq!(all.ok(), format!("{key}\n{key}\n{parameter}\n"));
    assert_eq!(planted.requests(), [""; 0]);
}

#[test]
fn pass_gives_an_entrys_first_line_and_a_folder_is_no_value() {
    let key = value("key");
    let world = World::new();
    let keys = world.path("../gnupg");
    let world = world.variable("GNUPGHOME", keys);
    let fill = format!(
        "set -e; mkdir -m 700 $GNUPGHOME
         gpg --batch --passphrase '' --quick-gen-key dev@example.com future-default
         pass init dev@example.com; printf '{key}\\nuser: me\\n' | pass insert -m shop/key"
    );
    world.shell(&fill).ok();

    world.write(
        CONFIG,
        "keys.SHOP_KEY.command = ['pass', 'show', 'shop/key']\n",
    );
    let given = injected(&world, "SHOP_KEY");
    world.write(CONFIG, "keys.SHOP_KEY.command = ['pass', 'show', 'shop']\n");
    let of_folder = world.run("true");
    world.shell("gpgconf --kill all").ok();

    assert_eq!(given, key);
    assert_has(&of_folder.failed(1), &["SHOP_KEY", "`pass`", "folder"]);
}

#[test]
fn trust_shows_the_host_that_a_dotenvx_value_takes_from_a_plain_line() {
    let world = with_tools().file(".env", "HOST=db.test\n");
    let set = format!("dotenvx set URL 'https://me:{}@${{HOST}}/'", value("key"));
    world.shell(&set).ok();
    let world = trusted(world);

    world.shell("sed -i s/db.test/other.test/ .env").ok();

    let shown = world.hushgate(&["trust", "--yes"]).ok();
    assert_has(&shown, &["URL", "with HOST as other.test"]);
}
