//! A review as it is shown. A closed one is stored as this JSON, so a released field keeps its
//! name, and a new one needs a default.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::triage::{decisions::MeetingDecision, diff::Change};
use crate::{
    model::{ShowCount, Target, Time},
    recognize::cut,
};

/// What a meeting can cover of one list.
const ITEMS_SHOWN: usize = 5;
/// What a review keeps of one list.
pub(super) const ITEMS_KEPT: usize = 40;
/// A smaller change of parity would be written as zero.
const SMALLEST_PARITY_CHANGE: f64 = 0.005;
const MAX_QUOTE_LENGTH: usize = 200;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Review {
    /// `None`: all projects.
    pub project: Option<String>,
    pub week: String,
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
    pub time_zone: String,
    /// When it was worked out; for a closed one, when it was closed.
    pub as_of: Time,
    pub closed_by: Option<String>,
    pub summary: Vec<String>,
    pub targets: Vec<TargetWeek>,
    pub sections: Vec<Section>,
    pub notes: Vec<Note>,
}

impl Review {
    /// That of its events.
    pub fn subject(&self) -> String {
        match &self.project {
            Some(project) => format!("review {} {project}", self.week),
            None => format!("review {}", self.week),
        }
    }

    pub fn title(&self) -> String {
        let projects = self.project.as_deref().unwrap_or("all projects");
        format!("Weekly review {}: {projects}", self.week)
    }

    pub fn period(&self) -> String {
        let at = self.as_of.format("%F %R UTC");
        let state = match &self.closed_by {
            Some(name) => format!("Closed by {name} on {at}"),
            None => format!("Open; as of {at}"),
        };
        format!("{} to {} ({}). {state}.", self.first_day, self.last_day, self.time_zone)
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.sections.iter().flat_map(|section| &section.groups)
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.groups().flat_map(|group| &group.items)
    }

    pub fn has_parity(&self) -> bool {
        self.targets.iter().any(|row| row.figures.parity.is_some())
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    pub at: Time,
    pub by: String,
    pub text: String,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
pub struct Figures {
    pub new_failures: i64,
    pub still_failing: i64,
    pub fixed: i64,
    pub newly_skipped: i64,
    pub not_run: i64,
    /// The percentage that agrees with CUDA.
    pub parity: Option<f64>,
}

impl Figures {
    pub fn count(&self, change: Change) -> i64 {
        match change {
            Change::NewFailures => self.new_failures,
            Change::StillFailing => self.still_failing,
            Change::Fixed => self.fixed,
            Change::NewlySkipped => self.newly_skipped,
            Change::NotRun => self.not_run,
        }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct TargetWeek {
    pub project: String,
    pub target: Target,
    #[serde(flatten)]
    pub figures: Figures,
    /// Of the new failures.
    pub new_causes: usize,
    /// A failed build or sanity check kept the week's last nightly from testing it.
    #[serde(default)]
    pub is_blocked: bool,
    /// The seven weeks before, oldest first; `None` for one without results.
    pub earlier: Vec<Option<Figures>>,
}

impl TargetWeek {
    fn last_week(&self) -> Option<&Figures> {
        self.earlier.last()?.as_ref()
    }

    /// Against the week before, such as `+3`. Empty if it is the same, or there was none.
    pub fn change_of(&self, change: Change) -> String {
        let Some(last) = self.last_week() else { return String::new() };
        match self.figures.count(change) - last.count(change) {
            0 => String::new(),
            more @ 1.. => format!("+{}", more.grouped()),
            fewer => format!("−{}", fewer.abs().grouped()),
        }
    }

    pub fn parity_text(&self) -> String {
        self.figures.parity.map_or("–".to_owned(), |percent| format!("{percent:.2}%"))
    }

    pub fn parity_change(&self) -> String {
        let before = self.last_week().and_then(|last| last.parity);
        match (before, self.figures.parity) {
            (Some(before), Some(now)) if (now - before).abs() >= SMALLEST_PARITY_CHANGE => {
                format!("{:+.2}", now - before).replace('-', "−")
            }
            _ => String::new(),
        }
    }

    /// One figure over eight weeks, oldest first.
    pub fn trend(&self, figure: impl Fn(&Figures) -> Option<f64>) -> Vec<Option<f64>> {
        let weeks = self.earlier.iter().map(Option::as_ref).chain([Some(&self.figures)]);
        weeks.map(|week| figure(week?)).collect()
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Section {
    pub title: String,
    /// What is said where it has no group.
    pub if_empty: String,
    pub groups: Vec<Group>,
}

impl Section {
    pub(super) fn new(title: &str, if_empty: &str, mut groups: Vec<Group>) -> Self {
        groups.retain(|group| group.total > 0);
        Self { title: title.to_owned(), if_empty: if_empty.to_owned(), groups }
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    pub key: String,
    pub title: String,
    pub total: usize,
    /// How many of the items a meeting is shown, besides those with a decision.
    pub top: usize,
    /// The whole list as it is today.
    pub url: Option<String>,
    pub items: Vec<Item>,
}

impl Group {
    /// The items come worst first.
    pub(super) fn new(key: &str, title: &str, url: Option<String>, mut items: Vec<Item>) -> Self {
        let total = items.len();
        items.truncate(ITEMS_KEPT);
        Self { key: key.to_owned(), title: title.to_owned(), total, top: ITEMS_SHOWN, url, items }
    }

    /// Nothing of it may drop out of sight.
    pub(super) fn whole(key: &str, title: &str, items: Vec<Item>) -> Self {
        let total = items.len();
        Self { key: key.to_owned(), title: title.to_owned(), total, top: total, url: None, items }
    }

    /// The top of the list, and each item with a decision.
    pub fn shown(&self) -> Vec<&Item> {
        let top = self.items.iter().take(self.top);
        let decided = self.items.iter().skip(self.top).filter(|item| item.decision.is_some());
        top.chain(decided).collect()
    }
}

/// In its title and detail, text from outside stands between backticks.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    /// A kind and an id, such as `skip 12`.
    pub subject: String,
    pub project: String,
    pub title: String,
    pub detail: String,
    pub url: String,
    pub tickets: Vec<String>,
    pub needs_ticket: bool,
    /// This week's.
    pub decision: Option<MeetingDecision>,
    /// The earlier one that it follows up.
    pub earlier: Option<MeetingDecision>,
}

impl Item {
    pub fn newest_decision(&self) -> Option<&MeetingDecision> {
        self.decision.as_ref().or(self.earlier.as_ref())
    }

    /// What a form sends to say which decision its person has seen.
    pub fn decision_mark(&self) -> String {
        let words = self.newest_decision().map(MeetingDecision::describe).unwrap_or_default();
        let is_done = self.earlier.as_ref().is_some_and(|action| action.done_in.is_some());
        format!("{:x}", xxhash_rust::xxh3::xxh3_64(format!("{words} {is_done}").as_bytes()))
    }
}

/// The start of a text from outside, on one line and between backticks.
pub(super) fn quoted(text: &str) -> String {
    let start = cut(text, MAX_QUOTE_LENGTH);
    let line = plain(&Vec::from_iter(start.split_whitespace()).join(" "));
    let ellipsis = if start.len() < text.len() { "…" } else { "" };
    format!("`{line}{ellipsis}`")
}

/// A name that stands outside backticks, and so must have none of its own.
pub(super) fn plain(name: &str) -> String {
    name.replace('`', "'")
}
