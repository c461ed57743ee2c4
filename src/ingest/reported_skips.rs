//! Stores the skips that are known only by the reason that reports give.

use std::hash::{Hash, Hasher};

use anyhow::Result;
use chrono::Utc;
use foldhash::HashSet;
use xxhash_rust::xxh3::Xxh3Default;

use super::skip_scan::Scanner;
use crate::{
    config::Config,
    model::{ProjectId, Reading, Scope, Selector, SkipEntry, SkipId},
    recognize::TicketScope,
    skips,
    store::{
        Db,
        ci::repositories,
        reviews::category_rules,
        skips::{
            lists::{self, Scan, ScannedList, SkipSource},
            reasons::{self, Bases, Seen},
        },
    },
    triage::{categories, skip_scope::Place},
};

/// `lanes` are those of one branch. Only the files that have given something else than last time
/// are looked at. Returns the skips that are new or have changed.
pub async fn save(
    db: &mut Db,
    config: &Config,
    name: &str,
    project: ProjectId,
    lanes: &[&Place],
) -> Result<Vec<SkipId>> {
    let place = lanes[0];
    let sets = reasons::latest_sets(db, project, lanes).await?;
    let explained = reasons::explained(db, project, place).await?;
    let rules = category_rules::load(db, name).await?;
    let of_all_files = digest((skips::VERSION, &rules.text, &config.tickets));
    let mut bases = Bases::default();
    for file in sets.chunk_by(|a, b| a.path == b.path) {
        let path = &file[0].path;
        bases.insert(path.clone(), digest((of_all_files, file, explained.get(path))));
    }
    let stored = reasons::bases(db, project, place).await?;
    let has_source = stored.is_some();
    let stored = stored.unwrap_or_default();
    let has_changed = |path: &String| stored.get(path) != bases.get(path);

    let changed_sets = Vec::from_iter(sets.iter().filter(|set| has_changed(&set.path)));
    let explained = explained.iter().filter(|(path, _)| has_changed(path));
    let explained = Vec::from_iter(explained.flat_map(|(_, tests)| tests).copied());
    let cites_jira =
        |reason: &str| config.tickets.references(reason).iter().any(|key| !key.contains('#'));
    let mut seen = reasons::seen(db, &changed_sets, &explained, cites_jira).await?;
    seen.retain(|one| {
        cites_jira(&one.reason)
            || categories::is_debt(rules.for_message(&one.reason).of_test(&one.path))
    });
    if seen.is_empty() && !has_source {
        return Ok(Vec::new());
    }

    let mut changed = Vec::new();
    if stored != bases {
        let former_paths = Vec::from_iter(stored.keys().filter(|path| has_changed(path)));
        changed = save_lists(db, config, name, place, &seen, &former_paths).await?;
        changed.extend(reasons::cover(db, project, place, &seen).await?);
        reasons::save_bases(db, project, place, &bases).await?;
    }
    reasons::date(db, project, lanes).await?;
    Ok(changed)
}

fn digest(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Those of `former_paths` in which nothing is `seen` lose their skips.
async fn save_lists(
    db: &mut Db,
    config: &Config,
    name: &str,
    place: &Place,
    seen: &[Seen],
    former_paths: &[&String],
) -> Result<Vec<SkipId>> {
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
            text: None,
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
    let emptied = former_paths.iter().map(|&path| path.clone()).collect();
    let scan = Scan { lists: lists.collect(), emptied, ..Scan::default() };
    Ok(lists::save(db, &source, &scan, Utc::now()).await?.written)
}
