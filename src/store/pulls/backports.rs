//! Which release branches each change has reached.

use std::{cmp::Reverse, collections::BTreeSet};

use chrono::{TimeDelta, Utc};
use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::summaries::{self, PullBrief};
use crate::{
    model::{PullId, PullState, RepositoryId, Time},
    recognize::regex,
    store::{Db, Result},
};

const PERIOD: TimeDelta = TimeDelta::days(90);

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ReleaseBranch {
    #[serde(skip)]
    pub repository_id: RepositoryId,
    pub repo: String,
    pub branch: String,
}

/// In the order in which one outweighs another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Presence {
    Landed,
    Open,
    Conflicted,
    NotNeeded,
    Missing,
}

impl Presence {
    /// Its words, and the class of its mark.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Landed => ("landed", "passed"),
            Self::Open => ("open", "not-run"),
            Self::Conflicted => ("conflicted", "warning"),
            Self::NotNeeded => ("not needed", "skipped"),
            Self::Missing => ("missing", "failing"),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Cell {
    #[serde(flatten)]
    pub place: ReleaseBranch,
    pub state: Presence,
    pub number: Option<i32>,
    /// How many of the tests that the change names are failing there.
    pub failing: i64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Backport {
    /// The one that stands for the change: upstream's if there is one, else the oldest.
    pub original: PullBrief,
    pub tickets: Vec<String>,
    pub cells: Vec<Cell>,
    /// It is missing on a branch which fails tests that pass where it has landed.
    pub is_urgent: bool,
    pub updated_at: Time,
}

/// The project's branches with a run, a commit or a pull request in the last 90 days, that
/// `is_release` takes by their repository and name.
pub async fn branches(
    db: &mut Db,
    project: &str,
    is_release: impl Fn(&str, &str) -> bool,
) -> Result<Vec<ReleaseBranch>> {
    let mut all = sqlx::query_as!(
        ReleaseBranch,
        r#"SELECT r.id AS repository_id, r.name AS repo, branch AS "branch!" FROM (
            SELECT repository_id, branch FROM lane JOIN project ON project.id = project_id WHERE name = $1 AND pull_number IS NULL AND latest_ran_at > $2
            UNION SELECT repository_id, base_branch FROM pull WHERE project = $1 AND updated_at > $2
            UNION SELECT repository_id, branch FROM skip_source s JOIN project ON project.id = project_id WHERE name = $1 AND variants IS NULL
                AND EXISTS (SELECT FROM branch_commit c WHERE (c.repository_id, c.branch) = (s.repository_id, s.branch) AND committed_at > $2)
        ) active JOIN repository r ON r.id = repository_id"#,
        project, Utc::now() - PERIOD
    ).fetch_all(db).await?;
    all.retain(|one| is_release(&one.repo, &one.branch));
    let version = |branch: &str| {
        regex!(r"\d+")
            .find_iter(branch)
            .filter_map(|number| number.as_str().parse().ok())
            .collect::<Vec<u64>>()
    };
    all.sort_by_cached_key(|one| {
        (one.repo.clone(), Reverse(version(&one.branch)), one.branch.clone())
    });
    Ok(all)
}

/// The changes of the last 90 days that have a port, a Jira key on a release branch, or tests that
/// they name. The urgent ones come first, then those with a gap.
pub async fn list(db: &mut Db, project: &str, branches: &[ReleaseBranch]) -> Result<Vec<Backport>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: PullId" FROM pull WHERE project = $1 AND updated_at > $2 AND (change_id IS NOT NULL
            OR (base_branch = ANY ($3) AND EXISTS (SELECT FROM pull_mention m WHERE (m.repository_id, m.number) = (pull.repository_id, pull.number) AND key NOT LIKE '%#%'))
            OR ((NOT open OR base_branch = ANY ($3)) AND EXISTS (
                SELECT FROM pull_test JOIN open_failure USING (test_id) JOIN lane ON lane.id = lane_id WHERE pull_id = pull.id AND lane.branch = ANY ($3) AND state <> 'gone')))
        ORDER BY updated_at DESC, id LIMIT 2000"#,
        project, Utc::now() - PERIOD, &branches.iter().map(|one| one.branch.clone()).collect::<Vec<_>>()
    ).fetch_all(&mut *db).await?;
    let members = summaries::members(db, &ids).await?;
    let mut rows = of_changes(db, members, branches).await?;
    rows.sort_by_key(|row| {
        (
            !row.is_urgent,
            row.cells
                .iter()
                .all(|cell| matches!(cell.state, Presence::Landed | Presence::NotNeeded)),
            Reverse(row.updated_at),
        )
    });
    Ok(rows)
}

