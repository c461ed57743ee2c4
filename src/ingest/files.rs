//! Finds the reports in files, folders and archives. Everything is known by its content, and
//! nothing is ever unpacked under its own path.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;

use super::metered::{Metered, Watched};
use crate::{
    config::FIXTURE_FILES,
    model::Report,
    recognize::glob,
    reports::{self, JobLog, LogQuestions, ReadError},
    triage::retries::{self, Attempt},
};

const MAX_ENTRIES: usize = 100_000;
const MAX_UNPACKED_BYTES: u64 = 8 << 30;
/// A tar.gz in a zip in a zip is four deep, and `import --server` packs it in a tar.gz.
const MAX_NESTING: usize = 6;
const GZIP: &[u8] = &[0x1F, 0x8B];
/// Where a tar's first header says `ustar`.
const TAR_MARK: Range<usize> = 257..262;
/// Enough to tell each kind of archive.
const HEAD_BYTES: u64 = 512;

/// No fault of the file's, so another try may do better.
#[derive(Debug, thiserror::Error)]
#[error("cannot write to the temporary folder; set TMPDIR")]
pub struct NoRoom;

pub struct Found {
    /// Its path, with those of the archives around it.
    pub name: String,
    pub digest: String,
    pub attempt: Attempt,
    pub report: Report,
}

/// The reports at a path. It is an error if there are none. With a `home`, they count as lying
/// there, and so as tries at the same tests as others that did.
pub fn read_path(
    path: &Path,
    home: Option<&str>,
    on_bytes: &(dyn Fn(u64) + Sync),
) -> Result<Vec<Found>> {
    let root = path.canonicalize()?;
    let paths = files_at(&root)?;
    let fresh = || Search::new(FIXTURE_FILES.iter().map(|&pattern| pattern.to_owned()).collect());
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

fn check_entries(count: usize) -> Result<()> {
    ensure!(count <= MAX_ENTRIES, "it has more than the limit of {MAX_ENTRIES} files");
    Ok(())
}

/// The reports in a download, or else why it has none.
pub fn read_download(
    name: &str,
    file: File,
    ignored: Vec<String>,
) -> Result<Result<Vec<Found>, String>> {
    let mut search = Search::new(ignored);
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
    let mut search = Search::new(Vec::new());
    let mut input = Metered::new(input, &mut search.budget);
    let mut log = reports::read_job_log(&mut input, questions)?;
    log.report.truncated |= input.error.is_some();
    search.check_budget().map(|()| log)
}

/// All of the reports as one.
pub fn merge(found: Vec<Found>) -> Report {
    retries::merge(found.into_iter().map(|found| (found.attempt, found.report)).collect())
}

struct Entry<'a> {
    name: &'a str,
    /// As `name`, but from the root. An archive counts as a folder.
    whole_path: &'a Path,
    depth: usize,
}

impl Entry<'_> {
    /// A retry is written beside the first try. Another folder is another configuration.
    fn attempt(&self, position: i64) -> Attempt {
        let folder = self.whole_path.parent().unwrap_or(self.whole_path);
        Attempt::new(&folder.to_string_lossy(), position)
    }
}

struct Search {
    /// Patterns of paths that are passed over.
    ignored: Vec<String>,
    found: Vec<Found>,
    /// Archives and reports of which a part cannot be read, and why.
    damaged: Vec<(String, String)>,
    /// Why the last file that was no report was none.
    refusal: Option<String>,
    /// All that was opened, archives included.
    entries: usize,
    /// Those entries that were no archives.
    files: usize,
    /// How many more bytes may be unpacked.
    budget: u64,
}

impl Search {
    fn new(ignored: Vec<String>) -> Self {
        Self {
            ignored,
            found: Vec::new(),
            damaged: Vec::new(),
            refusal: None,
            entries: 0,
            files: 0,
            budget: MAX_UNPACKED_BYTES,
        }
    }

    fn joined(mut self, later: Self) -> Result<Self> {
        self.found.extend(later.found);
        self.damaged.extend(later.damaged);
        self.refusal = later.refusal.or(self.refusal);
        self.entries += later.entries;
        self.files += later.files;
        self.budget = self.budget.saturating_sub(MAX_UNPACKED_BYTES - later.budget);
        check_entries(self.entries)?;
        self.check_budget().map(|()| self)
    }

    fn finish(mut self) -> Result<Result<Vec<Found>, String>> {
        if self.found.is_empty() {
            if let Some((name, problem)) = self.damaged.first() {
                bail!("{name} is damaged: {problem}");
            }
            return Ok(Err(match self.refusal {
                Some(refusal) if self.files == 1 => refusal,
                _ => format!(
                    "none of its {} files is a test report (JUnit XML, pytest's or gtest's JSON, or a test runner's log)",
                    self.files
                ),
            }));
        }
        // What was lost shows as a report that is cut off, so that the run counts as incomplete.
        for (name, problem) in self.damaged {
            tracing::warn!("{name} is damaged: {problem}");
            let report = Report {
                format: self.found[0].report.format.clone(),
                truncated: true,
                ..Report::default()
            };
            let digest = blake3::hash(name.as_bytes()).to_hex().to_string();
            self.found.push(Found { attempt: Attempt::new(&name, 0), name, digest, report });
        }
        Ok(Ok(self.found))
    }

