//! The section on earlier decisions; and this week's decisions, beside their items.

use chrono::Utc;

use super::{
    document::{Group, Item, Section},
    since,
    survey::Survey,
    tracking,
};
use crate::{
    app::Result,
    model::Week,
    store::Db,
    triage::decisions::{MeetingDecision, Progress, Subject},
};

pub const OPEN_ACTIONS: &str = "actions";

pub async fn section(
    db: &mut Db,
    survey: &Survey<'_>,
    decided: &[MeetingDecision],
) -> Result<Section> {
    let this_week = survey.week.to_string();
    let today = Utc::now().date_naive();
    let mut open = Vec::new();
    let mut done = Vec::new();
    let mut without_action = Vec::new();
    for decision in decided.iter().filter(|decision| decision.week < this_week) {
        let progress = decision.progress_in(survey.week, today);
        let warning = if progress == Progress::Overdue { "Overdue. " } else { "" };
        let news = since::news_of(db, survey, decision).await?.unwrap_or_default();
        let item = Item {
            subject: Subject::Decision(decision.id).to_string(),
            detail: format!("{warning}{news}").trim().to_owned(),
            earlier: Some(decision.clone()),
            ..item_of(decision)
        };
        match progress {
            Progress::Open | Progress::Overdue => open.push(item),
            Progress::Done => done.push(item),
            Progress::Decided => without_action.push(item),
        }
    }
    let groups = vec![
        Group::whole(OPEN_ACTIONS, "Open actions", open),
        Group::whole("done", "Done", done),
        Group::whole("decided", "Decided last time", without_action),
    ];
    Ok(Section::new("Last week's actions", "No action is open.", groups))
}

/// An item has its decision, and the open action of an earlier week, in every list that it stands
/// in. A decision stays in view even if its item has since left the lists.
pub fn attach_decisions(sections: &mut [Section], decided: &[MeetingDecision], week: Week) {
    let this_week = week.to_string();
    let (own, earlier): (Vec<_>, Vec<_>) =
        decided.iter().partition(|decision| decision.week == this_week);
    let is_open_action = |decision: &&&MeetingDecision| {
        decision.is_action() && decision.done_in.as_ref().is_none_or(|done| *done > this_week)
    };
    let mut unlisted = own.clone();
    let groups = sections.iter_mut().flat_map(|section| &mut section.groups);
    for item in groups.flat_map(|group| &mut group.items) {
        let subject =
            item.earlier.as_ref().map_or(&item.subject, |earlier| &earlier.subject).clone();
        let is_its_own = |decision: &&&MeetingDecision| decision.is_about(&subject, &item.project);
        let decision = own.iter().find(is_its_own).copied();
        let action = earlier.iter().filter(is_open_action).rfind(is_its_own).copied();
        unlisted.retain(|other| decision.is_none_or(|listed| listed.id != other.id));
        item.decision = decision.cloned();
        item.earlier = item.earlier.take().or(action.cloned());
    }
    let with_decision =
        |decision: &MeetingDecision| Item { decision: Some(decision.clone()), ..item_of(decision) };
    let unlisted = Vec::from_iter(unlisted.into_iter().map(with_decision));
    if let Some(section) = sections.iter_mut().find(|section| section.title == tracking::TITLE)
        && !unlisted.is_empty()
    {
        section.groups.push(Group::whole("other", "Also decided this week", unlisted));
    }
}

/// The item as the review showed it when the decision was made.
fn item_of(decision: &MeetingDecision) -> Item {
    Item {
        subject: decision.subject.clone(),
        project: decision.project.clone(),
        title: decision.title.clone(),
        url: decision.url.clone(),
        ..Item::default()
    }
}
