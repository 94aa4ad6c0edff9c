//! Checks which servers each file names for its secrets.

use super::*;

#[test]
fn a_header_is_for_the_url_of_its_own_server() {
    let text = r#"{"mcpServers": {
  "a": {"url": "https://a.test:8443/mcp", "headers": {"Authorization": "Bearer §1"}},
  "b": {"url": "https://${HOST}/mcp", "headers": {"Authorization": "Bearer §2"}},
  "c": {"command": "c", "env": {"LAB_API_URL": "https://c.test/v4", "LAB_ACCESS_TOKEN": "§3",
        "OTHER_TOKEN": "§4", "VAULT_ADDR": "https://v.test", "VAULT_TOKEN": "§5"}},
  "d": {"command": "npx", "args": ["https://d.test/sse", "--header", "X-Api-Key: §6"]},
  "e": {"url": "https://e.test\\@other.test", "headers": {"X-Api-Key": "§7"}}}}"#;
    let expected = [
        "mcpServers.a.headers.Authorization a.test:8443",
        "mcpServers.b.headers.Authorization",
        "mcpServers.c.env.LAB_ACCESS_TOKEN c.test",
        "mcpServers.c.env.OTHER_TOKEN",
        "mcpServers.c.env.VAULT_TOKEN gated v.test",
        "mcpServers.d.args.X-Api-Key d.test",
        "mcpServers.e.headers.X-Api-Key",
    ];
    assert_uses(".mcp.json", text, &expected);
}

#[test]
fn a_url_that_is_for_something_else_binds_nothing() {
    for text in [
        r#"{"docs": "https://a.test", "redirect_uri": "https://b.test", "api_key": "§1"}"#,
        r#"{"url": "https://a.test", "endpoint": "https://b.test", "api_key": "§1"}"#,
        r#"{"url": "https://*.a.test", "api_key": "§1"}"#,
        r#"{"other": {"url": "https://a.test"}, "api_key": "§1"}"#,
    ] {
        assert_uses("a.json", text, &["api_key"]);
    }
}

#[test]
fn a_login_has_the_host_of_its_section() {
    let composer = r#"{"http-basic": {"a.test": {"username": "me", "password": "§1"}},
        "github-oauth": {"github.com": "§2"}, "bearer": {"b.test": "§3"}}"#;
    let expected = [
        "http-basic.a.test.password a.test",
        "github-oauth.github.com github.com, api.github.com",
        "bearer.b.test b.test",
    ];
    assert_uses("auth.json", composer, &expected);

    let docker = format!(
        r#"{{"auths": {{"a.test:5000": {{"auth": "{}"}}}}}}"#,
        base64("me:§1")
    );
    assert_uses(
        "containers/auth.json",
        &docker,
        &["auths.a.test.5000.auth a.test:5000"],
    );
    assert_masked("containers/auth.json", &docker, &["§1"]);

    let glab = "hosts:\n  a.test:\n    token: §1\n  b.test:\n    api_host: c.test\n    token: §2\n";
    let expected = ["hosts.a.test.token a.test", "hosts.b.test.token c.test"];
    assert_uses("glab-cli/config.yml", glab, &expected);

    let bundler = "---\nBUNDLE_PATH: \"vendor\"\nBUNDLE_BUILD__PG: \"--with-pg\"\n\
                   BUNDLE_GEMS__MY___SHOP__TEST: \"me:§1\"\n";
    assert_uses(
        ".bundle/config",
        bundler,
        &["BUNDLE_GEMS__MY___SHOP__TEST gems.my-shop.test"],
    );
    assert_masked(".bundle/config", bundler, &["§1"]);

    let rclone = "[a]\ntype = s3\nsecret_access_key = §1\nendpoint = a.test\n[b]\ntype = sftp\n\
                  pass = §2\n";
    assert_uses(
        "rclone.conf",
        rclone,
        &["a.secret_access_key a.test", "b.pass"],
    );
}

