//! The narrowest entry that skips one test, in each mechanism's own words.

use super::file;
use crate::{
    model::{Functions, Selector, Target, TestName},
    recognize::{causes, regex},
};

pub struct Proposal {
    pub mechanism: String,
    /// Ready to paste.
    pub text: String,
    pub selector: Selector,
    pub pattern: String,
    /// The mechanism has no way to name a target.
    pub is_for_all_targets: bool,
}

pub struct Wish<'a> {
    pub test: &'a TestName,
    /// The function that its traceback names, if any does.
    pub function: Option<&'a str>,
    /// Empty: all.
    pub targets: &'a [Target],
    /// For the comment: the ticket and the error.
    pub note: &'a str,
}

/// `example` is a pattern of the list that it is to stand in, and `prefix` what its paths start with.
/// `None` where the mechanism cannot skip such a test.
pub fn entry(mechanism: &str, example: &str, prefix: &str, wish: &Wish<'_>) -> Option<Proposal> {
    let Wish { test, targets, .. } = *wish;
    let (is_python, leaf) = (test.file.ends_with(".py"), test.leaf());
    let note = wish.note.split_whitespace().collect::<Vec<_>>().join(" ");
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let chips: Vec<&str> =
        targets.iter().map(|target| target.as_str().trim_end_matches('X')).collect();
    let per_section = |body: String| {
        let sections = if chips.is_empty() { vec!["common"] } else { chips.clone() };
        sections
            .iter()
            .map(|key| format!("\"{key}\": {{\n{body}\n}},"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let keyword = regex!(r"^[\w:+.\[\]/-]+").find(leaf).map_or("", |word| word.as_str());
    let by_keyword = || Selector::Keywords { expression: keyword.to_owned() };
    let gtest = format!("{}.{}", test.file, test.name);
    let (text, selector, pattern) = match mechanism {
        "pytest-deselect" if is_python && !test.name.is_empty() => {
            let id = format!(
                "{}{test}",
                if prefix.is_empty() && example.starts_with("test/") { "test/" } else { prefix }
            );
            (
                format!("# {note}\n--deselect {}", shlex::try_quote(&id).ok()?),
                Selector::IdPrefix,
                test.to_string(),
            )
        }
        "pytest-deselect" | "pytest-ignore" if is_python && test.name.is_empty() => (
            format!("# {note}\n--ignore {}", shlex::try_quote(&format!("{prefix}{test}")).ok()?),
            Selector::Path,
            test.file.clone(),
        ),
        _ if test.name.is_empty() => return None,
        "pytest-k" if is_python => {
            (format!("# {note}\n-k \"not {keyword}\""), by_keyword(), keyword.to_owned())
        }
        "therock-pytorch" if is_python => {
            let label =
                file::name_of(&test.file).trim_start_matches("test_").trim_end_matches(".py");
            (
                per_section(format!(
                    "    {}: [\n        # {note}\n        \"{keyword}\",\n    ],",
                    quoted(label)
                )),
                by_keyword(),
                keyword.to_owned(),
            )
        }
        "therock-jax" if is_python => (
            per_section(format!(
                "    \"keywords\": [\n        # {note}\n        {{\"deny\": \"{keyword}\"}},\n    ],"
            )),
            by_keyword(),
            keyword.to_owned(),
        ),
        "decorator" | "skip-call" if is_python => {
            let function = wish.function.map_or_else(|| causes::test_function(test), str::to_owned);
            let tuple = format!(
                "({},)",
                chips.iter().map(|chip| quoted(chip)).collect::<Vec<_>>().join(", ")
            );
            let decorator = match () {
                () if test.file.ends_with("_test.py") => {
                    "@jtu.skip_on_devices(\"rocm\")".to_owned()
                }
                () if chips.is_empty() => format!("@skipIfRocm(msg={})", quoted(&note)),
                () => format!("@skipIfRocmArch({tuple})"),
            };
            let class = regex!(r"(CUDA|CPU)$").replace(test.class(), "").into_owned();
            let functions = Functions {
                classes: vec![class],
                names: vec![function.clone()],
                ..Functions::default()
            };
            (
                format!("# {note}\n{decorator}\ndef {function}("),
                Selector::Functions(functions),
                function,
            )
        }
        "disabled-issue" if is_python => {
            let pattern = format!("{leaf} (__main__.{})", test.class());
            (
                format!("DISABLED {pattern}\n\nPlatforms: rocm\n\n{note}"),
                Selector::DisabledTest,
                pattern,
            )
        }
        _ if is_python => return None,
        "ctest-exclude-regex" if test.file == "ctest" => {
            let pattern = format!("^{}$", regex::escape(&test.name).replace("\\-", "-"));
            (per_family(targets, &note, &quoted(&pattern)), Selector::CtestRegex, pattern)
        }
        "hip-tests-disabled" => {
            let items = format!("{},\n{},", quoted(&format!("=== {note} ===")), quoted(&test.name));
            let condition = targets
                .iter()
                .map(|target| format!("defined {target}"))
                .collect::<Vec<_>>()
                .join(" || ");
            (
                if targets.is_empty() {
                    items
                } else {
                    format!("#if {condition}\n{items}\n#endif")
                },
                Selector::WholeName,
                test.name.clone(),
            )
        }
        "hip-tests-config" => {
            let names = if targets.is_empty() {
                vec!["amd_linux"]
            } else {
                targets.iter().map(Target::as_str).collect()
            };
            (
                format!("{}:\n  # {note}\n  disabled: [{}]", test.name, names.join(", ")),
                Selector::WholeName,
                test.name.clone(),
            )
        }
        _ if test.file == "ctest" => return None,
        "gtest-filter" => (per_family(targets, &note, &quoted(&gtest)), Selector::GtestGlob, gtest),
        "test-categories" => {
            let item = format!("    # {note}\n    - {}", quoted(&gtest));
            let block = |target| {
                format!(
                    "exclude_gpu_{target}:\n  test_patterns:\n{item}\n  labels:\n    - \"ex_gpu_{target}\""
                )
            };
            let blocks: Vec<String> = targets.iter().map(block).collect();
            (
                if blocks.is_empty() { format!("  exclude:\n{item}") } else { blocks.join("\n") },
                Selector::GtestGlob,
                gtest,
            )
        }
        _ => return None,
    };
    let names_no_target =
        matches!(mechanism, "pytest-deselect" | "pytest-ignore" | "pytest-k" | "disabled-issue")
            || text.contains("skip_on_devices");
    Some(Proposal {
        mechanism: mechanism.to_owned(),
        text,
        selector,
        pattern,
        is_for_all_targets: names_no_target && !targets.is_empty(),
    })
}

/// For `TEST_TO_IGNORE`, whose keys must equal the names that TheRock's jobs go by.
fn per_family(targets: &[Target], note: &str, item: &str) -> String {
    let section = |target: &Target| {
        let family = match target.as_str() {
            "gfx942" | "gfx94X" => "gfx94X-dcgpu".to_owned(),
            "gfx950" | "gfx125X" => format!("{target}-dcgpu"),
            chip if chip.starts_with("gfx110") || chip.starts_with("gfx120") => {
                format!("{}X-all", &chip[..6])
            }
            other => other.to_owned(),
        };
        format!(
            "\"{family}\": {{\n    \"linux\": [\n        # {note}\n        {item},\n    ],\n}},"
        )
    };
    if targets.is_empty() {
        format!("# {note}\n{item},")
    } else {
        targets.iter().map(section).collect::<Vec<_>>().join("\n")
    }
}
