//! The source keeps to the tree in docs/architecture.md.

mod source;

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use self::source::SourceFile;

const PURE: [&str; 5] = ["model", "recognize", "reports", "skips", "triage"];
const SUBJECTS: [&str; 7] =
    ["ci", "failures", "operations", "pulls", "results", "reviews", "skips"];

/// Each module, and those that it may use, as the architecture page's table has them.
fn documented_layers() -> BTreeMap<String, BTreeSet<String>> {
    let page = std::fs::read_to_string("docs/architecture.md").unwrap();
    let table = page.split("| Module | Job | May use |").nth(1).unwrap();
    let rows = table.lines().skip(2).take_while(|line| line.starts_with('|'));
    let quoted = |cell: &str| -> BTreeSet<String> {
        cell.split('`').skip(1).step_by(2).map(str::to_owned).collect()
    };
    let mut layers = BTreeMap::new();
    for row in rows {
        let cells: Vec<&str> = row.split('|').collect();
        let (modules, may_use) = (cells[1], cells[3]);
        let named = quoted(may_use);
        // "All above but `x`" names the exceptions.
        let allowed: BTreeSet<String> = if may_use.contains("All above") {
            layers.keys().filter(|above| !named.contains(*above)).cloned().collect()
        } else {
            named
        };
        layers.extend(quoted(modules).into_iter().map(|module| (module, allowed.clone())));
    }
    layers
}

#[test]
fn modules_use_only_those_that_the_architecture_page_allows() {
    let layers = documented_layers();
    let files = source::all();
    let existing: BTreeSet<&str> = files.iter().map(SourceFile::layer).collect();
    assert_eq!(existing, layers.keys().map(String::as_str).collect());
    assert_eq!(Vec::from_iter(&layers["web"]), ["app", "config", "model"]);
    assert!(!layers["providers"].contains("app"));

    for file in &files {
        for import in file.imports() {
            let used = &import[0];
            let is_allowed = used == file.layer() || layers[file.layer()].contains(used);
            assert!(is_allowed, "{} uses {used}", file.path);
        }
    }
    // A template's paths are compiled as part of `web`.
    for path in source::files_in("templates") {
        let text = std::fs::read_to_string(&path).unwrap();
        for import in SourceFile::new("src/web/template.rs", &text).imports() {
            let used = &import[0];
            assert!(used == "web" || layers["web"].contains(used), "{path} uses {used}");
        }
    }
}

#[test]
fn sql_is_only_in_store_and_pure_modules_do_no_io() {
    let sql = r"sqlx::(query|raw_sql)|\.fetch_(all|one|optional)\(|\bSELECT\b.*\bFROM\b";
    let sql = Regex::new(sql).unwrap();
    let io = r"\b(tokio|reqwest|fs|process|net|env)::|\b(Utc|Instant|SystemTime)::now";
    let io = Regex::new(io).unwrap();
    for file in source::all() {
        assert!(file.layer() == "store" || !sql.is_match(&file.code), "{} has SQL", file.path);
        let is_pure = PURE.contains(&file.layer());
        assert!(!is_pure || !io.is_match(&file.code), "{} does I/O or reads the clock", file.path);
    }
}

#[test]
fn rows_views_pages_and_tests_are_grouped_by_the_same_subjects() {
    for subject in SUBJECTS {
        for folder in ["src/store", "src/app", "src/web/pages", "templates", "tests/it"] {
            let path = format!("{folder}/{subject}");
            assert!(std::path::Path::new(&path).is_dir(), "{path} is missing");
        }
    }
}

type Graph = BTreeMap<String, BTreeSet<String>>;

/// What is left once all that imports nothing has been taken away, again and again.
fn circles_of(mut graph: Graph) -> Graph {
    loop {
        let before = graph.clone();
        let imported: BTreeSet<&String> = before.values().flatten().collect();
        graph.retain(|name, imports| {
            imports.retain(|other| other != name && before.contains_key(other));
            !imports.is_empty() && imported.contains(name)
        });
        if graph == before {
            return graph;
        }
    }
}

#[test]
fn circles_are_found() {
    let graph = |edges: &[(&str, &str)]| -> Graph {
        edges.iter().map(|&(from, to)| (from.to_owned(), [to.to_owned()].into())).collect()
    };
    assert_eq!(circles_of(graph(&[("a", "b"), ("b", "c")])), graph(&[]));
    let circle = [("b", "c"), ("c", "b")];
    assert_eq!(circles_of(graph(&[("a", "b"), circle[0], circle[1]])), graph(&circle));
}

/// A folder's `mod.rs` and its files are left out: the one lists and re-exports the others.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut files = source::all();
    files.retain(|file| !file.path.ends_with("/mod.rs"));
    let path_of = |import: &Vec<String>| {
        let file = files.iter().find(|file| import.starts_with(&file.module))?;
        Some(file.path.clone())
    };
    let imports_of = |file: &SourceFile| file.imports().iter().filter_map(path_of).collect();
    let graph = files.iter().map(|file| (file.path.clone(), imports_of(file))).collect();
    assert_eq!(circles_of(graph), Graph::new());
}

#[test]
fn no_subjects_of_the_store_import_each_other_in_a_circle() {
    let mut graph = Graph::new();
    for file in source::all().iter().filter(|file| file.layer() == "store") {
        let [_, subject, _, ..] = &file.module[..] else { continue };
        let in_store = file.imports().into_iter().filter(|import| import[0] == "store");
        let used = in_store.filter_map(|import| import.get(1).cloned());
        graph.entry(subject.clone()).or_default().extend(used);
    }
    assert_eq!(circles_of(graph), Graph::new());
}

/// rustfmt reaches neither templates nor the text of queries.
#[test]
fn lines_of_templates_and_queries_fit_the_page() {
    const MAX_COLUMNS: usize = 120;
    let mut too_long = Vec::new();
    for path in [source::files_in("templates"), source::files_in("src/store")].concat() {
        let text = std::fs::read_to_string(&path).unwrap();
        let long = (1..).zip(text.lines()).filter(|(_, line)| line.chars().count() > MAX_COLUMNS);
        too_long.extend(long.map(|(number, _)| format!("{path}:{number}")));
    }
    assert_eq!(too_long, [""; 0]);
}
