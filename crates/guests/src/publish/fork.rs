//! Decides where commits go. The guest names a module and an issue, and never a host.

use super::Wishes;
use crate::error::{Result, failed, invalid};

/// The only host that commits and the token are sent to.
pub const HOST: &str = "git.drupalcode.org";

/// The ways in which the URL of a repository on drupal.org may start.
///
/// They are matched as they are written, so that no parser can be led to see another host.
const ORIGIN_STARTS: [&str; 4] = [
    "https://git.drupalcode.org/",
    "git@git.drupal.org:",
    "ssh://git@git.drupal.org/",
    "git@git.drupalcode.org:",
];

/// The most bytes in a namespace or a module's name.
const LONGEST_WORD: usize = 99;

/// The repository on [`HOST`] that gets the commits for one issue.
///
/// Its fields have only plain characters, so they are safe in a URL, a script and a message.
#[derive(Debug, PartialEq)]
pub struct IssueFork {
    /// The machine name of the project.
    pub module: String,
    /// The number of the issue.
    pub issue: u32,
    /// The repository's path, such as `issue/token-123`.
    pub path: String,
}

impl IssueFork {
    /// Works out the fork from the URL of the checkout's `origin`, which the guest sent.
    pub fn new(origin: &str, wishes: &Wishes) -> Result<Self> {
        let Some(origin) = OriginRepository::parse(origin) else {
            return failed(format!(
                "the checkout's origin is not a project or an issue fork on {HOST}"
            ));
        };
        if origin.namespace == "issue" && wishes.issue.is_some() && wishes.issue != origin.issue {
            return failed("the checkout's origin is the fork of another issue");
        }
        let Some(issue) = wishes.issue.or(origin.issue) else {
            return invalid("the origin is not an issue fork, so give the issue's number");
        };

        let path = if matches!(origin.namespace, "issue" | "project") {
            format!("issue/{}-{issue}", origin.module)
        } else if wishes.may_leave_namespace {
            origin.path.to_owned()
        } else {
            return failed(format!(
                "{} is outside issue/; if that is meant, add --allow-outside-issue-namespace",
                origin.path
            ));
        };
        Ok(Self {
            module: origin.module.to_owned(),
            issue,
            path,
        })
    }

    /// Returns the name of the fork's branch that gets the commits.
    pub fn branch(&self) -> String {
        format!("{}-{}", self.module, self.issue)
    }
}

/// The repository that a checkout came from: `NAMESPACE/MODULE` or `NAMESPACE/MODULE-ISSUE`.
struct OriginRepository<'o> {
    path: &'o str,
    namespace: &'o str,
    module: &'o str,
    issue: Option<u32>,
}

impl<'o> OriginRepository<'o> {
    fn parse(url: &'o str) -> Option<Self> {
        let path = ORIGIN_STARTS
            .iter()
            .find_map(|start| url.trim().strip_prefix(start))?
            .trim_end_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path);
        let (namespace, name) = path.split_once('/')?;

        let mut origin = Self {
            path,
            namespace,
            module: name,
            issue: None,
        };
        if let Some((module, number)) = name.rsplit_once('-')
            && is_word(number)
            && let Ok(issue) = number.parse()
        {
            origin.module = module;
            origin.issue = Some(issue);
        }

        let lacks_issue = namespace == "issue" && origin.issue.is_none();
        if !is_word(namespace) || !is_word(origin.module) || lacks_issue {
            return None;
        }
        Some(origin)
    }
}

/// Returns whether `text` is a machine name as drupal.org has them.
fn is_word(text: &str) -> bool {
    (1..=LONGEST_WORD).contains(&text.len())
        && text
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wishes(issue: Option<u32>) -> Wishes<'static> {
        Wishes {
            issue,
            target: None,
            may_leave_namespace: false,
        }
    }

    fn fork(origin: &str, issue: Option<u32>) -> Option<String> {
        IssueFork::new(origin, &wishes(issue))
            .ok()
            .map(|fork| fork.path)
    }

    #[test]
    fn an_origin_names_no_other_host_or_path() {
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
            "/issue/a-+1",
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

    #[test]
    fn a_project_needs_an_issue_and_is_never_written_to_itself() {
        let mut wishes = wishes(Some(7));
        wishes.may_leave_namespace = true;

        assert_eq!(fork("git@git.drupal.org:project/a", None), None);
        for (origin, path) in [("project/a", "issue/a-7"), ("sandbox/a-1", "sandbox/a-1")] {
            let fork = IssueFork::new(&format!("https://{HOST}/{origin}"), &wishes).unwrap();
            assert_eq!(fork.path, path);
            assert_eq!(fork.branch(), "a-7");
        }
    }
}
