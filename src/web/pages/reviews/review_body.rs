//! The review itself, as its page and the exported file both show it.

use askama::Template;

use crate::{
    app::{
        input::Problems,
        reviews::weekly::{
            document::{Change, Group, Item, Review, TargetWeek},
            export::LEGEND,
            meeting::MeetingEntry,
        },
    },
    model::ShowCount,
    web::{
        link::Link,
        pages::{
            format::ShowTime,
            mentions::Mentions,
            sparkline::{Floor, Sparkline},
        },
    },
};

#[derive(Template)]
#[template(path = "reviews/review_body.html")]
pub struct ReviewBody<'a> {
    pub review: &'a Review,
    /// What links start with.
    pub root: String,
    /// A file has no page on which to unfold a list.
    pub is_export: bool,
    /// What was last submitted. `None` where nothing can be decided.
    pub form: Option<&'a MeetingFields>,
    /// The one slide to show. The first is the summary, and each section has one after it.
    pub slide: Option<usize>,
    /// The key of the list that is shown in full.
    pub unfolded: Option<&'a str>,
    pub mentions: Mentions,
}

/// What stands in the fields of a form, and what is wrong with it.
#[derive(Clone, Default)]
pub struct MeetingFields {
    pub entry: MeetingEntry,
    pub problems: Problems,
}

/// One figure of a target.
struct Cell {
    figure: String,
    /// Against the week before.
    change: String,
    list: Option<Link>,
    trend: Option<Sparkline>,
}

impl ReviewBody<'_> {
    pub fn slide_count(&self) -> usize {
        self.review.sections.len() + 1
    }

    fn shows_summary(&self) -> bool {
        self.slide.is_none_or(|slide| slide == 1)
    }

    /// The first section has the number 1.
    fn shows_section(&self, number: &usize) -> bool {
        self.slide.is_none_or(|slide| slide == number + 1)
    }

    /// What follows the last section is on its slide.
    pub fn shows_end(&self) -> bool {
        self.shows_section(&self.review.sections.len())
    }

    fn is_unfolded(&self, group: &Group) -> bool {
        self.unfolded == Some(&group.key)
    }

    fn items<'g>(&self, group: &'g Group) -> Vec<&'g Item> {
        // A refused form must show, wherever in the list its item stands.
        let is_refused = |item: &Item| self.refused_fields(&item.subject).is_some();
        if self.is_unfolded(group) || group.items.iter().skip(group.top).any(is_refused) {
            group.items.iter().collect()
        } else {
            group.shown()
        }
    }

    fn link(&self, path: &str) -> Link {
        let project = self.review.project.as_deref().unwrap_or_default();
        Link::at(format!("{}{path}", self.root)).with("project", project)
    }

    /// First to all that the review keeps of a list, and from there to the whole list.
    fn more_url(&self, group: &Group) -> String {
        if let Some(url) = &group.url
            && (self.is_unfolded(group) || self.is_export)
        {
            return format!("{}{url}", self.root);
        }
        let review = self.link(&format!("/reviews/{}", self.review.week));
        format!("{}#{}", review.with("all", &group.key), group.key)
    }

    fn cells(&self, row: &TargetWeek) -> Vec<Cell> {
        let of_target =
            |path: &str| self.link(path).with("project", &row.project).with("target", &row.target);
        let tests = of_target(&format!("/reviews/{}/tests", self.review.week));
        let mut cells = Vec::new();
        for change in Change::ALL {
            let count = row.figures.count(change);
            let trend = row.trend(|week| Some(week.count(change) as f64));
            cells.push(Cell {
                figure: count.grouped(),
                change: row.change_of(change),
                list: (count > 0).then(|| tests.with("show", change.key())),
                trend: Sparkline::of_weeks(&trend, Floor::Zero),
            });
        }
        if self.review.has_parity() {
            cells.push(Cell {
                figure: row.parity_text(),
                change: row.parity_change(),
                list: row
                    .figures
                    .parity
                    .map(|_| of_target("/parity").with("week", &self.review.week)),
                trend: Sparkline::of_weeks(&row.trend(|week| week.parity), Floor::LowestValue),
            });
        }
        cells
    }

    /// As they were typed if they were refused, else as they are stored.
    fn fields_of(&self, item: &Item) -> MeetingFields {
        self.refused_fields(&item.subject).unwrap_or_else(|| MeetingFields {
            entry: item.newest_decision().map(MeetingEntry::from).unwrap_or_default(),
            problems: Problems::default(),
        })
    }

    pub fn fields_of_other_business(&self) -> MeetingFields {
        self.refused_fields("").unwrap_or_default()
    }

    fn refused_fields(&self, subject: &str) -> Option<MeetingFields> {
        self.form.filter(|form| !form.problems.is_empty() && form.entry.subject == subject).cloned()
    }
}
