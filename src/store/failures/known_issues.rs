//! Known issues, their history, and what one would catch.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use super::sightings;
use crate::{
    model::{CauseId, IssueId, KnownIssue, LaneId, Target, TestId, Time},
    store::{Db, Result, events, results::lanes},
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
        SELECT id, revision, project, ticket, causes AS "causes: Vec<CauseId>", message, tests, branches, targets, note, is_active
        FROM known_issue, members WHERE ($1::integer IS NULL OR id = $1) AND ($2::text IS NULL OR ticket = $2)
            AND ($3::bigint IS NULL OR (is_active AND (causes && members.ids OR id IN (SELECT unnest(issues) FROM ticket_count WHERE cause_id = $3))))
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
            note: row.note,
            is_active: row.is_active,
        },
    });
    Ok(issues.collect())
}

pub async fn get(db: &mut Db, id: IssueId) -> Result<Option<StoredIssue>> {
    Ok(list(db, IssueFilter { id: Some(id), ..IssueFilter::default() }).await?.pop())
}

/// Stores a new rule, or the next revision of `old`. `None` if someone else has changed that one
/// meanwhile. Must be called in a transaction.
pub async fn save(
    db: &mut Db,
    actor: Option<&str>,
    old: Option<(IssueId, i32)>,
    rule: &KnownIssue,
) -> Result<Option<IssueId>> {
    lanes::lock_project(db, &rule.project).await?;
    let id = sqlx::query_scalar!(
        r#"WITH saved AS (
            INSERT INTO known_issue AS known (id, revision, project, ticket, causes, message, tests, branches, targets, note, is_active)
            OVERRIDING SYSTEM VALUE VALUES (coalesce($1, nextval('known_issue_id_seq')::integer), $2 + 1, $3, $4, $5, $6, $7, $8, $9, $10, $11)
            ON CONFLICT (id) DO UPDATE SET revision = $2 + 1, ticket = $4, causes = $5, message = $6, tests = $7, branches = $8,
                targets = $9, note = $10, is_active = $11
            WHERE known.revision = $2 RETURNING id, revision
        )
        INSERT INTO known_issue_revision (issue_id, revision, actor, rule) SELECT id, revision, $12, $13 FROM saved RETURNING issue_id AS "id: IssueId""#,
        old.map(|old| old.0.0),
        old.map_or(0, |old| old.1),
        rule.project,
        rule.ticket,
        &rule.causes as &[CauseId],
        rule.message,
        rule.tests,
        rule.branches,
        crate::store::target_names(Some(&rule.targets)) as Option<Vec<&str>>,
        rule.note,
        rule.is_active,
        actor,
        Json(rule) as _,
    );
    let Some(id) = id.fetch_optional(&mut *db).await? else { return Ok(None) };
    let action = match old {
        None => "made a known issue of",
        Some(_) if rule.is_active => "changed the known issue of",
        Some(_) => "withdrew the known issue of",
    };
    let subjects: Vec<String> = rule
        .causes
        .iter()
        .map(|cause| format!("cause {cause}"))
        .chain([format!("issue {id}")])
        .collect();
    events::record(db, actor, &subjects, action, &rule.ticket).await?;
    sightings::reapply(db, id).await?;
    Ok(Some(id))
}

