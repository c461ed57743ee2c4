//! What a pull request or a commit says that it is a port of.

use std::collections::BTreeSet;

use super::regex;
use crate::model::PortRef;

/// One that names more, such as a merge from upstream, is no port of any of them.
const MAX_REFERENCES: usize = 6;
const PICK: &str = r"cherry[- ]?pick(?:ed|s|ing)?|back-?port(?:ed|s|ing)?|\bport(?:ed)? (?:of|from)|\bupstream(?:ed)?(?: (?:pr|fix|commit|change|in))?|\boriginal pr|\bpicked from";

/// Where the text was written, and the number of its own pull request if that is known.
#[derive(Clone, Copy)]
pub struct Home<'a> {
    pub repository: &'a str,
    pub upstream: Option<&'a str>,
    pub number: Option<i32>,
}

impl Home<'_> {
    /// A bare number is upstream's if it is said to be, or is too high to be an earlier one of its own.
    fn pull(&self, place: &str, number: &str, is_upstream_s: bool) -> Option<PortRef> {
        let number: i32 = number.parse().ok()?;
        let owner = |name: &str| name.split('/').next().unwrap_or_default().to_owned();
        let repo = match (place, self.upstream) {
            _ if place.contains('/') => place.to_owned(),
            ("", Some(upstream))
                if is_upstream_s || self.number.is_some_and(|own| number > own + 1000) =>
            {
                upstream.to_owned()
            }
            ("", _) => self.repository.to_owned(),
            (_, Some(upstream)) if owner(upstream) == place => upstream.to_owned(),
            _ if owner(self.repository) == place => self.repository.to_owned(),
            _ => format!("{}/{place}", owner(self.repository)),
        };
        let is_itself = repo.eq_ignore_ascii_case(self.repository) && Some(number) == self.number;
        (!is_itself).then_some(PortRef::Pull { repo, number })
    }

    fn is_kin(&self, reference: &PortRef) -> bool {
        let name = |repo: &str| repo.rsplit('/').next().unwrap_or_default().to_lowercase();
        !matches!(reference, PortRef::Pull { repo, .. } if name(repo) != name(self.repository) && Some(repo.as_str()) != self.upstream)
    }
}

pub fn of_text(title: &str, body: &str, home: Home<'_>) -> Vec<PortRef> {
    if regex!(r"(?i)^(\[[^\]]*\] *)*(revert|back out)\b").is_match(title) {
        return Vec::new();
    }
    let body = regex!(r"(?s)<!--.*?-->").replace_all(body, " ");
    // A commit message wraps its sentences.
    let body = regex!(r"(?m)^(.{50,}\w)\n([a-z]+\S* )").replace_all(&body, "$1 $2");
    let mut found = BTreeSet::new();
    for line in [title].into_iter().chain(body.lines()) {
        let announced = regex!(&format!(r"(?i){PICK}|^Pull Request resolved:")).find(line);
        let Some(lead) = announced else { continue };
        let is_upstream_s = lead.as_str().to_lowercase().contains("upstream");
        let rest = &line[lead.end()..];
        // "Upstream" is an everyday word, so what it announces must follow at once.
        if !is_upstream_s
            || regex!(r"^[\s:(\[<]*(is |at )?(https?://|#|[\w./-]+#|[0-9a-f]{7})").is_match(rest)
        {
            found.extend(references(rest, home, is_upstream_s));
        }
    }
    // A link to upstream that stands alone on its line.
    let lone_links =
        regex!(r"(?m)^[\s*-]*(\S*github\.com/([\w.-]+/[\w.-]+)/(?:pull|commit)/\w+)\s*$")
            .captures_iter(&body);
    found.extend(
        lone_links
            .filter(|parts| Some(&parts[2]) == home.upstream)
            .flat_map(|parts| references(&parts[1], home, true)),
    );
    let numbers = regex!(r"(?: \(#\d{1,9}\))+(?: \[[^\]]*\])?\s*$")
        .find(title)
        .map_or("", |numbers| numbers.as_str());
    for number in regex!(r"#(\d+)").captures_iter(numbers) {
        let is_known = found.iter().any(|known| matches!(known, PortRef::Pull { number: own, .. } if own.to_string() == number[1]));
        found.extend(home.pull("", &number[1], false).filter(|_| !is_known));
    }
    found.retain(|reference| home.is_kin(reference));
    if found.len() > MAX_REFERENCES { Vec::new() } else { Vec::from_iter(found) }
}

