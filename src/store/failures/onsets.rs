//! Where a cause began: its last pass, its first failure, and what changed between them.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{CauseId, PullLink, RunId, Target, Time},
    store::{Db, Result},
};

const MAX_BRANCHES: usize = 6;
const MAX_LANDINGS: i64 = 300;
const MAX_SIGHTINGS: i64 = 100;

/// Where a cause began on one branch.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Onset {
    pub project: String,
    pub branch: String,
    /// `None`: its tests were never seen to pass there.
    pub last_pass: Option<End>,
    /// Set where its tests already failed before it, with another cause.
    pub last_other_failure: Option<End>,
    pub first_failure: End,
    /// When the cause first showed on the branch, if that was before the last pass. It then comes
    /// and goes, and what changed in between says little.
    pub seen_before: Option<Time>,
    /// Such as a new ROCm version or another pool.
    pub other_changes: Vec<String>,
    /// Those that touch a failing test's file first.
    pub landings: Vec<Landing>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct End {
    pub target: Target,
    pub run: RunId,
    pub at: Time,
    pub commit: Option<String>,
    #[serde(skip)]
    ordered_at: Time,
    #[serde(skip)]
    rocm_version: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Landing {
    pub sha: String,
    pub title: String,
    pub pull: Option<PullLink>,
    pub touches_test: bool,
}

/// From a test's last pass to its first failure, in one lane.
struct Span {
    project: String,
    repository_id: Option<i32>,
    branch: String,
    file_id: i32,
    path: String,
    last_pass: Option<End>,
    other_failure: Option<End>,
    first_failure: End,
}

impl End {
    fn order(&self) -> (Time, Time) {
        (self.ordered_at, self.at)
    }
}

/// The earliest first failure of any target, and the latest pass before it on any that fails now.
pub async fn of_cause(db: &mut Db, cause: CauseId) -> Result<Vec<Onset>> {
    let spans = spans(db, cause).await?;
    let by_branch = spans.chunk_by(|a, b| {
        (&a.project, a.repository_id, &a.branch) == (&b.project, b.repository_id, &b.branch)
    });
    let mut onsets = Vec::new();
    for of_branch in by_branch.take(MAX_BRANCHES) {
        onsets.push(on_branch(db, cause, of_branch).await?);
    }
    Ok(onsets)
}

/// `spans` are not empty, and the earliest is first.
async fn on_branch(db: &mut Db, cause: CauseId, spans: &[Span]) -> Result<Onset> {
    let first = &spans[0];
    let failure = &first.first_failure;
    let last_pass = latest_before(failure, spans.iter().filter_map(|span| span.last_pass.as_ref()));
    let other_failures = spans.iter().filter_map(|span| span.other_failure.as_ref());
    let other_failure = latest_before(failure, other_failures)
        .filter(|other| last_pass.is_none_or(|pass| pass.order() < other.order()));
    let last_without = other_failure.or(last_pass);
    let files: Vec<&str> = spans.iter().map(|span| span.path.as_str()).collect();
    let landings = match first.repository_id.zip(last_without) {
        Some((repository, pass)) => {
            landings(db, repository, &first.branch, pass, failure, &files).await?
        }
        None => Vec::new(),
    };
    let seen_before = match last_without {
        Some(end) => first_seen(db, cause, first, end.ordered_at).await?,
        None => None,
    };
    Ok(Onset {
        seen_before,
        project: first.project.clone(),
        branch: first.branch.clone(),
        last_pass: last_pass.cloned(),
        last_other_failure: other_failure.cloned(),
        first_failure: failure.clone(),
        other_changes: other_changes(db, first).await?,
        landings,
    })
}

/// A run in which the cause had already shown is no start for its range, whatever passed in it.
fn latest_before<'a>(failure: &End, ends: impl Iterator<Item = &'a End>) -> Option<&'a End> {
    let is_before = |end: &&End| match end.target == failure.target {
        true => end.order() < failure.order(),
        false => end.ordered_at <= failure.ordered_at,
    };
    ends.filter(is_before).max_by_key(|end| {
        // A run of the very commit on another target narrows nothing down.
        let narrows = end.ordered_at < failure.ordered_at || end.target == failure.target;
        (narrows, end.order(), &end.target)
    })
}

