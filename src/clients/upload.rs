//! Sends reports to another gfxtriage.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{Read, Seek},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use flate2::{Compression, write::GzEncoder};
use http::StatusCode;
use serde_json::Value;
use url::Url;

use super::transport::{http_client, root_cause};

const CHUNK_BYTES: u64 = 1 << 20;
/// The server answers only when it has stored everything.
const LONGEST_IMPORT: Duration = Duration::from_secs(1800);

/// Returns the server's answer.
pub async fn send(
    server: &Url,
    token: Option<&str>,
    query: &[(&str, String)],
    paths: &[PathBuf],
) -> Result<Value> {
    let file = pack(paths)?;
    let client = http_client()
        .read_timeout(LONGEST_IMPORT)
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let mut request = client
        .post(format!("{}/api/v1/uploads", server.as_str().trim_end_matches('/')))
        .query(query)
        .header("content-length", file.metadata()?.len());
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    let sent = request.body(streamed(file)).send().await;
    let answer =
        sent.map_err(|error| anyhow!("cannot reach the server: {}", root_cause(&error)))?;
    let status = answer.status();
    let body: Value = answer.json().await.unwrap_or_default();
    let hint = if status == StatusCode::UNAUTHORIZED { " Set GFXTRIAGE_TOKEN." } else { "" };
    ensure!(
        status.is_success() && body["counts"].is_object(),
        "the server answered {status}: {}{hint}",
        body["error"]["message"].as_str().unwrap_or("is its address right?")
    );
    Ok(body)
}

/// A temporary `.tar.gz`. Files of one folder stay together, since they may be retries; the folders
/// are numbered, so that no local path is sent.
fn pack(paths: &[PathBuf]) -> Result<File> {
    let compressed = GzEncoder::new(tempfile::tempfile()?, Compression::fast());
    let mut archive = tar::Builder::new(compressed);
    let mut folder_numbers = BTreeMap::new();
    for path in paths {
        let cannot = || format!("cannot import {}", path.display());
        let whole = path.canonicalize().with_context(cannot)?;
        let next_number = folder_numbers.len();
        let folder =
            folder_numbers.entry(whole.parent().map(Path::to_owned)).or_insert(next_number);
        let name = Path::new(&folder.to_string()).join(whole.file_name().unwrap_or_default());
        if whole.is_dir() {
            archive.append_dir_all(name, whole).with_context(cannot)?;
        } else {
            archive.append_path_with_name(whole, name).with_context(cannot)?;
        }
    }
    let mut file = archive.into_inner()?.finish()?;
    file.rewind()?;
    Ok(file)
}

fn streamed(mut file: File) -> reqwest::Body {
    let chunks = std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        match file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk) {
            Ok(0) => None,
            Ok(_) => Some(Ok(chunk)),
            Err(error) => Some(Err(error)),
        }
    });
    reqwest::Body::wrap_stream(futures_util::stream::iter(chunks))
}
