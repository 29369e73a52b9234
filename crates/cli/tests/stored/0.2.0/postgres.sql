--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: frontier_default; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA frontier_default;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: receipts; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.receipts (
    client bigint NOT NULL,
    call bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    base bigint NOT NULL,
    taken boolean[] NOT NULL,
    owned boolean[] NOT NULL
);


--
-- Name: apply_batch(bigint, bigint, bigint, bytea[], bytea[], boolean[], boolean[], integer[], bigint[], bigint[], bigint[], integer[], smallint[], smallint[], smallint[], bytea[], integer[], bigint[], bigint[], bytea[], integer[], smallint[], smallint[], bigint[], smallint[], integer[], bigint[], bigint[], bytea[], integer[], bytea[], bytea[], bytea[], bytea[], boolean, bigint, bigint); Type: FUNCTION; Schema: frontier_default; Owner: -
--

CREATE FUNCTION frontier_default.apply_batch(this_client bigint, this_call bigint, me bigint, host_names bytea[], host_states bytea[], host_unparks boolean[], host_releases boolean[], removed_hosts integer[], removed_ranks bigint[], removed_serials bigint[], record_fingerprints bigint[], record_rounds integer[], record_replaces smallint[], record_states smallint[], record_depths smallint[], record_bytes bytea[], offer_hosts integer[], offer_ranks bigint[], offer_fingerprints bigint[], offer_jobs bytea[], offer_rounds integer[], offer_replaces smallint[], offer_depths smallint[], lowered_fingerprints bigint[], lowered_depths smallint[], parked_hosts integer[], parked_ranks bigint[], parked_fingerprints bigint[], parked_jobs bytea[], rule_hosts integer[], rule_origins bytea[], rule_bytes bytea[], memo_keys bytea[], memo_values bytea[], new_pass boolean, spent_pages bigint, spent_bytes bigint) RETURNS SETOF frontier_default.receipts
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: claim(bigint, bigint, bigint, bytea, double precision, boolean); Type: FUNCTION; Schema: frontier_default; Owner: -
--

