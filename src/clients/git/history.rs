//! The commit that brought a line in. Blame would name whoever last touched it, such as by adding
//! a backslash for the next entry, and would take a process and a walk of history per file.

use std::{collections::BTreeMap, io::BufRead};

use anyhow::{Context, Result};

use super::repo::{COMMIT_FORMAT, Repo, parse_commit};
use crate::model::{BumpCommit, BumpContents, Commit, Time, text::regex};

const FORMAT: &str = "--format=%x00%P%n%H %ct%n%B%n%x00";
/// How many renames and merges a line is followed through.
const MAX_HOPS: usize = 12;

#[derive(Clone)]
pub struct Line {
    pub path: String,
    /// From one.
    pub number: usize,
    /// What makes it the same line after an edit or a move.
    pub token: String,
}

/// A line that is still being followed.
struct Trail {
    /// Its place among those asked for.
    index: usize,
    line: Line,
}

/// Lines of one file that a commit brought in, as far as its first parent tells.
struct Ending {
    commit: Commit,
    parents: Vec<String>,
    is_new_file: bool,
    trails: Vec<Trail>,
}

struct Hunk {
    old_length: usize,
    new_length: usize,
    new_start: usize,
}

#[derive(Default)]
struct FileChange {
    is_created: bool,
    hunks: Vec<Hunk>,
    /// With their numbers before the change.
    removed: Vec<(usize, String)>,
    added: Vec<String>,
}

impl Repo {
    /// The first-parent history back to a time, each commit with the files that it changed.
    pub fn commits_since(&self, head: &str, since: Time) -> Result<Vec<(Commit, Vec<String>)>> {
        self.commits_with_files(head, &format!("--since={}", since.to_rfc3339()))
    }

    /// The newest commits on `to`'s first parents that `from` lacks, and how many there are in all.
    pub fn commits_between(&self, from: &str, to: &str, limit: usize) -> Result<BumpContents> {
        let range = format!("{from}..{to}");
        let total = self.text(&["rev-list", "--count", "--first-parent", &range, "--"])?;
        let newest = self.commits_with_files(&range, &format!("--max-count={limit}"))?;
        let commits = newest.into_iter().rev();
        Ok(BumpContents {
            commits: commits
                .map(|(commit, files)| BumpCommit { commit, files: Some(files) })
                .collect(),
            total: total.trim().parse()?,
            is_rollback: false,
        })
    }

    /// `limit` is an option of `git log`.
    fn commits_with_files(&self, range: &str, limit: &str) -> Result<Vec<(Commit, Vec<String>)>> {
        let log = self.text(&[
            "log",
            "--first-parent",
            "-m",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            COMMIT_FORMAT,
            limit,
            range,
            "--",
        ])?;
        let parts: Vec<&str> = log.split('\0').skip(1).collect();
        let files = |names: &str| {
            names.lines().filter(|name| !name.is_empty()).map(str::to_owned).collect()
        };
        Ok(parts
            .chunks_exact(2)
            .filter_map(|commit| Some((parse_commit(commit[0])?, files(commit[1]))))
            .collect())
    }

    /// The branch's commits whose messages have the text.
    pub fn commits_with(&self, branch: &str, text: &str) -> Result<Vec<Commit>> {
        let grep = format!("--grep={text}");
        let head = format!("refs/heads/{branch}");
        let log = self.text(&[
            "log",
            "--max-count=200",
            "--fixed-strings",
            "--no-show-signature",
            COMMIT_FORMAT,
            &grep,
            &head,
            "--",
        ])?;
        Ok(log.split('\0').skip(1).step_by(2).filter_map(parse_commit).collect())
    }

