//! The store on PostgreSQL. The rules of commits and leases are in `sql/`; this side batches, waits and repeats.

mod address;
mod columns;
mod db_error;
mod read;
mod reconnecting;
mod schema;
mod servers;
mod session;
mod setup;
mod tls;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use frontier_scheduler::store::{
    Batch, Census, Claim, Claims, Committed, Found, HostRow, Load, Loaded, Slot, State, Store, StoreError,
};
use frontier_scheduler::{Fingerprint, Host};
use tokio_postgres::types::ToSql;

use self::address::Address;
use self::columns::Columns;
use self::reconnecting::Reconnecting;
use self::schema::Purpose;
pub use self::setup::SetupLock;
use crate::Error;

/// One worker's share of a frontier in PostgreSQL. Every worker that connects to the same crawl takes part in it.
///
/// It becomes a worker only when its scheduler is asked for a permit, so it can also just look into a crawl or
/// add to it. While the database is away, its calls wait.
///
/// ```no_run
/// use frontier_scheduler::Scheduler;
/// use frontier_store::PostgresStore;
///
/// let store = PostgresStore::connect("postgres://crawler@db.example/crawls?crawl=news")?;
/// let scheduler = Scheduler::builder("acmebot/1.0").store(store).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PostgresStore {
    connection: Reconnecting,
    /// The version of the schema.
    format: u32,
    /// With the number of a call, it tells the database that it has seen the call before.
    client: i64,
    calls: i64,
    lease: Option<Lease>,
}

#[derive(Clone, Copy)]
struct Lease {
    worker: i64,
    /// How far the database's news had got in the last answer. `None` before the first.
    heard: Option<i64>,
}

/// A worker of a shared crawl, as [`PostgresStore::workers`] lists it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Worker {
    /// Its URL parameter `worker`, or else `pid-` and its process id.
    pub name: String,
    /// Where the database saw it connect from, unless that was a Unix socket.
    pub address: Option<IpAddr>,
    /// How many hosts with queued URLs it holds.
    pub hosts: u64,
    /// Whether its lease is running. If not, another worker is about to take over its hosts.
    pub alive: bool,
    /// Whether it had nothing to do when it was last heard from.
    pub resting: bool,
}

impl PostgresStore {
    /// The version of the schema that this crate writes. It reads every earlier one too.
    pub(crate) const FORMAT: u32 = 2;

    /// Connects to a crawl, and makes its schema if it is new. It blocks, inside or outside a tokio runtime.
    ///
    /// The schema of an older version is migrated by the first claim or commit, which stops that version's workers.
    ///
    /// The URL and the `PG*` variables are read as by libpq, except that `sslmode` is `verify-full` by default for a
    /// server that is not on loopback or a socket. There are three more parameters:
    ///
    /// | Parameter | Default | Meaning |
    /// |---|---|---|
    /// | `crawl` | `default` | The crawl's name. Its tables are in the schema `frontier_NAME`. |
    /// | `lease` | `30s` | How long this worker keeps its hosts without being heard from; 1 s to 1 h. |
    /// | `worker` | `pid-N` | This worker's name in [`workers`](Self::workers). |
    ///
    /// A database that cannot be reached now is an error; one that goes away later is waited for.
    pub fn connect(url: &str) -> Result<Self, Error> {
        let mut connection = Reconnecting::new(Address::parse(url, |name| std::env::var(name).ok())?)?;
        let format = schema::prepare(&mut connection, Purpose::Reading)?;
        Ok(Self { connection, format, client: random_id(), calls: 0, lease: None })
    }

    /// The URL without its password.
    pub fn label(&self) -> &str {
        &self.connection.address.label
    }

    /// The workers that have joined the crawl and have neither left nor been replaced, by name.
    pub fn workers(&mut self) -> Result<Vec<Worker>, Error> {
        self.connection.call(async |session| session.workers().await)
    }

    /// Waits until no other worker of this crawl holds this lock, and takes it. Workers that start together hold
    /// it while they compare and store the crawl's settings. It stops no commit.
    ///
    /// A holder that freezes or is cut off loses it after a lease, and so does any if the database restarts.
    pub fn lock_setup(&self) -> Result<SetupLock, Error> {
        SetupLock::take(self.connection.another())
    }

    /// A flag that ends the waiting. Once it is set, any call that takes over three more seconds fails with
    /// [`Error::GaveUp`], so a database that answers still gets the last commit.
    pub fn stop_flag(&self) -> Arc<AtomicBool> {
        self.connection.stop.clone()
    }

    fn migrate(&mut self) -> Result<(), Error> {
        if self.format < Self::FORMAT {
            self.format = schema::prepare(&mut self.connection, Purpose::Writing)?;
        }
        Ok(())
    }

    fn next_call(&mut self) -> i64 {
        self.calls += 1;
        self.calls
    }

