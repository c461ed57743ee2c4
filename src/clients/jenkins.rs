//! One Jenkins site. Each address that it is given has come from [`JenkinsSite::address_of`].

use std::fs::File;

use base64::Engine;
use chrono::TimeDelta;
use serde::Deserialize;

use super::rest::{Api, Error};
use crate::{
    config::{Config, JenkinsSite},
    model::{
        ProviderName, Time,
        text::{one_line, regex},
    },
};

/// A job's list of its newest builds has no more than this.
pub const BUILDS_PER_PAGE: usize = 100;

const BUILD: &str = "number,building,result,timestamp,duration,builtOn,\
    actions[causes[shortDescription],remoteUrls,lastBuiltRevision[SHA1,branch[name]]]";
/// Without the tests' output, which can be most of a report.
const SUITES: &str = "suites[name,timestamp,enclosingBlockNames,\
    cases[className,name,status,duration,errorDetails,errorStackTrace,skippedMessage]]";

pub struct Jenkins {
    pub api: Api,
    pub url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    #[serde(default, alias = "allBuilds")]
    pub builds: Vec<Build>,
    /// The branches of a multibranch job.
    #[serde(default)]
    pub jobs: Vec<Named>,
}

#[derive(Deserialize)]
pub struct Named {
    #[serde(default)]
    pub name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    #[serde(default)]
    pub number: i64,
    #[serde(default)]
    building: bool,
    pub result: Option<String>,
    #[serde(with = "chrono::serde::ts_milliseconds")]
    pub timestamp: Time,
    duration: Option<u32>,
    pub built_on: Option<String>,
    #[serde(default)]
    actions: Vec<Option<Action>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Action {
    causes: Option<Vec<Cause>>,
    remote_urls: Option<Vec<String>>,
    last_built_revision: Option<Revision>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cause {
    short_description: Option<String>,
}

#[derive(Deserialize)]
pub struct Revision {
    #[serde(rename = "SHA1")]
    pub commit: Option<String>,
    branch: Option<Vec<Named>>,
}

impl Revision {
    pub fn branch(&self) -> Option<String> {
        let name = &self.branch.as_ref()?.first()?.name;
        let plain = regex!(r"^(refs/heads/|(refs/remotes/)?origin/)").replace(name, "");
        Some(one_line(&plain)).filter(|name| !name.is_empty() && name != "detached")
    }
}

impl Build {
    pub fn has_ended(&self) -> bool {
        !self.building && self.result.is_some()
    }

    pub fn ended_at(&self) -> Option<Time> {
        self.timestamp.checked_add_signed(TimeDelta::milliseconds(self.duration?.into()))
    }

    pub fn is_scheduled(&self) -> bool {
        let causes =
            self.actions.iter().flatten().flat_map(|action| action.causes.iter().flatten());
        causes
            .filter_map(|cause| cause.short_description.as_deref())
            .any(|why| why.contains("timer"))
    }

    /// What it checked out of the repository. A shared library is a checkout too.
    pub fn revision_of(&self, repository: &str) -> Option<&Revision> {
        let repository = repository.to_lowercase();
        let is_own = |url: &String| {
            url.to_lowercase().trim_end_matches('/').trim_end_matches(".git").ends_with(&repository)
        };
        let all = self.actions.iter().flatten();
        let checkouts = Vec::from_iter(all.filter(|action| action.last_built_revision.is_some()));
        let own = checkouts.iter().find(|action| action.remote_urls.iter().flatten().any(is_own));
        let unnamed = || checkouts.iter().find(|action| action.remote_urls.is_none());
        own.or_else(unnamed)?.last_built_revision.as_ref()
    }
}

impl Jenkins {
    pub fn new(config: &Config, site: &JenkinsSite) -> anyhow::Result<Self> {
        let variable = site.token_variable();
        let advice = match &site.user {
            Some(user) => format!("Set {variable} to an API token of {user} on {}", site.url),
            None => format!("Give the [[jenkins]] site {} a user, and set {variable}", site.url),
        };
        anyhow::ensure!(
            site.user.is_none() || site.token.is_some(),
            "{variable} is not set. {advice}"
        );
        let authorization = site.user.as_ref().zip(site.token.as_ref()).map(|(user, token)| {
            let pair = format!("{user}:{}", token.expose());
            format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(pair))
        });
        let api = Api::new(config, ProviderName::Jenkins, authorization, advice)?;
        Ok(Self { api, url: site.url.clone() })
    }

    /// Fails unless the site or the job at this address can be read.
    pub async fn check(&self, url: &str) -> Result<(), Error> {
        self.api.get::<serde_json::Value>(&format!("{url}api/json?tree=name,mode")).await.map(drop)
    }

    /// Its builds, newest first, without the first `skipped` of them.
    pub async fn job(&self, url: &str, skipped: usize) -> Result<Job, Error> {
        let tree = match skipped {
            0 => format!("jobs[name],builds[{BUILD}]"),
            _ => format!("allBuilds[{BUILD}]{{{skipped},{}}}", skipped + BUILDS_PER_PAGE),
        };
        self.api.get(&with_tree(url, &tree)).await
    }

    pub async fn build(&self, url: &str) -> Result<Build, Error> {
        self.api.get(&with_tree(url, BUILD)).await
    }

    pub async fn test_report(&self, build_url: &str) -> Result<File, Error> {
        let tree = format!("failCount,{SUITES},childReports[child[url],result[{SUITES}]]");
        self.api.download(&with_tree(&format!("{build_url}testReport/"), &tree)).await
    }

    pub async fn console(&self, build_url: &str) -> Result<File, Error> {
        self.api.download(&format!("{build_url}consoleText")).await
    }
}

/// Some servers refuse brackets that are not encoded.
fn with_tree(url: &str, tree: &str) -> String {
    let query =
        url::form_urlencoded::Serializer::new(String::new()).append_pair("tree", tree).finish();
    format!("{url}api/json?{query}")
}
