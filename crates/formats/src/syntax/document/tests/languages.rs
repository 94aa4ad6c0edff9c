//! Checks the names and the spans that each language gives.

use super::*;

#[test]
fn json_may_have_comments_and_escapes() {
    let text = r#"{
  // "ApiKey": "§1",
  "Mail": { "ApiKey": "§2", "Name": "é" }, /* "Password": "§3" */
  "Jwt:Key": "§4",
  "Db": { "Password": "a\u0026§5", "Port": 5432, },
  "ApiKeys": { "Maps": "§6" },
  "tokens": { "refresh_token": ["§7", "§8"] }
}"#;
    let expected = [
        "#Mail.ApiKey §1",
        "Mail.ApiKey §2",
        "#Db.Password §3",
        "Jwt.Key §4",
        r"Db.Password a\u0026§5",
        "ApiKeys.Maps §6",
        "tokens.refresh_token.0 §7",
        "tokens.refresh_token.1 §8",
    ];
    assert_secrets("appsettings.Development.json", text, &expected);
    assert_masked("appsettings.json", text, &["a&§5", r"a\u0026§5"]);
}

#[test]
fn an_mcp_server_has_secrets_in_its_variables_headers_arguments_and_url() {
    let text = r#"{"mcpServers": {
  "shop": {"command": "npx",
    "args": ["-y", "shop-mcp", "--api-key", "§1", "--token=§2", "-e", "DB_PASSWORD=§3",
             "--header", "Authorization: Bearer §4", "--port", "8080", "postgres://a:§5@db/x"],
    "env": {"SHOP": "§6", "LOG_LEVEL": "debug", "OTHER_TOKEN": "${OTHER_TOKEN}"}},
  "docs": {"type": "http", "url": "https://a.test/mcp?api_key=§7",
    "headers": {"X-Shop": "§8", "Accept": "application/json",
                "Authorization": "Bearer ${input:token}"}}}}"#;
    let expected = [
        "mcpServers.shop.args.api-key §1",
        "mcpServers.shop.args.token §2",
        "mcpServers.shop.args.DB_PASSWORD §3",
        "mcpServers.shop.args.Authorization Bearer §4",
        "mcpServers.shop.args.11 postgres://a:§5@db/x",
        "mcpServers.shop.env.SHOP §6",
        "mcpServers.docs.url https://a.test/mcp?api_key=§7",
        "mcpServers.docs.headers.X-Shop §8",
    ];
    assert_secrets(".mcp.json", text, &expected);
    assert_masked(".mcp.json", text, &["§4", "§5", "§7"]);
}

#[test]
fn of_claude_codes_state_only_the_mcp_servers_count() {
    let text = r#"{"userID": "§1", "primaryApiKey": "§2", "projects": {"/a": {"mcpServers": {}},
        "/home/me/app": {"mcpServers": {"s": {"command": "s", "env": {"S_KEY": "§3"}}}}}}"#;
    let expected = ["projects.home.me.app.mcpServers.s.env.S_KEY §3"];
    assert_secrets(".claude.json", text, &expected);
    assert_secrets(".claude.json", r#"{"token": "§1", "mcpServers": { }}"#, &[]);
}

#[test]
fn yaml_has_every_style_of_scalar() {
    let text = "# größe\nplain: {password: §1, name: é}\nquoted:\n  password: 'it''s §2' # note\n  \
                api_key: \"§3\\\"é\"   # was §4\nblock:\n  token: >-\n    §5\n  other: 1\n\
                # secret: §6\n---\nplain:\n  password: §7\n";
    let expected = [
        "plain.password §1",
        "quoted.password it''s §2",
        "quoted.api_key §3\\\"é",
        "#quoted.api_key §4",
        "block.token §5",
        "#secret §6",
        "plain.2.password §7",
    ];
    assert_secrets("values.yaml", text, &expected);
    assert_masked("values.yaml", text, &["it's §2", "it''s §2", "§3\"é"]);
}

#[test]
fn a_private_key_in_a_block_is_read_without_its_indentation() {
    let label = "PRIVATE KEY-----";
    let text =
        format!("tls:\n  key: |\n    -----BEGIN {label}\n    §1\n    -----END {label}\nb: 1");
    let key = format!("-----BEGIN {label}\n§1\n-----END {label}");
    assert_masked("values.yaml", &text, &[&key]);
    assert_secrets(
        "values.yaml",
        &text,
        &[&format!("tls.key {}", key.replace('\n', "\n    "))],
    );
}

