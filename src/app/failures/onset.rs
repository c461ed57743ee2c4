//! Where a cause began: its last pass, its first failure, and what changed between them.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{
        Result,
        ci::bumps::{self, MadeBy, OpenedBump, Suspect},
    },
    config::Config,
    model::{CauseId, Environment, JobId, Outcome, RunId, Time},
    store::{
        Db,
        ci::machines,
        failures::onsets::{self, Landing, LaneSpan},
        results::outcomes::Outcomes,
    },
    triage::{
        environments::{self, Difference, Sides},
        onset::{End, Span, Wave},
        suspects::Clues,
    },
};

const MAX_BRANCHES: usize = 6;
const MAX_LANES_COMPARED: usize = 12;
/// The passes before the last one tell what changes all the time.
const EARLIER_PASSES: i64 = 2;

/// Where a cause began on one branch.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Onset {
    pub project: String,
    pub branch: String,
    /// `None`: its tests were never seen to pass there.
    pub last_pass: Option<End>,
    /// Set where its tests already failed before it, with another cause.
    pub last_other_failure: Option<End>,
    pub first_failure: End,
    /// When the cause first showed on the branch, if that was before the last pass. It then comes
    /// and goes, and what changed in between says little.
    pub seen_before: Option<Time>,
    /// When a few failures had the cause before its many began.
    pub strays_since: Option<Time>,
    /// What its jobs ran with, where that has changed. The most telling is first.
    pub differences: Vec<Difference>,
    /// The differences as sentences.
    pub other_changes: Vec<String>,
    /// Those that touch a failing test's file first.
    pub landings: Vec<Landing>,
    /// Those that the landings make.
    pub bumps: Vec<OpenedBump>,
    /// Among the commits inside the bumps, the likeliest first.
    pub suspects: Vec<Suspect>,
    /// One in which it failed of late, of the lane where it fails most.
    #[serde(skip)]
    pub job: Option<JobId>,
}

/// What each branch's onset needs of the cause.
pub(super) struct Inquiry<'a> {
    pub config: &'a Config,
    pub cause: CauseId,
    /// Its message and trace.
    pub error: &'a str,
}

impl Inquiry<'_> {
    pub async fn onsets(&self, db: &mut Db) -> Result<Vec<Onset>> {
        let spans = onsets::spans(db, self.cause).await?;
        let mut found = Vec::new();
        for of_branch in spans.chunk_by(LaneSpan::is_on_branch_of).take(MAX_BRANCHES) {
            if let Some(wave) = Wave::of(&Vec::from_iter(of_branch.iter().map(|one| &one.span))) {
                found.push(self.on_branch(db, of_branch, wave).await?);
            }
        }
        Ok(found)
    }

    async fn on_branch(&self, db: &mut Db, spans: &[LaneSpan], wave: Wave) -> Result<Onset> {
        let (strays, spans) = spans.split_at(wave.strays);
        let first = &spans[0];
        let mut earlier = None;
        let (mut landings, mut bumps) = (Vec::new(), Vec::new());
        if let Some(start) = wave.whole.last_without() {
            let stray_lanes = Vec::from_iter(strays.iter().map(|stray| stray.lane));
            earlier =
                onsets::earlier(db, self.cause, first, start.ordered_at, &stray_lanes).await?;
            if let Some(repository) = first.repository {
                let files = Vec::from_iter(spans.iter().map(|span| span.path.as_str()));
                let end = &wave.whole.first_failure;
                landings =
                    onsets::landings(db, repository, &first.branch, start, end, &files).await?;
                let shas = Vec::from_iter(landings.iter().map(|landing| landing.sha.as_str()));
                bumps = bumps::open(db, self.config, repository, MadeBy::Landings(&shas)).await?;
            }
        }
        let (ended_strays, comes_and_goes): (Vec<_>, Vec<_>) =
            earlier.into_iter().partition(|earlier| wave.dwarfs(earlier.peak));
        let stray_times = strays.iter().map(|stray| stray.span.first_failure.at);

        let at_start = at_start(spans, &wave.whole);
        let (differences, job) = compare_environments(db, &at_start).await?;
        let mut clues = Clues::of_error(self.error);
        at_start
            .iter()
            .for_each(|one| clues.add(&one.path, &one.components, &one.span.first_failure.target));
        Ok(Onset {
            project: first.project.clone(),
            branch: first.branch.clone(),
            last_pass: wave.whole.last_pass,
            last_other_failure: wave.whole.other_failure,
            first_failure: wave.whole.first_failure,
            seen_before: comes_and_goes.first().map(|earlier| earlier.first_at),
            strays_since: stray_times.chain(ended_strays.iter().map(|one| one.first_at)).min(),
            other_changes: differences.iter().map(Difference::sentence).collect(),
            suspects: bumps::suspects(db, self.config, &bumps, self.cause, &clues).await?,
            differences,
            landings,
            bumps,
            job,
        })
    }
}

