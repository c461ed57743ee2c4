//! Stores known issues.

use sqlx::types::Json;

use super::{causes, sightings};
use crate::{
    model::{CauseId, IssueId, KnownIssue, Os},
    store::{Db, Result, events, results::lanes, target_names},
};

pub const MADE: &str = "made a known issue of";
pub const CHANGED: &str = "changed the known issue of";

/// The version of a rule that a change was made to.
#[derive(Clone, Copy)]
pub struct Seen {
    pub id: IssueId,
    pub revision: i32,
}

/// Stores a new rule, or the next revision of `old`. `None` if someone else has changed that one
/// meanwhile. Must be called in a transaction.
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
                    components, os, repository)
            OVERRIDING SYSTEM VALUE
            VALUES (coalesce($1, nextval('known_issue_id_seq')::integer), $2 + 1,
                $3, $4, $5, $6, $7, $8, $9, $10, $11, $14, $15, $16)
            ON CONFLICT (id) DO UPDATE SET revision = $2 + 1, ticket = $4, causes = $5, message = $6,
                tests = $7, branches = $8, targets = $9, note = $10, is_active = $11, components = $14,
                os = $15, repository = $16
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
        rule.repository,
    );
    let Some(id) = id.fetch_optional(&mut *db).await? else { return Ok(None) };
    let action = match old {
        None => MADE,
        Some(_) if rule.is_active => CHANGED,
        Some(_) => "withdrew the known issue of",
    };
    let mut subjects: Vec<String> = rule.causes.iter().map(causes::subject).collect();
    subjects.push(format!("issue {id}"));
    events::record(db, actor, &subjects, action, &rule.ticket).await?;
    sightings::reapply(db, id).await?;
    Ok(Some(id))
}
