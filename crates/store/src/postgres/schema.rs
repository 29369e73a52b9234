//! Makes a crawl's schema, or checks the version of the one that is there.

use super::PostgresStore;
use super::link::Link;
use super::session::Session;
use super::trouble::Trouble;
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

const CREATE: &str =
    concat!(include_str!("sql/tables.sql"), include_str!("sql/commit.sql"), include_str!("sql/lease.sql"),);

enum Found {
    Nothing,
    Foreign,
    Version(i32),
}

pub(super) fn prepare(link: &mut Link) -> Result<(), Error> {
    let address = link.address.clone();
    let found = link.call(async |session| {
        session.client.batch_execute(BEGIN).await?;
        let found = survey(session, &address.schema).await?;
        if let Found::Nothing = found {
            session.client.batch_execute(CREATE).await?;
            session
                .client
                .execute("INSERT INTO format VALUES ($1)", &[&PostgresStore::FORMAT.cast_signed()])
                .await?;
        }
        session.client.batch_execute("COMMIT").await?;
        Ok(found)
    })?;
    let store = address.label.clone();
    match found {
        Found::Nothing => Ok(()),
        Found::Version(found) if found.cast_unsigned() == PostgresStore::FORMAT => Ok(()),
        Found::Version(found @ 1..) => Err(Error::NewerSchema { store, found: found.cast_unsigned() }),
        Found::Version(_) | Found::Foreign => {
            let cause =
                format!("the schema {} holds something else; choose another crawl name", address.schema);
            Err(Error::Database { store, cause })
        }
    }
}

async fn survey(session: &Session, schema: &str) -> Result<Found, Trouble> {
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
