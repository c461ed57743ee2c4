//! Finds the tickets and the originals that a pull request's commits and comments name.

use anyhow::{Context as _, Result};

use super::{landing, saving};
use crate::{
    clients::github::wire,
    config::Source,
    model::{MentionOrigin, RepositoryId},
    providers::github::{context::Context, lists},
    recognize::{TicketScope, ports},
    store::pulls::{changes, pull_requests},
};

/// One with more is a merge of branches.
const MAX_COMMITS_OF_A_PORT: usize = 5;

pub async fn read_details(
    context: &Context,
    source: &Source,
    repository: RepositoryId,
    number: i32,
) -> Result<()> {
    let repository = context.repository(repository).await?;
    let url = context.github.url(&repository.name, "");
    let commits: Vec<wire::PullCommit> =
        lists::all(context, &format!("{url}/pulls/{number}/commits?per_page=100")).await?;
    let comments: Vec<wire::Comment> =
        lists::all(context, &format!("{url}/issues/{number}/comments?per_page=100")).await?;

    let tickets = &context.config.tickets;
    let scope = TicketScope::of(&repository);
    let mut mentions = Vec::new();
    for commit in &commits {
        mentions.extend(tickets.mentions(commit.message(), scope, MentionOrigin::PullCommit));
    }
    for comment in &comments {
        mentions.extend(tickets.mentions(comment.human_text(), scope, MentionOrigin::PullComment));
    }

    let home = saving::home_of(context, &repository, number);
    let own_commits = if commits.len() <= MAX_COMMITS_OF_A_PORT { commits.as_slice() } else { &[] };
    let mut references = Vec::new();
    for commit in own_commits {
        references.extend(ports::of_commit(commit.message(), home));
    }
    for comment in &comments {
        references.extend(ports::of_comment(comment.body.as_deref().unwrap_or_default(), home));
    }
    let shas: Vec<String> = own_commits.iter().filter_map(|commit| commit.sha.clone()).collect();

    let mut transaction = context.store.begin().await?;
    let origins = [MentionOrigin::PullCommit, MentionOrigin::PullComment];
    pull_requests::save_mentions(&mut transaction, repository.id, number, &origins, &mentions)
        .await?;
    let id = changes::find(&mut transaction, &repository.name, number).await?;
    let id = id.context("the pull request is not stored")?;
    changes::save_references(&mut transaction, id, false, &references).await?;
    saving::queue_originals(&mut transaction, source, &repository, &references).await?;
    changes::save_commits(&mut transaction, id, &shas).await?;
    transaction.commit().await?;
    landing::find(context, &repository, id).await
}
