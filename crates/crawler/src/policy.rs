//! From settings to a scheduler.

use std::time::Duration;

use frontier_scheduler::{Builder, Scheduler, Sitemaps};
use rustix::process::{Resource, getrlimit};

use crate::Settings;

/// Open files that are not for exchanges: the store, the archive, the log, the runtime and the operator.
const RESERVED_FILES: u64 = 48;
/// Connections that are kept for hosts that are waiting out their pause.
const IDLE_SOCKETS: u64 = 2048;

/// What the hard limit on open files leaves room for; the client raises the soft one.
/// An exchange may need a socket and two temporary files.
pub(crate) struct Room {
    pub(crate) exchanges: usize,
    pub(crate) sockets: usize,
}

impl Room {
    pub(crate) fn of(settings: &Settings) -> Self {
        let files = getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX).saturating_sub(RESERVED_FILES);
        let exchanges = u64::from(settings.concurrency).min(files / 4).max(1);
        let sockets = (exchanges + IDLE_SOCKETS).min(files / 2).max(2);
        Self { exchanges: exchanges as usize, sockets: sockets as usize }
    }
}

pub(crate) fn scheduler(settings: &Settings) -> Builder {
    let builder = Scheduler::builder(settings.full_user_agent())
        .purpose(settings.purpose)
        .delay(settings.delay)
        .per_host(settings.per_host)
        .concurrency(Room::of(settings).exchanges)
        .per_address(settings.per_address as usize)
        .per_address_rate(settings.per_address_rate)
        .share_pace(true)
        // The fence applies them, after the reasons that a wider scope would lift.
        .trap_limits(None)
        .pace_by_domain(settings.pace_by_domain)
        .follow_host_line(settings.follow_host_line)
        // The fence decides, so that a wider scope can take up what it left out.
        .sitemaps(Sitemaps::All)
        .retries(settings.retries)
        .max_redirects(settings.max_redirects)
        // The client's own timeout comes first, and keeps what has arrived.
        .timeout(settings.timeout.saturating_mul(2).saturating_add(Duration::from_secs(600)))
        .max_wait(settings.max_wait)
        .max_pages(settings.max_pages)
        .max_pages_per_host(settings.max_pages_per_host)
        .max_bytes(settings.max_bytes.map(|size| size.0));
    settings.hosts.iter().fold(builder, |builder, (host, own)| builder.host(host, *own))
}
