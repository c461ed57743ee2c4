//! References to pull requests.

use super::regex;
use crate::model::{PullRef, RepoName};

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

/// The commit that a message takes back, and the number of that one's pull request in `repository`.
pub fn reverted(message: &str, repository: &str) -> (Option<String>, Option<i32>) {
    if !regex!(r"(?i)^(revert|back out)\b").is_match(message) {
        return (None, None);
    }
    let sha = regex!(r"This reverts commit ([0-9a-f]{40})")
        .captures(message)
        .map(|parts| parts[1].to_owned());
    let named = regex!(r"(?m)^(?:Reverted \S*github\.com/([\w.-]+/[\w.-]+)/pull/|Reverts ([\w.-]+/[\w.-]+)#)(\d{1,9})").captures(message);
    let own = named.filter(|parts| {
        parts
            .get(1)
            .or(parts.get(2))
            .is_some_and(|name| name.as_str().eq_ignore_ascii_case(repository))
    });
    (sha, own.and_then(|parts| parts[3].parse().ok()))
}

/// A pull request as a person typed it.
pub fn parse(text: &str) -> Result<(RepoName, i32), String> {
    let parts = regex!(r"([\w.-]+/[\w.-]+)(?:#|/pull/)(\d{1,9})(?:$|[/?#])").captures(text.trim());
    parts
        .and_then(|parts| parts[1].parse().ok().zip(parts[2].parse().ok()))
        .ok_or_else(|| "Write a pull request as OWNER/NAME#N, or paste its link.".to_owned())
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
