//! Questions of our own to a DNS server: the one that the caller chose, or else the system's.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use hickory_resolver::TokioResolver;
use hickory_resolver::config::{NameServerConfig, ResolveHosts, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::{Name, RecordType};
use tokio::sync::OnceCell;

use super::answer::{Answer, no_such_name};
use crate::{Error, ErrorKind};

const MAX_LIFETIME: Duration = Duration::from_secs(3600);

pub(super) struct Direct {
    name_server: Option<SocketAddr>,
    resolver: OnceCell<TokioResolver>,
}

impl Direct {
    pub(super) fn new(name_server: Option<SocketAddr>) -> Self {
        Self { name_server, resolver: OnceCell::new() }
    }

    /// Whether it takes the place of the system's resolver.
    pub(super) fn is_chosen(&self) -> bool {
        self.name_server.is_some()
    }

    pub(super) async fn look_up(&self, text: &str) -> Result<Answer, Error> {
        // By labels, since the text parsers refuse characters that real hosts have.
        let labels = text.trim_end_matches('.').split('.').map(str::as_bytes);
        let name = Name::from_labels(labels).map_err(|_| no_such_name(text))?;
        let resolver = self.resolver.get_or_try_init(|| async { self.build() }).await;
        let resolver = resolver.map_err(|cause| trouble("cannot read the system's DNS settings", &cause))?;
        let halves = tokio::join!(
            resolver.lookup(name.clone(), RecordType::A),
            resolver.lookup(name, RecordType::AAAA)
        );

        let (mut addresses, mut lifetime, mut error) = (Vec::new(), MAX_LIFETIME, None);
        for half in <[_; 2]>::from(halves) {
            match half {
                Ok(found) => {
                    addresses.extend(found.answers().iter().filter_map(|record| record.data.ip_addr()));
                    lifetime = lifetime.min(found.valid_until().saturating_duration_since(Instant::now()));
                }
                Err(cause) if cause.is_nx_domain() => drop(error.get_or_insert_with(|| no_such_name(text))),
                Err(cause) if cause.is_no_records_found() => {}
                Err(cause) => {
                    lifetime = Duration::ZERO;
                    error = Some(trouble(&format!("cannot look up {text}"), &cause));
                }
            }
        }
        Answer::of(text, addresses, lifetime).map_err(|no_address| error.unwrap_or(no_address))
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
        options.use_hosts_file = ResolveHosts::Never;
        options.num_concurrent_reqs = 1;
        options.cache_size = 1024;
        options.negative_max_ttl = Some(Duration::from_secs(60));
        builder.build()
    }
}

fn trouble(doing: &str, cause: &NetError) -> Error {
    match cause {
        NetError::Io(cause) => Error::io(ErrorKind::Unreachable, doing, cause),
        cause => Error::new(ErrorKind::Unreachable, format!("{doing}: {cause}")),
    }
}
