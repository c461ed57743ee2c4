-- A queue in which nothing starves, a backfill that tells how far it is, and checks that are asked for less often.

-- Lower classes go first, and `priority` orders the tasks of one class. See `TaskClass` in the code.
ALTER TABLE task ADD class smallint NOT NULL DEFAULT 30;
-- The pipeline or pull request that it is a part of. A backfill's progress is counted in these.
ALTER TABLE task ADD part_of text NOT NULL DEFAULT '';
-- How often its process has died while it had the task.
ALTER TABLE task ADD deaths integer NOT NULL DEFAULT 0;
DROP INDEX task_next;
CREATE INDEX task_next ON task (class, priority DESC, id) WHERE given_up_at IS NULL;

-- The provider's backfill waits until then, so that the rest of the quota is left for new results.
ALTER TABLE quota ADD backfill_paused_until timestamptz;

-- Each provider's latest backfill. It has ended once nothing is waiting.
CREATE TABLE backfill (
    provider text PRIMARY KEY,
    -- Pipelines and pull requests.
    done bigint NOT NULL DEFAULT 0,
    waiting bigint NOT NULL,
    -- What those that are done have taken.
    seconds double precision NOT NULL DEFAULT 0,
    requests bigint NOT NULL DEFAULT 0,
    noted_at timestamptz NOT NULL DEFAULT now()
);

-- When the checks on a commit are next asked for. Null once they have ended.
ALTER TABLE pipeline ADD recheck_at timestamptz;
UPDATE pipeline SET recheck_at = now() WHERE is_checks AND updated_at > now() - interval '3 days';
CREATE INDEX pipeline_recheck ON pipeline (repository_id, recheck_at) WHERE recheck_at IS NOT NULL;
CREATE INDEX pipeline_running ON pipeline (created_at) WHERE NOT finished AND event = 'schedule';
