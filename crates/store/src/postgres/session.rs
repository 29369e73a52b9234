//! One connection, set up for one crawl.

use std::collections::HashMap;
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};

use super::PostgresStore;
use super::address::Address;
use super::db_error::DbError;
use super::servers::{Route, Server};

/// The planner is held to index lookups, which stay right however fast the tables grow.
const SETTINGS: &str = "
    SELECT set_config(name, value, false) FROM (VALUES
        ('search_path', quote_ident($1)),
        ('lock_timeout', $2),
        ('idle_in_transaction_session_timeout', $3),
        ('frontier.format', $4),
        ('statement_timeout', '0'),
        ('default_transaction_isolation', 'read committed'),
        ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),
        ('tcp_keepalives_idle', '60'),
        ('client_min_messages', 'error'),
        ('work_mem', '32MB'),
        ('enable_seqscan', 'off'),
        ('enable_bitmapscan', 'off'),
        ('plan_cache_mode', 'force_generic_plan'),
        ('jit', 'off')
    ) setting (name, value)";

const ROLE: &str = "SELECT current_setting('transaction_read_only')::bool, pg_is_in_recovery()";

/// No timeout of the server's ends a session whose client stalls in the middle of a request or its answer.
const EVICT: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()
        AND (classid, objid, objsubid) = (1718775662, hashtext(current_setting('search_path'))::oid, 2)
        AND wait_event_type = 'Client' AND xact_start < now() - current_setting('lock_timeout')::interval";

type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Session {
    pub(super) client: Client,
    pub(super) is_read_only: bool,
    pub(super) is_standby: bool,
    statements: HashMap<&'static str, Statement>,
    connection: AbortHandle,
}

impl Session {
    /// Must be polled within the store's runtime.
    pub(super) async fn open(address: &Address, server: &Server, route: Route) -> Result<Self, DbError> {
        let (mode, connector) = address.tls.connector(route).map_err(DbError::TlsFiles)?;
        let mut config = address.config.clone();
        config.host(&server.host).port(server.port).ssl_mode(mode);
        if let Route::Tcp(ip) = route {
            config.hostaddr(ip);
        }
        let (client, connection) = config.connect(connector).await.map_err(|error| {
            // The error's kind is private.
            if address.tls.verifies_by_default(route) && error.to_string().contains("TLS") {
                DbError::Unverified(error)
            } else {
                DbError::Connecting(error)
            }
        })?;
        let connection = tokio::spawn(connection).abort_handle();
        let mut session =
            Self { client, is_read_only: false, is_standby: false, statements: HashMap::new(), connection };
        let [lock, idle] = [address.lease / 8, address.lease.max(Duration::from_secs(5))];
        let [lock, idle] = [lock, idle].map(|time| time.as_millis().to_string());
        let format = PostgresStore::FORMAT.to_string();
        session.client.execute(SETTINGS, &[&address.schema, &lock, &idle, &format]).await?;
        let role = session.client.query_one(ROLE, &[]).await?;
        (session.is_read_only, session.is_standby) = (role.try_get(0)?, role.try_get(1)?);
        Ok(session)
    }

    pub(super) async fn query(
        &mut self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, DbError> {
        let statement = self.prepared(sql).await?;
        Ok(self.client.query(&statement, parameters).await?)
    }

    pub(super) async fn query_one(
        &mut self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Row, DbError> {
        let statement = self.prepared(sql).await?;
        Ok(self.client.query_one(&statement, parameters).await?)
    }

    async fn prepared(&mut self, sql: &'static str) -> Result<Statement, DbError> {
        if !self.statements.contains_key(sql) {
            self.statements.insert(sql, self.client.prepare(sql).await?);
        }
        Ok(self.statements[sql].clone())
    }

    /// Ends the session of a worker that has the crawl's turn and has stalled. Its commit is rolled back.
    pub(super) async fn evict_stalled(&self) {
        // Only a session of the same role may be ended. The wait for any other goes on, and is logged.
        let _ = self.client.batch_execute("ROLLBACK").await;
        let _ = self.client.batch_execute(EVICT).await;
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // It would otherwise wait for answers that may never come.
        self.connection.abort();
    }
}
