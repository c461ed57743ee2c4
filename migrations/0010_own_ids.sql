-- Pipelines, jobs and artifacts get ids of our own. Who ran them, and the id that they have there,
-- become columns. Tasks and quotas name their provider too.

DROP VIEW run_job;
ALTER TABLE job DROP CONSTRAINT job_workflow_run_id_fkey, DROP CONSTRAINT job_pkey;
ALTER TABLE artifact DROP CONSTRAINT artifact_workflow_run_id_fkey, DROP CONSTRAINT artifact_pkey;
ALTER TABLE workflow_run DROP CONSTRAINT workflow_run_pkey;
DROP INDEX job_of_workflow_run, artifact_of_workflow_run, run_of_workflow, report_of_job;

ALTER TABLE workflow_run RENAME TO pipeline;
ALTER INDEX workflow_run_unread RENAME TO pipeline_unread;
ALTER INDEX workflow_run_of_commit RENAME TO pipeline_of_commit;
ALTER TABLE pipeline RENAME CONSTRAINT workflow_run_repository_id_fkey TO pipeline_repository_id_fkey;

ALTER TABLE pipeline RENAME id TO github_id;
ALTER TABLE job RENAME id TO github_id;
ALTER TABLE artifact RENAME id TO github_id;
ALTER TABLE job RENAME workflow_run_id TO pipeline_id;
ALTER TABLE artifact RENAME workflow_run_id TO pipeline_id;
ALTER TABLE run RENAME workflow_run_id TO pipeline_id;

-- A row is one execution as its provider sees it, with its own head, attempts and jobs. One that
-- another dispatched keeps its row, and `part_of` names the row that stands for the whole pipeline.
-- Joining them thus changes no id, whichever of them is seen first.
ALTER TABLE pipeline
    ADD id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    ADD provider text NOT NULL DEFAULT 'github',
    ADD provider_id text COLLATE "C",
    -- It stands for the checks and statuses that other CI systems have put on one commit.
    ADD is_checks boolean NOT NULL DEFAULT false,
    ADD part_of bigint;

ALTER TABLE job
    ADD id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    ADD provider text NOT NULL DEFAULT 'github',
    ADD provider_id text COLLATE "C",
    -- 'job', 'check' or 'status'. A provider may number these apart.
    ADD reported_as text NOT NULL DEFAULT 'job';

ALTER TABLE artifact
    ADD id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    ADD provider text NOT NULL DEFAULT 'github',
    ADD provider_id text COLLATE "C";

-- Up to here, the checks on a commit had a negative hash for an id, and a status its negated id.
UPDATE pipeline SET
    is_checks = github_id < 0,
    provider_id = CASE
        WHEN github_id < 0 THEN repository_id || '/' || head_sha || coalesce('#' || pull_number, '')
        ELSE github_id::text
    END;

UPDATE job SET
    pipeline_id = pipeline.id,
    provider_id = abs(job.github_id)::text,
    reported_as = CASE WHEN job.github_id < 0 THEN 'status' WHEN pipeline.is_checks THEN 'check' ELSE 'job' END
FROM pipeline WHERE pipeline.github_id = job.pipeline_id;

UPDATE artifact SET pipeline_id = pipeline.id, provider_id = artifact.github_id::text
FROM pipeline WHERE pipeline.github_id = artifact.pipeline_id;

-- All other keys of runs, reports and tasks hold GitHub's own ids, and go on doing so.
UPDATE run SET
    pipeline_id = pipeline.id,
    key = CASE WHEN pipeline.is_checks THEN 'checks ' || pipeline.provider_id ELSE run.key END
FROM pipeline WHERE pipeline.github_id = run.pipeline_id;

UPDATE report SET job_id = job.id FROM job WHERE job.github_id = report.job_id;

UPDATE task SET
    key = task.source || ' checks ' || pipeline.provider_id,
    payload = jsonb_set(task.payload, '{id}', to_jsonb(pipeline.provider_id))
FROM pipeline
WHERE task.payload ->> 'kind' = 'checks' AND task.payload -> 'id' = to_jsonb(pipeline.github_id);

ALTER TABLE pipeline
    DROP github_id,
    ALTER provider DROP DEFAULT,
    ALTER provider_id SET NOT NULL,
    ADD UNIQUE (provider, provider_id),
    ADD FOREIGN KEY (part_of) REFERENCES pipeline ON DELETE SET NULL;

ALTER TABLE job
    DROP github_id,
    ALTER provider DROP DEFAULT,
    ALTER provider_id SET NOT NULL,
    ADD UNIQUE (provider, provider_id, reported_as),
    ADD FOREIGN KEY (pipeline_id) REFERENCES pipeline ON DELETE CASCADE;

ALTER TABLE artifact
    DROP github_id,
    ALTER provider DROP DEFAULT,
    ALTER provider_id SET NOT NULL,
    ADD UNIQUE (provider, provider_id),
    ADD FOREIGN KEY (pipeline_id) REFERENCES pipeline ON DELETE CASCADE;

CREATE INDEX pipeline_parts ON pipeline (part_of) WHERE part_of IS NOT NULL;
CREATE INDEX job_of_pipeline ON job (pipeline_id, series);
CREATE INDEX artifact_of_pipeline ON artifact (pipeline_id);
CREATE INDEX run_of_pipeline ON run (pipeline_id);
CREATE INDEX report_of_job ON report (job_id) WHERE job_id IS NOT NULL;

-- A run's jobs: those that gave it a report or were lost, and their fellow shards and attempts.
CREATE VIEW run_job AS
SELECT DISTINCT member.run_id, fellow.id AS job_id
FROM (
    SELECT run_id, job_id FROM report
    UNION ALL SELECT lost_run_id, id FROM job WHERE lost_run_id IS NOT NULL
) member
JOIN job ON job.id = member.job_id
JOIN job fellow ON (fellow.pipeline_id, fellow.series) = (job.pipeline_id, job.series)
WHERE fellow.conclusion IS DISTINCT FROM 'skipped' AND (fellow.state <> 'ignored' OR fellow.id = job.id);

-- Only its provider can read a task's payload.
ALTER TABLE task ADD provider text NOT NULL DEFAULT 'github';
ALTER TABLE task ALTER provider DROP DEFAULT;

-- What all workers know of a provider's rate limits. A pause holds up only that provider's tasks.
CREATE TABLE quota (
    provider text PRIMARY KEY,
    allowed integer,
    remaining integer,
    resets_at timestamptz,
    paused_until timestamptz
);
INSERT INTO quota
SELECT 'github', allowed, remaining, resets_at, paused_until FROM github_quota
WHERE allowed IS NOT NULL OR paused_until IS NOT NULL;
DROP TABLE github_quota;

-- The planner's statistics are of the ids that have gone. A new database has none, and is planned
-- better without than with those of empty tables.
DO $$
BEGIN
    IF EXISTS (SELECT FROM pipeline) THEN
        ANALYZE pipeline, job, artifact, run, report;
    END IF;
END $$;
