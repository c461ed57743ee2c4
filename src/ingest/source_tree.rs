//! Loads the files that may hold skips from a commit, a folder or a single file.

use std::{io::Read, path::Path};

use anyhow::{Result, ensure};

use crate::{
    clients::git::Repo,
    reports,
    skips::{self, Tree},
};

const MAX_LIST_BYTES: u64 = 16 << 20;
const MAX_TREE_BYTES: u64 = 1 << 30;

pub fn of_commit(repo: &Repo, sha: &str, is_needed: impl Fn(&str) -> bool) -> Result<Tree> {
    let mut tree = Tree::default();
    tree.is_whole = repo.prefix().is_empty();
    let files = repo.files(sha)?.into_iter().filter(|(path, _)| is_needed(path));
    let paths = chosen(files, &mut tree)?;
    repo.read_each(sha, &paths, |path, bytes| {
        let text = bytes.ok_or("git does not have its content".to_owned()).and_then(text_of);
        tree.insert(path.to_owned(), text);
    })?;
    Ok(tree)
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
    for path in chosen(files, &mut tree)? {
        let text = read_text(&folder.join(&path[prefix.len()..]));
        tree.insert(path, text);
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
fn chosen(files: impl Iterator<Item = (String, u64)>, tree: &mut Tree) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    let mut total = 0;
    for (path, bytes) in files.filter(|(path, bytes)| skips::is_relevant(path, *bytes)) {
        if bytes > MAX_LIST_BYTES {
            tree.insert(path, Err(too_large()));
        } else {
            total += bytes;
            paths.push(path);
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

fn text_of(bytes: &[u8]) -> Result<String, String> {
    reports::to_utf8(bytes).and_then(std::io::read_to_string).map_err(|error| error.to_string())
}
