use super::{CellState::*, *};
use crate::model::{JobId, Os, PipelineId};

/// Jobs are written as `component os target result`. `build` and `sanity` have those roles.
fn jobs(lines: &[&str]) -> Vec<GridJob> {
    let job = |(id, line): (i64, &&str)| {
        let [component, os, target, result] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let role = match component {
            "build" => Role::Build,
            "sanity" => Role::Sanity,
            _ => Role::Test,
        };
        let place = Place {
            component: component.into(),
            os: Os::named(os).unwrap(),
            target: target.into(),
        };
        let known = JobResult::ALL.into_iter().find(|known| known.as_str() == result);
        GridJob {
            id: JobId(id),
            pipeline: PipelineId(1),
            role,
            place,
            result: known.unwrap_or(JobResult::Passed),
            has_failed_test: result == "muted",
        }
    };
    (1..).zip(lines).map(job).collect()
}

pub fn grid(occasion: Occasion, now: &[&str], earlier: &[&[&str]]) -> Grid {
    let now = jobs(now);
    let earlier: Vec<_> = earlier.iter().map(|lines| jobs(lines)).collect();
    let facts = Facts {
        jobs: &now.iter().collect::<Vec<_>>(),
        earlier: &earlier.iter().map(|jobs| jobs.iter().collect()).collect::<Vec<_>>(),
        occasion,
        is_running: false,
    };
    Grid::of(&facts, &Targets::new(&[]))
}

fn states(grid: &Grid) -> Vec<CellState> {
    grid.cells.iter().map(|cell| cell.state).collect()
}

const GREEN: &[&str] =
    &["blas linux gfx942 passed", "blas linux gfx1201 passed", "blas windows gfx1201 passed"];

#[test]
fn a_failed_build_blocks_what_it_serves_for_as_long_as_it_fails() {
    let broken: &[&str] =
        &["build linux gfx120X failed", "blas linux gfx942 passed", "blas windows gfx1201 passed"];
    let found = grid(Occasion::Schedule, broken, &[broken, broken, broken, GREEN]);
    assert_eq!(states(&found), [Passed, Blocked, Passed]);
    assert_eq!(found.cells[1].history, [Some(Passed), Some(Blocked), Some(Blocked), Some(Blocked)]);
    assert_eq!(found.untested[0].because, "the build failed on Linux gfx120X");
    assert_eq!(
        found.sentence(),
        "1 of 3 jobs failed; gfx1201 on Linux went untested; since the pipeline before, nothing \
         turned red or recovered."
    );
}

#[test]
fn what_did_not_start_is_missing_only_on_a_schedule_and_only_for_a_while() {
    let fewer = &GREEN[..2];
    assert_eq!(states(&grid(Occasion::Schedule, fewer, &[GREEN])), [Passed, Passed, Missing]);
    assert_eq!(states(&grid(Occasion::Push, fewer, &[GREEN])), [Passed, Passed]);
    let long_gone = grid(Occasion::Schedule, fewer, &[fewer, fewer, fewer, GREEN]);
    assert_eq!(states(&long_gone), [Passed, Passed]);
}

#[test]
fn a_cell_is_as_bad_as_its_worst_shard() {
    let state = |second: &str| {
        let second = format!("blas linux gfx942 {second}");
        grid(Occasion::Push, &["blas linux gfx942 passed", &second], &[]).cells[0].state
    };
    let found = ["failed", "muted", "cancelled", "running", "skipped"].map(state);
    assert_eq!(found, [Failed, Failed, Missing, Running, Passed]);
}

#[test]
fn new_and_recovered_go_by_the_last_pipeline_that_ran_it() {
    let now = ["blas linux gfx942 failed", "fft linux gfx942 passed", "rand linux gfx942 failed"];
    let before = ["blas linux gfx942 passed", "fft linux gfx942 failed"];
    let found = grid(Occasion::Push, &now, &[&["build linux any failed"], &before]);
    assert_eq!(
        found.cells.iter().map(|cell| cell.is_new).collect::<Vec<_>>(),
        [true, false, false]
    );
    let changes = "blas on Linux gfx942 turned red, and fft on Linux gfx942 recovered.";
    assert!(found.sentence().ends_with(changes));
    assert_eq!(grid(Occasion::Pull, &now, &[&before]).sentence(), "2 of 3 jobs failed.");
}

#[test]
fn a_gate_that_nothing_has_ever_passed_still_leaves_its_target_untested() {
    let now = [
        "sanity linux gfx950 failed",
        "${{matrix}} linux gfx950 skipped",
        "build windows any failed",
        "blas linux gfx942 passed",
    ];
    let found = grid(Occasion::Pull, &now, &[]);
    assert_eq!(states(&found), [Passed]);
    assert_eq!(Untested::listed(&found.untested), "gfx950 on Linux, and every target on Windows");
    assert!(grid(Occasion::Pull, &["build linux any failed"], &[]).untested.is_empty());
}
