//! The single lines of ctest's console output.

use crate::{model::Took, recognize::regex, reports::totals::Totals};

/// ctest's number for a test, its name, and how it ended.
pub struct Verdict<'a> {
    pub number: u32,
    pub name: &'a str,
    pub word: String,
    pub took: Option<Took>,
}

/// `12: output`
pub fn numbered(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = line.split_at(line.bytes().position(|byte| !byte.is_ascii_digit())?);
    let output = rest.strip_prefix(": ").or((rest == ":").then_some(""))?;
    Some((number.parse().ok()?, output))
}

/// `Start 3: name`
pub fn start(text: &str) -> Option<(u32, &str)> {
    let shape = regex!(r"^Start +(\d{1,9}): (.+)$");
    let parts = text.starts_with("Start ").then(|| shape.captures(text))??;
    Some((parts[1].parse().ok()?, parts.get(2)?.as_str()))
}

/// `3/8 Test #3: name .....***Failed  0.01 sec`. A Windows exit code, or a pattern that the output
/// had to match, pushes the time to the next line.
pub fn result(text: &str) -> Option<Verdict<'_>> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == 'T') {
        return None;
    }
    let shape = regex!(
        r"^(?:\d+/\d+ )?Test +#(\d{1,9}): (.+?) \.+ *(?:(.+?) *(-?(?:[\d.]+(?:e[+-]?\d+)?|nan|inf)) sec|((?:\*\*\*|Exit code ).+))$"
    );
    let parts = shape.captures(text)?;
    let word =
        parts.get(3).or(parts.get(5))?.as_str().replace("***", " ").replace("Exception:", "");
    Some(Verdict {
        number: parts[1].parse().ok()?,
        name: parts.get(2)?.as_str(),
        word: word.trim().to_owned(),
        took: parts.get(4).and_then(|seconds| Took::parse(seconds.as_str())),
    })
}

/// `3 - name (Failed)`, from the closing list of failures.
pub fn listed(text: &str) -> Option<Verdict<'_>> {
    let shape = regex!(r"^(\d{1,9}) - (.+) \((?:([A-Za-z_ ]+)\)( +\S.*)?|(Exit code \w+)\)?.*)$");
    let parts = shape.captures(text)?;
    Some(Verdict {
        number: parts[1].parse().ok()?,
        name: parts.get(2)?.as_str(),
        word: parts.get(3).or(parts.get(5))?.as_str().to_owned(),
        took: None,
    })
}

/// `67% tests passed, 1 tests failed out of 3`
pub fn totals(text: &str) -> Option<Totals> {
    let shape = regex!(r"^\d+% tests passed(?:, (\d{1,9}) tests? failed)?(?: out of (\d{1,9}))?");
    let parts = text.starts_with(|c: char| c.is_ascii_digit()).then(|| shape.captures(text))??;
    let count = |group| parts.get(group).and_then(|count| count.as_str().parse().ok()).unwrap_or(0);
    Some(Totals { tests: count(2), failed: count(1) })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pass_with_an_absurd_time_is_a_pass_without_one() {
        for time in ["-0.50", "1e+30", "nan"] {
            let line = format!("1/1 Test #1: t1 .......   Passed   {time} sec");
            let found = super::result(&line).unwrap();
            assert_eq!((found.word.as_str(), found.took), ("Passed", None), "{time}");
        }
    }
}
