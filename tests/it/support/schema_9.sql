-- Today's rows as schema 9 held them. Temporary views hide the tables of the same names, for this
-- connection alone.

CREATE TEMPORARY VIEW old_pipeline AS
SELECT pipeline.*,
       CASE WHEN is_checks THEN -abs(hashtextextended(provider_id, 0)) ELSE provider_id::bigint END AS old_id
FROM public.pipeline;

CREATE TEMPORARY VIEW old_job AS
SELECT job.*, provider_id::bigint * CASE reported_as WHEN 'status' THEN -1 ELSE 1 END AS old_id
FROM public.job;

CREATE TEMPORARY VIEW workflow_run AS
SELECT old_id AS id, repository_id, workflow_name, workflow_path, title, event, head_branch, head_sha,
       from_fork, pull_number, attempt, finished, url, committed_at, created_at, started_at, updated_at,
       read_attempt
FROM old_pipeline;

CREATE TEMPORARY VIEW job AS
SELECT old_id AS id, (SELECT old_id FROM old_pipeline WHERE id = pipeline_id) AS workflow_run_id,
       name, series, shards, attempt, conclusion, labels, runner, url, started_at, completed_at,
       failed_step, has_test_step, uploaded_at, gpus, state, muted, infrastructure, lost_run_id,
       problem, read_at
FROM old_job;

CREATE TEMPORARY VIEW artifact AS
SELECT provider_id::bigint AS id, (SELECT old_id FROM old_pipeline WHERE id = pipeline_id) AS workflow_run_id,
       name, problem, handled_at
FROM public.artifact;

CREATE TEMPORARY VIEW run AS
SELECT run.id, lane_id, p.old_id AS workflow_run_id,
       CASE WHEN p.is_checks THEN 'actions -' || lpad((-p.old_id)::text, 19, '0') ELSE key END AS key,
       commit_sha, run.committed_at, ran_at, rocm_version, complete, shards, reported_shards,
       infrastructure_failures, muted, unnamed, passed, failed, flaky, skipped, xfailed, revision
FROM public.run LEFT JOIN old_pipeline p ON p.id = pipeline_id;

CREATE TEMPORARY VIEW report AS
SELECT id, run_id, key, (SELECT old_id FROM old_job WHERE old_job.id = job_id) AS job_id,
       name, format, truncated, retry_group, position, tests, failed, unnamed
FROM public.report;

CREATE TEMPORARY VIEW task AS
SELECT task.id, source, description, priority, revision, due_at, attempts, owner, leased_until,
       last_error, given_up_at,
       coalesce(source || ' checks ' || p.old_id, key) AS key,
       coalesce(jsonb_set(payload, '{id}', to_jsonb(p.old_id)), payload) AS payload
FROM public.task LEFT JOIN old_pipeline p ON p.is_checks AND p.provider_id = payload ->> 'id';
