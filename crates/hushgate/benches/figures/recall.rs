//! How many of another scanner's examples are found with no source that declares them.
//!
//! The examples are those of Kingfisher's rules. Each rule's own pattern says where the secret is.

use std::collections::BTreeSet;
use std::path::Path;

use regex::RegexBuilder;
use serde_json::Value;

/// Judged without any of hushgate's code.
fn looks_real(secret: &str) -> bool {
    let is_made_up = [
        "example", "xxxx", "abcdef", "12345", "000000", "your", "sample",
    ]
    .iter()
    .any(|sign| secret.to_lowercase().contains(sign));
    secret.len() >= 12 && secret.bytes().collect::<BTreeSet<_>>().len() >= 8 && !is_made_up
}

pub fn count(rules: &Path) {
    let rules: Vec<Value> = serde_json::from_slice(&std::fs::read(rules).unwrap()).unwrap();
    let (masker, comment) = (
        hushgate_redact::Builder::default().build(),
        regex::Regex::new(r"\(\?#[^)]*\)").unwrap(),
    );
    let (mut found, mut all) = (0u32, 0u32);
    for rule in rules.iter().filter(|rule| rule["visible"] == true) {
        let Ok(pattern) =
            RegexBuilder::new(&comment.replace_all(rule["pattern"].as_str().unwrap(), ""))
                .size_limit(1 << 28)
                .build()
        else {
            continue;
        };
        for example in rule["examples"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_str)
        {
            let secret = pattern.captures(example).and_then(|groups| {
                groups
                    .iter()
                    .skip(1)
                    .flatten()
                    .max_by_key(|group| group.len())
            });
            let Some(secret) = secret.filter(|secret| looks_real(secret.as_str())) else {
                continue;
            };
            let overlap = |found: &hushgate_redact::Found| {
                found
                    .range
                    .end
                    .min(secret.end())
                    .saturating_sub(found.range.start.max(secret.start()))
            };
            let hidden: usize = masker.find(example.as_bytes()).iter().map(overlap).sum();
            // A URL's host and a token's prefix may show.
            let is_found =
                hidden * 2 >= secret.len() || (hidden > 0 && secret.as_str().contains("://"));
            (found, all) = (found + u32::from(is_found), all + 1);
        }
    }
    println!(
        "examples found: {found} of {all} = {:.1}% (target: at least 80%)",
        f64::from(found) * 100.0 / f64::from(all)
    );
}
