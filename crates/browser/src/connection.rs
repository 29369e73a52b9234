//! The DevTools protocol over a pipe: JSON messages that each end in NUL.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::{mpsc, oneshot};

use crate::Failure;

/// A longer message ends the connection. It has room for the largest page, escaped.
const MAX_MESSAGE: u64 = 256 << 20;

pub(crate) type Events = mpsc::UnboundedReceiver<Value>;

#[derive(Debug, Default)]
struct Calls {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Value>>,
    is_closed: bool,
}

/// Sends commands to the browser, or to one of its pages.
#[derive(Debug, Clone)]
pub(crate) struct Connection {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    calls: Arc<Mutex<Calls>>,
    session: Option<Arc<str>>,
}

fn lock(calls: &Mutex<Calls>) -> MutexGuard<'_, Calls> {
    calls.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Connection {
    pub(crate) fn open(pipe: std::os::unix::net::UnixStream) -> io::Result<(Self, Events)> {
        pipe.set_nonblocking(true)?;
        let (reader, mut writer) = UnixStream::from_std(pipe)?.into_split();
        let (outgoing, mut messages) = mpsc::unbounded_channel::<Vec<u8>>();
        let (event_sender, events) = mpsc::unbounded_channel();
        let calls = Arc::<Mutex<Calls>>::default();
        tokio::spawn(read(reader, calls.clone(), event_sender));
        tokio::spawn(async move {
            while let Some(message) = messages.recv().await
                && writer.write_all(&message).await.is_ok()
            {}
        });
        Ok((Self { outgoing, calls, session: None }, events))
    }

    pub(crate) fn to_session(&self, session: &str) -> Self {
        Self { session: Some(session.into()), ..self.clone() }
    }

    /// Sends a command whose result does not matter.
    pub(crate) fn send(&self, method: &str, params: Value) {
        self.post(method, params, None);
    }

    /// It has no time limit.
    pub(crate) async fn call(&self, method: &str, params: Value) -> Result<Value, Failure> {
        let (sender, reply) = oneshot::channel();
        self.post(method, params, Some(sender));
        let mut reply = reply.await.map_err(|_| Failure::Crashed)?;
        match reply["error"]["message"].as_str() {
            Some(message) => Err(Failure::Refused(message.into())),
            None => Ok(reply["result"].take()),
        }
    }

    fn post(&self, method: &str, params: Value, reply: Option<oneshot::Sender<Value>>) {
        let mut calls = lock(&self.calls);
        calls.last_id += 1;
        let id = calls.last_id;
        if !calls.is_closed {
            calls.waiting.extend(reply.map(|reply| (id, reply)));
        }
        drop(calls);
        let mut message = json!({"id": id, "method": method});
        message["params"] = params;
        if let Some(session) = &self.session {
            message["sessionId"] = (**session).into();
        }
        let mut bytes = serde_json::to_vec(&message).unwrap_or_default();
        bytes.push(0);
        // The reader tells of a pipe that has closed.
        let _ = self.outgoing.send(bytes);
    }
}

async fn read(pipe: OwnedReadHalf, calls: Arc<Mutex<Calls>>, events: mpsc::UnboundedSender<Value>) {
    let mut pipe = BufReader::with_capacity(64 << 10, pipe);
    loop {
        let mut bytes = Vec::new();
        if (&mut pipe).take(MAX_MESSAGE).read_until(0, &mut bytes).await.is_err() || bytes.pop() != Some(0) {
            break;
        }
        let text = without_lone_surrogates(String::from_utf8_lossy(&bytes).into_owned());
        let Ok(message) = serde_json::from_str::<Value>(&text) else { break };
        match message["id"].as_u64() {
            Some(id) => drop(lock(&calls).waiting.remove(&id).map(|reply| reply.send(message))),
            None => drop(events.send(message)),
        }
    }
    let mut calls = lock(&calls);
    calls.is_closed = true;
    calls.waiting.clear();
}

/// A script's strings may hold half of a surrogate pair, as one that is cut in an emoji does. serde_json refuses those.
fn without_lone_surrogates(mut json: String) -> String {
    let unit =
        |json: &str, at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut from = 0;
    while let Some(at) = json.get(from..).and_then(|rest| rest.find('\\')).map(|found| from + found) {
        from = at + 2;
        match (unit(&json, at), unit(&json, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => from = at + 12,
            (Some(0xd800..0xe000), _) => json.replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    json
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_surrogate_pair_becomes_the_replacement_character() {
        let json = super::without_lone_surrogates(r#""\ud83d\ude00 \ud83d \\ud83d \ude00\ud83d""#.into());
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), "😀 \u{fffd} \\ud83d \u{fffd}\u{fffd}");
    }
}
