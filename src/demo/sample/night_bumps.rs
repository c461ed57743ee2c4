//! The submodules of the repository that the nightlies test, and the commits that bump them. One is
//! a source and so has a mirror. The other is read through the API.

use anyhow::{Context, Result};

use super::{
    night_plot::{self, Night},
    plot::{Calendar, TODAY},
};
use crate::{
    demo::{
        git_history::{gitmodules, submodule_at},
        world::{Commit, Repo},
    },
    model::text::short_sha,
};

const LIBRARIES: &str = "ROCm/rocm-libraries";
const SYSTEMS: &str = "ROCm/rocm-systems";

/// Each with the file that it changes. The first is where the sample starts.
const SYSTEMS_COMMITS: [(&str, &str); 6] = [
    ("Start the release notes (#5101)", "CHANGELOG.md"),
    ("rocr: Rename the query for a queue's state (#5140)", "projects/rocr-runtime/core/queue.cpp"),
    ("amdsmi: Report the fan's speed in percent (#5144)", "projects/amdsmi/src/fan.cc"),
    ("Describe the stream priorities (#5171)", "projects/hip/docs/streams.rst"),
    ("clr: Give each stream a priority (#5178)", "projects/clr/hipamd/src/hip_stream.cpp"),
    ("rocprofiler: Flush the buffers at exit (#5183)", "projects/rocprofiler/src/buffer.cpp"),
];

/// A commit's message and files.
pub type Change = (String, Vec<(String, String)>);

pub struct Submodules {
    pub systems: Repo,
    /// Where it is before its bump, and after it.
    libraries: [String; 2],
}

impl Submodules {
    pub fn new(sources: &[Repo], calendar: Calendar) -> Result<Self> {
        let libraries = sources.iter().find(|repo| repo.name == LIBRARIES);
        let on_day = |day| {
            let commits = libraries.iter().flat_map(|repo| &repo.commits);
            let last = commits.rev().find(|commit| commit.at < calendar.morning(day));
            last.map(|commit| commit.sha.clone()).context("the libraries have no commits")
        };
        let mut systems = Repo::new(SYSTEMS, "");
        for (day, (title, path)) in (TODAY - 6..).zip(SYSTEMS_COMMITS) {
            let sha = blake3::hash(title.as_bytes()).to_hex()[..40].to_owned();
            systems.changed_files.insert(sha.clone(), vec![path.to_owned()]);
            let at = calendar.morning(day);
            systems.commits.push(Commit { branch: "main".into(), sha, message: title.into(), at });
        }
        Ok(Self { systems, libraries: [on_day(TODAY - 8)?, on_day(TODAY - 4)?] })
    }

    /// The commit that is new in that night.
    pub fn landing(&self, night: Night) -> Change {
        let [old_libraries, new_libraries] = &self.libraries;
        match night {
            0 => {
                let files = vec![
                    gitmodules(&[LIBRARIES, SYSTEMS]),
                    ("rocm-libraries".to_owned(), submodule_at(old_libraries)),
                    ("rocm-systems".to_owned(), submodule_at(self.systems_at(0))),
                ];
                ("Add the submodules".to_owned(), files)
            }
            3 => bump("rocm-libraries", old_libraries, new_libraries),
            5 => bump("rocm-systems", self.systems_at(0), self.systems_at(2)),
            _ => (night_plot::landing(night).to_owned(), Vec::new()),
        }
    }

    /// That of the open pull request.
    pub fn next_bump(&self) -> Change {
        bump("rocm-systems", self.systems_at(2), self.systems_at(5))
    }

    fn systems_at(&self, place: usize) -> &str {
        &self.systems.commits[place].sha
    }
}

fn bump(path: &str, from: &str, to: &str) -> Change {
    let title = format!("Bump {path} from {} to {}", short_sha(from), short_sha(to));
    (title, vec![(path.to_owned(), submodule_at(to))])
}
