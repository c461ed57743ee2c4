//! How many failures are open, by lane and by cause.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::open_failures::FailureFilter;
use crate::{
    model::{CauseId, FailureState, LaneId, Os, Purpose, Time},
    store::{Db, Result, Window, target_names},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct StateCounts {
    pub new: i64,
    pub failing: i64,
    pub not_run: i64,
}

impl StateCounts {
    pub fn total(&self) -> i64 {
        self.new + self.failing + self.not_run
    }

    pub fn of(&self, state: FailureState) -> i64 {
        match state {
            FailureState::New => self.new,
            FailureState::Failing => self.failing,
            FailureState::NotRun => self.not_run,
            FailureState::Gone => 0,
        }
    }
}

impl std::iter::Sum for StateCounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            new: a.new + b.new,
            failing: a.failing + b.failing,
            not_run: a.not_run + b.not_run,
        })
    }
}

/// How many open failures each lane has. One that several variants share counts for one of them.
pub async fn by_lane(
    db: &mut Db,
    filter: FailureFilter<'_>,
) -> Result<HashMap<LaneId, StateCounts>> {
    let rows = sqlx::query!(
        r#"SELECT lane_id AS "lane_id!", sum(failures * (state = 'new')::integer) AS "new!",
            sum(failures * (state = 'failing')::integer) AS "failing!",
            sum(failures * (state = 'not-run')::integer) AS "not_run!"
        FROM counted_failures($1, $2, $3, $4, $5, $6, $7, $8, $9) GROUP BY lane_id"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.variant,
        filter.causes as Option<&[CauseId]>,
        filter.component,
        filter.os as Option<Os>,
        filter.purpose as Option<Purpose>,
        filter.lanes as Option<&[LaneId]>,
    );
    let counts = rows.fetch_all(db).await?.into_iter().map(|row| {
        let counts = StateCounts { new: row.new, failing: row.failing, not_run: row.not_run };
        (row.lane_id.into(), counts)
    });
    Ok(counts.collect())
}

#[derive(Serialize, JsonSchema)]
pub struct CauseGroup {
    pub id: CauseId,
    pub title: String,
    pub failures: i64,
    pub since: Time,
    /// How many causes there are in all.
    #[serde(skip)]
    pub of_causes: i64,
}

/// Those with the most new failures first, then the newest, then the largest.
pub async fn by_cause(
    db: &mut Db,
    filter: FailureFilter<'_>,
    window: Window,
) -> Result<Vec<CauseGroup>> {
    sqlx::query_as!(
        CauseGroup,
        r#"SELECT cause.id, cause.title, sum(o.failures) AS "failures!", min(o.since) AS "since!",
                  count(*) OVER () AS "of_causes!"
           FROM counted_failures($1, $2, $3, $4, $6, $9, $10, $11, $12) o
           JOIN cause ON cause.id = o.cause_id
           WHERE ($5::text IS NULL OR o.state = $5)
           GROUP BY cause.id
           ORDER BY sum(o.failures * (o.state = 'new')::integer) DESC, min(o.since)::date DESC,
               sum(o.failures) DESC, cause.title, cause.id
           OFFSET $7 LIMIT $8"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.variant,
        filter.state.map(FailureState::as_str),
        filter.causes as Option<&[CauseId]>,
        window.offset,
        window.limit,
        filter.component,
        filter.os as Option<Os>,
        filter.purpose as Option<Purpose>,
        filter.lanes as Option<&[LaneId]>,
    )
    .fetch_all(db)
    .await
}
