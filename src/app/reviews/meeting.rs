//! What people do in a review.

use anyhow::Result;
use chrono::Utc;

use super::Review;
use crate::{
    config::Config,
    model::{SkipId, Week},
    store::{
        Db, events,
        failures::cause_edits::{self, CauseEdit},
        reviews::{
            closed_reviews,
            decisions::{self, MeetingDecision},
        },
        skips::edits::{self, Edit},
    },
};

pub enum Act {
    /// On the item with this decision's subject; without one, on the week as a whole.
    Decide(Box<MeetingDecision>),
    Done {
        decision: i32,
        is_done: bool,
    },
    Close,
    Note(String),
}

/// The inner error says why it was not done. Must be called in a transaction.
pub async fn act(
    db: &mut Db,
    config: &Config,
    project: Option<&str>,
    week: Week,
    actor: &str,
    act: Act,
) -> Result<Result<(), &'static str>> {
    closed_reviews::lock(db).await?;
    let review = super::load(db, config, project, week).await?;
    match act {
        Act::Note(text) => {
            events::record(db, Some(actor), &[review.subject()], "noted", &text).await?
        }
        _ if review.closed_by.is_some() => {
            return Ok(Err("This review is closed. Add a note to correct it."));
        }
        _ if week.start(config.review.time_zone) > Utc::now() => {
            return Ok(Err("This week has not begun."));
        }
        Act::Close => {
            events::record(db, Some(actor), &[review.subject()], "closed it", "").await?;
            closed_reviews::close(
                db,
                project,
                week,
                &Review { closed_by: Some(actor.to_owned()), notes: Vec::new(), ..review },
            )
            .await?;
        }
        Act::Done { decision, is_done } => {
            let Some(earlier) = review
                .items()
                .filter_map(|item| item.earlier.as_ref())
                .find(|earlier| earlier.id == decision)
            else {
                return Ok(Err("This review has no such action."));
            };
            decisions::set_done(db, decision, is_done.then_some(week)).await?;
            events::record(
                db,
                Some(actor),
                std::slice::from_ref(&earlier.subject),
                if is_done { "finished the action" } else { "reopened the action" },
                &earlier.describe(),
            )
            .await?;
        }
        Act::Decide(said) => {
            let said = MeetingDecision { actor: actor.to_owned(), week: week.to_string(), ..*said };
            let is_it = |item: &&super::Item| {
                item.subject == said.subject
                    && (said.project.is_empty() || item.project == said.project)
            };
            let decision = match review.items().find(is_it) {
                Some(super::Item { earlier: Some(old), .. }) => MeetingDecision {
                    text: said.text,
                    owner: said.owner,
                    due: said.due,
                    ticket: said.ticket,
                    actor: said.actor,
                    ..old.clone()
                },
                Some(item) => MeetingDecision {
                    project: item.project.clone(),
                    title: item.title.clone(),
                    url: item.url.clone(),
                    ..said
                },
                None if said.subject.is_empty() => MeetingDecision {
                    subject: format!("topic {}", fastrand::u32(..)),
                    project: project.unwrap_or_default().to_owned(),
                    title: "Other business".to_owned(),
                    ..said
                },
                None => return Ok(Err("That item has left the review since the page was loaded.")),
            };
            link_ticket(db, &decision).await?;
            decisions::save(db, &decision).await?;
        }
    }
    Ok(Ok(()))
}

/// A cause or a skip gets the ticket itself, as if it had been linked on its own page.
async fn link_ticket(db: &mut Db, decision: &MeetingDecision) -> Result<()> {
    let Some(ticket) = decision.ticket.clone() else { return Ok(()) };
    let project = Some(decision.project.clone()).filter(|name| !name.is_empty());
    match decision.subject.split_once(' ') {
        Some(("cause", id)) => drop(
            cause_edits::apply(
                db,
                &decision.actor,
                &[id.parse()?],
                &[CauseEdit::Link { ticket, project }],
            )
            .await?,
        ),
        Some(("skip", id)) => drop(
            edits::apply(db, &decision.actor, &[SkipId(id.parse()?)], &[Edit::Link(ticket)])
                .await?,
        ),
        _ => {}
    }
    Ok(())
}
