//! Ties a cause to a ticket, by a known issue for each of its projects. All of this must be called in
//! a transaction.

use serde::{Deserialize, Serialize};

use super::{
    causes,
    issue_edits::{self, Seen},
    known_issues::{self, IssueFilter, StoredIssue},
};
use crate::{
    model::{CauseId, IssueId, KnownIssue, Os, Target},
    store::{Db, Result, results::lanes},
};

/// Which of a cause's failures a ticket is for. Whatever is left out is no limit.
#[derive(Clone, Default)]
pub struct Reach {
    pub projects: Option<Vec<String>>,
    pub targets: Option<Vec<Target>>,
    pub branch: Option<String>,
    pub repository: Option<String>,
    pub component: Option<String>,
    pub os: Option<Os>,
}

impl Reach {
    pub fn of_project(project: Option<&str>) -> Self {
        Self { projects: project.map(|name| vec![name.to_owned()]), ..Self::default() }
    }
}

/// A known issue as linking has left it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Linked {
    pub id: IssueId,
    pub revision: i32,
    /// It was made or widened.
    pub is_changed: bool,
}

/// Each rule is for those targets within the reach on which the cause has been seen.
pub(super) async fn link(
    db: &mut Db,
    actor: &str,
    cause: CauseId,
    reach: &Reach,
    ticket: &str,
) -> Result<Vec<Linked>> {
    let mut places = causes::seen_in(db, cause).await?;
    places.retain(|place| reach.projects.as_ref().is_none_or(|all| all.contains(&place.project)));
    places.sort_by(|a, b| a.project.cmp(&b.project));
    let mut linked = Vec::new();
    for mut place in places {
        place.targets.retain(|own| reach.targets.as_ref().is_none_or(|all| all.contains(own)));
        // A rule without targets would be for all of them.
        if place.targets.is_empty() {
            continue;
        }
        let rule = KnownIssue {
            project: place.project,
            ticket: ticket.to_owned(),
            causes: vec![cause],
            targets: place.targets,
            branches: reach.branch.clone(),
            repository: reach.repository.clone(),
            components: reach.component.clone(),
            os: reach.os,
            is_active: true,
            ..KnownIssue::default()
        };
        linked.extend(make_or_widen(db, actor, cause, rule).await?);
    }
    Ok(linked)
}

/// A rule that differs only in its targets is widened, so that linking twice makes no second one.
async fn make_or_widen(
    db: &mut Db,
    actor: &str,
    cause: CauseId,
    mut rule: KnownIssue,
) -> Result<Option<Linked>> {
    lanes::lock_project(db, &rule.project).await?;
    let mut same = plain_rules(db, cause, &rule.ticket).await?;
    same.retain(|old| conditions(&old.rule) == conditions(&rule));
    let Some(StoredIssue { id, revision, rule: mut old }) = same.into_iter().next() else {
        let made = issue_edits::save(db, Some(actor), None, &rule).await?;
        return Ok(made.map(|id| Linked { id, revision: 1, is_changed: true }));
    };
    rule.targets.retain(|target| !old.targets.contains(target));
    if old.targets.is_empty() || rule.targets.is_empty() {
        return Ok(Some(Linked { id, revision, is_changed: false }));
    }
    old.targets.extend(rule.targets);
    let widened = issue_edits::save(db, Some(actor), Some(Seen { id, revision }), &old).await?;
    Ok(widened.map(|id| Linked { id, revision: revision + 1, is_changed: true }))
}

fn conditions(rule: &KnownIssue) -> impl PartialEq {
    (&rule.project, &rule.branches, &rule.repository, &rule.components, rule.os)
}

/// The active ones that give the ticket to the cause as a whole.
async fn plain_rules(db: &mut Db, cause: CauseId, ticket: &str) -> Result<Vec<StoredIssue>> {
    let filter = IssueFilter { ticket: Some(ticket), cause: Some(cause), id: None };
    let mut rules = known_issues::list(db, filter).await?;
    rules.retain(|one| {
        !one.rule.causes.is_empty() && one.rule.message.is_none() && one.rule.tests.is_none()
    });
    Ok(rules)
}

/// Withdraws the rules that linking made, in one project or in all.
pub async fn unlink(
    db: &mut Db,
    actor: &str,
    cause: CauseId,
    project: Option<&str>,
    ticket: &str,
) -> Result<()> {
    for StoredIssue { id, revision, rule } in plain_rules(db, cause, ticket).await? {
        if rule.causes == [cause] && project.is_none_or(|only| only == rule.project) {
            let withdrawn = KnownIssue { is_active: false, ..rule };
            issue_edits::save(db, Some(actor), Some(Seen { id, revision }), &withdrawn).await?;
        }
    }
    Ok(())
}
