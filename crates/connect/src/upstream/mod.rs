//! Makes the broker's own connections: direct, or through the proxy that the user's environment
//! names.
//!
//! Security property: under `--only-hosts`, no connection is made for any other host, whether
//! directly or through a proxy.

mod pool;
mod proxies;

use std::sync::{Arc, OnceLock};

use hushgate_core::HostRule;
use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_platform::log::Name;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;

use self::proxies::{UserProxies, UserProxy};
use crate::address::{AddressClass, Allowance, VettedAddr};
use crate::destination::without_brackets;
use crate::http::{Body, send_once, whole};
use crate::network::{self, Network, Socket, System};
use crate::tls::{self, Verified};
use crate::{Destination, Error};

/// The way from the broker to servers. Its clones share their settings.
#[derive(Clone)]
pub struct Upstream {
    proxies: Arc<UserProxies>,
    /// The only hosts that may be reached, if the user has limited them.
    only_hosts: Option<Arc<[HostRule]>>,
    /// It is filled at first use, because loading the roots takes longer than all the rest of a
    /// start.
    tls: Arc<OnceLock<TlsConfigs>>,
}

/// The versions of HTTP that a server is offered in the TLS handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// Nothing is offered, so the server speaks HTTP/1.1.
    Http1,
    /// The server may choose HTTP/2.
    Http1Or2,
}

/// The TLS settings for each [`Offer`].
struct TlsConfigs {
    http1: Arc<ClientConfig>,
    http1_or_2: Arc<ClientConfig>,
}

impl TlsConfigs {
    fn load() -> Result<Self, Error> {
        let http1 = tls::client_config()?;
        let mut http1_or_2 = http1.clone();
        http1_or_2.alpn_protocols = vec![tls::HTTP2.to_vec(), tls::HTTP1.to_vec()];
        Ok(Self {
            http1: Arc::new(http1),
            http1_or_2: Arc::new(http1_or_2),
        })
    }
}

impl Upstream {
    /// Uses the proxies that the environment of `context` names. With `only_hosts`, it connects to
    /// no others.
    pub fn new(context: &Context, only_hosts: Option<Vec<HostRule>>) -> Self {
        Self {
            proxies: Arc::new(UserProxies::of(context)),
            only_hosts: only_hosts.map(Arc::from),
            tls: Arc::default(),
        }
    }

    /// Returns the way through the broker, if that is this process's proxy for `destination`.
    ///
    /// The broker then checks the addresses. Only https goes this way.
    pub fn broker_for(context: &Context, destination: &Destination) -> Option<Self> {
        let broker = context.variable(Context::BROKER)?;
        let upstream = Self::new(context, None);
        let proxy = upstream.proxy_for(destination).ok()??;
        if destination.is_secure() && broker == proxy.authority()? {
            Some(upstream)
        } else {
            None
        }
    }

    /// Returns the `Proxy-Authorization` that [`Self::forward`] adds for `destination`.
    pub fn login_for(&self, destination: &Destination) -> Option<HeaderValue> {
        let proxy = self.proxy_for(destination).ok()??;
        proxy.login().cloned()
    }

    /// Refuses a destination that `--only-hosts` leaves out.
    pub fn check(&self, destination: &Destination) -> Result<(), Error> {
        match &self.only_hosts {
            Some(hosts) if !destination.is_among(hosts) => Err(Error::Blocked(format!(
                "{} is not among --only-hosts",
                destination.authority()
            ))),
            _ => Ok(()),
        }
    }

    /// Opens a stream of bytes to `destination`.
    pub async fn connect(&self, destination: &Destination) -> Result<Box<dyn Socket>, Error> {
        if let Some(proxy) = self.proxy_for(destination)? {
            return tunnel_through(&proxy, destination).await;
        }
        let allowance = self.allowance_for(destination);
        dial(destination.host(), destination.port(), allowance).await
    }

    /// Opens a TLS connection to `destination`, and verifies the server.
    pub async fn connect_securely(
        &self,
        destination: &Destination,
        offer: Offer,
    ) -> Result<Verified, Error> {
        let config = self.tls_config(offer)?;
        let socket = self.connect(destination).await?;
        tls::handshake(socket, destination, config).await
    }

