//! The rows that tell where a cause began: its lanes' last passes and first failures, and what landed
//! between them.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{CauseId, LaneId, PullLink, RepositoryId, RunId, Time},
    store::{Db, Result, results::outcomes::TestKey},
    triage::onset::{End, Span},
};

const MAX_LANDINGS: i64 = 300;
const MAX_SIGHTINGS: i64 = 100;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Landing {
    pub sha: String,
    pub title: String,
    pub pull: Option<PullLink>,
    pub touches_test: bool,
}

/// The open failures of one lane that began in one run.
pub struct LaneSpan {
    pub project: String,
    pub repository: Option<RepositoryId>,
    pub branch: String,
    pub lane: LaneId,
    pub components: Vec<String>,
    /// The one of them that passed last, and its file.
    pub test: TestKey,
    pub path: String,
    pub last_failure: RunId,
    pub span: Span,
}

impl LaneSpan {
    pub fn is_on_branch_of(&self, other: &Self) -> bool {
        (&self.project, self.repository, &self.branch)
            == (&other.project, other.repository, &other.branch)
    }
}

/// By branch, and the earliest first.
pub async fn spans(db: &mut Db, cause: CauseId) -> Result<Vec<LaneSpan>> {
    let rows = sqlx::query!(
        r#"SELECT DISTINCT ON (
                project.name, lane.repository_id, lane.branch, first.ordered_at, first.ran_at, lane.target, lane.id
            )
            project.name AS project, lane.repository_id, lane.branch AS "branch!", o.lane_id,
            lane.target AS "target!", lane.components AS "components!", o.file_id, o.test_id, file.path,
            o.last_failed_run_id, count(*) OVER (PARTITION BY lane.id, first.id) AS "failures!",
            first.id AS first_id, first.ran_at AS first_at, first.ordered_at AS first_order,
            first.commit_sha AS first_sha,
            pass.id AS "pass_id?", pass.ran_at AS "pass_at?", pass.ordered_at AS "pass_order?",
            pass.commit_sha AS pass_sha,
            other.id AS "other_id?", other.ran_at AS "other_at?", other.ordered_at AS "other_order?",
            other.commit_sha AS other_sha
        FROM (SELECT DISTINCT lane_id, state FROM failure_count WHERE cause_id = $1) c
        CROSS JOIN LATERAL (
            SELECT * FROM open_failure WHERE (cause_id, lane_id, state) = ($1, c.lane_id, c.state)
            ORDER BY file_id, test_id LIMIT 500
        ) o
        JOIN triaged_lane lane ON lane.id = o.lane_id
        JOIN project ON project.id = lane.project_id
        JOIN test_file file ON file.id = o.file_id
        JOIN run first ON first.id = o.first_failed_run_id
        LEFT JOIN run pass ON pass.id = o.last_passed_run_id
        LEFT JOIN run other ON other.id = o.failed_otherwise_run_id
        ORDER BY project.name, lane.repository_id, lane.branch, first.ordered_at, first.ran_at, lane.target, lane.id,
            pass.ordered_at DESC NULLS LAST, pass.ran_at DESC, other.ordered_at DESC NULLS LAST, o.test_id"#,
        cause.0
    );
    let spans = rows.fetch_all(db).await?.into_iter().map(|row| {
        let end = |run: i64, at: Option<Time>, ordered_at: Option<Time>, commit| End {
            target: row.target.as_str().into(),
            run: run.into(),
            at: at.unwrap_or_default(),
            commit,
            ordered_at: ordered_at.unwrap_or_default(),
        };
        let span = Span {
            last_pass: row.pass_id.map(|run| end(run, row.pass_at, row.pass_order, row.pass_sha)),
            other_failure: row
                .other_id
                .map(|run| end(run, row.other_at, row.other_order, row.other_sha)),
            first_failure: end(
                row.first_id,
                Some(row.first_at),
                Some(row.first_order),
                row.first_sha,
            ),
            failures: row.failures,
        };
        LaneSpan {
            project: row.project,
            repository: row.repository_id.map(RepositoryId),
            branch: row.branch,
            lane: row.lane_id.into(),
            components: row.components,
            test: TestKey::new(row.file_id, row.test_id),
            path: row.path,
            last_failure: row.last_failed_run_id.into(),
            span,
        }
    });
    Ok(spans.collect())
}

/// The failures with a cause up to some time, as far as a sample of its tests tells.
pub struct Earlier {
    pub first_at: Time,
    /// The most at any one commit.
    pub peak: i64,
}

