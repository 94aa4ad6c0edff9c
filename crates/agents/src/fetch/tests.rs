//! Tests of which commands print fetched secrets, and in which layout.

use hushgate_redact::Builder;
use hushgate_redact::fetched::Layout::{Bare, Handed, Pairs, Record, Settings, Terraform};

use super::*;
use crate::testing::Project;

const READ: &str = "op read op://a/b/c";

/// Asserts the layout of each script, in which `@` stands for [`READ`].
#[track_caller]
fn assert_layout(expected: Option<Layout>, scripts: &[&str]) {
    for script in scripts {
        let script = script.replace(" @ ", &format!(" {READ} "));
        let fetch = of_command(&Project::new().context, &script);
        assert_eq!(fetch.map(|fetch| fetch.layout), expected, "{script}");
    }
}

#[test]
#[rustfmt::skip]
fn each_tool_has_its_layout() {
    assert_layout(Some(Bare), &[
        "vault kv get -field=name secret/a", "aws --profile p ecr get-login-password",
        "pass shop/db",
        "gcloud secrets versions access latest --secret=a", "gh auth token", "heroku config:get A",
        "kubectl -n a get secret/db -ojsonpath='{.data.name}'",
        "az keyvault secret show --query value",
        "aws secretsmanager get-secret-value --query SecretString", "tofu output -raw a",
        "dotenvx get A",
        "docker exec db printenv DB_PASSWORD", "doppler secrets get A --plain", "bw get password a",
    ]);
    assert_layout(Some(Record), &[
        "bao kv get secret/a", "op item get curl", "kubectl get secrets,cm -o yaml",
        "aws sts assume-role",
        "kubectl get secret ssh -o json | jq .", "curl -H \"X-Vault-Token: $T\" h/v1/a",
    ]);
    assert_layout(Some(Pairs), &[
        "sops -d a.yaml", "bin/rails credentials:show", "heroku config -a shop", "doppler secrets",
        "vault kv get a | grep b", "doppler run -- env",
    ]);
    assert_layout(Some(Terraform), &["terraform -chdir=a output -json", "tofu show -json"]);
    assert_layout(Some(Settings), &[
        "docker inspect a", "docker compose -f a.yml config", "docker inspect a | jq '.[0].State'",
    ]);
}

#[test]
#[rustfmt::skip]
fn a_value_is_followed_to_the_output() {
    assert_layout(Some(Bare), &[
        "sudo -u a env A=b @ ", "sh -c ' @ '", "cd a && @ | base64 | head -c 9",
        "T=$( @ ); echo \"a $T\"",
        " @ > f; cat f", " @ | tee /dev/stderr | wc -c", " @ | xargs echo", "set -x; T=$( @ )",
        "npx -y @dotenvx/dotenvx@1 get A", "bundle exec rails credentials:fetch a", "ssh h ' @ '",
        "docker exec v vault read -field=a b", "f() { @ ; }; f", "eval \"$(sops -d a)\"; echo $KEY",
        "vault kv get -format=json a | jq -r .data.data.name", "op run -- printenv A", " @ >&2",
        "docker inspect a | grep PASSWORD | cut -d= -f2", "echo \" @ $( @ ", "hushgate run -- @ ",
        " @ | while read a; do printf '%s' \"$a\"; done", " @ --out-file f && cat f",
    ]);
    assert_layout(Some(Bare), &[
        "kubectl get secret a -o json | jq 'del(.kind)'",
        "aws ssm get-parameters --query 'Parameters[?Name==`name`]'",
    ]);
    assert_layout(Some(Handed), &[
        " @ | ./deploy.sh", "sops -d a | kubectl apply -f -", "op run -- node -p a",
        "sops -d a | cut -d= -f1",
    ]);
}

#[test]
#[rustfmt::skip]
fn names_help_and_the_answers_of_other_programs_are_no_secrets() {
    assert_layout(None, &[
        "op item list", "op read --help", "vault kv list a", "aws secretsmanager list-secrets",
        "pass ls",
        "aws sts get-caller-identity", "kubectl get secrets", "kubectl describe secret a",
        "tofu output",
        "kubectl get secret -o jsonpath='{.items[*].metadata.name}'",
        "doppler secrets --only-names",
        "kubectl get secret a -o json | jq '.data | keys'",
        "aws ssm get-parameter --query Parameter.Name",
        "echo ' @ '", "git commit -m ' @ '", " @ | docker login --password-stdin", " @ | wc -c",
        " @ > f",
        "curl -u \"a:$( @ )\" h", "T=$( @ ); echo ${#T}", "op run -- npm test", "pytest -k pass a",
        "aws ssm get-parameter help", "gh pr list", "docker ps",
    ]);
}