/// A squashed commit ends in the number of its own pull request, which is no reference.
pub fn of_commit(message: &str, home: Home<'_>) -> Vec<PortRef> {
    let (subject, body) = message.split_once('\n').unwrap_or((message, ""));
    let own = regex!(r" \(#(\d{1,9})\)\s*$").captures(subject);
    let number = own.as_ref().and_then(|parts| parts[1].parse().ok());
    of_text(
        &subject[..own.map_or(subject.len(), |parts| parts.get_match().start())],
        body,
        Home { number: home.number.or(number), ..home },
    )
}

/// The ports that a bot reports in a comment on their original.
pub fn of_comment(text: &str, home: Home<'_>) -> Vec<PortRef> {
    let reports = regex!(r"(?im)^\s*(?:cherry-picked to \S+ branch via|created branch \S+ and|the cherry pick PR is at) (\S+)").captures_iter(text);
    reports
        .flat_map(|parts| references(&parts[1], home, false))
        .filter(|reference| home.is_kin(reference))
        .collect()
}

fn references(text: &str, home: Home<'_>, is_upstream_s: bool) -> Vec<PortRef> {
    let forms = regex!(
        r"github\.com/([\w.-]+/[\w.-]+)/pull/(\d{1,9})|(?:/commits?/|^|[\s(\[`])([0-9a-f]{7,40})\b|([\w.-]+(?:/[\w.-]+)?)?(?:#|\bPR[- ])(\d{1,9})\b"
    );
    // What follows in the next sentence, or is the commit's own number, is something else.
    let text = regex!(r"\. [A-Z]|(?i:\b(fixes|closes|see) )| \(#\d+\)\s*$")
        .splitn(text, 2)
        .next()
        .unwrap_or_default();
    forms
        .captures_iter(text)
        .filter_map(|parts| match parts.get(3).map(|sha| sha.as_str()) {
            Some(sha) => (sha.contains(|c: char| c.is_ascii_alphabetic())
                && sha.contains(|c: char| c.is_ascii_digit())
                || sha.len() == 40)
                .then(|| PortRef::Commit { sha: sha.to_owned() }),
            None => {
                let place = parts.get(1).or(parts.get(4)).map_or("", |place| place.as_str());
                home.pull(
                    if place.eq_ignore_ascii_case("pr") { "" } else { place },
                    parts.get(2).or(parts.get(5))?.as_str(),
                    is_upstream_s,
                )
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_name_an_original() {
        let home = Home {
            repository: "ROCm/pytorch",
            upstream: Some("pytorch/pytorch"),
            number: Some(3869),
        };
        for (title, body, expected) in [
            ("[release/2.15] Fix (#201771)", "", "pytorch/pytorch#201771"),
            (
                "Fix (#77)",
                "Pull Request resolved: https://github.com/pytorch/pytorch/pull/77\n(cherry picked from commit 95f55ae)",
                "pytorch/pytorch#77 95f55ae",
            ),
            ("Fix", "Upstream PR: pytorch#1535\nFixes #12", "pytorch/pytorch#1535"),
            ("[AUTOGENERATED] [release/2.6] Cherry-pick PR-1888", "", "ROCm/pytorch#1888"),
            (
                "Fix (#2110)",
                "Cherry-pick of https://github.com/ROCm/pytorch/pull/2110\nFixes #ISSUE_NUMBER",
                "ROCm/pytorch#2110",
            ),
            ("Fix [v0.9.2]", "Backport of #788 to rocm-jaxlib-v0.9.2. See #5", "ROCm/pytorch#788"),
            ("Fix", "Needs\nhttps://github.com/pytorch/pytorch/commit/0123abc", "0123abc"),
            ("Revert \"Fix (#12)\"", "Reverts ROCm/pytorch#12", ""),
            (
                "Bump",
                "Upstream has not fixed #12. Cherry-pick of https://github.com/ROCm/triton/pull/3",
                "",
            ),
        ] {
            assert_eq!(
                of_text(title, body, home)
                    .iter()
                    .map(PortRef::to_string)
                    .collect::<Vec<_>>()
                    .join(" "),
                expected,
                "{title} {body}"
            );
        }
    }
}
