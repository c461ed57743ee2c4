//! What a meeting has decided about the items of its review.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    model::Week,
    store::{Db, Result, events},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct MeetingDecision {
    pub id: i32,
    pub project: String,
    pub week: String,
    /// A kind and an id, such as `skip 12`.
    pub subject: String,
    pub title: String,
    pub url: String,
    pub text: String,
    pub owner: Option<String>,
    pub due: Option<NaiveDate>,
    pub ticket: Option<String>,
    pub actor: String,
    /// The week in whose review it was marked done.
    pub done_in: Option<String>,
}

impl MeetingDecision {
    /// It carries over until it is done.
    pub fn is_action(&self) -> bool {
        self.owner.is_some() || self.due.is_some()
    }

    pub fn describe(&self) -> String {
        let parts = [
            Some(self.text.clone()).filter(|text| !text.is_empty()),
            self.ticket.clone(),
            self.owner.as_ref().map(|name| format!("owner: {name}")),
            self.due.map(|day| format!("due {day}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }
}

/// Those of the week and of the meeting before it, and older actions that were open when it began.
pub async fn of_week(
    db: &mut Db,
    project: Option<&str>,
    week: Week,
) -> Result<Vec<MeetingDecision>> {
    sqlx::query_as!(
        MeetingDecision,
        "SELECT * FROM decision own WHERE ($1::text IS NULL OR project IN ($1, '')) AND week <= $2 AND coalesce(done_in >= $2, true)
            AND (week = $2 OR owner IS NOT NULL OR due IS NOT NULL OR week = (
                SELECT max(week) FROM (SELECT week, project FROM decision UNION ALL SELECT week COLLATE \"C\", project FROM review) held
                WHERE week < $2 AND project IN (own.project, '')))
        ORDER BY due NULLS LAST, id",
        project, week.to_string()
    ).fetch_all(db).await
}

/// Replaces that week's decision on the same subject. One that says nothing is removed.
pub async fn save(db: &mut Db, new: &MeetingDecision) -> Result<()> {
    sqlx::query!(
        "WITH emptied AS (DELETE FROM decision WHERE $11 AND (project, week, subject) = ($1, $2, $3))
        INSERT INTO decision (project, week, subject, title, url, text, owner, due, ticket, actor)
        SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10 WHERE NOT $11
        ON CONFLICT (project, week, subject) DO UPDATE SET text = $6, owner = $7, due = $8, ticket = $9, actor = $10",
        new.project, new.week, new.subject, new.title, new.url, new.text, new.owner, new.due, new.ticket, new.actor, new.describe().is_empty(),
    ).execute(&mut *db).await?;
    events::record(
        db,
        Some(&new.actor),
        std::slice::from_ref(&new.subject),
        &format!("decided in the review of {}:", new.week),
        &new.describe(),
    )
    .await
}

pub async fn set_done(db: &mut Db, id: i32, week: Option<Week>) -> Result<()> {
    sqlx::query!(
        "UPDATE decision SET done_in = $2 WHERE id = $1",
        id,
        week.map(|week| week.to_string())
    )
    .execute(db)
    .await
    .map(drop)
}
