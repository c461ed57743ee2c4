//! What people do in a review: decide, finish an action, close it, or add a note.

use chrono::Utc;
use serde::Deserialize;

use super::{
    document::{Item, Review},
    review,
};
use crate::{
    app::{
        App, Error, Result, filters,
        input::{Problems, TypedDay, any_text, tidy},
    },
    config::{Config, check_name},
    model::Week,
    store::{
        Db, events,
        failures::cause_edits::{self, CauseEdit},
        reviews::{closed_reviews, decisions},
        skips::edits::{self, Edit},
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

enum Step {
    Note(String),
    Close,
    Finish { decision: i32 },
    Reopen { decision: i32 },
    Decide(Box<MeetingDecision>),
}

/// In the review of one project, or of all.
pub async fn record(
    app: &App,
    actor: &str,
    project: Option<&str>,
    week: Week,
    entry: &MeetingEntry,
) -> Result<()> {
    let step = read(&app.config, actor, week, entry)?;
    let mut db = app.store.begin().await?;
    filters::check_project(&mut db, project).await?;
    closed_reviews::lock(&mut db).await?;
    let review = review::load(&mut db, &app.config, project, week).await?;
    match step {
        Step::Note(text) => {
            events::record_one(&mut db, actor, &review.subject(), review::NOTED, &text).await?;
        }
        _ if review.closed_by.is_some() => {
            return Err(refused("This review is closed. Add a note to correct it."));
        }
        _ if week.start(app.config.review.time_zone) > Utc::now() => {
            return Err(refused("This week has not begun."));
        }
        Step::Close => close(&mut db, actor, week, review).await?,
        Step::Finish { decision } => mark(&mut db, actor, &review, decision, Some(week)).await?,
        Step::Reopen { decision } => mark(&mut db, actor, &review, decision, None).await?,
        Step::Decide(said) => decide(&mut db, &review, *said).await?,
    }
    Ok(db.commit().await?)
}

/// A problem of the entry as a whole, which counts as one of its button.
fn refused(problem: &str) -> Error {
    Error::refused("do", problem)
}

fn read(config: &Config, actor: &str, week: Week, entry: &MeetingEntry) -> Result<Step> {
    let mut problems = Problems::default();
    let said = MeetingDecision {
        subject: tidy(&entry.subject),
        project: tidy(&entry.project),
        week: week.to_string(),
        text: problems.read("decision", &entry.decision, any_text).unwrap_or_default(),
        owner: problems.read("owner", &entry.owner, check_name),
        due: entry.due.read("due", &mut problems),
        ticket: problems.read("ticket", &entry.ticket, |text| config.tickets.parse(text)),
        actor: actor.to_owned(),
        ..MeetingDecision::default()
    };
    let note = problems.read("note", &entry.note, any_text);
    problems.check()?;
    if let Some(text) = note {
        return Ok(Step::Note(text));
    }
    let followed_up = match Subject::parse(&said.subject) {
        Some(Subject::Decision(id)) => Some(id),
        _ => None,
    };
    // Empty fields take back this week's decision on an item, and mean nothing anywhere else.
    let is_on_item = !said.subject.is_empty() && followed_up.is_none();
    match (entry.button, followed_up) {
        (Button::Close, _) => Ok(Step::Close),
        (Button::Done, Some(decision)) => Ok(Step::Finish { decision }),
        (Button::Reopen, Some(decision)) => Ok(Step::Reopen { decision }),
        _ if said.says_nothing() && !is_on_item => Err(refused("Fill in a field first.")),
        _ => Ok(Step::Decide(Box::new(said))),
    }
}

async fn close(db: &mut Db, actor: &str, week: Week, review: Review) -> Result<()> {
    events::record_one(db, actor, &review.subject(), "closed it", "").await?;
    // Notes are read from their events, since they can be added after the close.
    let closed = Review { closed_by: Some(actor.to_owned()), notes: Vec::new(), ..review };
    Ok(closed_reviews::close(db, closed.project.as_deref(), week, &closed).await?)
}

/// Marks an earlier decision as done in a week, or with `None` as open.
async fn mark(
    db: &mut Db,
    actor: &str,
    review: &Review,
    id: i32,
    done_in: Option<Week>,
) -> Result<()> {
    let mut followed_up = review.items().filter_map(|item| item.earlier.as_ref());
    let Some(decision) = followed_up.find(|decision| decision.id == id) else {
        return Err(refused("This review has no such action."));
    };
    decisions::set_done(db, id, done_in).await?;
    let action = if done_in.is_some() { "finished the action" } else { "reopened the action" };
    Ok(events::record_one(db, actor, &decision.subject, action, &decision.describe()).await?)
}

async fn decide(db: &mut Db, review: &Review, said: MeetingDecision) -> Result<()> {
    let decision = place_in(review, said)?;
    link_ticket(db, &decision).await?;
    if decision.says_nothing() {
        decisions::remove(db, &decision).await?;
    } else {
        decisions::save(db, &decision).await?;
    }
    let action = format!("decided in the review of {}:", decision.week);
    let MeetingDecision { actor, subject, .. } = &decision;
    Ok(events::record_one(db, actor, subject, &action, &decision.describe()).await?)
}

/// Completes what was said with the item that it was said of.
fn place_in(review: &Review, said: MeetingDecision) -> Result<MeetingDecision> {
    let item = review.items().find(|item| {
        item.subject == said.subject && (said.project.is_empty() || item.project == said.project)
    });
    match item {
        Some(Item { earlier: Some(earlier), .. }) => Ok(MeetingDecision {
            text: said.text,
            owner: said.owner,
            due: said.due,
            ticket: said.ticket,
            actor: said.actor,
            ..earlier.clone()
        }),
        Some(item) => Ok(MeetingDecision {
            project: item.project.clone(),
            title: item.title.clone(),
            url: item.url.clone(),
            ..said
        }),
        None if said.subject.is_empty() => Ok(MeetingDecision {
            subject: Subject::Topic(fastrand::u32(..)).to_string(),
            project: review.project.clone().unwrap_or_default(),
            title: "Other business".to_owned(),
            ..said
        }),
        None => Err(refused("That item has left the review since the page was loaded.")),
    }
}

/// A cause or a skip gets the ticket itself, as if it had been linked on its own page.
async fn link_ticket(db: &mut Db, decision: &MeetingDecision) -> Result<()> {
    let Some(ticket) = decision.ticket.clone() else { return Ok(()) };
    match Subject::parse(&decision.subject) {
        Some(Subject::Cause(id)) => {
            let project = decision.only_project().map(str::to_owned);
            let link = CauseEdit::Link { ticket, project };
            cause_edits::apply(db, &decision.actor, &[id], &[link]).await?;
        }
        Some(Subject::Skip(id)) => {
            edits::apply(db, &decision.actor, &[id], &[Edit::Link(ticket)]).await?;
        }
        _ => {}
    }
    Ok(())
}
