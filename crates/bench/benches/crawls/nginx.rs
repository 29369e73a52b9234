//! An nginx of our own on loopback.

use std::collections::HashSet;
use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use tempfile::TempDir;

pub(crate) struct Nginx {
    child: Child,
    address: SocketAddr,
    folder: TempDir,
}

impl Nginx {
    pub(crate) fn serve(root: &Path) -> Self {
        let (folder, address) =
            (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{
                 types {{ text/html html; text/css css; text/javascript js; image/png png; image/svg+xml svg; }}
                 sendfile on; gzip_static on; keepalive_requests 1000000;
                 log_format short '$status $request_uri'; access_log served short;
                 server {{ listen {address}; root {}; }}
             }}",
            root.display()
        );
        fs::write(folder.path().join("settings"), settings).unwrap();
        let child = Command::new("nginx")
            .arg("-p")
            .arg(folder.path())
            .args(["-e", "errors", "-c", "settings"])
            .spawn();
        let nginx =
            Self { child: child.expect("nginx is installed, as by Debian's nginx-light"), address, folder };
        let is_up = |_| {
            TcpStream::connect(address).inspect_err(|_| std::thread::sleep(Duration::from_millis(20))).is_ok()
        };
        assert!((0..500).any(is_up), "nginx did not start");
        nginx
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// How many different URLs it has answered with 200 since the last call.
    pub(crate) fn take_served(&self) -> usize {
        let path = self.folder.path().join("served");
        let log = fs::read_to_string(&path).unwrap();
        fs::write(path, "").unwrap();
        log.lines().filter(|line| line.starts_with("200 ")).collect::<HashSet<_>>().len()
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