/// On the span's branch. The lanes that are left out have failures that are known to be strays.
pub async fn earlier(
    db: &mut Db,
    cause: CauseId,
    span: &LaneSpan,
    until: Time,
    left_out: &[LaneId],
) -> Result<Option<Earlier>> {
    let row = sqlx::query!(
        "SELECT min(at) AS first_at, max(failures) AS peak FROM (
            SELECT min(run.ran_at) AS at, count(DISTINCT (run.id, test_id)) AS failures FROM (
                SELECT s.* FROM cause JOIN sighting s ON s.cause_id = cause.id
                JOIN triaged_lane lane ON lane.id = s.lane_id JOIN project ON project.id = lane.project_id
                WHERE (cause.id = $1 OR merged_into = $1) AND (project.name, lane.branch) = ($2, $3)
                    AND lane.repository_id IS NOT DISTINCT FROM $4 AND lane.id <> ALL ($7)
                LIMIT $6
            ) seen
            JOIN failure f USING (test_id, cause_id)
            JOIN run ON (run.id, run.lane_id) = (f.run_id, seen.lane_id) AND run.ordered_at <= $5
            GROUP BY run.ordered_at
        ) by_commit",
        cause.0,
        span.project,
        span.branch,
        span.repository.map(|id| id.0),
        until,
        MAX_SIGHTINGS,
        left_out as &[LaneId],
    );
    let row = row.fetch_one(db).await?;
    Ok(row.first_at.zip(row.peak).map(|(first_at, peak)| Earlier { first_at, peak }))
}

/// For each of the runs, up to `count` before it in its lane, newest first.
pub async fn runs_before(db: &mut Db, runs: &[RunId], count: i64) -> Result<Vec<Vec<RunId>>> {
    sqlx::query_scalar!(
        r#"SELECT ARRAY(
            SELECT other.id FROM run own JOIN run other USING (lane_id)
            WHERE own.id = wanted.id AND (other.ordered_at, other.ran_at) < (own.ordered_at, own.ran_at)
            ORDER BY other.ordered_at DESC, other.ran_at DESC LIMIT $2
        ) AS "runs!: Vec<RunId>"
        FROM unnest($1::bigint[]) WITH ORDINALITY wanted (id, place) ORDER BY place"#,
        runs as &[RunId],
        count,
    )
    .fetch_all(db)
    .await
}

/// From the mirror's history, and where that lacks them from the merged pull requests.
pub async fn landings(
    db: &mut Db,
    repository: RepositoryId,
    branch: &str,
    pass: &End,
    failure: &End,
    files: &[&str],
) -> Result<Vec<Landing>> {
    let rows = sqlx::query!(
        r#"WITH span AS (
            -- A run's own time may be hours after the commit that it tested.
            SELECT coalesce(min(committed_at) FILTER (WHERE sha = $5), $3) AS since,
                coalesce(min(committed_at) FILTER (WHERE sha = $6), $4) AS until
            FROM branch_commit WHERE (repository_id, branch) = ($1, $2) AND sha IN ($5, $6)
        ), landed AS (
            SELECT DISTINCT ON (sha) sha, at, test_files FROM span, LATERAL (
                SELECT sha, committed_at AS at, test_files FROM branch_commit
                WHERE (repository_id, branch) = ($1, $2)
                    AND committed_at BETWEEN since AND until + interval '1 minute'
                UNION ALL
                SELECT merge_sha, merged_at, NULL FROM pull
                WHERE (repository_id, base_branch) = ($1, $2)
                    AND merged_at BETWEEN since AND until + interval '1 minute'
            ) found
            WHERE sha IS DISTINCT FROM $5 AND (at <= until OR sha = $6) AND sha IS NOT NULL
            ORDER BY sha, test_files NULLS LAST
        )
        SELECT sha AS "sha!", coalesce(c.title, c.subject, '') AS "title!", c.repository, c.number, c.url,
            EXISTS (
                SELECT FROM unnest(test_files) own, unnest($7::text[]) file
                WHERE own = file OR right(own, length(file) + 1) = '/' || file
            ) AS "touches_test!"
        FROM landed LEFT JOIN (SELECT * FROM commit_pull WHERE repository_id = $1) c USING (sha)
        ORDER BY "touches_test!" DESC, at DESC, sha LIMIT $8"#,
        repository.0,
        branch,
        pass.ordered_at,
        failure.ordered_at,
        pass.commit,
        failure.commit,
        files as &[&str],
        MAX_LANDINGS,
    );
    let landings = rows.fetch_all(db).await?.into_iter().map(|row| Landing {
        pull: PullLink::from_columns(row.repository, row.number, Some(row.title.clone()), row.url),
        sha: row.sha,
        title: row.title,
        touches_test: row.touches_test,
    });
    Ok(landings.collect())
}
