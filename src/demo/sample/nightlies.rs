//! A week of nightlies in TheRock's shape: a release run that builds each family, and a dispatched
//! run that tests it. Much of its red has no test name.

use std::path::Path;

use anyhow::Result;
use chrono::TimeDelta;

use super::{
    night_bumps::Submodules,
    night_logs::{self, Origin},
    night_plot::{self, BUILD_ERROR, COMPONENTS, Fate, LAST_NIGHT, Machine, Night, POOLS, Pool},
    plot::{Calendar, TODAY},
};
use crate::{
    demo::{
        git_history::{self, NewCommit},
        world::{Commit, Pull, Repo, Run},
    },
    model::Time,
};

const TESTED: &str = "ROCm/TheRock";
const RELEASES: &str = "ROCm/rockrel";
const BUILD_TIME: TimeDelta = TimeDelta::minutes(70);
const BROKEN_BUMP: i32 = 7412;

/// The repository that is tested, and the one in which its nightlies run.
pub fn repos(folder: &Path, calendar: Calendar, submodules: &Submodules) -> Result<[Repo; 2]> {
    let start_of = |night: Night| calendar.morning(TODAY - LAST_NIGHT + night) - BUILD_TIME;
    let commit_of = |night: Night| {
        let (message, files) = submodules.landing(night);
        NewCommit {
            branch: "main".into(),
            message,
            at: start_of(night) - TimeDelta::hours(6),
            files,
        }
    };
    let commits = Vec::from_iter((0..=LAST_NIGHT).map(commit_of));
    let (mut tested, shas) = with_history(folder, TESTED, &commits)?;
    let own_commit =
        NewCommit { message: "Release each night".into(), files: Vec::new(), ..commit_of(0) };
    let (mut releases, own_shas) = with_history(folder, RELEASES, &[own_commit])?;
    for (night, commit) in (0..).zip(&shas) {
        releases.runs.extend(nightly(night, &own_shas[0], commit, start_of(night)));
    }
    add_broken_bump(&mut tested, &folder.join(TESTED), submodules, start_of(LAST_NIGHT))?;
    Ok([tested, releases])
}

/// They are most of the sample's jobs, so the demo pulls them after all else.
pub fn take_earlier_nights(repos: &mut [Repo]) -> Vec<Run> {
    let Some(runs) = release_runs(repos) else { return Vec::new() };
    let last_night = runs.iter().rposition(|run| run.event == "schedule");
    runs.drain(..last_night.unwrap_or(0)).collect()
}

pub fn add_earlier_nights(repos: &mut [Repo], earlier: Vec<Run>) {
    if let Some(runs) = release_runs(repos) {
        runs.splice(..0, earlier);
    }
}

fn release_runs(repos: &mut [Repo]) -> Option<&mut Vec<Run>> {
    Some(&mut repos.iter_mut().find(|repo| repo.name == RELEASES)?.runs)
}

fn with_history(folder: &Path, name: &str, commits: &[NewCommit]) -> Result<(Repo, Vec<String>)> {
    let folder = folder.join(name);
    let mut repo = Repo::new(name, &git_history::clone_url(&folder));
    let shas = git_history::commit_all(&folder, commits)?;
    repo.commits.extend(commits.iter().zip(&shas).map(|(commit, sha)| Commit {
        branch: commit.branch.clone(),
        sha: sha.clone(),
        message: commit.message.clone(),
        at: commit.at,
    }));
    Ok((repo, shas))
}

fn nightly(night: Night, own_commit: &str, commit: &str, start: Time) -> Vec<Run> {
    let mut release =
        Run { event: "schedule".into(), ..Run::new("release", "main", own_commit, start) };
    release.title = Some("Nightly release".into());
    let origin = Origin { repository: TESTED, commit, release_run: release.id };
    let mut runs = Vec::new();
    for pool in &POOLS {
        let is_broken = night_plot::is_build_broken(pool, night);
        add_build(&mut release, pool, &origin, is_broken.then_some(BUILD_ERROR));
        if !is_broken {
            let mut tests = Run::new("test_artifacts", "main", own_commit, start + BUILD_TIME);
            tests.event = "workflow_dispatch".into();
            tests.title = Some(format!("Tests of the nightly on {}", pool.family));
            add_tests(&mut tests, pool, &origin, night, |component, machine| {
                night_plot::fate(component, pool, machine, night)
            });
            runs.push(tests);
        }
    }
    runs.insert(0, release);
    runs
}

fn add_build(run: &mut Run, pool: &Pool, origin: &Origin<'_>, error: Option<&str>) {
    let name = format!("{} / Build Math Libs ({})", pool.os, pool.family);
    let job = run.add_job(&name, &format!("{}-builder", pool.os.to_lowercase()));
    if let Some(error) = error {
        job.fail_at("Build").print(&night_logs::build(origin, error));
    }
}

/// A failed sanity check keeps all other jobs from starting.
fn add_tests(
    run: &mut Run,
    pool: &Pool,
    origin: &Origin<'_>,
    night: Night,
    fate_of: impl Fn(&str, &Machine) -> Fate,
) {
    for (place, component) in
        ["sanity"].into_iter().chain(COMPONENTS.split_whitespace()).enumerate()
    {
        let machine = night_plot::machine(component, place, pool, night);
        let fate = fate_of(component, &machine);
        let job = run.add_job(&format!("Test {component} ({})", pool.family), machine.label);
        job.take_minutes(fate.minutes())
            .print(&night_logs::test(origin, pool, &machine, component, fate));
        job.waited = TimeDelta::minutes(machine.minutes_waited);
        job.runner = machine.runner;
        match fate {
            Fate::Passes | Fate::Takes(_) => continue,
            Fate::Stops { step, .. } => job.fail_at(step),
            Fate::Fails { .. } | Fate::IsTooSlow => job.fail(),
        };
        if component == "sanity" {
            return;
        }
    }
}

/// An open pull request that does not build on Linux, so that only Windows is tested.
fn add_broken_bump(
    repo: &mut Repo,
    folder: &Path,
    submodules: &Submodules,
    at: Time,
) -> Result<()> {
    let (title, files) = submodules.next_bump();
    let head = NewCommit { branch: "main".into(), message: title.clone(), at, files };
    let head_sha = git_history::commit_pull(folder, BROKEN_BUMP, head)?;
    let mut run = Run { event: "pull_request".into(), ..Run::new("ci", "bump", &head_sha, at) };
    let origin = Origin { repository: TESTED, commit: &head_sha, release_run: run.id };
    let [linux, .., windows] = &POOLS;
    let error =
        "hip_stream.cpp:96:14: error: too few arguments to function call, expected 3, have 2";
    add_build(&mut run, linux, &origin, Some(error));
    add_build(&mut run, windows, &origin, None);
    add_tests(&mut run, windows, &origin, LAST_NIGHT, |_, _| Fate::Passes);
    repo.runs.push(run);
    repo.pulls.push(Pull {
        number: BROKEN_BUMP,
        title,
        base: "main".into(),
        head_branch: "bump".into(),
        head_sha,
        updated_at: at,
        ..Pull::default()
    });
    Ok(())
}
