//! Answers proxy requests: tunnels most, and takes part in those to a host that has a secret.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hushgate_connect::Error;
use hushgate_connect::connector::send_once;
use hushgate_connect::destination::Destination;
use hushgate_connect::upstream::Upstream;
use hushgate_inventory::audit::{Outcome, Tally};
use hushgate_redact::{Builder, Role};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Version};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use url::Url;

use super::authority::Authority;
use super::contain::contained;
use super::usage::Usage;
use super::{Body, request, response, websocket, whole};
use crate::stand_ins::{Shared, Snapshot};

const HOP_BY_HOP: [&str; 7] = [
    "connection",
    "proxy-connection",
    "proxy-authorization",
    "keep-alive",
    "transfer-encoding",
    "upgrade",
    "expect",
];

/// Tokens and cookies outgrow hyper's 16 KiB.
const LARGEST_HEADERS: u32 = 256 << 10;

pub struct Proxy {
    room_for_bodies: Semaphore,
    disguise: Shared,
    authority: Authority,
    authorization: String,
    upstream: Upstream,
    pool: Client<Upstream, Body>,
    tally: Tally,
}

pub fn drop_hop_by_hop(headers: &mut HeaderMap) {
    HOP_BY_HOP.iter().for_each(|name| _ = headers.remove(*name));
}

fn reply(status: StatusCode, text: String) -> Response<Body> {
    let mut response = Response::new(whole(text));
    *response.status_mut() = status;
    response
}

fn refusal(error: &Error, table: &Snapshot) -> Response<Body> {
    let status = if matches!(error, Error::Failed(_)) {
        StatusCode::BAD_GATEWAY
    } else {
        StatusCode::FORBIDDEN
    };
    reply(
        status,
        table
            .masker()
            .text(&format!("hushgate: {error}\n"))
            .to_string(),
    )
}

/// Answers a request whose work has panicked, perhaps in the masker.
fn breakdown(error: Error) -> Response<Body> {
    reply(StatusCode::BAD_GATEWAY, format!("hushgate: {error}\n"))
}

/// Turns the work on one request into its response, whatever goes wrong.
async fn served(work: impl Future<Output = Response<Body>>) -> Result<Response<Body>, Infallible> {
    Ok(contained(async { Ok(work.await) })
        .await
        .unwrap_or_else(breakdown))
}

fn https(authority: &str) -> Result<Destination, Error> {
    Destination::new(Url::parse(&format!("https://{authority}")))
}

impl Proxy {
    pub fn new(
        disguise: Shared,
        authority: Authority,
        authorization: String,
        upstream: Upstream,
        tally: Tally,
    ) -> Self {
        let mut pool = Client::builder(TokioExecutor::new());
        pool.pool_timer(TokioTimer::new())
            .pool_idle_timeout(Duration::from_secs(30))
            .http2_max_header_list_size(LARGEST_HEADERS);
        Self {
            room_for_bodies: Semaphore::new(request::ROOM_FOR_BODIES),
            pool: pool.build(upstream.clone()),
            disguise,
            authority,
            authorization,
            upstream,
            tally,
        }
    }

