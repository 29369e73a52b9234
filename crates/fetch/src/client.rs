//! The client: a route, a connection, one exchange.

use std::fmt;
use std::num::NonZeroU64;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use http::header::{Entry, SET_COOKIE};
use http::{HeaderMap, HeaderValue};
use tokio::time::Instant;
use url::Url;

use crate::body::Spool;
use crate::connect::Connector;
use crate::cookies::{CookieStore, Jar, Sent};
use crate::dns::Dns;
use crate::fd_budget::affordable_sockets;
use crate::http2::{Fallback, Plan};
use crate::pool::{MAX_IDLE, Pool};
use crate::proxies::Proxies;
use crate::proxy::{is_own_answer, refusal};
use crate::redact::Secrets;
use crate::route::{Origin, Via};
use crate::throttle::Throttle;
use crate::tls::Tls;
use crate::transfer::Transfer;
use crate::{
    Config, ConfigError, Error, ErrorKind, Exchange, Reach, Request, Route, Signer, cookies, head, lock,
};

/// Longer timeouts would overflow the clock.
const FOREVER: Duration = Duration::from_secs(10 * 365 * 86_400);

/// Makes exchanges. Clones share one pool, DNS cache, cookie jar and memory budget.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    user_agent: HeaderValue,
    timeout: Duration,
    stall_timeout: Duration,
    site_cookies: bool,
    proxies: Proxies,
    signer: Option<Signer>,
    dns: Arc<Dns>,
    connector: Connector,
    pool: Arc<Pool>,
    /// `None` if HTTP/2 is off.
    fallback: Option<Fallback>,
    spool: Arc<Spool>,
    throttle: Option<Throttle>,
    jar: Arc<Mutex<Jar>>,
    /// Redacted from every answer.
    secrets: Secrets,
}

impl Client {
    /// Checks `config`. The system's root certificates and DNS settings are read when first needed.
    ///
    /// Raises the process's soft limit on open files to what [`Config::max_sockets`] needs.
    pub fn new(config: Config) -> Result<Self, ConfigError> {
        let user_agent = HeaderValue::from_str(&config.user_agent)
            .map_err(|_| ConfigError("the user agent has a control character; remove it".into()))?;
        for (is_zero, name) in [
            (config.timeout.is_zero(), "the timeout"),
            (config.stall_timeout.is_zero(), "the stall timeout"),
            (config.max_sockets == 0, "the number of sockets"),
            (config.limit_rate == Some(0), "the rate limit"),
        ] {
            if is_zero {
                return Err(ConfigError(format!("{name} must be more than 0")));
            }
        }
        let mut secrets = Secrets::default();
        secrets.add_headers(&config.redacted_headers);
        let pool = Arc::new(Pool::new(affordable_sockets(config.max_sockets)));
        Ok(Self(Arc::new(Shared {
            user_agent,
            timeout: config.timeout.min(FOREVER),
            stall_timeout: config.stall_timeout.min(FOREVER),
            site_cookies: config.site_cookies,
            proxies: Proxies::new(&config.proxy, |name| std::env::var(name).ok())?,
            signer: config.signer,
            dns: Dns::new(config.name_server, pool.clone()),
            connector: Connector::new(Tls::new(config.ca_file.as_deref())?),
            pool,
            fallback: config.http2.then(Fallback::default),
            spool: Spool::new(config.spool_dir),
            throttle: config.limit_rate.and_then(NonZeroU64::new).map(Throttle::new),
            jar: Arc::default(),
            secrets,
        })))
    }

    /// Loads a Netscape `cookies.txt`, and returns how many of its cookies have not expired.
    ///
    /// They go to the domains that the file names, whatever [`Config::site_cookies`] says, and count
    /// as secrets. A file with a malformed line or no cookie at all is an error, and loads nothing.
    pub fn load_cookies(&self, path: &Path) -> Result<usize, ConfigError> {
        let cookies = cookies::file::read(path)?;
        let count = cookies.len();
        let mut jar = lock(&self.0.jar);
        cookies.into_iter().for_each(|cookie| jar.insert(cookie, None, SystemTime::now()));
        Ok(count)
    }

