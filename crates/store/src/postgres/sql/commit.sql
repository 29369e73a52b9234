-- A commit is one statement, so the turn is never held while the server waits for a worker's next step.
-- Rows are looked up one key at a time and never joined: statistics lag far behind a young crawl.

-- The check stops a worker that was running when the schema was migrated. Each session says which version it writes.
CREATE OR REPLACE FUNCTION take_turn() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1718775662, hashtext(current_setting('search_path')));
    IF NOT EXISTS (SELECT FROM format WHERE version::text = current_setting('frontier.format', true)) THEN
        RAISE 'a newer version has migrated this crawl; upgrade this worker, then run it again to continue';
    END IF;
END $$;

-- Sets the states of URLs that are in no higher state than `replaces` (-1 is unknown), and says which it took.
-- A URL that occurs several times has a later round each time. A null fingerprint is always taken.
CREATE FUNCTION mark(
    base bigint, fingerprints bigint[], rounds int[], replaces smallint[], states smallint[], depths smallint[],
    records bytea[]
) RETURNS bool[] LANGUAGE plpgsql AS $$
DECLARE
    taken bool[] := array_fill(true, ARRAY[cardinality(fingerprints)]);
    refused bigint;
BEGIN
    FOR this_round IN 1 .. coalesce((SELECT max(round) FROM unnest(rounds) round), 0) LOOP
        FOR refused IN
            WITH given AS MATERIALIZED (
                SELECT g.*, coalesce((SELECT u.state FROM urls u WHERE u.fingerprint = g.fingerprint), -1) AS was
                FROM unnest(fingerprints, rounds, replaces, states, depths, records)
                    WITH ORDINALITY g (fingerprint, round, most, state, depth, record, n)
                WHERE g.round = this_round AND g.fingerprint IS NOT NULL
            ), added AS (
                INSERT INTO urls SELECT fingerprint, base + n, state, record, depth FROM given WHERE was = -1
            ), replaced AS (
                INSERT INTO urls SELECT fingerprint, base + n, state, record, depth FROM given WHERE was BETWEEN 0 AND most
                ON CONFLICT (fingerprint) DO UPDATE
                SET serial = excluded.serial, state = excluded.state, record = excluded.record,
                    depth = least(urls.depth, excluded.depth)
            ), counted AS (
                INSERT INTO census
                SELECT shift.state, sum(shift.by)
                FROM given, LATERAL (VALUES (given.state, 1), (was, -1)) shift (state, by)
                WHERE was <= most AND shift.state >= 0 GROUP BY shift.state
                ON CONFLICT (state) DO UPDATE SET urls = census.urls + excluded.urls
            )
            SELECT n FROM given WHERE was > most
        LOOP
            taken[refused] := false;
        END LOOP;
    END LOOP;
    RETURN taken;
END $$;

