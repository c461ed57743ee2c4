//! One week's review: as it was closed, or else put together from its sections.

use chrono::Utc;

use super::{
    blind_spots, causes, coverage,
    document::{Note, Review},
    failures, figures, follow_up, summary,
    survey::Survey,
    time, tracking,
};
use crate::{
    app::{App, Error, Result, filters},
    config::Config,
    model::Week,
    store::{
        Db,
        caches::{Question, memory},
        events,
        failures::tickets,
        reviews::{closed_reviews, decisions, job_causes},
        skips::ledger::{self, SkipFilter},
    },
};

/// A week as an address has it. One that is no week names nothing, so it is not found.
pub fn week_named(text: &str) -> Result<Week> {
    text.parse().map_err(Error::NotFound)
}

/// Of one project, or of all.
pub async fn of_week(app: &App, project: Option<&str>, week: Week) -> Result<Review> {
    let mut db = app.store.db().await?;
    filters::check_project(&mut db, project).await?;
    load(&mut db, &app.config, project, week).await
}

/// Has another connection read the lists that an open review's later sections need, while its first
/// sections are put together. Whoever asks first reads each list, and the other takes that answer.
pub(super) fn read_ahead(app: &App, project: Option<&str>) {
    let (store, project) = (app.store.clone(), project.map(str::to_owned));
    tokio::spawn(async move {
        let project = project.as_deref();
        let mut db = store.db().await?;
        ledger::find(&mut db, SkipFilter { project, ..SkipFilter::default() }).await?;
        tickets::list(&mut db, project).await.map(drop)
    });
}

/// A meeting steps through one review section by section. The settings are no part of the
/// question, since they stay the same while a process runs.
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
            let slot = memory::until_write(db, &OpenReview { project, week }).await?;
            slot.get_or_try_init(|| build(db, config, project, week)).await?.clone()
        }
    };
    // The first release kept no copy for each project when it closed a week for all of them.
    if let Some(project) = project.filter(|_| review.closed_by.is_none())
        && let Some(closing) = closed_reviews::closing(db, project, week).await?
    {
        (review.closed_by, review.as_of) = (Some(closing.by), closing.at);
    }
    review.notes = notes(db, review.subject()).await?;
    Ok(review)
}

/// Works out this week's costly figures, which are then kept, so that no reader waits for them.
pub async fn prepare(db: &mut Db, config: &Config) -> Result<()> {
    let this_week = Week::of(Utc::now(), config.review.time_zone);
    build(db, config, None, this_week).await.map(drop)
}

/// Oldest first.
async fn notes(db: &mut Db, subject: String) -> Result<Vec<Note>> {
    let events = events::of(db, &[subject]).await?;
    let noted = events.into_iter().rev().filter(|event| event.action == events::NOTED);
    let notes = noted.map(|event| Note {
        at: event.at,
        by: event.actor.unwrap_or_default(),
        text: event.detail,
    });
    Ok(notes.collect())
}

async fn build(db: &mut Db, config: &Config, project: Option<&str>, week: Week) -> Result<Review> {
    let survey = Survey::take(db, config, project, week).await?;
    let new_causes = causes::of_new_failures(db, &survey).await?;
    let job_causes = job_causes::new_in(db, project, survey.start, survey.end).await?;
    let targets = figures::per_target(db, &survey, &new_causes).await?;
    let decided = decisions::of_week(db, project, week).await?;
    let mut sections = vec![
        blind_spots::section(db, &survey).await?,
        follow_up::section(db, &survey, &decided).await?,
        failures::section(db, &survey, &new_causes, &job_causes).await?,
        coverage::section(db, &survey).await?,
        tracking::section(db, &survey).await?,
        time::section(db, &survey).await?,
    ];
    follow_up::attach_decisions(&mut sections, &decided, week);
    Ok(Review {
        project: project.map(str::to_owned),
        week: week.to_string(),
        first_day: week.monday,
        last_day: week.sunday(),
        time_zone: config.review.time_zone.to_string(),
        as_of: Utc::now(),
        closed_by: None,
        summary: summary::sentences(&survey, &targets, new_causes.len(), &job_causes, &sections),
        targets,
        sections,
        notes: Vec::new(),
    })
}
