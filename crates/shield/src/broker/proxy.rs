//! Accepts clients, which take the broker for an HTTP proxy, and learns where each wants to go.
//!
//! Security property: without the run's login, a client reaches nothing.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hushgate_connect::http::Body;
use hushgate_connect::{Destination, Error};
use hushgate_platform::debug;
use hushgate_platform::log::{Cause, Name};
use hyper::body::Incoming;
use hyper::header::{HeaderValue, PROXY_AUTHENTICATE};
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use super::gate::Gate;
use super::http::{plain, reply};
use super::login::Login;
use super::protocol::Protocols;
use crate::stand_ins::Snapshot;

/// How long to wait before accepting again, after that has failed.
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// The side of the broker that clients connect to.
pub(super) struct Proxy {
    login: Login,
    gate: Arc<Gate>,
    protocols: Protocols,
}

impl Proxy {
    /// Makes a proxy for the clients that have `login`.
    pub fn new(login: Login, gate: Arc<Gate>, protocols: Protocols) -> Self {
        Self {
            login,
            gate,
            protocols,
        }
    }

    /// Serves the clients of `listener` for as long as the broker runs.
    pub async fn serve(self: Arc<Self>, listener: std::net::TcpListener) {
        let listener = match asynchronous(listener) {
            Ok(listener) => listener,
            Err(error) => {
                debug!("could not listen on a socket", cause = &error);
                return;
            }
        };
        loop {
            match listener.accept().await {
                Ok((socket, _)) => {
                    tokio::spawn(self.clone().serve_client(socket));
                }
                Err(error) => {
                    // The process is most likely out of descriptors.
                    debug!("could not accept a client", cause = &error);
                    tokio::time::sleep(RETRY_AFTER).await;
                }
            }
        }
    }

    /// Answers the requests of one client, until it leaves or a protocol takes its socket.
    async fn serve_client(self: Arc<Self>, socket: TcpStream) {
        // Without this, the connection is only slower.
        let _ = socket.set_nodelay(true);

        let service = service_fn(move |request| reply::always(self.clone().answer(request)));
        let connection = http1::Builder::new().serve_connection(TokioIo::new(socket), service);
        if let Err(error) = connection.with_upgrades().await {
            debug!(
                "a client's connection to the proxy broke",
                cause = Cause(&error)
            );
        }
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        if !self.login.is_in(request.headers()) {
            debug!("refused a client that did not give this run's login");
            return login_required();
        }

        let snapshot = self.gate.snapshot();
        let uri = request.uri().clone();
        let outcome = if request.method() == Method::CONNECT {
            self.connect(request, &snapshot).await
        } else {
            plain::forward(&self.gate, request).await
        };
        outcome.unwrap_or_else(|error| {
            debug!(
                "a request to the proxy was refused or failed",
                host = uri.host().map(Name),
                cause = Cause(&error)
            );
            self.gate
                .tell_of(&error, uri.host().unwrap_or("a host"), &snapshot);
            reply::refusal(&error, snapshot.masker())
        })
    }

    /// Answers a `CONNECT`. After that answer, the client's socket belongs to a protocol.
    async fn connect(
        &self,
        request: Request<Incoming>,
        snapshot: &Snapshot,
    ) -> Result<Response<Body>, Error> {
        let authority = request.uri().authority().map_or("", Authority::as_str);
        let connection = self.gate.admit(Destination::of_authority(authority)?)?;

        let upgrade = hyper::upgrade::on(request);
        let client = async { upgrade.await.map(TokioIo::new).map_err(io::Error::other) };
        self.protocols.open(connection, snapshot, client).await?;
        Ok(reply::text(StatusCode::OK, String::new()))
    }
}

fn asynchronous(listener: std::net::TcpListener) -> io::Result<TcpListener> {
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

fn login_required() -> Response<Body> {
    let mut response = reply::text(StatusCode::PROXY_AUTHENTICATION_REQUIRED, String::new());
    let challenge = HeaderValue::from_static("Basic realm=\"hushgate\"");
    response.headers_mut().insert(PROXY_AUTHENTICATE, challenge);
    response
}

#[cfg(test)]
mod tests;
