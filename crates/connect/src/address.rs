//! Decides which addresses may be dialled, after IANA's special-purpose registries.
//!
//! Security property: only [`VettedAddr::all`] makes the type that the network dials.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use hushgate_core::loopback;
use hushgate_platform::debug;
use ipnet::IpNet;

/// The ranges of private networks, with the one that carriers and VPNs share.
const PRIVATE: &[&str] = &[
    "10.0.0.0/8",
    "100.64.0.0/10",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "fc00::/7",
];

/// The addresses inside the private ranges at which clouds serve credentials.
const METADATA: &[&str] = &["100.100.100.200/32", "fd00:ec2::/32", "fd20:ce::254/128"];

/// The ranges that hold no ordinary host, multicast among them.
///
/// All of IPv6 outside [`GLOBAL_UNICAST`] is special too.
const SPECIAL: &[&str] = &[
    "0.0.0.0/8",
    "169.254.0.0/16",
    "192.0.0.0/24",
    "192.0.2.0/24",
    "192.31.196.0/24",
    "192.52.193.0/24",
    "192.88.99.0/24",
    "192.175.48.0/24",
    "198.18.0.0/15",
    "198.51.100.0/24",
    "203.0.113.0/24",
    "224.0.0.0/3",
    "2001::/23",
    "2001:db8::/32",
    "2620:4f:8000::/48",
    "3fff::/20",
];

/// The ranges from which public addresses are given out.
const GLOBAL_UNICAST: &[&str] = &["0.0.0.0/0", "2000::/3"];

/// The IPv6 addresses that this machine takes for the IPv4 address in their last 32 bits.
const IPV4_MAPPED: &[&str] = &["::ffff:0:0/96"];

/// The IPv6 addresses that a gateway translates to the IPv4 address in their last 32 bits.
const NAT64: &[&str] = &["64:ff9b::/96"];

/// The IPv6 addresses that a relay takes to the IPv4 address after their prefix.
const SIX_TO_FOUR: &[&str] = &["2002::/16"];

/// The number of bits that follow the IPv4 address in one of [`SIX_TO_FOUR`].
const SIX_TO_FOUR_TAIL: u32 = 80;

/// The kind of place that an address leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressClass {
    /// An ordinary host on the internet.
    Public,
    /// This machine.
    Loopback,
    /// A host on a private network.
    Private,
    /// An address that is link-local, reserved, for documentation, or otherwise no ordinary host.
    Special,
}

impl AddressClass {
    /// Returns the class of `address`. An IPv6 address that wraps an IPv4 one is judged by that.
    pub fn of(address: IpAddr) -> Self {
        if let IpAddr::V6(wrapper) = address {
            let bits = wrapper.to_bits();
            if is_in(IPV4_MAPPED, address) {
                return Self::of_last_32(bits);
            }
            if is_in(NAT64, address) {
                return Self::of_last_32(bits).when_translated();
            }
            if is_in(SIX_TO_FOUR, address) {
                return Self::of_last_32(bits >> SIX_TO_FOUR_TAIL).when_translated();
            }
        }

        if is_in(METADATA, address) {
            Self::Special
        } else if loopback::is_address(address) {
            Self::Loopback
        } else if is_in(PRIVATE, address) {
            Self::Private
        } else if is_in(SPECIAL, address) || !is_in(GLOBAL_UNICAST, address) {
            Self::Special
        } else {
            Self::Public
        }
    }

    /// Returns the class of the IPv4 address in the last 32 of `bits`.
    fn of_last_32(bits: u128) -> Self {
        Self::of(Ipv4Addr::from_bits(bits as u32).into())
    }

    /// Returns the class that is left when a translator, and not this machine, picks the host.
    fn when_translated(self) -> Self {
        match self {
            Self::Public => Self::Public,
            Self::Loopback | Self::Private | Self::Special => Self::Special,
        }
    }
}

fn is_in(ranges: &[&str], address: IpAddr) -> bool {
    ranges
        .iter()
        .filter_map(|range| range.parse::<IpNet>().ok())
        .any(|range| range.contains(&address))
}

/// What a person has allowed a destination to lead to, besides public addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    /// Nothing else is allowed.
    None,
    /// The host's name was allowed, which opens loopback and private addresses.
    ///
    /// Whoever controls the name's records chooses the address, so it opens no special one.
    ByName,
    /// The address itself was allowed, whatever its class.
    ByAddress,
}

impl Allowance {
    fn opens(self, class: AddressClass) -> bool {
        match class {
            AddressClass::Public => true,
            AddressClass::Loopback | AddressClass::Private => self != Self::None,
            AddressClass::Special => self == Self::ByAddress,
        }
    }
}

