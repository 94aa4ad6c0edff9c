//! Sends a call's first request, and follows its redirects.
//!
//! Security property: before each hop is dialled, every value that this or an earlier hop carried
//! must be allowed at its host.

use hushgate_connect::http::send_once;
use hushgate_connect::network::{Network, Socket};
use hushgate_connect::upstream::{Offer, Upstream};
use hushgate_connect::{Destination, Error};
use hushgate_core::access::KeyRules;
use hushgate_core::name::placeholder;
use hushgate_inventory::Inventory;
use hushgate_inventory::audit::Event;
use hushgate_inventory::rules::Rulebook;
use hushgate_platform::debug;
use hushgate_platform::log::Name;
use hushgate_redact::Masker;
use hyper::body::Bytes;
use hyper::header::AUTHORIZATION;

use super::headers::{Filler, Header};
use super::hop::{Hop, redirect_location};
use super::{Request, Response, masking, permission};
use crate::direct::{self, Sensitivity};

const MOST_REDIRECTS: usize = 5;

/// Sends `request`, and returns the masked response at the end of its redirects.
///
/// `event` gets the keys that were asked for, and the last host that was.
pub(super) async fn follow(
    network: &impl Network,
    inventory: &mut Inventory,
    request: &Request,
    warnings: &mut Vec<String>,
    event: &mut Event,
) -> Result<Response, Error> {
    let destination = Destination::parse(&request.url)?;
    event.destination = Some(destination.authority());
    let rulebook = Rulebook::open(inventory).map_err(|error| Error::Blocked(error.to_string()))?;
    let Ok(method) = request.method.parse() else {
        return Err(Error::Invalid("not an HTTP method".to_owned()));
    };

    let filler = Filler {
        inventory,
        rulebook: &rulebook,
        destination: &destination,
        request,
        event,
    };
    let headers = filler.headers(warnings)?;
    warn_of_unfilled_placeholders(inventory, request, warnings);

    // The masker is made only here, because filling can teach the inventory a Basic login.
    let mut chain = Chain {
        inventory,
        rulebook,
        masker: inventory.masker(),
        warnings,
        event,
    };
    let mut hop = Hop {
        destination,
        method,
        headers,
        body: request.body.clone().map(Bytes::from),
    };
    chain.note_typed_values(request, &mut hop.headers);
    chain.run(network, hop).await
}

fn warn_of_unfilled_placeholders(
    inventory: &Inventory,
    request: &Request,
    warnings: &mut Vec<String>,
) {
    let body = String::from_utf8_lossy(request.body.as_deref().unwrap_or_default());
    let names_a_key = [request.url.as_str(), &body]
        .into_iter()
        .filter_map(placeholder)
        .any(|(_, key, _)| inventory.variables().contains_key(key));
    if names_a_key {
        warnings.push(
            "{{KEY}} is replaced only in headers, so in the URL and the body it was sent as text"
                .to_owned(),
        );
    }
}

/// What the hops of one call share.
struct Chain<'c> {
    inventory: &'c Inventory,
    rulebook: Rulebook,
    masker: Masker,
    warnings: &'c mut Vec<String>,
    event: &'c mut Event,
}

