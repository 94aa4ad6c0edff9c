//! What `hushgate-net` released.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::io;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use hushgate_core::{HostRule, Secret};
use hushgate_net::{Basic, Error, Post, Request, Response, broker, call, exchange};
use hushgate_sources::Inventory;
use hushgate_sources::disguise::{Environment, Shared};

use crate::is;

const _: fn(broker::Brokered) -> Shared = |this| this.disguise;
implements!(broker::Brokered: Send + Sync);

const _: fn(&mut Command, &Inventory, Vec<String>) -> io::Result<broker::Brokered> = broker::attach;

const _: fn(broker::Broker) -> u16 = |this| this.port;
const _: fn(broker::Broker) -> Vec<u8> = |this| this.bundle;
const _: fn(&Shared, Option<Vec<HostRule>>) -> io::Result<broker::Broker> = broker::Broker::start;
const _: fn(&broker::Broker, TcpListener) = broker::Broker::serve;
const _: fn(&mut Environment) = broker::Broker::clear_proxies;
const _: fn(&broker::Broker, &mut Environment, &Path) = broker::Broker::direct;
implements!(broker::Broker: Send + Sync);

fn basic_literal(username: String, password_key: Option<String>) -> Basic {
    Basic {
        username,
        password_key,
    }
}

implements!(Basic: Clone + Send + Sync);

fn request_literal(
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    body: Option<Vec<u8>>,
    bearer: Option<String>,
    basic: Option<Basic>,
    timeout: Duration,
    may_use_environment: bool,
) -> Request {
    Request {
        method,
        url,
        headers,
        body,
        bearer,
        basic,
        timeout,
        may_use_environment,
    }
}

implements!(Request: Default + Send + Sync);

fn response_literal(status: u16, headers: BTreeMap<String, String>, body: Vec<u8>) -> Response {
    Response {
        status,
        headers,
        body,
    }
}

implements!(Response: Send + Sync);

const _: fn(
    &mut Inventory,
    &str,
    &Request,
    &mut Vec<String>,
    &AtomicBool,
) -> Result<Response, Error> = call;

fn post_literal<'p>(json: String, header: &'static str, token: &'p Secret) -> Post<'p> {
    Post {
        json,
        header,
        token,
    }
}

implements!(Post<'static>: Send + Sync);

const _: fn(&Inventory, &str, Option<Post<'_>>, Duration) -> Result<(u16, Vec<u8>), Error> =
    exchange;

fn error_variants(this: Error) {
    match this {
        Error::Invalid(value) => is::<String>(value),
        Error::Blocked(value) => is::<String>(value),
        Error::Failed(value) => is::<String>(value),
    }
}

implements!(Error: Debug + Display + Send + Sync + std::error::Error);
