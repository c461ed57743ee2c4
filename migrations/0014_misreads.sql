-- What keeps a misread report from looking green, and a cause from taking another's date.

ALTER TABLE report
    -- How its runner's own totals or exit status differ from what was read.
    ADD mismatch text,
    -- How many tests ran, where the runner names neither its passes nor their suites.
    ADD nameless_size integer NOT NULL DEFAULT 0;
CREATE INDEX report_with_mismatch ON report (run_id) WHERE mismatch IS NOT NULL;

-- How many of the file's tests ran, where the runner does not name its passes.
ALTER TABLE report_file ADD quiet_size integer;

-- `first_failed_run_id` is the first failure with the present cause. This is the one before it, if
-- the test failed then with another cause.
ALTER TABLE open_failure ADD failed_otherwise_run_id bigint;

-- The causes that took an old one's failures when a release changed how causes are made.
CREATE TABLE cause_heir (
    heir_id bigint NOT NULL REFERENCES cause,
    old_id bigint NOT NULL REFERENCES cause,
    PRIMARY KEY (heir_id, old_id)
);
CREATE INDEX cause_heir_of_old ON cause_heir (old_id);

-- The causes whose title has this text in it, or had before they were regrouped.
CREATE FUNCTION causes_titled(pattern text) RETURNS SETOF bigint LANGUAGE sql STABLE AS $$
    WITH titled AS (SELECT id FROM cause WHERE title ILIKE '%' || as_like(pattern) || '%')
    SELECT id FROM titled UNION SELECT heir_id FROM cause_heir JOIN titled ON id = old_id
$$;

CREATE OR REPLACE FUNCTION caught_by(
    in_project text, of_causes bigint[], message text, tests text, branches text, on_targets text[],
    in_lane integer
) RETURNS SETOF sighting LANGUAGE sql STABLE AS $$
    SELECT s.* FROM sighting s
    JOIN lane ON lane.id = s.lane_id
    JOIN project ON project.id = lane.project_id AND project.name = in_project
    -- A range, since an index serves no OR with a value that changes from row to row.
    WHERE s.lane_id BETWEEN coalesce(in_lane, 0) AND coalesce(in_lane, 2147483647)
        AND (of_causes = '{}' OR s.cause_id = ANY (ARRAY(
            SELECT member.id FROM cause named
            JOIN cause member ON member.merged_into = coalesce(named.merged_into, named.id)
            WHERE named.id = ANY (of_causes)
            UNION SELECT coalesce(merged_into, id) FROM cause WHERE id = ANY (of_causes))))
        AND (on_targets = '{}' OR lane.target = ANY (on_targets))
        AND (branches IS NULL OR lane.branch LIKE as_like(branches))
        AND (message IS NULL OR s.cause_id IN (SELECT * FROM causes_titled(message)))
        AND (tests IS NULL OR EXISTS (
            SELECT FROM test JOIN test_file file ON file.id = test.file_id WHERE test.id = s.test_id
                AND '::' || file.path || '::' || test.name || '::' LIKE '%::' || as_like(tests) || '::%'))
$$;

-- Sorts 7.9.0 before 7.10.0.
CREATE FUNCTION version_order(version text) RETURNS numeric[] LANGUAGE sql IMMUTABLE AS $$
    SELECT ARRAY(SELECT part[1]::numeric FROM regexp_matches(version, '\d+', 'g') part)
$$;

-- An import that is stamped in the future takes its place after the runs that were stored before it.
UPDATE run ahead SET ran_at = now(), committed_at = coalesce((
    SELECT max(ordered_at) + interval '1 microsecond' FROM run
    WHERE lane_id = ahead.lane_id AND id < ahead.id AND ordered_at <= now()
), 'epoch')
WHERE pipeline_id IS NULL AND ran_at > now() + interval '15 hours';
UPDATE lane SET (latest_run_id, latest_ran_at) = (
    SELECT id, ran_at FROM run WHERE lane_id = lane.id ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 1
)
WHERE latest_ran_at > now() + interval '15 hours';
