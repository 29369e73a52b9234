//! Which addresses belong to the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Which addresses a route may lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only those that [`is_public`] accepts.
    Public,
    /// Loopback and private ones too.
    Any,
}

impl Reach {
    pub(crate) fn admits(self, address: IpAddr) -> bool {
        self == Self::Any || is_public(address)
    }
}

/// Whether `address` is a unicast address on the public internet, by IANA's special-purpose
/// registries. An IPv6 address that stands for an IPv4 one (mapped, NAT64, 6to4) is judged as that.
///
/// ```
/// assert!(!frontier_fetch::is_public("::ffff:10.0.0.1".parse()?));
/// # Ok::<(), std::net::AddrParseError>(())
/// ```
pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    !matches!(
        address.octets(),
        [0 | 10 | 127, ..]
            | [100, 64..=127, ..] // carrier-grade NAT
            | [169, 254, ..] // link-local
            | [172, 16..=31, ..]
            | [192, 0, 0 | 2, _] // protocol assignments, documentation
            | [192, 88, 99, _] // 6to4 relays
            | [192, 168, ..]
            | [198, 18 | 19, ..] // benchmarking
            | [198, 51, 100, _] // documentation
            | [203, 0, 113, _] // documentation
            | [224..=255, ..] // multicast, reserved, broadcast
    )
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let inner = |high: u16, low: u16| is_public_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low] // mapped
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low] // NAT64
        | [0x2002, high, low, ..] => inner(high, low), // 6to4
        [0x2001, 0..=0x1ff | 0xdb8, ..] // Teredo and other protocol assignments, documentation
        | [0x3fff, 0..=0xfff, ..] => false, // documentation
        [0x2000..=0x3fff, _, _, _, 0 | 0x200, 0x5efe, high, low] => inner(high, low), // ISATAP
        [0x2000..=0x3fff, ..] => true,
        _ => false,
    }
}
