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

/// An entry as one mechanism writes it.
struct Draft {
    text: String,
    selector: Selector,
    pattern: String,
    can_name_targets: bool,
}

/// `example` is a pattern of the list that it is to stand in, and `prefix` what its paths start with.
/// `None` where the mechanism cannot skip such a test.
pub fn entry(mechanism: &str, example: &str, prefix: &str, wish: &Wish<'_>) -> Option<Proposal> {
    let note_on_one_line = wish.note.split_whitespace().collect::<Vec<_>>().join(" ");
    let wish = Wish { note: &note_on_one_line, ..*wish };
    let is_python = wish.test.file.ends_with(".py");
    let is_ctest = wish.test.file == "ctest";
    let is_whole_file = wish.test.name.is_empty();
    let draft = match mechanism {
        "pytest-deselect" | "pytest-ignore" if is_python && is_whole_file => wish.ignore(prefix)?,
        _ if is_whole_file => return None,
        "pytest-deselect" if is_python => wish.deselect(example, prefix)?,
        "pytest-k" if is_python => wish.keyword_option(),
        "therock-pytorch" if is_python => wish.therock_pytorch(),
        "therock-jax" if is_python => wish.therock_jax(),
        "decorator" | "skip-call" if is_python => wish.decorator(),
        "disabled-issue" if is_python => wish.disabled_issue(),
        _ if is_python => return None,
        "hip-tests-disabled" => wish.hip_tests_disabled(),
        "hip-tests-config" => wish.hip_tests_config(),
        "ctest-exclude-regex" if is_ctest => wish.ctest_regex(),
        "gtest-filter" if !is_ctest => wish.gtest_filter(),
        "test-categories" if !is_ctest => wish.test_categories(),
        _ => return None,
    };
    Some(Proposal {
        mechanism: mechanism.to_owned(),
        text: draft.text,
        selector: draft.selector,
        pattern: draft.pattern,
        is_for_all_targets: !draft.can_name_targets && !wish.targets.is_empty(),
    })
}

/// The mechanisms for Python's tests.
impl Wish<'_> {
    fn ignore(&self, prefix: &str) -> Option<Draft> {
        let path = format!("{prefix}{}", self.test);
        let argument = shlex::try_quote(&path).ok()?;
        Some(Draft {
            text: format!("# {}\n--ignore {argument}", self.note),
            selector: Selector::Path,
            pattern: self.test.file.clone(),
            can_name_targets: false,
        })
    }

    fn deselect(&self, example: &str, prefix: &str) -> Option<Draft> {
        // A test's id has lost its leading `test/`, which the list may need.
        let needs_folder = prefix.is_empty() && example.starts_with("test/");
        let prefix = if needs_folder { "test/" } else { prefix };
        let id = format!("{prefix}{}", self.test);
        let argument = shlex::try_quote(&id).ok()?;
        Some(Draft {
            text: format!("# {}\n--deselect {argument}", self.note),
            selector: Selector::IdPrefix,
            pattern: self.test.to_string(),
            can_name_targets: false,
        })
    }

    fn keyword_option(&self) -> Draft {
        let text = format!("# {}\n-k \"not {}\"", self.note, self.keyword());
        Draft { can_name_targets: false, ..self.by_keyword(text) }
    }

    fn therock_pytorch(&self) -> Draft {
        let name = file::name_of(&self.test.file);
        let module = name.trim_start_matches("test_").trim_end_matches(".py");
        let item = format!("\"{}\"", self.keyword());
        self.by_keyword(self.per_chip(module, &item))
    }

    fn therock_jax(&self) -> Draft {
        let item = format!("{{\"deny\": \"{}\"}}", self.keyword());
        self.by_keyword(self.per_chip("keywords", &item))
    }

    fn decorator(&self) -> Draft {
        let is_jax = self.test.file.ends_with("_test.py");
        let decorator = if is_jax {
            "@jtu.skip_on_devices(\"rocm\")".to_owned()
        } else if self.targets.is_empty() {
            format!("@skipIfRocm(msg={})", quoted(self.note))
        } else {
            let chips: Vec<String> = self.chips().map(quoted).collect();
            format!("@skipIfRocmArch(({},))", chips.join(", "))
        };
        let function =
            self.function.map_or_else(|| causes::test_function(self.test), str::to_owned);
        let class = regex!(r"(CUDA|CPU)$").replace(self.test.class(), "").into_owned();
        Draft {
            text: format!("# {}\n{decorator}\ndef {function}(", self.note),
            selector: Selector::Functions(Functions {
                classes: vec![class],
                names: vec![function.clone()],
                ..Functions::default()
            }),
            pattern: function,
            can_name_targets: !is_jax,
        }
    }

    fn disabled_issue(&self) -> Draft {
        let pattern = format!("{} (__main__.{})", self.test.leaf(), self.test.class());
        Draft {
            text: format!("DISABLED {pattern}\n\nPlatforms: rocm\n\n{}", self.note),
            selector: Selector::DisabledTest,
            pattern,
            can_name_targets: false,
        }
    }

    /// As much of the test's name as `-k` takes for one word.
    fn keyword(&self) -> &str {
        regex!(r"^[\w:+.\[\]/-]+").find(self.test.leaf()).map_or("", |word| word.as_str())
    }

    fn by_keyword(&self, text: String) -> Draft {
        Draft {
            text,
            selector: Selector::Keywords { expression: self.keyword().to_owned() },
            pattern: self.keyword().to_owned(),
            can_name_targets: true,
        }
    }

    /// A family stands as the start that its chips' names share.
    fn chips(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(|target| target.as_str().trim_end_matches('X'))
    }

    /// For TheRock's `skip_tests`, which has a section for each chip and one that is common to all.
    fn per_chip(&self, key: &str, item: &str) -> String {
        let section = |chip| dict_section(chip, key, self.note, item);
        if self.targets.is_empty() {
            return section("common");
        }
        self.chips().map(section).collect::<Vec<_>>().join("\n")
    }
}

