//! Reports that a CI job pushes.

use std::{fs::File, io::Write};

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
    let file = body.receive().await?;
    // In a task of its own, so that a client that gives up does not leave half of the work undone.
    let storing = tokio::spawn(async move { upload.store(&app, &actor, file).await });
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
    /// The file has no name, so it goes even with a process that is killed.
    async fn receive(self) -> PageResult<File> {
        let length = self.0.headers().get(header::CONTENT_LENGTH);
        let announced = length.and_then(|value| value.to_str().ok()?.parse().ok());
        check_size(announced.unwrap_or(0))?;

        let mut file = tempfile::tempfile().context(NoRoom)?;
        let mut chunks = self.0.into_body().into_data_stream();
        let mut received = 0;
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| PageError::BadRequest("The upload broke off.".into()))?;
            received += chunk.len() as u64;
            check_size(received)?;
            file.write_all(&chunk).context(NoRoom)?;
        }
        Ok(file)
    }
}

fn check_size(bytes: u64) -> PageResult<()> {
    if bytes > MAX_BYTES {
        return Err(PageError::TooLarge(format!("An upload has at most {} GiB.", MAX_BYTES >> 30)));
    }
    Ok(())
}
