-- Who has which hosts. Every time here is the database's.

-- Renews a lease, takes over from the dead, and evens out the hosts. `heard` is the `told` of the last answer that
-- arrived, so asking again loses nothing; it is null for a worker that joins. `told` is null if the lease is gone.
CREATE OR REPLACE FUNCTION claim(
    me bigint, this_call bigint, heard bigint, my_name bytea, lease_seconds float8, resting bool,
    OUT told bigint, OUT gained bytea[], OUT gained_queued bigint[], OUT gained_parked bigint[],
    OUT wanted_back bytea[], OUT busy_elsewhere bool
) LANGUAGE plpgsql AS $$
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

-- Hands back a worker's hosts. If all are at rest, the others get a while to end too; if not, they have to look.
CREATE OR REPLACE FUNCTION leave(me bigint) RETURNS void LANGUAGE sql AS $$
    SELECT take_turn();
    UPDATE crawl SET serial = serial + 1 WHERE EXISTS (SELECT FROM workers WHERE rested_at IS DISTINCT FROM serial);
    UPDATE workers SET lenient_until = clock_timestamp() + lease WHERE rested_at = (SELECT serial FROM crawl);
    UPDATE hosts SET owner = 0 WHERE owner = me;
    DELETE FROM workers WHERE id = me;
    DELETE FROM receipts WHERE at < now() - interval '30 days';
$$;
