-- Every job gets its place in its pipeline's grid, and a failed one keeps what its log says.

ALTER TABLE job
    ADD steps jsonb NOT NULL DEFAULT '[]',
    ADD result text NOT NULL GENERATED ALWAYS AS (CASE
        WHEN conclusion IS NULL THEN 'running'
        WHEN conclusion IN ('failure', 'timed_out', 'startup_failure') THEN 'failed'
        WHEN conclusion IN ('success', 'neutral') THEN 'passed'
        WHEN conclusion = 'skipped' THEN 'skipped'
        ELSE 'cancelled'
    END) STORED,
    -- 'build', 'sanity', 'test' or 'other'. Null, like all of its place, for a job that is ignored.
    ADD role text,
    ADD project text,
    ADD tested_repository_id integer REFERENCES repository,
    ADD branch text,
    ADD pull_number integer,
    ADD component text,
    ADD os text,
    -- The one that CI asked for, which may be a family.
    ADD target text,
    ADD variant text,
    -- Set for a job failure.
    ADD failure_kind text,
    ADD failure_message text;
CREATE INDEX job_of_pull ON job (tested_repository_id, pull_number) WHERE pull_number IS NOT NULL;
CREATE INDEX job_of_component ON job (component, started_at) WHERE pull_number IS NULL;
CREATE INDEX job_of_provider_id ON job (provider_id);
CREATE INDEX job_newest_failed ON job (started_at) WHERE result = 'failed';

-- A row for each failed job whose log has been asked for.
CREATE TABLE job_log (
    job_id bigint PRIMARY KEY REFERENCES job ON DELETE CASCADE,
    -- The key line, the excerpt, and how far the tests got. Null if there was no log to read.
    ending jsonb,
    -- What is missing.
    note text
);

ALTER TABLE pipeline
    -- What its logs say: which pipeline dispatched it, and which commit it tested.
    ADD parent_provider_id text COLLATE "C",
    ADD tested_repository_id integer REFERENCES repository,
    ADD tested_commit text,
    -- False where its jobs were stored before they had places, until a worker has applied its rules.
    ADD are_jobs_placed boolean NOT NULL DEFAULT true;
CREATE INDEX pipeline_newest ON pipeline (created_at, id) WHERE part_of IS NULL;
CREATE INDEX pipeline_of_provider_id ON pipeline (provider_id);
CREATE INDEX pipeline_of_series ON pipeline (repository_id, workflow_path, head_branch, created_at);
CREATE INDEX pipeline_orphan ON pipeline (parent_provider_id)
    WHERE part_of IS NULL AND parent_provider_id IS NOT NULL;

-- A lane with the purpose 'jobs' has a result for each job, as other lanes have for each test.
ALTER TABLE lane
    -- Those of the jobs that feed it. There are several where no rule gives each a variant.
    ADD components text[] NOT NULL DEFAULT '{}',
    ADD os text NOT NULL DEFAULT 'linux',
    -- The family that CI asked for, where it got this lane's chip.
    ADD pool_target text;
UPDATE lane SET os = 'windows' WHERE variant ~* '\mwindows\M';

ALTER TABLE known_issue ADD components text, ADD os text;

-- Until then, an old job stands where its results do, or where those of its pipeline do.
UPDATE pipeline SET are_jobs_placed = false WHERE id IN (SELECT pipeline_id FROM job);
UPDATE job SET
    role = 'test', project = project.name, tested_repository_id = lane.repository_id,
    branch = lane.branch, pull_number = lane.pull_number, os = lane.os, target = lane.target,
    variant = lane.variant, component = job.series
FROM run_job
JOIN run ON run.id = run_job.run_id
JOIN lane ON lane.id = run.lane_id
JOIN project ON project.id = lane.project_id
WHERE job.id = run_job.job_id AND lane.purpose = 'health';
UPDATE job SET
    role = CASE WHEN job.name ~* '\m(build|compile)' THEN 'build' ELSE 'other' END,
    project = fellow.project, tested_repository_id = fellow.tested_repository_id,
    branch = fellow.branch, pull_number = fellow.pull_number, target = 'any', variant = '',
    os = CASE WHEN job.name ~* '\mwindows\M' THEN 'windows' ELSE 'linux' END, component = job.series
FROM (SELECT DISTINCT ON (pipeline_id) * FROM job WHERE role IS NOT NULL ORDER BY pipeline_id, id) fellow
WHERE fellow.pipeline_id = job.pipeline_id
    AND job.role IS NULL AND job.state = 'other' AND job.reported_as = 'job';

