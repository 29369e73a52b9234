-- One schema holds one crawl. Whatever writes calls take_turn() first, so writers never interleave or deadlock.
-- Names, keys and payloads are bytea: any bytes, in any database encoding.

CREATE TABLE format (version int NOT NULL);

CREATE TABLE crawl (
    -- Numbers the rows and records, and grows with whatever else may give a worker something to do.
    serial bigint NOT NULL DEFAULT 0,
    active_hosts bigint NOT NULL DEFAULT 0,
    pages bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0,
    pass bigint NOT NULL DEFAULT 0
);
INSERT INTO crawl DEFAULT VALUES;

CREATE TABLE census (state smallint PRIMARY KEY, urls bigint NOT NULL);

-- A row is a lease. Once it is gone its id is never used again, which fences the worker that had it.
CREATE TABLE workers (
    id bigint PRIMARY KEY,
    name bytea NOT NULL,
    address inet DEFAULT inet_client_addr(),
    lease interval NOT NULL,
    expires timestamptz NOT NULL,
    -- Until then it takes over from nobody.
    lenient_until timestamptz NOT NULL DEFAULT '-infinity',
    last_call bigint NOT NULL DEFAULT 0,
    active_hosts bigint NOT NULL DEFAULT 0,
    -- The crawl's serial when it last had nothing to do, or null while it works.
    rested_at bigint
);

-- The answer to each client's last commit, in case that is sent again.
CREATE TABLE receipts (
    client bigint PRIMARY KEY,
    call bigint NOT NULL,
    at timestamptz NOT NULL,
    base bigint NOT NULL,
    taken bool[] NOT NULL,
    owned bool[] NOT NULL
);

CREATE TABLE hosts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name bytea NOT NULL,
    -- A worker, or 0.
    owner bigint NOT NULL DEFAULT 0,
    -- The crawl's serial when there was last something to tell the owner.
    news bigint NOT NULL DEFAULT 0,
    queued bigint NOT NULL DEFAULT 0,
    parked bigint NOT NULL DEFAULT 0,
    -- 2 is active: it has queued rows. Indexing this, and not the counts, keeps most updates out of the indexes.
    work smallint GENERATED ALWAYS AS (CASE WHEN queued > 0 THEN 2 WHEN parked > 0 THEN 1 ELSE 0 END) STORED,
    -- A worker that lost its lease may have sent to it since saved_at.
    unsure bool NOT NULL DEFAULT false,
    state bytea,
    saved_at timestamptz
) WITH (fillfactor = 60);
-- A B-tree would limit the length of a name.
CREATE INDEX ON hosts USING hash (name);
CREATE INDEX ON hosts (owner, work, id);
CREATE INDEX ON hosts (owner, news);

CREATE TABLE queue (
    host bigint,
    rank bigint,
    serial bigint,
    fingerprint bigint,
    job bytea NOT NULL,
    PRIMARY KEY (host, rank, serial)
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE TABLE parked (
    host bigint,
    serial bigint,
    rank bigint NOT NULL,
    fingerprint bigint,
    job bytea NOT NULL,
    PRIMARY KEY (host, serial)
);

CREATE TABLE urls (
    fingerprint bigint PRIMARY KEY,
    serial bigint NOT NULL,
    state smallint NOT NULL,
    record bytea,
    depth smallint NOT NULL DEFAULT 0
);
CREATE INDEX ON urls (serial) WHERE record IS NOT NULL;

CREATE TABLE rules (host bigint, origin_sha256 bytea, rules bytea NOT NULL, PRIMARY KEY (host, origin_sha256));

CREATE TABLE memos (key_sha256 bytea PRIMARY KEY, key bytea NOT NULL, value bytea NOT NULL);
