//! The hosts that `no_proxy` exempts.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Host;

use crate::route::{Origin, literal};

#[derive(Default)]
pub(crate) struct NoProxy(Vec<(Hosts, Option<u16>)>);

enum Hosts {
    All,
    Network(IpNet),
    /// This name, and those under it.
    Domain(String),
}

impl NoProxy {
    /// Commas or blanks part the entries, each of which may end in a port. One that cannot be read is skipped.
    pub(crate) fn parse(list: &str) -> Self {
        Self(list.split(|c: char| c == ',' || c.is_whitespace()).filter_map(parse_entry).collect())
    }

    pub(crate) fn exempts_all(&self) -> bool {
        self.0.iter().any(|entry| matches!(entry, (Hosts::All, None)))
    }

    pub(crate) fn exempts(&self, origin: &Origin) -> bool {
        let mut entries = self.0.iter().filter(|(_, port)| port.is_none_or(|port| port == origin.port));
        entries.any(|(hosts, _)| match (hosts, &origin.host) {
            (Hosts::All, _) => true,
            (Hosts::Network(network), host) => {
                literal(host).is_some_and(|address| network.contains(&address))
            }
            (Hosts::Domain(domain), Host::Domain(name)) => {
                let below = name.trim_end_matches('.').strip_suffix(domain.as_str());
                below.is_some_and(|below| below.is_empty() || below.ends_with('.'))
            }
            (Hosts::Domain(_), _) => false,
        })
    }
}

fn parse_entry(entry: &str) -> Option<(Hosts, Option<u16>)> {
    // An IPv6 address without brackets has colons of its own, and no port.
    let (hosts, port) = match entry.rsplit_once(':') {
        Some((hosts, port)) if hosts.ends_with(']') || !hosts.contains(':') => {
            (hosts, Some(port.parse().ok()?))
        }
        _ => (entry, None),
    };
    let bare = hosts.trim_start_matches('[').trim_end_matches(']');
    let hosts = match bare.parse().or_else(|_| bare.parse::<IpAddr>().map(IpNet::from)) {
        Ok(network) => Hosts::Network(network),
        Err(_) if bare == "*" => Hosts::All,
        Err(_) => {
            Hosts::Domain(Host::parse(bare.trim_start_matches('*').trim_matches('.')).ok()?.to_string())
        }
    };
    Some((hosts, port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_take_ports_and_are_parted_by_blanks() {
        let list = NoProxy::parse(
            " A.test:8080 .b.test.,\t,127.0.0.1:443 [::1]:81  fe80::/10 *:9 c.test:x bücher.test",
        );
        for (url, expected) in [
            ("http://www.a.test:8080", true),
            ("http://a.test", false),
            ("https://b.test.:1", true),
            ("http://ab.test", false),
            ("https://127.0.0.1", true),
            ("http://127.0.0.1", false),
            ("http://[::1]:81", true),
            ("http://[::1]", false),
            ("http://[fe80::5]", true),
            ("http://d.test:9", true),
            ("http://c.test", false),
            ("http://bücher.test", true),
        ] {
            assert_eq!(list.exempts(&Origin::of(&url.parse().unwrap()).unwrap()), expected, "{url}");
        }
    }
}
