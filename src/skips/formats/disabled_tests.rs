//! PyTorch's `DISABLED` issues, and the JSON that they are exported to. Each is its own ticket.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    model::{Scope, Selector, SkipEntry},
    recognize::regex,
    skips::{
        Matcher, ParseError, Reader,
        file::{File, Found, Removal},
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: true };

const MECHANISM: &str = "disabled-issue";

fn accepts(file: &File<'_>) -> bool {
    file.has_ending(&["json"])
        && regex!(r#"\A\s*\{\s*"[^"]+ \([\w.]+\)"\s*:\s*\["#).is_match(file.text)
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let issues: BTreeMap<String, (Value, String, Vec<String>)> = serde_json::from_str(file.text)
        .map_err(|error| {
            file.error(
                error.line().saturating_sub(1),
                "it is not JSON of the form `name: [number, url, platforms]`",
            )
        })?;
    let keys = regex!(r#""([^"]+)"\s*:"#).captures_iter(file.text).filter_map(|parts| parts.get(1));
    let found = keys.filter_map(|key| {
        let (_, url, platforms) = issues.get(key.as_str())?;
        let mut one =
            file.found(file.row_at(key.start()), MECHANISM, Selector::DisabledTest, key.as_str());
        one.entry.scope = scope_of(&platforms.join(","))?;
        one.entry.reason.clone_from(url);
        one.removal = Removal::ByHand;
        Some(one)
    });
    Ok(found.collect())
}

/// The tests that an open issue disables on ROCm.
pub fn of_issue(title: &str, body: &str, url: &str) -> Vec<SkipEntry> {
    let tests: Vec<(&str, &str)> = match title.strip_prefix("DISABLED ") {
        None => Vec::new(),
        Some(rest) if rest.starts_with("MULTIPLE") => {
            let lines = regex!(r"(?m)^\s*(\S+ \([\w.]+\)): *([^\r\n]*)").captures_iter(body);
            lines
                .map(|parts| parts.extract().1)
                .map(|[test, platforms]| (test, platforms))
                .collect()
        }
        Some(test) => {
            let platforms = regex!(r"(?im)^\s*platforms?:([^\r\n]*)")
                .captures(body)
                .and_then(|parts| parts.get(1));
            vec![(test.trim(), platforms.map_or("", |list| list.as_str()))]
        }
    };
    // Such a title can also disable a job.
    let tests = tests
        .into_iter()
        .filter(|(test, _)| Matcher::new(&Selector::DisabledTest, test, "", "").is_ok());
    tests
        .filter_map(|(test, platforms)| {
            Some(SkipEntry {
                mechanism: MECHANISM.to_owned(),
                pattern: test.to_owned(),
                selector: Selector::DisabledTest,
                scope: scope_of(platforms)?,
                reason: url.to_owned(),
                url: Some(url.to_owned()),
                ..SkipEntry::default()
            })
        })
        .collect()
}

/// Unknown platforms are dropped, and none at all means every one. `None` if it spares ROCm.
fn scope_of(platforms: &str) -> Option<Scope> {
    let known = regex!(
        r"\b(mac|macos|win|windows|linux|rocm|xpu|asan|dynamo|dynamo_wrapped|inductor|slow)\b"
    );
    let platforms = platforms.to_lowercase();
    let named: Vec<&str> = known.find_iter(&platforms).map(|name| name.as_str()).collect();
    if named.is_empty() || named.contains(&"rocm") {
        Some(Scope::default())
    } else if named.contains(&"linux") {
        Some(Scope { os: Some("linux".into()), ..Scope::default() })
    } else {
        None
    }
}