    /// `None` for a line that is not in the commit, or is older than the history at hand.
    pub fn origins(&self, commit: &str, lines: Vec<Line>) -> Result<Vec<Option<Commit>>> {
        let mut origins = vec![None; lines.len()];
        let is_shallow = self.text(&["rev-parse", "--is-shallow-repository"])?.trim() == "true";
        let trails = lines.into_iter().enumerate().map(|(index, line)| Trail { index, line });
        let mut starts = BTreeMap::from([(commit.to_owned(), Vec::from_iter(trails))]);
        for _ in 0..MAX_HOPS {
            for (start, trails) in std::mem::take(&mut starts) {
                let located = self.located(&start, trails)?;
                for ending in self.walk(&start, located)? {
                    let is_cut_off = is_shallow && ending.parents.is_empty();
                    for trail in &ending.trails {
                        origins[trail.index] = (!is_cut_off).then(|| ending.commit.clone());
                    }
                    if let Some((next_start, trails)) = self.continuation(ending) {
                        starts.entry(next_start).or_default().extend(trails);
                    }
                }
            }
        }
        Ok(origins)
    }

    /// The commit from which the trails go on. A merge got their lines from its branch, and a new
    /// file may have them from its old name.
    fn continuation(&self, ending: Ending) -> Option<(String, Vec<Trail>)> {
        match ending.parents.as_slice() {
            [_, branch, ..] => Some((branch.clone(), ending.trails)),
            [parent] if ending.is_new_file => {
                let trails = self.renamed(&ending.commit.sha, ending.trails)?;
                Some((parent.clone(), trails))
            }
            _ => None,
        }
    }

    /// Each trail at the nearest line that has its token. One that is not there ends.
    fn located(&self, commit: &str, trails: Vec<Trail>) -> Result<BTreeMap<String, Vec<Trail>>> {
        let mut by_path: BTreeMap<String, Vec<Trail>> = BTreeMap::new();
        for trail in trails {
            by_path.entry(trail.line.path.clone()).or_default().push(trail);
        }
        let paths: Vec<String> = by_path.keys().cloned().collect();
        self.read_each(commit, &paths, |path, bytes| {
            let text = String::from_utf8_lossy(bytes.unwrap_or_default());
            if let Some(trails) = by_path.get_mut(path) {
                trails.retain_mut(|trail| trail.line.move_to_nearest((1..).zip(text.lines())));
            }
        })?;
        by_path.retain(|_, trails| !trails.is_empty());
        Ok(by_path)
    }

    /// Goes back along first parents, and finds the commits at which the trails end.
    fn walk(&self, start: &str, mut open: BTreeMap<String, Vec<Trail>>) -> Result<Vec<Ending>> {
        let mut endings = Vec::new();
        if open.is_empty() {
            return Ok(endings);
        }
        let mut log = self.command(&[
            "-c",
            "core.quotePath=false",
            "log",
            "--first-parent",
            "-m",
            "--root",
            "--patch",
            "--unified=0",
            "--no-renames",
            "--no-color",
        ]);
        log.args([
            "--no-ext-diff",
            "--no-textconv",
            "--no-show-signature",
            "--no-relative",
            "--no-prefix",
            FORMAT,
            start,
            "--",
        ]);
        log.args(open.keys().map(|path| format!(":(top,literal){path}")));
        self.stream(&mut log, |output| {
            let mut parts = output
                .split(0)
                .skip(1)
                .map_while(Result::ok)
                .map(|part| String::from_utf8_lossy(&part).into_owned());
            while let Some((head, patch)) = parts.next().zip(parts.next()) {
                let (parents, rest) = head.split_once('\n').unwrap_or_default();
                let commit = parse_commit(rest).context("git's log cannot be read")?;
                for (path, change) in changes_in(&patch) {
                    let Some(trails) = open.get_mut(path) else { continue };
                    let ended: Vec<Trail> =
                        trails.extract_if(.., |trail| !change.undo(&mut trail.line)).collect();
                    if !ended.is_empty() {
                        endings.push(Ending {
                            commit: commit.clone(),
                            parents: parents.split_whitespace().map(str::to_owned).collect(),
                            is_new_file: change.is_created,
                            trails: ended,
                        });
                    }
                }
                if open.values().all(Vec::is_empty) {
                    break;
                }
            }
            Ok(())
        })?;
        Ok(endings)
    }

