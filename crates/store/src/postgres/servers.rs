//! The servers that a URL lists, and the choice among them.

use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use super::address::Address;
use super::db_error::DbError;
use super::session::Session;

/// One entry of libpq's lists `host`, `hostaddr` and `port`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Server {
    /// A name or an address, which is also what a certificate must name, or else the folder of a socket.
    pub(super) host: String,
    /// Where to connect, whatever `host` is.
    hostaddr: Option<IpAddr>,
    pub(super) port: u16,
}

/// How a server is reached.
#[derive(Debug, Clone, Copy)]
pub(super) enum Route {
    Socket,
    Tcp(IpAddr),
}

impl Server {
    pub(super) fn list(
        hosts: Option<&str>,
        hostaddrs: Option<&str>,
        ports: Option<&str>,
    ) -> Result<Vec<Self>, &'static str> {
        let [hosts, hostaddrs, ports] =
            [hosts, hostaddrs, ports].map(|list| list.map_or(Vec::new(), |list| list.split(',').collect()));
        let count = hosts.len().max(hostaddrs.len()).max(1);
        if ![0, count].contains(&hosts.len()) || ![0, count].contains(&hostaddrs.len()) {
            return Err("host and hostaddr must list equally many servers");
        }
        if ![0, 1, count].contains(&ports.len()) {
            return Err("give one port, or one for each host");
        }
        let server = |index: usize| {
            let [host, hostaddr, port] =
                [hosts.get(index), hostaddrs.get(index), ports.get(index).or(ports.first())]
                    .map(|entry| entry.copied().filter(|entry| !entry.is_empty()));
            let host = host.filter(|host| hostaddr.is_none() || !host.starts_with('/'));
            Ok(Self {
                host: host.or(hostaddr).unwrap_or("localhost").into(),
                hostaddr: hostaddr.map(str::parse).transpose().or(Err("hostaddr must be an IP address"))?,
                port: port.map_or(Ok(5432), str::parse).or(Err("a port must be a number up to 65535"))?,
            })
        };
        (0..count).map(server).collect()
    }

    pub(super) fn is_socket(&self) -> bool {
        cfg!(unix) && self.host.starts_with('/')
    }

    async fn routes(&self) -> Result<Vec<Route>, DbError> {
        match self.hostaddr {
            Some(ip) => Ok(vec![Route::Tcp(ip)]),
            None if self.is_socket() => Ok(vec![Route::Socket]),
            None => {
                let found =
                    tokio::net::lookup_host((&*self.host, self.port)).await.map_err(DbError::Lookup)?;
                Ok(found.map(|found| Route::Tcp(found.ip())).collect())
            }
        }
    }
}

/// libpq's `target_session_attrs`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

impl FromStr for Target {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "any" => Ok(Self::Any),
            "read-write" => Ok(Self::ReadWrite),
            "read-only" => Ok(Self::ReadOnly),
            "primary" => Ok(Self::Primary),
            "standby" => Ok(Self::Standby),
            "prefer-standby" => Ok(Self::PreferStandby),
            _ => Err(
                "target_session_attrs must be any, read-write, read-only, primary, standby or prefer-standby",
            ),
        }
    }
}

impl Target {
    /// What the server is, if that is not what is wanted.
    fn mismatch(self, session: &Session) -> Option<&'static str> {
        match self {
            Self::ReadWrite if session.is_read_only => Some("read-only"),
            Self::ReadOnly if !session.is_read_only => Some("not read-only"),
            Self::Primary if session.is_standby => Some("a standby"),
            Self::Standby | Self::PreferStandby if !session.is_standby => Some("not a standby"),
            _ => None,
        }
    }
}

/// Connects to the first server that fits `target`. Each address of each server has `limit` to answer.
pub(super) async fn connect(address: &Address, target: Target, limit: Duration) -> Result<Session, DbError> {
    let mut errors = Vec::new();
    let mut second_best = None;
    for server in &address.servers {
        let mut note = |error| errors.push((format!("{}:{}", server.host, server.port), error));
        for route in within(limit, server.routes()).await.map_err(&mut note).unwrap_or_default() {
            match within(limit, Session::open(address, server, route)).await {
                Ok(session) => match target.mismatch(&session) {
                    None => return Ok(session),
                    Some(_) if target == Target::PreferStandby => _ = second_best.get_or_insert(session),
                    Some(what) => note(DbError::Unfit(what)),
                },
                Err(error) => note(error),
            }
        }
    }
    second_best.ok_or(DbError::NoServer(errors))
}

async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, DbError>>) -> Result<T, DbError> {
    tokio::time::timeout(limit, work).await.unwrap_or(Err(DbError::Silence(limit)))
}