CREATE FUNCTION frontier_default.claim(me bigint, this_call bigint, heard bigint, my_name bytea, lease_seconds double precision, resting boolean, OUT told bigint, OUT gained bytea[], OUT gained_queued bigint[], OUT gained_parked bigint[], OUT wanted_back bytea[], OUT busy_elsewhere boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- Hosts that change hands in one call.
    most CONSTANT bigint := 2000;
    my_lease interval := make_interval(secs => lease_seconds);
    moment timestamptz;
    mine workers;
    dead bigint;
    share bigint;
    active bigint[] := '{}';
    dormant bigint[] := '{}';
    host bigint;
BEGIN
    PERFORM take_turn();
    moment := clock_timestamp();
    SELECT * INTO mine FROM workers WHERE id = me;
    IF NOT FOUND AND heard IS NULL THEN
        INSERT INTO workers (id, name, lease, expires) VALUES (me, my_name, my_lease, moment) RETURNING * INTO mine;
        -- Whoever seems to rest must say so again, since it may be dead.
        UPDATE crawl SET serial = serial + 1;
    ELSIF NOT FOUND OR mine.last_call > this_call THEN
        RETURN;
    END IF;
    SELECT serial INTO told FROM crawl;

    -- If it was the database that was away, the others are about to come back too.
    IF mine.expires < moment THEN
        mine.lenient_until := moment + my_lease;
    END IF;
    -- The extra quarter is for requests that were under way, and for a clock that runs slow.
    FOR dead IN
        DELETE FROM workers WHERE moment > mine.lenient_until AND moment > expires + lease / 4 RETURNING id
    LOOP
        UPDATE hosts SET owner = 0, unsure = true WHERE owner = dead;
        told := told + 1;
    END LOOP;

    SELECT ceil(active_hosts / (SELECT count(*) FROM workers WHERE expires > moment OR id = me)::numeric)
    INTO share FROM crawl;
    -- Hosts that are left when a run ends are not passed from one leaving worker to the next.
    IF NOT resting OR mine.rested_at IS DISTINCT FROM told OR moment > mine.lenient_until THEN
        active := ARRAY(
            SELECT id FROM hosts WHERE owner = 0 AND work = 2
            ORDER BY owner, work, id LIMIT least(greatest(share - mine.active_hosts, 0), most)
        );
        dormant := ARRAY(SELECT id FROM hosts WHERE owner = 0 AND work = 1 ORDER BY owner, work, id LIMIT most);
    END IF;
    told := told + (cardinality(active || dormant) > 0)::int;
    FOREACH host IN ARRAY active || dormant LOOP
        UPDATE hosts SET owner = me, news = told WHERE id = host;
    END LOOP;

    SELECT coalesce(array_agg(name), '{}'), coalesce(array_agg(queued), '{}'), coalesce(array_agg(parked), '{}')
    INTO gained, gained_queued, gained_parked
    FROM (SELECT * FROM hosts WHERE owner = me AND news > coalesce(heard, 0) ORDER BY owner, news) changed;
    -- The slack keeps hosts from moving back and forth. The order names the same ones until they are released.
    wanted_back := ARRAY(
        SELECT name FROM hosts WHERE owner = me AND work = 2 AND mine.active_hosts > share + share / 16
        ORDER BY owner, work, id LIMIT least(greatest(mine.active_hosts - share, 0), most)
    );

    UPDATE workers SET
        expires = clock_timestamp() + my_lease,
        lenient_until = mine.lenient_until,
        last_call = this_call,
        active_hosts = active_hosts + cardinality(active),
        rested_at = CASE WHEN resting AND cardinality(gained || wanted_back) = 0 THEN told END
    WHERE id = me;
    UPDATE crawl SET serial = told WHERE serial <> told;
    busy_elsewhere := EXISTS (SELECT FROM workers WHERE id <> me AND rested_at IS DISTINCT FROM told)
        OR cardinality(wanted_back) > 0;
END $$;


--
-- Name: leave(bigint); Type: FUNCTION; Schema: frontier_default; Owner: -
--

CREATE FUNCTION frontier_default.leave(me bigint) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT take_turn();
    UPDATE crawl SET serial = serial + 1 WHERE EXISTS (SELECT FROM workers WHERE rested_at IS DISTINCT FROM serial);
    UPDATE workers SET lenient_until = clock_timestamp() + lease WHERE rested_at = (SELECT serial FROM crawl);
    UPDATE hosts SET owner = 0 WHERE owner = me;
    DELETE FROM workers WHERE id = me;
    DELETE FROM receipts WHERE at < now() - interval '30 days';
$$;


--
-- Name: mark(bigint, bigint[], integer[], smallint[], smallint[], smallint[], bytea[]); Type: FUNCTION; Schema: frontier_default; Owner: -
--

CREATE FUNCTION frontier_default.mark(base bigint, fingerprints bigint[], rounds integer[], replaces smallint[], states smallint[], depths smallint[], records bytea[]) RETURNS boolean[]
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: take_turn(); Type: FUNCTION; Schema: frontier_default; Owner: -
--

CREATE FUNCTION frontier_default.take_turn() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(1718775662, hashtext(current_setting('search_path')));
    IF NOT EXISTS (SELECT FROM format WHERE version::text = current_setting('frontier.format', true)) THEN
        RAISE 'a newer version has migrated this crawl; upgrade this worker, then run it again to continue';
    END IF;
END $$;


--
-- Name: unpark(bigint, bigint); Type: FUNCTION; Schema: frontier_default; Owner: -
--

CREATE FUNCTION frontier_default.unpark(base bigint, of_host bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: census; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.census (
    state smallint NOT NULL,
    urls bigint NOT NULL
);


--
-- Name: crawl; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.crawl (
    serial bigint DEFAULT 0 NOT NULL,
    active_hosts bigint DEFAULT 0 NOT NULL,
    pages bigint DEFAULT 0 NOT NULL,
    bytes bigint DEFAULT 0 NOT NULL,
    pass bigint DEFAULT 0 NOT NULL
);


--
-- Name: format; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.format (
    version integer NOT NULL
);


--
-- Name: hosts; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.hosts (
    id bigint NOT NULL,
    name bytea NOT NULL,
    owner bigint DEFAULT 0 NOT NULL,
    news bigint DEFAULT 0 NOT NULL,
    queued bigint DEFAULT 0 NOT NULL,
    parked bigint DEFAULT 0 NOT NULL,
    work smallint GENERATED ALWAYS AS (
CASE
    WHEN (queued > 0) THEN 2
    WHEN (parked > 0) THEN 1
    ELSE 0
END) STORED,
    unsure boolean DEFAULT false NOT NULL,
    state bytea,
    saved_at timestamp with time zone
)
WITH (fillfactor='60');


--
-- Name: hosts_id_seq; Type: SEQUENCE; Schema: frontier_default; Owner: -
--

ALTER TABLE frontier_default.hosts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frontier_default.hosts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: memos; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.memos (
    key_sha256 bytea NOT NULL,
    key bytea NOT NULL,
    value bytea NOT NULL
);


--
-- Name: parked; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.parked (
    host bigint NOT NULL,
    serial bigint NOT NULL,
    rank bigint NOT NULL,
    fingerprint bigint,
    job bytea NOT NULL
);


--
-- Name: queue; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.queue (
    host bigint NOT NULL,
    rank bigint NOT NULL,
    serial bigint NOT NULL,
    fingerprint bigint,
    job bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');


--
-- Name: rules; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.rules (
    host bigint NOT NULL,
    origin_sha256 bytea NOT NULL,
    rules bytea NOT NULL
);


--
-- Name: urls; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.urls (
    fingerprint bigint NOT NULL,
    serial bigint NOT NULL,
    state smallint NOT NULL,
    record bytea,
    depth smallint DEFAULT 0 NOT NULL
);


--
-- Name: workers; Type: TABLE; Schema: frontier_default; Owner: -
--

CREATE TABLE frontier_default.workers (
    id bigint NOT NULL,
    name bytea NOT NULL,
    address inet DEFAULT inet_client_addr(),
    lease interval NOT NULL,
    expires timestamp with time zone NOT NULL,
    lenient_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    last_call bigint DEFAULT 0 NOT NULL,
    active_hosts bigint DEFAULT 0 NOT NULL,
    rested_at bigint
);


--
-- Data for Name: census; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.census (state, urls) FROM stdin;
0	1
6	1
5	1
4	5
8	3
\.


--
-- Data for Name: crawl; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.crawl (serial, active_hosts, pages, bytes, pass) FROM stdin;
21	1	5	349	0
\.


--
-- Data for Name: format; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.format (version) FROM stdin;
2
\.


--
-- Data for Name: hosts; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.hosts (id, name, owner, news, queued, parked, unsure, state, saved_at) FROM stdin;
1	\\x70696e6e65642e74657374	0	3	3	1	f	\\x80000299b4d8d9069282ecb0020101000000b3e1def4eba3ad8fe2010705000100c7e6a80100000080ade204028ec332faa2dc0101ddd08d0500000000000000000001000304a3d9f1abf3bac3e07601b6978b9dedf2fc95c3010015687474703a2f2f70696e6e65642e746573742f676f04a3d9f1abf3bac3e076000100000000000000000000000000000000000000000000000000000000000000000000000000808080400002adc4a9c99addb9821400d3b8ebf78df1d789230018687474703a2f2f70696e6e65642e746573742f746865726500000000000000000000000000000000000000000000000000000000000000000000008020000002000005ae020000000000000000000000000000000000000000000000000000000000000000000000000181b3e2ff88dca69e87010018687474703a2f2f70696e6e65642e746573742f6661696c7305ae02000000000000000000000000000000000000000000000000000000000000000000000000000100000001010000000113687474703a2f2f70696e6e65642e746573742f0000000000000800000000000200000000080040400000000000004102000800000000800820000000000000000000	2026-12-31 09:02:17.648154+00
\.


--
-- Data for Name: memos; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.memos (key_sha256, key, value) FROM stdin;
\\x61dc149fcdf6324e266bdc90d2428c6ee73c9f400ca7044461d59c78223d1fcd	\\x6d656d6f2f63686172746572	\\x7b22666f726d6174223a322c2273657474696e6773223a22616c6c6f772d70726976617465203d205c2266616c73655c225c6e617373657473203d205c2273636f70655c225c6e64656c6179203d205c2230735c225c6e6578636c756465203d205b5c226c6566742d6f75745c225d5c6e666f6c6c6f772d686f73742d6c696e65203d205c2266616c73655c225c6e69676e6f72652d6e6f666f6c6c6f77203d205c2266616c73655c225c6e6c6561726e203d205c22747275655c225c6e6c6567616c2d6465706f736974203d205c2266616c73655c225c6e6d61782d626f6479203d205c22344769425c225c6e6d61782d7061676573203d205c22355c225c6e6d61782d726564697265637473203d205c2232305c225c6e6d61782d72657669736974203d205c223330646179735c225c6e6d61782d75726c2d6c656e677468203d205c22343039365c225c6e6d696e2d72657669736974203d205c223132685c225c6e6d6972726f72203d205c2266616c73655c225c6e6f70657261746f72203d205c2250696e6e65645c225c6e706163652d62792d646f6d61696e203d205c2266616c73655c225c6e7065722d686f7374203d205c22315c225c6e72656e646572203d205c226e6f6e655c225c6e72657472696573203d205c22335c225c6e73636f7065203d205c22686f73745c225c6e73637265656e73686f7473203d205c2266616c73655c225c6e7369676e61747572652d666f726d203d205c22636c6f7564666c6172655c225c6e736974652d636f6f6b696573203d205c22747275655c225c6e7374616c6c2d74696d656f7574203d205c223330735c225c6e74696d656f7574203d205c2236685c225c6e77617263203d205c22747275655c225c6e776172632d73697a65203d205c223147425c225c6e227d
\\xacba25512100f80b56fc3ccd14c65be55d94800cda77585c5f41a887e398f9be	\\x72756e	\\x800002000000
\\x87f4574ad727d29a80765239559b1f6f4cb67ea2b665131e21051efd41855d50	\\x75726c2d6b6579	\\x800002868726acbe2efe43c67843ea01f902a2
\\xaada8427b34dad510c138e273ea8a4adf966e8be7e463d567ee732acbf40f956	\\x6d656d6f2f686f6d65732f32376666313662643033393730336439	\\xffffffffffffffff0202b7ccfeaab4e3d7bf9401e2dae8a4e486bcd2d501010b70696e6e65642e746573740d
\\x6ad2a1a17807a5f741bcd761080300ccdcd44b66bea765fa8e7812ae5a5da5fb	\\x6d656d6f2f686f6d65732d76657273696f6e	\\x32383832303437323837363035323635333639
\\xab4fbae6307d560c7e4c4928faebd2e74fd7342e90de637c1d67623c3bae77f2	\\x6c61746573742d736565642d6f726967696e73	\\x736565642d6f726967696e732f39663433393937363232653033653336
\\x90481cc87bfb9244eab53ad8a2d068d2ba4cd9bb98dd43d93c24b72371eb2ba9	\\x736565642d6f726967696e732f39663433393937363232653033653336	\\x8000020172afaca8c8a1637f
\\x4f51f89b61bd610ce6fa4a3e40c3a6b42fba0cfe30fcf76ae83a12ce60920725	\\x6d656d6f2f73656564696e67	\\x66616c7365
\\xc2b384396d87660e2b4f7ffba683143f9d6f115d89057c7407f4398072a2a28b	\\x6a6f75726e616c2f32303236313233313039303231362d3234666263393439	\\x80000101b93c5f7c44cad8bf4915920bbafa02904d6bb51205
\\x6c3e598f7a197ba182d9a685760502f7254bd6b4d833cab402bd5d86a21f5b54	\\x6d656d6f2f7374616d70	\\x30
\\x0107356414f87dab4744d6feadf8705e896602cb9be1bc1ea812f51e19dcb639	\\x6d656d6f2f7374656572696e67	\\x7b22686f737473223a7b2270696e6e65642e74657374223a7b22706175736564223a6e756c6c2c2264656c6179223a7b2273656373223a302c226e616e6f73223a32303030303030307d7d7d2c226578636c75646564223a5b222f6578636c75646564225d7d
\.


--
-- Data for Name: parked; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.parked (host, serial, rank, fingerprint, job) FROM stdin;
1	16	1606418433	9153328005772102403	\\x80000215687474703a2f2f70696e6e65642e746573742f6e6f034bae285327077f000113687474703a2f2f70696e6e65642e746573742f010000000000000019800002ea48f90400000000000000000000000100000000000000000000000001
\.


--
-- Data for Name: queue; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.queue (host, rank, serial, fingerprint, job) FROM stdin;
1	1606418433	10	4214659441672703559	\\x80000214687474703a2f2f70696e6e65642e746573742f6147ce25966e7a7d3a000113687474703a2f2f70696e6e65642e746573742f01000000000000001a800002e98f03f90400000000000000000000000100000000000000000000000001
1	1606418433	11	3274272116276815065	\\x80000214687474703a2f2f70696e6e65642e746573742f62d964a554248d702d000113687474703a2f2f70696e6e65642e746573742f01000000000000001a8000029c9203f90400000000000000000000000100000000000000000000000001
1	1606418433	12	-8324541698084848344	\\x8000021b687474703a2f2f70696e6e65642e746573742f6578636c7564656428bdb94f6e49798c000113687474703a2f2f70696e6e65642e746573742f01000000000000001a800002ddd903f90400000000000000000000000100000000000000000000000001
\.


--
-- Data for Name: receipts; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.receipts (client, call, at, base, taken, owned) FROM stdin;
7938228144890871441	14	2026-12-31 09:02:17.64476+00	21	{}	{t}
-6910135232614200273	2	2026-12-31 09:02:18.089378+00	21	{}	{}
71684620265738049	1	2026-12-31 09:02:18.304474+00	21	{}	{}
\.


--
-- Data for Name: rules; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.rules (host, origin_sha256, rules) FROM stdin;
1	\\x9cbd309971cdb71adffd5c7f376495741a047d072e6c7427ae1508a0599e4770	\\x8000021d687474703a2f2f70696e6e65642e746573742f726f626f74732e7478743f557365722d6167656e743a202a0a446973616c6c6f773a202f6e6f0a437261776c2d64656c61793a20302e30310a536974656d61703a202f6d61702e74787499b4d8d90690cd8d890200
1	\\xd78e3c38d98d17d7355ec4a989e477bace56a6fa2508121a520146cd0a23ec80	\\x80008203bca6c976dfe4b9ea0aa8cadede0900000002e7e4ae8af8c5e3957c14bf8388bbf9dfa6a73f00000000000000dcb7e0aba687aedcf30114a0ab9ec2a2e1e78af3010000000000000000000009efe7fb9b05cabcadfd04f2b8e58708d68581a007af99dbfd06baaaec9e0eceb987b0019ab2d6c40cd292b7c6040000
\.


--
-- Data for Name: urls; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.urls (fingerprint, serial, state, record, depth) FROM stdin;
1162637603745269749	5	4	\\x80000213687474703a2f2f70696e6e65642e746573742ff587bf9dbd842210000000000100000000003b800002000000000000000000000000000000f58ffeedd997a1911001eae7d7daac3400e2f1aacd8cb29f9aef01e2f1aacd8cb29f9aef010000000000c80199b4d8d9068f8e868e02b401800002000109746578742f68746d6c01da01011732303236313233313039303231362d323466626339343900e911fc03010103223122000109746578742f68746d6c9bd4c7e0706cc713ce3364ea4ea7264250fc9439a92ace58d79fe41bf1464efa0199b4d8d906b2e0cf8902010450616765000000000000000100000000000800000000000200000000080040400000000000004102000800000000800820e2f1aacd8cb29f9aef01e2f1aacd8cb29f9aef0100000000000100000000000000000000000000000000000000000107034bae2828bdb94f47ce25968199f88fb6cba2d3d787b23bd964a554000006	1
703012716300896215	6	0	\\x80000212687474703a2f2f6f746865722e746573742fd787b23b579ac109000113687474703a2f2f70696e6e65642e746573742f010000000000000019800002e870f90400000000000000000000000100000000000006176f6e20616e6f7468657220686f7374202873636f70652999b4d8d9069bc3a893020000000000000001	2
4214659441672703559	10	8	\N	2
3274272116276815065	11	8	\N	2
-8324541698084848344	12	8	\N	2
5168264181789389874	13	4	\\x8000021a687474703a2f2f70696e6e65642e746573742f6d61702e7478743274ee04e45cb94702001d687474703a2f2f70696e6e65642e746573742f726f626f74732e747874011d687474703a2f2f70696e6e65642e746573742f726f626f74732e74787400000000000000000000c80199b4d8d906ffb6ad9402850180000200010a746578742f706c61696e0119011732303236313233313039303231362d323466626339343900a81a9c03010000010a746578742f706c61696edc75ff639bca0aff520822387639e8717cdce529433591dd8587efa328ea18930199b4d8d9068ecf999302000000000000000000e6aabbf1c0e5e2c241e6aabbf1c0e5e2c241000000000001000000000000000000000000000000000000000002012d622aa9e9e604140000000006	0
9153328005772102403	14	6	\\x80000215687474703a2f2f70696e6e65642e746573742f6e6f034bae285327077f000113687474703a2f2f70696e6e65642e746573742f010000000000000019800002ea48f90400000000000000000000000100000000000004020d446973616c6c6f773a202f6e6f99b4d8d906a699f895020000000000000001	2
-4383141983193740362	17	4	\\x80000215687474703a2f2f70696e6e65642e746573742f676fb6cba2d396f32bc3000113687474703a2f2f70696e6e65642e746573742f01000000000000001a800002f5fd01f90400000000000000000000000100000000000001ae0218687474703a2f2f70696e6e65642e746573742f746865726599b4d8d906949a929b022e80000200000100011732303236313233313039303231362d323466626339343900fd218803000000000000000000000000000001000000000000000000000000000000000000000000000006	2
1442531671905296941	19	4	\\x80000219687474703a2f2f70696e6e65642e746573742f6c69737465642d622aa9e9e6041400011a687474703a2f2f70696e6e65642e746573742f6d61702e74787400000000000000003b800002000000000000000000000000000000adc4a9c99addb9821401a8e8d7daac3400f0e4acebed97dc9e9001f0e4acebed97dc9e90010000000000c80199b4d8d906b9bfb7a202b401800002000109746578742f68746d6c0116011732303236313233313039303231362d323466626339343900c629b5030100000109746578742f68746d6c9813e41e140c67b6e4f2badc1094c8608062f95dfe3ce3465e9070141baf23650199b4d8d906a2d682a00201072f6c69737465640000000000000001000000000000000000000000000000000000000000000000000000000000000000008080804000f0e4acebed97dc9e9001f0e4acebed97dc9e900100000000000100000000000000000000000000000000000000000100000006	1
2527468857346153555	20	4	\\x80000218687474703a2f2f70696e6e65642e746573742f746865726553dcfade885f1323000115687474703a2f2f70696e6e65642e746573742f676f010000010000010101b6cba2d396f32bc33c800002f5fd01f90400000000000000000000000100d3b8ebf78df1d7892301a8e8d7daac3400b7989cbd81e9c2c71db7989cbd81e9c2c71d0000000000c80199b4d8d906d4cc8baa02af01800002000109746578742f68746d6c0115011732303236313233313039303231362d323466626339343900ba31b8030100000109746578742f68746d6c1ebbd07f3b9f3ce0af580d9d642ecd56e814111207f5b6427b9a1b91b571d1ed0199b4d8d906ffd4c1a70201062f7468657265000000000000000100000000000000000000000000000000000000000000000000000000000000000000802000b7989cbd81e9c2c71db7989cbd81e9c2c71d00000000000100000000000000000000000000000000000000000100000006	2
-8701910090707854975	21	5	\\x80000218687474703a2f2f70696e6e65642e746573742f6661696c738199f88fe09a3c87000113687474703a2f2f70696e6e65642e746573742f01000000000000001a800002d6bf03f9040000000000000000000000010000000000000301ae0239726564697265637420746f20226674703a2f2f70696e6e65642e746573742f222c2077686963682063616e6e6f7420626520637261776c656499b4d8d90687acecaf022e80000200000100011732303236313233313039303231362d323466626339343900b139880300000000000000000000000000000006	2
\.


--
-- Data for Name: workers; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.workers (id, name, address, lease, expires, lenient_until, last_call, active_hosts, rested_at) FROM stdin;
\.


--
-- Name: hosts_id_seq; Type: SEQUENCE SET; Schema: frontier_default; Owner: -
--

SELECT pg_catalog.setval('frontier_default.hosts_id_seq', 1, true);


--
-- Name: census census_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.census
    ADD CONSTRAINT census_pkey PRIMARY KEY (state);


--
-- Name: hosts hosts_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.hosts
    ADD CONSTRAINT hosts_pkey PRIMARY KEY (id);


--
-- Name: memos memos_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.memos
    ADD CONSTRAINT memos_pkey PRIMARY KEY (key_sha256);


--
-- Name: parked parked_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.parked
    ADD CONSTRAINT parked_pkey PRIMARY KEY (host, serial);


--
-- Name: queue queue_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (host, rank, serial);


--
-- Name: receipts receipts_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (client);


--
-- Name: rules rules_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.rules
    ADD CONSTRAINT rules_pkey PRIMARY KEY (host, origin_sha256);


--
-- Name: urls urls_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.urls
    ADD CONSTRAINT urls_pkey PRIMARY KEY (fingerprint);


--
-- Name: workers workers_pkey; Type: CONSTRAINT; Schema: frontier_default; Owner: -
--

ALTER TABLE ONLY frontier_default.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);


--
-- Name: hosts_name_idx; Type: INDEX; Schema: frontier_default; Owner: -
--

CREATE INDEX hosts_name_idx ON frontier_default.hosts USING hash (name);


--
-- Name: hosts_owner_news_idx; Type: INDEX; Schema: frontier_default; Owner: -
--

CREATE INDEX hosts_owner_news_idx ON frontier_default.hosts USING btree (owner, news);


--
-- Name: hosts_owner_work_id_idx; Type: INDEX; Schema: frontier_default; Owner: -
--

CREATE INDEX hosts_owner_work_id_idx ON frontier_default.hosts USING btree (owner, work, id);


--
-- Name: urls_serial_idx; Type: INDEX; Schema: frontier_default; Owner: -
--

CREATE INDEX urls_serial_idx ON frontier_default.urls USING btree (serial) WHERE (record IS NOT NULL);


--
-- PostgreSQL database dump complete
--


