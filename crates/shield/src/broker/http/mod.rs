//! HTTP to a host that has a key.
//!
//! The broker ends the client's TLS with a certificate of its own. `request` puts values into each
//! request, which goes on over verified TLS, and `response` takes them out of the answer. HTTP
//! without TLS goes through [`plain`], and gets no values.
//!
//! Security property: a request gets values only if the proxy's target, the TLS name and the `Host`
//! header all name one host. Otherwise a server that many hosts share could hand it to another.

mod body;
mod headers;
pub(super) mod plain;
pub(super) mod reply;
mod request;
mod response;
mod sigv4;
mod swap;
mod websocket;

use std::sync::Arc;
use std::time::Duration;

use hushgate_connect::http::{Body, send_once};
use hushgate_connect::network::Socket;
use hushgate_connect::upstream::{Offer, Upstream};
use hushgate_connect::{Destination, Error, tls};
use hushgate_platform::debug;
use hyper::body::Incoming;
use hyper::header::HOST;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, Response, StatusCode, Version};
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use self::body::Room;
use self::request::Rewritten;
use self::response::Expected;
use super::authority::Authority;
use super::gate::{Admitted, Gate, Usage, refuse};
use super::protocol::Protocol;

/// The most bytes of headers in HTTP/2. Tokens and cookies outgrow hyper's 16 KiB.
const LARGEST_HEADERS: u32 = 256 << 10;

/// The most requests that one HTTP/2 connection of a client may have open.
const MOST_STREAMS: u32 = 1000;

/// How long an unused connection to a server is kept.
const IDLE_TIME: Duration = Duration::from_secs(30);

/// The protocol of HTTP/1.1, HTTP/2 and WebSockets, over TLS.
pub(super) struct Http {
    authority: Authority,
    /// The connections to servers, which all clients share.
    pool: Client<Upstream, Body>,
    room: Room,
}

/// What a client asked for in its TLS handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TlsName {
    /// It named the destination, or nothing, as a client of an address does.
    Agrees,
    /// It named another host.
    Differs,
}

impl TlsName {
    fn of(name: Option<&str>, destination: &Destination) -> Self {
        match name {
            Some(name)
                if !name
                    .trim_end_matches('.')
                    .eq_ignore_ascii_case(destination.host()) =>
            {
                Self::Differs
            }
            _ => Self::Agrees,
        }
    }
}

impl Protocol for Http {
    const NAME: &str = "http";

    /// Nothing is prepared, because each request takes a connection from the pool.
    type Prepared = ();

    async fn prepare(&self, _: &Admitted) -> Result<(), Error> {
        Ok(())
    }

    async fn serve(
        self: Arc<Self>,
        client: impl Socket + 'static,
        connection: Arc<Admitted>,
        (): (),
    ) -> Result<(), Error> {
        let client = self.accept(client, connection.destination()).await?;
        let (_, session) = client.get_ref();
        let tls_name = TlsName::of(session.server_name(), connection.destination());

        let service = service_fn(move |request| {
            reply::always(self.clone().answer(request, connection.clone(), tls_name))
        });
        let mut server = auto::Builder::new(TokioExecutor::new());
        server
            .http2()
            .max_concurrent_streams(MOST_STREAMS)
            .max_header_list_size(LARGEST_HEADERS);
        server
            .serve_connection_with_upgrades(TokioIo::new(client), service)
            .await
            .map_err(|error| Error::failed(&*error))
    }
}

