//! The history of branches, and what landed on one between a pass and a failure.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{CauseId, Commit, PullLink, RepositoryId, RunId, Target, Time},
    store::{Db, Result, ci::commit_messages},
};

const MAX_LANDINGS: i64 = 300;

pub async fn newest(db: &mut Db, repository: RepositoryId, branch: &str) -> Result<Option<Time>> {
    sqlx::query_scalar!(
        "SELECT max(committed_at) FROM branch_commit WHERE repository_id = $1 AND branch = $2 AND is_mirrored",
        repository.0,
        branch
    )
    .fetch_one(db)
    .await
}

/// Each commit comes with the files that it changed.
pub async fn save(
    db: &mut Db,
    repository: RepositoryId,
    branch: &str,
    commits: &[(Commit, Vec<String>)],
) -> Result<()> {
    for (commit, files) in commits {
        let tests: Vec<&str> = files
            .iter()
            .map(String::as_str)
            .filter(|path| path.contains("test"))
            .take(100)
            .collect();
        let new = sqlx::query!(
            "INSERT INTO branch_commit AS known VALUES ($1, $2, $3, $4, $5, true)
            ON CONFLICT (repository_id, branch, sha) DO UPDATE SET test_files = $5, is_mirrored = true WHERE NOT known.is_mirrored",
            repository.0,
            branch,
            commit.sha,
            commit.committed_at.unwrap_or_default(),
            &tests as &[&str]
        );
        if new.execute(&mut *db).await?.rows_affected() > 0 {
            commit_messages::save(db, repository, commit).await?;
        }
    }
    Ok(())
}

/// A commit that GitHub has shown to be on the branch.
pub async fn save_one(
    db: &mut Db,
    repository: RepositoryId,
    branch: &str,
    commit: &Commit,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO branch_commit SELECT $1, $2, $3, $4, '{}', false WHERE $4::timestamptz IS NOT NULL ON CONFLICT DO NOTHING",
        repository.0, branch, commit.sha, commit.committed_at
    ).execute(&mut *db).await?;
    commit_messages::save(db, repository, commit).await
}

/// Where a cause began on one branch.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Onset {
    pub project: String,
    pub branch: String,
    /// `None`: its tests were never seen to pass there.
    pub last_pass: Option<End>,
    pub first_failure: End,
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
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Landing {
    pub sha: String,
    pub title: String,
    pub pull: Option<PullLink>,
    pub touches_test: bool,
}

