//! Tables for download.

use axum::response::{IntoResponse, Response};
use http::header;

use super::error::PageResult;

pub fn csv<const N: usize>(
    name: &'static str,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> PageResult<Response> {
    // Without the mark, Excel takes UTF-8 for the machine's own encoding.
    let mut writer = ::csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
    writer.write_record(header)?;
    for row in rows {
        writer.write_record(row.map(as_text))?;
    }
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.csv\"")),
    ];
    Ok((headers, writer.into_inner()?).into_response())
}

/// A spreadsheet would run a cell that starts like a formula.
fn as_text(cell: String) -> String {
    if cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']) {
        format!("'{cell}")
    } else {
        cell
    }
}
