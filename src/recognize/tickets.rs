//! Jira keys and GitHub references in text.

use std::borrow::Cow;

use super::regex;
use crate::model::{Mention, MentionOrigin, Repository};

/// Jira projects that the public ROCm repositories cite.
const PREFIXES: &str = "AHTS AICK AICOMRCCL AIDEVOPS AIESW AIGECORE AIHIPFILE AIHIPTENS AIHPBLAS \
    AIJAX AILIKFD AIPRIMS AIPROFCOMP AIPROFSDK AIPROFSYST AIPYTORCH AIRDEL AIROCBLAS AIROCGDB \
    AIROCSHMEM AIROCVAL AIRUNTIME AISPARSE AITERKER AITESTAUTO ALMIOPEN BLDSPPT EXSWCPHIPT EXSWHTEC \
    FEAT GPUMLPERF LCOMPILER LWPDCGSS LWPMIOPEN LWPMLSE LWPSILOK LWPTENSILE PLAT ROCM ROCPDSNA SEC \
    SILOTIGER SWDEV SWSPLAT";

/// Prefixes that are also everyday words, so that a short number after one is a version or a count.
const WORD_PREFIXES: [&str; 4] = ["ROCM", "SEC", "FEAT", "PLAT"];

/// The repository that a text was written in, which gives `#12` its meaning.
#[derive(Clone, Copy, Default)]
pub struct TicketScope<'a> {
    pub repository: Option<&'a str>,
    pub upstream: Option<&'a str>,
}

impl<'a> TicketScope<'a> {
    pub fn of(repository: &'a Repository) -> Self {
        Self { repository: Some(&repository.name), upstream: repository.upstream.as_deref() }
    }
}

#[derive(Debug, Hash)]
pub struct TicketFinder {
    prefixes: Vec<String>,
}

struct Reference {
    at: usize,
    key: String,
    /// The text itself shows that this is a pull request.
    is_pull: bool,
}

impl Default for TicketFinder {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl TicketFinder {
    pub const IS_A_PULL: &str = "This is a pull request, which is no ticket. Link the issue that it fixes, or put it in a note.";

    pub fn new(more_prefixes: &[String]) -> Self {
        let prefixes = PREFIXES.split_whitespace().chain(more_prefixes.iter().map(String::as_str));
        Self { prefixes: prefixes.map(str::to_uppercase).collect() }
    }

    /// Every Jira key and GitHub reference, pull requests included, in the order of the text.
    pub fn references(&self, text: &str) -> Vec<String> {
        distinct(self.find(text).into_iter().map(|found| found.key))
    }

    /// The keys of the tickets in a text, with GitHub references written out as `owner/name#N`.
    pub fn tickets(&self, text: &str, scope: TicketScope<'_>) -> Vec<String> {
        // Pull request templates explain themselves in HTML comments, with sample keys.
        let text = regex!(r"(?s)<!--.*?-->").replace_all(text, " ");
        let tickets = self.find(&text).into_iter().filter(|found| !found.is_pull);
        distinct(tickets.map(|found| qualify(found.key, scope)))
    }

    /// A key or a link as a person typed it, who is trusted with any project's prefix.
    pub fn parse(&self, text: &str) -> Result<String, String> {
        let text = text.trim();
        if let Some(parts) =
            regex!(r"(?:^|/browse/)([A-Za-z][A-Za-z0-9_]{1,29}-[0-9]{1,9})(?:$|[?#/])")
                .captures(text)
        {
            return Ok(parts[1].to_uppercase());
        }
        if regex!(r"/pull/[0-9]+").is_match(text) {
            return Err(Self::IS_A_PULL.to_owned());
        }
        match &self.references(text)[..] {
            [key] if key.len() < 200 && (key.contains('/') || !key.contains('#')) => {
                Ok(key.clone())
            }
            _ => Err(format!(
                "“{}” is no ticket. Write a key such as ROCM-25581 or ROCm/jax#12, or paste its link.",
                super::cut(text, 60)
            )),
        }
    }

    pub fn mentions(
        &self,
        text: &str,
        scope: TicketScope<'_>,
        origin: MentionOrigin,
    ) -> Vec<Mention> {
        self.tickets(text, scope).into_iter().map(|key| Mention { key, origin }).collect()
    }

