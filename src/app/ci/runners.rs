//! How jobs have fared on each runner and in each pool, over the last 30 days.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;

use super::pipelines::{self, ListedJob};
pub use crate::triage::runners::Record;
use crate::{
    app::{
        App, Error, Result, Window,
        sorting::{Key, Sortable},
    },
    model::{Target, Took},
    store::{
        Db,
        caches::{Question, memory},
        ci,
    },
    triage::runners::{self, Judged},
};

#[derive(Clone, Serialize, JsonSchema)]
pub struct RunnerRow {
    pub pool: String,
    /// `None` for the pool as a whole.
    pub runner: Option<String>,
    #[serde(flatten)]
    pub record: Record,
    /// The runner fares much worse than the rest of its pool.
    pub stands_out: bool,
}

#[derive(Hash)]
struct RecentJobs;

impl Question for RecentJobs {
    type Answer = Arc<Vec<Judged>>;
}

async fn recent_jobs(app: &App, db: &mut Db) -> Result<Arc<Vec<Judged>>> {
    let slot = memory::until_write(db, &RecentJobs).await?;
    let read = async {
        let jobs = ci::runners::recent_jobs(db).await?;
        Ok(Arc::new(runners::judge(jobs, &app.config.targets)))
    };
    slot.get_or_try_init(|| read).await.cloned()
}

/// Each pool, and after it its runners, the most troubled first. A runner with a single job is left
/// out unless that had trouble: many pools make a new one for each job.
pub async fn list(app: &App) -> Result<Vec<RunnerRow>> {
    let jobs = recent_jobs(app, &mut app.store.db().await?).await?;
    Ok(rows_of(jobs.iter()))
}

fn rows_of<'a>(jobs: impl Iterator<Item = &'a Judged>) -> Vec<RunnerRow> {
    let by_pool = grouped(jobs, |one| &one.job.pool);
    let mut pools =
        Vec::from_iter(by_pool.into_iter().map(|(pool, jobs)| rows_of_pool(pool, &jobs)));
    pools.sort_by(|a, b| by_trouble(&a[0], &b[0]));
    pools.concat()
}

fn rows_of_pool(pool: &str, jobs: &[&Judged]) -> Vec<RunnerRow> {
    let whole = Record::of(jobs);
    let of_runner = |(runner, jobs): (&str, Vec<&Judged>)| {
        let record = Record::of(&jobs);
        RunnerRow {
            pool: pool.to_owned(),
            runner: Some(runner.to_owned()),
            stands_out: record.stands_out_in(&whole),
            record,
        }
    };
    let mut rows = Vec::from_iter(
        grouped(jobs.iter().copied(), |one| &one.job.runner).into_iter().map(of_runner),
    );
    rows.retain(|RunnerRow { record, .. }| {
        record.jobs > 1 || record.troubled + record.infrastructure > 0
    });
    rows.sort_by(by_trouble);
    rows.insert(
        0,
        RunnerRow { pool: pool.to_owned(), runner: None, record: whole, stands_out: false },
    );
    rows
}

fn by_trouble(a: &RunnerRow, b: &RunnerRow) -> std::cmp::Ordering {
    let (a, b) = (&a.record, &b.record);
    b.trouble.total_cmp(&a.trouble).then((b.failed * a.jobs).cmp(&(a.failed * b.jobs)))
}

fn grouped<'a>(
    jobs: impl Iterator<Item = &'a Judged>,
    name_of: fn(&Judged) -> &String,
) -> BTreeMap<&'a str, Vec<&'a Judged>> {
    let mut groups: BTreeMap<&str, Vec<&Judged>> = BTreeMap::new();
    jobs.for_each(|one| groups.entry(name_of(one)).or_default().push(one));
    groups
}

/// A pool or a runner.
#[derive(Serialize, JsonSchema)]
pub struct MachineView {
    pub name: String,
    pub is_pool: bool,
    /// A pool and its runners. For a runner, each pool that it has served and itself in it.
    pub rows: Vec<RunnerRow>,
    pub total_jobs: usize,
    /// Newest first, and of those that started together the troubled ones.
    pub jobs: Vec<JobOnMachine>,
}

#[derive(Serialize, JsonSchema)]
pub struct JobOnMachine {
    #[serde(flatten)]
    pub listed: ListedJob,
    pub seconds: Option<Took>,
    /// Of the same job in all pools.
    pub usual_seconds: Option<Took>,
    pub queue_seconds: Option<Took>,
    /// The chip that it got, if that is not what CI asked for.
    pub wrong_chip: Option<Target>,
}

/// The window is one of its jobs. One that has run no test job of late has no rows.
pub async fn view(app: &App, name: &str, window: Window) -> Result<MachineView> {
    let mut db = app.store.snapshot().await?;
    let all = recent_jobs(app, &mut db).await?;
    let is_pool = all.iter().any(|one| one.job.pool == name);
    let is_own =
        |one: &&Judged| if is_pool { one.job.pool == name } else { one.job.runner == name };
    let mut own = Vec::from_iter(all.iter().filter(is_own));
    if own.is_empty() && !ci::runners::is_known(&mut db, name).await? {
        return Err(Error::NotFound(format!("No job has run on a runner or in a pool “{name}”.")));
    }
    own.sort_by_key(|one| (std::cmp::Reverse(one.job.started_at), !one.is_troubled()));
    let pools = grouped(own.iter().copied(), |one| &one.job.pool);
    let mut rows = rows_of(all.iter().filter(|one| pools.contains_key(one.job.pool.as_str())));
    rows.retain(|row| is_pool || row.runner.as_ref().is_none_or(|runner| runner == name));

    let shown = window.of(&own);
    let listed =
        pipelines::listed_jobs(&mut db, &Vec::from_iter(shown.iter().map(|one| one.job.id)))
            .await?;
    let jobs = listed.into_iter().filter_map(|listed| {
        let one = shown.iter().find(|one| one.job.id == listed.job.id)?;
        Some(JobOnMachine {
            listed,
            seconds: one.job.took,
            usual_seconds: one.usual,
            queue_seconds: one.job.waited,
            wrong_chip: one.wrong_chip.clone(),
        })
    });
    Ok(MachineView {
        name: name.to_owned(),
        is_pool,
        rows,
        total_jobs: own.len(),
        jobs: jobs.collect(),
    })
}

impl Sortable for RunnerRow {
    fn key(&self, column: &str) -> Option<Key> {
        let record = &self.record;
        let share = |jobs: usize| Key::fraction(jobs as f64 / record.jobs as f64);
        Some(match column {
            "name" => Key::text(self.runner.as_ref().unwrap_or(&self.pool)),
            "jobs" => Key::number(record.jobs),
            "failed" => share(record.failed),
            "trouble" => share(record.troubled),
            "flaky" => Key::number(record.with_flaky_tests),
            "time" => Key::maybe(record.slowness, Key::fraction),
            "wait" => Key::maybe(record.queue_seconds, Key::took),
            "last" => Key::maybe(record.last_at, Key::time),
            _ => return None,
        })
    }
}

/// A pool's rows stay together, and are sorted by the first, which is the pool's own.
impl Sortable for [RunnerRow] {
    fn key(&self, column: &str) -> Option<Key> {
        self.first()?.key(column)
    }
}
