//! Which of the commits inside a bump may have brought a failure in, and why each may have.

use std::{collections::BTreeSet, ops::RangeInclusive};

use crate::{
    model::{Target, TestName, text::regex},
    recognize::Targets,
};

const TOUCHES_FILE: i32 = 8;
/// The error gives no folder, and many have a `CMakeLists.txt`.
const TOUCHES_NAMESAKE: i32 = 3;
const TOUCHES_COMPONENT: i32 = 4;
const TOUCHES_RELATIVE: i32 = 2;
const TOUCHES_TARGET: i32 = 2;
const NAMES_SYMBOL: i32 = 6;
const NAMES_TEST: i32 = 4;
const NAMES_COMPONENT: i32 = 3;
const NAMES_TARGET: i32 = 1;
/// Shorter names turn up in titles and errors by chance.
const LEAST_NAME_LETTERS: usize = 6;
const LEAST_SYMBOL_LETTERS: usize = 10;

/// What fails, where, and how.
#[derive(Debug, Default)]
pub struct Clues {
    components: BTreeSet<String>,
    /// The tests' files, or for gtest their suites.
    files: BTreeSet<String>,
    targets: BTreeSet<Target>,
    error: String,
}

impl Clues {
    pub fn of_error(error: &str) -> Self {
        Self { error: error.to_owned(), ..Self::default() }
    }

    /// A failure of a test or a job in this file, in a lane of these components.
    pub fn add(&mut self, file: &str, components: &[String], target: &Target) {
        if !file.starts_with(TestName::JOB_PREFIX) {
            self.files.insert(file.to_owned());
        }
        self.components.extend(components.iter().cloned());
        self.targets.insert(target.clone());
    }
}

pub struct Change<'a> {
    pub title: &'a str,
    pub files: &'a [String],
    /// Those are all of its files.
    pub is_whole: bool,
}

/// Why a commit is a suspect. The heaviest comes first.
#[derive(Debug, Default)]
pub struct Suspicion {
    pub weight: i32,
    pub reasons: Vec<String>,
}