/// The earliest first failure of any target, and the latest pass before it on any that fails now.
pub async fn onsets(db: &mut Db, cause: CauseId) -> Result<Vec<Onset>> {
    let spans = sqlx::query!(
        r#"SELECT DISTINCT ON (project.name, lane.repository_id, lane.branch, first.ordered_at, lane.id)
            project.name AS project, lane.repository_id, lane.branch AS "branch!", lane.target AS "target!", o.file_id, file.path,
            first.id AS first_id, first.ran_at AS first_at, first.ordered_at AS first_order, first.commit_sha AS first_sha, first.rocm_version AS first_rocm,
            pass.id AS "pass_id?", pass.ran_at AS "pass_at?", pass.ordered_at AS "pass_order?", pass.commit_sha AS pass_sha, pass.rocm_version AS pass_rocm
        FROM (SELECT DISTINCT lane_id, state FROM failure_count WHERE cause_id = $1) c
        CROSS JOIN LATERAL (SELECT * FROM open_failure WHERE (cause_id, lane_id, state) = ($1, c.lane_id, c.state) ORDER BY file_id, test_id LIMIT 500) o
        JOIN live_lane lane ON lane.id = o.lane_id JOIN project ON project.id = lane.project_id
        JOIN test_file file ON file.id = o.file_id JOIN run first ON first.id = o.first_failed_run_id LEFT JOIN run pass ON pass.id = o.last_passed_run_id
         ORDER BY project.name, lane.repository_id, lane.branch, first.ordered_at, lane.id, pass.ordered_at DESC NULLS LAST, o.test_id"#,
        cause.0
    ).fetch_all(&mut *db).await?;
    let mut onsets = Vec::new();
    for all in spans
        .chunk_by(|a, b| {
            (&a.project, a.repository_id, &a.branch) == (&b.project, b.repository_id, &b.branch)
        })
        .take(6)
    {
        let Some(first) = all.iter().find(|span| span.pass_id.is_some()).or(all.first()) else {
            continue;
        };
        let passes = all.iter().filter_map(|span| {
            Some(End {
                target: span.target.as_str().into(),
                run: span.pass_id?.into(),
                at: span.pass_at?,
                commit: span.pass_sha.clone(),
                ordered_at: span.pass_order?,
            })
        });
        let mut onset = Onset {
            project: first.project.clone(),
            branch: first.branch.clone(),
            last_pass: passes.filter(|pass| pass.ordered_at <= first.first_order).max_by_key(
                |pass| {
                    (
                        pass.ordered_at < first.first_order || pass.target.as_str() == first.target,
                        pass.ordered_at,
                    )
                },
            ),
            first_failure: End {
                target: first.target.as_str().into(),
                run: first.first_id.into(),
                at: first.first_at,
                commit: first.first_sha.clone(),
                ordered_at: first.first_order,
            },
            other_changes: Vec::new(),
            landings: Vec::new(),
        };
        if let Some(own_pass) = first.pass_id {
            let [before, after] = [
                machine_of(db, own_pass, first.file_id).await?,
                machine_of(db, first.first_id, first.file_id).await?,
            ];
            let changes = [
                ("ROCm", &first.pass_rocm, &first.first_rocm),
                ("The pool", &before.0, &after.0),
                ("The runner", &before.1, &after.1),
            ];
            onset.other_changes.extend(changes.into_iter().filter_map(|(what, before, after)| {
                before
                    .as_ref()
                    .zip(after.as_ref())
                    .filter(|(before, after)| before != after)
                    .map(|(before, after)| format!("{what} went from {before} to {after}."))
            }));
        }
        if let Some((repository, pass)) = first.repository_id.zip(onset.last_pass.as_ref()) {
            let files: Vec<&str> = all.iter().map(|span| span.path.as_str()).collect();
            onset.landings =
                landings(db, repository, &first.branch, pass, &onset.first_failure, &files).await?;
        }
        onsets.push(onset);
    }
    Ok(onsets)
}

/// The pool and runner that ran the file.
async fn machine_of(db: &mut Db, run: i64, file: i32) -> Result<(Option<String>, Option<String>)> {
    let job = sqlx::query!(
        "SELECT nullif(array_to_string(labels, ' '), '') AS pool, runner FROM report_file f JOIN report ON report.id = report_id JOIN job ON job.id = job_id
        WHERE f.run_id = $1 AND f.file_id = $2 ORDER BY attempt DESC LIMIT 1",
        run, file
    );
    Ok(job.fetch_optional(db).await?.map(|job| (job.pool, job.runner)).unwrap_or_default())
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
        r#"WITH landed AS (
            SELECT DISTINCT ON (sha) sha, at, test_files FROM (
                SELECT sha, committed_at AS at, test_files FROM branch_commit
                WHERE (repository_id, branch) = ($1, $2) AND committed_at BETWEEN $3 AND $4::timestamptz + interval '1 minute'
                UNION ALL
                SELECT merge_sha, merged_at, NULL FROM pull WHERE (repository_id, base_branch) = ($1, $2) AND merged_at BETWEEN $3 AND $4 + interval '1 minute'
            ) found WHERE sha IS DISTINCT FROM $5 AND (at <= $4 OR sha = $6) AND sha IS NOT NULL ORDER BY sha, test_files NULLS LAST
        )
        SELECT sha AS "sha!", coalesce(c.title, c.subject, '') AS "title!", c.repository, c.number, c.url,
            EXISTS (SELECT FROM unnest(test_files) own, unnest($7::text[]) file WHERE own = file OR right(own, length(file) + 1) = '/' || file) AS "touches_test!"
        FROM landed LEFT JOIN (SELECT * FROM commit_pull WHERE repository_id = $1) c USING (sha) ORDER BY 6 DESC, at DESC, sha LIMIT $8"#,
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
