//! The blind tunnel, which copies bytes to and from a host that has no key.
//!
//! Security property: it neither reads nor changes what passes, so a stand-in stays a stand-in.

use std::sync::Arc;

use hushgate_connect::Error;
use hushgate_connect::network::Socket;

use super::gate::Admitted;
use super::protocol::Protocol;

/// The size of the buffer in each direction.
const BUFFER: usize = 64 << 10;

/// The protocol of every connection that no other protocol takes.
pub(super) struct Tunnel;

impl Protocol for Tunnel {
    const NAME: &str = "tunnel";

    /// The connection to the server.
    type Prepared = Box<dyn Socket>;

    async fn prepare(&self, connection: &Admitted) -> Result<Self::Prepared, Error> {
        let upstream = connection.gate().upstream();
        upstream.connect(connection.destination()).await
    }

    async fn serve(
        self: Arc<Self>,
        mut client: impl Socket + 'static,
        _: Arc<Admitted>,
        mut server: Self::Prepared,
    ) -> Result<(), Error> {
        tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER, BUFFER)
            .await
            .map_err(Error::failed)?;
        Ok(())
    }
}
