//! Which lanes a skip bears on.

use crate::{
    model::{Judgement, LaneId, Purpose, RepositoryId, Scope, Selector, SkipId, Target, Time},
    recognize::{Targets, glob, regex},
};

/// A skip, with all that judging it needs.
#[derive(Clone, Debug)]
pub struct Case {
    pub id: SkipId,
    pub list_id: i32,
    pub repository: Option<RepositoryId>,
    pub branch: String,
    pub covers_all_branches: bool,
    pub variants: Option<String>,
    /// Set while it is pending.
    pub pull_number: Option<i32>,
    pub path: String,
    pub line: i32,
    pub mechanism: String,
    pub pattern: String,
    pub selector: Selector,
    pub scope: Scope,
    pub prefix: Option<String>,
    pub configured_prefix: Option<String>,
    pub added_at: Option<Time>,
    /// What its source alone shows.
    pub read_findings: Vec<Judgement>,
}

/// A branch's lane, as far as a scope can ask about it.
#[derive(Clone, Debug)]
pub struct Place {
    pub id: LaneId,
    pub repository: Option<RepositoryId>,
    pub branch: String,
    pub is_default_branch: bool,
    pub target: Target,
    pub variant: String,
    pub purpose: Purpose,
    pub rocm_version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// The lane does not tell all that the scope asks.
    Maybe,
    Yes,
}

impl From<bool> for Fit {
    fn from(fits: bool) -> Self {
        if fits { Self::Yes } else { Self::No }
    }
}

/// The lanes in the skip's scope. `has_list` tells whether a repository's branch has a list at a
/// path, in which case another repository's copy of it is not the one that its jobs read.
pub fn lanes_of<'a>(
    skip: &Case,
    places: &'a [Place],
    targets: &Targets,
    has_list: impl Fn(&Place, &str) -> bool,
) -> Vec<(&'a Place, Fit)> {
    let is_of_source = |place: &&Place| {
        let is_own = skip.repository.is_none()
            || place.repository.is_none()
            || skip.repository == place.repository;
        let is_shared = || !skip.selector.is_in_tests() && !has_list(place, &skip.path);
        skip.variants.as_ref().is_none_or(|pattern| glob::matches(pattern, &place.variant))
            && (skip.covers_all_branches
                || (place.branch == skip.branch && (is_own || is_shared())))
    };
    let mut lanes: Vec<_> = places
        .iter()
        .filter(is_of_source)
        .map(|place| (place, fit(&skip.scope, place, targets)))
        .collect();
    if let Some(component) = skip.scope.component.as_deref().map(letters) {
        let names_it =
            |place: &Place| place.variant.split(' ').any(|word| letters(word) == component);
        // Where no lane is named for its library, the jobs are not told apart in that way.
        let any_does = lanes.iter().any(|(place, _)| names_it(place));
        for (place, fit) in lanes.iter_mut().filter(|(place, _)| !names_it(place)) {
            *fit = (*fit).min(if any_does {
                Fit::No
            } else if place.variant.is_empty() {
                Fit::Yes
            } else {
                Fit::Maybe
            });
        }
    }
    lanes.retain(|(_, fit)| *fit != Fit::No);
    lanes
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}

pub fn fit(scope: &Scope, place: &Place, targets: &Targets) -> Fit {
    let has_word = |word: &str| place.variant.split(' ').any(|own| own.eq_ignore_ascii_case(word));
    let os = ["windows", "wsl"].into_iter().find(|os| has_word(os)).unwrap_or("linux");
    let by_rocm = |limit: &Option<String>, is_upper: bool| match (limit, &place.rocm_version) {
        (None, _) => Fit::Yes,
        (Some(_), None) => Fit::Maybe,
        (Some(limit), Some(own)) => Fit::from((numbers(own) < numbers(limit)) == is_upper),
    };
    let by_version = |version: &String| match regex!(r"\d+(\.\d+)+").find(&place.branch) {
        Some(own) => Fit::from(own.as_str() == version),
        None => Fit::No,
    };
    let by_configuration = |words: &String| match () {
        () if words.split(' ').any(has_word) => Fit::Yes,
        () if words.contains("san")
            || ["quick", "standard", "comprehensive", "full"].into_iter().any(has_word) =>
        {
            Fit::No
        }
        () => Fit::Maybe,
    };
    let fits = [
        fit_of_target(scope, &place.target, targets),
        scope.os.as_ref().is_none_or(|own| own == os).into(),
        by_rocm(&scope.rocm_from, false),
        by_rocm(&scope.rocm_below, true),
        scope.version.as_ref().map_or(Fit::Yes, by_version),
        scope.configuration.as_ref().map_or(Fit::Yes, by_configuration),
        if scope.condition.is_some() { Fit::Maybe } else { Fit::Yes },
    ];
    fits.into_iter().min().unwrap_or(Fit::Yes)
}

fn fit_of_target(scope: &Scope, target: &Target, targets: &Targets) -> Fit {
    let among = |list: &[Target]| match () {
        () if list.iter().any(|own| own == target || targets.includes(own, target)) => Fit::Yes,
        () if list
            .iter()
            .any(|own| targets.includes(target, own) || *target == Target::unknown()) =>
        {
            Fit::Maybe
        }
        () => Fit::No,
    };
    match among(&scope.except_targets) {
        _ if *target == Target::cuda() => Fit::No,
        _ if !scope.targets.is_empty() => among(&scope.targets),
        Fit::Yes => Fit::No,
        Fit::Maybe => Fit::Maybe,
        Fit::No => Fit::Yes,
    }
}

fn numbers(version: &str) -> [u32; 3] {
    let mut parts = version.split('.').map(|part| part.parse().unwrap_or(0));
    std::array::from_fn(|_| parts.next().unwrap_or(0))
}
