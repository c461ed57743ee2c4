//! Brings what is derived from runs, skips and pull requests together up to date. It follows the
//! storing of any of them, and makes up for any earlier call that was cut short.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use chrono::Utc;
use foldhash::{HashMap, HashSet};

use super::skip_scan::Scanner;
use crate::{
    config::Config,
    model::{
        Finding, Judgement, LaneId, ProjectId, Purpose, Reading, RepositoryId, Scope, Selector,
        SkipEntry, SkipId, Target, TestId,
    },
    recognize::TicketScope,
    store::{
        Db, Store,
        ci::repositories,
        counts,
        failures::sightings,
        pulls::{changes, named_tests},
        results::{lanes, outcomes::TestKey},
        reviews::category_rules,
        skips::{
            coverage,
            evidence::{self, InScope, SkipLanes},
            findings,
            lists::{self, Scan, ScannedList, SkipSource},
            reasons,
        },
    },
    triage::{
        categories,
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
        changed_reasons.extend(save_reasons(db, config, name, project, lanes).await?);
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
                failing: failing.remove(&skip.id).unwrap_or_default(),
            }
        })
        .collect();
    let found = judge(&subjects, &config.targets);
    findings::save(db, project, &subjects, &found).await?;
    findings::save_hidden(db, project, &hidden(&subjects, &found)).await?;
    let mut changed = findings::refresh_tickets(db, &ids).await?;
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

/// `lanes` are those of one branch. Returns the skips with a ticket whose tests changed.
async fn save_reasons(
    db: &mut Db,
    config: &Config,
    name: &str,
    project: ProjectId,
    lanes: &[&Place],
) -> Result<Vec<SkipId>> {
    let place = lanes[0];
    let cites_jira =
        |reason: &str| config.tickets.references(reason).iter().any(|key| !key.contains('#'));
    let mut seen = reasons::seen(db, lanes, cites_jira).await?;
    let rules = category_rules::load(db, name).await?;
    seen.retain(|one| {
        cites_jira(&one.reason)
            || categories::is_debt(rules.for_message(&one.reason).of_test(&one.path))
    });
    if seen.is_empty() && !reasons::has_source(db, project, &place.branch).await? {
        return Ok(Vec::new());
    }
    let repository = match place.repository {
        Some(id) => Some(repositories::get(db, id).await?),
        None => None,
    };
    let scanner = Scanner {
        config,
        scope: repository.as_ref().map(TicketScope::of).unwrap_or_default(),
        files: None,
        known: &HashSet::default(),
    };
    let lists = seen.chunk_by(|a, b| a.path == b.path).map(|file| {
        let skips = file.iter().map(|one| {
            scanner.with_tickets(SkipEntry {
                mechanism: "reported".into(),
                pattern: one.reason.clone(),
                selector: Selector::Reason,
                scope: Scope {
                    targets: one.targets.iter().map(|name| name.as_str().into()).collect(),
                    ..Scope::default()
                },
                reason: one.reason.clone(),
                ..SkipEntry::default()
            })
        });
        ScannedList {
            path: file[0].path.clone(),
            skips: Ok(skips.collect()),
            reading: Reading::Unknown,
        }
    });
    let source = SkipSource {
        project: name,
        repository: place.repository,
        folder: lists::REPORTS,
        branch: &place.branch,
        ..SkipSource::default()
    };
    lists::save(
        db,
        &source,
        &Scan { is_whole: true, lists: lists.collect(), ..Scan::default() },
        Utc::now(),
    )
    .await?;
    Ok(reasons::cover(db, project, place, &seen).await?)
}
