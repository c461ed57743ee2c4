//! Reads the reports at a path, in an upload or in a download.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{
    metered::{Metered, Watched},
    search::{Entry, GZIP, MAX_UNPACKED_BYTES, Search, check_budget, check_entries, read_head},
};
pub use super::{
    search::Found,
    spool::{NoRoom, Spool},
};
use crate::{
    config::FIXTURE_FILES,
    model::{Report, ScriptRunner},
    reports::{self, Console, JobLog, LogQuestions, jenkins_json::Stages},
    triage::retries,
};

/// The reports at a path. It is an error if there are none. With a `home`, they count as lying
/// there, and so as tries at the same tests as others that did.
pub fn read_path(
    path: &Path,
    home: Option<&str>,
    spool: &Spool,
    runners: &[ScriptRunner],
    on_bytes: &(dyn Fn(u64) + Sync),
) -> Result<Vec<Found>> {
    let root = path.canonicalize()?;
    let paths = files_at(&root)?;
    let fresh = || Search::new(fixture_files(), spool, runners);
    let searches = paths.par_iter().try_fold(fresh, |mut search, path| {
        let name = path.strip_prefix(root.parent().unwrap_or(&root))?.to_string_lossy();
        let whole_path = match home {
            Some(home) => Path::new(home).join("reports").join(path.strip_prefix(&root)?),
            None => path.clone(),
        };
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        search.file(
            Watched { inner: file, on_bytes },
            &Entry { name: &name, whole_path: &whole_path, depth: 0 },
        )?;
        Ok(search)
    });
    let search = searches.try_reduce(fresh, Search::joined)?;
    search.finish()?.map_err(anyhow::Error::msg)
}

/// As [`read_path`], for a file that has no path.
pub fn read_upload(
    mut file: File,
    home: Option<&str>,
    runners: &[ScriptRunner],
) -> Result<Vec<Found>> {
    let whole_path = match home {
        Some(home) => Path::new(home).join("reports"),
        // No other upload lies beside it.
        None => PathBuf::from(format!("{:x}/upload", fastrand::u128(..))),
    };
    let spool = Spool::default();
    let mut search = Search::new(fixture_files(), &spool, runners);
    file.rewind()?;
    search.file(file, &Entry { name: "upload", whole_path: &whole_path, depth: 0 })?;
    search.finish()?.map_err(anyhow::Error::msg)
}

fn fixture_files() -> Vec<String> {
    FIXTURE_FILES.iter().map(|&pattern| pattern.to_owned()).collect()
}

fn files_at(root: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) if error.io_error().is_some_and(|e| e.kind() == io::ErrorKind::NotFound) => {
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        // A pipe that was named is read; one that lies about in a folder would block for ever.
        if entry.file_type().is_file() || (entry.depth() == 0 && !entry.file_type().is_dir()) {
            paths.push(entry.into_path());
            check_entries(paths.len())?;
        }
    }
    Ok(paths)
}

/// The reports in a download, or else why it has none.
pub fn read_download(
    name: &str,
    file: File,
    ignored: Vec<String>,
    runners: &[ScriptRunner],
) -> Result<Result<Vec<Found>, String>> {
    let spool = Spool::default();
    let mut search = Search::new(ignored, &spool, runners);
    search.file(file, &Entry { name, whole_path: Path::new(name), depth: 0 })?;
    search.finish()
}

/// A job's log, which a bucket may keep compressed.
pub fn read_log(mut file: File, questions: &LogQuestions) -> Result<JobLog> {
    let head = read_head(&mut file)?;
    let whole = head.as_slice().chain(file);
    let input: Box<dyn Read> = if head.starts_with(GZIP) {
        Box::new(flate2::read::MultiGzDecoder::new(whole))
    } else {
        Box::new(whole)
    };
    let mut budget = MAX_UNPACKED_BYTES;
    let mut input = Metered::new(input, &mut budget);
    let mut log = reports::read_job_log(&mut input, questions)?;
    log.report.truncated |= input.error.is_some();
    check_budget(budget).map(|()| log)
}

/// The test report of a Jenkins build.
pub fn read_stages(file: File) -> Result<Stages> {
    let spool = Spool::default();
    let stages = reports::read_stages(spool.while_there_is_room(file), &spool);
    spool.check()?;
    Ok(stages?)
}

/// The console of a Jenkins build.
pub fn read_console(file: File, questions: &LogQuestions) -> Result<Console> {
    Ok(reports::read_console(file, questions)?)
}

/// All of the reports as one.
pub fn merge(found: Vec<Found>) -> Report {
    retries::merge(found.into_iter().map(|found| (found.attempt, found.report)).collect())
}