-- The jobs of whole pipelines, with those of the runs that each dispatched. A job gives way to a
-- later attempt at it, and to the same job in a later dispatch.
CREATE FUNCTION jobs_of_wholes(wholes bigint[]) RETURNS TABLE (
    whole_id bigint, id bigint, name text, result text, role text, project text, branch text,
    component text, os text, target text
) LANGUAGE sql STABLE AS $$
    SELECT whole_id, id, name, result, role, project, branch, component, os, target FROM (
        SELECT coalesce(p.part_of, p.id) AS whole_id, job.*, rank() OVER (
            PARTITION BY coalesce(p.part_of, p.id), hashtextextended(concat(job.name, os, target, variant), 0)
            ORDER BY p.created_at DESC, job.attempt DESC
        ) AS newness
        FROM pipeline p JOIN job ON job.pipeline_id = p.id
        WHERE (p.id = ANY (wholes) OR p.part_of = ANY (wholes)) AND job.role IS NOT NULL
    ) ranked
    WHERE newness = 1
$$;

-- Branch lanes of tests and of jobs, less the variants that a target has not run for 30 days while
-- it ran others, and those that only ever had a few lost jobs.
CREATE VIEW triaged_lane AS
SELECT id, project_id, repository_id, branch, target, variant, latest_run_id, latest_ran_at, dark_after,
    purpose, components, os, pool_target
FROM (
    SELECT *, max(latest_ran_at) OVER (PARTITION BY purpose, project_id, repository_id, branch, target) AS newest
    FROM lane
    WHERE pull_number IS NULL AND purpose IN ('health', 'jobs')
        AND (has_results OR latest_ran_at > now() - interval '3 days')
) lane
WHERE latest_ran_at > newest - interval '30 days';

CREATE OR REPLACE VIEW live_lane AS SELECT * FROM triaged_lane WHERE purpose = 'health';

-- The counts of triaged lanes. A null argument leaves a filter out. Variants are folded, unless a
-- filter may leave out the one that a failure counts under.
DROP FUNCTION counted_failures;
CREATE FUNCTION counted_failures(
    in_project text, on_branch text, on_targets text[], in_variant text, of_causes bigint[],
    of_component text, on_os text, for_purpose text
) RETURNS SETOF failure_count LANGUAGE sql STABLE AS $$
    SELECT c.* FROM triaged_lane l
    JOIN project p ON p.id = l.project_id
    JOIN failure_count c ON c.lane_id = l.id
    WHERE (in_project IS NULL OR p.name = in_project)
        AND (on_branch IS NULL OR l.branch = on_branch)
        AND (on_targets IS NULL OR l.target = ANY (on_targets))
        AND (in_variant IS NULL OR l.variant = in_variant)
        AND (of_component IS NULL OR of_component = ANY (l.components))
        AND (on_os IS NULL OR l.os = on_os)
        AND (for_purpose IS NULL OR l.purpose = for_purpose)
        AND (of_causes IS NULL OR c.cause_id = ANY (of_causes))
        AND (NOT c.is_folded OR coalesce(in_variant, of_component, on_os) IS NOT NULL)
$$;

-- Whether a lane meets a known issue's conditions on the component and the OS.
CREATE FUNCTION lane_fits(lane lane, components text, os text) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(lane.os = $3, true)
        AND ($2 IS NULL OR EXISTS (SELECT FROM unnest(lane.components) own WHERE own ILIKE as_like($2)))
$$;

-- People's own queries go on seeing tests alone.
CREATE OR REPLACE VIEW result AS
SELECT rf.run_id, rf.report_id, file.path AS file, test.name AS test,
    coalesce(failure.outcome, item.outcome) AS outcome, reason.text AS reason,
    message.text AS message, message.trace, project.name AS project, repository.name AS repository,
    lane.branch, lane.pull_number, lane.target, lane.variant, lane.purpose, run.commit_sha, run.ran_at,
    lane.components, lane.os
FROM report_file rf
JOIN run ON run.id = rf.run_id
JOIN lane ON lane.id = run.lane_id AND lane.purpose <> 'jobs'
JOIN project ON project.id = lane.project_id
LEFT JOIN repository ON repository.id = lane.repository_id
JOIN test_file file ON file.id = rf.file_id
JOIN result_set s ON s.id = rf.set_id
CROSS JOIN LATERAL (
    SELECT unnest(s.ran), 'passed', 0
    UNION ALL SELECT unnest(s.skipped), 'skipped', unnest(s.reasons)
    UNION ALL SELECT unnest(s.xfailed), 'xfailed', 0
) item (test_id, outcome, reason_id)
JOIN test ON test.id = item.test_id
LEFT JOIN reason ON reason.id = item.reason_id
LEFT JOIN failure ON (failure.run_id, failure.file_id, failure.test_id, failure.report_id)
    = (rf.run_id, rf.file_id, item.test_id, rf.report_id)
LEFT JOIN message ON message.id = failure.message_id;
