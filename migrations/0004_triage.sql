-- Known issues, what people say of causes, and the commits that tell where a failure began.

-- A person's rule that ties failures to a ticket. Whatever is empty or null is no limit.
CREATE TABLE known_issue (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    project text NOT NULL,
    ticket text NOT NULL,
    causes bigint[] NOT NULL,
    -- Patterns in which `*` is any text.
    message text,
    tests text,
    branches text,
    targets text[] NOT NULL,
    note text NOT NULL,
    is_active boolean NOT NULL,
    revision integer NOT NULL
);

CREATE TABLE known_issue_revision (
    issue_id integer NOT NULL REFERENCES known_issue,
    revision integer NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    actor text,
    rule jsonb NOT NULL,
    PRIMARY KEY (issue_id, revision)
);

-- The sightings that each active rule catches. Derived.
CREATE TABLE issue_sighting (
    issue_id integer NOT NULL,
    cause_id bigint NOT NULL,
    lane_id integer NOT NULL,
    file_id integer NOT NULL,
    test_id integer NOT NULL,
    PRIMARY KEY (lane_id, test_id, cause_id, issue_id, file_id)
);
CREATE INDEX issue_sighting_of_issue ON issue_sighting (issue_id);

-- How the tests that a rule has caught are doing in each branch lane. Derived.
CREATE TABLE issue_lane (
    issue_id integer NOT NULL,
    lane_id integer NOT NULL REFERENCES lane ON DELETE CASCADE,
    passes integer NOT NULL,
    needed integer NOT NULL,
    PRIMARY KEY (issue_id, lane_id)
);

CREATE FUNCTION as_like(pattern text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT translate(replace(replace(replace(pattern, '\', '\\'), '%', '\%'), '_', '\_'), '*', '%')
$$;

-- What a rule catches, in one lane or with a null in all. The rule need not be stored.
CREATE FUNCTION caught_by(
    in_project text, of_causes bigint[], message text, tests text, branches text, on_targets text[], in_lane integer
) RETURNS SETOF sighting LANGUAGE sql STABLE AS $$
    SELECT s.* FROM sighting s
    JOIN lane ON lane.id = s.lane_id
    JOIN project ON project.id = lane.project_id AND project.name = in_project
    -- A range, since an index serves no OR with a value that changes from row to row.
    WHERE s.lane_id BETWEEN coalesce(in_lane, 0) AND coalesce(in_lane, 2147483647)
        AND (of_causes = '{}' OR s.cause_id = ANY (ARRAY(
            SELECT member.id FROM cause named JOIN cause member ON member.merged_into = coalesce(named.merged_into, named.id)
            WHERE named.id = ANY (of_causes)
            UNION SELECT coalesce(merged_into, id) FROM cause WHERE id = ANY (of_causes))))
        AND (on_targets = '{}' OR lane.target = ANY (on_targets))
        AND (branches IS NULL OR lane.branch LIKE as_like(branches))
        AND (message IS NULL OR s.cause_id IN (SELECT id FROM cause WHERE title ILIKE '%' || as_like(message) || '%'))
        AND (tests IS NULL OR EXISTS (
            SELECT FROM test JOIN test_file file ON file.id = test.file_id WHERE test.id = s.test_id
                AND '::' || file.path || '::' || test.name || '::' LIKE '%::' || as_like(tests) || '::%'))
$$;

-- The tickets of open failures: by a known issue, or by a skip that covers the test.
CREATE VIEW failure_ticket AS
SELECT o.lane_id, o.test_id, o.cause_id, o.state, issue.ticket AS key, issue.id AS issue_id
FROM open_failure o
JOIN issue_sighting s ON (s.lane_id, s.test_id, s.cause_id) = (o.lane_id, o.test_id, o.own_cause_id)
JOIN known_issue issue ON issue.id = s.issue_id
UNION ALL
SELECT o.lane_id, o.test_id, o.cause_id, o.state, skip_ticket.key, NULL
FROM open_failure o
JOIN skip_test USING (test_id) JOIN skip_lane USING (skip_id, lane_id) JOIN skip_ticket USING (skip_id);

CREATE TABLE cause_triage (
    cause_id bigint PRIMARY KEY REFERENCES cause,
    assignee text,
    snoozed_until date
);

-- So that a second click on one form finds the ticket that the first has made.
CREATE TABLE filing (
    token text PRIMARY KEY,
    key text
);

-- Causes that the chat has been told of.
CREATE TABLE announcement (
    cause_id bigint PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now()
);

-- The history of tracked branches.
CREATE TABLE branch_commit (
    repository_id integer NOT NULL REFERENCES repository,
    branch text NOT NULL,
    sha text NOT NULL,
    committed_at timestamptz NOT NULL,
    -- Those of its files whose paths speak of tests.
    test_files text[] NOT NULL,
    -- False while only GitHub has told of it, without its files.
    is_mirrored boolean NOT NULL,
    PRIMARY KEY (repository_id, branch, sha)
);
CREATE INDEX branch_commit_order ON branch_commit (repository_id, branch, committed_at);

CREATE INDEX pull_mention_of_key ON pull_mention (key);
CREATE INDEX pull_merged ON pull (repository_id, base_branch, merged_at) WHERE merged_at IS NOT NULL;

CREATE OR REPLACE FUNCTION is_pull(key text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT key LIKE '%#%' AND (EXISTS (
        SELECT FROM repository JOIN pull ON pull.repository_id = repository.id
        WHERE lower(repository.name) = lower(split_part($1, '#', 1)) AND pull.number = nullif(split_part($1, '#', 2), '')::integer
    ) OR EXISTS (SELECT FROM ticket WHERE ticket.key = $1 AND ticket.is_pull))
$$;
