-- The database gives the facts about a pull request's landing, and the program tells its state.

-- Patterns of the labels by which the repository's bot marks a pull request. A sync copies them
-- from the settings, so that a process without those settings shows the same states.
ALTER TABLE repository
    ADD COLUMN landed_labels text[] NOT NULL DEFAULT '{}',
    ADD COLUMN reverted_labels text[] NOT NULL DEFAULT '{}';

-- The view `pull_state` gave these labels their meaning in every repository. Those that are stored
-- keep it, so that none of their pull requests changes its state.
UPDATE repository
SET landed_labels = '{Merged,Mergedx*}', reverted_labels = '{Reverted,Revertedx*}';

DROP VIEW pull_state;

-- The newest commit that lands each pull request, and the time of the newest that reverts it.
CREATE VIEW pull_landing AS
SELECT pull.id, landing.sha AS landed_sha, landing.at AS landed_at, revert.at AS reverted_at
FROM pull
JOIN repository r ON r.id = pull.repository_id
LEFT JOIN LATERAL (
    SELECT b.sha, b.committed_at AS at
    FROM git_commit c JOIN branch_commit b USING (repository_id, sha)
    WHERE (c.repository_id, c.named_number) = (pull.repository_id, pull.number)
        AND pull.merged_at IS NULL
        AND lower(coalesce(c.named_repository, r.name)) = lower(r.name)
        AND b.branch IN (pull.base_branch, r.default_branch)
        -- A fork's history is full of its parent's numbers.
        AND (c.named_repository IS NOT NULL
            OR (r.upstream IS NULL AND b.committed_at >= pull.created_at))
    UNION ALL
    SELECT pull.merge_sha, pull.merged_at WHERE pull.merged_at IS NOT NULL
    ORDER BY at DESC LIMIT 1
) landing ON true
LEFT JOIN LATERAL (
    SELECT max(b.committed_at) AS at
    FROM git_commit c JOIN branch_commit b USING (repository_id, sha)
    WHERE c.repository_id = pull.repository_id
        AND (c.reverts_number = pull.number OR c.reverts_sha = landing.sha)
        AND b.branch IN (pull.base_branch, CASE WHEN pull.merged_at IS NULL THEN r.default_branch END)
        AND NOT EXISTS (SELECT FROM git_commit again WHERE again.reverts_sha = c.sha)
) revert ON true;
