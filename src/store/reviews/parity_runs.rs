//! Finds the runs that parity compares: those of one commit, complete on both sides.

use std::{cmp::Reverse, sync::Arc};

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{LaneId, RunId, Target, Time},
    store::{
        Db, Result,
        caches::{Question, memory},
    },
    triage::parity,
};

const RUNS_PER_LANE: i64 = 400;
/// A commit that lacks a configuration gives way to one this much older that has it.
const PATIENCE: TimeDelta = TimeDelta::days(7);

#[derive(Clone, Debug, Hash, Serialize, JsonSchema)]
pub struct SideRun {
    pub run: RunId,
    #[serde(skip)]
    pub lane: LaneId,
    #[serde(skip)]
    revision: i32,
    #[serde(skip)]
    complete: bool,
    pub target: Target,
    pub variant: String,
    pub branch: String,
    pub commit: Option<String>,
    /// The commit; for a run without one, what it shares with the other side of its sheet.
    #[serde(skip)]
    point: String,
    pub at: Time,
    #[serde(skip)]
    ordered_at: Time,
}

#[derive(Clone, Debug, Hash, Serialize, JsonSchema)]
pub struct Pairing {
    pub config: String,
    pub rocm: Vec<SideRun>,
    pub cuda: Vec<SideRun>,
}

#[derive(Clone, Debug, Hash, Serialize, JsonSchema)]
pub struct Basis {
    pub project: String,
    pub target: Target,
    pub branch: String,
    pub commit: Option<String>,
    pub at: Time,
    pub runs: Vec<Pairing>,
    /// CUDA's configurations that the target did not run.
    pub left_out: Vec<String>,
}

/// A project's runs at the commits that CUDA has tested, by commit, newest first.
pub struct Commits {
    project: String,
    runs: Vec<SideRun>,
}

#[derive(Hash)]
struct CommitsUntil<'a> {
    project: &'a str,
    until: Time,
}

impl Question for CommitsUntil<'_> {
    type Answer = Arc<Commits>;
}

impl Commits {
    pub async fn load(db: &mut Db, project: &str, until: Time) -> Result<Arc<Self>> {
        let slot = memory::until_write(db, &CommitsUntil { project, until }).await?;
        slot.get_or_try_init(|| Self::read(db, project, until)).await.cloned()
    }

    async fn read(db: &mut Db, project: &str, until: Time) -> Result<Arc<Self>> {
        let runs = sqlx::query_as!(
            SideRun,
            r#"WITH own AS (
                SELECT lane.* FROM lane JOIN project ON project.id = project_id
                WHERE name = $1 AND pull_number IS NULL AND purpose = 'health'
            ), recent AS (
                SELECT run.*, own.target, own.variant, own.branch, coalesce(commit_sha, key) AS point
                FROM own CROSS JOIN LATERAL (SELECT id, lane_id, revision, complete, commit_sha, key, ran_at, ordered_at FROM run
                    WHERE lane_id = own.id AND ordered_at < $2 AND ran_at < $2 ORDER BY ordered_at DESC LIMIT $3) run
                WHERE EXISTS (SELECT FROM own WHERE target = 'cuda')
            )
            SELECT id AS run, lane_id AS lane, revision, complete, target, variant, branch, commit_sha AS commit, point AS "point!",
                ran_at AS at, ordered_at
            FROM recent WHERE point IN (SELECT point FROM recent WHERE target = 'cuda')"#,
            project,
            until,
            RUNS_PER_LANE
        );
        let mut runs = runs.fetch_all(db).await?;
        runs.sort_unstable_by(|a, b| {
            (&a.point, &a.variant, b.complete, b.at, a.run)
                .cmp(&(&b.point, &b.variant, a.complete, a.at, b.run))
        });
        let mut commits: Vec<_> = runs.chunk_by(|a, b| a.point == b.point).collect();
        commits.sort_by_cached_key(|runs| Reverse(runs.iter().map(|run| run.ordered_at).max()));
        Ok(Arc::new(Self { project: project.to_owned(), runs: commits.concat() }))
    }

    pub fn basis(&self, target: &Target, branch: Option<&str>, until: Time) -> Option<Basis> {
        let on = |is_wanted: &dyn Fn(&str) -> bool| {
            let mut found = self
                .runs
                .chunk_by(|a, b| a.point == b.point)
                .filter_map(|runs| self.at_commit(runs, target, is_wanted, until));
            let newest = found.next()?;
            let oldest = newest.at - PATIENCE;
            Some(found.take_while(|other| other.at > oldest).fold(newest, |best, other| {
                if other.runs.len() > best.runs.len() { other } else { best }
            }))
        };
        match branch {
            Some(branch) => on(&|own| own == branch),
            None => on(&|own| matches!(own, "main" | "master")).or_else(|| on(&|_| true)),
        }
    }

    fn at_commit(
        &self,
        runs: &[SideRun],
        target: &Target,
        is_wanted: &dyn Fn(&str) -> bool,
        until: Time,
    ) -> Option<Basis> {
        let side = |is_own: &dyn Fn(&SideRun) -> bool| {
            let mut own: Vec<&SideRun> =
                runs.iter().filter(|run| run.at < until && is_own(run)).collect();
            own.dedup_by_key(|run| &run.variant);
            own
        };
        let (rocm, cuda) = (
            side(&|run| run.target == *target && is_wanted(&run.branch)),
            side(&|run| run.target.as_str() == "cuda"),
        );
        let first = rocm.first()?;
        let variants = [&rocm, &cuda]
            .map(|side| side.iter().map(|run| run.variant.as_str()).collect::<Vec<_>>());
        let pick = |side: &[&SideRun], indexes: &[usize]| {
            indexes.iter().map(|&index| side[index].clone()).collect()
        };
        let pairs =
            parity::pair(&variants[0], &variants[1]).into_iter().map(|(config, [own, other])| {
                Pairing { config, rocm: pick(&rocm, &own), cuda: pick(&cuda, &other) }
            });
        let (left_out, runs): (Vec<_>, Vec<_>) = pairs.partition(|pair| pair.rocm.is_empty());
        let is_whole = !runs.is_empty()
            && runs.iter().all(|pair| pair.rocm.iter().chain(&pair.cuda).all(|run| run.complete));
        is_whole.then(|| Basis {
            project: self.project.clone(),
            target: target.clone(),
            branch: first.branch.clone(),
            commit: first.commit.clone(),
            at: first.at,
            left_out: left_out.into_iter().map(|pair| pair.config).collect(),
            runs,
        })
    }
}
