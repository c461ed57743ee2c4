//! Tickets with all that hangs on them, and whether CI agrees with their status.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{CauseId, Target, TicketState, Time},
    store::{
        Db, Result,
        caches::{Question, memory},
    },
    triage::ticket_flags::{Flag, TicketFacts},
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Ticket {
    pub key: String,
    #[serde(flatten)]
    pub state: TicketState,
    /// When the state was true, and why it may not be any more.
    pub read_at: Option<Time>,
    pub problem: Option<String>,
    pub projects: Vec<String>,
    pub failures: i64,
    pub skips: i64,
    pub pulls: i64,
    pub flags: Vec<Flag>,
}

impl Ticket {
    pub fn status(&self) -> &str {
        self.state.status.as_deref().unwrap_or("unknown")
    }
}

#[derive(Hash)]
struct TicketsOf<'a> {
    project: Option<&'a str>,
}

impl Question for TicketsOf<'_> {
    type Answer = Vec<Ticket>;
}

/// Those that a known issue or a skip has, the flagged ones first.
pub async fn list(db: &mut Db, project: Option<&str>) -> Result<Vec<Ticket>> {
    let slot = memory::until_write(db, &TicketsOf { project }).await?;
    slot.get_or_try_init(|| read(db, project, None)).await.cloned()
}

/// Any key has an answer, even if nothing hangs on it.
pub async fn get(db: &mut Db, key: &str) -> Result<Ticket> {
    get_in(db, key, None).await
}

/// As [`get`], with the counts of one project.
pub async fn get_in(db: &mut Db, key: &str, project: Option<&str>) -> Result<Ticket> {
    read(db, project, Some(key)).await?.pop().ok_or(sqlx::Error::RowNotFound)
}

/// The keys that it had before it was moved.
pub async fn former_keys(db: &mut Db, key: &str) -> Result<Vec<String>> {
    sqlx::query_scalar!("SELECT key FROM ticket WHERE moved_to = $1 ORDER BY key", key)
        .fetch_all(db)
        .await
}

/// Whether it is known to be the number of a pull request.
pub async fn is_pull(db: &mut Db, key: &str) -> Result<bool> {
    sqlx::query_scalar!(r#"SELECT is_pull($1) AS "is_pull!""#, key).fetch_one(db).await
}

/// Those of the known issues that name it, and those of its open failures.
pub async fn of_cause(db: &mut Db, cause: CauseId) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        r#"SELECT key AS "key!" FROM ticket_count WHERE cause_id = $1
        UNION SELECT ticket FROM known_issue
        WHERE is_active AND causes && ARRAY(SELECT id FROM cause WHERE id = $1 OR merged_into = $1)
        ORDER BY 1"#,
        cause.0
    )
    .fetch_all(db)
    .await
}

