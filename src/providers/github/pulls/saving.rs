//! Stores a pull request and what it names, and queues the reading of what that leads to.

use anyhow::Result;

use crate::{
    config::Source,
    model::{MentionOrigin, PortRef, Pull, Repository},
    providers::github::{context::Context, task::Task},
    recognize::{
        TicketScope,
        ports::{self, Home},
    },
    store::{
        Db,
        pulls::{changes, pull_requests},
    },
};

/// Stores a pull request with the tickets in its own text, and queues the reading of the rest.
pub async fn save(
    context: &Context,
    db: &mut Db,
    source: &Source,
    repository: &Repository,
    pull: &Pull,
) -> Result<()> {
    let project = context.config.source(&repository.name).unwrap_or(source).project();
    let Some(id) = pull_requests::save(db, repository.id, project, pull).await? else {
        return Ok(());
    };
    let home = home_of(context, repository, pull.number);
    let references = ports::of_text(&pull.title, &pull.body, home);
    changes::save_references(db, id, true, &references).await?;
    queue_originals(db, source, repository, &references).await?;

    let texts = [
        (MentionOrigin::PullTitle, &pull.title),
        (MentionOrigin::PullBody, &pull.body),
        (MentionOrigin::PullBranch, &pull.head_branch),
    ];
    let mut mentions = Vec::new();
    for (origin, text) in texts {
        mentions.extend(context.config.tickets.mentions(text, TicketScope::of(repository), origin));
    }
    let origins = texts.map(|(origin, _)| origin);
    pull_requests::save_mentions(db, repository.id, pull.number, &origins, &mentions).await?;

    let details = Task::PullDetails {
        repository: repository.id,
        number: pull.number,
        updated_at: pull.updated_at,
    };
    details.enqueue(db, source).await
}

/// What the references in a pull request's texts are relative to.
pub fn home_of<'a>(context: &'a Context, repository: &'a Repository, number: i32) -> Home<'a> {
    Home {
        repository: &repository.name,
        upstream: context.config.upstream_of(repository),
        number: Some(number),
    }
}

/// Has the originals fetched that polling has not seen.
pub async fn queue_originals(
    db: &mut Db,
    source: &Source,
    repository: &Repository,
    references: &[PortRef],
) -> Result<()> {
    let names_a_pull = references.iter().any(|reference| matches!(reference, PortRef::Pull { .. }));
    for reference in references {
        let task = match reference {
            PortRef::Pull { repo, number } if changes::find(db, repo, *number).await?.is_none() => {
                Task::Pull { repo: repo.clone(), number: *number }
            }
            PortRef::Commit { sha } if !names_a_pull => {
                Task::PullsOfCommit { repository: repository.id, sha: sha.clone() }
            }
            _ => continue,
        };
        task.enqueue(db, source).await?;
    }
    Ok(())
}
