//! One cause: what is this failure, where, and since when?

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    on_pulls::{self, OnBumpPull},
    onset::{Inquiry, Onset},
    ranking::{self, Counted},
    rows::{self, FailureRow},
};
pub use crate::store::failures::occurrences::Day;
use crate::{
    app::{
        App, Error, Event, LiveLane, Result, Window,
        ci::job_times::{self, JobTimes},
        scope::Scope,
    },
    model::{Cause, CauseId, Os, Time, jobs_and_tests},
    recognize::{self, repro::Repro},
    store::{
        Db,
        ci::job_places,
        failures::{
            causes::{self, Triage},
            diagnosis::{self, Depth},
            inbox::{self, InboxCause},
            known_issues::{self, IssueFilter, StoredIssue},
            occurrences,
            open_counts::{self, StateCounts},
            open_failures::{self, FailureFilter, Listing},
            tickets::{self, Ticket},
        },
        results::{
            lanes,
            tests::{self, SeenError},
        },
    },
    triage::{
        diagnosis::Diagnosis,
        job_failures,
        machine_answer::{MachineAnswer, Signs},
    },
};

const MAX_TICKETS_SHOWN: usize = 4;
const MAX_CAUSES_COMPARED: i64 = 5000;
pub const DAYS_SHOWN: i32 = 30;

/// All that is known of a cause.
#[derive(Serialize, JsonSchema)]
pub struct Dossier {
    #[serde(flatten)]
    pub cause: Cause,
    pub failures: i64,
    /// How many of them are job failures.
    pub job_failures: i64,
    /// How many components it keeps from being tested, each counted once for every target.
    pub blocked: i64,
    pub components: Vec<String>,
    /// Those whom the settings give its components to.
    pub owners: Vec<String>,
    pub systems: Vec<Os>,
    pub since: Option<Time>,
    pub diagnosis: Option<Diagnosis>,
    pub onsets: Vec<Onset>,
    /// Empty where it has shown on a branch.
    pub on_bump_pulls: Vec<OnBumpPull>,
    /// The times of one of its jobs, if that ran out of time.
    pub timed_out: Option<JobTimes>,
    pub error: Option<SeenError>,
    #[serde(flatten)]
    pub repro: Repro,
    /// What the log of the error's job says about reproducing it.
    pub reproduce: Option<String>,
    pub known_issues: Vec<StoredIssue>,
    #[serde(flatten)]
    pub triage: Triage,
}

impl Dossier {
    pub fn cost(&self) -> String {
        jobs_and_tests(self.job_failures, self.failures - self.job_failures)
    }

