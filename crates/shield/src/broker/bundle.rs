//! Builds the file of roots that programs behind the broker trust.
//!
//! Security property: the bundle has nothing but certificates, whatever else its sources hold.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use hushgate_connect::tls;
use hushgate_inventory::Context;
use hushgate_platform::debug;

/// The variables that name a file of roots.
///
/// Each takes the place of the system's roots, but for the last, which adds to them.
pub(super) const VARIABLES: [&str; 9] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
    "NODE_EXTRA_CA_CERTS",
];

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Returns the roots of the system and of the user's [`VARIABLES`], and then `authority`, as PEM.
pub(super) fn build(context: &Context, authority: &str) -> Vec<u8> {
    let files: BTreeSet<&Path> = VARIABLES
        .iter()
        .filter_map(|name| context.variable(name))
        .map(Path::new)
        .chain(tls::system_bundle())
        .collect();

    let mut bundle = String::new();
    for file in files {
        match fs::read_to_string(file) {
            Ok(text) => add_certificates(&mut bundle, &text),
            Err(error) => debug!("left a file of roots out", path = file, cause = &error),
        }
    }
    bundle.push_str(authority);
    bundle.into_bytes()
}

/// Copies only the certificates of `text`, because such a file may hold a private key too.
fn add_certificates(bundle: &mut String, text: &str) {
    for block in text.split_inclusive(END) {
        if let Some(start) = block.rfind(BEGIN) {
            bundle.push_str(&block[start..]);
            bundle.push('\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn block(kind: &str, content: &str) -> String {
        format!("-----BEGIN {kind}-----\n{content}\n-----END {kind}-----\n")
    }

    #[test]
    fn only_certificates_are_copied() {
        let first = block("CERTIFICATE", "one");
        let second = block("CERTIFICATE", "two");
        let key = block("PRIVATE KEY", "made up");
        let mut bundle = String::new();

        add_certificates(
            &mut bundle,
            &format!("{key}{first}a note\n{key}{second}{key}"),
        );

        assert_eq!(bundle, first + &second);
    }

    #[test]
    fn the_users_roots_come_once_and_before_the_authority() {
        let folder = tempfile::tempdir().unwrap();
        let roots = folder.path().join("roots.pem");
        let root = block("CERTIFICATE", "the user's");
        fs::write(&roots, &root).unwrap();
        let context = Context {
            directory: folder.path().to_owned(),
            environment: [
                ("PIP_CERT".into(), roots.clone().into()),
                ("DENO_CERT".into(), roots.into()),
                ("AWS_CA_BUNDLE".into(), folder.path().join("absent").into()),
            ]
            .into(),
            policy_file: folder.path().join("none"),
        };

        let bundle = String::from_utf8(build(&context, "the authority")).unwrap();

        assert_eq!(bundle.matches(&root).count(), 1);
        assert!(bundle.ends_with("the authority"));
    }
}
