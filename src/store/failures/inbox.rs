//! Causes with open failures, and what each costs.

use chrono::NaiveDate;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

pub use super::cause_counts::Counted;
use super::{
    cause_counts::{CauseCounts, Total},
    open_failures::FailureFilter,
};
use crate::{
    model::{
        CauseId, FailureState, JobId, LaneId, Os, PipelineId, TaskClass, Time, jobs_and_tests,
    },
    store::{Db, Result, target_names},
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct InboxCause {
    pub id: CauseId,
    pub title: String,
    /// Of tests and of jobs.
    pub failures: i64,
    /// How many of them are job failures.
    pub job_failures: i64,
    /// The lanes in which its tests failed when they last ran. Each costs at least one job.
    #[serde(skip)]
    pub test_lanes: i64,
    /// How many components it keeps from being tested, each counted once for every target.
    pub blocked: i64,
    /// The inbox is ordered by it: the higher, the worse.
    pub impact: i64,
    pub new: i64,
    pub not_run: i64,
    pub since: Time,
    pub projects: Vec<String>,
    pub branches: Vec<String>,
    pub targets: Vec<String>,
    pub components: Vec<String>,
    pub systems: Vec<Os>,
    pub assignee: Option<String>,
    /// Those whom the settings give its components to.
    pub owners: Vec<String>,
    pub snoozed_until: Option<NaiveDate>,
    /// Those of known issues that name it, but do not reach these failures.
    pub known_elsewhere: Vec<String>,
    /// Those of its failures in the same lanes.
    pub tickets: Vec<String>,
}

impl InboxCause {
    /// Its assignee, or else its owners.
    pub fn responsible(&self) -> &[String] {
        if self.assignee.is_some() { self.assignee.as_slice() } else { &self.owners }
    }

    /// That of the most pressing of its failures.
    pub fn state(&self) -> FailureState {
        match self.new {
            1.. => FailureState::New,
            _ if self.not_run < self.failures => FailureState::Failing,
            _ => FailureState::NotRun,
        }
    }

    pub fn cost(&self) -> String {
        jobs_and_tests(self.job_failures, self.failures - self.job_failures)
    }
}

/// In the order of their ids, and with `blocked`, `impact` and `owners` left empty.
pub async fn list(
    db: &mut Db,
    filter: FailureFilter<'_>,
    counted: Counted,
) -> Result<Vec<InboxCause>> {
    let counts = CauseCounts::get(db, filter).await?;
    describe(db, &counts, &counts.totals(counted)).await
}

/// In the order of the totals, which are some of those of `counts`.
pub async fn describe(
    db: &mut Db,
    counts: &CauseCounts,
    totals: &[Total<'_>],
) -> Result<Vec<InboxCause>> {
    if totals.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Vec::from_iter(totals.iter().map(|total| total.cause));
    let mut headings = headings(db, &ids).await?;
    let tickets = tickets_by_lane(db, &ids).await?;
    let rules = naming_rules(db, &ids).await?;
    let described = totals.iter().filter_map(|total| {
        let Heading { title, assignee, snoozed_until, .. } = headings.remove(&total.cause)?;
        let lanes = || total.lanes().filter_map(|lane| counts.lane(lane));
        let projects = distinct(lanes().map(|lane| &lane.project));
        let own_rules = rules.get(&total.cause).into_iter().flatten();
        let own_rules = own_rules.filter(|rule| projects.contains(&rule.project));
        let own_tickets =
            total.lanes().filter_map(|lane| tickets.get(&(total.cause, lane))).flatten();
        Some(InboxCause {
            id: total.cause,
            title,
            failures: total.failures,
            job_failures: total.job_failures,
            test_lanes: total.test_lanes,
            blocked: 0,
            impact: 0,
            new: total.new,
            not_run: total.not_run,
            since: total.since,
            branches: distinct(lanes().map(|lane| &lane.branch)),
            targets: distinct(lanes().map(|lane| &lane.target)),
            components: distinct(lanes().flat_map(|lane| &lane.components)),
            systems: distinct(lanes().map(|lane| &lane.os)),
            assignee,
            owners: Vec::new(),
            snoozed_until,
            known_elsewhere: distinct(own_rules.map(|rule| &rule.ticket)),
            tickets: distinct(own_tickets),
            projects,
        })
    });
    Ok(described.collect())
}

fn distinct<'a, T: Ord + Clone + 'a>(all: impl Iterator<Item = &'a T>) -> Vec<T> {
    let mut all = Vec::from_iter(all);
    all.sort_unstable();
    all.dedup();
    all.into_iter().cloned().collect()
}

struct Heading {
    id: CauseId,
    title: String,
    assignee: Option<String>,
    snoozed_until: Option<NaiveDate>,
}

async fn headings(db: &mut Db, causes: &[CauseId]) -> Result<HashMap<CauseId, Heading>> {
    let rows = sqlx::query_as!(
        Heading,
        r#"SELECT id, title, assignee AS "assignee?",
            CASE WHEN snoozed_until > current_date THEN snoozed_until END AS snoozed_until
        FROM cause LEFT JOIN cause_triage ON cause_id = id WHERE id IN (SELECT unnest($1::bigint[]))"#,
        causes as &[CauseId]
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id, row)).collect())
}

