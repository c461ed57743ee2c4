//! What is kept so as not to be worked out again. Each store has caches of its own.
//!
//! Whatever is kept is found by a [`Question`], a type whose fields are all that the answer rests
//! on. It is kept either in [`memory`], or in the table [`memo`], where other processes find it too.

pub mod memo;
pub mod memory;
mod question;
mod test_names;

use self::memory::{Answers, Rows};
pub use self::question::Question;
pub(super) use self::test_names::TestNames;

#[derive(Default)]
pub(super) struct Caches {
    /// Result sets, and which of them each run is made of.
    pub rows: Rows,
    answers_until_write: Answers,
    /// Apart from the others, which come and go with every write and would push these out.
    answers_for_good: Answers,
    pub test_names: TestNames,
}
