//! What the pages that offer a patch share.

use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use crate::{
    app::skips::offer::PullOffer,
    web::{
        error::{PageError, PageResult},
        pages::files,
    },
};

const SECONDS_UNTIL_REFRESH: &str = "2";

/// With `format=patch`, a page gives the patch with this key as a file.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Chosen {
    format: String,
    pub key: String,
}

impl Chosen {
    pub fn is_download(&self) -> bool {
        self.format == "patch"
    }

    pub fn download<'a>(
        &self,
        mut offers: impl Iterator<Item = &'a PullOffer>,
    ) -> PageResult<Response> {
        let gone = || PageError::NotFound("That patch is out of date. Load its page again.".into());
        let offer = offers.find(|offer| offer.key == self.key).ok_or_else(gone)?;
        Ok(files::download(&format!("skips-{}.patch", offer.key), offer.patch.as_str()))
    }
}

/// The page loads itself again while a worker has yet to open a pull request.
pub fn until_opened<'a>(
    mut offers: impl Iterator<Item = &'a PullOffer>,
    page: Response,
) -> Response {
    let refresh =
        offers.any(PullOffer::is_being_opened).then_some([("refresh", SECONDS_UNTIL_REFRESH)]);
    (refresh, page).into_response()
}
