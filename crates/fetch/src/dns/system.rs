//! The system's resolver, which knows NSS, mDNS, search domains and a VPN's split DNS.

use std::time::Duration;

use dns_lookup::{AddrInfoHints, LookupErrorKind, SockType, getaddrinfo};
use tokio::sync::oneshot;

use super::answer::{Answer, no_address};
use crate::{Error, ErrorKind};

/// The system tells no TTL. Chromium and curl keep its answers for this long.
pub(super) const LIFETIME: Duration = Duration::from_secs(60);
const STACK_SIZE: usize = 512 << 10;

/// `None` if the name does not exist.
///
/// The call blocks and cannot be cancelled. It gets a thread of its own, since a few dead names would fill the
/// runtime's pool.
pub(super) async fn look_up(name: &str) -> Result<Option<Answer>, Error> {
    let (reply, result) = oneshot::channel();
    let asked = name.to_owned();
    let thread = std::thread::Builder::new().name("frontier-dns".into()).stack_size(STACK_SIZE);
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Local, format!("cannot look up {name}: {cause}"))
    };
    thread.spawn(move || drop(reply.send(ask(&asked)))).map_err(|cause| failed(&cause))?;
    result.await.map_err(|cause| failed(&cause).with_kind(ErrorKind::Unreachable))?
}

fn ask(name: &str) -> Result<Option<Answer>, Error> {
    let hints = AddrInfoHints { socktype: SockType::Stream.into(), ..AddrInfoHints::default() };
    match getaddrinfo(Some(name), None, Some(hints)) {
        Ok(found) => {
            let addresses = Vec::from_iter(found.flatten().map(|it| it.sockaddr.ip()));
            // The system hides that one family's question has failed. So few hosts lack IPv4 that this is the sign.
            let lifetime = if addresses.iter().any(|it| it.is_ipv4()) { LIFETIME } else { Duration::ZERO };
            Answer::of(name, addresses, lifetime).map(Some)
        }
        Err(cause) => match cause.kind() {
            LookupErrorKind::NoName => Ok(None),
            LookupErrorKind::NoData => Err(no_address(name)),
            _ => Err(Error::io(ErrorKind::Unreachable, format_args!("cannot look up {name}"), &cause.into())),
        },
    }
}

/// glibc says of other names that they do not exist, without asking DNS. Browsers reach them.
pub(super) fn asks_dns_for(name: &str) -> bool {
    !name.starts_with('-') && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
