//! Loads the files that may hold skips from a commit, a folder or a single file.

use std::{io::Read, path::Path};

use anyhow::{Result, ensure};
use foldhash::HashMap;

use crate::{
    clients::git::Repo,
    reports,
    skips::{self, Relevance, Tree},
};

const MAX_LIST_BYTES: u64 = 16 << 20;
const MAX_TREE_BYTES: u64 = 1 << 30;

/// How many imports deep the files around a few others are loaded.
const CONTEXT_ROUNDS: usize = 3;

struct Chosen {
    path: String,
    relevance: Relevance,
}

pub fn of_commit(repo: &Repo, sha: &str) -> Result<Tree> {
    let mut tree = Tree::default();
    tree.is_whole = repo.prefix().is_empty();
    let files = chosen(repo.files(sha)?.into_iter(), &mut tree)?;
    read_into(&mut tree, repo, sha, &Vec::from_iter(&files))?;
    Ok(tree)
}

/// Some files of a commit, with those that their conditions may rest on.
pub fn of_some(repo: &Repo, sha: &str, is_needed: impl Fn(&str) -> bool) -> Result<Tree> {
    let mut tree = Tree::default();
    let (needed, others): (Vec<_>, Vec<_>) =
        repo.files(sha)?.into_iter().partition(|(path, _)| is_needed(path));
    let needed = chosen(needed.into_iter(), &mut tree)?;
    read_into(&mut tree, repo, sha, &Vec::from_iter(&needed))?;

    let others = chosen(others.into_iter(), &mut Tree::default())?;
    for _ in 0..CONTEXT_ROUNDS {
        let wanted = skips::context_of(&tree, others.iter().map(|file| file.path.as_str()));
        let files = others.iter().filter(|file| wanted.contains(file.path.as_str()));
        read_into(&mut tree, repo, sha, &Vec::from_iter(files))?;
    }
    Ok(tree)
}

/// One file of a commit, as it is stored there.
pub fn text_at(repo: &Repo, sha: &str, path: &str) -> Result<Option<String>> {
    let mut text = None;
    repo.read_each(sha, &[path.to_owned()], |_, bytes| {
        text = bytes.and_then(|bytes| text_of(bytes).ok())
    })?;
    Ok(text)
}

fn read_into(tree: &mut Tree, repo: &Repo, sha: &str, files: &[&Chosen]) -> Result<()> {
    let paths = Vec::from_iter(files.iter().map(|file| file.path.clone()));
    let by_path: HashMap<&str, &Chosen> =
        files.iter().map(|&file| (file.path.as_str(), file)).collect();
    repo.read_each(sha, &paths, |path, bytes| {
        let text = bytes.ok_or("git does not have its content".to_owned()).and_then(text_of);
        by_path[path].add_to(tree, text);
    })
}

impl Chosen {
    fn add_to(&self, tree: &mut Tree, text: Result<String, String>) {
        if self.relevance == Relevance::Likely || text.as_deref().is_ok_and(skips::is_worth_keeping)
        {
            tree.insert(self.path.clone(), text);
        }
    }
}

/// `prefix` is the folder's path in its checkout. `repo` tells which files to leave aside.
pub fn of_folder(folder: &Path, prefix: &str, repo: Option<&Repo>) -> Result<Tree> {
    let names = match repo.map(Repo::working_files).transpose()? {
        Some(names) if !names.is_empty() => names,
        _ => names_in(folder),
    };
    let files = names.into_iter().filter_map(|name| {
        let file = folder.join(&name).symlink_metadata().ok().filter(|file| file.is_file())?;
        Some((format!("{prefix}{name}"), file.len()))
    });
    let mut tree = Tree::default();
    tree.is_whole = prefix.is_empty();
    for file in chosen(files, &mut tree)? {
        file.add_to(&mut tree, read_text(&folder.join(&file.path[prefix.len()..])));
    }
    Ok(tree)
}

/// The paths of all that is in a folder, from that folder.
fn names_in(folder: &Path) -> Vec<String> {
    walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git")
        .flatten()
        .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_str()?.to_owned()))
        .collect()
}

pub fn of_file(path: &Path, name: &str) -> Result<Tree> {
    let text = read_text(path).map_err(anyhow::Error::msg)?;
    let mut tree = Tree::default();
    tree.insert(name.to_owned(), Ok(text));
    Ok(tree)
}

/// The files that are worth reading. One that is too large goes into the tree as unreadable.
fn chosen(files: impl Iterator<Item = (String, u64)>, tree: &mut Tree) -> Result<Vec<Chosen>> {
    let mut paths = Vec::new();
    let mut total = 0;
    for (path, bytes) in files {
        match skips::relevance(&path, bytes) {
            Relevance::None => {}
            _ if bytes > MAX_LIST_BYTES => tree.insert(path, Err(too_large())),
            relevance => {
                total += if relevance == Relevance::Likely { bytes } else { 0 };
                paths.push(Chosen { path, relevance });
            }
        }
    }
    ensure!(
        total <= MAX_TREE_BYTES,
        "its scripts and lists are larger than the limit of {} GiB; scan a folder of it",
        MAX_TREE_BYTES >> 30
    );
    Ok(paths)
}

fn too_large() -> String {
    format!("it is larger than the limit of {} MiB for a skip list", MAX_LIST_BYTES >> 20)
}

fn read_text(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_LIST_BYTES + 1).read_to_end(&mut bytes));
    let length = read.map_err(|error| error.to_string())?;
    if length as u64 > MAX_LIST_BYTES { Err(too_large()) } else { text_of(&bytes) }
}

/// A patch has to fit the file, so a byte order mark stays.
fn text_of(bytes: &[u8]) -> Result<String, String> {
    let text = reports::to_utf8(bytes).and_then(std::io::read_to_string);
    let mark = if bytes.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    text.map(|text| mark.to_owned() + &text).map_err(|error| error.to_string())
}