#[test]
fn a_templates_tags_are_no_secrets_but_its_defaults_are() {
    let rails = r#"<% host = "a: b" %>
default: &default
  pool: <%= ENV.fetch("RAILS_MAX_THREADS") { 5 } %>
  password: <%= ENV.fetch("DB_PASSWORD") { "§1" } %>
test:
  <<: *default
  password: <%= Rails.application.credentials.dig(:db, "password") %>
production:
  password: "<%= ENV["SHOP_DATABASE_PASSWORD"] %>"
#   DATABASE_URL="postgres://myuser:mypass@localhost/somedatabase"
# password: the password of the role
"#;
    assert_secrets("config/database.yml", rails, &["default.password §1"]);

    let helm = "{{- if .Values.on }}\ndb:\n  password: {{ .Values.pw | quote }}\n  \
                token: {{ .Values.t | default \"§1\" }}\n  secret: §2\n{{- end }}\n";
    assert_secrets("chart/db.yaml", helm, &["db.token §1", "db.secret §2"]);
}

#[test]
fn lists_of_variables_are_read_by_their_names() {
    let text = "x-login: &login §1\nservices:\n  web:\n    environment:\n      \
                - API_TOKEN=§2\n      \
                - \"DB_PASSWORD=a b=§3\"\n      - PORT=80\n      - JWT_SECRET=${JWT:-§4}\n      \
                - MAIL_PASSWORD=${MAIL:?set it}\n    command: serve --password=§5 -v\n  \
                job:\n    password: *login\n    env:\n      - name: SHOP_KEY\n        value: §6\n";
    let expected = [
        "x-login §1",
        "services.web.environment.API_TOKEN §2",
        "services.web.environment.DB_PASSWORD a b=§3",
        "services.web.environment.JWT_SECRET §4",
        "services.web.command.password §5",
        "services.job.env.SHOP_KEY §6",
    ];
    assert_secrets("compose.override.yml", text, &expected);
}

#[test]
fn a_kubernetes_secret_is_hidden_both_encoded_and_decoded() {
    let login = format!(
        r#"{{"auths":{{"a.test":{{"auth":"{}"}}}}}}"#,
        base64("me:§3")
    );
    let [password, url, docker, user] =
        ["§1\n", "postgres://app:§2@db/app", &login, "admin"].map(base64);
    let text = format!(
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: shop\ndata:\n  password: {password}\n  \
         DATABASE_URL: {url}\n  .dockerconfigjson: {docker}\n  username: {user}\n\
         stringData:\n  stripe: §4\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: app\n\
         data:\n  app.properties: |\n    port=80\n    mail.password=§5\n"
    );
    let expected = [
        &format!("shop.data.password {password}"),
        &format!("shop.data.DATABASE_URL {url}"),
        &format!("shop.data.dockerconfigjson {docker}"),
        "shop.stringData.stripe §4",
        "app.data.app.properties.mail.password §5",
    ];
    assert_secrets("k8s/secret.yaml", &text, &expected);
    let forms = ["§1", "§2", "§3", &password, &url, &docker, &base64("me:§3")];
    assert_masked("k8s/secret.yaml", &text, &forms);
}

#[test]
fn toml_has_every_style_of_string() {
    let text = "openai = \"§1\"\ntitle = 'Shop'\n# old = 1\n[db]\npassword = '''\n§2'''\n\
                inline = { token = \"§3\\t\" }\n[[users]]\nname = \"ann\"\npassword = '§4'\n";
    let expected = [
        "openai §1",
        "db.password §2",
        "db.inline.token §3\\t",
        "users.ann.password §4",
    ];
    assert_secrets(".streamlit/secrets.toml", text, &expected);
}

#[test]
fn ini_has_sections_comments_and_continued_values() {
    let text = "; token = §1\n[main]\npassword = a;§2 ; note\napi_key: \"§3\"\nsecret =\n  §4\n\
                [remote one]\ntoken = {\"access_token\":\"§5\",\"token_type\":\"Bearer\"}\n";
    let expected = [
        "#remote_one.token §1",
        "main.password a;§2",
        "main.api_key §3",
        "main.secret §4",
        "remote_one.token {\"access_token\":\"§5\",\"token_type\":\"Bearer\"}",
    ];
    assert_secrets("app.ini", text, &expected);
    assert_masked("app.ini", text, &["§5"]);
}

