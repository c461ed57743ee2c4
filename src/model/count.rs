//! How counts are written.

pub trait ShowCount {
    /// With commas between the thousands.
    fn grouped(&self) -> String;
    /// Such as `1 test` or `2 tests`.
    fn counting(&self, noun: &str) -> String;
}

macro_rules! show_counts {
    ($($number:ty),*) => {$(
        impl ShowCount for $number {
            fn grouped(&self) -> String {
                let digits = self.to_string();
                let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
                groups.collect::<Vec<_>>().join(",")
            }

            fn counting(&self, noun: &str) -> String {
                format!("{} {noun}{}", self.grouped(), if *self == 1 { "" } else { "s" })
            }
        }
    )*};
}

show_counts!(i32, i64, usize);

/// Such as `3 jobs and 420 tests`.
pub fn jobs_and_tests(jobs: i64, tests: i64) -> String {
    let counts = [(jobs, "job"), (tests, "test")].into_iter().filter(|(count, _)| *count > 0);
    Vec::from_iter(counts.map(|(count, noun)| count.counting(noun))).join(" and ")
}
