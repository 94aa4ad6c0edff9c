//! The readers agree with the real tools on what is in those tools' files.

use std::path::Path;

use hushgate_formats::classify::{Class, SecretParts};
use hushgate_formats::spans::replaced;
use hushgate_formats::{Field, Format};

use crate::world::{World, assert_has, made_up};

/// Runs `script` with the real tools on the PATH, and returns its output.
fn with_tools(world: &World, script: &str) -> String {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/conda/bin");
    let script = format!("set -e; PATH='{}':$PATH; {script}", tools.display());
    world.shell(&script).ok()
}

/// Lists the fields of the file called `name` that have a secret.
fn secrets_in(world: &World, name: &str) -> Vec<Field> {
    let path = world.path(name);
    let format = Format::of_path(&path).or(Format::of_syntax(&path)).unwrap();
    let mut parsed = format.parse(&path, world.read(name).as_bytes());
    assert_eq!(parsed.broken_line, None);
    parsed.fields.retain(is_secret);
    parsed.fields
}

fn is_secret(field: &Field) -> bool {
    let value = field.value.expose();
    let parts = SecretParts::of_readings(&field.key, value, &field.readings, field.default_class);
    parts.class() != Class::Setting
}

/// Writes `new` at the span of each secret in the file called `name`, and lists their names.
fn overwrite_secrets(world: &World, name: &str, new: &str) -> Vec<String> {
    let fields = secrets_in(world, name);
    let changes = fields
        .iter()
        .map(|field| (field.span.clone(), new))
        .collect();
    world.write(name, replaced(world.read(name).as_bytes(), changes));
    fields.into_iter().map(|field| field.name).collect()
}

#[test]
fn opentofu_reads_what_is_put_at_the_spans_of_its_variables_and_its_state() {
    let module = r#"
variable "db_password" { sensitive = true }
variable "region" {}
resource "terraform_data" "db" { input = { login = var.db_password, region = var.region } }
output "conn" {
  value     = var.db_password
  sensitive = true
}
output "region" { value = var.region }
"#;
    let variables = format!(
        "region      = \"eu-west-1\"\ndb_password = \"a\\\"{}\" # note\n",
        made_up("first", 20)
    );
    let world = World::new()
        .file("main.tf", module)
        .file("terraform.tfvars", variables);
    let second = made_up("second", 20);

    let in_variables = overwrite_secrets(&world, "terraform.tfvars", &second);
    let applied = with_tools(
        &world,
        "tofu apply -auto-approve >/dev/null; tofu output -raw conn",
    );
    let in_state = overwrite_secrets(&world, "terraform.tfstate", "third");

    assert_eq!(in_variables, ["db_password"]);
    assert_eq!(applied, second);
    assert_eq!(in_state, ["outputs.conn", "terraform_data.db.input.login"]);
    let outputs = with_tools(&world, "tofu output -raw conn; tofu output -raw region");
    assert_eq!(outputs, "thirdeu-west-1");
}

#[test]
fn the_secrets_that_kubectl_writes_are_found_inside_their_base64() {
    let world = World::new();
    let password = made_up("password", 20);
    let create = "kubectl create secret --dry-run=client";
    with_tools(
        &world,
        &format!(
            "{create} generic shop -o yaml --from-literal=username=admin \
               --from-literal=url=postgres://app:{password}@db/app > generic.yaml
             {create} docker-registry pull -o json --docker-server=a.test --docker-username=me \
               --docker-password={password} > registry.json"
        ),
    );

    for (file, name) in [
        ("generic.yaml", "shop.data.url"),
        ("registry.json", "pull.data.dockerconfigjson"),
    ] {
        let fields = secrets_in(&world, file);
        assert_eq!(
            Vec::from_iter(fields.iter().map(|field| &field.name)),
            [name]
        );
        assert!(fields[0].readings.contains(&password.clone().into_bytes()));
    }
}

#[test]
fn compose_reads_what_is_put_at_the_spans_of_its_variables() {
    let value = made_up("compose", 20);
    let text = format!(
        "x-mail: &mail\n  MAIL_PASSWORD: >-\n    {value}\nservices:\n  web:\n    image: web\n    \
         environment: [\"API_TOKEN={value}\", PORT=80]\n  job:\n    image: job\n    \
         environment:\n      <<: *mail\n      JWT_SECRET: ${{JWT:-{value}}} # é\n"
    );
    let world = World::new().file("compose.yaml", text);

    overwrite_secrets(&world, "compose.yaml", "other");

    let expected = [
        "MAIL_PASSWORD: other\n",
        "API_TOKEN: other\n",
        "JWT_SECRET: other\n",
        "PORT: \"80\"\n",
    ];
    assert_has(
        &with_tools(&world, "docker-compose -p shop config"),
        &expected,
    );
}