/// A row for each change among the members, but for those that were given up everywhere.
pub async fn of_changes(
    db: &mut Db,
    mut members: Vec<PullBrief>,
    branches: &[ReleaseBranch],
) -> Result<Vec<Backport>> {
    let ids: Vec<PullId> = members.iter().map(|pull| pull.id).collect();
    let tickets = summaries::tickets(db, &ids).await?;
    let landed: Vec<String> = members
        .iter()
        .filter(|pull| pull.state == PullState::Landed)
        .filter_map(|pull| pull.landed_commit.clone())
        .collect();
    // A branch that was cut after a change landed has it without any port.
    let held = sqlx::query!(
        "SELECT repository_id, branch, sha FROM branch_commit WHERE sha = ANY ($1)",
        &landed
    )
    .fetch_all(&mut *db)
    .await?;
    let held: HashSet<_> =
        held.iter().map(|row| (row.repository_id, &row.branch, &row.sha)).collect();
    let excused = sqlx::query!(
        r#"SELECT coalesce(change_id, id) AS "change!", branch AS "branch!" FROM change_decision JOIN pull ON id = pull_id WHERE kind = 'not-needed' AND pull_id = ANY ($1)"#,
        &ids as &[PullId]
    ).fetch_all(&mut *db).await?;
    let failing = sqlx::query!(
        r#"SELECT coalesce(change_id, pull.id) AS "change!", lane.repository_id, lane.branch AS "branch!", count(DISTINCT test_id) AS "tests!"
        FROM pull JOIN pull_test ON pull_id = pull.id JOIN open_failure USING (test_id) JOIN live_lane lane ON lane.id = lane_id
        WHERE pull.id = ANY ($1) AND state IN ('new', 'failing') GROUP BY 1, 2, 3"#,
        &ids as &[PullId]
    ).fetch_all(db).await?;
    let failing: HashMap<_, _> = failing
        .iter()
        .map(|row| ((row.change, row.repository_id, &row.branch), row.tests))
        .collect();

    members.sort_by_key(|pull| pull.change_id);
    let row = |change: &[PullBrief]| {
        let id = change[0].change_id;
        let failing_on = |repository: RepositoryId, branch: &String| {
            failing.get(&(id, Some(repository.0), branch)).copied().unwrap_or(0)
        };
        let cell = |place: &ReleaseBranch| {
            let presence = |pull: &PullBrief| match pull.state {
                PullState::Landed => Some(Presence::Landed),
                PullState::Open => {
                    Some(if pull.is_conflicted { Presence::Conflicted } else { Presence::Open })
                }
                _ => None,
            };
            let own = change.iter().filter(|pull| {
                (pull.repository_id, &pull.branch) == (place.repository_id, &place.branch)
            });
            let has_it = |pull: &PullBrief| {
                pull.landed_commit
                    .as_ref()
                    .is_some_and(|sha| held.contains(&(place.repository_id.0, &place.branch, sha)))
            };
            let ways = [
                change.iter().any(has_it).then_some(Presence::Landed),
                excused
                    .iter()
                    .any(|row| row.change == id && row.branch == place.branch)
                    .then_some(Presence::NotNeeded),
            ];
            let best = own
                .filter_map(|pull| Some((presence(pull)?, Some(pull.number))))
                .chain(ways.into_iter().flatten().map(|state| (state, None)))
                .min_by_key(|way| way.0);
            let (state, number) = best.unwrap_or((Presence::Missing, None));
            Cell {
                place: place.clone(),
                state,
                number,
                failing: failing_on(place.repository_id, &place.branch),
            }
        };
        let cells: Vec<Cell> = branches.iter().map(cell).collect();
        let has_fixed = change.iter().any(|pull| {
            pull.state == PullState::Landed && failing_on(pull.repository_id, &pull.branch) == 0
        });
        let alive =
            change.iter().filter(|pull| matches!(pull.state, PullState::Landed | PullState::Open));
        Some(Backport {
            original: alive
                .min_by_key(|pull| {
                    (branches.iter().any(|one| one.branch == pull.branch), pull.created_at)
                })?
                .clone(),
            tickets: Vec::from_iter(BTreeSet::from_iter(
                tickets
                    .iter()
                    .filter(|found| change.iter().any(|pull| pull.id == found.pull))
                    .map(|found| found.key.clone()),
            )),
            is_urgent: has_fixed
                && cells.iter().any(|cell| cell.state == Presence::Missing && cell.failing > 0),
            updated_at: change.iter().map(|pull| pull.updated_at).max()?,
            cells,
        })
    };
    Ok(members.chunk_by(|a, b| a.change_id == b.change_id).filter_map(row).collect())
}

/// One row per ticket, in which each branch has the best that any of its changes has there.
pub fn by_ticket(changes: Vec<Backport>) -> Vec<Backport> {
    let mut rows: Vec<Backport> = Vec::new();
    for (change, key) in
        changes.iter().flat_map(|change| change.tickets.iter().map(move |key| (change, key)))
    {
        let Some(row) = rows.iter_mut().find(|row| row.tickets[0] == *key) else {
            rows.push(Backport { tickets: vec![key.clone()], ..change.clone() });
            continue;
        };
        row.cells
            .iter_mut()
            .zip(&change.cells)
            .filter(|(own, other)| other.state < own.state)
            .for_each(|(own, other)| *own = other.clone());
        row.is_urgent &=
            row.cells.iter().any(|cell| cell.state == Presence::Missing && cell.failing > 0);
    }
    rows
}
