//! One call, with its redirects.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hushgate_connect::connector::{self, Body, Network, System, whole};
use hushgate_connect::destination::Destination;
use hushgate_connect::upstream::Upstream;
use hushgate_connect::{Error, decode};
use hushgate_core::access::KeyRules;
use hushgate_core::name;
use hushgate_inventory::Inventory;
use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::rules::Rulebook;
use hushgate_redact::{Labels, Masker};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, StatusCode};
use url::{Position, Url};

use crate::credentials::{Filler, Header};

const MOST_REDIRECTS: usize = 5;

#[derive(Default)]
pub struct Request {
    pub method: String,
    pub url: String,
    /// `{{KEY}}` in a value stands for that key's value.
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    /// The key of a Bearer token.
    pub bearer: Option<String>,
    pub basic: Option<Basic>,
    /// For the whole call, body included.
    pub timeout: Duration,
    /// Whether a key may come from the environment, and not only from an env file.
    pub may_use_environment: bool,
}

#[derive(Clone)]
pub struct Basic {
    /// May hold `{{KEY}}`.
    pub username: String,
    pub password_key: Option<String>,
}

/// All of it is masked.
pub struct Response {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

/// Blocks until the call is done, and logs it under the name `tool`. An error or a warning is not masked yet.
pub fn call(
    inventory: &mut Inventory,
    tool: &str,
    request: &Request,
    warnings: &mut Vec<String>,
    is_cancelled: &AtomicBool,
) -> Result<Response, Error> {
    let (mut event, started) = (Event::new(tool, Outcome::Failed), Instant::now());
    let cancelled = async {
        while !is_cancelled.load(Ordering::Relaxed) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let outcome = connector::block_on(async {
        tokio::select! {
            outcome = follow(&System, inventory, request, warnings, &mut event) => outcome,
            () = tokio::time::sleep(request.timeout) => Err(Error::Failed(format!("timed out after {} ms", request.timeout.as_millis()))),
            () = cancelled => Err(Error::Failed("cancelled".to_owned())),
        }
}).map_err(Error::failed)?;
    event.outcome = match &outcome {
        Ok(Response {
            status: 200..300, ..
        }) => Outcome::Done,
        Err(Error::Blocked(_)) => Outcome::Refused,
        Err(_) if is_cancelled.load(Ordering::Relaxed) => Outcome::Cancelled,
        Err(_) if started.elapsed() >= request.timeout => Outcome::TimedOut,
        _ => Outcome::Failed,
    };
    event.record(inventory.context(), &inventory.masker());
    outcome
}

struct Hop {
    destination: Destination,
    method: Method,
    headers: Vec<Header>,
    body: Option<Bytes>,
}

async fn follow(
    network: &impl Network,
    inventory: &mut Inventory,
    request: &Request,
    warnings: &mut Vec<String>,
    event: &mut Event,
) -> Result<Response, Error> {
    let destination = Destination::new(Url::parse(&request.url))?;
    event.destination = Some(destination.authority());
    let rulebook = Rulebook::open(inventory).map_err(|error| Error::Blocked(error.to_string()))?;
    let mut hop = Hop {
        method: request
            .method
            .parse()
            .map_err(|_| Error::Invalid("not an HTTP method".to_owned()))?,
        headers: Filler {
            inventory,
            rulebook: &rulebook,
            destination: &destination,
            request,
            event,
        }
        .headers(warnings)?,
        body: request.body.clone().map(Bytes::from),
        destination,
    };
    let body = String::from_utf8_lossy(request.body.as_deref().unwrap_or_default());
    if [&request.url[..], &body]
        .into_iter()
        .filter_map(name::placeholder)
        .any(|(_, key, _)| inventory.variables().contains_key(key))
    {
        warnings.push(
            "{{KEY}} is replaced only in headers, so in the URL and the body it was sent as text"
                .to_owned(),
        );
    }
    let masker = inventory.masker();
    // A value that was typed out, or that a server put into a redirect, is bound like one given by name.
    let keys_in = |text: &[u8]| {
        inventory
            .keys_carried_in(&masker, text)
            .into_iter()
            .map(|key| rulebook.of_key(key))
    };
    let username = request
        .basic
        .iter()
        .map(|basic| ("authorization", &basic.username));
    for (name, template) in request
        .headers
        .iter()
        .map(|(name, template)| (name.trim(), template))
        .chain(username)
    {
        let named = hop.headers.iter_mut().filter(|header| header.name == name);
        named.for_each(|header| header.carried.extend(keys_in(template.as_bytes())));
    }

    // A server may have put what it was sent into the next address, in a form that nobody would know.
    let mut sent: Vec<KeyRules> = Vec::new();
    for redirects in 0..=MOST_REDIRECTS {
        let Hop {
            destination,
            headers,
            body,
            ..
        } = &hop;
        let mut carried: Vec<KeyRules> = headers
            .iter()
            .flat_map(|header| header.carried.clone())
            .collect();
        carried.extend(
            [
                destination.url.as_str().as_bytes(),
                body.as_deref().unwrap_or_default(),
            ]
            .into_iter()
            .flat_map(keys_in),
        );
        event
            .keys
            .extend(carried.iter().map(|rules| rules.key().to_owned()));
        sent.extend(carried.iter().cloned());
        event.destination = Some(destination.authority());
        let with_target = |error| match error {
            Error::Blocked(reason) if redirects > 0 => Error::Blocked(format!(
                "redirected to {} (call it without a key if it needs none), but {reason}",
                destination.url
            )),
            error => error,
        };
        for rules in &sent {
            destination.permit(inventory, rules).map_err(with_target)?;
        }
        let has_secret = !carried.is_empty()
            || headers
                .iter()
                .any(|header| header.name == header::AUTHORIZATION);
        let socket = if let Some(broker) = Upstream::broker_for(inventory.context(), destination) {
            Box::new(broker.secure(destination, false).await?)
        } else {
            let addresses = destination
                .addresses(network, inventory, has_secret)
                .await
                .map_err(with_target)?;
            connector::connect(
                network,
                &addresses,
                destination.is_secure().then_some(&destination.host),
            )
            .await?
        };
        for key in carried
            .iter()
            .filter(|rules| destination.gets_unbound(inventory, rules))
            .map(KeyRules::key)
        {
            let warning = format!(
                "{key} was sent to {}, and no rule limits where it goes. The user can set `hosts` under [keys.{key}] in hushgate's config",
                destination.authority()
            );
            warnings.extend((!warnings.contains(&warning)).then_some(warning));
        }

        let response = connector::send_once(socket, hop.request()?).await?;
        match response.headers().get(header::LOCATION) {
            Some(location) if matches!(response.status().as_u16(), 301..=303 | 307 | 308) => {
                hop.redirect(response.status(), location, &masker)?
            }
            _ => return masked(response, &masker).await,
        }
    }
    Err(Error::Blocked(format!(
        "more than {MOST_REDIRECTS} redirects"
    )))
}

impl Hop {
    fn request(&self) -> Result<hyper::Request<Body>, Error> {
        let target = &self.destination.url[Position::BeforePath..Position::AfterQuery];
        let mut request = hyper::Request::builder()
            .method(&self.method)
            .uri(target)
            .header(header::HOST, self.destination.authority());
        let length = self.body.as_ref().map_or(0, Bytes::len).to_string();
        let needs_length = matches!(self.method, Method::POST | Method::PUT | Method::PATCH);
        let defaults = [
            (
                header::USER_AGENT,
                Some(concat!("hushgate/", env!("CARGO_PKG_VERSION"))),
            ),
            (header::ACCEPT, Some("*/*")),
            (header::ACCEPT_ENCODING, Some(decode::ACCEPTED)),
            (
                header::CONTENT_TYPE,
                self.body.as_ref().map(|_| "text/plain;charset=UTF-8"),
            ),
            (
                header::CONTENT_LENGTH,
                needs_length.then_some(length.as_str()),
            ),
        ];
        for (name, value) in defaults {
            if let Some(value) =
                value.filter(|_| self.headers.iter().all(|header| header.name != name))
            {
                request = request.header(name, value);
            }
        }
        let request = self.headers.iter().fold(request, |request, header| {
            request.header(&header.name, &header.value)
        });
        request
            .body(whole(self.body.clone().unwrap_or_default()))
            .map_err(|error| Error::Invalid(error.to_string()))
    }

    fn redirect(
        &mut self,
        status: StatusCode,
        location: &HeaderValue,
        masker: &Masker,
    ) -> Result<(), Error> {
        let next = Destination::new(
            self.destination
                .url
                .join(&String::from_utf8_lossy(location.as_bytes())),
        )?;
        if next.url.origin() != self.destination.url.origin() {
            let is_credential = |Header {
                                     name,
                                     value,
                                     carried,
                                 }: &Header| {
                let line = [name.as_str().as_bytes(), b": ", value.as_bytes()].concat();
                !carried.is_empty()
                    || [
                        header::AUTHORIZATION,
                        header::PROXY_AUTHORIZATION,
                        header::COOKIE,
                    ]
                    .contains(name)
                    || !masker.find(&line).is_empty()
            };
            self.headers.retain(|header| !is_credential(header));
        }
        if matches!(
            (status.as_u16(), &self.method),
            (301 | 302, &Method::POST) | (303, _)
        ) && self.method != Method::HEAD
        {
            (self.method, self.body) = (Method::GET, None);
            self.headers
                .retain(|header| !header.name.as_str().starts_with("content-"));
        }
        self.destination = next;
        Ok(())
    }
}

async fn masked(response: hyper::Response<Incoming>, masker: &Masker) -> Result<Response, Error> {
    let (head, body) = response.into_parts();
    let body = Limited::new(body, decode::LARGEST_BODY).collect().await;
    let body = body.map_err(|error| {
        if error.is::<LengthLimitError>() {
            decode::too_large()
        } else {
            Error::failed(&*error)
        }
    })?;
    let joined = |name: &str| {
        head.headers
            .get_all(name)
            .iter()
            .map(|value| String::from_utf8_lossy(value.as_bytes()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let encodings = format!(
        "{},{}",
        joined("content-encoding"),
        joined("transfer-encoding")
    );
    let body = decode::decode(&encodings, body.to_bytes().into()).await?;

    let mask = |text: &str| masker.text(text).to_string();
    // A header's name can be what gives its value away.
    let header = |name: &str| {
        let line = mask(&format!("{name}: {}", joined(name)));
        line.split_once(": ")
            .map_or((line.clone(), String::new()), |(name, value)| {
                (name.to_owned(), value.to_owned())
            })
    };
    let headers = head
        .headers
        .keys()
        .map(|name| header(name.as_str()))
        .collect();
    Ok(Response {
        status: head.status.as_u16(),
        headers,
        body: masker.mask(&body, &mut Labels::new()).into_owned(),
    })
}

#[cfg(test)]
mod tests;