/// Proof that an address was checked. The network dials nothing else.
#[derive(Clone, Copy, Debug)]
pub struct VettedAddr(SocketAddr);

impl VettedAddr {
    /// Checks all the addresses of one host.
    ///
    /// One refused address refuses them all, and its class is the error.
    pub fn all(addresses: &[SocketAddr], allowance: Allowance) -> Result<Vec<Self>, AddressClass> {
        let mut vetted = Vec::new();
        for &address in addresses {
            let class = AddressClass::of(address.ip());
            if !allowance.opens(class) {
                debug!("refused an address that is not public", address = address);
                return Err(class);
            }
            vetted.push(Self(address));
        }
        Ok(vetted)
    }

    /// Returns the address that was checked.
    pub fn get(self) -> SocketAddr {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_class(expected: AddressClass, addresses: &[&str]) {
        for address in addresses {
            let class = AddressClass::of(address.parse().unwrap());
            assert_eq!(class, expected, "{address}");
        }
    }

    /// Returns the class for which `addresses` are refused, if they are.
    fn refusal(addresses: &[&str], allowance: Allowance) -> Option<AddressClass> {
        let addresses: Vec<_> = addresses
            .iter()
            .map(|address| SocketAddr::new(address.parse().unwrap(), 80))
            .collect();
        VettedAddr::all(&addresses, allowance).err()
    }

    #[test]
    fn every_range_parses() {
        let lists = [
            PRIVATE,
            METADATA,
            SPECIAL,
            GLOBAL_UNICAST,
            NAT64,
            SIX_TO_FOUR,
        ];
        for range in lists.concat() {
            assert_eq!(range.parse::<IpNet>().unwrap().trunc().to_string(), range);
        }
    }

    #[test]
    fn special_purpose_ranges_in_every_form() {
        assert_class(
            AddressClass::Loopback,
            &["127.0.0.1", "127.255.255.255", "::1", "::ffff:127.0.0.1"],
        );
        assert_class(
            AddressClass::Private,
            &[
                "10.0.0.0",
                "100.64.0.0",
                "100.127.255.255",
                "172.31.255.255",
                "192.168.0.1",
                "fd12::1",
                "::ffff:10.0.0.1",
            ],
        );
        assert_class(
            AddressClass::Special,
            &[
                "0.0.0.0",
                "0.1.2.3",
                "169.254.169.254",
                "100.100.100.200",
                "192.0.0.170",
                "192.0.2.1",
                "192.88.99.1",
                "198.19.255.255",
                "198.51.100.1",
                "203.0.113.1",
                "224.0.0.1",
                "240.0.0.1",
                "255.255.255.255",
                "::",
                "::127.0.0.1",
                "::8.8.8.8",
                "::ffff:169.254.169.254",
                "::ffff:0:7f00:1",
                "64:ff9b::127.0.0.1",
                "64:ff9b::a9fe:a9fe",
                "64:ff9b:1::808:808",
                "2002:7f00:1::",
                "2002:c0a8:1::1",
                "100::1",
                "2001::1",
                "2001:1ff::1",
                "2001:db8::1",
                "3fff::1",
                "5f00::1",
                "fe80::1",
                "fec0::1",
                "ff02::1",
                "fd00:ec2::254",
            ],
        );
    }

    #[test]
    fn their_neighbours_are_public() {
        assert_class(
            AddressClass::Public,
            &[
                "1.0.0.0",
                "9.255.255.255",
                "11.0.0.0",
                "100.63.255.255",
                "100.128.0.0",
                "172.15.255.255",
                "172.32.0.0",
                "192.0.1.0",
                "198.20.0.0",
                "223.255.255.255",
                "2001:200::1",
                "2606:4700::1",
                "::ffff:8.8.8.8",
                "64:ff9b::8.8.8.8",
                "2002:808:808::1",
            ],
        );
    }

    #[test]
    fn a_name_never_opens_a_special_address() {
        assert_eq!(
            refusal(&["8.8.8.8", "10.0.0.1"], Allowance::None),
            Some(AddressClass::Private)
        );
        assert_eq!(refusal(&["::1", "10.0.0.1"], Allowance::ByName), None);
        assert_eq!(
            refusal(&["169.254.169.254"], Allowance::ByName),
            Some(AddressClass::Special)
        );
        assert_eq!(refusal(&["169.254.0.7"], Allowance::ByAddress), None);
    }

    #[test]
    fn loopback_needs_an_allowance_too() {
        assert_eq!(
            refusal(&["127.0.0.1"], Allowance::None),
            Some(AddressClass::Loopback)
        );
        assert_eq!(refusal(&["8.8.8.8", "2606:4700::1"], Allowance::None), None);
    }
}
