//! Stores a decision on an item of a review, and keeps the item's ticket in line with it.

use super::document::{Item, Review};
use crate::{
    app::{Error, Result},
    model::Week,
    store::{
        Db, events,
        failures::{
            cause_edits::{self, CauseEdit, Chosen},
            causes,
            links::{self, Reach},
        },
        reviews::{closed_reviews, decisions},
        skips::{
            edits::{self, Edit},
            ledger,
        },
    },
    triage::decisions::{MeetingDecision, Subject},
};

/// A problem of the entry as a whole, which counts as one of its button.
pub(super) fn refused(problem: impl Into<String>) -> Error {
    Error::refused("do", problem)
}

pub(super) struct Deciding<'a> {
    pub review: &'a Review,
    pub week: Week,
    /// The [`Item::decision_mark`] of the page on which a person typed it. A program has none.
    pub seen: Option<&'a str>,
}

impl<'a> Deciding<'a> {
    pub fn item(&self, said: &MeetingDecision) -> Result<&'a Item> {
        let is_meant = |item: &&Item| {
            item.subject == said.subject
                && (said.project.is_empty() || item.project == said.project)
        };
        let item = self.review.items().find(is_meant);
        item.ok_or_else(|| refused("That item has left the review since the page was loaded."))
    }

    /// A project's closed review holds in the review of all projects too.
    pub async fn check_open(&self, db: &mut Db, item: &Item) -> Result<()> {
        match closed_reviews::closing(db, &item.project, self.week).await? {
            None => Ok(()),
            Some(_) => Err(refused(format!(
                "The review of {} is closed. Add a note to correct it.",
                item.project
            ))),
        }
    }

    pub async fn decide(&self, db: &mut Db, said: MeetingDecision) -> Result<()> {
        if said.subject.is_empty() {
            return self.other_business(db, said).await;
        }
        let item = self.item(&said)?;
        self.check_open(db, item).await?;
        let standing = item.newest_decision();
        if standing.is_none() && said.says_nothing() && self.seen == Some(&item.decision_mark()) {
            return Err(Error::refused("decision", "Fill in a field first."));
        }
        if standing.map_or(said.says_nothing(), |standing| standing.says_the_same_as(&said)) {
            return Ok(());
        }
        if self.seen.is_some_and(|seen| seen != item.decision_mark()) {
            return Err(Error::refused(
                "decision",
                "Somebody changed the decision, or marked it as done or open, while you had the page \
                 open. Save again to replace theirs with yours.",
            ));
        }
        let mut decision = place_on(item, said);
        // An empty field takes a ticket back only where a person has emptied it, in its own week.
        let is_taken_back = self.seen.is_some() && item.decision.is_some();
        if let Some(old) = standing
            && old.ticket != decision.ticket
            && (decision.ticket.is_some() || is_taken_back)
        {
            unlink_ticket(db, &decision.actor, old).await?;
        }
        let kept_link = standing.filter(|old| old.ticket == decision.ticket);
        decision.made_link = match kept_link {
            Some(old) => old.made_link,
            None => link_ticket(db, &decision).await?,
        };
        store(db, &decision).await
    }

    async fn other_business(&self, db: &mut Db, said: MeetingDecision) -> Result<()> {
        let mut decided = self.review.items().filter_map(|item| item.decision.as_ref());
        let is_repeat = |other: &MeetingDecision| {
            matches!(Subject::parse(&other.subject), Some(Subject::Topic(_)))
                && other.says_the_same_as(&said)
        };
        if decided.any(is_repeat) {
            return Ok(());
        }
        let decision = MeetingDecision {
            subject: Subject::Topic(fastrand::u32(..)).to_string(),
            project: self.review.project.clone().unwrap_or_default(),
            title: "Other business".to_owned(),
            ..said
        };
        store(db, &decision).await
    }
}

/// Completes what was said with the item that it was said of. An earlier week's decision stays as it
/// is, and this one follows it.
fn place_on(item: &Item, said: MeetingDecision) -> MeetingDecision {
    let Some(standing) = item.newest_decision() else {
        let Item { project, title, url, .. } = item.clone();
        return MeetingDecision { project, title, url, ..said };
    };
    let is_update = item.decision.is_none();
    MeetingDecision {
        week: said.week,
        text: said.text,
        owner: said.owner,
        due: said.due,
        ticket: said.ticket,
        actor: said.actor,
        follows: if is_update { Some(standing.id) } else { standing.follows },
        ..standing.clone()
    }
}

async fn store(db: &mut Db, decision: &MeetingDecision) -> Result<()> {
    let MeetingDecision { actor, subject, week, .. } = decision;
    let action = if decision.says_nothing() {
        decisions::remove(db, decision).await?;
        format!("took back the decision in the review of {week}")
    } else {
        decisions::save(db, decision).await?;
        format!("decided in the review of {week}:")
    };
    Ok(events::record_one(db, actor, subject, &action, &decision.describe()).await?)
}

/// A cause or a skip gets the ticket itself, as if it had been linked on its own page. Returns
/// whether it did not have it before.
async fn link_ticket(db: &mut Db, decision: &MeetingDecision) -> Result<bool> {
    let Some(ticket) = decision.ticket.clone() else { return Ok(false) };
    match Subject::parse(&decision.subject) {
        Some(Subject::Cause(id)) => {
            let Some(cause) = causes::get(db, id).await? else { return Ok(false) };
            let chosen =
                [Chosen { cause: cause.id, reach: Reach::of_project(decision.only_project()) }];
            let applied =
                cause_edits::apply(db, &decision.actor, &chosen, &[CauseEdit::Link(ticket)])
                    .await?;
            let is_made = |issue: &links::Linked| issue.is_changed && issue.revision == 1;
            Ok(applied.issues.iter().all(is_made))
        }
        Some(Subject::Skip(id)) => {
            let had_it =
                ledger::get(db, &[id]).await?.iter().any(|skip| skip.tickets.contains(&ticket));
            edits::apply(db, &decision.actor, &[id], &[Edit::Link(ticket)]).await?;
            Ok(!had_it)
        }
        _ => Ok(false),
    }
}

async fn unlink_ticket(db: &mut Db, actor: &str, old: &MeetingDecision) -> Result<()> {
    let Some(ticket) = old.ticket.clone().filter(|_| old.made_link) else { return Ok(()) };
    match Subject::parse(&old.subject) {
        Some(Subject::Cause(id)) => {
            links::unlink(db, actor, id, old.only_project(), &ticket).await?
        }
        Some(Subject::Skip(id)) => {
            edits::apply(db, actor, &[id], &[Edit::Unlink(ticket)]).await?;
        }
        _ => {}
    }
    Ok(())
}
