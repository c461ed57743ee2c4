//! Keeps one comment with the verdicts on each open pull request that has had a failure.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use foldhash::HashMap;

use crate::{
    app::pulls::{markdown, report::PullReport},
    clients::github::{self, GitHub, or_none, wire},
    config::Config,
    model::{PullBrief, PullId, PullState},
    store::{
        Store, Window,
        pulls::{
            comments,
            summaries::{self, RecentFilter},
        },
    },
};

const NEWEST: Window = Window { offset: 0, limit: 200 };
/// Each try costs quota, so a comment that GitHub has refused is not tried again for this long.
const REST_AFTER_REFUSAL: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Commenter {
    refused_at: HashMap<PullId, Instant>,
}

impl Commenter {
    /// A comment that fails holds up no other. The first failure is returned at the end.
    pub async fn update(&mut self, store: &Store, config: &Config, github: &GitHub) -> Result<()> {
        self.refused_at.retain(|_, at| at.elapsed() < REST_AFTER_REFUSAL);
        let mut outcome = Ok(());
        for pull in open_pulls(store, config).await? {
            if self.refused_at.contains_key(&pull.id) {
                continue;
            }
            let Err(error) = update_one(store, config, github, &pull).await else { continue };
            match error.downcast_ref::<github::Error>() {
                Some(cause) if cause.stops_all_requests() => return Err(error),
                Some(cause) if !cause.may_pass() => {
                    self.refused_at.insert(pull.id, Instant::now());
                }
                _ => {}
            }
            outcome = outcome.and(Err(error));
        }
        outcome
    }
}

/// Those with results, of the sources that want comments.
async fn open_pulls(store: &Store, config: &Config) -> Result<Vec<PullBrief>> {
    let mut open = Vec::new();
    for source in config.sources.iter().filter(|source| source.comment) {
        let project = Some(source.project());
        let tested = RecentFilter { project, only_with_results: true, ..RecentFilter::default() };
        let mut pulls = summaries::recent(&mut store.db().await?, &tested, NEWEST).await?;
        pulls.retain(|pull| pull.state == PullState::Open && source.repo.is(&pull.repo));
        open.extend(pulls);
    }
    Ok(open)
}

async fn update_one(
    store: &Store,
    config: &Config,
    github: &GitHub,
    pull: &PullBrief,
) -> Result<()> {
    let mut snapshot = store.snapshot().await?;
    let report = PullReport::load(&mut snapshot, config, pull.id).await?;
    drop(snapshot);
    let text = format!("{}\n{}", wire::COMMENT_MARK, markdown::of(&report, config));
    let mut transaction = store.begin().await?;
    let known = comments::lock(&mut transaction, pull.id, &text).await?;
    let has_nothing_to_say = known.id.is_none() && report.assessment.failures.is_empty();
    if known.is_current || has_nothing_to_say {
        return Ok(());
    }
    let id = write(github, pull, known.id, &text)
        .await
        .with_context(|| format!("cannot comment on {}#{}", pull.repo, pull.number))?;
    comments::save(&mut transaction, pull.id, id, &text).await?;
    Ok(transaction.commit().await?)
}

/// Changes our comment, or makes one if there is none or it was deleted. Returns its id.
async fn write(
    github: &GitHub,
    pull: &PullBrief,
    known_id: Option<i64>,
    text: &str,
) -> Result<Option<i64>> {
    let list_url = github.url(&pull.repo, &format!("/issues/{}/comments", pull.number));
    let id = match known_id {
        Some(id) => Some(id),
        // An earlier try may have been cut off after its comment was made.
        None => find_ours(github, &list_url).await?,
    };
    if let Some(id) = id {
        let url = github.url(&pull.repo, &format!("/issues/comments/{id}"));
        let changed = github.write_comment(&url, text, false).await;
        if or_none(changed)?.is_some() {
            return Ok(Some(id));
        }
    }
    let made = github.write_comment(&list_url, text, true).await?;
    Ok(made.id)
}

async fn find_ours(github: &GitHub, list_url: &str) -> Result<Option<i64>> {
    let all = github.all::<wire::Comment>(&format!("{list_url}?per_page=100")).await?;
    Ok(all.iter().find(|comment| comment.is_ours()).and_then(|comment| comment.id))
}
