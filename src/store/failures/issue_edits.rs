//! Stores known issues. Both functions must be called in a transaction.

use sqlx::types::Json;

use super::{
    causes::{self, SeenIn},
    known_issues::{self, IssueFilter},
    sightings,
};
use crate::{
    model::{CauseId, IssueId, KnownIssue, Os},
    store::{Db, Result, events, results::lanes, target_names},
};

/// The version of a rule that a change was made to.
#[derive(Clone, Copy)]
pub struct Seen {
    pub id: IssueId,
    pub revision: i32,
}

/// Stores a new rule, or the next revision of `old`. `None` if someone else has changed that one
/// meanwhile.
pub async fn save(
    db: &mut Db,
    actor: Option<&str>,
    old: Option<Seen>,
    rule: &KnownIssue,
) -> Result<Option<IssueId>> {
    lanes::lock_project(db, &rule.project).await?;
    let id = sqlx::query_scalar!(
        r#"WITH saved AS (
            INSERT INTO known_issue AS known
                (id, revision, project, ticket, causes, message, tests, branches, targets, note, is_active,
                    components, os)
            OVERRIDING SYSTEM VALUE
            VALUES (coalesce($1, nextval('known_issue_id_seq')::integer), $2 + 1,
                $3, $4, $5, $6, $7, $8, $9, $10, $11, $14, $15)
            ON CONFLICT (id) DO UPDATE SET revision = $2 + 1, ticket = $4, causes = $5, message = $6,
                tests = $7, branches = $8, targets = $9, note = $10, is_active = $11, components = $14, os = $15
            WHERE known.revision = $2 RETURNING id, revision
        )
        INSERT INTO known_issue_revision (issue_id, revision, actor, rule)
        SELECT id, revision, $12, $13 FROM saved RETURNING issue_id AS "id: IssueId""#,
        old.map(|old| old.id.0),
        old.map_or(0, |old| old.revision),
        rule.project,
        rule.ticket,
        &rule.causes as &[CauseId],
        rule.message,
        rule.tests,
        rule.branches,
        target_names(Some(&rule.targets)) as Option<Vec<&str>>,
        rule.note,
        rule.is_active,
        actor,
        Json(rule) as _,
        rule.components,
        rule.os as Option<Os>,
    );
    let Some(id) = id.fetch_optional(&mut *db).await? else { return Ok(None) };
    let action = match old {
        None => "made a known issue of",
        Some(_) if rule.is_active => "changed the known issue of",
        Some(_) => "withdrew the known issue of",
    };
    let mut subjects: Vec<String> = rule.causes.iter().map(causes::subject).collect();
    subjects.push(format!("issue {id}"));
    events::record(db, actor, &subjects, action, &rule.ticket).await?;
    sightings::reapply(db, id).await?;
    Ok(Some(id))
}

/// Ties a cause's failures to a ticket, with a rule for each project, on the targets where it has
/// been seen.
pub(super) async fn link(
    db: &mut Db,
    actor: &str,
    cause: CauseId,
    project: Option<&str>,
    ticket: &str,
) -> Result<Vec<IssueId>> {
    let mut places = causes::seen_in(db, cause).await?;
    places.retain(|place| project.is_none_or(|only| only == place.project));
    places.sort_by(|a, b| a.project.cmp(&b.project));
    let mut linked = Vec::new();
    for place in places {
        linked.extend(link_in(db, actor, cause, place, ticket).await?);
    }
    Ok(linked)
}

/// A rule that does so already is widened, so that doing it twice makes no second one.
async fn link_in(
    db: &mut Db,
    actor: &str,
    cause: CauseId,
    SeenIn { project, mut targets }: SeenIn,
    ticket: &str,
) -> Result<Option<IssueId>> {
    lanes::lock_project(db, &project).await?;
    let filter = IssueFilter { ticket: Some(ticket), cause: Some(cause), id: None };
    let plain_rule = known_issues::list(db, filter).await?.into_iter().find(|old| {
        let patterns =
            [&old.rule.message, &old.rule.tests, &old.rule.branches, &old.rule.components];
        old.rule.project == project
            && old.rule.os.is_none()
            && patterns.iter().all(|pattern| pattern.is_none())
    });
    let Some(mut old) = plain_rule else {
        let rule = KnownIssue {
            project,
            ticket: ticket.to_owned(),
            causes: vec![cause],
            targets,
            is_active: true,
            ..KnownIssue::default()
        };
        return save(db, Some(actor), None, &rule).await;
    };
    let takes_all_targets = old.rule.targets.is_empty();
    targets.retain(|target| !old.rule.targets.contains(target));
    if takes_all_targets || targets.is_empty() {
        return Ok(Some(old.id));
    }
    old.rule.targets.extend(targets);
    save(db, Some(actor), Some(Seen { id: old.id, revision: old.revision }), &old.rule).await
}
