//! What a meeting decides about the items of its review, and how later reviews follow it up.

use std::fmt;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{CauseId, LaneId, PullId, SkipId, TestId, Week};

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
    /// The id of the earlier week's decision that this one updates.
    #[serde(default)]
    pub follows: Option<i32>,
    /// Its subject has the ticket by this decision, and loses it if the ticket is corrected.
    #[serde(skip)]
    pub made_link: bool,
}

/// How a decision stands in a later review.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Open,
    Overdue,
    /// It was marked done in that review.
    Done,
    /// It is no action, so there is nothing to finish.
    Decided,
}

impl MeetingDecision {
    /// An action carries over until it is done.
    pub fn is_action(&self) -> bool {
        self.owner.is_some() || self.due.is_some()
    }

    pub fn says_nothing(&self) -> bool {
        self.text.is_empty() && self.ticket.is_none() && !self.is_action()
    }

    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (&self.text, &self.owner, self.due, &self.ticket)
            == (&other.text, &other.owner, other.due, &other.ticket)
    }

    /// One that is about all projects stands in the review of each.
    pub fn is_about(&self, subject: &str, project: &str) -> bool {
        self.subject == subject && self.only_project().is_none_or(|own| own == project)
    }

    pub fn progress_in(&self, week: Week, today: NaiveDate) -> Progress {
        // The review of a past week shows what was overdue at its end.
        let day = today.min(week.sunday());
        if self.done_in == Some(week.to_string()) {
            Progress::Done
        } else if self.due.is_some_and(|due| due < day) {
            Progress::Overdue
        } else if self.is_action() {
            Progress::Open
        } else {
            Progress::Decided
        }
    }

    /// `None` if it is about all projects.
    pub fn only_project(&self) -> Option<&str> {
        Some(self.project.as_str()).filter(|name| !name.is_empty())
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

/// What an item of a review is about. Its text is stored with decisions and closed reviews.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject<'a> {
    Cause(CauseId),
    Skip(SkipId),
    Test(TestId),
    Lane(LaneId),
    /// The tests or jobs of a lane that have become slower.
    Slower(LaneId),
    /// The jobs of a lane that are close to their time limit.
    NearLimit(LaneId),
    Pull(PullId),
    Ticket(&'a str),
    Source(&'a str),
    /// The tests of one of the review's lists that share a skip reason.
    Reason {
        id: i32,
        example: TestId,
        list: &'a str,
    },
    /// The tests of a file that were not run.
    File {
        id: i32,
        example: TestId,
    },
    /// An earlier decision that is followed up.
    Decision(i32),
    /// Other business, which has a random number.
    Topic(u32),
}

impl<'a> Subject<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (kind, rest) = text.split_once(' ')?;
        let mut words = rest.split(' ');
        Some(match kind {
            "cause" => Self::Cause(rest.parse().ok()?),
            "skip" => Self::Skip(rest.parse().ok()?),
            "test" => Self::Test(rest.parse().ok()?),
            "lane" => Self::Lane(rest.parse().ok()?),
            "slower" => Self::Slower(rest.parse().ok()?),
            "limit" => Self::NearLimit(rest.parse().ok()?),
            "pull" => Self::Pull(rest.parse().ok()?),
            "ticket" => Self::Ticket(rest),
            "source" => Self::Source(rest),
            "reason" => Self::Reason {
                id: words.next()?.parse().ok()?,
                example: words.next()?.parse().ok()?,
                list: words.next()?,
            },
            "file" => {
                Self::File { id: words.next()?.parse().ok()?, example: words.next()?.parse().ok()? }
            }
            "decision" => Self::Decision(rest.parse().ok()?),
            "topic" => Self::Topic(rest.parse().ok()?),
            _ => return None,
        })
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cause(id) => write!(f, "cause {id}"),
            Self::Skip(id) => write!(f, "skip {id}"),
            Self::Test(id) => write!(f, "test {id}"),
            Self::Lane(id) => write!(f, "lane {id}"),
            Self::Slower(id) => write!(f, "slower {id}"),
            Self::NearLimit(id) => write!(f, "limit {id}"),
            Self::Pull(id) => write!(f, "pull {id}"),
            Self::Ticket(key) => write!(f, "ticket {key}"),
            Self::Source(name) => write!(f, "source {name}"),
            Self::Reason { id, example, list } => write!(f, "reason {id} {example} {list}"),
            Self::File { id, example } => write!(f, "file {id} {example}"),
            Self::Decision(id) => write!(f, "decision {id}"),
            Self::Topic(number) => write!(f, "topic {number}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_subjects_are_read_and_written_alike() {
        for text in [
            "cause 00000000000000ff",
            "skip 12",
            "test 3",
            "lane 4",
            "slower 4",
            "limit 4",
            "pull 5",
            "ticket acme/lib#6",
            "source acme/lib",
            "reason 0 7 lost",
            "file 8 9",
            "decision 1",
            "topic 4000000000",
        ] {
            assert_eq!(Subject::parse(text).unwrap().to_string(), text);
        }
        for text in ["", "skip", "skip x", "file 8", "planet 3"] {
            assert_eq!(Subject::parse(text), None, "{text}");
        }
    }

    #[test]
    fn an_action_is_overdue_after_its_day_but_not_in_an_earlier_review() {
        let week: Week = "2025-W50".parse().unwrap();
        let next = week.plus(1);
        let plain = MeetingDecision::default();
        assert_eq!(plain.progress_in(week, week.monday), Progress::Decided);

        let action = MeetingDecision { due: Some(next.monday), ..plain };
        assert_eq!(action.progress_in(next, next.monday), Progress::Open);
        assert_eq!(action.progress_in(next, next.sunday()), Progress::Overdue);
        assert_eq!(action.progress_in(week, next.sunday()), Progress::Open);

        let done = MeetingDecision { done_in: Some(next.to_string()), ..action };
        assert_eq!(done.progress_in(next, next.sunday()), Progress::Done);
        assert_eq!(done.progress_in(week, next.sunday()), Progress::Open);
    }
}
