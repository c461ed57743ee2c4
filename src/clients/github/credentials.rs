//! The token for each repository: that of the App's installation there, else the personal one.

use anyhow::ensure;

use super::{
    app::App,
    connection::{Connector, Credential},
    error::Error,
};
use crate::config::GitHubSettings;

pub struct Credentials {
    personal: Option<Credential>,
    pub app: Option<App>,
}

impl Credentials {
    pub fn new(settings: &GitHubSettings) -> anyhow::Result<Self> {
        ensure!(
            settings.has_credentials(),
            "GITHUB_TOKEN is not set, and GitHub gives out artifacts only with a token. Set it to one \
             that can read Actions, Contents and Pull requests, such as the output of `gh auth token`"
        );
        let connector = Connector::new(settings)?;
        let personal = settings.token.as_ref().map(|token| connector.with_token(token.clone()));
        let app = settings.app.as_ref().map(|key| App::new(connector, key));
        Ok(Self { personal: personal.transpose()?, app: app.transpose()? })
    }

    /// `repository` is `owner/name`.
    pub async fn of(&self, repository: &str) -> Result<Credential, Error> {
        if let Some(app) = &self.app
            && let Some(credential) = app.credential(repository).await?
        {
            return Ok(credential);
        }
        self.personal.clone().ok_or_else(|| Error::NoCredentials(repository.to_owned()))
    }
}
