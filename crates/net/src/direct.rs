//! Connects straight to a destination, after checking where its name leads.
//!
//! Security property: a name is resolved once, and the addresses that were checked are the ones
//! that are dialled. A secret goes over plain HTTP only if all of them are on this machine.

use std::net::SocketAddr;
use std::sync::Arc;

use hushgate_connect::address::{AddressClass, Allowance, VettedAddr};
use hushgate_connect::network::{self, Network, Socket};
use hushgate_connect::{Destination, Error, tls};
use hushgate_inventory::Inventory;
use hushgate_platform::debug;

/// Whether a request has something in it that must not be read on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sensitivity {
    /// It has a secret or a login.
    Secret,
    /// It has neither.
    Public,
}

/// Resolves the host of `destination`, and returns its addresses if they may all be dialled.
pub(crate) async fn addresses(
    network: &impl Network,
    inventory: &Inventory,
    destination: &Destination,
    sensitivity: Sensitivity,
) -> Result<Vec<VettedAddr>, Error> {
    let here = destination.authority();
    let addresses = resolve(network, destination).await?;

    let vetted = match VettedAddr::all(&addresses, allowance(inventory, destination)) {
        Ok(vetted) => vetted,
        Err(AddressClass::Special) => {
            return Err(Error::Blocked(format!(
                "{here} leads to a reserved or link-local address"
            )));
        }
        Err(_) => {
            return Err(Error::Blocked(format!(
                "{here} leads to a private address. \
                 The user can add it to `allow_private` in hushgate's config"
            )));
        }
    };

    let leaves_this_machine = addresses
        .iter()
        .any(|address| AddressClass::of(address.ip()) != AddressClass::Loopback);
    if sensitivity == Sensitivity::Secret && !destination.is_secure() && leaves_this_machine {
        debug!(
            "refused to send a secret over plain HTTP",
            host = destination.as_rule()
        );
        return Err(Error::Blocked(format!(
            "a secret would travel to {here} over plain HTTP; use https"
        )));
    }
    Ok(vetted)
}

/// Connects to one of `addresses`. For https, the server must prove that it is `destination`.
pub(crate) async fn connect(
    network: &impl Network,
    destination: &Destination,
    addresses: &[VettedAddr],
) -> Result<Box<dyn Socket>, Error> {
    let socket = network::connect(network, addresses).await?;
    if !destination.is_secure() {
        return Ok(socket);
    }
    let config = Arc::new(tls::client_config()?);
    Ok(Box::new(tls::handshake(socket, destination, config).await?))
}

async fn resolve(
    network: &impl Network,
    destination: &Destination,
) -> Result<Vec<SocketAddr>, Error> {
    if let Some(address) = destination.address() {
        return Ok(vec![SocketAddr::new(address, destination.port())]);
    }
    network
        .resolve(destination.host_as_written(), destination.port())
        .await
        .map_err(|_| Error::Blocked(format!("{} cannot be resolved", destination.host())))
}

/// Returns what `allow_private` opens for `destination`.
fn allowance(inventory: &Inventory, destination: &Destination) -> Allowance {
    if !destination.is_among(&inventory.policy().allow_private()) {
        Allowance::None
    } else if destination.address().is_some() {
        Allowance::ByAddress
    } else {
        Allowance::ByName
    }
}
