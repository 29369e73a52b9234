//! Keeps requests away from addresses that are not public.

use std::net::IpAddr;

use frontier_address::is_public;
use url::Host;

use crate::dns::is_localhost;
use crate::route::literal;
use crate::{Error, ErrorKind};

/// Which addresses a route may lead to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// Only those that [`is_public`] accepts.
    Public,
    /// Loopback and private ones too.
    Any,
}

impl Reach {
    fn admits(self, address: IpAddr) -> bool {
        self == Self::Any || is_public(address)
    }

    /// Refuses a host that is known to be out of reach with no lookup.
    pub(crate) fn check(self, host: &Host) -> Result<(), Error> {
        let admitted = match host {
            Host::Domain(name) => self == Self::Any || !is_localhost(name),
            _ => literal(host).is_some_and(|address| self.admits(address)),
        };
        admitted
            .then_some(())
            .ok_or_else(|| Error::new(ErrorKind::Guarded, format!("{host} is not a public address")))
    }

    /// Those of `host`'s addresses that are within reach, unless that is none of them.
    pub(crate) fn narrow(self, host: &Host, mut addresses: Vec<IpAddr>) -> Result<Vec<IpAddr>, Error> {
        let first = addresses.first().copied();
        addresses.retain(|address| self.admits(*address));
        match first {
            Some(first) if addresses.is_empty() => Err(Error::new(
                ErrorKind::Guarded,
                format!("{host} is at {first}, which is not a public address"),
            )),
            _ => Ok(addresses),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split_whitespace().map(|text| text.parse().unwrap()).collect()
    }

    #[test]
    fn a_mixed_answer_keeps_only_its_public_addresses() {
        let (host, mixed) = (Host::parse("a.test").unwrap(), addresses("10.0.0.1 11.0.0.0 ::1"));
        assert_eq!(Reach::Public.narrow(&host, mixed.clone()).unwrap(), addresses("11.0.0.0"));
        assert_eq!(Reach::Any.narrow(&host, mixed.clone()).unwrap(), mixed);
    }
}
