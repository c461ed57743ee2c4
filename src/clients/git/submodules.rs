//! A repository's submodules, and the commits that move them.

use anyhow::Result;

use super::repo::Repo;
use crate::model::{Time, text::regex};

/// Raw diffs that show submodules, whatever the user's settings or `.gitmodules` say.
const RAW: [&str; 4] = ["--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];

pub struct Submodule {
    pub path: String,
    pub url: String,
}

/// A submodule that goes from one commit to another.
pub struct Move {
    /// The commit that makes the change.
    pub made_by: String,
    pub path: String,
    pub from: String,
    pub to: String,
}

impl Repo {
    /// Empty if the revision has no `.gitmodules` that git can read.
    pub fn submodules(&self, revision: &str) -> Vec<Submodule> {
        let file = format!("--blob={revision}:.gitmodules");
        let listing = self.text(&["config", "--no-includes", "--null", &file, "--list"]);
        let listing = listing.unwrap_or_default();
        let settings = Vec::from_iter(listing.split('\0').filter_map(|one| one.split_once('\n')));
        let with_url = |(key, path): &(&str, &str)| {
            let url_key = format!("{}.url", key.strip_suffix(".path")?);
            let (_, url) = settings.iter().find(|(key, _)| *key == url_key)?;
            Some(Submodule { path: (*path).to_owned(), url: (*url).to_owned() })
        };
        settings.iter().filter_map(with_url).collect()
    }

    /// Along the first parents, back to a time.
    pub fn moves_since(&self, head: &str, since: Time, of: &[Submodule]) -> Result<Vec<Move>> {
        if of.is_empty() {
            return Ok(Vec::new());
        }
        let since = format!("--since={}", since.to_rfc3339());
        let mut log = self.command(&["-c", "core.quotePath=false", "log", "--first-parent", "-m"]);
        log.args(RAW).args(["--no-show-signature", "--format=%x00%H", &since, head, "--"]);
        log.args(of.iter().map(|submodule| format!(":(top,literal){}", submodule.path)));
        let log = self.output_of(&mut log, "log")?;
        let log = String::from_utf8_lossy(&log);
        let commits = log.split('\0').filter_map(|commit| commit.split_once('\n'));
        Ok(commits.flat_map(|(sha, diff)| moves_in(diff, sha)).collect())
    }

    /// What the commit has changed since it left the branch.
    pub fn moves_since_fork(&self, branch: &str, commit: &str) -> Result<Vec<Move>> {
        let base = self.fork_point(branch, commit)?;
        let mut diff = self.command(&["-c", "core.quotePath=false", "diff-tree", "-r"]);
        let diff = self.output_of(diff.args(RAW).args([&base, commit]), "diff-tree")?;
        Ok(moves_in(&String::from_utf8_lossy(&diff), commit))
    }
}

fn moves_in(diff: &str, made_by: &str) -> Vec<Move> {
    let lines = regex!(r"(?m)^:160000 160000 (?<from>[0-9a-f]+) (?<to>[0-9a-f]+) M\t(?<path>.+)$");
    let moves = lines.captures_iter(diff).map(|line| Move {
        made_by: made_by.to_owned(),
        path: line["path"].to_owned(),
        from: line["from"].to_owned(),
        to: line["to"].to_owned(),
    });
    moves.collect()
}
