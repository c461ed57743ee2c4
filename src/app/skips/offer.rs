//! A patch with the words for its pull request, which can be opened where writing is switched on.

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::store::skips::requests::RequestState;
use crate::{
    app::{App, Error, Result},
    config::Config,
    model::RepositoryId,
    recognize::cut,
    store::{
        Db, events,
        operations::prompts,
        skips::{
            files::Origin,
            requests::{self, NewRequest},
        },
    },
};

const ASKED: &str = "asked for a draft pull request:";
const KEY_DIGITS: usize = 10;
const MAX_TITLE_BYTES: usize = 200;
/// GitHub takes 65,536 characters.
const MAX_TEXT_BYTES: usize = 60_000;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PullOffer {
    /// The repository, or the folder that the list was imported from.
    pub source: String,
    /// Empty where it is not known.
    pub branch: String,
    /// A unified diff, for `git apply`.
    pub patch: String,
    pub title: String,
    /// In Markdown.
    pub text: String,
    /// It names this patch. Send it to have the pull request opened.
    pub key: String,
    /// The source has `write = true`.
    pub can_be_opened: bool,
    /// Set once somebody has asked for the pull request.
    pub request: Option<RequestState>,
    #[serde(skip)]
    repository: Option<RepositoryId>,
}

pub(super) struct Words {
    pub title: String,
    pub text: String,
}

impl PullOffer {
    pub(super) async fn new(
        db: &mut Db,
        config: &Config,
        origin: &Origin,
        patch: String,
        words: Words,
    ) -> Result<Self> {
        let whole = format!("{}\0{}\0{patch}", origin.name, origin.branch);
        let key = blake3::hash(whole.as_bytes()).to_hex()[..KEY_DIGITS].to_owned();
        let request = match origin.repository_id {
            Some(repository) => requests::standing(db, repository, &key).await?,
            None => None,
        };
        let is_writable = config.source(&origin.name).is_some_and(|source| source.write);
        Ok(Self {
            source: origin.name.clone(),
            branch: origin.branch.clone(),
            patch,
            title: cut(&words.title, MAX_TITLE_BYTES).to_owned(),
            text: cut(&words.text, MAX_TEXT_BYTES).to_owned(),
            key,
            can_be_opened: is_writable
                && origin.repository_id.is_some()
                && !origin.branch.is_empty(),
            request,
            repository: origin.repository_id,
        })
    }

    /// That of its pull request, once that is open.
    pub fn number(&self) -> Option<i32> {
        self.request.as_ref()?.number
    }

    pub fn problem(&self) -> Option<&str> {
        self.request.as_ref()?.problem.as_deref()
    }

    pub fn is_being_opened(&self) -> bool {
        matches!(self.request, Some(RequestState { number: None, problem: None, .. }))
    }
}

/// Has a worker open the offer with this key. Each comes with the subjects whose histories say so.
pub(super) async fn open<'a>(
    app: &App,
    actor: &str,
    offers: impl IntoIterator<Item = (&'a PullOffer, Vec<String>)>,
    key: &str,
) -> Result<()> {
    let Some((offer, subjects)) = offers.into_iter().find(|(offer, _)| offer.key == key) else {
        let problem = "The list has changed since this page was loaded. Look at the new patch, and ask again.";
        return Err(Error::refused("key", problem));
    };
    let Some(repository) = offer.repository.filter(|_| offer.can_be_opened) else {
        return Err(Error::Forbidden(format!(
            "Writing to {} is not switched on. Set `write = true` for that source.",
            offer.source
        )));
    };
    let request = NewRequest {
        repository,
        base_branch: &offer.branch,
        key,
        title: &offer.title,
        body: &offer.text,
        patch: &offer.patch,
    };
    let mut transaction = app.store.begin().await?;
    if requests::ask(&mut transaction, &request).await? {
        events::record(&mut transaction, Some(actor), &subjects, ASKED, &offer.title).await?;
        prompts::add(&mut transaction, &offer.source.to_lowercase()).await?;
    }
    Ok(transaction.commit().await?)
}
