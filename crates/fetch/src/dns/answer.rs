//! What a lookup comes to.

use std::net::IpAddr;
use std::time::Duration;

use crate::{Error, ErrorKind};

const MAX_ADDRESSES_PER_FAMILY: usize = 8;

#[derive(Clone)]
pub(super) struct Answer {
    /// At least one, IPv4 first.
    pub(super) addresses: Vec<IpAddr>,
    /// For how long it may be cached.
    pub(super) lifetime: Duration,
}

impl Answer {
    pub(super) fn of(name: &str, found: Vec<IpAddr>, lifetime: Duration) -> Result<Self, Error> {
        let family =
            |is_ipv4| found.iter().filter(move |it| it.is_ipv4() == is_ipv4).take(MAX_ADDRESSES_PER_FAMILY);
        let addresses = Vec::from_iter(family(true).chain(family(false)).copied());
        if addresses.is_empty() { Err(no_address(name)) } else { Ok(Self { addresses, lifetime }) }
    }
}

pub(super) fn no_such_name(name: &str) -> Error {
    Error::new(ErrorKind::NoSuchName, format!("the name {name} does not exist"))
}

pub(super) fn no_address(name: &str) -> Error {
    Error::new(ErrorKind::Unreachable, format!("the name {name} has no address"))
}
