//! What is in the guest before a delivery.

use std::collections::BTreeMap;

use data_encoding::HEXLOWER_PERMISSIVE;
use hushgate_core::quote;

use crate::machine::LONG;
use crate::{Machine, Result, failed};

#[derive(Clone)]
pub struct Found {
    /// `file`, `link`, `tracked` or `unreadable`.
    pub kind: String,
    pub checksum: String,
    pub bytes: Vec<u8>,
}

impl Default for Found {
    fn default() -> Self {
        Self {
            kind: "file".to_owned(),
            checksum: "-".to_owned(),
            bytes: Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct Survey {
    pub has_direnv: bool,
    /// The same for paths that links lead to one file.
    pub identities: BTreeMap<String, String>,
    /// Those of the wanted paths that exist, and the `.env` of each scope that was delivered before.
    pub files: BTreeMap<String, Found>,
}

impl Survey {
    pub fn take(machine: &Machine, paths: impl Iterator<Item = String>) -> Result<Self> {
        let calls: String = paths
            .map(|path| format!("show {}\n", quote::word(&path)))
            .collect();
        let report = machine.ask(
            include_str!("../../scripts/survey.sh").to_owned() + &calls,
            LONG,
        )?;
        Self::parse(&String::from_utf8_lossy(&report)).map_or_else(
            || failed("the guest's list of its files makes no sense"),
            Ok,
        )
    }

    fn parse(report: &str) -> Option<Self> {
        let (mut survey, mut current) = (Self::default(), "");
        for line in report.lines() {
            match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
                ["has", "direnv"] => survey.has_direnv = true,
                ["real", identity, path] => {
                    _ = survey
                        .identities
                        .insert(path.to_owned(), identity.to_owned())
                }
                ["file", kind, checksum, path] => {
                    current = path;
                    survey.files.insert(
                        path.to_owned(),
                        Found {
                            kind: kind.to_owned(),
                            checksum: checksum.to_owned(),
                            bytes: Vec::new(),
                        },
                    );
                }
                [""] => {}
                _ => survey
                    .files
                    .get_mut(current)?
                    .bytes
                    .extend(HEXLOWER_PERMISSIVE.decode(line.as_bytes()).ok()?),
            }
        }
        Some(survey)
    }
}
