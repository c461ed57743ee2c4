//! A build's `testReport`, as Jenkins' JUnit plugin gives it under `/api/json`.

use std::{collections::BTreeMap, fmt, io::BufRead};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};

use super::{
    Format, ReadError, Shelf, identity,
    lenient_json::{self, Loose, Text, each},
    text::{self, Reasons},
    totals::Totals,
};
use crate::{
    model::{Outcome, Report, TestName, TestResult},
    recognize::{regex, repro},
};

pub(super) const FORMAT: Format = Format::new(recognizes, read);
pub const NAME: &str = "jenkins-json";

/// By the names of the stages that published them, the outermost first. Those of an aggregated
/// build begin with the child's name.
pub type Stages = BTreeMap<Vec<String>, Report>;

fn recognizes(head: &str) -> bool {
    let own = regex!(r#""(failCount|childReports|enclosingBlockNames|className)"\s*:"#);
    head.starts_with('{') && own.is_match(head) && !head.contains("\"testsuites\"")
}

fn read(input: &mut dyn BufRead, shelf: &dyn Shelf) -> Result<Report, ReadError> {
    let mut whole = Report { format: NAME.into(), ..Report::default() };
    for stage in read_stages(input, shelf)?.into_values() {
        whole.truncated |= stage.truncated;
        whole.started_at = whole.started_at.into_iter().chain(stage.started_at).min();
        whole.add_beside(stage);
    }
    Ok(whole)
}

pub(super) fn read_stages(input: &mut dyn BufRead, shelf: &dyn Shelf) -> Result<Stages, ReadError> {
    let mut document = Document { shelf, ..Document::default() };
    let ending = lenient_json::read_object(input, &mut document);
    let is_cut = lenient_json::was_cut(ending, !document.stages.is_empty())?;
    if !document.has_suites && !is_cut {
        return Err(ReadError::NotAReport("it is JSON of Jenkins without `suites`".into()));
    }
    let Document { mut stages, files, stated, read, .. } = document;
    if stages.is_empty() {
        stages.insert(Vec::new(), Report::default());
    }
    // The totals of a report that is cut off cannot agree, and would hide that it is.
    if let Some(mut last) = stages.last_entry().filter(|_| !is_cut) {
        stated.compare(read, "Jenkins", last.get_mut());
    }
    for report in stages.values_mut() {
        files.iter().for_each(|(class, file)| report.results.move_class(class, file));
        report.format = NAME.into();
        report.truncated |= is_cut;
    }
    Ok(stages)
}

#[derive(Default)]
struct Document<'s> {
    shelf: &'s dyn Shelf,
    stages: Stages,
    reasons: Reasons,
    /// By class, the file that a failure's command names. Jenkins itself drops a case's file.
    files: BTreeMap<String, String>,
    /// That of the aggregated build's child which is being read.
    child: Option<String>,
    depth: usize,
    has_suites: bool,
    stated: Totals,
    read: Totals,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    name: Option<Text>,
    timestamp: Option<Text>,
    /// The innermost first.
    enclosing_block_names: Option<Vec<Text>>,
    #[serde(default)]
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    class_name: Option<Text>,
    name: Option<Text>,
    status: Option<Text>,
    duration: Option<Loose>,
    error_details: Option<Text>,
    error_stack_trace: Option<Text>,
    skipped_message: Option<Text>,
}

#[derive(Deserialize)]
struct Child {
    url: Option<Text>,
}

/// The whole report, each of its children and each child's result are read as one shape.
impl<'de> Visitor<'de> for &mut Document<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a test report of Jenkins")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut children: A) -> Result<(), A::Error> {
        self.has_suites = true;
        while children.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        self.depth += 1;
        while let Some(key) = fields.next_key::<Text>()? {
            match &*key {
                "failCount" if self.depth == 1 => {
                    self.stated.failed = fields.next_value::<Loose>()?.text().parse().unwrap_or(0);
                }
                "suites" => {
                    self.has_suites = true;
                    fields.next_value_seed(each(|suite| self.add(&suite)))?;
                }
                "child" => {
                    let child: Option<Child> = fields.next_value()?;
                    self.child = child.and_then(|child| name_of_child(&child.url?));
                }
                "childReports" | "result" => fields.next_value_seed(&mut *self)?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        self.depth -= 1;
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Document<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

/// What stands before the build's number, such as `label=gfx90a`.
fn name_of_child(url: &str) -> Option<String> {
    let name = url.trim_end_matches('/').rsplit('/').nth(1)?;
    let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy();
    Some(text::printable(&name).into_owned())
}

fn plain(text: &Option<Text>) -> std::borrow::Cow<'_, str> {
    text::printable(text.as_deref().unwrap_or_default())
}

impl Document<'_> {
    fn add(&mut self, suite: &Suite) {
        let blocks = suite.enclosing_block_names.iter().flatten().rev();
        let mut path = Vec::from_iter(self.child.clone());
        path.extend(blocks.map(|name| text::printable(name).into_owned()));
        let mut report = self.stages.remove(&path).unwrap_or_default();
        let began = text::time(&plain(&suite.timestamp));
        report.started_at = report.started_at.into_iter().chain(began).min();
        for case in &suite.cases {
            let test = name_of(case, &plain(&suite.name));
            let mut result = self.result_of(case);
            if result.outcome == Outcome::Failed {
                self.read.failed = self.read.failed.saturating_add(1);
                self.note_file(&test, case);
            }
            self.shelf.put(&test.name, &mut result);
            // Two files may have a class of one name, so a second result is no retry.
            report.results.record_beside(&test.file, test.name, result);
        }
        self.stages.insert(path, report);
    }

    fn result_of(&mut self, case: &Case) -> TestResult {
        let result = match case.status.as_deref() {
            Some("PASSED" | "FIXED") => TestResult::bare(Outcome::Passed),
            Some("FAILED" | "REGRESSION") => {
                let (details, trace) = (plain(&case.error_details), plain(&case.error_stack_trace));
                text::failure(Outcome::Failed, &details, &trace)
            }
            _ => self.reasons.skipped(&plain(&case.skipped_message)),
        };
        result.taking(case.duration.as_ref().and_then(Loose::seconds))
    }

    fn note_file(&mut self, test: &TestName, case: &Case) {
        let texts = [plain(&case.error_details), plain(&case.error_stack_trace)];
        let Some(command) = texts.iter().find_map(|text| repro::printed(text)) else { return };
        let file = command.split(' ').find(|word| word.ends_with(".py"));
        let is_own = command.ends_with(test.without_parameters());
        if let Some(file) = file.filter(|_| is_own && is_class_alone(&test.file)) {
            self.files.insert(test.file.clone(), TestName::canonical_file(file));
        }
    }
}

fn name_of(case: &Case, suite: &str) -> TestName {
    let (class, name) = (plain(&case.class_name), plain(&case.name));
    if class == name {
        return TestName::new("ctest", name);
    }
    identity::place(&class, "", suite).test(&name)
}

/// Whether what stands in a test's id in place of a file may be a class of Python.
pub fn is_class_alone(file: &str) -> bool {
    regex!(r"^\w*[A-Z]\w*$").is_match(file)
}
