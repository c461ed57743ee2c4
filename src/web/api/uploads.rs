//! Reports that a CI job pushes.

use std::{fs::File, io::Write, path::Path, time::Duration};

use aide::{
    OperationInput,
    axum::{ApiRouter, routing::post_with},
    generate::GenContext,
    openapi::Operation,
};
use anyhow::Context;
use axum::{
    Json,
    extract::{FromRequest, Request, State},
};
use futures_util::StreamExt;
use http::header;
use schemars::json_schema;

use super::{
    answers::Answer,
    document::{add_body, summary},
};
use crate::{
    app::{
        App,
        operations::uploads::{Imported, NoRoom, UploadOptions},
    },
    web::{
        auth::visitor::Actor,
        error::{PageError, PageResult},
        extract::Query,
    },
};

const MAX_BYTES: u64 = 2 << 30;
/// An upload that sends nothing for this long has broken off.
const STALL: Duration = Duration::from_secs(60);

pub fn routes() -> ApiRouter<App> {
    let what = "Store a report, or a zip or tar.gz of reports, as `import` does; at most 2 GiB";
    ApiRouter::new().api_route("/uploads", post_with(upload, summary(what)))
}

async fn upload(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(options): Query<UploadOptions>,
    body: FileBody,
) -> Answer<Imported> {
    let upload = options.check(&app)?;
    let folder = tempfile::tempdir().context(NoRoom)?;
    let path = folder.path().join("upload");
    body.write_to(&path).await?;
    // In a task of its own, so that a client that gives up does not leave half of the work undone.
    let storing = tokio::spawn(async move {
        let _kept_until_stored = folder;
        upload.store(&app, &actor, path).await
    });
    let imported = storing.await.context("an upload was cut short")??;
    Ok(Json(imported))
}

/// A body that is too large for memory, and has not been received yet.
struct FileBody(Request);

impl<S: Sync> FromRequest<S> for FileBody {
    type Rejection = PageError;

    async fn from_request(request: Request, _: &S) -> PageResult<Self> {
        Ok(Self(request))
    }
}

impl OperationInput for FileBody {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let bytes = json_schema!({"type": "string", "format": "binary"});
        add_body(context, operation, "application/octet-stream", bytes);
    }
}

impl FileBody {
    async fn write_to(self, path: &Path) -> PageResult<()> {
        let length = self.0.headers().get(header::CONTENT_LENGTH);
        let announced = length.and_then(|value| value.to_str().ok()?.parse().ok());
        check_size(announced.unwrap_or(0))?;

        let mut file = File::create(path).context(NoRoom)?;
        let mut chunks = self.0.into_body().into_data_stream();
        let mut received = 0;
        loop {
            match tokio::time::timeout(STALL, chunks.next()).await {
                Ok(None) => return Ok(()),
                Ok(Some(Ok(chunk))) => {
                    received += chunk.len() as u64;
                    check_size(received)?;
                    file.write_all(&chunk).context(NoRoom)?;
                }
                Ok(Some(Err(_))) | Err(_) => {
                    return Err(PageError::BadRequest("The upload broke off.".into()));
                }
            }
        }
    }
}

fn check_size(bytes: u64) -> PageResult<()> {
    if bytes > MAX_BYTES {
        return Err(PageError::TooLarge(format!("An upload has at most {} GiB.", MAX_BYTES >> 30)));
    }
    Ok(())
}
