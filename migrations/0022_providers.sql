-- What Buildkite and Jenkins tell of pipelines and jobs, and how far each has been listed.

ALTER TABLE pipeline
    -- What people know a build by.
    ADD number bigint,
    -- The branch that its pull request is for.
    ADD base_branch text;
CREATE INDEX pipeline_of_number ON pipeline (number) WHERE number IS NOT NULL;

ALTER TABLE job
    -- The first is its provider's word. The second is part of its place, and may come from a rule or its name.
    ADD told_shard integer,
    ADD shard integer,
    ADD is_soft_failure boolean NOT NULL DEFAULT false,
    -- For a check or status, the page of the CI system that ran it.
    ADD link text;

-- A pipeline of Buildkite, a job of Jenkins, or a Jenkins site that a repository's checks link to.
CREATE TABLE feed (
    repository_id integer NOT NULL REFERENCES repository,
    provider text NOT NULL,
    name text NOT NULL,
    -- Its builds have been listed back to this time.
    listed_since timestamptz NOT NULL,
    polled_at timestamptz NOT NULL,
    PRIMARY KEY (repository_id, provider, name)
);
