-- A cause's page counts its failures run by run. With the cause first, the planner would also take this
-- index to look up one test, and read all of a large cause for each of its tests.
CREATE INDEX failure_of_cause ON failure (run_id, cause_id) WHERE verdict IS NOT NULL;
