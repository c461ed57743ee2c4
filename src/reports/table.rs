//! Tables that have been through a spreadsheet, and tables that go to one.

use std::io::{BufRead, Read};

use csv::ByteRecord;

use super::text::printable;
use crate::recognize::regex;

const SEPARATORS: [u8; 4] = [b',', b'\t', b';', b'|'];
const LINES_ABOVE_HEADER: usize = 30;

pub struct Table<R> {
    pub columns: Vec<String>,
    reader: csv::Reader<R>,
    record: ByteRecord,
    /// The line that the header is on.
    first_line: u64,
    /// The line that the current row starts on.
    pub line: u64,
}

fn column_name(cell: &str) -> String {
    cell.trim_matches(|c: char| c.is_whitespace() || "\"\u{feff}".contains(c))
        .to_lowercase()
        .replace([' ', '-'], "_")
}

/// The separator and the columns, if this line is a header with the needed ones.
pub fn header(line: &str, needed: &[&str]) -> Option<(u8, Vec<String>)> {
    SEPARATORS.into_iter().find_map(|separator| {
        let columns: Vec<String> = line.split(char::from(separator)).map(column_name).collect();
        needed
            .iter()
            .all(|name| columns.iter().any(|own| own == name))
            .then_some((separator, columns))
    })
}

impl<R: BufRead> Table<R> {
    pub fn open(mut input: R, needed: &[&str]) -> Result<Self, String> {
        let mut line = Vec::new();
        for number in 1..=LINES_ABOVE_HEADER {
            line.clear();
            read_line(&mut input, &mut line).map_err(|error| error.to_string())?;
            if let Some((separator, columns)) = header(&String::from_utf8_lossy(&line), needed) {
                let reader = csv::ReaderBuilder::new()
                    .delimiter(separator)
                    .has_headers(false)
                    .flexible(true)
                    .from_reader(input);
                let line = number as u64;
                return Ok(Self {
                    columns,
                    reader,
                    record: ByteRecord::new(),
                    first_line: line,
                    line,
                });
            }
            if number == 1 && line.starts_with(b"PK") {
                return Err("it is a workbook; save its sheet as CSV".to_owned());
            }
        }
        Err(format!(
            "none of lines 1 to {LINES_ABOVE_HEADER} is a header with the columns {}",
            needed.join(", ")
        ))
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|own| own == name)
    }

    /// Moves to the next row that is not empty.
    pub fn advance(&mut self) -> Result<bool, String> {
        while self
            .reader
            .read_byte_record(&mut self.record)
            .map_err(|error| self.problem(&error.to_string()))?
        {
            // The reader's own position is that of any blank lines before the row.
            let inner = self.record.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
            self.line = self.first_line
                + self
                    .reader
                    .position()
                    .line()
                    .saturating_sub(inner + 1)
                    .max(self.record.position().map_or(1, csv::Position::line));
            match self.record.iter().rposition(|cell| !cell.trim_ascii().is_empty()) {
                Some(last) if last >= self.columns.len() => {
                    return Err(self.problem(&format!("it has {} cells, and the header {}; put quotes around a cell that holds the separator", last + 1, self.columns.len())));
                }
                Some(_) => return Ok(true),
                None => {}
            }
        }
        Ok(false)
    }

    pub fn cell(&self, column: Option<usize>) -> String {
        let bytes = column.and_then(|column| self.record.get(column)).unwrap_or_default();
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim();
        printable(
            &text
                .strip_prefix('\'')
                .filter(|rest| is_like_formula(rest))
                .unwrap_or(text)
                .replace("\r\n", "\n"),
        )
        .into_owned()
    }

    pub fn problem(&self, cause: &str) -> String {
        format!("line {}: {cause}", self.line)
    }
}

/// Up to any of the three kinds of line end.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> std::io::Result<()> {
    for byte in input.by_ref().take(64 << 10).bytes() {
        match byte? {
            b'\n' => return Ok(()),
            b'\r' => break,
            byte => line.push(byte),
        }
    }
    let is_pair = input.fill_buf()?.first() == Some(&b'\n');
    input.consume(usize::from(is_pair));
    Ok(())
}

fn is_like_formula(cell: &str) -> bool {
    regex!(r"^'*(\s*[=+\-@]|[\t\r])").is_match(cell)
}

/// A cell that a spreadsheet would run gets a leading apostrophe, which [`Table::cell`] takes off.
pub fn write<const N: usize>(
    separator: u8,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> std::io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    writer.write_record(header)?;
    for row in rows {
        writer.write_record(
            row.map(|cell| if is_like_formula(&cell) { format!("'{cell}") } else { cell }),
        )?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}
