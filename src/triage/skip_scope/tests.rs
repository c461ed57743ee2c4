use super::*;

/// An entry of a list on `main`, for every target.
pub fn skip() -> Case {
    Case {
        id: SkipId(1),
        list_id: 1,
        repository: Some(RepositoryId(1)),
        branch: "main".into(),
        covers_all_branches: false,
        variants: None,
        pull_number: None,
        path: "skips.ini".into(),
        line: 3,
        mechanism: "pytest-deselect".into(),
        pattern: "t.py::a".into(),
        selector: Selector::IdPrefix,
        scope: Scope::default(),
        prefix: None,
        configured_prefix: None,
        added_at: None,
        read_findings: Vec::new(),
    }
}

/// A lane of the branch that [`skip`] is on.
pub fn lane() -> Place {
    Place {
        id: LaneId(1),
        repository: Some(RepositoryId(1)),
        branch: "main".into(),
        is_default_branch: true,
        target: "gfx942".into(),
        variant: String::new(),
        purpose: Purpose::Health,
        rocm_version: None,
    }
}

fn of_target(target: &str) -> Place {
    Place { target: target.into(), ..lane() }
}

fn of_variant(variant: &str) -> Place {
    Place { variant: variant.into(), ..lane() }
}

fn of_branch(branch: &str) -> Place {
    Place { branch: branch.into(), ..lane() }
}

fn of_rocm(version: &str) -> Place {
    Place { rocm_version: Some(version.into()), ..lane() }
}

fn fits(scope: &Scope, place: Place) -> Fit {
    fit(scope, &place, &Targets::default())
}

fn reaches(skip: &Case, place: Place, has_own_list: bool) -> bool {
    !lanes_of(skip, &[place], &Targets::default(), |_, _| has_own_list).is_empty()
}

fn lanes_of_component(component: &str, variants: &[&str]) -> Vec<(String, Fit)> {
    let scope = Scope { component: Some(component.into()), ..Scope::default() };
    let places: Vec<Place> = variants.iter().copied().map(of_variant).collect();
    let lanes = lanes_of(&Case { scope, ..skip() }, &places, &Targets::default(), |_, _| false);
    lanes.into_iter().map(|(place, fit)| (place.variant.clone(), fit)).collect()
}

#[test]
fn a_scope_without_limits_holds_on_every_target_but_cuda() {
    assert_eq!(fits(&Scope::default(), lane()), Fit::Yes);
    assert_eq!(fits(&Scope::default(), of_target(Target::unknown().as_str())), Fit::Yes);
    assert_eq!(fits(&Scope::default(), of_target("cuda")), Fit::No);
}

#[test]
fn a_family_takes_in_its_chips() {
    let scope = Scope { targets: vec!["gfx110X".into()], ..Scope::default() };
    assert_eq!(fits(&scope, of_target("gfx1100")), Fit::Yes);
    assert_eq!(fits(&scope, of_target("gfx1201")), Fit::No);
}

#[test]
fn a_lane_that_does_not_name_its_chip_may_be_of_the_listed_one() {
    let scope = Scope { targets: vec!["gfx1100".into()], ..Scope::default() };
    assert_eq!(fits(&scope, of_target("gfx110X")), Fit::Maybe);
    assert_eq!(fits(&scope, of_target(Target::unknown().as_str())), Fit::Maybe);
    assert_eq!(fits(&scope, of_target("gfx120X")), Fit::No);
}

#[test]
fn an_excepted_target_is_left_out() {
    let scope = Scope { except_targets: vec!["gfx1100".into()], ..Scope::default() };
    assert_eq!(fits(&scope, of_target("gfx1100")), Fit::No);
    assert_eq!(fits(&scope, of_target("gfx110X")), Fit::Maybe);
    assert_eq!(fits(&scope, of_target("gfx942")), Fit::Yes);
}

#[test]
fn a_lane_is_on_linux_unless_its_variant_says_otherwise() {
    let on = |os: &str| Scope { os: Some(os.into()), ..Scope::default() };
    assert_eq!(fits(&on("linux"), lane()), Fit::Yes);
    assert_eq!(fits(&on("windows"), lane()), Fit::No);
    assert_eq!(fits(&on("windows"), of_variant("rocblas Windows")), Fit::Yes);
    assert_eq!(fits(&on("linux"), of_variant("wsl")), Fit::No);
}

