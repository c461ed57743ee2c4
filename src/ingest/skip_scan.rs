//! Reads the skip lists of a file, a folder or a commit, with the commit that added each entry.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use foldhash::{HashMap, HashSet};

use super::source_tree;
use crate::{
    clients::git::{Repo, history::Line},
    config::Config,
    model::{Commit, MentionOrigin, Reading, RepoName, Selector, SkipEntry},
    recognize::{TicketScope, glob, regex},
    skips::{self, Tree},
    store::skips::lists::{Scan, ScannedList, ScannedSkip},
};

pub struct Scanner<'a> {
    pub config: &'a Config,
    pub scope: TicketScope<'a>,
    /// Patterns of the paths to read.
    pub files: Option<&'a [String]>,
    /// The path, pattern and repeat of each skip whose origin is stored, and need not be looked for.
    pub known: &'a HashSet<(String, String, i32)>,
}

/// The GitHub repository that a path is a checkout of, by its `origin`.
pub fn repository_of(path: &Path) -> Option<RepoName> {
    let url = Repo::discover(folder_of(path))?.origin_url()?;
    let name = regex!(r"^(?:https?://[^/]+/|ssh://[^/]+/|\w+@[^:/]+:)([^/]+/[^/]+?)(?:\.git)?/?$")
        .captures(&url)?;
    name[1].parse().ok()
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        _ if path.is_dir() => path,
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}