    /// Restores the cookies that sites set in earlier runs from the file at `path`, if there is one, and returns
    /// what saves them there. Call it once, after [`load_cookies`](Self::load_cookies) and before the first request.
    pub fn store_cookies(&self, path: &Path) -> std::io::Result<CookieStore> {
        CookieStore::open(self.0.jar.clone(), path)
    }

    /// Takes the file, in DER, PEM or PKCS #7, from one of an error's [`issuer_urls`](Error::issuer_urls). It serves
    /// every chain that names that URL, and such a chain must still end in a trusted root.
    ///
    /// Says whether the file holds a certificate.
    pub fn add_intermediates(&self, url: &Url, file: &[u8]) -> bool {
        self.0.connector.tls.intermediates.add(url, file)
    }

    /// Looks up the host of `url` for a later [`route`](Self::route), and waits for that until `patience` after the
    /// lookup's start. If it is still going on then, this says for how long, and the caller can turn to other hosts.
    pub async fn prefetch(&self, url: &Url, patience: Duration) -> Option<Duration> {
        let name = url.domain()?;
        self.0.proxies.to(&Origin::of(url).ok()?).is_none().then_some(())?;
        self.0.dns.prefetch(name, patience).await
    }

    /// Resolves the host of `url`, and keeps the addresses within `reach`.
    ///
    /// Behind a proxy nothing is resolved, so only literal addresses and `localhost` are checked.
    pub async fn route(&self, url: &Url, reach: Reach) -> Result<Route, Error> {
        let origin = Origin::of(url)?;
        let host = &origin.host;
        reach.check(host)?;
        if let Some(proxy) = self.0.proxies.to(&origin) {
            return Ok(Route { origin, via: Via::Proxy(proxy) });
        }
        let mut addresses = reach.narrow(host, self.0.dns.resolve(host, self.0.stall_timeout).await?)?;
        self.0.connector.order(&mut addresses, origin.port);
        Ok(Route { origin, via: Via::Direct(addresses) })
    }

    /// Sends `request` once, along a route made for its origin.
    ///
    /// Once the answer's head has arrived the result is an [`Exchange`], cut or not, unless its
    /// body cannot be spooled. Dropping the future closes the connection.
    pub async fn fetch(&self, route: Route, request: Request) -> Result<Exchange, Error> {
        let result = self.0.exchange(&route, request).await;
        match result.as_ref().map_err(Error::kind) {
            Err(ErrorKind::Stale | ErrorKind::Resend) => self.0.pool.close_idle_to(&route.origin),
            Err(ErrorKind::Unreachable) => self.0.dns.forget(&route.origin.host),
            Err(ErrorKind::Local) => self.0.pool.close_idle(),
            _ => {}
        }
        result
    }
}

