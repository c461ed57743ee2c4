//! Each lane's last run of a week, and of the week before.

use chrono::TimeDelta;

use crate::{
    model::{LaneId, RunId, Target, Time},
    store::{Db, Result},
};

/// A lane that has been silent for longer no longer stands for its target.
const RETIRED_AFTER: TimeDelta = TimeDelta::days(30);

#[derive(Clone, Debug)]
pub struct RunState {
    pub id: RunId,
    pub revision: i32,
    pub at: Time,
    pub complete: bool,
    pub shards: i32,
    pub reported_shards: i32,
    pub muted: bool,
}

#[derive(Clone, Debug)]
pub struct LaneWeek {
    pub id: LaneId,
    pub project: String,
    pub target: Target,
    pub repository: Option<i32>,
    pub branch: String,
    pub variant: String,
    /// Its last run before the week; while that is incomplete, the ones before it too. For a lane
    /// that began in the week, its first run.
    pub before: Vec<RunState>,
    pub after: RunState,
}

impl LaneWeek {
    pub fn is_variant_of(&self, other: &Self) -> bool {
        (&self.project, &self.target, self.repository, &self.branch)
            == (&other.project, &other.target, other.repository, &other.branch)
    }

    pub fn describe(&self) -> String {
        format!("{} {} {} {}", self.project, self.branch, self.target, self.variant)
            .trim()
            .to_owned()
    }
}

/// For each span between two of the ascending `edges`, its ROCm lanes by project, target and branch.
pub async fn between(
    db: &mut Db,
    project: Option<&str>,
    edges: &[Time],
) -> Result<Vec<Vec<LaneWeek>>> {
    let rows = sqlx::query!(
        r#"SELECT lane.id AS lane_id, project.name AS project, target, repository_id, branch, variant, found.edge AS "edge!",
            found.id AS "id!", found.revision AS "revision!", found.ran_at AS "at!", found.complete AS "complete!",
            found.shards AS "shards!", found.reported_shards AS "reported_shards!", found.muted AS "muted!"
        FROM lane JOIN project ON project.id = project_id CROSS JOIN LATERAL (
            SELECT edge.place AS edge, run.* FROM unnest($2::timestamptz[]) WITH ORDINALITY edge (at, place) CROSS JOIN LATERAL (
                SELECT * FROM run WHERE lane_id = lane.id AND ordered_at < edge.at AND ran_at < edge.at
                ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 3) run
            UNION ALL (SELECT 0, * FROM run WHERE lane_id = lane.id ORDER BY ordered_at, ran_at, key LIMIT 1)
        ) found
        WHERE ($1::text IS NULL OR project.name = $1) AND pull_number IS NULL AND purpose = 'health' AND target <> 'cuda'
            AND has_results AND latest_ran_at > $2[1] - interval '30 days'
        ORDER BY project.name, target, repository_id, branch, variant, found.edge, found.ordered_at DESC, found.ran_at DESC, found.key DESC"#,
        project, edges
    ).fetch_all(db).await?;
    let mut weeks = vec![Vec::new(); edges.len().saturating_sub(1)];
    for rows in rows.chunk_by(|a, b| a.lane_id == b.lane_id) {
        let at_edge = |edge: usize| -> Vec<RunState> {
            let own = rows.iter().filter(|row| row.edge == edge as i64);
            own.map(|row| RunState {
                id: row.id.into(),
                revision: row.revision,
                at: row.at,
                complete: row.complete,
                shards: row.shards,
                reported_shards: row.reported_shards,
                muted: row.muted,
            })
            .collect()
        };
        for (index, lanes) in weeks.iter_mut().enumerate() {
            let Some(after) = at_edge(index + 2)
                .into_iter()
                .next()
                .filter(|run| edges[index + 1] - run.at < RETIRED_AFTER)
            else {
                continue;
            };
            let mut before = Some(at_edge(index + 1))
                .filter(|runs| !runs.is_empty())
                .unwrap_or_else(|| at_edge(0));
            before.truncate(
                before.iter().position(|run| run.complete).map_or(before.len(), |last| last + 1),
            );
            let lane = &rows[0];
            lanes.push(LaneWeek {
                id: lane.lane_id.into(),
                project: lane.project.clone(),
                target: lane.target.as_str().into(),
                repository: lane.repository_id,
                branch: lane.branch.clone(),
                variant: lane.variant.clone(),
                before,
                after,
            });
        }
    }
    Ok(weeks)
}

/// When the first and the last run of a branch were.
pub async fn span(db: &mut Db, project: Option<&str>) -> Result<Option<(Time, Time)>> {
    let row = sqlx::query!(
        "SELECT min((SELECT min(ordered_at) FROM run WHERE lane_id = lane.id)) AS first, max(latest_ran_at) AS last
        FROM lane JOIN project ON project.id = project_id WHERE ($1::text IS NULL OR name = $1) AND pull_number IS NULL",
        project
    ).fetch_one(db).await?;
    Ok(row.first.zip(row.last))
}