/// The mechanisms for compiled tests.
impl Wish<'_> {
    fn hip_tests_disabled(&self) -> Draft {
        let heading = quoted(&format!("=== {} ===", self.note));
        let items = format!("{heading},\n{},", quoted(&self.test.name));
        if self.targets.is_empty() {
            return self.by_whole_name(items);
        }
        let conditions: Vec<String> =
            self.targets.iter().map(|target| format!("defined {target}")).collect();
        self.by_whole_name(format!("#if {}\n{items}\n#endif", conditions.join(" || ")))
    }

    fn hip_tests_config(&self) -> Draft {
        let platforms = match self.targets {
            [] => "amd_linux".to_owned(),
            targets => targets.iter().map(Target::as_str).collect::<Vec<_>>().join(", "),
        };
        let name = &self.test.name;
        self.by_whole_name(format!("{name}:\n  # {}\n  disabled: [{platforms}]", self.note))
    }

    fn ctest_regex(&self) -> Draft {
        let pattern = format!("^{}$", regex::escape(&self.test.name).replace("\\-", "-"));
        Draft {
            text: self.per_family(&quoted(&pattern)),
            selector: Selector::CtestRegex,
            pattern,
            can_name_targets: true,
        }
    }

    fn gtest_filter(&self) -> Draft {
        self.by_gtest_name(self.per_family(&quoted(&self.gtest_name())))
    }

    fn test_categories(&self) -> Draft {
        let item = format!("    # {}\n    - {}", self.note, quoted(&self.gtest_name()));
        if self.targets.is_empty() {
            return self.by_gtest_name(format!("  exclude:\n{item}"));
        }
        let block = |target| {
            let labels = format!("  labels:\n    - \"ex_gpu_{target}\"");
            format!("exclude_gpu_{target}:\n  test_patterns:\n{item}\n{labels}")
        };
        let blocks: Vec<String> = self.targets.iter().map(block).collect();
        self.by_gtest_name(blocks.join("\n"))
    }

    fn by_whole_name(&self, text: String) -> Draft {
        let pattern = self.test.name.clone();
        Draft { text, selector: Selector::WholeName, pattern, can_name_targets: true }
    }

    fn gtest_name(&self) -> String {
        format!("{}.{}", self.test.file, self.test.name)
    }

    fn by_gtest_name(&self, text: String) -> Draft {
        let pattern = self.gtest_name();
        Draft { text, selector: Selector::GtestGlob, pattern, can_name_targets: true }
    }

    /// For `TEST_TO_IGNORE`, which has a section for each family.
    fn per_family(&self, item: &str) -> String {
        if self.targets.is_empty() {
            return format!("# {}\n{item},", self.note);
        }
        let section = |target| dict_section(&job_family(target), "linux", self.note, item);
        self.targets.iter().map(section).collect::<Vec<_>>().join("\n")
    }
}

/// The name that TheRock's jobs for the target go by.
fn job_family(target: &Target) -> String {
    match target.as_str() {
        "gfx942" | "gfx94X" => "gfx94X-dcgpu".to_owned(),
        "gfx950" | "gfx125X" => format!("{target}-dcgpu"),
        chip if chip.starts_with("gfx110") => "gfx110X-all".to_owned(),
        chip if chip.starts_with("gfx120") => "gfx120X-all".to_owned(),
        other => other.to_owned(),
    }
}

/// An entry of a Python dict, in which `key` has a list of one item.
fn dict_section(name: &str, key: &str, note: &str, item: &str) -> String {
    let lines = [
        format!("\"{name}\": {{"),
        format!("    {}: [", quoted(key)),
        format!("        # {note}"),
        format!("        {item},"),
        "    ],".to_owned(),
        "},".to_owned(),
    ];
    lines.join("\n")
}

/// As a string of JSON, which Python and YAML read too.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