/// The spans that can have begun with the whole, the largest first. One that still passed after it
/// has a beginning of its own.
fn at_start<'a>(spans: &'a [LaneSpan], whole: &Span) -> Vec<&'a LaneSpan> {
    let start = &whole.first_failure;
    let began_then = |one: &&LaneSpan| {
        one.span.first_failure.run == start.run
            || one.span.last_without().is_none_or(|end| end.ordered_at < start.ordered_at)
    };
    let mut spans = Vec::from_iter(spans.iter().filter(began_then));
    spans.sort_by_key(|one| Reverse(one.span.failures));
    spans
}

/// A run of a span's test whose environment is compared.
struct Sample {
    span: usize,
    run: RunId,
    side: Side,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    LastPass,
    /// It counts only if the test passed there.
    Earlier,
    Failure,
}

/// Also gives the job of the first span's latest failure.
async fn compare_environments(
    db: &mut Db,
    spans: &[&LaneSpan],
) -> Result<(Vec<Difference>, Option<JobId>)> {
    let spans = &spans[..spans.len().min(MAX_LANES_COMPARED)];
    let mut samples = sample_runs(db, spans).await?;
    let key_of = |sample: &Sample| spans[sample.span].test;
    let pairs = Vec::from_iter(samples.iter().map(|sample| (sample.run, key_of(sample))));
    let outcomes = Outcomes::load_pairs(db, &pairs).await?;
    let result_of = |sample: &Sample| outcomes.get(sample.run, key_of(sample));
    samples.retain(|sample| {
        sample.side != Side::Earlier
            || result_of(sample).is_some_and(|found| found.outcome == Outcome::Passed)
    });
    // A pass that a quiet runner has only counted is in no report.
    let report_of =
        |sample: &Sample| result_of(sample).map(|found| found.report_id).filter(|id| *id != 0);
    let reports = Vec::from_iter(samples.iter().map(|sample| (sample.run, report_of(sample))));
    let settings = machines::of_reports(db, &reports).await?;

    let no_samples = |one: &&LaneSpan| Sides {
        target: one.span.first_failure.target.clone(),
        passes: Vec::new(),
        failures: Vec::new(),
    };
    let mut lanes = Vec::from_iter(spans.iter().map(no_samples));
    let mut job = None;
    for (sample, setting) in samples.iter().zip(settings) {
        let lane = &mut lanes[sample.span];
        match sample.side {
            Side::Failure => lane.failures.push(setting.facts),
            Side::LastPass | Side::Earlier => lane.passes.push(setting.facts),
        }
        if sample.span == 0 && sample.side == Side::Failure {
            job = setting.job;
        }
    }
    let mut differences = environments::differences(&lanes);
    // The page shows the tested commit already.
    let tested = spans.iter().filter_map(|one| one.span.first_failure.commit.as_deref());
    let tested = Vec::from_iter(tested.map(Environment::brief));
    differences.retain(|one| !tested.iter().any(|commit| one.after.starts_with(commit)));
    Ok((differences, job))
}

/// For each span its passes, newest first, and then its first and its latest failure.
async fn sample_runs(db: &mut Db, spans: &[&LaneSpan]) -> Result<Vec<Sample>> {
    let last_passes = spans.iter().filter_map(|one| one.span.last_without());
    let last_passes = Vec::from_iter(last_passes.map(|end| end.run));
    let mut earlier = onsets::runs_before(db, &last_passes, EARLIER_PASSES).await?.into_iter();
    let mut samples = Vec::new();
    for (span, one) in spans.iter().enumerate() {
        let mut add = |side, run| samples.push(Sample { span, run, side });
        if let Some(end) = one.span.last_without() {
            add(Side::LastPass, end.run);
            earlier.next().into_iter().flatten().for_each(|run| add(Side::Earlier, run));
        }
        add(Side::Failure, one.span.first_failure.run);
        add(Side::Failure, one.last_failure);
    }
    Ok(samples)
}
