//! What meetings have decided about the items of their reviews.

use crate::{
    model::Week,
    store::{Db, Result},
    triage::decisions::MeetingDecision,
};

/// Those of the week and of the meeting before it, and older actions that were open when it began.
/// One that was updated before the week has given way to its update.
pub async fn of_week(
    db: &mut Db,
    project: Option<&str>,
    week: Week,
) -> Result<Vec<MeetingDecision>> {
    sqlx::query_as!(
        MeetingDecision,
        r#"SELECT * FROM decision own
        WHERE ($1::text IS NULL OR project IN ($1, ''))
            AND week <= $2 AND coalesce(done_in >= $2, true)
            AND NOT EXISTS (SELECT FROM decision WHERE follows = own.id AND week < $2)
            AND (week = $2 OR owner IS NOT NULL OR due IS NOT NULL OR week = (
                SELECT max(week) FROM (
                    SELECT week, project FROM decision
                    UNION ALL SELECT week COLLATE "C", project FROM review
                ) held
                WHERE week < $2 AND project IN (own.project, '')
            ))
        ORDER BY due NULLS LAST, id"#,
        project,
        week.to_string()
    )
    .fetch_all(db)
    .await
}

/// The actions with an owner that are not done, each as it was last updated. The earliest due is first.
pub async fn open_actions(db: &mut Db) -> Result<Vec<MeetingDecision>> {
    sqlx::query_as!(
        MeetingDecision,
        "SELECT * FROM decision own WHERE owner IS NOT NULL AND done_in IS NULL
            AND NOT EXISTS (SELECT FROM decision WHERE follows = own.id)
        ORDER BY due NULLS LAST, id"
    )
    .fetch_all(db)
    .await
}

/// Replaces that week's decision on the same subject.
pub async fn save(db: &mut Db, decision: &MeetingDecision) -> Result<()> {
    sqlx::query!(
        "INSERT INTO decision (project, week, subject, title, url, text, owner, due, ticket, actor,
            done_in, follows, made_link)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
        ON CONFLICT (project, week, subject) DO UPDATE
        SET text = $6, owner = $7, due = $8, ticket = $9, actor = $10, made_link = $13",
        decision.project,
        decision.week,
        decision.subject,
        decision.title,
        decision.url,
        decision.text,
        decision.owner,
        decision.due,
        decision.ticket,
        decision.actor,
        decision.done_in,
        decision.follows,
        decision.made_link,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Removes that week's decision on the same subject.
pub async fn remove(db: &mut Db, decision: &MeetingDecision) -> Result<()> {
    sqlx::query!(
        "DELETE FROM decision WHERE (project, week, subject) = ($1, $2, $3)",
        decision.project,
        decision.week,
        decision.subject,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Also of its update. With `None`, the action is open again.
pub async fn set_done(db: &mut Db, id: i32, week: Option<Week>) -> Result<()> {
    sqlx::query!(
        "UPDATE decision SET done_in = $2 WHERE $1 IN (id, follows)",
        id,
        week.map(|week| week.to_string())
    )
    .execute(db)
    .await
    .map(drop)
}