impl Http {
    /// Sets the protocol up. Clients get their certificates from `authority`.
    pub fn new(gate: &Gate, authority: Authority) -> Self {
        let pool = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIME)
            .http2_max_header_list_size(LARGEST_HEADERS)
            .build(gate.upstream().clone());
        Self {
            authority,
            pool,
            room: Room::new(),
        }
    }

    /// Makes the TLS handshake with `client`, as the host of `destination`.
    async fn accept<S: Socket>(
        &self,
        client: S,
        destination: &Destination,
    ) -> Result<TlsStream<S>, Error> {
        let mut config = self.authority.server_for(destination)?;
        config.alpn_protocols = vec![tls::HTTP2.to_vec(), tls::HTTP1.to_vec()];

        let accepted = TlsAcceptor::from(Arc::new(config)).accept(client).await;
        accepted.map_err(|error| {
            debug!(
                "the TLS handshake with a client failed; perhaps it does not trust the authority",
                host = destination.as_rule(),
                cause = &error
            );
            Error::failed(error)
        })
    }

    /// Answers one request, with the server's masked response or with a refusal.
    async fn answer(
        self: Arc<Self>,
        request: Request<Incoming>,
        connection: Arc<Admitted>,
        tls_name: TlsName,
    ) -> Response<Body> {
        let snapshot = connection.gate().snapshot();
        let mut usage = connection.begin(&snapshot);

        let is_for_destination =
            tls_name == TlsName::Agrees && names_only(&request, connection.destination());
        let outcome = if is_for_destination {
            reply::contained(self.relay(request, connection.gate(), &mut usage)).await
        } else {
            Err(refuse(
                "the proxy's target, the TLS name and the Host header differ",
            ))
        };
        outcome.unwrap_or_else(|error| {
            usage.fail(&error);
            reply::refusal(&error, snapshot.masker())
        })
    }

    /// Puts the values into `request`, sends it, and masks the response.
    async fn relay(
        &self,
        mut request: Request<Incoming>,
        gate: &Gate,
        usage: &mut Usage<'_>,
    ) -> Result<Response<Body>, Error> {
        let expected = Expected::after(request.method());
        let websocket_client = websocket::requested_by(&mut request);

        // The body's room stays taken until the server has answered.
        let Rewritten {
            mut request,
            reservation: _reservation,
        } = request::rewrite(request, usage, &self.room).await?;
        *request.version_mut() = Version::HTTP_11;

        match websocket_client {
            Some(client) => open_websocket(request, client, gate, usage).await,
            None => self.send_pooled(request, expected, usage).await,
        }
    }

    async fn send_pooled(
        &self,
        mut request: Request<Body>,
        expected: Expected,
        usage: &mut Usage<'_>,
    ) -> Result<Response<Body>, Error> {
        // The pool chooses a connection by the URI, and names the host as its version of HTTP does.
        let uri = format!(
            "https://{}{}",
            usage.destination().authority(),
            request.uri()
        );
        *request.uri_mut() = uri.parse().map_err(Error::failed)?;
        request.headers_mut().remove(HOST);

        let response = usage
            .send(self.pool.request(request))
            .await
            .map_err(Error::failed)?;
        response::masked(response, usage.masker(), expected).await
    }
}

/// Asks the server for a WebSocket, on a connection of its own, and joins it to `client`.
async fn open_websocket(
    mut request: Request<Body>,
    client: OnUpgrade,
    gate: &Gate,
    usage: &mut Usage<'_>,
) -> Result<Response<Body>, Error> {
    let destination = usage.destination();
    let masker = usage.masker();

    websocket::announce(request.headers_mut());
    let socket = gate
        .upstream()
        .connect_securely(destination, Offer::Http1)
        .await?;
    let mut response = usage.send(send_once(socket, request)).await?;
    if response.status() != StatusCode::SWITCHING_PROTOCOLS {
        return response::masked(response, masker, Expected::Body).await;
    }

    debug!("opened a WebSocket", host = destination.as_rule());
    let server = hyper::upgrade::on(&mut response);
    tokio::spawn(websocket::relay(client, server, masker.clone()));

    let mut response = response::masked(response, masker, Expected::HeadOnly).await?;
    websocket::announce(response.headers_mut());
    Ok(response)
}

/// Tells whether every host that `request` names, in a header or in its URI, is `destination`.
fn names_only<B>(request: &Request<B>, destination: &Destination) -> bool {
    let in_headers = request.headers().get_all(HOST).iter();
    let in_uri = request.uri().authority();
    in_headers
        .map(|host| host.to_str().unwrap_or_default())
        .chain(in_uri.map(|authority| authority.as_str()))
        .all(|name| is_name_of(name, destination))
}

fn is_name_of(name: &str, destination: &Destination) -> bool {
    // The usual spelling needs no parsing.
    name == destination.authority()
        || Destination::of_authority(name).is_ok_and(|named| named == *destination)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::testing::destination;

    fn is_for_shop(uri: &str, hosts: &[&str]) -> bool {
        let mut request = Request::get(uri);
        for host in hosts {
            request = request.header(HOST, *host);
        }
        names_only(
            &request.body(()).unwrap(),
            &destination("https://shop.test:443"),
        )
    }

    #[test]
    fn a_request_may_spell_its_own_host_in_any_way() {
        assert!(is_for_shop("/", &["shop.test"]));
        assert!(is_for_shop("/", &["SHOP.test:443"]));
        assert!(is_for_shop("https://shop.test/a", &[]));
    }

    #[test]
    fn a_request_may_name_no_other_host_anywhere() {
        for host in [
            "other.test",
            "shop.test:8443",
            "other.test@shop.test",
            "shop.test/a",
            "",
        ] {
            assert!(!is_for_shop("/", &[host]), "{host}");
        }
        assert!(!is_for_shop("/", &["shop.test", "other.test"]));
        assert!(!is_for_shop("https://other.test/", &["shop.test"]));
    }

    #[test]
    fn the_tls_name_is_the_destination_or_absent() {
        let shop = destination("https://shop.test");

        assert_eq!(TlsName::of(Some("Shop.test."), &shop), TlsName::Agrees);
        assert_eq!(TlsName::of(None, &shop), TlsName::Agrees);
        assert_eq!(TlsName::of(Some("eu.shop.test"), &shop), TlsName::Differs);
    }
}
