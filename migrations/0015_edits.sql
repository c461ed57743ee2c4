-- What keeps people's edits whole: their reach, their undoing, and their follow-ups.

-- Null for all. `imported` stands for the lanes that have none.
ALTER TABLE known_issue ADD repository text;

-- What a command needs to run the file's tests, where its path does not tell.
ALTER TABLE test_file ADD launch jsonb;

ALTER TABLE decision
    -- The action of an earlier week that this one updates.
    ADD follows integer REFERENCES decision ON DELETE SET NULL,
    -- Its subject has the ticket by this decision, and so loses it if the ticket is corrected.
    ADD made_link boolean NOT NULL DEFAULT true;

-- Set where Jira gave no clear answer, so that the ticket may exist.
ALTER TABLE filing ADD cause_id bigint, ADD summary text, ADD sent_at timestamptz;

-- For the status page.
CREATE INDEX report_cut_off ON report (run_id) WHERE truncated;
CREATE INDEX event_of_refused_import ON event (at) WHERE action = 'could not import';

-- The edits of causes of the last days, each with what it replaced.
CREATE TABLE cause_edit (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    applied jsonb NOT NULL,
    -- 'wholly' or 'partly', once it has been undone.
    undone text
);

-- The counts of triaged lanes. A null argument leaves a filter out. Variants are folded, unless a
-- filter may leave out the one that a failure counts under.
DROP FUNCTION counted_failures;
CREATE FUNCTION counted_failures(
    in_project text, on_branch text, on_targets text[], in_variant text, of_causes bigint[],
    of_component text, on_os text, for_purpose text, in_lanes integer[]
) RETURNS SETOF failure_count LANGUAGE sql STABLE AS $$
    SELECT c.* FROM triaged_lane l
    JOIN project p ON p.id = l.project_id
    JOIN failure_count c ON c.lane_id = l.id
    WHERE (in_project IS NULL OR p.name = in_project)
        AND (on_branch IS NULL OR l.branch = on_branch)
        AND (on_targets IS NULL OR l.target = ANY (on_targets))
        AND (in_variant IS NULL OR l.variant = in_variant)
        AND (of_component IS NULL OR of_component = ANY (l.components))
        AND (on_os IS NULL OR l.os = on_os)
        AND (for_purpose IS NULL OR l.purpose = for_purpose)
        AND (in_lanes IS NULL OR l.id = ANY (in_lanes))
        AND (of_causes IS NULL OR c.cause_id = ANY (of_causes))
        AND (NOT c.is_folded OR coalesce(in_variant, of_component, on_os) IS NOT NULL)
$$;

-- Each pattern of a list with commas, and the whole, since a name may have a comma of its own.
CREATE FUNCTION as_likes(patterns text) RETURNS text[] LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_split_to_array(as_like(patterns), '\s*,\s*') || as_like(patterns)
$$;

-- Whether a lane meets a known issue's conditions on the component, the OS and the repository.
DROP FUNCTION lane_fits;
CREATE FUNCTION lane_fits(lane lane, components text, os text, repository text)
RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT coalesce(lane.os = $3, true)
        AND ($2 IS NULL OR EXISTS (SELECT FROM unnest(lane.components) own WHERE own ILIKE ANY (as_likes($2))))
        AND ($4 IS NULL OR lower($4) = coalesce(
            (SELECT lower(name) FROM repository WHERE id = lane.repository_id), 'imported'
        ))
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
        AND (branches IS NULL OR lane.branch LIKE ANY (as_likes(branches)))
        AND (message IS NULL OR s.cause_id IN (SELECT * FROM causes_titled(message)))
        AND (tests IS NULL OR EXISTS (
            SELECT FROM test JOIN test_file file ON file.id = test.file_id WHERE test.id = s.test_id
                AND '::' || file.path || '::' || test.name || '::' LIKE '%::' || as_like(tests) || '::%'))
$$;
