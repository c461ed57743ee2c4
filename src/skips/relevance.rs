//! Which files of a repository a scan needs.

use std::collections::BTreeSet;

use super::{guards, meaning::Language, tree::Tree};
use crate::{model::text::file_name, recognize::regex};

const SMALL_BYTES: u64 = 256 << 10;
const MAX_CPP_BYTES: u64 = 2 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relevance {
    None,
    /// Few such files hold anything, so [`is_worth_keeping`] decides once one is read.
    Possible,
    /// It may hold skips, lead to a list, or define what a skip's condition asks.
    Likely,
}

pub fn relevance(path: &str, bytes: u64) -> Relevance {
    if Language::of(path) == Some(Language::Cpp) {
        let may_tell = regex!(r"(?i)test|(rocm|hip|amd)[^/]*\.h(pp)?$").is_match(path);
        return if may_tell && bytes <= MAX_CPP_BYTES {
            Relevance::Possible
        } else {
            Relevance::None
        };
    }
    let name = file_name(path);
    let by_name = regex!(
        r"\.(py|sh|bash|ini|cfg)$|^(pyproject\.toml|BUILD(\.bazel)?)$|^config_|disabled.*\.json$"
    );
    let by_path = regex!(
        r"(^|/)\.(github|buildkite)/.*\.ya?ml$|(test_categories|known_bugs)[^/]*\.ya?ml$|config/.*\.ya?ml$"
    );
    let is_script =
        !name.contains('.') || regex!(r"\.(txt|toml|bazelrc|bat|ps1|mk)$").is_match(name);
    let is_for_a_target = regex!(r"(?i)(hip|rocm|amdgpu|[cr]dna|gfx)[^/]*\.json$").is_match(name);
    if by_name.is_match(name) || by_path.is_match(path) || (is_script && bytes <= SMALL_BYTES) {
        Relevance::Likely
    } else if is_for_a_target && bytes <= SMALL_BYTES {
        Relevance::Possible
    } else {
        Relevance::None
    }
}

pub fn is_worth_keeping(text: &str) -> bool {
    regex!(r"GTEST_SKIP|(?i-u:is_?rocm|rocm_?compute)|\x22gfx\d|skip_(compile|run)_tests")
        .is_match(text)
}

/// Whether a file's path says that it is for other hardware, such as `run_pytest_cuda.sh`. That of
/// a test or of a build file says no such thing: ROCm's devices are called `cuda` there.
pub fn is_for_other_hardware(path: &str) -> bool {
    let in_folder_of_other_ci =
        regex!(r"(?i-u)(^|/)\.?(kokoro|sycl|oneapi|intel|xpu|tpu)/").is_match(path);
    !is_code(path)
        && (in_folder_of_other_ci || guards::is_for_other_hardware(file_name(path)))
        && !regex!(r"(?i)rocm").is_match(path)
}

/// For a scan of a few files: those among `paths` that the tree's files import or include, and
/// those that any skip may rest on.
pub fn context_of<'p>(tree: &Tree, paths: impl Iterator<Item = &'p str>) -> BTreeSet<&'p str> {
    if !tree.paths().any(is_code) {
        return BTreeSet::new();
    }
    let imports = regex!(r#"(?m)^[ \t]*(?:from|import|#include) +"?([\w./]+)(?: import (.*))?"#);
    let mut names = BTreeSet::new();
    for text in tree.paths().filter_map(|path| tree.text(path)) {
        for import in imports.captures_iter(text) {
            let module = import[1].trim_matches('.').trim_end_matches(".h").replace('.', "/");
            let members = import.get(2).map_or("", |names| names.as_str()).split(',');
            names.extend(members.map(|member| format!("{module}/{}", member.trim())));
            names.insert(module);
        }
    }
    let is_imported = |path: &str| {
        let stem = regex!(r"(/__init__)?\.(py|h)$").find(path).map(|end| &path[..end.start()]);
        let Some(stem) = stem else { return false };
        let starts = stem.match_indices('/').map(|(at, _)| at + 1);
        [0].into_iter().chain(starts).any(|start| names.contains(&stem[start..]))
    };
    let is_shared = regex!(r"common_utils\.py$|(?i-u:rocm)[^/]*\.(py|h|sh|bazelrc)$|^\.bazelrc$");
    let is_needed = |path: &&str| is_shared.is_match(path) || is_imported(path);
    paths.filter(|path| !tree.texts.contains_key(*path)).filter(is_needed).collect()
}

fn is_code(path: &str) -> bool {
    Language::of(path).is_some() || file_name(path).starts_with("BUILD")
}