impl Shared {
    async fn exchange(&self, route: &Route, request: Request) -> Result<Exchange, Error> {
        if Origin::of(&request.url)? != route.origin {
            return Err(Error::new(ErrorKind::BadUrl, "the route was made for another origin"));
        }
        let cookies = lock(&self.jar).header(&request, SystemTime::now());
        let secret = !request.secret_headers.is_empty() || cookies.as_ref().is_some_and(|sent| sent.secret);
        let cookie_header = cookies.as_ref().map(|sent| sent.value.as_slice());
        let mut message = request.message(&self.user_agent, cookie_header, route.forwarder())?;

        // Before taking a slot, since a lookup needs one of its own.
        let mut proxy_addresses;
        let first_hop = match &route.via {
            Via::Direct(addresses) => addresses,
            Via::Proxy(proxy) => {
                let found = self.dns.resolve(&proxy.origin.host, self.stall_timeout).await;
                proxy_addresses = found.map_err(|cause| proxy.blame(&cause))?;
                self.connector.order(&mut proxy_addresses, proxy.origin.port);
                &proxy_addresses
            }
        };

        let mut slot = self.pool.reserve(1).await;
        let (started, now) = (SystemTime::now(), Instant::now());
        let deadline = now + self.timeout;
        let fallback = self.fallback.as_ref().filter(|_| route.origin.tls);
        let plan = fallback.map(|fallback| fallback.plan(&request.url));
        let allows_http2 = plan == Some(Plan::Http2);
        let fell_back = fallback.filter(|_| !allows_http2);
        let note_failure =
            |error: &Error| fell_back.iter().for_each(|it| it.on_http1_failure(&request.url, error));
        let (mut connection, kept) = match slot.reuse(route, allows_http2) {
            Some(connection) => (connection, true),
            None => {
                slot.make_room();
                let due = deadline.min(now + self.stall_timeout);
                // Boxed, because a TLS handshake's future is large.
                let connect = Box::pin(self.connector.connect(route, first_hop, allows_http2, due));
                (connect.await.inspect_err(note_failure)?, false)
            }
        };
        if let Some(signer) = &self.signer {
            signer.sign(message.headers_mut(), SystemTime::now())?;
        }
        let transfer = Transfer {
            request: &request,
            spool: &self.spool,
            throttle: self.throttle.as_ref(),
            deadline,
            stall_timeout: self.stall_timeout,
            kept,
        };
        let received = connection.exchange(&transfer, message, fallback).await.inspect_err(note_failure)?;
        fell_back.map(|it| it.on_http1_answer(&request.url, received.parts.status)).transpose()?;
        let (status, mut headers, address) = (received.parts.status, received.parts.headers, connection.peer);
        if let Some(proxy) = route.forwarder()
            && is_own_answer(status, &headers)
        {
            return Err(proxy.blame(&refusal(status.as_u16())));
        }
        // The origin's other URLs must not find a connection that was opened for one that fell back.
        if received.reusable && plan != Some(Plan::Http1ForUrl) {
            slot.keep(route.origin.clone(), connection, idle_time(&headers));
        }

        let mut response_head = received.response_head;
        let mut secrets = self.secrets_of(&request, route, cookies.as_ref());
        if secret {
            response_head = head::without_cookie_values(&response_head);
        }
        if let Entry::Occupied(mut lines) = headers.entry(SET_COOKIE) {
            for line in lines.iter_mut() {
                line.set_sensitive(secret);
                if secret {
                    cookies::pairs(line.as_bytes()).take(1).for_each(|(_, value)| secrets.add_cookie(value));
                }
                if self.site_cookies {
                    lock(&self.jar).accept(&request, line.as_bytes(), secret, SystemTime::now());
                }
            }
        }
        secrets.redact(&request.url, &mut response_head, &mut headers);
        Ok(Exchange {
            request_head: head::without_secrets(&received.request_head, &request.secret_headers),
            url: request.url,
            started,
            address,
            version: received.parts.version,
            response_head,
            status,
            headers,
            body: received.body,
            cut: received.cut,
        })
    }

    /// What the server could echo. A cookie that was `sent` may have left the jar since.
    fn secrets_of(&self, request: &Request, route: &Route, sent: Option<&Sent>) -> Secrets {
        let mut secrets = self.secrets.clone();
        secrets.add_headers(&request.secret_headers);
        if let Some(login) = route.forwarder().and_then(|proxy| proxy.authorization()) {
            secrets.add_credential(login.as_bytes());
        }
        if let Some(sent) = sent.filter(|sent| sent.secret) {
            cookies::pairs(&sent.value).for_each(|(_, value)| secrets.add_cookie(value));
        }
        lock(&self.jar).secret_values(&request.url).for_each(|value| secrets.add_cookie(value));
        secrets
    }
}

/// Stops short of the server's own `Keep-Alive: timeout`, so as not to race its close.
fn idle_time(headers: &HeaderMap) -> Duration {
    let announced = || {
        let mut parameters = headers.get("keep-alive")?.to_str().ok()?.split(',');
        let seconds: u64 = parameters.find_map(|text| text.trim().strip_prefix("timeout="))?.parse().ok()?;
        Some(Duration::from_secs(seconds).saturating_sub(Duration::from_millis(500)))
    };
    announced().map_or(MAX_IDLE, |time| time.min(MAX_IDLE))
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("user_agent", &self.0.user_agent).finish_non_exhaustive()
    }
}
