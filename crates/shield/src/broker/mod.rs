//! A proxy on loopback that swaps stand-ins for their values.
//!
//! Security property: a value leaves only over verified TLS to one of its own hosts, and is a stand-in or a marker again
//! in whatever comes back.

mod authority;
mod contain;
mod launch;
mod proxy;
mod request;
mod response;
mod sigv4;
mod swap;
mod usage;
mod websocket;

use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use data_encoding::{BASE64, HEXUPPER};
use hushgate_connect::connector::{self, Body, whole};
use hushgate_core::HostRule;
use hushgate_inventory::Context;
use hushgate_inventory::audit::Tally;
use hushgate_redact::stand_in;
use tokio::sync::mpsc;

use self::authority::Authority;
pub use self::launch::{Brokered, attach};
use self::proxy::Proxy;
use crate::stand_ins::{Environment, Shared};
use hushgate_connect::upstream::Upstream;

/// Each takes the place of the system's roots, but for the last, which adds to them.
const BUNDLE_VARIABLES: [&str; 9] = [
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

/// It serves until this is dropped.
pub struct Broker {
    pub port: u16,
    /// The CA's certificate, after the roots that were trusted before.
    pub bundle: Vec<u8>,
    url: String,
    bypassed: String,
    listeners: mpsc::UnboundedSender<TcpListener>,
}

impl Broker {
    /// With `only_hosts`, it connects to no others.
    pub fn start(disguise: &Shared, only_hosts: Option<Vec<HostRule>>) -> io::Result<Self> {
        let context = disguise.lock().context().clone();
        let hosts = disguise.snapshot().hosts().to_vec();
        let (listener, authority, mut noise) = (
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            Authority::new().map_err(io::Error::other)?,
            [0; 16],
        );
        getrandom::fill(&mut noise)?;
        // With the mark, hooks neither mask it nor keep it from a command.
        let (login, port) = (
            format!("hushgate:{}{}", stand_in::MARK, HEXUPPER.encode(&noise)),
            listener.local_addr()?.port(),
        );
        let is_needed_for = |name: &&str| {
            name.replace("::1", "[::1]")
                .parse()
                .is_ok_and(|name: HostRule| hosts.iter().any(|host| name.covers(host)))
        };
        let bypassed = ["localhost", "127.0.0.1", "::1"]
            .into_iter()
            .filter(|name| only_hosts.is_none() && !is_needed_for(name));
        let (listeners, mut arrivals) = mpsc::unbounded_channel();
        let broker = Self {
            bundle: bundle(&context, &authority),
            url: format!("http://{login}@127.0.0.1:{port}"),
            bypassed: bypassed.collect::<Vec<_>>().join(","),
            port,
            listeners,
        };
        let authorization = format!("Basic {}", BASE64.encode(login.as_bytes()));
        let proxy = Arc::new(Proxy::new(
            disguise.clone(),
            authority,
            authorization,
            Upstream::new(&context, only_hosts),
            Tally::new(context),
        ));
        std::thread::Builder::new().spawn(move || {
            connector::block_on(async {
                while let Some(listener) = arrivals.recv().await {
                    tokio::spawn(proxy.clone().serve(listener));
                }
            })
        })?;
        broker.serve(listener);
        Ok(broker)
    }

    /// Also serves a socket from another network namespace.
    pub fn serve(&self, listener: TcpListener) {
        let _ = self.listeners.send(listener);
    }

    /// Takes out the user's own proxies, whose logins are the broker's to use.
    pub fn clear_proxies(environment: &mut Environment) {
        environment.retain(|name, _| {
            !name
                .to_string_lossy()
                .to_ascii_lowercase()
                .ends_with("_proxy")
        });
    }

    /// Points programs at the broker. `bundle` is where they will find [`Self::bundle`].
    pub fn direct(&self, environment: &mut Environment, bundle: &Path) {
        let mut set = |name: &str, value: OsString| environment.insert(name.into(), value);
        for (name, value) in [
            ("https_proxy", &self.url),
            ("http_proxy", &self.url),
            ("no_proxy", &self.bypassed),
        ] {
            set(name, value.into());
            set(&name.to_uppercase(), value.into());
        }
        BUNDLE_VARIABLES
            .iter()
            .for_each(|name| _ = set(name, bundle.into()));
        set(Context::BROKER, format!("127.0.0.1:{}", self.port).into());
        set("NODE_USE_ENV_PROXY", "1".into());
    }
}

fn bundle(context: &Context, authority: &Authority) -> Vec<u8> {
    let chosen = BUNDLE_VARIABLES
        .iter()
        .filter_map(|name| context.variable(name))
        .map(Path::new);
    let files: std::collections::BTreeSet<_> = chosen.chain(connector::system_bundle()).collect();
    let mut bundle = String::new();
    for text in files
        .iter()
        .filter_map(|file| std::fs::read_to_string(file).ok())
    {
        // Only the certificates: such a file may hold a private key too.
        for block in text.split_inclusive("-----END CERTIFICATE-----") {
            bundle.extend(
                block
                    .rfind("-----BEGIN CERTIFICATE-----")
                    .into_iter()
                    .flat_map(|start| [&block[start..], "\n"]),
            );
        }
    }
    (bundle + &authority.certificate).into_bytes()
}
