//! Names and addresses: how they are spelt, and which of them are private.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use sidekeep_domain::{host_name, names_the_loopback};

/// Where a client wants to go.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// It has the one spelling by which rules know it.
    pub name: String,
    pub port: u16,
}

impl Target {
    pub fn new(name: &str, port: u16) -> Result<Self, String> {
        // The error does not quote the name, which may be a key in lower case.
        let name = host_name(name).ok_or("the name of the host is empty or malformed")?;
        Ok(Self { name, port })
    }

    /// Reads `NAME:PORT`.
    pub fn parse(authority: &str) -> Result<Self, String> {
        let parts = authority.rsplit_once(':').and_then(|(name, port)| Some((name, port.parse().ok()?)));
        let (name, port) = parts.ok_or_else(|| format!("{authority:.100?} is not a host with a port"))?;
        Self::new(name, port)
    }

    pub fn of(url: &url::Url) -> Result<Self, String> {
        Self::new(url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(80))
    }

    /// The addresses that the name stands for with no look-up.
    pub fn plain_addresses(&self) -> Option<Vec<IpAddr>> {
        let loopback = || vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        match self.name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_unspecified() => Some(loopback()),
            Ok(address) => Some(vec![address]),
            Err(_) => self.is_loopback().then(loopback),
        }
    }

    pub fn is_loopback(&self) -> bool {
        names_the_loopback(&self.name)
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.name, self.port)
    }
}

/// Whether the address is this machine's, or one that the internet does not route.
pub fn is_private(address: IpAddr) -> bool {
    // Only an address of its own can be bound, and binding sends nothing.
    is_in_a_private_range(address) || UdpSocket::bind((address, 0)).is_ok()
}

fn is_in_a_private_range(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_reserved =
                matches!(address.octets(), [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _]);
            is_reserved || address.is_loopback() || address.is_private() || address.is_link_local()
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
                is_in_a_private_range(Ipv4Addr::from((u32::from(high) << 16) | u32::from(low)).into())
            }
            [first, ..] => !(0x2000..0x4000).contains(&first),
        },
    }
}

/// Whether a server may be listening at this address of the machine. It finds out without connecting.
pub fn may_be_listening(address: SocketAddr) -> bool {
    sidekeep_host::os::bind_alone(address)
        .is_err_and(|error| matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::PermissionDenied))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_has_one_spelling() {
        for (written, name) in [
            ("Example.COM.:1", "example.com"),
            ("0x7f.1:1", "127.0.0.1"),
            ("2130706433:1", "127.0.0.1"),
            ("[::ffff:10.0.0.1]:1", "10.0.0.1"),
            ("[0:0::1]:1", "[::1]"),
            ("my-long-compose-service-1:1", "my-long-compose-service-1"),
            ("a1b2c3d4e5f6g7h8i9j0.example.com:1", "a1b2c3d4e5f6g7h8i9j0.example.com"),
            ("bücher.example:1", "xn--bcher-kva.example"),
        ] {
            assert_eq!(Target::parse(written).unwrap().name, name);
        }
        for written in
            ["", "a", ":1", "*.a:1", "a b:1", "a:65536", "a\n:1", "u@a:1", "a,b:1", "%2e:1", "a..b:1"]
        {
            assert!(Target::parse(written).is_err(), "{written:?}");
        }
    }

    #[test]
    fn what_the_internet_does_not_route_is_private() {
        let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.0.1 172.31.0.1 192.168.0.1 255.255.255.255 \
            :: ::1 fd00::1 fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::";
        let public = "100.128.0.1 172.32.0.1 203.0.113.1 2001:db8::1 64:ff9b::cb00:7101";
        for (addresses, expected) in [(private, true), (public, false)] {
            for address in addresses.split_whitespace() {
                assert_eq!(is_in_a_private_range(address.parse().unwrap()), expected, "{address}");
            }
        }
    }
}
