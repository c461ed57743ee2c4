//! Reads the skip lists of a file, a folder or a commit, with the commit that added each entry.

use std::{io::Read, path::Path};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    clients::git::{FileChange, Repo},
    model::{Commit, MentionOrigin, RepoName, SkipEntry},
    recognize::{TicketFinder, TicketScope, glob, regex},
    reports,
    skips::{self, MARKERS},
    store::skip_lists::{Scan, ScannedList, ScannedSkip},
};

const MAX_LIST_BYTES: u64 = 16 << 20;

pub struct Scanner<'a> {
    pub tickets: &'a TicketFinder,
    pub scope: TicketScope<'a>,
    /// Patterns of the paths to read.
    pub files: Option<&'a [String]>,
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
        match (repo, revision) {
            (repo, None) if !is_folder => {
                self.single_file(path, &repo.map(|repo| repo.prefix()).unwrap_or_default())
            }
            (Some(repo), Some(revision)) if is_folder => self.commit(&repo, repo.commit(revision)?),
            (_, Some(_)) => bail!("--rev needs a git checkout or bare repository"),
            (Some(repo), None) if repo.is_bare() => self.commit(&repo, repo.commit("HEAD")?),
            (Some(repo), None) if repo.prefix().is_empty() => {
                let paths = repo.files_with(MARKERS, None)?;
                let history = repo.commit("HEAD").ok().map(|head| (&repo, head));
                self.lists(paths, history, |name| read_file(&path.join(name)))
            }
            (repo, None) => {
                let prefix = repo.map(|repo| repo.prefix()).unwrap_or_default();
                let files = walkdir::WalkDir::new(path)
                    .into_iter()
                    .filter_entry(|entry| entry.file_name() != ".git");
                let small = |entry: &walkdir::DirEntry| {
                    entry.metadata().is_ok_and(|m| m.is_file() && m.len() <= MAX_LIST_BYTES)
                };
                let names = files.flatten().filter(small).filter_map(|entry| {
                    Some(format!("{prefix}{}", entry.path().strip_prefix(path).ok()?.to_str()?))
                });
                let scan = self.lists(names.collect(), None, |name| {
                    read_file(&path.join(&name[prefix.len()..]))
                })?;
                Ok(Scan { is_whole: prefix.is_empty(), ..scan })
            }
        }
    }

    pub fn commit(&self, repo: &Repo, commit: Commit) -> Result<Scan> {
        let sha = commit.sha.clone();
        let scan =
            self.lists(repo.files_with(MARKERS, Some(&sha))?, Some((repo, commit)), |path| {
                repo.read(&sha, path)
            })?;
        Ok(Scan { is_whole: repo.prefix().is_empty(), ..scan })
    }

    fn single_file(&self, path: &Path, folder: &str) -> Result<Scan> {
        let name = format!("{folder}{}", path.file_name().unwrap_or_default().to_string_lossy());
        let entries = skips::scan(&name, &text_of(&read_file(path)?)?)
            .context("it is no skip list; give an ini file or shell script with pytest's --deselect or --ignore")??;
        let skips = entries.into_iter().map(|entry| self.with_origin(entry, &[])).collect();
        Ok(Scan { lists: vec![ScannedList { path: name, skips: Ok(skips) }], ..Scan::default() })
    }

    fn lists(
        &self,
        mut paths: Vec<String>,
        history: Option<(&Repo, Commit)>,
        read: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<Scan> {
        paths.retain(|path| {
            self.files
                .map_or(!skips::is_for_other_hardware(path), |files| glob::matches_any(files, path))
        });
        paths.sort();
        let mut lists = Vec::new();
        for path in paths {
            let entries = match read(&path).and_then(|bytes| text_of(&bytes)) {
                Ok(text) if !MARKERS.iter().any(|marker| text.contains(marker)) => continue,
                Ok(text) => skips::scan(&path, &text)
                    .unwrap_or(Ok(Vec::new()))
                    .map_err(|error| error.to_string()),
                Err(error) => Err(format!("{error:#}")),
            };
            let changes = match (&entries, &history) {
                (Ok(entries), _) if entries.is_empty() => continue,
                (Ok(_), Some((repo, head))) => repo.changes(&head.sha, &path)?,
                _ => Vec::new(),
            };
            let skips = entries.map(|all| {
                all.into_iter().map(|entry| self.with_origin(entry, &changes)).collect()
            });
            lists.push(ScannedList { path, skips });
        }
        Ok(Scan { commit: history.map(|(_, head)| head), is_whole: true, lists })
    }

    /// The origin is the commit that brought the pattern in. Blame would name whoever last touched
    /// the line, such as by adding a backslash to it for the next entry.
    fn with_origin(&self, entry: SkipEntry, changes: &[FileChange]) -> ScannedSkip {
        let brings = |change: &&FileChange| {
            occurrences(&change.added, &entry.pattern)
                > occurrences(&change.removed, &entry.pattern)
        };
        let added_by = changes.iter().find(brings).map(|change| change.commit.clone());
        let mut mentions =
            self.tickets.mentions(&entry.reason, self.scope, MentionOrigin::SourceComment);
        if let Some(commit) = &added_by {
            mentions.extend(self.tickets.mentions(
                &commit.message,
                self.scope,
                MentionOrigin::Commit,
            ));
        }
        ScannedSkip { entry, added_by, mentions }
    }
}

/// How often the pattern stands whole in lines that are not comments.
fn occurrences(lines: &str, pattern: &str) -> usize {
    let continues = |c: char| c.is_alphanumeric() || "_:/[.".contains(c);
    let is_whole = |&(at, _): &(usize, &str)| {
        let line = lines[..at].rsplit('\n').next().unwrap_or_default();
        !line.ends_with(continues)
            && !lines[at + pattern.len()..].starts_with(continues)
            && !line.trim_start().starts_with('#')
    };
    lines.match_indices(pattern).filter(is_whole).count()
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_LIST_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn text_of(bytes: &[u8]) -> Result<String> {
    ensure!(
        bytes.len() as u64 <= MAX_LIST_BYTES,
        "it is larger than the limit of {} MiB for a skip list",
        MAX_LIST_BYTES >> 20
    );
    Ok(std::io::read_to_string(reports::to_utf8(bytes)?)?)
}
