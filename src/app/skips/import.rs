//! Stores the skips of a file or a checkout, in place of the earlier ones of the same lists.

use std::path::Path;

use chrono::Utc;
use serde::Serialize;

use super::scan::LocalScan;
use crate::{
    app::{App, Result},
    ingest::judging,
    model::{ShowCount, text::file_name},
    store::{
        Db,
        ci::repositories,
        events,
        results::lanes,
        skips::{
            files::{self, ImportedList},
            lists::{self, Saved, Scan, ScannedList, SkipSource},
        },
    },
    triage::skip_identity,
};

pub struct SkipImport<'a> {
    pub project: &'a str,
    /// `None`: all.
    pub branch: Option<&'a str>,
    /// What the lists' paths have in front of those in reports. `None`: it is inferred.
    pub prefix: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Imported {
    pub lists: usize,
    pub skips: usize,
    /// The patterns of the skips that have come and gone.
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

pub async fn store(
    app: &App,
    actor: &str,
    local: LocalScan,
    command: &SkipImport<'_>,
) -> Result<Imported> {
    let LocalScan { path, repository, mut scan } = local;
    let path = path.canonicalize().unwrap_or(path);
    let mut transaction = app.store.begin().await?;
    let db: &mut Db = &mut transaction;
    lanes::lock_project(db, command.project).await?;
    let repository = match &repository {
        Some(name) => Some(repositories::find_or_create(db, name.as_str()).await?),
        None => None,
    };
    let source = SkipSource {
        project: command.project,
        repository,
        branch: command.branch.unwrap_or_default(),
        covers_all_branches: command.branch.is_none(),
        prefix: command.prefix,
        ..SkipSource::default()
    };
    let names = Vec::from_iter(scan.lists.iter().map(|list| file_name(&list.path)));
    let namesakes = files::imported(db, source.project, source.branch, &names).await?;
    let saved = if path.is_dir() {
        save_folder(db, source, &path, &scan, &namesakes).await?
    } else {
        save_file(db, source, &path, &mut scan, &namesakes).await?
    };

    let (lists, added, removed) = (scan.lists.len(), saved.added.len(), saved.removed.len());
    let detail = format!(
        "{} ({} added, {} removed)",
        lists.counting("list"),
        added.counting("skip"),
        removed.grouped()
    );
    events::record_one(db, actor, &format!("skips {}", command.project), "imported", &detail)
        .await?;
    transaction.commit().await?;
    judging::catch_up_with(&app.store, &app.config, command.project).await?;
    let skips = scan.lists.iter().flat_map(|list| list.skips.iter().flatten()).count();
    Ok(Imported { lists, skips, added: saved.added, removed: saved.removed })
}

/// Lists of it that were stored as loose files become its own, and keep their skips.
async fn save_folder(
    db: &mut Db,
    source: SkipSource<'_>,
    folder: &Path,
    scan: &Scan,
    namesakes: &[ImportedList],
) -> Result<Saved> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let source =
        SkipSource { folder: if source.repository.is_some() { "" } else { &name }, ..source };
    let source_id = lists::save_source(db, &source, scan).await?;
    for loose in namesakes.iter().filter(|stored| stored.is_loose) {
        let is_it = |list: &&ScannedList| {
            is_read_from(loose, &folder.join(&list.path)) || is_version_of(loose, list)
        };
        if let Some(list) = scan.lists.iter().find(is_it) {
            files::adopt(db, loose.id, source_id, &list.path).await?;
        }
    }
    Ok(lists::save(db, &source, scan, Utc::now()).await?)
}

/// It takes the place of the list that was read from the same path, or else of one with its name
/// and most of its entries. Any other list of that name stays.
async fn save_file(
    db: &mut Db,
    source: SkipSource<'_>,
    path: &Path,
    scan: &mut Scan,
    namesakes: &[ImportedList],
) -> Result<Saved> {
    let Some(list) = scan.lists.first_mut() else { return Ok(Saved::default()) };
    if source.repository.is_some() {
        // Its repository knows it by its path.
        return save_folder(db, source, Path::new(""), scan, namesakes).await;
    }
    let from_same_path = namesakes.iter().find(|stored| is_read_from(stored, path));
    let earlier =
        from_same_path.or_else(|| namesakes.iter().find(|stored| is_version_of(stored, list)));
    let is_name_taken = namesakes.iter().any(|stored| stored.is_loose && stored.folder.is_empty());
    let own_folder =
        path.parent().filter(|_| is_name_taken).unwrap_or(Path::new("")).to_string_lossy();
    let source = match earlier {
        Some(stored) => {
            list.path.clone_from(&stored.path);
            SkipSource { repository: stored.repository_id, folder: &stored.folder, ..source }
        }
        None => SkipSource { folder: &own_folder, ..source },
    };
    let saved = lists::save(db, &source, scan, Utc::now()).await?;
    if earlier.is_none_or(|stored| stored.is_loose) {
        let source_id = lists::save_source(db, &source, scan).await?;
        files::note_read_from(db, source_id, &scan.lists[0].path, &path.to_string_lossy()).await?;
    }
    Ok(saved)
}

/// The first release did not note the path, and took any loose file of the name for the same.
fn is_read_from(stored: &ImportedList, path: &Path) -> bool {
    match &stored.read_from {
        Some(own) => Path::new(own) == path,
        None => stored.is_loose && path.is_absolute() && path.ends_with(&stored.path),
    }
}

fn is_version_of(stored: &ImportedList, list: &ScannedList) -> bool {
    let own = Vec::from_iter(list.skips.iter().flatten().map(|skip| skip.entry.pattern.as_str()));
    let patterns = Vec::from_iter(stored.patterns.iter().map(String::as_str));
    file_name(&stored.path) == file_name(&list.path) && skip_identity::are_one_list(&patterns, &own)
}