-- Moves a host's shelf into its queue, and says how many rows it had.
CREATE OR REPLACE FUNCTION unpark(base bigint, of_host bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    moved bigint;
    fingerprints bigint[];
    queued smallint[];
    size int[];
BEGIN
    WITH gone AS (
        DELETE FROM parked WHERE host = of_host RETURNING *
    ), back AS (
        INSERT INTO queue SELECT host, rank, base + row_number() OVER (ORDER BY serial), fingerprint, job FROM gone
    )
    SELECT count(*), array_agg(DISTINCT fingerprint) FILTER (WHERE fingerprint IS NOT NULL) INTO moved, fingerprints FROM gone;
    IF fingerprints IS NOT NULL THEN
        size := ARRAY[cardinality(fingerprints)];
        queued := array_fill(8, size);
        PERFORM mark(base, fingerprints, array_fill(1, size), queued, queued, array_fill(255::smallint, size), '{}');
    END IF;
    RETURN moved;
END $$;

-- Applies a batch, whose rows name their hosts by index into `host_names`. Gives no row if the worker is fenced.
-- `me` is 0 for a client that is not a worker.
CREATE FUNCTION apply_batch(
    this_client bigint, this_call bigint, me bigint,
    host_names bytea[], host_states bytea[], host_unparks bool[], host_releases bool[],
    removed_hosts int[], removed_ranks bigint[], removed_serials bigint[],
    record_fingerprints bigint[], record_rounds int[], record_replaces smallint[], record_states smallint[],
    record_depths smallint[], record_bytes bytea[],
    offer_hosts int[], offer_ranks bigint[], offer_fingerprints bigint[], offer_jobs bytea[],
    offer_rounds int[], offer_replaces smallint[], offer_depths smallint[],
    lowered_fingerprints bigint[], lowered_depths smallint[],
    parked_hosts int[], parked_ranks bigint[], parked_fingerprints bigint[], parked_jobs bytea[],
    rule_hosts int[], rule_origins bytea[], rule_bytes bytea[],
    memo_keys bytea[], memo_values bytea[],
    new_pass bool, spent_pages bigint, spent_bytes bigint
) RETURNS SETOF receipts LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[] := '{}';
    owners bigint[] := '{}';
    queued_before bigint[] := '{}';
    added bigint[] := array_fill(0, ARRAY[cardinality(host_names)]);
    removed bigint[] := added;
    shelved bigint[] := added;
    is_taken bool[];
    is_owned bool[] := '{}';
    last_serial bigint;
    offer_base bigint;
    activated bigint := 0;
    moved bigint;
    new_owner bigint;
    was_active int;
    is_active int;
    known record;
    item record;
BEGIN
    PERFORM take_turn();
    RETURN QUERY SELECT * FROM receipts WHERE client = this_client AND call >= this_call;
    IF FOUND THEN
        RETURN;
    END IF;
    IF me <> 0 AND NOT EXISTS (SELECT FROM workers WHERE id = me) THEN
        RETURN;
    END IF;
    SELECT serial INTO last_serial FROM crawl;

    FOR item IN SELECT * FROM unnest(host_names) WITH ORDINALITY h (name, n) LOOP
        SELECT id, owner, queued INTO known FROM hosts WHERE name = item.name;
        IF NOT FOUND THEN
            INSERT INTO hosts (name) VALUES (item.name) RETURNING id, owner, queued INTO known;
        END IF;
        ids[item.n] := known.id;
        owners[item.n] := known.owner;
        queued_before[item.n] := known.queued;
    END LOOP;

    FOR n IN 1 .. cardinality(removed_hosts) LOOP
        DELETE FROM queue WHERE host = ids[removed_hosts[n]] AND rank = removed_ranks[n] AND serial = removed_serials[n];
        removed[removed_hosts[n]] := removed[removed_hosts[n]] + FOUND::int;
    END LOOP;

    PERFORM mark(
        last_serial, record_fingerprints, record_rounds, record_replaces, record_states, record_depths, record_bytes
    );
    offer_base := last_serial + cardinality(record_fingerprints);

    is_taken := mark(
        offer_base, offer_fingerprints, offer_rounds, offer_replaces,
        array_fill(8::smallint, ARRAY[cardinality(offer_hosts)]), offer_depths, '{}'
    );
    INSERT INTO queue
    SELECT ids[host], rank, offer_base + n, fingerprint, job
    FROM unnest(offer_hosts, offer_ranks, offer_fingerprints, offer_jobs, is_taken)
        WITH ORDINALITY o (host, rank, fingerprint, job, wanted, n)
    WHERE wanted;
    FOR item IN SELECT host, count(*) FROM unnest(offer_hosts, is_taken) o (host, wanted) WHERE wanted GROUP BY host LOOP
        added[item.host] := item.count;
    END LOOP;
    last_serial := offer_base + cardinality(offer_hosts);

    FOR item IN SELECT * FROM unnest(lowered_fingerprints, lowered_depths) l (fingerprint, depth) LOOP
        UPDATE urls SET depth = item.depth WHERE fingerprint = item.fingerprint AND depth > item.depth;
    END LOOP;

    INSERT INTO parked
    SELECT ids[host], last_serial + n, rank, fingerprint, job
    FROM unnest(parked_hosts, parked_ranks, parked_fingerprints, parked_jobs)
        WITH ORDINALITY p (host, rank, fingerprint, job, n);
    FOR item IN SELECT host, count(*) FROM unnest(parked_hosts) host GROUP BY host LOOP
        shelved[item.host] := item.count;
    END LOOP;
    last_serial := last_serial + cardinality(parked_hosts) + (new_pass OR true = ANY (host_releases))::int;

    FOR item IN
        SELECT * FROM unnest(host_states, host_unparks, host_releases) WITH ORDINALITY h (state, unparks, releases, n)
    LOOP
        moved := CASE WHEN item.unparks THEN unpark(last_serial, ids[item.n]) ELSE 0 END;
        last_serial := last_serial + moved;
        new_owner := CASE WHEN item.releases AND owners[item.n] = me THEN 0 ELSE owners[item.n] END;
        is_owned[item.n] := new_owner = me AND me <> 0;
        UPDATE hosts SET
            queued = queued + added[item.n] + moved - removed[item.n],
            parked = parked + shelved[item.n] - moved,
            owner = new_owner,
            news = CASE WHEN new_owner NOT IN (0, me) AND added[item.n] + moved > 0 THEN last_serial ELSE news END,
            state = coalesce(item.state, state),
            saved_at = CASE WHEN item.state IS NULL THEN saved_at ELSE clock_timestamp() END,
            unsure = unsure AND item.state IS NULL
        WHERE id = ids[item.n]
        RETURNING (queued > 0)::int INTO is_active;

        was_active := (queued_before[item.n] > 0)::int;
        activated := activated + is_active - was_active;
        IF owners[item.n] <> 0 AND (is_active <> was_active OR new_owner = 0) THEN
            UPDATE workers SET active_hosts = active_hosts - was_active + is_active * (new_owner <> 0)::int
            WHERE id = owners[item.n];
        END IF;
    END LOOP;

    FOR item IN SELECT * FROM unnest(rule_hosts, rule_origins, rule_bytes) r (host, origin, bytes) LOOP
        INSERT INTO rules VALUES (ids[item.host], sha256(item.origin), item.bytes)
        ON CONFLICT (host, origin_sha256) DO UPDATE SET rules = excluded.rules;
    END LOOP;
    FOR item IN SELECT * FROM unnest(memo_keys, memo_values) m (key, value) LOOP
        INSERT INTO memos VALUES (sha256(item.key), item.key, item.value)
        ON CONFLICT (key_sha256) DO UPDATE SET value = excluded.value;
    END LOOP;

    UPDATE crawl SET
        serial = last_serial,
        active_hosts = active_hosts + activated,
        pages = CASE WHEN new_pass THEN 0 ELSE pages END + spent_pages,
        bytes = CASE WHEN new_pass THEN 0 ELSE bytes END + spent_bytes,
        pass = pass + new_pass::int;
    DELETE FROM receipts WHERE client = this_client;
    RETURN QUERY
        INSERT INTO receipts VALUES (this_client, this_call, now(), offer_base, is_taken, is_owned) RETURNING *;
END $$;
