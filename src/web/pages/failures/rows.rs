//! The layout of a table of open failures.

/// State, test or message, first failure, last pass, and skips and tickets.
const FIXED_COLUMNS: usize = 5;

/// Which of the optional columns have anything to say. The rest give their room to the names.
#[derive(Clone, Copy)]
pub struct Columns {
    pub test: bool,
    pub lane: bool,
    pub elsewhere: bool,
    pub messages: bool,
}

impl Columns {
    pub fn count(self) -> usize {
        let optional = [self.lane, self.elsewhere];
        FIXED_COLUMNS + optional.into_iter().filter(|&is_shown| is_shown).count()
    }
}