/// Its counts are of the project. Its flags are of all, since a ticket is one for all of them.
async fn read(db: &mut Db, project: Option<&str>, key: Option<&str>) -> Result<Vec<Ticket>> {
    let rows = sqlx::query!(
        r#"WITH failing AS (
            SELECT key, sum(failures) AS failures,
                sum(failures) FILTER (WHERE project_id = (SELECT id FROM project WHERE name = $1)) AS own_failures,
                bool_or(state <> 'not-run' AND latest_ran_at > coalesce(resolved_at, '-infinity'))
                    AS fails_since_resolved
            FROM ticket_count JOIN triaged_lane ON id = lane_id LEFT JOIN ticket USING (key)
            WHERE $2::text IS NULL OR key = $2 GROUP BY key
        ), skipped AS (
            SELECT key, count(DISTINCT s.id) AS skips, array_agg(DISTINCT name) AS projects,
                count(DISTINCT s.id) FILTER (WHERE name = $1) AS own_skips,
                bool_and('removable' = ANY (findings)) AS all_pass
            FROM skip_ticket JOIN current_skip s ON s.id = skip_id JOIN project ON project.id = project_id
            WHERE $2::text IS NULL OR key = $2 GROUP BY key
        ), known AS (
            SELECT ticket AS key, array_agg(DISTINCT project) AS projects,
                bool_and(passes >= needed) AS all_pass
            FROM known_issue
            LEFT JOIN (issue_lane JOIN triaged_lane lane ON lane.id = lane_id) ON issue_id = known_issue.id
            WHERE is_active AND ($2::text IS NULL OR ticket = $2) GROUP BY ticket
        ), keys AS (
            SELECT key FROM skipped UNION SELECT key FROM known UNION SELECT $2 WHERE $2 IS NOT NULL
        )
        SELECT key AS "key!", summary, status, coalesce(is_done, false) AS "is_done!", resolution,
            resolved_at, assignee, priority, coalesce(fix_versions, '{}') AS "fix_versions!", moved_to,
            coalesce(is_pull, false) AS "is_pull!", read_at, problem,
            ARRAY(SELECT DISTINCT unnest(known.projects || skipped.projects) ORDER BY 1) AS "projects!",
            coalesce(failures, 0) AS "failures!", coalesce(skips, 0) AS "skips!",
            coalesce(own_failures, 0) AS "own_failures!", coalesce(own_skips, 0) AS "own_skips!",
            coalesce(fails_since_resolved, false) AS "fails_since_resolved!",
            known.all_pass AS known_issues_pass, skipped.all_pass AS skipped_tests_pass,
            (SELECT count(DISTINCT member.id)
                FROM pull_mention m JOIN pull USING (repository_id, number)
                JOIN change_member ON pull_id = pull.id JOIN pull member ON member.id = member_id
                WHERE m.key = keys.key AND coalesce(member.project = $1, true)) AS "pulls!"
        FROM keys
        LEFT JOIN ticket USING (key)
        LEFT JOIN failing USING (key)
        LEFT JOIN skipped USING (key)
        LEFT JOIN known USING (key)
        WHERE $1::text IS NULL OR $2 IS NOT NULL OR $1 = ANY (known.projects || skipped.projects)"#,
        project,
        key
    );
    let tickets = rows.fetch_all(db).await?.into_iter().map(|row| {
        let facts = TicketFacts {
            is_open: row.status.is_some() && !row.is_done,
            is_done: row.is_done,
            open_failures: row.failures,
            fails_since_resolved: row.fails_since_resolved,
            skips: row.skips,
            known_issues_pass: row.known_issues_pass,
            skipped_tests_pass: row.skipped_tests_pass,
        };
        Ticket {
            flags: Flag::all_of(&facts),
            state: TicketState {
                summary: row.summary,
                status: row.status,
                is_done: row.is_done,
                resolution: row.resolution,
                resolved_at: row.resolved_at,
                assignee: row.assignee,
                priority: row.priority,
                fix_versions: row.fix_versions,
                moved_to: row.moved_to,
                is_pull: row.is_pull,
            },
            key: row.key,
            read_at: row.read_at,
            problem: row.problem,
            projects: row.projects,
            failures: if project.is_some() { row.own_failures } else { row.failures },
            skips: if project.is_some() { row.own_skips } else { row.skips },
            pulls: row.pulls,
        }
    });
    let mut tickets: Vec<Ticket> = tickets.collect();
    tickets.sort_by_cached_key(|ticket| {
        (ticket.flags.is_empty(), Reverse((ticket.failures, ticket.skips)), ticket.key.clone())
    });
    Ok(tickets)
}

/// How a ticket's tests are doing on one branch and target.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Progress {
    pub project: String,
    pub branch: String,
    pub target: Target,
    pub failing: i64,
    pub not_run: i64,
    /// In a row, of the tests that its known issues have caught.
    pub passes: Option<i32>,
    pub needed: Option<i32>,
}

pub async fn progress(db: &mut Db, key: &str) -> Result<Vec<Progress>> {
    sqlx::query_as!(
        Progress,
        r#"SELECT name AS project, branch AS "branch!", target AS "target!",
            coalesce(sum(failures) FILTER (WHERE state <> 'not-run'), 0) AS "failing!",
            coalesce(sum(failures) FILTER (WHERE state = 'not-run'), 0) AS "not_run!",
            min(passes) AS passes, max(needed) AS needed
        FROM (
            SELECT lane_id, failures, state, NULL AS passes, NULL AS needed
            FROM ticket_count WHERE key = $1
            UNION ALL
            SELECT lane_id, NULL, NULL, passes, needed
            FROM issue_lane JOIN known_issue ON id = issue_id WHERE ticket = $1
        ) found
        JOIN triaged_lane lane ON lane.id = lane_id JOIN project ON project.id = project_id
        GROUP BY name, branch, target ORDER BY name, branch"#,
        key
    )
    .fetch_all(db)
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct OpenCause {
    pub id: CauseId,
    pub title: String,
    pub failures: i64,
}

pub async fn open_causes(db: &mut Db, key: &str, project: Option<&str>) -> Result<Vec<OpenCause>> {
    sqlx::query_as!(
        OpenCause,
        r#"SELECT cause.id, title, sum(failures) AS "failures!"
        FROM ticket_count JOIN triaged_lane lane ON lane.id = lane_id JOIN cause ON cause.id = cause_id
        WHERE key = $1 AND ($2::text IS NULL OR project_id = (SELECT id FROM project WHERE name = $2))
        GROUP BY cause.id ORDER BY "failures!" DESC, cause.id LIMIT 200"#,
        key,
        project
    )
    .fetch_all(db)
    .await
}
