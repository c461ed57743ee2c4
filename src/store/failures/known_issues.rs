//! Reads known issues and their history.

use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use crate::{
    model::{CauseId, IssueId, KnownIssue, Os, Target, Time},
    store::{Db, Result},
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct StoredIssue {
    pub id: IssueId,
    pub revision: i32,
    #[serde(flatten)]
    pub rule: KnownIssue,
}

#[derive(Default)]
pub struct IssueFilter<'a> {
    pub id: Option<IssueId>,
    pub ticket: Option<&'a str>,
    /// Active ones that name the cause, or that catch a failure of it.
    pub cause: Option<CauseId>,
}

pub async fn list(db: &mut Db, filter: IssueFilter<'_>) -> Result<Vec<StoredIssue>> {
    let rows = sqlx::query!(
        r#"WITH members AS (SELECT array_agg(id) AS ids FROM cause WHERE id = $3 OR merged_into = $3)
        SELECT id, revision, project, ticket, causes AS "causes: Vec<CauseId>", message, tests,
            branches, targets, components, os AS "os: Os", repository, note, is_active
        FROM known_issue, members
        WHERE ($1::integer IS NULL OR id = $1) AND ($2::text IS NULL OR ticket = $2)
            AND ($3::bigint IS NULL OR is_active AND (
                causes && members.ids OR id IN (SELECT unnest(issues) FROM ticket_count WHERE cause_id = $3)
            ))
        ORDER BY id"#,
        filter.id.map(|id| id.0),
        filter.ticket,
        filter.cause.map(|cause| cause.0),
    );
    let issues = rows.fetch_all(db).await?.into_iter().map(|row| StoredIssue {
        id: row.id.into(),
        revision: row.revision,
        rule: KnownIssue {
            project: row.project,
            ticket: row.ticket,
            causes: row.causes,
            message: row.message,
            tests: row.tests,
            branches: row.branches,
            targets: row.targets.into_iter().map(Target::from).collect(),
            components: row.components,
            os: row.os,
            repository: row.repository,
            note: row.note,
            is_active: row.is_active,
        },
    });
    Ok(issues.collect())
}

pub async fn get(db: &mut Db, id: IssueId) -> Result<Option<StoredIssue>> {
    Ok(list(db, IssueFilter { id: Some(id), ..IssueFilter::default() }).await?.pop())
}

#[derive(Serialize, JsonSchema)]
pub struct Revision {
    pub revision: i32,
    pub at: Time,
    pub actor: Option<String>,
    #[schemars(with = "KnownIssue")]
    pub rule: Json<KnownIssue>,
}

/// Newest first.
pub async fn history(db: &mut Db, id: IssueId) -> Result<Vec<Revision>> {
    sqlx::query_as!(
        Revision,
        r#"SELECT revision, at, actor, rule AS "rule: _" FROM known_issue_revision
        WHERE issue_id = $1 ORDER BY revision DESC LIMIT 100"#,
        id.0
    )
    .fetch_all(db)
    .await
}
