//! The source keeps to the table of modules in docs/architecture.md.

use std::collections::BTreeSet;

use regex::Regex;

const PURE: &str = "model recognize reports skips triage";

/// Each module, and those that it may use.
fn allowed(module: &str) -> String {
    match module {
        "model" => String::new(),
        "recognize" | "demo" => "model".into(),
        "reports" | "skips" | "triage" | "config" => "model recognize".into(),
        "clients" => "model config".into(),
        "postgres" => "config".into(),
        "store" => PURE.into(),
        "ingest" => format!("{PURE} config clients store"),
        "app" => format!("{} ingest", allowed("ingest")),
        "providers" => format!("{} ingest", allowed("ingest")),
        "worker" => format!("{} providers app", allowed("providers")),
        "web" => format!("{} ingest app", allowed("ingest")),
        "cli" => format!("{} worker web demo postgres", allowed("web")),
        other => panic!("{other} has no place in the table"),
    }
}

/// Each file's top module, path and text.
fn sources() -> Vec<(String, String, String)> {
    let files = walkdir::WalkDir::new("src").min_depth(2).into_iter().map(Result::unwrap);
    let paths = files.map(|file| file.path().to_str().unwrap().to_owned());
    let source = |path: String| {
        let text = std::fs::read_to_string(&path).unwrap();
        (path.split('/').nth(1).unwrap().to_owned(), path, text)
    };
    paths.filter(|path| path.ends_with(".rs")).map(source).collect()
}

/// The first names after `crate::`, in braces too.
fn used_modules(text: &str) -> BTreeSet<String> {
    let token = Regex::new(r"\w+|[{},]").unwrap();
    let mut used = BTreeSet::new();
    for rest in text.split("crate::").skip(1) {
        let (mut depth, mut starts_a_path) = (0, true);
        for token in token.find_iter(rest).map(|token| token.as_str()) {
            match token {
                "{" => depth += 1,
                "}" => depth -= 1,
                "," => {}
                name if starts_a_path => drop(used.insert(name.to_owned())),
                _ => {}
            }
            starts_a_path = depth == 1 && matches!(token, "{" | ",");
            if depth == 0 {
                break;
            }
        }
    }
    used
}

#[test]
fn modules_use_only_those_below_them() {
    let sample = "use crate::{a::{x, y}, b, c::z}; crate::d::e(f, g)";
    assert_eq!(Vec::from_iter(used_modules(sample)), ["a", "b", "c", "d"]);
    for (module, path, text) in sources() {
        for used in used_modules(&text) {
            let is_allowed = used == module || allowed(&module).split(' ').any(|own| own == used);
            assert!(is_allowed, "{path} uses {used}");
        }
        let to_the_root =
            "super::".repeat(path.matches('/').count() - usize::from(path.ends_with("/mod.rs")));
        let code = text.split("#[cfg(test)]").next().unwrap();
        assert!(!code.contains(&to_the_root), "{path} leaves its module through `super`");
    }
}

#[test]
fn sql_is_only_in_store_and_pure_modules_do_no_io() {
    let sql =
        Regex::new(r"sqlx::(query|raw_sql)|\.fetch_(all|one|optional)\(|\bSELECT\b.*\bFROM\b")
            .unwrap();
    let io = Regex::new(r"\b(tokio|reqwest|fs|process|net|env)::|\b(Utc|Instant|SystemTime)::now")
        .unwrap();
    for (module, path, text) in sources() {
        assert!(module == "store" || !sql.is_match(&text), "{path} has SQL");
        let code = text.split("#[cfg(test)]").next().unwrap();
        let is_pure = PURE.split(' ').any(|pure| pure == module);
        assert!(!is_pure || !io.is_match(code), "{path} does I/O or reads the clock");
    }
}
