//! The section on time: what has become slower, and the jobs that are close to their time limit.

use super::{
    document::{Group, Item, Section, plain, quoted},
    survey::Survey,
};
use crate::{
    app::{
        Result,
        results::slow::{self, Period, Slow, SlowKind},
    },
    model::{LaneId, ShowCount, Target},
    store::{Db, results::lanes},
    triage::decisions::Subject,
};

pub async fn section(db: &mut Db, survey: &Survey<'_>) -> Result<Section> {
    let mut lanes = lanes::live_with_jobs(db, survey.project).await?;
    lanes.retain(|lane| lane.target != Target::cuda());
    let found = slow::in_lanes(db, &lanes, Period::Between(survey.start, survey.end)).await?;
    let (near_limit, slower): (Vec<_>, Vec<_>) =
        found.items.iter().partition(|slow| slow.limit_seconds.is_some());
    let url = Some(survey.url("/slow", &[]));
    let groups = vec![
        Group::new(
            "slower",
            "Tests and jobs that have become slower",
            url.clone(),
            by_lane(&slower, Subject::Slower),
        ),
        Group::new(
            "near-limit",
            "Jobs close to their time limit",
            url,
            by_lane(&near_limit, Subject::NearLimit),
        ),
    ];
    let if_empty = if found.has_times { slow::NOTHING_SLOW } else { slow::NO_TIMES };
    Ok(Section::new("Time", if_empty, groups))
}

/// A slow pool makes all of a lane's tests slower, which is one thing to decide on. The worst of each
/// lane stands for it.
fn by_lane(worst_first: &[&Slow], subject: fn(LaneId) -> Subject<'static>) -> Vec<Item> {
    let mut counts = foldhash::HashMap::<LaneId, usize>::default();
    worst_first.iter().for_each(|slow| *counts.entry(slow.lane).or_default() += 1);
    let item = |slow: &&Slow| {
        let others = counts.remove(&slow.lane)? - 1;
        let place =
            plain(&format!("{} {} on {}", slow.project, slow.branch, slow.os.with(&slow.target)));
        let noun = if slow.kind == SlowKind::Job { "job" } else { "test" };
        let mut detail = format!(
            "In {place}, this {noun} has taken {}, since {}.",
            slow.took(),
            slow.since.date_naive()
        );
        if others > 0 {
            detail +=
                &format!(" The same goes for {} there.", others.counting(&format!("other {noun}")));
        }
        Some(Item {
            subject: subject(slow.lane).to_string(),
            project: slow.project.clone(),
            title: quoted(&slow.name),
            detail,
            url: slow.path(),
            ..Item::default()
        })
    };
    worst_first.iter().filter_map(item).collect()
}

/// How a lane stands today, for a decision that was made on it.
pub async fn news_of(
    db: &mut Db,
    survey: &Survey<'_>,
    id: LaneId,
    is_of_limit: bool,
) -> Result<Option<String>> {
    let mut lanes = lanes::live_with_jobs(db, survey.project).await?;
    lanes.retain(|lane| lane.id == id);
    if lanes.is_empty() {
        return Ok(None);
    }
    let found = slow::in_lanes(db, &lanes, Period::Now).await?.items;
    let worst = found.iter().find(|slow| slow.limit_seconds.is_some() == is_of_limit);
    Ok(Some(match worst {
        Some(slow) => format!("{} still takes {}.", quoted(&slow.name), slow.took()),
        // A slowdown that has lasted for long has become what is usual.
        None => "It is no longer listed as slow.".to_owned(),
    }))
}
