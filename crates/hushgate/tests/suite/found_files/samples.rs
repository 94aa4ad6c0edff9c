//! Files with one secret each, as the tools and the people that write them would.

use data_encoding::BASE64;

use crate::world::made_up;

/// A file's path, and its text with `<>` for the secret or `<base64>` for that in base64.
pub struct Sample {
    pub path: &'static str,
    pub text: &'static str,
}

impl Sample {
    /// Returns the made-up secret, which has no token's shape and is this file's own.
    pub fn secret(&self) -> String {
        made_up(self.path, 28)
    }

    pub fn content(&self) -> String {
        let secret = self.secret();
        self.text
            .replace("<>", &secret)
            .replace("<base64>", &BASE64.encode(secret.as_bytes()))
    }
}

const fn sample(path: &'static str, text: &'static str) -> Sample {
    Sample { path, text }
}

const MCP_SERVERS: &str = r#"{
  "mcpServers": {
    "tracker": {
      "command": "npx",
      "args": ["-y", "tracker-mcp"],
      "env": {"TRACKER_URL": "https://tracker.example.test", "TRACKER_API_TOKEN": "<>"}
    }
  }
}
"#;

const VS_CODE_SERVERS: &str = r#"{
  // The team's tracker.
  "servers": {
    "tracker": {
      "type": "http",
      "url": "https://tracker.example.test/mcp",
      "headers": {"Authorization": "Bearer <>"},
    },
  },
}
"#;

const COMPOSER: &str = r#"{
    "http-basic": {
        "packages.example.test": {"username": "deploy", "password": "<>"}
    }
}
"#;