    fn file(&mut self, mut file: impl Read + Seek, entry: &Entry<'_>) -> Result<()> {
        let head = read_head(&mut file)?;
        if is_zip(&head) && file.rewind().is_ok() {
            return self.zip(file, entry);
        }
        self.stream(&mut head.as_slice().chain(file), entry)
    }

    fn stream(&mut self, input: &mut dyn Read, entry: &Entry<'_>) -> Result<()> {
        self.entries += 1;
        check_entries(self.entries)?;
        ensure!(
            entry.depth <= MAX_NESTING,
            "its archives are nested deeper than the limit of {MAX_NESTING}"
        );
        if glob::matches_any(&self.ignored, entry.name) {
            return Ok(());
        }
        let head = match read_head(input) {
            Ok(head) => head,
            Err(error) => return self.damage(entry, error),
        };
        let mut input = head.as_slice().chain(input);
        if is_zip(&head) {
            // A zip's index is at its end, so it cannot be read as a stream.
            let mut spool = tempfile::tempfile().context(NoRoom)?;
            io::copy(&mut Metered::new(input, &mut self.budget), &mut spool).context(NoRoom)?;
            self.check_budget()?;
            self.zip(spool, entry)
        } else if head.starts_with(GZIP) {
            let mut unpacked = flate2::read::MultiGzDecoder::new(input);
            self.stream(&mut unpacked, &Entry { depth: entry.depth + 1, ..*entry })
        } else if head.get(TAR_MARK) == Some(b"ustar") {
            self.tar(&mut input, entry)
        } else {
            self.report(&mut input, entry)
        }
    }

    fn zip(&mut self, file: impl Read + Seek, entry: &Entry<'_>) -> Result<()> {
        let mut archive = match zip::ZipArchive::new(BufReader::new(file)) {
            Ok(archive) => archive,
            Err(error) => return self.damage(entry, error),
        };
        for index in 0..archive.len() {
            match archive.by_index(index) {
                Ok(member) if member.is_dir() => {}
                Ok(mut member) => {
                    let path = String::from_utf8_lossy(member.name_raw()).into_owned();
                    self.member(&mut member, &path, entry)?;
                }
                Err(error) => self.damage(entry, error)?,
            }
        }
        Ok(())
    }

    fn tar(&mut self, input: &mut dyn Read, entry: &Entry<'_>) -> Result<()> {
        for member in tar::Archive::new(input).entries()? {
            match member {
                Ok(mut member) if member.header().entry_type().is_file() => {
                    let path = String::from_utf8_lossy(&member.path_bytes()).into_owned();
                    self.member(&mut member, &path, entry)?;
                    // Skipping a member of a stream costs as much as reading it.
                    io::copy(&mut Metered::new(member, &mut self.budget), &mut io::sink())?;
                    self.check_budget()?;
                }
                Ok(_) => {}
                Err(error) => return self.damage(entry, error),
            }
        }
        Ok(())
    }

    fn member(&mut self, input: &mut dyn Read, path: &str, archive: &Entry<'_>) -> Result<()> {
        let path = path.replace('\\', "/").replace('\0', "");
        let path = path.trim_start_matches("./");
        let name = format!("{}/{path}", archive.name);
        let whole_path = archive.whole_path.join(path.trim_start_matches('/'));
        self.stream(
            input,
            &Entry { name: &name, whole_path: &whole_path, depth: archive.depth + 1 },
        )
    }

    fn report(&mut self, input: &mut dyn Read, entry: &Entry<'_>) -> Result<()> {
        self.files += 1;
        let mut input = Metered::new(input, &mut self.budget);
        match reports::read(&mut input) {
            Ok(mut report) => {
                io::copy(&mut input, &mut io::sink())?;
                report.truncated |= input.error.is_some();
                report.comparisons.iter_mut().for_each(|sheet| sheet.name = entry.name.to_owned());
                let started = report.started_at.map_or(0, |at| at.timestamp_micros());
                self.found.push(Found {
                    name: entry.name.to_owned(),
                    digest: input.hasher.finalize().to_hex().to_string(),
                    attempt: entry.attempt(started),
                    report,
                });
            }
            Err(refusal @ ReadError::NotAReport(_)) => match input.error {
                Some(error) => self.damage(entry, error)?,
                None => self.refusal = Some(refusal.to_string()),
            },
            Err(ReadError::OverLimit(limit)) => bail!("{}: {limit}", entry.name),
            Err(error) => self.damage(entry, error)?,
        }
        self.check_budget()
    }

    fn damage(&mut self, entry: &Entry<'_>, problem: impl ToString) -> Result<()> {
        self.damaged.push((entry.name.to_owned(), problem.to_string()));
        Ok(())
    }

    fn check_budget(&self) -> Result<()> {
        ensure!(
            self.budget > 0,
            "unpacked, it is larger than the limit of {} GiB",
            MAX_UNPACKED_BYTES >> 30
        );
        Ok(())
    }
}

fn read_head(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    input.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}
