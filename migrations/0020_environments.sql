-- What each job ran with, how long it waited, and how long its tests took.

-- The id is a hash of the facts, so each distinct environment is stored once.
CREATE TABLE environment (
    id bigint PRIMARY KEY,
    facts jsonb NOT NULL
);

ALTER TABLE job
    ADD environment_id bigint,
    -- Its log has been asked for, whether or not it was there.
    ADD has_read_log boolean NOT NULL DEFAULT false,
    ADD queued_at timestamptz,
    -- What a rule says that it may take.
    ADD time_limit_minutes integer;
CREATE INDEX job_newest ON job (started_at);

-- For a report that was not read together with a job, such as an imported one.
ALTER TABLE report ADD environment_id bigint;

-- It had got past its setup by then.
ALTER TABLE job ADD has_timed_out boolean NOT NULL DEFAULT false;
UPDATE job SET has_timed_out = true
WHERE result = 'failed' AND failure_kind IS DISTINCT FROM 'setup'
    AND (conclusion = 'timed_out' OR id IN (SELECT job_id FROM job_log WHERE ending ->> 'shape' = 'timeout'));

-- All three are null where the report has no times for the file.
ALTER TABLE report_file
    -- The sum over its tests that ran.
    ADD total_millis bigint,
    -- The slow tests in the order of their ids. Each is two LEB128 numbers: how far its id is from
    -- the one before, and its milliseconds.
    ADD slow_tests bytea,
    -- Each test that ran had a time, so those that are not listed were quick.
    ADD is_timed_whole boolean;

-- The ids of each file's tests whose times have been kept, by the hashes of their names. It only
-- saves an import from looking each of them up in `test`, so a row can be deleted at any time.
CREATE TABLE timed_tests (
    file_id integer PRIMARY KEY,
    name_hashes bigint[] NOT NULL,
    test_ids integer[] NOT NULL
);
