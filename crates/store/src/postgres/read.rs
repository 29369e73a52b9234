//! The questions that change nothing.

use std::time::Duration;

use frontier_scheduler::store::{Census, Claim, Found, HostRow, HostState, Load, Loaded, Slot, Spent, State};
use frontier_scheduler::{Fingerprint, Host};
use tokio_postgres::Row;

use super::Worker;
use super::columns::signed;
use super::db_error::DbError;
use super::session::Session;

const ROWS: &str = "
    SELECT n, q.rank, q.serial, q.job
    FROM unnest($1::bytea[], $2::bigint[], $3::bigint[], $4::bigint[]) WITH ORDINALITY l (name, rank, serial, most, n),
    LATERAL (
        SELECT * FROM queue
        WHERE host = (SELECT id FROM hosts WHERE name = l.name) AND (rank, serial) > (l.rank, l.serial)
        ORDER BY rank, serial LIMIT most
    ) q
    ORDER BY n, q.rank, q.serial";

const STATES: &str = "
    SELECT n, unsure, ARRAY(SELECT rules FROM rules WHERE host = h.id) AS rules,
        state, extract(epoch FROM now() - saved_at)::float8 AS age
    FROM unnest($1::bytea[]) WITH ORDINALITY l (name, n), LATERAL (SELECT * FROM hosts WHERE name = l.name LIMIT 1) h";

const NAMED_HOSTS: &str = "
    SELECT h.name, queued, parked, state, extract(epoch FROM now() - saved_at)::float8 AS age
    FROM unnest($1::bytea[]) WITH ORDINALITY l (name, n), LATERAL (SELECT * FROM hosts WHERE name = l.name LIMIT 1) h
    ORDER BY n";

const ALL_HOSTS: &str = "SELECT name, queued, parked, state, extract(epoch FROM now() - saved_at)::float8 AS age FROM hosts ORDER BY name";

const SIFT: &str = "
    SELECT ARRAY(
        SELECT (SELECT state FROM urls WHERE fingerprint = wanted)
        FROM unnest($1::bigint[]) WITH ORDINALITY f (wanted, n) ORDER BY n
    )";

const DEPTHS: &str = "
    SELECT ARRAY(
        SELECT coalesce((SELECT depth FROM urls WHERE fingerprint = wanted), 0::smallint)
        FROM unnest($1::bigint[]) WITH ORDINALITY f (wanted, n) ORDER BY n
    )";

const FIND: &str = "
    SELECT record, q.job, (SELECT count(*) FROM queue WHERE host = q.host AND (rank, serial) < (q.rank, q.serial))
    FROM urls LEFT JOIN LATERAL (
        SELECT * FROM queue
        WHERE record IS NULL AND host = (SELECT id FROM hosts WHERE name = $1) AND fingerprint = $2
        ORDER BY rank, serial LIMIT 1
    ) q ON true
    WHERE urls.fingerprint = $2";

const SCAN: &str =
    "SELECT serial, record FROM urls WHERE record IS NOT NULL AND serial >= $1 ORDER BY serial LIMIT $2";

const MEMOS: &str = "SELECT key, value FROM memos WHERE substr(key, 1, length($1::bytea)) = $1 ORDER BY key";

const CENSUS: &str = "
    SELECT pages, bytes, pass, ARRAY(SELECT (SELECT urls FROM census WHERE state = n) FROM generate_series(0, 8) n)
    FROM crawl";

const WORKERS: &str = "
    SELECT name, address, active_hosts, expires > now(), rested_at IS NOT NULL FROM workers ORDER BY name, id";

impl Session {
    pub(super) async fn load(&mut self, loads: &[Load]) -> Result<Vec<Loaded>, DbError> {
        let mut loaded = vec![Loaded::default(); loads.len()];
        let names: Vec<_> = loads.iter().map(|load| load.host.as_str().as_bytes()).collect();
        let numbers = |of: fn(&Load) -> u64| loads.iter().map(|load| capped(of(load))).collect::<Vec<_>>();
        let ranks = numbers(|load| load.after.rank.into());
        let serials = numbers(|load| load.after.serial);
        let limits = numbers(|load| load.limit as u64);
        for row in self.query(ROWS, &[&names, &ranks, &serials, &limits]).await? {
            let slot = Slot { rank: number(&row, 1)? as u32, serial: number(&row, 2)? };
            loaded[number(&row, 0)? as usize - 1].rows.push((slot, row.try_get(3)?));
        }
        let wanted: Vec<_> =
            loads.iter().zip(names).map(|(load, name)| load.with_host.then_some(name)).collect();
        if wanted.iter().any(Option::is_some) {
            for row in self.query(STATES, &[&wanted]).await? {
                let loaded = &mut loaded[number(&row, 0)? as usize - 1];
                (loaded.unsure, loaded.rules, loaded.state) =
                    (row.try_get(1)?, row.try_get(2)?, state(&row)?);
            }
        }
        Ok(loaded)
    }

