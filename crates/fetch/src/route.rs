//! Where a request may be sent.

use std::net::IpAddr;
use std::sync::Arc;

use url::{Host, Url};

use crate::proxy::ProxyServer;
use crate::{Error, ErrorKind};

/// The checked way to one origin, from [`Client::route`](crate::Client::route).
///
/// An exchange connects only to the addresses in its route, so a name whose answer changes after
/// the check leads nowhere new.
#[derive(Clone, Debug)]
pub struct Route {
    pub(crate) origin: Origin,
    pub(crate) via: Via,
}

impl Route {
    /// The address that is tried first. `None` behind a proxy.
    pub fn address(&self) -> Option<IpAddr> {
        match &self.via {
            Via::Direct(addresses) => addresses.first().copied(),
            Via::Proxy(_) => None,
        }
    }

    /// Whether a kept connection to `peer` (`None`: to a proxy) may carry this route's request.
    pub(crate) fn admits(&self, peer: Option<IpAddr>) -> bool {
        match &self.via {
            Via::Direct(addresses) => peer.is_some_and(|peer| addresses.contains(&peer)),
            Via::Proxy(_) => peer.is_none(),
        }
    }

    /// The proxy, if it reads the request itself and is not just a tunnel.
    pub(crate) fn forwarder(&self) -> Option<&ProxyServer> {
        match &self.via {
            Via::Proxy(proxy) if !self.origin.tls && proxy.speaks_http() => Some(proxy),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Via {
    Direct(Vec<IpAddr>),
    Proxy(Arc<ProxyServer>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub(crate) tls: bool,
    pub(crate) host: Host,
    pub(crate) port: u16,
}

impl Origin {
    pub(crate) fn of(url: &Url) -> Result<Self, Error> {
        match (url.scheme(), url.host(), url.port_or_known_default()) {
            (scheme @ ("http" | "https"), Some(host), Some(port)) => {
                Ok(Self { tls: scheme == "https", host: host.to_owned(), port })
            }
            (scheme, ..) => Err(Error::new(
                ErrorKind::BadUrl,
                format!("only http and https can be fetched, not {scheme}"),
            )),
        }
    }
}

/// The address that `host` spells out, if it is not a name.
pub(crate) fn literal(host: &Host) -> Option<IpAddr> {
    match *host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
    }
}
