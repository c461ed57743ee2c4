//! The files of a repository in which definitions are looked up. Each is parsed when it is first
//! needed.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
};

use foldhash::HashMap;

use super::source::{Language, Module};
use crate::{
    model::{
        Predicates,
        text::{file_name, folder_of},
    },
    recognize::{Targets, regex},
    skips::{syntax, tree::Tree},
};

/// More files than this with a class for ROCm in them are not searched for methods.
const MAX_ROCM_FILES: usize = 200;

pub struct Library<'a> {
    pub tree: &'a Tree,
    pub targets: &'a Targets,
    /// The Bazel tags that ROCm's CI filters out, once a build file has asked for them.
    pub filtered_tags: OnceLock<BTreeSet<String>>,
    pub(super) predicates: &'a Predicates,
    parsed: BTreeMap<&'a str, OnceLock<Option<tree_sitter::Tree>>>,
    /// By the last part of the name under which each is imported or included.
    by_name: HashMap<&'a str, Vec<&'a str>>,
    with_rocm_classes: OnceLock<Vec<String>>,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "cc" | "cpp" | "cxx" | "cu" | "hip" | "h" | "hpp" => Some(Self::Cpp),
            _ => None,
        }
    }

    /// Errors stay in the tree.
    fn parse(self, text: &str) -> Option<tree_sitter::Tree> {
        match self {
            Self::Python => syntax::parse_text(text, syntax::Grammar::Python).ok(),
            Self::Cpp => syntax::parse_text(text, syntax::Grammar::Cpp).ok(),
        }
    }
}

impl<'a> Library<'a> {
    pub fn new(tree: &'a Tree, targets: &'a Targets, predicates: &'a Predicates) -> Self {
        let paths = Vec::from_iter(tree.paths().filter(|path| Language::of(path).is_some()));
        let mut by_name: HashMap<&str, Vec<&str>> = HashMap::default();
        for &path in &paths {
            by_name.entry(file_name(import_path(path))).or_default().push(path);
        }
        let parsed = paths.into_iter().map(|path| (path, OnceLock::new())).collect();
        Self {
            tree,
            targets,
            predicates,
            parsed,
            by_name,
            filtered_tags: OnceLock::new(),
            with_rocm_classes: OnceLock::new(),
        }
    }

    pub(super) fn module(&self, path: &str) -> Option<Module<'_>> {
        let (path, parsed) = self.parsed.get_key_value(path)?;
        let text = self.tree.text(path)?;
        let language = Language::of(path)?;
        let root = parsed.get_or_init(|| language.parse(text)).as_ref()?.root_node();
        Some(Module { path, text, root, language })
    }

    /// The files whose names count after an `import *` or an `#include`. What a header declares is
    /// defined in the source beside it.
    pub(super) fn included(&self, importer: &str, name: &str) -> Vec<Module<'_>> {
        if Language::of(importer) == Some(Language::Python) {
            return Vec::from_iter(self.imported(importer, name));
        }
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let paths = [name.to_owned(), format!("{stem}.cc"), format!("{stem}.cpp")];
        paths.iter().filter_map(|path| self.nearest(importer, path, |_| true)).collect()
    }

    /// What a Python file means by a dotted name.
    pub(super) fn imported(&self, importer: &str, name: &str) -> Option<Module<'_>> {
        let dotted = name.trim_start_matches('.');
        let wanted = dotted.replace('.', "/");
        let levels_up = name.len() - dotted.len();
        if levels_up > 0 {
            let folder = (0..levels_up).fold(importer, |path, _| folder_of(path));
            return self.at(format!("{folder}/{wanted}").trim_matches('/'));
        }
        // A folder inside a package is not searched, unless a script beside the file imports it.
        let is_searched = |folder: &str| {
            let is_package = self.tree.text(&format!("{folder}/__init__.py")).is_some();
            !is_package || folder == folder_of(importer)
        };
        self.nearest(importer, &wanted, is_searched)
    }

    /// A module of the package whose `__init__.py` this is.
    pub(super) fn submodule(&self, package: &str, name: &str) -> Option<Module<'_>> {
        self.at(&format!("{}/{name}", package.strip_suffix("/__init__.py")?))
    }

    fn at(&self, import_path: &str) -> Option<Module<'_>> {
        let file = || self.module(&format!("{import_path}.py"));
        self.module(&format!("{import_path}/__init__.py")).or_else(file)
    }

    /// Of the files whose paths end so, the one that shares most of its path with the importer's.
    fn nearest(
        &self,
        importer: &str,
        ending: &str,
        is_searched: impl Fn(&str) -> bool,
    ) -> Option<Module<'_>> {
        let fits = |path: &&&str| match import_path(path).strip_suffix(ending) {
            Some("") => true,
            Some(folder) => folder.strip_suffix('/').is_some_and(&is_searched),
            None => false,
        };
        let shared = |path: &str| {
            path.split('/').zip(importer.split('/')).take_while(|(a, b)| a == b).count()
        };
        let candidates = self.by_name.get(file_name(ending))?.iter().filter(fits);
        let others = candidates.filter(|path| **path != importer);
        self.module(others.max_by_key(|path| (shared(path), std::cmp::Reverse(path.len())))?)
    }

    /// The files that have a class for ROCm, and may define a method of this name.
    pub(super) fn with_rocm_method(&self, language: Language, name: &str) -> Vec<Module<'_>> {
        let text = |path: &str| self.tree.text(path).unwrap_or_default();
        let paths = self.with_rocm_classes.get_or_init(|| {
            let class = regex!(r"(?m)^class (?-u:\w)*(R[Oo][Cc][Mm]|H[Ii][Pp][A-Z]|A[Mm][Dd])");
            let has_class = |path: &&str| !path.contains("test") && class.is_match(text(path));
            let tells_chips = |path: &&str| text(path).contains("gfx");
            let paths = self.parsed.keys().copied().filter(tells_chips).filter(has_class);
            paths.take(MAX_ROCM_FILES).map(str::to_owned).collect()
        });
        let definition = match language {
            Language::Python => format!("def {name}("),
            Language::Cpp => format!(" {name}("),
        };
        let own = paths.iter().filter(|path| Language::of(path) == Some(language));
        own.filter(|path| text(path).contains(&definition))
            .filter_map(|path| self.module(path))
            .collect()
    }
}

/// A Python module's path as imports spell it, but with slashes.
fn import_path(path: &str) -> &str {
    path.strip_suffix("/__init__.py").or(path.strip_suffix(".py")).unwrap_or(path)
}
