//! The static files, which are part of the binary.

use std::sync::LazyLock;

use axum::{
    extract::{Path, RawQuery},
    http::header,
    response::{IntoResponse, Response},
};

use super::error::{PageError, PageResult};

#[derive(rust_embed::Embed)]
#[folder = "static"]
struct Assets;

/// Part of each file's address, so that browsers may keep it until an upgrade changes one.
pub static VERSION: LazyLock<String> = LazyLock::new(|| {
    let files = Assets::iter().filter_map(|name| Assets::get(&name));
    let hashes: Vec<u8> = files.flat_map(|file| file.metadata.sha256_hash()).collect();
    blake3::hash(&hashes).to_hex()[..12].to_owned()
});

pub async fn serve(Path(name): Path<String>, RawQuery(version): RawQuery) -> PageResult<Response> {
    let file =
        Assets::get(&name).ok_or_else(|| PageError::NotFound("There is no such file.".into()))?;
    // One script imports another by its bare name.
    let keeping =
        if version.is_some() { "public, max-age=31536000, immutable" } else { "no-cache" };
    let headers = [
        (header::CONTENT_TYPE, format!("{}; charset=utf-8", file.metadata.mimetype())),
        (header::CACHE_CONTROL, keeping.to_owned()),
    ];
    Ok((headers, file.data).into_response())
}

/// For a file that is read away from the server.
pub fn all_styles() -> String {
    let sheets = [
        "base.css",
        "parts.css",
        "marks.css",
        "tables.css",
        "forms.css",
        "review.css",
        "phone.css",
        "print.css",
    ]
    .into_iter()
    .filter_map(Assets::get);
    sheets.map(|file| String::from_utf8_lossy(&file.data).into_owned()).collect()
}
