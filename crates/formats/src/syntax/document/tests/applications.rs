//! Reads the ways in which particular applications keep their secrets.

use super::*;

#[test]
fn only_the_literal_values_of_a_script_count() {
    assert_secrets(
        "secrets.sh",
        "#!/bin/sh\nexport DB_PASSWORD='§1'\nAPI_KEY=§2\nA_TOKEN=$(cat t1)\nB_TOKEN=\"$(op read \"x1\")\"\n",
        &["DB_PASSWORD §1", "API_KEY §2"],
    );
    assert_secrets(
        "credentials.js",
        "module.exports = {\n  apiKey: \"§1\",\n  dbPassword: process.env.PW_2,\n  aToken: base64(x1),\n}\n",
        &["apiKey §1"],
    );
}

#[test]
fn a_property_list_names_its_values_by_its_keys() {
    assert_secrets(
        "Keys.plist",
        "<plist><dict><key>API_SECRET</key><string>§1</string><key>Id</key><string>§2</string></dict></plist>",
        &["dict.API_SECRET §1"],
    );
}

#[test]
fn a_password_is_found_under_a_joined_name_and_after_an_option() {
    assert_secrets(
        "config.php",
        "<?php\n$cfg['controlpass'] = '§1';\n$cfg['bypass'] = '§2';\n",
        &["cfg.controlpass §1"],
    );
    assert_secrets(
        "compose.yml",
        "a:\n  command: redis-server --requirepass §1 --port 1\nb:\n  command: up --no-auth ./v2/app --token $T\n",
        &["a.command.requirepass §1"],
    );
}

#[test]
fn a_token_in_the_path_of_an_mcp_server_is_masked() {
    let text = r#"{"mcpServers": {"a": {"url": "https://mcp.a.test/s/§1/mcp"}}}"#;
    assert_masked(".mcp.json", text, &["§1"]);
    assert_uses(".mcp.json", text, &["mcpServers.a.url mcp.a.test"]);
}

#[test]
fn a_password_is_masked_as_its_program_decodes_it() {
    let text = r#"{"Db": "Server=a;Password='§1''§2';Encrypt=True"}"#;
    assert_masked("appsettings.json", text, &["§1'§2", "§1''§2"]);

    let text = format!(
        r#"{{"auths": {{"a.test": {{"auth": "{}"}}}}}}"#,
        base64("me:süß oder salzig")
    );
    assert_masked("containers/auth.json", &text, &["süß oder salzig"]);
}

#[test]
fn the_names_of_classes_and_notes_among_secrets_are_none() {
    let text = "PASSWORD_HASHERS = ['django.contrib.auth.hashers.PBKDF2PasswordHasher']\n";
    assert_secrets("settings.py", text, &[]);

    let text = "Run the command below to make the file for you.\nThen run: bin/setup --all!\napi_key: §1\n";
    assert_secrets("secrets/howto.txt", text, &["api_key §1"]);
}

#[test]
fn a_password_in_latin_1_is_masked_in_utf_8_too() {
    let path = "application.properties";
    let text = [b"db.password=\xfc", made_up(1).as_bytes()].concat();

    let parts = parts_of(&format_of(path).fields(Path::new(path), &text)[0]);

    let mut masked = parts.secret.iter().map(|(part, _)| emptied(part.expose()));
    assert!(masked.any(|part| part == "ü§1"));
}

#[test]
fn a_secret_that_signs_is_not_bound_to_the_url_beside_it() {
    let text = "NEXTAUTH_URL: https://a.test\nNEXTAUTH_SECRET: §1\nAPP_URL: https://b.test\n\
                APP_KEY: §2\nCRM_URL: https://c.test\nCRM_API_SECRET: §3\n";
    assert_uses(
        "values.yml",
        text,
        &["NEXTAUTH_SECRET", "APP_KEY", "CRM_API_SECRET c.test"],
    );
}
