//! A page of the list of skips, with the counts and charts that stand above it.

use std::collections::BTreeSet;

use chrono::{TimeDelta, Utc};

use super::ledger::{LedgerFilter, Skip, responsible};
use crate::{
    app::{
        App, Result, Window,
        filters::{self, NOBODY},
        sorting::{Key, Sortable, Sorting},
    },
    config::Config,
    model::{Finding, Remedy, SkipId, SkipState, Target, Time},
    store::{
        Db,
        results::lanes,
        skips::{
            hiding,
            ledger::{self, Outline},
        },
    },
    triage::skip_age,
};

const CHART_WEEKS: i64 = 26;

/// A window of the list, with the figures of all skips in its scope.
pub struct Ledger {
    pub skips: Vec<Skip>,
    /// The whole list.
    pub ids: Vec<SkipId>,
    pub has_any_in_scope: bool,
    pub counts: LedgerCounts,
    /// How many tests are hidden on each target.
    pub hidden: Vec<(Target, i64)>,
    pub by_age: Vec<(&'static str, i64)>,
    /// How many skips there were in each of the last weeks, oldest first.
    pub by_week: Vec<(Time, i64)>,
    pub options: FilterOptions,
}

/// All but `by_state` are of the active and the pending skips.
pub struct LedgerCounts {
    pub current: i64,
    pub covering_failures: i64,
    pub by_finding: Vec<(Finding, i64)>,
    pub by_remedy: [(Remedy, i64); 3],
    pub by_state: [(SkipState, i64); 2],
}

/// The values that the filters can take.
pub struct FilterOptions {
    pub projects: Vec<String>,
    pub branches: Vec<String>,
    pub targets: Vec<Target>,
    pub mechanisms: Vec<String>,
    pub owners: Vec<String>,
}

pub async fn with_figures(
    app: &App,
    filter: &LedgerFilter,
    sorting: &Sorting,
    window: Window,
) -> Result<Ledger> {
    let now = Utc::now();
    let project = filter.project.as_deref();
    let mut db = app.store.snapshot().await?;
    let in_scope = filter.in_scope(&mut db, &app.config).await?;
    let listed = filter.listed(&in_scope, now);
    let ids = Vec::from_iter(listed.iter().map(|skip| skip.id));
    let read = if sorting.is_asked_for() { &ids } else { window.of(&ids) };
    let rows = ledger::get(&mut db, read).await?.into_iter();
    let rows = rows.map(|skip| Row { skip, config: &app.config }).collect();
    let skips = sorting.page_of(rows, window)?.into_iter().map(|row| row.skip).collect();
    let hidden = filter.hidden(&mut db, &app.config, &listed).await?;
    let options = options(&mut db, &app.config, project, &in_scope).await?;
    db.commit().await?;

    let charted = Vec::from_iter(in_scope.iter().filter(|skip| filter.charts(skip)));
    let of_age = |age| {
        let has_it =
            |skip: &&&Outline| filter.fits_state(skip) && skip_age::of(skip.added_at, now) == age;
        (age, charted.iter().filter(has_it).count() as i64)
    };
    let by_age = skip_age::names().map(of_age).collect();
    let over_time = charted.iter().copied().filter(|skip| {
        filter.fits_age(skip, now) && filter.state.is_none_or(|state| skip.state == state)
    });
    Ok(Ledger {
        skips,
        ids,
        by_age,
        has_any_in_scope: !in_scope.is_empty(),
        counts: counts(&in_scope),
        hidden,
        by_week: by_week(&Vec::from_iter(over_time), now),
        options,
    })
}

async fn options(
    db: &mut Db,
    config: &Config,
    project: Option<&str>,
    skips: &[Outline],
) -> Result<FilterOptions> {
    let projects = lanes::project_names(db).await?;
    let lanes = lanes::live(db, project).await?;
    let current = || skips.iter().filter(|skip| skip.is_current());

    let lane_branches = lanes.iter().map(|lane| &lane.branch);
    let cuda = Target::cuda();
    let targets = lanes.iter().map(|lane| &lane.target).filter(|target| **target != cuda);
    let mut owners = sorted(current().filter_map(|skip| responsible(config, skip)));
    owners.push(NOBODY.to_owned());
    Ok(FilterOptions {
        projects,
        branches: sorted(current().map(|skip| &skip.branch).chain(lane_branches)),
        targets: config.targets.in_order(targets),
        mechanisms: sorted(current().map(|skip| &skip.mechanism)),
        owners,
    })
}

/// Each name once.
fn sorted<'a, T: Ord + ToString + ?Sized + 'a>(names: impl Iterator<Item = &'a T>) -> Vec<String> {
    let mut distinct = BTreeSet::new();
    distinct.extend(names);
    distinct.into_iter().map(T::to_string).collect()
}

fn count(skips: &[Outline], fits: impl Fn(&Outline) -> bool) -> i64 {
    skips.iter().filter(|skip| fits(skip)).count() as i64
}

fn counts(skips: &[Outline]) -> LedgerCounts {
    let with_finding =
        |finding| count(skips, |skip| skip.is_current() && skip.findings.contains(&finding));
    let calling_for = |remedy: Remedy| {
        count(skips, |skip| skip.is_current() && remedy.is_called_for(&skip.findings))
    };
    let in_state = |state| count(skips, |skip| skip.state == state);
    LedgerCounts {
        current: count(skips, Outline::is_current),
        covering_failures: count(skips, |skip| skip.is_current() && skip.failing > 0),
        by_finding: Finding::ALL.map(|finding| (finding, with_finding(finding))).into(),
        by_remedy: Remedy::ALL.map(|remedy| (remedy, calling_for(remedy))),
        by_state: [SkipState::Pending, SkipState::Removed].map(|state| (state, in_state(state))),
    }
}

/// A skip whose origin is not known counts from the start.
fn by_week(skips: &[&Outline], now: Time) -> Vec<(Time, i64)> {
    let stood_at = |skip: &Outline, at: Time| {
        skip.state != SkipState::Pending
            && skip.added_at.is_none_or(|added| added <= at)
            && skip.removed_at.is_none_or(|removed| removed > at)
    };
    let times = (0..=CHART_WEEKS).rev().map(|weeks_ago| now - TimeDelta::weeks(weeks_ago));
    times.map(|at| (at, skips.iter().filter(|skip| stood_at(skip, at)).count() as i64)).collect()
}

impl LedgerFilter {
    /// How many tests the listed skips hide on each target.
    async fn hidden(
        &self,
        db: &mut Db,
        config: &Config,
        listed: &[&Outline],
    ) -> Result<Vec<(Target, i64)>> {
        let texts = [&self.q, &self.ticket, &self.mechanism, &self.owner, &self.age];
        let is_narrowed = texts.iter().any(|text| text.is_some())
            || self.finding.is_some()
            || self.remedy.is_some()
            || self.state.is_some()
            || self.only.is_some();
        let targets = filters::targets(config, self.target.as_deref())?;
        let hidden = if is_narrowed {
            let hiding = listed.iter().filter(|skip| skip.hides_tests()).map(|skip| skip.id);
            hiding::hidden_by(
                db,
                &Vec::from_iter(hiding),
                self.branch.as_deref(),
                targets.as_deref(),
            )
            .await?
        } else {
            hiding::hidden(db, self.project.as_deref(), self.branch.as_deref()).await?
        };
        let mut hidden = Vec::from_iter(hidden);
        hidden.retain(|(target, _)| targets.as_ref().is_none_or(|wanted| wanted.contains(target)));
        hidden.sort_by_cached_key(|(target, _)| config.targets.sort_key(target));
        Ok(hidden)
    }
}

/// The settings say whose a skip is that has no owner of its own.
struct Row<'a> {
    skip: Skip,
    config: &'a Config,
}

impl Sortable for Row<'_> {
    fn key(&self, column: &str) -> Option<Key> {
        let Self { skip, config } = self;
        Some(match column {
            "pattern" => Key::text(&skip.pattern),
            "list" => Key::text(format!("{} {}", skip.project, skip.path)),
            "added" => Key::maybe(skip.added_at, Key::time),
            "finding" => Key::maybe(skip.findings.first(), |&worst| Key::number(worst as i64)),
            "owner" => {
                let of_component = config.owners.of(&skip.project, skip.scope.component.as_deref());
                let ticket = skip.tickets.first().map(String::as_str);
                Key::maybe(skip.owner.as_deref().or(of_component).or(ticket), Key::text)
            }
            "tests" => Key::number(skip.tests),
            _ => return None,
        })
    }
}