    fn find(&self, text: &str) -> Vec<Reference> {
        // Links that went through a proxy arrive percent-encoded.
        let text = match text.contains("%2F") || text.contains("%2f") {
            true => percent_encoding::percent_decode_str(text).decode_utf8_lossy(),
            false => Cow::Borrowed(text),
        };
        let mut found = self.jira_keys(&text);
        found.extend(github_references(&text));
        found.sort_by_key(|reference| reference.at);
        found
    }

    fn jira_keys(&self, text: &str) -> Vec<Reference> {
        let mut keys = Vec::new();
        for parts in regex!(r"([A-Za-z]{2,})( ?- ?|_| |)([0-9]{1,9})").captures_iter(text) {
            let whole = parts.get_match();
            let (before, after) = (&text[..whole.start()], &text[whole.end()..]);
            let (written, separator, number) = (&parts[1], &parts[2], &parts[3]);
            let runs_on = before.ends_with(|c: char| c.is_ascii_digit())
                || regex!(r"^(\.[0-9]|\.x\b|[0-9A-Za-z])").is_match(after);
            if runs_on || !self.is_key(written, separator, number, before) {
                continue;
            }
            let prefix = written.to_uppercase();
            keys.extend([number].into_iter().chain(further_numbers(number, after)).map(|number| {
                Reference { at: whole.start(), key: format!("{prefix}-{number}"), is_pull: false }
            }));
        }
        keys
    }

    fn is_key(&self, written: &str, separator: &str, number: &str, before: &str) -> bool {
        let prefix = written.to_uppercase();
        let exact = written == prefix && separator == "-";
        // `SWDEV-1` and `KEY-0000` are what people write when there is no ticket.
        if (prefix == "SWDEV" && number.len() < 5) || number.bytes().all(|digit| digit == b'0') {
            return false;
        }
        if !self.prefixes.contains(&prefix) {
            let lead = &before[before.floor_char_boundary(before.len().saturating_sub(40))..];
            let announced =
                regex!(r"(?i)(/browse/|jira[ _]?(id|ticket)?[\s:*\[]+)$").is_match(lead);
            let misspelt = || {
                let near = |known: &String| strsim::osa_distance(known, &prefix) == 1;
                prefix.len() >= 5 && self.prefixes.iter().filter(|known| known.len() >= 5).any(near)
            };
            return exact && (announced || misspelt());
        }
        let is_word = WORD_PREFIXES.contains(&prefix.as_str());
        let least_digits = match separator {
            _ if exact => {
                if is_word {
                    3
                } else {
                    1
                }
            }
            " " => 6,
            "" => 5,
            _ => {
                if is_word {
                    5
                } else {
                    2
                }
            }
        };
        // `rocm60400` is release 6.4.0 in the spelling of ROCM_VERSION.
        let is_release = prefix == "ROCM" && !exact && regex!(r"^[4-9]0.0.$").is_match(number);
        number.len() >= least_digits && !is_release
    }
}

/// The numbers of a list that names its project only once, as in `SWDEV-123456, 123457 and 123460`.
/// Each has as many digits as the first. After a space, a short number is more likely a count.
fn further_numbers<'a>(first: &str, mut after: &'a str) -> Vec<&'a str> {
    const LEAST_DIGITS_AFTER_SPACE: usize = 4;
    let mut numbers = Vec::new();
    while let Some(next) =
        regex!(r"^( ?[,/&+] ?| and )([0-9]+)(?:$|[^\w.-]|\.(?:\s|$))").captures(after)
    {
        let Some(number) = next.get(2).filter(|number| number.len() == first.len()) else { break };
        if next[1].contains(' ') && number.len() < LEAST_DIGITS_AFTER_SPACE {
            break;
        }
        numbers.push(number.as_str());
        after = &after[number.end()..];
    }
    numbers
}