#[test]
fn a_range_of_rocm_versions_has_its_start_and_not_its_end() {
    let scope = Scope {
        rocm_from: Some("7.2".into()),
        rocm_below: Some("7.10".into()),
        ..Scope::default()
    };
    assert_eq!(fits(&scope, of_rocm("7.1.9")), Fit::No);
    assert_eq!(fits(&scope, of_rocm("7.2.0")), Fit::Yes);
    assert_eq!(fits(&scope, of_rocm("7.9")), Fit::Yes);
    assert_eq!(fits(&scope, of_rocm("7.10.0")), Fit::No);
}

#[test]
fn a_lane_that_does_not_tell_its_rocm_version_may_be_in_any_range() {
    let from = Scope { rocm_from: Some("7.2".into()), ..Scope::default() };
    let below = Scope { rocm_below: Some("7.2".into()), ..Scope::default() };
    assert_eq!(fits(&from, lane()), Fit::Maybe);
    assert_eq!(fits(&below, lane()), Fit::Maybe);
}

#[test]
fn a_framework_s_version_holds_only_on_the_branch_named_for_it() {
    let scope = Scope { version: Some("2.1".into()), ..Scope::default() };
    assert_eq!(fits(&scope, of_branch("release/2.1")), Fit::Yes);
    assert_eq!(fits(&scope, of_branch("release/2.12")), Fit::No);
    assert_eq!(fits(&scope, of_branch("main")), Fit::No);
}

#[test]
fn a_tier_is_ruled_out_only_by_another_tier() {
    let scope = Scope { configuration: Some("quick standard".into()), ..Scope::default() };
    assert_eq!(fits(&scope, of_variant("rocprim standard")), Fit::Yes);
    assert_eq!(fits(&scope, of_variant("rocprim full")), Fit::No);
    assert_eq!(fits(&scope, of_variant("rocprim")), Fit::Maybe);
}

#[test]
fn a_sanitizer_has_to_be_named_by_the_lane() {
    let scope = Scope { configuration: Some("asan".into()), ..Scope::default() };
    assert_eq!(fits(&scope, of_variant("rocprim asan")), Fit::Yes);
    assert_eq!(fits(&scope, of_variant("rocprim")), Fit::No);
}

#[test]
fn a_condition_leaves_a_lane_in_doubt_unless_another_limit_rules_it_out() {
    let scope =
        Scope { condition: Some("big".into()), targets: vec!["gfx942".into()], ..Scope::default() };
    assert_eq!(fits(&scope, of_target("gfx942")), Fit::Maybe);
    assert_eq!(fits(&scope, of_target("gfx950")), Fit::No);
}

#[test]
fn a_skip_keeps_to_its_branch_unless_its_source_covers_all() {
    assert!(reaches(&skip(), lane(), true));
    assert!(!reaches(&skip(), of_branch("release/2"), true));
    assert!(reaches(&Case { covers_all_branches: true, ..skip() }, of_branch("release/2"), true));
}

#[test]
fn a_source_keeps_to_the_variants_that_it_is_configured_for() {
    let skip = Case { variants: Some("therock*".into()), covers_all_branches: true, ..skip() };
    assert!(reaches(&skip, of_variant("therock inductor"), true));
    assert!(!reaches(&skip, of_variant("inductor"), true));
}

#[test]
fn another_repository_borrows_a_list_that_it_lacks_but_no_skip_in_a_test() {
    let fork = || Place { repository: Some(RepositoryId(2)), ..lane() };
    assert!(reaches(&skip(), fork(), false));
    assert!(!reaches(&skip(), fork(), true));
    let in_test = Case { selector: Selector::Functions(Default::default()), ..skip() };
    assert!(!reaches(&in_test, fork(), false));
}

#[test]
fn what_was_imported_without_a_repository_goes_with_any() {
    assert!(reaches(&skip(), Place { repository: None, ..lane() }, true));
    assert!(reaches(&Case { repository: None, ..skip() }, lane(), true));
}

#[test]
fn a_library_s_skip_keeps_to_the_lanes_named_for_it() {
    let lanes = lanes_of_component("hip_tests", &["HIP-tests asan", "rocfft", ""]);
    assert_eq!(lanes, [("HIP-tests asan".to_owned(), Fit::Yes)]);
}

#[test]
fn where_no_lane_is_named_for_the_library_only_a_plain_lane_is_sure() {
    let lanes = lanes_of_component("rocprim", &["", "nightly"]);
    assert_eq!(lanes, [(String::new(), Fit::Yes), ("nightly".to_owned(), Fit::Maybe)]);
}
