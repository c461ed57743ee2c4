use super::*;
use crate::{
    model::{LaneId, RepositoryId, Scope, Time},
    triage::skip_scope::tests::{lane, skip},
};

fn day(number: u32) -> Time {
    format!("2026-03-{number:02}T00:00:00Z").parse().unwrap()
}

/// Test 1 is `test_1`, and was last seen in run 1 on 1 March.
fn sample(test: u16) -> Sample {
    Sample {
        tests: 1,
        test: TestId(test.into()),
        name: format!("test_{test}"),
        run: RunId(test.into()),
        at: day(test.into()),
    }
}

fn ran_anyway(sample: Sample) -> Evidence {
    Evidence { ran_anyway: Some(sample), ..Evidence::default() }
}

/// Test 1 has to pass five times in a row.
fn passed(passes: usize) -> Evidence {
    let passing = Some(sample(1));
    Evidence { passing, passes, needed: Some(5), tests: 1, tests_since: 1, ..Evidence::default() }
}

fn failed(test: u16) -> Evidence {
    Evidence { troubled: Some(sample(test)), ..Evidence::default() }
}

fn gfx950() -> Place {
    Place { id: LaneId(2), target: "gfx950".into(), ..lane() }
}

fn release() -> Place {
    Place { id: LaneId(3), branch: "release/2".into(), is_default_branch: false, ..lane() }
}

fn decorator() -> Case {
    Case {
        list_id: 2,
        path: "t.py".into(),
        mechanism: "decorator".into(),
        pattern: "a".into(),
        selector: Selector::Functions(Default::default()),
        ..skip()
    }
}

fn covering<'a>(skip: &'a Case, tests: &[i32]) -> Subject<'a> {
    let tests = tests.iter().copied().map(TestId).collect();
    Subject { skip, tests, lanes: Vec::new(), failing: Vec::new(), is_file_known: true }
}

impl<'a> Subject<'a> {
    fn on(mut self, place: &'a Place, evidence: impl Into<Option<&'a Evidence>>) -> Self {
        self.lanes.push((place, Fit::Yes, evidence.into()));
        self
    }

    fn maybe_on(mut self, place: &'a Place, evidence: impl Into<Option<&'a Evidence>>) -> Self {
        self.lanes.push((place, Fit::Maybe, evidence.into()));
        self
    }

    fn failing_on(mut self, place: &'a Place, tests: i64) -> Self {
        self.failing.push((place, tests, RunId(place.id.0.into())));
        self
    }
}

