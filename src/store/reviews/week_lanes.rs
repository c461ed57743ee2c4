//! Each lane's last runs before the ends of some weeks.

use std::ops::RangeInclusive;

use crate::{
    model::{LaneId, RunId, Target, Time},
    store::{Db, Result},
    triage::week_lanes::{LaneWeek, RunState, WeekRuns},
};

struct Row {
    lane: LaneId,
    project: String,
    target: Target,
    repository: Option<i32>,
    branch: String,
    variant: String,
    /// The index of the edge before which it is one of the last runs. `None` for the lane's first.
    edge: Option<i64>,
    run: RunId,
    revision: i32,
    at: Time,
    complete: bool,
    shards: i32,
    reported_shards: i32,
    muted: bool,
}

impl Row {
    fn run_state(&self) -> RunState {
        RunState {
            id: self.run,
            revision: self.revision,
            at: self.at,
            complete: self.complete,
            shards: self.shards,
            reported_shards: self.reported_shards,
            muted: self.muted,
        }
    }

    fn lane_with(&self, runs: WeekRuns) -> LaneWeek {
        LaneWeek {
            id: self.lane,
            project: self.project.clone(),
            target: self.target.clone(),
            repository: self.repository,
            branch: self.branch.clone(),
            variant: self.variant.clone(),
            runs,
        }
    }
}

/// For each span between two of the ascending `edges`, its ROCm lanes by project, target and branch.
pub async fn between(
    db: &mut Db,
    project: Option<&str>,
    edges: &[Time],
) -> Result<Vec<Vec<LaneWeek>>> {
    let rows = read(db, project, edges).await?;
    let mut weeks = vec![Vec::new(); edges.len().saturating_sub(1)];
    for of_lane in rows.chunk_by(|a, b| a.lane == b.lane) {
        let Some(first) = of_lane.iter().find(|row| row.edge.is_none()) else { continue };
        let before_edge = |edge: usize| {
            let own = of_lane.iter().filter(|row| row.edge == Some(edge as i64));
            Vec::from_iter(own.map(Row::run_state))
        };
        for (start, lanes) in weeks.iter_mut().enumerate() {
            let end = start + 1;
            let runs = WeekRuns::choose(
                &first.run_state(),
                &before_edge(start),
                &before_edge(end),
                edges[end],
            );
            lanes.extend(runs.map(|runs| first.lane_with(runs)));
        }
    }
    Ok(weeks)
}

/// By lane and edge, newest first.
async fn read(db: &mut Db, project: Option<&str>, edges: &[Time]) -> Result<Vec<Row>> {
    sqlx::query_as!(
        Row,
        r#"SELECT lane.id AS lane, project.name AS project, target, repository_id AS repository,
            branch, variant, found.edge, found.id AS "run!", found.revision AS "revision!",
            found.ran_at AS "at!", found.complete AS "complete!", found.shards AS "shards!",
            found.reported_shards AS "reported_shards!", found.muted AS "muted!"
        FROM lane
        JOIN project ON project.id = project_id
        CROSS JOIN LATERAL (
            SELECT edge.place - 1 AS edge, run.*
            FROM unnest($2::timestamptz[]) WITH ORDINALITY edge (at, place)
            CROSS JOIN LATERAL (
                SELECT * FROM run
                WHERE lane_id = lane.id AND ordered_at < edge.at AND ran_at < edge.at
                ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 3
            ) run
            UNION ALL (
                SELECT NULL, * FROM run WHERE lane_id = lane.id
                ORDER BY ordered_at, ran_at, key LIMIT 1
            )
        ) found
        WHERE ($1::text IS NULL OR project.name = $1)
            AND pull_number IS NULL AND purpose = 'health' AND target <> 'cuda'
            AND has_results AND latest_ran_at > $2[1] - interval '30 days'
        ORDER BY project.name, target, repository_id, branch, variant,
            found.edge, found.ordered_at DESC, found.ran_at DESC, found.key DESC"#,
        project,
        edges
    )
    .fetch_all(db)
    .await
}

/// From the first to the last run of any branch.
pub async fn span(db: &mut Db, project: Option<&str>) -> Result<Option<RangeInclusive<Time>>> {
    let row = sqlx::query!(
        "SELECT min((SELECT min(ordered_at) FROM run WHERE lane_id = lane.id)) AS first,
            max(latest_ran_at) AS last
        FROM lane JOIN project ON project.id = project_id
        WHERE ($1::text IS NULL OR name = $1) AND pull_number IS NULL",
        project
    )
    .fetch_one(db)
    .await?;
    Ok(row.first.zip(row.last).map(|(first, last)| first..=last))
}