    pub(super) async fn sift(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<Option<State>>, DbError> {
        let fingerprints: Vec<_> = fingerprints.iter().copied().map(signed).collect();
        let states: Vec<Option<i16>> = self.query_one(SIFT, &[&fingerprints]).await?.try_get(0)?;
        Ok(states.into_iter().map(|state| State::ALL.get(state? as usize).copied()).collect())
    }

    pub(super) async fn depths(&mut self, fingerprints: &[Fingerprint]) -> Result<Vec<u8>, DbError> {
        let fingerprints: Vec<_> = fingerprints.iter().copied().map(signed).collect();
        let depths: Vec<i16> = self.query_one(DEPTHS, &[&fingerprints]).await?.try_get(0)?;
        Ok(depths.into_iter().map(|depth| depth as u8).collect())
    }

    pub(super) async fn find(
        &mut self,
        host: &Host,
        fingerprint: Fingerprint,
    ) -> Result<Option<Found>, DbError> {
        let rows = self.query(FIND, &[&host.as_str().as_bytes(), &signed(fingerprint)]).await?;
        let Some(row) = rows.first() else { return Ok(None) };
        Ok(match (row.try_get(0)?, row.try_get(1)?) {
            (Some(record), _) => Some(Found::Record(record)),
            (None, Some(bytes)) => Some(Found::Queued { bytes, ahead: number(row, 2)? }),
            (None, None) => None,
        })
    }

    pub(super) async fn scan(
        &mut self,
        from: u64,
        limit: usize,
    ) -> Result<(Vec<Vec<u8>>, Option<u64>), DbError> {
        let rows = self.query(SCAN, &[&capped(from), &capped((limit as u64).saturating_add(1))]).await?;
        let records = rows.iter().take(limit).map(|row| row.try_get(1)).collect::<Result<_, _>>()?;
        Ok((records, rows.get(limit).map(|row| number(row, 0)).transpose()?))
    }

    /// These hosts in this order, or else all of them.
    pub(super) async fn hosts(&mut self, only: Option<&[Host]>) -> Result<Vec<HostRow>, DbError> {
        let rows = match only {
            Some(hosts) => {
                let names: Vec<_> = hosts.iter().map(|host| host.as_str().as_bytes()).collect();
                self.query(NAMED_HOSTS, &[&names]).await?
            }
            None => self.query(ALL_HOSTS, &[]).await?,
        };
        let host_row = |row: &Row| {
            let claim =
                Claim { host: host(row.try_get(0)?), queued: number(row, 1)?, parked: number(row, 2)? };
            Ok(HostRow { claim, state: state(row)? })
        };
        rows.iter().map(host_row).collect()
    }

    /// It waits for commits that are under way, since one may be the last of a worker that was just killed,
    /// and hold the checkpoint that its successor is asking for.
    pub(super) async fn memos(&mut self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, DbError> {
        self.query("SELECT take_turn()", &[]).await?;
        let rows = self.query(MEMOS, &[&prefix.as_bytes()]).await?;
        rows.iter()
            .map(|row| Ok((String::from_utf8_lossy(row.try_get(0)?).into(), row.try_get(1)?)))
            .collect()
    }

    pub(super) async fn census(&mut self) -> Result<Census, DbError> {
        let row = self.query_one(CENSUS, &[]).await?;
        let counts: Vec<Option<i64>> = row.try_get(3)?;
        Ok(Census {
            urls: std::array::from_fn(|state| {
                counts.get(state).copied().flatten().unwrap_or(0).cast_unsigned()
            }),
            spent: Spent { pages: number(&row, 0)?, bytes: number(&row, 1)? },
            pass: number(&row, 2)? as u32,
        })
    }

    pub(super) async fn workers(&mut self) -> Result<Vec<Worker>, DbError> {
        let worker = |row: &Row| {
            Ok(Worker {
                name: String::from_utf8_lossy(row.try_get(0)?).into(),
                address: row.try_get(1)?,
                hosts: number(row, 2)?,
                alive: row.try_get(3)?,
                resting: row.try_get(4)?,
            })
        };
        self.query(WORKERS, &[]).await?.iter().map(worker).collect()
    }
}

pub(super) fn host(name: &[u8]) -> Host {
    Host::stored(&String::from_utf8_lossy(name))
}

fn number(row: &Row, index: usize) -> Result<u64, DbError> {
    Ok(row.try_get::<_, i64>(index)?.cast_unsigned())
}

fn capped(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn state(row: &Row) -> Result<Option<HostState>, DbError> {
    let Some(bytes) = row.try_get("state")? else { return Ok(None) };
    // It is negative if the database's clock has been set back.
    let age = Duration::try_from_secs_f64(row.try_get("age")?).unwrap_or_default();
    Ok(Some(HostState { bytes, age: Some(age) }))
}
