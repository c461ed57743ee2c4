-- What is known of GitHub, and the worker's own state.

-- A row with a negative id stands for the checks of other apps on one commit.
CREATE TABLE workflow_run (
    id bigint PRIMARY KEY,
    repository_id integer NOT NULL REFERENCES repository,
    workflow_name text NOT NULL,
    workflow_path text NOT NULL,
    title text NOT NULL,
    event text NOT NULL,
    head_branch text NOT NULL,
    head_sha text NOT NULL,
    from_fork boolean NOT NULL,
    pull_number integer,
    attempt integer NOT NULL,
    finished boolean NOT NULL,
    url text,
    committed_at timestamptz,
    created_at timestamptz NOT NULL,
    started_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    -- The attempt whose jobs and artifacts have been listed; -1 to have that done again.
    read_attempt integer NOT NULL DEFAULT 0
);
CREATE INDEX workflow_run_unread ON workflow_run (repository_id, started_at) WHERE read_attempt < attempt;

CREATE INDEX workflow_run_of_commit ON workflow_run (head_sha);

-- Without the copies that a re-run makes of the jobs which it does not repeat. A check run is a job
-- too, and so is a commit status, whose id is negated.
CREATE TABLE job (
    id bigint PRIMARY KEY,
    workflow_run_id bigint NOT NULL REFERENCES workflow_run ON DELETE CASCADE,
    name text NOT NULL,
    -- The name without its shard number.
    series text NOT NULL,
    -- Of how many shards the name says that it is one.
    shards integer,
    attempt integer NOT NULL,
    conclusion text,
    labels text[] NOT NULL,
    runner text,
    url text,
    started_at timestamptz,
    completed_at timestamptz,
    -- The step that failed; for a check or status, its summary.
    failed_step text,
    has_test_step boolean NOT NULL,
    uploaded_at timestamptz[] NOT NULL,
    -- The chips that its log lists.
    gpus text[] NOT NULL DEFAULT '{}',
    -- 'other', 'ignored', 'unplaced', 'wanted' or 'read'.
    state text NOT NULL DEFAULT 'other',
    muted boolean NOT NULL DEFAULT false,
    -- It failed, but none of its tests did.
    infrastructure boolean NOT NULL DEFAULT false,
    -- Set where no shard or attempt of it left a report, so that its run stands for the loss.
    lost_run_id bigint REFERENCES run ON DELETE SET NULL,
    -- Why results that it may have are missing.
    problem text,
    read_at timestamptz
);
CREATE INDEX job_of_workflow_run ON job (workflow_run_id, series);
CREATE INDEX job_of_lost_run ON job (lost_run_id) WHERE lost_run_id IS NOT NULL;
CREATE INDEX job_problem ON job (read_at) WHERE problem IS NOT NULL;
CREATE INDEX job_unplaced ON job (started_at) WHERE state = 'unplaced';

-- A run's jobs: those that gave it a report or were lost, and their fellow shards and attempts.
CREATE VIEW run_job AS
SELECT DISTINCT member.run_id, fellow.id AS job_id
FROM (SELECT run_id, job_id FROM report UNION ALL SELECT lost_run_id, id FROM job WHERE lost_run_id IS NOT NULL) member
JOIN job ON job.id = member.job_id
JOIN job fellow ON (fellow.workflow_run_id, fellow.series) = (job.workflow_run_id, job.series)
WHERE fellow.conclusion IS DISTINCT FROM 'skipped' AND (fellow.state <> 'ignored' OR fellow.id = job.id);

