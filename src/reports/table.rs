//! Tables that have been through a spreadsheet, and tables that go to one.

use std::io::{self, BufRead, Chain, Cursor, Read};

use csv::ByteRecord;

use super::text::printable;
use crate::recognize::regex;

const SEPARATORS: [u8; 4] = *b",\t;|";
/// The header is looked for in this many lines, and in this many bytes.
const LINES_ABOVE_HEADER: usize = 30;
const BYTES_ABOVE_HEADER: u64 = 256 * 1024;

pub struct Table<R> {
    pub columns: Vec<String>,
    reader: csv::Reader<Chain<Cursor<Vec<u8>>, R>>,
    record: ByteRecord,
    /// The line that the header is on.
    first_line: u64,
    /// The line that the current row starts on.
    pub line: u64,
}

pub struct Header {
    separator: u8,
    pub columns: Vec<String>,
}

impl Header {
    /// `None` unless the line names all of the needed columns. Those names settle the separator;
    /// a guess from the rows would be misled by the commas in a cell that holds a trace.
    pub fn of(line: &str, needed: &[&str]) -> Option<Self> {
        // Most lines that are asked about are a log's, and are not worth parsing.
        let names = column_name(line);
        if !needed.iter().all(|name| names.contains(name)) {
            return None;
        }
        let mut readings = SEPARATORS.into_iter().filter_map(|own| Self::parted_by(own, line));
        readings.find(|header| needed.iter().all(|name| header.has(name)))
    }

    fn parted_by(separator: u8, line: &str) -> Option<Self> {
        let cells = reader(separator, line.as_bytes()).into_records().next()?.ok()?;
        Some(Self { separator, columns: cells.iter().map(column_name).collect() })
    }

    fn has(&self, name: &str) -> bool {
        self.columns.iter().any(|own| own == name)
    }
}

fn column_name(cell: &str) -> String {
    cell.trim_matches(|c: char| c.is_whitespace() || "\"\u{feff}".contains(c))
        .to_lowercase()
        .replace([' ', '-'], "_")
}

fn reader<R: Read>(separator: u8, input: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(input)
}

impl<R: BufRead> Table<R> {
    /// Finds the header, below any title. `input` is UTF-8.
    pub fn open(mut input: R, needed: &[&str]) -> Result<Self, String> {
        let mut start = Vec::new();
        let read = input.by_ref().take(BYTES_ABOVE_HEADER).read_to_end(&mut start);
        read.map_err(|error| error.to_string())?;
        let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let lines = regex!(r"[^\r\n]*(\r\n?|\n|$)").find_iter(text).take(LINES_ABOVE_HEADER);
        for (line, number) in lines.zip(1..) {
            let Some(header) = Header::of(line.as_str(), needed) else { continue };
            let below = Cursor::new(start[line.end()..].to_vec());
            return Ok(Self {
                columns: header.columns,
                reader: reader(header.separator, below.chain(input)),
                record: ByteRecord::new(),
                first_line: number,
                line: number,
            });
        }
        if text.starts_with("PK") {
            return Err("it is a workbook; save its sheet as CSV".to_owned());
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
        loop {
            let read = self.reader.read_byte_record(&mut self.record);
            let has_row = read.map_err(|error| self.problem(&error.to_string()))?;
            if !has_row {
                return Ok(false);
            }
            self.line = self.first_line + self.lines_below_header();
            let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
            let Some(last) = self.record.iter().rposition(is_filled) else { continue };
            if last < self.columns.len() {
                return Ok(true);
            }
            return Err(self.problem(&format!(
                "it has {} cells, and the header {}; put quotes around a cell that holds the separator",
                last + 1,
                self.columns.len()
            )));
        }
    }

    /// The row's own position is that of any blank lines before it, so this counts back from its end.
    fn lines_below_header(&self) -> u64 {
        let inner_ends = memchr::memchr_iter(b'\n', self.record.as_slice()).count() as u64;
        let from_end = self.reader.position().line().saturating_sub(inner_ends + 1);
        from_end.max(self.record.position().map_or(1, csv::Position::line))
    }

    pub fn cell(&self, column: Option<usize>) -> String {
        let bytes = column.and_then(|column| self.record.get(column)).unwrap_or_default();
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim();
        let formula = text.strip_prefix('\'').filter(|rest| is_like_formula(rest));
        printable(formula.unwrap_or(text)).into_owned()
    }

    pub fn problem(&self, cause: &str) -> String {
        format!("line {}: {cause}", self.line)
    }
}

fn is_like_formula(cell: &str) -> bool {
    regex!(r"^'*(\s*[=+\-@]|[\t\r])").is_match(cell)
}

/// A cell that a spreadsheet would run gets a leading apostrophe, which [`Table::cell`] takes off.
pub fn write<const N: usize>(
    separator: u8,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
    writer.write_record(header)?;
    for row in rows {
        let would_run =
            |cell: &str| is_like_formula(cell) && !regex!(r"^-[0-9]+\.[0-9]+$").is_match(cell);
        let cells = row.map(|cell| if would_run(&cell) { format!("'{cell}") } else { cell });
        writer.write_record(cells)?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEEDED: [&str; 3] = ["test_file", "test_class", "test_name"];

    #[test]
    fn a_header_is_found_whatever_parts_its_names_and_whatever_the_others_hold() {
        let others =
            ["comments", "#", "Owner / team", "\"Why, and since when\"", "Q&A", "it's", ""];
        for separator in [",", ";", "\t", "|", ", ", " | "] {
            for other in others {
                for place in 0..=NEEDED.len() {
                    let mut names = vec!["Test File", "test-class", "\"test_name\""];
                    names.insert(place, other);
                    let line = names.join(separator);
                    assert!(Header::of(&line, &NEEDED).is_some(), "{line}");
                }
            }
        }
    }

    #[test]
    fn a_quoted_name_may_hold_the_separator() {
        let header = Header::of("\"a, b\",test_file,test_class,test_name", &NEEDED).unwrap();
        assert_eq!(header.columns, ["a,_b", "test_file", "test_class", "test_name"]);
    }

    #[test]
    fn a_title_that_speaks_of_the_columns_is_no_header() {
        assert!(Header::of("Sorted by test_file, test_class and test_name", &NEEDED).is_none());
    }

    #[test]
    fn rows_follow_the_header_after_any_kind_of_line_end() {
        for end in ["\n", "\r\n", "\r"] {
            let lines = ["Week 50", "", "test_file;test_class;test_name", "a;B;c, d", ";;"];
            let text = lines.join(end);
            let mut table = Table::open(text.as_bytes(), &NEEDED).unwrap();
            assert_eq!(table.advance(), Ok(true));
            assert_eq!(table.cell(table.column("test_name")), "c, d");
            assert_eq!(table.line, 4);
            assert_eq!(table.advance(), Ok(false));
        }
    }

    #[test]
    fn a_cell_s_own_line_ends_become_line_feeds() {
        let text = "test_file,test_class,test_name\r\na,B,\"c\r\nd\"\r\n";
        let mut table = Table::open(text.as_bytes(), &NEEDED).unwrap();
        table.advance().unwrap();
        assert_eq!(table.cell(table.column("test_name")), "c\nd");
    }
}
