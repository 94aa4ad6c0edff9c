//! The blind tunnel, which copies bytes to and from a host that has no key.
//!
//! If its host gets a key, the tunnel is closed. The client then connects again, and that
//! connection is one in which the broker can swap.
//!
//! Security property: it neither reads nor changes what passes, so a stand-in stays a stand-in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hushgate_connect::Error;
use hushgate_connect::network::Socket;
use hushgate_platform::debug;
use tokio::io::copy_bidirectional_with_sizes;
use tokio::time::sleep;
use tokio_util::io::InspectReader;

use super::gate::Admitted;
use super::protocol::Protocol;

/// The size of the buffer in each direction.
const BUFFER: usize = 64 << 10;

/// How often a tunnel looks whether its host has got a key.
const TICK: Duration = Duration::from_millis(250);

/// For how many ticks a client may go on sending through a tunnel whose host has got a key.
const TICKS_OF_GRACE: usize = 8;

/// The protocol of every connection that no other protocol takes.
pub(super) struct Tunnel;

/// Whether one side of a tunnel has sent something since the last tick.
#[derive(Default)]
struct Activity(AtomicBool);

impl Activity {
    fn note(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn take(&self) -> bool {
        self.0.swap(false, Ordering::Relaxed)
    }
}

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
        client: impl Socket + 'static,
        connection: Arc<Admitted>,
        server: Self::Prepared,
    ) -> Result<(), Error> {
        let of_client = Activity::default();
        let of_server = Activity::default();
        let mut client = InspectReader::new(client, |_| of_client.note());
        let mut server = InspectReader::new(server, |_| of_server.note());

        tokio::select! {
            copied = copy_bidirectional_with_sizes(&mut client, &mut server, BUFFER, BUFFER) => {
                copied.map_err(Error::failed)?;
            }
            () = outdated(&connection, &of_client, &of_server) => {
                debug!(
                    "closed a tunnel, because its host has got a key",
                    host = connection.destination().as_rule()
                );
            }
        }
        Ok(())
    }
}

/// Waits until the host of `connection` has a key, and then for a good moment to close it.
///
/// That is a pause, so that a download can finish. A client that never pauses is cut off.
async fn outdated(connection: &Admitted, of_client: &Activity, of_server: &Activity) {
    let mut ticks_with_key = 0;
    loop {
        sleep(TICK).await;
        let client_has_sent = of_client.take();
        let server_has_sent = of_server.take();

        let snapshot = connection.gate().snapshot();
        if !connection.destination().is_among(snapshot.hosts()) {
            ticks_with_key = 0;
            continue;
        }
        ticks_with_key += 1;
        let is_quiet = !client_has_sent && !server_has_sent;
        if is_quiet || (client_has_sent && ticks_with_key > TICKS_OF_GRACE) {
            return;
        }
    }
}
