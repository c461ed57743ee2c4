//! Sends reports to another gfxtriage.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{Read, Seek},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use http::StatusCode;
use serde_json::Value;
use url::Url;

use super::{http_client, root_cause};

/// Returns the server's answer. Files of one folder stay together, since they may be retries.
pub async fn send(
    server: &Url,
    token: Option<&str>,
    query: &[(&str, String)],
    paths: &[PathBuf],
) -> Result<Value> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        tempfile::tempfile()?,
        flate2::Compression::fast(),
    ));
    let mut folders = BTreeMap::new();
    for path in paths {
        let mut add = || {
            let (whole, count) = (path.canonicalize()?, folders.len());
            let folder = *folders.entry(whole.parent().map(Path::to_owned)).or_insert(count);
            let name = Path::new(&folder.to_string()).join(whole.file_name().unwrap_or_default());
            if whole.is_dir() {
                archive.append_dir_all(name, whole)
            } else {
                archive.append_path_with_name(whole, name)
            }
        };
        add().with_context(|| format!("cannot import {}", path.display()))?;
    }
    let mut file: File = archive.into_inner()?.finish()?;
    let length = file.stream_position()?;
    file.rewind()?;
    let chunks = std::iter::from_fn(move || {
        let mut chunk = Vec::new();
        file.by_ref()
            .take(1 << 20)
            .read_to_end(&mut chunk)
            .map(|read| (read > 0).then_some(chunk))
            .transpose()
    });
    let client = http_client()
        .read_timeout(Duration::from_secs(1800))
        .redirect(reqwest::redirect::Policy::none())
        .build()?;
    let request = client
        .post(format!("{}/api/v1/uploads", server.as_str().trim_end_matches('/')))
        .query(query)
        .header("content-length", length);
    let request = token
        .into_iter()
        .fold(request, reqwest::RequestBuilder::bearer_auth)
        .body(reqwest::Body::wrap_stream(futures_util::stream::iter(chunks)));
    let answer = request
        .send()
        .await
        .map_err(|error| anyhow!("cannot reach the server: {}", root_cause(&error)))?;
    let (status, body) = (answer.status(), answer.json::<Value>().await.unwrap_or_default());
    let hint = if status == StatusCode::UNAUTHORIZED { " Set GFXTRIAGE_TOKEN." } else { "" };
    ensure!(
        status.is_success() && body["counts"].is_object(),
        "the server answered {status}: {}{hint}",
        body["error"]["message"].as_str().unwrap_or("is its address right?")
    );
    Ok(body)
}
