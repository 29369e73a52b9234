//! Names to addresses: the hosts file, a cache, then DNS.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use hickory_resolver::config::{LookupIpStrategy, NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::op::Query;
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::{Hosts, TokioResolver};
use tokio::sync::OnceCell;
use url::Host;

use crate::pool::Pool;
use crate::{Error, ErrorKind, lock};

const MAX_NAMES: usize = 50_000;
const MAX_AGE: Duration = Duration::from_secs(3600);
const MAX_ADDRESSES_PER_FAMILY: usize = 8;

pub(crate) struct Dns {
    name_server: Option<SocketAddr>,
    hosts: OnceLock<Hosts>,
    resolver: OnceCell<TokioResolver>,
    /// In front of the resolver, so that a known name never waits for a socket.
    cache: Mutex<HashMap<Box<str>, Answer>>,
}

struct Answer {
    addresses: Vec<IpAddr>,
    expires: Instant,
}

impl Dns {
    pub(crate) fn new(name_server: Option<SocketAddr>) -> Self {
        Self { name_server, hosts: OnceLock::new(), resolver: OnceCell::new(), cache: Mutex::default() }
    }

    /// At least one address, IPv4 first.
    pub(crate) async fn resolve(&self, host: &Host, pool: &Pool) -> Result<Vec<IpAddr>, Error> {
        let name = match host {
            Host::Ipv4(address) => return Ok(vec![(*address).into()]),
            Host::Ipv6(address) => return Ok(vec![(*address).into()]),
            Host::Domain(name) => name.as_str(),
        };
        if let Some(answer) = lock(&self.cache).get(name).filter(|answer| answer.expires > Instant::now()) {
            return Ok(answer.addresses.clone());
        }
        // Boxed, because the resolver's future is large and seldom needed.
        let answer = Box::pin(self.look_up(name, pool)).await?;
        let addresses = answer.addresses.clone();
        let mut cache = lock(&self.cache);
        if cache.len() >= MAX_NAMES {
            let now = Instant::now();
            let mut kept = 0..MAX_NAMES / 2;
            cache.retain(|_, answer| answer.expires > now && kept.next().is_some());
        }
        cache.insert(name.into(), answer);
        Ok(addresses)
    }

    async fn look_up(&self, text: &str, pool: &Pool) -> Result<Answer, Error> {
        // By labels, since the text parsers refuse characters that real hosts have.
        let mut name = Name::from_labels(
            text.strip_suffix('.').unwrap_or(text).split('.').map(str::as_bytes),
        )
        .map_err(|_| Error::new(ErrorKind::NoSuchName, format!("{text} is not a possible host name")))?;
        let mut addresses = self.in_hosts_file(&name);
        if addresses.is_empty() && is_localhost(text) {
            addresses = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        }
        if !addresses.is_empty() {
            return Ok(Answer { addresses, expires: Instant::now() + MAX_AGE });
        }

        // Only a bare name such as `intranet` is tried in the machine's search domains.
        name.set_fqdn(text.contains('.'));
        // One socket for each address family.
        let mut slot = pool.reserve(2).await;
        slot.make_room();
        let resolver = self.resolver.get_or_try_init(|| async { self.build() }).await;
        let resolver = resolver.map_err(|cause| trouble("cannot read the system's DNS settings", &cause))?;
        let found = resolver.lookup_ip(name).await.map_err(|cause| match cause {
            cause if cause.is_nx_domain() => {
                Error::new(ErrorKind::NoSuchName, format!("the name {text} does not exist"))
            }
            cause if cause.is_no_records_found() => no_address(text),
            cause => trouble(&format!("cannot look up {text}"), &cause),
        })?;
        addresses.extend(found.iter().filter(IpAddr::is_ipv4).take(MAX_ADDRESSES_PER_FAMILY));
        addresses.extend(found.iter().filter(IpAddr::is_ipv6).take(MAX_ADDRESSES_PER_FAMILY));
        if addresses.is_empty() {
            return Err(no_address(text));
        }
        Ok(Answer { addresses, expires: found.valid_until().min(Instant::now() + MAX_AGE) })
    }

    /// The resolver would still ask DNS for the family that the file leaves out.
    fn in_hosts_file(&self, name: &Name) -> Vec<IpAddr> {
        let hosts = self.hosts.get_or_init(|| Hosts::from_system().unwrap_or_default());
        let mut addresses = Vec::new();
        for family in [RecordType::A, RecordType::AAAA] {
            if let Some(found) = hosts.lookup_static_host(&Query::query(name.clone(), family)) {
                addresses.extend(found.answers().iter().filter_map(|record| record.data.ip_addr()));
            }
        }
        addresses
    }

    fn build(&self) -> Result<TokioResolver, NetError> {
        let mut builder = match self.name_server {
            None => TokioResolver::builder_tokio()?,
            Some(address) => {
                let mut server = NameServerConfig::udp_and_tcp(address.ip());
                server.connections.iter_mut().for_each(|connection| connection.port = address.port());
                let config = ResolverConfig::from_name_servers(vec![server]);
                TokioResolver::builder_with_config(config, TokioRuntimeProvider::default())
            }
        };
        let options = builder.options_mut();
        options.ip_strategy = LookupIpStrategy::Ipv4AndIpv6;
        options.use_hosts_file = ResolveHosts::Never;
        options.num_concurrent_reqs = 1;
        options.cache_size = 1024;
        options.negative_max_ttl = Some(Duration::from_secs(60));
        builder.build()
    }
}

/// Whether `name` always means this machine (RFC 6761).
pub(crate) fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn no_address(name: &str) -> Error {
    Error::new(ErrorKind::Unreachable, format!("the name {name} has no address"))
}

fn trouble(doing: &str, cause: &NetError) -> Error {
    match cause {
        NetError::Io(cause) => Error::io(ErrorKind::Unreachable, doing, cause),
        cause => Error::new(ErrorKind::Unreachable, format!("{doing}: {cause}")),
    }
}
