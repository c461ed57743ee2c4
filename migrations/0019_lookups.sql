-- Storing each job of a night asks for these.
CREATE INDEX run_without_commit ON run (pipeline_id) WHERE commit_sha IS NULL AND pipeline_id IS NOT NULL;
CREATE INDEX lane_of_variant ON lane (project_id, branch, variant, purpose) WHERE pull_number IS NULL;

-- A title can end in a test's name, which had no limit. Its cause's id does not come from it.
UPDATE cause SET title = left(title, 500) || '…' WHERE length(title) > 501;
