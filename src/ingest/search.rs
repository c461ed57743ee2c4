//! Finds the reports in a file and in the archives that it holds. Everything is known by its content,
//! and nothing is ever unpacked under its own path.

use std::{
    cell::Cell,
    io::{self, BufReader, Read, Seek},
    ops::Range,
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    metered::{Metered, Rationed},
    spool::{NoRoom, Spool},
};
use crate::{
    model::{Report, ScriptRunner},
    recognize::glob,
    reports::{self, ReadError},
    triage::retries::Attempt,
};

const MAX_ENTRIES: usize = 100_000;
pub const MAX_UNPACKED_BYTES: u64 = 8 << 30;
/// A tar.gz in a zip in a zip is four deep, and `import --server` packs it in a tar.gz.
const MAX_NESTING: usize = 6;
const MAX_NAME_BYTES: usize = 4096;
/// A tar's reader holds all that describes a member in memory.
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;
pub const GZIP: &[u8] = &[0x1F, 0x8B];
/// Where a tar's first header says `ustar`.
const TAR_MARK: Range<usize> = 257..262;
/// Enough to tell each kind of archive.
const HEAD_BYTES: u64 = 512;

pub struct Found {
    /// Its path, with those of the archives around it.
    pub name: String,
    pub digest: String,
    pub attempt: Attempt,
    pub report: Report,
}

pub struct Entry<'a> {
    pub name: &'a str,
    /// As `name`, but from the root. An archive counts as a folder.
    pub whole_path: &'a Path,
    pub depth: usize,
}

impl Entry<'_> {
    /// A retry is written beside the first try. Another folder is another configuration.
    fn attempt(&self, position: i64) -> Attempt {
        let folder = self.whole_path.parent().unwrap_or(self.whole_path);
        // Bazel moves each try but the last into a folder of this name.
        match folder.parent().filter(|_| folder.ends_with("test_attempts")) {
            Some(target) => Attempt::new(&target.to_string_lossy(), i64::MIN + position.max(0)),
            None => Attempt::new(&folder.to_string_lossy(), position),
        }
    }
}

pub struct Search<'a> {
    spool: &'a Spool,
    runners: &'a [ScriptRunner],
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

impl<'a> Search<'a> {
    pub fn new(ignored: Vec<String>, spool: &'a Spool, runners: &'a [ScriptRunner]) -> Self {
        Self {
            spool,
            runners,
            ignored,
            found: Vec::new(),
            damaged: Vec::new(),
            refusal: None,
            entries: 0,
            files: 0,
            budget: MAX_UNPACKED_BYTES,
        }
    }

    pub fn joined(mut self, later: Self) -> Result<Self> {
        self.found.extend(later.found);
        self.damaged.extend(later.damaged);
        self.refusal = later.refusal.or(self.refusal);
        self.entries += later.entries;
        self.files += later.files;
        self.budget = self.budget.saturating_sub(MAX_UNPACKED_BYTES - later.budget);
        check_entries(self.entries)?;
        self.check_budget().map(|()| self)
    }

    pub fn finish(mut self) -> Result<Result<Vec<Found>, String>> {
        if self.found.is_empty() {
            if let Some((name, problem)) = self.damaged.first() {
                bail!("{name} is damaged: {problem}");
            }
            return Ok(Err(match self.refusal {
                Some(refusal) if self.files == 1 => refusal,
                _ => format!(
                    "none of its {} files is a test report (JUnit XML, the JSON of pytest, gtest or Jenkins, or a test runner's log)",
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

    pub fn file(&mut self, mut file: impl Read + Seek, entry: &Entry<'_>) -> Result<()> {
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
        let allowance = Cell::new(0);
        let mut archive = tar::Archive::new(Rationed { inner: input, allowance: &allowance });
        let mut members = archive.entries()?;
        loop {
            allowance.set(MAX_TAR_HEADER_BYTES);
            let next = members.next();
            let unspent = allowance.replace(u64::MAX);
            ensure!(unspent > 0, name_too_long(entry));
            let mut member = match next {
                Some(Ok(member)) => member,
                Some(Err(error)) => return self.damage(entry, error),
                None => return Ok(()),
            };
            if member.header().entry_type().is_file() {
                let path = String::from_utf8_lossy(&member.path_bytes()).into_owned();
                self.member(&mut member, &path, entry)?;
            }
            // Skipping a member of a stream costs as much as reading it.
            io::copy(&mut Metered::new(member, &mut self.budget), &mut io::sink())?;
            let header_bytes = MAX_TAR_HEADER_BYTES - unspent;
            self.budget = self.budget.saturating_sub(header_bytes);
            self.check_budget()?;
        }
    }

    fn member(&mut self, input: &mut dyn Read, path: &str, archive: &Entry<'_>) -> Result<()> {
        ensure!(path.len() <= MAX_NAME_BYTES, name_too_long(archive));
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
        let bounded = self.spool.while_there_is_room(&mut input);
        let read = reports::read_onto(bounded, self.spool, self.runners);
        self.spool.check()?;
        match read {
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
        check_budget(self.budget)
    }
}

pub fn check_budget(left: u64) -> Result<()> {
    ensure!(left > 0, "unpacked, it is larger than the limit of {} GiB", MAX_UNPACKED_BYTES >> 30);
    Ok(())
}

pub fn check_entries(count: usize) -> Result<()> {
    ensure!(count <= MAX_ENTRIES, "it has more than the limit of {MAX_ENTRIES} files");
    Ok(())
}

fn name_too_long(archive: &Entry<'_>) -> String {
    format!(
        "{} has a member whose name is longer than the limit of {MAX_NAME_BYTES} bytes",
        archive.name
    )
}

pub fn read_head(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    input.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

fn is_zip(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06")
}
