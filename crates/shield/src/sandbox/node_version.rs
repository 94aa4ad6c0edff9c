//! Warns of a Node whose `fetch` would not use the broker.

use std::path::Path;
use std::process::{Command, Stdio};

/// Returns a warning if `directory` is a Node project, and its Node ignores the proxy variables.
pub fn old_node(directory: &Path) -> Option<String> {
    if !directory.join("package.json").exists() {
        return None;
    }

    let output = Command::new("node")
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let version = String::from_utf8_lossy(&output.stdout);
    let version = version.trim();
    if !ignores_proxies(version)? {
        return None;
    }

    Some(format!(
        "hushgate: fetch in Node {version} ignores proxies, so it would send stand-ins; \
         Node 22.21 and 24 use the broker"
    ))
}

/// Returns whether `fetch` ignores proxies in a `version` such as `v22.3.0`, if that is one.
fn ignores_proxies(version: &str) -> Option<bool> {
    let mut numbers = version.strip_prefix('v')?.split('.');
    let major: u32 = numbers.next()?.parse().ok()?;
    let minor: u32 = numbers.next()?.parse().ok()?;

    Some(matches!((major, minor), (..22 | 23, _) | (22, ..21)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_22_21_and_24_onwards_use_proxies() {
        for version in ["v18.20.4", "v22.20.9", "v23.11.0"] {
            assert_eq!(ignores_proxies(version), Some(true), "{version}");
        }
        for version in ["v22.21.0", "v24.0.0", "v25.1.0"] {
            assert_eq!(ignores_proxies(version), Some(false), "{version}");
        }
    }

    #[test]
    fn other_output_is_not_judged() {
        for output in ["", "18.20.4", "v18", "vx.1"] {
            assert_eq!(ignores_proxies(output), None, "{output}");
        }
    }
}
