//! The weekly review and parity: stored results to what a meeting reads. Pages, the API, commands
//! and the chat all start from here.

pub mod annotation_table;
mod blind_spots;
mod causes;
mod coverage;
mod document;
pub mod export;
mod figures;
mod follow_up;
pub mod meeting;
pub mod parity;
mod tracking;

use anyhow::Result;
use chrono::Utc;

pub use self::document::{Figures, Group, Item, Note, Review, Section, TargetWeek};
use crate::{
    config::Config,
    model::{Time, Week},
    store::{
        Db,
        caches::{Question, memory},
        events,
        results::lanes::{self, LiveLane},
        reviews::{closed_reviews, decisions, week_changes::WeekChanges, week_lanes::LaneWeek},
    },
};

#[derive(Hash)]
struct OpenReview<'a> {
    project: Option<&'a str>,
    week: Week,
}

impl Question for OpenReview<'_> {
    type Answer = Review;
}

/// A closed review as it was closed, or an open one as things stand. `db` must be able to write.
pub async fn load(
    db: &mut Db,
    config: &Config,
    project: Option<&str>,
    week: Week,
) -> Result<Review> {
    let mut review = match closed_reviews::closed(db, project, week).await? {
        Some(closed) => closed,
        None => {
            // A meeting steps through one review section by section.
            let slot = memory::until_write(db, &OpenReview { project, week }).await?;
            slot.get_or_try_init(|| build(db, config, project, week)).await?.clone()
        }
    };
    let events = events::of(db, &[review.subject()])
        .await?
        .into_iter()
        .rev()
        .filter(|event| event.action == "noted");
    review.notes = events
        .map(|event| Note { at: event.at, by: event.actor.unwrap_or_default(), text: event.detail })
        .collect();
    Ok(review)
}

/// Works out this week's costly figures, which are then kept, so that no reader waits for them.
pub async fn prepare(db: &mut Db, config: &Config) -> Result<()> {
    build(db, config, None, Week::of(Utc::now(), config.review.time_zone)).await.map(drop)
}

/// What all sections start from.
struct Survey<'a> {
    config: &'a Config,
    project: Option<&'a str>,
    week: Week,
    start: Time,
    end: Time,
    lanes: Vec<LaneWeek>,
    live: Vec<LiveLane>,
    /// For each branch and target, one of its lanes and what changed.
    changes: Vec<(LaneWeek, WeekChanges)>,
}

impl Survey<'_> {
    /// The address of a list, with the review's project as one more filter.
    fn url(&self, path: &str, filters: &[(&str, &str)]) -> String {
        let project = self
            .project
            .filter(|_| filters.iter().all(|(name, _)| *name != "project"))
            .map(|name| ("project", name));
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(project.iter().chain(filters))
            .finish();
        format!("{path}{}{query}", if query.is_empty() { "" } else { "?" })
    }

    fn tests_url(&self, filters: &[(&str, &str)]) -> String {
        self.url(&format!("/reviews/{}/tests", self.week), filters)
    }

    fn listed<'t>(&self, targets: impl IntoIterator<Item = &'t crate::model::Target>) -> String {
        let mut targets: Vec<_> = targets.into_iter().collect();
        targets.sort_by_cached_key(|target| self.config.targets.sort_key(target));
        targets.dedup();
        targets.iter().map(|target| target.as_str()).collect::<Vec<_>>().join(", ")
    }
}

async fn build(db: &mut Db, config: &Config, project: Option<&str>, week: Week) -> Result<Review> {
    let zone = config.review.time_zone;
    let live = lanes::live(db, project).await?;
    let mut survey = Survey {
        config,
        project,
        week,
        start: week.start(zone),
        end: week.end(zone),
        lanes: Vec::new(),
        live,
        changes: Vec::new(),
    };
    let mut targets = figures::per_target(db, &mut survey).await?;
    let decided = decisions::of_week(db, project, week).await?;
    let (failures, causes) = causes::section(db, &survey, &mut targets).await?;
    let mut sections = vec![
        blind_spots::section(db, &survey).await?,
        follow_up::section(db, &survey, &decided).await?,
        failures,
        coverage::section(db, &survey).await?,
        tracking::section(db, &survey).await?,
    ];
    follow_up::attach(&mut sections, &decided, week);
    Ok(Review {
        project: project.map(str::to_owned),
        week: week.to_string(),
        first_day: week.monday,
        last_day: week.sunday(),
        time_zone: zone.to_string(),
        as_of: Utc::now(),
        closed_by: None,
        summary: figures::summary(&survey, &targets, causes, &sections),
        targets,
        sections,
        notes: Vec::new(),
    })
}
