-- All that a sync leaves, without the ids and times that differ from one to the next.
SELECT concat_ws(' ', branch, target, commit_sha, file, test, outcome, reason, message) FROM result
UNION ALL SELECT concat_ws(' ', key, complete, shards, passed, failed, flaky, skipped) FROM run
UNION ALL SELECT concat_ws(' ', name, state, first_failed_at, cause_id) FROM open_failure JOIN test ON id = test_id
UNION ALL SELECT concat_ws(' ', provider_id, reported_as, attempt, state, problem, infrastructure) FROM job
UNION ALL SELECT concat_ws(' ', regexp_replace(provider_id, '^\d+/', ''), is_checks, pull_number) FROM pipeline
UNION ALL SELECT concat_ws(' ', run.key, report.key, job.provider_id)
    FROM report JOIN run ON run.id = run_id LEFT JOIN job ON job.id = job_id
UNION ALL SELECT concat_ws(' ', provider_id, problem) FROM artifact
UNION ALL SELECT concat_ws(' ', pattern, added_commit, tests, failing, findings) FROM skip
UNION ALL SELECT concat_ws(' ', key, origin) FROM skip_ticket
UNION ALL SELECT concat_ws(' ', number, key, origin) FROM pull_mention
UNION ALL SELECT concat_ws(' ', number, change_id IS NULL) FROM pull
UNION ALL SELECT description FROM task
ORDER BY 1
