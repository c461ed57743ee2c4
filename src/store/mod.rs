//! All SQL, in a folder per subject. It moves rows, and leaves rules to the pure modules.
//!
//! Functions take a connection, so they work inside and outside a transaction.

pub mod caches;
pub mod ci;
mod connect;
pub mod counts;
mod db;
pub mod events;
pub mod failures;
pub mod operations;
pub mod pulls;
pub mod recording;
pub mod results;
pub mod reviews;
mod scratch;
pub mod skips;

pub use connect::{Store, is_outage};
pub use db::{Db, Transaction};
pub use scratch::ScratchDatabase;

pub type Result<T> = sqlx::Result<T>;

/// A slice of a list.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub offset: i64,
    pub limit: i64,
}

impl Window {
    pub const ALL: Self = Self { offset: 0, limit: i64::MAX };

    pub fn take<T>(self, all: Vec<T>) -> Vec<T> {
        all.into_iter().skip(self.offset as usize).take(self.limit as usize).collect()
    }

    pub fn of<T>(self, all: &[T]) -> &[T] {
        let rest = all.get(self.offset as usize..).unwrap_or_default();
        &rest[..rest.len().min(self.limit as usize)]
    }
}

/// The first argument of each advisory lock, which keeps their uses apart.
#[derive(Clone, Copy)]
enum LockClass {
    Project = 0x6766_7801,
    Worker,
    Scratch,
    Regrouping,
    Review,
    Filing,
}

fn hash64(parts: &[&str]) -> i64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_bytes()).update(&[0]);
    }
    let mut bytes = [0; 8];
    hasher.finalize_xof().fill(&mut bytes);
    i64::from_be_bytes(bytes)
}

fn target_names(targets: Option<&[crate::model::Target]>) -> Option<Vec<&str>> {
    targets.map(|targets| targets.iter().map(|target| target.as_str()).collect())
}
