//! Brings what is derived from runs, skips and pull requests together up to date. It follows the
//! storing of any of them, and makes up for any earlier call that was cut short.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use foldhash::{HashMap, HashSet};

use super::{reported_skips, skip_trials};
use crate::{
    config::Config,
    model::{
        Finding, Judgement, LaneId, Purpose, RepositoryId, Selector, SkipEntry, SkipId, Target,
        TestId,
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
            findings, tickets,
        },
    },
    triage::{
        skip_evidence::Evidence,
        skip_findings::{Subject, judge},
        skip_scope::{self, Case, Place},
    },
};

pub async fn catch_up(store: &Store, config: &Config) -> Result<()> {
    let mut transaction = store.begin().await?;
    changes::regroup(&mut transaction).await?;
    transaction.commit().await?;
    let projects = lanes::project_names(&mut store.db().await?).await?;
    for name in projects {
        let mut transaction = store.begin().await?;
        skips_of(&mut transaction, config, &name)
            .await
            .with_context(|| format!("cannot judge the skips of {name}"))?;
        transaction.commit().await?;
    }
    Ok(())
}

async fn skips_of(db: &mut Db, config: &Config, name: &str) -> Result<()> {
    let project = lanes::lock_project(db, name).await?;
    named_tests::refresh(db, project, name).await?;
    let changed_lanes = evidence::take_changed_lanes(db, project).await?;
    let places = evidence::places(db, project).await?;
    let job_lanes = evidence::job_lanes(db, project).await?;
    let lanes = places.iter().map(|place| place.id).chain(job_lanes);
    for lane in lanes.filter(|lane| changed_lanes.contains(lane)) {
        sightings::update_streaks(db, lane).await?;
    }
    let mut skips = findings::cases(db, project).await?;
    let changed_skips = coverage::refresh(db, project, &skips).await?;

    let mut branches: BTreeMap<(Option<RepositoryId>, &str), Vec<&Place>> = BTreeMap::new();
    for place in places
        .iter()
        .filter(|place| place.purpose == Purpose::Health && place.target != Target::cuda())
    {
        branches.entry((place.repository, &place.branch)).or_default().push(place);
    }
    branches.retain(|_, lanes| {
        !changed_skips.is_empty() || lanes.iter().any(|lane| changed_lanes.contains(&lane.id))
    });
    let mut changed_reasons = Vec::new();
    for lanes in branches.values() {
        changed_reasons.extend(reported_skips::save(db, config, name, project, lanes).await?);
    }
    if !branches.is_empty() {
        skips = findings::cases(db, project).await?;
    }

    let ids: Vec<SkipId> = skips.iter().map(|skip| skip.id).collect();
    let tests = coverage::tests_of(db, &ids).await?;
    let before = evidence::load(db, project).await?;
    let lists: HashSet<_> = skips
        .iter()
        .map(|skip| (skip.repository, skip.branch.as_str(), skip.path.as_str()))
        .collect();
    let has_list = |place: &Place, path: &str| {
        lists.contains(&(place.repository, place.branch.as_str(), path))
    };
    let scopes: Vec<_> = skips
        .iter()
        .map(|skip| skip_scope::lanes_of(skip, &places, &config.targets, has_list))
        .collect();
    let (mut skip_lanes, mut to_weigh) =
        (SkipLanes::default(), BTreeMap::<LaneId, Vec<&Case>>::new());
    for (skip, lanes) in skips.iter().zip(&scopes) {
        for &(place, fit) in lanes {
            let old = before.get(&(skip.id, place.id));
            skip_lanes.insert(
                (skip.id, place.id),
                InScope { fit, evidence: old.and_then(|old| old.evidence.clone()) },
            );
            if skip.selector != Selector::Reason
                && (old.is_none()
                    || changed_lanes.contains(&place.id)
                    || changed_skips.contains(&skip.id))
            {
                to_weigh.entry(place.id).or_default().push(skip);
            }
        }
    }
    for (lane, skips) in to_weigh {
        weigh(db, lane, &skips, &tests, &mut skip_lanes).await?;
    }
    evidence::save(db, &before, &skip_lanes).await?;

    let mut failing: HashMap<SkipId, Vec<_>> = HashMap::default();
    for (skip, lane, count, run) in findings::failing(db, project).await? {
        failing
            .entry(skip)
            .or_default()
            .extend(places.iter().find(|place| place.id == lane).map(|place| (place, count, run)));
    }
    let file_names = coverage::file_names(db, project).await?;
    let subjects: Vec<Subject<'_>> = skips
        .iter()
        .zip(&scopes)
        .map(|(skip, lanes)| {
            let mut tests: Vec<TestId> =
                tests.get(&skip.id).into_iter().flatten().map(|key| key.test).collect();
            tests.sort_unstable();
            let lanes = lanes.iter().map(|&(place, fit)| {
                (place, fit, skip_lanes[&(skip.id, place.id)].evidence.as_ref())
            });
            Subject {
                skip,
                tests,
                lanes: lanes.collect(),
                is_file_known: named_file(&skip.selector, &skip.pattern)
                    .is_some_and(|name| file_names.contains(name)),
                failing: failing.remove(&skip.id).unwrap_or_default(),
            }
        })
        .collect();
    let mut found = judge(&subjects, &config.targets);
    skip_trials::refresh(db, &config.targets, project, &subjects, &tests).await?;
    skip_trials::add_findings(db, name, &subjects, &mut found).await?;
    findings::save(db, project, &subjects, &found).await?;
    findings::save_hidden(db, project, &hidden(&subjects, &found)).await?;
    let mut changed = tickets::refresh(db, &ids).await?;
    let moved = before
        .keys()
        .filter(|key| !skip_lanes.contains_key(key))
        .chain(skip_lanes.keys().filter(|key| !before.contains_key(key)));
    changed.extend(
        moved
            .map(|(skip, _)| *skip)
            .chain(changed_skips)
            .chain(changed_reasons)
            .collect::<HashSet<_>>(),
    );
    Ok(counts::refresh_for_skips(db, &changed).await?)
}

async fn weigh(
    db: &mut Db,
    lane: LaneId,
    skips: &[&Case],
    tests: &HashMap<SkipId, Vec<TestKey>>,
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