pub async fn snoozed(db: &mut Db) -> Result<Vec<CauseId>> {
    sqlx::query_scalar!(
        r#"SELECT cause_id AS "id: CauseId" FROM cause_triage WHERE snoozed_until > current_date"#
    )
    .fetch_all(db)
    .await
}

async fn tickets_by_lane(
    db: &mut Db,
    causes: &[CauseId],
) -> Result<HashMap<(CauseId, LaneId), Vec<String>>> {
    let rows = sqlx::query!(
        "SELECT cause_id, lane_id, key FROM ticket_count WHERE cause_id IN (SELECT unnest($1::bigint[]))",
        causes as &[CauseId]
    );
    let mut tickets: HashMap<_, Vec<String>> = HashMap::default();
    for row in rows.fetch_all(db).await? {
        tickets.entry((row.cause_id.into(), row.lane_id.into())).or_default().push(row.key);
    }
    Ok(tickets)
}

/// An active known issue that names a cause.
struct NamingRule {
    cause: CauseId,
    project: String,
    ticket: String,
}

async fn naming_rules(
    db: &mut Db,
    causes: &[CauseId],
) -> Result<HashMap<CauseId, Vec<NamingRule>>> {
    let rows = sqlx::query_as!(
        NamingRule,
        r#"SELECT cause AS "cause!: CauseId", project, ticket FROM known_issue, unnest(causes) cause
        WHERE is_active AND cause IN (SELECT unnest($1::bigint[]))"#,
        causes as &[CauseId]
    );
    let mut rules: HashMap<_, Vec<NamingRule>> = HashMap::default();
    for rule in rows.fetch_all(db).await? {
        rules.entry(rule.cause).or_default().push(rule);
    }
    Ok(rules)
}

/// A build or a sanity check that failed when it last ran.
pub struct OpenGate {
    pub cause: CauseId,
    pub job: JobId,
    pub whole: PipelineId,
}

/// The newest first.
pub async fn open_gates(
    db: &mut Db,
    filter: FailureFilter<'_>,
    counted: Counted,
) -> Result<Vec<OpenGate>> {
    sqlx::query_as!(
        OpenGate,
        r#"SELECT o.cause_id AS cause, job.id AS job, coalesce(p.part_of, p.id) AS "whole!"
        FROM counted_failures($1, $2, $3, NULL, $4, $5, $6, 'jobs', $8) c
        JOIN open_failure o USING (lane_id, cause_id, state)
        JOIN failure f ON (f.run_id, f.file_id, f.test_id) = (o.last_failed_run_id, o.file_id, o.test_id)
        JOIN report ON report.id = f.report_id
        JOIN job ON job.id = report.job_id
        JOIN pipeline p ON p.id = job.pipeline_id
        WHERE f.verdict IS NOT NULL AND job.role IN ('build', 'sanity') AND ($7 OR c.untriaged > 0)
        ORDER BY p.created_at DESC, job.id"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.causes as Option<&[CauseId]>,
        filter.component,
        filter.os as Option<Os>,
        counted == Counted::All,
        filter.lanes as Option<&[LaneId]>,
    )
    .fetch_all(db)
    .await
}

/// A lane's open failures that have no ticket.
#[derive(Default)]
pub struct Untriaged {
    pub failures: i64,
    /// Their causes, less the snoozed ones.
    pub waiting: Vec<CauseId>,
}

pub async fn untriaged_by_lane(db: &mut Db) -> Result<HashMap<LaneId, Untriaged>> {
    let rows = sqlx::query!(
        r#"SELECT lane_id AS "lane_id!", sum(untriaged) AS "failures!",
            array_agg(cause_id) FILTER (WHERE coalesce(snoozed_until <= current_date, true))
                AS "waiting: Vec<CauseId>"
        FROM counted_failures(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
        LEFT JOIN cause_triage USING (cause_id)
        WHERE untriaged > 0 GROUP BY lane_id"#
    );
    let by_lane = rows.fetch_all(db).await?.into_iter().map(|row| {
        let waiting = row.waiting.unwrap_or_default();
        (row.lane_id.into(), Untriaged { failures: row.failures, waiting })
    });
    Ok(by_lane.collect())
}

/// Whether a cause that is new has not been announced. While a backfill goes on, failures only seem new.
pub async fn has_news(db: &mut Db, since: Time) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT NOT EXISTS (
                SELECT FROM task WHERE given_up_at IS NULL AND last_error IS NULL AND class IN ($2, $3)
            )
            AND EXISTS (
                SELECT FROM failure_count o WHERE state = 'new' AND since >= $1
                    AND NOT EXISTS (SELECT FROM announcement WHERE cause_id = o.cause_id)
            ) AS "any!""#,
        since,
        TaskClass::BranchResults as i16,
        TaskClass::Backfill as i16,
    )
    .fetch_one(db)
    .await
}

/// False if it has been announced. Any other claim waits until this transaction has ended.
pub async fn claim_announcement(db: &mut Db, cause: CauseId) -> Result<bool> {
    let claim = sqlx::query!(
        "INSERT INTO announcement (cause_id) VALUES ($1) ON CONFLICT DO NOTHING",
        cause.0
    );
    Ok(claim.execute(db).await?.rows_affected() > 0)
}
