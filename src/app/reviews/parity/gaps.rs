//! The tests on which a target and CUDA disagree, narrowed by filters.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use schemars::JsonSchema;
use serde::Deserialize;

use super::report::{self, Basis, Failures, GapKind, GapTest, ParityChoice, ParityReport};
pub use crate::store::skips::hiding::SkipBrief;
use crate::{
    app::{
        App, Result, Window,
        paging::{Seek, Sought},
    },
    config::Config,
    model::{LaneId, TestId},
    recognize::TicketScope,
    store::{Db, skips::hiding},
};

const VALUES_PER_FACET: usize = 12;

#[derive(Deserialize, JsonSchema)]
pub struct GapFilter {
    pub config: Option<String>,
    /// Without one, the skipped and the missed tests, which count against parity.
    pub status: Option<GapKind>,
    pub category: Option<String>,
    pub file: Option<String>,
    pub reason: Option<String>,
    pub assignee: Option<String>,
}

impl GapFilter {
    pub fn wanted(&self, facet: Facet) -> Option<&str> {
        match facet {
            Facet::Category => self.category.as_deref(),
            Facet::File => self.file.as_deref(),
            Facet::Reason => self.reason.as_deref(),
            Facet::Assignee => self.assignee.as_deref(),
        }
    }

    fn fits(&self, gap: &GapTest) -> bool {
        let has_value =
            |facet: Facet| self.wanted(facet).is_none_or(|wanted| wanted == facet.of(gap).trim());
        self.status.is_none_or(|status| status == gap.status)
            && self.config.as_ref().is_none_or(|config| *config == gap.config)
            && Facet::ALL.into_iter().all(has_value)
    }

    fn failures(&self) -> Failures {
        if self.status == Some(GapKind::Failed) { Failures::Listed } else { Failures::OnlyCounted }
    }
}

/// Something by which the tests can be counted and filtered.
#[derive(Clone, Copy)]
pub enum Facet {
    Category,
    File,
    Reason,
    Assignee,
}

impl Facet {
    pub const ALL: [Self; 4] = [Self::Category, Self::File, Self::Reason, Self::Assignee];

    /// Also that of its filter.
    pub fn name(self) -> &'static str {
        match self {
            Self::Category => "category",
            Self::File => "file",
            Self::Reason => "reason",
            Self::Assignee => "assignee",
        }
    }

    fn of(self, gap: &GapTest) -> &str {
        match self {
            Self::Category => &gap.category,
            Self::File => &gap.test.file,
            Self::Reason if gap.message.is_empty() => "none given",
            Self::Reason => &gap.message,
            Self::Assignee if gap.assignee.is_empty() => "nobody",
            Self::Assignee => &gap.assignee,
        }
    }

    fn count(self, gaps: &[&GapTest]) -> FacetCounts {
        let mut counts: BTreeMap<&str, i64> = BTreeMap::new();
        for value in gaps.iter().map(|gap| self.of(gap)).filter(|value| !value.is_empty()) {
            *counts.entry(value).or_default() += 1;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| Reverse(*count));
        let top = counts.into_iter().take(VALUES_PER_FACET);
        FacetCounts {
            facet: self,
            most_frequent: top.map(|(value, count)| (value.to_owned(), count)).collect(),
        }
    }
}

pub struct FacetCounts {
    pub facet: Facet,
    /// Each value with its number of tests.
    pub most_frequent: Vec<(String, i64)>,
}

pub struct GapList {
    pub report: ParityReport,
    /// Of the tests that fit the filter.
    pub total: i64,
    pub facets: Vec<FacetCounts>,
    /// Those in the window.
    pub rows: Vec<GapRow>,
}

pub struct GapRow {
    pub gap: GapTest,
    pub skips: Vec<SkipBrief>,
    /// Those of its skips, and those that its message or comments name.
    pub tickets: BTreeSet<String>,
}

pub async fn in_window(
    app: &App,
    choice: &ParityChoice,
    filter: &GapFilter,
    window: Window,
) -> Result<GapList> {
    let mut db = app.store.db().await?;
    let report = report::load(&mut db, &app.config, choice, filter.failures()).await?;
    let chosen = Vec::from_iter(report.tests.iter().filter(|gap| filter.fits(gap)));
    let rows = with_skips(&mut db, &app.config, &report.basis, window.of(&chosen)).await?;
    let facets = Facet::ALL.map(|facet| facet.count(&chosen)).into();
    Ok(GapList { total: chosen.len() as i64, facets, rows, report })
}

/// By id and configuration.
pub async fn seek(
    app: &App,
    choice: &ParityChoice,
    filter: &GapFilter,
    seek: &Seek<(TestId, String)>,
) -> Result<Sought<GapTest, (TestId, String)>> {
    let mut db = app.store.db().await?;
    let report = report::load(&mut db, &app.config, choice, filter.failures()).await?;
    let chosen = Vec::from_iter(report.tests.iter().filter(|gap| filter.fits(gap)));
    let page = seek.among(chosen, |gap| (gap.id, gap.config.clone()));
    let tests = page.items.iter().map(|&gap| gap.clone()).collect();
    Ok(page.with(tests))
}

async fn with_skips(
    db: &mut Db,
    config: &Config,
    basis: &Basis,
    gaps: &[&GapTest],
) -> Result<Vec<GapRow>> {
    let place_of = |gap: &GapTest| -> Option<(LaneId, TestId)> {
        let pair = basis.runs.iter().find(|pair| pair.config == gap.config)?;
        Some((pair.rocm.first()?.lane, gap.id))
    };
    let places = Vec::from_iter(gaps.iter().filter_map(|gap| place_of(gap)));
    let mut covering = hiding::covering(db, &places).await?;
    let rows = gaps.iter().map(|&gap| {
        let skips = place_of(gap).and_then(|place| covering.remove(&place)).unwrap_or_default();
        let words = format!("{} {}", gap.message, gap.comments);
        let mut tickets =
            BTreeSet::from_iter(config.tickets.tickets(&words, TicketScope::default()));
        tickets.extend(skips.iter().flat_map(|skip| skip.tickets.clone()));
        GapRow { gap: gap.clone(), skips, tickets }
    });
    Ok(rows.collect())
}
