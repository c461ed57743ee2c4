//! Brings what is derived from runs, skips and pull requests together up to date. It follows the
//! storing of any of them, and makes up for any earlier call that was cut short.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};

use super::{reported_skips, skip_trials};
use crate::{
    config::Config,
    model::{
        Finding, Judgement, LaneId, ProjectId, Purpose, RepositoryId, Selector, SkipEntry, SkipId,
        Target, TestId,
    },
    skips::named_file,
    store::{
        Db, Store, counts,
        failures::sightings,
        pulls::{changes, named_tests},
        results::{lanes, outcomes::TestKey},
        skips::{
            coverage,
            evidence::{self, InScope, SkipLanes},
            findings::{self, Kind},
            tickets,
        },
    },
    triage::{
        skip_evidence::Evidence,
        skip_findings::{Subject, judge},
        skip_scope::{self, Case, Fit, Place},
    },
};

pub async fn catch_up(store: &Store, config: &Config) -> Result<()> {
    let mut transaction = store.begin().await?;
    changes::regroup(&mut transaction).await?;
    transaction.commit().await?;
    let projects = lanes::project_names(&mut store.db().await?).await?;
    for name in projects {
        catch_up_with(store, config, &name).await?;
    }
    Ok(())
}

/// For one project, without waiting for any other.
pub async fn catch_up_with(store: &Store, config: &Config, project: &str) -> Result<()> {
    let mut transaction = store.begin().await?;
    skips_of(&mut transaction, config, project)
        .await
        .with_context(|| format!("cannot judge the skips of {project}"))?;
    Ok(transaction.commit().await?)
}

/// What has changed in a project since it was last judged.
struct News {
    lanes: HashSet<LaneId>,
    /// Those whose tests have changed.
    listed_skips: HashSet<SkipId>,
    reported_skips: HashSet<SkipId>,
}

/// The lanes that one skip bears on.
type Lanes<'a> = Vec<(&'a Place, Fit)>;
type TestsOfSkips = HashMap<SkipId, Vec<TestKey>>;

async fn skips_of(db: &mut Db, config: &Config, name: &str) -> Result<()> {
    let project = lanes::lock_project(db, name).await?;
    named_tests::refresh(db, project, name).await?;
    let places = evidence::places(db, project).await?;
    let mut skips = findings::cases(db, project, Kind::Listed).await?;
    let news = take_in_news(db, config, name, project, &places, &skips).await?;
    skips.extend(findings::cases(db, project, Kind::Reported).await?);

    let ids: Vec<SkipId> = skips.iter().map(|skip| skip.id).collect();
    let tests = coverage::tests_of(db, &ids).await?;
    let scopes = scopes(config, &skips, &places);
    let before = evidence::load(db, project).await?;
    let skip_lanes = weigh_all(db, &skips, &scopes, &tests, &before, &news).await?;
    evidence::save(db, &before, &skip_lanes).await?;

    let mut subjects = subjects(db, project, &places, &skips, &tests).await?;
    for (subject, lanes) in subjects.iter_mut().zip(&scopes) {
        let evidence = |place: &Place| skip_lanes[&(subject.skip.id, place.id)].evidence.as_ref();
        subject.lanes = lanes.iter().map(|&(place, fit)| (place, fit, evidence(place))).collect();
    }
    let mut found = judge(&subjects, &config.targets);
    skip_trials::refresh(db, &config.targets, project, &subjects, &tests).await?;
    skip_trials::add_findings(db, name, &subjects, &mut found).await?;
    // A reported skip has no findings, and its tests and tickets change only with its file.
    let may_have_changed =
        |skip: &Case| skip.selector != Selector::Reason || news.reported_skips.contains(&skip.id);
    let judged = subjects.iter().zip(&found).filter(|(subject, _)| may_have_changed(subject.skip));
    let judged = Vec::from_iter(judged);
    findings::save(db, &judged).await?;
    findings::count_failing(db, project).await?;
    findings::save_hidden(db, project, &hidden(&subjects, &found)).await?;

    let mut to_refresh = tickets::citing_pulls(db, project).await?;
    to_refresh.extend(judged.iter().map(|(subject, _)| subject.skip.id));
    let mut changed = tickets::refresh(db, &to_refresh).await?;
    let left = before.keys().filter(|key| !skip_lanes.contains_key(key));
    let entered = skip_lanes.keys().filter(|key| !before.contains_key(key));
    changed.extend(left.chain(entered).map(|(skip, _)| *skip));
    changed.extend(news.listed_skips.into_iter().chain(news.reported_skips));
    Ok(counts::refresh_for_skips(db, &Vec::from_iter(HashSet::from_iter(changed))).await?)
}

/// Brings known issues, the tests of listed skips, and reported skips up to date.
async fn take_in_news(
    db: &mut Db,
    config: &Config,
    name: &str,
    project: ProjectId,
    places: &[Place],
    listed: &[Case],
) -> Result<News> {
    let changed_lanes = evidence::take_changed_lanes(db, project).await?;
    let job_lanes = evidence::job_lanes(db, project).await?;
    let lanes = places.iter().map(|place| place.id).chain(job_lanes);
    for lane in lanes.filter(|lane| changed_lanes.contains(lane)) {
        sightings::update_streaks(db, lane).await?;
    }
    let listed_skips = coverage::refresh(db, project, listed).await?;

    let mut branches: BTreeMap<(Option<RepositoryId>, &str), Vec<&Place>> = BTreeMap::new();
    for place in places {
        if place.purpose == Purpose::Health && place.target != Target::cuda() {
            branches.entry((place.repository, &place.branch)).or_default().push(place);
        }
    }
    let mut reported_skips = HashSet::default();
    for lanes in branches.values() {
        if !listed_skips.is_empty() || lanes.iter().any(|lane| changed_lanes.contains(&lane.id)) {
            reported_skips.extend(reported_skips::save(db, config, name, project, lanes).await?);
        }
    }
    Ok(News { lanes: changed_lanes, listed_skips, reported_skips })
}

