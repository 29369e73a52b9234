//! Shows that a browser has no network. Chromium ignores a flag that it does not know, so giving flags proves nothing.

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use tokio::net::{TcpListener, UdpSocket};
use tokio::sync::mpsc;
use url::Url;

use crate::{Browser, Error, Options, Request};

/// How long the probe's attempts get to fail. WebRTC need not tell of its end.
const PROBE_TIME: Duration = Duration::from_secs(30);

/// Tries each way out that is not paused, by address and by name. It asks for `/done` once all have failed, and the
/// render does not end while `/hold` is unanswered.
const PROBE: &str = "<!doctype html><script>
    fetch('/hold');
    const socket = host => new Promise(done => new WebSocket(`ws://${host}:${location.port}/`).onclose = done);
    const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:127.0.0.1:UDP_PORT'}]});
    const gathered = new Promise(done => {
        peer.onicecandidate = event => event.candidate || done();
        peer.onicegatheringstatechange = () => peer.iceGatheringState == 'complete' && done();
    });
    peer.createDataChannel('probe');
    const offered = peer.setLocalDescription().then(() => Promise.race([gathered, new Promise(done => setTimeout(done, 300))]));
    const transport = self.WebTransport && new WebTransport('https://127.0.0.1:UDP_PORT/').ready.catch(() => {});
    Promise.all([socket('127.0.0.1'), socket('localhost'), offered, transport]).then(() => fetch('/done'));
    </script><script type=speculationrules>{\"prefetch\": [{\"urls\": [\"/prefetch\"]}]}</script>";

impl Browser {
    /// Has a page try a WebSocket, WebRTC, WebTransport and a prefetch against listeners of our own on loopback. It is
    /// an error if anything arrives, or if the page does not run.
    pub async fn prove_isolation(&mut self) -> Result<(), Error> {
        let found = match tokio::time::timeout(PROBE_TIME, self.probe()).await {
            Ok(Ok(found)) => found,
            Ok(Err(error)) => Err(format!("could not be checked ({error})")),
            Err(_) => Err("did not finish the check of its network".into()),
        };
        let closed = self.close_page().await.map_err(|failure| format!("could not be checked ({failure})"));
        found.and(closed).map_err(|cause| Error::NotIsolated { program: self.program.path().into(), cause })
    }

    async fn probe(&mut self) -> io::Result<Result<(), String>> {
        let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let udp = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        // A page on loopback itself may reach loopback, so no other guard of the browser's can hide a leak.
        let url = Url::parse(&format!("http://{}/", tcp.local_addr()?)).map_err(io::Error::other)?;
        let page = PROBE.replace("UDP_PORT", &udp.local_addr()?.port().to_string());
        let (requests, mut asked) = mpsc::unbounded_channel::<Request>();
        let answer = async {
            let mut held = Vec::new();
            while let Some(request) = asked.recv().await {
                match request.url.path() {
                    "/" => request.fulfil(200, [("content-type", "text/html")], page.as_bytes()),
                    "/done" => break,
                    _ => held.push(request),
                }
            }
        };
        let mut packet = [0; 2048];
        Ok(tokio::select! {
            biased;
            _ = tcp.accept() => Err("connected to the network by itself".into()),
            _ = udp.recv(&mut packet) => Err("sent a packet to the network by itself".into()),
            rendered = self.render(&url, Options::default(), requests) => {
                Err(format!("could not be checked ({})", rendered.map_or_else(|it| it.to_string(), |_| "it ran no script".into())))
            }
            () = answer => Ok(()),
        })
    }
}