impl Change<'_> {
    pub fn only_changes_docs(&self) -> bool {
        self.is_whole && !self.files.is_empty() && self.files.iter().all(|path| is_doc(path))
    }

    /// It has no reasons where nothing links the commit to the failure.
    pub fn suspicion(&self, clues: &Clues, targets: &Targets) -> Suspicion {
        let signs = [
            self.touches_file(clues),
            self.touches_component(clues),
            self.touches_target(clues, targets),
            self.names_symbol(clues),
            self.names_failure(clues, targets),
        ];
        let (weights, mut reasons): (Vec<i32>, Vec<String>) = signs.into_iter().flatten().unzip();
        if self.only_changes_docs() && !reasons.is_empty() {
            reasons.push("But it only changes docs.".to_owned());
            return Suspicion { weight: -1, reasons };
        }
        // Most bumps have a commit for each chip, so the chip alone says little.
        let weight = weights.iter().sum();
        if !reasons.is_empty() && !clues.components.is_empty() && !self.is_linked_by_name(clues) {
            reasons.push("But only the target links it to this failure.".to_owned());
        }
        Suspicion { weight, reasons }
    }

    fn is_linked_by_name(&self, clues: &Clues) -> bool {
        let named =
            [self.touches_file(clues), self.touches_component(clues), self.names_symbol(clues)];
        named.iter().any(Option::is_some) || self.names_in_title(clues).iter().any(Option::is_some)
    }

    /// Its docs count only where it changes nothing else.
    fn paths(&self) -> impl Iterator<Item = &String> {
        let counts_docs = self.only_changes_docs();
        self.files.iter().filter(move |path| counts_docs || !is_doc(path))
    }

    fn touches_file(&self, clues: &Clues) -> Option<(i32, String)> {
        let is_of_test = |path: &&String| clues.files.iter().any(|file| ends_in(path, file));
        if let Some(path) = self.paths().find(is_of_test) {
            return Some((TOUCHES_FILE, format!("It changes the test's file, {path}.")));
        }
        let named = regex!(r"[\w./+-]+\.\w+").find_iter(&clues.error).map(|found| found.as_str());
        let named = Vec::from_iter(named.filter(|name| name.len() >= LEAST_NAME_LETTERS));
        let weight_of = |path: &String, name: &str| {
            let is_named = ends_in(path, name) || (path.contains('/') && ends_in(name, path));
            is_named.then_some(if name.contains('/') { TOUCHES_FILE } else { TOUCHES_NAMESAKE })
        };
        let signs = self.paths().filter_map(|path| {
            Some((named.iter().filter_map(|name| weight_of(path, name)).max()?, path))
        });
        let (weight, path) = signs.max_by_key(|(weight, _)| *weight)?;
        Some((weight, format!("It changes {path}, which the error names.")))
    }

    /// A name from code has an underscore or a capital inside it, as no ordinary word does.
    fn names_symbol(&self, clues: &Clues) -> Option<(i32, String)> {
        let symbols = regex!(r"\b\w*[a-z0-9](_\w|[A-Z][a-z])\w*")
            .find_iter(self.title)
            .map(|found| found.as_str());
        let is_in_error = |symbol: &&str| {
            regex!(r"\w+").find_iter(&clues.error).any(|word| word.as_str() == *symbol)
        };
        let symbol =
            symbols.filter(|symbol| symbol.len() >= LEAST_SYMBOL_LETTERS).find(is_in_error)?;
        Some((NAMES_SYMBOL, format!("Its title names {symbol}, as the error does.")))
    }

    fn touches_component(&self, clues: &Clues) -> Option<(i32, String)> {
        let folders = self.paths().flat_map(|path| path.rsplit('/').skip(1));
        let folders = BTreeSet::from_iter(folders.map(|folder| words(folder).concat()));
        let sign = |component: &String| {
            let parts = words(component);
            let has_folder = |length: &usize| folders.contains(&parts[..*length].concat());
            let length = (1..=parts.len()).rev().find(has_folder)?;
            Some(if length == parts.len() {
                (TOUCHES_COMPONENT, format!("It changes the folder of {component}."))
            } else {
                (TOUCHES_RELATIVE, format!("It changes a folder that is named like {component}."))
            })
        };
        clues.components.iter().filter_map(sign).rev().max_by_key(|(weight, _)| *weight)
    }

    fn touches_target(&self, clues: &Clues, targets: &Targets) -> Option<(i32, String)> {
        let target = self.paths().find_map(|path| failing_target_in(path, clues, targets))?;
        Some((TOUCHES_TARGET, format!("It changes files for {target}.")))
    }

    /// The failing test's file, and its component.
    fn names_in_title<'c>(&self, clues: &'c Clues) -> [Option<&'c str>; 2] {
        let title = words(self.title);
        let is_named = |name: &&str| {
            let name = words(name);
            !name.is_empty() && title.windows(name.len()).any(|some| some == name)
        };
        let stems =
            clues.files.iter().filter_map(|file| file.rsplit('/').next()?.split('.').next());
        let test = stems.filter(|stem| stem.len() >= LEAST_NAME_LETTERS).find(is_named);
        [test, clues.components.iter().map(String::as_str).find(is_named)]
    }

    fn names_failure(&self, clues: &Clues, targets: &Targets) -> Option<(i32, String)> {
        let [test, component] = self.names_in_title(clues);
        let target = failing_target_in(self.title, clues, targets).map(Target::as_str);
        let named = [(NAMES_TEST, test), (NAMES_COMPONENT, component), (NAMES_TARGET, target)];
        let named = named.into_iter().filter_map(|(weight, name)| Some((weight, name?)));
        let (weights, mut names): (Vec<i32>, Vec<&str>) = named.unzip();
        names.dedup();
        let reason = format!("Its title names {}.", names.join(" and "));
        (!names.is_empty()).then(|| (weights.iter().sum(), reason))
    }
}

