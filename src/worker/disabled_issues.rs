//! Reads the open issues by which PyTorch disables tests.

use anyhow::Result;
use chrono::Utc;

use super::Worker;
use crate::{
    clients::github::wire,
    config::Source,
    model::{Commit, Mention, MentionOrigin, Reading, Repository},
    skips::of_issue,
    store::skips::lists::{self, Scan, ScannedList, ScannedSkip, SkipSource},
};

pub async fn run(worker: &Worker, source: &Source, repository: &Repository) -> Result<()> {
    let url = worker.github.url(&repository.name, "/issues?state=open&labels=skipped&per_page=100");
    let issues = worker.remembered::<wire::Issue>(url).await?;
    let skips = issues.iter().flat_map(|issue| {
        let key = format!("{}#{}", repository.name, issue.number);
        let url = worker.config.ticket_url(&key).unwrap_or_default();
        of_issue(&issue.title, issue.body.as_deref().unwrap_or_default(), &url).into_iter().map(
            move |entry| ScannedSkip {
                entry,
                added_by: Some(Commit {
                    sha: String::new(),
                    message: String::new(),
                    committed_at: issue.created_at,
                }),
                mentions: vec![Mention { key: key.clone(), origin: MentionOrigin::SourceComment }],
            },
        )
    });
    let list = ScannedList {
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
    let mut transaction = worker.store.begin().await?;
    lists::save(
        &mut transaction,
        &own,
        &Scan { is_whole: true, lists: vec![list], ..Scan::default() },
        Utc::now(),
    )
    .await?;
    Ok(transaction.commit().await?)
}
