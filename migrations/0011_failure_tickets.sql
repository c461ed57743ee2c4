-- The one definition of a failure's tickets. A known issue gives its ticket to a test that fails
-- with one cause. A skip gives its tickets whatever the cause, so its rows have none.
DROP VIEW failure_ticket;
CREATE VIEW failure_ticket AS
SELECT s.lane_id, s.test_id, s.cause_id AS own_cause_id, issue.ticket AS key, issue.id AS issue_id
FROM issue_sighting s JOIN known_issue issue ON issue.id = s.issue_id
UNION ALL
SELECT skip_lane.lane_id, skip_test.test_id, NULL, skip_ticket.key, NULL
FROM skip_test JOIN skip_lane USING (skip_id) JOIN skip_ticket USING (skip_id);

-- Those of one failure.
CREATE FUNCTION tickets_of(in_lane integer, of_test integer, own_cause bigint)
RETURNS SETOF failure_ticket LANGUAGE sql STABLE AS $$
    SELECT * FROM failure_ticket
    WHERE (lane_id, test_id) = (in_lane, of_test) AND coalesce(own_cause_id = own_cause, true)
$$;

-- The program decides under which variant a failure counts. Those of the others are folded away.
DROP FUNCTION fold_variants;
ALTER TABLE open_failure RENAME is_echo TO is_folded;
ALTER TABLE failure_count RENAME is_echo TO is_folded;

-- Writes only the counts that differ. It runs on rows that the statistics do not know of yet, for
-- which only hash joins are safe.
CREATE OR REPLACE FUNCTION recount(lanes integer[])
RETURNS void LANGUAGE sql SET enable_nestloop = off AS $$
    WITH open AS (
        SELECT o.* FROM open_failure o JOIN lane ON lane.id = lane_id
        WHERE lane_id = ANY (lanes) AND state <> 'gone' AND pull_number IS NULL
    ), ticketed AS (
        SELECT lane_id, test_id, o.cause_id, o.state, o.is_folded, t.key, t.issue_id
        FROM open o JOIN failure_ticket t USING (lane_id, test_id)
        WHERE t.lane_id = ANY (lanes) AND coalesce(t.own_cause_id = o.own_cause_id, true)
    ), by_ticket AS (
        SELECT lane_id, cause_id, state, key,
            (count(DISTINCT test_id) FILTER (WHERE NOT is_folded))::integer AS failures,
            array_remove(array_agg(DISTINCT issue_id), NULL) AS issues
        FROM ticketed GROUP BY lane_id, cause_id, state, key
    ), by_cause AS (
        SELECT lane_id, cause_id, state, is_folded, count(*)::integer AS failures,
            (count(*) - count(t.test_id))::integer AS untriaged, min(first_failed_at) AS since
        FROM open LEFT JOIN (SELECT DISTINCT lane_id, test_id FROM ticketed) t USING (lane_id, test_id)
        GROUP BY lane_id, cause_id, state, is_folded
    ), old_tickets AS (
        DELETE FROM ticket_count c WHERE lane_id = ANY (lanes) AND NOT EXISTS (
            SELECT FROM by_ticket
            WHERE (lane_id, cause_id, state, key) = (c.lane_id, c.cause_id, c.state, c.key)
        )
    ), old_causes AS (
        DELETE FROM failure_count c WHERE lane_id = ANY (lanes) AND NOT EXISTS (
            SELECT FROM by_cause
            WHERE (lane_id, cause_id, state, is_folded) = (c.lane_id, c.cause_id, c.state, c.is_folded)
        )
    ), new_tickets AS (
        INSERT INTO ticket_count
        TABLE by_ticket EXCEPT SELECT * FROM ticket_count WHERE lane_id = ANY (lanes)
        ON CONFLICT (lane_id, cause_id, state, key)
        DO UPDATE SET failures = excluded.failures, issues = excluded.issues
    )
    INSERT INTO failure_count
    TABLE by_cause EXCEPT SELECT * FROM failure_count WHERE lane_id = ANY (lanes)
    ON CONFLICT (lane_id, cause_id, state, is_folded)
    DO UPDATE SET failures = excluded.failures, untriaged = excluded.untriaged, since = excluded.since
$$;

-- The counts of live lanes. A null argument leaves a filter out, and without a variant, variants
-- are folded.
CREATE OR REPLACE FUNCTION counted_failures(
    in_project text, on_branch text, on_targets text[], in_variant text, of_causes bigint[]
) RETURNS SETOF failure_count LANGUAGE sql STABLE AS $$
    SELECT c.* FROM live_lane l
    JOIN project p ON p.id = l.project_id
    JOIN failure_count c ON c.lane_id = l.id
    WHERE (in_project IS NULL OR p.name = in_project)
        AND (on_branch IS NULL OR l.branch = on_branch)
        AND (on_targets IS NULL OR l.target = ANY (on_targets))
        AND coalesce(l.variant = in_variant, NOT c.is_folded)
        AND (of_causes IS NULL OR c.cause_id = ANY (of_causes))
$$;