impl Chain<'_> {
    /// Sends `hop`, and then each hop that it is redirected to.
    async fn run(&mut self, network: &impl Network, mut hop: Hop) -> Result<Response, Error> {
        // A server may have put what it was sent into the next address, in a form that nobody would
        // know. So a value binds the hops after its own too.
        let mut ever_carried: Vec<KeyRules> = Vec::new();

        for redirects in 0..=MOST_REDIRECTS {
            let destination = &hop.destination;
            let carried = self.carried_by(&hop);
            for rules in &carried {
                self.event.keys.insert(rules.key().to_owned());
                ever_carried.push(rules.clone());
            }
            self.event.destination = Some(destination.authority());

            for rules in &ever_carried {
                permission::permit(self.inventory.context(), destination, rules)
                    .map_err(|error| after_redirects(redirects, destination, error))?;
            }
            let socket = self.connect(network, &hop, &carried, redirects).await?;
            self.tell_of_sending(destination, &carried);

            let response = send_once(socket, hop.request()?).await?;
            let Some(location) = redirect_location(&response) else {
                return masking::masked(response, &self.masker).await;
            };
            hop.redirect(response.status(), location, &self.masker)?;
        }
        Err(Error::Blocked(format!(
            "more than {MOST_REDIRECTS} redirects"
        )))
    }

    /// Opens the connection for `hop`, through the broker if this process is behind one.
    async fn connect(
        &self,
        network: &impl Network,
        hop: &Hop,
        carried: &[KeyRules],
        redirects: usize,
    ) -> Result<Box<dyn Socket>, Error> {
        let destination = &hop.destination;
        if let Some(broker) = Upstream::broker_for(self.inventory.context(), destination) {
            return Ok(Box::new(
                broker.connect_securely(destination, Offer::Http1).await?,
            ));
        }

        let sensitivity = if !carried.is_empty() || hop.has_header(&AUTHORIZATION) {
            Sensitivity::Secret
        } else {
            Sensitivity::Public
        };
        let addresses = direct::addresses(network, self.inventory, destination, sensitivity)
            .await
            .map_err(|error| after_redirects(redirects, destination, error))?;
        direct::connect(network, destination, &addresses).await
    }

    /// Returns the rules of the values that are written out in `text`.
    ///
    /// A value that was typed out, or that a server put into a redirect, is bound like one that was
    /// given by name.
    fn written_in(&self, text: &[u8]) -> Vec<KeyRules> {
        let keys = self.inventory.keys_carried_in(&self.masker, text);
        keys.into_iter()
            .map(|key| self.rulebook.of_key(key))
            .collect()
    }

    /// Adds to each of `headers` the rules of the values that `request` has typed out for it.
    fn note_typed_values(&self, request: &Request, headers: &mut [Header]) {
        for (name, template) in &request.headers {
            self.note_template(name.trim(), template, headers);
        }
        if let Some(basic) = &request.basic {
            self.note_template(AUTHORIZATION.as_str(), &basic.username, headers);
        }
    }

    fn note_template(&self, name: &str, template: &str, headers: &mut [Header]) {
        for header in headers {
            if header.name == name {
                header.carried.extend(self.written_in(template.as_bytes()));
            }
        }
    }

    /// Returns the rules of every value in the headers, the URL and the body of `hop`.
    fn carried_by(&self, hop: &Hop) -> Vec<KeyRules> {
        let mut carried = Vec::new();
        for header in &hop.headers {
            carried.extend_from_slice(&header.carried);
        }
        carried.extend(self.written_in(hop.destination.url().as_bytes()));
        carried.extend(self.written_in(hop.body.as_deref().unwrap_or_default()));
        carried
    }

    /// Logs each value that is about to be sent, and warns once of each that no rule limits.
    fn tell_of_sending(&mut self, destination: &Destination, carried: &[KeyRules]) {
        let host = destination.as_rule();
        for rules in carried {
            let key = rules.key();
            if !permission::is_unlimited(self.inventory.context(), destination, rules) {
                debug!(
                    "sending a key to a host that is allowed",
                    key = Name(key),
                    host = host
                );
                continue;
            }

            debug!(
                "sending a key that no rule limits",
                key = Name(key),
                host = host
            );
            let warning = format!(
                "{key} was sent to {}, and no rule limits where it goes. \
                 The user can set `hosts` under [keys.{key}] in hushgate's config",
                destination.authority()
            );
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}

/// Adds to a refusal where the call was redirected to, if it was.
fn after_redirects(redirects: usize, destination: &Destination, error: Error) -> Error {
    match error {
        Error::Blocked(reason) if redirects > 0 => Error::Blocked(format!(
            "redirected to {} (call it without a key if it needs none), but {reason}",
            destination.url()
        )),
        error => error,
    }
}