    /// `None` if the lease is gone.
    fn renew(&mut self, resting: bool) -> Result<Option<Claims>, Error> {
        let Lease { worker, heard } =
            *self.lease.get_or_insert_with(|| Lease { worker: random_id(), heard: None });
        let call = self.next_call();
        let address = self.connection.address.clone();
        let answer = self.connection.call(async |session| {
            let name = address.worker.as_bytes();
            let seconds = address.lease.as_secs_f64();
            let sql = "SELECT * FROM claim($1, $2, $3, $4, $5, $6)";
            let row = session.query_one(sql, &[&worker, &call, &heard, &name, &seconds, &resting]).await?;
            let Some(told) = row.try_get("told")? else { return Ok(None) };
            let hosts =
                |column| row.try_get::<_, Vec<_>>(column).map(|names| names.into_iter().map(read::host));
            let counts =
                |column| row.try_get::<_, Vec<_>>(column).map(|all| all.into_iter().map(i64::cast_unsigned));
            let gained = hosts("gained")?.zip(counts("gained_queued")?).zip(counts("gained_parked")?);
            let claims = Claims {
                lost: false,
                gained: gained.map(|((host, queued), parked)| Claim { host, queued, parked }).collect(),
                wanted_back: hosts("wanted_back")?.collect(),
                lease: Some(address.lease),
                busy_elsewhere: row.try_get("busy_elsewhere")?,
            };
            Ok(Some((told, claims)))
        })?;
        self.lease = answer.as_ref().map(|(told, _)| Lease { worker, heard: Some(*told) });
        Ok(answer.map(|(_, claims)| claims))
    }

    /// The slots of the offers, or `None` if the commit was fenced.
    fn apply(&mut self, batch: &Batch) -> Result<Option<Vec<Option<Slot>>>, Error> {
        let columns = Columns::of(batch);
        let call = self.next_call();
        let worker = self.lease.map_or(0, |lease| lease.worker);
        let mut parameters: Vec<&(dyn ToSql + Sync)> = vec![&self.client, &call, &worker];
        parameters.extend(columns.all.iter().map(|column| &**column));
        self.connection.call(async |session| {
            let Some(row) = session.query(columns::APPLY, &parameters).await?.pop() else { return Ok(None) };
            let (base, taken, owned): (i64, Vec<bool>, Vec<bool>) =
                (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
            let slots = batch.offers.iter().zip(taken).zip(base.cast_unsigned() + 1..).map(
                |((row, taken), serial)| {
                    let is_own = owned.get(columns.index_of(&row.host)) == Some(&true);
                    (taken && is_own).then_some(Slot { rank: row.rank, serial })
                },
            );
            Ok(Some(slots.collect()))
        })
    }
}

impl Store for PostgresStore {
    fn claim(&mut self, resting: bool) -> Result<Claims, StoreError> {
        self.migrate()?;
        let mut lost = false;
        loop {
            match self.renew(resting && !lost)? {
                Some(claims) => return Ok(Claims { lost, ..claims }),
                None => lost = true,
            }
        }
    }

    fn claim_interval(&self) -> Option<Duration> {
        Some((self.connection.address.lease / 20).min(Duration::from_millis(250)))
    }

    fn load(&mut self, loads: &[Load]) -> Result<Vec<Loaded>, StoreError> {
        Ok(self.connection.call(async |session| session.load(loads).await)?)
    }

    fn sift(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<Option<State>>, StoreError> {
        Ok(self.connection.call(async |session| session.sift(fingerprints).await)?)
    }

    fn depths(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<u8>, StoreError> {
        if self.format == 1 {
            return Ok(vec![0; fingerprints.len()]);
        }
        Ok(self.connection.call(async |session| session.depths(fingerprints).await)?)
    }

    fn commit(&mut self, batch: Batch) -> Result<Committed, StoreError> {
        self.migrate()?;
        let Some(slots) = self.apply(&batch)? else {
            self.lease = None;
            return Ok(Committed { fenced: true, census: self.census()?, ..Committed::default() });
        };
        let mut unparked = Vec::new();
        if !batch.unparked.is_empty() {
            let rows = self.connection.call(async |session| session.hosts(Some(&batch.unparked)).await)?;
            unparked.extend(rows.into_iter().map(|row| row.claim));
        }
        Ok(Committed { fenced: false, slots, unparked, census: self.census()? })
    }

    fn find(&mut self, host: &Host, fingerprint: Fingerprint) -> Result<Option<Found>, StoreError> {
        Ok(self.connection.call(async |session| session.find(host, fingerprint).await)?)
    }

    fn scan(&mut self, from: u64, limit: usize) -> Result<(Vec<Vec<u8>>, Option<u64>), StoreError> {
        Ok(self.connection.call(async |session| session.scan(from, limit).await)?)
    }

    fn hosts(&mut self, only: Option<&Host>) -> Result<Vec<HostRow>, StoreError> {
        Ok(self.connection.call(async |session| session.hosts(only.map(std::slice::from_ref)).await)?)
    }

    fn memos(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        Ok(self.connection.call(async |session| session.memos(prefix).await)?)
    }

    fn set_memo_once(&mut self, key: &str, value: Vec<u8>) -> Result<Vec<u8>, StoreError> {
        self.migrate()?;
        let sql = "INSERT INTO memos VALUES (sha256($1), $1, $2) \
                   ON CONFLICT (key_sha256) DO UPDATE SET value = memos.value RETURNING value";
        let set = async |session: &mut session::Session| {
            Ok(session.query_one(sql, &[&key.as_bytes(), &value]).await?.try_get(0)?)
        };
        Ok(self.connection.call(set)?)
    }

    fn census(&mut self) -> Result<Census, StoreError> {
        Ok(self.connection.call(async |session| session.census().await)?)
    }

    fn close(&mut self) -> Result<(), StoreError> {
        if let Some(Lease { worker, .. }) = self.lease.take() {
            self.connection.call(async |session| session.query("SELECT leave($1)", &[&worker]).await)?;
        }
        Ok(())
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").field("label", &self.label()).finish_non_exhaustive()
    }
}

/// Never 0. It is chosen here, so that a first call can be repeated like any other.
fn random_id() -> i64 {
    RandomState::new().hash_one(()).cast_signed() | 1
}
