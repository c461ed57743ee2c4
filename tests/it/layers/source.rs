//! The crate's files, and what each of them imports.

use std::collections::BTreeSet;

use regex::Regex;

pub type ModulePath = Vec<String>;

pub struct SourceFile {
    pub path: String,
    pub module: ModulePath,
    /// Without its comments and unit tests.
    pub code: String,
}

/// All below `src`, but for the roots of the library and the program, and the files of unit tests.
pub fn all() -> Vec<SourceFile> {
    let rust = files_in("src").into_iter().filter(|path| path.ends_with(".rs"));
    let in_modules =
        rust.filter(|path| path.matches('/').count() > 1 && !path.ends_with("/tests.rs"));
    in_modules
        .map(|path| SourceFile::new(&path, &std::fs::read_to_string(&path).unwrap()))
        .collect()
}

pub fn files_in(folder: &str) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|file| file.path().to_str().unwrap().to_owned()).collect()
}

impl SourceFile {
    pub fn new(path: &str, text: &str) -> Self {
        let name = path.trim_end_matches(".rs").trim_end_matches("/mod");
        let before_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines = before_tests.lines().filter(|line| !line.trim_start().starts_with("//"));
        Self {
            path: path.to_owned(),
            module: name.split('/').skip(1).map(str::to_owned).collect(),
            code: lines.collect::<Vec<_>>().join("\n"),
        }
    }

    /// The folder of `src` that it is in.
    pub fn layer(&self) -> &str {
        &self.module[0]
    }

    /// Each path that starts with `crate`, `super` or `self`, in full and with braces expanded.
    pub fn imports(&self) -> BTreeSet<ModulePath> {
        let start = Regex::new(r"(?:^|[^\w:])((?:crate|super|self)::)").unwrap();
        let token = Regex::new(r"\w+|::|\S").unwrap();
        let mut found = Vec::new();
        for start in start.captures_iter(&self.code) {
            let rest = &self.code[start.get(1).unwrap().start()..];
            let mut tokens = token.find_iter(rest).map(|token| token.as_str());
            read_tree(&mut tokens, self.module.clone(), &mut found);
        }
        found.into_iter().collect()
    }
}

/// Reads `a::{b, c::d}`, and gives the token after it.
fn read_tree<'a>(
    tokens: &mut dyn Iterator<Item = &'a str>,
    mut path: ModulePath,
    found: &mut Vec<ModulePath>,
) -> Option<&'a str> {
    loop {
        match tokens.next()? {
            "{" => {
                while read_tree(tokens, path.clone(), found)? == "," {}
                return tokens.next();
            }
            // After a trailing comma.
            "}" => return Some("}"),
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            name => path.push(name.to_owned()),
        }
        match tokens.next()? {
            "::" => {}
            "as" => {
                found.push(path);
                return tokens.nth(1);
            }
            after => {
                found.push(path);
                return Some(after);
            }
        }
    }
}

#[test]
fn imports_are_read_through_braces_aliases_and_super() {
    let text = "use crate::{a::{self, x as y,}, b,};\nuse super::c;\n// crate::no\nf(super::super::d::e(1));";
    let imports = SourceFile::new("src/top/folder/file.rs", text).imports();
    let imports: Vec<String> = imports.iter().map(|path| path.join("::")).collect();
    assert_eq!(imports, ["a", "a::x", "b", "top::d::e", "top::folder::c"]);
}