#[test]
fn a_terraform_output_is_looked_up() {
    let project = Project::new();
    project.write(
        "a/o.tf",
        "output \"x\" {\n value = 1\n}\noutput \"y\" {\n sensitive = true\n}\n",
    );
    project.write(
        "terraform.tfstate",
        r#"{"outputs": {"x": {"sensitive": true}, "y": {}}}"#,
    );

    for (script, expected) in [
        ("cd a && tofu output -raw x", false),
        ("tofu -chdir=a output y", true),
        ("tofu output -json x", true),
        ("tofu output y", false),
        ("tofu output z", true),
    ] {
        assert_eq!(
            of_command(&project.context, script).is_some(),
            expected,
            "{script}"
        );
    }
}

#[test]
fn a_file_or_a_variable_is_remembered_for_later_commands() {
    let project = Project::new();
    let prints = |script: &str| of_command(&project.context, script).is_some();
    assert!(!prints("cat a/f") && !prints("echo $T"));

    assert!(!prints(&format!(
        "cd a; {READ} > f; export T=$({READ}); {READ} >> .env"
    )));

    assert!(prints("base64 < a/f") && prints("echo $T"));
    assert!(!prints("wc -c a/f") && !prints("cat f") && !prints("cat a/.env"));
}

#[test]
fn the_scripts_own_text_stays() {
    let script = format!(
        "echo start; T=$({READ}); echo \"got $T here\"; echo \"size ${{#T}}\"; {READ}; echo end"
    );
    let fetch = of_command(&Project::new().context, &script).unwrap();

    let masked = fetch.changed(
        &Builder::default().build(),
        "start\ngot walrus here\nsize 6\nwalrus\nend\n",
    );

    assert_eq!(
        masked.unwrap(),
        "start\ngot [REDACTED:fetched] here\nsize 6\n[REDACTED:fetched]\nend\n"
    );
}

#[test]
#[rustfmt::skip]
fn a_secret_that_is_asked_for_by_name_is_fetched() {
    assert_layout(Some(Bare), &[
        "aws any thing --query UserPoolClient.ClientSecret", "az any --query '[0].adminPassword'",
        "gcloud config config-helper --format='value(credential.access_token)'",
        "aws configure get dev.aws_secret_access_key", "wrangler auth token",
        "rails runner 'puts Rails.application.credentials.dig(:a)'",
        "echo 'nonsensitive(var.a)' | tofu console", "az containerapp secret show --query value",
        "kubectl exec a -- sh -c 'echo $DB_PASSWORD'", "fly ssh console -C 'printenv API_KEY'",
        "ssh h 'cd a && printenv DB_PASSWORD HOME'", "T=$( @ ); declare -p T",
        "ssh h 'printenv API_KEY || true'", "sops -d a | cut -f1",
        "op item get a --format json | jq --arg name b '.fields[] | select(.id == $name).value'",
    ]);
    assert_layout(Some(Pairs), &[
        "doppler secrets delete A", "export T=$( @ ); export -p",
        r#"kubectl get secret a -o json | jq -r '.data | to_entries[] | "\(.key)=\(.value)"'"#,
    ]);
    assert_layout(Some(Settings), &["docker exec a sh -c 'env | sort'"]);
    assert_layout(None, &[
        "aws s3api list-objects --query 'Contents[].Key'", "aws configure get region",
        "aws secretsmanager list-secrets --query 'SecretList[].Name'", "gcloud a --format=json",
        "aws iam list-access-keys --query 'AccessKeyMetadata[].Status'",
        "kubectl get pods -n secrets -o yaml", "docker exec a sh -c 'echo ${#DB_PASSWORD}'",
        "rails runner 'puts User.count'", "export T=$( @ ); set -e",
    ]);
}

#[test]
fn only_the_one_name_asked_for_can_show_a_value_to_be_a_setting() {
    let project = Project::new();
    let masker = Builder::default().build();
    let hides = |script: &str, output: &str| {
        let fetch = of_command(&project.context, script).unwrap();
        fetch.changed(&masker, output).is_some()
    };

    for script in [
        "doppler secrets get PIN DB_HOST --plain",
        "doppler secrets get DB_HOST PIN --plain",
        "heroku config:get PIN -a shop-host",
        "vault kv get -field=$name a",
        "tofu output -raw $name",
    ] {
        assert!(hides(script, "walrus"), "{script}");
    }
    assert!(!hides("heroku config:get DB_HOST -a shop", "walrus"));
    assert!(hides("op item get login --fields password", "well done"));
    assert!(!hides("vault write a b=c", "Success! Data written to: a"));
}
