//! What all sections of a review start from.

use crate::{
    app::{
        LiveLane, Result,
        ci::blocks::{self, Block},
    },
    config::Config,
    model::{Target, Time, Week},
    store::{
        Db,
        ci::wholes,
        results::lanes,
        reviews::{week_changes, week_lanes},
    },
    triage::{week_changes::WeekChanges, week_lanes::LaneWeek},
};

/// How far back the trend of each figure goes.
const EARLIER_WEEKS: i64 = 7;

pub struct Survey<'a> {
    pub config: &'a Config,
    pub project: Option<&'a str>,
    pub week: Week,
    pub start: Time,
    pub end: Time,
    /// The week's ROCm lanes, by project, target and branch.
    pub lanes: Vec<LaneWeek>,
    /// Oldest first.
    pub earlier_weeks: Vec<EarlierWeek>,
    /// All lanes as they are today.
    pub live: Vec<LiveLane>,
    pub branches: Vec<BranchWeek>,
    /// What the week's last nightlies did not test.
    pub blocks: Vec<Block>,
}

pub struct EarlierWeek {
    pub end: Time,
    pub lanes: Vec<LaneWeek>,
}

/// What changed on one branch and target.
pub struct BranchWeek {
    /// One of its variants.
    pub lane: LaneWeek,
    pub changes: WeekChanges,
}

/// The starts of the week and of those in its trend, and its end.
pub fn edges(config: &Config, week: Week) -> Vec<Time> {
    (-EARLIER_WEEKS..=1).map(|offset| week.plus(offset).start(config.review.time_zone)).collect()
}

impl<'a> Survey<'a> {
    pub async fn take(
        db: &mut Db,
        config: &'a Config,
        project: Option<&'a str>,
        week: Week,
    ) -> Result<Self> {
        let zone = config.review.time_zone;
        let live = lanes::live(db, project).await?;
        let edges = edges(config, week);
        let mut weeks = week_lanes::between(db, project, &edges).await?;
        let lanes = weeks.pop().unwrap_or_default();
        let earlier_weeks =
            weeks.into_iter().zip(&edges[1..]).map(|(lanes, &end)| EarlierWeek { end, lanes });

        let mut branches = Vec::new();
        for variants in lanes.chunk_by(LaneWeek::is_variant_of) {
            let changes = week_changes::summed(db, variants).await?;
            branches.push(BranchWeek { lane: variants[0].clone(), changes });
        }
        let (start, end) = (week.start(zone), week.end(zone));
        let nightlies = wholes::latest_scheduled(db, Some(end)).await?;
        let mut blocks = blocks::in_pipelines(db, &config.targets, &nightlies).await?;
        blocks.retain(|Block { whole, .. }| {
            whole.created_at >= start && project.is_none_or(|project| project == whole.project)
        });
        Ok(Self {
            blocks,
            config,
            project,
            week,
            start,
            end,
            lanes,
            earlier_weeks: earlier_weeks.collect(),
            live,
            branches,
        })
    }

    /// The address of a list, with the review's project as a filter unless `filters` name one.
    pub fn url(&self, path: &str, filters: &[(&str, &str)]) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        if let Some(project) = self.project
            && filters.iter().all(|(name, _)| *name != "project")
        {
            query.append_pair("project", project);
        }
        let query = query.extend_pairs(filters).finish();
        if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
    }

    pub fn tests_url(&self, filters: &[(&str, &str)]) -> String {
        self.url(&format!("/reviews/{}/tests", self.week), filters)
    }

    /// Each target once, in the order that all pages keep.
    pub fn listed<'t>(&self, targets: impl IntoIterator<Item = &'t Target>) -> String {
        let mut targets = Vec::from_iter(targets);
        targets.sort_by_cached_key(|target| self.config.targets.sort_key(target));
        targets.dedup();
        Vec::from_iter(targets.iter().map(|target| target.as_str())).join(", ")
    }
}
