//! Resolves names and opens sockets.
//!
//! Proxy variables are ignored here, because a proxy would resolve the name again, unchecked.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use hushgate_platform::debug;
use hushgate_platform::log::Name;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use crate::Error;
use crate::address::VettedAddr;

/// How long an address gets before the next is tried.
const PATIENCE: Duration = Duration::from_secs(3);

/// A stream of bytes in both directions, with or without TLS.
pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

/// A way to reach other machines. Tests have one that cannot dial.
#[allow(async_fn_in_trait, reason = "only hushgate implements it")]
pub trait Network {
    /// Looks up the addresses of `name`, and gives each of them `port`.
    async fn resolve(&self, name: &str, port: u16) -> io::Result<Vec<SocketAddr>>;

    /// Opens a connection to an address that was checked.
    async fn dial(&self, address: VettedAddr) -> io::Result<Box<dyn Socket>>;
}

/// The operating system's resolver and sockets.
pub struct System;

impl Network for System {
    async fn resolve(&self, name: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        match tokio::net::lookup_host((name, port)).await {
            Ok(addresses) => Ok(addresses.collect()),
            Err(error) => {
                debug!(
                    "could not resolve a name",
                    host = Name(name),
                    cause = &error
                );
                Err(error)
            }
        }
    }

    async fn dial(&self, address: VettedAddr) -> io::Result<Box<dyn Socket>> {
        let socket = TcpStream::connect(address.get()).await?;
        socket.set_nodelay(true)?;
        Ok(Box::new(socket))
    }
}

/// Connects to the first of `addresses` that answers.
///
/// The last address has no time limit here, and its failure is the one that is returned.
pub async fn connect(
    network: &impl Network,
    addresses: &[VettedAddr],
) -> Result<Box<dyn Socket>, Error> {
    let Some((&last, others)) = addresses.split_last() else {
        return Err(Error::Blocked("the name has no address".to_owned()));
    };

    for &address in others {
        match tokio::time::timeout(PATIENCE, dial(network, address)).await {
            Ok(Ok(socket)) => return Ok(socket),
            Ok(Err(_)) => {}
            Err(_) => debug!("an address did not answer in time", address = address.get()),
        }
    }
    dial(network, last).await.map_err(Error::failed)
}

/// Dials one address, and logs what came of it.
async fn dial(network: &impl Network, address: VettedAddr) -> io::Result<Box<dyn Socket>> {
    let outcome = network.dial(address).await;
    match &outcome {
        Ok(_) => debug!("connected", address = address.get()),
        Err(error) => debug!("could not connect", address = address.get(), cause = error),
    }
    outcome
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::address::Allowance;

    /// A network that cannot dial. One port answers, from memory.
    struct Pretend {
        open_port: u16,
        tried: RefCell<Vec<u16>>,
    }

    impl Network for Pretend {
        async fn resolve(&self, _: &str, _: u16) -> io::Result<Vec<SocketAddr>> {
            Err(io::ErrorKind::Unsupported.into())
        }

        async fn dial(&self, address: VettedAddr) -> io::Result<Box<dyn Socket>> {
            let port = address.get().port();
            self.tried.borrow_mut().push(port);
            if port != self.open_port {
                return Err(io::Error::other(format!("{port} is closed")));
            }
            Ok(Box::new(tokio::io::empty()))
        }
    }

    /// Connects to one of `ports`, and returns the error, if any, and the ports that were tried.
    async fn attempt(ports: &[u16], open_port: u16) -> (Option<String>, Vec<u16>) {
        let network = Pretend {
            open_port,
            tried: RefCell::default(),
        };
        let addresses: Vec<_> = ports
            .iter()
            .map(|&port| SocketAddr::from(([127, 0, 0, 1], port)))
            .collect();
        let vetted = VettedAddr::all(&addresses, Allowance::ByAddress).unwrap();

        let error = connect(&network, &vetted).await.err();
        (
            error.map(|error| error.to_string()),
            network.tried.into_inner(),
        )
    }

    #[tokio::test]
    async fn addresses_are_tried_in_order_until_one_answers() {
        assert_eq!(attempt(&[1, 2, 3], 2).await, (None, vec![1, 2]));
    }

    #[tokio::test]
    async fn the_last_failure_is_told() {
        let (error, _) = attempt(&[1, 2], 9).await;

        assert_eq!(error.unwrap(), "Fetch failed: 2 is closed");
    }

    #[tokio::test]
    async fn a_name_without_addresses_is_refused() {
        let (error, _) = attempt(&[], 9).await;

        assert_eq!(error.unwrap(), "Request blocked: the name has no address");
    }
}
