//! An entry in each mechanism's own words, with no file to go by.

use std::collections::BTreeSet;

use super::{
    Home,
    wish::{Wish, family_prefix, job_family, quoted},
};
use crate::{
    model::{Functions, Selector, Target},
    recognize::regex,
};

/// An entry as one mechanism writes it.
pub struct Draft {
    pub text: String,
    pub selector: Selector,
    /// As reports spell its path.
    pub pattern: String,
    /// What the list has in front of that.
    pub folder: String,
    pub can_name_targets: bool,
}

impl Draft {
    /// One that can name its targets.
    fn new(text: String, selector: Selector, pattern: String) -> Self {
        Self { text, selector, pattern, folder: String::new(), can_name_targets: true }
    }

    fn for_all_targets(self) -> Self {
        Self { can_name_targets: false, ..self }
    }

    /// The pattern as it stands in the list.
    pub fn written(&self) -> String {
        format!("{}{}", self.folder, self.pattern)
    }
}

/// `None` where the mechanism cannot skip such a test.
pub fn of(home: Home<'_>, wish: &Wish<'_>) -> Option<Draft> {
    let Home { mechanism, example, prefix, .. } = home;
    // A test's id has lost its leading `test/`, which the list may need.
    let folder = if prefix.is_empty() && example.starts_with("test/") { "test/" } else { prefix };
    let is_python = wish.test.file.ends_with(".py");
    let is_ctest = wish.test.file == "ctest";
    let is_whole_file = wish.test.name.is_empty();
    // TheRock has lists for both, and each project names its test files in its own way.
    let is_like_jax = wish.test.file.ends_with("_test.py");
    let is_like_pytorch = regex!(r"(^|/)test_[^/]*$").is_match(&wish.test.file);
    // Only the test's own file can tell which decorators another project has.
    let knows_decorators = home.text.is_some() || wish.is_of("torch") || wish.is_of("jax");
    Some(match mechanism {
        "pytest-deselect" | "pytest-ignore" if is_python && is_whole_file => wish.ignore(folder)?,
        "shell-list" if is_python => wish.listed_file(folder),
        "module-blocklist" if is_python && is_whole_file => wish.listed_module(),
        _ if is_whole_file => return None,
        "pytest-deselect" if is_python => wish.deselect(folder)?,
        "pytest-k" if is_python => wish.keyword_option(),
        "therock-pytorch" if is_python && !is_like_jax => wish.therock_pytorch(),
        "therock-jax" if is_python && !is_like_pytorch => wish.therock_jax(),
        "jax-exclude-test-targets" if is_python => wish.jax_exclusion(),
        "decorator" if is_python && knows_decorators => wish.decorator(),
        "disabled-issue" if is_python => wish.disabled_issue(),
        _ if is_python => return None,
        "hip-tests-disabled" => wish.hip_tests_disabled(),
        "hip-tests-config" => wish.hip_tests_config(),
        "ctest-exclude-regex" if is_ctest => wish.ctest_regex(),
        "gtest-filter" if !is_ctest => wish.gtest_filter(),
        "test-categories" if !is_ctest => wish.test_categories(),
        _ => return None,
    })
}

