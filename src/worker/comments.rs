//! Keeps one comment with the verdicts on each open pull request that has had a failure.

use anyhow::{Context, Result};

use crate::{
    clients::github::{GitHub, or_none, wire},
    config::Config,
    model::PullState,
    store::{
        Store, Window,
        pulls::{
            report::PullReport,
            summaries::{self, PullBrief},
        },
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
            let report = PullReport::load(
                &mut *store.snapshot().await?,
                pull.id,
                &config.targets,
                |repo, branch| config.is_release_branch(repo, branch),
            )
            .await?;
            let text = format!(
                "{}\n{}",
                wire::COMMENT_MARK,
                report.markdown(|path| config.page_url(path))
            );
            let mut transaction = store.begin().await?;
            let (known, is_current) =
                summaries::lock_comment(&mut transaction, pull.id, &text).await?;
            if !is_current && (known.is_some() || !report.failures.is_empty()) {
                let id = write(github, pull, known, &text)
                    .await
                    .with_context(|| format!("cannot comment on {}#{}", pull.repo, pull.number))?;
                summaries::save_comment(&mut transaction, pull.id, id, &text).await?;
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