fn scopes<'a>(config: &Config, skips: &[Case], places: &'a [Place]) -> Vec<Lanes<'a>> {
    let lists: HashSet<_> = skips
        .iter()
        .map(|skip| (skip.repository, skip.branch.as_str(), skip.path.as_str()))
        .collect();
    let has_list = |place: &Place, path: &str| {
        lists.contains(&(place.repository, place.branch.as_str(), path))
    };
    skips.iter().map(|skip| skip_scope::lanes_of(skip, places, &config.targets, has_list)).collect()
}

/// What was known `before` stays, except where the lane or the skip has changed.
async fn weigh_all(
    db: &mut Db,
    skips: &[Case],
    scopes: &[Lanes<'_>],
    tests: &TestsOfSkips,
    before: &SkipLanes,
    news: &News,
) -> Result<SkipLanes> {
    let mut skip_lanes = SkipLanes::default();
    let mut to_weigh: BTreeMap<LaneId, Vec<&Case>> = BTreeMap::new();
    for (skip, lanes) in skips.iter().zip(scopes) {
        for &(place, fit) in lanes {
            let old = before.get(&(skip.id, place.id));
            let evidence = old.and_then(|old| old.evidence.clone());
            skip_lanes.insert((skip.id, place.id), InScope { fit, evidence });
            let is_stale = old.is_none()
                || news.lanes.contains(&place.id)
                || news.listed_skips.contains(&skip.id);
            if is_stale && skip.selector != Selector::Reason {
                to_weigh.entry(place.id).or_default().push(skip);
            }
        }
    }
    for (lane, skips) in to_weigh {
        weigh(db, lane, &skips, tests, &mut skip_lanes).await?;
    }
    Ok(skip_lanes)
}

/// They have yet to be given their lanes.
async fn subjects<'a>(
    db: &mut Db,
    project: ProjectId,
    places: &'a [Place],
    skips: &'a [Case],
    tests: &TestsOfSkips,
) -> Result<Vec<Subject<'a>>> {
    let mut failing: HashMap<SkipId, Vec<_>> = HashMap::default();
    for (skip, lane, count, run) in findings::failing(db, project).await? {
        let place = places.iter().find(|place| place.id == lane);
        failing.entry(skip).or_default().extend(place.map(|place| (place, count, run)));
    }
    let file_names = coverage::file_names(db, project).await?;
    let subject = |skip: &'a Case| {
        let mut tests =
            Vec::from_iter(tests.get(&skip.id).into_iter().flatten().map(|key| key.test));
        tests.sort_unstable();
        Subject {
            skip,
            tests,
            lanes: Vec::new(),
            is_file_known: named_file(&skip.selector, &skip.pattern)
                .is_some_and(|name| file_names.contains(name)),
            failing: failing.remove(&skip.id).unwrap_or_default(),
        }
    };
    Ok(skips.iter().map(subject).collect())
}

async fn weigh(
    db: &mut Db,
    lane: LaneId,
    skips: &[&Case],
    tests: &TestsOfSkips,
    skip_lanes: &mut SkipLanes,
) -> Result<()> {
    let keys_of = |skip: &Case| tests.get(&skip.id).map_or(&[][..], Vec::as_slice);
    let keys: BTreeSet<TestKey> = skips.iter().flat_map(|skip| keys_of(skip)).copied().collect();
    let (pasts, has_older_runs) = evidence::pasts(db, lane, &Vec::from_iter(keys)).await?;
    let mut found: Vec<_> = skips
        .iter()
        .map(|skip| Evidence::of(skip, keys_of(skip).iter().filter_map(|key| pasts.get(&key.test))))
        .collect();
    evidence::name_samples(db, found.iter_mut().flatten().flat_map(Evidence::samples).collect())
        .await?;
    for (skip, new) in skips.iter().zip(found) {
        let Some(InScope { evidence: stored, .. }) = skip_lanes.get_mut(&(skip.id, lane)) else {
            continue;
        };
        *stored = match (stored.take().filter(|_| has_older_runs), new) {
            (Some(old), Some(new)) => Some(Evidence { needed: new.needed.or(old.needed), ..new }),
            (Some(old), None) => Some(Evidence { ran_anyway: None, ..old }),
            (None, new) => new,
        };
    }
    Ok(())
}

fn hidden<'a>(
    subjects: &'a [Subject<'a>],
    found: &[Vec<Judgement>],
) -> Vec<(&'a str, &'a Target, usize)> {
    let mut hidden: HashMap<(&str, &Target), HashSet<TestId>> = HashMap::default();
    for (subject, found) in subjects.iter().zip(found) {
        let is_idle = subject.skip.pull_number.is_some()
            || SkipEntry::lets_tests_run(&subject.skip.mechanism)
            || found.iter().any(|one| one.finding <= Finding::Malformed);
        let places: BTreeSet<_> = subject
            .lanes
            .iter()
            .map(|(place, _, _)| (place.branch.as_str(), &place.target))
            .collect();
        places
            .into_iter()
            .filter(|_| !is_idle)
            .for_each(|place| hidden.entry(place).or_default().extend(&subject.tests));
    }
    hidden.into_iter().map(|((branch, target), tests)| (branch, target, tests.len())).collect()
}
