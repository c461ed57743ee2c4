//! Keeps one comment with the verdicts on each open pull request that has had a failure.

use anyhow::{Context, Result};

use crate::{
    app::pulls::{markdown, report::PullReport},
    clients::github::{GitHub, or_none, wire},
    config::Config,
    model::{PullBrief, PullState},
    store::{
        Store, Window,
        pulls::{comments, summaries},
    },
};

const NEWEST: Window = Window { offset: 0, limit: 200 };

pub async fn update(store: &Store, config: &Config, github: &GitHub) -> Result<()> {
    for source in config.sources.iter().filter(|source| source.comment) {
        let pulls =
            summaries::recent(&mut store.db().await?, Some(source.project()), true, NEWEST).await?;
        for pull in
            pulls.iter().filter(|pull| pull.state == PullState::Open && source.repo.is(&pull.repo))
        {
            let report = PullReport::load(&mut *store.snapshot().await?, config, pull.id).await?;
            let text = format!("{}\n{}", wire::COMMENT_MARK, markdown::of(&report, config));
            let mut transaction = store.begin().await?;
            let known = comments::lock(&mut transaction, pull.id, &text).await?;
            if !known.is_current && (known.id.is_some() || !report.failures.is_empty()) {
                let id = write(github, pull, known.id, &text)
                    .await
                    .with_context(|| format!("cannot comment on {}#{}", pull.repo, pull.number))?;
                comments::save(&mut transaction, pull.id, id, &text).await?;
                transaction.commit().await?;
            }
        }
    }
    Ok(())
}

async fn write(
    github: &GitHub,
    pull: &PullBrief,
    known: Option<i64>,
    text: &str,
) -> Result<Option<i64>> {
    let list = github.url(&pull.repo, &format!("/issues/{}/comments", pull.number));
    let id = match known {
        Some(id) => Some(id),
        // An earlier try may have been cut off after its comment was made.
        None => github
            .all::<wire::Comment>(&format!("{list}?per_page=100"))
            .await?
            .iter()
            .find(|comment| comment.is_ours())
            .and_then(|comment| comment.id),
    };
    if let Some(id) = id
        && or_none(
            github
                .write_comment(
                    &github.url(&pull.repo, &format!("/issues/comments/{id}")),
                    text,
                    false,
                )
                .await,
        )?
        .is_some()
    {
        return Ok(Some(id));
    }
    Ok(github.write_comment(&list, text, true).await?.id)
}
