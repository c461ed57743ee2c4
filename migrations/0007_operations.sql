-- Access, webhooks, what has gone wrong for the worker, and the view for people's own queries.

-- A program's token, or a person's session. Only its hash is kept.
CREATE TABLE credential (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    hash bytea NOT NULL UNIQUE,
    name text NOT NULL,
    -- 'read', 'upload' or 'write'.
    scope text NOT NULL,
    -- Set for a session.
    github_id bigint,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz
);

CREATE INDEX event_by_people ON event (id) WHERE actor IS NOT NULL;

-- Sources that a webhook has told of.
CREATE TABLE prompt (
    source text PRIMARY KEY
);

-- Setbacks, whether or not they have been got over.
CREATE TABLE incident (
    subject text PRIMARY KEY,
    problem text NOT NULL,
    times integer NOT NULL DEFAULT 1,
    at timestamptz NOT NULL DEFAULT now()
);

CREATE OR REPLACE VIEW result AS
SELECT rf.run_id, rf.report_id, file.path AS file, test.name AS test,
    coalesce(failure.outcome, item.outcome) AS outcome, reason.text AS reason, message.text AS message, message.trace,
    project.name AS project, repository.name AS repository, lane.branch, lane.pull_number, lane.target, lane.variant,
    lane.purpose, run.commit_sha, run.ran_at
FROM report_file rf
JOIN run ON run.id = rf.run_id
JOIN lane ON lane.id = run.lane_id
JOIN project ON project.id = lane.project_id
LEFT JOIN repository ON repository.id = lane.repository_id
JOIN test_file file ON file.id = rf.file_id
JOIN result_set s ON s.id = rf.set_id
CROSS JOIN LATERAL (
    SELECT unnest(s.ran), 'passed', 0
    UNION ALL SELECT unnest(s.skipped), 'skipped', unnest(s.reasons)
    UNION ALL SELECT unnest(s.xfailed), 'xfailed', 0
) item (test_id, outcome, reason_id)
JOIN test ON test.id = item.test_id
LEFT JOIN reason ON reason.id = item.reason_id
LEFT JOIN failure ON (failure.run_id, failure.file_id, failure.test_id, failure.report_id)
    = (rf.run_id, rf.file_id, item.test_id, rf.report_id)
LEFT JOIN message ON message.id = failure.message_id;
