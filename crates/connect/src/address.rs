//! Which addresses may be dialled, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use ipnet::IpNet;

const LOOPBACK: &str = "127.0.0.0/8 ::1/128";
const PRIVATE: &str = "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.168.0.0/16 fc00::/7";
/// Clouds serve credentials at these, inside the private ranges.
const METADATA: &str = "100.100.100.200/32 fd00:ec2::/32 fd20:ce::254/128";
/// With multicast. All IPv6 outside `GLOBAL_UNICAST` is special too.
const SPECIAL: &str = "0.0.0.0/8 169.254.0.0/16 192.0.0.0/24 192.0.2.0/24 192.31.196.0/24 192.52.193.0/24 \
                       192.88.99.0/24 192.175.48.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
                       2001::/23 2001:db8::/32 2620:4f:8000::/48 3fff::/20";
const GLOBAL_UNICAST: &str = "0.0.0.0/0 2000::/3";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Public,
    Loopback,
    Private,
    /// Link-local, reserved, for documentation, or otherwise not an ordinary host.
    Special,
}

pub fn reach(address: IpAddr) -> Reach {
    let is_in = |ranges: &str| {
        ranges.split(' ').any(|range| {
            range
                .parse::<IpNet>()
                .is_ok_and(|range| range.contains(&address))
        })
    };
    let inner = |bits: u128| reach(Ipv4Addr::from_bits(bits as u32).into());
    // A translator, not this machine, decides where the inner address leads.
    let translated = |bits: u128| {
        if inner(bits) == Reach::Public {
            Reach::Public
        } else {
            Reach::Special
        }
    };
    match address {
        IpAddr::V6(mapped) if is_in("::ffff:0:0/96") => inner(mapped.to_bits()),
        IpAddr::V6(nat64) if is_in("64:ff9b::/96") => translated(nat64.to_bits()),
        IpAddr::V6(six_to_four) if is_in("2002::/16") => translated(six_to_four.to_bits() >> 80),
        _ if is_in(METADATA) => Reach::Special,
        _ if is_in(LOOPBACK) => Reach::Loopback,
        _ if is_in(PRIVATE) => Reach::Private,
        _ if is_in(SPECIAL) || !is_in(GLOBAL_UNICAST) => Reach::Special,
        _ => Reach::Public,
    }
}

/// What `allow_private` says of a destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    None,
    /// Whoever controls the name's records chooses the address, so it opens no special one.
    ByName,
    ByAddress,
}

/// Proof that an address was checked. The connector dials nothing else.
#[derive(Clone, Copy, Debug)]
pub struct VettedAddr(SocketAddr);

impl VettedAddr {
    /// One refused address refuses them all.
    pub fn all(addresses: &[SocketAddr], allowance: Allowance) -> Result<Vec<Self>, Reach> {
        let vet = |&address: &SocketAddr| match (reach(address.ip()), allowance) {
            (Reach::Public, _)
            | (_, Allowance::ByAddress)
            | (Reach::Loopback | Reach::Private, Allowance::ByName) => Ok(Self(address)),
            (refused, _) => Err(refused),
        };
        addresses.iter().map(vet).collect()
    }

    pub fn get(self) -> SocketAddr {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_reach(expected: Reach, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(reach(address.parse().unwrap()), expected, "{address}");
        }
    }

    #[test]
    fn every_range_parses() {
        for range in [LOOPBACK, PRIVATE, METADATA, SPECIAL, GLOBAL_UNICAST]
            .join(" ")
            .split(' ')
        {
            assert_eq!(range.parse::<IpNet>().unwrap().trunc().to_string(), range);
        }
    }

    #[test]
    fn special_purpose_ranges_in_every_form() {
        assert_reach(
            Reach::Loopback,
            "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1",
        );
        assert_reach(
            Reach::Private,
            "10.0.0.0 100.64.0.0 100.127.255.255 172.31.255.255 192.168.0.1 fd12::1 ::ffff:10.0.0.1",
        );
        assert_reach(
            Reach::Special,
            "0.0.0.0 0.1.2.3 169.254.169.254 100.100.100.200 192.0.0.170 192.0.2.1 192.88.99.1 198.19.255.255 198.51.100.1
             203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::127.0.0.1 ::8.8.8.8 ::ffff:169.254.169.254 ::ffff:0:7f00:1
             64:ff9b::127.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::808:808 2002:7f00:1:: 2002:c0a8:1::1 100::1 2001::1 2001:1ff::1
             2001:db8::1 3fff::1 5f00::1 fe80::1 fec0::1 ff02::1 fd00:ec2::254",
        );
    }

    #[test]
    fn their_neighbours_are_public() {
        assert_reach(
            Reach::Public,
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.0.1.0 198.20.0.0
             223.255.255.255 2001:200::1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::8.8.8.8 2002:808:808::1",
        );
    }

    #[test]
    fn a_name_never_opens_a_special_address() {
        let vet = |addresses: &[&str], allowance| {
            let addresses: Vec<_> = addresses
                .iter()
                .map(|address| SocketAddr::new(address.parse().unwrap(), 80))
                .collect();
            VettedAddr::all(&addresses, allowance).err()
        };
        assert_eq!(
            vet(&["8.8.8.8", "10.0.0.1"], Allowance::None),
            Some(Reach::Private)
        );
        assert_eq!(vet(&["::1", "10.0.0.1"], Allowance::ByName), None);
        assert_eq!(
            vet(&["169.254.169.254"], Allowance::ByName),
            Some(Reach::Special)
        );
        assert_eq!(vet(&["169.254.0.7"], Allowance::ByAddress), None);
    }
}
