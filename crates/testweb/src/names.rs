//! A DNS server whose answers a test sets.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::lock;

const A: u8 = 1;
const AAAA: u8 = 28;
const HEADER: usize = 12;

/// A DNS server on loopback, over UDP. A name that has not been set does not exist, and one under `silent.test`
/// gets no answer.
pub struct NameServer {
    address: SocketAddr,
    zone: Arc<Mutex<Zone>>,
}

#[derive(Default)]
struct Zone {
    /// `None` makes the server fail.
    names: HashMap<String, Option<(Vec<IpAddr>, u32)>>,
    fails_for_ipv4: bool,
    questions: usize,
}

impl NameServer {
    /// Starts with no names.
    pub fn start() -> Self {
        Self::at_port(0)
    }

    /// The same at this port, such as 53 in a network namespace of the test's own.
    pub fn at_port(port: u16) -> Self {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).expect("a free port on loopback");
        socket.set_read_timeout(Some(Duration::from_millis(200))).expect("a read timeout");
        let server = Self { address: socket.local_addr().expect("a bound socket"), zone: Arc::default() };
        let zone = Arc::downgrade(&server.zone);
        std::thread::spawn(move || {
            let mut query = [0; 1500];
            while let Some(zone) = zone.upgrade() {
                if let Ok((length, client)) = socket.recv_from(&mut query)
                    && let Some(answer) = lock(&zone).answer(&query[..length])
                {
                    let _ = socket.send_to(&answer, client);
                }
            }
        });
        server
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Gives `name` these addresses, to be cached for `ttl` seconds.
    pub fn set(&self, name: &str, addresses: impl IntoIterator<Item = IpAddr>, ttl: u32) -> &Self {
        lock(&self.zone).names.insert(name.into(), Some((Vec::from_iter(addresses), ttl)));
        self
    }

    /// Answers questions about `name` with a server failure.
    pub fn fail(&self, name: &str) -> &Self {
        lock(&self.zone).names.insert(name.into(), None);
        self
    }

    /// Whether all questions for IPv4 addresses get a server failure.
    pub fn fail_for_ipv4(&self, fails: bool) -> &Self {
        lock(&self.zone).fails_for_ipv4 = fails;
        self
    }

    /// How many questions it has been asked.
    pub fn question_count(&self) -> usize {
        lock(&self.zone).questions
    }
}

impl Zone {
    /// The formats are those of RFC 1035, section 4.1.
    fn answer(&mut self, query: &[u8]) -> Option<Vec<u8>> {
        self.questions += 1;
        let (mut labels, mut at) = (Vec::new(), HEADER);
        while let length @ 1.. = usize::from(*query.get(at)?) {
            labels.push(String::from_utf8_lossy(query.get(at + 1..=at + length)?).to_lowercase());
            at += 1 + length;
        }
        let kind = *query.get(at + 2)?;
        let (code, addresses, ttl) = match self.names.get(&labels.join(".")) {
            _ if labels.iter().any(|label| label == "silent") => return None,
            _ if self.fails_for_ipv4 && kind == A => (2, &[][..], 0),
            Some(Some((addresses, ttl))) => (0, addresses.as_slice(), *ttl),
            Some(None) => (2, &[][..], 0),
            None => (3, &[][..], 0),
        };
        let records = Vec::from_iter(addresses.iter().filter_map(|address| match (address, kind) {
            (IpAddr::V4(address), A) => Some(address.octets().to_vec()),
            (IpAddr::V6(address), AAAA) => Some(address.octets().to_vec()),
            _ => None,
        }));
        let mut answer =
            vec![query[0], query[1], 0x85, 0x80 | code, 0, 1, 0, records.len() as u8, 0, 0, 0, 0];
        answer.extend(query.get(HEADER..at + 5)?);
        for data in records {
            answer.extend([0xc0, HEADER as u8, 0, kind, 0, 1]);
            answer.extend(ttl.to_be_bytes());
            answer.extend([0, data.len() as u8]);
            answer.extend(data);
        }
        Some(answer)
    }
}
