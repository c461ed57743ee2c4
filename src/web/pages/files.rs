//! Files for download.

use axum::response::{IntoResponse, Response};
use http::header;

/// `name` is the product's own, never a person's.
pub fn download(name: &str, content: impl Into<Vec<u8>>) -> Response {
    // Without the mark, Excel takes UTF-8 for the machine's own encoding.
    let (kind, mark) = match name.rsplit('.').next() {
        Some("csv") => ("csv", "\u{feff}"),
        Some("tsv") => ("tab-separated-values", "\u{feff}"),
        Some("patch") => ("x-diff", ""),
        Some("md") => ("markdown", ""),
        _ => ("html", ""),
    };
    let headers = [
        (header::CONTENT_TYPE, format!("text/{kind}; charset=utf-8")),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
    ];
    (headers, [mark.as_bytes(), &content.into()].concat()).into_response()
}
