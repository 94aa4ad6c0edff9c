//! The broker's own connections: direct, or through the proxy that the user's environment names.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{self, Poll};

use crate::connector::{Body, whole};
use hushgate_core::HostRule;
use hushgate_inventory::Context;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{Request, Response, Uri};
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use tokio_rustls::client::TlsStream;
use url::{Position, Url};

use crate::Error;
use crate::address::{Allowance, Reach, VettedAddr};
use crate::connector::{self, Network, Socket, System, send_once};
use crate::destination::Destination;

#[derive(Clone)]
pub struct Upstream {
    proxies: Arc<Matcher>,
    only_hosts: Option<Arc<[HostRule]>>,
    /// Without HTTP/2, and with it. Loading the roots takes longer than all the rest of a start.
    tls: Arc<OnceLock<[Arc<ClientConfig>; 2]>>,
}

async fn dial(host: &str, port: u16, allowance: Allowance) -> Result<Box<dyn Socket>, Error> {
    let addresses = System
        .resolve(host.trim_matches(['[', ']']), port)
        .await
        .map_err(|_| Error::Failed(format!("{host} cannot be resolved")))?;
    let vetted = VettedAddr::all(&addresses, allowance).map_err(|refused| match refused {
        Reach::Special => {
            Error::Blocked(format!("{host} leads to a reserved or link-local address"))
        }
        _ => Error::Blocked(format!(
            "{host} leads to a private address, which a wildcard in --only-hosts does not open"
        )),
    })?;
    connector::connect(&System, &vetted, None).await
}

async fn dial_proxy(proxy: &Intercept) -> Result<Box<dyn Socket>, Error> {
    match (proxy.uri().scheme_str(), proxy.uri().host()) {
        (Some("http"), Some(host)) => {
            dial(
                host,
                proxy.uri().port_u16().unwrap_or(80),
                Allowance::ByAddress,
            )
            .await
        }
        _ => Err(Error::Failed(
            "the upstream proxy must be an http:// one".to_owned(),
        )),
    }
}

impl Upstream {
    pub fn new(context: &Context, only_hosts: Option<Vec<HostRule>>) -> Self {
        let variable = |name: &str| {
            context
                .variable(name)
                .or_else(|| context.variable(&name.to_uppercase()))
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        let proxies = Matcher::builder()
            .all(variable("all_proxy"))
            .http(variable("http_proxy"))
            .https(variable("https_proxy"))
            .no(variable("no_proxy"));
        Self {
            proxies: Arc::new(proxies.build()),
            only_hosts: only_hosts.map(Into::into),
            tls: Arc::default(),
        }
    }

    /// For a process that has the broker as its proxy for `destination`. The broker then checks the addresses.
    pub fn broker_for(context: &Context, destination: &Destination) -> Option<Self> {
        let (address, upstream) = (context.variable(Context::BROKER)?, Self::new(context, None));
        let proxy = upstream.proxy_for(destination).ok()??;
        (destination.is_secure() && address == proxy.uri().authority()?.as_str())
            .then_some(upstream)
    }

    /// The user's `Proxy-Authorization` for plain HTTP to `destination`.
    pub fn login_for(&self, destination: &Destination) -> Option<HeaderValue> {
        self.proxy_for(destination).ok()??.basic_auth().cloned()
    }

    pub fn permit(&self, destination: &Destination) -> Result<(), Error> {
        match &self.only_hosts {
            Some(hosts) if !destination.is_among(hosts) => Err(Error::Blocked(format!(
                "{} is not among --only-hosts",
                destination.authority()
            ))),
            _ => Ok(()),
        }
    }

    fn proxy_for(&self, destination: &Destination) -> Result<Option<Intercept>, Error> {
        self.permit(destination)?;
        Ok(self
            .proxies
            .intercept(&destination.url.as_str().parse().map_err(Error::failed)?))
    }

    pub async fn tunnel(&self, destination: &Destination) -> Result<Box<dyn Socket>, Error> {
        let Some(proxy) = self.proxy_for(destination)? else {
            // Under a wildcard, a name may be anyone's, and so lead anywhere.
            let is_named = |rule: &HostRule| {
                !rule.is_wildcard() && destination.is_among(std::slice::from_ref(rule))
            };
            let may_be_private = self
                .only_hosts
                .as_ref()
                .is_none_or(|hosts| hosts.iter().any(is_named));
            return dial(
                &destination.host,
                destination.port,
                if may_be_private {
                    Allowance::ByName
                } else {
                    Allowance::None
                },
            )
            .await;
        };
        let target = format!("{}:{}", destination.host, destination.port);
        let request = Request::connect(&target).header(header::HOST, &target);
        let request = proxy
            .basic_auth()
            .into_iter()
            .fold(request, |request, login| {
                request.header(header::PROXY_AUTHORIZATION, login)
            });
        let response = send_once(
            dial_proxy(&proxy).await?,
            request.body(whole("")).map_err(Error::failed)?,
        )
        .await?;
        if !response.status().is_success() {
            return Err(Error::Failed(format!(
                "the proxy answered {} for {target}",
                response.status()
            )));
        }
        Ok(Box::new(TokioIo::new(
            hyper::upgrade::on(response).await.map_err(Error::failed)?,
        )))
    }

    pub async fn secure(
        &self,
        destination: &Destination,
        may_use_http2: bool,
    ) -> Result<TlsStream<Box<dyn Socket>>, Error> {
        let configs = match self.tls.get() {
            Some(configs) => configs,
            None => {
                let plain = connector::tls_config()?;
                let mut both = plain.clone();
                both.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
                self.tls.get_or_init(|| [plain, both].map(Arc::new))
            }
        };
        connector::secure(
            self.tunnel(destination).await?,
            &destination.host,
            configs[usize::from(may_use_http2)].clone(),
        )
        .await
    }

    /// For plain HTTP, into which nothing is swapped.
    pub async fn forward(
        &self,
        destination: &Destination,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, Error> {
        request.headers_mut().insert(
            header::HOST,
            destination.authority().parse().map_err(Error::failed)?,
        );
        let Some(proxy) = self.proxy_for(destination)? else {
            *request.uri_mut() = destination.url[Position::BeforePath..Position::AfterQuery]
                .parse()
                .map_err(Error::failed)?;
            return send_once(self.tunnel(destination).await?, request).await;
        };
        request.headers_mut().extend(
            proxy
                .basic_auth()
                .map(|login| (header::PROXY_AUTHORIZATION, login.clone())),
        );
        send_once(dial_proxy(&proxy).await?, request).await
    }
}

/// A verified connection, which tells the pool what protocol was agreed.
pub trait Link: Socket {
    fn is_http2(&self) -> bool;
}

impl Link for TlsStream<Box<dyn Socket>> {
    fn is_http2(&self) -> bool {
        self.get_ref().1.alpn_protocol() == Some(b"h2")
    }
}

impl Connection for Box<dyn Link> {
    fn connected(&self) -> Connected {
        if self.is_http2() {
            Connected::new().negotiated_h2()
        } else {
            Connected::new()
        }
    }
}

impl tower_service::Service<Uri> for Upstream {
    type Response = TokioIo<Box<dyn Link>>;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let upstream = self.clone();
        Box::pin(async move {
            let link: Box<dyn Link> = Box::new(
                upstream
                    .secure(&Destination::new(Url::parse(&uri.to_string()))?, true)
                    .await?,
            );
            Ok(TokioIo::new(link))
        })
    }
}
