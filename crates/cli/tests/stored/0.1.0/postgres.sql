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
-- Name: apply_batch(bigint, bigint, bigint, bytea[], bytea[], boolean[], boolean[], integer[], bigint[], bigint[], bigint[], integer[], smallint[], smallint[], bytea[], integer[], bigint[], bigint[], bytea[], integer[], smallint[], integer[], bigint[], bigint[], bytea[], integer[], bytea[], bytea[], bytea[], bytea[], boolean, bigint, bigint); Type: FUNCTION; Schema: frontier_default; Owner: -
--

CREATE FUNCTION frontier_default.apply_batch(this_client bigint, this_call bigint, me bigint, host_names bytea[], host_states bytea[], host_unparks boolean[], host_releases boolean[], removed_hosts integer[], removed_ranks bigint[], removed_serials bigint[], record_fingerprints bigint[], record_rounds integer[], record_replaces smallint[], record_states smallint[], record_bytes bytea[], offer_hosts integer[], offer_ranks bigint[], offer_fingerprints bigint[], offer_jobs bytea[], offer_rounds integer[], offer_replaces smallint[], parked_hosts integer[], parked_ranks bigint[], parked_fingerprints bigint[], parked_jobs bytea[], rule_hosts integer[], rule_origins bytea[], rule_bytes bytea[], memo_keys bytea[], memo_values bytea[], new_pass boolean, spent_pages bigint, spent_bytes bigint) RETURNS SETOF frontier_default.receipts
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

    PERFORM mark(last_serial, record_fingerprints, record_rounds, record_replaces, record_states, record_bytes);
    offer_base := last_serial + cardinality(record_fingerprints);

    is_taken := mark(
        offer_base, offer_fingerprints, offer_rounds, offer_replaces,
        array_fill(8::smallint, ARRAY[cardinality(offer_hosts)]), '{}'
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
-- Name: mark(bigint, bigint[], integer[], smallint[], smallint[], bytea[]); Type: FUNCTION; Schema: frontier_default; Owner: -
--

CREATE FUNCTION frontier_default.mark(base bigint, fingerprints bigint[], rounds integer[], replaces smallint[], states smallint[], records bytea[]) RETURNS boolean[]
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
                FROM unnest(fingerprints, rounds, replaces, states, records)
                    WITH ORDINALITY g (fingerprint, round, most, state, record, n)
                WHERE g.round = this_round AND g.fingerprint IS NOT NULL
            ), added AS (
                INSERT INTO urls SELECT fingerprint, base + n, state, record FROM given WHERE was = -1
            ), replaced AS (
                INSERT INTO urls SELECT fingerprint, base + n, state, record FROM given WHERE was BETWEEN 0 AND most
                ON CONFLICT (fingerprint) DO UPDATE
                SET serial = excluded.serial, state = excluded.state, record = excluded.record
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
    LANGUAGE sql
    AS $$
    SELECT pg_advisory_xact_lock(1718775662, hashtext(current_setting('search_path')))
$$;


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
BEGIN
    WITH gone AS (
        DELETE FROM parked WHERE host = of_host RETURNING *
    ), back AS (
        INSERT INTO queue SELECT host, rank, base + row_number() OVER (ORDER BY serial), fingerprint, job FROM gone
    )
    SELECT count(*), array_agg(DISTINCT fingerprint) INTO moved, fingerprints FROM gone;
    IF moved > 0 THEN
        queued := array_fill(8, ARRAY[cardinality(fingerprints)]);
        PERFORM mark(base, fingerprints, array_fill(1, ARRAY[cardinality(fingerprints)]), queued, queued, '{}');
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
    record bytea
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
1
\.


--
-- Data for Name: hosts; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.hosts (id, name, owner, news, queued, parked, unsure, state, saved_at) FROM stdin;
1	\\x70696e6e65642e74657374	0	3	3	1	f	\\x96b8bed906a0c8eef3020101000000b3e1def4eba3ad8fe2010705000100bfb8960600000080ade20402fc99489fac5301ecc8a60500000000	2026-12-26 10:51:02.783086+00
\.


--
-- Data for Name: memos; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.memos (key_sha256, key, value) FROM stdin;
\\x61dc149fcdf6324e266bdc90d2428c6ee73c9f400ca7044461d59c78223d1fcd	\\x6d656d6f2f63686172746572	\\x7b22666f726d6174223a312c2273657474696e6773223a22616c6c6f772d70726976617465203d205c2266616c73655c225c6e617373657473203d205c2273636f70655c225c6e64656c6179203d205c2230735c225c6e6578636c756465203d205b5c226c6566742d6f75745c225d5c6e666f6c6c6f772d686f73742d6c696e65203d205c2266616c73655c225c6e6c6567616c2d6465706f736974203d205c2266616c73655c225c6e6d61782d626f6479203d205c22344769425c225c6e6d61782d6e756d6265722d636861696e203d205c22313030305c225c6e6d61782d7061676573203d205c22355c225c6e6d61782d726564697265637473203d205c2232305c225c6e6d61782d72657065617465642d7061697273203d205c22325c225c6e6d61782d72657065617465642d7365676d656e7473203d205c22335c225c6e6d61782d75726c2d6c656e677468203d205c22343039365c225c6e6d6972726f72203d205c2266616c73655c225c6e6f70657261746f72203d205c2250696e6e65645c225c6e706163652d62792d646f6d61696e203d205c2266616c73655c225c6e7065722d686f7374203d205c22315c225c6e72657472696573203d205c22335c225c6e73636f7065203d205c22686f73745c225c6e736974652d636f6f6b696573203d205c22747275655c225c6e7374616c6c2d74696d656f7574203d205c223330735c225c6e74696d656f7574203d205c2236685c225c6e77617263203d205c22747275655c225c6e776172632d73697a65203d205c223147425c225c6e227d
\\xacba25512100f80b56fc3ccd14c65be55d94800cda77585c5f41a887e398f9be	\\x72756e	\\x000000
\\x8da4e19afe77ef063ad0274235a1091d950ae031373d1d14eb202f0da9f5bd23	\\x6d656d6f2f686f6d65732f31363766383137396161306532646465	\\xeeb464db1ecd6c7a5258ca55c5ac599337a65f451b5f7f94622d9a4436f0a4d5
\\x6ad2a1a17807a5f741bcd761080300ccdcd44b66bea765fa8e7812ae5a5da5fb	\\x6d656d6f2f686f6d65732d76657273696f6e	\\x31363231313536373530343230373439373930
\\x4f51f89b61bd610ce6fa4a3e40c3a6b42fba0cfe30fcf76ae83a12ce60920725	\\x6d656d6f2f73656564696e67	\\x66616c7365
\\x9a66fecac7c1a9681c4179411dc03c46c5b81bffa824e7f3e25a6691ccd4feaa	\\x6a6f75726e616c2f32303236313232363130353130322d6163643736333833	\\x01b13c6c1f7e9ccf1641c0b6a9555516456aeeb51204
\\x6c3e598f7a197ba182d9a685760502f7254bd6b4d833cab402bd5d86a21f5b54	\\x6d656d6f2f7374616d70	\\x30
\\x0107356414f87dab4744d6feadf8705e896602cb9be1bc1ea812f51e19dcb639	\\x6d656d6f2f7374656572696e67	\\x7b22686f737473223a7b2270696e6e65642e74657374223a7b22706175736564223a6e756c6c2c2264656c6179223a7b2273656373223a302c226e616e6f73223a32303030303030307d7d7d2c226578636c75646564223a5b222f6578636c75646564225d7d
\.


--
-- Data for Name: parked; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.parked (host, serial, rank, fingerprint, job) FROM stdin;
1	19	1606418433	-1673156212079056403	\\x15687474703a2f2f70696e6e65642e746573742f6e6fed294a354ac1c7e8000113687474703a2f2f70696e6e65642e746573742f01000000000000000aea48f904000000000000
\.


--
-- Data for Name: queue; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.queue (host, rank, serial, fingerprint, job) FROM stdin;
1	1606418433	11	4055899451279386750	\\x14687474703a2f2f70696e6e65642e746573742f617ea835d60f734938000113687474703a2f2f70696e6e65642e746573742f01000000000000000be98f03f904000000000000
1	1606418433	12	-1419434210580162226	\\x14687474703a2f2f70696e6e65642e746573742f624e1955201b284dec000113687474703a2f2f70696e6e65642e746573742f01000000000000000b9c9203f904000000000000
1	1606418433	13	7168359538601644492	\\x1b687474703a2f2f70696e6e65642e746573742f6578636c75646564cc51a25005217b63000113687474703a2f2f70696e6e65642e746573742f01000000000000000bddd903f904000000000000
\.


--
-- Data for Name: receipts; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.receipts (client, call, at, base, taken, owned) FROM stdin;
-4691859520932405351	12	2026-12-26 10:51:02.781984+00	21	{}	{t}
-8243084735064206393	2	2026-12-26 10:51:02.950992+00	21	{}	{}
1068682935325363281	1	2026-12-26 10:51:03.102618+00	21	{}	{}
\.


--
-- Data for Name: rules; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.rules (host, origin_sha256, rules) FROM stdin;
1	\\x9cbd309971cdb71adffd5c7f376495741a047d072e6c7427ae1508a0599e4770	\\x1d687474703a2f2f70696e6e65642e746573742f726f626f74732e7478743f557365722d6167656e743a202a0a446973616c6c6f773a202f6e6f0a437261776c2d64656c61793a20302e30310a536974656d61703a202f6d61702e74787496b8bed906c5ffcdc90200
\.


--
-- Data for Name: urls; Type: TABLE DATA; Schema: frontier_default; Owner: -
--

COPY frontier_default.urls (fingerprint, serial, state, record) FROM stdin;
-671129636975847223	5	4	\\x13687474703a2f2f70696e6e65642e746573742fc958d1a526abaff6000000000100000000000000c80196b8bed906bd9befcf0275000109746578742f68746d6c01da01011732303236313232363130353130322d616364373633383300c911f903010103223122000109746578742f68746d6c9bd4c7e0706cc713ce3364ea4ea7264250fc9439a92ace58d79fe41bf1464efa0196b8bed90696dcc1ce020104506167650000000000
-5217700303551372494	6	4	\\x1a687474703a2f2f70696e6e65642e746573742f6d61702e74787432635fee370197b702001d687474703a2f2f70696e6e65642e746573742f726f626f74732e747874011d687474703a2f2f70696e6e65642e746573742f726f626f74732e74787400000000000000000000c80196b8bed906e0fa80d6026d00010a746578742f706c61696e0119011732303236313232363130353130322d6163643736333833008b1a9a03010000010a746578742f706c61696edc75ff639bca0aff520822387639e8717cdce529433591dd8587efa328ea18930196b8bed906c5e5f2d402000000000000
5618916629865719541	7	0	\\x12687474703a2f2f6f746865722e746573742ff566ae91e766fa4d000113687474703a2f2f70696e6e65642e746573742f01000000000000000ae870f90400000000000006176f6e20616e6f7468657220686f7374202873636f70652996b8bed906dd9b87d60200
4055899451279386750	11	8	\N
-1419434210580162226	12	8	\N
7168359538601644492	13	8	\N
-1673156212079056403	15	6	\\x15687474703a2f2f70696e6e65642e746573742f6e6fed294a354ac1c7e8000113687474703a2f2f70696e6e65642e746573742f01000000000000000aea48f90400000000000004020d446973616c6c6f773a202f6e6f96b8bed906b7e3b7db0200
4721332805700605286	16	4	\\x19687474703a2f2f70696e6e65642e746573742f6c697374656466d52e0e2c8b854100011a687474703a2f2f70696e6e65642e746573742f6d61702e74787400000000000000000000c80196b8bed906deaf80dc0273000109746578742f68746d6c0116011732303236313232363130353130322d616364373633383300ec21b3030100000109746578742f68746d6c9813e41e140c67b6e4f2badc1094c8608062f95dfe3ce3465e9070141baf23650196b8bed906aebaf0da0201072f6c69737465640000000000
6373983931538314892	17	4	\\x15687474703a2f2f70696e6e65642e746573742f676f8c96636b9df07458000113687474703a2f2f70696e6e65642e746573742f01000000000000000bf5fd01f90400000000000001ae0218687474703a2f2f70696e6e65642e746573742f746865726596b8bed906cf9493e2022600000100011732303236313232363130353130322d616364373633383300de29870300000000
8071782680527497190	20	4	\\x18687474703a2f2f70696e6e65642e746573742f7468657265e6e7fdf094bb0470000115687474703a2f2f70696e6e65642e746573742f676f0100000100000101018c96636b9df074580bf5fd01f90400000000000000c80196b8bed906e69daee80272000109746578742f68746d6c0115011732303236313232363130353130322d616364373633383300aa31b8030100000109746578742f68746d6c1ebbd07f3b9f3ce0af580d9d642ecd56e814111207f5b6427b9a1b91b571d1ed0196b8bed9068beba8e70201062f74686572650000000000
-6264396049915248045	21	5	\\x18687474703a2f2f70696e6e65642e746573742f6661696c7353027198fb6410a9000113687474703a2f2f70696e6e65642e746573742f01000000000000000bd6bf03f9040000000000000301ae0239726564697265637420746f20226674703a2f2f70696e6e65642e746573742f222c2077686963682063616e6e6f7420626520637261776c656496b8bed906fcf095ee022600000100011732303236313232363130353130322d616364373633383300a7398a0300000000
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


