//! What a server on loopback answers, twice, so that its cookies go back to it.
#![no_main]

use std::io;
use std::sync::LazyLock;

use frontier_fetch::{Client, Config, Reach, Request};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

const MAX_BODY: u64 = 512;

static SERVER: LazyLock<(Runtime, TcpListener)> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    (runtime, listener)
});

async fn answer(listener: &TcpListener, bytes: &[u8]) -> io::Result<()> {
    let (mut socket, _) = listener.accept().await?;
    socket.set_nodelay(true)?;
    let _ = socket.read(&mut [0; 16 << 10]).await?;
    for piece in bytes.chunks(bytes.len() / 3 + 1) {
        socket.write_all(piece).await?;
        tokio::task::yield_now().await;
    }
    Ok(())
}

async fn ask(url: url::Url) {
    let client = Client::new(Config::default()).unwrap();
    for _ in 0..2 {
        let route = client.route(&url, Reach::Any).await.unwrap();
        let mut request = Request::new(url.clone());
        request.max_body = MAX_BODY;
        let Ok(exchange) = client.fetch(route, request).await else { return };
        assert!(exchange.body.len() <= MAX_BODY);
        assert!(exchange.response_head.ends_with(b"\n"));
        let _ = io::copy(&mut exchange.decoded(MAX_BODY), &mut io::sink());
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (runtime, listener) = &*SERVER;
    let url = format!("http://{}/a/b", listener.local_addr().unwrap()).parse().unwrap();
    let serve = async {
        loop {
            let _ = answer(listener, bytes).await;
        }
    };
    runtime.block_on(async {
        tokio::select! {
            () = ask(url) => {}
            _ = serve => {}
        }
    });
});
