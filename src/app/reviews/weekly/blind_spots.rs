//! The section on what the figures leave out.

use chrono::Utc;

use super::{
    document::{Group, Item, Section, plain, quoted},
    survey::Survey,
};
use crate::{
    app::{
        Result,
        ci::blocks::Block,
        operations::status::{is_awaited, patience},
    },
    model::ShowCount,
    store::{Db, operations::status},
    triage::{decisions::Subject, week_lanes::LaneWeek},
};

pub const SILENT: &str = "silent";
pub const INCOMPLETE: &str = "incomplete";

/// What is said of a lane that belongs in a list.
type Remark = fn(&Survey<'_>, &LaneWeek) -> Option<String>;

pub async fn section(db: &mut Db, survey: &Survey<'_>) -> Result<Section> {
    let lanes = |key, title, remark: Remark| {
        let current = survey.lanes.iter().filter(|lane| !is_overtaken(survey, lane));
        let items = current.filter_map(|lane| Some(item(lane, remark(survey, lane)?)));
        Group::new(key, title, None, items.collect())
    };
    let stale = stale_sources(db, survey).await?;
    let groups = vec![
        lanes(SILENT, "Lanes with no recent run", silent),
        lanes(INCOMPLETE, "Lanes whose last run is incomplete", incomplete),
        lanes("begun", "Lanes that began this week", begun),
        lanes("muted", "Muted lanes", muted),
        Group::new("stale", "Stale sources", None, stale),
    ];
    Ok(Section::new(
        "What the figures leave out",
        "Nothing: each lane has a complete run in this week.",
        groups,
    ))
}

fn item(lane: &LaneWeek, detail: String) -> Item {
    Item {
        subject: Subject::Lane(lane.id).to_string(),
        project: lane.project.clone(),
        title: plain(&lane.describe()),
        detail,
        url: format!("/runs/{}", lane.runs.after.id),
        ..Item::default()
    }
}

/// Another chip of its pool has taken its turn.
fn is_overtaken(survey: &Survey<'_>, lane: &LaneWeek) -> bool {
    survey.live.iter().any(|live| live.id == lane.id && live.is_overtaken)
}

fn is_silent(survey: &Survey<'_>, lane: &LaneWeek) -> bool {
    let last = &lane.runs.after;
    let is_dark = survey
        .live
        .iter()
        .any(|live| live.id == lane.id && live.dark && live.latest_run == last.id);
    // That a lane is dark today says nothing of a week that is over.
    last.at < survey.start || (is_dark && Utc::now() < survey.end)
}

fn silent(survey: &Survey<'_>, lane: &LaneWeek) -> Option<String> {
    if !is_silent(survey, lane) {
        return None;
    }
    let day = lane.runs.after.at.date_naive();
    let reason = block_of(survey, lane)
        .map(|block| format!(" It is blocked, because {}.", block.untested.because));
    Some(format!("Its figures are those of its last run, on {day}.{}", reason.unwrap_or_default()))
}

fn block_of<'a>(survey: &'a Survey<'_>, lane: &LaneWeek) -> Option<&'a Block> {
    let live = survey.live.iter().find(|live| live.id == lane.id)?;
    survey.blocks.iter().find(|block| block.covers_lane(live, &survey.config.targets))
}

fn incomplete(survey: &Survey<'_>, lane: &LaneWeek) -> Option<String> {
    let run = &lane.runs.after;
    let is_complete_in_pool =
        survey.live.iter().any(|live| live.latest_run == run.id && live.complete);
    if run.complete || is_complete_in_pool || is_silent(survey, lane) {
        return None;
    }
    let cause = if run.reported_shards < run.shards {
        format!("{} of {} left a report", run.reported_shards, run.shards.counting("shard"))
    } else {
        "A report is cut off or lacks the names of some tests".to_owned()
    };
    Some(format!("{cause}, so the missing tests count as not run."))
}

fn begun(survey: &Survey<'_>, lane: &LaneWeek) -> Option<String> {
    let remark = "It is compared with its own first run, whose failures count as still failing.";
    (lane.runs.before.at >= survey.start).then(|| remark.to_owned())
}

fn muted(_: &Survey<'_>, lane: &LaneWeek) -> Option<String> {
    lane.runs.after.muted.then(|| "Its failures count here, but cannot fail CI.".to_owned())
}

async fn stale_sources(db: &mut Db, survey: &Survey<'_>) -> Result<Vec<Item>> {
    let fresh_since = survey.end.min(Utc::now()) - patience(survey.config);
    let feeds_review = |name: &str| {
        survey.project.is_none()
            || survey.live.iter().any(|lane| lane.repository.as_deref() == Some(name))
    };
    let mut sources = status::sources(db).await?;
    sources.retain(|source| {
        is_awaited(survey.config, &source.name)
            && feeds_review(&source.name)
            && source.polled_at.is_none_or(|at| at < fresh_since)
    });
    let items = sources.iter().map(|source| Item {
        subject: Subject::Source(&source.name).to_string(),
        project: survey.project.unwrap_or_default().to_owned(),
        title: quoted(&source.name),
        detail: match source.polled_at {
            Some(at) => format!("It was last pulled on {}.", at.format("%F %R UTC")),
            None => "Its first sync has not finished.".to_owned(),
        },
        url: "/status".to_owned(),
        ..Item::default()
    });
    Ok(items.collect())
}