#[test]
fn maven_and_nuget_name_a_logins_server_elsewhere() {
    let maven = "<settings><servers>\
        <server><id>own</id><username>me</username><password>§1</password></server>\
        <server><id>other</id><password>§2</password></server></servers>\
        <mirrors><mirror><id>own</id><url>https://a.test/maven</url></mirror></mirrors></settings>";
    let expected = ["servers.own.password a.test", "servers.other.password"];
    assert_uses(".m2/settings.xml", maven, &expected);

    let nuget = r#"<configuration>
  <packageSources><add key="My Feed" value="https://a.test/v3/index.json" /></packageSources>
  <packageSourceCredentials><My_x0020_Feed>
    <add key="Username" value="me" /><add key="ClearTextPassword" value="§1" />
  </My_x0020_Feed></packageSourceCredentials>
  <apikeys><add key="https://b.test/api/v2" value="§2" /></apikeys>
</configuration>"#;
    let expected = [
        "packageSourceCredentials.My_x0020_Feed.ClearTextPassword a.test",
        "apikeys.b.test b.test",
    ];
    assert_uses("NuGet.Config", nuget, &expected);
}

#[test]
fn a_login_without_a_host_has_its_tools_usual_one() {
    for (path, text, expected) in [
        (".sentryclirc", "[auth]\ntoken=§1", "auth.token sentry.io"),
        (
            ".sentryclirc",
            "[defaults]\nurl=https://a.test/\n[auth]\ntoken=§1",
            "auth.token a.test",
        ),
        (
            ".sentryclirc",
            "[defaults]\nurl=$URL\n[auth]\ntoken=§1",
            "auth.token",
        ),
        (
            ".gem/credentials",
            "---\n:rubygems_api_key: §1",
            "rubygems_api_key rubygems.org",
        ),
        (
            ".gem/credentials",
            "---\nhttps://a.test/x: §1",
            "a.test a.test",
        ),
        (
            ".s3cfg",
            "[default]\nhost_base = a.test\nsecret_key = §1",
            "default.secret_key a.test",
        ),
        (
            "pypoetry/auth.toml",
            "[pypi-token]\npypi = '§1'",
            "pypi-token.pypi upload.pypi.org",
        ),
        (
            ".kaggle/kaggle.json",
            r#"{"username":"me","key":"§1"}"#,
            "kaggle.key www.kaggle.com, api.kaggle.com",
        ),
        (
            ".cache/huggingface/token",
            "§1",
            "huggingface.token huggingface.co, router.huggingface.co",
        ),
    ] {
        assert_uses(path, text, &[expected]);
    }
}

#[test]
fn a_login_that_fetches_other_secrets_goes_nowhere_by_itself() {
    let kubeconfig = "apiVersion: v1\nkind: Config\nclusters:\n\
        - {name: a, cluster: {server: 'https://a.test:6443'}}\n\
        - {name: b, cluster: {server: 'https://b.test'}}\n\
        contexts:\n- {name: c, context: {cluster: a, user: me}}\n\
        users:\n- name: me\n  user:\n    token: §1\n";
    for (path, text, expected) in [
        (
            "kubeconfig",
            kubeconfig,
            "users.me.user.token gated a.test:6443",
        ),
        (".vault-token", "§1", "vault-token gated"),
        (
            "credentials.tfrc.json",
            r#"{"credentials": {"app.terraform.io": {"token": "§1"}}}"#,
            "credentials.app.terraform.io.token gated app.terraform.io",
        ),
        (
            ".terraformrc",
            "credentials \"a.test\" {\n  token = \"§1\"\n}\n",
            "credentials.a.test.token gated a.test",
        ),
        (
            "application_default_credentials.json",
            r#"{"client_id": "§2", "refresh_token": "§1", "type": "authorized_user"}"#,
            "refresh_token gated oauth2.googleapis.com",
        ),
        (
            ".aws/sso/cache/0a1b.json",
            r#"{"startUrl": "https://a.test/start", "accessToken": "§1"}"#,
            "accessToken gated",
        ),
        (
            ".azure/msal_token_cache.json",
            r#"{"RefreshToken": {"§2": {"credential_type": "RefreshToken", "secret": "§1",
                "home_account_id": "§3", "target": "§4"}}}"#,
            "RefreshToken._.secret gated login.microsoftonline.com, management.azure.com",
        ),
    ] {
        assert_uses(path, text, &[expected]);
    }
}

