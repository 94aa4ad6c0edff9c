//! Chooses the protocol that serves a connection.
//!
//! To add one, write a module that implements [`Protocol`], and list it in [`Protocols`].

use std::io;
use std::sync::Arc;

use hushgate_connect::Error;
use hushgate_connect::network::Socket;
use hushgate_platform::debug;
use hushgate_platform::log::Cause;

use super::authority::Authority;
use super::gate::{Admitted, Gate};
use super::http::Http;
use super::tunnel::Tunnel;
use crate::stand_ins::Snapshot;

/// A way to serve the connections that the gate has admitted.
///
/// A protocol decides nothing about values: it asks the gate, through its [`Admitted`].
pub(super) trait Protocol: Send + Sync + 'static {
    /// The protocol's name in the diagnostic log.
    const NAME: &str;

    /// What [`Self::prepare`] hands to [`Self::serve`].
    type Prepared: Send;

    /// Does what must succeed before the client is told that it is connected.
    ///
    /// An error reaches the client as the proxy's refusal.
    async fn prepare(&self, connection: &Admitted) -> Result<Self::Prepared, Error>;

    /// Talks with `client` until the connection ends.
    ///
    /// An error goes only to the diagnostic log, so it must quote nothing that was sent.
    fn serve(
        self: Arc<Self>,
        client: impl Socket + 'static,
        connection: Arc<Admitted>,
        prepared: Self::Prepared,
    ) -> impl Future<Output = Result<(), Error>> + Send;
}

/// All the protocols of one broker.
pub(super) struct Protocols {
    http: Arc<Http>,
    tunnel: Arc<Tunnel>,
}

impl Protocols {
    /// Sets up each protocol. One that ends a client's TLS gets its certificates from `authority`.
    pub fn new(gate: &Gate, authority: Authority) -> Self {
        Self {
            http: Arc::new(Http::new(gate, authority)),
            tunnel: Arc::new(Tunnel),
        }
    }

    /// Chooses the protocol of `connection`, and starts it.
    ///
    /// `client` gives the client's socket, once that client has been told of the success.
    pub async fn open(
        &self,
        connection: Admitted,
        snapshot: &Snapshot,
        client: impl Future<Output = io::Result<impl Socket + 'static>> + Send + 'static,
    ) -> Result<(), Error> {
        let destination = connection.destination();
        let host = destination.as_rule();

        if destination.is_among(snapshot.hosts()) {
            debug!(
                "opening a connection, because a key may go to its host",
                host = host
            );
            return start(&self.http, connection, client).await;
        }
        debug!(
            "tunnelling a connection, because no key may go to its host",
            host = host
        );
        start(&self.tunnel, connection, client).await
    }
}

/// Prepares a connection, and leaves the serving of it to a task of its own.
async fn start<P: Protocol>(
    protocol: &Arc<P>,
    connection: Admitted,
    client: impl Future<Output = io::Result<impl Socket + 'static>> + Send + 'static,
) -> Result<(), Error> {
    let prepared = protocol.prepare(&connection).await?;

    let protocol = protocol.clone();
    let connection = Arc::new(connection);
    tokio::spawn(async move {
        let outcome = match client.await {
            Ok(client) => protocol.serve(client, connection.clone(), prepared).await,
            Err(error) => Err(Error::failed(error)),
        };
        if let Err(error) = outcome {
            debug!(
                "a connection ended with an error",
                host = connection.destination().as_rule(),
                protocol = P::NAME,
                cause = Cause(&error)
            );
        }
    });
    Ok(())
}