    /// Sends a request over plain HTTP. Its URI must be absolute, as a proxy takes it.
    pub async fn forward(
        &self,
        destination: &Destination,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Error> {
        let host = destination.authority().parse().map_err(Error::failed)?;
        request.headers_mut().insert(header::HOST, host);

        let Some(proxy) = self.proxy_for(destination)? else {
            *request.uri_mut() = destination
                .path_and_query()
                .parse()
                .map_err(Error::failed)?;
            return send_once(self.connect(destination).await?, request).await;
        };
        if let Some(login) = proxy.login() {
            request
                .headers_mut()
                .insert(header::PROXY_AUTHORIZATION, login.clone());
        }
        send_once(dial_proxy(&proxy, destination).await?, request).await
    }

    /// Checks `destination`, and returns its proxy, or `None` if it is reached directly.
    ///
    /// Every connection starts here.
    fn proxy_for(&self, destination: &Destination) -> Result<Option<UserProxy>, Error> {
        self.check(destination)?;
        self.proxies.find(destination)
    }

    /// Decides whether `destination` may lead to a private address.
    fn allowance_for(&self, destination: &Destination) -> Allowance {
        let Some(hosts) = &self.only_hosts else {
            return Allowance::ByName;
        };
        // Under a wildcard, a name may be anyone's, and so lead anywhere.
        let is_named = hosts
            .iter()
            .any(|rule| !rule.is_wildcard() && rule.covers(destination.as_rule()));
        if is_named {
            Allowance::ByName
        } else {
            Allowance::None
        }
    }

    fn tls_config(&self, offer: Offer) -> Result<Arc<ClientConfig>, Error> {
        let configs = match self.tls.get() {
            Some(configs) => configs,
            None => {
                let loaded = TlsConfigs::load()?;
                self.tls.get_or_init(|| loaded)
            }
        };
        Ok(match offer {
            Offer::Http1 => configs.http1.clone(),
            Offer::Http1Or2 => configs.http1_or_2.clone(),
        })
    }
}

/// Resolves `host`, checks its addresses, and connects to one of them.
async fn dial(host: &str, port: u16, allowance: Allowance) -> Result<Box<dyn Socket>, Error> {
    let Ok(addresses) = System.resolve(without_brackets(host), port).await else {
        return Err(Error::Failed(format!("{host} cannot be resolved")));
    };
    match VettedAddr::all(&addresses, allowance) {
        Ok(vetted) => network::connect(&System, &vetted).await,
        Err(AddressClass::Special) => Err(Error::Blocked(format!(
            "{host} leads to a reserved or link-local address"
        ))),
        Err(_) => Err(Error::Blocked(format!(
            "{host} leads to a private address, which a wildcard in --only-hosts does not open"
        ))),
    }
}

/// Connects to the proxy of `destination`. The user chose it, so it may have any address.
async fn dial_proxy(
    proxy: &UserProxy,
    destination: &Destination,
) -> Result<Box<dyn Socket>, Error> {
    let host = proxy.http_host()?;
    debug!(
        "a host is reached through the proxy that the environment names",
        host = destination.as_rule(),
        proxy = Name(host)
    );
    dial(host, proxy.port(), Allowance::ByAddress).await
}

/// Asks `proxy` for a tunnel to `destination`.
async fn tunnel_through(
    proxy: &UserProxy,
    destination: &Destination,
) -> Result<Box<dyn Socket>, Error> {
    let target = format!("{}:{}", destination.host(), destination.port());
    let mut request = Request::connect(&target).header(header::HOST, &target);
    if let Some(login) = proxy.login() {
        request = request.header(header::PROXY_AUTHORIZATION, login);
    }

    let socket = dial_proxy(proxy, destination).await?;
    let request = request.body(whole("")).map_err(Error::failed)?;
    let response = send_once(socket, request).await?;
    let status = response.status();
    if !status.is_success() {
        return Err(Error::Failed(format!(
            "the proxy answered {status} for {target}"
        )));
    }

    let tunnel = hyper::upgrade::on(response).await.map_err(Error::failed)?;
    Ok(Box::new(TokioIo::new(tunnel)))
}

#[cfg(test)]
mod tests;
