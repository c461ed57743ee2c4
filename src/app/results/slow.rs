//! Which tests and jobs have become slower, and which jobs are close to their time limit?

use std::cmp::Reverse;

use chrono::Utc;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{
        App, LiveLane, Result, filters,
        scope::Scope,
        sorting::{Key, Sortable},
    },
    model::{JobId, LaneId, Os, Target, TestId, Time, Timing, Took},
    store::{
        Db,
        ci::job_times,
        results::{
            lanes,
            slowdowns::{self, Pace},
            tests,
        },
    },
    triage::slowness,
};

pub const NO_TIMES: &str = "No times are stored for these results. Their reports have none, or were read \
    before gfxtriage kept times.";
pub const NOTHING_SLOW: &str = "Nothing has become slower, and no job is close to its time limit.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SlowKind {
    Job,
    Test,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Slow {
    pub kind: SlowKind,
    pub name: String,
    /// That of a job stands for its outcomes.
    pub test_id: TestId,
    /// The newest, if it is a job.
    pub job_id: Option<JobId>,
    pub lane: LaneId,
    pub project: String,
    pub branch: String,
    pub os: Os,
    pub target: Target,
    pub variant: String,
    /// The median since it became slower, or of its last three runs.
    pub seconds: Took,
    pub usual_seconds: Took,
    /// It is only known to have taken less than that.
    pub is_usual_an_upper_bound: bool,
    pub since: Time,
    /// Set if it is listed for being close to its time limit, and not for having become slower.
    pub limit_seconds: Option<Took>,
}

impl Slow {
    pub fn usual(&self) -> String {
        let is_upper_bound = self.is_usual_an_upper_bound;
        if is_upper_bound { Timing::QUICK.to_string() } else { self.usual_seconds.to_string() }
    }

    /// Such as `63 minutes, usually 17`, or `55 minutes, with a limit of 60 minutes`.
    pub fn took(&self) -> String {
        match self.limit_seconds {
            Some(limit) => format!("{}, with a limit of {limit}", self.seconds),
            None if self.is_usual_an_upper_bound => {
                format!("{}, usually {}", self.seconds, self.usual())
            }
            None => self.seconds.beside_usual(self.usual_seconds),
        }
    }

    /// The page that shows its times.
    pub fn path(&self) -> String {
        self.job_id.map_or(format!("/tests/{}", self.test_id), |job| format!("/jobs/{job}"))
    }
}

pub struct SlowList {
    /// Jobs come first, and of each kind those that have lost the most time.
    pub items: Vec<Slow>,
    /// Some of the lanes have times.
    pub has_times: bool,
}

pub async fn list(app: &App, scope: &Scope) -> Result<SlowList> {
    let mut db = app.store.snapshot().await?;
    let project = scope.lanes.project.as_deref();
    filters::check_project(&mut db, project).await?;
    let scope = scope.resolve(&mut db, &app.config).await?;
    let mut lanes = lanes::live_with_jobs(&mut db, project).await?;
    lanes.retain(|lane| scope.holds(lane));
    in_lanes(&mut db, &lanes, Period::Now).await
}

#[derive(Clone, Copy)]
pub(in crate::app) enum Period {
    Now,
    /// As at its end, for the lanes that ran in it.
    Between(Time, Time),
}

pub(in crate::app) async fn in_lanes(
    db: &mut Db,
    lanes: &[LiveLane],
    period: Period,
) -> Result<SlowList> {
    let (start, end) = match period {
        Period::Now => (Time::MIN_UTC, Time::MAX_UTC),
        Period::Between(start, end) => (start, end),
    };
    let paces = slowdowns::of_lanes(db, lanes, end).await?;
    let mut limits = foldhash::HashMap::default();
    if paces.values().any(|lane| !lane.of_late.is_empty()) {
        limits = job_times::limits(db, end.min(Utc::now())).await?;
    }
    let mut found = Vec::new();
    for lane in lanes {
        let Some(own) = paces.get(&lane.id).filter(|own| own.last_ran_at >= Some(start)) else {
            continue;
        };
        found.extend(own.slower.iter().map(|pace| Found { lane, pace, limit: None }));
        if let Some(&limit) = limits.get(&(lane.project.clone(), lane.variant.clone())) {
            let near = own.of_late.iter().filter(|pace| slowness::is_near_limit(pace.now, limit));
            found.extend(near.map(|pace| Found { lane, pace, limit: Some(limit) }));
        }
    }
    let mut items = describe(db, &found).await?;
    items.sort_by_key(|one| {
        (one.kind, Reverse(one.seconds.beyond(one.usual_seconds)), one.lane, one.test_id)
    });
    Ok(SlowList { items, has_times: paces.values().any(|lane| lane.has_times) })
}

struct Found<'a> {
    lane: &'a LiveLane,
    pace: &'a Pace,
    limit: Option<Took>,
}

async fn describe(db: &mut Db, found: &[Found<'_>]) -> Result<Vec<Slow>> {
    let names =
        tests::names(db, &Vec::from_iter(found.iter().map(|one| one.pace.key.test))).await?;
    let of_jobs = found.iter().filter(|one| one.lane.is_of_jobs);
    let jobs =
        job_times::jobs_of_reports(db, &Vec::from_iter(of_jobs.map(|one| one.pace.report_id)))
            .await?;
    let described = found.iter().filter_map(|&Found { lane, pace, limit }| {
        let name = names.get(&pace.key.test)?;
        let job = jobs.get(&pace.report_id).filter(|_| lane.is_of_jobs);
        // One that runs out of time is past being close to it, and is among the failures.
        if limit.is_some() && job.is_some_and(|(_, has_timed_out)| *has_timed_out) {
            return None;
        }
        Some(Slow {
            kind: if lane.is_of_jobs { SlowKind::Job } else { SlowKind::Test },
            name: if lane.is_of_jobs { name.name.clone() } else { name.to_string() },
            test_id: pace.key.test,
            job_id: job.map(|(id, _)| *id),
            lane: lane.id,
            project: lane.project.clone(),
            branch: lane.branch.clone(),
            os: lane.os,
            target: lane.target.clone(),
            variant: lane.variant.clone(),
            seconds: pace.now,
            usual_seconds: pace.usual.took,
            is_usual_an_upper_bound: pace.usual.is_upper_bound,
            since: pace.since,
            limit_seconds: limit,
        })
    });
    Ok(described.collect())
}

impl Sortable for Slow {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "name" => Key::text(&self.name),
            "target" => Key::target(&self.target),
            "takes" => Key::took(self.seconds),
            "usually" => Key::took(self.usual_seconds),
            "since" => Key::time(self.since),
            _ => return None,
        })
    }
}