#[test]
fn properties_have_escapes_and_continued_lines() {
    let text = "! db.password=§1\ndb.password : a\\:\\u00e9§2\napi.key §3\\\n    §4\ncache.key=§5\n\
                jwt.secret=${JWT_SECRET:§6}\nmail.password=${MAIL}\nstorePassword=Summer2026!\n";
    let expected = [
        "#db.password §1",
        "db.password a\\:\\u00e9§2",
        "api.key §3\\\n    §4",
        "jwt.secret §6",
        "storePassword Summer2026!",
    ];
    assert_secrets("application-prod.properties", text, &expected);
    assert_masked("application.properties", text, &["a:é§2", "§3§4"]);
}

#[test]
fn hcl_has_blocks_objects_and_heredocs() {
    let text = "ami = \"ami-0c55b159cbfafe1f0\"\ndb_password = \"a\\\"§1\" # note\n\
                // api_token = \"§2\"\nmail = { \"api_key\" = \"§3\" }\n\
                deploy_token = <<-EOT\n  §4\n  EOT\nother_password = var.password\n\
                variable \"admin_password\" {\n  default = \"§5\"\n  \
                description = \"Its own\"\n}\n";
    let expected = [
        "db_password a\\\"§1",
        "#api_token §2",
        "mail.api_key §3",
        "deploy_token §4",
        "variable.admin_password.default §5",
    ];
    assert_secrets("terraform.tfvars", text, &expected);
}

#[test]
fn a_state_says_which_of_its_values_are_sensitive() {
    let text = r#"{"version":4,"terraform_version":"1.11.5","serial":1,"lineage":"§9",
"outputs":{"conn":{"value":"§1","type":"string","sensitive":true},
  "open":{"value":"§8","type":"string"}},
"resources":[{"mode":"managed","type":"terraform_data","name":"db","instances":[{"attributes":{
  "id":"§7","input":{"value":{"l":["a","§2"],"login":"§3","region":"eu"},
    "type":["object",{"l":["tuple",["string","string"]],"password":"string"}]}},
  "sensitive_attributes":[[{"type":"get_attr","value":"input"},{"type":"get_attr","value":"l"},
    {"type":"index","value":{"value":1,"type":"number"}}],
    [{"type":"get_attr","value":"input"},{"type":"get_attr","value":"login"}]]}]},
 {"type":"random_password","name":"admin","instances":[{"attributes":{"result":"§4"}}]}]}"#;
    let expected = [
        "outputs.conn §1",
        "terraform_data.db.input.l.1 §2",
        "terraform_data.db.input.login §3",
        "random_password.admin.result §4",
    ];
    assert_secrets("terraform.tfstate", text, &expected);
}

#[test]
fn saved_outputs_and_pieces_of_a_state_say_so_too() {
    let outputs = r#"{"conn": {"sensitive": true, "type": "string", "value": "§1"},
        "open": {"sensitive": false, "type": "string", "value": "§2"}}"#;
    assert_secrets("outputs.json", outputs, &["conn.value §1"]);

    let piece = r#"{"resources": [{"mode": "managed", "type": "random_password", "name": "a",
        "instances": [{"attributes": {"result": "§1"}}]}]}"#;
    assert_secrets("a.tfstate", piece, &["random_password.a.result §1"]);

    let module = "output \"a\" {\n  value = \"x-${b.c.d}\"\n  sensitive = true\n}\n";
    assert_secrets("outputs.tf", module, &[]);
}

#[test]
fn xml_has_attributes_texts_and_entities() {
    let text = r#"<?xml version="1.0" encoding="utf-8"?>
<configuration>
  <appSettings>
    <!-- <add key="MailApiKey" value="§1" /> -->
    <add key="MailApiKey" value="§2" />
    <add key="Theme" value="dark" />
  </appSettings>
  <connectionStrings>
    <add name="Shop" connectionString="Server=db;Password=§3" providerName="System.Data" />
  </connectionStrings>
  <mail><password> a&amp;§4 </password><token><![CDATA[<§5]]></token></mail>
  <string name="maps_api_key">§6</string>
</configuration>"#;
    let expected = [
        "#appSettings.MailApiKey §1",
        "appSettings.MailApiKey §2",
        "connectionStrings.Shop Server=db;Password=§3",
        "mail.password a&amp;§4",
        "mail.token <§5",
        "maps_api_key §6",
    ];
    assert_secrets("Web.config", text, &expected);
    assert_masked("Web.config", text, &["§3", "a&§4", "a&amp;§4"]);
}

