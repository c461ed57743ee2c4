//! Reads the open issues by which PyTorch disables tests.

use anyhow::Result;
use chrono::Utc;

use crate::{
    clients::github::wire,
    config::Source,
    model::{Commit, Mention, MentionOrigin, Reading, Repository},
    providers::github::{context::Context, lists::remembered},
    skips::of_issue,
    store::skips::lists::{self, Scan, ScannedList, ScannedSkip, SkipSource},
};

pub async fn read(context: &Context, source: &Source, repository: &Repository) -> Result<()> {
    let url =
        context.github.url(&repository.name, "/issues?state=open&labels=skipped&per_page=100");
    let issues = remembered::<wire::Issue>(context, url).await?;
    let skips = issues.iter().flat_map(|issue| skips_of(context, repository, issue));
    let list = ScannedList {
        text: None,
        path: "DISABLED issues".into(),
        skips: Ok(skips.collect()),
        reading: Reading::Unknown,
    };
    let own = SkipSource {
        project: source.project(),
        repository: Some(repository.id),
        folder: lists::ISSUES,
        covers_all_branches: true,
        ..SkipSource::default()
    };
    let scan = Scan { is_whole: true, lists: vec![list], ..Scan::default() };
    let mut transaction = context.store.begin().await?;
    lists::save(&mut transaction, &own, &scan, Utc::now()).await?;
    Ok(transaction.commit().await?)
}

fn skips_of(context: &Context, repository: &Repository, issue: &wire::Issue) -> Vec<ScannedSkip> {
    let key = format!("{}#{}", repository.name, issue.number);
    let url = context.config.ticket_url(&key).unwrap_or_default();
    // No commit added the skip, but it has the issue's date.
    let added_by =
        Commit { sha: String::new(), message: String::new(), committed_at: issue.created_at };
    let mention = Mention { key, origin: MentionOrigin::SourceComment };
    let entries = of_issue(&issue.title, issue.body.as_deref().unwrap_or_default(), &url);
    let skip = |entry| ScannedSkip {
        entry,
        added_by: Some(added_by.clone()),
        mentions: vec![mention.clone()],
    };
    entries.into_iter().map(skip).collect()
}