async fn spans(db: &mut Db, cause: CauseId) -> Result<Vec<Span>> {
    let rows = sqlx::query!(
        r#"SELECT DISTINCT ON (
                project.name, lane.repository_id, lane.branch, first.ordered_at, first.ran_at, lane.target, lane.id
            )
            project.name AS project, lane.repository_id, lane.branch AS "branch!",
            lane.target AS "target!", o.file_id, file.path,
            first.id AS first_id, first.ran_at AS first_at, first.ordered_at AS first_order,
            first.commit_sha AS first_sha, first.rocm_version AS first_rocm,
            pass.id AS "pass_id?", pass.ran_at AS "pass_at?", pass.ordered_at AS "pass_order?",
            pass.commit_sha AS pass_sha, pass.rocm_version AS pass_rocm,
            other.id AS "other_id?", other.ran_at AS "other_at?", other.ordered_at AS "other_order?",
            other.commit_sha AS other_sha, other.rocm_version AS other_rocm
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
    let spans = rows.fetch_all(db).await?.into_iter().map(|row| Span {
        last_pass: row.pass_id.map(|run| End {
            target: row.target.as_str().into(),
            run: run.into(),
            at: row.pass_at.unwrap_or_default(),
            commit: row.pass_sha,
            ordered_at: row.pass_order.unwrap_or_default(),
            rocm_version: row.pass_rocm,
        }),
        other_failure: row.other_id.map(|run| End {
            target: row.target.as_str().into(),
            run: run.into(),
            at: row.other_at.unwrap_or_default(),
            commit: row.other_sha,
            ordered_at: row.other_order.unwrap_or_default(),
            rocm_version: row.other_rocm,
        }),
        first_failure: End {
            target: row.target.into(),
            run: row.first_id.into(),
            at: row.first_at,
            commit: row.first_sha,
            ordered_at: row.first_order,
            rocm_version: row.first_rocm,
        },
        project: row.project,
        repository_id: row.repository_id,
        branch: row.branch,
        file_id: row.file_id,
        path: row.path,
    });
    Ok(spans.collect())
}

/// When the cause first showed on the span's branch, of the runs up to `until`.
async fn first_seen(db: &mut Db, cause: CauseId, span: &Span, until: Time) -> Result<Option<Time>> {
    sqlx::query_scalar!(
        "SELECT min(run.ran_at) FROM (
            SELECT s.* FROM cause JOIN sighting s ON s.cause_id = cause.id
            JOIN triaged_lane lane ON lane.id = s.lane_id JOIN project ON project.id = lane.project_id
            WHERE (cause.id = $1 OR merged_into = $1) AND (project.name, lane.branch) = ($2, $3)
                AND lane.repository_id IS NOT DISTINCT FROM $4
            LIMIT $6
        ) seen
        JOIN failure f USING (test_id, cause_id)
        JOIN run ON (run.id, run.lane_id) = (f.run_id, seen.lane_id) AND run.ordered_at <= $5",
        cause.0,
        span.project,
        span.branch,
        span.repository_id,
        until,
        MAX_SIGHTINGS,
    )
    .fetch_one(db)
    .await
}

async fn other_changes(db: &mut Db, span: &Span) -> Result<Vec<String>> {
    let Some(pass) = span.other_failure.as_ref().or(span.last_pass.as_ref()) else {
        return Ok(Vec::new());
    };
    let before = machine_of(db, pass.run, span.file_id).await?;
    let after = machine_of(db, span.first_failure.run, span.file_id).await?;
    let change = |what: &str, before: &Option<String>, after: &Option<String>| {
        let (before, after) = (before.as_ref()?, after.as_ref()?);
        (before != after).then(|| format!("{what} went from {before} to {after}."))
    };
    let changes = [
        change("ROCm", &pass.rocm_version, &span.first_failure.rocm_version),
        change("The pool", &before.pool, &after.pool),
        change("The runner", &before.runner, &after.runner),
    ];
    Ok(changes.into_iter().flatten().collect())
}

#[derive(Default)]
struct Machine {
    pool: Option<String>,
    runner: Option<String>,
}

/// The one that ran the file, and of several shards one that failed.
async fn machine_of(db: &mut Db, run: RunId, file: i32) -> Result<Machine> {
    let machine = sqlx::query_as!(
        Machine,
        "SELECT nullif(array_to_string(labels, ' '), '') AS pool, runner
        FROM report_file f JOIN report ON report.id = report_id JOIN job ON job.id = job_id
        WHERE f.run_id = $1 AND f.file_id = $2
        ORDER BY report.failed > 0 DESC, attempt DESC, report.id LIMIT 1",
        run.0,
        file
    );
    Ok(machine.fetch_optional(db).await?.unwrap_or_default())
}

/// From the mirror's history, and where that lacks them from the merged pull requests.
async fn landings(
    db: &mut Db,
    repository: i32,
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
        repository,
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
