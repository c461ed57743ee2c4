//! Reports that a CI job pushes.

use std::{io::Write, time::Duration};

use anyhow::Context;
use axum::extract::Request;
use futures_util::StreamExt;
use tokio::sync::Semaphore;

use super::{call::Call, routes::Routes};
use crate::{
    config::check_name,
    ingest::{
        files::NoRoom,
        import::{Destination, Import, Imported},
    },
    model::Target,
    recognize::time,
    web::{
        error::{PageError, PageResult},
        form::Form,
    },
};

const MAX_BYTES: u64 = 2 << 30;
const STALL: Duration = Duration::from_secs(60);
/// Each is held in memory while it is stored.
static READERS: Semaphore = Semaphore::const_new(2);

pub fn declare(api: &mut Routes) {
    api.upload(
        "/uploads",
        "Store a report, or a zip or tar.gz of reports, as `import` does; at most 2 GiB",
        "project! target! branch variant commit at repo",
        upload,
    );
}

async fn upload(call: Call, request: Request) -> PageResult<Imported> {
    let mut form = Form::filled(
        ["project", "target", "branch", "variant", "commit", "at", "repo"]
            .map(|name| (name, call.text(name))),
    );
    let place = Destination {
        project: form.read("project", check_name).unwrap_or_default(),
        repo: form.read("repo", str::parse),
        branch: form.read("branch", check_name).unwrap_or("main".into()),
        target: form
            .read("target", |text| call.app.config.targets.parse(text))
            .unwrap_or(Target::unknown()),
        variant: form.read("variant", check_name).unwrap_or_default(),
    };
    let (commit, at) = (form.read("commit", check_name), form.read("at", time::parse));
    for name in ["project", "target"].into_iter().filter(|name| call.params.get(name).is_none()) {
        form.refuse(name, format!("Give a {name}."));
    }
    form.check()?;
    let folder = tempfile::tempdir().context(NoRoom)?;
    let path = folder.path().join("upload");
    receive(request, &path).await?;
    // A client that gives up must not leave half of the work undone.
    let storing = tokio::spawn(async move {
        let _turn = READERS.acquire().await?;
        let import =
            tokio::task::spawn_blocking(move || Import::read(&[path], commit, at, &|_| {}))
                .await?
                .map_err(|error| match error.is::<NoRoom>() {
                    true => PageError::Internal(error),
                    false => PageError::from(crate::app::Error::refused(
                        "body",
                        format!(
                            "Nothing was stored: {}.",
                            error
                                .chain()
                                .skip(1)
                                .map(ToString::to_string)
                                .collect::<Vec<_>>()
                                .join(": ")
                        ),
                    )),
                })?;
        drop(folder);
        let refused_or_failed = |error: anyhow::Error| {
            if error.is::<sqlx::Error>() {
                PageError::Internal(error)
            } else {
                PageError::from(crate::app::Error::refused("body", format!("{error}.")))
            }
        };
        import
            .save(&call.app.store, &call.app.config, &call.actor.0, &place)
            .await
            .map_err(refused_or_failed)
    });
    storing.await?
}

async fn receive(request: Request, path: &std::path::Path) -> PageResult<()> {
    let within = |bytes: u64| {
        if bytes <= MAX_BYTES {
            Ok(())
        } else {
            Err(PageError::TooLarge(format!("An upload has at most {} GiB.", MAX_BYTES >> 30)))
        }
    };
    within(
        request
            .headers()
            .get(http::header::CONTENT_LENGTH)
            .and_then(|value| value.to_str().ok()?.parse().ok())
            .unwrap_or(0),
    )?;
    let (mut file, mut chunks, mut total) =
        (std::fs::File::create(path).context(NoRoom)?, request.into_body().into_data_stream(), 0);
    let broken = || PageError::BadRequest("The upload broke off.".into());
    while let Some(chunk) =
        tokio::time::timeout(STALL, chunks.next()).await.map_err(|_| broken())?
    {
        let chunk = chunk.map_err(|_| broken())?;
        total += chunk.len() as u64;
        within(total)?;
        file.write_all(&chunk).context(NoRoom)?;
    }
    Ok(())
}

pub fn routes() -> aide::axum::ApiRouter<crate::app::App> {
    aide::axum::ApiRouter::new()
}
