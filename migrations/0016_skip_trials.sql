-- Patches for skip lists, and the pull requests that try them.

ALTER TABLE skip_list
    -- The file as it is stored in its repository. Null until it is next read.
    ADD COLUMN text text,
    -- For a loose file: its whole path on the machine that imported it.
    ADD COLUMN read_from text;

ALTER TABLE skip
    -- `removal` as a change of lines in the list's `text`.
    ADD COLUMN removal_edit jsonb,
    -- That of `added_commit`. It tells whether the commit's tickets are the skip's.
    ADD COLUMN added_message text;

UPDATE skip SET added_message = nullif(git_commit.subject, '')
FROM known_skip s JOIN git_commit ON (git_commit.repository_id, git_commit.sha) = (s.repository_id, s.added_commit)
WHERE s.id = skip.id;

-- The tickets that the commit or the pull request which added a skip mentions.
CREATE VIEW skip_change_mention AS
SELECT skip_id, key, origin FROM skip_mention WHERE origin <> 'source-comment'
UNION ALL
SELECT p.skip_id, m.key, CASE WHEN m.member_id = m.pull_id THEN m.origin ELSE 'port' END
FROM skip_pull p
JOIN pull ON (pull.repository_id, pull.number) = (p.pull_repository_id, p.number)
JOIN change_mention m ON m.pull_id = pull.id;

-- For skips that are seen in reports: the newest run that has been looked at to date them.
ALTER TABLE skip_source ADD COLUMN dated_up_to bigint NOT NULL DEFAULT 0;

-- What a pull request that takes a skip out has shown of its tests, per target. It outlasts the
-- pull request's runs.
CREATE TABLE skip_trial (
    skip_id bigint NOT NULL REFERENCES skip,
    repository_id integer NOT NULL,
    number integer NOT NULL,
    results jsonb NOT NULL,
    PRIMARY KEY (skip_id, repository_id, number)
);

-- The lanes with news for skips: those of branches, and of pull requests that take skips out.
CREATE VIEW unjudged_lane AS
SELECT id FROM lane WHERE NOT is_judged AND (
    pull_number IS NULL OR (repository_id, pull_number) IN (SELECT repository_id, number FROM skip_pull_removal));

-- A draft pull request that somebody has asked for. A worker opens it.
CREATE TABLE skip_request (
    id integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    repository_id integer NOT NULL REFERENCES repository,
    base_branch text NOT NULL,
    -- Of the branch and the patch, so that asking twice opens one.
    key text NOT NULL,
    title text NOT NULL,
    body text NOT NULL,
    patch text NOT NULL,
    pull_number integer,
    -- Why it could not be opened.
    problem text
);
