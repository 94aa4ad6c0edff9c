//! Reads the state of Terraform and OpenTofu, which marks its sensitive outputs and attributes.

use super::tree::{Body, Node, Stance};

/// The attributes that are secret although their names do not say so, by the type of resource.
/// A state that an older release wrote does not mark them.
const SECRET_ATTRIBUTES: [(&str, &str); 11] = [
    ("random_password", "result"),
    ("random_password", "bcrypt_hash"),
    ("aws_secretsmanager_secret_version", "secret_string"),
    ("aws_ssm_parameter", "value"),
    ("azurerm_key_vault_secret", "value"),
    ("google_secret_manager_secret_version", "secret_data"),
    ("github_actions_secret", "plaintext_value"),
    ("kubernetes_secret", "data"),
    ("kubernetes_secret_v1", "data"),
    ("vault_generic_secret", "data"),
    ("vault_kv_secret_v2", "data"),
];

/// Bounds the work for an instance that marks very many attributes.
const MOST_PATHS: usize = 1000;

/// Returns whether `document` is a state, or a piece that was cut from one.
pub fn is_state(document: &Node) -> bool {
    let resources = document.get("resources").map(Node::children);
    let has_instances = resources
        .unwrap_or_default()
        .iter()
        .any(|resource| resource.get("instances").is_some() && resource.get("mode").is_some());
    has_instances
        || document
            .get("terraform_version")
            .and(document.get("serial"))
            .is_some()
}

/// Marks the value of `record` if that says `sensitive: true`, as a saved output does.
pub fn mark_record(record: &mut Node) {
    if record.certain_of("sensitive") != Some("true") {
        return;
    }
    // In a module, the value is usually an expression.
    if let Some(value) = record.get_mut("value")
        && (value.certain().is_some() || value.text().is_none())
    {
        mark_sensitive(value);
    }
}

/// Marks the sensitive values of `state`, and names each resource as Terraform does.
pub fn mark_state(state: &mut Node) {
    state.stance = Some(Stance::Setting);
    if let Some(outputs) = state.get_mut("outputs") {
        for output in outputs.children_mut() {
            let is_sensitive = output.certain_of("sensitive") == Some("true");
            keep_only(output, "value");
            if is_sensitive {
                mark_sensitive(output);
            }
        }
    }
    if let Some(resources) = state.get_mut("resources") {
        resources.name.clear();
        resources.children_mut().iter_mut().for_each(mark_resource);
    }
}

fn mark_resource(resource: &mut Node) {
    let kind = resource.certain_of("type").unwrap_or_default().to_owned();
    let address: Vec<&str> = ["module", "type", "name"]
        .iter()
        .filter_map(|part| resource.certain_of(part))
        .collect();
    resource.name = address.join(".");
    keep_only(resource, "instances");

    for instance in resource.children_mut() {
        let paths = sensitive_paths(instance);
        keep_only(instance, "attributes");
        unwrap_typed_values(instance);
        for path in paths {
            mark_at(instance, &path);
        }
        let is_plain_parameter = instance.certain_of("type") == Some("String");
        for (_, attribute) in SECRET_ATTRIBUTES.iter().filter(|(known, _)| *known == kind) {
            if !is_plain_parameter && let Some(value) = instance.get_mut(attribute) {
                mark_sensitive(value);
            }
        }
    }
    // The only instance needs no number.
    if let Body::List(instances) = &mut resource.body
        && instances.len() == 1
    {
        resource.body = instances.remove(0).body;
    }
}

/// Replaces the map `node` by the value of its member called `name`.
fn keep_only(node: &mut Node, name: &str) {
    if let Some(member) = node.get_mut(name) {
        node.body = std::mem::replace(&mut member.body, Body::Map(Vec::new()));
    }
}

/// Drops the `{value, type}` around each attribute that may have any type.
fn unwrap_typed_values(attributes: &mut Node) {
    for attribute in attributes.children_mut() {
        if attribute.children().len() == 2 && attribute.get("type").is_some() {
            keep_only(attribute, "value");
        }
    }
}

/// Lists the paths in `sensitive_attributes`, each as names and indexes.
fn sensitive_paths(instance: &Node) -> Vec<Vec<String>> {
    let listed = instance.get("sensitive_attributes").map(Node::children);
    let mut paths = Vec::new();
    for path in listed.unwrap_or_default().iter().take(MOST_PATHS) {
        let mut steps = Vec::new();
        for step in path.children().iter().filter_map(|step| step.get("value")) {
            let name = step.certain().or_else(|| step.certain_of("value"));
            steps.push(name.unwrap_or_default().to_owned());
        }
        paths.push(steps);
    }
    paths
}

fn mark_at(node: &mut Node, path: &[String]) {
    let Some((step, rest)) = path.split_first() else {
        return mark_sensitive(node);
    };
    let next = match (&mut node.body, step.parse::<usize>()) {
        (Body::List(items), Ok(index)) => items.get_mut(index),
        (Body::Map(members), _) => members.iter_mut().find(|member| member.name == *step),
        _ => None,
    };
    if let Some(next) = next {
        mark_at(next, rest);
    }
}

/// Marks a single value as a credential. A whole object also has settings, such as its host.
fn mark_sensitive(node: &mut Node) {
    node.stance = Some(match node.body {
        Body::Text(_) => Stance::Credential,
        Body::Map(_) | Body::List(_) => Stance::Secret,
    });
}
