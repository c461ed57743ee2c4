//! The one line that a pull request's page opens with: what its author has to look at.

use super::verdict::Verdict;

/// The latest run of each of the pull request's lanes.
#[derive(Clone, Copy)]
pub struct Runs {
    pub all: usize,
    /// Those that are incomplete, or of an earlier push.
    pub doubtful: usize,
}

pub fn of(verdicts: &[Verdict], runs: Runs) -> String {
    let Runs { all, doubtful } = runs;
    if all == 0 {
        return "No test results are stored for this pull request.".to_owned();
    }
    let advice = advice(verdicts);
    if doubtful == 0 {
        return advice;
    }
    format!("{advice} {doubtful} of its {all} run(s) are incomplete or of an earlier push.")
}

fn advice(verdicts: &[Verdict]) -> String {
    let count = |wanted| verdicts.iter().filter(|verdict| **verdict == wanted).count();
    let noun = |count| if count == 1 { "failure" } else { "failures" };
    let new = count(Verdict::New);
    let unexplained = count(Verdict::NoBaseline);

    let mut to_see = Vec::new();
    if new > 0 {
        to_see.push(format!("{new} new {}", noun(new)));
    }
    if unexplained > 0 {
        to_see
            .push(format!("{unexplained} {} that the base says nothing about", noun(unexplained)));
    }
    if !to_see.is_empty() {
        format!("Look at {}.", to_see.join(" and "))
    } else if verdicts.contains(&Verdict::Infrastructure) {
        "No failure points to this change, but a job or machine failed; run it again.".to_owned()
    } else if verdicts.is_empty() {
        "No test failed.".to_owned()
    } else {
        "Nothing to look at: each failure is on the base, known or flaky.".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::{Verdict::*, *};

    const SOUND: Runs = Runs { all: 2, doubtful: 0 };

    #[test]
    fn it_names_the_most_pressing_verdicts() {
        assert_eq!(
            of(&[New, New, NoBaseline, Infrastructure], SOUND),
            "Look at 2 new failures and 1 failure that the base says nothing about."
        );
        assert!(of(&[Infrastructure, Known], SOUND).ends_with("run it again."));
        assert!(of(&[Flaky, Known, OnBase], SOUND).starts_with("Nothing to look at"));
        assert_eq!(of(&[], SOUND), "No test failed.");
    }

    #[test]
    fn missing_results_are_no_all_clear() {
        assert!(of(&[], Runs { all: 0, doubtful: 0 }).starts_with("No test results"));
        assert_eq!(
            of(&[], Runs { all: 2, doubtful: 1 }),
            "No test failed. 1 of its 2 run(s) are incomplete or of an earlier push."
        );
    }
}
