-- A cause's page counts its failures run by run.
CREATE INDEX failure_of_cause ON failure (cause_id, run_id) WHERE verdict IS NOT NULL;
