//! What the figures leave out.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::{Group, Item, Section, Survey, document::quoted};
use crate::{
    model::ShowCount,
    store::{Db, operations::status, reviews::week_lanes::LaneWeek},
};

pub async fn section(db: &mut Db, survey: &Survey<'_>) -> Result<Section> {
    let lanes = |key: &str, title: &str, detail: &dyn Fn(&LaneWeek) -> Option<String>| {
        let items = survey.lanes.iter().filter_map(|lane| {
            Some(Item {
                detail: detail(lane)?,
                subject: format!("lane {}", lane.id),
                project: lane.project.clone(),
                title: lane.describe().replace('`', "'"),
                url: format!("/runs/{}", lane.after.id),
                ..Item::default()
            })
        });
        Group::new(key, title, None, items.collect())
    };
    let is_dark = |lane: &LaneWeek| {
        survey
            .live
            .iter()
            .any(|live| live.id == lane.id && live.dark && live.latest_run == lane.after.id)
            && Utc::now() < survey.end
    };
    let is_silent = |lane: &LaneWeek| lane.after.at < survey.start || is_dark(lane);
    let until = survey.end.min(Utc::now());
    let is_ours = |name: &str| {
        survey.project.is_none()
            || survey.live.iter().any(|lane| lane.repository.as_deref() == Some(name))
    };
    let sources = status::sources(db).await?.into_iter().filter(|source| {
        is_ours(&source.name) && source.polled_at < Some(until - TimeDelta::hours(6))
    });
    let stale = sources.map(|source| Item {
        subject: format!("source {}", source.name),
        title: quoted(&source.name),
        detail: source.polled_at.map_or("Its first sync has not finished.".to_owned(), |at| {
            format!("It was last pulled on {}.", at.format("%F %R UTC"))
        }),
        url: "/status".to_owned(),
        project: survey.project.unwrap_or_default().to_owned(),
        ..Item::default()
    });
    let groups = vec![
        lanes("silent", "Lanes that are dark, or had no run this week", &|lane| {
            is_silent(lane).then(|| {
                format!("Its figures are those of its last run, on {}.", lane.after.at.date_naive())
            })
        }),
        lanes("incomplete", "Lanes whose last run is incomplete", &|lane| {
            let run = &lane.after;
            let cause = if run.reported_shards < run.shards {
                format!("{} of {} left a report", run.reported_shards, run.shards.counting("shard"))
            } else {
                "A report is cut off".to_owned()
            };
            (!run.complete && !is_silent(lane))
                .then(|| format!("{cause}, so the missing tests count as not run."))
        }),
        lanes("begun", "Lanes that began this week", &|lane| {
            (lane.before[0].at >= survey.start).then(|| {
                "It is compared with its own first run, whose failures count as still failing."
                    .to_owned()
            })
        }),
        lanes("muted", "Muted lanes", &|lane| {
            lane.after.muted.then(|| "Its failures count here, but cannot fail CI.".to_owned())
        }),
        Group::new("stale", "Stale sources", None, stale.collect()),
    ];
    Ok(Section::new(
        "What the figures leave out",
        "Nothing: each lane has a complete run in this week.",
        groups,
    ))
}
