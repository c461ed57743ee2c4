//! The jobs of branches that failed when they last ran, with no named test to explain it.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{
        App, Result, Window,
        scope::Scope,
        sorting::{Key, Sortable},
    },
    model::{CauseId, FailureState, JobId, Purpose, Time},
    store::{
        ci::job_rows::{self, JobRow},
        failures::{
            causes,
            open_failures::{self, FailureFilter, OpenFailure},
        },
    },
};

#[derive(Serialize, JsonSchema)]
pub struct OpenJob {
    /// The job in which it last failed.
    #[serde(flatten)]
    pub job: JobRow,
    pub cause: CauseId,
    pub title: String,
    /// `new` or `failing`.
    pub state: FailureState,
    pub since: Time,
    pub last_passed_at: Option<Time>,
    pub tickets: Vec<String>,
}

/// New ones first, and then by cause, target and name.
pub async fn list(app: &App, scope: &Scope) -> Result<Vec<OpenJob>> {
    let mut db = app.store.snapshot().await?;
    let scope = scope.resolve(&mut db, &app.config).await?;
    let filter = FailureFilter { purpose: Some(Purpose::Jobs), ..scope.filter() };
    let open = open_failures::list(&mut db, filter, Window::ALL, &app.config.tickets).await?;
    let job_ids = Vec::from_iter(open.iter().filter_map(|failure| failure.job_id));
    let jobs = job_rows::get(&mut db, &job_ids).await?;
    let mut jobs: HashMap<JobId, JobRow> = jobs.into_iter().map(|job| (job.id, job)).collect();
    let mut cause_ids = Vec::from_iter(open.iter().map(|failure| failure.cause));
    cause_ids.dedup();
    let causes = causes::titled(&mut db, &cause_ids).await?;

    let describe = |failure: OpenFailure| {
        let is_new = failure.state == FailureState::New;
        Some(OpenJob {
            job: jobs.remove(&failure.job_id?)?,
            cause: failure.cause,
            title: causes.iter().find(|cause| cause.id == failure.cause)?.title.clone(),
            state: if is_new { FailureState::New } else { FailureState::Failing },
            since: failure.first_failure.at,
            last_passed_at: failure.last_pass.map(|pass| pass.at),
            tickets: failure.tickets,
        })
    };
    let mut found = Vec::from_iter(open.into_iter().filter_map(describe));
    found.sort_by_cached_key(|open| {
        let target = app.config.targets.sort_key(&open.job.target);
        (open.state != FailureState::New, open.title.clone(), target, open.job.name.clone())
    });
    Ok(found)
}

impl Sortable for OpenJob {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "state" => Key::number(self.state as i64),
            "job" => Key::text(&self.job.name),
            "kind" => Key::maybe(self.job.kind, |kind| Key::text(kind.to_string())),
            "target" => Key::target(&self.job.target),
            "since" => Key::time(self.since),
            "passed" => Key::maybe(self.last_passed_at, Key::time),
            "ticket" => Key::maybe(self.tickets.first(), Key::text),
            _ => return None,
        })
    }
}
