//! A bare copy of a remote repository, and the fetching into it.

use std::{fs::File, path::Path, time::Duration};

use anyhow::{Context, Result};
use base64::{Engine, prelude::BASE64_STANDARD};

use super::repo::{Authorization, Repo};
use crate::{config::Secret, model::Commit};

impl Repo {
    /// Makes it if need be, and waits until no other task or process works in it.
    pub fn mirror(
        dir: &Path,
        url: &str,
        token: Option<&Secret>,
        time_limit: Duration,
    ) -> Result<Self> {
        std::fs::create_dir_all(dir)
            .with_context(|| format!("cannot create {}; set GFXTRIAGE_DATA_DIR", dir.display()))?;
        let lock = File::create(dir.join("gfxtriage.flock"))?;
        lock.lock()?;
        remove_leftovers(dir)?;
        let authorization = token.map(|token| {
            let basic = BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose()));
            let header = Secret::new(format!("Authorization: Basic {basic}"));
            Authorization { url: url.to_owned(), header }
        });
        let repo =
            Self { is_mirror: true, time_limit, authorization, _lock: Some(lock), ..Self::at(dir) };
        // One that was made for SHA-256 has never been able to fetch from GitHub, so it is empty.
        if repo.text(&["config", "extensions.objectFormat"]).is_ok_and(|hash| hash.trim() != "sha1")
        {
            std::fs::remove_file(dir.join("config"))?;
            std::fs::remove_file(dir.join("HEAD"))?;
        }
        repo.run(&["init", "--quiet", "--bare"])?;
        Ok(repo)
    }

    /// A mirror that is there already, for reading alone.
    pub fn existing_mirror(dir: &Path) -> Option<Self> {
        Self { is_mirror: true, ..Self::at(dir) }.if_it_exists()
    }

    /// Each branch of the remote, with its head.
    pub fn remote_branches(&self, url: &str) -> Result<Vec<(String, String)>> {
        let listing = self.text(&["ls-remote", "--heads", "--", url])?;
        let branches = listing.lines().filter_map(|line| line.split_once("\trefs/heads/"));
        Ok(branches.map(|(sha, name)| (name.to_owned(), sha.to_owned())).collect())
    }

    pub fn fetch(&self, url: &str, branch: &str) -> Result<()> {
        self.fetch_reference(url, &format!("+refs/heads/{branch}:refs/heads/{branch}"))
    }

    /// A pull request's head. `None` if the remote does not offer it, as just after a force-push.
    pub fn fetch_pull(&self, url: &str, number: i32, sha: &str) -> Result<Option<Commit>> {
        if let Ok(known) = self.commit(sha) {
            return Ok(Some(known));
        }
        // A fork's commit is only to be had by the pull request's reference.
        let reference = format!("refs/pull/{number}/head");
        let is_offered = self.text(&["ls-remote", "--", url, &reference])?.starts_with(sha);
        if is_offered {
            self.fetch_reference(url, &reference)?;
        } else if self.fetch_reference(url, sha).is_err() {
            return Ok(None);
        }
        Ok(self.commit(sha).ok())
    }

    /// Looks for it on the branch first, since that fetch also serves those after it.
    pub fn fetch_commit(&self, url: &str, branch: Option<&str>, sha: &str) -> Result<()> {
        if let Some(branch) = branch.filter(|_| self.commit(sha).is_err()) {
            self.fetch(url, branch)?;
        }
        if self.commit(sha).is_err() {
            self.fetch_reference(url, sha)?;
        }
        Ok(())
    }

    fn fetch_reference(&self, url: &str, reference: &str) -> Result<()> {
        self.run(&["fetch", "--quiet", "--no-tags", "--", url, reference]).map(drop)
    }
}

/// The caller has the mirror to itself, so a killed git left any lock or half of a download there.
fn remove_leftovers(dir: &Path) -> Result<()> {
    let is_loose_objects = |entry: &walkdir::DirEntry| {
        entry.file_name().len() == 2 && entry.path().parent() == Some(&dir.join("objects"))
    };
    let files = walkdir::WalkDir::new(dir).into_iter().filter_entry(|one| !is_loose_objects(one));
    for entry in files.flatten().filter(|entry| entry.file_type().is_file()) {
        let name = entry.file_name().to_string_lossy();
        if name.ends_with(".lock") || name.starts_with("tmp_pack_") {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
