//! AMD's parity sheet: a row per test and configuration, with its status on ROCm and on CUDA.

use std::io::BufRead;

use super::{
    Format, ReadError, identity,
    table::{Header, Table},
    text,
};
use crate::{
    model::{Annotation, Comparison, Outcome, Report, TestName, TestResult, Took},
    recognize::{cut, regex},
};

pub const TEST_COLUMNS: [&str; 3] = ["test_file", "test_class", "test_name"];
pub const NOTE_COLUMNS: [&str; 3] = ["skip_reason", "assignee", "comments"];

/// Twice what a table allows above its header, since a Windows line end counts as two here.
const LINES_SEARCHED: usize = 60;
const MAX_CONFIG_BYTES: usize = 100;

pub(super) const FORMAT: Format =
    Format { recognizes, read: |input, _| read(input).map_err(ReadError::Damaged), is_sheet: true };

fn recognizes(head: &str) -> bool {
    head.split(['\n', '\r'])
        .take(LINES_SEARCHED)
        .filter_map(|line| Header::of(line, &TEST_COLUMNS))
        .any(|header| header.columns.iter().any(|name| name.starts_with("status_")))
}

/// The test of the current row. A Python file is written with dots or with slashes, and mostly
/// without its ending. A suite has no class, and a capital letter or no `test` in its name.
pub fn test_of<R: BufRead>(table: &Table<R>) -> Result<TestName, String> {
    let [file, class, name] = TEST_COLUMNS.map(|column| table.cell(table.column(column)));
    if file.is_empty() {
        return Err(table.problem("test_file is empty"));
    }
    if name.is_empty() && !class.is_empty() {
        return Err(table.problem("test_name is empty"));
    }
    let is_module =
        file.contains("test") && file != "ctest" && !regex!(r"(^|[./])[A-Z]").is_match(&file);
    if class.is_empty() && !is_module && !file.ends_with(".py") {
        return Ok(TestName::new(file, name));
    }
    let module = file.trim_end_matches(".py");
    let path = if module.contains('/') { module.to_owned() } else { module.replace('.', "/") };
    Ok(identity::place(&class, &format!("{path}.py"), "").test(&name))
}

/// What else the current row may stand for, since its cells do not tell every suite from a file.
pub fn other_tests_of<R: BufRead>(table: &Table<R>) -> [TestName; 3] {
    let [file, class, name] = TEST_COLUMNS.map(|column| table.cell(table.column(column)));
    let name =
        if class.is_empty() { name } else { format!("{}::{name}", class.replace('.', "::")) };
    let path = file.replace('.', "/");
    [format!("{path}.py"), path, file].map(|file| TestName::new(file, &name))
}

/// The cells that [`test_of`] reads.
pub fn cells_of(test: &TestName) -> [String; 3] {
    let module = test.file.trim_end_matches(".py");
    let classes = test.name.strip_suffix(test.leaf()).unwrap_or_default().trim_end_matches("::");
    [
        if module == test.file || module.contains('.') {
            test.file.clone()
        } else {
            module.replace('/', ".")
        },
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
    let rocm_columns = SideColumns::of(&table, rocm);
    let cuda_columns = SideColumns::of(&table, "cuda");
    let config = table.column("test_config").or(table.column("work_flow_name"));
    let notes = NOTE_COLUMNS.map(|name| table.column(name));
    let mut sheet = Comparison::default();
    let mut reasons = text::Reasons::default();
    while table.advance()? {
        let test = test_of(&table)?;
        let config = config_of(&table, config)?;
        for (side, columns) in [(&mut sheet.rocm, &rocm_columns), (&mut sheet.cuda, &cuda_columns)]
        {
            let results = side.entry(config.clone()).or_default();
            if let Some(result) = columns.result(&table, &mut reasons)? {
                results.record(&test.file, test.name.as_str(), result);
            }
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

fn config_of<R: BufRead>(table: &Table<R>, column: Option<usize>) -> Result<String, String> {
    let config = table.cell(column).to_lowercase();
    if config.len() > MAX_CONFIG_BYTES {
        return Err(table.problem(&format!("test_config is longer than {MAX_CONFIG_BYTES} bytes")));
    }
    Ok(if config.is_empty() { "default".to_owned() } else { config })
}

/// Where a row has its result on ROCm, or on CUDA.
struct SideColumns {
    status: Option<usize>,
    message: Option<usize>,
    time: Option<usize>,
}

impl SideColumns {
    fn of<R: BufRead>(table: &Table<R>, label: &str) -> Self {
        Self {
            status: table.column(&format!("status_{label}")),
            message: table.column(&format!("message_{label}")),
            time: table.column(&format!("running_time_{label}")),
        }
    }

    /// That of the current row. `None` if the test is missing on this side.
    fn result<R: BufRead>(
        &self,
        table: &Table<R>,
        reasons: &mut text::Reasons,
    ) -> Result<Option<TestResult>, String> {
        let cell = table.cell(self.message);
        let message = || message_of(&cell);
        let result = match table.cell(self.status).to_uppercase().as_str() {
            "PASSED" => TestResult::bare(Outcome::Passed),
            "XFAILED" => TestResult::bare(Outcome::Xfailed),
            "SKIPPED" => reasons.skipped(&message()),
            "FAILED" | "ERROR" => {
                let trace = field(&cell, "text").unwrap_or_default();
                text::failure(Outcome::Failed, &message(), &trace)
            }
            "MISSED" => return Ok(None),
            other => {
                return Err(table.problem(&format!(
                    "the status `{}` is none of PASSED, SKIPPED, FAILED, ERROR, XFAILED and MISSED",
                    cut(other, 40)
                )));
            }
        };
        Ok(Some(result.taking(Took::parse(&table.cell(self.time)))))
    }
}

/// AMD's own sheet has a printed dict where ours has the plain text.
pub fn message_of(cell: &str) -> String {
    field(cell, "message").unwrap_or_else(|| cell.to_owned())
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
