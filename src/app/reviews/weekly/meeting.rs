//! What people do in a review: decide, finish an action, close it, or add a note.

use chrono::Utc;
use serde::Deserialize;

use super::{
    deciding::{Deciding, refused},
    document::Review,
    review,
};
use crate::{
    app::{
        App, Result,
        failures::tickets,
        filters,
        input::{Problems, TypedDay, any_text, tidy},
    },
    config::{Config, check_name},
    model::Week,
    store::{
        Db, events,
        results::lanes,
        reviews::{closed_reviews, decisions},
    },
    triage::decisions::{MeetingDecision, Subject},
};

/// What a person has entered, as it was typed.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct MeetingEntry {
    /// An item's. Without one, a decision is other business.
    pub subject: String,
    /// The item's project, where its subject stands for several.
    #[serde(rename = "of")]
    pub project: String,
    pub decision: String,
    pub owner: String,
    pub due: TypedDay,
    pub ticket: String,
    /// Which decision on the item its page showed.
    pub seen: Option<String>,
    /// With a note, nothing else is stored.
    pub note: String,
    #[serde(rename = "do")]
    pub button: Button,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Button {
    Done,
    Reopen,
    Close,
    #[default]
    #[serde(other)]
    Save,
}

impl MeetingEntry {
    /// The fields of its decision that are filled in.
    pub fn typed(&self) -> String {
        let fields = [&self.decision, &self.owner, self.due.as_str(), &self.ticket];
        Vec::from_iter(fields.into_iter().filter(|field| !field.is_empty())).join(" · ")
    }
}

impl From<&MeetingDecision> for MeetingEntry {
    fn from(stored: &MeetingDecision) -> Self {
        Self {
            decision: stored.text.clone(),
            owner: stored.owner.clone().unwrap_or_default(),
            due: stored.due.into(),
            ticket: stored.ticket.clone().unwrap_or_default(),
            ..Self::default()
        }
    }
}

/// In the review of one project, or of all.
pub async fn record(
    app: &App,
    actor: &str,
    project: Option<&str>,
    week: Week,
    entry: &MeetingEntry,
) -> Result<()> {
    let mut db = app.store.begin().await?;
    let mut problems = Problems::default();
    let said = read(&mut db, &app.config, actor, week, entry, &mut problems).await?;
    let note = problems.read("note", &entry.note, any_text);
    problems.check()?;
    filters::check_project(&mut db, project).await?;
    closed_reviews::lock(&mut db).await?;
    let review = review::load(&mut db, &app.config, project, week).await?;
    let deciding = Deciding { review: &review, week, seen: entry.seen.as_deref() };
    let is_follow_up = matches!(Subject::parse(&said.subject), Some(Subject::Decision(_)));
    match (note, entry.button) {
        (Some(text), _) => {
            events::record_once(&mut db, actor, &[review.subject()], events::NOTED, &text).await?;
        }
        // The second half of a double click.
        (_, Button::Close) if review.closed_by.as_deref() == Some(actor) => {}
        _ if review.closed_by.is_some() => {
            return Err(refused("This review is closed. Add a note to correct it."));
        }
        _ if week.start(app.config.review.time_zone) > Utc::now() => {
            return Err(refused("This week has not begun."));
        }
        (_, Button::Close) => close(&mut db, &app.config, actor, week, review).await?,
        (_, Button::Done) if is_follow_up => mark(&mut db, &deciding, said, Some(week)).await?,
        (_, Button::Reopen) if is_follow_up => mark(&mut db, &deciding, said, None).await?,
        // Empty fields take back this week's decision on an item, and mean nothing anywhere else.
        _ if said.says_nothing() && (said.subject.is_empty() || is_follow_up) => {
            return Err(refused("Fill in a field first."));
        }
        _ => deciding.decide(&mut db, said).await?,
    }
    Ok(db.commit().await?)
}

async fn read(
    db: &mut Db,
    config: &Config,
    actor: &str,
    week: Week,
    entry: &MeetingEntry,
    problems: &mut Problems,
) -> Result<MeetingDecision> {
    Ok(MeetingDecision {
        subject: tidy(&entry.subject),
        project: tidy(&entry.project),
        week: week.to_string(),
        text: problems.read("decision", &entry.decision, any_text).unwrap_or_default(),
        owner: problems.read("owner", &entry.owner, check_name),
        due: entry.due.read("due", problems),
        ticket: tickets::read(db, config, &entry.ticket, problems).await?,
        actor: actor.to_owned(),
        ..MeetingDecision::default()
    })
}

/// Closing a week for all projects closes it for each.
async fn close(
    db: &mut Db,
    config: &Config,
    actor: &str,
    week: Week,
    review: Review,
) -> Result<()> {
    let mut reviews = Vec::new();
    if review.project.is_none() {
        for project in lanes::project_names(db).await? {
            reviews.push(review::load(db, config, Some(&project), week).await?);
        }
    }
    events::record_one(db, actor, &review.subject(), "closed it", "").await?;
    for open in reviews.into_iter().chain([review]) {
        // Notes are read from their events, since they can be added after the close.
        let closed = Review { closed_by: Some(actor.to_owned()), notes: Vec::new(), ..open };
        closed_reviews::close(db, closed.project.as_deref(), week, &closed).await?;
    }
    Ok(())
}

/// Marks an earlier decision as done in a week, or with `None` as open. What was typed with the
/// button is stored as its update.
async fn mark(
    db: &mut Db,
    deciding: &Deciding<'_>,
    said: MeetingDecision,
    done_in: Option<Week>,
) -> Result<()> {
    let item = deciding.item(&said).ok();
    let Some((item, action)) = item.zip(item.and_then(|item| item.earlier.as_ref())) else {
        return Err(refused("This review has no such action."));
    };
    deciding.check_open(db, item).await?;
    let actor = said.actor.clone();
    let mut words = item.newest_decision().unwrap_or(action).describe();
    if !said.says_nothing() {
        words = said.describe();
        deciding.decide(db, said).await?;
    }
    decisions::set_done(db, action.id, done_in).await?;
    if action.done_in != done_in.map(|week| week.to_string()) {
        let done = if done_in.is_some() { "finished the action" } else { "reopened the action" };
        events::record_one(db, &actor, &action.subject, done, &words).await?;
    }
    Ok(())
}