impl Scanner<'_> {
    pub fn path(&self, path: &Path, revision: Option<&str>) -> Result<Scan> {
        let is_folder = path.metadata()?.is_dir();
        let repo = Repo::discover(folder_of(path));
        let prefix = repo.as_ref().map(Repo::prefix).unwrap_or_default();
        match (repo, revision) {
            (_, None) if !is_folder => self.single_file(path, &prefix),
            (Some(repo), Some(revision)) if is_folder => self.commit(&repo, repo.commit(revision)?),
            (_, Some(_)) => bail!("--rev needs a git checkout or bare repository"),
            (Some(repo), None) if repo.is_bare() => self.commit(&repo, repo.commit("HEAD")?),
            (repo, None) => {
                let mut scan =
                    self.tree(&source_tree::of_folder(path, &prefix, repo.as_ref())?, |_| true);
                if let Some((repo, head)) =
                    repo.and_then(|repo| repo.commit("HEAD").ok().map(|head| (repo, head)))
                {
                    self.add_origins(&repo, head, &mut scan)?;
                }
                Ok(scan)
            }
        }
    }

    pub fn commit(&self, repo: &Repo, commit: Commit) -> Result<Scan> {
        let mut scan = self.tree(&source_tree::of_commit(repo, &commit.sha)?, |_| true);
        self.add_origins(repo, commit, &mut scan)?;
        Ok(scan)
    }

    /// The skips that a pull request's head adds to its branch, and the entries that it takes out.
    pub fn pull(
        &self,
        repo: &Repo,
        branch: &str,
        head: Commit,
    ) -> Result<(Scan, Vec<(String, SkipEntry)>)> {
        let (base, changed) = repo.changed_since_fork(branch, &head.sha)?;
        let is_changed = |path: &str| changed.iter().any(|own| own == path);
        let scan = |sha: &str| -> Result<Scan> {
            Ok(self.tree(&source_tree::of_some(repo, sha, is_changed)?, is_changed))
        };
        let (before, mut after) = (scan(&base)?, scan(&head.sha)?);
        let unread: Vec<String> = after
            .lists
            .iter()
            .filter(|list| list.skips.is_err())
            .map(|list| list.path.clone())
            .collect();
        let mut gone: Vec<(String, SkipEntry)> = Vec::new();
        for list in before.lists.into_iter().filter(|list| !unread.contains(&list.path)) {
            gone.extend(
                list.skips.into_iter().flatten().map(|skip| (list.path.clone(), skip.entry)),
            );
        }
        for skips in after.lists.iter_mut().filter_map(|list| list.skips.as_mut().ok()) {
            skips.retain(|ScannedSkip { entry, .. }| {
                let same = gone.iter().position(|(_, old)| {
                    (&old.mechanism, &old.pattern, &old.scope)
                        == (&entry.mechanism, &entry.pattern, &entry.scope)
                });
                same.map(|index| gone.remove(index)).is_none()
            });
        }
        after.lists.retain(|list| list.skips.as_ref().is_ok_and(|skips| !skips.is_empty()));
        // No patch is made against a pull request.
        after.lists.iter_mut().for_each(|list| list.text = None);
        Ok((Scan { commit: Some(head), is_whole: true, ..after }, gone))
    }

    fn single_file(&self, path: &Path, folder: &str) -> Result<Scan> {
        let name = format!("{folder}{}", path.file_name().unwrap_or_default().to_string_lossy());
        let tree = source_tree::of_file(path, &name)?;
        ensure!(
            skips::is_list(&tree, &name),
            "it is no skip list; docs/skips.md names the kinds that are read"
        );
        if skips::is_for_other_hardware(&name) {
            tracing::warn!("{name} is for other hardware by its name, so its skips are not ROCm's");
        }
        let mut scan = self.tree(&tree, |_| true);
        match scan.lists.first().map(|list| &list.skips) {
            Some(Err(problem)) => bail!("{problem}"),
            Some(Ok(_)) => {}
            None => scan.lists.push(ScannedList {
                text: tree.original(&name).map(str::to_owned),
                path: name,
                skips: Ok(Vec::new()),
                reading: Reading::Unknown,
            }),
        }
        Ok(scan)
    }

    fn tree(&self, tree: &Tree, is_wanted: impl Fn(&str) -> bool) -> Scan {
        let is_ours = |path: &str| {
            self.files
                .map_or(!skips::is_for_other_hardware(path), |files| glob::matches_any(files, path))
        };
        let found = skips::scan(tree, &self.config.targets, &self.config.predicates, |path| {
            is_wanted(path) && is_ours(path)
        });
        let lists = found.lists.into_iter().map(|list| ScannedList {
            skips: list
                .entries
                .map(|entries| entries.into_iter().map(|entry| self.with_tickets(entry)).collect()),
            text: tree.original(&list.path).map(str::to_owned),
            path: list.path,
            reading: list.reading,
        });
        Scan {
            commit: None,
            is_whole: tree.is_whole,
            lists: lists.collect(),
            emptied: Vec::new(),
            named_files: found.named_files,
        }
    }

    pub fn with_tickets(&self, entry: SkipEntry) -> ScannedSkip {
        let mentions =
            self.config.tickets.mentions(&entry.reason, self.scope, MentionOrigin::SourceComment);
        ScannedSkip { entry, added_by: None, mentions }
    }

    fn add_origins(&self, repo: &Repo, head: Commit, scan: &mut Scan) -> Result<()> {
        let (mut lines, mut skips) = (Vec::new(), Vec::new());
        for list in &mut scan.lists {
            let mut repeats: HashMap<String, i32> = HashMap::default();
            for skip in list.skips.iter_mut().flatten() {
                let SkipEntry { line, pattern, excerpt, selector, .. } = &skip.entry;
                let count = repeats.entry(pattern.clone()).or_default();
                *count += 1;
                let text = excerpt
                    .lines
                    .get((line - excerpt.first_line).unsigned_abs() as usize)
                    .map_or("", |text| text.trim());
                let is_named = text.contains(pattern.as_str())
                    && !matches!(
                        selector,
                        Selector::Functions(_)
                            | Selector::Callers { .. }
                            | Selector::GtestCases { .. }
                    );
                let token = if is_named {
                    pattern
                } else {
                    text.split("  #").next().unwrap_or(text).trim_end_matches(',')
                };
                if !token.is_empty()
                    && !self.known.contains(&(list.path.clone(), pattern.clone(), *count))
                {
                    lines.push(Line {
                        path: list.path.clone(),
                        number: line.unsigned_abs() as usize,
                        token: token.to_owned(),
                    });
                    skips.push(skip);
                }
            }
        }
        for (skip, origin) in skips.into_iter().zip(repo.origins(&head.sha, lines)?) {
            let message = origin.as_ref().map_or("", |commit| commit.message.as_str());
            skip.mentions.extend(self.config.tickets.mentions(
                message,
                self.scope,
                MentionOrigin::Commit,
            ));
            skip.added_by = origin;
        }
        scan.commit = Some(head);
        Ok(())
    }
}
