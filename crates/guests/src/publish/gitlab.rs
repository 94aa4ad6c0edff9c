//! Makes the calls to drupal.org.
//!
//! Security property: only a POST to [`HOST`] carries the token, and no call follows a redirect.

use std::time::Duration;

use hushgate_core::Secret;
use hushgate_core::quote::printable;
use hushgate_inventory::Inventory;
use hushgate_net::{Post, exchange};
use hushgate_platform::debug;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::fork::{HOST, IssueFork};
use super::token;
use crate::error::{Result, failed};

const PAGE_SIZE: usize = 100;
const MOST_PAGES: usize = 20;

/// The most characters that GitLab takes in a title.
const LONGEST_TITLE: usize = 255;
/// The most characters of GitLab's own explanation that an error quotes.
const LONGEST_EXPLANATION: usize = 300;

const API_TIME_LIMIT: Duration = Duration::from_secs(120);
const TITLE_TIME_LIMIT: Duration = Duration::from_secs(15);

const OK: u16 = 200;
const BAD_REQUEST: u16 = 400;
const UNAUTHORIZED: u16 = 401;
const FORBIDDEN: u16 = 403;
const NOT_FOUND: u16 = 404;
const CONFLICT: u16 = 409;
const TOO_MANY_REQUESTS: u16 = 429;

/// The characters that are escaped in a part of a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A client of the GitLab API at [`HOST`].
///
/// A call names a `project` by its path, and then a `resource` of it, which is escaped already.
pub struct GitLab<'i> {
    inventory: &'i Inventory,
    token: Secret,
}

impl<'i> GitLab<'i> {
    /// Makes a client with the user's token.
    pub fn new(inventory: &'i Inventory) -> Result<Self> {
        Ok(Self {
            inventory,
            token: token::read(inventory.context())?,
        })
    }

    /// Reads a resource anonymously, or returns `None` if there is no such thing.
    pub fn get(&self, project: &str, resource: &str) -> Result<Option<Value>> {
        let reply = self.call(project, resource, None)?;
        if reply.status == NOT_FOUND {
            return Ok(None);
        }
        reply.into_success(&self.token).map(Some)
    }

    /// Reads the pages of a list until one is the last, or until it `has_enough`.
    pub fn list(
        &self,
        project: &str,
        query: &str,
        has_enough: impl Fn(&[Value]) -> bool,
    ) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for number in 1..=MOST_PAGES {
            let resource = format!("{query}&per_page={PAGE_SIZE}&page={number}");
            let Some(Value::Array(page)) = self.get(project, &resource)? else {
                return failed(format!("{HOST} did not answer with a list"));
            };

            let is_last = page.len() < PAGE_SIZE;
            items.extend(page);
            if is_last || has_enough(&items) {
                return Ok(items);
            }
        }
        debug!("stopped reading a list from GitLab at the limit of its pages");
        Ok(items)
    }

    /// Sends `body` with the token, and returns what GitLab made of it.
    pub fn post(&self, project: &str, resource: &str, body: &Value) -> Result<Value> {
        let post = Post {
            json: body.to_string(),
            header: "private-token",
            token: &self.token,
        };
        self.call(project, resource, Some(post))?
            .into_success(&self.token)
    }

    /// Returns a merge request's title from the issue's own, if drupal.org gives that.
    pub fn issue_title(&self, fork: &IssueFork) -> Option<String> {
        let url = format!("https://www.drupal.org/api-d7/node/{}.json", fork.issue);
        let reason = match exchange(self.inventory, &url, None, TITLE_TIME_LIMIT) {
            Ok((OK, node)) => match title_in(&node, fork) {
                Some(title) => return Some(title),
                None => "its answer is not an issue of this module",
            },
            Ok(_) => "it refused the call",
            Err(_) => "it cannot be reached",
        };
        debug!("drupal.org gave no title for the issue", reason = reason);
        None
    }

    fn call(&self, project: &str, resource: &str, post: Option<Post>) -> Result<Reply> {
        let url = format!(
            "https://{HOST}/api/v4/projects/{}{resource}",
            escaped(project)
        );
        match exchange(self.inventory, &url, post, API_TIME_LIMIT) {
            Ok((status, body)) => Reply::parse(status, &body),
            Err(error) => failed(format!("{HOST}: {error}")),
        }
    }
}

/// An answer from GitLab itself.
struct Reply {
    status: u16,
    json: Value,
}

