use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

/// PostgreSQL's Sync message, which ends a request and commits its transaction.
const SYNC: &[u8] = b"S\0\0\0\x04";

/// A network path to a [`Database`](crate::Database). Dropping it closes every connection.
#[derive(Debug)]
pub struct Relay {
    port: u16,
    line: Arc<Line>,
}

#[derive(Debug, Default)]
struct Line(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    cut: bool,
    closed: bool,
    trap: Option<(Vec<u8>, Trap)>,
    sockets: Vec<TcpStream>,
}

#[derive(Debug, Clone, Copy)]
enum Trap {
    LoseAnswer,
    WithholdEnd,
}

impl Relay {
    pub(crate) fn to(server: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a free port");
        let relay = Self { port: listener.local_addr().expect("it is bound").port(), line: Arc::default() };
        let line = relay.line.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !line.state().closed) {
                // While the server is stopped, its clients are hung up on.
                let _ = line.join(client, server);
            }
        });
        relay
    }

    /// The database's URL by way of this relay.
    pub fn url(&self) -> String {
        crate::url_at(self.port)
    }

    /// Swallows everything from now on, in silence. Neither side sees its connection close.
    pub fn cut(&self) {
        self.line.state().cut = true;
    }

    /// Closes the connections that there are, and serves new ones.
    pub fn heal(&self) {
        let mut state = self.line.state();
        state.cut = false;
        state.sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    /// Delivers the next small request that holds `marker`, and hangs up on the client before the answer.
    pub fn lose_answer_to(&self, marker: &[u8]) {
        self.line.state().trap = Some((marker.into(), Trap::LoseAnswer));
    }

    /// Delivers the next small request that holds `marker` but for its last message, and is then
    /// [`cut`](Self::cut). The server is left in the middle of a transaction, with its locks.
    pub fn cut_inside(&self, marker: &[u8]) {
        self.line.state().trap = Some((marker.into(), Trap::WithholdEnd));
    }

    /// Whether a marker is still waiting for its request.
    pub fn is_armed(&self) -> bool {
        self.line.state().trap.is_some()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.line.state().closed = true;
        self.heal();
        // Wakes the listener.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl Line {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn join(self: &Arc<Self>, client: TcpStream, server: u16) -> io::Result<()> {
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, server))?;
        for (from, to) in [(&client, &server), (&server, &client)] {
            to.set_nodelay(true)?;
            self.state().sockets.push(from.try_clone()?);
            let (line, from, to) = (self.clone(), from.try_clone()?, to.try_clone()?);
            thread::spawn(move || {
                let _ = line.carry(&from, &to);
                if !line.state().cut {
                    let _ = to.shutdown(Shutdown::Write);
                }
            });
        }
        Ok(())
    }

    fn carry(&self, mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 16];
        while let length @ 1.. = from.read(&mut buffer)? {
            let (mut bytes, mut state) = (&buffer[..length], self.state());
            if state.cut {
                continue;
            }
            let springs = |(marker, _): &mut (Vec<u8>, _)| {
                bytes.ends_with(SYNC) && bytes.windows(marker.len()).any(|window| window == marker)
            };
            match state.trap.take_if(springs) {
                Some((_, Trap::LoseAnswer)) => from.shutdown(Shutdown::Both)?,
                Some((_, Trap::WithholdEnd)) => (state.cut, bytes) = (true, &bytes[..length - SYNC.len()]),
                None => {}
            }
            drop(state);
            to.write_all(bytes)?;
        }
        Ok(())
    }
}
