//! Results on standard output, as a table or as JSON.

use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;

use crate::recognize::cut;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print<T: Serialize>(self, value: &T, as_text: impl FnOnce(&T) -> String) -> Result<()> {
        let text =
            if self.json { serde_json::to_string_pretty(value)? } else { plain(&as_text(value)) };
        Ok(writeln!(io::stdout().lock(), "{}", text.trim_end())?)
    }
}

/// Text from reports must not steer the terminal.
pub fn plain(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    wide_table(header.map(str::to_owned).into(), rows.into_iter().map(Vec::from), if_empty)
}

/// For columns whose number depends on the data.
pub fn wide_table(
    header: Vec<String>,
    rows: impl Iterator<Item = Vec<String>>,
    if_empty: &str,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    if table.is_empty() { if_empty.to_owned() } else { table.trim_fmt() }
}

pub fn first_line(message: &str) -> String {
    cut(&message.split_whitespace().take(40).collect::<Vec<_>>().join(" "), 100).to_owned()
}

/// Such as when the output is piped to `head`.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().count() == 1
        && error.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
}

/// The error and its causes, less those that it has quoted already.
pub fn causes_of(error: &anyhow::Error) -> String {
    let mut causes: Vec<String> = error.chain().map(ToString::to_string).collect();
    causes.dedup_by(|cause, outer| outer.contains(cause.as_str()));
    causes.join(": ")
}

/// A file's content, with its tabs but without what would steer a terminal.
pub fn print_file(content: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(content)
        .replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), " ");
    Ok(io::stdout().lock().write_all(text.as_bytes())?)
}