#[test]
fn php_has_constants_arrays_and_defaults() {
    let text = r#"<?php
define( 'DB_NAME', 'wordpress' );
define( 'DB_PASSWORD', 'it\'s §1' );
// define('DB_PASSWORD', '§2');
define('AUTH_KEY',  'x7 |<q #§3');
define('NONCE_SALT', 'put your unique phrase here');
if (true) { $settings['hash_salt'] = "§4"; }
$databases['default']['default'] = array('password' => '§5', 'port' => 3306);
class Config { public $secret = '§6'; const API_TOKEN = "{$a}b"; }
$mail_password = getenv('MAIL_PASSWORD') ?: '§7';
return ['token' => env('SHOP_TOKEN', '§8'), 'password' => env('OTHER_PASSWORD')];
"#;
    let expected = [
        r"DB_PASSWORD it\'s §1",
        "#DB_PASSWORD §2",
        "AUTH_KEY x7 |<q #§3",
        "settings.hash_salt §4",
        "databases.default.default.password §5",
        "wp-config.secret §6",
        "mail_password §7",
        "wp-config.token §8",
    ];
    assert_secrets("wp-config.php", text, &expected);
    assert_masked("wp-config.php", text, &["it's §1"]);
}

#[test]
fn python_has_assignments_dicts_and_defaults() {
    let text = r#""""Settings. The password: is below."""
import os
SECRET_KEY = 'django-insecure-#§1'
# SECRET_KEY = "§2"
DATABASES = {"default": {"PASSWORD": r"§3\d", "USER": "shop"}}
API_TOKEN: str = os.environ.get("API_TOKEN", "§4")
MAIL_PASSWORD = env("MAIL_PASSWORD", default="§5") or None
OTHER_PASSWORD = os.environ["OTHER_PASSWORD"]
ASKED_PASSWORD = input("Type it")
class Production:
    SIGNING_KEY = ("§6"
                   "§7")
os.environ.setdefault("SHOP_TOKEN", "§8")
client = Client(api_key="§9", token=f"{a}b")
"#;
    let expected = [
        "SECRET_KEY django-insecure-#§1",
        "#SECRET_KEY §2",
        r"DATABASES.default.PASSWORD §3\d",
        "API_TOKEN §4",
        "MAIL_PASSWORD §5",
        "SIGNING_KEY §6\"\n                   \"§7",
        "SHOP_TOKEN §8",
        "client.api_key §9",
    ];
    assert_secrets("shop/local_settings.py", text, &expected);
}

#[test]
fn a_file_of_one_value_is_named_after_itself() {
    assert_secrets("config/master.key", "§1", &["master.key §1"]);
    assert_secrets(
        "config/credentials/production.key",
        "§1\n",
        &["production.key §1"],
    );
    assert_secrets(
        ".vault_pass",
        "blue otter Tuesday\n",
        &["vault_pass blue otter Tuesday"],
    );
    assert_secrets("secrets/db_password.txt", "§1\n", &["db_password.txt §1"]);
    assert_secrets("secrets/stripe", "§1\n", &["stripe §1"]);
    assert_secrets("api.key", "§1\n", &["api.key §1"]);
    assert_secrets(
        "sops/age/keys.txt",
        "# a note\n§1\n§2\n",
        &["keys.txt §1", "keys.txt.2 §2"],
    );

    for name in ["token.txt", "api_key.txt", "github.token", "db_password"] {
        assert_secrets(name, "§1\n", &[&format!("{name} §1")]);
    }
    assert_secrets("app/.token", "§1\n", &["app.token §1"]);

    assert_secrets("secrets/db_user.txt", "shop\n", &[]);
    assert_secrets(
        "secrets/about.txt",
        "Ask the team for these.\nThey rotate.\n",
        &[],
    );
    assert_secrets(".vault_pass", "#!/bin/sh\npass show ansible\n", &[]);
    assert_secrets("public.key", "§1\n", &[]);
}