/// The mechanisms for Python's tests.
impl Wish<'_> {
    /// An option of `addopts` needs an indent.
    fn option(
        &self,
        name: &str,
        selector: Selector,
        pattern: String,
        folder: &str,
    ) -> Option<Draft> {
        let argument = shlex::try_quote(&format!("{folder}{pattern}")).ok()?.into_owned();
        let text = format!("    # {}\n    {name} {argument}", self.note);
        Some(
            Draft { folder: folder.to_owned(), ..Draft::new(text, selector, pattern) }
                .for_all_targets(),
        )
    }

    fn ignore(&self, folder: &str) -> Option<Draft> {
        self.option("--ignore", Selector::Path, self.test.file.clone(), folder)
    }

    fn deselect(&self, folder: &str) -> Option<Draft> {
        self.option("--deselect", Selector::IdPrefix, self.test.to_string(), folder)
    }

    fn listed_file(&self, folder: &str) -> Draft {
        let text = format!("# {}\n{}", self.note, quoted(&format!("{folder}{}", self.test.file)));
        let draft = Draft::new(text, Selector::Path, self.test.file.clone());
        Draft { folder: folder.to_owned(), ..draft }.for_all_targets()
    }

    fn listed_module(&self) -> Draft {
        let module = self.test.file.trim_end_matches(".py");
        let text = format!("# {}\n{},", self.note, quoted(module));
        Draft::new(text, Selector::Module, module.to_owned()).for_all_targets()
    }

    fn jax_exclusion(&self) -> Draft {
        let pattern = format!("{}.{}$", self.test.class(), regex::escape(self.test.leaf()));
        Draft::new(pattern.clone(), Selector::MethodRegex, pattern).for_all_targets()
    }

    fn keyword_option(&self) -> Draft {
        self.by_keyword(format!("# {}\n-k \"not {}\"", self.note, self.keyword())).for_all_targets()
    }

    fn therock_pytorch(&self) -> Draft {
        let keys = self.targets.iter().map(|target| target.stem().to_owned());
        self.by_keyword(self.per_chip(keys, self.module(), &quoted(self.keyword())))
    }

    fn therock_jax(&self) -> Draft {
        let item = format!("{{\"deny\": {}}}", quoted(self.keyword()));
        self.by_keyword(self.per_chip(self.targets.iter().map(family_prefix), "keywords", &item))
    }

    fn decorator(&self) -> Draft {
        let is_jax = self.is_of("jax");
        let decorator = if is_jax {
            "@jtu.skip_on_devices(\"rocm\")".to_owned()
        } else if self.targets.is_empty() {
            format!("@skipIfRocm(msg={})", quoted(self.note))
        } else {
            let chips = Vec::from_iter(self.targets.iter().map(Target::stem).map(quoted));
            format!("@skipIfRocmArch(({},))", chips.join(", "))
        };
        let function = self.function();
        let text = format!("# {}\n{decorator}\ndef {function}(", self.note);
        let classes = Vec::from_iter(Some(self.class()).filter(|class| !class.is_empty()));
        let functions =
            Functions { classes, names: vec![function.clone()], ..Functions::default() };
        Draft {
            can_name_targets: !is_jax,
            ..Draft::new(text, Selector::Functions(functions), function)
        }
    }

    fn disabled_issue(&self) -> Draft {
        let pattern = format!("{} (__main__.{})", self.test.leaf(), self.test.class());
        let text = format!("DISABLED {pattern}\n\nPlatforms: rocm\n\n{}", self.note);
        Draft::new(text, Selector::DisabledTest, pattern).for_all_targets()
    }

    /// As much of the test's name as `-k` takes for one word.
    fn keyword(&self) -> &str {
        regex!(r"^[\w:+.\[\]/-]+").find(self.test.leaf()).map_or("", |word| word.as_str())
    }

    fn by_keyword(&self, text: String) -> Draft {
        let keyword = self.keyword().to_owned();
        Draft::new(text, Selector::Keywords { expression: keyword.clone() }, keyword)
    }

    /// For TheRock's `skip_tests`, which has a section for each chip and one that is common to all.
    fn per_chip(&self, keys: impl Iterator<Item = String>, label: &str, item: &str) -> String {
        if self.targets.is_empty() {
            return dict_section("common", label, self.note, item);
        }
        self.dict_sections(keys, label, item)
    }

    /// Chips of one family can share a key, which a dict must have only once.
    fn dict_sections(&self, keys: impl Iterator<Item = String>, label: &str, item: &str) -> String {
        let section = |key: String| dict_section(&key, label, self.note, item);
        Vec::from_iter(BTreeSet::from_iter(keys).into_iter().map(section)).join("\n")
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
        Draft::new(self.per_family(&quoted(&pattern)), Selector::CtestRegex, pattern)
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
        Draft::new(text, Selector::WholeName, self.test.name.clone())
    }

    fn gtest_name(&self) -> String {
        format!("{}.{}", self.test.file, self.test.name)
    }

    fn by_gtest_name(&self, text: String) -> Draft {
        Draft::new(text, Selector::GtestGlob, self.gtest_name())
    }

    /// For `TEST_TO_IGNORE`, which has a section for each family.
    fn per_family(&self, item: &str) -> String {
        if self.targets.is_empty() {
            return format!("# {}\n{item},", self.note);
        }
        self.dict_sections(self.targets.iter().map(job_family), "linux", item)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::TestName;

    #[test]
    fn a_decorator_without_a_file_is_that_of_the_project_s_framework() {
        let test = TestName::from_node_id("ops/dot_test.py::T::test_fit");
        let decorator = |project| {
            let wish = Wish {
                project,
                test: &test,
                function: None,
                targets: &[],
                systems: &[],
                note: "x",
            };
            let draft = of(Home { mechanism: "decorator", ..Home::default() }, &wish)?;
            draft.text.lines().nth(1).map(str::to_owned)
        };
        assert_eq!(decorator("rocm-jax").unwrap(), r#"@jtu.skip_on_devices("rocm")"#);
        assert_eq!(decorator("PyTorch").unwrap(), r#"@skipIfRocm(msg="x")"#);
        assert_eq!(decorator("xla"), None);
    }

    #[test]
    fn chips_of_one_family_share_its_section() {
        let test = TestName::from_node_id("Suite::case");
        let targets = &["gfx1100".into(), "gfx1101".into()];
        let wish =
            Wish { project: "rocm", test: &test, function: None, targets, systems: &[], note: "x" };
        let draft = of(Home { mechanism: "gtest-filter", ..Home::default() }, &wish).unwrap();
        assert_eq!(draft.text.matches("gfx110X-all").count(), 1);
    }
}
