//! Which lanes a skip bears on.

use crate::{
    model::{Judgement, LaneId, Purpose, RepositoryId, Scope, Selector, SkipId, Target, Time},
    recognize::{Targets, glob, regex},
};

/// How much of a library's suite a job runs. A lane is of one tier at most.
const TIERS: [&str; 4] = ["quick", "standard", "comprehensive", "full"];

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

impl Place {
    fn has_word(&self, word: &str) -> bool {
        self.variant.split(' ').any(|own| own.eq_ignore_ascii_case(word))
    }

    pub fn os(&self) -> &'static str {
        ["windows", "wsl"].into_iter().find(|os| self.has_word(os)).unwrap_or("linux")
    }
}

/// Whether a lane is in a scope. Of several answers, the least counts.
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

impl Fit {
    fn opposite(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Maybe => Self::Maybe,
            Self::Yes => Self::No,
        }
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
    let mut lanes: Vec<_> = places
        .iter()
        .filter(|place| source_reaches(skip, place, &has_list))
        .map(|place| (place, fit(&skip.scope, place, targets)))
        .collect();
    if let Some(component) = &skip.scope.component {
        narrow_to_component(&mut lanes, component);
    }
    lanes.retain(|(_, fit)| *fit != Fit::No);
    lanes
}

/// Whether the lane's jobs run with the source that the skip stands in.
fn source_reaches(skip: &Case, place: &Place, has_list: impl Fn(&Place, &str) -> bool) -> bool {
    if skip.variants.as_ref().is_some_and(|pattern| !glob::matches(pattern, &place.variant)) {
        return false;
    }
    if skip.covers_all_branches {
        return true;
    }
    let is_own_repository = match (skip.repository, place.repository) {
        (Some(of_skip), Some(of_lane)) => of_skip == of_lane,
        _ => true,
    };
    let borrows_the_list = || !skip.selector.is_in_tests() && !has_list(place, &skip.path);
    place.branch == skip.branch && (is_own_repository || borrows_the_list())
}

fn narrow_to_component(lanes: &mut [(&Place, Fit)], component: &str) {
    let component = letters(component);
    let names_it = |place: &Place| place.variant.split(' ').any(|word| letters(word) == component);
    // Where no lane is named for its library, the jobs are not told apart in that way.
    let any_names_it = lanes.iter().any(|(place, _)| names_it(place));
    for (place, fit) in lanes.iter_mut().filter(|(place, _)| !names_it(place)) {
        if any_names_it {
            *fit = Fit::No;
        } else if !place.variant.is_empty() {
            *fit = (*fit).min(Fit::Maybe);
        }
    }
}

/// A component's name as scripts and jobs both spell it.
pub fn letters(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}

/// By all that a scope asks but its component, which depends on the other lanes.
pub fn fit(scope: &Scope, place: &Place, targets: &Targets) -> Fit {
    let limits = [
        scope.os.as_deref().map(|os| Fit::from(os == place.os())),
        scope.rocm_from.as_deref().map(|limit| rocm_is_below(limit, place).opposite()),
        scope.rocm_below.as_deref().map(|limit| rocm_is_below(limit, place)),
        scope.version.as_deref().map(|version| Fit::from(is_of_version(&place.branch, version))),
        scope.configuration.as_deref().map(|words| fit_of_configuration(words, place)),
        scope.condition.as_ref().map(|_| Fit::Maybe),
    ];
    limits.into_iter().flatten().fold(fit_of_target(scope, &place.target, targets), Fit::min)
}

fn rocm_is_below(limit: &str, place: &Place) -> Fit {
    match &place.rocm_version {
        Some(own) => Fit::from(numbers(own) < numbers(limit)),
        None => Fit::Maybe,
    }
}

/// A framework's version shows in the name of its release branch.
pub fn is_of_version(branch: &str, version: &str) -> bool {
    regex!(r"\d+(\.\d+)+").find(branch).is_some_and(|own| own.as_str() == version)
}

fn fit_of_configuration(words: &str, place: &Place) -> Fit {
    if words.split(' ').any(|word| place.has_word(word)) {
        return Fit::Yes;
    }
    // A lane with a sanitizer always says so.
    let needs_sanitizer = words.contains("san");
    let is_of_other_tier = TIERS.iter().any(|tier| place.has_word(tier));
    if needs_sanitizer || is_of_other_tier { Fit::No } else { Fit::Maybe }
}

fn fit_of_target(scope: &Scope, target: &Target, targets: &Targets) -> Fit {
    if *target == Target::cuda() {
        Fit::No
    } else if scope.targets.is_empty() {
        is_among(target, &scope.except_targets, targets).opposite()
    } else {
        is_among(target, &scope.targets, targets)
    }
}

/// A lane that names only its family, or no target, may have run on a listed chip.
fn is_among(target: &Target, list: &[Target], targets: &Targets) -> Fit {
    let is = |listed: &Target| listed == target || targets.includes(listed, target);
    let may_be = |listed: &Target| targets.includes(target, listed) || *target == Target::unknown();
    if list.iter().any(is) {
        Fit::Yes
    } else if list.iter().any(may_be) {
        Fit::Maybe
    } else {
        Fit::No
    }
}

fn numbers(version: &str) -> [u32; 3] {
    let mut parts = version.split('.').map(|part| part.parse().unwrap_or(0));
    std::array::from_fn(|_| parts.next().unwrap_or(0))
}

#[cfg(test)]
pub(super) mod tests;