#[test]
fn a_databases_password_beside_loopback_is_local() {
    for (path, text) in [
        (
            "database.yml",
            "a: &a\n  host: localhost\nb:\n  <<: *a\n  password: §1",
        ),
        (
            "database.yml",
            "a: &a\n  password: §1\nb:\n  <<: *a\n  host: 127.0.0.1",
        ),
        (
            "a.properties",
            "s.datasource.url=jdbc:mysql://localhost/a\ns.datasource.password=§1",
        ),
        (
            "a.yml",
            "datasource:\n  url: jdbc:postgresql://[::1]:5432/a\n  password: §1",
        ),
        (
            "wp-config.php",
            "<?php define('DB_PASSWORD', '§1'); define('DB_HOST', 'localhost:81');",
        ),
        (
            "settings.py",
            "DATABASES = {'default': {'HOST': '127.0.0.1', 'PASSWORD': '§1'}}",
        ),
        (
            "a.json",
            r#"{"a": "Server=tcp:localhost,1433;Database=a;Password=§1"}"#,
        ),
        ("a.json", r#"{"a": "postgres://me:§1@localhost/a"}"#),
        (".pg_service.conf", "[a]\nhost=localhost\npassword=§1"),
    ] {
        assert_eq!(purposes(path, text), [UsedFor::LocalDatabase], "{text}");
    }
}

#[test]
fn any_doubt_about_the_host_makes_a_password_not_local() {
    for (path, text) in [
        (
            "database.yml",
            "a: &a\n  host: localhost\n  password: §1\nb:\n  <<: *a\n  host: b.test",
        ),
        (
            "database.yml",
            "a:\n  host: localhost\n  password: §1\n  url: <%= ENV['URL'] %>",
        ),
        (
            "database.yml",
            "a:\n  host: <%= ENV.fetch('H', 'localhost') %>\n  password: §1",
        ),
        (
            "a.yml",
            "db:\n  host: localhost\n  password: &p §1\nmail:\n  password: *p",
        ),
        ("a.yml", "smtp:\n  host: localhost\n  password: §1"),
        (
            "a.properties",
            "db.url=jdbc:mysql://localhost,b.test/a\ndb.password=§1",
        ),
        (
            "a.properties",
            "db.url=jdbc:postgresql://localhost/a?host=b\ndb.password=§1",
        ),
        (
            "a.properties",
            "db.host=localhost\ndb.host=b.test\ndb.password=§1",
        ),
        (
            "settings.py",
            "DB = {'HOST': env('H', 'localhost'), 'PASSWORD': '§1'}",
        ),
        (
            "settings.py",
            "DB = {'HOST': find_host(), 'PASSWORD': '§1'}",
        ),
        (
            "a.json",
            r#"{"a": "Host=localhost,b.test;Database=a;Password=§1"}"#,
        ),
        (
            "a.json",
            r#"{"a": "Server=localhost;Failover Partner=b;Database=a;Password=§1"}"#,
        ),
    ] {
        assert_eq!(purposes(path, text), [UsedFor::Other], "{text}");
    }
    assert_uses(
        "database.yml",
        "a:\n  password: §1",
        &["a.password database"],
    );
}

fn purposes(path: &str, template: &str) -> Vec<UsedFor> {
    let text = filled(template);
    let file = CredentialFile::new(Path::new(path), text.as_bytes());
    secret_fields(format_of(path), path, &text)
        .iter()
        .map(|field| file.usage_at(&field.span).purpose)
        .collect()
}
