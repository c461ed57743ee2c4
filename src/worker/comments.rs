//! Keeps one comment with the verdicts on each open pull request that has had a failure.

use anyhow::{Context, Result};

use crate::{
    app::pulls::{markdown, report::PullReport},
    clients::github::{GitHub, or_none, wire},
    config::Config,
    model::{PullBrief, PullState},
    store::{
        Store, Window,
        pulls::{
            comments,
            summaries::{self, RecentFilter},
        },
    },
};

const NEWEST: Window = Window { offset: 0, limit: 200 };

pub async fn update(store: &Store, config: &Config, github: &GitHub) -> Result<()> {
    for source in config.sources.iter().filter(|source| source.comment) {
        let mut db = store.db().await?;
        let project = Some(source.project());
        let tested = RecentFilter { project, only_with_results: true, ..RecentFilter::default() };
        let pulls = summaries::recent(&mut db, &tested, NEWEST).await?;
        drop(db);
        for pull in pulls {
            if pull.state == PullState::Open && source.repo.is(&pull.repo) {
                update_one(store, config, github, &pull).await?;
            }
        }
    }
    Ok(())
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
