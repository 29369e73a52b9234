//! Which IP addresses belong to the public internet. A crawler must not let a page send it to any other.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Whether `address` is a unicast address on the public internet, by IANA's special-purpose
/// registries. An IPv6 address that stands for an IPv4 one (mapped, NAT64, 6to4) is judged as that.
///
/// ```
/// assert!(!frontier_address::is_public("::ffff:10.0.0.1".parse()?));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split_whitespace().map(|text| text.parse().unwrap()).collect()
    }

    #[test]
    fn each_range_ends_where_the_registry_says() {
        let inside = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.0
            127.255.255.255 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.1 192.0.2.1
            192.88.99.1 192.168.0.0 192.168.255.255 198.18.0.0 198.19.255.255 198.51.100.1 203.0.113.1
            224.0.0.0 255.255.255.255";
        let beside = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
            169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 192.0.1.0 192.167.255.255 192.169.0.0
            198.17.255.255 198.20.0.0 223.255.255.255";
        for (list, expected) in [(inside, false), (beside, true)] {
            for four in list.split_whitespace() {
                let [a, b, c, d] = four.parse::<Ipv4Addr>().unwrap().octets();
                let six_to_four = format!("2002:{a:02x}{b:02x}:{c:02x}{d:02x}::1");
                for address in addresses(&format!(
                    "{four} ::ffff:{four} 64:ff9b::{four} {six_to_four} 2400::5efe:{four}"
                )) {
                    assert_eq!(is_public(address), expected, "{address}");
                }
            }
        }
    }

    #[test]
    fn only_global_unicast_is_public_in_ipv6() {
        let special = ":: ::1 ::1.0.0.0 ::ffff:0:1.0.0.0 64:ff9b:1::1 100::1 2001::1 2001:1ff::1 2001:db8::1
            3fff:fff::1 5f00::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1";
        assert_eq!(addresses(special).into_iter().find(|address| is_public(*address)), None);
        assert!(addresses("2000::1 2001:200::1 2001:db9::1 3fff:1000::1").into_iter().all(is_public));
    }
}
