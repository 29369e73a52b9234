//! An nginx that stands before a site, so that another implementation of HTTP/2 is on the wire.

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

use tempfile::TempDir;

use crate::Authority;

pub(crate) struct Nginx {
    child: Child,
    address: SocketAddr,
    _folder: TempDir,
}

impl Nginx {
    /// Passes requests on to the plain server at `behind`, from another port of its address.
    pub(crate) fn start(behind: SocketAddr, authority: &Authority) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let free = TcpListener::bind((behind.ip(), 0)).and_then(|listener| listener.local_addr());
        let address = free.expect("a free port on loopback");
        let (certificate, key) = authority.sign(&address.ip().to_string());
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}}
             http {{
                 access_log off; proxy_buffering off; keepalive_requests 5;
                 client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
                 server {{
                     listen {address} ssl http2; ssl_certificate certificate; ssl_certificate_key key;
                     if ($server_protocol != HTTP/2.0) {{ return 403; }}
                     location / {{ proxy_pass http://{behind}; proxy_http_version 1.1; }}
                 }}
             }}"
        );
        for (name, text) in
            [("certificate", certificate.pem()), ("key", key.serialize_pem()), ("settings", settings)]
        {
            fs::write(folder.path().join(name), text).expect("room for nginx's settings");
        }
        let child = Command::new("nginx")
            .arg("-p")
            .arg(folder.path())
            .args(["-e", "errors", "-c", "settings"])
            .spawn();
        let child = child.expect("nginx is installed, as by Debian's nginx-light");
        let nginx = Self { child, address, _folder: folder };
        let is_up = |_| {
            TcpStream::connect(address).inspect_err(|_| std::thread::sleep(Duration::from_millis(20))).is_ok()
        };
        assert!((0..3000).any(is_up), "nginx did not start");
        nginx
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("https://{}{path}", self.address)
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