    /// The trails under the name that their file had before the commit, if that renamed it.
    fn renamed(&self, commit: &str, mut trails: Vec<Trail>) -> Option<Vec<Trail>> {
        let listing = self
            .text(&[
                "diff-tree",
                "-r",
                "-z",
                "-M",
                "--no-commit-id",
                "--name-status",
                "--diff-filter=R",
                commit,
            ])
            .ok()?;
        let fields: Vec<&str> = listing.split_terminator('\0').collect();
        let (renames, _) = fields.as_chunks::<3>();
        let path = &trails.first()?.line.path;
        let [_status, old_path, _] = renames.iter().find(|[_, _, new_path]| new_path == path)?;
        for trail in &mut trails {
            trail.line.path = (*old_path).to_owned();
        }
        Some(trails)
    }
}

impl Line {
    fn is_in(&self, text: &str) -> bool {
        let continues = |c: char| c.is_alphanumeric() || c == '_';
        let is_whole = |(at, _)| {
            let before = &text[..at];
            let after = &text[at + self.token.len()..];
            !before.ends_with(continues)
                && !after.starts_with(continues)
                && !after.starts_with("::")
        };
        !text.trim_start().starts_with('#') && text.match_indices(&self.token).any(is_whole)
    }

    fn move_to_nearest<'a>(&mut self, lines: impl Iterator<Item = (usize, &'a str)>) -> bool {
        let nearest = lines
            .filter(|(_, text)| self.is_in(text))
            .map(|(number, _)| number)
            .min_by_key(|number| number.abs_diff(self.number));
        nearest.inspect(|&number| self.number = number).is_some()
    }
}

impl FileChange {
    /// Gives the line its number before the change. False if the change brought it in.
    fn undo(&self, line: &mut Line) -> bool {
        let mut before = line.number;
        for &Hunk { old_length, new_length, new_start } in &self.hunks {
            if (new_start..new_start + new_length).contains(&line.number) {
                // A decorator that goes here and comes there is another skip.
                let is_near = |number: usize| {
                    !line.token.starts_with('@')
                        || number.abs_diff(before) <= old_length.max(new_length) + 3
                };
                let removed: Vec<(usize, &str)> = self
                    .removed
                    .iter()
                    .filter(|(number, _)| is_near(*number))
                    .map(|(number, text)| (*number, text.as_str()))
                    .collect();
                let is_repeated = self.added.iter().filter(|text| line.is_in(text)).count()
                    > self.removed.iter().filter(|(_, text)| line.is_in(text)).count();
                line.number = before;
                return !(is_repeated && old_length == 0)
                    && line.move_to_nearest(removed.into_iter());
            }
            if new_start + new_length.max(1) <= line.number {
                before = (before + old_length).saturating_sub(new_length);
            }
        }
        line.number = before;
        true
    }
}

fn changes_in(patch: &str) -> Vec<(&str, FileChange)> {
    let files = patch.split("\ndiff --git ").filter_map(|file| {
        let (header, hunks) = file.split_at(file.find("\n@@")?);
        let path = header.rsplit_once("\n+++ ")?.1.trim_end_matches('\t');
        let mut change =
            FileChange { is_created: header.contains("\nnew file mode"), ..FileChange::default() };
        let mut old_number = 0;
        for line in hunks.lines() {
            if let Some(text) = line.strip_prefix('-') {
                change.removed.push((old_number, text.to_owned()));
                old_number += 1;
            } else if let Some(text) = line.strip_prefix('+') {
                change.added.push(text.to_owned());
            } else if let Some(range) =
                regex!(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?").captures(line)
            {
                let number = |group| {
                    range.get(group).and_then(|text| text.as_str().parse().ok()).unwrap_or(1)
                };
                old_number = number(1);
                change.hunks.push(Hunk {
                    old_length: number(2),
                    new_start: number(3),
                    new_length: number(4),
                });
            }
        }
        Some((path, change))
    });
    files.collect()
}
