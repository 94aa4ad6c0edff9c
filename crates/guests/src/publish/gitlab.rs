//! The calls to drupal.org. Only a POST carries the token, and no call follows a redirect.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use hushgate_core::Secret;
use hushgate_inventory::{Context, Inventory, files};
use hushgate_net::exchange;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::destination::{Destination, HOST};
use crate::{Result, failed, printable};

const PAGE: usize = 100;
const MOST_PAGES: usize = 20;
const LONGEST_TITLE: usize = 255;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct GitLab<'i> {
    pub inventory: &'i Inventory,
    token: Secret,
}

pub fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn token(context: &Context) -> Result<Secret> {
    let folder = context.config_folder().unwrap_or_default();
    let [own, sandbars] = [folder.clone(), folder.with_file_name("sandbar")]
        .map(|folder| folder.join("drupalorg.token"));
    let path = if own.exists() || !sandbars.exists() {
        own
    } else {
        sandbars
    };
    let refuse = |why: &str| failed(format!("{}: {why}", context.shorten(&path)));
    let Ok(files::Content::Bytes(bytes)) = files::read(&path) else {
        return refuse(
            "no such file can be read. Put your drupal.org token there, and `chmod 600` it",
        );
    };
    match files::decode(&bytes).trim() {
        _ if path.metadata()?.permissions().mode() & 0o077 != 0 => {
            refuse("others have access to it; `chmod 600` it")
        }
        "" => refuse("it is empty"),
        token if !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
            refuse("it must hold the token alone")
        }
        token => Ok(Secret::new(token)),
    }
}

impl<'i> GitLab<'i> {
    pub fn new(inventory: &'i Inventory) -> Result<Self> {
        Ok(Self {
            token: token(inventory.context())?,
            inventory,
        })
    }

    /// `None` if there is no such thing.
    pub fn get(&self, project: &str, rest: &str) -> Result<Option<Value>> {
        match self.call(project, rest, None)? {
            (404, _) => Ok(None),
            reply => self.accepted(reply).map(Some),
        }
    }

    /// Reads pages until one is the last, or until it `has_enough`.
    pub fn list(
        &self,
        project: &str,
        query: &str,
        has_enough: impl Fn(&[Value]) -> bool,
    ) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for page in 1..=MOST_PAGES {
            let Some(Value::Array(more)) =
                self.get(project, &format!("{query}&per_page={PAGE}&page={page}"))?
            else {
                return failed(format!("{HOST} did not answer with a list"));
            };
            let is_last = more.len() < PAGE;
            items.extend(more);
            if is_last || has_enough(&items) {
                break;
            }
        }
        Ok(items)
    }

    pub fn post(&self, project: &str, rest: &str, body: &Value) -> Result<Value> {
        self.accepted(self.call(project, rest, Some(body))?)
    }

    /// `None` if drupal.org has no such issue for the module.
    pub fn title(&self, Destination { module, issue, .. }: &Destination) -> Option<String> {
        let url = format!("https://www.drupal.org/api-d7/node/{issue}.json");
        let (_, body) = exchange(self.inventory, &url, None, Duration::from_secs(15))
            .ok()
            .filter(|(status, _)| *status == 200)?;
        let node: Value = serde_json::from_slice(&body).ok()?;
        let is_the_issue =
            node["type"] == "project_issue" && node["field_project"]["machine_name"] == **module;
        let title = node["title"]
            .as_str()
            .map(str::trim)
            .filter(|title| is_the_issue && !title.is_empty())?;
        Some(
            format!("Issue #{issue}: {}", title.replace(char::is_control, " "))
                .chars()
                .take(LONGEST_TITLE)
                .collect(),
        )
    }

    fn call(&self, project: &str, rest: &str, body: Option<&Value>) -> Result<(u16, Value)> {
        let url = format!("https://{HOST}/api/v4/projects/{}{rest}", escaped(project));
        let post = body.map(|body| hushgate_net::Post {
            json: body.to_string(),
            header: "private-token",
            token: &self.token,
        });
        let (status, reply) = exchange(self.inventory, &url, post, Duration::from_secs(120))
            .or_else(|error| failed(format!("{HOST}: {error}")))?;
        match serde_json::from_slice(&reply) {
            _ if (300..400).contains(&status) => failed(format!(
                "{HOST} answered with a redirect, which is not followed"
            )),
            Ok(json) => Ok((status, json)),
            Err(_) if status == 429 => Ok((status, Value::Null)),
            Err(_) => failed(format!(
                "what stands in front of {HOST} refused the call (status {status}, and no JSON); try again later"
            )),
        }
    }

    fn accepted(&self, (status, reply): (u16, Value)) -> Result<Value> {
        let said = ["message", "error_description", "error"]
            .iter()
            .find_map(|field| reply.get(field));
        let said = said
            .map(|said| {
                said.as_str()
                    .map_or_else(|| said.to_string(), str::to_owned)
            })
            .unwrap_or_default();
        let said = printable(&said.replace(
            &*String::from_utf8_lossy(self.token.expose()),
            "[REDACTED:drupalorg.token]",
        ));
        let advice = match status {
            200..300 => return Ok(reply),
            401 => "; the token is wrong or has expired",
            403 => {
                "; the token needs the api scope, and you need push access, which the issue's page grants"
            }
            409 => "; the fork has moved, so fetch it and publish again",
            400 if said.contains("has changed since") => {
                "; the fork has moved, so fetch it and publish again"
            }
            429 => "; too many calls, so wait a minute",
            _ => "",
        };
        failed(format!("{HOST} answered {status} ({said:.300}){advice}"))
    }
}
