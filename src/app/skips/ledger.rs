//! Lists skips.

use chrono::Utc;
use schemars::JsonSchema;
use serde::Deserialize;

pub use crate::store::skips::ledger::Skip;
use crate::{
    app::{
        App, Result, Window,
        filters::{self, OwnerFilter},
        paging::{Seek, Sought},
    },
    config::Config,
    model::{Finding, Remedy, SkipId, SkipState, Time},
    recognize::test_query::TestQuery,
    store::{
        Db,
        results::search,
        skips::{
            coverage,
            ledger::{self, Outline, SkipFilter},
        },
    },
    triage::skip_age,
};

#[derive(Default, Deserialize, JsonSchema)]
pub struct LedgerFilter {
    pub project: Option<String>,
    pub branch: Option<String>,
    pub target: Option<String>,
    /// Part of the pattern, path or comment, a ticket's key, or a test that the skip covers.
    pub q: Option<String>,
    pub ticket: Option<String>,
    pub mechanism: Option<String>,
    /// A person, a team or `nobody`. A skip without an owner belongs to that of its component.
    pub owner: Option<String>,
    pub finding: Option<Finding>,
    /// The skips with any finding that calls for it.
    pub remedy: Option<Remedy>,
    /// By default, the active and the pending ones.
    pub state: Option<SkipState>,
    pub only: Option<Only>,
    /// As the ledger's page names it, such as `over 1 year`.
    pub age: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Only {
    Failing,
    #[serde(other)]
    #[schemars(skip)]
    NoLimit,
}

impl LedgerFilter {
    /// The skips that the tiles count. Their finding, state and age narrow only the list and the charts.
    pub(super) async fn in_scope(&self, db: &mut Db, config: &Config) -> Result<Vec<Outline>> {
        let targets = filters::targets(config, self.target.as_deref())?;
        let named_by_text = match &self.q {
            Some(text) => covering(db, text).await?,
            None => Vec::new(),
        };
        let filter = SkipFilter {
            named_by_text: &named_by_text,
            project: self.project.as_deref(),
            branch: self.branch.as_deref(),
            targets: targets.as_deref(),
            text: self.q.as_deref(),
            ticket: self.ticket.as_deref(),
            mechanism: self.mechanism.as_deref(),
            covering: None,
        };
        let mut skips = ledger::find(db, filter).await?;
        let owner = OwnerFilter::new(config, self.owner.as_deref());
        skips.retain(|skip| owner.admits(responsible(config, skip)));
        Ok(skips)
    }

    /// Whatever its state and its age.
    pub(super) fn charts(&self, skip: &Outline) -> bool {
        self.finding.is_none_or(|finding| skip.findings.contains(&finding))
            && self.remedy.is_none_or(|remedy| remedy.is_called_for(&skip.findings))
            && (self.only != Some(Only::Failing) || skip.failing > 0)
    }

    pub(super) fn fits_state(&self, skip: &Outline) -> bool {
        self.state.map_or(skip.is_current(), |state| skip.state == state)
    }

    pub(super) fn fits_age(&self, skip: &Outline, now: Time) -> bool {
        self.age.as_ref().is_none_or(|age| age == skip_age::of(skip.added_at, now))
    }

    pub(super) fn listed<'a>(&self, in_scope: &'a [Outline], now: Time) -> Vec<&'a Outline> {
        let fits = |skip: &&Outline| {
            self.charts(skip) && self.fits_state(skip) && self.fits_age(skip, now)
        };
        in_scope.iter().filter(fits).collect()
    }

    async fn ids(&self, db: &mut Db, config: &Config) -> Result<Vec<SkipId>> {
        let in_scope = self.in_scope(db, config).await?;
        Ok(self.listed(&in_scope, Utc::now()).iter().map(|skip| skip.id).collect())
    }
}

/// Its owner, or else that of its component.
pub(super) fn responsible<'a>(config: &'a Config, skip: &'a Outline) -> Option<&'a str> {
    skip.owner.as_deref().or_else(|| config.owners.of(&skip.project, skip.component.as_deref()))
}

/// The skips of the tests that a search for this text finds.
pub(in crate::app) async fn covering(db: &mut Db, text: &str) -> Result<Vec<SkipId>> {
    let query = TestQuery::parse(text);
    let tests =
        Vec::from_iter(search::tests(db, &query, Window::ALL).await?.iter().map(|test| test.id));
    Ok(coverage::skips_of(db, &tests, text).await?)
}

/// In the order of their places.
pub async fn all(app: &App, filter: &LedgerFilter) -> Result<Vec<Skip>> {
    let mut db = app.store.snapshot().await?;
    let ids = filter.ids(&mut db, &app.config).await?;
    Ok(ledger::get(&mut db, &ids).await?)
}

/// At most `limit` of them, by their worst finding, with how many there are in all.
pub async fn most_pressing(
    app: &App,
    filter: &LedgerFilter,
    limit: usize,
) -> Result<(Vec<Skip>, usize)> {
    let mut db = app.store.snapshot().await?;
    let in_scope = filter.in_scope(&mut db, &app.config).await?;
    let mut listed = filter.listed(&in_scope, Utc::now());
    listed.sort_by_key(|skip| (skip.findings.is_empty(), skip.findings.iter().min()));
    let ids = Vec::from_iter(listed.iter().take(limit).map(|skip| skip.id));
    Ok((ledger::get(&mut db, &ids).await?, listed.len()))
}

/// In the order of their ids.
pub async fn seek(
    app: &App,
    filter: &LedgerFilter,
    seek: &Seek<SkipId>,
) -> Result<Sought<Skip, SkipId>> {
    let mut db = app.store.snapshot().await?;
    let ids = filter.ids(&mut db, &app.config).await?;
    let page = seek.among(ids, |id| *id);
    let skips = ledger::get(&mut db, &page.items).await?;
    Ok(page.with(skips))
}
