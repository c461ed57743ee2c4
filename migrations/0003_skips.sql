-- Skips, the tests that they cover, their findings and their tickets.

-- What people did, and what became of the things that they work on. Never changed.
CREATE TABLE event (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL DEFAULT now(),
    -- Null for the product itself.
    actor text,
    -- A kind and an id, such as 'skip 12'.
    subject text NOT NULL,
    action text NOT NULL,
    detail text NOT NULL
);
CREATE INDEX event_of_subject ON event (subject, at);

-- What the tracker last said of a key.
CREATE TABLE ticket (
    key text PRIMARY KEY,
    summary text,
    status text,
    is_done boolean NOT NULL DEFAULT false,
    resolution text,
    resolved_at timestamptz,
    assignee text,
    priority text,
    fix_versions text[] NOT NULL DEFAULT '{}',
    moved_to text,
    -- GitHub numbers issues and pull requests together.
    is_pull boolean NOT NULL DEFAULT false,
    etag text,
    -- When the above was true.
    read_at timestamptz,
    asked_at timestamptz NOT NULL DEFAULT now(),
    problem text
);

-- A branch of a repository, an open pull request, a checkout, or loose files.
CREATE TABLE skip_source (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    project_id integer NOT NULL REFERENCES project,
    repository_id integer REFERENCES repository,
    -- The folder's name where no repository is known; '/issues' and '/reports' for skips in no file.
    folder text NOT NULL,
    branch text NOT NULL,
    pull_number integer,
    covers_all_branches boolean NOT NULL,
    -- A pattern of the variants whose jobs use these lists.
    variants text,
    commit_sha text,
    -- The files that its workflows name, which may be another repository's lists.
    named_files text[] NOT NULL,
    -- The settings that it was read with; it is read again when they change.
    settings text NOT NULL,
    read_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX skip_source_identity
    ON skip_source (project_id, coalesce(repository_id, 0), folder, branch, coalesce(pull_number, 0));

CREATE TABLE skip_list (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    source_id integer NOT NULL REFERENCES skip_source,
    path text NOT NULL,
    configured_prefix text,
    reading jsonb NOT NULL,
    -- Why the file could not be read; its earlier entries stay.
    problem text,
    UNIQUE (source_id, path)
);

-- A skip keeps its row when it moves, when its pull request lands, and when it is removed.
CREATE TABLE skip (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    list_id integer NOT NULL REFERENCES skip_list,
    mechanism text NOT NULL,
    pattern text NOT NULL,
    selector jsonb NOT NULL,
    scope jsonb NOT NULL,
    line integer NOT NULL,
    url text,
    reason text NOT NULL,
    defect text,
    missing text,
    covered_by text,
    excerpt jsonb NOT NULL,
    removal text,
    -- Of all the above, so that an entry which is as it was needs no write.
    content_hash bigint NOT NULL,
    -- Null where there is no history: the entry counts as always there.
    added_at timestamptz,
    added_commit text,
    removed_at timestamptz,
    removed_commit text,
    -- People's.
    owner text,
    revisit_on date,
    -- Derived. The prefix that `skip_test` was filled with is null until it has been.
    prefix text,
    tests integer NOT NULL DEFAULT 0,
    failing integer NOT NULL DEFAULT 0,
    judgements jsonb NOT NULL DEFAULT '[]',
    findings text[] NOT NULL DEFAULT '{}'
);
CREATE INDEX skip_of_list ON skip (list_id);

CREATE TABLE skip_mention (
    skip_id bigint NOT NULL REFERENCES skip,
    key text NOT NULL,
    origin text NOT NULL,
    PRIMARY KEY (skip_id, origin, key)
);

-- A person's word that a ticket is a skip's, or is not, whatever its text says.
CREATE TABLE skip_link (
    skip_id bigint NOT NULL REFERENCES skip,
    key text NOT NULL,
    is_linked boolean NOT NULL,
    PRIMARY KEY (skip_id, key)
);

-- The skips that a pull request takes out.
CREATE TABLE skip_pull_removal (
    repository_id integer NOT NULL,
    number integer NOT NULL,
    skip_id bigint NOT NULL REFERENCES skip,
    PRIMARY KEY (repository_id, number, skip_id)
);

-- Derived, as are the next three.
CREATE TABLE skip_test (
    skip_id bigint NOT NULL,
    file_id integer NOT NULL,
    test_id integer NOT NULL,
    PRIMARY KEY (skip_id, file_id, test_id)
);
CREATE INDEX skip_test_of_test ON skip_test (test_id);

-- The lanes in a skip's scope, and what their runs say of its tests.
CREATE TABLE skip_lane (
    skip_id bigint NOT NULL,
    lane_id integer NOT NULL REFERENCES lane ON DELETE CASCADE,
    -- False where the lane does not tell all that the scope asks.
    is_certain boolean NOT NULL,
    evidence jsonb,
    PRIMARY KEY (skip_id, lane_id)
);
CREATE INDEX skip_lane_of_lane ON skip_lane (lane_id);

CREATE TABLE skip_ticket (
    skip_id bigint NOT NULL,
    key text NOT NULL,
    origin text NOT NULL,
    PRIMARY KEY (skip_id, key, origin)
);
CREATE INDEX skip_ticket_of_key ON skip_ticket (key);

-- How many tests the skips that work keep from running.
CREATE TABLE hidden_tests (
    project_id integer NOT NULL,
    branch text NOT NULL,
    target text NOT NULL,
    tests integer NOT NULL,
    PRIMARY KEY (project_id, branch, target)
);

CREATE VIEW known_skip AS
SELECT skip.*, list.path, list.configured_prefix, list.reading, list.source_id,
    source.project_id, source.repository_id, source.folder, source.branch, source.pull_number,
    source.covers_all_branches, source.variants, source.commit_sha,
    CASE WHEN source.pull_number IS NULL THEN CASE WHEN skip.removed_at IS NULL THEN 'active' ELSE 'removed' END
        WHEN pull.open AND skip.removed_at IS NULL THEN 'pending' ELSE 'withdrawn' END AS state
FROM skip
JOIN skip_list list ON list.id = skip.list_id
JOIN skip_source source ON source.id = list.source_id
LEFT JOIN pull ON (pull.repository_id, pull.number) = (source.repository_id, source.pull_number);

CREATE VIEW current_skip AS SELECT * FROM known_skip WHERE state IN ('active', 'pending');

-- The pull request that added a skip, or that would.
CREATE VIEW skip_pull AS
SELECT s.id AS skip_id, c.pull_repository_id, c.repository, c.number, c.url, coalesce(c.title, c.subject) AS title
FROM known_skip s JOIN commit_pull c ON (c.repository_id, c.sha) = (s.repository_id, s.added_commit)
UNION ALL
SELECT s.id, r.id, r.name, pull.number, r.web_url || '/pull/' || pull.number, pull.title
FROM known_skip s
JOIN pull ON (pull.repository_id, pull.number) = (s.repository_id, s.pull_number)
JOIN repository r ON r.id = s.repository_id;

-- For each skip with tickets, whether the trackers have closed all of them.
CREATE VIEW skip_tracking AS
SELECT skip_id, bool_and(coalesce(ticket.is_done, false)) AS all_done
FROM skip_ticket LEFT JOIN ticket USING (key) GROUP BY skip_id;

-- A skip's stored findings, with those that time and the trackers bring about.
CREATE FUNCTION all_findings(stored text[], revisit_on date, all_done boolean) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT stored || array_remove(ARRAY[
        CASE WHEN revisit_on < current_date THEN 'overdue' END,
        CASE WHEN all_done THEN 'ticket-closed' WHEN all_done IS NULL THEN 'untracked' END], NULL)
$$;
