//! How people name a pull request, which need not be stored.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    app::{Error, Result},
    model::{PullId, RepoName, pull_path},
    recognize,
    store::{Db, pulls::changes},
};

/// Written as `OWNER/NAME#N`, and also read from a link to GitHub.
#[derive(Clone)]
pub struct PullName {
    pub repo: RepoName,
    pub number: i32,
}

/// The parts of a pull request's address.
#[derive(Deserialize, JsonSchema)]
pub struct PullAddress {
    owner: String,
    name: String,
    number: String,
}

impl PullAddress {
    pub fn read(&self) -> Result<PullName> {
        let Self { owner, name, number } = self;
        format!("{owner}/{name}#{number}").parse().map_err(Error::NotFound)
    }
}

impl PullName {
    /// Of its page.
    pub fn path(&self) -> String {
        pull_path(&self.repo, self.number)
    }

    /// Reads another's name, in which a bare number is of this one's repository.
    pub(super) fn neighbour(&self, text: &str) -> std::result::Result<Self, String> {
        match text.trim_start_matches('#').parse() {
            Ok(number) => Ok(Self { repo: self.repo.clone(), number }),
            Err(_) => text.parse(),
        }
    }

    pub fn missing(&self) -> Error {
        Error::missing("pull request", self)
    }

    pub(super) async fn find(&self, db: &mut Db) -> Result<Option<PullId>> {
        Ok(changes::find(db, self.repo.as_str(), self.number).await?)
    }
}

impl FromStr for PullName {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let (repo, number) = recognize::pulls::parse(text)?;
        Ok(Self { repo, number })
    }
}

impl fmt::Display for PullName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.repo, self.number)
    }
}
