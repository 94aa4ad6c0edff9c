//! Where commits go. The guest names a module and an issue, and never a host.

use crate::{Result, failed, invalid};

pub const HOST: &str = "git.drupalcode.org";

#[derive(Debug, PartialEq)]
pub struct Destination {
    pub module: String,
    pub issue: u32,
    pub fork: String,
}

impl Destination {
    pub fn new(origin: &str, issue: Option<u32>, may_leave_namespace: bool) -> Result<Self> {
        let starts = [
            "https://git.drupalcode.org/",
            "git@git.drupal.org:",
            "ssh://git@git.drupal.org/",
            "git@git.drupalcode.org:",
        ];
        let path = starts
            .iter()
            .find_map(|start| origin.trim().strip_prefix(start))
            .unwrap_or_default()
            .trim_end_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        let (namespace, name) = path.split_once('/').unwrap_or_default();
        let is_word = |word: &str| {
            !word.is_empty()
                && word.len() < 100
                && word
                    .bytes()
                    .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        };
        let numbered = name.rsplit_once('-').and_then(|(module, number)| {
            Some((module, number.parse().ok().filter(|_| is_word(number))?))
        });
        let (module, number) =
            numbered.map_or((name, None), |(module, number)| (module, Some(number)));
        if !is_word(namespace) || !is_word(module) || (namespace == "issue" && number.is_none()) {
            return failed(format!(
                "the checkout's origin is not a project or an issue fork on {HOST}"
            ));
        }
        if namespace == "issue" && issue.is_some_and(|issue| Some(issue) != number) {
            return failed("the checkout's origin is the fork of another issue");
        }
        let Some(issue) = issue.or(number) else {
            return invalid("the origin is not an issue fork, so give the issue's number");
        };
        let fork = match namespace {
            "issue" | "project" => format!("issue/{module}-{issue}"),
            _ if may_leave_namespace => path.to_owned(),
            _ => {
                return failed(format!(
                    "{path} is outside issue/; if that is meant, add --allow-outside-issue-namespace"
                ));
            }
        };
        Ok(Self {
            module: module.to_owned(),
            issue,
            fork,
        })
    }

    pub fn branch(&self) -> String {
        format!("{}-{}", self.module, self.issue)
    }
}

#[test]
fn an_origin_names_no_other_host_or_path() {
    let fork = |origin: &str, issue| {
        Destination::new(origin, issue, false)
            .ok()
            .map(|found| found.fork)
    };
    assert_eq!(
        fork("git@git.drupal.org:issue/my_mod-12.git\n", None).unwrap(),
        "issue/my_mod-12"
    );
    assert_eq!(
        fork("https://git.drupalcode.org/project/my_mod", Some(7)).unwrap(),
        "issue/my_mod-7"
    );
    for rest in [
        ".test/issue/a-1",
        "@a.test/issue/a-1",
        "/issue/../a-1",
        "/issue/a-1/x",
        "/issue/a",
        "/issue/a-2",
        "/issue/A-1",
        "/sandbox/a-1",
    ] {
        assert_eq!(
            fork(&format!("https://{HOST}{rest}"), Some(1)),
            None,
            "{rest}"
        );
    }
}
