-- Skips, the tests that they cover, and their tickets.

-- A branch of a repository, a checkout, or loose files.
CREATE TABLE skip_source (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    project_id integer NOT NULL REFERENCES project,
    repository_id integer REFERENCES repository,
    -- The folder's name, where no repository is known.
    folder text NOT NULL,
    branch text NOT NULL,
    covers_all_branches boolean NOT NULL,
    commit_sha text,
    -- The settings that it was read with; it is read again when they change.
    settings text NOT NULL,
    read_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX skip_source_identity ON skip_source (project_id, coalesce(repository_id, 0), folder, branch);

CREATE TABLE skip_list (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    source_id integer NOT NULL REFERENCES skip_source,
    path text NOT NULL,
    configured_prefix text,
    -- Why the file could not be read; its earlier entries stay.
    problem text,
    UNIQUE (source_id, path)
);

-- A skip keeps its row when its line moves, and when it is removed.
CREATE TABLE skip (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    list_id integer NOT NULL REFERENCES skip_list,
    mechanism text NOT NULL,
    pattern text NOT NULL,
    -- Tells apart repeats of one entry in a list.
    ordinal integer NOT NULL,
    line integer NOT NULL,
    reason text NOT NULL,
    -- Null where there is no history: the entry counts as always there.
    added_at timestamptz,
    added_commit text,
    removed_at timestamptz,
    -- The prefix that `skip_test` was filled with; null until it has been.
    prefix text
);
CREATE UNIQUE INDEX skip_identity ON skip (list_id, mechanism, md5(pattern), ordinal);

CREATE TABLE skip_mention (
    skip_id bigint NOT NULL REFERENCES skip ON DELETE CASCADE,
    key text NOT NULL,
    origin text NOT NULL,
    PRIMARY KEY (skip_id, origin, key)
);

-- Derived.
CREATE TABLE skip_test (
    skip_id bigint NOT NULL,
    file_id integer NOT NULL,
    test_id integer NOT NULL,
    PRIMARY KEY (skip_id, file_id, test_id)
);
CREATE INDEX skip_test_of_test ON skip_test (test_id);

CREATE VIEW current_skip AS
SELECT skip.id, skip.list_id, skip.mechanism, skip.pattern, skip.line, skip.reason, skip.added_at,
       skip.added_commit, skip.prefix, list.path, list.configured_prefix, source.project_id,
       source.repository_id, source.folder, source.branch, source.covers_all_branches, source.commit_sha
FROM skip
JOIN skip_list list ON list.id = skip.list_id
JOIN skip_source source ON source.id = list.source_id
WHERE skip.removed_at IS NULL;

-- The branch lanes that each skip bears on.
CREATE VIEW skip_lane AS
SELECT skip.id AS skip_id, lane.id AS lane_id
FROM current_skip skip
JOIN lane ON lane.project_id = skip.project_id AND lane.pull_number IS NULL AND lane.purpose = 'health'
WHERE skip.covers_all_branches
   OR (lane.branch = skip.branch AND coalesce(lane.repository_id = skip.repository_id, true));

-- The tests under each skip that failed when they last ran.
CREATE VIEW skip_failure AS
SELECT skip_id, test_id, lane_id
FROM skip_test JOIN open_failure USING (test_id) JOIN skip_lane USING (skip_id, lane_id);

-- A skip's tickets: those of its comment, else those of the commit and PR that added it.
CREATE VIEW skip_ticket AS
SELECT skip.id AS skip_id, found.key, found.origin
FROM current_skip skip
CROSS JOIN LATERAL (
    SELECT key, origin, rank() OVER (ORDER BY origin <> 'source-comment') AS choice
    FROM (
        SELECT key, origin FROM skip_mention WHERE skip_id = skip.id
        UNION ALL
        SELECT m.key, m.origin
        FROM commit_pull c
        JOIN pull_mention m ON (m.repository_id, m.number) = (c.pull_repository_id, c.number)
        WHERE (c.repository_id, c.sha) = (skip.repository_id, skip.added_commit)
    ) mention
    WHERE NOT is_pull(key)
) found
WHERE found.choice = 1;
