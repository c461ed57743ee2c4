//! A review as it is shown. A closed one is stored as this JSON, so a released field keeps its
//! name, and a new one needs a default.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    model::{ShowCount, Target, Time},
    store::reviews::decisions::MeetingDecision,
    triage::diff::Change,
};

/// What a meeting can cover of one list, and what is kept of it.
const ITEMS_SHOWN: usize = 5;
pub(super) const ITEMS_KEPT: usize = 40;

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
    pub fn subject(&self) -> String {
        format!("review {} {}", self.week, self.project.as_deref().unwrap_or_default())
            .trim()
            .to_owned()
    }

    pub fn title(&self) -> String {
        format!(
            "Weekly review {}: {}",
            self.week,
            self.project.as_deref().unwrap_or("all projects")
        )
    }

    pub fn period(&self) -> String {
        let at = self.as_of.format("%F %R UTC");
        let state = self
            .closed_by
            .as_ref()
            .map_or(format!("Open; as of {at}"), |name| format!("Closed by {name} on {at}"));
        format!("{} to {} ({}). {state}.", self.first_day, self.last_day, self.time_zone)
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.sections.iter().flat_map(|section| &section.groups).flat_map(|group| &group.items)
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
        [self.new_failures, self.still_failing, self.fixed, self.newly_skipped, self.not_run]
            [change as usize]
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
    /// The seven weeks before, oldest first; `None` for one without results.
    pub earlier: Vec<Option<Figures>>,
}

impl TargetWeek {
    fn last_week(&self) -> Option<&Figures> {
        self.earlier.last()?.as_ref()
    }

    /// Against the week before, such as `+3`. Empty if it is the same, or there was none.
    pub fn change_of(&self, change: Change) -> String {
        match self.last_week().map_or(0, |last| self.figures.count(change) - last.count(change)) {
            0 => String::new(),
            more => format!("{}{}", if more > 0 { '+' } else { '−' }, more.abs().grouped()),
        }
    }

    pub fn parity_text(&self) -> String {
        self.figures.parity.map_or("–".to_owned(), |percent| format!("{percent:.2}%"))
    }

    pub fn parity_change(&self) -> String {
        let more = self
            .figures
            .parity
            .zip(self.last_week().and_then(|last| last.parity))
            .map(|(now, last)| now - last);
        more.filter(|more| more.abs() >= 0.005)
            .map(|more| format!("{more:+.2}").replace('-', "−"))
            .unwrap_or_default()
    }

    /// One figure over eight weeks; with `None`, parity.
    pub fn trend(&self, change: Option<Change>) -> Vec<Option<f64>> {
        let weeks = self.earlier.iter().copied().chain([Some(self.figures)]);
        weeks
            .map(|week| change.map_or(week?.parity, |change| Some(week?.count(change) as f64)))
            .collect()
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
        Self {
            total: items.len(),
            top: items.len(),
            items,
            ..Self::new(key, title, None, Vec::new())
        }
    }

    pub fn shown(&self, in_full: bool) -> Vec<&Item> {
        self.items
            .iter()
            .enumerate()
            .filter(|(place, item)| in_full || *place < self.top || item.decision.is_some())
            .map(|(_, item)| item)
            .collect()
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

pub(super) fn quoted(text: &str) -> String {
    let start = crate::recognize::cut(text, 200);
    let line = start.split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'");
    format!("`{line}{}`", if start.len() < text.len() { "…" } else { "" })
}
