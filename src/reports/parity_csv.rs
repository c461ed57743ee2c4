//! AMD's parity sheet: a row per test and configuration, with its status on ROCm and on CUDA.

use std::io::BufRead;

use super::{
    Format, ReadError, identity,
    table::{self, Table},
    text,
};
use crate::{
    model::{Annotation, Comparison, Outcome, Report, TestName, TestResult},
    recognize::regex,
};

pub const TEST_COLUMNS: [&str; 3] = ["test_file", "test_class", "test_name"];
pub const NOTE_COLUMNS: [&str; 3] = ["skip_reason", "assignee", "comments"];

pub(super) const FORMAT: Format = Format {
    recognizes: |head| {
        head.split(['\n', '\r'])
            .take(60)
            .filter_map(|line| table::header(line, &TEST_COLUMNS))
            .any(|(_, columns)| columns.iter().any(|name| name.starts_with("status_")))
    },
    read: |input| read(input).map_err(ReadError::Damaged),
};

/// The test of the current row. Its file is written with dots or with slashes.
pub fn test_of<R: BufRead>(table: &Table<R>) -> Result<TestName, String> {
    let [file, class, name] = TEST_COLUMNS.map(|column| table.cell(table.column(column)));
    if file.is_empty() || (name.is_empty() && !class.is_empty()) {
        return Err(table.problem(&format!(
            "{} is empty",
            if file.is_empty() { "test_file" } else { "test_name" }
        )));
    }
    let module = file.trim_end_matches(".py");
    let file = format!(
        "{}.py",
        if module.contains('/') { module.to_owned() } else { module.replace('.', "/") }
    );
    Ok(identity::place(&class, &file, "").test(&name))
}

/// The cells that [`test_of`] reads.
pub fn cells_of(test: &TestName) -> [String; 3] {
    let module = test.file.trim_end_matches(".py");
    let classes = test.name.strip_suffix(test.leaf()).unwrap_or_default().trim_end_matches("::");
    [
        if module.contains('.') { test.file.clone() } else { module.replace('/', ".") },
        classes.replace("::", "."),
        if test.name.is_empty() { String::new() } else { test.leaf().to_owned() },
    ]
}

fn read(input: &mut dyn BufRead) -> Result<Report, String> {
    let mut table = Table::open(input, &TEST_COLUMNS)?;
    let labels: Vec<&str> =
        table.columns.iter().filter_map(|name| name.strip_prefix("status_")).collect();
    let (["cuda", rocm] | [rocm, "cuda"]) = labels[..] else {
        return Err(table.problem(&format!(
            "it compares {}; a parity sheet has the columns status_rocm and status_cuda",
            labels.join(" with ")
        )));
    };
    let sides = [rocm, "cuda"]
        .map(|label| ["status", "message"].map(|kind| table.column(&format!("{kind}_{label}"))));
    let config = table.column("test_config").or(table.column("work_flow_name"));
    let notes = NOTE_COLUMNS.map(|name| table.column(name));
    let (mut sheet, mut reasons) = (Comparison::default(), text::Reasons::default());
    while table.advance()? {
        let test = test_of(&table)?;
        let config = Some(table.cell(config).to_lowercase())
            .filter(|name| !name.is_empty())
            .unwrap_or("default".into());
        if config.len() > 100 {
            return Err(table.problem("test_config is longer than 100 bytes"));
        }
        for (side, [status, message]) in [&mut sheet.rocm, &mut sheet.cuda].into_iter().zip(sides) {
            let (results, message) = (side.entry(config.clone()).or_default(), table.cell(message));
            let result = match table.cell(status).to_uppercase().as_str() {
                "PASSED" => TestResult::bare(Outcome::Passed),
                "XFAILED" => TestResult::bare(Outcome::Xfailed),
                "SKIPPED" => reasons.skipped(&field(&message, "message").unwrap_or(message)),
                "FAILED" | "ERROR" => text::failure(
                    Outcome::Failed,
                    &field(&message, "message").unwrap_or(message.clone()),
                    &field(&message, "text").unwrap_or_default(),
                ),
                "MISSED" => continue,
                other => return Err(table.problem(&format!(
                    "the status `{}` is none of PASSED, SKIPPED, FAILED, ERROR, XFAILED and MISSED",
                    crate::recognize::cut(other, 40)
                ))),
            };
            results.record(&test.file, test.name.as_str(), result);
        }
        let [reason, assignee, comments] = notes.map(|column| table.cell(column));
        let note = Annotation { reason, assignee, comments };
        if note != Annotation::default() {
            sheet.annotations.insert(test, note);
        }
    }
    if sheet.rocm.is_empty() {
        return Err(table.problem("no row follows the header"));
    }
    Ok(Report { format: "parity-csv".into(), comparisons: vec![sheet], ..Report::default() })
}

/// A value of a printed Python dict.
fn field(printed: &str, key: &str) -> Option<String> {
    let mut pairs = regex!(r#"'(\w+)': (?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")"#)
        .captures_iter(printed.strip_prefix('{')?);
    let pair = pairs.find(|pair| &pair[1] == key)?;
    let unescaped = regex!(r"\\([nt'\\])").replace_all(
        pair.get(2).or(pair.get(3))?.as_str(),
        |escape: &regex::Captures<'_>| match &escape[1] {
            "n" => "\n".to_owned(),
            "t" => "\t".to_owned(),
            other => other.to_owned(),
        },
    );
    Some(unescaped.into_owned())
}
