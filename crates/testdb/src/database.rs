use std::net::{Ipv4Addr, TcpListener};

use crate::programs::Programs;
use crate::{PASSWORD, Relay, USER, url_at};

/// A running server with one superuser. Dropping it stops the server and removes its files.
#[derive(Debug)]
pub struct Database {
    programs: Programs,
    port: u16,
}

impl Database {
    /// Makes and starts a server on a free port.
    pub fn start() -> Self {
        let mut database = Self { programs: Programs::find(), port: 0 };
        database.programs.write("password", PASSWORD);
        let flags =
            ["-Ddata", "-U", USER, "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-sync"];
        database.run("initdb", &flags);
        // Another process may take the port before the server does.
        for tries_left in (0..5).rev() {
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|socket| socket.local_addr());
            database.port = free.expect("a free port").port();
            match database.launch() {
                Ok(()) => break,
                Err(error) => assert!(tries_left > 0, "{error}"),
            }
        }
        database
    }

    /// Its URL, with [`PASSWORD`] and no parameters.
    pub fn url(&self) -> String {
        url_at(self.port)
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// A new way to the server, which can fail while the server runs.
    pub fn relay(&self) -> Relay {
        Relay::to(self.port)
    }

    /// Stops the server as a crash would, without a checkpoint.
    pub fn stop(&self) {
        self.run("pg_ctl", &["stop", "-Ddata", "-mimmediate"]);
    }

    /// Starts a stopped server again, on the same port.
    pub fn resume(&self) {
        self.launch().unwrap_or_else(|error| panic!("{error}"));
    }

    /// [`stop`](Self::stop), then [`resume`](Self::resume).
    pub fn restart(&self) {
        self.stop();
        self.resume();
    }

    /// Restarts the server as a standby whose primary is away: it answers questions, and takes no writes.
    pub fn demote(&self) {
        self.run("pg_ctl", &["stop", "-Ddata", "-mfast"]);
        self.programs.write("data/standby.signal", "");
        self.resume();
    }

    /// Makes a standby a primary.
    pub fn promote(&self) {
        self.run("pg_ctl", &["promote", "-Ddata"]);
    }

    /// Restarts the server with a certificate and its key, in PEM. From then on it accepts only TLS.
    pub fn require_tls(&self, certificate: &str, key: &str) {
        self.programs.write("data/server.crt", certificate);
        self.programs.write("data/server.key", key);
        self.programs.write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n");
        self.sql("ALTER SYSTEM SET ssl = on");
        self.restart();
    }

    /// Runs a script, and gives the rows that it selects, one a line, with `|` between the columns.
    pub fn sql(&self, script: &str) -> String {
        self.programs.write("script.sql", script);
        self.run("psql", &["-XqAt", "-vON_ERROR_STOP=1", "-fscript.sql", &self.url()]).trim_end().into()
    }

    /// Everything in the database, as a script.
    pub fn dump(&self) -> String {
        let dump = self.run("pg_dump", &["--no-owner", "--no-privileges", &self.url()]);
        // Only the latest releases of psql know these commands.
        let is_portable = |line: &&str| !line.starts_with("\\restrict") && !line.starts_with("\\unrestrict");
        dump.split_inclusive('\n').filter(is_portable).collect()
    }

    /// Starts a server that holds what [`dump`](Self::dump) gave.
    pub fn restore(dump: &str) -> Self {
        let database = Self::start();
        database.sql(dump);
        database
    }

    fn launch(&self) -> Result<(), String> {
        let options = format!("-h 127.0.0.1 -p {} -k ''", self.port);
        let started = self.programs.run("pg_ctl", &["start", "-Ddata", "-llog", "-o", &options]);
        started.map(drop).map_err(|error| error + &self.programs.read("log"))
    }

    fn run(&self, program: &str, arguments: &[&str]) -> String {
        self.programs.run(program, arguments).unwrap_or_else(|error| panic!("{error}"))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // It fails only for a server that is stopped already.
        let _ = self.programs.run("pg_ctl", &["stop", "-Ddata", "-mimmediate"]);
    }
}
