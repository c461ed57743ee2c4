//! Stores the skips that are known only by the reason that reports give.

use anyhow::Result;
use chrono::Utc;
use foldhash::HashSet;

use super::skip_scan::Scanner;
use crate::{
    config::Config,
    model::{ProjectId, Reading, Scope, Selector, SkipEntry, SkipId},
    recognize::TicketScope,
    store::{
        Db,
        ci::repositories,
        reviews::category_rules,
        skips::{
            lists::{self, Scan, ScannedList, SkipSource},
            reasons,
        },
    },
    triage::{categories, skip_scope::Place},
};

/// `lanes` are those of one branch. Returns the skips with a ticket whose tests changed.
pub async fn save(
    db: &mut Db,
    config: &Config,
    name: &str,
    project: ProjectId,
    lanes: &[&Place],
) -> Result<Vec<SkipId>> {
    let place = lanes[0];
    let cites_jira =
        |reason: &str| config.tickets.references(reason).iter().any(|key| !key.contains('#'));
    let mut seen = reasons::seen(db, project, lanes, cites_jira).await?;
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
    lists::save(
        db,
        &source,
        &Scan { is_whole: true, lists: lists.collect(), ..Scan::default() },
        Utc::now(),
    )
    .await?;
    let changed = reasons::cover(db, project, place, &seen).await?;
    reasons::date(db, project, lanes).await?;
    Ok(changed)
}
