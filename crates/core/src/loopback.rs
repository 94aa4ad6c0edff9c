//! Says which addresses and host names are this machine's own.
//!
//! Security property: nothing is resolved here. A name that leads to this machine today can lead
//! elsewhere tomorrow, so `localhost` is the only name that counts.

use std::net::IpAddr;

/// Returns whether `address` is in `127.0.0.0/8`, or is `::1`.
///
/// An IPv4 address inside an IPv6 one does not count. A caller that knows how such an address is
/// dialled takes it out first.
pub fn is_address(address: IpAddr) -> bool {
    address.is_loopback()
}

/// Returns whether `host`, which has no port, is `localhost` or a loopback address.
///
/// An IPv6 address may be in brackets, as a URL writes it.
pub fn is_host(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(is_address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn localhost_and_the_loopback_ranges_are_this_machine() {
        for host in [
            "localhost",
            "LocalHost",
            "127.0.0.1",
            "127.255.255.255",
            "::1",
            "[::1]",
            "[0::1]",
        ] {
            assert!(is_host(host), "{host}");
        }
    }

    #[test]
    fn a_host_that_only_looks_local_is_not() {
        for host in [
            "",
            "localhost.test",
            "app.localhost",
            "localhost:80",
            "127.0.0.1.test",
            "127.1",
            "128.0.0.1",
            "0.0.0.0",
            "[::]",
            "[::ffff:127.0.0.1]",
        ] {
            assert!(!is_host(host), "{host}");
        }
    }
}