/// Ties a cause's open failures to a ticket, on the targets where they are now. A rule that does so
/// already is widened, so that doing it twice makes no second one. Must be called in a transaction.
pub async fn link(
    db: &mut Db,
    actor: &str,
    cause: CauseId,
    project: Option<&str>,
    ticket: &str,
) -> Result<Vec<IssueId>> {
    let places = sqlx::query!(
        r#"SELECT name, array_agg(DISTINCT target) AS "targets!" FROM sighting JOIN lane ON lane.id = lane_id JOIN project ON project.id = project_id
        WHERE cause_id IN (SELECT id FROM cause WHERE id = $1 OR merged_into = $1) AND ($2::text IS NULL OR name = $2)
        GROUP BY name ORDER BY name"#,
        cause.0,
        project
    );
    let mut linked = Vec::new();
    for place in places.fetch_all(&mut *db).await? {
        lanes::lock_project(db, &place.name).await?;
        let is_plain = |rule: &KnownIssue| {
            rule.project == place.name
                && rule.message.is_none()
                && rule.tests.is_none()
                && rule.branches.is_none()
        };
        let old = list(db, IssueFilter { ticket: Some(ticket), cause: Some(cause), id: None })
            .await?
            .into_iter()
            .find(|old| is_plain(&old.rule));
        let new = || KnownIssue {
            project: place.name.clone(),
            ticket: ticket.to_owned(),
            causes: vec![cause],
            is_active: true,
            ..KnownIssue::default()
        };
        let mut rule = old.as_ref().map_or_else(new, |old| old.rule.clone());
        if old.is_none() || !rule.targets.is_empty() {
            let more: Vec<Target> = place
                .targets
                .into_iter()
                .map(Target::from)
                .filter(|target| !rule.targets.contains(target))
                .collect();
            rule.targets.extend(more);
        }
        linked.extend(match old {
            Some(old) if old.rule == rule => Some(old.id),
            old => save(db, Some(actor), old.map(|old| (old.id, old.revision)), &rule).await?,
        });
    }
    Ok(linked)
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
    sqlx::query_as!(Revision, r#"SELECT revision, at, actor, rule AS "rule: _" FROM known_issue_revision WHERE issue_id = $1 ORDER BY revision DESC LIMIT 100"#, id.0)
        .fetch_all(db).await
}

const PREVIEWED_PER_LANE: i64 = 1000;

/// What a rule catches on one target.
#[derive(Serialize, JsonSchema)]
pub struct Catch {
    pub target: Target,
    pub open: i64,
    /// Tests that have failed so at any time.
    pub tests: i64,
    pub causes: Vec<CauseId>,
    /// Of the open failures, how many have a ticket by something else, and which.
    pub taken: i64,
    pub other_tickets: Vec<String>,
    /// A lane has so many that not all were counted.
    pub is_partial: bool,
}

/// `own` is the stored rule that this one would replace.
pub async fn preview(db: &mut Db, rule: &KnownIssue, own: Option<IssueId>) -> Result<Vec<Catch>> {
    sqlx::query_as!(
        Catch,
        r#"WITH caught AS MATERIALIZED (
            SELECT s.*, target, branch, pull_number IS NULL AND purpose = 'health' AS counts, count(*) OVER (PARTITION BY lane.id) AS of_lane
            FROM lane CROSS JOIN LATERAL (SELECT * FROM caught_by($1, $2, $3, $4, $5, $6, lane.id) LIMIT $8) s
        )
        SELECT target AS "target!", count(DISTINCT (branch, o.test_id)) FILTER (WHERE o.test_id IS NOT NULL) AS "open!",
            count(DISTINCT s.test_id) AS "tests!", array_agg(DISTINCT coalesce(cause.merged_into, cause.id)) AS "causes!: _",
            count(DISTINCT (branch, o.test_id)) FILTER (WHERE t.key IS NOT NULL) AS "taken!",
            array_remove(array_agg(DISTINCT t.key), NULL) AS "other_tickets!", max(of_lane) = $8 AS "is_partial!"
        FROM caught s JOIN cause ON cause.id = s.cause_id
        LEFT JOIN LATERAL (
            SELECT lane_id, test_id FROM open_failure
            WHERE (lane_id, file_id, test_id, own_cause_id) = (s.lane_id, s.file_id, s.test_id, s.cause_id) AND state <> 'gone' AND counts OFFSET 0) o ON true
        LEFT JOIN LATERAL (
            SELECT key FROM failure_ticket WHERE (lane_id, test_id) = (o.lane_id, o.test_id) AND coalesce(issue_id <> $7, true) OFFSET 0) t ON true
        GROUP BY target"#,
        rule.project, &rule.causes as &[CauseId], rule.message, rule.tests, rule.branches,
        crate::store::target_names(Some(&rule.targets)) as Option<Vec<&str>>, own.map(|id| id.0), PREVIEWED_PER_LANE,
    ).fetch_all(db).await
}

/// The tickets that known issues give to these open failures.
pub async fn tickets_of(
    db: &mut Db,
    tests: &[(LaneId, TestId)],
) -> Result<HashMap<(LaneId, TestId), Vec<String>>> {
    let rows = sqlx::query!(
        r#"SELECT lane_id AS "lane_id!", test_id AS "test_id!", ARRAY(
            SELECT key FROM failure_ticket t WHERE (t.lane_id, t.test_id) = (wanted.lane_id, wanted.test_id) AND issue_id IS NOT NULL) AS "keys!"
        FROM unnest($1::integer[], $2::integer[]) wanted (lane_id, test_id)"#,
        &tests.iter().map(|(lane, _)| lane.0).collect::<Vec<_>>(),
        &tests.iter().map(|(_, test)| test.0).collect::<Vec<_>>(),
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| ((row.lane_id.into(), row.test_id.into()), row.keys))
        .collect())
}