#[rustfmt::skip]
pub const PROJECT_FILES: &[Sample] = &[
    sample(".mcp.json", MCP_SERVERS),
    sample(".cursor/mcp.json", MCP_SERVERS),
    sample(".vscode/mcp.json", VS_CODE_SERVERS),
    sample(".claude/settings.local.json", r#"{
  "permissions": {"allow": ["Bash(npm test:*)"]},
  "env": {"TRACKER_API_TOKEN": "<>"}
}
"#),
    sample("src/Shop.Api/appsettings.Development.json", r#"{
  "Logging": {"LogLevel": {"Default": "Information"}},
  "ConnectionStrings": {
    "Default": "Server=db.example.test;Database=orders;User Id=sa;Password=<>;Encrypt=true"
  }
}
"#),
    sample("functions/local.settings.json", r#"{
  "IsEncrypted": false,
  "Values": {
    "FUNCTIONS_WORKER_RUNTIME": "node",
    "AzureWebJobsStorage": "DefaultEndpointsProtocol=https;AccountName=orders;AccountKey=<>"
  }
}
"#),
    sample("deploy/orders-4f2a.json", concat!(r#"{
  "type": "service_account",
  "project_id": "orders-prod",
  "private_key": "-----BEGIN "#, r#"PRIVATE KEY-----\n<>\n-----END PRIVATE KEY-----\n",
  "client_email": "deploy@orders-prod.iam.gserviceaccount.com",
  "token_uri": "https://oauth2.googleapis.com/token"
}
"#)),
    sample("auth.json", COMPOSER),
    sample("infra/terraform.tfstate", r#"{
  "version": 4,
  "terraform_version": "1.9.5",
  "outputs": {"db_password": {"value": "<>", "type": "string", "sensitive": true}},
  "resources": []
}
"#),
    sample("services/api/config/database.yml", "\
default: &default
  adapter: postgresql
  pool: <%= ENV.fetch(\"RAILS_MAX_THREADS\") { 5 } %>

production:
  <<: *default
  host: db.example.test
  username: orders
  password: <>
"),
    sample("src/main/resources/application-prod.yml", "\
spring:
  datasource:
    url: jdbc:postgresql://db.example.test:5432/orders
    username: orders
    password: \"<>\"
"),
    sample("docker-compose.override.yml", "\
services:
  db:
    image: postgres:17
    environment:
      - POSTGRES_USER=orders
      - POSTGRES_PASSWORD=<>
"),
    sample("charts/shop/values-prod.yaml", "\
replicaCount: 2
postgresql:
  auth:
    username: orders
    password: '<>' # rotated each spring
"),
    sample("deploy/kubeconfig", "\
apiVersion: v1
kind: Config
clusters:
- name: prod
  cluster:
    server: https://cluster.example.test
contexts:
- name: prod
  context:
    cluster: prod
    user: deploy
users:
- name: deploy
  user:
    token: <>
"),
    sample("k8s/db.yaml", "\
apiVersion: v1
kind: Secret
metadata:
  name: orders-db
type: Opaque
data:
  connection: <base64>
"),
    sample("src/main/resources/application-prod.properties", "\
server.port=8080
spring.datasource.url=jdbc:postgresql://db.example.test:5432/orders
spring.datasource.password=<>
"),
    sample("android/key.properties", "storePassword=<>\nkeyAlias=upload\nstoreFile=upload.jks\n"),
    sample(".sentryclirc", "[defaults]\nurl=https://sentry.example.test/\n\n[auth]\ntoken=<>\n"),
    sample(".streamlit/secrets.toml", "[warehouse]\nport = 5432\nlogin = \"<>\"\n"),
    sample("mise.local.toml", "[tools]\nnode = \"22\"\n\n[env]\nTRACKER_API_TOKEN = \"<>\"\n"),
    sample("infra/terraform.tfvars", "region      = \"eu-west-1\"\ndb_password = \"<>\"\n"),
    sample("config/master.key", "<>"),
    sample("config/credentials/production.key", "<>\n"),
    sample(".vault_pass", "<>\n"),
    sample("secrets/db_password.txt", "<>\n"),
    sample(".flaskenv", "FLASK_APP=shop\nSECRET_KEY=<>\n"),
    sample(".secrets", "TRACKER_API_TOKEN=<>\n"),
    sample(".kamal/secrets", "RAILS_MASTER_KEY=$(cat config/master.key)\nREGISTRY_PASSWORD=<>\n"),
    sample("wp-config.php", "\
<?php
define( 'DB_NAME', 'orders' );
define( 'DB_PASSWORD', '<>' );
$table_prefix = 'wp_';
"),
    sample("web/sites/default/settings.local.php", "\
<?php
$databases['default']['default'] = [
  'database' => 'orders',
  'password' => '<>',
  'host' => 'db.example.test',
];
"),
    sample("shop/settings/local.py", "DEBUG = True\nSECRET_KEY = '<>'\n"),
    sample(".git/modules/theme/config", "\
[core]
\tbare = false
[remote \"origin\"]
\turl = https://deploy:<>@git.example.test/theme.git
"),
];

#[rustfmt::skip]
pub const HOME_FILES: &[Sample] = &[
    sample("~/.claude.json", MCP_SERVERS),
    sample("~/.cursor/mcp.json", MCP_SERVERS),
    sample("~/.gemini/settings.json", MCP_SERVERS),
    sample("~/.copilot/mcp-config.json", MCP_SERVERS),
    sample("~/.config/Code/User/mcp.json", VS_CODE_SERVERS),
    sample("~/.codex/config.toml", "\
[mcp_servers.tracker]
command = \"npx\"
env = { TRACKER_API_TOKEN = \"<>\" }
"),
    sample("~/.config/opencode/opencode.json", r#"{
  "mcp": {"tracker": {"type": "local", "environment": {"TRACKER_API_TOKEN": "<>"}}}
}
"#),
    sample("~/.config/gcloud/application_default_credentials.json", r#"{
  "client_id": "1234.apps.googleusercontent.com",
  "refresh_token": "<>",
  "type": "authorized_user"
}
"#),
    sample("~/.azure/msal_token_cache.json", r#"{
    "RefreshToken": {
        "me-login.microsoftonline.com-refreshtoken": {
            "credential_type": "RefreshToken",
            "secret": "<>",
            "environment": "login.microsoftonline.com"
        }
    }
}
"#),
    sample(
        "~/.aws/sso/cache/0a1b2c.json",
        r#"{"startUrl": "https://acme.example.test/start", "accessToken": "<>"}"#,
    ),
    sample(
        "~/.terraform.d/credentials.tfrc.json",
        r#"{"credentials": {"app.terraform.io": {"token": "<>"}}}"#,
    ),
    sample("~/.config/composer/auth.json", COMPOSER),
    sample(
        "~/.config/containers/auth.json",
        r#"{"auths": {"registry.example.test": {"auth": "bWU6<base64>"}}}"#,
    ),
    sample("~/.kaggle/kaggle.json", r#"{"username":"analyst","key":"<>"}"#),
    sample("~/.microsoft/usersecrets/shop-api/secrets.json", r#"{"Movies:ServiceApiKey": "<>"}"#),
    sample("~/.gem/credentials", "---\n:rubygems_api_key: <>\n"),
    sample("~/.bundle/config", "---\nBUNDLE_GEMS__EXAMPLE__TEST: \"deploy:<>\"\n"),
    sample("~/.config/glab-cli/config.yml", "\
git_protocol: ssh
hosts:
    gitlab.example.test:
        token: <>
        api_protocol: https
"),
    sample("~/.gradle/gradle.properties", "org.gradle.daemon=true\nnexusPassword=<>\n"),
    sample("~/.config/rclone/rclone.conf", "[backup]\ntype = b2\naccount = 0012\nkey = <>\n"),
    sample("~/.s3cfg", "[default]\nhost_base = s3.example.test\nsecret_key = <>\n"),
    sample("~/.pg_service.conf", "[orders]\nhost=db.example.test\nuser=orders\npassword=<>\n"),
    sample("~/.config/pypoetry/auth.toml", "[pypi-token]\npypi = \"<>\"\n"),
    sample("~/.cache/huggingface/token", "<>"),
    sample("~/.vault-token", "<>"),
    sample("~/.nuget/NuGet/NuGet.Config", r#"<?xml version="1.0" encoding="utf-8"?>
<configuration>
  <packageSources>
    <add key="team" value="https://nuget.example.test/v3/index.json" />
  </packageSources>
  <packageSourceCredentials>
    <team>
      <add key="Username" value="deploy" />
      <add key="ClearTextPassword" value="<>" />
    </team>
  </packageSourceCredentials>
</configuration>
"#),
    sample("~/.m2/settings.xml", "\
<settings>
  <servers>
    <server>
      <id>releases</id>
      <username>deploy</username>
      <password><></password>
    </server>
  </servers>
</settings>
"),
];