fn worded(found: &[Judgement]) -> String {
    let line = |one: &Judgement| {
        let runs: Vec<i64> = one.runs.iter().map(|run| run.0).collect();
        format!("{:?} {runs:?}: {}", one.finding, one.evidence)
    };
    found.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The findings of the first skip, a line each, with their runs.
fn first_of(subjects: &[Subject<'_>]) -> String {
    worded(&judge(subjects, &Targets::default())[0])
}

#[test]
fn a_source_shows_an_entry_to_be_malformed_dead_or_redundant() {
    let remarks = [Some("No comma."), Some("No file."), Some("Line 2")];
    assert_eq!(
        worded(&of_source(&Selector::IdPrefix, &Reading::Unknown, remarks)),
        "Malformed []: No comma.\nDead []: No file.\nRedundant []: Line 2 covers all that it does."
    );
}

#[test]
fn only_an_entry_of_a_list_can_be_unread() {
    let unread = Reading::Unread("No workflow names it.".into());
    let found = |skip: Case| worded(&of_source(&skip.selector, &unread, [None; 3]));
    assert_eq!(found(skip()), "Unread []: No workflow names it.");
    assert_eq!(found(decorator()), "");
}

#[test]
fn a_run_that_has_its_test_outweighs_a_source_that_lacks_it() {
    let skip = Case { read_findings: vec![Judgement::new(Finding::Dead, "No file.")], ..skip() };
    assert_eq!(first_of(&[covering(&skip, &[])]), "Dead []: No file.");
    assert_eq!(first_of(&[covering(&skip, &[1])]), "");
}

#[test]
fn a_skip_whose_tests_ran_anyway_is_ineffective() {
    let earlier = ran_anyway(sample(1));
    let later = ran_anyway(Sample { tests: 3, ..sample(2) });
    assert_eq!(
        first_of(&[covering(&skip(), &[1, 2]).on(&gfx950(), &later).on(&lane(), &earlier)]),
        "Ineffective [1, 2]: `test_2` and 2 more ran anyway on gfx942, gfx950 (main), \
         last on 2026-03-02."
    );
}

#[test]
fn a_lane_in_doubt_or_one_that_runs_skipped_tests_on_purpose_shows_no_skip_ineffective() {
    let ran = ran_anyway(sample(1));
    let on_purpose = Place { purpose: Purpose::Evidence, ..lane() };
    assert_eq!(first_of(&[covering(&skip(), &[1]).maybe_on(&lane(), &ran)]), "");
    assert_eq!(first_of(&[covering(&skip(), &[1]).on(&on_purpose, &ran)]), "");
}

#[test]
fn runs_do_not_judge_a_pending_skip_or_one_that_only_reports_show() {
    let ran = ran_anyway(sample(1));
    let pending = Case { pull_number: Some(7), ..skip() };
    let reported = Case { selector: Selector::Reason, ..skip() };
    assert_eq!(first_of(&[covering(&pending, &[1]).on(&lane(), &ran)]), "");
    assert_eq!(first_of(&[covering(&reported, &[1]).on(&lane(), &ran)]), "");
}

/// The findings of an entry that covers no test, in a list of whose two other entries `ran` ran.
fn without_tests(entry: &Case, place: &Place, ran: usize) -> String {
    let other = skip();
    let lane = lane();
    let evidence = ran_anyway(sample(2));
    let mut subjects = vec![covering(entry, &[]).on(place, None)];
    for index in 0..2 {
        subjects.push(covering(&other, &[2]).on(&lane, (index < ran).then_some(&evidence)));
    }
    first_of(&subjects)
}

#[test]
fn an_entry_without_tests_is_dead_once_most_of_its_list_ran() {
    assert_eq!(
        without_tests(&skip(), &lane(), 2),
        "Dead [2]: No run has such a test, though the tests of 2 other entries of its list ran."
    );
    assert_eq!(without_tests(&skip(), &lane(), 1), "");
}

#[test]
fn a_run_of_another_lane_or_list_or_from_before_the_entry_does_not_show_it_dead() {
    assert_eq!(without_tests(&skip(), &gfx950(), 2), "");
    assert_eq!(without_tests(&Case { list_id: 9, ..skip() }, &lane(), 2), "");
    assert_eq!(without_tests(&Case { added_at: Some(day(3)), ..skip() }, &lane(), 2), "");
}

#[test]
fn runs_show_no_skip_dead_that_is_in_a_test_or_picks_by_what_reports_do_not_tell() {
    for selector in [decorator().selector, Selector::Unknown] {
        assert_eq!(without_tests(&Case { selector, ..skip() }, &lane(), 2), "");
    }
}

#[test]
fn the_source_s_word_stands_where_runs_show_the_same_finding() {
    let skip = Case { read_findings: vec![Judgement::new(Finding::Dead, "No file.")], ..skip() };
    assert_eq!(without_tests(&skip, &lane(), 2), "Dead []: No file.");
}

#[test]
fn a_skip_is_removable_once_every_target_has_enough_passes() {
    let found = |passes| {
        first_of(&[covering(&skip(), &[1]).on(&lane(), &passed(6)).on(&gfx950(), &passed(passes))])
    };
    assert_eq!(
        found(5),
        "Removable [1]: Passes in a row: 6 on gfx942 (5 needed), 5 on gfx950 (5 needed)."
    );
    assert_eq!(found(4), "");
}

#[test]
fn a_skip_is_not_removable_while_a_target_of_it_has_no_lane() {
    let scope = Scope { targets: vec!["gfx942".into(), "gfx950".into()], ..Scope::default() };
    assert_eq!(first_of(&[covering(&Case { scope, ..skip() }, &[1]).on(&lane(), &passed(9))]), "");
    assert_eq!(first_of(&[covering(&skip(), &[1])]), "");
}

#[test]
fn a_skip_is_overbroad_where_its_tests_fail_on_one_target_and_pass_on_another() {
    assert_eq!(
        first_of(&[covering(&skip(), &[1]).on(&lane(), &failed(1)).on(&gfx950(), &passed(1))]),
        "Overbroad [1]: Its tests failed on gfx942, but passed on gfx950."
    );
}

#[test]
fn a_skip_is_overbroad_where_it_hides_another_test_than_the_one_that_fails() {
    let found = |failing| {
        let mixed = Evidence { passing: Some(sample(1)), ..failed(failing) };
        first_of(&[covering(&skip(), &[1, 2]).on(&lane(), &mixed)])
    };
    assert_eq!(found(2), "Overbroad [1]: It also hides `test_1`, which passed on gfx942.");
    assert_eq!(found(1), "");
}

#[test]
fn a_skip_with_a_condition_is_never_overbroad() {
    let skip =
        Case { scope: Scope { condition: Some("big".into()), ..Scope::default() }, ..skip() };
    let mixed = Evidence { passing: Some(sample(1)), ..failed(2) };
    assert_eq!(first_of(&[covering(&skip, &[1, 2]).maybe_on(&lane(), &mixed)]), "");
}

/// The findings of an entry that covers tests 1 and 2 on [`lane`].
fn beside(other: Subject<'_>) -> String {
    first_of(&[covering(&skip(), &[1, 2]).on(&lane(), None), other])
}

#[test]
fn an_entry_is_redundant_where_a_skip_in_the_source_covers_all_its_tests_and_lanes() {
    assert_eq!(
        beside(covering(&decorator(), &[1, 2, 3]).on(&lane(), None)),
        "Redundant []: `a` at t.py:3 skips all of its tests, on every lane."
    );
    assert_eq!(beside(covering(&decorator(), &[1, 3]).on(&lane(), None)), "");
    assert_eq!(beside(covering(&decorator(), &[1, 2]).on(&gfx950(), None)), "");
    assert_eq!(beside(covering(&decorator(), &[1, 2]).maybe_on(&lane(), None)), "");
}

#[test]
fn a_listed_pending_reported_or_ineffective_skip_makes_no_entry_redundant() {
    let listed = Case { list_id: 2, ..skip() };
    let pending = Case { pull_number: Some(7), ..decorator() };
    let reported = Case { selector: Selector::Reason, ..decorator() };
    for other in [listed, pending, reported] {
        assert_eq!(beside(covering(&other, &[1, 2]).on(&lane(), None)), "");
    }
    assert_eq!(beside(covering(&decorator(), &[1, 2]).on(&lane(), &ran_anyway(sample(1)))), "");
}

#[test]
fn neither_a_skip_in_the_source_nor_one_without_lanes_is_redundant() {
    let wider = decorator();
    let lane = lane();
    let wider = || covering(&wider, &[1, 2]).on(&lane, None);
    assert_eq!(first_of(&[covering(&decorator(), &[1]).on(&lane, None), wider()]), "");
    assert_eq!(first_of(&[covering(&skip(), &[1]), wider()]), "");
}

#[test]
fn a_skip_is_unported_where_a_release_branch_fails_its_tests() {
    let other_target = Place { id: LaneId(4), target: "gfx950".into(), ..release() };
    assert_eq!(
        first_of(&[covering(&skip(), &[1, 2])
            .failing_on(&release(), 1)
            .failing_on(&other_target, 2)]),
        "Unported [3, 4]: release/2 fails 2 of its tests on gfx942, gfx950, and lacks it."
    );
}

#[test]
fn only_a_merged_copy_in_the_same_file_counts_as_a_port() {
    let found = |copy: Case| {
        first_of(&[covering(&skip(), &[1]).failing_on(&release(), 1), covering(&copy, &[1])])
    };
    let copy = || Case { list_id: 2, branch: "release/2".into(), ..skip() };
    assert_eq!(found(copy()), "");
    assert_eq!(found(Case { list_id: 2, covers_all_branches: true, ..skip() }), "");
    assert!(found(Case { pull_number: Some(7), ..copy() }).ends_with("has it pending in PR #7."));
    assert!(found(Case { path: "other.ini".into(), ..copy() }).ends_with("lacks it."));
}

#[test]
fn no_port_is_due_to_a_default_branch_another_repository_or_a_lane_out_of_scope() {
    let skip =
        Case { scope: Scope { targets: vec!["gfx942".into()], ..Scope::default() }, ..skip() };
    let default_branch = Place { is_default_branch: true, ..release() };
    let fork = Place { repository: Some(RepositoryId(2)), ..release() };
    let other_target = Place { target: "gfx950".into(), ..release() };
    for place in [default_branch, fork, other_target] {
        assert_eq!(first_of(&[covering(&skip, &[1]).failing_on(&place, 1)]), "");
    }
}

#[test]
fn a_port_is_due_to_a_repository_that_borrows_the_list() {
    let fork = Place { repository: Some(RepositoryId(2)), ..lane() };
    let release = Place { repository: fork.repository, ..release() };
    let found = first_of(&[covering(&skip(), &[1]).on(&fork, None).failing_on(&release, 1)]);
    assert!(found.starts_with("Unported"), "{found}");
}

#[test]
fn a_finding_keeps_eight_runs_at_most() {
    let found = with_runs(Finding::Dead, String::new(), (1..20).rev().map(RunId));
    assert_eq!(found.runs, (1..=8).map(RunId).collect::<Vec<_>>());
}
