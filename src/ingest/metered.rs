//! Readers that measure what passes through them.

use std::{
    cell::Cell,
    io::{self, Read},
};

/// Hashes and counts what passes through. A read error, or the end of the budget, looks like the
/// end of the file to the parser, which then keeps what it has; the cause is kept here.
pub struct Metered<'a, R> {
    inner: R,
    budget: &'a mut u64,
    pub hasher: blake3::Hasher,
    pub error: Option<io::Error>,
}

impl<'a, R: Read> Metered<'a, R> {
    pub fn new(inner: R, budget: &'a mut u64) -> Self {
        Self { inner, budget, hasher: blake3::Hasher::new(), error: None }
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.error.is_some() || *self.budget == 0 {
            return Ok(0);
        }
        match self.inner.read(buffer) {
            Ok(length) => {
                *self.budget = self.budget.saturating_sub(length as u64);
                self.hasher.update(&buffer[..length]);
                Ok(length)
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Err(error),
            Err(error) => {
                self.error = Some(error);
                Ok(0)
            }
        }
    }
}

/// Tells how much has been read, for a progress bar.
pub struct Watched<'a, R> {
    pub inner: R,
    pub on_bytes: &'a dyn Fn(u64),
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&length| (self.on_bytes)(length as u64))
    }
}

impl<R: io::Seek> io::Seek for Watched<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}

/// As `Read::take`, with a limit that can be changed while another holds the reader.
pub struct Rationed<'a, R> {
    pub inner: R,
    pub allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.by_ref().take(self.allowance.get()).read(buffer)?;
        self.allowance.set(self.allowance.get() - length as u64);
        Ok(length)
    }
}
