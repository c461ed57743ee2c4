//! The stored pull requests.

use std::sync::Arc;

use serde::Deserialize;

use super::{Standing, assessment::Assessment};
use crate::{
    app::{
        App, Result, Window,
        filters::ProjectFilter,
        paging::{Seek, Sought},
        sorting::{Key, Sortable},
    },
    model::{PullBrief, PullId},
    recognize::Targets,
    store::{
        Db,
        caches::{Question, memory},
        pulls::{
            stamps::{self, Stamp},
            summaries::{self, RecentFilter},
        },
        results::lanes,
    },
};

#[derive(Deserialize)]
pub struct PullFilter {
    project: Option<String>,
    /// With any value, only those that have test results are listed.
    with: Option<String>,
    /// A number, or words of the title.
    pub q: Option<String>,
}

const MAX_WORDS: usize = 12;
pub const FIRST_PAGE: Window = Window { offset: 0, limit: 30 };

pub struct ListedPull {
    pub pull: PullBrief,
    /// `None` if CI has left nothing for it.
    pub verdict: Option<Arc<BriefVerdict>>,
}

pub struct BriefVerdict {
    pub standing: Standing,
    pub summary: String,
}

impl Question for Stamp {
    type Answer = BriefVerdict;
}

pub struct RecentPulls {
    pub pulls: Vec<ListedPull>,
    /// All that can be filtered by.
    pub projects: Vec<String>,
}

/// Open ones first, and then the last to be changed.
pub async fn recent(app: &App, filter: &PullFilter, window: Window) -> Result<RecentPulls> {
    let mut db = app.store.snapshot().await?;
    let filter = RecentFilter {
        project: filter.project.as_deref(),
        only_with_results: filter.with.is_some(),
        words: filter.q.iter().flat_map(|text| text.split_whitespace()).take(MAX_WORDS).collect(),
    };
    let pulls = summaries::recent(&mut db, &filter, window).await?;
    let pulls = with_verdicts(&mut db, &app.config.targets, pulls).await?;
    let projects = lanes::project_names(&mut db).await?;
    Ok(RecentPulls { pulls, projects })
}

/// Works out the verdicts of the first page, which are then kept, so that no reader waits for them.
pub async fn prepare(db: &mut Db, targets: &Targets) -> Result<()> {
    let pulls = summaries::recent(db, &RecentFilter::default(), FIRST_PAGE).await?;
    with_verdicts(db, targets, pulls).await.map(drop)
}

async fn with_verdicts(
    db: &mut Db,
    targets: &Targets,
    pulls: Vec<PullBrief>,
) -> Result<Vec<ListedPull>> {
    let stamps = stamps::of(db, &Vec::from_iter(pulls.iter().map(|pull| pull.id))).await?;
    let mut listed = Vec::new();
    for pull in pulls {
        let verdict = match stamps.iter().find(|stamp| stamp.pull == pull.id) {
            Some(stamp) => Some(verdict_of(db, targets, &pull, stamp).await?),
            None => None,
        };
        listed.push(ListedPull { pull, verdict });
    }
    Ok(listed)
}

async fn verdict_of(
    db: &mut Db,
    targets: &Targets,
    pull: &PullBrief,
    stamp: &Stamp,
) -> Result<Arc<BriefVerdict>> {
    if let Some(known) = memory::small(db, stamp) {
        return Ok(known);
    }
    let Assessment { standing, summary, .. } = Assessment::read(db, targets, pull).await?;
    Ok(memory::keep_small(db, stamp, BriefVerdict { standing, summary }))
}

/// The last to be stored first, an order that a sync does not change.
pub async fn stored(
    app: &App,
    filter: &ProjectFilter,
    seek: &Seek<PullId>,
) -> Result<Sought<PullBrief, PullId>> {
    let mut db = app.store.snapshot().await?;
    let project = filter.project.as_deref();
    let pulls = summaries::below(&mut db, project, seek.after, seek.rows_to_fetch()).await?;
    Ok(seek.page(pulls, |pull| pull.id))
}

impl Sortable for ListedPull {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "state" => Key::text(self.pull.state.label()),
            "number" => Key::text(format!("{} {:010}", self.pull.repo, self.pull.number)),
            "verdict" => {
                Key::maybe(self.verdict.as_ref(), |found| Key::number(found.standing as i64))
            }
            _ => return None,
        })
    }
}
