//! Settings of a client.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use http::HeaderMap;

use crate::Signer;

/// Settings of a [`Client`](crate::Client). Start from the default and change fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The `User-Agent` header. Default: `frontierbot/VERSION`.
    pub user_agent: String,
    /// For a whole exchange, from when it has a place in the pool. Default: 6 hours.
    pub timeout: Duration,
    /// For looking up a name, for connecting, and again for the answer's head. A body is cut when it brings under
    /// 256 bytes a second for this long, not counting waits for `limit_rate`. Default: 30 seconds.
    pub stall_timeout: Duration,
    /// Sockets in use and idle, together. When all are taken, the longest idle one is closed, or
    /// the exchange waits. Lowered to fit the hard limit on open files: 96 at a limit of 256.
    /// Default: 512.
    pub max_sockets: usize,
    /// A PEM file of certificates to trust as well as the system's.
    pub ca_file: Option<PathBuf>,
    /// Whether HTTP/2 is offered over TLS. Default: yes.
    pub http2: bool,
    /// Default: none.
    pub proxy: Proxy,
    /// Signs each request as it is sent. Default: none.
    pub signer: Option<Signer>,
    /// Bytes a second received over all exchanges.
    pub limit_rate: Option<u64>,
    /// Whether cookies that sites set go back to them. Default: yes.
    pub site_cookies: bool,
    /// Headers whose values are redacted from every answer, like a request's own
    /// [`secret_headers`](crate::Request::secret_headers). This sends none of them.
    pub redacted_headers: HeaderMap,
    /// Where bodies too large for memory go, as unnamed files. Default: the temporary directory.
    pub spool_dir: PathBuf,
    /// A DNS server to ask in place of the system's resolver. The hosts file still comes first.
    pub name_server: Option<SocketAddr>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            user_agent: concat!("frontierbot/", env!("CARGO_PKG_VERSION")).into(),
            timeout: Duration::from_secs(6 * 3600),
            stall_timeout: Duration::from_secs(30),
            max_sockets: 512,
            ca_file: None,
            http2: true,
            proxy: Proxy::None,
            signer: None,
            limit_rate: None,
            site_cookies: true,
            redacted_headers: HeaderMap::new(),
            spool_dir: std::env::temp_dir(),
            name_server: None,
        }
    }
}

/// Which proxy requests go through. A proxy resolves host names itself.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Proxy {
    /// Connect directly.
    #[default]
    None,
    /// Follow `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`, in lower or upper case.
    Environment,
    /// For every request: `[http|https|socks5|socks5h]://[user:password@]host[:port]`.
    Url(String),
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "None",
            Self::Environment => "Environment",
            // It may hold a password.
            Self::Url(_) => "Url(..)",
        })
    }
}
