//! Which ports a site may send the crawler to.

use frontier_scheduler::{Job, Kind};
use url::Url;

use super::ScopeFilter;
use super::seed_index::SeedIndex;

/// The Fetch standard's bad ports, in order. Their services, such as mail, may take an HTTP request for commands.
const BLOCKED_PORTS: [u16; 83] = [
    0, 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102, 103,
    104, 109, 110, 111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465, 512, 513, 514,
    515, 526, 530, 531, 532, 540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993, 995, 1719, 1720, 1723,
    2049, 3659, 4045, 4190, 5060, 5061, 6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080,
];

pub(super) fn blocked_port(url: &Url) -> Option<u16> {
    url.port().filter(|port| BLOCKED_PORTS.binary_search(port).is_ok())
}

impl ScopeFilter {
    /// Refuses a blocked port, unless a seed on that host names it.
    pub(crate) fn check_port(&self, url: &Url) -> Result<(), String> {
        match blocked_port(url).filter(|_| !self.seed_index().has_port(url)) {
            Some(port) => Err(format!("at port {port}, which browsers block and no seed of its host names")),
            None => Ok(()),
        }
    }

    /// A block that opens the port of `target`, if `job` is a seed or its robots.txt and redirects there from http to
    /// https. No request reaches that port unless it shows the host's own certificate.
    pub(crate) fn https_upgrade(&self, job: &Job, target: &Url) -> Option<Vec<u8>> {
        let url = job.url();
        let seed_index = self.seed_index();
        let is_upgrade = (job.stands_for_seed() || job.kind() == Kind::Robots && job.hops() == 0)
            && (url.scheme(), target.scheme()) == ("http", "https")
            && frontier_scheduler::Host::name_of(url) == frontier_scheduler::Host::name_of(target)
            && seed_index.has_port(url)
            && !seed_index.has_port(target)
            && blocked_port(target).is_none();
        is_upgrade.then(|| SeedIndex::block_of_https_port(target))
    }
}