fn github_references(text: &str) -> Vec<Reference> {
    let urls = regex!(r"github\.com/([\w.-]+/[\w.-]+)/(issues|pull)/([1-9][0-9]{0,8})\b");
    let mut found: Vec<Reference> = (urls.captures_iter(text))
        .map(|parts| Reference {
            at: parts.get_match().start(),
            key: format!("{}#{}", &parts[1], &parts[3]),
            is_pull: &parts[2] == "pull",
        })
        .collect();
    let short = regex!(r"((?:[A-Za-z0-9][\w.-]*/)?[A-Za-z][\w.-]*)?#([1-9][0-9]{0,6})\b");
    for parts in short.captures_iter(text) {
        let whole = parts.get_match();
        let (before, after) = (&text[..whole.start()], &text[whole.end()..]);
        let mut place = parts.get(1).map_or("", |place| place.as_str());
        // An anchor in a URL, or a character reference.
        let token = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let in_url = token.rsplit_once("://").is_some_and(|(_, rest)| !rest.contains([')', ']']));
        if in_url || before.ends_with(|c: char| c == '&' || c.is_alphanumeric()) {
            continue;
        }
        let lead = &before[before.floor_char_boundary(before.len().saturating_sub(40))..];
        // ctest numbers its tests, CI its builds, and debuggers their frames.
        let numbered =
            regex!(r"(?i)(\bTest +|\b(build|run|job|attempt|thread|frame|GPU|device) )$");
        if place.is_empty() && numbered.is_match(lead) {
            continue;
        }
        let called_pull =
            regex!(r"(?i)\b(pr|pull request|(backport|cherry.?pick)( of)?|reverts?|reland):? *$");
        let closes_subject =
            lead.ends_with('(') && regex!(r#"^\)( *\(#\d+\))*"? *(\r?\n|$)"#).is_match(after);
        let is_pull = called_pull.is_match(lead)
            || place.eq_ignore_ascii_case("pr")
            || (closes_subject && !lead.ends_with("TODO(") && lead.ends_with(" ("));
        if regex!(r"(?i)^(pr|issues?|bug|ticket|fix(es)?|closes|resolves|see)$").is_match(place) {
            place = "";
        }
        found.push(Reference { at: whole.start(), key: format!("{place}#{}", &parts[2]), is_pull });
    }
    found
}

fn qualify(key: String, scope: TicketScope<'_>) -> String {
    let (Some((place, number)), Some(repository)) = (key.split_once('#'), scope.repository) else {
        return key;
    };
    let owner_of = |name: &str| name.split('/').next().unwrap_or_default().to_owned();
    match scope.upstream {
        _ if place.contains('/') => key,
        _ if place.is_empty() => format!("{repository}#{number}"),
        // GitHub shows a link to a fork's parent as `owner#N`.
        Some(upstream) if owner_of(upstream) == place => format!("{upstream}#{number}"),
        _ => format!("{}/{place}#{number}", owner_of(repository)),
    }
}

fn distinct(keys: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    keys.filter(|key| seen.insert(key.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_keys_in_their_many_spellings() {
        let finder = TicketFinder::new(&["QA".into()]);
        for (text, expected) in [
            ("skip it (ROCM-25581) [v0.9.2]", "ROCM-25581"),
            ("SWDEV-401234, 401235 and 401299.", "SWDEV-401234 SWDEV-401235 SWDEV-401299"),
            ("QA-12/13; QA-20, 15 tests; QA-1234, 2026-01-05", "QA-12 QA-13 QA-20 QA-1234"),
            ("dev/fix_swdev401234", "SWDEV-401234"),
            ("https://x.test/?u=https%3A%2F%2Fj.test%2Fbrowse%2FNEWPROJ-7", "NEWPROJ-7"),
            ("JIRA ID : OTHER-12, and QA-3", "OTHER-12 QA-3"),
            ("TODO(#41), TheRock#7, https://github.com/a/b/issues/9", "#41 TheRock#7 a/b#9"),
            ("ROCM-7.2, rocm720, rocm60400, SWDEV-1, SHA-256, Fixes #ISSUE_NUMBER", ""),
            ("https://docs.test/page#12 &#27;", ""),
            ("12/90 Test #3077: a_test ... Passed\n1/90 Test    #1: b; build #45; see #8", "#8"),
        ] {
            assert_eq!(finder.references(text).join(" "), expected, "{text}");
        }
    }

    #[test]
    fn a_pull_request_is_no_ticket() {
        let scope =
            TicketScope { repository: Some("ROCm/pytorch"), upstream: Some("pytorch/pytorch") };
        let text = "Mend the build (#201771) (#3869)\n\nBackport of #788. Fixes #5, pytorch#6 and \
                    TheRock#7.\nhttps://github.com/a/b/pull/8 <!-- such as SWDEV-123456 -->";
        assert_eq!(
            TicketFinder::default().tickets(text, scope),
            ["ROCm/pytorch#5", "pytorch/pytorch#6", "ROCm/TheRock#7"]
        );
    }
}
