//! Checks that files which only speak of secrets have none.

use super::*;

#[test]
fn references_and_ciphertexts_are_no_secrets() {
    for value in [
        "${DB_PASSWORD}",
        "$DB_PASSWORD",
        "${{ secrets.DB_PASSWORD }}",
        "${DB_USER}-${DB_PASSWORD}",
        "${env:DB_PASSWORD}",
        "'{{ vault_db_password }}'",
        "'%env(resolve:DB_PASSWORD)%'",
        "'@db.password@'",
        "<%= ENV['DB_PASSWORD'] %>",
        "ENC[AES256_GCM,data:§1,iv:§2,tag:§3,type:str]",
        "ENC(§1)",
        "'{cipher}§1'",
        "!vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  §1",
        "!Ref DbPassword",
        "op://shop/db/password",
        "\n  secure: §1",
        "null",
    ] {
        assert_secrets("values.yml", &format!("password: {value}\n"), &[]);
    }
    assert_secrets("secrets.yml", "a: ${A}\nsops:\n  mac: §1\n  pgp: §2\n", &[]);
}

#[test]
fn everyday_files_have_no_secrets() {
    for (path, text) in [
        (
            "package.json",
            r#"{"dependencies": {"jsonwebtoken": "^9.0.0", "secure-password": "latest"},
                "scripts": {"make-secret": "node secret.js", "a": "TOKEN=$T node a.js"}}"#,
        ),
        (
            ".github/workflows/ci.yml",
            "permissions:\n  id-token: write\njobs:\n  a:\n    secrets: inherit\n    steps:\n    \
             - with:\n        key: ${{ runner.os }}-${{ hashFiles('a') }}\n        \
             persist-credentials: false\n    - run: |\n        TOKEN=$(cat token)\n        \
             sort --key=name\n",
        ),
        (
            "deployment.yaml",
            "apiVersion: apps/v1\nkind: Deployment\n\
             spec:\n  key: app.kubernetes.io/name\n  env:\n  \
             - name: DB_PASSWORD\n    valueFrom:\n      secretKeyRef: {name: db, key: password}\n  \
             existingSecret: regcred\n  secret: shop-tls\n  secretName: shop\n",
        ),
        (
            "en.json",
            r#"{"password": "Password", "newPassword": "Enter a new password",
                "token": "Your token has expired", "auth": "basic", "secret": "Keep it secret!"}"#,
        ),
        (
            "rows.json",
            r#"{"rows": [{"key": "§1", "signature": "§2"}], "nextPageToken": "§3"}"#,
        ),
        (
            "model.json",
            r#"{"ClientToken": {"pattern": "^[a-zA-Z0-9+/=]{1,64}$", "a": "AWSKMSKeyARNForSSE"},
                "output_token": "Jobs[-1].JobId", "secret_key": "AWS_SECRET_KEY_ID"}"#,
        ),
        (
            "compose.yml",
            "secrets:\n  db_password:\n    file: ./secrets/db_password.txt\n",
        ),
        (
            "pyproject.toml",
            "[tool.poetry.dependencies]\npyjwt = '*'\ntiktoken = '^0.7'\n",
        ),
        (
            "main.tf",
            "terraform {\n  backend \"s3\" {\n    key = \"prod/a.tfstate\"\n  }\n}\n",
        ),
        (
            "settings.py",
            "# token = get_token(request)\n# password: see the wiki\nKEY = 'name'\n",
        ),
        (
            "sealed.yaml",
            "apiVersion: a\nkind: SealedSecret\nspec:\n  data:\n    password: §1\n",
        ),
    ] {
        assert_secrets(path, text, &[]);
    }
}

#[test]
fn a_name_never_shows_a_secret() {
    let text = r#"{"§1": {"password": "§2"}, "https://me:pw@a.test/x": {"password": "§3"},
        "list": [{"id": "§4", "password": "§5"}]}"#;
    assert_secrets(
        "a.json",
        text,
        &[
            "a._.password §2",
            "a.test.password §3",
            "list.0.password §5",
        ],
    );
}

#[test]
fn only_files_for_secrets_are_sources_by_their_names() {
    for path in [
        ".flaskenv",
        ".secrets",
        ".kamal/secrets",
        ".kamal/secrets-common",
        ".env.keys",
        "infra/prod.auto.tfvars",
        "terraform.tfstate.backup",
        ".git/modules/lib/config",
        ".git/modules/a/modules/b/config",
        ".claude/settings.local.json",
        "android/key.properties",
        ".microsoft/usersecrets/0a1b/secrets.json",
        "secrets/prod/db_password",
    ] {
        assert!(Format::of_path(Path::new(path)).is_some(), "{path}");
    }
    for path in [
        ".env.vault",
        "terraform.tfvars.example",
        "config/credentials.yml.enc",
        "wp-config-sample.php",
        ".git/modules/lib/refs/heads/config",
        "secrets/README",
        "secrets/.gitkeep",
        "secrets/main.go",
        "config/database.yml",
    ] {
        assert_eq!(Format::of_path(Path::new(path)), None, "{path}");
    }
}

#[test]
fn files_that_only_describe_things_are_not_searched() {
    for path in [
        "package-lock.json",
        "pnpm-lock.yaml",
        "locales/de/login.json",
        "messages_de.properties",
        "api.schema.json",
        "config.example.yml",
        "src/views.py",
        "test_settings.py",
        "app/Login.php",
        "monkey.txt",
        "public_key.txt",
        "token.rs",
    ] {
        assert_eq!(Format::of_syntax(Path::new(path)), None, "{path}");
    }
}
