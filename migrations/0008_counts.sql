-- Counts of open failures, so that no page has to read the failures themselves.

-- Its tests have ids up to this one.
ALTER TABLE project ADD last_test_id integer NOT NULL DEFAULT 0;
UPDATE project SET last_test_id = (SELECT coalesce(max(id), 0) FROM test);

-- Another variant of the same branch and target stands for this test. Derived.
ALTER TABLE open_failure ADD is_echo boolean NOT NULL DEFAULT false;
DROP INDEX open_failure_of_cause;
CREATE INDEX open_failure_of_cause ON open_failure (cause_id, lane_id, state, file_id, test_id);

-- Derived, as is the next; both hold branch lanes only, and no failure that is gone.
CREATE TABLE failure_count (
    lane_id integer NOT NULL REFERENCES lane ON DELETE CASCADE,
    cause_id bigint NOT NULL,
    state text NOT NULL,
    is_echo boolean NOT NULL,
    failures integer NOT NULL,
    untriaged integer NOT NULL,
    since timestamptz NOT NULL,
    PRIMARY KEY (lane_id, cause_id, state, is_echo)
);
CREATE INDEX failure_count_of_cause ON failure_count (cause_id);

CREATE TABLE ticket_count (
    lane_id integer NOT NULL REFERENCES lane ON DELETE CASCADE,
    cause_id bigint NOT NULL,
    state text NOT NULL,
    key text NOT NULL,
    failures integer NOT NULL,
    issues integer[] NOT NULL,
    PRIMARY KEY (lane_id, cause_id, state, key)
);

-- Folds a lane's variants together, and returns the lanes that this changed. A test that has long
-- failed in one variant is not new because another has joined it.
CREATE FUNCTION fold_variants(of_lane integer) RETURNS SETOF integer LANGUAGE sql AS $$
    WITH variant AS (
        SELECT other.id, other.variant FROM lane own JOIN live_lane other USING (project_id, branch, target)
        WHERE own.id = of_lane AND other.repository_id IS NOT DISTINCT FROM own.repository_id
    ), ranked AS (
        SELECT lane_id, file_id, test_id, is_echo AS was_echo, row_number() OVER (
            PARTITION BY test_id ORDER BY state = 'not-run', state = 'new', first_failed_at, variant) > 1 AS is_echo
        FROM open_failure JOIN variant ON id = lane_id WHERE state <> 'gone'
    ), changed AS (
        UPDATE open_failure o SET is_echo = r.is_echo FROM ranked r
        WHERE (o.lane_id, o.file_id, o.test_id) = (r.lane_id, r.file_id, r.test_id) AND r.is_echo <> r.was_echo
        RETURNING o.lane_id
    )
    SELECT DISTINCT lane_id FROM changed
$$;

-- Writes only the counts that differ. It runs on rows that the statistics do not know of yet, for
-- which only hash joins are safe.
CREATE FUNCTION recount(lanes integer[]) RETURNS void LANGUAGE sql SET enable_nestloop = off AS $$
    WITH open AS (
        SELECT o.* FROM open_failure o JOIN lane ON lane.id = lane_id
        WHERE lane_id = ANY (lanes) AND state <> 'gone' AND pull_number IS NULL
    ), ticketed AS (
        SELECT o.lane_id, o.test_id, o.cause_id, o.state, o.is_echo, issue.ticket AS key, issue.id AS issue_id
        FROM open o JOIN issue_sighting s ON (s.lane_id, s.test_id, s.cause_id) = (o.lane_id, o.test_id, o.own_cause_id)
        JOIN known_issue issue ON issue.id = s.issue_id WHERE s.lane_id = ANY (lanes)
        UNION ALL
        SELECT o.lane_id, o.test_id, o.cause_id, o.state, o.is_echo, skip_ticket.key, NULL
        FROM open o JOIN skip_test USING (test_id) JOIN skip_ticket USING (skip_id)
        WHERE (SELECT true FROM skip_lane l WHERE (l.skip_id, l.lane_id) = (skip_test.skip_id, o.lane_id))
    ), by_ticket AS (
        SELECT lane_id, cause_id, state, key, (count(DISTINCT test_id) FILTER (WHERE NOT is_echo))::integer, array_remove(array_agg(DISTINCT issue_id), NULL)
        FROM ticketed GROUP BY 1, 2, 3, 4
    ), by_cause AS (
        SELECT lane_id, cause_id, state, is_echo, count(*)::integer, (count(*) - count(t.test_id))::integer, min(first_failed_at)
        FROM open LEFT JOIN (SELECT DISTINCT lane_id, test_id FROM ticketed) t USING (lane_id, test_id) GROUP BY 1, 2, 3, 4
    ), old_tickets AS (
        DELETE FROM ticket_count c WHERE lane_id = ANY (lanes)
            AND NOT EXISTS (SELECT FROM by_ticket WHERE (lane_id, cause_id, state, key) = (c.lane_id, c.cause_id, c.state, c.key))
    ), old_causes AS (
        DELETE FROM failure_count c WHERE lane_id = ANY (lanes)
            AND NOT EXISTS (SELECT FROM by_cause WHERE (lane_id, cause_id, state, is_echo) = (c.lane_id, c.cause_id, c.state, c.is_echo))
    ), new_tickets AS (
        INSERT INTO ticket_count TABLE by_ticket EXCEPT SELECT * FROM ticket_count WHERE lane_id = ANY (lanes)
        ON CONFLICT (lane_id, cause_id, state, key) DO UPDATE SET failures = excluded.failures, issues = excluded.issues
    )
    INSERT INTO failure_count TABLE by_cause EXCEPT SELECT * FROM failure_count WHERE lane_id = ANY (lanes)
    ON CONFLICT (lane_id, cause_id, state, is_echo) DO UPDATE SET failures = excluded.failures, untriaged = excluded.untriaged, since = excluded.since
$$;

-- The counts of live lanes; a null argument leaves a filter out. Without a variant, variants are folded.
DROP FUNCTION folded_failures;
CREATE FUNCTION counted_failures(in_project text, on_branch text, on_targets text[], in_variant text, of_causes bigint[])
RETURNS SETOF failure_count LANGUAGE sql STABLE AS $$
    SELECT c.* FROM live_lane l JOIN project p ON p.id = l.project_id JOIN failure_count c ON c.lane_id = l.id
    WHERE (in_project IS NULL OR p.name = in_project) AND (on_branch IS NULL OR l.branch = on_branch)
        AND (on_targets IS NULL OR l.target = ANY (on_targets)) AND coalesce(l.variant = in_variant, NOT c.is_echo)
        AND (of_causes IS NULL OR c.cause_id = ANY (of_causes))
$$;

-- Whether a row was written by another transaction than this one, which might still be rolled back.
CREATE FUNCTION is_committed(writer xid) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT writer IS DISTINCT FROM pg_current_xact_id_if_assigned()::xid
$$;

SELECT fold_variants(id) FROM live_lane;
SELECT recount(ARRAY(SELECT id FROM lane));