-- Every artifact that has been dealt with, so that none is downloaded twice.
CREATE TABLE artifact (
    id bigint PRIMARY KEY,
    workflow_run_id bigint NOT NULL REFERENCES workflow_run ON DELETE CASCADE,
    name text NOT NULL,
    -- Why results that it may hold are missing.
    problem text,
    handled_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX artifact_of_workflow_run ON artifact (workflow_run_id);
CREATE INDEX artifact_problem ON artifact (handled_at) WHERE problem IS NOT NULL;

CREATE TABLE pull (
    id integer UNIQUE GENERATED ALWAYS AS IDENTITY,
    project text NOT NULL,
    repository_id integer NOT NULL REFERENCES repository,
    number integer NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    author text,
    open boolean NOT NULL,
    labels text[] NOT NULL,
    base_branch text NOT NULL,
    head_branch text NOT NULL,
    head_sha text NOT NULL,
    merge_sha text,
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL,
    merged_at timestamptz,
    -- The head whose changes to skips are stored.
    skips_read_sha text,
    closed_at timestamptz,
    -- Derived: the lowest id among it and its ports, if it has any.
    change_id integer,
    -- Null until the tests that it names have been looked for.
    matched_test_id integer,
    -- The comment that is kept up to date on it.
    comment_id bigint,
    comment_hash bigint,
    PRIMARY KEY (repository_id, number)
);
CREATE INDEX pull_head ON pull (repository_id, head_sha);

CREATE TABLE pull_mention (
    repository_id integer NOT NULL,
    number integer NOT NULL,
    key text NOT NULL,
    origin text NOT NULL,
    PRIMARY KEY (repository_id, number, origin, key),
    FOREIGN KEY (repository_id, number) REFERENCES pull ON DELETE CASCADE
);

CREATE TABLE git_commit (
    repository_id integer NOT NULL REFERENCES repository,
    sha text NOT NULL,
    subject text,
    -- The pull request that its message names, which may be another repository's.
    named_repository text,
    named_number integer,
    -- The pull request that GitHub says brought it.
    merged_number integer,
    -- What it takes back, by commit and by pull request.
    reverts_sha text,
    reverts_number integer,
    PRIMARY KEY (repository_id, sha)
);

CREATE VIEW commit_pull AS
SELECT c.repository_id, c.sha, c.subject, link.number,
       coalesce(home.name, link.repository) AS repository, home.id AS pull_repository_id,
       pull.title, coalesce(home.web_url, 'https://github.com/' || link.repository) || '/pull/' || link.number AS url
FROM git_commit c
JOIN repository own ON own.id = c.repository_id
CROSS JOIN LATERAL (
    SELECT coalesce(c.merged_number, c.named_number) AS number,
           CASE WHEN c.merged_number IS NULL THEN coalesce(c.named_repository, own.name) ELSE own.name END AS repository
) link
LEFT JOIN repository home ON lower(home.name) = lower(link.repository)
LEFT JOIN pull ON (pull.repository_id, pull.number) = (home.id, link.number);

-- `#12` does not tell an issue from a pull request; the stored pull requests do.
CREATE FUNCTION is_pull(key text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT key LIKE '%#%' AND EXISTS (
        SELECT FROM repository JOIN pull ON pull.repository_id = repository.id
        WHERE lower(repository.name) = lower(split_part(key, '#', 1))
          AND pull.number = nullif(split_part(key, '#', 2), '')::integer
    )
$$;

CREATE TABLE task (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    -- The same work is queued once.
    key text NOT NULL UNIQUE,
    -- A worker takes only tasks of the sources that it was given.
    source text NOT NULL,
    payload jsonb NOT NULL,
    description text NOT NULL,
    -- Higher first.
    priority bigint NOT NULL,
    -- Raised when the task is asked for again, so that a worker which has it does not delete it.
    revision integer NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL DEFAULT now(),
    attempts integer NOT NULL DEFAULT 0,
    -- The advisory lock that the worker's process holds while it lives.
    owner integer,
    leased_until timestamptz,
    last_error text,
    given_up_at timestamptz
);
CREATE INDEX task_next ON task (priority DESC, id) WHERE given_up_at IS NULL;

-- One row, shared by all workers.
CREATE TABLE github_quota (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    allowed integer,
    remaining integer,
    resets_at timestamptz,
    paused_until timestamptz
);
INSERT INTO github_quota DEFAULT VALUES;

-- What a conditional request needs, and what a 304 does not repeat.
CREATE TABLE http_page (
    url text PRIMARY KEY,
    etag text,
    next_url text,
    total bigint,
    -- For the short lists that are needed at every poll.
    rows jsonb,
    fetched_at timestamptz NOT NULL DEFAULT now()
);

-- The span of update times for which a repository's pull requests have been read.
CREATE TABLE pull_cursor (
    repository_id integer PRIMARY KEY REFERENCES repository,
    oldest timestamptz NOT NULL,
    newest timestamptz NOT NULL
);