    /// Is it the machine? `None` if it has shown on no branch.
    pub fn machine_answer(&self) -> Option<MachineAnswer> {
        let is_of_machine = |error: &SeenError| job_failures::is_of_the_machine(&error.message);
        let steady = self.onsets.iter().find(|onset| onset.seen_before.is_none());
        Some(MachineAnswer::of(&Signs {
            machines: &self.diagnosis.as_ref()?.machines,
            timeout: self.timed_out.as_ref().and_then(|times| times.timeout.as_ref()),
            differences: steady.map_or(&[], |onset| &onset.differences),
            has_error_of_machine: self.job_failures > 0 && self.error.iter().any(is_of_machine),
        }))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct CauseDetails {
    #[serde(flatten)]
    pub dossier: Dossier,
    /// How often it showed on branches, on each day with a run among the last 30.
    pub days: Vec<Day>,
    pub similar: Vec<Cause>,
    pub merged: Vec<Cause>,
    pub events: Vec<Event>,
}

pub struct CauseWithFailures {
    pub details: CauseDetails,
    pub rows: Vec<FailureRow>,
    /// How many rows there are on all pages.
    pub total: i64,
    pub tickets: Vec<Ticket>,
    /// What is left without a ticket.
    pub untriaged: Option<InboxCause>,
}

pub async fn details(app: &App, id: CauseId) -> Result<CauseDetails> {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live_with_jobs(&mut db, None).await?;
    read_details(app, &mut db, &lanes, id).await
}

/// Which of its open failures are listed.
#[derive(Deserialize)]
pub struct FailureChoice {
    #[serde(flatten)]
    pub scope: Scope,
    /// With any value, only those that the inbox counts.
    pub only: Option<String>,
    #[serde(default)]
    pub view: Layout,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// Tests against targets.
    #[default]
    Matrix,
    List,
}

pub async fn with_failures(
    app: &App,
    id: CauseId,
    choice: &FailureChoice,
    window: Window,
) -> Result<CauseWithFailures> {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live_with_jobs(&mut db, None).await?;
    let details = read_details(app, &mut db, &lanes, id).await?;
    let scope = choice.scope.resolve(&mut db, &app.config).await?;
    let filter = FailureFilter { causes: Some(&[details.dossier.cause.id]), ..scope.filter() };
    let untriaged = inbox::list(&mut db, filter, Counted::WithoutTicket).await?.pop();
    let listing = Listing {
        only_without_ticket: choice.only.is_some(),
        by_test: choice.view == Layout::Matrix,
    };
    let open = open_failures::listed(&mut db, filter, window, listing, &app.config.tickets).await?;
    let total = if listing.only_without_ticket {
        untriaged.as_ref().map_or(0, |rest| rest.failures)
    } else {
        open_counts::by_lane(&mut db, filter).await?.values().map(StateCounts::total).sum()
    };

    let of_rules = details.dossier.known_issues.iter().map(|issue| &issue.rule.ticket);
    let of_failures = open.iter().flat_map(|failure| &failure.tickets);
    let keys: BTreeSet<&String> = of_rules.chain(of_failures).collect();
    let mut tickets = Vec::new();
    for key in keys.into_iter().take(MAX_TICKETS_SHOWN) {
        tickets.push(tickets::get(&mut db, key).await?);
    }
    Ok(CauseWithFailures {
        untriaged,
        total,
        rows: rows::build(&mut db, &app.config, &lanes, open).await?,
        details,
        tickets,
    })
}

/// The cause that this one counts under.
pub(super) async fn find(db: &mut Db, id: CauseId) -> Result<Cause> {
    causes::get(db, id).await?.ok_or_else(|| Error::missing("cause", id))
}

async fn read_details(
    app: &App,
    db: &mut Db,
    lanes: &[LiveLane],
    id: CauseId,
) -> Result<CauseDetails> {
    let dossier = read_dossier(app, db, lanes, id).await?;
    let others = causes::open_and_specific(db, MAX_CAUSES_COMPARED).await?;
    let lanes = Vec::from_iter(lanes.iter().map(|lane| lane.id));
    Ok(CauseDetails {
        days: occurrences::by_day(db, dossier.cause.id, &lanes, DAYS_SHOWN).await?,
        similar: recognize::causes::nearest(&dossier.cause, others),
        merged: causes::merged_into(db, dossier.cause.id).await?,
        events: causes::events(db, dossier.cause.id).await?,
        dossier,
    })
}

pub(super) async fn read_dossier(
    app: &App,
    db: &mut Db,
    lanes: &[LiveLane],
    id: CauseId,
) -> Result<Dossier> {
    let cause = find(db, id).await?;
    let id = cause.id;
    let own = FailureFilter::of_cause(&id);
    let open = open_counts::by_cause(db, own, Window::ALL).await?.pop();
    let cost = ranking::causes(db, &app.config, own, Counted::All).await?.pop();
    let targets = &app.config.targets;
    let diagnosis =
        diagnosis::of_causes(db, &[id], lanes, Depth::THOROUGH, targets).await?.remove(&id);
    let example = diagnosis.as_ref().map(|found| found.example.id);
    let (repro, error) = match tests::latest_error(db, id, example).await? {
        Some((test, name, error)) => {
            let launches = tests::launches(db, &[test]).await?;
            let texts = [error.message.as_str(), &error.trace];
            (Repro::of(&name, launches.get(&test), texts), Some(error))
        }
        None => (Repro::default(), None),
    };
    let log = match error.as_ref().and_then(|error| error.job_id) {
        Some(job) => job_places::log_of(db, job).await?,
        None => None,
    };
    let printed = error.as_ref().map(|error| format!("{}\n{}", error.message, error.trace));
    let inquiry = Inquiry { config: &app.config, cause: id, error: &printed.unwrap_or_default() };
    let onsets = inquiry.onsets(db).await?;
    let on_bump_pulls = match diagnosis {
        Some(_) => Vec::new(),
        None => on_pulls::find(db, &inquiry).await?,
    };
    // The error that is shown may be a stray's, whose times would tell the wrong story.
    let is_typical = |error: &&SeenError| {
        onsets.first().is_none_or(|onset| {
            error.targets.iter().any(|target| target == onset.first_failure.target.as_str())
        })
    };
    let of_error = error.as_ref().filter(is_typical).and_then(|error| error.job_id);
    let timed_out = match of_error.or(onsets.first().and_then(|onset| onset.job)) {
        Some(job) => job_times::if_timed_out(db, job).await?,
        None => None,
    };
    let catching = IssueFilter { cause: Some(id), ..IssueFilter::default() };
    Ok(Dossier {
        failures: open.as_ref().map_or(0, |open| open.failures),
        job_failures: cost.as_ref().map_or(0, |cost| cost.job_failures),
        blocked: cost.as_ref().map_or(0, |cost| cost.blocked),
        components: cost.as_ref().map(|cost| cost.components.clone()).unwrap_or_default(),
        owners: cost.as_ref().map(|cost| cost.owners.clone()).unwrap_or_default(),
        systems: cost.map(|cost| cost.systems).unwrap_or_default(),
        reproduce: log.and_then(|log| log.end?.reproduce),
        since: open.map(|open| open.since),
        onsets,
        on_bump_pulls,
        timed_out,
        known_issues: known_issues::list(db, catching).await?,
        triage: causes::triage(db, id).await?,
        cause,
        diagnosis,
        error,
        repro,
    })
}
