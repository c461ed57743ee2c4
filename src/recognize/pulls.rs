//! References to pull requests.

use super::regex;
use crate::model::PullRef;

/// The pull request that a commit's own message says it came from.
pub fn of_commit(message: &str) -> Option<PullRef> {
    let subject = message.lines().next().unwrap_or_default();
    let in_subject = regex!(r"^Merge pull request #(\d{1,9})\b|\(#(\d{1,9})\)\s*$")
        .captures(subject)
        .and_then(|parts| parts.get(1).or(parts.get(2))?.as_str().parse().ok());
    // A body can quote another commit, so the last such line counts.
    let resolved =
        regex!(r"(?m)^Pull Request resolved: \S*github\.com/([\w.-]+/[\w.-]+)/pull/(\d{1,9})")
            .captures_iter(message)
            .last()
            .and_then(|parts| {
                Some(PullRef {
                    repository: Some(parts[1].to_owned()),
                    number: parts[2].parse().ok()?,
                })
            });
    match (in_subject, resolved) {
        // A port keeps upstream's line, and gets the fork's number added to its subject.
        (Some(number), Some(resolved)) if resolved.number == number => Some(resolved),
        (Some(number), _) => Some(PullRef { repository: None, number }),
        (None, resolved) => resolved,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_port_from_the_commit_it_copies() {
        let body = "\n\nPull Request resolved: https://github.com/up/stream/pull/900\n";
        let pull = |repository: Option<&str>, number| {
            Some(PullRef { repository: repository.map(str::to_owned), number })
        };
        assert_eq!(of_commit(&format!("Fix (#900){body}")), pull(Some("up/stream"), 900));
        assert_eq!(of_commit(&format!("Fix (#900) (#12){body}")), pull(None, 12));
        assert_eq!(of_commit("Merge pull request #7 from a/b"), pull(None, 7));
        assert_eq!(of_commit("Fix #7"), None);
    }
}