    pub async fn serve(self: Arc<Self>, listener: std::net::TcpListener) -> io::Result<()> {
        listener.set_nonblocking(true)?;
        let listener = TcpListener::from_std(listener)?;
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                // Out of descriptors, most likely.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let (proxy, _) = (self.clone(), socket.set_nodelay(true));
            let service = service_fn(move |request| served(proxy.clone().answer(request)));
            tokio::spawn(
                hyper::server::conn::http1::Builder::new()
                    .serve_connection(TokioIo::new(socket), service)
                    .with_upgrades(),
            );
        }
    }

    fn is_authorized(&self, headers: &HeaderMap) -> bool {
        // Digests are compared, so that the time taken tells nothing.
        let digest = |text: &[u8]| ring::digest::digest(&ring::digest::SHA256, text);
        headers
            .get(header::PROXY_AUTHORIZATION)
            .is_some_and(|given| {
                digest(given.as_bytes()).as_ref() == digest(self.authorization.as_bytes()).as_ref()
            })
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        if !self.is_authorized(request.headers()) {
            let mut response = reply(StatusCode::PROXY_AUTHENTICATION_REQUIRED, String::new());
            response.headers_mut().insert(
                header::PROXY_AUTHENTICATE,
                HeaderValue::from_static("Basic realm=\"hushgate\""),
            );
            return response;
        }
        let table = self.disguise.snapshot();
        let outcome = if request.method() == Method::CONNECT {
            self.connect(request, &table).await
        } else {
            self.forward(request).await
        };
        outcome.unwrap_or_else(|error| refusal(&error, &table))
    }

    async fn forward(&self, mut request: Request<Incoming>) -> Result<Response<Body>, Error> {
        let destination = Destination::new(Url::parse(&request.uri().to_string()))?;
        if destination.is_secure() {
            return Err(Error::Blocked(
                "this client does not use CONNECT for https, which the broker needs".to_owned(),
            ));
        }
        let (login, has_no_body) = (
            self.upstream.login_for(&destination),
            request.method() == Method::HEAD,
        );
        if login.is_some() && request.method() == Method::TRACE {
            return Err(Error::Blocked(
                "the broker does not pass TRACE on".to_owned(),
            ));
        }
        drop_hop_by_hop(request.headers_mut());
        let (mut head, body) = request.into_parts();
        let body = request::streamed(&mut head, body);
        let mut response = self
            .upstream
            .forward(&destination, Request::from_parts(head, body))
            .await?;
        // A proxy's error page may quote the request.
        if let Some(login) = login.filter(|_| response.status().as_u16() >= 400) {
            let mut masker = Builder::for_programs(Vec::new());
            let encoded = login
                .as_bytes()
                .strip_prefix(b"Basic ")
                .unwrap_or(login.as_bytes());
            masker.secret(
                "proxy-login",
                &data_encoding::BASE64.decode(encoded).unwrap_or_default(),
                Role::Value,
            );
            masker.secret("proxy-login", encoded, Role::Value);
            return response::masked(response, &Arc::new(masker.build()), has_no_body).await;
        }
        drop_hop_by_hop(response.headers_mut());
        Ok(response.map(|body| body.map_err(io::Error::other).boxed()))
    }

    async fn connect(
        self: Arc<Self>,
        request: Request<Incoming>,
        table: &Snapshot,
    ) -> Result<Response<Body>, Error> {
        let destination = https(
            request
                .uri()
                .authority()
                .map_or("", |authority| authority.as_str()),
        )?;
        self.upstream.permit(&destination)?;
        let client = hyper::upgrade::on(request);
        if destination.is_among(table.hosts()) {
            tokio::spawn(self.intercept(client, destination));
        } else {
            let mut server = self.upstream.tunnel(&destination).await?;
            tokio::spawn(async move {
                let mut client = TokioIo::new(client.await.map_err(io::Error::other)?);
                tokio::io::copy_bidirectional_with_sizes(
                    &mut client,
                    &mut server,
                    64 << 10,
                    64 << 10,
                )
                .await
            });
        }
        Ok(reply(StatusCode::OK, String::new()))
    }

    async fn intercept(
        self: Arc<Self>,
        client: OnUpgrade,
        destination: Destination,
    ) -> Result<(), Error> {
        let acceptor =
            tokio_rustls::TlsAcceptor::from(self.authority.server_for(&destination.host)?);
        let client = acceptor
            .accept(TokioIo::new(client.await.map_err(Error::failed)?))
            .await
            .map_err(Error::failed)?;
        let has_right_name = client.get_ref().1.server_name().is_none_or(|name| {
            name.trim_end_matches('.')
                .eq_ignore_ascii_case(&destination.host)
        });
        let destination = Arc::new(destination);
        let service = service_fn(move |request| {
            served(
                self.clone()
                    .relay(request, destination.clone(), has_right_name),
            )
        });
        let mut server = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
        server
            .http2()
            .max_concurrent_streams(1000)
            .max_header_list_size(LARGEST_HEADERS);
        server
            .serve_connection_with_upgrades(TokioIo::new(client), service)
            .await
            .map_err(|error| Error::failed(&*error))
    }

    async fn relay(
        self: Arc<Self>,
        request: Request<Incoming>,
        destination: Arc<Destination>,
        has_right_name: bool,
    ) -> Response<Body> {
        let table = self.disguise.snapshot();
        let mut usage = Usage {
            tally: &self.tally,
            table: &table,
            destination: &destination,
            keys: BTreeSet::new(),
            is_logged: false,
        };
        let in_headers = request
            .headers()
            .get_all(header::HOST)
            .iter()
            .map(|host| host.to_str().unwrap_or_default());
        let mut names = in_headers.chain(
            request
                .uri()
                .authority()
                .map(|authority| authority.as_str()),
        );
        let is_destination = |name: &str| {
            name == destination.authority()
                || https(name).is_ok_and(|named| named.url == destination.url)
        };
        let outcome = match has_right_name && names.all(is_destination) {
            true => contained(self.exchange(request, &mut usage)).await,
            false => Err(Error::Blocked(
                "the proxy's target, the TLS name and the Host header differ".to_owned(),
            )),
        };
        outcome.unwrap_or_else(|error| {
            usage.log(if matches!(error, Error::Failed(_)) {
                Outcome::Failed
            } else {
                Outcome::Refused
            });
            refusal(&error, &table)
        })
    }

    async fn exchange(
        &self,
        mut request: Request<Incoming>,
        usage: &mut Usage<'_>,
    ) -> Result<Response<Body>, Error> {
        let (destination, masker) = (usage.destination, usage.table.masker());
        let is_websocket = request
            .headers()
            .get(header::UPGRADE)
            .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"));
        let (client, has_no_body) = (
            is_websocket.then(|| hyper::upgrade::on(&mut request)),
            request.method() == Method::HEAD,
        );
        let (mut request, _room) = request::with_values(
            request,
            destination,
            usage.table,
            &self.room_for_bodies,
            &mut usage.keys,
        )
        .await?;
        *request.version_mut() = Version::HTTP_11;
        let Some(client) = client else {
            *request.uri_mut() = format!("https://{}{}", destination.authority(), request.uri())
                .parse()
                .map_err(Error::failed)?;
            request.headers_mut().remove(header::HOST);
            let response = usage.logged_while(self.pool.request(request)).await;
            return response::masked(response.map_err(Error::failed)?, masker, has_no_body).await;
        };
        websocket::announce(request.headers_mut());
        let mut response = usage
            .logged_while(send_once(
                self.upstream.secure(destination, false).await?,
                request,
            ))
            .await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return response::masked(response, masker, false).await;
        }
        tokio::spawn(websocket::relay(
            client,
            hyper::upgrade::on(&mut response),
            masker.clone(),
        ));
        let mut response = response::masked(response, masker, true).await?;
        websocket::announce(response.headers_mut());
        Ok(response)
    }
}

#[cfg(test)]
mod tests;
