//! Bounds the memory that the results of one import or download take. Traces beyond a budget wait in
//! a temporary file until they are stored.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    os::unix::fs::FileExt,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
};

use anyhow::{Result, ensure};

use crate::{
    model::{KeptText, TestResult, Trace},
    reports::Shelf,
};

const MAX_TRACE_BYTES_IN_MEMORY: u64 = 32 << 20;
/// Of names and messages. That is about five million tests.
const MAX_RESULT_BYTES: u64 = 1 << 30;
/// What a result costs beside its texts.
const BYTES_PER_RESULT: usize = 128;

/// No fault of the file's, so another try may do better.
#[derive(Debug, thiserror::Error)]
#[error("cannot write to the temporary folder; set TMPDIR")]
pub struct NoRoom;

#[derive(Default)]
pub struct Spool {
    result_bytes: AtomicU64,
    trace_bytes: AtomicU64,
    /// It has no name, so it goes with the process. `None` if it could not be made.
    file: OnceLock<Option<Arc<File>>>,
    write_error: OnceLock<io::Error>,
}

impl Shelf for Spool {
    fn put(&self, name: &str, result: &mut TestResult) {
        // Skipped tests share their reasons.
        let message = if result.outcome.had_failure() { result.message() } else { "" };
        let bytes = BYTES_PER_RESULT + name.len() + message.len();
        self.result_bytes.fetch_add(bytes as u64, Ordering::Relaxed);
        let Some(trace) = &result.trace else { return };
        let text = trace.text();
        let before = self.trace_bytes.fetch_add(text.len() as u64, Ordering::Relaxed);
        let Some(offset) = before.checked_sub(MAX_TRACE_BYTES_IN_MEMORY) else { return };
        match self.write(&text, offset) {
            Ok(spooled) => result.trace = Some(Trace::kept_in(spooled)),
            Err(error) => drop(self.write_error.set(error)),
        }
    }
}

impl Spool {
    /// Fails if a reader was stopped.
    pub fn check(&self) -> Result<()> {
        if let Some(error) = self.write_error.get() {
            return Err(anyhow::anyhow!("{error}").context(NoRoom));
        }
        ensure!(
            !self.is_full(),
            "the names and messages of its tests are larger than the limit of {} GiB",
            MAX_RESULT_BYTES >> 30
        );
        Ok(())
    }

    /// The input ends as soon as [`Self::check`] would fail.
    pub fn while_there_is_room<R: Read>(&self, input: R) -> impl Read {
        WhileThereIsRoom { input, spool: self }
    }

    fn is_full(&self) -> bool {
        self.result_bytes.load(Ordering::Relaxed) > MAX_RESULT_BYTES
    }

    fn write(&self, text: &str, offset: u64) -> io::Result<Spooled> {
        let file = self.file.get_or_init(|| tempfile::tempfile().ok().map(Arc::new)).clone();
        let file = file.ok_or_else(|| io::Error::other("no file can be made there"))?;
        file.write_all_at(text.as_bytes(), offset)?;
        Ok(Spooled { file, offset, length: text.len() })
    }
}

struct WhileThereIsRoom<'a, R> {
    input: R,
    spool: &'a Spool,
}

impl<R: Read> Read for WhileThereIsRoom<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let has_room = !self.spool.is_full() && self.spool.write_error.get().is_none();
        if has_room { self.input.read(buffer) } else { Ok(0) }
    }
}

struct Spooled {
    file: Arc<File>,
    offset: u64,
    length: usize,
}

impl KeptText for Spooled {
    fn text(&self) -> io::Result<Cow<'_, str>> {
        let mut bytes = vec![0; self.length];
        self.file.read_exact_at(&mut bytes, self.offset)?;
        String::from_utf8(bytes).map(Cow::Owned).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Outcome;

    #[test]
    fn traces_come_back_whole_from_beyond_the_budget() {
        let spool = Spool::default();
        let trace = |number: usize| format!("{number} é ").repeat(300_000);
        let put = |number| {
            let mut result = TestResult {
                trace: Some(trace(number).into()),
                ..TestResult::bare(Outcome::Failed)
            };
            spool.put("test", &mut result);
            result
        };
        let results = Vec::from_iter((0..30).map(put));
        assert!(spool.file.get().is_some() && spool.check().is_ok());
        assert!((0..).zip(results).all(|(number, result)| result.trace() == trace(number)));
    }

    #[test]
    fn reading_stops_once_the_names_are_too_large() {
        let spool = Spool::default();
        let name = "x".repeat(1 << 20);
        let mut input = spool.while_there_is_room(io::repeat(1));
        assert_eq!(input.read(&mut [0; 8]).unwrap(), 8);
        (0..1024).for_each(|_| spool.put(&name, &mut TestResult::bare(Outcome::Passed)));
        assert_eq!(input.read(&mut [0; 8]).unwrap(), 0);
        assert!(spool.check().unwrap_err().to_string().contains("limit of 1 GiB"));
    }
}
