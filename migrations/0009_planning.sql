-- What the planner cannot find out by itself.

-- Most lanes are a pull request's and have one run, but queries are about those with thousands.
-- Expecting few, it would read and sort all of a lane's runs to find the newest.
ALTER TABLE run ALTER lane_id SET (n_distinct = 20);
ANALYZE run;

-- A condition on the computed `state` alone is taken to hold for almost no row.
CREATE OR REPLACE VIEW current_skip AS
SELECT * FROM known_skip WHERE removed_at IS NULL AND (pull_number IS NULL OR state = 'pending');

CREATE INDEX test_for_whole_file ON test (file_id) INCLUDE (id) WHERE name_hash = 0;