fn failing_target_in<'a>(text: &str, clues: &'a Clues, targets: &Targets) -> Option<&'a Target> {
    let named = targets.find(text);
    clues.targets.iter().find(|failing| named.iter().any(|one| targets.overlap(one, failing)))
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn ends_in(path: &str, end: &str) -> bool {
    path.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

fn is_doc(path: &str) -> bool {
    regex!(r"(?i)(^|/)(docs?/|(readme|changelog|license|codeowners)[^/]*$)|\.(md|rst)$")
        .is_match(path)
}

/// How the submodule's own CI did at one of the bump's commits.
pub struct OwnResult {
    pub position: usize,
    /// Otherwise a test that has had the cause passed.
    pub shows_cause: bool,
}

/// The positions between its last pass and its first failure. `None` if it never showed the cause
/// there: its passes may then only mean that it tests something else.
pub fn narrowed(results: &[OwnResult]) -> Option<RangeInclusive<usize>> {
    let positions = |shows_cause: bool| {
        results.iter().filter(move |one| one.shows_cause == shows_cause).map(|one| one.position)
    };
    let first_failure = positions(true).min()?;
    let last_pass = positions(false).filter(|position| *position < first_failure).max();
    Some(last_pass.map_or(0, |position| position + 1)..=first_failure)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suspicion(title: &str, files: &str) -> Suspicion {
        let clues = Clues {
            components: ["sparse-lt".to_owned(), "conv".to_owned()].into(),
            files: ["test/test_linalg.py".to_owned()].into(),
            targets: ["gfx94X".into()].into(),
            error: "/w/libs/projects/fft/plan.cpp:7: no kernel loadKernelTable in table.yaml"
                .to_owned(),
        };
        let files = Vec::from_iter(files.split(' ').map(str::to_owned));
        Change { title, files: &files, is_whole: true }.suspicion(&clues, &Targets::default())
    }

    #[test]
    fn each_sign_is_a_reason() {
        for (title, files, reasons) in [
            (
                "Tidy",
                "py/test/test_linalg.py",
                "It changes the test's file, py/test/test_linalg.py.",
            ),
            (
                "Tidy",
                "projects/fft/plan.cpp",
                "It changes projects/fft/plan.cpp, which the error names.",
            ),
            ("Use loadKernelTable", "a.cpp", "Its title names loadKernelTable, as the error does."),
            ("Tidy", "data/table.yaml", "It changes data/table.yaml, which the error names."),
            ("Tidy", "projects/sparseLT/a.cpp", "It changes the folder of sparse-lt."),
            ("Tidy", "projects/sparse/a.cpp", "It changes a folder that is named like sparse-lt."),
            (
                "Tidy",
                "logic/gfx942/a.yaml",
                "It changes files for gfx94X. But only the target links it to this failure.",
            ),
            ("[conv] Tune for MI300", "a.cpp", "Its title names conv and gfx94X."),
            ("Tidy", "conv/docs/a.rst", "It changes the folder of conv. But it only changes docs."),
            ("Convert for gfx950", "converter/plan.cpp conv/README.md conv", ""),
        ] {
            assert_eq!(suspicion(title, files).reasons.join(" "), reasons);
        }
    }

    #[test]
    fn more_signs_weigh_more_and_docs_least() {
        let weights = [
            suspicion("[conv] New gfx942 kernels", "conv/gfx942/a.yaml"),
            suspicion("[conv] Tidy", "conv/a.cpp"),
            suspicion("Tidy", "other/table.yaml"),
            suspicion("Tidy", "fft/gfx942/a.yaml"),
            suspicion("[conv] Explain gfx942", "conv/docs/gfx942.md"),
        ];
        assert!(weights.is_sorted_by(|a, b| a.weight > b.weight), "{weights:?}");
    }

    #[test]
    fn only_a_failure_in_the_submodules_own_ci_narrows_the_range() {
        let range = |marks: &str| {
            let ran = marks.char_indices().filter(|(_, mark)| *mark != ' ');
            let result = |(position, mark)| OwnResult { position, shows_cause: mark == 'x' };
            narrowed(&Vec::from_iter(ran.map(result)))
        };
        assert_eq!(range(". .  x.x"), Some(3..=5));
        assert_eq!(range("  x"), Some(0..=2));
        assert_eq!(range(". . ."), None);
    }
}
