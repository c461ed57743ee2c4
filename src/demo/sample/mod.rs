//! Six weeks of made-up CI. Each project has a file that tells what happens to its tests.

mod jax;
mod libraries;
mod logs;
mod night_bumps;
mod night_logs;
mod night_plot;
mod nightlies;
mod plot;
mod pytorch;
mod reports;
mod sources;
mod tickets;
mod tour;

use std::path::Path;

use anyhow::Result;
use chrono::{SubsecRound, TimeDelta};
pub use nightlies::{add_earlier_nights, take_earlier_nights};
pub use tickets::{known_issues, tickets};
pub use tour::tour;

use self::plot::{Branch, Calendar, Day, Landing, Project, Rig, TODAY};
use super::{
    git_history::{self, NewCommit},
    world::{self, Check, Commit, Pull, Repo, Run},
};
use crate::model::Time;

pub const HISTORY: TimeDelta = TimeDelta::days(TODAY as i64 + 1);

/// The demo's settings, as a user would write them.
pub fn settings(standin_url: &str) -> String {
    include_str!("settings.toml").replace("{stand-in}", standin_url)
}

/// A pull request from long before the sample, which someone has asked for.
pub fn old_pull(repo: &str) -> Option<i32> {
    (repo == "pytorch/pytorch").then_some(26_300)
}

/// Makes the repositories, with their git history under `folder`.
pub fn repos(folder: &Path, now: Time) -> Result<Vec<Repo>> {
    let calendar = Calendar { today: now.trunc_subsecs(0) - TimeDelta::hours(3) };
    let projects =
        [pytorch::upstream(), pytorch::fork(), jax::project(), jax::plugin(), libraries::project()];
    let built = projects.iter().map(|project| build(project, &folder.join(project.repo), calendar));
    let mut repos = built.collect::<Result<Vec<Repo>>>()?;
    let submodules = night_bumps::Submodules::new(&repos, calendar)?;
    repos.extend(nightlies::repos(folder, calendar, &submodules)?);
    repos.push(submodules.systems);
    Ok(repos)
}

fn build(project: &Project, folder: &Path, calendar: Calendar) -> Result<Repo> {
    let mut repo = Repo::new(project.repo, &git_history::clone_url(folder));
    repo.default_branch = project.branches[0].name.into();
    let mut numbers = project.first_pull..;
    for branch in &project.branches {
        let landings = landings(project, branch, &mut numbers);
        let commits: Vec<NewCommit> = (landings.iter())
            .map(|landing| NewCommit {
                branch: branch.name.into(),
                message: landing.commit_message(),
                at: calendar.morning(landing.day) - TimeDelta::hours(2),
                files: landing.files.clone(),
            })
            .collect();
        let shas = git_history::commit_all(folder, &commits)?;
        for ((landing, commit), sha) in landings.iter().zip(&commits).zip(shas) {
            let pull = repo.pulls.push_mut(Pull {
                merge_sha: landing.trailer.is_none().then(|| sha.clone()),
                ..landing.pull(branch.name, commit.at)
            });
            if let Some(name) = landing.tested_as {
                let mut run = Run {
                    event: "pull_request".into(),
                    ..Run::new(
                        project.workflow,
                        &pull.head_branch,
                        &pull.head_sha,
                        calendar.morning(landing.day - 1) + TimeDelta::hours(5),
                    )
                };
                add_jobs(
                    project,
                    &Branch { name, rigs: branch.rigs[..2].to_vec(), ..Branch::default() },
                    landing.day - 1,
                    &mut run,
                )?;
                repo.runs.push(run);
            }
            repo.commits.push(Commit {
                branch: branch.name.into(),
                sha: sha.clone(),
                message: commit.message.clone(),
                at: commit.at,
            });
            if branch.runs_on(landing.day) {
                let mut run =
                    Run::new(project.workflow, branch.name, &sha, calendar.morning(landing.day));
                run.message.clone_from(&commit.message);
                run.committed_at = commit.at;
                add_jobs(project, branch, landing.day, &mut run)?;
                repo.runs.push(run);
            }
        }
        for open in &branch.open_pulls {
            let at = calendar.morning(open.day);
            let head = NewCommit {
                branch: branch.name.into(),
                message: open.commit_message(),
                at,
                files: open.files.clone(),
            };
            let head_sha = git_history::commit_pull(folder, open.number, head)?;
            let pull = repo.pulls.push_mut(Pull { head_sha, ..open.pull(branch.name, at) });
            repo.checks.extend(open.checks.iter().map(|(name, title, text)| {
                let conclusion = if text.is_empty() { "success" } else { "failure" };
                Check {
                    text: text.clone(),
                    ..Check::new(&pull.head_sha, name, conclusion, title, pull.updated_at)
                }
            }));
        }
    }
    Ok(repo)
}

/// The branch's own landings, and an everyday one for each other day on which it is tested.
fn landings(
    project: &Project,
    branch: &Branch,
    numbers: &mut impl Iterator<Item = i32>,
) -> Vec<Landing> {
    let mut all = branch.landings.clone();
    let quiet_days = (0..=TODAY)
        .filter(|&day| branch.runs_on(day) && branch.landings.iter().all(|told| told.day != day));
    for (day, number) in quiet_days.zip(numbers) {
        all.push(Landing::new(
            day,
            number,
            project.everyday_titles[number as usize % project.everyday_titles.len()],
        ));
    }
    all.sort_by_key(|landing| landing.day);
    all
}

fn add_jobs(project: &Project, branch: &Branch, day: Day, run: &mut Run) -> Result<()> {
    let has_stopped = |rig: &&Rig| {
        project
            .stopped
            .iter()
            .any(|&(name, target, last)| (name, target) == (branch.name, rig.target) && day > last)
    };
    for rig in branch.rigs.iter().filter(|rig| !has_stopped(rig)) {
        for shard in 1..=rig.shards {
            let (job_name, artifact_name) = (project.names)(rig, shard);
            let job = run.add_job(&job_name, rig.label);
            job.runner = format!("{}-{}", rig.label, plot::runner_on(day));
            if project.lost_shards.contains(&(branch.name, rig.target, day)) && shard == rig.shards
            {
                job.fail_at("Pull the Docker image").print("##[error]no space left on device");
                continue;
            }
            let results = project.results(branch.name, rig, shard, day);
            job.print(&(project.log)(rig, &results));
            if results.iter().any(plot::Case::failed) {
                job.fail();
            }
            let artifact_name = artifact_name.replace("{job}", &job.id.to_string());
            let files = (project.report_files)(&results);
            if !files.is_empty() {
                run.add_artifact(&artifact_name, world::zip(files)?);
            }
        }
    }
    Ok(())
}

const fn rig(target: &'static str, label: &'static str, shards: usize) -> Rig {
    Rig { target, label, shards }
}
