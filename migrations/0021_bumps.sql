-- Changes of submodules, and the commits inside them.

CREATE TABLE bump (
    id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    -- The submodule's, as OWNER/NAME. Empty if it is not on the configured GitHub.
    repository text NOT NULL,
    path text NOT NULL,
    from_sha text NOT NULL,
    to_sha text NOT NULL,
    read_at timestamptz,
    -- Why it could not be read.
    problem text,
    -- It may have more than `bump_commit` keeps.
    commits integer NOT NULL DEFAULT 0,
    is_rollback boolean NOT NULL DEFAULT false,
    UNIQUE (to_sha, from_sha, repository, path)
);

-- The commit of a branch, or the head of a pull request, that makes a bump.
CREATE TABLE bump_origin (
    repository_id integer NOT NULL REFERENCES repository,
    sha text NOT NULL,
    -- The bump is then all that the pull request changes of the submodule, in any of its commits.
    is_pull_head boolean NOT NULL,
    bump_id bigint NOT NULL REFERENCES bump,
    PRIMARY KEY (repository_id, sha, is_pull_head, bump_id)
);

CREATE TABLE bump_commit (
    bump_id bigint NOT NULL REFERENCES bump,
    -- The oldest is first.
    position integer NOT NULL,
    sha text NOT NULL,
    title text NOT NULL,
    pull_number integer,
    -- Null where they were not read.
    files text[],
    -- It changes more than those.
    has_more_files boolean NOT NULL,
    PRIMARY KEY (bump_id, position)
);
