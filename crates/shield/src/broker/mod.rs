//! The broker: a proxy on loopback that swaps stand-ins for their values.
//!
//! A connection passes through these modules, in this order:
//!
//! 1. `proxy` accepts it, checks the run's `login`, and reads where it wants to go.
//! 2. `gate` admits or refuses that destination.
//! 3. `protocol` chooses what serves it: `http` for a host that has a key, and else `tunnel`.
//! 4. For each request, the protocol asks the gate which values may go. The gate reveals them, and
//!    writes the audit log.
//!
//! Security property: a value leaves only over verified TLS to one of its own hosts, and is a
//! stand-in or a marker again in whatever comes back.

mod authority;
mod bundle;
mod gate;
mod http;
mod launch;
mod login;
mod protocol;
mod proxy;
#[cfg(test)]
mod testing;
mod tunnel;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use hushgate_connect::block_on;
use hushgate_core::HostRule;
use hushgate_inventory::Context;
use hushgate_platform::debug;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use self::authority::Authority;
use self::gate::Gate;
pub use self::launch::{Brokered, attach};
use self::login::Login;
use self::protocol::Protocols;
use self::proxy::Proxy;
use crate::stand_ins::{Environment, Shared};

/// The names of this machine that programs may reach without the broker, as a rule writes them.
const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// A running broker. It serves, on a thread of its own, until this is dropped.
pub struct Broker {
    /// The port on 127.0.0.1 at which it listens.
    pub port: u16,
    /// The roots that were trusted before, and then the certificate of this run's authority.
    pub bundle: Vec<u8>,
    /// The value of `https_proxy` and `http_proxy`, with the login.
    url: String,
    /// The value of `no_proxy`.
    bypassed: String,
    listeners: UnboundedSender<TcpListener>,
}

impl Broker {
    /// Starts a broker for the values of `stand_ins`. With `only_hosts`, it connects to no others.
    pub fn start(stand_ins: &Shared, only_hosts: Option<Vec<HostRule>>) -> io::Result<Self> {
        let context = stand_ins.lock().context().clone();
        let bypassed = match only_hosts {
            Some(_) => String::new(),
            None => bypassed(stand_ins.snapshot().hosts()),
        };

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        let authority = Authority::new().map_err(io::Error::other)?;
        let login = Login::random()?;
        debug!("starting the broker", port = port, only_hosts = only_hosts);

        let (listeners, arrivals) = mpsc::unbounded_channel();
        let broker = Self {
            port,
            bundle: bundle::build(&context, authority.certificate()),
            url: login.proxy_url(port),
            bypassed,
            listeners,
        };

        let gate = Gate::new(stand_ins.clone(), context, only_hosts);
        let protocols = Protocols::new(&gate, authority);
        let proxy = Arc::new(Proxy::new(login, gate, protocols));
        std::thread::Builder::new().spawn(move || run(&proxy, arrivals))?;
        broker.serve(listener);
        Ok(broker)
    }

    /// Serves one more socket, such as one from another network namespace.
    pub fn serve(&self, listener: TcpListener) {
        if self.listeners.send(listener).is_err() {
            debug!("a socket is not served, because the broker has stopped");
        }
    }

    /// Takes the user's own proxies out of `environment`. Their logins are the broker's to use.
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
        let proxy_variables = [
            ("https_proxy", &self.url),
            ("http_proxy", &self.url),
            ("no_proxy", &self.bypassed),
        ];
        for (name, value) in proxy_variables {
            environment.insert(name.into(), value.into());
            environment.insert(name.to_uppercase().into(), value.into());
        }
        for name in bundle::VARIABLES {
            environment.insert(name.into(), bundle.into());
        }

        let address = format!("127.0.0.1:{}", self.port);
        environment.insert(Context::BROKER.into(), address.into());
        environment.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    }
}

/// Serves each listener that arrives, until the [`Broker`] is dropped.
fn run(proxy: &Arc<Proxy>, mut arrivals: UnboundedReceiver<TcpListener>) {
    let outcome = block_on(async {
        while let Some(listener) = arrivals.recv().await {
            tokio::spawn(proxy.clone().serve(listener));
        }
    });
    if let Err(error) = outcome {
        debug!("the broker could not start", cause = &error);
    }
}

/// Returns the value of `no_proxy`: the names of this machine that are not among `key_hosts`.
fn bypassed(key_hosts: &[HostRule]) -> String {
    let mut names = Vec::new();
    for name in LOCAL_HOSTS {
        let has_key = name
            .parse::<HostRule>()
            .is_ok_and(|local| key_hosts.iter().any(|host| local.covers(host)));
        if !has_key {
            // The variable has an IPv6 address without brackets.
            names.push(name.trim_matches(['[', ']']));
        }
    }
    names.join(",")
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;

    use super::testing::{World, rules};
    use super::*;

    #[test]
    fn a_local_name_goes_through_the_broker_only_if_it_has_a_key() {
        for (key_hosts, expected) in [
            (&["api.test"][..], "localhost,127.0.0.1,::1"),
            (&["localhost:8443"], "127.0.0.1,::1"),
            (&["[::1]:8443"], "localhost,127.0.0.1"),
            (&["127.0.0.1", "[0::1]"], "localhost"),
        ] {
            assert_eq!(bypassed(&rules(key_hosts)), expected);
        }
    }

    #[test]
    fn the_users_proxies_give_way_to_the_broker() {
        let world = World::new();
        let broker = Broker::start(&world.stand_ins, Some(Vec::new())).unwrap();
        let mut environment = Environment::new();
        for name in [
            "ALL_PROXY",
            "npm_config_https_proxy",
            "No_Proxy",
            "PROXY_NOTE",
        ] {
            environment.insert(name.into(), "the user's".into());
        }

        Broker::clear_proxies(&mut environment);
        assert_eq!(Vec::from_iter(environment.keys()), ["PROXY_NOTE"]);

        broker.direct(&mut environment, Path::new("/bundle.pem"));
        assert_eq!(environment[OsStr::new("HTTPS_PROXY")], *broker.url);
        assert_eq!(environment[OsStr::new("SSL_CERT_FILE")], "/bundle.pem");
        // Under --only-hosts, not even this machine is reached around the broker.
        assert_eq!(environment[OsStr::new("no_proxy")], "");
    }
}
