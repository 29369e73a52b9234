//! Makes a crawl's schema, or checks and migrates the one that is there. Each is one transaction.

use super::PostgresStore;
use super::db_error::DbError;
use super::reconnecting::Reconnecting;
use super::session::Session;
use crate::Error;

/// Whether the schema has our table of versions, and whether it has any table.
const SURVEY: &str = "
    SELECT coalesce(bool_or(relname = 'format'), false), count(*) > 0
    FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1";

/// Takes the crawl's turn before there is a function to do so. `IF NOT EXISTS` would ask for the right to create a
/// schema even where one has been made for us, and a schema that we may not use would seem to be empty.
const BEGIN: &str = "
    BEGIN;
    DO $$ DECLARE name text := current_setting('search_path'); BEGIN
        PERFORM pg_advisory_xact_lock(1718775662, hashtext(name));
        IF NOT EXISTS (SELECT FROM pg_namespace WHERE quote_ident(nspname) = name) THEN
            EXECUTE 'CREATE SCHEMA ' || name;
        ELSIF NOT has_schema_privilege((parse_ident(name))[1], 'USAGE') THEN
            RAISE insufficient_privilege USING MESSAGE = 'permission denied for schema ' || name;
        END IF;
    END $$";

const TABLES: &str = include_str!("sql/tables.sql");
const FROM_1: &str = include_str!("sql/from_1.sql");
const FUNCTIONS: &str = concat!(include_str!("sql/commit.sql"), include_str!("sql/lease.sql"));

/// Questions are answered from a schema of version 1 as it is, so that its workers can go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Reading,
    Writing,
}

enum Found {
    Nothing,
    Foreign,
    Version(i32),
}

/// Gives the version that the schema then has.
pub(super) fn prepare(connection: &mut Reconnecting, purpose: Purpose) -> Result<u32, Error> {
    let address = connection.address.clone();
    let found = connection.call(async |session| {
        session.client.batch_execute(BEGIN).await?;
        let found = match survey(session, &address.schema).await? {
            Found::Nothing => install(session, TABLES).await?,
            Found::Version(1) if purpose == Purpose::Writing => install(session, FROM_1).await?,
            found => found,
        };
        session.client.batch_execute("COMMIT").await?;
        Ok(found)
    })?;
    let store = address.label.clone();
    match found {
        Found::Version(found @ 1..) if found.cast_unsigned() <= PostgresStore::FORMAT => {
            Ok(found.cast_unsigned())
        }
        Found::Version(found @ 1..) => Err(Error::NewerSchema { store, found: found.cast_unsigned() }),
        _ => {
            let cause =
                format!("the schema {} holds something else; choose another crawl name", address.schema);
            Err(Error::Database { store, cause })
        }
    }
}

async fn install(session: &Session, tables: &str) -> Result<Found, DbError> {
    let version = PostgresStore::FORMAT.cast_signed();
    session
        .client
        .batch_execute(&format!("{tables}{FUNCTIONS}INSERT INTO format VALUES ({version})"))
        .await?;
    Ok(Found::Version(version))
}

async fn survey(session: &Session, schema: &str) -> Result<Found, DbError> {
    let row = session.client.query_one(SURVEY, &[&schema]).await?;
    Ok(match (row.try_get(0)?, row.try_get(1)?) {
        (true, _) => {
            let row = session.client.query_one("SELECT coalesce(max(version), 0) FROM format", &[]).await?;
            Found::Version(row.try_get(0)?)
        }
        (false, true) => Found::Foreign,
        (false, false) => Found::Nothing,
    })
}