impl Reply {
    /// Reads an answer, and refuses a redirect or one that is not the API's.
    fn parse(status: u16, body: &[u8]) -> Result<Self> {
        if (300..400).contains(&status) {
            return failed(format!(
                "{HOST} answered with a redirect, which is not followed"
            ));
        }

        let json = match serde_json::from_slice(body) {
            Ok(json) => json,
            Err(_) if status == TOO_MANY_REQUESTS => Value::Null,
            Err(_) => {
                return failed(format!(
                    "what stands in front of {HOST} refused the call (status {status}, and no \
                     JSON); try again later"
                ));
            }
        };
        Ok(Self { status, json })
    }

    /// Returns the JSON of a success, or else an error with advice that never quotes `token`.
    fn into_success(self, token: &Secret) -> Result<Value> {
        const FORK_HAS_MOVED: &str = "; the fork has moved, so fetch it and publish again";

        let status = self.status;
        if (200..300).contains(&status) {
            return Ok(self.json);
        }

        // The token is masked before the text is cut, so that no part of it is left.
        let token = String::from_utf8_lossy(token.expose());
        let said = printable(
            &self
                .explanation()
                .replace(&*token, "[REDACTED:drupalorg.token]"),
        );
        let advice = match status {
            UNAUTHORIZED => "; the token is wrong or has expired",
            FORBIDDEN => {
                "; the token needs the api scope, and you need push access, which the issue's page \
                 grants"
            }
            CONFLICT => FORK_HAS_MOVED,
            BAD_REQUEST if said.contains("has changed since") => FORK_HAS_MOVED,
            TOO_MANY_REQUESTS => "; too many calls, so wait a minute",
            _ => "",
        };
        failed(format!(
            "{HOST} answered {status} ({said:.LONGEST_EXPLANATION$}){advice}"
        ))
    }

    /// Returns what GitLab says went wrong, which is empty if it says nothing.
    fn explanation(&self) -> String {
        let fields = ["message", "error_description", "error"];
        match fields.iter().find_map(|field| self.json.get(field)) {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => String::new(),
        }
    }
}

/// Makes a title from drupal.org's `node`, if that is an issue of the fork's module.
fn title_in(node: &[u8], fork: &IssueFork) -> Option<String> {
    let node: Value = serde_json::from_slice(node).ok()?;
    let is_the_issue =
        node["type"] == "project_issue" && node["field_project"]["machine_name"] == fork.module;
    let title = text_of(&node["title"]).trim();
    if !is_the_issue || title.is_empty() {
        return None;
    }

    let title = format!(
        "Issue #{}: {}",
        fork.issue,
        title.replace(char::is_control, " ")
    );
    Some(title.chars().take(LONGEST_TITLE).collect())
}

/// Escapes `text` as one part of a URL's path or query.
pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Returns a field of an answer as text, which is empty if it is missing or no string.
pub fn text_of(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(status: u16, body: &str) -> String {
        Reply::parse(status, body.as_bytes())
            .and_then(|reply| reply.into_success(&Secret::new("made-up-token")))
            .unwrap_err()
            .to_string()
    }

    fn title(kind: &str, module: &str, title: &str) -> Option<String> {
        let fork = IssueFork {
            module: "a".to_owned(),
            issue: 7,
            path: "issue/a-7".to_owned(),
        };
        let node = json!({"type": kind, "field_project": {"machine_name": module}, "title": title});
        title_in(node.to_string().as_bytes(), &fork)
    }

    #[test]
    fn a_path_cannot_add_to_the_url() {
        assert_eq!(escaped("a/b.c?d=e&f#g"), "a%2Fb.c%3Fd%3De%26f%23g");
    }

    #[test]
    fn an_error_never_quotes_the_token_even_where_it_is_cut() {
        assert_eq!(
            refusal(401, r#"{"message": {"bad": "made-up-token"}}"#),
            "git.drupalcode.org answered 401 ({\"bad\":\"[REDACTED:drupalorg.token]\"}); the token \
             is wrong or has expired"
        );
        let long = json!({"error": format!("{}made-up-token", "x".repeat(295))});
        assert!(!refusal(500, &long.to_string()).contains("made"));
    }

    #[test]
    fn a_redirect_or_a_page_that_is_not_json_is_no_answer() {
        assert!(refusal(302, "{}").contains("a redirect"));
        assert!(refusal(200, "<html>").contains("status 200, and no JSON"));
        assert!(refusal(429, "slow down").ends_with("wait a minute"));
    }

    #[test]
    fn a_title_is_one_line_from_an_issue_of_the_module() {
        assert_eq!(
            title("project_issue", "a", " Fix\nit ").unwrap(),
            "Issue #7: Fix it"
        );
        assert_eq!(
            title("project_issue", "a", &"é".repeat(300))
                .unwrap()
                .chars()
                .count(),
            255
        );
        assert_eq!(title("project_issue", "other", "Fix"), None);
        assert_eq!(title("page", "a", "Fix"), None);
    }
}
