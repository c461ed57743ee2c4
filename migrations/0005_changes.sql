-- The true state of pull requests, their ports, and the tests that they name.

CREATE INDEX git_commit_by_sha ON git_commit (sha COLLATE "C");
CREATE INDEX git_commit_named ON git_commit (repository_id, named_number) WHERE named_number IS NOT NULL;
CREATE INDEX git_commit_reverts_number ON git_commit (repository_id, reverts_number) WHERE reverts_number IS NOT NULL;
CREATE INDEX git_commit_reverts_sha ON git_commit (reverts_sha) WHERE reverts_sha IS NOT NULL;
CREATE INDEX branch_commit_by_sha ON branch_commit (sha);
CREATE INDEX pull_of_change ON pull (change_id) WHERE change_id IS NOT NULL;
CREATE INDEX pull_updated ON pull (project, updated_at);
CREATE INDEX lane_of_pull ON lane (repository_id, pull_number) WHERE pull_number IS NOT NULL;

-- The newest landing or revert decides. Labels, which a bot sets for good, count only without any.
CREATE VIEW pull_state AS
SELECT pull.id, landing.sha AS landed_sha, landing.at AS landed_at,
    CASE WHEN revert.at >= landing.at OR (revert.at IS NOT NULL AND landing.at IS NULL) THEN 'reverted'
        WHEN landing.at IS NOT NULL AND NOT pull.open THEN 'landed'
        WHEN array_to_string(pull.labels, ',') ~* '(^|,)reverted(x\d+)?(,|$)' AND landing.at IS NULL THEN 'reverted'
        WHEN pull.open THEN 'open'
        WHEN array_to_string(pull.labels, ',') ~* '(^|,)merged(x\d+)?(,|$)' THEN 'landed'
        ELSE 'closed' END AS state
FROM pull
JOIN repository r ON r.id = pull.repository_id
LEFT JOIN LATERAL (
    SELECT b.sha, b.committed_at AS at FROM git_commit c JOIN branch_commit b USING (repository_id, sha)
    WHERE (c.repository_id, c.named_number) = (pull.repository_id, pull.number) AND pull.merged_at IS NULL
        AND lower(coalesce(c.named_repository, r.name)) = lower(r.name) AND b.branch IN (pull.base_branch, r.default_branch)
        -- A fork's history is full of its parent's numbers.
        AND (c.named_repository IS NOT NULL OR (r.upstream IS NULL AND b.committed_at >= pull.created_at))
    UNION ALL
    SELECT pull.merge_sha, pull.merged_at WHERE pull.merged_at IS NOT NULL
    ORDER BY at DESC LIMIT 1
) landing ON true
LEFT JOIN LATERAL (
    SELECT max(b.committed_at) AS at FROM git_commit c JOIN branch_commit b USING (repository_id, sha)
    WHERE c.repository_id = pull.repository_id AND (c.reverts_number = pull.number OR c.reverts_sha = landing.sha)
        AND b.branch IN (pull.base_branch, CASE WHEN pull.merged_at IS NULL THEN r.default_branch END)
        AND NOT EXISTS (SELECT FROM git_commit again WHERE again.reverts_sha = c.sha)
) revert ON true;

-- What a pull request says that it is a port of, or has been ported to: another, or a commit.
CREATE TABLE pull_reference (
    pull_id integer NOT NULL REFERENCES pull (id),
    -- Found in its own text, or in its commits and comments.
    is_own_text boolean NOT NULL,
    repository text,
    number integer,
    sha text COLLATE "C"
);
CREATE INDEX pull_reference_of_pull ON pull_reference (pull_id);

CREATE TABLE pull_commit (
    pull_id integer NOT NULL REFERENCES pull (id),
    sha text COLLATE "C" NOT NULL,
    PRIMARY KEY (sha, pull_id)
);

-- A person's word that it is one change with another, that it is none with those that it names, or
-- that a branch does not need it.
CREATE TABLE change_decision (
    pull_id integer NOT NULL REFERENCES pull (id),
    kind text NOT NULL,
    other_id integer REFERENCES pull (id),
    branch text
);
CREATE UNIQUE INDEX change_decision_identity ON change_decision (pull_id, kind, coalesce(other_id, 0), coalesce(branch, ''));

-- Derived.
CREATE TABLE pull_test (
    pull_id integer NOT NULL,
    file_id integer NOT NULL,
    test_id integer NOT NULL,
    PRIMARY KEY (pull_id, test_id)
);
CREATE INDEX pull_test_of_test ON pull_test (test_id);

-- Each pull request with each of its change, itself among them.
CREATE VIEW change_member AS
SELECT id AS pull_id, id AS member_id FROM pull WHERE change_id IS NULL
UNION ALL
SELECT own.id, other.id FROM pull own JOIN pull other USING (change_id);

-- The tickets of a pull request's whole change, with the member that mentions each.
CREATE VIEW change_mention AS
SELECT c.pull_id, c.member_id, m.key, m.origin
FROM change_member c JOIN pull member ON member.id = c.member_id JOIN pull_mention m USING (repository_id, number)
WHERE m.key NOT LIKE '%#%' OR NOT EXISTS (
    SELECT FROM pull_reference r WHERE r.pull_id = c.member_id AND lower(r.repository || '#' || r.number) = lower(m.key));