#[test]
fn a_listed_file_is_read_in_its_own_language() {
    for (path, text, expected) in [
        (
            "conf.php",
            "<?php $shop = '§1'; $db_name = 'shop';",
            "shop §1",
        ),
        ("conf.inc", "<?php\n$shop = '§1';\n", "shop §1"),
        ("conf", "shop:\n  login: §1\n", "shop.login §1"),
        ("conf", "<a><shop>§1</shop></a>", "shop §1"),
        ("conf.json", r#"{"a": {"shop": "§1"}}"#, "conf.json.shop §1"),
        ("conf.toml", "shop = '§1'", "shop §1"),
    ] {
        let format = Format::of_listed(Path::new(path));
        assert_eq!(described(format, path, &filled(text)), [expected]);
    }
}

#[test]
fn a_broken_file_gives_its_line_and_what_its_lines_say() {
    for (path, text, line) in [
        (
            "a.json",
            "{\n\"a\": 1\n\"password\": \"§1\", \"api_key\": \"§2\"}",
            2,
        ),
        (
            "a.yml",
            "password: §1\nb: c: d\n- name: API_KEY\n  value: §2\n",
            2,
        ),
        ("a.toml", "password = \"§1\"\napi_key = §2\n", 2),
        ("a.ini", "password = §1\n[open\napi_key=§2", 2),
        ("a.tfvars", "password = \"§1\"\n}\napi_key = \"§2\"", 2),
        (
            "a.xml",
            "<a>\n<password>§1</b>\n<add key=\"api_key\" value=\"§2\"/>",
            2,
        ),
        (
            "config.php",
            "<?php\ndefine('PASSWORD', '§1'));\n$a = ['api_key' => '§2'];",
            2,
        ),
        (
            "settings.py",
            "PASSWORD = '§1'\n)\nAPI_KEY = '§2'\nTOKEN = read_token()",
            2,
        ),
    ] {
        let text = filled(text);
        let mut parsed = format_of(path).parse(Path::new(path), text.as_bytes());
        parsed
            .fields
            .retain(|field| parts_of(field).class() != Class::Setting);
        let written: Vec<String> = parsed
            .fields
            .iter()
            .map(|field| emptied(&text.as_bytes()[field.span.clone()]))
            .collect();
        assert_eq!(written, ["§1", "§2"], "{path}");
        assert_eq!(parsed.broken_line, Some(line), "{path}");
    }
}

#[test]
fn bytes_that_are_not_unicode_shift_no_span() {
    for (path, before, after) in [
        (
            "a.json",
            &b"{\"a\": \"\xe9\xe9\", \"password\": \""[..],
            "\"}",
        ),
        ("a.yml", b"a: \xe9\xe9\npassword: ", ""),
        ("a.properties", b"a=\xe9\xe9\npassword=", ""),
    ] {
        let text = [before, made_up(1).as_bytes(), after.as_bytes()].concat();
        let fields = format_of(path).fields(Path::new(path), &text);
        assert_eq!(emptied(&text[fields[1].span.clone()]), "§1", "{path}");
    }
}

#[test]
fn odd_line_ends_and_spaces_hide_no_value() {
    for (path, text) in [
        ("settings.py", "# note\rPASSWORD = '§1'\r"),
        ("a.tfvars", "# note\rpassword = \"§1\"\r"),
        ("a.toml", "password\u{a0}=\u{a0}\"§1\"\n"),
        ("a.yml", "a:\n  b: 1\n  password:\u{a0}§1\n  c: 2\n"),
    ] {
        let fields = format_of(path).fields(Path::new(path), filled(text).as_bytes());
        let secret = fields
            .iter()
            .find(|field| parts_of(field).class() == Class::Secret);
        assert_eq!(emptied(secret.unwrap().value.expose()), "§1", "{path}");
    }
}

#[test]
fn a_broken_kubernetes_secret_is_still_decoded() {
    let url = base64("postgres://app:§1@db/app");
    let text = format!("kind: Secret\nmetadata:\n  name: prod\ndata:\n\turl: {url}\n");
    let mut parsed = format_of("a.yml").parse(Path::new("a.yml"), text.as_bytes());
    parsed
        .fields
        .retain(|field| parts_of(field).class() == Class::Secret);

    assert!(parsed.broken_line.is_some());
    assert_eq!(parsed.fields.len(), 1);
    assert_eq!(parsed.fields[0].readings, [made_up(1).into_bytes()]);
}
